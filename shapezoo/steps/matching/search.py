"""One chain's own search for modes: from seeds, by climbing, to the proposals of its jumps."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.spatial.distance import cdist
from scipy.special import softmax

from ...geometry.alignment import best_rotations
from ...geometry.compiled import Floats, Integers
from ...geometry.point_sets import spacing
from .jumps import weigh_often
from .pose import draw_motion, moments_of, move
from .seeds import Rules, best_poses, draw_triangles, lay_grid
from .state import (
    NOISE,
    SCALARS,
    SCALE,
    SHIFT,
    STRAINS,
    Modes,
    PosePrior,
    Problem,
    Scratch,
    State,
    full_band,
)
from .sweep import Trail, climb, room_for

WITHIN_REACH = 15.0  # a mode this far below the best, in log mass, is dropped
BAND_MARGIN = 2
BAND_ROUNDS, PILOT_ROUNDS, WEIGHINGS = 6, 24, 12
APART = 0.5  # poses closer than this, in units of the spacing, are one
FLEXIBLE_EFFORT = 5
LONE_JUMP_RATE = 0.2
MOST_MODES = 128


class Effort(NamedTuple):
    triangles: int
    seeds: int
    rounds: int
    reaches: tuple[float, ...]  # in units of the spacing; each has its own triangles and seeds
    tolerance: float  # likewise


CHAINS = Effort(120, 12, 3, (0.8,), 0.4)
CLOUDS = Effort(60, 64, 6, (0.12, 0.35), 0.3)


class Climber(NamedTuple):
    state: State
    bonus: float
    trail: Trail

    @property
    def score(self) -> float:
        return self.trail.score[len(self.trail.score) // 2 :].max()


def scalar_summaries(prior: PosePrior) -> tuple[Floats, Floats]:
    """The mean and sd of each scalar under its prior, by quadrature on ever closer grids."""
    linear, quadratic, weight, rate = prior.scalars.T
    mean, sd = np.zeros(len(linear)), np.full(len(linear), 10.0)
    for _ in range(6):
        x = mean + np.maximum(sd, 1e-9) * np.linspace(-8, 8, 201)[:, None]
        shares = softmax(
            (linear + quadratic * x) * x + weight * np.exp(np.minimum(rate * x, 600)), 0
        )
        mean = (shares * x).sum(axis=0)
        sd = np.maximum(np.sqrt((shares * (x - mean) ** 2).sum(axis=0)), 0.02 * sd)
    return mean, sd


def _bonuses(problem: Problem) -> Floats:
    """The prior's log odds for one more pair, at each number of them; the spike at 0 left out."""
    counts = np.flatnonzero(np.isfinite(problem.log_prior[1:])) + 1
    if len(counts) < 2:
        return np.zeros(len(problem.log_prior))
    slopes = np.gradient(problem.log_prior[counts], counts)
    everywhere = np.arange(len(problem.log_prior))
    # Outside the prior's support, push back into it.
    push = np.clip(0.5 * (np.clip(everywhere, counts[0], counts[-1]) - everywhere), -5, 5)
    return np.clip(np.interp(everywhere, counts, slopes) + push, -40, 10)


def _band_around(matchings: Integers, columns: int) -> Integers:
    """For each row, the columns that these matchings pass through or leave open, and a margin."""
    rows = np.arange(matchings.shape[1])
    matchings = matchings[(matchings >= 0).any(axis=1)]
    if not len(matchings):
        return np.zeros((2, len(rows)), np.int64)
    before = np.maximum.accumulate(matchings, axis=1)
    after = np.minimum.accumulate(np.where(matchings < 0, columns, matchings)[:, ::-1], 1)[:, ::-1]
    # Past either end of a matching, follow its diagonal.
    leading, trailing = (before < 0).sum(1, keepdims=True), (after == columns).sum(1, keepdims=True)
    low = np.where(before < 0, after - (leading - rows), before)
    high = np.where(after == columns, before + rows - (len(rows) - 1 - trailing), after)
    low, high = np.where(after == columns, high - 2, low), np.where(before < 0, low + 2, high)
    first = np.minimum.accumulate(low.min(axis=0)[::-1])[::-1] - BAND_MARGIN
    end = np.maximum.accumulate(high.max(axis=0)) + BAND_MARGIN + 1
    return np.clip([first, end], 0, columns)


class Search:
    """``start`` is a pose that holds the parts that are not learnt."""

    def __init__(
        self, problem: Problem, prior: PosePrior, start: Floats, scratch: Scratch, rng: Generator
    ) -> None:
        self.problem, self.prior, self.scratch, self.rng = problem, prior, scratch, rng
        self.spacing = spacing(problem.observed.T)
        self.bonuses, self.everywhere = _bonuses(problem), full_band(problem)
        means, self.sds = scalar_summaries(prior)
        self.start = np.append(start[:SCALARS], np.where(prior.learnt, means, start[SCALARS:]))
        size = (problem.source**2).mean(axis=0).sum() * math.exp(2 * self.start[SCALE])
        self.metric = np.full(len(start), size)
        self.metric[:SHIFT], self.metric[SHIFT:SCALARS] = size / problem.dimension, 1.0
        self.metric[NOISE] = (0.8 * self.spacing) ** 2
        self.known = moments_of(
            problem.source, problem.observed, problem.known, np.ones(len(problem.known))
        )

    def run(self) -> tuple[Modes, State]:
        """The modes, and a state from one of them, chosen by their masses."""
        effort = CHAINS if self.problem.ordered else CLOUDS
        bonus = self.bonuses[len(self.bonuses) * 2 // 3]
        climbers = [
            self._climb(state, bonus, effort.rounds, reach) for state, reach in self._seeds(effort)
        ]
        for margin in (3.0, 1.5):
            kept = self._best(climbers, margin)
            climbers = [self._climb(state, bonus, effort.rounds) for state, bonus, _ in kept]
        return self._weighed([self._pilot(climber) for climber in self._best(climbers, 1.0)])

    def _state(self, pose: Floats) -> State:
        state = State(self.problem.known.copy(), pose.copy(), np.empty_like(self.problem.source))
        move(self.problem.source, self.prior.strains, state)
        return state

    def _seeds(self, effort: Effort) -> Iterator[tuple[State, float]]:
        problem, prior, rng, dimension = self.problem, self.prior, self.rng, self.problem.dimension
        pose = self.start.copy()  # the known pairs may fix the pose by themselves
        draw_motion(prior, self.known, pose, (0.1 * self.spacing) ** 2, dimension, rng)
        yield self._state(pose), effort.reaches[-1]

        # A little jitter gives points on a line some triangles.
        shake, scale = 1e-4 * self.spacing * (np.arange(3) < dimension), math.exp(self.start[SCALE])
        source = problem.source + shake / scale * rng.standard_normal(problem.source.shape)
        observed = shake * rng.standard_normal(problem.observed.shape[::-1])
        observed += problem.observed.T
        targets = lay_grid(observed, self.spacing, dimension)
        spread = math.exp(2 * self.sds[1] * prior.learnt[1])
        slack = (
            2 * self.sds[2:].max()
            if prior.learnt[2:].any()
            else 2 * abs(self.start[STRAINS:]).max()
        )
        count = effort.triangles * (FLEXIBLE_EFFORT if prior.learnt[1:].any() else 1)
        for reach in effort.reaches:
            lengths = self.spacing * np.array([effort.tolerance, reach, APART])
            tolerance, *scoring = map(float, lengths)
            rules = Rules(
                problem.ordered, dimension == 2, scale / spread, scale * spread, tolerance,
                float(min(slack, 0.4)), scoring[0], self.metric[0] / scale**2, scoring[1],
            )  # fmt: skip
            triangles, probes = draw_triangles(source, count, problem.ordered, problem.known, rng)
            maps, scores = np.full((effort.seeds, SCALARS), np.inf), np.zeros(effort.seeds)
            best_poses(source, triangles, probes, problem.known, targets, rules, maps, scores)
            yield from ((state, reach) for state in self._states_at(maps[scores > 0]))

    def _states_at(self, maps: Floats) -> Iterator[State]:
        """States that move the source by these maps, with each map's nearest pose."""
        dimension, linear = self.problem.dimension, maps[:, :SHIFT].reshape(-1, 3, 3)
        rotations = np.tile(np.eye(3), (len(maps), 1, 1))
        block = np.s_[:, :dimension, :dimension]
        rotations[block] = best_rotations(np.eye(dimension), linear[block])
        scales = (rotations * linear)[block].sum(axis=(1, 2)) / dimension
        poses = np.tile(self.start, (len(maps), 1))
        if self.prior.turns:
            poses[:, :SHIFT] = rotations.reshape(-1, SHIFT)
        if self.prior.learnt[1]:
            poses[:, SCALE] = np.log(np.maximum(scales, 1e-300))
        moved = self.problem.source @ linear.mT + maps[:, None, SHIFT:]
        return (
            State(self.problem.known.copy(), *parts) for parts in zip(poses, moved, strict=True)
        )

    def _climb(
        self, state: State, bonus: float, rounds: int, reach: float = 1e-9, band: Any = None
    ) -> Climber:
        trail, band = room_for(state, rounds), self.everywhere if band is None else band
        problem, least_noise = self.problem._replace(quotient=False), 0.7 * reach * self.spacing
        if self.prior.learnt[0] and reach > 1e-9:
            state.pose[NOISE] = math.log(least_noise)
        bonus = climb(
            problem, self.prior, state, band, self.bonuses, bonus, least_noise, trail,
            self.scratch, self.rng,
        )  # fmt: skip
        return Climber(state, bonus, trail)

    def _best(self, climbers: list[Climber], margin: float) -> list[Climber]:
        """The distinct climbers that may yet matter, best first."""
        scores = np.nan_to_num([climber.score for climber in climbers], nan=-np.inf)
        order = np.argsort(-scores, kind="stable")
        pairs = (climbers[order[0]].state.matching >= 0).sum()
        least = scores[order[0]] - margin * (WITHIN_REACH + 0.2 * pairs)
        poses = np.array([climber.state.pose for climber in climbers]) * np.sqrt(self.metric)
        close = cdist(poses, poses) < APART * self.spacing
        kept: list[int] = []
        for index in order[scores[order] >= least]:
            if not close[index, kept].any():
                kept.append(index)
        return [climbers[index] for index in kept[:MOST_MODES]]

    def _pilot(self, climber: Climber) -> tuple[Climber, Integers]:
        band = self.everywhere
        if self.problem.ordered:
            climber = self._climb(climber.state, climber.bonus, BAND_ROUNDS)
            band = _band_around(climber.trail.matching, len(self.scratch.row))
        return self._climb(climber.state, climber.bonus, PILOT_ROUNDS, band=band), band

    def _weighed(self, pilots: list[tuple[Climber, Integers]]) -> tuple[Modes, State]:
        problem, trails = self.problem, [climber.trail for climber, _ in pilots]
        widths = [self.sds, *(trail.pose[:, SCALARS:].std(axis=0) for trail in trails)]
        modes = Modes(
            chance=np.ones(len(widths)),
            pose=np.array([self.start, *(trail.pose.mean(axis=0) for trail in trails)]),
            width=0.7 * np.maximum(widths, 1e-9),
            moments=np.array([self.known, *(trail.moments.mean(axis=0) for trail in trails)]),
            bonus=np.array(
                [
                    0.0,
                    *(
                        self.bonuses[round((trail.matching >= 0).sum(axis=1).mean())]
                        for trail in trails
                    ),
                ]
            ),
            band=np.array([self.everywhere, *(band for _, band in pilots)]),
            metric=self.metric,
            jump_rate=1.0,
            unbanded_rate=1.0,
        )
        states = [self._state(self.start), *(climber.state for climber, _ in pilots)]
        spare, weights = self._state(self.start), np.empty((len(states), WEIGHINGS))
        for mode in range(len(states)):
            weigh_often(
                problem,
                self.prior,
                modes,
                mode,
                spare,
                states[mode],
                weights[mode],
                self.scratch,
                self.rng,
            )
        log_masses = np.logaddexp.reduce(np.nan_to_num(weights, nan=-np.inf, neginf=-1e300), axis=1)
        masses = softmax(log_masses)
        state = states[self.rng.choice(len(states), p=masses)]

        kept = log_masses >= log_masses.max() - WITHIN_REACH
        kept[[0, 1 + log_masses[1:].argmax()]] = True
        # The masses are rough, so the small ones get more than their share of the proposals.
        chance = np.sqrt(masses[kept]) + 1e-3
        cells = np.diff(modes.band[1:][kept[1:]], axis=1).sum(axis=2).mean()
        modes = Modes._make([*(part[kept] for part in modes[:6]), *modes[6:]])
        return modes._replace(
            chance=chance / chance.sum(),
            jump_rate=1.0 if masses.max() < 0.999 else LONE_JUMP_RATE,
            unbanded_rate=float(min(max(0.1 * cells, 50) / problem.affinity.size, 0.5)),
        ), state
