"""Linear algebra for kernels, on matrices so small that calling LAPACK is most of the cost."""

import math

import numpy as np

from .compiled import Floats, kernel


@kernel
def whitener(precision: Floats) -> Floats:
    """The inverse K of the lower Cholesky factor, so that K'K is the covariance."""
    size = len(precision)
    factor, inverse = np.zeros((size, size)), np.zeros((size, size))
    for row in range(size):
        for column in range(row + 1):
            value = precision[row, column]
            for inner in range(column):
                value -= factor[row, inner] * factor[column, inner]
            if column < row:
                factor[row, column] = value * inverse[column, column]
                for inner in range(column + 1):
                    inverse[row, inner] -= factor[row, column] * inverse[column, inner]
            else:
                inverse[row, row] = 1.0
                root = 1 / math.sqrt(value)
                for inner in range(row + 1):
                    inverse[row, inner] *= root
    return inverse


@kernel
def product(left: Floats, right: Floats) -> Floats:
    """``left @ right``. Each use of ``np.dot`` in a kernel would be compiled anew."""
    return np.dot(left, right)


@kernel
def cross(left: Floats, right: Floats) -> Floats:
    """``left @ right.T``"""
    return np.dot(left, right.T)
