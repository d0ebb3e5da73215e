"""Checks on the options of ``build``."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

from ...custom_dists.partial_matching import PartialMatchingRV
from ...data import InputError
from ...data.errors import option


def check_options(
    ordered: Any,
    space: Any,
    overlap: Any,
    transform: Any,
    related: Any,
    conservation: Any,
    gap_cost: Any,
) -> None:
    def within(value: Any, low: float, high: float) -> bool:
        return isinstance(value, Real) and low <= float(value) <= high

    rules = {
        "ordered": (ordered, ordered in (None, True, False), "True or False"),
        "space": (space, space in ("ambient", "quotient"), "'ambient' or 'quotient'"),
        "overlap": (
            overlap,
            overlap is None or within(overlap, 0.001, 0.999),
            "from 0.001 to 0.999",
        ),
        "transform": (
            transform,
            transform in ("rigid", "similarity", "affine"),
            "'rigid', 'similarity' or 'affine'",
        ),
        "related": (related, within(related, 1e-300, 1), "above 0 and at most 1"),
        "conservation": (
            conservation,
            conservation is None or within(conservation, 0, 0.999999),
            "at least 0 and below 1",
        ),
        "gap_cost": (gap_cost, gap_cost is None or within(gap_cost, 0, 100), "from 0 to 100"),
    }
    for name, (value, valid, expected) in rules.items():
        if not valid:
            raise InputError(f"{option(name)} must be {expected}, not {value!r}")
    if space == "quotient" and transform != "rigid":
        raise InputError(f"the quotient model is rigid, so {option('transform')} needs the ambient")


def check_matching_prior(priors: Mapping[str, Any], columns: int, **replaced: bool) -> None:
    """``replaced`` says, of each option that the user's prior makes idle, whether it was given."""
    if "matching" not in priors:
        return
    op = getattr(getattr(priors["matching"], "owner", None), "op", None)
    if not isinstance(op, PartialMatchingRV) or op.matchings.columns != columns:
        raise InputError("priors['matching'] must be a PartialMatching.dist(len(b), len(a), ...)")
    if given := [name for name, is_given in replaced.items() if is_given]:
        raise InputError(f"give either {given[0]} or priors['matching'], not both")
