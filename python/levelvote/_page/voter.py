"""The model's work, in a thread of its own, so that no key waits for it."""

from collections import deque
from threading import Condition, Thread
from typing import Any

import numpy as np

from levelvote._estimators.base import VotingClassifier
from levelvote._page.labels import Labels
from levelvote._page.vote import Vote

_BATCH = 40  # suggested rows in store: enough for a quick user during a slow vote
_RENEWAL = 5  # rows taken from a batch, which is diverse, before the newer labels choose another
_HISTORY = 40
_HEAD_START = 0.03  # seconds, in which the next row is sent and drawn before the cores get busy


class Voter:
    """Keeps the `vote`, the suggested rows and the `suspects` up with the `labels`.

    Labels that come during a vote are taken together in the next. Callers hold `lock`.
    """

    def __init__(self, model: VotingClassifier, labels: Labels, lock: Condition) -> None:
        self._model, self._labels, self._lock = model, labels, lock
        self._voted = labels.ids.copy()
        self._queue: list[int] = []
        self._n_taken = _RENEWAL
        self._checked: Vote | None = None
        self.vote = self._relabel(labels.y(), self._classes(), 0)
        self.suspects: list[tuple[int, str, str]] = []
        self.changes: deque[float] = deque(maxlen=_HISTORY)
        self.error: str | None = None
        self.busy = self.exhausted = False
        self.revision = 0

    def next_row(self) -> int | None:
        """The row that is most worth a label, if one is known yet."""
        return next(filter(self._labels.is_open, self._queue), None)

    def wake(self, n_taken: int = _RENEWAL) -> None:
        """Catch up with the labels, `n_taken` of which are new."""
        self._n_taken += n_taken
        self.exhausted, self.error = False, None
        if not self.busy:
            self.busy = True
            Thread(target=self._work, name="levelvote voter").start()

    def current_vote(self) -> Vote:
        """The vote of all the labels so far, once it is there."""
        self._lock.wait_for(lambda: self._is_current() or not self.busy)
        if not self._is_current():
            raise ValueError(self.error)
        return self.vote

    def _is_current(self) -> bool:
        return np.array_equal(self._voted, self._labels.ids)

    def _work(self) -> None:
        """Do the most urgent job that is left. Each gives up the lock while the model works."""
        with self._lock:
            self._lock.wait(_HEAD_START)
            try:
                while True:
                    if self.next_row() is None and not self.exhausted and self._is_current():
                        self._suggest()
                    elif not self._is_current():
                        self._vote()
                        if self._n_taken >= _BATCH / 2:  # or a stream of labels would starve it
                            self._suggest()
                    elif self._n_taken >= _RENEWAL:
                        self._suggest()
                    elif self._checked is not self.vote:
                        self.suspects = self._unlocked(self.vote.suspects)
                        self._checked = self.vote
                        self._publish()
                    else:
                        break
            except Exception as error:  # the labels are safe, and the next ones may cure it
                self.error = f"The model could not take these labels: {error}"
            finally:
                self.busy = False
                self._publish()

    def _vote(self) -> None:
        ids, number = self._labels.ids.copy(), self.vote.number + 1
        vote = self._unlocked(self._relabel, self._labels.y(), self._classes(), number)
        self.changes.append(vote.model.changed_ or 0)
        self.vote, self._voted = vote, ids
        self._publish()

    def _relabel(self, y: Any, classes: dict[Any, tuple[str, int]], number: int) -> Vote:
        vote = Vote(self._model.relabel(y), classes, number)
        vote.guesses(self._queue)
        return vote

    def _classes(self) -> dict[Any, tuple[str, int]]:
        classes = self._labels.classes(list(self._labels.counts()))
        return {name: (text, self._labels.id_of(text)) for text, name in classes.items()}

    def _suggest(self) -> None:
        def choose(skipped: list[int]) -> list[int]:
            exclude = np.array(skipped, dtype=np.intp)
            rows: list[int] = self.vote.model.suggest(_BATCH, exclude=exclude).tolist()
            self.vote.guesses(rows)
            return rows

        self._n_taken = 0
        self._queue = self._unlocked(choose, self._labels.skipped())
        self.exhausted = not self._queue
        self._publish()

    def _unlocked(self, job: Any, *arguments: Any) -> Any:
        self._lock.release()
        try:
            return job(*arguments)
        finally:
            self._lock.acquire()

    def _publish(self) -> None:
        self.revision += 1
        self._lock.notify_all()
