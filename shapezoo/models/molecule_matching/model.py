"""Bayesian matching of two unlabelled sets of points, after Green and Mardia (2006)."""

import math
from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
import pymc as pm
from pytensor.tensor import TensorVariable

from ...custom_dists import (
    MatchedLabels,
    MatchedPoints,
    MatrixFisher,
    PartialMatching,
    ProcrustesPoints,
)
from ...data import InputError
from ...data.errors import option
from ...geometry.compiled import Floats
from ...geometry.point_sets import log_pose_volume, radius, spacing, strain_basis
from ...inference import Priors
from . import defaults
from .inputs import gather, known_positions
from .options import check_matching_prior, check_options
from .stored import Settings, by_role, store


def build(
    a: Any,
    b: Any,
    *,
    ordered: bool | None = None,
    space: Literal["ambient", "quotient"] = "ambient",
    overlap: float | None = None,
    transform: Literal["rigid", "similarity", "affine"] = "rigid",
    known: Any = None,
    related: float = 0.5,
    conservation: float | None = None,
    gap_cost: float | None = None,
    priors: Mapping[str, TensorVariable] | None = None,
) -> pm.Model:
    """Model some points of one set as moved, noisy copies of points of the other.

    Parameters
    ----------
    a, b : DataArray, DataFrame or array, (point, coordinate)
        In two or three dimensions. A coordinate or column ``kind`` holds elements or residue types.
    ordered : bool, optional
        Whether matches keep the order of both sets. By default, if both are protein chains.
    space : "ambient" or "quotient"
        Integrate over the rigid motion, or fit it by least squares. The latter has no predictive
        draws.
    overlap : float, optional
        The share of the smaller set that is expected to match. By default it is learnt.
    transform : "rigid", "similarity" or "affine"
        How ``b`` moves onto ``a``. Only the answer of a rigid fit is the same either way round.
    known : pairs or dict, optional
        The labels of points of ``a`` and of ``b`` that are sure to match.
    related : float
        The prior probability that anything matches. 1 takes it for granted.
    conservation : float, optional
        The probability that a point passes its kind on to its partner; 0 ignores kinds. By default
        0.15 for residues, and otherwise 0.8.
    gap_cost : float, optional
        The log prior odds against each gap in an ordered matching. By default 6.
    priors : dict, optional
        A ``pm.X.dist(...)`` for any of matching, noise, rotation, translation, scale and strain.
        With one for the matching or the motion, ``b`` about its centroid always moves onto ``a``.
    """
    check_options(ordered, space, overlap, transform, related, conservation, gap_cost)
    a, b = gather(a, b)
    proteins = a.level == b.level == "residue"
    ordered = bool(proteins if ordered is None else ordered)
    pairs, folds = known_positions(known, a, b, ordered), proteins and ordered
    if gap_cost is not None and not ordered:
        raise InputError(f"{option('gap_cost')} is for ordered matchings only")
    chosen = {"overlap": overlap is not None, "gap_cost": gap_cost is not None}
    check_matching_prior(priors or {}, len(a), known=bool(pairs), related=related != 0.5, **chosen)
    gap_cost = float(defaults.GAP_COST * ordered if gap_cost is None else gap_cost)
    conservation = defaults.CONSERVATION[a.level] if conservation is None else float(conservation)

    directed = transform != "rigid" or set(priors or ()) - {"noise"}
    a_is_observed = bool(directed or defaults.a_is_observed(a, b))
    observed, source = by_role(a_is_observed, a, b)
    observed_dim, source_dim = by_role(a_is_observed, "point_a", "point_b")
    y, centre, dimension = observed.points, source.points.mean(axis=0), a.points.shape[1]
    distance = spacing(y, source.points) if transform == "rigid" else spacing(y)
    logits = defaults.count_logits(min(len(a), len(b)), overlap, related, folds)
    axes = list("xyz"[:dimension])
    coords = {"point_a": a.labels, "point_b": b.labels, "coordinate": axes, "from_coordinate": axes}

    prior = Priors(priors)
    with pm.Model(coords=coords) as model:
        x = pm.Data("source", source.points, dims=(source_dim, "coordinate")) - centre
        any_matching = PartialMatching.dist(
            len(source),
            len(observed),
            logits,
            ordered=ordered,
            gap_cost=gap_cost,
            known=[by_role(not a_is_observed, *pair) for pair in pairs],
        )
        in_words = _matching_in_words(ordered, gap_cost, overlap, related, folds)
        matching = prior.declare("matching", any_matching, (source_dim,), in_words)
        noise = prior.declare("noise", pm.InverseGamma.dist(3.0, 0.25 * distance))
        given = matching, x, noise, defaults.background(y, ordered)
        seen = {"count": len(y), "observed": y, "dims": (observed_dim, "coordinate")}
        if space == "ambient":
            pose = _add_pose(y, source.points, transform, prior)
            loose = defaults.loose_pairs(folds, distance)
            MatchedPoints("points", *given, *pose, loose=loose, **seen)
        else:
            reach = _translation_sd(y, source.points)
            volume = log_pose_volume(source.points, reach, defaults.BLUR * distance)
            ProcrustesPoints("points", *given, volume, **seen)
        if source.kinds and observed.kinds and conservation:
            table, kinds = defaults.kind_table(source.kinds, observed.kinds, conservation)
            MatchedLabels("kinds", matching, table, len(y), observed=kinds, dims=observed_dim)

        overlap = None if overlap is None else float(overlap)
        options = ordered, space, transform, overlap, float(related), conservation, gap_cost
        roles = a_is_observed, centre.tolist()
        store(a, b, Settings(*options, pairs, *roles, list(priors or ())), prior)
    return model


def _translation_sd(*sets: Floats) -> float:
    """Such that any part of one set may lie on any part of the other."""
    return math.sqrt(sum(points.var(axis=0).mean() for points in sets))


def _add_pose(observed: Floats, source: Floats, transform: str, prior: Priors) -> tuple[Any, ...]:
    """The rotation, the translation, the scale and the strain."""
    dimension = observed.shape[1]
    ratio = 1.0 if transform == "rigid" else radius(observed) / radius(source)
    centre, reach = observed.mean(axis=0), _translation_sd(observed, ratio * source)
    upright, in_words = 0.0, "uniform"
    if transform != "rigid" and dimension == 2:  # images: mostly upright, and of the same scene
        upright, reach, in_words = 3.0, 0.5 * reach, "MatrixFisher(3 I)"
    turn = MatrixFisher.dist(upright * np.eye(dimension))
    rotation = prior.declare("rotation", turn, ("coordinate", "from_coordinate"), in_words)
    in_words = f"Normal(the observed points' centroid, {reach:.3g})"
    translation = prior.declare(
        "translation", pm.Normal.dist(centre, reach), ("coordinate",), in_words
    )
    scale, strain = 1.0, np.zeros(len(strain_basis(dimension)))
    if transform != "rigid":
        scale = prior.declare("scale", pm.LogNormal.dist(math.log(ratio), 0.3))
    if transform == "affine":
        pm.modelcontext(None).add_coord("strain_component", range(len(strain)))
        strain = prior.declare("strain", pm.Normal.dist(0.0, 0.08), ("strain_component",))
    return rotation, translation, scale, strain


def _matching_in_words(
    ordered: bool, gap_cost: float, overlap: float | None, related: float, folds: bool
) -> str:
    count = "enough for a fold, and then uniform" if folds else "uniform"
    count = count if overlap is None else f"binomial with overlap {overlap:g}"
    kind = f"ordered, with gap cost {gap_cost:g}" if ordered else "unordered"
    return f"{kind}; empty with probability {1 - related:g}; else the number of pairs is {count}"
