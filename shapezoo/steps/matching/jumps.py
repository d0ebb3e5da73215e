"""Jumps between modes: a new pose, noise and matching, proposed without regard to the old.

Each state belongs to one mode: the least matching to the first, any other to the mode with the
nearest pose. A proposal that lands outside its own mode is refused, so the acceptance ratio needs
the densities of just two modes.
"""

import math

from numpy.random import Generator

from ...geometry.compiled import Floats, Integers, inlined, kernel
from ..metropolis import accepts
from ..positive import log_prior
from .ordered import filter_forward, log_weights, pin_band, sample_backward
from .pose import draw_motion, log_motion_ratio, move, scalar_prior
from .quotient import log_quotient_factor
from .state import (
    NOISE,
    SCALARS,
    Modes,
    PosePrior,
    Problem,
    Scratch,
    State,
    copy_state,
    count_pairs,
)
from .unordered import propose_unordered

# The motion is proposed as if the noise had this many times its variance, since a mode's moments
# leave out the uncertainty of the matching.
INFLATION = 1.4


@kernel
def nearest_mode(poses: Floats, metric: Floats, pose: Floats) -> int:
    nearest, least = 1, math.inf
    for mode in range(1, len(poses)):
        distance = 0.0
        for index in range(len(pose)):
            distance += metric[index] * (poses[mode, index] - pose[index]) ** 2
        if distance < least:
            nearest, least = mode, distance
    return nearest


@kernel
def _mode_of(known: Integers, modes: Modes, state: State) -> int:
    if count_pairs(state.matching) == count_pairs(known):
        return 0
    return nearest_mode(modes.pose, modes.metric, state.pose)


@kernel
def weigh_matching(
    problem: Problem,
    state: State,
    band: Integers,
    bonus: float,
    draws: bool,
    scratch: Scratch,
    rng: Generator,
) -> float:
    """The log of a matching's posterior over its proposal probability, in the state's pose.

    With ``draws``, a new matching is proposed first.
    """
    known = problem.known
    if not problem.ordered:
        log_proposal = propose_unordered(problem, state, bonus, draws, scratch, rng)
        return log_weights(problem, state, bonus)[1] - log_proposal
    if pin_band(known, state.matching, band, False, scratch.limits) and not draws:
        return math.inf
    log_total = filter_forward(problem, state, bonus, scratch)
    if draws:
        sample_backward(problem.run_cost, state.matching, scratch, rng)
    in_tables, exact = log_weights(problem, state, bonus)
    return exact - in_tables + log_total


@kernel
def weigh(
    problem: Problem,
    prior: PosePrior,
    modes: Modes,
    mode: int,
    state: State,
    draws: bool,
    scratch: Scratch,
    rng: Generator,
) -> float:
    """The log of a state's posterior over the density with which ``mode`` proposes it.

    With ``draws``, the state is proposed first, and the weight's mean is then the mode's mass.
    """
    pose, moments, total = state.pose, modes.moments[mode], 0.0
    for index in range(SCALARS, len(pose)):
        if prior.learnt[index - SCALARS]:  # logistic, for its heavier tails
            centre, width = modes.pose[mode, index], modes.width[mode, index - SCALARS]
            if draws:
                share = rng.random()
                pose[index] = centre + width * math.log(share / (1 - share))
            distance = abs(pose[index] - centre) / width
            total += log_prior(pose[index], scalar_prior(prior.scalars, index))
            total += distance + 2 * math.log1p(math.exp(-distance)) + math.log(width)
    variance = INFLATION * math.exp(2 * pose[NOISE])
    if draws:
        draw_motion(prior, moments, pose, variance, problem.dimension, rng)
        move(problem.source, prior.strains, state)
    total -= log_motion_ratio(prior, moments, pose, variance, problem.dimension)
    if mode == 0:
        for row in range(len(state.matching)):
            state.matching[row] = problem.known[row]
        total += log_weights(problem, state, 0.0)[1]
    else:
        band, bonus = modes.band[mode], modes.bonus[mode]
        total += weigh_matching(problem, state, band, bonus, draws, scratch, rng)
    if _mode_of(problem.known, modes, state) != mode:
        return -math.inf
    return total + log_quotient_factor(problem, prior, state)


@inlined
def jump(
    problem: Problem,
    prior: PosePrior,
    modes: Modes,
    state: State,
    spare: State,
    scratch: Scratch,
    rng: Generator,
) -> None:
    """Leave the whole posterior invariant."""
    there, left = 0, rng.random() - modes.chance[0]
    while left > 0 and there + 1 < len(modes.chance):
        there += 1
        left -= modes.chance[there]
    copy_state(state, spare)
    log_ratio = 0.0
    for draws in (True, False):
        mode = there if draws else _mode_of(problem.known, modes, state)
        weight = weigh(problem, prior, modes, mode, spare if draws else state, draws, scratch, rng)
        if weight == -math.inf and draws:
            return
        log_ratio += (1 if draws else -1) * (weight - math.log(modes.chance[mode]))
    if accepts(log_ratio, rng):
        copy_state(spare, state)


@kernel
def weigh_often(
    problem: Problem,
    prior: PosePrior,
    modes: Modes,
    mode: int,
    spare: State,
    best: State,
    weights: Floats,
    scratch: Scratch,
    rng: Generator,
) -> None:
    """Fill ``weights`` with those of fresh proposals, and ``best`` with the weightiest."""
    most = -math.inf
    for draw in range(len(weights)):
        weights[draw] = weigh(problem, prior, modes, mode, spare, draw >= 0, scratch, rng)
        if weights[draw] > most:
            most = weights[draw]
            copy_state(spare, best)
