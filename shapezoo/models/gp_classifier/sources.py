"""A source of features, and its kernel between fitted cases and new ones."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ...data import InputError
from ...data.errors import listing, quote
from ...geometry.compiled import Floats
from ...geometry.covariance import correlation, squared_distances
from .encoding import UNNAMED, Encoding, as_frame, finite_numbers

SOLE_SOURCE = "features"
KINDS = ("rbf", "matern", "linear", "precomputed")
ROUNDING = 1e-2  # of a precomputed kernel, relative to its largest eigenvalue or element


def tables_of(features: Any) -> dict[str, pd.DataFrame]:
    """A table for each source, all with the same rows."""
    named = features if isinstance(features, Mapping) else {SOLE_SOURCE: features}
    tables = {str(name): as_frame(table, quote(str(name))) for name, table in named.items()}
    if not tables:
        raise InputError("there are no features")
    first = min(tables, key=lambda name: tables[name].index.name == UNNAMED)
    rows = tables[first].index
    for name, table in tables.items():
        if len(table) != len(rows):
            raise InputError(f"{quote(first)} has {len(rows)} rows, but {quote(name)} {len(table)}")
    return {name: in_order(table, rows, quote(name)) for name, table in tables.items()}


def in_order[Rows: (pd.DataFrame, pd.Series)](table: Rows, rows: pd.Index, what: str) -> Rows:
    """Match rows by name if both sides have names, and by position if either has none."""
    names = table.index
    if UNNAMED in (names.name, rows.name) or names.equals(rows):
        return table.set_axis(rows)
    shuffled = names.is_unique and rows.is_unique and bool(rows.isin(names).all())
    # A default index against a shuffle of itself could be meant either way.
    counted = any(side.equals(pd.RangeIndex(len(side))) for side in (names, rows))
    if shuffled == counted:
        raise InputError(
            f"the rows of {what} are named {listing(names)}, but the features' {listing(rows)}: "
            "sort both by their index, or to match them by position, reset the index"
        )
    return table.loc[rows] if shuffled else table.set_axis(rows)


def by_case(kernel: pd.DataFrame, cases: list[str]) -> pd.DataFrame:
    """A precomputed kernel with its columns in the fitted cases' order, if they name those."""
    named = len(set(cases)) == len(cases) and set(cases) <= set(kernel.columns)
    numbered = kernel.columns.tolist() == [str(at) for at in range(kernel.shape[1])]
    return kernel[[*cases, *kernel.columns.drop(cases)]] if named and not numbered else kernel


@dataclass(frozen=True)
class Source:
    name: str
    kind: str
    """One of KINDS, or "custom"."""
    encoding: Encoding | None
    """None for a precomputed kernel."""
    values: Floats
    """The fitted cases' encoded features, or their precomputed kernel."""
    cases: list[str]

    @classmethod
    def learn(cls, name: str, kind: str, table: pd.DataFrame, standardise: bool) -> "Source":
        cases = [str(case) for case in table.index]
        if kind != "precomputed":
            encoding = Encoding.learn(table, quote(name), standardise)
            return cls(name, kind, encoding, encoding.encode(table, quote(name)), cases)
        matrix = finite_numbers(by_case(table, cases), quote(name))
        square = matrix.shape[0] == matrix.shape[1]
        if not square or np.abs(matrix - matrix.T).max() > ROUNDING * np.abs(matrix).max():
            raise InputError(f"the kernel {quote(name)} must be square and symmetric")
        variances = np.linalg.eigvalsh(matrix := 0.5 * (matrix + matrix.T))
        if variances[0] < -ROUNDING * variances[-1]:
            raise InputError(
                f"the kernel {quote(name)} is not positive semidefinite; is it a distance matrix?"
            )
        return cls(name, kind, None, matrix, cases)

    @cached_property
    def squares(self) -> Floats:
        """Squared distances between the fitted cases."""
        squares = squared_distances(self.values, self.values)
        np.fill_diagonal(squares, 0)
        return squares

    @cached_property
    def spacing(self) -> float:
        """The median distance between two different cases, which is the unit of lengthscales."""
        apart = self.squares[self.squares > 1e-12 * self.squares.max()]
        return float(np.sqrt(np.median(apart))) if len(apart) else 1.0

    def encode(self, table: pd.DataFrame) -> Floats:
        if self.encoding is not None:
            return self.encoding.encode(table, quote(self.name))
        fitted, matrix = (
            len(self.values),
            finite_numbers(by_case(table, self.cases), quote(self.name)),
        )
        if matrix.shape[1] not in (fitted, fitted + 1):
            raise InputError(
                f"the kernel {quote(self.name)} needs a column for each of the {fitted} fitted "
                f"cases, and perhaps one more for the new case itself, not {matrix.shape[1]}"
            )
        return matrix

    def _raw_kernel(self, new: Floats) -> tuple[Floats, Floats]:
        """Of new cases with the fitted ones, and with themselves."""
        fitted = len(self.values)
        if self.kind == "precomputed":
            usual = np.full(len(new), np.diagonal(self.values).mean())
            return new[:, :fitted], new[:, fitted] if new.shape[1] > fitted else usual
        if self.kind == "linear":
            return new @ self.values.T, (new**2).sum(axis=1)
        squares = self.squares if new is self.values else squared_distances(new, self.values)
        return correlation(self.kind, squares / self.spacing**2), np.ones(len(new))

    @cached_property
    def _spectrum(self) -> tuple[Floats, float, Floats, Floats]:
        """The kernel's row means; and once centred, its mean variance, eigenvalues and vectors."""
        raw = self._raw_kernel(self.values)[0]
        means = raw.mean(axis=0)
        variances, vectors = np.linalg.eigh(raw - means - means[:, None] + means.mean())
        # Negative eigenvalues show how much of the positive ones is rounding too.
        kept = variances > max(-2 * variances[0], 1e-11 * np.abs(raw).max() * len(raw))
        typical = variances[kept].sum() / len(raw) or 1.0
        return means, typical, variances[kept] / typical, vectors[:, kept]

    @property
    def kernel(self) -> Floats:
        """Centred, and scaled to a mean variance of 1, so that sources' weights are comparable."""
        _, _, variances, vectors = self._spectrum
        return (vectors * variances) @ vectors.T

    def kernel_at(self, new: Floats) -> tuple[Floats, Floats]:
        """``kernel`` of encoded new cases with the fitted ones, and with themselves."""
        (means, typical, _, vectors), (cross, own) = self._spectrum, self._raw_kernel(new)
        level = cross.mean(axis=1)
        cross = (cross - means - level[:, None] + means.mean()) @ vectors @ vectors.T
        return cross / typical, (own - 2 * level + means.mean()) / typical
