import numpy as np
import pytest
from hypothesis import given, settings
from point_clouds import clouds, distances, some_radius
from scipy.integrate import quad
from scipy.special import gammaln, logsumexp

import levelvote as lv

COMPACT = {
    "ball": np.ones_like,
    "epanechnikov": lambda u: 1 - u**2,
    "biweight": lambda u: (1 - u**2) ** 2,
    "triweight": lambda u: (1 - u**2) ** 3,
    "linear": lambda u: 1 - u,
    "cosine": lambda u: np.cos(np.pi / 2 * u),
}
DECAY = {"gaussian": lambda u: u**2 / 2, "exponential": lambda u: u}


def log_volume(profile, end, d, bandwidth):
    radial = quad(lambda u: profile(u) * u ** (d - 1), 0, end, epsabs=0, limit=200)[0]
    return np.log(2 * radial) + d / 2 * np.log(np.pi) - gammaln(d / 2) + d * np.log(bandwidth)


def draw_problem(X, rng):
    queries = X[:50] + rng.normal(size=X[:50].shape) * 0.3 if rng.random() < 0.5 else None
    weights = np.r_[1, rng.choice([0, 0.5, 2], len(X) - 1)] if rng.random() < 0.5 else None
    D = distances(X if queries is None else queries, X)
    shares = np.ones(len(X)) / len(X) if weights is None else weights / weights.sum()
    return queries, weights, D, shares, max(some_radius(D, rng), 0.01)


@pytest.mark.parametrize("kernel", COMPACT)
@settings(max_examples=20, deadline=None, derandomize=True, database=None)
@given(clouds())
def test_compact_kernels_are_exact(kernel, cloud):
    X, rng = cloud
    queries, weights, D, shares, h = draw_problem(X, rng)
    expected = np.where(h >= D, COMPACT[kernel](np.minimum(D / h, 1)), 0) @ shares
    found = lv.log_density(X, queries, bandwidth=h, kernel=kernel, sample_weight=weights)
    found = np.exp(found + log_volume(COMPACT[kernel], 1, X.shape[1], h))
    np.testing.assert_allclose(found, expected, rtol=1e-9, atol=1e-14)


@pytest.mark.parametrize("kernel", DECAY)
@pytest.mark.parametrize("rtol", [0, 1e-6, 0.05])
@settings(max_examples=15, deadline=None, derandomize=True, database=None)
@given(clouds())
def test_unbounded_kernels_are_within_rtol(kernel, rtol, cloud):
    X, rng = cloud
    queries, weights, D, shares, h = draw_problem(X, rng)
    expected = logsumexp(np.where(shares > 0, -DECAY[kernel](D / h), -np.inf), b=shares, axis=1)
    expected -= log_volume(lambda u: np.exp(-DECAY[kernel](u)), 300, X.shape[1], h)
    found = lv.log_density(X, queries, bandwidth=h, kernel=kernel, sample_weight=weights, rtol=rtol)
    np.testing.assert_allclose(found, expected, rtol=1e-9, atol=1e-9 - np.log1p(-rtol))


@pytest.mark.parametrize("kernel", ["ball", "epanechnikov"])
def test_whole_boxes_keep_their_precision_far_from_the_origin(kernel):
    X = np.random.default_rng(0).normal(size=(3000, 2)) + 1.7e9
    D = distances(X[:100], X)
    expected = np.where(D <= 4, COMPACT[kernel](D / 4), 0).mean(axis=1)
    found = lv.log_density(X, bandwidth=4, kernel=kernel)[:100]
    np.testing.assert_allclose(found + log_volume(COMPACT[kernel], 1, 2, 4), np.log(expected), 1e-9)


def test_the_defined_distance_decides_on_a_zero_at_the_radius():
    X, queries = np.random.default_rng(0).normal(size=(2, 100, 40))
    squares = np.cumsum((queries[:, None] - X) ** 2, axis=2)[..., -1].min(axis=1)
    for query, squared in zip(queries, squares, strict=True):
        h = np.nextafter(np.sqrt(squared), 0)
        assert lv.log_density(X, [query], bandwidth=h, kernel="linear") == -np.inf


@pytest.mark.parametrize("kernel", [*COMPACT, *DECAY])
def test_two_thousand_dimensions_and_far_queries_give_no_nan(kernel):
    X = np.random.default_rng(0).normal(size=(40, 2000))
    assert np.isfinite(lv.log_density(X, bandwidth=60, kernel=kernel)).all()
    for bandwidth in (1e-9, 1):
        far = lv.log_density(X, np.full((1, 2000), 1e300), bandwidth=bandwidth, kernel=kernel)
        assert far[0] < -1e100
