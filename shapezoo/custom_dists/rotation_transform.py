"""Lets NUTS sample a rotation as a free vector, whose direction alone matters."""

from typing import Any

import pytensor.tensor as pt
from pymc.logprob.transforms import Transform
from pytensor.tensor import TensorVariable

from ..geometry.rotation_draws import quaternion_rows

LOG_RADIUS_SD = 0.2


def _matrix(rows: Any) -> TensorVariable:
    return pt.stack([pt.stack(row, axis=-1) for row in rows], axis=-2)


class RotationTransform(Transform):
    """A rotation as a multiple of (cos, sin) in two dimensions, or of its quaternion in three.

    Unlike angles, these have no edge and no singular point. A uniform direction is a uniform
    rotation, so in place of a Jacobian the radius only needs a proper density of its own.
    """

    name = "rotation"
    ndim_supp = 2

    def __init__(self, dimension: int) -> None:
        self.dimension = dimension

    def forward(self, value: Any, *inputs: Any) -> TensorVariable:
        value = pt.as_tensor(value)
        if self.dimension == 2:
            return value[..., :, 0]
        (a, b, c), (d, e, f), (g, h, i) = ([value[..., r, k] for k in range(3)] for r in range(3))
        # Four times the quaternion's outer product with itself: its longest row is the safest.
        outer = _matrix(
            [
                [1 + a + e + i, h - f, c - g, d - b],
                [h - f, 1 + a - e - i, b + d, c + g],
                [c - g, b + d, 1 - a + e - i, f + h],
                [d - b, c + g, f + h, 1 - a - e + i],
            ]
        )
        longest = pt.argmax((outer**2).sum(axis=-1), axis=-1, keepdims=True)
        row = (outer * pt.eq(pt.arange(4), longest)[..., None]).sum(axis=-2)
        return row / pt.linalg.norm(row, axis=-1, keepdims=True)

    def backward(self, value: Any, *inputs: Any) -> TensorVariable:
        unit = value / pt.sqrt((value**2).sum(axis=-1, keepdims=True))
        if self.dimension == 2:
            return _matrix([[unit[..., 0], -unit[..., 1]], [unit[..., 1], unit[..., 0]]])
        return _matrix(quaternion_rows(*(unit[..., axis] for axis in range(4))))

    def log_jac_det(self, value: Any, *inputs: Any) -> TensorVariable:
        return -0.5 * (0.5 * pt.log((value**2).sum(axis=-1)) / LOG_RADIUS_SD) ** 2
