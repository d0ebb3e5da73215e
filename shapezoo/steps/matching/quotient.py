"""The quotient model, as a correction to the ambient one.

Its motion is an auxiliary variable, drawn given the matching as in the ambient model. Every
reversible ambient move then serves, after one more acceptance step that it nearly always passes.
"""

import math

import numpy as np
from numpy.random import Generator

from ...geometry.compiled import Floats, Integers, kernel
from ..metropolis import accepts
from .moments import moments_of, procrustes_freedom, procrustes_squares
from .ordered import log_weights
from .pairs import LOG_TAU
from .pose import log_motion_ratio, residual_squares
from .state import NOISE, PosePrior, Problem, State, count_pairs


@kernel
def _log_gain(problem: Problem, strains: Floats, state: State) -> tuple[float, Floats]:
    """The quotient likelihood over the ambient one in the state's pose; and the moments."""
    pose, dimension, count = state.pose, problem.dimension, count_pairs(state.matching)
    equally = np.ones(len(state.matching))
    moments = moments_of(problem.source, problem.observed, state.matching, equally)
    if count < dimension:
        return -math.inf if count else 0.0, moments
    fitted = dimension * count - procrustes_freedom(count, dimension)
    excess = residual_squares(moments, pose, strains) - procrustes_squares(moments, dimension)
    gain = fitted * (0.5 * LOG_TAU + pose[NOISE]) + 0.5 * excess * math.exp(-2 * pose[NOISE])
    return gain - problem.log_volume, moments


@kernel
def log_quotient_factor(problem: Problem, prior: PosePrior, state: State) -> float:
    """The quotient posterior, with its auxiliary motion, over the ambient posterior."""
    if not problem.quotient:
        return 0.0
    gain, moments = _log_gain(problem, prior.strains, state)
    variance = math.exp(2 * state.pose[NOISE])
    return gain + log_motion_ratio(prior, moments, state.pose, variance, problem.dimension)


@kernel
def _clashes(matching: Integers, ordered: bool, i: int, j: int) -> bool:
    for row, column in enumerate(matching):
        crosses = ordered and column >= 0 and (column < j) != (row < i)
        if j >= 0 and row != i and (column == j or crosses):
            return True
    return False


@kernel
def refit(problem: Problem, strains: Floats, state: State, rng: Generator) -> None:
    """Leave invariant the conditional of the matching given the noise alone, by changing one pair.

    The motion must be drawn anew afterwards. This links the distant poses of very few pairs, which
    in the ambient model meet at one pair or none.
    """
    matching, (rows, columns) = state.matching, problem.affinity.shape
    i, j = int(rng.random() * rows), int(rng.random() * (columns + 1)) - 1
    if problem.known[i] >= 0 or _clashes(matching, problem.ordered, i, j):
        return
    old, log_ratio = matching[i], 0.0
    for sign, column in ((-1, old), (1, j)):
        matching[i] = column
        ambient = log_weights(problem, state, 0.0)[1]
        log_ratio += sign * (ambient + _log_gain(problem, strains, state)[0])
    if not accepts(log_ratio, rng):
        matching[i] = old
