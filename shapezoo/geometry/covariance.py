"""Covariance kernels."""

import numpy as np

from .compiled import Floats


def squared_exponential(points: Floats, sd: float, length: float) -> Floats:
    """The covariance matrix of values at ``points``, a vector."""
    return sd**2 * np.exp(-0.5 * (np.subtract.outer(points, points) / length) ** 2)
