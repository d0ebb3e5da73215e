"""The noise's precision: at each value, and against the specimens' weights."""

import math

import numpy as np
from numpy.random import Generator

from ...geometry.compiled import Floats, kernel
from ..positive import PositivePrior, log_prior, slice_sample
from .state import Priors, State, Study


@kernel
def _log_trade_density(x: float, given: tuple[PositivePrior, float, float, float]) -> float:
    prior, log_precision, shape, rate = given
    return log_prior(log_precision - x, prior) + shape * x - rate * math.exp(x)


@kernel
def trade_precision(
    priors: Priors, state: State, scores: float, squares: float, rng: Generator
) -> None:
    """Multiply the weights and divide the precision, as the residuals see only their product.

    It leaves their priors invariant, with that of ``scores`` values whose weighted ``squares`` are
    given.
    """
    shape, rate = len(state.weight) * priors.weight.linear + 0.5 * scores, 0.5 * squares
    for weight in state.weight:
        rate -= priors.weight.weight * weight
    given = priors.precision, math.log(state.precision[0]), shape, rate
    gain = math.exp(slice_sample(0.0, _log_trade_density, given, rng))
    state.precision[0] /= gain
    for i in range(len(state.weight)):
        state.weight[i] *= gain


@kernel
def value_precisions(study: Study, state: State) -> Floats:
    """The noise's precision at each of the k m values."""
    precisions, dimension = np.zeros(study.reference.size), study.reference.shape[1]
    for value in range(len(precisions)):
        precisions[value] = state.precision[0] * study.landmark_precision[value // dimension]
    return precisions
