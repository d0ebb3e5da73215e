"""One chain's own search for modes: from seeds, by climbing, to the proposals of its jumps."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.spatial.distance import cdist
from scipy.special import softmax

from ...geometry.compiled import Floats, Integers
from ...geometry.point_sets import spacing
from .jumps import weigh_often
from .moments import moments_of
from .pose import draw_motion, move
from .proposals import band_around, count_bonuses, scalar_summaries
from .seeds import APART, Seed, effort_for, seed_states
from .state import (
    NOISE,
    SCALARS,
    SCALE,
    SHIFT,
    Modes,
    PosePrior,
    Problem,
    Scratch,
    State,
    full_band,
)
from .sweep import Trail, climb, room_for

WITHIN_REACH = 12.0  # a mode this far below the best, in log mass, is dropped
MOST_MODES, MOST_CHAIN_MODES = 200, 24
PILOT_ROUNDS, WEIGHINGS = 20, 10
# A helix can slip along its partner by a turn, four residues, with little change of pose.
BAND_MARGIN, HOP_MARGIN, HOPS, HOP_LENGTH, SLIPPED_PAIRS = 5, 9, 24, 0.6, 8
RIVAL_MASS, LONE_JUMP_RATE = 0.003, 0.1


class Climber(NamedTuple):
    state: State
    bonus: float
    band: Integers
    trail: Trail

    @property
    def score(self) -> float:
        return self.trail.score[len(self.trail.score) // 2 :].max()


class Search:
    """``start`` is a pose that holds the parts that are not learnt."""

    def __init__(
        self, problem: Problem, prior: PosePrior, start: Floats, scratch: Scratch, rng: Generator
    ) -> None:
        self.problem, self.prior, self.scratch, self.rng = problem, prior, scratch, rng
        self.spacing, self.columns = spacing(problem.observed.T), problem.observed.shape[1]
        self.bonuses, self.everywhere = count_bonuses(problem), full_band(problem)
        means, self.sds = scalar_summaries(prior)
        self.start = np.append(start[:SCALARS], np.where(prior.learnt, means, start[SCALARS:]))
        size = (problem.source**2).mean(axis=0).sum() * math.exp(2 * self.start[SCALE])
        self.metric = np.full(len(start), size)
        self.metric[:SHIFT], self.metric[SHIFT:SCALARS] = size / problem.dimension, 1.0
        self.metric[NOISE] = (0.8 * self.spacing) ** 2

    def run(self, zeal: int = 1) -> tuple[Modes, State]:
        """The modes, and a state from one of them, chosen by their masses."""
        problem, prior, effort = (
            self.problem,
            self.prior,
            effort_for(self.problem, self.prior, zeal),
        )
        # The known pairs may fix the pose by themselves.
        anchored = Seed(
            self._near(problem.known, self.start, 0.1 * self.spacing), effort.reaches[-1], 0.5
        )
        seeds = seed_states(problem, prior, self.start, self.sds, self.spacing, effort, self.rng)
        climbers = []
        for state, reach, overlap in (anchored, *seeds):
            bonus = self.bonuses[int(overlap * (len(self.bonuses) - 1))]
            climbers.append(self._climb(state, bonus, self.everywhere, effort.rounds, reach))
        climbers = [self._climb(*one[:3], effort.rounds) for one in self._best(climbers, 3.0)]
        if problem.ordered:
            climbers += self._hops(self._best(climbers, 1.0)[0], zeal * HOPS)
        climbers = [self._climb(*one[:3], effort.rounds) for one in self._best(climbers, 1.5)]
        return self._weighed([self._pilot(one) for one in self._best(climbers, 1.0)])

    def _moments(self, matching: Integers) -> Floats:
        problem = self.problem
        return moments_of(problem.source, problem.observed, matching, np.ones(len(matching)))

    def _near(self, matching: Integers, pose: Floats, noise: float) -> State:
        """A state with the motion that ``matching`` suggests at this noise."""
        problem = self.problem
        state = State(matching.copy(), pose.copy(), np.empty_like(problem.source))
        moments = self._moments(matching)
        draw_motion(self.prior, moments, state.pose, noise**2, problem.dimension, self.rng)
        move(problem.source, self.prior.strains, state)
        return state

    def _hops(self, best: Climber, count: int) -> Iterator[Climber]:
        """Climb again from poses around the best, where parts of a chain may have slipped."""
        matching, pose, _ = best.state
        band = band_around(best.trail.matching, self.columns, HOP_MARGIN)
        noise = HOP_LENGTH * self.spacing * math.sqrt(max(int((matching >= 0).sum()), 1) / 6)
        for _ in range(count):
            yield self._climb(self._near(matching, pose, noise), best.bonus, band, 4)

    def _climb(
        self, state: State, bonus: float, band: Integers, rounds: int, reach: float = 0.0
    ) -> Climber:
        trail, problem = room_for(state, rounds), self.problem._replace(quotient=False)
        least_noise = self.spacing * max(0.7 * reach, 0.15) if reach else 0.0
        if self.prior.learnt[0] and reach:
            state.pose[NOISE] = math.log(least_noise)
        guides = band, self.bonuses, bonus, least_noise
        bonus = climb(problem, self.prior, state, *guides, trail, self.scratch, self.rng)
        return Climber(state, bonus, band, trail)

    def _best(self, climbers: list[Climber], margin: float) -> list[Climber]:
        """The distinct climbers that may yet matter, best first."""
        scores = np.nan_to_num([climber.score for climber in climbers], nan=-1e300, neginf=-1e300)
        order = np.argsort(-scores, kind="stable")
        matchings = np.array([climber.state.matching for climber in climbers])
        pairs = (matchings[order[0]] >= 0).sum()
        least = scores[order[0]] - margin * (WITHIN_REACH + pairs**0.5)
        poses = np.array([climber.state.pose for climber in climbers]) * np.sqrt(self.metric)
        close = cdist(poses, poses) < APART * self.spacing
        allowance = max(SLIPPED_PAIRS, 0.05 * pairs) if self.problem.ordered else math.inf
        kept = np.zeros(0, int)
        for index in order[scores[order] >= least]:
            mine, twins = matchings[index], matchings[kept[close[index, kept]]]
            slipped = ((twins != mine) & (twins >= 0) & (mine >= 0)).sum(axis=1)
            if (slipped >= allowance).all():
                kept = np.append(kept, index)
        most = MOST_CHAIN_MODES if self.problem.ordered else MOST_MODES
        return [climbers[index] for index in kept[:most]]

    def _pilot(self, climber: Climber) -> Climber:
        state, bonus, band, trail = climber
        if self.problem.ordered:
            trail = self._climb(state, bonus, self.everywhere, 3).trail
            band = band_around(trail.matching, self.columns, BAND_MARGIN)
        return self._climb(state, bonus, band, PILOT_ROUNDS)

    def _weighed(self, pilots: list[Climber]) -> tuple[Modes, State]:
        problem, trails = self.problem, [climber.trail for climber in pilots]
        widths = [self.sds, *(trail.pose[:, SCALARS:].std(axis=0) for trail in trails)]
        counts = [round((trail.matching >= 0).sum(axis=1).mean()) for trail in trails]
        moments = [self._moments(problem.known), *(trail.moments.mean(axis=0) for trail in trails)]
        modes = Modes(
            chance=np.ones(len(widths)),
            pose=np.array([self.start, *(trail.pose.mean(axis=0) for trail in trails)]),
            width=0.7 * np.maximum(widths, 1e-9),
            moments=np.array(moments),
            bonus=self.bonuses[[0, *counts]],
            band=np.array([self.everywhere, *(climber.band for climber in pilots)]),
            metric=self.metric,
            jump_rate=1.0,
            unbanded_rate=1.0,
        )
        least, spare = (self._near(problem.known, self.start, self.spacing) for _ in range(2))
        states = [least, *(climber.state for climber in pilots)]
        weights = np.empty((len(states), WEIGHINGS))
        for mode, (state, row) in enumerate(zip(states, weights, strict=True)):
            weigh_often(problem, self.prior, modes, mode, spare, state, row, self.scratch, self.rng)
        log_masses = np.logaddexp.reduce(np.nan_to_num(weights, nan=-1e300, neginf=-1e300), axis=1)
        masses = softmax(log_masses)

        kept = log_masses >= log_masses.max() - WITHIN_REACH
        kept[[0, 1 + log_masses[1:].argmax()]] = True
        modes = Modes._make([*(part[kept] for part in modes[:-3]), *modes[-3:]])
        # The masses are rough, so the small ones get more than their share of the proposals.
        chance, cells = np.sqrt(masses[kept]) + 1e-3, np.diff(modes.band[1:], axis=1).sum(2).mean()
        modes = modes._replace(
            chance=chance / chance.sum(),
            jump_rate=1.0 if masses.max() < 1 - RIVAL_MASS else LONE_JUMP_RATE,
            unbanded_rate=float(min(max(0.2 * cells, 50) / problem.affinity.size, 0.5)),
        )
        return modes, states[self.rng.choice(len(states), p=masses)]
