"""Ops by which a pseudo-likelihood can be sampled, yet refuses what it cannot give."""

from typing import Any

import pytensor.tensor as pt
from pytensor.graph import Apply, Op, node_rewriter
from pytensor.link.numba.dispatch import numba_funcify
from pytensor.tensor import TensorVariable
from pytensor.tensor.math import Sum
from pytensor.tensor.rewriting.basic import register_canonicalize, register_useless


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


@register_useless
@register_canonicalize("fast_compile")
@node_rewriter([Sum])
def allow_total(fgraph: Any, node: Apply) -> list[TensorVariable] | None:
    terms = node.inputs[0].owner
    if terms is not None and isinstance(terms.op, Refusal) and node.outputs[0].ndim == 0:
        return [node.op(terms.inputs[0])]
    return None
