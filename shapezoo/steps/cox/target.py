"""The posterior of a Cox process, in coordinates that suit weak and strong data alike.

A mode with prior sd s and Fisher information I has posterior precision about 1 + I s^2, relative
to its prior's. Its coordinate is scaled by the root of that. So where the data are silent it is
non-centred, where they are decisive it is centred, and the kernel's parameters can move in both
cases (the partial centring of Papaspiliopoulos, Roberts and Sköld 2007).
"""

import math
from typing import NamedTuple

import numpy as np

from ...geometry.compiled import Floats, Integers
from ...geometry.spectral import Basis
from ..positive import PositivePrior


class Problem(NamedTuple):
    """What stays fixed while the step moves. Cells are the whole grid's, flattened.

    A state is one vector: the free kernel parameters' logs, the free linear coefficients, and the
    modes. A position is the same with the modes scaled.
    """

    basis: Basis
    counts: Floats
    offset: Floats  # log exposure plus any fixed linear terms; minus infinity outside the window
    design: Floats  # (coefficient, cell)
    linear_mean: Floats
    linear_precision: Floats
    kernel: Floats  # log amplitude and log length scale; only the fixed ones are read
    free: Integers  # which of those two are sampled
    kernel_priors: tuple[PositivePrior, ...]

    def split(self, vector: Floats) -> tuple[Floats, Floats, Floats]:
        first, second = len(self.free), len(self.free) + len(self.design)
        return vector[..., :first], vector[..., first:second], vector[..., second:]

    def kernel_at(self, vector: Floats) -> Floats:
        """The amplitude and the length scale."""
        logs = self.kernel.copy()
        logs[self.free] = vector[: len(self.free)]
        return np.exp(logs)

    def sds(self, vector: Floats) -> Floats:
        return self.basis.sds(*self.kernel_at(vector))

    def predictor(self, state: Floats) -> Floats:
        """The log of the expected counts, less the offset."""
        _, linear, modes = self.split(state)
        return linear @ self.design + self.basis.synthesise(self.sds(state) * modes)


class Target:
    """The log density of positions, for any fixed ``information`` on each mode."""

    def __init__(self, problem: Problem, information: Floats) -> None:
        self.problem, self.information = problem, information

    def shrinkage(self, vector: Floats) -> Floats:
        """Each mode's approximate posterior sd."""
        return 1 / np.sqrt(1 + self.information * self.problem.sds(vector) ** 2)

    def position(self, state: Floats) -> Floats:
        kernel, linear, modes = self.problem.split(state)
        return np.concatenate([kernel, linear, modes / self.shrinkage(state)])

    def state(self, position: Floats) -> Floats:
        kernel, linear, scaled = self.problem.split(position)
        return np.concatenate([kernel, linear, scaled * self.shrinkage(position)])

    def __call__(self, position: Floats, density: bool = True) -> tuple[float, Floats]:
        """The log density, up to a constant, and its gradient. Zero for the first if not wanted."""
        problem, basis = self.problem, self.problem.basis
        logs, linear, scaled = problem.split(position)
        amplitude, length = problem.kernel_at(position)
        sds = basis.sds(amplitude, length)
        unexplained = 1 / (1 + self.information * sds * sds)
        shrinkage = np.sqrt(unexplained)
        modes = scaled * shrinkage
        predictor = basis.synthesise(sds * modes) + linear @ problem.design
        expected = np.exp(predictor + problem.offset)
        residuals = problem.counts - expected

        pull = sds * basis.analyse(residuals)
        by_mode = pull - modes
        by_log_sd = pull * modes - (1 - unexplained) * (by_mode * modes + 1)
        # d log sd / d log length = growth - 2 decay + 2 decay / (1 + length^2 frequency)
        total, flat = by_log_sd.sum(), by_log_sd @ (1 / (1 + length**2 * basis.frequencies))
        by_kernel = np.array([total, basis.growth * total + 2 * basis.decay * (flat - total)])
        restoring = problem.linear_precision @ (problem.linear_mean - linear)
        by_linear = problem.design @ residuals + restoring
        gradient = np.concatenate([by_kernel[problem.free], by_linear, by_mode * shrinkage])

        value = 0.0
        for index, (log, prior) in enumerate(zip(logs, problem.kernel_priors, strict=True)):
            tail = prior.weight * math.exp(min(prior.rate * log, 700))
            gradient[index] += prior.linear + 2 * prior.quadratic * log + prior.rate * tail
            value += (prior.linear + prior.quadratic * log) * log + tail
        if not density:
            return 0.0, gradient
        value += problem.counts @ predictor - expected.sum() + np.log(shrinkage).sum()
        return value + 0.5 * (restoring @ (linear - problem.linear_mean) - modes @ modes), gradient
