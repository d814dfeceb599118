"""What is particular to ClusterTreeClassifier and to `outside="spread"`."""

import numpy as np
import pytest
from estimators import blobs, few_labels
from sklearn.datasets import make_moons
from sklearn.neighbors import KNeighborsClassifier

import levelvote as lv


def overlapping(sizes, gap, dim=2, seed=0):
    truth = np.repeat(np.arange(len(sizes)), sizes)
    X = np.random.default_rng(seed).normal(size=(len(truth), dim))
    X[:, 0] += gap * truth
    return X, truth


def test_clusters_of_very_different_densities_all_answer():
    spreads, centres = np.array([0.01, 0.01, 3]), np.array([[0, 0], [0.2, 0], [40, 0]])
    X, truth = overlapping([500] * 3, gap=0)
    X = centres[truth] + X * spreads[truth, None]
    why = lv.ClusterTreeClassifier().fit(X, few_labels(truth, 1)).explain()
    np.testing.assert_array_equal(why.label, truth)
    assert np.mean(why.reason == "vote") > 0.99


@pytest.mark.parametrize("kind", [lv.ClusterTreeClassifier, lv.LevelSetClassifier])
def test_spreading_follows_the_moons_where_the_nearest_label_does_not(kind):
    X, truth = make_moons(3000, noise=0.08, random_state=0)
    y = np.full(len(X), -1)
    y[[X[:, 0].argmin(), X[:, 0].argmax()]] = 0, 1
    options = {"mass": 0.2} if kind is lv.LevelSetClassifier else {}
    model = kind(outside="spread", **options).fit(X, y)
    nearest = KNeighborsClassifier(1).fit(X[y >= 0], y[y >= 0])
    assert model.score(X + 1e-3, truth) > 0.99 > 0.9 > nearest.score(X, truth)


@pytest.mark.parametrize("wrong", [[1], [1, 2]])
@pytest.mark.parametrize("seed", range(5))
def test_wrong_labels_are_outvoted_along_a_ring(wrong, seed):
    X, truth = overlapping([1500, 500, 500], gap=0, seed=seed)
    angles = np.random.default_rng(seed).uniform(0, 2 * np.pi, 1500)
    X[:1500] = 0.5 * X[:1500] + 10 * np.c_[np.cos(angles), np.sin(angles)]
    X[truth == 2] += 30
    y = few_labels(truth, 4)
    y[4 : 4 + len(wrong)] = wrong
    assert lv.ClusterTreeClassifier().fit(X, y).score(X, truth) > 0.995


def test_a_small_class_inside_a_cluster_is_not_outvoted():
    X, truth = overlapping([1800, 200], gap=3.5)
    y = few_labels(truth, 3)
    y[:20] = 0
    predicted = lv.ClusterTreeClassifier().fit(X, y).transduction_
    assert np.mean(predicted[truth == 1] == 1) > 0.7


def test_a_rare_class_does_not_take_the_unlabeled_population_beside_it():
    rng = np.random.default_rng(0)
    between = np.c_[rng.uniform(5, 11, 2500), rng.normal(size=2500)]
    X = np.r_[rng.normal(size=(4000, 2)) * 0.7, rng.normal(size=(60, 2)) * 0.2 + [11, 0], between]
    y = np.full(len(X), -1)
    y[:5], y[4000:4005] = 0, 1
    predicted = lv.ClusterTreeClassifier().fit(X, y).transduction_
    assert (predicted[4000:4060] == 1).all()
    assert np.mean(predicted[4060:] == 1) < 0.8


def test_the_labels_alone_lead_where_the_geometry_misleads():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 12)) + 8 * rng.normal(size=(10, 12))[rng.integers(10, size=2000)]
    X[:, 0] = rng.normal(size=2000)
    truth = (X[:, 0] > 0).astype(int)
    model = lv.ClusterTreeClassifier().fit(X, few_labels(truth, 50))
    assert model.score(X, truth) > 0.9
    assert model.expert_weights_["fine graph"] < 0.01 < 0.2 < model.expert_weights_["forest"]
    assert sum(model.expert_weights_.values()) == pytest.approx(1)


def test_many_classes_in_many_columns_keep_their_differences():
    rng = np.random.default_rng(0)
    truth = np.repeat(np.arange(120), 15)
    X = rng.normal(size=(120, 200))[truth] + 2 * rng.normal(size=(len(truth), 200))
    y = few_labels(truth, 3)
    nearest = KNeighborsClassifier(1).fit(X[y >= 0], y[y >= 0])
    assert lv.ClusterTreeClassifier().fit(X, y).score(X, truth) > nearest.score(X, truth)


def test_no_class_takes_everything_in_a_cloud_of_noise():
    for seed in range(4):
        X, truth = overlapping([500, 500], gap=3, dim=300, seed=seed)
        assert (
            0.25 < lv.ClusterTreeClassifier().fit(X, few_labels(truth)).transduction_.mean() < 0.75
        )


def test_probabilities_are_about_as_sure_as_they_are_right():
    gaps = []
    for seed in range(8):
        X, truth = overlapping([500] * 3, gap=3, dim=4, seed=seed)
        proba = lv.ClusterTreeClassifier().fit(X, few_labels(truth, 10)).predict_proba(X)
        gaps.append(proba.max(axis=1).mean() - np.mean(proba.argmax(axis=1) == truth))
    assert abs(np.mean(gaps)) < 0.05


@pytest.mark.parametrize("dim", [2, 10, 100])
def test_confidence_falls_away_from_the_data(dim):
    X, truth = overlapping([600, 600], gap=20, dim=dim)
    model = lv.ClusterTreeClassifier().fit(X[::2], few_labels(truth[::2], 5))
    aside = model.explain(X[1::2] + 100 * np.eye(dim)[-1])
    assert np.median(model.explain(X[1::2]).confidence) > 0.9
    assert aside.confidence.max() < 0.2
    assert set(aside.reason) == {"low density"}


@pytest.mark.parametrize("prior", [[0.9, 0.1], {0: 9, 1: 1, 7: 3}])
def test_class_prior_moves_the_border(prior):
    X, truth = overlapping([2700, 300], gap=2)
    y = few_labels(truth, 10)
    plain, told = (lv.ClusterTreeClassifier(class_prior=p).fit(X, y) for p in (None, prior))
    assert told.predict_proba(X)[:, 1].mean() == pytest.approx(0.1, abs=0.01)
    assert told.score(X, truth) > plain.score(X, truth)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"class_prior": [0.5, 0.5]}, "each of the 3"),
        ({"class_prior": [1, 0, 1]}, "positive"),
        ({"class_prior": {0: 1, 1: 1}}, "no share for class 2"),
        ({"class_prior": [1, 1, 1], "outside": KNeighborsClassifier(1)}, "class_prior"),
        ({"n_landmarks": 1}, "n_landmarks"),
        ({"n_neighbors": 0}, "n_neighbors"),
        ({"min_cluster_size": 0}, "min_cluster_size"),
        ({"algorithm": "fast"}, "algorithm"),
    ],
)
def test_bad_parameters(options, message):
    X, truth = blobs()
    with pytest.raises(ValueError, match=message):
        lv.ClusterTreeClassifier(**options).fit(X, few_labels(truth))


def test_labels_beyond_those_that_the_experts_see_still_count():
    X = np.random.default_rng(0).uniform(0, 24, (45_000, 2))
    truth = X.astype(int).sum(axis=1) % 2
    model = lv.ClusterTreeClassifier().fit(X[:40_000], truth[:40_000])
    assert (score := model.score(X[40_000:], truth[40_000:])) > 0.95
    rows, left_out = model.left_out_proba()
    assert np.mean(left_out.argmax(axis=1) == truth[rows]) == pytest.approx(score, abs=0.012)


@pytest.mark.parametrize("outside", ["reject", KNeighborsClassifier(1)])
def test_the_clusters_do_not_depend_on_what_answers_outside(outside):
    X, truth = overlapping([500] * 3, gap=5)
    spread, other = (
        lv.ClusterTreeClassifier(outside=rule).fit(X, few_labels(truth)).explain()
        for rule in ("spread", outside)
    )
    voted = spread.reason == "vote"
    assert 0 < voted.mean() < 1
    np.testing.assert_array_equal(spread.cluster, other.cluster)
    np.testing.assert_array_equal(other.label[voted], spread.label[voted])
    np.testing.assert_array_equal(other.label == -1, ~voted & (outside == "reject"))


def test_labels_that_have_nothing_to_do_with_the_clusters_give_no_confidence():
    sure = []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(600, 6)) + 6 * rng.normal(size=(5, 6))[rng.integers(5, size=600)]
        model = lv.ClusterTreeClassifier().fit(X, few_labels(rng.integers(2, size=600), 8))
        sure.append(np.mean(model.explain().confidence > 0.9))
    assert np.mean(sure) < 0.1


def test_many_labels_calibrate_what_only_the_forest_can_tell():
    X = np.random.default_rng(0).uniform(0, 4, (4000, 3))
    truth = X[:, :2].astype(int).sum(axis=1) % 2
    model = lv.ClusterTreeClassifier().fit(X[:2000], truth[:2000])
    sure = model.predict_proba(X[2000:]).max(axis=1).mean()
    assert sure == pytest.approx(model.score(X[2000:], truth[2000:]), abs=0.04)


def test_new_rows_get_what_a_forest_knows_of_their_columns():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 30))
    truth = (X[:, 3] > 1).astype(int)
    model = lv.ClusterTreeClassifier(n_landmarks=300).fit(X[:2000], few_labels(truth[:2000], 60))
    assert model.score(X[2000:], truth[2000:]) > 0.97
    assert model.score(X[:2000], truth[:2000]) > 0.97


def test_a_tiny_class_with_one_landmark_keeps_its_rows():
    rng = np.random.default_rng(0)
    truth = np.repeat(np.arange(4), [20_000, 30, 12, 30])
    centres = np.eye(6)[0] * 12 * (truth[:, None] > 0) + np.eye(6)[1] * 4 * truth[:, None]
    X = centres + rng.normal(size=centres.shape) * np.where(truth > 0, 0.2, 1)[:, None]
    model = lv.ClusterTreeClassifier(n_landmarks=1000).fit(X, few_labels(truth, 2))
    assert np.mean((model.transduction_ == truth)[truth > 0]) > 0.95


@pytest.mark.parametrize("each", [1, 2])
def test_very_many_classes(each, tmp_path):
    rng, truth = np.random.default_rng(0), np.repeat(np.arange(400), 6)
    X = rng.normal(size=(400, 12))[truth] + 0.1 * rng.normal(size=(len(truth), 12))
    model = lv.ClusterTreeClassifier().fit(X, np.where(np.arange(2400) % 6 < each, truth, -1))
    assert model.expert_weights_ == {"prototypes": 1}
    assert model.score(X + 0.01, truth) > 0.99
    assert model.predict_proba(X).max(axis=1).mean() > 0.9
    lv.save(model, tmp_path / "model.lv")
    loaded = lv.load(tmp_path / "model.lv")
    np.testing.assert_array_equal(loaded.predict_proba(X + 0.01), model.predict_proba(X + 0.01))


def test_labels_beyond_the_bound_on_tables_are_still_left_out(monkeypatch):
    monkeypatch.setattr("levelvote._spreading.settings.SAMPLED_VALUES", 600)
    X, truth = blobs()
    rows, left_out = lv.ClusterTreeClassifier().fit(X, truth).left_out_proba()
    np.testing.assert_array_equal(left_out.argmax(axis=1), truth[rows])


def test_clean_clusters_on_a_line_among_columns_of_noise():
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=3000)
    X = rng.normal(size=(3000, 32)) + 12 * np.eye(32)[0] * truth[:, None]
    model = lv.ClusterTreeClassifier().fit(X, few_labels(truth))
    assert model.expert_weights_["fine graph"] > 0.5
    np.testing.assert_array_equal(model.transduction_, truth)
