"""The matrix Fisher distribution on rotations, for PyMC."""

from typing import Any

import numpy as np
import pytensor.tensor as pt
from pymc.distributions.distribution import Continuous
from pymc.distributions.shape_utils import rv_size_is_none
from pymc.distributions.transforms import _default_transform
from pytensor.gradient import DisconnectedType, grad_not_implemented
from pytensor.graph import Apply, Op
from pytensor.link.numba.dispatch.basic import numba_njit, register_funcify_default_op_cache_key
from pytensor.link.numba.dispatch.random import numba_core_rv_funcify
from pytensor.tensor import TensorVariable
from pytensor.tensor.blockwise import Blockwise
from pytensor.tensor.random.op import RandomVariable

from ..geometry.matrix_fisher import log_normaliser_and_mean
from ..geometry.rotation_draws import draw_rotation
from .rotation_transform import RotationTransform

# PyTensor caches compiled graphs under this number: raise it when the kernels above change.
KERNEL_VERSION = 2
ROTATION_TOLERANCE = 1e-5


class LogNormaliser(Op):
    """log c(F) and its gradient. PyTensor's own SVD has wrong gradients at tied singular values."""

    __props__ = ()
    gufunc_signature = "(m,m)->(),(m,m)"

    def make_node(self, parameter: Any) -> Apply:
        parameter = pt.as_tensor(parameter).astype("float64")
        return Apply(self, [parameter], [pt.dscalar(), parameter.type()])

    def perform(self, node: Apply, inputs: Any, outputs: Any) -> None:
        log_normaliser, outputs[1][0] = log_normaliser_and_mean(np.array(inputs[0], order="C"))
        outputs[0][0] = np.asarray(log_normaliser)

    def infer_shape(self, node: Apply, shapes: Any) -> Any:
        return [(), shapes[0]]

    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> Any:
        if not isinstance(cotangents[1].type, DisconnectedType):
            return [grad_not_implemented(self, 0, inputs[0], "MatrixFisher has no Hessian")]
        return [cotangents[0] * outputs[1]]


@register_funcify_default_op_cache_key(LogNormaliser)
def _compile_log_normaliser(op: LogNormaliser, **kwargs: Any) -> Any:
    @numba_njit
    def log_normaliser(parameter: Any) -> Any:
        value, mean = log_normaliser_and_mean(parameter.copy())
        return np.array(value), mean

    return log_normaliser, KERNEL_VERSION


_log_normaliser = Blockwise(LogNormaliser())


class MatrixFisherRV(RandomVariable):
    name = "matrix_fisher"
    signature = "(m,m)->(m,m)"
    dtype = "float64"
    _print_name = ("MatrixFisher", r"\operatorname{MatrixFisher}")

    @classmethod
    def rng_fn(cls, rng: np.random.Generator, parameter: np.ndarray, size: Any) -> np.ndarray:
        if size is not None:
            parameter = np.broadcast_to(parameter, (*size, *parameter.shape[-2:]))
        matrices = np.array(parameter, float, order="C").reshape(-1, *parameter.shape[-2:])
        return np.reshape([draw_rotation(matrix, rng) for matrix in matrices], parameter.shape)


@numba_core_rv_funcify.register(MatrixFisherRV)
def _compile_draw(op: MatrixFisherRV, node: Apply) -> Any:
    @numba_njit
    def draw(rng: Any, parameter: Any) -> Any:
        return draw_rotation(parameter.copy(), rng)

    return draw, KERNEL_VERSION


def determinant(matrix: TensorVariable) -> TensorVariable:
    if matrix.type.shape[-1] == 2:
        return matrix[..., 0, 0] * matrix[..., 1, 1] - matrix[..., 0, 1] * matrix[..., 1, 0]
    first, second, third = (matrix[..., row, :] for row in range(3))
    after, before = [1, 2, 0], [2, 0, 1]
    cross = second[..., after] * third[..., before] - second[..., before] * third[..., after]
    return (first * cross).sum(axis=-1)


class MatrixFisher(Continuous):
    """Rotations R in two or three dimensions, with density exp(tr(F'R)) / c(F).

    The density is relative to the uniform distribution on rotations, which F = 0 gives. For
    F = k M, with M a rotation, the mode is M, and at large k the angle about each axis has
    variance 1 / (2 k).

    Parameters
    ----------
    F : tensor_like, (..., 2, 2) or (..., 3, 3)

    Examples
    --------
    >>> with pm.Model(coords={"specimen": range(5), "row": "xyz", "column": "xyz"}):
    ...     poses = MatrixFisher("poses", 10 * np.eye(3), dims=("specimen", "row", "column"))
    """

    rv_op = MatrixFisherRV()

    @classmethod
    def dist(cls, F: Any, **kwargs: Any) -> TensorVariable:
        F = pt.as_tensor(F).astype("float64")
        shape = F.type.shape[-2:]
        if None in shape:  # as for pm.Data; the transform has to know the dimension now
            shape = tuple(F.shape[-2:].eval(mode="FAST_COMPILE").tolist())
        if shape not in ((2, 2), (3, 3)):
            raise ValueError(f"F must end in shape (2, 2) or (3, 3), not {shape}")
        return super().dist([pt.specify_shape(F, (*F.type.shape[:-2], *shape))], **kwargs)

    def support_point(rv: Any, size: Any, F: Any) -> TensorVariable:
        batch = F.shape[:-2] if rv_size_is_none(size) else size
        identity = np.eye(F.type.shape[-1])
        return pt.full(pt.concatenate([batch, identity.shape]), identity)

    def logp(value: Any, F: Any) -> TensorVariable:
        dimension = F.type.shape[-1]
        value = pt.specify_shape(value, (*value.type.shape[:-2], dimension, dimension))
        gram = (value[..., :, None, :] * value[..., None, :, :]).sum(axis=-1)
        orthogonal = pt.all(pt.abs(gram - np.eye(dimension)) < ROTATION_TOLERANCE, axis=(-2, -1))
        log_density = (F * value).sum(axis=(-2, -1)) - _log_normaliser(F)[0]
        return pt.switch(orthogonal & (determinant(value) > 0), log_density, -np.inf)


@_default_transform.register(MatrixFisherRV)
def _rotation_transform(op: MatrixFisherRV, rv: TensorVariable) -> RotationTransform:
    return RotationTransform(rv.owner.inputs[-1].type.shape[-1])
