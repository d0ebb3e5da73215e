"""Event times and point patterns from a table with a row for each event."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from .errors import InputError, listing, option, quote
from .tables import Table, read_table
from .times import column_axis

MAX_POINTS = 10_000_000
LONGITUDE, LATITUDE = "longitude|long?|lng", "latitude|lat"
PAIRS = (("x", "y"), ("gx", "gy"), ("easting|east", "northing|north"), (LONGITUDE, LATITUDE))
TIME = "t|times?|dates?|datetime|timestamp|years?|days?"
COUNT = "n|counts?|cases|events|freq|frequency"


def is_named(name: str, pattern: str) -> bool:
    """Whether a header holds one of the words, as "X (m)", "x_coord" and "decimalLatitude" do."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", re.sub(r"[(\[].*", "", name))
    return any(re.fullmatch(pattern, word) for word in re.findall(r"[^\W_]+", spaced.casefold()))


def read_points(
    path: str | os.PathLike[str],
    *,
    time: str | None = None,
    x: str | None = None,
    y: str | None = None,
    count: str | None = None,
    allow_missing: bool = False,
) -> pd.DataFrame:
    """Read a row for each event: one column of numbers or dates, or two of coordinates.

    Parameters
    ----------
    time, x, y : str, optional
        The columns to use, by name or number. By default a pair such as x and y or longitude and
        latitude; else the one named like a time; else the only one that can be meant.
    count : str, optional
        A column that says how many events each row stands for.
    allow_missing : bool
        Keep rows that lack a coordinate, as NaN, instead of refusing.
    """
    table = read_table(path, narrow=True)
    counter = None if count is None else table.find(count, "count")
    columns = _named_columns(table, time, x, y) or _guessed_columns(table, counter)
    if counter in columns:
        raise table.error(f"{option('count')} names a column of coordinates")
    points = _coordinates(table, columns, allow_missing)
    if counter is not None:
        points = points.loc[points.index.repeat(_counts(table, counter))].reset_index(drop=True)
    points.attrs["notes"] = _notes(table, columns, counter)
    return points


def read_covariate_grid(path: str | os.PathLike[str], axes: Sequence[str]) -> pd.DataFrame:
    """Read covariates with a row for each place or time, whose columns are named by ``axes``."""
    table = read_table(path)
    folded = [name.casefold() for name in table.names]
    if absent := [name for name in axes if name.casefold() not in folded]:
        raise table.error(f"has no column {listing(absent)}, as the points have")
    columns = [table.find(name, "covariates") for name in axes]
    frame = _coordinates(table, columns, False).set_axis(list(axes), axis=1)
    for column, name in enumerate(table.names):
        if name and column not in columns:
            text = pd.Series(table.text(column)).mask(table.missing(column))
            frame[name] = table.numbers([column])[:, 0] if table.is_numeric(column) else text
    return frame


def _named_columns(table: Table, time: str | None, x: str | None, y: str | None) -> list[int]:
    given = {
        role: name for role, name in {"time": time, "x": x, "y": y}.items() if name is not None
    }
    if list(given) not in ([], ["time"], ["x", "y"]):
        raise InputError(f"give either {option('time')}, or both {option('x')} and {option('y')}")
    columns = [table.find(name, role) for role, name in given.items()]
    if len(set(columns)) < len(columns):
        raise table.error(f"{option('x')} and {option('y')} name one column")
    return columns


def _guessed_columns(table: Table, counter: int | None) -> list[int]:
    others = [at for at in range(len(table.names)) if at != counter]

    def named(pattern: str) -> list[int]:
        exact = [at for at in others if re.fullmatch(pattern, table.names[at].casefold())]
        return exact or [at for at in others if is_named(table.names[at], pattern)]

    way_on = f"{option('time')}, or {option('x')} and {option('y')}"
    chosen = next(
        (named(x) + named(y) for x, y in PAIRS if len(named(x)) == len(named(y)) == 1), []
    )
    if not chosen:
        labels = named("id") + [at for at in others if not table.names[at]]
        usable = [at for at in others if table.holds_times(at) and at not in labels]
        chosen = named(TIME) or [at for at in usable if not table.is_counter(at)]
        chosen = others if len(others) == 1 else chosen
        if len(chosen) != 1:
            raise table.error(
                f"cannot tell which of {listing(table.names)} place the events; name them with "
                + way_on
            )
    tallies = [at for at in named(COUNT) if at not in chosen and table.is_numeric(at)]
    if counter is None and tallies and not table.is_counter(tallies[0]):
        raise table.error(
            f"may count the events in each row; say so with {option('count')}, or else name the "
            f"columns to use with {way_on}",
            column=tallies[0],
        )
    return chosen


def _coordinates(table: Table, columns: list[int], allow_missing: bool) -> pd.DataFrame:
    for column in columns:
        missing = table.missing(column)
        if missing.all() or (missing.any() and not allow_missing):
            advice = (
                "" if missing.all() else "; fill it in, or leave such rows out (--drop-missing)"
            )
            raise table.error(f"the value is missing{advice}", int(missing.argmax()), column)
    if len(columns) == 2:
        names = [table.names[at] or axis for at, axis in zip(columns, "xy", strict=True)]
        return pd.DataFrame(table.numbers(columns), columns=names)
    rows = np.flatnonzero(~table.missing(columns[0]))
    axis = column_axis(replace(table, cells=table.cells[rows], lines=table.lines[rows]), columns[0])
    name, values = table.names[columns[0]] or "time", pd.Series(axis.times, rows)
    if axis.label != name:
        origin = pd.Timestamp(axis.label.removeprefix("days since "))
        values = origin.as_unit("us") + (values * 864e8).round().astype("timedelta64[us]")
    return values.reindex(range(len(table.cells))).to_frame(name)


def _counts(table: Table, column: int) -> np.ndarray:
    counts = table.numbers([column])[:, 0]
    if (faulty := ~((counts >= 0) & (counts == counts.round()))).any():
        row = int(faulty.argmax())
        raise table.error(f"{quote(table.word(row, column))} is not a count", row, column)
    if counts.sum() > MAX_POINTS:
        raise table.error(f"adds up to more than the limit of {MAX_POINTS:,} events", column=column)
    return counts.astype(np.int64)


def _notes(table: Table, columns: list[int], counter: int | None) -> list[str]:
    """What was passed over or assumed, for the report."""
    notes, name = [], table.names[columns[0]]
    used = (*columns, counter)
    if unused := [header for at, header in enumerate(table.names) if header and at not in used]:
        notes.append(f"These columns were not used: {listing(unused)}.")
    # In a lone column, a missing value is an empty line, and a mistyped one can look like a name.
    if len(table.names) == 1 and (skipped := table.lines[-1] - len(table.lines) - 1) > 0:
        notes.append(f"Lines read as titles or as empty, not as events: {skipped:,}.")
    values = table.lenient_numbers(columns[0])
    if len(columns) == 1 and is_named(name, "date") and ((values > 2e4) & (values < 8e4)).all():
        notes.append(f"{quote(name)} may hold a spreadsheet's day numbers; they stay numbers.")
    return notes
