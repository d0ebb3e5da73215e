"""Changes of the factors' basis that keep every specimen's form, so that only priors judge them.

Without them, coefficients and loadings would creep along the directions in which specimens vary
most. They work on small Gram matrices, and are applied to the state together at the end.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from ...geometry.compiled import Floats, kernel
from ...geometry.rotation_draws import draw_angle
from ...geometry.small_matrices import cross, product
from ..positive import log_prior, slice_sample
from .factors import standardised
from .state import Owned, Priors, State, Study


class Basis(NamedTuple):
    """All (r, r) but the last."""

    within: Floats  # the Gram matrix of the specimens' own regressors
    shared: Floats  # of the groups'
    row_gram: Floats
    forward: Floats  # the map so far of the regressors
    backward: Floats  # and of the rows
    group_prior: Floats  # (r,): the precision of the groups' scores


@kernel
def _mix_rows(matrix: Floats, i: int, j: int, mix: tuple[float, float, float, float]) -> None:
    for column in range(len(matrix)):
        first, second = matrix[i, column], matrix[j, column]
        matrix[i, column] = mix[0] * first + mix[1] * second
        matrix[j, column] = mix[2] * first + mix[3] * second


@kernel
def _mix_gram(gram: Floats, i: int, j: int, mix: tuple[float, float, float, float]) -> None:
    _mix_rows(gram, i, j, mix)
    for row in range(len(gram)):
        first, second = gram[row, i], gram[row, j]
        gram[row, i] = mix[0] * first + mix[1] * second
        gram[row, j] = mix[2] * first + mix[3] * second


@kernel
def _shear(basis: Basis, sds: Floats, factor: int, row: int, rng: Generator) -> float:
    """A multiple of another regressor for a factor's scores to gain, drawn exactly.

    That regressor's row loses the same multiple of the loadings.
    """
    prior, group_prior = 1 / sds[row] ** 2, basis.group_prior[factor]
    bend = basis.within[row, row] + group_prior * basis.shared[row, row]
    bend += prior * basis.row_gram[factor, factor]
    pull = prior * basis.row_gram[factor, row] - basis.within[factor, row]
    pull -= group_prior * basis.shared[factor, row]
    return pull / bend + rng.standard_normal() / math.sqrt(bend)


@kernel
def _turn(basis: Basis, sds: Floats, i: int, j: int, rng: Generator) -> tuple[float, float]:
    """The cosine and sine of a turn of two factors' standardised loadings, drawn exactly.

    Their prior does not change, and the scores' is von Mises in twice the angle. When landmarks
    outnumber specimens, this takes far longer steps than shears can.
    """
    along = across = 0.0
    for gram, gap in (
        (basis.within, 1 / sds[j] ** 2 - 1 / sds[i] ** 2),
        (basis.shared, basis.group_prior[j] / sds[j] ** 2 - basis.group_prior[i] / sds[i] ** 2),
    ):
        along += 0.25 * gap * (sds[i] ** 2 * gram[i, i] - sds[j] ** 2 * gram[j, j])
        across += 0.5 * gap * sds[i] * sds[j] * gram[i, j]
    cosine, sine = draw_angle(along, across, rng)
    half = 0.5 * math.atan2(sine, cosine)  # the other half, opposite, only flips both signs
    return math.cos(half), math.sin(half)


@kernel
def _log_gain_density(x: float, given: tuple[Priors, float, float, float, float]) -> float:
    priors, log_sd, log_between_sd, number, squares = given
    log_priors = log_prior(log_sd + x, priors.factor_sd)
    log_priors += log_prior(log_between_sd - x, priors.group_factor_sd)
    return log_priors - number * x - 0.5 * squares * math.exp(-2 * x)


@kernel
def _transform(matrix: Floats, values: Floats, start: int) -> None:
    changed = product(matrix[start:], values)
    for row in range(len(changed)):
        for column in range(values.shape[1]):
            values[start + row, column] = changed[row, column]


@kernel
def remix(
    study: Study, priors: Priors, owned: Owned, state: State, between: Floats, rng: Generator
) -> None:
    """Leave the priors invariant under shears, turns and enlargements of the factors.

    ``between`` is the part of each regressor that goes to a group's scores, not a specimen's.
    """
    own, count, sds = standardised(study, state, between), len(state.rows), state.row_sd
    within, shared, rows = cross(own, own), cross(between, between), cross(state.rows, state.rows)
    forward, backward = np.zeros((count, count)), np.zeros((count, count))
    basis = Basis(within, shared, rows, forward, backward, np.zeros(count))
    for row in range(count):
        forward[row, row] = backward[row, row] = 1.0
        basis.group_prior[row] = owned.groups / state.between_sd[row] ** 2
    first = 0 if owned.coefficients else study.columns
    for factor in range(study.columns, count):
        for row in range(first, count):
            if row == factor:
                continue
            if row < factor:
                mix = 1.0, _shear(basis, sds, factor, row, rng), 0.0, 1.0
            else:
                cosine, sine = _turn(basis, sds, factor, row, rng)
                mix = cosine, sine * sds[row] / sds[factor], -sine * sds[factor] / sds[row], cosine
            inverse = mix[3], -mix[2], -mix[1], mix[0]  # transposed; the determinant is 1
            _mix_gram(within, factor, row, mix)
            if owned.groups:
                _mix_gram(shared, factor, row, mix)
            _mix_rows(forward, factor, row, mix)
            _mix_gram(rows, factor, row, inverse)
            _mix_rows(backward, factor, row, inverse)
    for factor in range(study.columns, count):
        log_sds = math.log(sds[factor]), math.log(state.between_sd[factor])
        given = priors, log_sds[0], log_sds[1], float(own.shape[1]), within[factor, factor]
        gain = math.exp(slice_sample(0.0, _log_gain_density, given, rng))
        sds[factor] *= gain
        if owned.groups:
            state.between_sd[factor] /= gain
        for column in range(count):
            forward[factor, column] /= gain
            backward[factor, column] *= gain
    _transform(forward, state.regressors, study.columns)
    _transform(forward, between, study.columns)
    _transform(backward, state.rows, first)
