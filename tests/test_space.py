import numpy as np
import pytest
from estimators import assert_same_answers, blobs, both, few_labels
from point_clouds import distances
from sklearn.datasets import load_digits, load_wine
from sklearn.decomposition import PCA
from sklearn.metrics.pairwise import cosine_distances, haversine_distances

from levelvote._data.space import Space

RNG = np.random.default_rng(0)
GLOBE = RNG.uniform([-90, -180], [90, 360], (30, 2))


@pytest.mark.parametrize(
    ("metric", "expected"),
    [
        ("cosine", cosine_distances(GLOBE)),
        ("haversine", np.degrees(haversine_distances(np.radians(GLOBE)))),
    ],
)
def test_distances_convert_both_ways(metric, expected):
    space = Space.fit(GLOBE, None, metric, None)
    chords = distances(space.transform(GLOBE))
    np.testing.assert_allclose(space.from_euclidean(chords), expected, atol=1e-9)
    assert space.to_euclidean(expected[0, 1]) == pytest.approx(chords[0, 1])


@pytest.mark.parametrize(
    ("X", "scaled"),
    [
        pytest.param(load_wine().data, True, id="assays"),
        pytest.param(RNG.normal([40, 5e4], [10, 2e4], (200, 2)), True, id="age and income"),
        pytest.param(load_digits().data, False, id="pixels"),
        pytest.param(PCA(12).fit_transform(load_wine().data), False, id="components"),
        pytest.param(RNG.random((200, 3)) * [5e3, 300, 2] + [5e5, 5e6, 0], False, id="flat map"),
        pytest.param(np.c_[RNG.normal(size=(200, 5)), np.ones(200)], False, id="constant"),
    ],
)
def test_auto_scales_mixed_units_alone(X, scaled):
    assert (Space.fit(X, None, "euclidean", "auto").divisors is not None) == scaled


def test_an_outlier_does_not_set_the_scale():
    X = np.c_[np.r_[RNG.normal(size=999), 1e15], np.arange(1000) == 0, np.ones(1000)]
    divisors = Space.fit(X, None, "euclidean", "standard").divisors
    assert divisors == pytest.approx([1, X[:, 1].std(), 1], rel=0.1)


@pytest.mark.parametrize(("divisor", "dtype"), [(3, np.float32), (1e-50, float), (1e50, float)])
def test_wide_float32_rows_stay_float32_where_their_quotients_fit(divisor, dtype):
    X = np.random.default_rng(0).normal(size=(50, 20)).astype(np.float32)
    scaled = Space.fit(X, None, "euclidean", np.full(20, divisor)).transform(X)
    assert scaled.dtype == dtype
    np.testing.assert_allclose(scaled, X.astype(float) / divisor, rtol=1e-7)


@pytest.mark.parametrize("length", [1e-50, 1e50])
def test_a_scaled_direction_is_rounded_only_at_the_end(length):
    X = np.random.default_rng(0).normal(size=(50, 20)).astype(np.float32)
    space = Space.fit(X, None, "cosine", "standard")
    np.testing.assert_allclose(space.transform(X.astype(float) * length), space.transform(X), 1e-6)


@both
def test_scaling_is_kept_with_the_model(kind):
    X, truth = blobs()
    y, units = few_labels(truth), np.array([1, 4096])
    scaled = kind(scale="standard").fit(X * units, y)
    assert_same_answers(
        scaled, kind(scale=scaled.scale_ / units).fit(X, y), ((X + 1) * units, X + 1)
    )
    assert kind(scale="auto").fit(X, y).scale_ is None


@both
def test_cosine_ignores_length_and_names_a_zero_row(kind):
    X, truth = blobs()
    X, y = np.c_[X, np.full(len(X), 20)], few_labels(truth)
    stretched = X * 10 ** RNG.uniform(-200, 200, (len(X), 1))
    one, other = (kind(metric="cosine").fit(rows, y) for rows in (X, stretched))
    np.testing.assert_array_equal(one.transduction_, other.transduction_)
    assert np.mean(one.predict(stretched) == truth) > 0.9
    X[7] = 0
    for call in (kind(metric="cosine").fit, one.predict):
        with pytest.raises(ValueError, match="all zeros in row 7"):
            call(X)


@both
def test_haversine_joins_the_seam_and_names_an_impossible_row(kind):
    X, truth = blobs(2)
    X[:, 1] = (X[:, 1] + 360) % 360 - 180  # each blob straddles longitude 180
    y = few_labels(np.where(X[:, 1] > 0, truth, -1))
    model = kind(metric="haversine", outside="reject").fit(X, y)
    assert np.mean((model.transduction_ == truth)[X[:, 1] < 0]) > 0.9
    X[4, 0] = 120
    with pytest.raises(ValueError, match="latitude beyond 90 degrees in row 4"):
        model.fit(X, y)


@pytest.mark.parametrize(
    ("metric", "scale", "message"),
    [
        ("manhattan", None, "metric must be one of"),
        ("haversine", "standard", "cannot be scaled"),
        ("euclidean", "robust", "scale must be one of"),
        ("euclidean", [1, 0], "positive divisor"),
        ("euclidean", [1, 2, 3], "2 columns"),
    ],
)
def test_bad_parameters_are_named(metric, scale, message):
    with pytest.raises(ValueError, match=message):
        Space.fit(GLOBE, None, metric, scale)
