"""Bayesian registration of curves, after Cheng, Dryden and Huang (2016)."""

import math
import warnings
from collections.abc import Mapping
from numbers import Real
from typing import Any, Literal

import pymc as pm
from pytensor.tensor import TensorVariable

from ...custom_dists import DirichletIncrements, WarpedData, WarpedTemplate
from ...data import InputError
from ...data.errors import option
from ...inference import Priors
from . import templates
from .cells import curve_levels, cut_cells, needed_resolution, supported_resolution
from .curves import Curves
from .inputs import gather
from .stored import Settings, store

RESOLUTIONS = range(6, 201)


def build(
    curves: Any,
    time: Any = None,
    *,
    reference: Any = None,
    concentration: float | None = None,
    resolution: int | None = None,
    warp: Literal["template", "data"] = "template",
    smooth: float | Literal["auto"] | None = None,
    derivative: int = 0,
    priors: Mapping[str, TensorVariable] | None = None,
) -> pm.Model:
    """Model curves as time-warped, noisy copies of one template.

    Parameters
    ----------
    curves : DataArray, DataFrame, array or list of arrays, (curve, time)
        NaN marks a missing value.
    time : array, (time,) or (curve, time), optional
        Numbers or dates. By default the curves' own coordinate, columns or index,
        or else equal steps from 0 to 1.
    reference : name, position or curve, optional
        Register to this curve instead of learning a template. Of two curves, the first is the
        default, unless the second has clearly more values.
    concentration : float, optional
        The warps' Dirichlet parameter, stated for ten segments: 1 is loose and 100 stiff. By
        default it is learnt.
    resolution : int, optional
        The number of cells that a curve is cut into; a warp has half as many segments. By default
        it follows the curves' finest features.
    warp : "template" or "data"
        What gets warped. "data" is the paper's likelihood, which has no predictive draws and gives
        intervals that are too narrow.
    smooth : float or "auto", optional
        Smooth the curves first, over this width in time units or one chosen by cross-validation.
    derivative : 0, 1 or 2
        Register this derivative of the smoothed curves; ``smooth`` is then "auto" by default.
    priors : dict, optional
        A ``pm.X.dist(...)`` for any of concentration, increments, template, noise (precision if
        ``warp="data"``), level and level_spread.
    """
    _check_options(concentration, resolution, warp, smooth, derivative)
    data, position = gather(curves, time, reference)
    if smooth or derivative:
        data = data.smoothed("auto" if smooth is True or not smooth else smooth, derivative)
    needed = needed_resolution(data)
    resolution = int(resolution or _default_resolution(data, needed))
    cells, data = cut_cells(data, resolution)
    settings = Settings(warp, position, resolution, needed, cells.variation, int(derivative))
    # A reference with gaps cannot be the template. It is then registered like any other curve,
    # and the results are stated in its time.
    fixed = position if position is not None and cells.cover(position, resolution) else None
    moving = [index for index in range(len(data.names)) if index != fixed]
    coords = {
        "curve": [data.names[index] for index in moving],
        "segment": range(settings.segments),
        "basis": range(resolution + 3),
    }

    prior = Priors(priors)
    with pm.Model(coords=coords) as model:
        increments = _add_warps(concentration, settings.segments, prior)
        if fixed is None:
            smooth_srvf = pm.MvNormal.dist(0.0, templates.prior_covariance(resolution))
            template = prior.declare("template", smooth_srvf, ("basis",), templates.PRIOR_IN_WORDS)
            _add_levels(data, cells.variation, prior)
        else:
            splines = templates.fit_splines(cells, len(data.names), resolution)
            template = pm.Data("template", splines[fixed], dims="basis")

        if warp == "template":
            cells = cells if fixed is None else cells.without(fixed)
            noise = prior.declare("noise", pm.LogNormal.dist(-1.0, 1.0))
            floor = pm.Data("noise_floor", cells.turning_error(resolution))
            edges = [
                pm.Data(f"cell_{name}", getattr(cells, name), dims="cell")
                for name in ("curve", "start", "end")
            ]
            WarpedTemplate(
                "srvf", increments, template, noise, floor, *edges, observed=cells.srvf, dims="cell"
            )
        else:
            kappa = prior.declare("precision", pm.Gamma.dist(1.0, 0.001))
            srvf = templates.fit_splines(cells, len(data.names), resolution)[moving]
            WarpedData("srvf", increments, template, kappa, observed=srvf, dims=("curve", "basis"))
        store(data, settings, prior)
    return model


def _add_warps(concentration: float | None, segments: int, prior: Priors) -> TensorVariable:
    if prior.replaces("increments"):
        if concentration is not None:
            raise InputError("give either concentration or priors['increments'], not both")
        stiffness = 1.0
    elif concentration is None:
        stiffness = prior.declare("concentration", pm.LogNormal.dist(3.0, 1.0))
    else:
        stiffness = pm.Data("concentration", float(concentration))
    default = DirichletIncrements.dist(stiffness, segments)
    in_words = f"DirichletIncrements(concentration, segments={segments})"
    return prior.declare("increments", default, ("curve", "segment"), in_words)


def _add_levels(data: Curves, variation: float, prior: Priors) -> None:
    """Model the height at which each curve lies, which its SRVF leaves out."""
    levels = curve_levels(data)
    scale = max(levels.std(), 1e-3 * variation)
    level = prior.declare("level", pm.Normal.dist(levels.mean(), 10 * max(scale, variation)))
    # The inverse gamma keeps the spread from zero when the curves were centred beforehand.
    spread = prior.declare("level_spread", pm.InverseGamma.dist(1.0, scale))
    pm.Normal("curve_level", level, spread, observed=levels, dims="curve")


def _default_resolution(data: Curves, needed: int) -> int:
    supported = supported_resolution(data)
    if needed > 1.5 * supported:
        warnings.warn(
            f"The curves' finest features need about {needed} cells, but only {supported} are "
            "used, so they may stay out of line. Register a shorter stretch, or smooth the curves.",
            stacklevel=3,
        )
    return min(needed, supported)


def _check_options(
    concentration: Any, resolution: Any, warp: Any, smooth: Any, derivative: Any
) -> None:
    def positive(value: Any) -> bool:
        return isinstance(value, Real) and 0 < float(value) < math.inf

    rules = {
        "concentration": (
            concentration,
            concentration is None or positive(concentration),
            "positive",
        ),
        "resolution": (
            resolution,
            resolution is None or resolution in RESOLUTIONS,
            f"a whole number from {RESOLUTIONS[0]} to {RESOLUTIONS[-1]}",
        ),
        "warp": (warp, warp in ("template", "data"), "'template' or 'data'"),
        "smooth": (
            smooth,
            smooth in (None, False, "auto") or positive(smooth),
            "'auto' or a width",
        ),
        "derivative": (derivative, derivative in (0, 1, 2), "0, 1 or 2"),
    }
    for name, (value, valid, expected) in rules.items():
        if not valid:
            raise InputError(f"{option(name)} must be {expected}, not {value!r}")
