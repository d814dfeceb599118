"""The tree of clusters, as a dendrogram and as a reachability plot."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import EngFormatter
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.validation import check_is_fitted

from levelvote._core import Hierarchy
from levelvote._estimators.base import VotingClassifier
from levelvote._estimators.cluster_tree import ClusterTree
from levelvote._runtime.threads import threads
from levelvote._typing import Bools, Floats, Ids
from levelvote.plot._style import axes, class_legend, palette, plain_text

_MAX_LEAVES = 32
_COLUMNS = 1500  # more than a figure has pixels
_CORE_SHARE = 0.25  # of a branch's rows: a leaf ends there, and a cluster needs it to give a colour


def cluster_tree(model: VotingClassifier | ClusterTree, *, ax: Axes | None = None) -> Axes:
    """The largest branches of the tree of clusters, with the votes of the model's clusters.

    A branch is as thick as it is large, and a long one is well separated. It has the colour of a
    class if its only cluster voted for that class and fills a quarter of it. At most 32 leaves are
    drawn.

    Parameters
    ----------
    model : ClusterTreeClassifier, LevelSetClassifier or ClusterTree
        Fitted. A `LevelSetClassifier` has no tree, so one is built, with 10 neighbours.
    ax : matplotlib.axes.Axes, optional

    Examples
    --------
    >>> import levelvote as lv
    >>> X, y, _ = lv.datasets.moons().sample(1000, n_labels=10, random_state=0)
    >>> ax = cluster_tree(lv.ClusterTreeClassifier().fit(X, y))
    """
    hierarchy, weights = _hierarchy(model), model.model_.data.sample.index.weights
    voter = model if isinstance(model, VotingClassifier) else None
    named = np.empty(0, dtype=np.intp) if voter is None else _clusters_to_name(voter)
    # Splits far smaller than any cluster are noise.
    min_runt = voter.clusters_["size"][named].min() / 2 if voter and len(named) else 0
    runts = np.sort(hierarchy.runt_sizes())[::-1]
    if len(runts) >= _MAX_LEAVES:
        min_runt = max(min_runt, np.nextafter(runts[_MAX_LEAVES - 1], np.inf))
    branch, parents, tops = hierarchy.branches(min_runt)

    below = _descendants(parents)
    x, low, high = _lay_out(hierarchy, branch, parents, tops, below)
    low, high = _radii(model, [low, high])
    ax, colours = axes(ax), palette(0)[[-1] * len(parents)]
    ax.set_xticks([])
    if voter is not None:
        codes = _branch_codes(voter, named, branch, below)
        colours = palette(len(voter.classes_))[codes]
        # Each cluster's votes stand under a leaf of the branch that holds its peak.
        leaves = np.flatnonzero(below.sum(axis=1) == 1)
        homes = leaves[below[branch[voter.model_.clusters.peaks[named]]][:, leaves].argmax(axis=1)]
        used = np.unique(homes)
        votes = ["\n".join(_votes(voter, each) for each in named[homes == home]) for home in used]
        ax.set_xticks(x[used], votes, rotation=90, fontsize="small")
        ax.set_xlabel("each cluster's classes (and their labels)")
        class_legend(ax, voter.model_.classes, codes, "mixed or silent")
    stems = np.transpose([[x, low], [x, high]], (2, 0, 1))
    forks = np.transpose([[x, high], [x[parents], high]], (2, 0, 1))[1:]
    widths = 1 + 11 * np.sqrt(hierarchy.sizes[tops] / weights.sum())
    ax.add_collection(LineCollection(list(forks), colors="grey", linewidths=1))
    ax.add_collection(LineCollection(list(stems), colors=colours, linewidths=widths))
    ax.set_xlim(-0.7, x.max() + 0.7)
    _radius_axis(ax, model, low.min(), high.max())
    return ax


def reachability(model: VotingClassifier | ClusterTree, *, ax: Axes | None = None) -> Axes:
    """The radius at which each row joins the one before it in the tree's order, as with OPTICS.

    Clusters are valleys, coloured by their vote. Where rows outnumber the pixels, each column
    shows its highest row, so no gap between clusters is lost.

    Parameters
    ----------
    model, ax
        As for `cluster_tree`.

    Examples
    --------
    >>> import levelvote as lv
    >>> ax = reachability(lv.ClusterTree().fit(lv.datasets.moons().sample(1000).X))
    """
    order, gaps = _hierarchy(model).ordering()
    gaps[0] = gaps[1:].max()
    rows_before = np.r_[0, model.model_.data.sample.index.weights[order].cumsum()]
    wanted = np.linspace(0, rows_before[-1], _COLUMNS, endpoint=False)
    starts = np.unique(np.searchsorted(rows_before, wanted, side="right") - 1)
    edges = np.r_[rows_before[starts], rows_before[-1]]
    heights = _radii(model, np.maximum.reduceat(gaps, starts))

    ax, codes, colours = axes(ax), np.full(len(starts), -1, dtype=np.int32), palette(0)
    if isinstance(model, VotingClassifier):
        codes = model.model_.clusters.codes[model.model_.clusters.of_point[order[starts]]]
        colours = palette(len(model.classes_))
        class_legend(ax, model.model_.classes, codes, "no vote")
    for code in np.unique(codes):
        ax.stairs(heights * (codes == code), edges, fill=True, color=colours[code], linewidth=0)
    ax.set(xlabel="rows, in the tree's order", xlim=(0, edges[-1]))
    ax.xaxis.set_major_formatter(EngFormatter(sep=""))
    _radius_axis(ax, model, heights.min(), heights.max())
    return ax


def _is_embedded(model: VotingClassifier | ClusterTree) -> bool:
    return isinstance(model, VotingClassifier) and model.model_.geometry.value.embedding is not None


def _radii(model: VotingClassifier | ClusterTree, heights: ArrayLike) -> Floats:
    space = model.model_.data.space
    return np.asarray(heights) if _is_embedded(model) else space.from_euclidean(heights)


def _radius_axis(
    ax: Axes, model: VotingClassifier | ClusterTree, lowest: float, highest: float
) -> None:
    name = "radius in the embedding" if _is_embedded(model) else "radius"
    ax.set(ylabel=name, yscale="log", ylim=(lowest / 1.1, highest))


def _hierarchy(model: VotingClassifier | ClusterTree) -> Hierarchy:
    check_is_fitted(model)
    if len(model.model_.data.sample.index) < 2:
        raise ValueError("All fitted rows are equal, so there is no tree to draw.")
    if isinstance(model, ClusterTree):
        return model.model_.hierarchy
    with threads(model.n_jobs):
        return model.model_.geometry.value.hierarchy


def _descendants(parents: Ids) -> Bools:
    """Whether the branch of each column is the branch of each row, or under it."""
    below = np.eye(len(parents), dtype=bool)
    for child in range(len(parents) - 1, 0, -1):
        below[parents[child]] |= below[child]
    return below


def _lay_out(
    hierarchy: Hierarchy, branch: Ids, parents: Ids, tops: Ids, below: Bools
) -> tuple[Floats, Floats, Floats]:
    """Each branch's place from left to right, and the radii at which it ends and starts."""
    order, gaps = hierarchy.ordering()
    leaves = np.flatnonzero(below.sum(axis=1) == 1)
    first_places = np.full(len(parents), len(order))
    np.minimum.at(first_places, branch[order], np.arange(len(order)))
    ranks = np.argsort(np.argsort(first_places[leaves]))
    x = below[:, leaves] @ ranks / below[:, leaves].sum(axis=1)

    # A branch starts at the merge that takes in its highest node, which is where its parent ends.
    merge_of_node = np.full(2 * len(order) - 1, len(order) - 2)
    merge_of_node[hierarchy.children] = np.arange(len(order) - 1)[:, None]
    high = hierarchy.heights[merge_of_node[tops]]
    low = np.empty(len(parents))
    low[parents[1:]] = high[1:]
    for leaf in leaves:  # it ends where it has lost most of its rows
        radii = np.minimum(gaps[branch[order] == leaf], high[leaf])
        low[leaf] = np.quantile(radii, _CORE_SHARE)
    high[0] = 1.3 * low[0]  # above its first split, the root only gathers outliers
    return x, low, high


def _clusters_to_name(model: VotingClassifier) -> NDArray[np.intp]:
    """The largest clusters that hold a label, or a hundredth of the rows."""
    sizes, votes = model.clusters_["size"], model.clusters_["votes"]
    notable = np.flatnonzero(
        (votes > 0) | (sizes >= model.model_.data.sample.index.weights.sum() / 100)
    )
    return notable[np.argsort(-sizes[notable], kind="stable")[:_MAX_LEAVES]]


def _branch_codes(
    model: VotingClassifier, named: NDArray[np.intp], branch: Ids, below: Bools
) -> Ids:
    """The class of the only named cluster in each branch, if it is large there; else -1."""
    clusters, codes = model.model_.clusters, np.full(len(below), -1, dtype=np.int32)
    weights = model.model_.data.sample.index.weights
    sizes = below @ np.bincount(branch, weights, len(below))
    peaks = below[:, branch[clusters.peaks[named]]]
    for column, cluster in enumerate(named):
        member = clusters.of_point == cluster
        share = below @ np.bincount(branch[member], weights[member], len(below)) / sizes
        alone = peaks.sum(axis=1) == peaks[:, column]
        codes[alone & (share > _CORE_SHARE)] = clusters.codes[cluster]
    return codes


def _votes(model: VotingClassifier, cluster: int) -> str:
    """The count of each of the leading classes, such as "a (5), b (1)"."""
    votes = model.cluster_votes_[cluster]
    cast = [code for code in np.argsort(-votes, kind="stable") if votes[code]]
    counts = [f"{plain_text(model.classes_[code])} ({votes[code]:g})" for code in cast]
    return ", ".join(counts[:2] + ["…"] * (len(counts) > 2)) or "no label"
