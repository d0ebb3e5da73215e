"""The states that a search for modes starts from."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from ...geometry.alignment import best_rotations
from ...geometry.compiled import Floats
from .lookup import NEIGHBOURS, draw_triangles, lay_grid
from .state import SCALARS, SCALE, SHIFT, STRAINS, PosePrior, Problem, State
from .triangles import Rules, best_poses

APART = 0.5  # poses closer than this are one; like all lengths here, in units of the spacing
MOST_SEEDS = 400
NATS_A_PAIR = 4.0  # roughly, to weigh a pose's prior against its score


class Effort(NamedTuple):
    triangles: int
    seeds: int
    rounds: int  # of each stage of climbing
    tolerance: float
    reaches: tuple[float, ...]  # each has its own triangles and seeds


class Seed(NamedTuple):
    state: State
    reach: float  # at which it was scored
    overlap: float  # a guess


CHAINS = Effort(150, 12, 3, 0.4, (0.8,))
CLOUDS = Effort(60, 48, 6, 0.3, (0.12, 0.35))
FLEXIBLE_CLOUDS = Effort(250, 64, 5, 0.3, (0.1, 0.12, 0.3))


def effort_for(problem: Problem, prior: PosePrior, zeal: int) -> Effort:
    """``zeal`` times the usual. A triangle says less when its size and shape can change."""
    effort, triangles = CLOUDS, CLOUDS.triangles
    if problem.ordered:
        effort, triangles = CHAINS, max(CHAINS.triangles, len(problem.source) // 2)
    elif prior.learnt[1:].any():
        # Each triangle is tried at every observed point, and large sets need fewer lucky ones.
        effort, share = FLEXIBLE_CLOUDS, min(40 / problem.observed.shape[1], 1.0)
        triangles = max(int(share * effort.triangles), 30)
    return effort._replace(triangles=zeal * triangles, seeds=zeal * effort.seeds)


def seed_states(
    problem: Problem,
    prior: PosePrior,
    start: Floats,
    sds: Floats,
    spacing: float,
    effort: Effort,
    rng: Generator,
) -> Iterator[Seed]:
    """``sds`` are those of the scalars' priors."""
    dimension, scale = problem.dimension, math.exp(start[SCALE])
    # A little jitter gives points on a line some triangles.
    shake = 1e-4 * spacing * (np.arange(3) < dimension)
    source = problem.source + shake / scale * rng.standard_normal(problem.source.shape)
    observed = shake * rng.standard_normal(problem.observed.shape[::-1])
    observed += problem.observed.T
    targets = lay_grid(observed, spacing, dimension)
    spread = math.exp(2 * sds[1] * prior.learnt[1])
    strain = np.where(prior.learnt[2:], sds[2:], 0.0) + np.abs(start[STRAINS:])
    pull = prior.fisher.ravel() / NATS_A_PAIR * prior.turns
    stiffness = 0.5 / (prior.shift_variance or math.inf) / NATS_A_PAIR
    # Large triangles fix an affine map better, but the observed's neighbours must reach as far.
    span = NEIGHBOURS if len(observed) <= NEIGHBOURS and strain.any() else NEIGHBOURS // 2
    for reach in effort.reaches:
        rules = Rules(
            ordered=problem.ordered,
            flat=dimension == 2,
            least_scale=scale / spread,
            most_scale=scale * spread,
            tolerance=effort.tolerance * spacing,
            slack=float(min(2 * strain.max(), 0.4)),
            reach=reach * spacing,
            leverage=float((source**2).mean(axis=0).sum() / dimension),
            apart=APART * spacing,
            pull=pull,
            centre=prior.shift_mean,
            stiffness=stiffness,
        )
        triangles, probes = draw_triangles(
            source, effort.triangles, problem.ordered, problem.known, span, rng
        )
        for room in (effort.seeds, MOST_SEEDS):
            maps, scores = np.full((room, SCALARS), np.inf), np.zeros(room)
            best_poses(source, triangles, probes, problem.known, targets, rules, maps, scores)
            # If many fit well, and as well as the best, the sets are symmetric, and need more room.
            if np.median(scores) < 0.85 * max(scores.max(), 0.7 * probes.shape[1]):
                break
        states = _states_at(maps[scores > 0], problem, prior, start)
        for state, score in zip(states, scores[scores > 0], strict=True):
            yield Seed(state, reach, 2 / 3 if problem.ordered else score / probes.shape[1])


def _states_at(maps: Floats, problem: Problem, prior: PosePrior, start: Floats) -> Iterator[State]:
    """States that move the source by these maps, and have each map's nearest rotation and scale."""
    dimension, linear = problem.dimension, maps[:, :SHIFT].reshape(-1, 3, 3)
    rotations, poses = np.tile(np.eye(3), (len(maps), 1, 1)), np.tile(start, (len(maps), 1))
    block = np.s_[:, :dimension, :dimension]
    rotations[block] = best_rotations(np.eye(dimension), linear[block])
    if prior.turns:
        poses[:, :SHIFT] = rotations.reshape(-1, SHIFT)
    if prior.learnt[1]:
        scales = (rotations * linear)[block].sum(axis=(1, 2)) / dimension
        poses[:, SCALE] = np.log(np.maximum(scales, 1e-300))
    moved = problem.source @ linear.mT + maps[:, None, SHIFT:]
    return (State(problem.known.copy(), *parts) for parts in zip(poses, moved, strict=True))
