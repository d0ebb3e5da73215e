"""The step method for latent functions over several fixed kernels."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np
from pytensor.tensor import TensorVariable

from ...custom_dists.weighted_kernels import WeightedKernels
from ...geometry.covariance import principal_factor
from ..graph import ModelGraph, Point, parameters
from ..kernel_step import KernelStep
from ..positive import PositivePrior
from .labels import classifications
from .mixture import Mixture, Position, transition

DURATION = 3.5  # long, because a weight wanders between mattering and not
REFITS = (0.3, 0.6)  # as shares of the warm-up


def weighted_parts(
    graph: ModelGraph, latent: TensorVariable
) -> tuple[TensorVariable, PositivePrior, list[Any]] | None:
    """The weights, their prior and the fixed parts, if nothing else about the prior is random."""
    mean, covariance = parameters(latent)
    if not (covariance.owner and isinstance(covariance.owner.op, WeightedKernels)):
        return None
    weights, *fixed = covariance.owner.inputs
    prior = graph.positive_prior(weights, latent.ndim)
    values = graph.constants([mean, *fixed])
    return (weights, prior, values) if prior and values else None


class MixtureStep(KernelStep):
    """Samples latent functions behind class labels, and the weights of their kernels."""

    name = "kernel_mixture"

    def __init__(self, vars: Sequence[TensorVariable], *, mixture: Mixture, **options: Any) -> None:
        super().__init__(vars, **options)
        self.mixture = mixture
        # Compile before the chains' processes start, so that they do not each do it.
        self.load(self._read(options["graph"].point), True, False)
        self._sweep(0.0, 1e-9)

    @classmethod
    def claim(cls, graph: ModelGraph, thin: int) -> Iterator[Self]:
        for latent, likelihood in classifications(graph):
            if not (parts := weighted_parts(graph, latent)):
                continue
            weights, prior, (mean, kernels, common, nugget) = parts
            shape = graph.point[graph.model.rvs_to_values[latent].name].shape
            bases = [*map(principal_factor, kernels), np.full((1, shape[-1]), math.sqrt(common))]
            mixture = Mixture(
                bases=np.ascontiguousarray(np.vstack(bases)),
                source=np.repeat(np.arange(len(bases)), [len(basis) for basis in bases]),
                mean=np.array(np.broadcast_to(mean, shape), float, order="C", ndmin=2),
                nugget_sd=math.sqrt(nugget),
                labels=likelihood.labels,
                prior=prior,
            )
            variables = [latent, weights]
            options: dict[str, Any] = {
                "graph": graph,
                "inputs": variables,
                "thin": thin,
                "mixture": mixture,
            }
            yield cls(variables, model=graph.model, **options)

    def setup_chain(self, rng: Any, tune: int, draws: int) -> None:
        super().setup_chain(rng, tune, draws)
        self.tune_sweeps = tune * self.thin

    def load(self, inputs: list[Any], starting: bool, searching: bool) -> None:
        """The latent functions start from the prior, and the weights low, where steps are easy."""
        self.shapes, functions = [part.shape for part in inputs], len(self.mixture.mean)
        log_weights = np.log(inputs[1]).reshape(functions, -1)
        log_weights -= searching * self.rng.uniform(0, 3, log_weights.shape)
        white = self.rng.standard_normal((functions, sum(self.mixture.bases.shape)))
        self.position, self.latent = Position(white, log_weights), self.mixture.mean.copy()
        self.sds, self.size = np.ones(log_weights.size), 0.05
        self.history: list[Any] = []

    def _sweep(self, gain: float, duration: float) -> None:
        self.position, self.latent, self.size = transition(
            self.mixture, self.position, self.latent, self.sds, self.size, duration, gain, self.rng
        )

    def _tuning_sweep(self) -> None:
        self._sweep(0.04 + 2 / (len(self.history) + 3), DURATION)
        self.history.append(self.position.log_weights.ravel())
        if (count := len(self.history)) in [
            max(int(part * self.tune_sweeps), 20) for part in REFITS
        ]:
            self.sds = np.sqrt(0.9 * np.var(self.history[count // 3 :], axis=0) + 0.1 * self.sds**2)

    def advance(self, count: int, warming_up: bool) -> Point:
        latents, log_weights = (np.empty((count, *shape)) for shape in self.shapes)
        for draw in range(count):
            for _ in range(self.thin):
                if warming_up:
                    self._tuning_sweep()
                else:
                    self._sweep(0.0, DURATION)
            latents[draw] = self.latent.reshape(self.shapes[0])
            log_weights[draw] = self.position.log_weights.reshape(self.shapes[1])
        return {self.vars[0].name: latents, self.vars[1].name: log_weights}
