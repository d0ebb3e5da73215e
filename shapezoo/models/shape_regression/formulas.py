"""Reading a formula. It may come from a saved file, so only arithmetic is let through.

Every covariate gets a plain alias, and every expression is rebuilt from its checked syntax tree.
So what formulaic evaluates holds none of the user's text, apart from string constants.
"""

import ast
import math
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from typing import Any

import numpy as np
from formulaic import Formula, SimpleFormula
from formulaic.errors import DataMismatchWarning, FormulaicError
from formulaic.parser.algos import tokenize
from formulaic.parser.types import Factor, Term

from ...data import InputError
from ...data.errors import quote

_MATHEMATICS = ("log", "log2", "log10", "log1p", "exp", "sqrt", "abs", "sin", "cos")
_TRANSFORMS = ("I", "C", "center", "scale", "poly", "bs", "cr", "cc")
_CONTRASTS = ("Treatment", "Sum", "contr.treatment", "contr.sum")
FUNCTIONS = (*_TRANSFORMS, *_MATHEMATICS, *_CONTRASTS, *(f"np.{name}" for name in _MATHEMATICS))
CONTEXT = {name: getattr(np, name) for name in _MATHEMATICS}
_ARITHMETIC = ast.Add | ast.Sub | ast.Mult | ast.Div | ast.Pow | ast.Mod | ast.FloorDiv
_PLAIN = ast.UnaryOp | ast.Compare | ast.List | ast.Tuple | ast.keyword | ast.Constant
_PARTS = ast.unaryop | ast.cmpop | ast.operator | ast.Load
_POWER_HINT = "write a power as I(age**2)"


@contextmanager
def explained(formula: str) -> Iterator[None]:
    try:
        with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
            warnings.simplefilter("error", DataMismatchWarning)
            yield
    except InputError:
        raise
    except (FormulaicError, SyntaxError, ValueError, TypeError, RuntimeError, Warning) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"the formula {quote(formula)} cannot be used: {cause}") from None


class ParsedFormula(ast.NodeTransformer):
    """A formula's ``terms`` over aliases, and the ``variables`` that those stand for."""

    def __init__(self, text: str) -> None:
        if not isinstance(text, str):
            raise InputError(f"the formula must be text, such as 'age + sex', not {text!r}")
        self._names: list[str] = []
        self.as_factors: set[str] = set()
        """The covariates that are wrapped in C()."""
        with explained(text):
            plain = re.sub("`([^`]*)`", lambda quoted: f" {self.alias(quoted[1])} ", text)
            left, _, right = plain.rpartition("~")
            self.response = self.named(left.strip())
            parsed = self._parsed(right.strip() or "1")
            self.terms = SimpleFormula([Term(map(self._checked, term.factors)) for term in parsed])
        aliases = dict.fromkeys(re.findall(r"_v\d+_", str(self.terms)))
        self.variables = [self.named(alias) for alias in aliases]

    def alias(self, name: str) -> str:
        if re.fullmatch(r"_v\d+_", name) and int(name[2:-1]) < len(self._names):
            return name
        self._names += [name] * (name not in self._names)
        return f"_v{self._names.index(name)}_"

    def named(self, text: object) -> str:
        """With the covariates' own names in place of their aliases, and whole numbers as such."""
        text = re.sub(r"(?<=[-+*/%] )(\d+)\.0\b|\b(\d+)\.0(?= [-+*/%])", r"\1\2", str(text))
        names = {f"_v{index}_": name for index, name in enumerate(self._names)}
        return re.sub(r"_v\d+_", lambda alias: names.get(alias[0], alias[0]), text)

    def _parsed(self, text: str) -> SimpleFormula:
        for token, following in pairwise(map(str, tokenize(text))):
            if following in ("^", "**") and token != ")":
                raise InputError(f"in a formula, {following} crosses terms: {_POWER_HINT}")
        if not isinstance(parsed := Formula(text), SimpleFormula):
            raise InputError("a formula cannot hold '|': name repeated measures with group")
        if not parsed or str(parsed[0]) != "1":
            raise InputError("the formula must keep its intercept, which is the mean form")
        return parsed

    def _checked(self, factor: Factor) -> Factor:
        if factor.eval_method is Factor.EvalMethod.LOOKUP:
            return Factor(self.alias(factor.expr), eval_method="lookup")
        if factor.eval_method is Factor.EvalMethod.LITERAL and factor.expr == "1":
            return factor
        tree = self.visit(ast.parse(factor.expr.strip(), mode="eval").body)
        # formulaic would look inside string constants for backticks.
        if "`" in (expression := ast.unparse(tree)):
            raise self._refusal(tree)
        return Factor(expression, eval_method="python")

    def _refusal(self, node: ast.AST, hint: str = "") -> InputError:
        allowed = f"only covariates, arithmetic and {', '.join(_TRANSFORMS + _MATHEMATICS)}"
        shown = quote(self.named(ast.unparse(node)))
        return InputError(f"a formula cannot hold {shown}: {hint or allowed}")

    def generic_visit(self, node: ast.AST) -> Any:
        if not isinstance(node, _PLAIN | _PARTS):
            raise self._refusal(node)
        return super().generic_visit(node)

    def visit_Name(self, node: ast.Name) -> ast.AST:
        return node if node.id in _CONTRASTS else ast.Name(self.alias(node.id))

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        if ast.unparse(node) == "np.pi":
            return ast.Constant(math.pi)
        if ast.unparse(node) in _CONTRASTS:
            return node
        raise self._refusal(node, "put a name with dots between backticks")

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        if not isinstance(node.op, _ARITHMETIC | ast.BitAnd | ast.BitOr):
            raise self._refusal(node, _POWER_HINT * isinstance(node.op, ast.BitXor))
        # Whole numbers can make integers, strings and lists grow without end; floats cannot.
        for side in (node.left, node.right):
            if isinstance(side, ast.Constant) and isinstance(side.value, int):
                side.value = float(side.value)
        return ast.BinOp(self.visit(node.left), node.op, self.visit(node.right))

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if (function := ast.unparse(node.func)) not in FUNCTIONS:
            raise self._refusal(node)
        arguments, keywords = [*map(self.visit, node.args)], [*map(self.visit, node.keywords)]
        if function == "C" and arguments and isinstance(arguments[0], ast.Name):
            self.as_factors.add(self.named(arguments[0].id))
        # These bases would otherwise hold the intercept.
        if function in ("cr", "cc") and "constraints" not in [part.arg for part in keywords]:
            keywords.append(ast.keyword("constraints", ast.Constant("center")))
        return ast.Call(node.func, arguments, keywords)
