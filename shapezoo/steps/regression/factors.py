"""Updates of the latent factors: their scores and their sizes."""

import math

import numpy as np
from numpy.random import Generator

from ...geometry.compiled import Floats, kernel
from ...geometry.small_matrices import cross, product, whitener
from ..positive import PositivePrior, stretch, update_spread
from .rows import Evidence, account_for, centre
from .state import State, Study


@kernel
def standardised(study: Study, state: State, between: Floats) -> Floats:
    """The regressors less what their groups share, times the roots of the weights."""
    own, root = np.zeros(state.regressors.shape), np.zeros(len(state.weight))
    for i in range(len(root)):
        root[i] = math.sqrt(state.weight[i])
    for row in range(len(own)):
        for i in range(len(root)):
            own[row, i] = root[i] * (state.regressors[row, i] - between[row, study.group[i]])
    return own


@kernel
def centred_loadings(study: Study, state: State, precisions: Floats) -> Floats:
    """The loadings about their weighted centre: a change along them takes the translation too."""
    loadings = state.rows[study.columns :].copy()
    for factor in range(len(loadings)):
        centre(loadings[factor], precisions, study.reference.shape[1])
    return loadings


@kernel
def update_scores(
    study: Study, state: State, loadings: Floats, precisions: Floats, residuals: Floats,
    rng: Generator,
) -> Floats:  # fmt: skip
    """Leave the conditional of all the scores invariant. Returns their standardised change."""
    factors, specimens, first = len(loadings), len(state.weight), study.columns
    weighted = loadings.copy()
    for factor in range(factors):
        for value in range(len(precisions)):
            weighted[factor, value] *= precisions[value]
    bend, pull = cross(weighted, loadings), product(weighted, residuals)
    own = standardised(study, state, state.between)
    for factor in range(factors):
        bend[factor, factor] += 1
        for i in range(specimens):
            pull[factor, i] -= own[first + factor, i]
    inverse = whitener(bend)
    white = product(inverse, pull)
    for factor in range(factors):
        for other in range(factors):
            bend[factor, other] = inverse[other, factor]
        for i in range(specimens):
            white[factor, i] += rng.standard_normal()
    change = product(bend, white)
    for factor in range(factors):
        for i in range(specimens):
            state.regressors[first + factor, i] += change[factor, i] / math.sqrt(state.weight[i])
    return change


@kernel
def update_factor_sds(
    study: Study, prior: PositivePrior, state: State, evidence: Evidence, rng: Generator
) -> None:
    """Leave each factor's sd invariant: given its loadings, then given their ratio to it."""
    loadings = centred_loadings(study, state, evidence.precisions)
    values = loadings.shape[1]
    directions = float(values - study.reference.shape[1] - len(study.normals))
    for row in range(study.columns, len(state.rows)):
        along, squares, pull, bend = loadings[row - study.columns], 0.0, 0.0, 0.0
        for value in range(values):
            squares += state.rows[row, value] ** 2
            pull += evidence.precisions[value] * along[value] * evidence.pull[row, value]
            bend += evidence.precisions[value] * along[value] ** 2
        sd = update_spread(state.row_sd[row], prior, directions, squares, rng)
        gain = stretch(sd, prior, pull, bend * evidence.gram[row, row], rng)
        state.row_sd[row] = gain * sd
        for value in range(values):
            state.rows[row, value] *= gain
        account_for(evidence, row, along, gain - 1)
