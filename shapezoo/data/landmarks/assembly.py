"""Checks that specimens belong together, and stacks them into one labelled array."""

import warnings
from collections import Counter
from collections.abc import Callable, Hashable
from pathlib import Path

import numpy as np
import xarray as xr

from ..errors import InputError, check_size, listing, option, quote
from .covariates import typed
from .points import whole_number
from .specimens import Specimen

DIMS = ("specimen", "landmark", "coordinate")


def assemble(source: Path, specimens: list[Specimen], missing: float | None) -> xr.DataArray:
    _check_each(specimens)
    _require_same(specimens, lambda s: s.points.shape[1], "has {} coordinates to a landmark")
    _require_same(
        specimens,
        lambda s: len(s.points),
        "has {} landmarks",
        "correct it, entering a missing landmark as NA",
    )
    first = specimens[0]
    check_size(source, len(specimens) * first.points.size, "its specimens and landmarks")
    labels = _match_labels(specimens)
    _require_same(specimens, _curves, "has {}")
    _require_same(specimens, lambda s: "no SCALE" if s.scale is None else "a SCALE", "has {}")

    values = np.array([specimen.points for specimen in specimens], dtype=float)
    _mark_missing(source, specimens, values, missing)
    values *= np.array([specimen.scale or 1.0 for specimen in specimens])[:, None, None]
    landmarks = xr.DataArray(
        values,
        dims=DIMS,
        coords={
            "specimen": np.array([specimen.name for specimen in specimens], dtype=str),
            "landmark": labels,
            "coordinate": list("xyz"[: values.shape[2]]),
        },
        name="landmarks",
    )
    if any(first.curves):
        landmarks.coords["curve"] = ("landmark", np.array(first.curves, dtype=str))
    if any(specimen.image for specimen in specimens):
        landmarks.coords["image"] = ("specimen", np.array([s.image for s in specimens], dtype=str))
    if wireframe := next((s.wireframe for s in specimens if s.wireframe), None):
        landmarks.attrs["wireframe"] = np.array(wireframe)
    names = dict.fromkeys(name for specimen in specimens for name in specimen.covariates)
    covariates = {name: typed([s.covariates.get(name) for s in specimens]) for name in names}
    return with_covariates(source, landmarks, covariates)


def with_covariates(
    source: Path, landmarks: xr.DataArray, covariates: dict[str, np.ndarray]
) -> xr.DataArray:
    coords: dict[str, tuple[str, np.ndarray]] = {}
    for header, values in covariates.items():
        name = header.replace("/", "_")  # netCDF keeps the slash for groups
        if name in landmarks.coords and landmarks[name].variable.equals(
            xr.Variable("specimen", values)
        ):
            continue
        while name in {*landmarks.coords, *coords, landmarks.name, "curve"}:
            name += "_"
        if name != header.replace("/", "_"):
            message = f"{source}: the name {quote(header)} is taken, so that covariate is"
            warnings.warn(f"{message} {quote(name)}", stacklevel=2)
        coords[name] = ("specimen", values)
    return landmarks.assign_coords(coords)


def _check_each(specimens: list[Specimen]) -> None:
    seen: dict[str, Specimen] = {}
    for specimen in specimens:
        if specimen.fault:
            raise specimen.error(specimen.fault)
        if not len(specimen.points):
            raise specimen.error("has no landmarks")
        if (other := seen.setdefault(specimen.name, specimen)) is not specimen:
            raise specimen.error(f"has the name of the one on line {other.line}", "rename one")
        if "" in specimen.labels:
            raise specimen.error("has a landmark without a name or number")
        if len(set(specimen.labels)) < len(specimen.labels):
            label, count = Counter(specimen.labels).most_common(1)[0]
            raise specimen.error(
                f"has the landmark {quote(label)} {count} times",
                f"keep one, choose other columns with {option('id')} and {option('landmark')}",
            )


def _require_same(
    specimens: list[Specimen],
    feature: Callable[[Specimen], Hashable],
    wording: str,
    remedy: str = "correct it",
) -> None:
    """Name the specimens that differ from the majority."""
    features = [feature(specimen) for specimen in specimens]
    usual = Counter(features).most_common(1)[0][0]
    if odd := [s for s, own in zip(specimens, features, strict=True) if own != usual]:
        typical = specimens[features.index(usual)]
        cause = f"{wording.format(feature(odd[0]))}, but {quote(typical.name)} "
        cause += wording.format(usual)
        if len(odd) > 1:
            cause += f" (also unlike it: {listing([specimen.name for specimen in odd[1:]])})"
        raise odd[0].error(cause, remedy)


def _curves(specimen: Specimen) -> str:
    if not any(specimen.curves):
        return "no curves"
    curves = np.array(specimen.curves)
    starts = np.flatnonzero(np.r_[True, curves[1:] != curves[:-1]])
    runs = zip(starts, [*starts[1:], len(curves)], strict=True)
    return ", ".join(f"curve {curves[a]} at landmarks {a + 1} to {b}" for a, b in runs if curves[a])


def _match_labels(specimens: list[Specimen]) -> np.ndarray:
    """Put every specimen's landmarks in one order, and return their labels."""
    if not all(specimen.labels for specimen in specimens):
        return np.arange(1, len(specimens[0].points) + 1)
    labels = Counter(specimen.labels for specimen in specimens).most_common(1)[0][0]
    numbers = {label: whole_number(label) for label in labels}
    is_numbered = len(set(numbers.values()) - {None}) == len(labels)
    labels = tuple(sorted(labels, key=lambda label: numbers[label] or 0)) if is_numbered else labels
    for specimen in specimens:
        if specimen.labels == labels:
            continue
        places = {label: place for place, label in enumerate(specimen.labels)}
        if lacking := [label for label in labels if label not in places]:
            spare = sorted(set(places) - set(labels))
            raise specimen.error(
                f"has the landmarks {listing(spare)} where others have {listing(lacking)}"
            )
        order = [places[label] for label in labels]
        specimen.points = specimen.points[order]
        specimen.curves = specimen.curves and tuple(specimen.curves[place] for place in order)
    return np.array([numbers[label] for label in labels] if is_numbered else labels)


def _mark_missing(
    source: Path, specimens: list[Specimen], values: np.ndarray, code: float | None
) -> None:
    is_nan = np.isnan(values)
    kinds = {"that lack a coordinate": is_nan.any(axis=2) & ~is_nan.all(axis=2)}
    if code is not None:
        kinds[f"coded {code:g}"] = (values == code).all(axis=2)
    for kind, is_missing in kinds.items():
        if is_missing.any():
            values[is_missing] = np.nan
            names = listing([specimens[i].name for i in np.flatnonzero(is_missing.any(axis=1))])
            message = f"{source}: landmarks {kind} are read as missing: {is_missing.sum()}"
            warnings.warn(f"{message}, in {names}", stacklevel=2)
    if (is_empty := np.isnan(values).all(axis=(1, 2))).any():
        raise specimens[is_empty.argmax()].error("has only missing landmarks")
    if values.shape[1] < 3:
        raise InputError(f"{source}: a shape needs 3 landmarks, and these have {values.shape[1]}")
