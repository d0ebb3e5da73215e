"""Hamiltonian Monte Carlo on all of a Cox process at once, and its warm-up."""

import math

import numpy as np
from numpy.random import Generator
from scipy.optimize import minimize

from ...geometry.compiled import Floats
from ..metropolis import accepts, adapted
from .curvature import information
from .metric import Metric
from .target import Gradient, Problem, Sites, Target

ACCEPTANCE, LONGEST_STEP, MOST_STEPS = 0.85, 0.8, 128
QUARTER_TURN = math.pi / 2  # takes an exact Gaussian to an independent draw
REFITS = (0.01, 0.02, 0.04, 0.07, 0.12, 0.2, 0.4, 0.8)  # as shares of the warm-up
MOST_STATES, FEWEST_FOR_DURATION = 80, 50
# Where the log kernel parameters spread more than this, their tails are far stiffer than the bulk.
VAGUE = 0.7
CORRELATION = 0.45  # between successive states, that the slowest quantities should reach


def dispersed(problem: Problem, state: Floats, rng: Generator) -> Floats:
    """Random kernel parameters, with the rest at their most probable values given those."""
    state, count = state.copy(), len(problem.free)
    for index, prior in enumerate(problem.kernel_priors):
        bend = 2 * prior.quadratic + prior.weight * prior.rate**2 * np.exp(
            prior.rate * state[index]
        )
        state[index] += 0.5 * rng.standard_normal() / math.sqrt(max(-bend, 1.0))
    fisher = information(problem, problem.counts)
    target = Target(problem, Sites(fisher, np.zeros_like(fisher)))
    start, gradient_at = target.position(state), Gradient(target)
    scale = np.ones(len(state) - count)
    scale[: len(problem.design)] = (
        problem.design**2 @ problem.counts + np.diag(problem.linear_precision)
    ) ** -0.5

    def moved(change: Floats) -> Floats:
        return start + np.concatenate([np.zeros(count), scale * change])

    def loss(change: Floats) -> tuple[float, Floats]:
        value, gradient = target.log_density(moved(change)), gradient_at(moved(change))
        return -value if np.isfinite(value) else np.inf, -scale * gradient[count:]

    options = {"maxiter": 200, "ftol": 0, "gtol": 0.05}
    found = minimize(loss, np.zeros(len(scale)), jac=True, method="L-BFGS-B", options=options)
    return target.state(moved(found.x))


class Chain:
    """Leaves the posterior invariant, once its ``warm_up`` trajectories are over."""

    def __init__(self, problem: Problem, state: Floats, warm_up: int) -> None:
        self.metric = Metric(problem, state[None])
        self.step, self.duration = 0.3, QUARTER_TURN
        self.refits = {math.ceil(share * warm_up) for share in REFITS}
        self.made, self.since_refit = 0, 0
        self.visited: list[Floats] = []
        self.place(problem, state)

    def place(self, problem: Problem, state: Floats) -> None:
        self.target = Target(problem, self.metric.sites)
        self.position = self.target.position(state)
        self.gradient_at = Gradient(self.target, np.float32)
        self.value, self.force = self.target.log_density(self.position), self._force(self.position)

    def _force(self, position: Floats) -> Floats:
        """The acceleration, less the part that the metric's own Gaussian accounts for."""
        return self.metric.solve(self.gradient_at(position)) + (position - self.metric.centre)

    @property
    def state(self) -> Floats:
        return self.target.state(self.position)

    def move(self, rng: Generator) -> float:
        """One trajectory. Returns its log acceptance ratio.

        Motion under the metric's own Gaussian is a rotation, made exactly; only the rest of the
        density is integrated by kicks (Shahbaba et al. 2014). So the thousands of modes that the
        data hardly touch add no error.
        """
        metric = self.metric
        # Random lengths avoid resonance, and random steps get out of the stiffer regions.
        duration = self.duration * rng.uniform(0.7, 1.3)
        step = self.step * rng.uniform(0.6, 1.2)
        if np.linalg.norm(metric.root) > VAGUE and rng.random() < 0.25:
            step /= 3
        steps = math.ceil(min(duration / step, MOST_STEPS))
        step = min(step, duration / steps)
        cosine, sine = math.cos(step), math.sin(step)

        velocity, offset = metric.draw(rng), self.position - metric.centre
        before = self.value - metric.energy(velocity)
        velocity += 0.5 * step * self.force
        for left in reversed(range(steps)):
            offset, velocity = cosine * offset + sine * velocity, cosine * velocity - sine * offset
            position = metric.centre + offset
            force = self._force(position)
            if not math.isfinite(force[-1]):
                return -math.inf
            velocity += (step if left else 0.5 * step) * force
        value = self.target.log_density(position)
        log_ratio = value - metric.energy(velocity) - before
        if accepts(log_ratio, rng):
            self.position, self.value, self.force = position, value, force
        return log_ratio

    def warm(self, rng: Generator) -> None:
        """One trajectory, from which the step size and the metric learn."""
        log_ratio = self.move(rng)
        self.made, self.since_refit = self.made + 1, self.since_refit + 1
        gain = min(self.since_refit, self.made / 4 + 1) ** -0.6
        self.step = min(adapted(self.step, log_ratio, ACCEPTANCE, gain), LONGEST_STEP)
        if self.made > max(self.refits):
            return
        self.visited.append(self.state)
        if self.made in self.refits:
            problem, states = self.target.problem, np.array(self.visited)
            if len(states) >= FEWEST_FOR_DURATION:
                self.duration = max(self.duration * _shortfall(problem, states), QUARTER_TURN)
            self.metric = Metric(problem, states[:: -math.ceil(len(states) / MOST_STATES)])
            self.visited, self.since_refit = [], 0
            self.place(problem, states[-1])


def _shortfall(problem: Problem, states: Floats) -> float:
    """How many times longer trajectories should be, for the slow directions that a metric misses.

    A Gaussian direction's correlation is the cosine of the angle that it turns through.
    """
    moved = np.r_[True, (states[1:] != states[:-1]).any(axis=1)]
    if moved.sum() < len(states) / 2:
        return 1.0
    states, inside = states[moved], np.isfinite(problem.offset)

    def correlations(series: Floats) -> Floats:
        jumps = np.mean(np.diff(series, axis=0) ** 2, axis=0)
        return np.nan_to_num(1 - jumps / (2 * series.var(axis=0)))

    cells = correlations(np.array([problem.predictor(state)[inside] for state in states]))
    kernel = correlations(problem.split(states)[0])
    slowest = max(np.quantile(cells, 0.98), kernel.max(initial=-1) - 0.1)
    return float(np.clip(math.acos(CORRELATION) / math.acos(np.clip(slowest, 0, 0.99)), 0.7, 2.5))
