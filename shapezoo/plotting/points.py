"""Sets of points in the plane or in space: as dots, as a chain, or as bonded atoms."""

from typing import Any

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba_array
from mpl_toolkits.mplot3d.art3d import Line3DCollection
from scipy.spatial import KDTree

from .style import INK, axes_or_new

BLUE = "#2458a6"
LONGEST_BOND, LONGEST_LINK = 1.9, 4.5  # in angstroms: of atoms, and of successive residues


def spatial_axes(ax: Any, dimension: int) -> Any:
    """The user's axes, or new ones, for points of this dimension."""
    if dimension == 2:
        return axes_or_new(ax)
    if ax is None:
        import matplotlib.pyplot as plt

        return plt.figure(figsize=(6, 4.5), layout="constrained").add_subplot(projection="3d")
    if ax.name != "3d":
        raise ValueError("points in space need axes with projection='3d'")
    return ax


def draw_links(ax: Any, starts: np.ndarray, ends: np.ndarray, **style: Any) -> None:
    if len(starts):
        collection: Any = Line3DCollection if ax.name == "3d" else LineCollection
        look = {"colors": INK, "linewidths": 0.6, "capstyle": "round"} | style
        ax.add_collection(collection(np.stack([starts, ends], axis=1), **look))


def draw_points(
    ax: Any,
    points: np.ndarray,
    strength: np.ndarray,
    color: str,
    label: str,
    joined: str,
    ringed: bool,
) -> None:
    """Fainter where ``strength``, from 0 to 1, is low. ``joined`` is "chain", "bonds" or ""."""
    colors = to_rgba_array(color, 0.25 + 0.75 * strength.clip(0, 1))
    if joined:
        links = np.column_stack([np.arange(len(points) - 1), np.arange(1, len(points))])
        links = links[np.linalg.norm(np.diff(points, axis=0), axis=1) < LONGEST_LINK]
        if joined == "bonds":
            links = KDTree(points).query_pairs(LONGEST_BOND, output_type="ndarray")
        width = 1.6 if len(points) < 400 else 0.9
        draw_links(ax, *points[links.T], colors=colors[links].min(axis=1), linewidths=width)
    if joined != "chain":
        size = min(36, 2500 / len(points)) * (2.0 if ringed else 0.6)
        look = {"depthshade": False} if ax.name == "3d" else {}
        faces = "none" if ringed else colors
        ax.scatter(*points.T, s=size, facecolors=faces, edgecolors=colors, linewidths=1.0, **look)
    ax.plot([], [], color=color, label=label)


def frame_points(ax: Any, points: np.ndarray) -> None:
    """Equal scales and a legend; in space, no axes, and a view from where the points are widest."""
    handles = ax.get_lines()[-2:]
    corner = {"loc": "lower right", "bbox_to_anchor": (1, 1), "ncols": 2}
    names = [line.get_label() for line in handles]
    ax.legend(handles, names, frameon=False, fontsize="small", **corner)
    if ax.name != "3d":
        ax.set(xlabel="x", ylabel="y")
        ax.set_aspect("equal", adjustable="datalim")
        return
    normal, _, longest = axes = np.linalg.eigh(np.cov(points.T))[1].T
    seen = points @ axes.T
    centre = (seen.min(axis=0) + seen.max(axis=0)) / 2 @ axes
    azimuth, elevation = np.arctan2(normal[1], normal[0]), np.arcsin(normal[2].clip(-1, 1))
    right = np.array([-np.sin(azimuth), np.cos(azimuth), 0.0])
    roll = np.arctan2(longest @ np.cross(normal, right), longest @ right)
    ax.view_init(*np.degrees([elevation, azimuth, -roll]))
    reach = 0.52 * np.ptp(seen[:, 1:], axis=0).max()
    ax.set(
        **{
            f"{axis}lim": (mid - reach, mid + reach)
            for axis, mid in zip("xyz", centre, strict=True)
        }
    )
    ax.set_proj_type("ortho")
    ax.set_box_aspect((1, 1, 1), zoom=1.7)
    ax.set_axis_off()
