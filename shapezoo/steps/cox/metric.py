"""A Gaussian fitted to warm-up states, whose precision is the Hamiltonian's mass matrix."""

import numpy as np
from numpy.random import Generator

from ...geometry.compiled import Floats
from .curvature import Curvature, information, ordinary_counts
from .target import Gradient, Problem, Sites, Target

NUDGE = 1e-5
# The kernel parameters' variance may exceed their inverse curvature by this much. More would
# explore them faster, but shorten every step.
MOST_WIDENING = 4.0


class Metric:
    """The kernel parameters have a covariance, and the rest follow them along ``slopes``.

    It only steers proposals: a poor fit costs time, never correctness.
    """

    def __init__(self, problem: Problem, states: Floats) -> None:
        expected = np.mean([np.exp(problem.predictor(s) + problem.offset) for s in states], axis=0)
        ordinary = ordinary_counts(problem, expected, problem.sds(states.mean(axis=0)))
        fisher = information(problem, ordinary)
        waves = np.mean([problem.sds(state) * problem.split(state)[2] for state in states], axis=0)
        score = problem.basis.analyse(problem.counts - expected) + fisher * waves
        self.sites, self.count = Sites(fisher, score), len(problem.free)
        target = Target(problem, self.sites)
        self.curvature = Curvature(target, states, expected, ordinary)

        positions = np.array([target.position(state) for state in states])
        gradient_at = Gradient(target)

        def mean_gradient(shift: Floats | float) -> Floats:
            return np.mean([gradient_at(at + shift) for at in positions], axis=0)

        gradient, count = mean_gradient(0.0), self.count
        hessian = np.zeros((count, len(gradient)))
        self.slopes = np.zeros((count, len(gradient) - count))
        for index, nudge in enumerate(NUDGE * np.eye(count, len(gradient))):
            hessian[index] = (mean_gradient(nudge) - gradient) / NUDGE
            self.slopes[index] = self.curvature.solve_closely(hessian[index, count:])
        precision = -hessian[:, :count] - hessian[:, count:] @ self.slopes.T
        self.root = _kernel_root(precision, positions[:, :count])
        self.inverse_root = np.linalg.inv(self.root)
        # The Newton step cancels most of the noise in a mean of few states.
        self.centre = positions.mean(axis=0)
        self.centre[count:] += self.curvature.solve(gradient[count:])

    def _joined(self, kernel: Floats, rest: Floats) -> Floats:
        return np.concatenate([kernel, rest + kernel @ self.slopes])

    def solve(self, gradient: Floats) -> Floats:
        by_kernel, by_rest = gradient[: self.count], gradient[self.count :]
        kernel = self.root @ ((by_kernel + self.slopes @ by_rest) @ self.root)
        return self._joined(kernel, self.curvature.solve(by_rest))

    def draw(self, rng: Generator) -> Floats:
        """A velocity."""
        return self._joined(self.root @ rng.standard_normal(self.count), self.curvature.draw(rng))

    def energy(self, velocity: Floats) -> float:
        kernel, rest = velocity[: self.count], velocity[self.count :]
        whitened = self.inverse_root @ kernel
        return 0.5 * (
            float(whitened @ whitened) + self.curvature.squared_norm(rest - kernel @ self.slopes)
        )


def _kernel_root(precision: Floats, logs: Floats) -> Floats:
    """A root of the kernel parameters' covariance, from their curvature and their spread."""
    values, vectors = np.linalg.eigh(0.5 * (precision + precision.T))
    root = vectors / np.sqrt(np.abs(values).clip(1.0))
    whitened = (logs - logs.mean(axis=0)) @ np.linalg.inv(root).T
    values, vectors = np.linalg.eigh(whitened.T @ whitened / len(logs))
    return root @ vectors * np.sqrt(values.clip(1.0, MOST_WIDENING))
