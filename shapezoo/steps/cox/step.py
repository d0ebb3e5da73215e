"""The step method of the Cox process: between PyMC's variables and a chain's state."""

from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np
from pytensor.tensor import TensorVariable
from pytensor.tensor.random.basic import NormalRV
from scipy.linalg import block_diag

from ...custom_dists.cox_counts import CoxCountsRV, Terms, unpack
from ...geometry.compiled import Floats
from ...geometry.spectral import Basis
from ..graph import ModelGraph, Point, parameters
from ..kernel_step import KernelStep
from .chain import Chain, dispersed
from .target import Problem

KERNEL, LINEAR = ("amplitude", "lengthscale"), ("intercept", "effects")
# Draws are large, so each should be nearly independent of the last.
TRAJECTORIES = 2


def _known_priors(graph: ModelGraph, terms: Terms) -> dict[str, Any]:
    """For each term that a chain can sample, in a state's order, what it needs of the prior."""
    modes = terms.modes
    if not (graph.is_private(modes, None) and isinstance(modes.owner.op, NormalRV)):
        return {}
    moments = graph.constants(parameters(modes))
    if moments is None or moments[0].any() or (moments[1] != 1).any():
        return {}
    known: dict[str, Any] = {name: graph.positive_prior(getattr(terms, name)) for name in KERNEL}
    for name in LINEAR:
        if (rv := getattr(terms, name)) in graph.offered:
            size = graph.point[graph.model.rvs_to_values[rv].name].size
            known[name] = graph.gaussian_prior(rv, size)
    return {name: prior for name, prior in known.items() if prior is not None} | {"modes": None}


class CoxStep(KernelStep):
    """Samples the parameters of a :class:`CoxCounts` likelihood, by Hamiltonian Monte Carlo."""

    name = "cox_process"
    batch = 10
    chain: Chain

    def __init__(
        self, vars: Sequence[TensorVariable], *, known: dict[str, Any], **options: Any
    ) -> None:
        super().__init__(vars, **options)
        self.known = known

    @classmethod
    def claim(cls, graph: ModelGraph, thin: int) -> Iterator[Self]:
        for likelihood in graph.model.observed_RVs:
            if not isinstance(likelihood.owner.op, CoxCountsRV):
                continue
            terms, basis = unpack(parameters(likelihood))
            if known := _known_priors(graph, terms):
                yield cls(
                    [getattr(terms, name) for name in known],
                    model=graph.model,
                    graph=graph,
                    inputs=[graph.model.rvs_to_values[likelihood], *terms, *basis],
                    thin=thin,
                    known=known,
                )

    def load(self, inputs: list[Any], starting: bool, searching: bool) -> None:
        terms, basis = unpack(inputs[1:])
        values = [np.ravel(getattr(terms, name)) for name in self.known]
        self.ends = np.cumsum([len(value) for value in values])[:-1]
        state = np.concatenate(values, dtype=float)
        with np.errstate(all="ignore"):
            problem = self._problem(inputs[0], terms, basis)
            state[: len(problem.free)] = problem.kernel[problem.free]
            if not starting:
                self.chain.place(problem, state)
                return
            state = dispersed(problem, state, self.rng) if searching else state
            self.chain = Chain(problem, state, self._warm_up_left * TRAJECTORIES)

    def _problem(self, observed: Floats, terms: Terms, basis: Basis) -> Problem:
        if (observed < 0).any():
            raise ValueError("the observed counts must not be negative")
        size = len(basis.first) * len(basis.second)

        def on_grid(values: Floats, outside: float = 0.0) -> Floats:
            grid = np.full((*values.shape[:-1], size), outside)
            grid[..., terms.cells] = values
            return grid

        columns = {"intercept": np.ones((1, len(observed))), "effects": terms.design.T}
        offset, rows = np.log(terms.exposure), [np.empty((0, len(observed)))]
        for name in LINEAR:
            if name in self.known:
                rows.append(columns[name])
            else:
                offset = offset + np.ravel(getattr(terms, name)) @ columns[name]
        gaussians = [self.known[name] for name in LINEAR if name in self.known]
        return Problem(
            basis=basis,
            counts=on_grid(observed),
            offset=on_grid(offset, -np.inf),
            design=on_grid(np.vstack(rows)),
            linear_mean=np.concatenate([[], *(mean for mean, _ in gaussians)]),
            linear_precision=block_diag(np.empty((0, 0)), *(each for _, each in gaussians)),
            kernel=np.log([float(getattr(terms, name)) for name in KERNEL]),
            free=np.flatnonzero([name in self.known for name in KERNEL]),
            kernel_priors=tuple(self.known[name] for name in KERNEL if name in self.known),
        )

    def advance(self, count: int, warming_up: bool) -> Point:
        move, thin = (self.chain.warm, 1) if warming_up else (self.chain.move, self.thin)
        states = []
        with np.errstate(all="ignore"):  # a trajectory that overflows is rejected
            for _ in range(count):
                for _ in range(TRAJECTORIES * thin):
                    move(self.rng)
                states.append(self.chain.state)
        parts = np.split(np.array(states), self.ends, axis=1)
        return {
            value.name: part if value.ndim else part[:, 0]
            for value, part in zip(self.vars, parts, strict=True)
        }
