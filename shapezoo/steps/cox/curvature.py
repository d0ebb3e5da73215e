"""An approximation to the posterior precision of the linear coefficients and the scaled modes.

The true one is the prior's plus J' diag(expected counts) J, for the Jacobian J of the predictor:
too large to factor. Three parts of it matter, and are cheap. The linear terms and the longest
waves, which the window's outline and empty regions tie together, get a dense block. The other
modes get its diagonal. And the few crowded cells, which would dictate the step size, enter exactly,
by Woodbury's identity.
"""

import numpy as np
from numpy.random import Generator
from scipy.linalg import cho_solve, cholesky
from scipy.sparse.linalg import LinearOperator, cg

from ...geometry.compiled import Floats
from .target import Problem, Target

MOST_DENSE, MOST_CROWDED = 320, 320
WEAK = 0.15  # information, relative to the prior's, that is not worth a dense row


def ordinary_counts(problem: Problem, expected: Floats, sds: Floats) -> Floats:
    """``expected``, less the excess in crowded cells."""
    per_cell = information(problem, np.full(len(expected), 1 / len(expected)))
    # The variance of the waves outside the dense block: if it is small, no count is too large.
    short_waves = np.sort(per_cell * sds**2)[:-MOST_DENSE].sum()
    inside = np.sort(expected[np.isfinite(problem.offset)])
    left_out = inside[:-MOST_CROWDED].max(initial=0)
    return np.minimum(expected, max(left_out, 2 * np.median(inside), 0.5 / (short_waves + 1e-300)))


def information(problem: Problem, expected: Floats) -> Floats:
    """The Fisher information on each mode's coefficient."""
    basis = problem.basis
    return basis._replace(first=basis.first**2, second=basis.second**2).analyse(expected)


class Curvature:
    """The approximation, averaged over ``states``. Its vectors leave out the kernel parameters."""

    def __init__(self, target: Target, states: Floats, expected: Floats, ordinary: Floats) -> None:
        self.problem = problem = target.problem
        self.expected, self.count = expected, len(problem.design)
        sds = np.array([problem.sds(state) for state in states])
        variances = target.sites.posterior(sds)[1]
        gains = sds * np.sqrt(variances)
        self.gain = np.sqrt(np.mean(gains**2, axis=0))
        self.prior = variances.mean(axis=0)

        strength = target.sites.information * self.gain**2 / self.prior
        long = np.argsort(-strength, kind="stable")[: min(MOST_DENSE, (strength > WEAK).sum())]
        self.dense = np.concatenate([np.arange(self.count), self.count + long])
        inside = np.flatnonzero(ordinary)
        rows = np.hstack([problem.design.T[inside], problem.basis.entries(inside, long)])
        rows *= np.sqrt(ordinary[inside])[:, None]
        scales = np.hstack([np.ones((len(states), self.count)), gains[:, long]])
        block = (rows.T @ rows) * (scales.T @ scales) / len(states)
        block[: self.count, : self.count] += problem.linear_precision
        block[self.count :, self.count :] += np.diag(self.prior[long])
        self.root, self.block_inverse = _factored(block)
        self.diagonal = np.ones(self.count + len(self.gain))
        self.diagonal[self.dense] = 0

        self.crowded = np.flatnonzero(expected > ordinary)
        self.excess = np.sqrt(expected - ordinary)[self.crowded]
        waves = problem.basis.entries(self.crowded, np.arange(len(self.gain))) * self.gain
        rows = np.hstack([problem.design.T[self.crowded], waves]) * self.excess[:, None]
        dense_rows, other_rows = rows[:, self.dense], rows * self.diagonal
        inner = dense_rows @ self.block_inverse @ dense_rows.T + other_rows @ other_rows.T
        self.inner_inverse = _factored(np.eye(len(inner)) + inner)[1]

    def _to_cells(self, vector: Floats) -> Floats:
        field = self.problem.basis.synthesise(self.gain * vector[self.count :])
        return field + vector[: self.count] @ self.problem.design

    def _from_cells(self, values: Floats) -> Floats:
        by_mode = self.gain * self.problem.basis.analyse(values)
        return np.concatenate([self.problem.design @ values, by_mode])

    def _from_crowded(self, values: Floats) -> Floats:
        cells = np.zeros(len(self.expected))
        cells[self.crowded] = self.excess * values
        return self._from_cells(cells)

    def _to_crowded(self, vector: Floats) -> Floats:
        return self.excess * self._to_cells(vector)[self.crowded]

    def _solve_ordinary(self, vector: Floats) -> Floats:
        solution = vector.copy()  # the modes are scaled so that the diagonal is one
        solution[self.dense] = self.block_inverse @ vector[self.dense]
        return solution

    def solve(self, vector: Floats) -> Floats:
        solution = self._solve_ordinary(vector)
        if len(self.crowded):
            correction = self._from_crowded(self.inner_inverse @ self._to_crowded(solution))
            solution -= self._solve_ordinary(correction)
        return solution

    def squared_norm(self, vector: Floats) -> float:
        parts = [self.diagonal * vector, vector[self.dense] @ self.root]
        if len(self.crowded):
            parts.append(self._to_crowded(vector))
        return sum(float(part @ part) for part in parts)

    def draw(self, rng: Generator) -> Floats:
        """From the centred Gaussian with this precision."""
        momentum = rng.standard_normal(len(self.diagonal))
        momentum[self.dense] = self.root @ momentum[self.dense]
        if len(self.crowded):
            momentum += self._from_crowded(rng.standard_normal(len(self.crowded)))
        return self.solve(momentum)

    def solve_closely(self, vector: Floats) -> Floats:
        """With the true precision, by conjugate gradients."""

        def product(x: Floats) -> Floats:
            linear, modes = x[: self.count], x[self.count :]
            prior = np.concatenate([self.problem.linear_precision @ linear, self.prior * modes])
            return prior + self._from_cells(self.expected * self._to_cells(x))

        shape = (len(vector),) * 2
        true, rough = (LinearOperator(shape, apply, dtype=float) for apply in (product, self.solve))
        return cg(true, vector, rtol=1e-2, maxiter=30, M=rough)[0]


def _factored(matrix: Floats) -> tuple[Floats, Floats]:
    """The Cholesky factor and the inverse, with a ridge against rounding."""
    root = cholesky(matrix + 1e-10 * np.diag(np.diag(matrix)), lower=True)
    return root, cho_solve((root, True), np.eye(len(matrix)))
