"""Covariance kernels."""

from typing import Any

import numpy as np

from .compiled import Floats


def squared_exponential(points: Floats, sd: float, length: float) -> Floats:
    """The covariance matrix of values at ``points``, a vector."""
    return sd**2 * np.exp(-0.5 * (np.subtract.outer(points, points) / length) ** 2)


def squared_distances(first: Any, second: Any) -> Any:
    """Between the rows of two arrays or tensors, through their Gram matrix."""
    lengths = (first**2).sum(axis=1)[:, None] + (second**2).sum(axis=1)
    return (lengths - 2 * (first @ second.T)).clip(0.0, np.inf)


def correlation(kind: str, squares: Any, library: Any = np) -> Any:
    """The kernel "rbf" or "matern" (5/2) at squared distances, in NumPy or in PyTensor."""
    if kind == "rbf":
        return library.exp(-0.5 * squares)
    reach = library.sqrt(5 * squares + 1e-30)  # the root has no gradient at zero
    return (1 + reach + reach**2 / 3) * library.exp(-reach)


def principal_factor(covariance: Floats) -> Floats:
    """The B (component, n) with orthogonal rows for which B'B is the covariance, to rounding."""
    variances, vectors = np.linalg.eigh(covariance)
    kept = variances > 1e-11 * variances[-1]
    return (vectors[:, kept] * np.sqrt(variances[kept])).T
