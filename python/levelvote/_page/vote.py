"""The answers that one set of labels gave, as the page shows them."""

from collections.abc import Mapping, Sequence
from copy import copy
from typing import Any

import numpy as np
from numpy.typing import NDArray

from levelvote._estimators.base import VotingClassifier
from levelvote._review.plane import in_plane
from levelvote._review.unlabeled_groups import unlabeled_groups
from levelvote._runtime.record import cached
from levelvote._runtime.threads import threads

_GUESSES = 10  # one for each number key
_MOST_CLUSTERS = 12


class Vote:
    """The `model` as it is now, whatever `relabel` does to it later.

    `classes` gives the name and the id of each of its classes on the page. `ids` has each row's.
    """

    def __init__(
        self, model: VotingClassifier, classes: Mapping[Any, tuple[str, int]], number: int
    ) -> None:
        self.model, self.number = copy(model), number
        self.name_of = {own: name for own, (name, _) in classes.items()}
        self.names = [self.name_of[own] for own in model.classes_.tolist()]
        ids = np.array([*(classes[own][1] for own in model.classes_.tolist()), 0], dtype=np.uint16)
        with threads(model.n_jobs):
            self.ids = ids[model.model_.row_codes()]
            self._queries, self._position = model.model_.queries_by_row(None)
            groups = unlabeled_groups(model.model_, _MOST_CLUSTERS)
        self.shares = np.bincount(self.ids) / len(self.ids)
        self.unlabeled_clusters = [{"row": row, "size": round(size)} for row, size in groups]
        self._guesses: dict[int, list[tuple[str, float]]] = {}

    def guesses(self, rows: Sequence[int]) -> list[list[tuple[str, float]]]:
        """The likeliest classes of each row, with chances that allow for its being of none."""
        if self.names and (new := [row for row in rows if row not in self._guesses]):
            record, queries = self.model.model_, self._queries.take(self._position[new])
            with threads(1):  # so that they do not queue behind the next vote
                probas, confidence = record.proba(queries), record.explain(queries).confidence
            for row, proba, top in zip(new, probas, confidence, strict=True):
                best = np.argsort(-proba, kind="stable")[:_GUESSES]
                chances = (top * proba[best] / proba.max()).tolist()
                self._guesses[row] = [
                    *zip([self.names[code] for code in best], chances, strict=True)
                ]
        return [self._guesses.get(row, []) for row in rows]

    @cached
    def confidence(self) -> NDArray[np.uint8]:
        """Of each row, in 255ths."""
        return np.asarray(np.rint(255 * self.model.explain().confidence), dtype=np.uint8)

    def suspects(self) -> list[tuple[int, str, str]]:
        """The rows whose label looks wrong, each with that label and a likelier one."""
        found = self.model.check_labels()[["row", "given", "suggested"]].tolist()
        return [(row, self.name_of[given], self.name_of[other]) for row, given, other in found]

    def positions(self) -> NDArray[np.float32]:
        """Each row's place on the map. No label bears on it."""
        with threads(self.model.n_jobs):
            plane, kind = in_plane(self.model.model_)
        plane -= np.median(plane, axis=0)  # or a large offset would use up float32's digits
        if kind == "strip":
            plane[:, 1] *= plane[:, 0].std() or 1
        return plane.astype(np.float32)
