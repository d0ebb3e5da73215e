"""A Matérn field on a regular grid, as a sum of cosines with independent coefficients.

This is the Hilbert-space approximation of Solin and Särkkä (2020), on a box somewhat larger than
the grid, up to the highest frequency that the cells resolve. The walls reflect: near them a sine
basis would understate the field's variance, whereas cosines overstate it.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import poch

# Of the grid's size, on each side, by dimension. In 2D, every margin costs storage twice over.
MARGIN = {1: 0.25, 2: 0.125}


class Basis(NamedTuple):
    """Arrays or tensors. A grid in one dimension has a second axis of length one."""

    first: Any  # (cell, wave): cosines along the first axis
    second: Any  # the same along the second
    weights: Any  # (mode,): a mode is a pair of waves
    frequencies: Any  # (mode,): squared, over twice the smoothness
    growth: Any  # this and the next are the exponents in `sds`
    decay: Any

    def sds(self, amplitude: Any, length: Any) -> Any:
        """The prior sd of each mode's coefficient: the root of the spectral density."""
        falling = np.exp(-self.decay * np.log(1 + length**2 * self.frequencies))  # faster than **
        return amplitude * length**self.growth * self.weights * falling

    def synthesise(self, coefficients: Any) -> Any:
        """From (mode,) to the field in every cell, flattened."""
        waves = coefficients.reshape((self.first.shape[1], self.second.shape[1]))
        return (self.first @ waves @ self.second.T).ravel()

    def analyse(self, values: Any) -> Any:
        """The transpose of :meth:`synthesise`."""
        cells = values.reshape((self.first.shape[0], self.second.shape[0]))
        return (self.first.T @ cells @ self.second).ravel()

    def entries(self, cells: np.ndarray, modes: np.ndarray) -> np.ndarray:
        """A block (cell, mode) of the matrix that :meth:`synthesise` applies."""
        rows = np.divmod(cells, self.second.shape[0])
        columns = np.divmod(modes, self.second.shape[1])
        return self.first[:, columns[0]][rows[0]] * self.second[:, columns[1]][rows[1]]


def matern_basis(shape: Sequence[int], widths: Sequence[float], smoothness: float) -> Basis:
    """For a grid of ``shape`` cells of these ``widths``, with the lengthscale of ``pm.gp.cov``.

    The constant mode has no weight: it belongs to a model's intercept.
    """
    dimension = len(shape)
    margin = MARGIN[dimension] * math.prod(np.multiply(shape, widths)) ** (1 / dimension)
    cosines, squares, norms = [np.ones((1, 1))] * 2, np.zeros(1), np.ones(1)
    for axis, (cells, width) in enumerate(zip(shape, widths, strict=True)):
        extra = math.ceil(min(margin / width, 2 * cells) - 1e-6)
        waves = np.arange(cells + 2 * extra)
        cosines[axis] = np.cos(np.outer(extra + 0.5 + np.arange(cells), np.pi * waves / len(waves)))
        side = len(waves) * width
        squares = np.add.outer(squares, (np.pi * waves / side) ** 2).ravel()
        norms = np.outer(norms, np.where(waves, 2, 1) / side).ravel()
    half = dimension / 2
    density = (2 * np.pi / smoothness) ** half * poch(smoothness, half)
    return Basis(
        first=cosines[0],
        second=cosines[1],
        weights=np.sqrt(density * norms) * (squares > 0),
        frequencies=squares / (2 * smoothness),
        growth=np.float64(half),
        decay=np.float64((smoothness + half) / 2),
    )
