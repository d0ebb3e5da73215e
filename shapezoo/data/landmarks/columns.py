"""Decides which columns of a table hold coordinates, specimens and landmarks."""

import re

import numpy as np
import pandas as pd

from ..errors import listing, option, quote
from ..layouts import UNNAMED, is_id_word
from ..tables import Table
from .specimens import Options

_UNIT = r"\s*[(\[].*[)\]]$|[ _.][mcu]m$"
_AXIS_HEADERS = [
    re.compile(pattern)
    for pattern in (
        r"(?P<label>.+?)(?:[-_. ]+|(?<=[0-9]))(?P<axis>[xyzXYZ])",  # nasion_x, 1.X, lm1x
        r"(?P<axis>[xyzXYZ])[-_. ]*(?P<label>[0-9]*|(?i:pos|coord|lm)\w*)",  # x, X1, xPos
        r"(?P<axis>[xyzXYZ])[-_. ]+(?P<label>.+)",  # x_nasion
        r"(?P<label>.*[a-z])(?P<axis>[XYZ])",  # nasionX
    )
]
_LANDMARK = r"(?i)(landmark|lmk?|point|pt|vertex|node|marker)s?[-_. ]*(id|name|no\.?|number|label)?"


def coordinate_columns(table: Table, options: Options) -> dict[str, list[int]]:
    """The columns x, y and perhaps z under each label. A long table has one label."""
    groups: dict[str, dict[str, int]] = {}
    for column, name in enumerate(table.names):
        name = re.sub(_UNIT, "", name[:200])
        match = next(filter(None, (header.fullmatch(name) for header in _AXIS_HEADERS)), None)
        if match is None:
            continue
        label, axis = match["label"], match["axis"].lower()
        axes = groups.setdefault(str(int(label)) if label.isdecimal() else label, {})
        if axis in axes and not (axes[axis] == 0 and table.names[0] in UNNAMED):
            other = quote(table.names[axes[axis]])
            raise table.error(f"names the same coordinate as {other}", column=column)
        axes[axis] = column
    whole = {label: axes for label, axes in groups.items() if {"x", "y"} <= set(axes)}
    if not whole:
        return _numbered_columns(table, options.dimensions)
    if "" in whole and (len(whole) < 4 or landmark_column(table, options) is not None):
        whole = {"": whole[""]}
    elif len(whole) > 1:
        whole.pop("", None)  # where the specimen was found, perhaps
        _check_axes(table, groups, "xyz" if any("z" in axes for axes in whole.values()) else "xy")
    return {label: [axes[axis] for axis in sorted(axes)] for label, axes in whole.items()}


def _check_axes(table: Table, groups: dict[str, dict[str, int]], wanted: str) -> None:
    """A mistyped header must not turn a landmark into covariates, though x_ray is one."""
    for label, axes in groups.items():
        lacking, column = sorted(set(wanted) - set(axes)), min(axes.values())
        if label and lacking and (len(axes) > 1 or table.is_numeric(column)):
            cause = f"the landmark {quote(label)} has no column for {' or '.join(lacking)}"
            raise table.error(f"{cause}; add it, or rename this one", column=column)


def _numbered_columns(table: Table, dimensions: int | None) -> dict[str, list[int]]:
    """Headers such as RawCoord1 or V1, which do not say how many coordinates a landmark has."""
    stems: dict[str, list[int]] = {}
    for column, name in enumerate(table.names):
        if name[-1:].isdecimal():
            stems.setdefault(name.rstrip("0123456789"), []).append(column)
    columns: list[int] = max(stems.values(), key=len, default=[])
    if len(columns) < 6:
        raise table.error(
            "found no coordinates, headed x, y, z or x1, y1, z1, x2, ...; "
            f"the columns are {listing(table.names)}"
        )
    if dimensions is None or len(columns) % dimensions:
        raise table.error(
            f"the {len(columns)} columns from {quote(table.names[columns[0]])} on are not headed "
            "x1, y1, ...; if they hold one landmark after another, give the number of coordinates "
            f"in each with {option('dimensions')}"
        )
    rows = np.reshape(columns, (-1, dimensions)).tolist()
    return {str(number): row for number, row in enumerate(rows, start=1)}


def headed(table: Table, pattern: str) -> int | None:
    return next((c for c, name in enumerate(table.names) if re.fullmatch(pattern, name)), None)


def landmark_column(table: Table, options: Options) -> int | None:
    if options.landmark is not None:
        return table.find(options.landmark, "landmark")
    return headed(table, _LANDMARK)


def name_columns(names: list[str], columns: list[int]) -> list[int]:
    """Those headed like specimens' names, the likeliest first."""
    found = [c for c in columns if is_id_word(names[c]) or names[c].lower().startswith("specimen")]
    return sorted(found, key=lambda column: "specimen" not in names[column].lower())


def distinct(table: Table, *columns: int) -> int:
    """The number of different rows in some columns."""
    return len(table.cells) - int(pd.DataFrame(table.cells[:, columns]).duplicated().sum())


def wide_id(table: Table, others: list[int]) -> int | None:
    named = name_columns(table.names, others)
    leading = [c for c in others[:2] if table.names[c] in UNNAMED or not table.is_numeric(c)]
    leading.sort(key=table.is_numeric)
    unique = [c for c in named or leading if distinct(table, c) == len(table.cells)]
    # Names that mostly repeat are those of animals measured again; a few repeats are a slip.
    nearly = [c for c in named if distinct(table, c) > 0.7 * len(table.cells)]
    return next(iter(unique + nearly), None)


def long_id(table: Table, others: list[int], landmark: int | None) -> int | None:
    """None for a table of one specimen that does not name it."""
    rows = len(table.cells)
    repeating = [column for column in others if distinct(table, column) <= rows / 2]
    named = name_columns(table.names, repeating)
    if landmark is None:
        return next(iter(named + [c for c in repeating if distinct(table, c) > 1]), None)
    if distinct(table, landmark) == rows:
        return next(iter(named), None)
    return max(named or repeating, key=lambda c: distinct(table, c, landmark), default=None)
