"""The answers of a matching, under the points' own labels."""

import numpy as np
import pandas as pd
import xarray as xr
from scipy.optimize import linear_sum_assignment

from ...data import InputError
from ...geometry.compiled import Floats, Integers
from .fit import Fit
from .stored import by_role

UNCERTAIN = 0.1  # the pairs with a probability from this to 1 minus this are diagnosed one by one


def match_probabilities(idata: xr.DataTree, *, pose: int | None = None) -> xr.DataArray:
    """The posterior probability of each pair, (point_a, point_b); or that given one of ``poses``.

    What a row or a column lacks of 1 is the probability that its point has no partner.
    """
    fit = Fit(idata)
    coords = {"point_a": fit.a.labels, "point_b": fit.b.labels}
    return xr.DataArray(fit.probabilities(pose), coords, tuple(coords), "probability")


def best_pairs(probabilities: Floats, threshold: float = 0.5) -> tuple[Integers, Integers]:
    """The one-to-one pairs with the most probability in all above ``threshold``."""
    gains = np.maximum(probabilities - threshold, 0.0)
    rows, columns = (np.flatnonzero(gains.any(axis=axis)) for axis in (1, 0))
    i, j = linear_sum_assignment(gains[np.ix_(rows, columns)], maximize=True)
    kept = gains[rows[i], columns[j]] > 0
    return rows[i][kept], columns[j][kept]


def pair_table(fit: Fit, pose: int | None = None, threshold: float = 0.5) -> pd.DataFrame:
    probabilities = fit.probabilities(pose)
    rows, columns = best_pairs(probabilities, threshold)
    labels = {"point_a": np.array(fit.a.labels)[rows], "point_b": np.array(fit.b.labels)[columns]}
    return pd.DataFrame(labels | {"probability": probabilities[rows, columns]})


def best_match(
    idata: xr.DataTree, threshold: float = 0.5, *, pose: int | None = None
) -> pd.DataFrame:
    """The pairs more probable than ``threshold``, one to one: point_a, point_b and probability.

    The equal poses of a symmetric molecule share the probability, so choose one with ``pose=1``.
    """
    if not 0 <= threshold < 1:
        raise InputError(f"threshold must be at least 0 and below 1, not {threshold!r}")
    return pair_table(Fit(idata), pose, threshold)


def evidence_of_match(idata: xr.DataTree) -> float:
    """The posterior probability that any points match. The prior's is ``related``, or 1/2."""
    return float((Fit(idata).counts > 0).mean())


def scores(idata: xr.DataTree, *, draws: int | None = None) -> xr.Dataset:
    """Draws of ``match_count``, and of the pairs' ``rmsd``, which is NaN when there are none.

    Points with kinds add ``identity``, the share of pairs of one kind. Rigidly matched proteins add
    ``tm_score_a`` and ``tm_score_b``, normalised by each one's length. ``draws`` thins each chain.
    """
    fit = Fit(idata, draws)
    found = {"match_count": fit.counts, "rmsd": fit.rmsd}
    if fit.a.kinds and fit.b.kinds:
        found["identity"] = fit.identity()
    if fit.proteins and fit.settings.transform == "rigid":
        found |= {"tm_score_a": fit.tm_score(len(fit.a)), "tm_score_b": fit.tm_score(len(fit.b))}
    return xr.Dataset({name: fit.labelled(values) for name, values in found.items()})


def pose_table(fit: Fit) -> pd.DataFrame:
    numbers = pd.RangeIndex(1, int(fit.poses.max()) + 1, name="pose")
    moved, drawn = [fit.moved_b(pose) for pose in numbers], [fit.poses == pose for pose in numbers]
    columns = {
        "weight": [inside.mean() for inside in drawn],
        "match_count": [fit.counts[inside].mean() for inside in drawn],
        "rmsd": [fit.rmsd[inside].mean() for inside in drawn],
        "distance_from_first": [np.sqrt(((one - moved[0]) ** 2).sum(1).mean()) for one in moved],
    }
    return pd.DataFrame(columns, numbers, dtype=float)


def poses(idata: xr.DataTree) -> pd.DataFrame:
    """The distinct ways to lay b on a, from pose 1, the most probable.

    Each has its ``weight``, its mean ``match_count`` and ``rmsd``, and ``distance_from_first``, by
    root mean square over b. Poses with under three pairs, or a weight under 0.002, are left out.
    """
    return pose_table(Fit(idata))


def superpose(idata: xr.DataTree, pose: int = 1) -> xr.Dataset:
    """b laid on a in one of the ``poses``: ``points = b @ matrix.T + translation``."""
    fit = Fit(idata)
    matrix, translation = fit.map_onto_a(pose)
    axes = list("xyz"[: fit.dimension])
    return xr.Dataset(
        {
            "points": (("point_b", "coordinate"), fit.moved_b(pose)),
            "matrix": (("coordinate", "from_coordinate"), matrix),
            "translation": ("coordinate", translation),
        },
        {"point_b": fit.b.labels, "coordinate": axes, "from_coordinate": axes},
    )


def identified(idata: xr.DataTree) -> xr.Dataset:
    """The number of pairs, the rotation, and whether each draw holds each uncertain pair."""
    fit = Fit(idata)
    probabilities = fit.probabilities()
    pairs = np.nonzero(abs(probabilities - 0.5) <= 0.5 - UNCERTAIN)
    found = xr.Dataset({"match_count": fit.labelled(fit.counts)})
    if "rotation" in idata["posterior"]:
        found["rotation"] = idata["posterior"].dataset["rotation"]
    if not len(pairs[0]):
        return found
    observed, source = by_role(fit.settings.a_is_observed, pairs[0], pairs[1])
    names = [f"{fit.a.labels[i]} with {fit.b.labels[j]}" for i, j in zip(*pairs, strict=True)]
    held = fit.labelled((fit.matching[:, source] == observed).astype(np.int8), "pair")
    return found.assign(matched=held.assign_coords(pair=names))
