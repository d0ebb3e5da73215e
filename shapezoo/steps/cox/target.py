"""The posterior of a Cox process, in coordinates that suit weak and strong data alike.

A mode with prior sd s and Fisher information I has posterior precision about 1 + I s^2, relative
to its prior's. Its coordinate is standardised by that approximate posterior. So where the data are
silent it is non-centred, where they are decisive it is centred, and the kernel's parameters can
move in both cases (the partial centring of Papaspiliopoulos, Roberts and Sköld 2007).
"""

from typing import NamedTuple

import numpy as np

from ...geometry.compiled import Floats, Integers
from ...geometry.spectral import Basis
from ..positive import PositivePrior


class Problem(NamedTuple):
    """What stays fixed while the step moves. Cells are the whole grid's, flattened.

    A state is one vector: the free kernel parameters' logs, the free linear coefficients, and the
    modes. A position is the same with the modes standardised.
    """

    basis: Basis
    counts: Floats
    offset: Floats  # log exposure plus any fixed linear terms; minus infinity outside the window
    design: Floats  # (coefficient, cell)
    linear_mean: Floats
    linear_precision: Floats
    kernel: Floats  # log amplitude and log lengthscale; only the fixed ones are read
    free: Integers  # which of those two are sampled
    kernel_priors: tuple[PositivePrior, ...]

    def split(self, vector: Floats) -> tuple[Floats, Floats, Floats]:
        first, second = len(self.free), len(self.free) + len(self.design)
        return vector[..., :first], vector[..., first:second], vector[..., second:]

    def kernel_at(self, vector: Floats) -> Floats:
        """The amplitude and the lengthscale."""
        logs = self.kernel.copy()
        logs[self.free] = vector[: len(self.free)]
        return np.exp(logs)

    def sds(self, vector: Floats) -> Floats:
        return self.basis.sds(*self.kernel_at(vector))

    def predictor(self, state: Floats) -> Floats:
        """The log of the expected counts, less the offset."""
        _, linear, modes = self.split(state)
        return linear @ self.design + self.basis.synthesise(self.sds(state) * modes)


class Sites(NamedTuple):
    """A Gaussian stand-in for the likelihood of each mode's coefficient w: b w - I w^2 / 2."""

    information: Floats  # I
    score: Floats  # b

    def posterior(self, sds: Floats) -> tuple[Floats, Floats]:
        """The mean and the variance that they imply for each mode."""
        variance = 1 / (1 + self.information * sds * sds)
        return sds * self.score * variance, variance


class Target:
    """The log density of positions. It is exact for any fixed ``sites``."""

    def __init__(self, problem: Problem, sites: Sites) -> None:
        self.problem, self.sites = problem, sites

    def position(self, state: Floats) -> Floats:
        kernel, linear, modes = self.problem.split(state)
        mean, variance = self.sites.posterior(self.problem.sds(state))
        return np.concatenate([kernel, linear, (modes - mean) / np.sqrt(variance)])

    def state(self, position: Floats) -> Floats:
        kernel, linear, scaled = self.problem.split(position)
        mean, variance = self.sites.posterior(self.problem.sds(position))
        return np.concatenate([kernel, linear, mean + scaled * np.sqrt(variance)])

    def log_density(self, position: Floats) -> float:
        """Up to a constant."""
        problem, sds = self.problem, self.problem.sds(position)
        logs, linear, scaled = problem.split(position)
        mean, variance = self.sites.posterior(sds)
        modes, departure = mean + scaled * np.sqrt(variance), linear - problem.linear_mean
        predictor = linear @ problem.design + problem.basis.synthesise(sds * modes)
        value = problem.counts @ predictor - np.exp(predictor + problem.offset).sum()
        value -= 0.5 * (departure @ problem.linear_precision @ departure + modes @ modes)
        for log, prior in zip(logs, problem.kernel_priors, strict=True):
            value += (prior.linear + prior.quadratic * log) * log
            value += prior.weight * np.exp(prior.rate * log)
        return value + 0.5 * np.log(variance).sum()


class Gradient:
    """That of a :class:`Target`'s log density.

    Single precision halves its cost, and is harmless along a trajectory: any fixed force leaves
    the proposal reversible, and the accept step uses the density itself.
    """

    def __init__(self, target: Target, precision: type = np.float64) -> None:
        self.problem = problem = target.problem
        basis, self.precision = problem.basis, precision
        # Lengths become relative to the longest wave, so that no choice of units can overflow.
        self.unit = float(basis.frequencies[1]) ** -0.5
        weights, frequencies = (
            basis.weights * self.unit**basis.growth,
            basis.frequencies * self.unit**2,
        )
        arrays = basis.first, basis.second, weights, frequencies
        rounded = [array.astype(precision) for array in arrays]
        self.basis = Basis._make([*rounded, float(basis.growth), float(basis.decay)])
        self.sites = Sites._make(array.astype(precision) for array in target.sites)
        self.counts: Floats = problem.counts.astype(precision)
        self.offset: Floats = problem.offset.astype(precision)
        self.design: Floats = problem.design.astype(precision)

    def __call__(self, position: Floats) -> Floats:
        problem, basis = self.problem, self.basis
        logs, linear, scaled = problem.split(position)
        amplitude, length = (problem.kernel_at(position) / (1, self.unit)).astype(self.precision)
        sds = basis.sds(amplitude, length)
        mean, variance = self.sites.posterior(sds)
        shrinkage = np.sqrt(variance)
        modes = mean + scaled.astype(self.precision) * shrinkage
        offset = self.offset + linear.astype(self.precision) @ self.design
        residuals = self.counts - np.exp(basis.synthesise(sds * modes) + offset)

        pull = sds * basis.analyse(residuals)
        by_mode = pull - modes
        by_log_sd = pull * modes + by_mode * mean * variance
        by_log_sd -= (1 - variance) * (by_mode * modes + 1)
        # d log sd / d log length = growth - 2 decay + 2 decay / (1 + length^2 frequency)
        total, flat = by_log_sd.sum(), by_log_sd @ (1 / (1 + length**2 * basis.frequencies))
        by_kernel = np.array([total, basis.growth * total + 2 * basis.decay * (flat - total)])
        restoring = problem.linear_precision @ (problem.linear_mean - linear)
        by_linear = self.design @ residuals + restoring
        gradient = np.concatenate([by_kernel[problem.free], by_linear, by_mode * shrinkage])
        for index, (log, prior) in enumerate(zip(logs, problem.kernel_priors, strict=True)):
            tail = prior.weight * prior.rate * np.exp(prior.rate * log)
            gradient[index] += prior.linear + 2 * prior.quadratic * log + tail
        return gradient
