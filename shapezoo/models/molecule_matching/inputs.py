"""The two molecules and the known pairs, from whatever the user has, checked."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ...data import InputError
from ...data.errors import listing, option, quote
from ...geometry.compiled import Floats

FEWEST_POINTS, MOST_POINTS, MOST_PAIRS = 3, 5000, 10_000_000
LARGEST, SMALLEST = 1e12, 1e-12
NOTES = ("name", "level", "unit", "selection", "caution")


@dataclass(frozen=True)
class Molecule:
    points: Floats
    labels: list[Any]
    kinds: list[str] | None
    name: str
    level: str = "point"
    unit: str = ""
    selection: str = ""
    caution: str = ""

    def __len__(self) -> int:
        return len(self.points)

    @property
    def noun(self) -> str:
        return f"{self.level}s"

    def position(self, label: Any) -> int:
        """Of the point with this label, which may be spelled as text."""
        labels = [str(known) for known in self.labels]
        if str(label) not in labels:
            raise InputError(
                f"{option('known')} names {quote(str(label))}, but the {self.noun} of {self.name} "
                f"are {listing(labels)}"
            )
        return labels.index(str(label))


def _labels(index: Iterable[Any]) -> list[Any]:
    labels = np.asarray(index)
    return labels.tolist() if labels.dtype.kind in "iu" else [str(label) for label in index]


def as_molecule(given: Any, side: str) -> Molecule:
    """From ``read_molecule``'s result, a table or an array (point, coordinate)."""
    if isinstance(given, Molecule):
        return given
    labels = kinds = None
    notes = {"name": side}
    if isinstance(given, xr.DataArray) and given.ndim == 2:
        given = given.transpose(..., "coordinate", missing_dims="ignore")
        labels, kinds = given.get_index(given.dims[0]), given.coords.get("kind")
        notes |= {key: str(given.attrs[key]) for key in NOTES if given.attrs.get(key)}
    elif isinstance(given, pd.DataFrame):
        labels, kinds = given.index, given.get("kind")
        axes = [name for axis in "xyz" for name in given if str(name).lower() == axis]
        given = given[axes] if len(axes) > 1 else given.drop(columns="kind", errors="ignore")
    elif isinstance(given, str | os.PathLike):
        raise InputError(f"{side} must be points; shapezoo.data.read_molecule reads a file")
    try:
        points = np.array(given, dtype=float, order="C")
    except (TypeError, ValueError):
        raise InputError(f"{side} must be a table of numbers, (point, coordinate)") from None
    _check_points(points, notes["name"])
    labels = _labels(range(len(points)) if labels is None else labels)
    if (repeated := pd.Index(labels).duplicated()).any():
        raise InputError(
            f"{notes['name']} has two points named {quote(str(labels[repeated.argmax()]))}"
        )
    kinds = None if kinds is None else [str(kind) for kind in np.broadcast_to(kinds, len(points))]
    return Molecule(points, labels, kinds, **notes)


def _check_points(points: Floats, name: str) -> None:
    if points.ndim != 2 or points.shape[1] not in (2, 3):
        raise InputError(f"{name} must have shape (point, 2) or (point, 3), not {points.shape}")
    if not FEWEST_POINTS <= len(points) <= MOST_POINTS:
        raise InputError(
            f"{name} has {len(points):,} points, but matching takes "
            f"{FEWEST_POINTS} to {MOST_POINTS:,}"
        )
    if not (finite := np.isfinite(points).all(axis=1)).all():
        raise InputError(
            f"point {finite.argmin() + 1} of {name} has a missing or infinite coordinate"
        )
    if not (extent := np.ptp(points, axis=0).max()):
        raise InputError(f"{name} has all its points in one place")
    if not SMALLEST < extent < LARGEST:
        raise InputError(f"{name} is {extent:.1g} across: give it in a unit nearer to its size")


def gather(a: Any, b: Any) -> tuple[Molecule, Molecule]:
    first, second = as_molecule(a, "a"), as_molecule(b, "b")
    if first.points.shape[1] != second.points.shape[1]:
        raise InputError(
            f"{first.name} has {first.points.shape[1]} coordinates, but {second.name} has "
            f"{second.points.shape[1]}"
        )
    if len(first) * len(second) > MOST_PAIRS:
        raise InputError(
            f"{len(first):,} against {len(second):,} points make {len(first) * len(second):,} "
            f"pairs, over the limit of {MOST_PAIRS:,}: select a chain, a range or fewer atoms"
        )
    if {first.level, second.level} == {"residue", "atom"}:
        raise InputError(
            f"{first.name} has {first.noun}, but {second.name} has {second.noun}: choose like "
            f"points with {option('ligand')} or {option('atoms')}"
        )
    return first, second


def known_positions(known: Any, a: Molecule, b: Molecule, ordered: bool) -> list[tuple[int, int]]:
    """Pairs of labels as pairs of positions, in the order of ``a``."""
    if isinstance(known, pd.DataFrame):
        known = known.iloc[:, :2].itertuples(index=False)
    try:
        given = known.items() if isinstance(known, Mapping) else () if known is None else known
        labels = [(first, second) for first, second in given]
    except (TypeError, ValueError):
        raise InputError(f"{option('known')} must be pairs (point of a, point of b)") from None
    pairs = sorted({(a.position(first), b.position(second)) for first, second in labels})
    for molecule, used in zip((a, b), zip(*pairs, strict=True), strict=False):
        if (twice := pd.Index(used).duplicated()).any():
            label = quote(str(molecule.labels[used[twice.argmax()]]))
            raise InputError(f"{option('known')} gives {label} of {molecule.name} two partners")
    if ordered and pairs != sorted(pairs, key=lambda pair: pair[1]):
        raise InputError(
            f"the pairs of {option('known')} cross, which needs --unordered (ordered=False)"
        )
    return pairs
