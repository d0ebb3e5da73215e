"""What all of shapezoo's step methods share: a chain's life, and drawing in batches."""

from abc import abstractmethod
from collections import deque
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, Self

import numpy as np
from pymc.step_methods.compound import BlockedStep, StepMethodState
from pytensor.tensor import TensorVariable
from threadpoolctl import ThreadpoolController

from .graph import ModelGraph, Point

_thread_pools = cache(ThreadpoolController)


class KernelStep(BlockedStep):
    """A step that reads some inputs of one likelihood from the point, and updates those it owns.

    A call into Numba costs as much as a small sweep. So when no other step can change the inputs,
    one call makes a batch of draws, which ``step`` then hands out one at a time.
    """

    _state_class = StepMethodState
    default_tune_steps = 200
    batch = 25

    def __init__(
        self,
        vars: Sequence[TensorVariable],
        *,
        graph: ModelGraph,
        inputs: Sequence[TensorVariable],
        thin: int,
        **pymc_options: Any,
    ) -> None:
        # No statistics; but PyMC matches steps to their statistics by position.
        self.stats_dtypes: list[dict[str, type]] = [{}]
        self.vars = [graph.model.rvs_to_values[rv] for rv in vars]
        self.thin, self.rng = thin, np.random.default_rng()
        self._read = graph.reader(inputs)
        self._alone = graph.random_parents(inputs) <= set(vars)
        self.setup_chain(self.rng, 0, 1)

    @classmethod
    @abstractmethod
    def claim(cls, graph: ModelGraph, thin: int) -> Iterator[Self]:
        """Yield a step for each part of the model that this kernel can sample exactly."""

    @abstractmethod
    def load(self, inputs: list[Any], starting: bool, searching: bool) -> None:
        """Take the inputs' values: at the start of a chain, and whenever they may have changed."""

    @abstractmethod
    def advance(self, count: int, warming_up: bool) -> Point:
        """Make ``count`` draws: an array for each owned value variable, draws first."""

    def setup_chain(self, rng: Any, tune: int, draws: int) -> None:
        super().setup_chain(rng, tune, draws)
        self._warm_up_left, self._starting = tune, True
        self._pending: deque[Point] = deque()

    def step(self, point: Point) -> tuple[Point, list[dict[str, Any]]]:
        if not self._pending:
            warming_up = self._warm_up_left > 0
            count = min(self.batch if self._alone else 1, self._warm_up_left or self.batch)
            # Threads change how BLAS rounds, and a spawned process does not inherit a limit.
            with _thread_pools().limit(limits=1):
                if self._starting or not self._alone:
                    self.load(self._read(point), self._starting, self._starting and warming_up)
                draws = self.advance(count, warming_up)
            self._pending.extend(
                {name: values[draw, ...] for name, values in draws.items()} for draw in range(count)
            )
            self._warm_up_left, self._starting = max(self._warm_up_left - count, 0), False
        return {**point, **self._pending.popleft()}, [{}]
