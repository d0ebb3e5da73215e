"""The arrays that the matching kernels share.

All points have three coordinates; flat ones have z = 0. The observed points are centred.
"""

from typing import NamedTuple

import numpy as np

from ...geometry.compiled import Floats, Integers, kernel

# A pose is one vector: the rotation by rows, the shift, then the scalars, which are the logarithms
# of the noise and the scale, and the strains.
SHIFT, SCALARS, NOISE, SCALE, STRAINS = 9, 12, 12, 13, 14

# Moments are the rows of a (9, 3) array: the means of the matched source and observed points; about
# those, the sums of x x' and of y x'; and the number of pairs with the sum of y'y.
SOURCE_MEAN, OBSERVED_MEAN, SCATTER, CROSS, TOTALS, MOMENT_ROWS = 0, 1, 2, 5, 8, 9

# A pair whose log odds are below this is not proposed, which saves taking the exponential.
NEGLIGIBLE = -30.0
MOST_LOG_ODDS = 200.0  # proposals cap them, so that sums cannot overflow


class Problem(NamedTuple):
    """The data, and the prior of the matching."""

    source: Floats  # (m, 3)
    observed: Floats  # (3, n)
    dimension: int
    affinity: Floats  # (m, n): a pair's log odds, apart from the Gaussian density
    known: Integers  # (m,): the least matching
    log_prior: Floats  # of a matching, by its number of pairs, before the cost of its runs
    ordered: bool
    run_cost: float  # for each run of successive pairs
    loose_share: float
    loose_noise: float
    quotient: bool
    log_volume: float


class PosePrior(NamedTuple):
    """The priors of the pose and the noise, and which of their parts the kernels update."""

    turns: bool
    fisher: Floats  # (3, 3)
    shift_mean: Floats  # (3,)
    shift_variance: float  # 0 holds the shift at its mean
    learnt: np.ndarray  # for each scalar
    scalars: Floats  # a PositivePrior for each
    strains: Floats  # (component, 3, 3)


class State(NamedTuple):
    matching: Integers
    pose: Floats
    moved: Floats  # the source points in that pose


class Modes(NamedTuple):
    """What the proposals know of each mode. The first is the least matching, in any pose."""

    chance: Floats  # of being proposed
    pose: Floats
    width: Floats  # of each scalar's proposal
    moments: Floats
    bonus: Floats  # the prior's log odds for one more pair
    band: Integers  # (mode, 2, m): the first and the past-the-end column of each row
    metric: Floats  # weighs the squared differences of two poses into a squared distance
    jump_rate: float
    unbanded_rate: float


class Scratch(NamedTuple):
    """Working space. Each kernel may overwrite all of it."""

    cells: Floats  # (2, m (n + 1))
    places: Integers  # (m (n + 1),)
    limits: Integers  # (4, m + 1)
    row: Floats  # (n,)
    partner: Integers  # (n,)


def scratch_for(problem: Problem) -> Scratch:
    rows, columns = problem.affinity.shape
    cells = (rows + 1) * (columns + 1)  # pages that are never touched take no memory
    limits, partner = np.empty((4, rows + 1), np.int64), np.empty(columns, np.int64)
    return Scratch(
        np.empty((2, cells)), np.empty(cells, np.int64), limits, np.empty(columns), partner
    )


def full_band(problem: Problem) -> Integers:
    rows, columns = problem.affinity.shape
    return np.array([[0], [columns]]).repeat(rows, axis=1)


@kernel
def count_pairs(matching: Integers) -> int:
    count = 0
    for column in matching:
        count += column >= 0
    return count


@kernel
def copy_state(state: State, into: State) -> None:
    for row in range(len(state.matching)):
        into.matching[row] = state.matching[row]
        for axis in range(3):
            into.moved[row, axis] = state.moved[row, axis]
    for index in range(len(state.pose)):
        into.pose[index] = state.pose[index]
