"""The answers of a Cox process, in the user's units."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ...data import InputError
from .fit import Fit
from .regions import as_region


def intensity(idata: xr.DataTree, *, draws: int | None = None) -> xr.DataArray:
    """Expected events per unit of length or area: (chain, draw, time) or (chain, draw, x, y).

    The last dims are named as the points' columns were. Cells outside the window are NaN.
    ``draws`` keeps at most so many of each chain.
    """
    fit = Fit(idata, draws)
    values, coords = fit.by_chain(fit.on_grid(fit.intensity)), fit.samples | fit.coords
    return xr.DataArray(values, coords, list(coords), "intensity", {"units": fit.unit})


def exceedance(idata: xr.DataTree, threshold: float | None = None) -> xr.DataArray:
    """For each cell, the probability that the intensity is above ``threshold``.

    By default that is the one given to ``build``, or else the average intensity.
    """
    fit = Fit(idata)
    threshold = fit.threshold if threshold is None else float(threshold)
    if not threshold >= 0:
        raise InputError(f"the threshold is an intensity, so it cannot be {threshold}")
    values, coords = fit.on_grid(fit.exceedance(threshold)), fit.coords
    return xr.DataArray(values, coords, list(coords), "exceedance", {"threshold": threshold})


def predicted_count(
    idata: xr.DataTree, region: Any = None, *, random_seed: int | None = 0
) -> xr.Dataset:
    """The events in the part of ``region`` that lies in the window; by default in all of it.

    ``region`` takes the forms that a window takes. The result has ``expected``, the integral of
    the intensity, and ``predicted``, the count if the events arose anew from it: (chain, draw).
    Its attribute ``size`` is the length or area that was covered.
    """
    fit = Fit(idata)
    grid, sizes = fit.grid, fit.exposure
    if region is not None:
        shape = as_region(region, grid.axes, "the region")
        both = grid.by_cell(fit.window * shape.shares(grid.edges(fine=True)))[fit.cells]
        sizes = sizes * both.sum(axis=1) / grid.by_cell(fit.window)[fit.cells].sum(axis=1)
        if not sizes.any():
            raise InputError("the region lies outside the window, or is far smaller than a cell")
        ends = np.array([edges[[0, -1]] for edges in grid.edges()])
        beyond = ((shape.bounds - ends) * [-1, 1]).max(axis=1) > grid.widths
        if beyond.any():
            message = "the region reaches beyond the window; only the part inside it is counted"
            warnings.warn(message, stacklevel=2)
    expected = fit.by_chain(fit.intensity @ sizes)
    found = {
        "expected": expected,
        "predicted": np.random.default_rng(random_seed).poisson(expected),
    }
    variables = {name: (("chain", "draw"), values) for name, values in found.items()}
    return xr.Dataset(variables, fit.samples, {"size": float(sizes.sum())})


def effects(idata: xr.DataTree) -> pd.DataFrame:
    """A row for each covariate, or each category beside its baseline, with 95% intervals.

    ``slope`` is the change in log intensity for one unit. ``ratio`` multiplies the intensity over
    ``step`` units: one sd over the window, or from the baseline to the category.
    """
    fit = Fit(idata)
    units = np.array(fit.settings.units)
    draws = fit.draws("effects") if fit.covariates else np.zeros((1, 0))
    table = pd.DataFrame(index=pd.Index(fit.covariates, name="covariate"))
    lower, median, upper = np.quantile(draws, [0.025, 0.5, 0.975], axis=0)
    for end, values in {"": draws.mean(axis=0), "_lower_95": lower, "_upper_95": upper}.items():
        table[f"slope{end}"] = values / units
    for end, values in {"": median, "_lower_95": lower, "_upper_95": upper}.items():
        table[f"ratio{end}"] = np.exp(values)
    positive = (draws > 0).mean(axis=0)
    baselines = pd.Series(fit.settings.baselines, table.index, "str")
    return table.assign(step=units, baseline=baselines, p_positive=positive)
