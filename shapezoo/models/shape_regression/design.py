"""From a formula and covariates to a design whose columns are orthonormal."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.linalg import solve_triangular

from ...data import InputError
from ...data.errors import listing, quote
from ...geometry.compiled import Floats
from .covariates import is_numeric, label
from .formulas import CONTEXT, ParsedFormula, explained

COLLINEAR = 1e-10
MOST_NUMBERED_LEVELS = 10


class Design:
    """A formula's columns, made orthonormal in their order, so that any units and powers work."""

    def __init__(self, formula: str, covariates: pd.DataFrame) -> None:
        self._parsed = parsed = ParsedFormula(formula)
        self.formula, self.variables = formula, parsed.variables
        self.covariates = covariates[self.variables].apply(_used_levels)
        self.factors = {
            name: _levels(self.covariates[name], name in parsed.as_factors)
            for name in self.variables
            if name in parsed.as_factors or not is_numeric(covariates[name])
        }
        with explained(formula):
            table = self._aliased(self.covariates)
            raw = parsed.terms.get_model_matrix(table, context=CONTEXT, na_action="ignore")
        self._spec, self.columns = raw.model_spec, [parsed.named(name) for name in raw.columns]
        terms = list(self._spec.term_indices.items())[1:]
        self.terms = {parsed.named(term): columns for term, columns in terms}
        values = self._finite(raw, covariates.index)
        self._centre = np.r_[0, values.mean(axis=0)[1:]]
        triangle = np.linalg.qr(values - self._centre, mode="r")
        self._check(values, triangle)
        signs = np.diag(np.sign(np.diag(triangle)))
        self._transform = solve_triangular(triangle, signs) * len(values) ** 0.5
        self.matrix = (values - self._centre) @ self._transform

    def _check(self, values: Floats, triangle: Floats) -> None:
        if lost := [term for term, columns in self.terms.items() if not columns]:
            raise InputError(f"the term {quote(lost[0])} has one level only: drop it")
        if "Intercept" in self.columns[1:]:
            raise InputError("rename the covariate 'Intercept': the mean form has that name")
        if len(values) < len(self.columns) + 2:
            raise InputError(
                f"the formula has {len(self.columns)} columns, so it needs at least "
                f"{len(self.columns) + 2} specimens, but there are {len(values)}"
            )
        needless = np.abs(np.diag(triangle)) <= COLLINEAR * np.linalg.norm(values, axis=0)
        if needless.any():
            raise InputError(
                f"the formula's column {quote(self.columns[needless.argmax()])} is constant or "
                "follows from the columns before it: drop its term, or centre its covariate"
            )

    def _aliased(self, covariates: pd.DataFrame) -> pd.DataFrame:
        aliases = [self._parsed.alias(name) for name in self.variables]
        return covariates[self.variables].set_axis(aliases, axis=1)

    def _finite(self, raw: pd.DataFrame, names: pd.Index) -> Floats:
        values = np.asarray(raw, float)
        if not np.isfinite(values).all():
            row, column = np.argwhere(~np.isfinite(values))[0]
            raise InputError(
                f"{self.columns[column]} is not a finite number for {quote(str(names[row]))}"
            )
        return values

    @property
    def levels(self) -> dict[str, list[Any]]:
        """In order, those of each factor, and of each number that takes only two values."""
        distinct = {name: self.covariates[name].unique().tolist() for name in self.variables}
        return {name: sorted(two) for name, two in distinct.items() if len(two) == 2} | self.factors

    def at(self, covariates: pd.DataFrame) -> Floats:
        """The design's rows for new covariates."""
        if absent := [name for name in self.variables if name not in covariates]:
            raise InputError(f"the new covariates lack {listing(absent)}, which the formula uses")
        table = covariates[self.variables].copy()
        for name in self.variables:
            if not is_numeric(self.covariates[name]):
                table[name] = [label(value) for value in table[name]]
            elif not is_numeric(table[name]):
                raise InputError(f"{name} was fitted as a number, but is now text")
            known = self.factors.get(name)
            if known and (new := table[name][~table[name].isin(known)].tolist()):
                raise InputError(f"{name} was never {new[0]!r}; its levels are {listing(known)}")
        with explained(self.formula):
            raw = self._spec.get_model_matrix(self._aliased(table), context=CONTEXT)
        return (self._finite(raw, covariates.index) - self._centre) @ self._transform

    def averaged(self, name: str, values: Sequence[Any] | np.ndarray) -> Floats:
        """A row for each value of one covariate, averaged over the specimens' other covariates."""
        others = self.covariates.assign(**{name: 0.0})
        counts = others.groupby(self.variables, observed=True).size()
        kinds = counts.index.to_frame(index=False)
        every = kinds.loc[np.tile(kinds.index, len(values))].reset_index(drop=True)
        rows = self.at(every.assign(**{name: np.repeat(values, len(kinds))}))
        return (counts.to_numpy() / len(others)) @ rows.reshape(len(values), len(kinds), -1)

    def raw_coefficients(self, coefficients: Floats) -> Floats:
        """Coefficients (..., column, value) of the formula's own columns."""
        raw = self._transform @ coefficients
        raw[..., 0, :] -= self._centre @ raw
        return raw


def _used_levels(column: pd.Series) -> pd.Series:
    return column.cat.remove_unused_categories() if column.dtype == "category" else column


def _levels(column: pd.Series, on_purpose: bool) -> list[Any]:
    if column.dtype == "category":
        return column.cat.categories.tolist()
    levels = sorted(column.unique().tolist())
    numbers = pd.to_numeric(pd.Series(levels), errors="coerce").notna().mean()
    if not on_purpose and len(levels) > MOST_NUMBERED_LEVELS and numbers > 0.5:
        raise InputError(
            f"{column.name} is text, but its {len(levels)} values look like numbers: make them "
            f"numbers, or write C({column.name}) for a factor"
        )
    return levels
