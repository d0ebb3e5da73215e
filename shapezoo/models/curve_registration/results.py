"""The registration's answer, in the user's units and labels."""

from typing import Any

import numpy as np
import xarray as xr
from scipy.integrate import cumulative_trapezoid

from ...data import InputError
from ...geometry.compiled import Floats, Integers
from ...geometry.splines import uniform_basis
from ...geometry.warps import evaluate_warps, invert_mean_warp
from ...inference.spec import draws_of, thinned
from .inputs import as_times
from .stored import load

MOST_BYTES, VALUES_AT_ONCE = 2e9, 4_000_000
GRID_POINTS = 101
NODES_PER_CELL = 12  # for integrating the template


class Registration:
    """A result's draws, chains laid end to end, and what is needed to read them."""

    def __init__(self, idata: xr.DataTree, draws: int | None = None) -> None:
        self.curves, self.settings = load(idata)
        self._all_draws, self.idata = idata, thinned(idata, draws)
        self.start, self.end = self.curves.span
        self.everyone = np.arange(len(self.curves.names))
        self.increments = self.draws("increments")
        # The likelihood's warp runs from observed time to template time unless it warps the data.
        self.inverse = self.settings.warp == "template"
        self.reference_is_template = self.increments.shape[1] < len(self.everyone)
        self._template_times: dict[bytes, Floats] = {}

    def draws(self, name: str) -> Floats:
        values = draws_of(self.idata, name).transpose("chain", "draw", ...).values
        return np.require(values.reshape(-1, *values.shape[2:]), float, ("C", "W"))

    def grid(self, points: int = GRID_POINTS) -> Floats:
        return np.linspace(self.start, self.end, points)

    def times(self, time: Any) -> Floats:
        """The times asked for; by default those measured, if the curves mostly share them."""
        if time is None:
            measured = np.unique(np.concatenate(self.curves.times))
            shared = len(measured) <= 2 * max(map(len, self.curves.times))
            return measured if shared else self.grid()
        time, origin = as_times(np.atleast_1d(time), self.curves.origin)
        if origin != self.curves.origin:
            raise InputError("time must be numbers, as the curves' times were")
        slack = 1e-9 * (self.end - self.start)
        if time.ndim > 1 or not ((time >= self.start - slack) & (time <= self.end + slack)).all():
            raise InputError(f"time must be a vector within {self.start:g} to {self.end:g}")
        return time

    def template_time(self, time: Floats) -> Floats:
        """Where on the sampled template each of the centred times lies: (draw, time)."""
        unit = ((time - self.start) / (self.end - self.start)).clip(0, 1)
        if self.reference_is_template:
            return np.tile(unit, (len(self.increments), 1))
        if (key := unit.tobytes()) not in self._template_times:
            reference, centres = self.settings.reference, self.increments
            if reference is not None:
                centres = centres[:, reference : reference + 1].copy()
            self._template_times[key] = invert_mean_warp(centres, self.inverse, unit)
        return self._template_times[key]

    def warps(self, time: Floats, curves: Integers | None = None) -> Floats:
        """Shape (draw, curve, time), for the curves at these positions or for all."""
        curves = self.everyone if curves is None else curves
        if (size := 8 * len(self.increments) * len(curves) * len(time)) > MOST_BYTES:
            raise InputError(
                f"the result would take {size / 1e9:.1f} GB: ask for fewer draws= or times"
            )
        reference = self.settings.reference
        rows = curves
        if self.reference_is_template and reference is not None:
            rows = (curves - (curves >= reference)).clip(0)
        warps = evaluate_warps(self.increments, rows, self.inverse, self.template_time(time))
        warps *= self.end - self.start
        warps += self.start
        warps[:, curves == reference] = time
        return warps

    def blocks(self, time: Floats) -> list[Integers]:
        """The curves in groups whose warps at ``time`` take little memory."""
        size = max(VALUES_AT_ONCE // (len(self.increments) * len(time)), 1)
        return np.split(self.everyone, range(size, len(self.everyone), size))

    def mean_warps(self, time: Floats) -> Floats:
        """Shape (curve, time)."""
        return np.vstack([self.warps(time, block).mean(axis=0) for block in self.blocks(time)])

    def align(self, warps: Floats, curves: Integers | None = None) -> Floats:
        """Replace warps (..., curve, time) by the curves' values at those times."""
        for row, curve in enumerate(self.everyone if curves is None else curves):
            warps[..., row, :] = self.curves.at(curve, warps[..., row, :])
        return warps

    def _srvf_nodes(self) -> Floats:
        nodes = np.linspace(0, 1, NODES_PER_CELL * self.settings.resolution + 1)
        return self.draws("template") @ uniform_basis(nodes, self.settings.resolution).T

    def template_srvf(self, time: Floats) -> Floats:
        """Shape (draw, time)."""
        step = 0.25 * (self.end - self.start) / self.settings.resolution
        before, after = (time - step).clip(self.start), (time + step).clip(None, self.end)
        rate = (self.template_time(after) - self.template_time(before)) / (after - before)
        srvf = _at(self._srvf_nodes(), self.template_time(time))
        return srvf * np.sqrt(rate * self.settings.variation)

    def template(self, time: Floats) -> Floats:
        """Shape (draw, time)."""
        if self.settings.reference is not None:
            return np.tile(self.curves.at(self.settings.reference, time), (len(self.increments), 1))
        return self._integrated(time) + self._lost_shape(time) + self.draws("level")[:, None]

    def _middles(self) -> Floats:
        return self.grid(2 * NODES_PER_CELL * self.settings.resolution + 1)[1::2]

    def _integrated(self, time: Floats) -> Floats:
        """The integral of q |q| that has average zero: (draw, time)."""
        srvf = self._srvf_nodes()
        shape = cumulative_trapezoid(srvf * np.abs(srvf), dx=1 / (srvf.shape[1] - 1), initial=0)
        average = _at(shape, self.template_time(self._middles())).mean(axis=1, keepdims=True)
        return self.settings.variation * (_at(shape, self.template_time(time)) - average)

    def _lost_shape(self, time: Floats) -> Floats:
        """What the aligned curves have, on average and smoothed, that the integral lacks.

        Noise flips the sign of small slopes and so pulls the mean SRVF towards zero. On noisy
        curves, integrating it alone would give a template with half their amplitude.
        """
        few, grid = Registration(self._all_draws, 10), self._middles()
        lost = np.ma.masked_invalid(few.align(few.mean_warps(grid))) - few._integrated(grid).mean(
            axis=0
        )
        lost = (lost - lost.mean(axis=1, keepdims=True)).mean(axis=0).filled(0.0)
        at_grid, at_time = (
            uniform_basis((points - self.start) / (self.end - self.start), self.settings.segments)
            for points in (grid, time)
        )
        return at_time @ np.linalg.lstsq(at_grid, lost - lost.mean())[0]

    def labelled(self, values: Floats, name: str, time: Floats) -> xr.DataArray:
        posterior = self.idata["posterior"]
        coords: dict[str, Any] = {dim: posterior[dim].values for dim in ("chain", "draw")}
        if values.ndim == 3:
            coords["curve"] = self.curves.names
        coords["time"] = time
        shape = [len(labels) for labels in coords.values()]
        array = xr.DataArray(values.reshape(shape), coords, list(coords), name)
        covariates = self.curves.covariates if values.ndim == 3 else {}
        array = array.assign_coords(
            {key: ("curve", labels) for key, labels in covariates.items() if key not in coords}
        )
        return array.assign_attrs(time_label=self.curves.time_label)


def _at(nodes: Floats, points: Floats) -> Floats:
    """Interpolate each row of ``nodes``, evenly spaced on [0, 1], at that row of ``points``."""
    scaled = points * (nodes.shape[1] - 1)
    index = np.minimum(scaled.astype(int), nodes.shape[1] - 2)
    left, right = (np.take_along_axis(nodes, index + offset, axis=1) for offset in (0, 1))
    return left + (scaled - index) * (right - left)


def warps(idata: xr.DataTree, time: Any = None, *, draws: int | None = None) -> xr.DataArray:
    """Each curve's timing, (chain, draw, curve, time), such that aligned(t) = curve(warp(t)).

    A warp above t means that the curve reaches the template's stage t late. In every draw the mean
    of the warps is the identity; with a reference, its own warp is.

    Parameters
    ----------
    time : array, optional
        In the user's units. By default the measured times; 101 even ones if curves have their own.
    draws : int, optional
        Keep only this many evenly spaced draws of each chain.
    """
    fit = Registration(idata, draws)
    time = fit.times(time)
    return fit.labelled(fit.warps(time), "warp", time)


def aligned(idata: xr.DataTree, time: Any = None, *, draws: int | None = None) -> xr.DataArray:
    """The curves with their timing taken out, (chain, draw, curve, time); options as in `warps`.

    NaN where the warp leads beyond a curve's measurements, or into a long gap.
    """
    fit = Registration(idata, draws)
    time = fit.times(time)
    return fit.labelled(fit.align(fit.warps(time)), "aligned", time)


def template(
    idata: xr.DataTree, time: Any = None, *, srvf: bool = False, draws: int | None = None
) -> xr.DataArray:
    """The typical curve at the typical timing, (chain, draw, time); options as in `warps`.

    It is integrated from the mean square-root velocity function and placed at the mean level; with
    a reference, it is that curve. ``srvf=True`` gives the SRVF, in the root of value per time.
    """
    fit = Registration(idata, draws)
    time = fit.times(time)
    if srvf:
        return fit.labelled(fit.template_srvf(time), "template_srvf", time)
    return fit.labelled(fit.template(time), "template", time)


def identified(idata: xr.DataTree) -> xr.Dataset:
    """The centred warps and template: a warp shared by all curves is not identified by the data."""
    if "increments" not in idata["posterior"]:
        return xr.Dataset()
    fit = Registration(idata)
    knots = fit.grid(fit.settings.segments + 1)[1:-1]
    warp = fit.labelled(fit.warps(knots), "warp", knots).reset_coords(drop=True).rename(time="knot")
    if fit.settings.reference is not None:
        warp = warp.drop_isel(curve=fit.settings.reference)
    # Under its own name, the axis would be aligned with the posterior's, reference and all.
    found = warp.rename(curve="warped_curve").to_dataset()
    if "template" in idata["posterior"]:
        time = fit.grid(fit.settings.resolution + 1)
        found["template_srvf"] = fit.labelled(fit.template_srvf(time), "template_srvf", time)
    return found
