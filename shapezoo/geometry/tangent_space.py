"""The changes of a landmark configuration that neither move nor turn it."""

from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from .compiled import Floats


def pose_generators(dimension: int, scale: bool) -> Floats:
    """The G (generator, m, m) for which ``shape @ G`` starts to turn, or to enlarge, a shape."""
    axes = np.eye(dimension)
    turns = [np.outer(a, b) - np.outer(b, a) for a, b in combinations(axes, 2)]
    return np.array(turns + [axes] * scale)


class TangentSpace(NamedTuple):
    """An orthonormal basis of the centred B with M'B symmetric, for a centred reference M.

    With ``scale``, also tr(M'B) = 0. Configurations are flattened. The basis is the last rows of
    ``I - reflectors @ mixers``, a product of a few reflections, so it takes linear time and memory.
    """

    reflectors: Any
    """(value, constraint)"""
    mixers: Any
    """(constraint, value)"""

    @classmethod
    def at(cls, reference: Floats, scale: bool) -> "TangentSpace":
        landmarks, dimension = reference.shape
        moves = np.tile(np.eye(dimension), landmarks)
        turns = (reference @ pose_generators(dimension, scale)).reshape(-1, reference.size)
        normals = np.vstack([moves, turns])
        reflectors, mixers = np.zeros(normals.T.shape), np.zeros(normals.shape)
        for index, normal in enumerate(normals):
            mirror = normal - normal @ mixers.T @ reflectors.T
            mirror[:index] = 0
            mirror[index] += np.copysign(np.linalg.norm(mirror), mirror[index])
            reflectors[:, index] = mirror / np.linalg.norm(mirror)
            unit = reflectors[:, index]
            mixers[index] = 2 * (unit - unit @ reflectors @ mixers)
        return cls(reflectors, mixers)

    @property
    def size(self) -> int:
        return len(self.reflectors) - len(self.mixers)

    @property
    def normals(self) -> Floats:
        """(constraint, value): the orthonormal directions left out, the m translations first."""
        count = len(self.mixers)
        return np.eye(*self.mixers.shape) - self.reflectors[:count] @ self.mixers

    def expand(self, coordinates: Floats) -> Floats:
        """From (..., direction) to (..., value)."""
        count = len(self.mixers)
        values = -(coordinates @ self.reflectors[count:]) @ self.mixers
        values[..., count:] += coordinates
        return values

    def reduce(self, values: Floats) -> Floats:
        """From (..., value) to the (..., direction) of their projection."""
        count = len(self.mixers)
        return values[..., count:] - (values @ self.mixers.T) @ self.reflectors[count:].T
