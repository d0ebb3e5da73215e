"""Pictures of a shape regression.

Forms are shown in the specimens' usual pose if they share one, and otherwise on their principal
axes. For landmarks in three dimensions, ``view`` is "xy", "xz", "yz" or "3d".
"""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib.colors import to_rgba
from scipy.special import chdtri

from ...data import InputError
from ...data.errors import listing
from ...geometry import procrustes
from ...geometry.compiled import Floats
from ...plotting import ACCENT, INK, MUTED, axes_or_new, lines, literal, ramp
from ...plotting.shapes import arrows, deformation_grid, ellipses, paths
from .fit import Fit
from .views import MOST_LEVELS, Canvas, Series, View, magnification

PLOT_DRAWS = 250  # of each chain
REPLICATES, MOST_REPLICATED = 20, 500


def as_fit(result: xr.DataTree | Fit) -> Fit:
    return result if isinstance(result, Fit) else Fit(result, PLOT_DRAWS)


def plot_shapes(
    idata: xr.DataTree | Fit,
    ax: Any = None,
    *,
    covariate: str | None = None,
    values: Any = None,
    view: View = None,
) -> Any:
    """The mean form at ``values`` of a covariate, with each landmark's 95% credible ellipse.

    By default, at a low, middle and high value of the formula's first covariate, or at its levels.
    The other covariates are averaged over.
    """
    fit = as_fit(idata)
    canvas, series = Canvas(fit, ax, view), Series.of(fit, covariate, values)
    for index, color in enumerate(ramp(len(series.labels))):
        canvas.draw(series.forms[:, index].mean(axis=0), color, series.labels[index])
        ellipses(canvas.ax, canvas.seen(series.forms[:, index]), color)
    return canvas.finish(series.covariate)


def _clearly_moves(changes: Floats) -> np.ndarray:
    """Whether each landmark's 95% region for its change leaves out zero."""
    mean = changes.mean(axis=0)
    centred = (changes - mean).swapaxes(0, 1)
    precision = np.linalg.pinv(centred.mT @ centred / len(changes), hermitian=True)
    return np.vecdot(mean, np.matvec(precision, mean)) > chdtri(mean.shape[1], 0.05)


def plot_displacements(
    idata: xr.DataTree | Fit,
    ax: Any = None,
    *,
    covariate: str | None = None,
    values: Any = None,
    view: View = None,
    magnify: float | None = None,
) -> Any:
    """Arrows from the mean form at the first of ``values`` to that at the last.

    An arrow is grey if its 95% region includes no movement. Small changes are magnified by
    default, and the title says how much.
    """
    fit = as_fit(idata)
    canvas, series = Canvas(fit, ax, view), Series.of(fit, covariate, values).ends()
    start, changes = series.forms[:, 0].mean(axis=0), series.forms[:, 1] - series.forms[:, 0]
    magnify = magnification(start, changes.mean(axis=0), magnify)
    canvas.draw(start, INK)
    colors = [to_rgba(ACCENT if clear else MUTED) for clear in _clearly_moves(changes)]
    end = start + magnify * changes.mean(axis=0)
    arrows(canvas.ax, canvas.seen(start), canvas.seen(end), colors)
    return canvas.finish(series.title, magnify)


def plot_grid(
    idata: xr.DataTree | Fit,
    ax: Any = None,
    *,
    covariate: str | None = None,
    values: Any = None,
    view: View = None,
    magnify: float | None = None,
) -> Any:
    """The change of :func:`plot_displacements`, as a thin-plate spline bends a square grid."""
    fit = as_fit(idata)
    canvas, series = Canvas(fit, ax, view), Series.of(fit, covariate, values).ends()
    start, end = series.forms.mean(axis=0)
    magnify = magnification(start, end - start, magnify)
    end = start + magnify * (end - start)
    deformation_grid(canvas.ax, start @ canvas.turn, end @ canvas.turn, canvas.shown)
    canvas.draw(end, INK)
    return canvas.finish(series.title, magnify)


def _component(fit: Fit, number: int) -> str:
    percent = fit.superimposed[0].percent_variance
    if number not in percent["component"]:
        raise InputError(f"the components are numbered from 1 to {len(percent)}, not {number}")
    return f"PC {number} ({float(percent.sel(component=number)):.0f}% of variance)"


def plot_scores(
    idata: xr.DataTree | Fit,
    ax: Any = None,
    *,
    covariate: str | None = None,
    components: tuple[int, int] = (1, 2),
) -> Any:
    """The aligned specimens on two principal components, coloured by any of their covariates."""
    fit, ax = as_fit(idata), axes_or_new(ax)
    table, covariate = fit.specimens.covariates, covariate or next(iter(fit.design.variables), None)
    ax.set(xlabel=_component(fit, components[0]), ylabel=_component(fit, components[1]))
    scores = fit.superimposed[0].scores.sel(component=list(components)).values
    look = {"s": min(18, 400 / len(table) ** 0.5), "linewidths": 0, "rasterized": len(table) > 2000}
    if covariate is None:
        ax.scatter(*scores.T, color=INK, **look)
    elif covariate not in table:
        raise InputError(f"the covariates are {listing(table.columns)}, not {covariate!r}")
    elif (column := table[covariate]).dtype.kind == "f":
        drawn = ax.scatter(*scores.T, c=column, cmap="viridis", plotnonfinite=True, **look)
        ax.figure.colorbar(drawn, ax=ax, label=literal(covariate))
    else:
        levels = sorted(column.value_counts().index[:MOST_LEVELS])
        for level, color in zip(levels, ramp(len(levels)), strict=True):
            ax.scatter(*scores[column == level].T, color=color, label=literal(level), **look)
        if (rest := ~column.isin(levels)).any():
            ax.scatter(*scores[rest].T, color=MUTED, label="other", **look)
        ax.legend(title=literal(covariate), frameon=False, fontsize="small")
    ax.set_aspect("equal", adjustable="datalim")
    return ax


def plot_mode(
    idata: xr.DataTree | Fit, ax: Any = None, *, component: int = 1, view: View = None
) -> Any:
    """The forms two standard deviations either way along a principal component."""
    fit = as_fit(idata)
    canvas, (analysis, turn) = Canvas(fit, ax, view), fit.superimposed
    title, at = _component(fit, component), {"component": component}
    change = 2 * float(analysis.scores.sel(at).std()) * analysis.modes.sel(at).values
    low, high = ((analysis.mean.values + sign * change) @ turn for sign in (-1, 1))
    paths(canvas.ax, canvas.seen(np.stack([low, high], axis=1)), MUTED, linewidth=0.6)
    for shape, color, label in zip((low, high), ramp(2), ("-2 sd", "+2 sd"), strict=True):
        canvas.draw(shape, color, label)
    return canvas.finish(title)


def plot_predictive(idata: xr.DataTree | Fit, ax: Any = None) -> Any:
    """How far specimens lie from their fitted forms, and in how many ways, against replicates.

    It draws on two axes.
    """
    fit, axes = as_fit(idata), axes_or_new(ax, 2)
    kept = slice(None, None, -(-len(fit.filled) // MOST_REPLICATED))
    design, scale = fit.constant("design")[kept], fit.settings.scale
    groups = np.arange(len(design))
    if fit.settings.group:
        labels = fit.specimens.covariates[fit.settings.group][kept]
        groups = np.unique(labels.to_numpy(), return_inverse=True)[1]

    def departures(shapes: Floats) -> tuple[Floats, Floats]:
        fitted = procrustes(shapes, scale=scale)
        aligned = fitted.aligned.values.reshape(len(shapes), -1) / np.linalg.norm(fitted.mean)
        residuals = aligned - design @ np.linalg.lstsq(design, aligned)[0]
        spreads = np.linalg.svd(residuals, compute_uv=False) / len(shapes) ** 0.5
        rank = min(len(shapes) - design.shape[1], fit.space.size, 40)
        return np.sort(np.linalg.norm(residuals, axis=1)), spreads[:rank]

    rng, coefficients = np.random.default_rng(0), fit.draws("coefficients")
    draws = np.linspace(0, len(coefficients) - 1, REPLICATES).astype(int)
    means = fit.reference + fit.shaped(design @ coefficients[draws])
    replicates = [departures(shapes) for shapes in means + fit.deviations(draws, groups, rng)]
    for panel, (ax, observed) in enumerate(zip(axes, departures(fit.filled[kept]), strict=True)):
        ranks = np.arange(len(observed)) + 1
        lines(ax, [ranks] * REPLICATES, [both[panel] for both in replicates], ACCENT, alpha=0.25)
        ax.plot([], [], color=ACCENT, label="predicted")
        ax.plot(ranks, observed, color=INK, label="observed")
        ax.legend(frameon=False, fontsize="small")
    axes[0].set(xlabel="specimen, in order", ylabel="distance from fit (centroid sizes)")
    axes[1].set(xlabel="component of the residuals", ylabel="sd (centroid sizes)", yscale="log")
    return axes
