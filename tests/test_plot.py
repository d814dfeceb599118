"""What each picture holds, read back from its artists."""

import io

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.exceptions import NotFittedError

import levelvote as lv
from levelvote import plot

plt.switch_backend("agg")
X, CODES, TRUTH = lv.datasets.shapes().sample(3000, labels_per_class=3, random_state=0)
Y = np.array(["ring", "$co_$re", "_upper", "lower", "-1", "-1"])[CODES]
ESTIMATORS = [lv.LevelSetClassifier, lv.ClusterTreeClassifier]
MODEL_PLOTS = [plot.points, plot.cluster_tree, plot.reachability]


@pytest.fixture(autouse=True)
def render_and_close():
    yield
    try:
        for number in plt.get_fignums():
            plt.figure(number).savefig(io.BytesIO(), dpi=20)
    finally:
        plt.close("all")


@pytest.fixture(scope="module", params=ESTIMATORS)
def model(request):
    return request.param(outside="reject").fit(X, Y)


def legend_colours(ax):
    legend = ax.get_legend()
    entries = zip(legend.texts, legend.legend_handles, strict=True)
    return {text.get_text().replace("\\", ""): tuple(line.get_color()) for text, line in entries}


def drawn(ax):
    return np.concatenate([line.get_xydata() for line in ax.lines])


def test_points_have_the_colours_that_the_legend_gives_their_classes(model):
    _, given = plt.subplots()
    ax = plot.points(model, ax=given)
    colours, lines = legend_colours(ax), {tuple(line.get_color()): line for line in ax.lines}
    assert ax is given
    assert len(lines) == 5
    for name in [*model.classes_, "-1"]:
        line = lines[colours["rejected" if name == "-1" else name]]
        assert_array_equal(line.get_xydata(), X[model.transduction_ == name])
    marks = ax.collections[0]
    assert_array_equal(marks.get_offsets(), X[Y != "-1"])
    assert_allclose(marks.get_facecolors(), [colours[name] for name in Y[Y != "-1"]])


def test_new_rows_and_embeddings_are_drawn_where_they_are(model):
    assert_array_equal(np.sort(drawn(plot.points(model, X[:50] + 1)), 0), np.sort(X[:50] + 1, 0))
    ax = plot.points(model, embedding=pd.DataFrame(-X, columns=["u", "v"]))
    assert_array_equal(ax.collections[0].get_offsets(), -X[Y != "-1"])
    assert ax.get_ylabel() == "v"
    with pytest.raises(ValueError, match="two columns for each of the 3000 rows"):
        plot.points(model, embedding=X[:5])


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_many_columns_keep_their_groups_apart_despite_outliers(estimator):
    group = np.arange(600) % 12
    rows = np.random.default_rng(0).normal(0, 0.08, (600, 12)) + np.eye(12)[group]
    rows[[-1, -2], [0, 1]] = 1e4  # they would take both principal components
    model = estimator(scale=None, outside="spread").fit(
        rows, np.where(np.arange(600) < 24, group, -1)
    )
    for ax in (plot.points(model), plot.points(model, rows + 0.01)):
        marks = ax.collections[0]
        for line in ax.lines:
            nearest = cdist(line.get_xydata(), marks.get_offsets()).argmin(axis=1)
            assert np.mean((marks.get_facecolors()[nearest] == line.get_color()).all(axis=1)) > 0.9


@pytest.mark.parametrize(
    ("options", "columns"), [({"scale": [3, 50]}, [0, 1]), ({"metric": "haversine"}, [1, 0])]
)
def test_two_columns_keep_their_units(options, columns):
    ax = plot.points(lv.LevelSetClassifier(**options).fit(80 * X, Y))
    assert_allclose(ax.collections[0].get_offsets(), 80 * X[Y != "-1"][:, columns])


def test_the_tree_shows_each_vote_under_a_leaf_of_its_colour(model):
    ax = plot.cluster_tree(model)
    colours, stems = legend_colours(ax), ax.collections[1]
    places, ends = np.array([stem[0] for stem in stems.get_segments()]).T
    texts = [tick.get_text().replace("\\", "") for tick in ax.get_xticklabels()]
    assert sorted(text.split(" (")[0] for text in texts) == sorted([*model.classes_, "no label"])
    for tick, text in zip(ax.get_xticks(), texts, strict=True):
        leaf = np.argmin(np.where(places == tick, ends, np.inf))
        expected = colours.get(text.split(" (")[0], colours["mixed or silent"])
        assert tuple(stems.get_colors()[leaf]) == expected


def test_the_tree_forks_at_the_radii_of_its_splits():
    rows = np.r_[np.arange(100), 110 + np.arange(100), 300 + np.arange(100)][:, None]
    forks = plot.cluster_tree(lv.ClusterTree(1).fit(rows)).collections[0].get_segments()
    assert sorted(fork[0, 1] for fork in forks)[-4:] == [11, 11, 91, 91]


@pytest.mark.parametrize("n_rows", [500, 3000])
def test_the_reachability_plot_keeps_every_peak(n_rows):
    tree = lv.ClusterTree().fit(X[:n_rows])
    heights, edges, _ = plot.reachability(tree).patches[0].get_data()
    exact = tree.reachability_[tree.ordering_]
    assert len(heights) == min(n_rows, 1500)
    assert_allclose(heights[1:], np.maximum.reduceat(exact, edges[:-1].astype(int))[1:])


def test_the_level_path_marks_the_chosen_level():
    model = lv.LevelSetClassifier().fit(X, Y)
    path, (coverage, purity, chosen) = model.level_path_, plot.level_path(model).lines
    assert_array_equal(coverage.get_xydata().T, [path["mass"], path["coverage"]])
    assert_array_equal(purity.get_ydata(), path["purity"])
    assert chosen.get_xdata()[0] == path["mass"][path["chosen"]]
    with pytest.raises(ValueError, match=r"plot\.cluster_tree"):
        plot.level_path(lv.ClusterTree().fit(X))


def test_risk_is_drawn_against_coverage():
    ax = plot.risk_coverage([0, 1, 1, 0], [0, 1, 0, -1], [0.9, 0.9, 0.6, 0.1], label="mine")
    assert_allclose(drawn(ax), [[0, 0], [0.5, 0], [0.75, 1 / 3]])
    assert not len(plot.risk_coverage([0, 1], [-1, -1], [0, 0]).lines[0].get_xdata())


AWKWARD = {
    "no labels": (X, None, None),
    "two rows": (X[:2], [0, 2], None),
    "zero weights": (X, Y, np.arange(3000) % 3),
    "many classes": (X, np.where(np.arange(3000) < 200, np.arange(3000), -1), None),
    "a lattice with copies": (np.round(X * 12), Y, None),
    "a line with growing gaps": (np.arange(3000.0)[:, None] ** 2, Y, None),
}


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize(("rows", "y", "weights"), AWKWARD.values(), ids=AWKWARD)
def test_awkward_fits_can_be_drawn(estimator, rows, y, weights):
    model = estimator().fit(rows, y, weights)
    axes = plt.subplots(1, 3)[1]
    for draw, ax in zip(MODEL_PLOTS, axes, strict=True):
        assert np.isfinite(draw(model, ax=ax).get_ylim()).all()
    assert len(drawn(axes[0])) == len(rows)


@pytest.mark.parametrize("draw", [*MODEL_PLOTS, plot.level_path])
def test_an_unfitted_model_is_refused(draw):
    with pytest.raises(NotFittedError):
        draw(lv.LevelSetClassifier())
