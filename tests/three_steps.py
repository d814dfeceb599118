"""The three-step procedure at a given level, slowly and plainly, from a table of all distances.

For the Epanechnikov kernel, and for distinct rows of weight 1, few enough (under 700) that the
adaptive schedule's bound on a cluster's rows follows from its bound on the measure.
"""

import math

import numpy as np
from point_clouds import distances
from scipy.sparse.csgraph import connected_components

TIE = 1e-9


def density(X, queries, h):
    m, d = X.shape
    ball = math.pi ** (d / 2) / math.gamma(d / 2 + 1)
    kernel = (d + 2) / (2 * ball) * np.maximum(1 - (distances(queries, X) / h) ** 2, 0)
    return kernel.sum(axis=1) / (m * h**d)


def spacing(X, k):
    return np.sort(distances(X), axis=1)[:, min(k, len(X) - 1)]


def upper_median(values):
    return np.sort(values)[len(values) // 2]


def adaptive_bandwidth(X):
    return np.quantile(spacing(X, math.ceil(3 * math.log(len(X) + 1))), 0.75)


def adaptive(X, level, h):
    """The threshold, each point's measure, the two radii and the two bounds on measures."""
    m, p = len(X), density(X, X, h)
    threshold = level + math.sqrt(level * density(X[:1], X[:1], h)[0] / m)
    lowest = np.sort(p[p >= threshold])[: math.ceil(m / 16)]
    at_level = (p >= threshold) & (p <= lowest[-1] * (1 + TIE))
    k, typical = math.ceil(math.log(m)), upper_median(p[at_level])
    if X.shape[1] == 1:
        k = max(k, min(3 * k, m // 16))
    measure = 1 / (m * np.clip(p, typical, 4 * typical))
    link, clip = (upper_median(spacing(X, count)[at_level]) for count in (k, 3 * k))
    ball = k / (m * typical)
    return threshold, measure, link, clip, ball * 2 / 3, ball


def paper(X, level, h):
    """The same, with the constants as written, for X in the unit cube."""
    m, d = X.shape
    a = 4 / (4 + d)
    r, smallest = 1 / math.log(m), m ** (-a / 2)
    threshold = level + m ** (-a / 2) * math.log(m)
    return threshold, 1 / (m * density(X, X, h)), 2 * r / 3, r, r**d * smallest, smallest


def clusters(X, queries, schedule, level, h, measure_factor):
    """The cluster of each query, or -1."""
    threshold, measure, link, clip, min_local, min_measure = schedule(X, level, h)
    in_level_set = density(X, X, h) >= threshold

    def survives(rows):
        local = (distances(rows, X) <= clip) @ (measure * in_level_set)
        return (density(X, rows, h) >= threshold) & (local > min_local * (1 + TIE))

    kept = survives(X)
    if not kept.any():
        return np.full(len(queries), -1)
    component = connected_components(distances(X[kept]) <= link)[1]
    large = np.bincount(component, measure[kept]) >= measure_factor * min_measure * (1 - TIE)
    gaps = np.where(large[component], distances(queries, X[kept]), np.inf)
    member = survives(queries) & (gaps.min(axis=1) <= link)
    return np.where(member, component[gaps.argmin(axis=1)], -1)


def vote(cluster, y):
    """The class of each row: the one with the most labels in its cluster, or -1."""
    answer = np.full(len(y), -1)
    for name in set(cluster) - {-1}:
        counts = np.bincount(y[(cluster == name) & (y >= 0)], minlength=2)
        if np.sum(counts == counts.max()) == 1:
            answer[cluster == name] = counts.argmax()
    return answer
