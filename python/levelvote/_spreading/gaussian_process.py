"""Gaussian-process regression on the labels (Rasmussen and Williams, 2006, chapters 2 and 5)."""

import numpy as np
from scipy.linalg import lapack

from levelvote._typing import Floats, Ids

_JITTERS = (1e-10, 1e-7, 1e-4, 1e-1)  # of the diagonal; the first outweighs double rounding


def regress(
    covariance: Floats, noise: Floats, targets: Floats, mean: Floats
) -> tuple[Floats, Floats]:
    """The coefficients, and the closed-form leave-one-out predictions."""
    precision = inverse(covariance, noise)
    coefficients = precision @ (targets - mean)
    return coefficients, targets - coefficients / precision.diagonal()[:, None]


def inverse(covariance: Floats, noise: Floats | float) -> Floats:
    """The inverse of a covariance matrix with `noise` added to its diagonal."""
    diagonal = slice(None, None, len(covariance) + 1)
    for jitter in _JITTERS:  # rounding can leave a covariance short of positive definite
        noisy = covariance.copy()
        noisy.flat[diagonal] = (covariance.diagonal() + noise) * (1 + jitter)
        factor, failed = lapack.dpotrf(noisy.T, lower=True, overwrite_a=True)
        if not failed:
            lower, failed = lapack.dpotri(factor, lower=True, overwrite_c=True)
        if not failed:
            full: Floats = lower + lower.T
            full.flat[diagonal] /= 2
            return full
    raise np.linalg.LinAlgError("The labels' covariance is not positive definite.")


def label_spacing(covariance: Floats, nodes: Ids) -> float:
    """The typical prior variance of the difference between a label and the one most like it."""
    variances = covariance.diagonal()
    differences = variances - 2 * covariance
    differences[nodes == nodes[:, None]] = np.inf
    nearest = np.minimum(differences.min(axis=1) + variances, 2 * variances.max())
    return float(max(np.median(nearest), 1e-9 * np.median(variances)))
