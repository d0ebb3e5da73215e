"""A sampler for a ``PartialMatching`` in any model, which needs only the model's log density."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pymc as pm
from pymc.step_methods import STEP_METHODS
from pymc.step_methods.compound import BlockedStep, Competence, StepMethodState
from pymc.util import get_value_vars_from_user_vars
from pytensor.tensor import TensorVariable
from scipy.spatial import KDTree

from ...custom_dists.partial_matching import PartialMatchingRV
from .. import dispatch  # noqa: F401 (PyMC prefers the earlier of two ideal steps)
from ..graph import ModelGraph, Point
from .reading import Reading
from .state import scratch_for
from .step import compile_kernels, find_modes

FEWEST_MOVES = 20
NEARBY = 3


class MatchingMetropolis(BlockedStep):
    """Adds, deletes and exchanges pairs, one at a time, by Metropolis-Hastings.

    Each row learns in warm-up which partners to propose. If the matching belongs to a
    ``MatchedPoints`` likelihood, each chain starts in a mode found by the tuned step's search; but
    this step makes no jumps between modes.
    """

    name = "matching_metropolis"
    _state_class = StepMethodState
    default_blocked = False

    def __init__(
        self, vars: Sequence[TensorVariable], *, model: pm.Model | None = None, **options: Any
    ) -> None:
        model = pm.modelcontext(model)
        self.stats_dtypes: list[dict[str, type]] = [{}]
        self.vars = get_value_vars_from_user_vars(vars, model)
        [rv] = [model.values_to_rvs[value] for value in self.vars]
        self.matchings, self.rng = rv.owner.op.matchings, np.random.default_rng()
        logp = model.compile_fn(model.logp(), inputs=model.value_vars, on_unused_input="ignore")
        self.logp, self.names = logp.f, [value.name for value in model.value_vars]
        self.logp.trust_input = True
        graph = ModelGraph(model, model.free_RVs, {})
        readings = (Reading.of(graph, likelihood) for likelihood in model.observed_RVs)
        self.reading = next((one for one in readings if one and one.matching is rv), None)
        if self.reading:
            self._read = graph.reader(self.reading.inputs)
            compile_kernels()
        self.setup_chain(self.rng, 0, 1)

    @staticmethod
    def competence(var: TensorVariable, has_grad: bool) -> Competence:
        is_matching = isinstance(var.owner.op, PartialMatchingRV)
        return Competence.IDEAL if is_matching else Competence.INCOMPATIBLE

    def setup_chain(self, rng: Any, tune: int, draws: int) -> None:
        super().setup_chain(rng, tune, draws)
        self._warm_up_left, self._starting = tune, tune > 0
        # A row's odds of proposing each column; the last is for no partner, as index -1 is.
        self._odds = np.full(
            (self.matchings.rows, self.matchings.columns + 1), 1 / self.matchings.columns
        )
        self._odds[:, -1] = 1.0
        self._learn()

    def _learn(self) -> None:
        self._chances = self._odds / self._odds.sum(axis=1, keepdims=True)
        self._sums = self._chances.cumsum(axis=1)

    def _start(self, point: Point, reading: Reading) -> Point:
        problem, _, pose = reading.unpack(self._read(point))
        _, state = find_modes(reading, problem, pose, scratch_for(problem), self.rng, 0)
        nearest = KDTree(problem.observed.T).query(state.moved, range(1, NEARBY + 1))[1]
        np.put_along_axis(self._odds, nearest, 1.0, axis=1)
        found = reading.pack(reading.writable, state.matching[None], state.pose[None])
        return {**point, **{name: values[0, ...] for name, values in found.items()}}

    def _move(self, matching: np.ndarray) -> tuple[dict[int, int], float]:
        """New partners for one row or two, and the log ratio of the proposal's chances."""
        row, chances = int(self.rng.integers(len(matching))), self._chances
        new = int(self._sums[row].searchsorted(self.rng.random()))
        old, new = int(matching[row]), new if new < self.matchings.columns else -1
        if new == old:
            return {}, 0.0
        if new < 0 or not len(holders := np.flatnonzero(matching == new)):
            return {row: new}, math.log(chances[row, old] / chances[row, new])
        # Either row can propose an exchange, but only by asking for a column.
        other = int(holders[0])
        forward = chances[row, new] + (old >= 0) * chances[other, old]
        back = chances[other, new] + (old >= 0) * chances[row, old]
        return {row: new, other: old}, math.log(back / forward)

    def step(self, point: Point) -> tuple[Point, list[dict[str, Any]]]:
        if self._starting and self.reading:
            point = self._start(point, self.reading)
        name, self._starting = self.vars[0].name, False
        point = {**point, name: np.array(point[name], np.int16)}
        values = [np.asarray(point[value]) for value in self.names]
        current = float(self.logp(*values))
        for matching in point[name].reshape(-1, self.matchings.rows):
            for _ in range(max(2 * len(matching), FEWEST_MOVES)):
                change, hastings = self._move(matching)
                if not change:
                    continue
                rows = list(change)
                before, matching[rows] = matching[rows], list(change.values())
                proposed = float(self.logp(*values))
                if proposed - current + hastings > -self.rng.standard_exponential():
                    current = proposed
                else:
                    matching[rows] = before
            if self._warm_up_left > 0:
                self._odds[np.arange(len(matching)), matching] = 1.0
                self._learn()
        self._warm_up_left -= 1
        return point, [{}]


STEP_METHODS.append(MatchingMetropolis)
