"""The generators' closed forms, against sampling and against plain integration."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import levelvote as lv
from levelvote import datasets

GENERATORS = [getattr(datasets, name) for name in datasets.__all__ if name.islower()]
each_generator = pytest.mark.parametrize("generator", GENERATORS)


def grid(side):
    ticks = (np.arange(side) + 0.5) / side
    return np.stack(np.meshgrid(ticks, ticks, indexing="ij"), axis=-1).reshape(-1, 2)


@each_generator
def test_rows_follow_the_density(generator):
    population = datasets.ribbon(0.02) if generator is datasets.ribbon else generator()
    density = population.density(grid(400)).reshape(20, 20, 20, 20)
    X = population.sample(100_000, random_state=0).X
    counts = np.histogram2d(*X.T, bins=20, range=[(0, 1), (0, 1)])[0]
    expected = density.mean(axis=(1, 3)) / 400 * len(X)
    assert density.mean() == pytest.approx(1, abs=1e-3)
    assert counts.sum() == len(X)
    assert np.mean((counts - expected) ** 2 / expected) < 1.3


@each_generator
@pytest.mark.parametrize("n_features", [2, 3, 12])
def test_masses_and_margins_match_a_sample(generator, n_features):
    population = generator(n_features=n_features, noise=0.2, clutter=0.2)
    X, y, truth = population.sample(30_000, random_state=1)
    member = population.clusters(X) == np.arange(len(population.masses))[:, None]
    lead = (y == truth) - (y != truth) / (population.n_classes - 1)
    assert_allclose(member.mean(axis=1), population.masses, atol=0.01)
    assert_allclose((member * lead).mean(axis=1), population.margins, atol=0.012)


@pytest.mark.parametrize("generator", [g for g in GENERATORS if g is not datasets.ribbon])
def test_clusters_are_the_components_of_the_level_set(generator):
    population, points = generator(), grid(150)
    cluster = population.clusters(points)
    assert_array_equal(cluster >= 0, population.density(points) >= np.exp(population.log_level))
    points, cluster = points[cluster >= 0], cluster[cluster >= 0]
    found = lv.connected_components(points, population.separation)
    n_clusters = len(population.margins)
    assert len(set(zip(found, cluster, strict=True))) == len(set(found)) == n_clusters
    n_pairs = len(set(zip(cluster, population.bayes(points), strict=True)))
    assert (n_pairs == n_clusters) == population.cluster_assumption


@pytest.mark.parametrize("generator", [g for g in GENERATORS if g is not datasets.ribbon])
def test_clusters_stay_separated_when_they_fill_their_ridges(generator):
    # As they nearly do in high dimensions.
    population, points = generator(clutter=0), grid(200)
    found = lv.connected_components(points[population.density(points) > 0], population.separation)
    assert found.max() + 1 == len(population.margins)


def test_the_two_cases_of_figure_1():
    def components(population, radius):
        points = grid(301)
        points = points[population.density(points) >= np.exp(population.log_level)]
        return lv.connected_components(points, radius).max() + 1

    assert components(datasets.ribbon(), 0.01) == 1
    assert len(datasets.ribbon().margins) == 2
    assert components(datasets.close_pieces(), 0.01) == 3
    assert len(datasets.close_pieces().margins) == 2


def test_labels_follow_the_regression_function():
    population = datasets.moons(noise=0.3)
    X, y, _ = population.sample(20_000, random_state=0)
    for chance in (0.3, 0.7):
        assert y[np.isclose(population.regression(X), chance)].mean() == pytest.approx(
            chance, abs=0.02
        )
    assert_allclose(datasets.shapes(noise=0.2).regression(X).sum(axis=1), 1)


def test_a_seed_fixes_the_rows_whatever_the_labels():
    full = datasets.shapes().sample(500, random_state=3)
    few = datasets.shapes().sample(500, n_labels=7, random_state=3)
    assert_array_equal(full.X, few.X)
    assert_array_equal(few.y[few.y >= 0], full.y[:7])
    assert not np.array_equal(full.X, datasets.shapes().sample(500, random_state=4).X)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: datasets.moons(n_features=1), "n_features"),
        (lambda: datasets.ribbon(n_features=0), "n_features"),
        (lambda: datasets.moons(noise=0.6), "noise"),
        (lambda: datasets.blobs(0), "n_clusters"),
        (lambda: datasets.moons().sample(5, n_labels=6), "n_labels"),
        (lambda: datasets.moons().sample(5, n_labels=1, labels_per_class=1), "not both"),
        (lambda: datasets.moons().density([[0, 0, 0]]), "3 columns"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
