"""Updates for one positive scalar, made on its logarithm."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from numpy.random import Generator

from ..geometry.compiled import inlined, kernel
from .metropolis import accepts

LogDensity = Callable[[float, Any], float]


class PositivePrior(NamedTuple):
    """The log density ``linear x + quadratic x^2 + weight exp(rate x)`` of a logarithm x.

    That covers the log-normal, half-normal, exponential, gamma and inverse gamma families.
    """

    linear: float = 0.0
    quadratic: float = 0.0
    weight: float = 0.0
    rate: float = 0.0

    @property
    def is_gamma(self) -> bool:
        return self.rate == 1.0


class Variance(NamedTuple):
    """A Gaussian's variance from the scalar: ``max(factor * scalar**power, floor)``."""

    floor: float = 0.0
    factor: float = 1.0
    power: float = 2.0


class Residuals(NamedTuple):
    """All that Gaussian residuals say about their scale."""

    prior: PositivePrior
    variance: Variance
    number: float
    squares: float


@kernel
def log_prior(x: float, prior: PositivePrior) -> float:
    return (prior.linear + prior.quadratic * x) * x + prior.weight * math.exp(prior.rate * x)


@kernel
def variance_at(x: float, variance: Variance) -> float:
    return max(variance.factor * math.exp(variance.power * x), variance.floor)


@kernel
def _log_scale_density(x: float, given: Residuals) -> float:
    variance = variance_at(x, given.variance)
    log_likelihood = -0.5 * (given.number * math.log(variance) + given.squares / variance)
    return log_prior(x, given.prior) + log_likelihood


@inlined
def slice_sample(x: float, log_density: LogDensity, given: Any, rng: Generator) -> float:
    """Leave ``log_density`` invariant by shrinking a randomly placed interval (Neal 2003)."""
    height = log_density(x, given) - rng.standard_exponential()
    low = x - 4.0 * rng.random()
    high = low + 4.0
    for _ in range(200):
        proposal = low + (high - low) * rng.random()
        if log_density(proposal, given) > height:
            return proposal
        if proposal < x:
            low = proposal
        else:
            high = proposal
    return x


@inlined
def overrelax(x: float, log_density: LogDensity, given: Any, guess: float, rng: Generator) -> float:
    """Leave ``log_density`` invariant, mostly by reflecting x about the mode.

    Reflection undoes the random walk of a Gibbs sampler whose blocks are correlated. The search for
    the mode starts from ``guess``, which must not depend on x.
    """
    if rng.random() < 0.2:
        return slice_sample(x, log_density, given, rng)
    mode, delta = guess, 1e-3
    for _ in range(3):
        below, above = log_density(mode - delta, given), log_density(mode + delta, given)
        bend = 2 * log_density(mode, given) - below - above
        mode += min(max(0.5 * delta * (above - below) / max(bend, 1e-12), -1.0), 1.0)
    mirrored = 2 * mode - x
    return mirrored if accepts(log_density(mirrored, given) - log_density(x, given), rng) else x


@kernel
def update_scale(x: float, given: Residuals, rng: Generator) -> float:
    """Leave invariant the conditional of a log scale given its residuals."""
    variance, estimate = given.variance, given.squares / given.number
    if estimate <= 1.2 * variance.floor:  # the conditional is lopsided, so reflections would fail
        return slice_sample(x, _log_scale_density, given, rng)
    guess = math.log(estimate / variance.factor) / variance.power
    return overrelax(x, _log_scale_density, given, guess, rng)


@kernel
def update_spread(
    sd: float, prior: PositivePrior, number: float, squares: float, rng: Generator
) -> float:
    """Leave invariant the conditional of the sd of ``number`` centred Gaussian values."""
    given = Residuals(prior, Variance(0.0, 1.0, 2.0), number, squares)
    return math.exp(slice_sample(math.log(sd), _log_scale_density, given, rng))


@kernel
def update_precision(
    precision: float, prior: PositivePrior, number: float, squares: float, rng: Generator
) -> float:
    """Likewise for their precision, by a conjugate draw if its prior is a gamma."""
    if prior.rate == 1.0:
        return rng.standard_gamma(prior.linear + 0.5 * number) / (0.5 * squares - prior.weight)
    given = Residuals(prior, Variance(0.0, 1.0, -1.0), number, squares)
    return math.exp(slice_sample(math.log(precision), _log_scale_density, given, rng))


@kernel
def _log_stretch_density(x: float, given: tuple[PositivePrior, float, float, float]) -> float:
    prior, log_sd, pull, bend = given
    change = math.expm1(x)
    return log_prior(log_sd + x, prior) + change * (pull - 0.5 * bend * change)


@kernel
def stretch(sd: float, prior: PositivePrior, pull: float, bend: float, rng: Generator) -> float:
    """A factor g for an sd and its Gaussian values together, which frees them when the sd is small.

    The rest of the log density must change by ``pull (g - 1) - bend (g - 1)^2 / 2``.
    """
    return math.exp(slice_sample(0.0, _log_stretch_density, (prior, math.log(sd), pull, bend), rng))
