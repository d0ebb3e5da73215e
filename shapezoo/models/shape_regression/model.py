"""Regression of form on covariates with latent rotations, after Dryden, Kim and Le (2019)."""

import math
from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any, Literal

import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt
from pytensor.tensor import TensorVariable

from ... import geometry
from ...custom_dists import MatrixFisher, PosedLandmarks
from ...custom_dists.posed_landmarks import Terms, moments, translation
from ...data import InputError
from ...data.errors import option
from ...geometry.compiled import Floats
from ...inference import Priors
from ...inference.spec import keep
from .formulas import Design, parse
from .pilot import Pilot, pilot
from .specimens import Specimens, as_array, check_landmarks, covariates_of, gather, usable
from .stored import Settings, store

# In hundredths of the mean's centroid size. The intercept's is the departure of the mean form from
# the Procrustes mean; a wider prior would let the form turn upside down.
INTERCEPT_SD, SLOPE_SD = 20.0, 100.0
USUAL_FREEDOM = 4.0


def build(
    landmarks: Any,
    formula: str = "1",
    covariates: Any = None,
    *,
    scale: bool = False,
    group: str | None = None,
    noise: Literal["factor", "iid"] = "factor",
    factors: int | None = None,
    student_t: bool | float = False,
    slide: bool = True,
    drop_missing: bool = False,
    priors: Mapping[str, TensorVariable] | None = None,
) -> pm.Model:
    """Model landmarks as a linear function of covariates, each specimen in an unknown pose.

    Parameters
    ----------
    landmarks : DataArray or array, (specimen, landmark, coordinate)
        In two or three dimensions. NaN marks a missing landmark, which is inferred.
    formula : str
        Such as ``"age + I(age**2) + sex"``, ``"bs(age, df=4) * sex"`` or ``"log(centroid_size)"``.
    covariates : DataFrame or dict, optional
        Besides the landmarks' own coordinates along specimen. They are joined by a column or
        index named specimen, by an index of text, or else in order.
    scale : bool
        Infer each specimen's scale too, so that shape is analysed without size.
    group : str, optional
        The covariate that names each specimen's individual, species or site.
    noise : "factor" or "iid"
        Residuals are a few factors plus each landmark's own noise. "iid" is the paper's
        independent noise, which gives intervals that are too narrow on real shapes.
    factors : int, optional
        By default, as many as stand clear of the noise, up to 20.
    student_t : bool or float
        Let outlying specimens count for less. A number above 2 gives the degrees of freedom in
        place of 4.
    slide : bool
        First slide the semilandmarks of any curves.
    drop_missing : bool
        Leave out specimens that lack a covariate in use, instead of refusing.
    priors : dict, optional
        A ``pm.X.dist(...)`` for any of the model's free variables. Their lengths are in hundredths
        of the mean's centroid size.
    """
    _check_options(group, noise, factors, student_t)
    array = as_array(landmarks)
    table = covariates_of(array, covariates)
    kept = usable(table, parse(formula)[1] + ([group] if group else []), drop_missing)
    array = array[kept]
    check_landmarks(array)
    slid = bool(slide and "curve" in array.coords and (array["curve"] != "").any())
    specimens = gather(geometry.slide(array) if slid else array, table[kept])
    settings = Settings(
        formula=formula,
        scale=bool(scale),
        group=group,
        noise=noise,
        factors=factors and int(factors),
        student_t=USUAL_FREEDOM if student_t is True else float(student_t) or None,
        slid=slid,
        dropped=table.index[~kept].tolist(),
        excluded=[str(name) for name in np.ravel(array.attrs.get("excluded", []))],
        notes=[str(note) for note in np.ravel(array.attrs.get("notes", []))],
        replaced_priors=list(priors or ()),
    )
    if group is not None and not 1 < specimens.covariates[group].nunique() < kept.sum():
        raise InputError(f"{group} must name at least two groups, and one with several specimens")
    design = Design(formula, specimens.covariates)
    return assemble(specimens, design.matrix, design.columns, settings, Priors(priors))


def assemble(
    specimens: Specimens, design: Floats, columns: list[str], settings: Settings, prior: Priors
) -> pm.Model:
    """The model of checked inputs. See :class:`PosedLandmarks` for how its terms combine."""
    count, _, dimension = specimens.values.shape
    factors = 0 if settings.noise == "iid" else settings.factors
    first = pilot(specimens, design, settings.scale, factors)
    coords = {
        "specimen": specimens.names,
        "landmark": specimens.distinct,
        "coordinate": specimens.axes,
        "axis": specimens.axes,
        "column": columns,
        "direction": range(first.space.size),
    }
    sds = np.array([INTERCEPT_SD] + [SLOPE_SD] * (len(columns) - 1))[:, None]
    sds_in_words = f"Normal(0, {INTERCEPT_SD:g}) for the intercept, else Normal(0, {SLOPE_SD:g})"
    uniform = MatrixFisher.dist(np.zeros((dimension, dimension)))

    with pm.Model(coords=coords) as model:
        weight, scale = np.ones(count), np.ones(count)
        if freedom := settings.student_t:
            weight = prior.declare("weight", pm.Gamma.dist(freedom / 2, freedom / 2), ("specimen",))
        if settings.scale:
            scale = prior.declare("scale", pm.LogNormal.dist(0.0, 1.0), ("specimen",))
        terms = Terms(
            reference=keep("reference", first.reference, "landmark", "coordinate"),
            reflectors=keep("reflectors", first.space.reflectors, "value", "constraint"),
            mixers=keep("mixers", first.space.mixers, "constraint", "value"),
            design=keep("design", design, "specimen", "column"),
            coefficients=prior.declare(
                "coefficients", pm.Normal.dist(0.0, sds), ("column", "direction"), sds_in_words
            ),
            precision=prior.declare("precision", pm.Gamma.dist(1.0, first.noise**2)),
            landmark_precision=keep("landmark_precision", first.landmark_precision, "landmark"),
            weight=weight,
            rotation=prior.declare(
                "rotation", uniform, ("specimen", "axis", "coordinate"), "uniform"
            ),
            unit=keep("unit", first.unit, "specimen"),
            scale=scale,
            present=keep("present", specimens.present.astype(float), "specimen", "landmark"),
            **_add_factors(count, first, prior),
            **_add_groups(specimens, settings.group, first, prior),
        ).tensors()
        observed = np.nan_to_num(specimens.values)
        dims = ("specimen", "landmark", "coordinate")
        likelihood = PosedLandmarks("landmarks", terms, observed=observed, dims=dims)
        _add_missing_landmarks(specimens, terms, likelihood)
        store(specimens, settings, prior)
    return model


def _add_factors(specimens: int, first: Pilot, prior: Priors) -> dict[str, Any]:
    if not first.factors:
        shapes = {"loadings": (0, first.space.size), "factor_sd": 0, "scores": (specimens, 0)}
        return {name: np.ones(shape) for name, shape in shapes.items()}
    pm.modelcontext(None).add_coord("factor", range(first.factors))
    # Each factor has an sd of its own, or the prior on its many loadings would outweigh the data.
    # The inverse gamma keeps weak factors from fading in and out, and leaves strong ones free.
    sd = pm.InverseGamma.dist(2.0, 2 * first.factor_sd)
    return {
        "loadings": prior.declare("loadings", pm.Normal.dist(), ("factor", "direction")),
        "factor_sd": prior.declare("factor_sd", sd, ("factor",)),
        "scores": prior.declare("scores", pm.Normal.dist(), ("specimen", "factor")),
    }


def _add_groups(
    specimens: Specimens, group: str | None, first: Pilot, prior: Priors
) -> dict[str, Any]:
    labels = specimens.covariates[group] if group else pd.Series(0, specimens.names)
    index, names = pd.factorize(labels, sort=True)
    terms = {
        "group": index.astype(np.int64),
        "group_effects": np.ones((0, first.space.size)),
        "group_sd": np.ones(()),
        "group_scores": np.ones((len(names) if group else 0, first.factors)),
        "group_factor_sd": np.ones(first.factors),
    }
    if group is None:
        return terms
    texts = [f"{name:.15g}" if isinstance(name, float) else name for name in names]
    pm.modelcontext(None).add_coord("group", texts)
    defaults = {
        "group_effects": (pm.Normal.dist(), ("group", "direction")),
        "group_sd": (pm.LogNormal.dist(math.log(first.noise), 1.5), ()),
    }
    if first.factors:
        defaults["group_scores"] = pm.Normal.dist(), ("group", "factor")
        defaults["group_factor_sd"] = pm.LogNormal.dist(0.0, 1.5), ("factor",)
    return terms | {name: prior.declare(name, *default) for name, default in defaults.items()}


def _add_missing_landmarks(specimens: Specimens, terms: Terms, likelihood: TensorVariable) -> None:
    """Record each missing landmark's Gaussian conditional, in its specimen's own coordinates."""
    specimen, landmark = np.nonzero(~specimens.present)
    if not len(specimen):
        return
    names, landmarks = specimens.names, specimens.distinct
    gaps = [f"{names[i]}, {landmarks[at]}" for i, at in zip(specimen, landmark, strict=True)]
    pm.modelcontext(None).add_coord("gap", gaps)
    incomplete, row = np.unique(specimen, return_inverse=True)
    terms = terms.of(incomplete)
    mean, precision = moments(terms)
    shift, total = translation(likelihood[incomplete] - mean, precision, terms.present)
    pm.Deterministic("missing_mean", (mean + shift)[row, landmark], dims=("gap", "coordinate"))
    pm.Deterministic("missing_sd", pt.sqrt(1 / precision + 1 / total)[row, landmark, 0], dims="gap")


def _check_options(group: Any, noise: Any, factors: Any, student_t: Any) -> None:
    counted = isinstance(factors, Integral) and int(factors) > 0 and noise != "iid"
    heavy = isinstance(student_t, Real) and 2 < float(student_t) < math.inf
    rules = {
        "group": (
            group,
            group is None or (group and isinstance(group, str)),
            "the name of a covariate",
        ),
        "noise": (noise, noise in ("factor", "iid"), "'factor' or 'iid'"),
        "factors": (factors, factors is None or counted, "at least 1, with factor noise"),
        "student_t": (student_t, isinstance(student_t, bool) or heavy, "true, false or above 2"),
    }
    for name, (value, valid, expected) in rules.items():
        if not valid:
            raise InputError(f"{option(name)} must be {expected}, not {value!r}")
