"""Pictures of a matching. In all of them a is blue and b is red."""

from typing import Any, Literal

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.ticker import FuncFormatter, MaxNLocator
from scipy.spatial import KDTree

from ...data import InputError
from ...plotting import ACCENT, INK, MUTED, axes_or_new, lines, literal
from ...plotting.points import BLUE, draw_links, draw_points, frame_points, spatial_axes
from .fit import Fit
from .inputs import Molecule
from .results import best_pairs

SHADES = LinearSegmentedColormap.from_list("probability", ["#ffffff", "#e9b44c", ACCENT, INK])
ALL_NAMED, MOST_CELLS_ACROSS = 30, 300


def in_units(name: str, molecule: Molecule) -> str:
    return f"{name} ({literal(molecule.unit)})" if molecule.unit else name


def _name_ticks(axis: Any, molecule: Molecule) -> None:
    def name(position: float, _: Any) -> str:
        return literal(molecule.labels[int(position)])[:16] if 0 <= position < len(molecule) else ""

    if len(molecule) <= ALL_NAMED:
        axis.set_ticks(range(len(molecule)))
    else:
        axis.set_major_locator(MaxNLocator(8, integer=True))
    axis.set_major_formatter(FuncFormatter(name))
    wordy = max(len(str(label)) for label in molecule.labels) > 1 and 8 < len(molecule) <= ALL_NAMED
    axis.set_tick_params(labelsize="x-small", rotation=90 * (wordy and axis.axis_name == "x"))
    axis.set_label_text(f"{molecule.noun} of {literal(molecule.name)}")


def plot_probabilities(
    idata: xr.DataTree, ax: Axes | None = None, *, pose: int | None = None
) -> Axes:
    """The probability of every pair; or that given one pose."""
    fit, ax = Fit(idata), axes_or_new(ax)
    values = fit.probabilities(pose)
    for axis, length in enumerate(values.shape):  # a block shows its most probable pair
        values = np.maximum.reduceat(
            values, range(0, length, -(-length // MOST_CELLS_ACROSS)), axis
        )
    edges = (-0.5, len(fit.b) - 0.5, len(fit.a) - 0.5, -0.5)
    image = ax.imshow(
        values, SHADES, vmin=0, vmax=1, extent=edges, aspect="auto", interpolation="none"
    )
    ax.figure.colorbar(image, ax=ax, label="probability").outline.set_visible(False)
    _name_ticks(ax.yaxis, fit.a)
    _name_ticks(ax.xaxis, fit.b)
    ax.set_title("Match probabilities" + (f" in pose {pose}" if pose else ""), loc="left")
    return ax


def plot_overlay(idata: xr.DataTree, ax: Any = None, *, pose: int = 1) -> Any:
    """b laid on a, with the probable pairs joined. Points in space need 3D axes."""
    fit = Fit(idata)
    probabilities, sets = fit.probabilities(pose), (fit.a.points, fit.moved_b(pose))
    ax = spatial_axes(ax, fit.dimension)
    for side, (molecule, color) in enumerate(((fit.a, BLUE), (fit.b, ACCENT))):
        matched = probabilities.sum(axis=1 - side)
        joined = "chain" if molecule.level == "residue" else "bonds" * (molecule.level == "atom")
        draw_points(ax, sets[side], matched, color, literal(molecule.name), joined, ringed=not side)
    rows, columns = best_pairs(probabilities)
    draw_links(ax, sets[0][rows], sets[1][columns])
    frame_points(ax, np.vstack(sets))
    ax.set_title(f"Pose {pose}, weight {fit.in_pose(pose).mean():.2f}", loc="left")
    return ax


def plot_confidence(
    idata: xr.DataTree, ax: Axes | None = None, *, of: Literal["a", "b"] = "a"
) -> Axes:
    """For each point of a or of b, the probability that it has a partner, and that of its best."""
    if of not in ("a", "b"):
        raise InputError(f"of must be 'a' or 'b', not {of!r}")
    fit, ax = Fit(idata), axes_or_new(ax)
    molecule, color = (fit.a, BLUE) if of == "a" else (fit.b, ACCENT)
    probabilities = fit.probabilities() if of == "a" else fit.probabilities().T
    edges = np.arange(len(molecule) + 1) - 0.5
    for values, alpha, label in (
        (probabilities.sum(axis=1), 0.3, "any partner"),
        (probabilities.max(axis=1), 0.85, "its most probable partner"),
    ):
        ax.stairs(values, edges, fill=True, color=color, alpha=alpha, linewidth=0, label=label)
    ax.set(xlim=edges[[0, -1]], ylim=(0, 1), ylabel="probability")
    _name_ticks(ax.xaxis, molecule)
    ax.legend(frameon=False, fontsize="small", ncols=2, loc="lower right", bbox_to_anchor=(1, 1))
    return ax


def plot_scores(idata: xr.DataTree, ax: Any = None) -> Any:
    """The posteriors of the number of pairs and of their RMSD. Takes and returns a pair of axes."""
    fit, axes = Fit(idata, 500), axes_or_new(ax, 2)
    edges = np.arange(fit.counts.min() - 1, fit.counts.max() + 3) - 0.5
    shares = np.full(len(fit.counts), 1 / len(fit.counts))
    axes[0].hist(fit.counts, edges, weights=shares, color=INK, rwidth=0.85)
    axes[0].xaxis.set_major_locator(MaxNLocator(integer=True))
    axes[0].set(xlabel="number of pairs", ylabel="probability")
    some, floor = fit.counts > 1, 1e-4 * np.ptp(fit.a.points, axis=0).max()
    low, high = (fit.rmsd[some].min(), fit.rmsd[some].max()) if some.any() else (0.0, 0.0)
    bins = np.linspace(max(low - floor, 0), high + floor, 31)
    axes[1].hist(fit.rmsd[some], bins, weights=shares[some], color=INK)
    axes[1].set(xlabel=in_units("RMSD of the pairs", fit.a), ylabel="probability")
    return axes


def plot_sensitivity(sweep: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """The number of pairs under each fixed overlap, from the table of ``overlap_sensitivity``."""
    ax, first, fixed = axes_or_new(ax), sweep.iloc[0], sweep.iloc[1:]
    ax.axhspan(first["lower_95"], first["upper_95"], color=MUTED, alpha=0.3, linewidth=0)
    ax.axhline(first["match_count"], color=MUTED, label="as fitted, 95% interval")
    ax.vlines(fixed["overlap"], fixed["lower_95"], fixed["upper_95"], color=INK)
    ax.plot(fixed["overlap"], fixed["match_count"], "o-", color=INK, label="overlap fixed")
    ax.set(xlabel="overlap expected beforehand", ylabel="number of pairs", xlim=(0, 1))
    ax.legend(frameon=False, fontsize="small", loc="lower right")
    return ax


def plot_predictive(idata: xr.DataTree, ax: Axes) -> None:
    """The distance from each observed point to the nearest moved source point, and replicates'."""
    predictive = idata["posterior_predictive"].dataset["points"]
    groups = {name: node.dataset for name, node in idata.children.items()}
    posterior = groups["posterior"].sel(chain=predictive["chain"], draw=predictive["draw"])
    fit = Fit(xr.DataTree.from_dict(groups | {"posterior": posterior}), 10)
    drawn = predictive.sel(draw=fit.idata["posterior"]["draw"]).values
    replicates, share = drawn.reshape(-1, *drawn.shape[2:]), np.linspace(0, 1, len(fit.observed))
    trees = [KDTree(fit.source.points @ A.T + t) for A, t in zip(*fit.maps, strict=True)]
    for sets, color, label in (
        (replicates, ACCENT, "predicted"),
        ([fit.observed.points] * len(trees), INK, "observed"),
    ):
        gaps = [np.sort(tree.query(points)[0]) for tree, points in zip(trees, sets, strict=True)]
        lines(ax, gaps, [share] * len(gaps), color, alpha=0.25)
        ax.plot([], [], color=color, label=label)
    nearest = f"distance to the nearest {fit.source.level} of {literal(fit.source.name)}"
    ax.set(xlabel=in_units(nearest, fit.observed), ylabel=f"share of {fit.observed.noun} nearer")
    ax.set_xscale("log")
    ax.legend(frameon=False, fontsize="small", loc="upper left")
