"""The PyMC step for a matching, with its pose and noise."""

import functools
from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np
from numpy.random import Generator
from pytensor.tensor import TensorVariable

from ...geometry.compiled import Floats
from ..graph import ModelGraph, Point
from ..kernel_step import KernelStep
from .reading import Reading
from .search import Search
from .state import Modes, PosePrior, Problem, Scratch, State, scratch_for
from .sweep import advance, room_for

# Between draws, by whether the matching is ordered and whether its main mode has rivals.
SWEEPS = {(True, False): 1, (True, True): 2, (False, False): 2, (False, True): 6}
MOST_ZEAL = 6


def find_modes(
    reading: Reading, problem: Problem, pose: Floats, scratch: Scratch, rng: Generator, draws: int
) -> tuple[Modes, State]:
    """Search over every part of the pose that is random, whichever sampler has it.

    A long run searches harder, since more draws alone would not make up for a missed mode.
    """
    zeal = min(max(draws // 1000, 1), MOST_ZEAL)
    return Search(problem, reading.prior(reading.random, pose), pose, scratch, rng).run(zeal)


class MatchingStep(KernelStep):
    """Samples the matching under ``MatchedPoints`` or ``ProcrustesPoints``.

    It also takes the noise, the rotation, the translation, the scale and the strain, each provided
    that its prior is of a known family with fixed parameters and that nothing else depends on it.
    Each chain starts with a search for modes of its own.
    """

    name = "matching"
    default_tune_steps = 50

    def __init__(self, vars: Sequence[TensorVariable], *, reading: Reading, **options: Any) -> None:
        super().__init__(vars, **options)
        self.reading, problem = reading, reading.problem
        cost = 10 * len(problem.source) if problem.ordered else problem.affinity.size // 4
        # Small enough for the progress bar and Ctrl-C to stay responsive.
        self.batch = min(max(1_000_000 // (cost * self.thin), 1), 250)
        compile_kernels()

    @classmethod
    def claim(cls, graph: ModelGraph, thin: int) -> Iterator[Self]:
        for likelihood in graph.model.observed_RVs:
            if (reading := Reading.of(graph, likelihood)) and reading.has_matching:
                owned = [reading.matching, *(reading.parts[name] for name in reading.owned)]
                options = {"graph": graph, "inputs": reading.inputs, "thin": thin}
                yield cls(owned, model=graph.model, reading=reading, **options)

    def setup_chain(self, rng: Any, tune: int, draws: int) -> None:
        super().setup_chain(rng, tune, draws)
        self.length = draws * self.thin

    def load(self, inputs: list[Any], starting: bool, searching: bool) -> None:
        reading = self.reading
        self.problem, matching, pose = reading.unpack(inputs)
        self.state = State(matching, pose, np.empty_like(self.problem.source))
        self.written = reading.owned
        if starting:
            self.scratch = scratch_for(self.problem)
            self.modes, found = find_modes(
                reading, self.problem, pose, self.scratch, self.rng, self.length
            )
            self.sweeps = self.thin * SWEEPS[self.problem.ordered, self.modes.jump_rate == 1]
            if searching:  # the other samplers' parts start in the mode too
                self.state, self.written = found, reading.writable
        self.prior = reading.prior(reading.owned, self.state.pose)

    def advance(self, count: int, warming_up: bool) -> Point:
        state, trail = self.state, room_for(self.state, count)
        spare = State._make(map(np.empty_like, state))
        known = self.problem, self.prior, self.modes
        advance(*known, state, spare, self.sweeps, trail, self.scratch, self.rng)
        return self.reading.pack(self.written, trail.matching, trail.pose)


@functools.cache
def compile_kernels() -> None:
    """Run a tiny problem before the chains' processes start, so that they do not each compile."""
    points, rng = np.eye(4, 3), np.random.default_rng(0)
    problem = Problem(
        points,
        points.T.copy(),
        3,
        np.zeros((4, 4)),
        np.full(4, -1),
        np.zeros(5),
        True,
        1.0,
        0.0,
        1.0,
        False,
        0.0,
    )
    scalars = np.tile([0.0, -1.0, 0.0, 0.0], (3, 1))
    prior = PosePrior(
        True, np.zeros((3, 3)), np.zeros(3), 1.0, np.arange(3) < 1, scalars, np.zeros((1, 3, 3))
    )
    scratch = scratch_for(problem)
    modes, state = Search(problem, prior, np.zeros(15), scratch, rng).run()
    advance(problem, prior, modes, state, state, 0, room_for(state, 0), scratch, rng)
