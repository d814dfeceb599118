"""The rule for very many classes, which holds no table of landmarks or labels by classes."""

from dataclasses import replace
from itertools import product
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack

from levelvote._core import Index
from levelvote._data.counts import LabelCounts
from levelvote._data.sample import Queries, stride
from levelvote._geometry.landmarks import Anchors, Landmarks
from levelvote._runtime.chunks import chunks
from levelvote._runtime.record import Record, cached
from levelvote._spreading import settings
from levelvote._spreading.experts.neighbors import Neighbors, vote
from levelvote._spreading.probability import balancing_factors
from levelvote._typing import Floats, Ids, Rows


class Nearest(NamedTuple):
    """The squared distances to some rows' nearest labels and then means, and which those are."""

    squares: Floats
    prototypes: Ids


class Prototypes(Record):
    """A vote of a row's nearest labels and class `means`, which count as `mean_weight` labels.

    Votes fall off with the squared distance beyond the nearest, by the `sharpness`, in a unit that
    is at least `floor`. Each class's are multiplied by its `factors`. A share `noise` of the
    probability is spread evenly.
    """

    neighbors: Neighbors
    means: Floats
    factors: Floats
    mean_weight: float
    sharpness: float
    floor: float
    noise: float

    @classmethod
    def fit(
        cls, landmarks: Landmarks, labels: LabelCounts, shares: Floats | None
    ) -> tuple[Self, csr_array]:
        """Also gives the probabilities at each label left out, without the noise."""
        neighbors = Neighbors.of(landmarks, labels)
        means, sizes = _refine_means(neighbors)
        model = cls(neighbors, means, np.ones(len(means)), 1.0, 1.0, 1.0, 0.0)
        squares, prototypes = model._search(neighbors.fitted.points[labels.groups], left_out=True)
        # Without its label, a mean lies farther from it.
        own = prototypes == len(neighbors.index) + model._means[1][labels.codes, None]
        retreat = sizes[labels.codes] / np.maximum(sizes[labels.codes] - labels.weights, 1e-3)
        found = Nearest(np.where(own, squares * retreat[:, None] ** 2, squares), prototypes)
        model = model._tuned(found)
        if shares is not None:
            mass, votes = landmarks.mass / landmarks.mass.sum(), model._votes(landmarks.rows)
            model = replace(model, factors=balancing_factors(votes, mass, shares))
        return model, model._count(found)

    def landmark_codes(self, landmarks: Landmarks) -> Ids:
        """The most probable class at each landmark."""
        return _argmax(self._votes(landmarks.rows))

    def proba(self, landmarks: Landmarks, queries: Queries, anchors: Anchors) -> Floats:
        """The class probabilities of the `queries`."""
        proba = ((1 - self.noise) * self._votes(queries.rows)).toarray()
        proba += self.noise / len(self.means)
        return np.asarray(proba)

    def classify(self, landmarks: Landmarks, queries: Queries, which: NDArray[np.intp]) -> Ids:
        """The most probable class of some of the `queries`."""
        codes = np.empty(len(which), dtype=np.int32)
        for chunk in chunks(len(which), max(queries.rows.shape[1], 4 * settings.NEIGHBORS)):
            codes[chunk] = _argmax(self._votes(queries.rows[which[chunk]]))
        return codes

    @cached
    def _means(self) -> tuple[Index, Ids]:
        return Index.build(self.means)

    @cached
    def _classes(self) -> csr_array:
        """The weight of each class at each prototype: the labels' points, and then the means."""
        point = self._means[1]
        of_means = csr_array((np.ones(len(point)), (point, np.arange(len(point)))))
        return csr_array(vstack([self.neighbors.counts, of_means]) * self.factors)

    def _search(self, rows: Rows, *, left_out: bool = False) -> Nearest:
        neighbors, index = self.neighbors, self._means[0]
        viewed = neighbors.view(rows)
        distances, labels = neighbors.search(viewed, left_out=left_out)
        to_means, means = index.nearest(min(settings.NEIGHBORS, len(index)), viewed)
        return Nearest(
            np.hstack([distances, to_means]) ** 2, np.hstack([labels, len(neighbors.index) + means])
        )

    def _votes(self, rows: Rows) -> csr_array:
        return self._count(self._search(rows))

    def _count(self, found: Nearest) -> csr_array:
        least = found.squares.min(axis=1, keepdims=True)
        excess = self.sharpness * (found.squares - least) / (least + self.floor)
        weights = np.exp(-np.minimum(excess, 500))
        weights[found.prototypes >= len(self.neighbors.index)] *= self.mean_weight
        return vote(found.prototypes, weights, self._classes)

    def _tuned(self, found: Nearest) -> Self:
        """With the settings under which the labels that were left out are likeliest."""
        codes = self.neighbors.labels.codes
        floor = float(np.median(found.squares.min(axis=1))) + 1e-300
        testable = np.flatnonzero(np.bincount(codes)[codes] > 1)
        tested = testable[stride(len(testable), settings.PROCESS_LABELS)]
        trial = Nearest(found.squares[tested], found.prototypes[tested])
        options = []
        for weight, sharpness in product(settings.MEAN_WEIGHTS, settings.PROTOTYPE_SHARPNESSES):
            model = replace(self, mean_weight=weight, sharpness=sharpness, floor=floor)
            model = model.with_cached(_means=self._means, _classes=self._classes)
            own = model._count(trial)[np.arange(len(tested)), codes[tested]] if len(tested) else 0
            for noise in settings.PROTOTYPE_NOISES:
                loss = -np.log((1 - noise) * own + noise / len(self.means)).sum()
                options.append((round(loss, 6) if len(tested) else 0, model, noise))
        _, model, noise = min(options, key=lambda option: option[0])
        return replace(model, noise=noise)


def _refine_means(neighbors: Neighbors) -> tuple[Floats, Floats]:
    """Each class's mean and weight, after k-means in which the labels keep their class."""
    labels, fitted = neighbors.labels, neighbors.fitted
    sample = stride(len(fitted), settings.SAMPLED_VALUES // fitted.points.shape[1])
    sample = np.setdiff1d(sample, labels.groups)
    rows = neighbors.view(fitted.points[np.concatenate([labels.groups, sample])])
    codes, weights = labels.codes, np.concatenate([labels.weights, fitted.weights[sample]])
    for step in range(settings.PROTOTYPE_ROUNDS + 1):
        entries = weights[: len(codes)], (codes, np.arange(len(codes)))
        members = csr_array(entries, shape=(labels.n_classes, len(rows)))
        sizes = members.sum(axis=1)
        means = members @ rows / sizes[:, None]
        if step == settings.PROTOTYPE_ROUNDS or not len(sample):
            break
        index, point = Index.build(means)
        class_at = np.unique(point, return_index=True)[1]
        nearest = index.nearest(1, rows[len(labels.codes) :])[1][:, 0]
        codes = np.concatenate([labels.codes, class_at[nearest]])
    return means, sizes


def _argmax(votes: csr_array) -> Ids:
    """The first of the largest entries in each row, none of which is empty."""
    starts = votes.indptr[:-1]
    largest = np.repeat(np.maximum.reduceat(votes.data, starts), np.diff(votes.indptr))
    candidates = np.where(votes.data == largest, votes.indices, votes.shape[1])
    return np.asarray(np.minimum.reduceat(candidates, starts), dtype=np.int32)
