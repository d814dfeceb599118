"""Distributions with a known density, regression function, clusters and margins.

Each function gives a `Population`, whose `sample` draws a seeded data set. All take:

- `n_features`, from 2 to 64. The shapes lie in the first two columns, and are round in the rest.
- `noise`, the chance that a label is wrong, at most 1/2.
- `clutter`, the share of the rows that are spread evenly over the unit cube.
"""

import math

from levelvote._data.checks import check_number
from levelvote.datasets._population import Dataset, Piece, Population, reach_of_clusters
from levelvote.datasets._ridge import Ridge

__all__ = [
    "Dataset",
    "Population",
    "blobs",
    "close_pieces",
    "mixed_blobs",
    "moons",
    "ribbon",
    "rings",
    "shapes",
]


def blobs(
    n_clusters: int = 4, *, n_features: int = 2, noise: float = 0.0, clutter: float = 0.05
) -> Population:
    """Round clusters on a square grid, with two classes laid out like a chessboard.

    Examples
    --------
    >>> blobs(4, n_features=5, clutter=0).masses.round(4).tolist()
    [0.2125, 0.2125, 0.2125, 0.2125]
    """
    check_number("n_clusters", n_clusters, 1, whole=True)
    side = math.ceil(math.sqrt(n_clusters))
    cells = [divmod(cluster, side) for cluster in range(n_clusters)]
    pieces = tuple(
        Piece(Ridge(((i + 0.5) / side, (j + 0.5) / side), 0.44 / side), cluster, (i + j) % 2)
        for cluster, (j, i) in enumerate(cells)
    )
    return Population(pieces, n_features, noise, clutter, separation=0.1 / side)


def moons(*, n_features: int = 2, noise: float = 0.0, clutter: float = 0.05) -> Population:
    """Two half circles that hook into each other, one of each class.

    Examples
    --------
    >>> moons().clusters([[0.365, 0.7], [0.635, 0.3], [0.9, 0.9]]).tolist()
    [0, 1, -1]
    """
    upper = Ridge((0.365, 0.47), 0.08, radius=0.27, facing=math.pi / 2, sweep=math.pi / 2)
    lower = Ridge((0.635, 0.53), 0.08, radius=0.27, facing=-math.pi / 2, sweep=math.pi / 2)
    return Population((Piece(upper, 0, 0), Piece(lower, 1, 1)), n_features, noise, clutter)


def rings(
    n_clusters: int = 2, *, n_features: int = 2, noise: float = 0.0, clutter: float = 0.05
) -> Population:
    """Rings around one centre, numbered outwards, with two classes in turn.

    Examples
    --------
    >>> rings(3).bayes([[0.5, 0.6], [0.5, 0.76], [0.5, 0.94]]).tolist()
    [0, 1, 0]
    """
    check_number("n_clusters", n_clusters, 1, whole=True)
    step = 0.5 / (n_clusters - 0.2)
    pieces = tuple(
        Piece(Ridge((0.5, 0.5), 0.3 * step, (ring + 0.5) * step, sweep=math.pi), ring, ring % 2)
        for ring in range(n_clusters)
    )
    return Population(pieces, n_features, noise, clutter, separation=0.3 * step)


def shapes(*, n_features: int = 2, noise: float = 0.0, clutter: float = 0.05) -> Population:
    """Five classes for demonstrations: a ring, the blob inside it, two moons and a far blob.

    Examples
    --------
    >>> X, y, truth = shapes().sample(5000, labels_per_class=2, random_state=0)
    >>> sorted(y[y >= 0].tolist())
    [0, 0, 1, 1, 2, 2, 3, 3, 4, 4]
    """
    ridges = (
        Ridge((0.3, 0.7), 0.05, radius=0.23, sweep=math.pi),
        Ridge((0.3, 0.7), 0.11),
        Ridge((0.58, 0.21), 0.05, radius=0.17, facing=math.pi / 2, sweep=math.pi / 2),
        Ridge((0.75, 0.25), 0.05, radius=0.17, facing=-math.pi / 2, sweep=math.pi / 2),
        Ridge((0.81, 0.74), 0.14),
    )
    pieces = tuple(Piece(ridge, number, number) for number, ridge in enumerate(ridges))
    return Population(pieces, n_features, noise, clutter, separation=0.03)


def ribbon(
    width: float = 0.002, *, n_features: int = 2, noise: float = 0.0, clutter: float = 0.05
) -> Population:
    """Two blobs of different classes, joined by a dense ribbon of this `width`, at most 0.02.

    This is the left of Figure 1 in Rigollet (2007). The ribbon rises above the level but belongs
    to no cluster: it is what clipping should remove. Above two dimensions it holds almost no rows.

    Examples
    --------
    >>> population = ribbon()
    >>> population.clusters([[0.2, 0.5], [0.5, 0.5], [0.8, 0.5]]).tolist()
    [0, -1, 1]
    >>> bool(population.density([[0.5, 0.5]])[0] > math.exp(population.log_level))
    True
    """
    check_number("width", width, 0, 0.02, above=True)
    half_length = 0.3 - 0.2 * reach_of_clusters(n_features) - width / 2
    straight = 1e4  # an arc of this radius bends by about a millionth
    bridge = Ridge((0.5, 0.5 - straight), width / 2, straight, math.pi / 2, half_length / straight)
    return Population((*_pair_of_blobs(), Piece(bridge, -1, 0)), n_features, noise, clutter)


def close_pieces(*, n_features: int = 2, noise: float = 0.0, clutter: float = 0.05) -> Population:
    """Two blobs that are closer than the `separation`, so one cluster, and a third far away.

    This is the right of Figure 1 in Rigollet (2007).

    Examples
    --------
    >>> close_pieces().clusters([[0.15, 0.35], [0.15, 0.5], [0.15, 0.65], [0.8, 0.5]]).tolist()
    [0, -1, 0, 1]
    """
    pieces = (
        Piece(Ridge((0.15, 0.35), 0.15), 0, 0),
        Piece(Ridge((0.15, 0.65), 0.15), 0, 0),
        Piece(Ridge((0.8, 0.5), 0.2), 1, 1),
    )
    return Population(pieces, n_features, noise, clutter, separation=0.15)


def mixed_blobs(*, n_features: int = 2, noise: float = 0.0, clutter: float = 0.05) -> Population:
    """Two blobs, each cut in half by the border between the classes.

    The cluster assumption is false here, so no bound in `levelvote.theory` applies.

    Examples
    --------
    >>> rows = [[0.2, 0.45], [0.2, 0.55]]
    >>> mixed_blobs().clusters(rows).tolist(), mixed_blobs().bayes(rows).tolist()
    ([0, 0], [0, 1])
    """
    return Population(_pair_of_blobs(), n_features, noise, clutter, cluster_assumption=False)


def _pair_of_blobs() -> tuple[Piece, Piece]:
    return Piece(Ridge((0.2, 0.5), 0.2), 0, 0), Piece(Ridge((0.8, 0.5), 0.2), 1, 1)
