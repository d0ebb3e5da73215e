"""Pictures of a registration. A curve keeps one colour in all of them: blue early, red late."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from ...data import InputError
from ...data.errors import quote
from ...geometry.compiled import Floats, Integers
from ...plotting import ACCENT, INK, MUTED, axes_or_new, band, bands, lines, literal, palette
from .results import Registration

PLOT_DRAWS = 50  # of each chain
MOST_DRAWN = 200
MOST_NAMED = 8
LINE_POINTS = 201


def _drawn(fit: Registration, names: Sequence[Any] | None = None) -> Integers:
    """The positions of the named curves; by default all, or of very many an even selection."""
    known = fit.curves.names
    if names is None:
        return np.linspace(0, len(known) - 1, min(len(known), MOST_DRAWN)).round().astype(int)
    names = np.atleast_1d(names).tolist()
    if unknown := [name for name in names if name not in known]:
        raise InputError(f"there is no curve named {quote(str(unknown[0]))}")
    return np.array([known.index(name) for name in names])


def _colors(fit: Registration, drawn: Integers) -> Floats:
    return palette(fit.warps(fit.grid(11), drawn).mean(axis=(0, 2)))


def _label(ax: Axes, fit: Registration, title: str, drawn: Integers, y: str | None = None) -> None:
    if len(drawn) == MOST_DRAWN < len(fit.curves.names):
        title += f" ({MOST_DRAWN} of {len(fit.curves.names):,} curves)"
    ax.set_title(title, loc="left")
    ax.set(xlabel=literal(fit.curves.time_label), ylabel=literal(y or fit.curves.value_label))


def _name_few(ax: Axes, fit: Registration, drawn: Integers, colors: Floats) -> None:
    if len(drawn) <= MOST_NAMED:
        handles = [ax.plot([], [], color=color)[0] for color in colors]
        names = [literal(fit.curves.names[curve]) for curve in drawn]
        ax.legend(handles, names, frameon=False, fontsize="small", bbox_to_anchor=(1, 1), loc=2)


def _draw_aligned(ax: Axes, fit: Registration, drawn: Integers, colors: Any, **style: Any) -> None:
    # Each curve under its mean warp: the mean of its aligned draws would flatten the peaks.
    time = fit.grid(LINE_POINTS)
    curves = fit.align(fit.warps(time, drawn).mean(axis=0), drawn)
    lines(ax, [time] * len(drawn), list(curves), colors, **style)


def plot_registration(idata: xr.DataTree, ax: Any = None) -> Any:
    """The curves before and after registration. Takes and returns a pair of axes."""
    fit = Registration(idata, PLOT_DRAWS)
    before, after = axes = axes_or_new(ax, 2, sharey=True)
    drawn = _drawn(fit)
    colors = _colors(fit, drawn)
    times = [np.union1d(fit.grid(LINE_POINTS), fit.curves.times[curve]) for curve in drawn]
    lines(before, times, list(map(fit.curves.at, drawn, times)), colors)
    _draw_aligned(after, fit, drawn, colors)
    _label(before, fit, "Before", drawn)
    _label(after, fit, "After", drawn)
    _name_few(after, fit, drawn, colors)
    return axes


def plot_warps(
    idata: xr.DataTree,
    ax: Axes | None = None,
    *,
    curves: Sequence[Any] | None = None,
    lag: bool = False,
) -> Axes:
    """Each curve's mean warp in its pointwise 95% band.

    ``curves`` names those to draw. With ``lag``, the identity is subtracted, which shows small
    differences in timing more clearly.
    """
    fit, ax = Registration(idata, 5 * PLOT_DRAWS), axes_or_new(ax)
    drawn, time = _drawn(fit, curves), fit.grid(61)
    colors, origin = _colors(fit, drawn), time if lag else 0.0
    warps = fit.warps(time, drawn) - origin
    lower, upper = np.quantile(warps, [0.025, 0.975], axis=0)
    bands(ax, time, lower, upper, colors)
    lines(ax, [time] * len(drawn), list(warps.mean(axis=0)), colors)
    ax.plot(time, time - origin, color=INK, linewidth=1, linestyle="--")
    label = fit.curves.time_label
    title, y = ("Lag behind the template", "lag in") if lag else ("Warps", "curve's own")
    _label(ax, fit, title, drawn, f"{y} {label}")
    ax.set_xlabel(literal(f"template's {label}"))
    _name_few(ax, fit, drawn, colors)
    return ax


def plot_template(idata: xr.DataTree, ax: Axes | None = None, *, srvf: bool = False) -> Axes:
    """The template in its pointwise 95% band, over the aligned curves; or its SRVF."""
    fit, ax = Registration(idata, 5 * PLOT_DRAWS), axes_or_new(ax)
    drawn, time = _drawn(fit), fit.grid(LINE_POINTS)
    label = "template, 95% band" if fit.settings.reference is None else "reference"
    if srvf:
        ax.axhline(0, color=MUTED, linewidth=0.8)
        band(ax, time, fit.template_srvf(time), label, ACCENT)
        _label(ax, fit, "Square-root velocity of the template", drawn[:0], "signed root of slope")
    else:
        _draw_aligned(ax, Registration(idata, PLOT_DRAWS), drawn, MUTED, alpha=0.35)
        band(ax, time, fit.template(time), label, ACCENT)
        average = np.ma.masked_invalid([fit.curves.at(curve, time) for curve in fit.everyone])
        ax.plot(time, average.mean(axis=0), "--", color=INK, label="mean before registration")
        _label(ax, fit, "Template", drawn)
    ax.legend(frameon=False, fontsize="small")
    return ax


def plot_predictive(idata: xr.DataTree, axes: Sequence[Axes]) -> None:
    """Observed cells against replicates: along time, and as a distribution."""
    fit, data = Registration(idata, 1), idata["constant_data"].dataset
    span = fit.end - fit.start
    start, end = data["cell_start"].values, data["cell_end"].values
    time = fit.start + span * (start + end) / 2
    unit = np.sqrt(fit.settings.variation / (span * (end - start)))
    observed = idata["observed_data"].dataset["srvf"].values * unit
    replicates = idata["posterior_predictive"].dataset["srvf"].values.reshape(-1, len(time)) * unit

    bins = ((start + end) / 2 * fit.settings.resolution).astype(int)
    inside = [bins == index for index in np.unique(bins)]
    middles = np.array([time[cells].mean() for cells in inside])
    limits = np.array([np.quantile(replicates[:, cells], [0.05, 0.95]) for cells in inside])
    axes[0].fill_between(middles, *limits.T, color=ACCENT, alpha=0.25, lw=0, label="90% predicted")
    shown = np.random.default_rng(0).permutation(len(time))[:1500]
    axes[0].plot(time[shown], observed[shown], ".", color=INK, ms=2.5, alpha=0.6, label="observed")
    axes[0].set(xlabel=literal(fit.curves.time_label), ylabel="signed root of slope")

    share = np.linspace(0.005, 0.995, 100)
    quantiles = list(np.quantile(replicates[:40], share, axis=1).T)
    lines(axes[1], quantiles, [share] * len(quantiles), ACCENT, alpha=0.2)
    axes[1].plot([], [], color=ACCENT, label="predicted")
    axes[1].plot(np.quantile(observed, share), share, color=INK, label="observed")
    axes[1].set(xlabel="signed root of slope", ylabel="share of cells below")
    for ax in axes:
        ax.legend(frameon=False, fontsize="small")
