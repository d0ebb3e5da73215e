"""A covariance that is a weighted sum of fixed kernels, marked so that a step can find them."""

from typing import Any

import pytensor.tensor as pt
from pytensor.compile.builders import OpFromGraph
from pytensor.tensor import TensorVariable


class WeightedKernels(OpFromGraph):
    """The Op of :func:`weighted_kernels`."""


def weighted_kernels(weights: Any, kernels: Any, common: float, nugget: float) -> TensorVariable:
    """For weights (..., source) and kernels (source, n, n), the covariances (..., n, n).

    ``common`` is added to every element, and ``nugget`` to the diagonal.
    """
    inputs = [pt.as_tensor(part).astype("float64") for part in (weights, kernels, common, nugget)]
    inner = [part.type() for part in inputs]
    total = pt.tensordot(inner[0], inner[1], 1) + inner[2] + inner[3] * pt.eye(inner[1].shape[1])
    return WeightedKernels(inner, [total], inline=True)(*inputs)
