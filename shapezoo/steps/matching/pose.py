"""The pose and the noise given the matching, which speaks through its moments alone."""

import math

import numpy as np
from numpy.random import Generator

from ...geometry.compiled import Floats, kernel
from ...geometry.matrix_fisher import log_normaliser_and_mean
from ...geometry.rotation_draws import draw_rotation
from ..positive import PositivePrior, log_prior, slice_sample, update_spread
from .moments import moments_of, procrustes_freedom, procrustes_squares
from .pairs import density_in, log_terms, squared_distance
from .state import (
    CROSS,
    NOISE,
    OBSERVED_MEAN,
    SCALARS,
    SCALE,
    SCATTER,
    SHIFT,
    SOURCE_MEAN,
    STRAINS,
    TOTALS,
    PosePrior,
    Problem,
    State,
)


@kernel
def _stretch(pose: Floats, strains: Floats) -> Floats:
    """The symmetric map that acts before the rotation."""
    stretch, scale = np.empty((3, 3)), math.exp(pose[SCALE])
    for row in range(3):
        for column in range(3):
            entry = 1.0 if row == column else 0.0
            for component in range(len(strains)):
                entry += pose[STRAINS + component] * strains[component, row, column]
            stretch[row, column] = scale * entry
    return stretch


@kernel
def linear_map(pose: Floats, strains: Floats) -> Floats:
    linear = _stretch(pose, strains)
    for column in range(3):
        x, y, z = linear[0, column], linear[1, column], linear[2, column]
        for row in range(3):
            linear[row, column] = pose[3 * row] * x + pose[3 * row + 1] * y + pose[3 * row + 2] * z
    return linear


@kernel
def _times(matrix: Floats, row: int, points: Floats, point: int) -> float:
    """One coordinate of a mapped point."""
    total = matrix[row, 0] * points[point, 0] + matrix[row, 1] * points[point, 1]
    return total + matrix[row, 2] * points[point, 2]


@kernel
def move(source: Floats, strains: Floats, state: State) -> None:
    pose, moved = state.pose, state.moved
    linear = linear_map(pose, strains)
    for point in range(len(source)):
        for axis in range(3):
            moved[point, axis] = _times(linear, axis, source, point) + pose[SHIFT + axis]


@kernel
def _misfit(moments: Floats, linear: Floats, shift: Floats) -> tuple[float, float]:
    """The squared residuals about their mean, and the square of that mean."""
    squares, offset = moments[TOTALS, 1], 0.0
    for row in range(3):
        squares -= 2 * _times(linear, row, moments, CROSS + row)
        for column in range(3):
            squares += linear[row, column] * _times(linear, row, moments, SCATTER + column)
        centre = _times(linear, row, moments, SOURCE_MEAN) + shift[row]
        offset += (moments[OBSERVED_MEAN, row] - centre) ** 2
    return max(squares, 0.0), offset


@kernel
def residual_squares(moments: Floats, pose: Floats, strains: Floats) -> float:
    squares, offset = _misfit(moments, linear_map(pose, strains), pose[SHIFT:])
    return squares + moments[TOTALS, 0] * offset


@kernel
def _fisher(
    prior: PosePrior, moments: Floats, pose: Floats, variance: float, dimension: int
) -> Floats:
    """The rotation's matrix Fisher parameter, with the shift integrated out."""
    stretch, count = _stretch(pose, prior.strains), moments[TOTALS, 0]
    pull, fisher = (
        count / (count * prior.shift_variance + variance),
        np.empty((dimension, dimension)),
    )
    for row in range(dimension):
        offset = pull * (moments[OBSERVED_MEAN, row] - prior.shift_mean[row])
        for column in range(dimension):
            entry = _times(stretch, column, moments, CROSS + row) / variance
            entry += offset * _times(stretch, column, moments, SOURCE_MEAN)
            fisher[row, column] = prior.fisher[row, column] + entry
    return fisher


@kernel
def _shift_given_rotation(
    prior: PosePrior, moments: Floats, linear: Floats, variance: float, axis: int
) -> tuple[float, float]:
    """The mean and variance of one coordinate."""
    count, mean = moments[TOTALS, 0], prior.shift_mean[axis]
    gain = prior.shift_variance / (count * prior.shift_variance + variance)
    wanted = moments[OBSERVED_MEAN, axis] - _times(linear, axis, moments, SOURCE_MEAN)
    return mean + count * gain * (wanted - mean), gain * variance


@kernel
def draw_motion(
    prior: PosePrior, moments: Floats, pose: Floats, variance: float, dimension: int, rng: Generator
) -> None:
    """Draw the rotation and the shift from their joint conditional."""
    if prior.turns:
        rotation = draw_rotation(_fisher(prior, moments, pose, variance, dimension), rng)
        for row in range(dimension):
            for column in range(dimension):
                pose[3 * row + column] = rotation[row, column]
    linear = linear_map(pose, prior.strains)
    for axis in range(dimension):
        mean, spread = _shift_given_rotation(prior, moments, linear, variance, axis)
        pose[SHIFT + axis] = mean + math.sqrt(spread) * rng.standard_normal()


@kernel
def log_motion_ratio(
    prior: PosePrior, moments: Floats, pose: Floats, variance: float, dimension: int
) -> float:
    """The density that :func:`draw_motion` draws from, over the prior, up to a fixed constant."""
    total = 0.0
    if prior.turns:
        fisher = _fisher(prior, moments, pose, variance, dimension)
        total -= log_normaliser_and_mean(fisher)[0]
        for row in range(dimension):
            for column in range(dimension):
                total += (fisher[row, column] - prior.fisher[row, column]) * pose[3 * row + column]
    if prior.shift_variance > 0:
        linear = linear_map(pose, prior.strains)
        for axis in range(dimension):
            mean, spread = _shift_given_rotation(prior, moments, linear, variance, axis)
            shift = pose[SHIFT + axis]
            total += 0.5 * (shift - prior.shift_mean[axis]) ** 2 / prior.shift_variance
            total -= 0.5 * ((shift - mean) ** 2 / spread + math.log(spread / prior.shift_variance))
    return total


@kernel
def scalar_prior(scalars: Floats, index: int) -> PositivePrior:
    row = scalars[index - SCALARS]
    return PositivePrior(row[0], row[1], row[2], row[3])


@kernel
def _log_stretch_density(x: float, given: tuple[PosePrior, Floats, Floats, int]) -> float:
    prior, moments, pose, index = given
    pose[index] = x
    variance, count = math.exp(2 * pose[NOISE]), moments[TOTALS, 0]
    squares, offset = _misfit(moments, linear_map(pose, prior.strains), prior.shift_mean)
    misfit = squares / variance + count * offset / (count * prior.shift_variance + variance)
    return log_prior(x, scalar_prior(prior.scalars, index)) - 0.5 * misfit


@kernel
def _draw_tight(problem: Problem, state: State, tight: Floats, rng: Generator) -> tuple[int, float]:
    """Draw which pairs are not loose. Returns their number and their squared residuals."""
    density, moved, observed = density_in(problem, state.pose), state.moved, problem.observed
    count, total = 0, 0.0
    for i, j in enumerate(state.matching):
        tight[i] = 1.0
        if j >= 0:
            squares = squared_distance(moved, observed, i, j)
            near, far = log_terms(density, squares)
            if problem.loose_share > 0 and rng.random() * (1 + math.exp(far - near)) > 1:
                tight[i] = 0.0
            else:
                count, total = count + 1, total + squares
    return count, total


@kernel
def update_pose(problem: Problem, prior: PosePrior, state: State, rng: Generator) -> Floats:
    """Leave invariant the conditional of the pose and the noise given the matching.

    Returns the matching's moments. In the quotient model the motion is an auxiliary variable, with
    the conditional that it has in the ambient one.
    """
    pose, dimension, weights = state.pose, problem.dimension, np.empty(len(state.matching))
    count, squares = _draw_tight(problem, state, weights, rng)
    number = float(dimension * count)
    if problem.quotient:
        moments = moments_of(problem.source, problem.observed, state.matching, weights)
        number, squares = (
            procrustes_freedom(count, dimension),
            procrustes_squares(moments, dimension),
        )
    if prior.learnt[0]:
        noise, noise_prior = math.exp(pose[NOISE]), scalar_prior(prior.scalars, NOISE)
        for _ in range(3):  # one slice step covers only half the way from far off
            noise = update_spread(noise, noise_prior, number, squares, rng)
        pose[NOISE] = math.log(noise)
    variance = math.exp(2 * pose[NOISE])
    for row in range(len(weights)):
        weights[row] = weights[row] or variance / problem.loose_noise**2
    moments = moments_of(problem.source, problem.observed, state.matching, weights)
    for index in range(SCALE, len(pose)):  # with the shift integrated out
        if prior.learnt[index - SCALARS]:
            given = prior, moments, pose, index
            pose[index] = slice_sample(pose[index], _log_stretch_density, given, rng)
    draw_motion(prior, moments, pose, variance, dimension, rng)
    move(problem.source, prior.strains, state)
    return moments
