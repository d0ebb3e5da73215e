"""The matrix Fisher distribution on SO(2) and SO(3): exp(tr(F'R)) / c(F) times the uniform.

Everything follows from F = U diag(s) V' with U and V rotations, so that the last of the singular
values s carries the determinant's sign.
"""

import math

import numpy as np

from .bessel import scaled_bessel
from .compiled import Floats, kernel

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(16)
_DECAYED = 40.0  # the integral is cut off where its exponential factor is exp(-40)


@kernel
def signed_svd(matrix: Floats) -> tuple[Floats, Floats, Floats]:
    """U, s and V', with U and V rotations."""
    left, values, right = np.linalg.svd(matrix)
    if np.linalg.det(left) < 0:
        values[-1] *= -1
        for index in range(len(values)):
            left[index, -1] *= -1
    if np.linalg.det(right) < 0:
        values[-1] *= -1
        for index in range(len(values)):
            right[-1, index] *= -1
    return left, values, right


@kernel
def _between(left: Floats, middle: Floats, right: Floats) -> Floats:
    """The product of three small matrices."""
    size = len(middle)
    product = np.zeros((size, size))
    for i, j, k, m in np.ndindex(size, size, size, size):
        product[i, m] += left[i, j] * middle[j, k] * right[k, m]
    return product


@kernel
def _diagonal_moments(values: Floats) -> tuple[float, Floats]:
    """log c and the mean rotation, for F = diag(values).

    In three dimensions, c is exp(s1 + s2 + s3) times half the integral, over t from 0 to 2, of
    i0e((s2 - s3) t / 2) i0e((s2 + s3) (2 - t) / 2) exp(-(s1 + s3) t).
    """
    mean = np.zeros((len(values), len(values)))
    if len(values) == 2:
        length = max(values[0] + values[1], 0.0)
        i0, i1 = scaled_bessel(length)
        mean[0, 0] = mean[1, 1] = i1 / i0
        return length + math.log(i0), mean
    s1, s2, s3 = values[0], values[1], values[2]
    narrow, wide, decay = 0.5 * (s2 - s3), 0.5 * (s2 + s3), s1 + s3
    high, mass = min(2.0, _DECAYED / max(decay, 1e-300)), 0.0
    while high > 0:
        # Panels shrink towards 0, where each factor changes on a scale of its own.
        low = high / 4 if high * max(narrow, decay) > 2 else 0.0
        for node in range(len(_NODES)):
            t = low + 0.5 * (high - low) * (_NODES[node] + 1)
            (a0, a1), (b0, b1) = scaled_bessel(narrow * t), scaled_bessel(wide * (2 - t))
            weight = 0.25 * (high - low) * _WEIGHTS[node] * math.exp(-decay * t)
            mass += weight * a0 * b0
            mean[0, 0] += weight * a0 * b0 * (1 - t)
            mean[1, 1] += weight * 0.5 * ((2 - t) * a0 * b1 + t * a1 * b0)
            mean[2, 2] += weight * 0.5 * ((2 - t) * a0 * b1 - t * a1 * b0)
        high = low
    for axis in range(3):
        mean[axis, axis] /= mass
    return s1 + s2 + s3 + math.log(mass), mean


@kernel
def _is_finite(matrix: Floats) -> bool:
    size = 0.0
    for row, column in np.ndindex(len(matrix), len(matrix)):
        size += math.fabs(matrix[row, column])
    return size < 1e150


@kernel
def log_normaliser_and_mean(parameter: Floats) -> tuple[float, Floats]:
    """log c(F), and its gradient, which is the mean rotation and is smooth at tied values of s."""
    if not _is_finite(parameter):  # a diverging sampler must get NaN, not LAPACK's error
        return math.nan, np.full(parameter.shape, math.nan)
    left, values, right = signed_svd(parameter)
    log_normaliser, mean = _diagonal_moments(values)
    return log_normaliser, _between(left, mean, right)
