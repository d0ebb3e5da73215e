"""One sweep: the pose given the matching, the matching given the pose, and a jump between modes."""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from ...geometry.compiled import Floats, Integers, inlined, kernel
from ..metropolis import accepts
from .jumps import jump, nearest_mode, weigh_matching
from .ordered import PINNED, filter_forward, log_shortfall, pin_band, sample_backward
from .pose import move, update_pose
from .quotient import log_quotient_factor, refit
from .state import MOMENT_ROWS, NOISE, Modes, PosePrior, Problem, Scratch, State, count_pairs
from .unordered import local_moves


class Trail(NamedTuple):
    """A row for each draw."""

    matching: Integers
    pose: Floats
    moments: Floats
    score: Floats


def room_for(state: State, count: int) -> Trail:
    matchings = np.empty((count, len(state.matching)), np.int64)
    moments = np.empty((count, MOMENT_ROWS, 3))
    return Trail(matchings, np.empty((count, len(state.pose))), moments, np.empty(count))


@kernel
def _record(state: State, trail: Trail, draw: int) -> None:
    for row in range(len(state.matching)):
        trail.matching[draw, row] = state.matching[row]
    for index in range(len(state.pose)):
        trail.pose[draw, index] = state.pose[index]


@kernel
def _redraw_ordered(
    problem: Problem, modes: Modes, mode: int, state: State, scratch: Scratch, rng: Generator
) -> float:
    """Draw as if the prior were geometric in the number of pairs; return the acceptance ratio.

    Pairs outside the mode's band stay as they are, until one of the rarer draws without a band.
    """
    band, bonus, log_prior = modes.band[mode], modes.bonus[mode], problem.log_prior
    if rng.random() < modes.unbanded_rate:
        band = modes.band[0]
        count = int(rng.random() * 2 * (len(log_prior) - 1))  # half the time, suit any number
        if count + 1 < len(log_prior) and abs(log_prior[count + 1] - log_prior[count]) < 50:
            bonus = log_prior[count + 1] - log_prior[count]
    pin_band(problem.known, state.matching, band, True, scratch.limits)
    pinned = scratch.limits[PINNED, 1:]
    filter_forward(problem, state, bonus, scratch)
    old = log_shortfall(problem, state, bonus, pinned)
    sample_backward(problem.run_cost, state.matching, scratch, rng)
    return log_shortfall(problem, state, bonus, pinned) - old


@inlined
def update_matching(
    problem: Problem,
    prior: PosePrior,
    modes: Modes,
    state: State,
    before: Integers,
    scratch: Scratch,
    rng: Generator,
) -> None:
    """Leave invariant the conditional of the matching given the pose."""
    matching, mode = state.matching, nearest_mode(modes.pose, modes.metric, state.pose)
    for row in range(len(matching)):
        before[row] = matching[row]
    log_ratio = -log_quotient_factor(problem, prior, state)
    if problem.ordered:
        log_ratio += _redraw_ordered(problem, modes, mode, state, scratch, rng)
    else:
        local_moves(problem, state, modes.bonus[mode], scratch, rng)
    if not accepts(log_ratio + log_quotient_factor(problem, prior, state), rng):
        for row in range(len(matching)):
            matching[row] = before[row]


@kernel
def advance(
    problem: Problem,
    prior: PosePrior,
    modes: Modes,
    state: State,
    spare: State,
    sweeps: int,
    trail: Trail,
    scratch: Scratch,
    rng: Generator,
) -> None:
    """Leave the posterior invariant, recording a draw after every so many sweeps."""
    move(problem.source, prior.strains, state)
    for draw in range(len(trail.pose)):
        for _ in range(sweeps):
            if problem.quotient:
                refit(problem, prior.strains, state, rng)
            # Which pairs are loose and the noise hold each other back, and are cheap to draw.
            for _ in range(3 if problem.loose_share > 0 else 1):
                update_pose(problem, prior, state, rng)
            update_matching(problem, prior, modes, state, spare.matching, scratch, rng)
            if rng.random() < modes.jump_rate:
                jump(problem, prior, modes, state, spare, scratch, rng)
        _record(state, trail, draw)


@kernel
def climb(
    problem: Problem,
    prior: PosePrior,
    state: State,
    band: Integers,
    bonuses: Floats,
    bonus: float,
    least_noise: float,
    trail: Trail,
    scratch: Scratch,
    rng: Generator,
) -> float:
    """Head for the nearest mode by accepting every proposal. This leaves nothing invariant.

    ``least_noise``, which fades, widens the first rounds' reach. A round's score estimates the
    mode's log mass up to a constant. Returns the bonus that suits the last number of pairs.
    """
    pose, freedom = state.pose, len(state.pose) - NOISE - 2 + 3 * (problem.dimension - 1)
    for draw in range(len(trail.pose)):
        noise = pose[NOISE]
        pose[NOISE] = max(noise, math.log(least_noise) - 0.3 * draw)
        weight = weigh_matching(problem, state, band, bonus, draw >= 0, scratch, rng)
        trail.score[draw], pose[NOISE] = weight + freedom * pose[NOISE], noise
        moments = update_pose(problem, prior, state, rng)
        bonus = 0.5 * (bonus + bonuses[count_pairs(state.matching)])
        _record(state, trail, draw)
        for row in range(MOMENT_ROWS):
            for axis in range(3):
                trail.moments[draw, row, axis] = moments[row, axis]
    return bonus
