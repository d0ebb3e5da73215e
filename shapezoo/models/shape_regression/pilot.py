"""Procrustes and least squares, from which the model takes its frame, units and default priors."""

from typing import NamedTuple

import numpy as np

from ...data import InputError
from ...geometry.compiled import Floats
from ...geometry.tangent_space import TangentSpace
from .specimens import Specimens

REFERENCE_SIZE = 100.0
MOST_FACTORS = 20
LEAST_NOISE = 1e-4  # in units of which the reference's size has 100
MOST_ROW_VALUES = 150_000
POOLED_FREEDOM, POOLED_SHARE = 4.0, 0.1


class Pilot(NamedTuple):
    reference: Floats
    """The Procrustes mean, with a centroid size of 100."""
    unit: Floats
    """For each specimen, the length in the data of one unit of the reference."""
    space: TangentSpace
    factors: int
    noise: float
    """The sd of a coordinate that those factors leave."""
    factor_sd: float
    """The sd of a coordinate that is due to the least factor."""
    landmark_precision: Floats
    """The precision of each landmark's own noise, relative to the overall one."""


def _clear_factors(squares: Floats, freedom: int, directions: int, least: float = 1.0) -> int:
    """How many components stand above the largest that noise would give, were the rest noise.

    They must also have ``least`` times the noise's variance.
    """
    most = max(min(MOST_FACTORS, freedom // 3, directions // 3), 1)
    for count in range(1, most):
        rows, columns = freedom - count, directions - count
        edge = (
            max((rows**0.5 + columns**0.5) ** 2, least * rows)
            * squares[count:].sum()
            / (rows * columns)
        )
        if squares[count] <= edge:
            return count
    return most


def _landmark_precision(
    residuals: Floats, modes: Floats, space: TangentSpace, present: np.ndarray
) -> Floats:
    """From what the leading ``modes`` leave at each landmark, shrunk towards the common value.

    The model keeps this pattern fixed. Were it sampled, real data would give it several modes, one
    for each choice of the landmarks that the factors explain almost fully.
    """
    left = space.expand(residuals - (residuals @ modes.T) @ modes).reshape(*present.shape, -1)
    removed = np.vstack([space.normals, space.expand(modes)])
    room = (1 - (removed**2).sum(axis=0)).reshape(left.shape[1:]).sum(axis=1)
    squares, freedom = (present * (left**2).sum(axis=2)).sum(axis=0), room * present.sum(axis=0)
    pooled = max(squares.sum() / freedom.sum(), LEAST_NOISE**2)
    ratio = (squares / pooled + POOLED_FREEDOM) / (freedom + POOLED_FREEDOM)
    return 1 / (POOLED_SHARE + (1 - POOLED_SHARE) * ratio)


def pilot(specimens: Specimens, design: Floats, scale: bool, factors: int | None) -> Pilot:
    try:
        fit = specimens.superimposed(scale)
    except ValueError as error:
        raise InputError(str(error)) from None
    mean, aligned = fit.mean.values, fit.aligned.values
    size = float(np.linalg.norm(mean)) / REFERENCE_SIZE
    unit = size * (fit.centroid_size.values if scale else np.ones(len(aligned)))
    if np.linalg.matrix_rank(mean, 1e-6 * size) < mean.shape[1] - 1:
        raise InputError("the landmarks lie on one line, so their rotation about it is unknown")
    space = TangentSpace.at(mean / size, scale)
    changes = space.reduce((aligned - mean).reshape(len(aligned), -1) / size)
    residuals = changes - design @ np.linalg.lstsq(design, changes)[0]
    _, roots, modes = np.linalg.svd(residuals, full_matrices=False)
    squares = roots**2
    freedom = max(len(design) - design.shape[1], 2)
    if factors is None:
        factors = _clear_factors(squares, freedom, space.size)
        if factors == MOST_FACTORS:
            # In a large study, mere differences between landmarks' noise stand out as components.
            relative = _landmark_precision(residuals, modes[:factors], space, specimens.present)
            evened = space.expand(residuals) * np.sqrt(relative).repeat(mean.shape[1])
            evened_squares = np.linalg.svd(evened, compute_uv=False) ** 2
            factors = _clear_factors(evened_squares, freedom, space.size, least=2.5)
    elif factors >= min(freedom, space.size):
        raise InputError(f"these data support at most {min(freedom, space.size) - 1} factors")
    if (values := (design.shape[1] + factors) * space.size) > MOST_ROW_VALUES:
        raise InputError(
            f"the draws of {design.shape[1]} columns and {factors} factors at {len(mean):,} "
            f"landmarks would need {16_000 * values / 1e9:.1f} GB, over the limit of "
            f"{16_000 * MOST_ROW_VALUES / 1e9:.1f}: use fewer of one of them"
        )
    noise = (squares[factors:].sum() / ((freedom - factors) * (space.size - factors))) ** 0.5
    least = (squares[max(factors - 1, 0)] / (freedom * space.size)) ** 0.5
    relative = np.ones(len(mean))
    if factors:
        relative = _landmark_precision(residuals, modes[:factors], space, specimens.present)
    sds = max(noise, LEAST_NOISE), max(least, LEAST_NOISE)
    return Pilot(mean / size, unit, space, factors, *sds, relative)
