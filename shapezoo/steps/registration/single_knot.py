"""A move for warps with nearly flat segments, where Hamiltonian trajectories hit a wall."""

import math

import numpy as np
from numpy.random import Generator

from ...geometry.compiled import Floats, kernel
from ..metropolis import accepts
from .cells import Cells, misfit
from .state import Weights

LEAST_RISE = 1e-12  # closer knots could no longer be told apart after rounding


@kernel
def slide_knots(
    cells: Cells, pieces: Floats, knots: Floats, weights: Weights, rng: Generator
) -> None:
    """Leave invariant each knot's conditional, by a random walk on its logit between neighbours."""
    curves = knots.shape[1]
    squares = misfit(cells, pieces, knots)
    previous, log_prior_ratio = np.empty(curves), np.empty(curves)
    for k in range(1, len(knots) - 1):
        for curve in range(curves):
            low, high, knot = knots[k - 1, curve], knots[k + 1, curve], knots[k, curve]
            jump = 3 * rng.random() * rng.standard_normal()
            moved = low + (high - low) / (1 + (high - knot) / (knot - low) * math.exp(jump))
            if min(moved - low, high - moved) < LEAST_RISE:
                moved = knot
            change = (moved - low) * (high - moved) / ((knot - low) * (high - knot))
            log_prior_ratio[curve] = weights.alpha * math.log(change)
            previous[curve], knots[k, curve] = knot, moved
        moved_squares = misfit(cells, pieces, knots)
        for curve in range(curves):
            improvement = 0.5 * weights.precision * (squares[curve] - moved_squares[curve])
            if accepts(log_prior_ratio[curve] + improvement, rng):
                squares[curve] = moved_squares[curve]
            else:
                knots[k, curve] = previous[curve]
