"""Ops by which a pseudo-likelihood can be sampled, yet refuses what it cannot give."""

from typing import Any

import pytensor.tensor as pt
from pytensor.compile.mode import optdb
from pytensor.graph import Apply, Op, node_rewriter
from pytensor.graph.rewriting.basic import in2out
from pytensor.link.numba.dispatch import numba_funcify
from pytensor.tensor import TensorVariable
from pytensor.tensor.math import Sum
from pytensor.tensor.shape import Shape


class NotGenerativeError(NotImplementedError):
    """Predictive draws or log likelihoods were asked of a model that has none."""


class Refusal(Op):
    """Has the shape and gradient of its input, but raises when it is computed.

    A sum over all its elements is the sum of the input. Around a log density, it therefore lets
    samplers have the total and keeps the pointwise terms from model comparison.
    """

    __props__ = ("reason",)

    def __init__(self, reason: str) -> None:
        self.reason = reason

    def make_node(self, hidden: Any) -> Apply:
        hidden = pt.as_tensor(hidden)
        return Apply(self, [hidden], [hidden.type()])

    def perform(self, node: Apply, inputs: Any, outputs: Any) -> None:
        raise NotGenerativeError(self.reason)

    def infer_shape(self, node: Apply, shapes: Any) -> Any:
        return shapes

    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> Any:
        return cotangents


@numba_funcify.register(Refusal)
def _refuse_to_compile(op: Refusal, **kwargs: Any) -> None:
    raise NotGenerativeError(op.reason)


class PseudoLikelihood:
    """Mixed into the Op of a random variable whose draws are refused."""

    def value_shape(self, node: Apply) -> TensorVariable:
        raise NotImplementedError


@node_rewriter([Sum])
def _allow_total(fgraph: Any, node: Apply) -> list[TensorVariable] | None:
    terms = node.inputs[0].owner
    if terms is not None and isinstance(terms.op, Refusal) and node.outputs[0].ndim == 0:
        return [node.op(terms.inputs[0])]
    return None


@node_rewriter([Shape])
def _allow_shape(fgraph: Any, node: Apply) -> list[TensorVariable] | None:
    """Drawing a model's graph finds each variable's shape by making a draw."""
    draw = node.inputs[0].owner
    if draw is not None and isinstance(draw.op, PseudoLikelihood):
        return [draw.op.value_shape(draw)]
    return None


# First of all rewrites and in every mode, because later ones drop the sum of a scalar.
optdb.register(
    "shapezoo_pseudo_likelihood",
    in2out(_allow_total, _allow_shape),
    *("fast_run", "fast_compile", "minimum_compile"),
    position=-1,
)
# PyMC runs this pass alone before it takes gradients.
optdb["canonicalize"].register("shapezoo_pseudo_likelihood_total", in2out(_allow_total))
