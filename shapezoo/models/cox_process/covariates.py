"""Covariates, given as functions or as values at places, averaged over each cell."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from scipy.spatial import KDTree

from ...data import InputError
from ...data.errors import listing, quote
from ...geometry.compiled import Floats
from ...geometry.windows import centres
from .grid import Grid
from .pattern import axis_order, ordered_dims

MOST_COLUMNS = 100
REACH = 1.5  # how far a measured value extends, in spacings between measurements


class Design(NamedTuple):
    columns: list[str]
    matrix: Floats  # (cell, column): centred over the window, and divided by `units`
    units: list[float]  # a number's sd over the window; 1 for a category
    baselines: list[str | None]  # for a category's column, the level that it is compared with


def design_of(covariates: Any, grid: Grid, shares: Floats) -> Design:
    """``shares`` (cell, part) is how much of each part of every cell lies in the window."""
    cell, part = np.nonzero(shares)
    cell, weights = np.unique(cell, return_inverse=True)[1], shares[cell, part]
    coverage, fine = np.bincount(cell, weights), centres(grid.edges(fine=True))
    places = np.column_stack([grid.by_cell(axis)[shares > 0] for axis in np.moveaxis(fine, -1, 0)])
    found = []
    for name, source in _sources(covariates, grid).items():
        what = f"the covariate {quote(str(name))}"
        values = (_called if callable(source) else _nearest)(source, grid, places, what)
        if (missing := values.isna() | values.isin([np.inf, -np.inf])).any():
            place = grid.place_in_words(places[missing.argmax()])
            raise InputError(f"{what} has no value at {place}, which is inside the window")
        if values.dtype.kind in "iuf":
            parts, baseline = {str(name): values}, None
        else:
            # The commonest level is the baseline, so that every comparison is well informed.
            levels = values.astype(str).value_counts().sort_index()
            if len(levels) > MOST_COLUMNS:
                raise InputError(f"{what} has {len(levels):,} categories; is it meant as numbers?")
            baseline, values = str(levels.idxmax()), values.astype(str)
            parts = {f"{name}[{level}]": values == level for level in levels.index.drop(baseline)}
        for column, numbers in (parts or {"": pd.Series(np.zeros(len(cell)))}).items():
            means = np.bincount(cell, weights * np.asarray(numbers, float)) / coverage
            centred = means - np.average(means, weights=coverage)
            sd = float(np.average(centred**2, weights=coverage) ** 0.5)
            if sd <= 1e-12 * np.abs(means).max():
                raise InputError(f"{what} is the same in every cell, so it can explain nothing")
            unit = sd if baseline is None else 1.0
            found.append((column, centred / unit, unit, baseline))
        if len(found) > MOST_COLUMNS:
            raise InputError(f"the covariates make more than the limit of {MOST_COLUMNS} columns")
    if not found:
        return Design([], np.zeros((len(coverage), 0)), [], [])
    columns, vectors, units, baselines = map(list, zip(*found, strict=True))
    return Design(columns, np.column_stack(vectors), units, baselines)


def _sources(covariates: Any, grid: Grid) -> Mapping[Any, Any]:
    if isinstance(covariates, pd.DataFrame):
        if places := axis_order(covariates.columns, grid.axes):
            covariates = covariates.set_index(places)
        elif isinstance(covariates.index, pd.RangeIndex):
            names = listing(axis.name for axis in grid.axes)
            raise InputError(f"the table of covariates needs the points' columns: {names}")
        if covariates.columns.empty:
            raise InputError("the table of covariates holds only coordinates")
        return dict(covariates.items())
    if isinstance(covariates, xr.DataArray | pd.Series):
        return {covariates.name or "covariate": covariates}
    if covariates is None or isinstance(covariates, Mapping):
        return covariates or {}
    raise InputError("covariates must be a table, or a dict of functions or DataArrays by name")


def _called(function: Any, grid: Grid, places: Floats, what: str) -> pd.Series:
    arguments = [axis.labels(along) for axis, along in zip(grid.axes, places.T, strict=True)]
    values = (
        function(pd.DatetimeIndex(arguments[0])) if grid.axes[0].origin else function(*arguments)
    )
    if np.shape(values) not in ((), (len(places),)):
        raise InputError(f"{what} must return one value for each place, not {np.shape(values)}")
    return pd.Series(np.broadcast_to(values, len(places)))


def _nearest(source: Any, grid: Grid, places: Floats, what: str) -> pd.Series:
    """The nearest measured value at each place; missing where there is none nearby."""
    if isinstance(source, xr.DataArray):
        source = ordered_dims(source, grid.axes, what).to_series()
    if not isinstance(source, pd.Series) or source.index.nlevels != len(grid.axes):
        raise InputError(f"{what} must be a function, or a DataArray whose coordinates place it")
    if order := axis_order(source.index.names, grid.axes):
        source = source.reorder_levels(order) if len(order) > 1 else source
    sites = np.column_stack([
        axis.numbers(source.index.get_level_values(at), f"the places of {what}")
        for at, axis in enumerate(grid.axes)
    ])  # fmt: skip
    if grid.axes[0].origin and not (sites % 1).any():
        sites += 0.5  # a day's value belongs to all of it
    known = source.notna().to_numpy()
    if known.sum() < 2 or not np.isfinite(sites).all():
        raise InputError(f"{what} needs two or more values, and a place for each")
    if source.index.has_duplicates:
        place = grid.place_in_words(sites[source.index.duplicated().argmax()], 10)
        raise InputError(f"{what} has several values at {place}")
    sites = sites * grid.scales
    spacings = [np.median(np.diff(np.unique(along))) for along in sites.T if np.ptp(along)]
    reach = REACH * max(KDTree(sites).query(sites, [2])[0].max(), *spacings)
    distance, nearest = KDTree(sites[known]).query(places * grid.scales)
    values = source[known].infer_objects().iloc[nearest].reset_index(drop=True)
    return values if distance.max() <= reach else values.where(distance <= reach)
