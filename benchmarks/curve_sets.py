"""The curves that the registration studies use: bundled, a user's own, and simulated."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

import shapezoo as sz

Shape = Callable[[np.ndarray], np.ndarray]
CHECKED_TIMES = np.linspace(0.05, 0.95, 19)


def real_sets(files: Iterable[str] = ()) -> dict[str, tuple[xr.DataArray, dict[str, Any]]]:
    """Each set's curves, and the options of ``build`` that say what is registered."""
    load, velocity = sz.data.load_curves, {"derivative": 1}
    return {
        "girls' heights": (load("growth_girls"), {}),
        "boys' heights": (load("growth_boys"), {}),
        "girls' velocities": (load("growth_girls"), velocity),
        "boys' velocities": (load("growth_boys"), velocity),
        "pinch": (load("pinch"), {}),
        "hip": (load("gait_hip"), {}),
        "knee": (load("gait_knee"), {}),
    } | {Path(file).stem: (sz.data.read_curves(file), {}) for file in files}


def two_peaks(time: np.ndarray) -> np.ndarray:
    return np.exp(-50 * (time - 0.3) ** 2) + 0.8 * np.exp(-50 * (time - 0.7) ** 2)


def two_oscillations(time: np.ndarray) -> np.ndarray:
    return np.sin(4 * np.pi * time)


def six_oscillations(time: np.ndarray) -> np.ndarray:
    return np.sin(12 * np.pi * time)


class Simulated(NamedTuple):
    curves: np.ndarray
    warps: np.ndarray
    """The true centred warps at ``CHECKED_TIMES``."""
    template: np.ndarray
    """The true template there."""


def simulate(
    shape: Shape,
    seed: int,
    *,
    concentration: float,
    noise: float,
    amplitude: float = 0.0,
    curves: int = 30,
    points: int = 200,
) -> Simulated:
    """Warped copies of ``shape`` with a random level each.

    ``noise`` is measurement error, relative to the shape's standard deviation. ``amplitude`` is the
    standard deviation of a smooth random factor on each curve. The model has neither as such. A
    seed gives the same warps and amplitudes at every number of points.
    """
    rng, time, knots = np.random.default_rng(seed), np.linspace(0, 1, points), np.linspace(0, 1, 11)
    corners = np.pad(rng.dirichlet([concentration] * 10, curves).cumsum(axis=1), ((0, 0), (1, 0)))
    stage = np.array([np.interp(time, knots, row) for row in corners])
    weights, levels = rng.normal(size=(3, curves, 1)), rng.normal(size=(curves, 1))
    waves = weights[0] + np.sqrt(2) * sum(weights[k] * np.cos(k * np.pi * stage) for k in (1, 2))
    values = shape(stage) * (1 + amplitude * waves / np.sqrt(3))
    values += shape(time).std() * (0.3 * levels + noise * rng.normal(size=values.shape))

    fine = np.linspace(0, 1, 2001)
    warps = np.array([np.interp(fine, row, knots) for row in corners])
    centred = [np.interp(CHECKED_TIMES, warps.mean(axis=0), warp) for warp in warps]
    return Simulated(
        values, np.array(centred), shape(np.interp(CHECKED_TIMES, warps.mean(axis=0), fine))
    )
