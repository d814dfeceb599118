import math

import numpy as np
import pytest
import three_steps
from estimators import assert_same_answers, blobs, few_labels, touching
from point_clouds import distances, same_partition
from sklearn.base import BaseEstimator
from sklearn.cluster import DBSCAN
from sklearn.datasets import make_moons
from sklearn.mixture import GaussianMixture
from sklearn.neighbors import KernelDensity, KNeighborsClassifier

from levelvote import LevelSetClassifier


def assert_same_clusters(found, expected):
    np.testing.assert_array_equal(found >= 0, expected >= 0)
    assert same_partition(found, expected)


@pytest.mark.parametrize("pooled", [True, False])
@pytest.mark.parametrize("schedule", ["adaptive", "paper"])
@pytest.mark.parametrize("seed", range(12))
def test_equals_the_plain_statement(seed, schedule, pooled):
    d = 1 + seed % 3
    X, y, rng = touching(seed, n=400, d=d, n_classes=4)
    fitted = np.full(len(X), True) if pooled else y < 0
    X = X / np.ptp(X[fitted], axis=0).max()
    unlabeled = X[fitted]
    rows = np.r_[X, X[:100] + rng.normal(size=(100, d)) * 0.02]
    # At this size the paper's own bandwidth and minimum measure leave room for one cluster at most.
    as_written = schedule == "adaptive" or seed % 6 == 0
    given, factor = (None, 1) if as_written else (0.1 if d > 1 else 0.02, 0.01)
    if schedule == "paper":
        h = given or len(unlabeled) ** (-1 / (4 + d))
    else:
        h = three_steps.adaptive_bandwidth(unlabeled)
    level = np.quantile(three_steps.density(unlabeled, unlabeled, h), rng.uniform(0, 0.5)) / 2
    rules = getattr(three_steps, schedule)
    expected = three_steps.clusters(unlabeled, rows, rules, level, h, factor)
    model = LevelSetClassifier(
        log_level=math.log(level),
        schedule=schedule,
        pooled=pooled,
        bandwidth=given,
        min_measure=factor,
    ).fit(X, y)
    assert 0 < np.mean(expected >= 0) < 1
    assert model.log_level_ == pytest.approx(math.log(level))
    assert_same_clusters(model.explain(rows).cluster, expected)
    all_labels = np.r_[y, np.full(100, -1)]
    np.testing.assert_array_equal(model.predict(rows), three_steps.vote(expected, all_labels))


class KnownDensity(BaseEstimator):
    """Constant, so that the level set is the whole sample."""

    def __init__(self, value=1.0):
        self.value = value

    def fit(self, X):
        return self

    def score_samples(self, X):
        return np.full(len(X), math.log(self.value))


def square(left, side=30, step=0.01):
    grid = np.mgrid[:side, :side].reshape(2, -1).T * step + [left, 0]
    return grid + np.random.default_rng(0).uniform(-0.1, 0.1, grid.shape) * step


def n_clusters(X, **parameters):
    flat = {"density": KnownDensity(len(X) ** -1 * 0.01**-2), "mass": 1.0}
    return len(LevelSetClassifier(**flat | parameters).fit(X).clusters_)


@pytest.mark.parametrize(("schedule", "step"), [("adaptive", 0.01), ("paper", 0.08)])
def test_a_thin_ribbon_is_clipped(schedule, step):
    along = np.arange(0.3, 0.71, step)
    X = np.r_[square(0), square(0.71), np.c_[along, np.full_like(along, 0.15)]]
    assert n_clusters(X, schedule=schedule, min_measure=0) == 2
    assert n_clusters(X, schedule=schedule, min_measure=0, clipping=0) == 1


@pytest.mark.parametrize("schedule", ["adaptive", "paper"])
def test_pieces_closer_than_the_separation_are_one_cluster(schedule):
    X = np.r_[square(0, side=33), square(0.62, side=33)]
    assert n_clusters(X, schedule=schedule, separation=0.31) == 1
    assert n_clusters(X, schedule=schedule, separation=0.2) == 2


@pytest.mark.parametrize(("schedule", "side"), [("adaptive", 2), ("paper", 10)])
def test_a_speck_is_under_the_minimum_measure(schedule, side):
    X = np.r_[square(0, side=40), square(0.9, side=side)]
    assert n_clusters(X, schedule=schedule, clipping=0) == 1
    assert n_clusters(X, schedule=schedule, clipping=0, min_measure=0) == 2


def test_noise_at_the_rim_of_a_large_sample_makes_no_clusters_but_a_rare_tight_one_counts():
    X, _ = blobs(2, size=15_000)
    X = np.r_[X, np.random.default_rng(0).normal([7, 7], 0.01, (60, 2))]
    assert len(LevelSetClassifier(mass=0.7).fit(X).clusters_) == 3


@pytest.mark.parametrize("schedule", ["adaptive", "paper"])
def test_the_offset_keeps_out_a_plateau_just_under_the_level(schedule):
    rng = np.random.default_rng(0)
    X = np.r_[rng.random(4000), 0.4 + 0.2 * rng.random(4000)][:, None]  # densities 0.5 and 3
    below = np.abs(X[:, 0] - 0.5) > 0.15

    def included(offset):
        level = {"log_level": math.log(0.53), "bandwidth": 0.02, "clipping": 0, "min_measure": 0}
        model = LevelSetClassifier(schedule=schedule, offset=offset, **level).fit(X)
        assert (model.cluster_labels_[np.abs(X[:, 0] - 0.5) < 0.09] == 0).all()
        return np.mean(model.cluster_labels_[below] >= 0)

    assert included(offset=1) < 0.05 < 0.15 < included(offset=0)


@pytest.mark.parametrize("seed", range(10))
def test_from_dbscan_gives_the_core_points_and_their_partition(seed):
    X, _, rng = touching(seed, d=1 + seed % 4)
    X = (2 * X).round() if seed % 2 else X
    eps = 1.0 if seed % 2 else float(np.quantile(distances(X), 0.04))
    min_samples, weights = int(rng.integers(1, 15)), rng.integers(1, 3, len(X))
    peer = DBSCAN(eps, min_samples=min_samples, algorithm="kd_tree").fit(X, sample_weight=weights)
    expected = np.full(len(X), -1)
    expected[peer.core_sample_indices_] = peer.labels_[peer.core_sample_indices_]
    model = LevelSetClassifier.from_dbscan(eps, min_samples).fit(X, sample_weight=weights)
    assert_same_clusters(model.cluster_labels_, expected)
    assert model.to_dbscan() == {"eps": eps, "min_samples": min_samples}


def test_to_dbscan_gives_the_level_set_of_a_ball_kernel():
    X, y, _ = touching(0)
    model = LevelSetClassifier(kernel="ball", mass=0.7, clipping=0, min_measure=0).fit(X, y)
    core = DBSCAN(**model.to_dbscan()).fit(X).core_sample_indices_
    np.testing.assert_array_equal(core, np.flatnonzero(model.cluster_labels_ >= 0))
    with pytest.raises(ValueError, match='kernel="ball"'):
        LevelSetClassifier().fit(X, y).to_dbscan()


@pytest.mark.parametrize("mass", [0.3, 0.9, 1.0])
def test_mass_is_the_share_of_rows_that_pass(mass):
    X, y, _ = touching(1, n=1000)
    model = LevelSetClassifier(mass=mass).fit(X, y)
    passing = np.mean(model.score_samples(X) >= model.log_threshold_ - 1e-9)
    assert passing == pytest.approx(mass, abs=0.002)
    assert model.level_path_["mass"] == pytest.approx([passing])


DENSITIES = ["kernel", "neighbors", "histogram", GaussianMixture(3), KernelDensity(bandwidth=0.5)]


@pytest.mark.parametrize("density", DENSITIES)
def test_each_density_integrates_to_about_one_and_finds_the_blobs(density):
    X, truth = blobs(size=400)
    model = LevelSetClassifier(density=density).fit(X, few_labels(truth))
    assert np.mean(model.transduction_ == truth) > 0.9
    assert set(model.predict(X + 1e-3)[truth == 2]) <= {2, -1}
    grid = np.mgrid[-3:3:0.1, -3:3:0.1].reshape(2, -1).T
    assert np.exp(model.score_samples(grid)).sum() * 0.01 == pytest.approx(1 / 3, rel=0.15)


def test_a_mixture_sees_weights_as_repeats():
    X, y, rng = touching(2)
    weights = rng.integers(0, 3, len(X))
    model = LevelSetClassifier(density=GaussianMixture(3))
    weighted = LevelSetClassifier(density=GaussianMixture(3)).fit(X, y, weights)
    assert_same_answers(weighted, model.fit(X.repeat(weights, 0), y.repeat(weights)), X)
    with pytest.raises(ValueError, match="whole numbers"):
        model.fit(X, y, weights / 2)


def test_the_labels_choose_a_level_that_parts_touching_classes_despite_wrong_ones():
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=4000)
    X = rng.normal(size=(4000, 2)) + np.outer(truth, [5, 0])
    y = few_labels(truth, 15)
    y[np.flatnonzero(y >= 0)[:4]] ^= 1
    model = LevelSetClassifier().fit(X, y)
    path = model.level_path_
    assert path["clusters"][0] == 1
    assert path["purity"][0] < 0.6
    assert (np.diff(path["mass"]) < 0).all()
    (chosen,) = path[path["chosen"]]
    answered = model.predict(X) >= 0
    assert chosen["coverage"] == pytest.approx(answered.mean())
    assert answered.mean() > 0.6
    assert np.mean(model.predict(X)[answered] == truth[answered]) > 0.99
    again = LevelSetClassifier(log_level=model.log_level_).fit(X, y)
    np.testing.assert_array_equal(again.cluster_labels_, model.cluster_labels_)


def test_a_class_whose_only_label_is_outside_is_not_swallowed():
    X = np.random.default_rng(0).normal(size=(2000, 2)) * [3, 1]
    X[:2] = [[-4.5, 0], [0, 8]]
    X[2] = [0, 4.5]
    y = np.r_[0, -1, 1, np.full(1997, -1)]
    assert np.mean(LevelSetClassifier().fit(X, y).transduction_ == 0) < 0.5


def test_clusters_cut_from_a_part_of_the_points_serve_them_all():
    X, truth = make_moons(6000, noise=0.06, random_state=0)
    y = few_labels(truth)
    model = LevelSetClassifier(path_points=1000).fit(X, y)
    assert np.mean(model.transduction_ == truth) > 0.95
    np.testing.assert_array_equal(model.explain(X + 1e-13).cluster, model.cluster_labels_)
    other = few_labels(truth, 20)
    assert_same_answers(model.relabel(other), LevelSetClassifier(path_points=1000).fit(X, other), X)


def test_the_paper_schedule_follows_the_units():
    X, truth = blobs(2, size=2000)
    y = few_labels(truth)
    one, other = (LevelSetClassifier(schedule="paper").fit(X * f, y) for f in (1, 1000))
    assert np.mean(one.transduction_ == truth) > 0.9
    np.testing.assert_array_equal(one.transduction_, other.transduction_)
    assert other.log_threshold_ == pytest.approx(one.log_threshold_ - 2 * math.log(1000))


@pytest.mark.parametrize(("d", "cause"), [(16, "whole ball"), (2, "leave nothing")])
def test_the_paper_schedule_says_when_nothing_can_pass(d, cause):
    X = np.random.default_rng(0).random((12, d))
    with pytest.raises(ValueError, match=f"Nothing can pass.*{cause}.*adaptive"):
        LevelSetClassifier(schedule="paper").fit(X)


def test_outside_answers_only_where_the_clusters_do_not():
    X, y, _ = touching(3)
    plain = LevelSetClassifier().fit(X, y).explain(X)
    helped = LevelSetClassifier(outside=KNeighborsClassifier(1)).fit(X, y).explain(X)
    nearest = KNeighborsClassifier(1).fit(X[y >= 0], y[y >= 0]).predict(X)
    assert 0 < np.mean(plain.reason == "vote") < 1
    np.testing.assert_array_equal(plain.label == -1, plain.reason != "vote")
    np.testing.assert_array_equal(helped.label, np.where(plain.label >= 0, plain.label, nearest))
    np.testing.assert_array_equal(helped.reason, plain.reason)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"mass": 0.9, "log_level": 0}, "only one"),
        ({"mass": 0}, "mass must be .* above 0"),
        ({"bandwidth": np.nan}, "bandwidth must be"),
        ({"kernel": "square"}, "kernel must be one of"),
        ({"density": "knn"}, "density must be one of"),
        ({"schedule": None}, "schedule must be one of"),
        ({"min_samples": 5}, 'kernel="ball"'),
        ({"n_neighbors": 2.5}, "an integer"),
        ({"outside": "nearest"}, "outside must be"),
        ({"min_confidence": 2}, "at most 1"),
        ({"pooled": False}, "Every row is labeled"),
    ],
)
def test_bad_parameters_are_named(parameters, message):
    with pytest.raises(ValueError, match=message):
        LevelSetClassifier(**parameters).fit(*blobs())


def wide_blobs(n, d):
    truth = np.arange(n) % 3
    return np.random.default_rng(0).normal(size=(n, d)) + 12 * np.eye(3, d)[truth], truth


def test_new_rows_are_answered_as_often_as_fitted_ones_in_many_dimensions():
    X, truth = wide_blobs(3000, 200)
    model = LevelSetClassifier().fit(X[:2000], few_labels(truth[:2000], 5))
    assert np.mean(model.predict(X[2000:]) >= 0) > np.mean(model.transduction_ >= 0) - 0.04


def test_a_density_from_a_sample_answers_as_the_exact_one_does():
    X, truth = wide_blobs(20_000, 17)
    y = few_labels(truth, 5)
    sampled, exact = (
        LevelSetClassifier(algorithm=way, path_points=2000).fit(X, y) for way in ("auto", "exact")
    )
    assert sampled.bandwidth_ > exact.bandwidth_
    assert np.mean(sampled.transduction_ == exact.transduction_) > 0.98
    assert np.mean(sampled.predict(X[::10] + 1e-3) == truth[::10]) > 0.97
