import numpy as np
import pytest
import three_steps
from estimators import blobs
from scipy.stats import binomtest

from levelvote import LevelSetClassifier, majority_vote


@pytest.mark.parametrize("seed", range(10))
def test_majority_vote_equals_counting(seed):
    rng = np.random.default_rng(seed)
    clusters, weights = rng.integers(-1, 30, 200), rng.integers(0, 3, 200)
    y = np.where(rng.random(200) < 0.4, rng.integers(0, 4, 200), -1)
    np.testing.assert_array_equal(majority_vote(clusters, y), three_steps.vote(clusters, y))
    np.testing.assert_array_equal(
        majority_vote(clusters, y, sample_weight=weights).repeat(weights),
        three_steps.vote(clusters.repeat(weights), y.repeat(weights)),
    )


def test_majority_vote_takes_names_for_clusters_and_classes():
    answer = majority_vote(["x", "x", None, "y", "-1"], ["cat", None, "dog", None, "dog"])
    assert answer.tolist() == ["cat", "cat", "-1", "-1", "-1"]


def test_cluster_ids_may_be_huge_or_only_noise_and_one():
    assert majority_vote([2**62, 2**62, 5], [3, -1, -1]).tolist() == [3, 3, -1]
    assert majority_vote([-1, 1, 1], [0, 0, -1]).tolist() == [-1, 0, 0]


def test_rounding_does_not_break_a_tie():
    assert majority_vote([0, 0, 0], [2, 2, 3], sample_weight=[0.1, 0.2, 0.3]).tolist() == [-1] * 3


def test_majority_vote_names_a_mismatch():
    with pytest.raises(ValueError, match="3 rows"):
        majority_vote([0, 0, 1], [0, 2])
    with pytest.raises(ValueError, match="one cluster per row"):
        majority_vote([[0, 1]], [0, 2])


def test_the_error_bound_is_a_corrected_binomial_test():
    X, truth = blobs()
    y = np.full(len(X), -1)
    y[:15], y[150:152] = [0] * 12 + [1, 1, 2], 1
    model = LevelSetClassifier(mass=0.9).fit(X, y)
    table = model.clusters_[model.cluster_labels_[[0, 150, 300]]]
    assert table["error_bound"] == pytest.approx([3 * binomtest(12, 14).pvalue, 1, 1])
    assert table["votes"].tolist() == [15, 2, 0]
    assert table["class"].tolist() == [0, 1, -1]
    assert table["purity"][0] == 12 / 15
    assert truth[table["representative"]].tolist() == [0, 1, 2]
    np.testing.assert_array_equal(
        model.clusters_["size"], np.bincount(model.cluster_labels_ + 1)[1:]
    )

    chosen = LevelSetClassifier().fit(X, y)
    n_tried = len(chosen.level_path_) * len(chosen.clusters_)
    bound = chosen.clusters_["error_bound"][chosen.cluster_labels_[0]]
    assert bound == pytest.approx(n_tried * binomtest(12, 14).pvalue)
    assert np.isnan(model.fit(X, y, np.full(len(X), 0.3)).clusters_["error_bound"]).any()
