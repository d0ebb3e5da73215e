"""What the kernels of shape regression read and change.

Given the poses, the model is one multivariate regression. Its ``rows`` are the coefficients and
then the factors' loadings, and its ``regressors`` are the design and then the scores. Specimens
run along the last axis, so that loops over them vectorise.
"""

import math
from typing import NamedTuple

from ...geometry.compiled import Floats, Integers
from ..positive import PositivePrior


class Study(NamedTuple):
    """What stays fixed. Axes: n specimens, k landmarks, m coordinates, v = k m values."""

    observed: Floats  # (v, n): in the reference's units, centred, and 0 where missing
    present: Floats  # (k, n)
    freedom: Floats  # (n,): the number of values present, less a translation's
    gaps: Integers  # (missing, 2): landmark and specimen
    incomplete: Integers  # the specimens that have any
    reference: Floats  # (k, m)
    landmark_precision: Floats  # (k,)
    normals: Floats  # (constraint, v): the turns, and the enlargement, that rows must leave out
    rotation_prior: Floats  # (m, m, n)
    group: Integers  # (n,)
    columns: int  # of the design

    @property
    def directions(self) -> int:
        return self.reference.size - self.reference.shape[1] - len(self.normals)


class Priors(NamedTuple):
    precision: PositivePrior
    weight: PositivePrior
    scale: PositivePrior
    factor_sd: PositivePrior
    group_sd: PositivePrior
    group_factor_sd: PositivePrior


class Owned(NamedTuple):
    """What the sweep may change."""

    coefficients: bool
    precision: bool
    weight: bool
    rotation: bool
    scale: bool
    factors: bool
    groups: bool


class State(NamedTuple):
    """Views of one buffer, so that a draw is stored by one copy. r rows, g groups."""

    rows: Floats  # (r, v)
    row_sd: Floats  # (r,): of their priors
    regressors: Floats  # (r, n)
    between: Floats  # (r, max(g, 1)): the part of the regressors that a group shares
    between_sd: Floats  # (r,)
    effects: Floats  # (g, v)
    group_sd: Floats  # (1,)
    precision: Floats  # (1,)
    weight: Floats  # (n,)
    scale: Floats  # (n,)
    turns: Floats  # (n, 2 or 4): the rotations on their transformed scale


class Scratch(NamedTuple):
    residuals: Floats  # (v, n), each specimen's times the root of its weight
    rotations: Floats  # (m, m, n)


def views(buffer: Floats, shapes: list[tuple[int, ...]]) -> State:
    """The state in ``buffer``, or a batch of states if it has a leading axis."""
    parts, start = [], 0
    for shape in shapes:
        size = math.prod(shape)
        parts.append(buffer[..., start : start + size].reshape(*buffer.shape[:-1], *shape))
        start += size
    return State(*parts)
