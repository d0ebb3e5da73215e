"""The moments of a matching's pairs, which are all that they say about the pose."""

import numpy as np

from ...geometry.compiled import Floats, Integers, kernel
from ...geometry.matrix_fisher import signed_svd
from .state import CROSS, MOMENT_ROWS, OBSERVED_MEAN, SCATTER, SOURCE_MEAN, TOTALS


@kernel
def moments_of(source: Floats, observed: Floats, matching: Integers, weights: Floats) -> Floats:
    """With a weight for each row. The number of pairs is then the sum of theirs."""
    moments, count, squares = np.zeros((MOMENT_ROWS, 3)), 0.0, 0.0
    for i, j in enumerate(matching):
        if j >= 0:
            weight = weights[i]
            x = source[i, 0], source[i, 1], source[i, 2]
            y = observed[0, j], observed[1, j], observed[2, j]
            count, squares = count + weight, squares + weight * (y[0] ** 2 + y[1] ** 2 + y[2] ** 2)
            for row in range(3):
                moments[SOURCE_MEAN, row] += weight * x[row]
                moments[OBSERVED_MEAN, row] += weight * y[row]
                for column in range(3):
                    moments[SCATTER + row, column] += weight * x[row] * x[column]
                    moments[CROSS + row, column] += weight * y[row] * x[column]
    for row in range(3):
        moments[SOURCE_MEAN, row] /= max(count, 1e-300)
        moments[OBSERVED_MEAN, row] /= max(count, 1e-300)
    for row in range(3):
        squares -= count * moments[OBSERVED_MEAN, row] ** 2
        for column in range(3):
            total = count * moments[SOURCE_MEAN, column]
            moments[SCATTER + row, column] -= total * moments[SOURCE_MEAN, row]
            moments[CROSS + row, column] -= total * moments[OBSERVED_MEAN, row]
    moments[TOTALS, 0], moments[TOTALS, 1] = count, squares
    return moments


@kernel
def procrustes_squares(moments: Floats, dimension: int) -> float:
    """The least squared residuals of any rigid motion."""
    cross, squares = np.empty((dimension, dimension)), moments[TOTALS, 1]
    for row in range(dimension):
        squares += moments[SCATTER + row, row]
        for column in range(dimension):
            cross[row, column] = moments[CROSS + row, column]
    for value in signed_svd(cross)[1]:
        squares -= 2 * value
    return max(squares, 0.0)


@kernel
def procrustes_freedom(count: int, dimension: int) -> float:
    return max(dimension * count - dimension * (dimension + 1) / 2, 0.0)
