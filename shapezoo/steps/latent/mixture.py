"""Hamiltonian Monte Carlo for latent functions whose covariances are weighted sums of kernels.

Each kernel is factored once, as B'B. Class c's latent function is then sum_s sqrt(w_cs) B_s' u_cs
with standard normal u, and no step needs a factorisation. The coefficients' Gaussian motion is a
rotation, solved exactly, so that the many which the data say nothing about cost no accuracy.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from ...geometry.compiled import Floats, Integers, kernel
from ...geometry.small_matrices import cross, product
from ..metropolis import accepts, adapted
from ..positive import PositivePrior, log_prior

MOST_STEPS = 200


class Mixture(NamedTuple):
    bases: Floats  # (coefficient, observation): the factors of all sources, then the common one
    source: Integers  # (coefficient,): each one's; the common one's is past the last
    mean: Floats  # (function, observation)
    nugget_sd: float
    labels: Integers
    prior: PositivePrior


class Position(NamedTuple):
    """Also a velocity or a force."""

    white: Floats  # (function, coefficient + observation): the coefficients, then the nugget's
    log_weights: Floats  # (function, source)


@kernel
def _evaluate(model: Mixture, at: Position, latent: Floats, force: Position) -> float:
    """The log density apart from the coefficients' prior. Fills in its gradient, and ``latent``."""
    (functions, sources), (count, observations) = at.log_weights.shape, model.bases.shape
    roots, scaled, total = np.ones((functions, sources + 1)), np.zeros((functions, count)), 0.0
    for c in range(functions):
        for s in range(sources):
            x, prior = at.log_weights[c, s], model.prior
            roots[c, s], total = math.exp(0.5 * x), total + log_prior(x, prior)
            slope = prior.weight * prior.rate * math.exp(prior.rate * x)
            force.log_weights[c, s] = prior.linear + 2 * prior.quadratic * x + slope
        for j in range(count):
            scaled[c, j] = roots[c, model.source[j]] * at.white[c, j]
    pull = product(scaled, model.bases)
    # One function is the second class's against a first that stays at zero.
    first = int(functions == 1)
    for i in range(observations):
        peak = 0.0 if first else -math.inf
        for c in range(functions):
            latent[c, i] = pull[c, i] + model.mean[c, i] + model.nugget_sd * at.white[c, count + i]
            peak = max(peak, latent[c, i])
        mass = math.exp(-peak) if first else 0.0
        for c in range(functions):
            pull[c, i] = math.exp(latent[c, i] - peak)
            mass += pull[c, i]
        own = model.labels[i] - first
        total += (latent[own, i] if own >= 0 else 0.0) - peak - math.log(mass)
        for c in range(functions):
            pull[c, i] = (c == own) - pull[c, i] / mass
            force.white[c, count + i] = model.nugget_sd * pull[c, i]
    along = cross(pull, model.bases)
    for c in range(functions):
        for j in range(count):
            s = model.source[j]
            force.white[c, j] = roots[c, s] * along[c, j]
            if s < sources:
                force.log_weights[c, s] += 0.5 * scaled[c, j] * along[c, j]
    return total


@kernel
def _kick(velocity: Floats, force: Floats, size: float) -> float:
    """Returns the gain in kinetic energy."""
    gain = 0.0
    for index in range(len(velocity)):
        gain += force[index] * (velocity[index] + 0.5 * size * force[index])
        velocity[index] += size * force[index]
    return size * gain


@kernel
def _trajectory(
    model: Mixture, at: Position, latent: Floats, sds: Floats, size: float, steps: int,
    rng: Generator,
) -> float:  # fmt: skip
    """Move ``at`` to a Hamiltonian proposal, and return its log acceptance ratio."""
    force = Position(np.zeros(at.white.shape), np.zeros(at.log_weights.shape))
    white, log_weights = at.white.ravel(), at.log_weights.ravel()
    white_force, weight_force = force.white.ravel(), force.log_weights.ravel()
    speed, weight_speed = np.zeros(len(white)), np.zeros(len(sds))
    for velocity in (speed, weight_speed):
        for index in range(len(velocity)):
            velocity[index] = rng.standard_normal()
    cosine, sine, log_ratio = math.cos(size), math.sin(size), 0.0
    for step in range(steps + 1):
        log_density = _evaluate(model, at, latent, force)
        for index in range(len(sds)):
            weight_force[index] *= sds[index]
        kick = size if 0 < step < steps else size / 2
        log_ratio -= _kick(speed, white_force, kick) + _kick(weight_speed, weight_force, kick)
        if step == steps:
            return log_ratio + log_density
        if step == 0:
            log_ratio -= log_density
        for index in range(len(white)):
            turned = cosine * white[index] + sine * speed[index]
            white[index], speed[index] = turned, cosine * speed[index] - sine * white[index]
        for index in range(len(sds)):
            log_weights[index] += size * sds[index] * weight_speed[index]
    return math.nan


@kernel
def transition(
    model: Mixture, at: Position, latent: Floats, sds: Floats, size: float, duration: float,
    gain: float, rng: Generator,
) -> tuple[Position, Floats, float]:  # fmt: skip
    """Leave the posterior invariant. Returns the new position, latent functions and step size.

    ``sds`` scales the motion of the log weights, and ``gain`` the step size's adaptation.
    """
    moved, moved_latent = Position(at.white.copy(), at.log_weights.copy()), latent.copy()
    steps = min(math.ceil(duration * (0.6 + 0.8 * rng.random()) / size), MOST_STEPS)
    # Shorter steps now and then get a chain out of the stiff region of large weights.
    jittered = size * (1.1 - 0.6 * rng.random() ** 2)
    log_ratio = _trajectory(model, moved, moved_latent, sds, jittered, steps, rng)
    size = min(adapted(size, log_ratio, 0.8, gain), 0.7)
    return (moved, moved_latent, size) if accepts(log_ratio, rng) else (at, latent, size)
