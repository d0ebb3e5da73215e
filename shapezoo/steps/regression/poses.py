"""Updates of poses and of the noise, with translations and missing landmarks integrated out."""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from ...geometry.compiled import Floats, kernel
from ...geometry.rotation_draws import draw_rotations
from ..metropolis import accepts
from ..positive import PositivePrior, log_prior, update_precision
from .noise import trade_precision
from .state import Owned, Priors, Scratch, State, Study


class Moments(NamedTuple):
    """Sums over the landmarks present, weighted by precision, about their weighted centres."""

    total: Floats  # (n,)
    form_centre: Floats  # (m, n)
    data_centre: Floats  # (m, n)
    products: Floats  # (m, m, n): form by data
    form_squares: Floats  # (n,)
    data_squares: Floats  # (n,)


@kernel
def _moments(study: Study, state: State, forms: Floats) -> Moments:
    (landmarks, dimension), specimens = study.reference.shape, len(state.weight)
    data, present = study.observed, study.present
    total, mass = np.zeros(specimens), np.zeros(specimens)
    form_squares, data_squares = np.zeros(specimens), np.zeros(specimens)
    form_centre, data_centre = np.zeros((dimension, specimens)), np.zeros((dimension, specimens))
    products = np.zeros((dimension, dimension, specimens))
    for landmark in range(landmarks):
        precision = state.precision[0] * study.landmark_precision[landmark]
        for i in range(specimens):
            mass[i] = precision * present[landmark, i]
            total[i] += mass[i]
        first = landmark * dimension
        for axis in range(dimension):
            value, origin = first + axis, study.reference[landmark, axis]
            for i in range(specimens):
                form = forms[value, i] + origin
                forms[value, i] = form
                form_centre[axis, i] += mass[i] * form
                form_squares[i] += mass[i] * form * form
            for i in range(specimens):
                data_centre[axis, i] += precision * data[value, i]
                data_squares[i] += precision * data[value, i] ** 2
            for other in range(dimension):
                for i in range(specimens):
                    products[axis, other, i] += precision * forms[value, i] * data[first + other, i]
    for axis in range(dimension):
        for i in range(specimens):
            data_centre[axis, i] /= total[i]
            data_squares[i] -= total[i] * data_centre[axis, i] ** 2
    for axis in range(dimension):
        for other in range(dimension):
            for i in range(specimens):
                products[axis, other, i] -= form_centre[axis, i] * data_centre[other, i]
        for i in range(specimens):
            form_centre[axis, i] /= total[i]
            form_squares[i] -= total[i] * form_centre[axis, i] ** 2
    return Moments(total, form_centre, data_centre, products, form_squares, data_squares)


@kernel
def _update_scale(
    scale: float, prior: PositivePrior, number: float, pull: float, bend: float, rng: Generator
) -> float:
    """Leave invariant the conditional of a scale, whose inverse u is nearly Gaussian.

    The likelihood is ``u^number exp(pull u - bend u^2 / 2)``. The proposal is a Gaussian at its
    mode, with wider tails.
    """
    mode = (pull + math.sqrt(pull**2 + 4 * bend * number)) / (2 * bend)
    old, new = 1 / scale, mode + rng.standard_normal() / math.sqrt(bend)
    if new <= 0:
        return scale
    log_ratio = (number - 1) * math.log(new / old) + (pull - bend * mode) * (new - old)
    log_ratio += log_prior(-math.log(new), prior) - log_prior(-math.log(old), prior)
    return 1 / new if accepts(log_ratio, rng) else scale


@kernel
def _update_sizes_and_noise(
    study: Study, priors: Priors, owned: Owned, state: State, rotations: Floats, sums: Moments,
    rng: Generator,
) -> None:  # fmt: skip
    """Leave the conditionals of scales, weights and precision invariant, given the rotations."""
    dimension, factors = study.reference.shape[1], len(state.rows) - study.columns
    all_numbers = all_squares = all_scores = 0.0
    for i in range(len(state.weight)):
        number, agreement = study.freedom[i], 0.0
        for axis in range(dimension):
            for other in range(dimension):
                agreement += sums.products[axis, other, i] * rotations[axis, other, i]
        weight, scale = state.weight[i], state.scale[i]
        if owned.scale:
            pull, bend = weight * agreement, weight * sums.data_squares[i]
            scale = state.scale[i] = _update_scale(scale, priors.scale, number, pull, bend, rng)
        squares = (sums.data_squares[i] / scale - 2 * agreement) / scale + sums.form_squares[i]
        squares = max(squares, 0.0)
        if owned.weight:
            scores = 0.0
            for row in range(study.columns, len(state.rows)):
                scores += (state.regressors[row, i] - state.between[row, study.group[i]]) ** 2
            weight = update_precision(
                weight, priors.weight, number + factors, squares + scores, rng
            )
            state.weight[i] = weight
            all_scores += weight * scores
        all_numbers, all_squares = all_numbers + number, all_squares + weight * squares
    if owned.precision:
        old = state.precision[0]
        all_squares /= old
        state.precision[0] = update_precision(old, priors.precision, all_numbers, all_squares, rng)
        if owned.weight:
            trade_precision(priors, state, factors * len(state.weight), all_scores, rng)
        for i in range(len(state.weight)):
            sums.total[i] *= state.precision[0] / old


@kernel
def _subtract_from_data(
    study: Study, state: State, scratch: Scratch, sums: Moments, rng: Generator
) -> None:
    """Turn the forms in ``scratch`` into residuals, drawing translations and missing landmarks."""
    (landmarks, dimension), specimens = study.reference.shape, len(state.weight)
    residuals, data = scratch.residuals, study.observed
    root, shift = np.zeros(specimens), np.zeros(specimens)
    turn = np.zeros((dimension, specimens))
    for i in range(specimens):
        root[i] = math.sqrt(state.weight[i])
    for axis in range(dimension):
        for i in range(specimens):
            noise = rng.standard_normal() / math.sqrt(sums.total[i])
            shift[i] = root[i] * sums.form_centre[axis, i] + noise
        for other in range(dimension):
            for i in range(specimens):
                turn[other, i] = scratch.rotations[axis, other, i] * root[i] / state.scale[i]
                shift[i] -= turn[other, i] * sums.data_centre[other, i]
        for first in range(0, landmarks * dimension, dimension):
            value = first + axis
            for i in range(specimens):
                residuals[value, i] = shift[i] - root[i] * residuals[value, i]
            for other in range(dimension):
                for i in range(specimens):
                    residuals[value, i] += turn[other, i] * data[first + other, i]
    for gap in range(len(study.gaps)):
        landmark, i = study.gaps[gap, 0], study.gaps[gap, 1]
        sd = 1 / math.sqrt(state.precision[0] * study.landmark_precision[landmark])
        for axis in range(dimension):
            residuals[landmark * dimension + axis, i] = sd * rng.standard_normal()


@kernel
def update_poses(
    study: Study, priors: Priors, owned: Owned, state: State, scratch: Scratch, rng: Generator
) -> None:
    """The first half of a sweep. It leaves fresh residuals in ``scratch``.

    Each rotation's conditional is a matrix Fisher distribution, and is drawn from exactly.
    """
    forms, dimension, specimens = scratch.residuals, study.reference.shape[1], len(state.weight)
    np.dot(state.rows.T, state.regressors, forms)
    if len(state.effects):
        for value in range(len(forms)):
            for i in range(specimens):
                forms[value, i] += state.effects[study.group[i], value]
    sums = _moments(study, state, forms)
    if owned.rotation:
        parameters = np.zeros((dimension, dimension, specimens))
        for axis in range(dimension):
            for other in range(dimension):
                for i in range(specimens):
                    pull = sums.products[axis, other, i] * state.weight[i] / state.scale[i]
                    parameters[axis, other, i] = pull + study.rotation_prior[axis, other, i]
        draw_rotations(parameters, scratch.rotations, state.turns, rng)
    _update_sizes_and_noise(study, priors, owned, state, scratch.rotations, sums, rng)
    _subtract_from_data(study, state, scratch, sums, rng)
