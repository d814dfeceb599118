"""Cross-validation when most rows have no label."""

from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array
from sklearn.model_selection import BaseCrossValidator
from sklearn.utils import check_consistent_length, check_random_state

from levelvote._data.checks import check_number, refuse_rows
from levelvote._data.keys import index_keys, refuse_reordered
from levelvote._data.labels import read_labels
from levelvote._typing import Ids

__all__ = ["LabeledKFold"]

_Positions = NDArray[np.intp]


class LabeledKFold(BaseCrossValidator):  # type: ignore[misc]
    """K folds of the labeled rows, stratified by class. The unlabeled rows always train.

    Each labeled row is tested once. A class may have fewer labels than there are folds. With
    `groups`, all labels of a group are tested together.

    Parameters
    ----------
    n_splits : int, default=5
        At least 2, and at most the number of labels, or of groups that have labels.
    whole_groups : bool, default=False
        Also keep a tested group's unlabeled rows out of training, which measures how a model
        carries over to a sample that it has never seen.
    unlabeled : object, default="auto"
        The value that marks an unlabeled row. Give the estimator's; or None if that has
        ``background=-1``.
    random_state : int, numpy.random.RandomState or None, default=0
        Seeds the shuffle of the labels, or of the groups.

    Examples
    --------
    >>> import levelvote as lv
    >>> from sklearn.model_selection import cross_val_score
    >>> X, y, _ = lv.datasets.moons(clutter=0).sample(1000, n_labels=20, random_state=0)
    >>> model = lv.ClusterTreeClassifier()
    >>> cross_val_score(model, X, y, cv=LabeledKFold(4)).tolist()
    [1.0, 1.0, 1.0, 1.0]
    """

    __metadata_request__split: ClassVar[dict[str, bool]] = {"groups": True}

    def __init__(
        self,
        n_splits: int = 5,
        *,
        whole_groups: bool = False,
        unlabeled: object = "auto",
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        check_number("n_splits", n_splits, 2, whole=True)
        self.n_splits = n_splits
        self.whole_groups = whole_groups
        self.unlabeled = unlabeled
        self.random_state = random_state

    def split(
        self, X: Any, y: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> Iterator[tuple[_Positions, _Positions]]:
        """Yield the positions of each fold's training rows and test rows.

        `y` and `groups` have shape (n_rows,), and hold integers or strings.
        """
        if y is None:
            raise ValueError("LabeledKFold needs y, to tell the labeled rows from the others.")
        if groups is None and self.whole_groups:
            raise ValueError("whole_groups=True needs groups. Pass groups=, with one per row.")
        check_consistent_length(X, y, groups)
        refuse_reordered(index_keys(X), y=y, groups=groups)
        codes = read_labels(y, np.shape(y)[0], self.unlabeled)[1]
        labeled, rng = codes >= 0, check_random_state(self.random_state)
        if groups is None:
            fold = self._deal_labels(codes, rng)
        else:
            group = read_labels(groups, len(codes), unlabeled=None)[1]
            refuse_rows(labeled & (group < 0), "groups is missing", "Give each label a group.")
            fold = self._deal_groups(codes, group, rng)
        for number in range(self.n_splits):
            held = fold == number
            test = held & labeled
            yield np.flatnonzero(~(held if self.whole_groups else test)), np.flatnonzero(test)

    def get_n_splits(self, X: object = None, y: object = None, groups: object = None) -> int:
        """The number of folds."""
        return self.n_splits

    def _deal_labels(self, codes: Ids, rng: np.random.RandomState) -> _Positions:
        """Each row's fold, or -1: the labels are dealt out like cards, class after class."""
        rows = rng.permutation(np.flatnonzero(codes >= 0))
        self._check_enough(len(rows), "labeled rows")
        fold = np.full(len(codes), -1)
        fold[rows[np.argsort(codes[rows], kind="stable")]] = np.arange(len(rows)) % self.n_splits
        return fold

    def _deal_groups(self, codes: Ids, group: Ids, rng: np.random.RandomState) -> _Positions:
        """Each row's fold, or -1: large groups first, to the fold with least of their classes."""
        labeled = codes >= 0
        names, own = np.unique(group[labeled], return_inverse=True)
        self._check_enough(len(names), "groups with labels")
        codes = codes[labeled]
        shares = csr_array((1 / np.bincount(codes)[codes], (own, codes)))
        order = rng.permutation(len(names))
        order = order[np.argsort(-shares.sum(axis=1)[order], kind="stable")]
        held = np.zeros((self.n_splits, shares.shape[1]))
        fold_of_group = np.full(group.max() + 2, -1)  # the last is for rows with no group
        for number in order:
            entries = slice(*shares.indptr[number : number + 2])
            classes, share = shares.indices[entries], shares.data[entries]
            fold = np.lexsort((held.sum(axis=1), held[:, classes] @ share))[0]
            held[fold, classes] += share
            fold_of_group[names[number]] = fold
        return fold_of_group[group]

    def _check_enough(self, count: int, what: str) -> None:
        if count < self.n_splits:
            raise ValueError(
                f"n_splits={self.n_splits} needs as many {what}, but there are {count}. "
                "Lower n_splits, or label more."
            )
