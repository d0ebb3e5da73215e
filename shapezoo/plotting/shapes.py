"""Landmark configurations, in a plane or in three dimensions."""

from typing import Any

import numpy as np
from matplotlib.collections import LineCollection
from mpl_toolkits.mplot3d.art3d import Line3DCollection
from scipy.special import chdtri

from ..geometry import thin_plate_spline
from .bands import MOST_VECTOR_POINTS
from .style import MUTED

GRID_CELLS, GRID_STEPS = 18, 4


def paths(ax: Any, points: Any, color: Any, **style: Any) -> None:
    """Draw each of ``points`` (path, vertex, 2 or 3)."""
    if len(points):
        solid = np.shape(points[0])[-1] == 3
        style["rasterized"] = sum(map(len, points)) > MOST_VECTOR_POINTS
        drawn = (Line3DCollection if solid else LineCollection)(points, colors=color, **style)
        (ax.add_collection3d if solid else ax.add_collection)(drawn)
        ax.autoscale_view()


def configuration(
    ax: Any, shape: np.ndarray, edges: np.ndarray, color: Any, label: str | None = None
) -> None:
    """Draw landmarks (landmark, 2 or 3), and the ``edges`` (edge, 2) between them."""
    paths(ax, shape[edges], color, linewidth=0.8, alpha=0.7)
    size = float(np.clip(26 / len(shape) ** 0.5, 1.4, 3.0))
    ax.plot(*shape.T, "o", color=color, markersize=size, markeredgewidth=0, label=label)


def ellipses(ax: Any, draws: np.ndarray, color: Any) -> None:
    """Outline each landmark's Gaussian 95% region, from ``draws`` (draw, landmark, 2 or 3).

    An ellipsoid is drawn as its three principal sections.
    """
    mean, dimension = draws.mean(axis=0), draws.shape[2]
    centred = (draws - mean).swapaxes(0, 1)
    variances, axes = np.linalg.eigh(centred.mT @ centred / len(draws))
    radii = (axes * np.sqrt(chdtri(dimension, 0.05) * variances.clip(0))[:, None]).mT
    angles = np.linspace(0, 2 * np.pi, 21)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    sections = [[0, 1], [1, 2], [0, 2]][: 2 * dimension - 3]
    rings = [mean[:, None] + circle @ radii[:, section] for section in sections]
    paths(ax, np.concatenate(rings), color, linewidth=0.7)


def arrows(ax: Any, start: np.ndarray, end: np.ndarray, colors: Any) -> None:
    if start.shape[1] == 3:
        ax.quiver(*start.T, *(end - start).T, colors=[*colors, *np.repeat(colors, 2, axis=0)])
    else:
        lengths = {"angles": "xy", "scale_units": "xy", "scale": 1}
        ax.quiver(*start.T, *(end - start).T, color=colors, width=0.004, zorder=3, **lengths)
    ax.plot(*end.T, linestyle="none")  # arrows alone do not widen the limits


def deformation_grid(ax: Any, source: np.ndarray, target: np.ndarray, shown: list[int]) -> None:
    """Draw a square grid over ``source`` as the thin-plate spline to ``target`` bends it.

    In three dimensions, the grid is the section through the centroid along the first two axes
    ``shown``.
    """
    plane = source[:, shown[:2]]
    cell = np.ptp(plane, axis=0).max() / (GRID_CELLS - 2)
    ticks = [
        (np.arange(cells * GRID_STEPS + 1) / GRID_STEPS - cells / 2) * cell + middle
        for cells, middle in zip(
            np.ceil(np.ptp(plane, axis=0) / cell).astype(int) + 2,
            (plane.min(axis=0) + plane.max(axis=0)) / 2,
            strict=True,
        )
    ]
    mesh = np.tile(source.mean(axis=0), (len(ticks[0]), len(ticks[1]), 1))
    mesh[..., shown[:2]] = np.stack(np.meshgrid(*ticks, indexing="ij"), axis=-1)
    bent = thin_plate_spline(source, target)(mesh)[..., shown]
    paths(ax, [*bent[::GRID_STEPS], *bent.swapaxes(0, 1)[::GRID_STEPS]], MUTED, linewidth=0.5)
