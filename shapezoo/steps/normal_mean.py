"""Gibbs sampling for the mean and standard deviation of Gaussian observations."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.random import Generator
from pytensor.tensor import TensorVariable
from pytensor.tensor.random.basic import NormalRV

from ..geometry.compiled import Floats, kernel
from .graph import ModelGraph, Point, parameters
from .kernel_step import KernelStep
from .positive import PositivePrior, Residuals, Variance, update_scale

SWEEPS = 3


class Sample(NamedTuple):
    """The observations' sufficient statistics, and the priors."""

    size: float
    average: float
    squares: float  # about the average
    prior_mean: float
    prior_precision: float
    scale_prior: PositivePrior


@kernel
def advance(sample: Sample, state: Floats, sweeps: int, draws: Floats, rng: Generator) -> None:
    """Leave the posterior of ``state`` = (mean, log sd) invariant, filling ``draws`` (draw, 2)."""
    for sweep in range(sweeps * len(draws)):
        data_precision = sample.size * math.exp(-2 * state[1])
        precision = data_precision + sample.prior_precision
        shift = data_precision * sample.average + sample.prior_precision * sample.prior_mean
        state[0] = shift / precision + rng.standard_normal() / math.sqrt(precision)
        squares = sample.squares + sample.size * (sample.average - state[0]) ** 2
        residuals = Residuals(sample.scale_prior, Variance(0.0, 1.0, 2.0), sample.size, squares)
        state[1] = update_scale(state[1], residuals, rng)
        draws[sweep // sweeps, 0], draws[sweep // sweeps, 1] = state[0], state[1]


class NormalMeanStep(KernelStep):
    """Samples the scalar mean and standard deviation of an observed ``pm.Normal``."""

    name = "normal_mean"
    batch = 200

    def __init__(self, vars: Sequence[TensorVariable], *, sample: Sample, **options: Any) -> None:
        super().__init__(vars, **options)
        self.sample = sample
        # Compile before the chains' processes start, so that they do not each do it.
        advance(sample, np.zeros(2), 0, np.empty((0, 2)), self.rng)

    @classmethod
    def claim(cls, graph: ModelGraph, thin: int) -> Iterator[Self]:
        for likelihood in graph.model.observed_RVs:
            if not isinstance(likelihood.owner.op, NormalRV):
                continue
            mean, sd = inputs = parameters(likelihood)
            mean_prior = None if mean.ndim else graph.gaussian_prior(mean, 1)
            if not (mean_prior and (scale_prior := graph.positive_prior(sd))):
                continue
            if data := graph.constants([graph.model.rvs_to_values[likelihood]]):
                values = data[0].astype(float)
                statistics = values.size, values.mean(), values.size * values.var()
                numbers = (*statistics, mean_prior[0].item(), mean_prior[1].item())
                sample = Sample._make([*map(float, numbers), scale_prior])
                yield cls(
                    inputs, model=graph.model, graph=graph, inputs=inputs, thin=thin, sample=sample
                )

    def load(self, inputs: list[Any], starting: bool, searching: bool) -> None:
        self.state = np.array([inputs[0], math.log(inputs[1])])
        if searching:
            self.state[1] += self.rng.standard_normal()

    def advance(self, count: int, warming_up: bool) -> Point:
        draws = np.empty((count, 2))
        advance(self.sample, self.state, SWEEPS * self.thin, draws, self.rng)
        return {value.name: column for value, column in zip(self.vars, draws.T, strict=True)}
