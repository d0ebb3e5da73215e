"""Exact draws from the matrix Fisher distribution, quick enough for one a specimen in each sweep.

A rotation's half-angle vector, or quaternion, x is Bingham: its density is exp(-x'Px / 2), where
any multiple of the identity can be added to P. It is drawn by rejection from the direction of a
Gaussian with precision P (Kent, Ganeiber and Mardia 2018). Every positive definite P gives exact
draws, and the one whose inverse has trace 1 gives the fewest rejections.
"""

import math
from typing import Any

import numpy as np
from numpy.random import Generator

from .compiled import Floats, kernel

# Past this, rounding swamps P's least eigenvalue. The angles then vary by under a microradian.
MOST_CONCENTRATION = 1e13


def quaternion_rows(w: Any, x: Any, y: Any, z: Any) -> tuple[tuple[Any, Any, Any], ...]:
    """The rotation matrix of a unit quaternion, for numbers and tensors alike."""
    return (
        (1 - 2 * (y * y + z * z), 2 * (x * y - w * z), 2 * (x * z + w * y)),
        (2 * (x * y + w * z), 1 - 2 * (x * x + z * z), 2 * (y * z - w * x)),
        (2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)),
    )


_compiled_rows = kernel(quaternion_rows)


@kernel
def draw_angle(along: float, across: float, rng: Generator) -> tuple[float, float]:
    """The cosine and sine of an angle with density exp(along cos + across sin)."""
    length = math.sqrt(along * along + across * across)
    if not length < 1e150:
        raise ValueError("the matrix Fisher parameter must be finite")
    least = 1 + 1 / (2 * length + math.sqrt(1 + 4 * length * length))
    squeeze = math.sqrt(least / (least + 4 * length))
    while True:
        w, white = rng.standard_normal(), rng.standard_normal()
        z = white * squeeze
        inverse = 1 / (w * w + z * z)
        energy = 0.5 * least * (w * w + white * white) * inverse
        if rng.random() < energy * math.exp(1 - energy):
            break
    cosine, sine = (w * w - z * z) * inverse, 2 * w * z * inverse
    if length < 1e-150:
        return cosine, sine
    return (along * cosine - across * sine) / length, (across * cosine + along * sine) / length


@kernel
def _above_peak(f: Floats, squares: float) -> float:
    """A close upper bound on tr(F'R), by Newton's method on the quartic whose root it is."""
    determinant = gram_squares = 0.0
    for i in range(3):
        j, k = (i + 1) % 3, (i + 2) % 3
        determinant += f[0, i] * (f[1, j] * f[2, k] - f[1, k] * f[2, j])
        gram_squares += (f[i, 0] ** 2 + f[i, 1] ** 2 + f[i, 2] ** 2) ** 2
        gram_squares += 2 * (f[i, 0] * f[j, 0] + f[i, 1] * f[j, 1] + f[i, 2] * f[j, 2]) ** 2
    x = math.sqrt(3 * squares)
    while True:
        value = ((x * x - 2 * squares) * x - 8 * determinant) * x + 2 * gram_squares - squares**2
        slope = 4 * (x * x - squares) * x - 8 * determinant
        if value <= 1e-9 * squares**2 or value < 0.05 * slope:
            return x
        x -= value / slope


@kernel
def draw_quaternion(f: Floats, rng: Generator) -> tuple[float, float, float, float]:
    """The unit quaternion of a draw in three dimensions, with parameter ``f``."""
    squares = 0.0
    for i in range(3):
        squares += f[i, 0] ** 2 + f[i, 1] ** 2 + f[i, 2] ** 2
    if not squares < 1e150:
        raise ValueError("the matrix Fisher parameter must be finite")
    gain = 2.0
    if squares > MOST_CONCENTRATION**2:
        gain *= MOST_CONCENTRATION / math.sqrt(squares)
    shift = gain * _above_peak(f, squares) + 1
    p10, p20 = gain * (f[1, 2] - f[2, 1]), gain * (f[2, 0] - f[0, 2])
    p30 = gain * (f[0, 1] - f[1, 0])
    while True:
        # P = L diag(1 / v) L', and the upper triangle u is the inverse of L'.
        v0 = 1 / (shift - gain * (f[0, 0] + f[1, 1] + f[2, 2]))
        l10, l20, l30 = p10 * v0, p20 * v0, p30 * v0
        v1 = 1 / (shift - gain * (f[0, 0] - f[1, 1] - f[2, 2]) - l10 * p10)
        p21, p31 = -gain * (f[0, 1] + f[1, 0]) - l20 * p10, -gain * (f[0, 2] + f[2, 0]) - l30 * p10
        l21, l31 = p21 * v1, p31 * v1
        v2 = 1 / (shift - gain * (f[1, 1] - f[0, 0] - f[2, 2]) - l20 * p20 - l21 * p21)
        p32 = -gain * (f[1, 2] + f[2, 1]) - l30 * p20 - l31 * p21
        l32 = p32 * v2
        v3 = 1 / (shift - gain * (f[2, 2] - f[0, 0] - f[1, 1]) - l30 * p30 - l31 * p31 - l32 * p32)
        u02, u13 = l10 * l21 - l20, l21 * l32 - l31
        u03 = l20 * l32 - l10 * u13 - l30
        trace = v0 + v1 * (1 + l10**2) + v2 * (1 + l21**2 + u02**2)
        trace += v3 * (1 + l32**2 + u13**2 + u03**2)
        if trace > 0.8:
            break
        shift -= 1 / trace - 1  # the least eigenvalue is at least 1 / trace, so it stays above 1
    s0, s1, s2, s3 = math.sqrt(v0), math.sqrt(v1), math.sqrt(v2), math.sqrt(v3)
    while True:
        e0, e1 = rng.standard_normal(), rng.standard_normal()
        e2, e3 = rng.standard_normal(), rng.standard_normal()
        z = s3 * e3
        y = s2 * e2 - l32 * z
        x = s1 * e1 - l21 * y - l31 * z
        w = s0 * e0 - l10 * x - l20 * y - l30 * z
        inverse = 1 / (w * w + x * x + y * y + z * z)
        energy = 0.5 * (e0 * e0 + e1 * e1 + e2 * e2 + e3 * e3) * inverse
        if rng.random() < 0.25 * energy * energy * math.exp(2 - energy):
            unit = math.sqrt(inverse)
            return w * unit, x * unit, y * unit, z * unit


@kernel
def draw_rotations(parameters: Floats, rotations: Floats, turns: Floats, rng: Generator) -> None:
    """Draw for each of ``parameters`` (m, m, n), into ``rotations`` (m, m, n).

    ``turns`` gets the same draws as rows of (cos, sin) or of quaternions.
    """
    if len(parameters) == 2:
        for i in range(len(turns)):
            along = parameters[0, 0, i] + parameters[1, 1, i]
            cosine, sine = draw_angle(along, parameters[1, 0, i] - parameters[0, 1, i], rng)
            turns[i, 0] = rotations[0, 0, i] = rotations[1, 1, i] = cosine
            turns[i, 1] = rotations[1, 0, i] = sine
            rotations[0, 1, i] = -sine
        return
    parameter = np.empty((3, 3))
    for i in range(len(turns)):
        for row in range(3):
            for column in range(3):
                parameter[row, column] = parameters[row, column, i]
        w, x, y, z = draw_quaternion(parameter, rng)
        turns[i, 0], turns[i, 1], turns[i, 2], turns[i, 3] = w, x, y, z
        for row, values in enumerate(_compiled_rows(w, x, y, z)):
            rotations[row, 0, i], rotations[row, 1, i], rotations[row, 2, i] = values


@kernel
def draw_rotation(parameter: Floats, rng: Generator) -> Floats:
    """One draw, for a contiguous ``parameter`` (m, m)."""
    size = len(parameter)
    rotation, turn = np.empty((size, size, 1)), np.empty((1, 4))
    draw_rotations(parameter.reshape(size, size, 1), rotation, turn, rng)
    return rotation.reshape(size, size)
