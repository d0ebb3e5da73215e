"""The log-Gaussian Cox process (Møller, Syversveen and Waagepetersen 1998), on a grid."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
import pymc as pm
from pytensor.tensor import TensorVariable

from ...custom_dists.cox_counts import CoxCounts, Terms
from ...data import InputError
from ...data.errors import option
from ...geometry.compiled import Floats
from ...geometry.spectral import matern_basis
from ...geometry.windows import Window
from ...inference import Priors
from ...inference.spec import keep
from .covariates import design_of
from .grid import choose_grid, rounding_steps, window_around
from .pattern import Pattern, as_pattern
from .regions import as_region
from .stored import Settings, store

INTERCEPT_SD = 3.0
USUAL_LENGTH = 0.15  # of the window's size


def build(
    points: Any,
    window: Any = None,
    covariates: Any = None,
    *,
    cells: int | tuple[int, ...] | None = None,
    smoothness: float = 1.5,
    threshold: float | None = None,
    drop_outside: bool = False,
    drop_missing: bool = False,
    priors: Mapping[str, TensorVariable] | None = None,
) -> pm.Model:
    """Model events as a Poisson process whose log intensity is covariates plus a Gaussian field.

    Parameters
    ----------
    points : array, Series or DataFrame, (point,) or (point, 2)
        Times, as numbers or dates, or x and y. Lengths are in their units; for dates in days, and
        for columns named longitude and latitude in kilometres.
    window : optional
        Where events were looked for. In 1D, ``(start, end)`` or a list of such periods. In 2D,
        ``((xmin, xmax), (ymin, ymax))``, a polygon's corners, or a list of polygons, in which one
        inside another is a hole. In either, a DataArray of booleans. By default, just around the
        points.
    covariates : dict, Dataset or DataFrame, optional
        By name: functions of the coordinates, or DataArrays. Or a table with the points' columns
        and one for each covariate. Text and booleans are categories.
    cells : int or pair of int, optional
        Along the longer axis, or along each. By default 128 to 512 in 1D, and 1,024 to 4,096 in
        all in 2D, as the points grow in number.
    smoothness : float
        Of the Matérn field: 0.5 is rough, 2.5 smooth.
    threshold : float, optional
        The intensity whose exceedance the report shows. By default, the average.
    drop_outside, drop_missing : bool
        Leave out points outside the window, or without a coordinate, instead of refusing.
    priors : dict, optional
        A ``pm.X.dist(...)`` for intercept, effects, amplitude or lengthscale.
    """
    _check_options(smoothness, threshold)
    pattern = as_pattern(points, drop_missing)
    steps = rounding_steps(pattern.points, pattern.axes)
    region, (points, axes, notes) = _windowed(pattern, window, steps, drop_outside)
    grid = choose_grid(region, axes, cells, len(points), steps)
    shares = region.shares(grid.edges(fine=True)).round(6).clip(0, 1)
    if not len(inside := np.flatnonzero(grid.by_cell(shares).any(axis=1))):
        raise InputError(f"the window is too thin for the grid; raise {option('cells')}")
    exposure = (grid.by_cell(shares).mean(axis=1) * grid.areas)[inside]
    counts = grid.tally(points, steps, inside)
    design = design_of(covariates, grid, grid.by_cell(shares))
    basis = matern_basis(grid.shape, grid.sides.tolist(), smoothness)

    average = math.log(len(points) / exposure.sum())
    length = math.log(USUAL_LENGTH * exposure.sum() ** (1 / len(axes)))
    prior = Priors(priors)
    with pm.Model(coords={"cell": inside, "mode": range(len(basis.weights))}) as model:
        matrix, effects = design.matrix, np.zeros(0)
        if design.columns:
            model.add_coord("covariate", design.columns)
            matrix = keep("design", design.matrix, "cell", "covariate")
            effects = prior.declare("effects", pm.Normal.dist(0.0, 1.0), ("covariate",))
        terms = Terms(
            cells=inside,
            exposure=keep("exposure", exposure, "cell"),
            design=matrix,
            intercept=prior.declare("intercept", pm.Normal.dist(average, INTERCEPT_SD)),
            effects=effects,
            amplitude=prior.declare("amplitude", pm.Exponential.dist(scale=1.0)),
            lengthscale=prior.declare("lengthscale", pm.LogNormal.dist(length, 1.0)),
            modes=prior.declare("modes", pm.Normal.dist(), ("mode",)),
        )
        CoxCounts("counts", terms, basis, observed=counts, dims="cell")
        threshold = None if threshold is None else float(threshold)
        settings = Settings(
            float(smoothness), threshold, steps.tolist(), design.units, design.baselines, notes
        )
        store(grid, shares, points, counts, settings, prior)
    return model


def _windowed(
    pattern: Pattern, window: Any, steps: Floats, drop_outside: bool
) -> tuple[Window, Pattern]:
    """The window, and the points in it with notes on them."""
    points, axes, notes = pattern
    region: Window
    if window is None:
        region = window_around(points, steps, axes)
        notes.append(
            f"No {option('window')} was given, so it was drawn just around the points. Any part "
            "of it that was not searched counts as empty."
        )
    else:
        region = as_region(window, axes, "the window")
    if (outside := ~region.contains(points)).any():
        sizes = np.ptp(region.bounds, axis=1)
        first = zip(axes, points[outside][0], sizes, strict=True)
        place = ", ".join(f"{a.name} {a.in_words(value, size / 1e4)}" for a, value, size in first)
        if outside.all() or not drop_outside:
            way_on = "check its units" if outside.all() else f"{option('drop_outside')} omits them"
            raise InputError(
                f"{outside.sum():,} of the {len(points):,} points are outside the window, the "
                f"first at {place}; {way_on}"
            )
        notes.append(f"Left out as outside the window: {outside.sum():,} of the points.")
        points = points[~outside]
    ordered = points[np.lexsort(points.T)]
    if repeats := int((ordered[1:] == ordered[:-1]).all(axis=1).sum()):
        notes.append(f"Points that repeat another's position were all counted: {repeats:,}.")
    return region, Pattern(points, axes, notes)


def _check_options(smoothness: Any, threshold: Any) -> None:
    if not (isinstance(smoothness, Real) and 0.25 <= float(smoothness) <= 10):
        raise InputError(f"{option('smoothness')} must be from 0.25 to 10, not {smoothness!r}")
    if not (threshold is None or (isinstance(threshold, Real) and 0 < float(threshold) < math.inf)):
        raise InputError(f"{option('threshold')} must be a positive number, not {threshold!r}")
