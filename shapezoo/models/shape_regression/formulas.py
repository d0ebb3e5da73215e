"""From a formula and covariates to a design whose columns are orthonormal."""

import ast
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
from formulaic import Formula, SimpleFormula
from formulaic.errors import FormulaicError
from formulaic.parser.types import Factor
from scipy.linalg import solve_triangular

from ...data import InputError
from ...data.errors import listing, quote
from ...geometry.compiled import Floats

_MATHEMATICS = ("log", "log2", "log10", "log1p", "exp", "sqrt", "abs", "sin", "cos")
_TRANSFORMS = ("I", "C", "center", "scale", "poly", "bs", "cr", "cc")
_CONTRASTS = ("Treatment", "Sum", "contr.treatment", "contr.sum")
FUNCTIONS = (*_TRANSFORMS, *_MATHEMATICS, *_CONTRASTS, *(f"np.{name}" for name in _MATHEMATICS))
_CONTEXT = {name: getattr(np, name) for name in _MATHEMATICS}
_OPERATIONS = (ast.BinOp, ast.UnaryOp, ast.Compare, ast.List, ast.Tuple, ast.keyword)
_OPERATORS = (ast.Add, ast.Sub, ast.Mult, ast.Div, ast.Pow, ast.BitAnd, ast.BitOr, ast.Load)
COLLINEAR = 1e-10


@contextmanager
def _explained(formula: str) -> Iterator[None]:
    try:
        with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
            yield
    except InputError:
        raise
    except (FormulaicError, SyntaxError, ValueError, TypeError, RecursionError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"the formula {quote(formula)} cannot be used: {cause}") from None


def _names_in(node: ast.AST) -> list[str]:
    """The covariates in an expression. Formulas come from files too, so it must be arithmetic."""
    if isinstance(node, ast.Name):
        return [node.id]
    if isinstance(node, (ast.Constant, ast.unaryop, ast.cmpop, *_OPERATORS)):
        return []
    if isinstance(node, ast.Call) and ast.unparse(node.func) in FUNCTIONS:
        return [name for part in (*node.args, *node.keywords) for name in _names_in(part)]
    if isinstance(node, _OPERATIONS):
        names = [name for part in ast.iter_child_nodes(node) for name in _names_in(part)]
        # Python's own integers and lists can grow without end.
        if names or not (isinstance(node, ast.BinOp) and isinstance(node.op, ast.Pow | ast.Mult)):
            return names
    raise InputError(
        f"a formula cannot hold {quote(ast.unparse(node) or type(node).__name__)}, only "
        f"covariates, arithmetic on them and {', '.join(_TRANSFORMS + _MATHEMATICS)}"
    )


def _covariates_of(factor: Factor) -> list[str]:
    if factor.eval_method is not Factor.EvalMethod.PYTHON:
        return [factor.expr] * (factor.eval_method is Factor.EvalMethod.LOOKUP)
    quoted = re.findall("`([^`]*)`", factor.expr)
    aliases = {f"_quoted_{index}": name for index, name in enumerate(quoted)}
    expression = factor.expr
    for alias, name in aliases.items():
        if re.search(r"""['"\\#]""", name):  # it could hide code from this check inside a string
            raise InputError(f"rename the covariate {quote(name)}: a formula cannot quote it")
        expression = expression.replace(f"`{name}`", alias)
    names = _names_in(ast.parse(expression.strip(), mode="eval").body)
    return [aliases.get(name, name) for name in names]


def parse(formula: str) -> tuple[SimpleFormula, list[str]]:
    """The formula's right side, and the covariates that it uses."""
    if not isinstance(formula, str):
        raise InputError(f"the formula must be text, such as 'age + sex', not {formula!r}")
    with _explained(formula):
        parsed = Formula(formula.strip() or "1")
        parsed = getattr(parsed, "rhs", parsed)
        if not isinstance(parsed, SimpleFormula):
            raise InputError("a formula cannot hold '|': name repeated measures with group")
        if not parsed or str(parsed[0]) != "1":
            raise InputError("the formula must keep its intercept, which is the mean form")
        factors = [factor for term in parsed for factor in term.factors]
        return parsed, list(dict.fromkeys(n for f in factors for n in _covariates_of(f)))


class Design:
    """A formula's columns, made orthonormal in their order, so that any units and powers work."""

    def __init__(self, formula: str, covariates: pd.DataFrame) -> None:
        parsed, self.variables = parse(formula)
        self.formula, self.covariates = formula, covariates[self.variables]
        with _explained(formula):
            raw = parsed.get_model_matrix(self.covariates, context=_CONTEXT, na_action="ignore")
        self._spec = raw.model_spec
        self.columns = list(raw.columns)
        self.terms = {str(term): at for term, at in self._spec.term_indices.items() if at}
        del self.terms["1"]
        values = self._finite(raw, covariates.index)
        if len(values) < len(self.columns) + 2:
            raise InputError(
                f"the formula has {len(self.columns)} columns, so it needs at least "
                f"{len(self.columns) + 2} specimens, but there are {len(values)}"
            )
        self._centre = np.r_[0, values.mean(axis=0)[1:]]
        triangle = np.linalg.qr(values - self._centre, mode="r")
        needless = np.abs(np.diag(triangle)) <= COLLINEAR * np.linalg.norm(values, axis=0)
        if needless.any():
            raise InputError(
                f"the formula's column {quote(self.columns[needless.argmax()])} is constant or "
                "follows from the columns before it: drop its term, or centre its covariate"
            )
        if lost := [str(term) for term, at in self._spec.term_indices.items() if not at]:
            raise InputError(f"the term {quote(lost[0])} has one level only: drop it")
        signs = np.diag(np.sign(np.diag(triangle)))
        self._transform = solve_triangular(triangle, signs) * len(values) ** 0.5
        self.matrix = self._orthonormal(values)

    def _orthonormal(self, values: Floats) -> Floats:
        return (values - self._centre) @ self._transform

    def _finite(self, raw: pd.DataFrame, names: Sequence[Any] | pd.Index) -> Floats:
        values = np.asarray(raw, float)
        if not np.isfinite(values).all():
            row, column = np.argwhere(~np.isfinite(values))[0]
            raise InputError(
                f"{self.columns[column]} is not a finite number for {quote(str(names[row]))}"
            )
        return values

    @property
    def levels(self) -> dict[str, list[Any]]:
        """The values of each covariate that enters as a factor."""
        wrapped = [re.match(r"C\(`?([^`,)]*)`?[,)]", name) for name in self._spec.encoder_state]
        return {
            name: sorted(column.unique().tolist())
            for name, column in self.covariates.items()
            if isinstance(name, str)
            and (column.dtype.kind != "f" or name in [match[1] for match in wrapped if match])
        }

    def at(self, covariates: pd.DataFrame) -> Floats:
        """The design's rows for new covariates."""
        if absent := [name for name in self.variables if name not in covariates]:
            raise InputError(f"the new covariates lack {listing(absent)}, which the formula uses")
        for name in self.variables:
            given, known = covariates[name], self.levels.get(name)
            if known is None and given.dtype.kind != "f":
                raise InputError(f"{name} was fitted as a number, but is now text")
            if known and (new := given[~given.isin(known)].tolist()):
                raise InputError(f"{name} was never {new[0]!r}; its levels are {listing(known)}")
        with _explained(self.formula):
            raw = self._spec.get_model_matrix(covariates[self.variables], context=_CONTEXT)
        return self._orthonormal(self._finite(raw, covariates.index))

    def averaged(self, name: str, values: Sequence[Any] | np.ndarray) -> Floats:
        """A row for each value of one covariate, averaged over the specimens' other covariates."""
        others = self.covariates.drop(columns=name).assign(**{name: values[0]})
        counts = others.value_counts(sort=False)
        kinds = counts.index.to_frame(index=False).astype(others.dtypes)
        every = kinds.loc[np.tile(kinds.index, len(values))].reset_index(drop=True)
        rows = self.at(every.assign(**{name: np.repeat(values, len(kinds))}))
        return (counts.to_numpy() / len(others)) @ rows.reshape(len(values), len(kinds), -1)

    def raw_coefficients(self, coefficients: Floats) -> Floats:
        """Coefficients (..., column, value) of the formula's own columns."""
        raw = self._transform @ coefficients
        raw[..., 0, :] -= self._centre @ raw
        return raw
