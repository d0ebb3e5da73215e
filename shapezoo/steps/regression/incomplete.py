"""Joint updates of pose and scores, for specimens with missing landmarks.

A factor that mostly moves a missing landmark does little else but turn or enlarge the others. Its
score and the pose would then creep if each were drawn given the other, so here the scores are
integrated out while the pose moves.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from ...geometry.compiled import Floats, kernel
from ...geometry.small_matrices import cross, product, whitener
from ..positive import PositivePrior, log_prior, slice_sample
from .factors import centred_loadings
from .noise import value_precisions
from .rows import centre
from .state import Owned, State, Study


class Marginal(NamedTuple):
    """A specimen's log density, which is quadratic in its rotation divided by its scale."""

    products: Floats  # (m, m): mean form by data
    data_squares: float
    response: Floats  # (q, m m + 1): whitened scores, by that matrix's elements and a constant
    number: float
    inverse: Floats  # (q, q): from whitened scores to scores
    rotation_prior: Floats
    scale_prior: PositivePrior


@kernel
def _marginal(study: Study, prior: PositivePrior, state: State, i: int) -> Marginal:
    (landmarks, dimension), first = study.reference.shape, study.columns
    precisions = value_precisions(study, state)
    form, data = np.zeros(len(precisions)), np.zeros(len(precisions))
    for value in range(len(form)):
        landmark, axis = value // dimension, value % dimension
        precisions[value] *= study.present[landmark, i]
        form[value], data[value] = study.reference[landmark, axis], study.observed[value, i]
        if len(state.effects):
            form[value] += state.effects[study.group[i], value]
    for row in range(len(state.rows)):
        amount = state.regressors[row, i] if row < first else state.between[row, study.group[i]]
        for value in range(len(form)):
            form[value] += amount * state.rows[row, value]
    centre(form, precisions, dimension)
    centre(data, precisions, dimension)

    loadings, weight = centred_loadings(study, state, precisions), state.weight[i]
    weighted = loadings.copy()
    for factor in range(len(loadings)):
        for value in range(len(form)):
            weighted[factor, value] *= precisions[value]
    bend = cross(weighted, loadings)
    for factor in range(len(bend)):
        bend[factor, factor] += 1
    products, squares = np.zeros((dimension, dimension)), 0.0
    parts, root = np.zeros((dimension**2 + 1, len(form))), math.sqrt(weight)
    for landmark in range(landmarks):
        for axis in range(dimension):
            value = landmark * dimension + axis
            squares += weight * precisions[value] * data[value] ** 2
            parts[-1, value] = -root * form[value]
            for other in range(dimension):
                datum = data[landmark * dimension + other]
                products[axis, other] += weight * precisions[value] * form[value] * datum
                parts[axis * dimension + other, value] = root * datum
    inverse, pose_prior = whitener(bend), np.zeros((dimension, dimension))
    for axis in range(dimension):
        for other in range(dimension):
            pose_prior[axis, other] = study.rotation_prior[axis, other, i]
    response = product(inverse, cross(weighted, parts))
    return Marginal(products, squares, response, study.freedom[i], inverse, pose_prior, prior)


@kernel
def _turn(rotation: Floats, axis: int, angle: float, out: Floats) -> None:
    """Turn in the plane of an axis and the next."""
    following, cosine, sine = (axis + 1) % len(rotation), math.cos(angle), math.sin(angle)
    for other in range(len(rotation)):
        first, second = rotation[axis, other], rotation[following, other]
        for row in range(len(rotation)):
            out[row, other] = rotation[row, other]
        out[axis, other] = cosine * first - sine * second
        out[following, other] = sine * first + cosine * second


@kernel
def _whitened_score(response: Floats, factor: int, rotation: Floats, shrink: float) -> float:
    score = 0.0
    for axis in range(len(rotation)):
        for other in range(len(rotation)):
            score += response[factor, axis * len(rotation) + other] * rotation[axis, other]
    return shrink * score + response[factor, -1]


@kernel
def _log_density(x: float, given: tuple[Marginal, Floats, float, int, Floats]) -> float:
    """After a turn by x about an axis, or, for the axis -1, a step of x in the log scale."""
    marginal, rotation, log_scale, axis, turned = given
    _turn(rotation, max(axis, 0), x if axis >= 0 else 0.0, turned)
    log_scale += x if axis < 0 else 0.0
    shrink = math.exp(-log_scale)
    total = log_prior(log_scale, marginal.scale_prior) - marginal.number * log_scale
    total -= 0.5 * marginal.data_squares * shrink**2
    for row in range(len(turned)):
        for other in range(len(turned)):
            pull = shrink * marginal.products[row, other] + marginal.rotation_prior[row, other]
            total += pull * turned[row, other]
    for factor in range(len(marginal.response)):
        total += 0.5 * _whitened_score(marginal.response, factor, turned, shrink) ** 2
    return total


@kernel
def update_incomplete(
    study: Study, prior: PositivePrior, owned: Owned, state: State, rotations: Floats,
    rng: Generator,
) -> None:  # fmt: skip
    """Leave each such specimen's conditional of rotation, scale and scores invariant."""
    dimension, first = study.reference.shape[1], study.columns
    rotation, turned = np.zeros((dimension, dimension)), np.zeros((dimension, dimension))
    planes = dimension * (dimension - 1) // 2 if owned.rotation else 0
    for i in study.incomplete:
        marginal, log_scale = _marginal(study, prior, state, i), math.log(state.scale[i])
        for axis in range(dimension):
            for other in range(dimension):
                rotation[axis, other] = rotations[axis, other, i]
        for axis in range(-1 if owned.scale else 0, planes):
            given = marginal, rotation, log_scale, axis, turned
            step = slice_sample(0.0, _log_density, given, rng)
            if axis < 0:
                log_scale += step
            else:
                _turn(rotation, axis, step, turned)
                rotation, turned = turned, rotation
        # The rotation is not kept, as the next move draws it afresh given these scores.
        state.scale[i] = math.exp(log_scale)
        for row in range(first, len(state.rows)):
            state.regressors[row, i] = state.between[row, study.group[i]]
        for factor in range(len(marginal.response)):
            white = _whitened_score(marginal.response, factor, rotation, 1 / state.scale[i])
            white = (white + rng.standard_normal()) / math.sqrt(state.weight[i])
            for other in range(factor + 1):
                state.regressors[first + other, i] += marginal.inverse[factor, other] * white
