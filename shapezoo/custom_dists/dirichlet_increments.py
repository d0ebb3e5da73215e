"""The prior on piecewise-linear time warps of Cheng, Dryden and Huang (2016)."""

from typing import Any

import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.distribution import SymbolicRandomVariable
from pymc.distributions.multivariate import SimplexContinuous
from pymc.distributions.shape_utils import get_support_shape_1d, rv_size_is_none
from pymc.pytensorf import normalize_rng_param
from pytensor.tensor import TensorVariable
from pytensor.tensor.random.utils import normalize_size_param

STATED_SEGMENTS = 10


def _dirichlet_parameters(concentration: TensorVariable, widths: TensorVariable) -> TensorVariable:
    return STATED_SEGMENTS * concentration[..., None] * widths


class DirichletIncrementsRV(SymbolicRandomVariable):
    name = "dirichlet_increments"
    extended_signature = "[rng],[size],(),(k)->[rng],(k)"
    _print_name = ("DirichletIncrements", r"\operatorname{DirichletIncrements}")

    @classmethod
    def rv_op(cls, concentration: Any, widths: Any, *, size: Any = None, rng: Any = None) -> Any:
        concentration, widths = pt.as_tensor(concentration), pt.as_tensor(widths)
        rng, size = normalize_rng_param(rng), normalize_size_param(size)
        next_rng, draws = pt.random.dirichlet(
            _dirichlet_parameters(concentration, widths), size=size, rng=rng, return_next_rng=True
        )
        inputs = [rng, size, concentration, widths]
        return cls(inputs=inputs, outputs=[next_rng, draws])(*inputs)


class DirichletIncrements(SimplexContinuous):
    """The rises of a random piecewise-linear warp of [0, 1] over equal segments.

    The K increments are Dirichlet(10 a / K). Stating ``a`` for ten segments makes it mean the same
    at every K: at a knot t the warp has mean t and variance t (1 - t) / (10 a + 1).

    Parameters
    ----------
    concentration : tensor_like of float
        ``a``, positive, of any batch shape. Large values keep the warp near the identity.
    segments : int, optional
        K. By default, the length of the last of ``dims``, ``shape`` or ``observed``.

    Examples
    --------
    >>> with pm.Model():
    ...     increments = DirichletIncrements("increments", 25.0, shape=(3, 10))
    ...     warped_time = DirichletIncrements.warp(increments, [0.25, 0.5])  # shape (3, 2)
    """

    rv_type = DirichletIncrementsRV
    rv_op = DirichletIncrementsRV.rv_op

    def __new__(cls, name: str, concentration: Any, segments: Any = None, **kwargs: Any) -> Any:
        if segments is None:
            segments = get_support_shape_1d(
                None, dims=kwargs.get("dims"), observed=kwargs.get("observed")
            )
        return super().__new__(cls, name, concentration, segments, **kwargs)

    @classmethod
    def dist(cls, concentration: Any, segments: Any = None, **kwargs: Any) -> TensorVariable:
        segments = get_support_shape_1d(segments, shape=kwargs.get("shape"))
        if segments is None:
            raise ValueError("DirichletIncrements needs `segments`, `shape` or `dims`.")
        concentration = pt.as_tensor(concentration).astype("float64")
        return super().dist([concentration, pt.ones((segments,)) / segments], **kwargs)

    def support_point(rv: Any, size: Any, concentration: Any, widths: Any) -> TensorVariable:
        batch = concentration.shape if rv_size_is_none(size) else size
        return pt.full(pt.concatenate([batch, widths.shape[-1:]]), widths)

    def logp(value: Any, concentration: Any, widths: Any) -> TensorVariable:
        return pm.Dirichlet.logp(value, _dirichlet_parameters(concentration, widths))

    @staticmethod
    def warp(increments: Any, time: Any, curve: Any = None) -> TensorVariable:
        """Evaluate warps at ``time``, a vector in [0, 1].

        ``increments`` of shape (..., segment) give (..., time). With ``curve``, a vector of row
        numbers as long as ``time``, each time is warped by its own row, giving (time,).
        """
        increments, time = pt.as_tensor(increments), pt.as_tensor(time)
        segments = increments.shape[-1]
        segment = pt.clip(pt.floor(time * segments), 0, segments - 1).astype("int64")
        index = (..., segment) if curve is None else (curve, segment)
        remaining = segment + 1 - time * segments
        return increments.cumsum(axis=-1)[index] - remaining * increments[index]
