"""Pictures of a Cox process. Each takes a result, and returns its axes."""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, Normalize
from matplotlib.dates import ConciseDateFormatter
from matplotlib.ticker import LogLocator, NullFormatter
from scipy.spatial import KDTree

from ...data import InputError
from ...geometry.compiled import Floats
from ...geometry.windows import centres
from ...plotting import ACCENT, INK, MUTED, axes_or_new, lines, literal
from .fit import Fit
from .grid import PARTS
from .results import effects

PLOT_DRAWS, REPLICATES = 500, 40
MOST_DOTS = 5000  # more would hide the map
Result = xr.DataTree | Fit


def as_fit(result: Result) -> Fit:
    return result if isinstance(result, Fit) else Fit(result, PLOT_DRAWS)


def _along(fit: Fit, ax: Axes, label: str) -> np.ndarray:
    """Label a plot over time, and return the cells' middles."""
    axis = fit.grid.axes[0]
    ax.set(xlabel=literal(axis.name), ylabel=literal(label))
    ax.set_xlim(*axis.labels(fit.grid.edges()[0][[0, -1]]))
    if axis.origin:
        ax.xaxis.set_major_formatter(ConciseDateFormatter(ax.xaxis.get_major_locator()))
    return fit.coords[axis.name]


def _map(fit: Fit, ax: Axes, values: Floats, label: str, colours: str, norm: Normalize) -> None:
    grid = fit.grid
    # On the fine grid, so that the window's outline shows.
    image = np.where(fit.window, np.kron(fit.on_grid(values), np.ones([PARTS[2]] * 2)), np.nan)
    (left, right), (bottom, top) = (edges[[0, -1]] for edges in grid.edges())
    shape = (top - bottom) / (right - left) * grid.scales[1] / grid.scales[0]
    shown = ax.imshow(
        image.T,
        cmap=colours,
        norm=norm,
        aspect=grid.scales[1] / grid.scales[0] if 0.1 < shape < 10 else "auto",
        interpolation="none",
        origin="lower",
        extent=(left, right, bottom, top),
    )
    ax.set(xlabel=literal(grid.axes[0].name), ylabel=literal(grid.axes[1].name))
    ax.ticklabel_format(useOffset=False, scilimits=(-4, 8))
    ax.locator_params(nbins=5)
    slot = ax.inset_axes((1.03, 0, 0.03 * max(shape, 1) if shape < 10 else 0.03, 1))
    bar = ax.figure.colorbar(shown, cax=slot, label=label, format="%g")
    bar.ax.tick_params(labelsize="small")
    if isinstance(norm, LogNorm):
        bar.set_ticks(LogLocator(subs=(1, 2, 5) if values.max() < 300 * values.min() else (1,)))
        bar.ax.yaxis.set_minor_formatter(NullFormatter())


def plot_intensity(idata: Result, ax: Axes | None = None, *, points: bool = True) -> Axes:
    """The posterior mean: over time with 50% and 95% bands, or as a map. And the points."""
    fit, ax = as_fit(idata), axes_or_new(ax)
    mean, label = fit.intensity.mean(axis=0), f"intensity ({fit.unit})"
    dots = fit.points[:: max(-(-len(fit.points) // MOST_DOTS), 1)]
    many = len(dots) > 500
    if len(fit.grid.axes) == 2:
        # A colour scale that fitted a nearly flat surface would turn noise into a pattern.
        low = min(max(mean.min(), mean.max() / 1e4), fit.average / 2)
        _map(fit, ax, mean, label, "YlOrRd", LogNorm(low, max(mean.max(), 2 * fit.average)))
        if points:
            size = np.clip(5000 / max(len(dots), 1), 1.4, 7)
            ax.scatter(*dots.T, s=size, color=INK, linewidths=0, rasterized=many)
        return ax
    times = _along(fit, ax, label)
    for level, alpha in ((0.95, 0.18), (0.5, 0.3)):
        ends = fit.on_grid(np.quantile(fit.intensity, [0.5 - level / 2, 0.5 + level / 2], axis=0))
        ax.fill_between(times, *ends, color=INK, alpha=alpha, lw=0, label=f"{level:.0%} band")
    ax.plot(times, fit.on_grid(mean), color=INK, label="mean")
    ax.set_ylim(-0.06 * ax.get_ylim()[1])
    if points:
        rug: dict[str, Any] = {"transform": ax.get_xaxis_transform(), "rasterized": many}
        rug |= {"color": ACCENT, "linewidth": 0.6, "alpha": min(1, 300 / max(len(dots), 1))}
        ax.vlines(fit.grid.axes[0].labels(dots[:, 0]), 0, 0.04, **rug)
    ax.legend(frameon=False, fontsize="small")
    return ax


def plot_uncertainty(idata: Result, ax: Axes | None = None) -> Axes:
    """The posterior sd of the log intensity, which is roughly the relative error."""
    fit, ax = as_fit(idata), axes_or_new(ax)
    spread, label = fit.log_intensity.std(axis=0), "sd of log intensity"
    if len(fit.grid.axes) == 2:
        _map(fit, ax, spread, label, "Purples", Normalize(0.8 * spread.min(), spread.max()))
    else:
        ax.plot(_along(fit, ax, label), fit.on_grid(spread), color=INK)
        ax.set_ylim(0)
    return ax


def plot_exceedance(
    idata: Result, ax: Axes | None = None, *, threshold: float | None = None
) -> Axes:
    """The probability that the intensity is above ``threshold``, as in :func:`exceedance`."""
    fit, ax = as_fit(idata), axes_or_new(ax)
    threshold = fit.threshold if threshold is None else threshold
    chance, label = fit.exceedance(threshold), f"P(intensity > {threshold:.3g})"
    if len(fit.grid.axes) == 2:
        _map(fit, ax, chance, label, "RdBu_r", Normalize(0, 1))
    else:
        ax.plot(_along(fit, ax, label), fit.on_grid(chance), color=INK)
        for level in (0.05, 0.95):
            ax.axhline(level, color=MUTED, linewidth=0.6, linestyle="--")
        ax.set_ylim(-0.02, 1.02)
    return ax


def plot_effects(idata: xr.DataTree, ax: Axes | None = None) -> Axes:
    """Each covariate's ratio of intensities, with its 95% interval."""
    if (table := effects(idata)).empty:
        raise InputError("this model has no covariates")
    ax, rows = axes_or_new(ax), -np.arange(len(table))
    ax.axvline(1, color=MUTED, linewidth=0.8)
    ax.hlines(rows, table["ratio_lower_95"], table["ratio_upper_95"], color=INK)
    ax.plot(table["ratio"], rows, "o", color=ACCENT)
    ax.set_yticks(rows, [literal(name) for name in table.index])
    ax.set(xlabel="ratio of intensities, for one sd or against the baseline", xscale="log")
    ax.set_ylim(rows[-1] - 0.5, 0.5)
    ax.xaxis.set_major_formatter("{x:g}")
    ax.xaxis.set_minor_formatter("{x:g}" if np.ptp(np.log10(ax.get_xlim())) < 1 else "")
    return ax


def plot_predictive(idata: Result, ax: Any = None) -> Any:
    """The data against replicates, on two axes: counts in cells, and nearest-neighbour distances.

    The second sees what the grid cannot: clustering or spacing within a cell.
    """
    fit, axes, rng = as_fit(idata), axes_or_new(ax, 2), np.random.default_rng(0)
    chosen = np.linspace(0, len(fit.intensity) - 1, REPLICATES).astype(int)
    expected = fit.intensity[chosen] * fit.exposure
    levels = np.unique(np.geomspace(1, 2 * fit.counts.max() + 2, 60).round())
    tails = [(row[:, None] >= levels).sum(axis=0) for row in (fit.counts, *rng.poisson(expected))]
    _against(axes[0], [levels] * len(tails), [np.where(tail, tail, np.nan) for tail in tails])
    axes[0].set(xlabel="count", ylabel="cells with at least that count", yscale="log")
    axes[0].locator_params(axis="x", integer=True)

    axes[1].set(xlabel=f"distance to the nearest point{fit.length_unit and ','}{fit.length_unit}")
    axes[1].set(ylabel="share of points within it")
    if len(fit.points) > 1:
        kept = len(fit.points) / fit.counts.sum()
        patterns = [fit.points, *(_scatter(fit, rng.poisson(kept * row), rng) for row in expected)]
        shares = np.linspace(0, 0.95, 96)
        scaled = [each * fit.grid.scales for each in patterns if len(each) > 1]
        found = [np.quantile(KDTree(each).query(each, [2])[0], shares) for each in scaled]
        _against(axes[1], found, [shares] * len(found))
    return axes


def _against(ax: Axes, xs: list[Any], ys: list[Any]) -> None:
    """The first line is the data's."""
    lines(ax, xs[1:], ys[1:], ACCENT, alpha=0.25, linewidth=0.8)
    ax.plot([], [], color=ACCENT, label="replicates")
    ax.plot(xs[0], ys[0], color=INK, label="observed")
    ax.legend(frameon=False, fontsize="small", loc="center right")


def _scatter(fit: Fit, counts: np.ndarray, rng: np.random.Generator) -> Floats:
    """Points placed uniformly in each cell's part of the window, and rounded as the data were."""
    grid, steps = fit.grid, np.array(fit.settings.steps)
    shares = grid.by_cell(fit.window)[fit.cells]
    parts = rng.multinomial(counts, shares / shares.sum(axis=1, keepdims=True)).ravel()
    middles = np.moveaxis(centres(grid.edges(fine=True)), -1, 0)
    points = np.column_stack([grid.by_cell(at)[fit.cells].ravel().repeat(parts) for at in middles])
    points += rng.uniform(-0.5, 0.5, points.shape) * grid.widths / PARTS[len(steps)]
    rounded = np.round((points - fit.points[0]) / np.where(steps, steps, 1)) * steps
    return np.where(steps, fit.points[0] + rounded, points)
