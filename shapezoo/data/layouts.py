"""Decides whether a table holds its curves in columns, in rows or in long form."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from .errors import listing, option
from .tables import Table
from .times import Series, find_series

TIME_WORDS = frozenset(
    {"time", "t", "timestamp", "timepoint", "age", "date", "datetime", "year", "month", "week"}
    | {"day", "hour", "minute", "second", "frame", "position", "distance", "depth", "wavelength"}
)
ID_WORDS = frozenset(
    {"id", "name", "curve", "subject", "individual", "participant", "patient", "child", "animal"}
    | {"specimen", "sample", "trial", "rep", "replicate"}
)
# What R, pandas and readr call a column of row names.
UNNAMED = ("", "X", "Unnamed: 0", "...1")


class Layout(NamedTuple):
    """Key columns: `time` alone for curves in columns, `id` alone for rows, both for long."""

    table: Table
    id: int | None
    time: int | None


def decide_layout(table: Table, *, id: str | None, time: str | None) -> Layout:
    """Find the key columns, from the options first, then the headers, then the cells."""
    if all(_looks_like_data(table, column) for column in range(len(table.names))):
        raise table.error("this looks like data, not a header; add a line of column names above")
    given = {
        table.find(name, role) for role, name in (("id", id), ("time", time)) if name is not None
    }
    if 0 not in given and _starts_with_row_numbers(table, has_other_key=bool(given)):
        table = table.without_first_column()
    id_column = None if id is None else table.find(id, "id")
    time_column = None if time is None else table.find(time, "time")

    if id_column is not None and id_column == time_column:
        raise table.error(f"{option('id')} and {option('time')} name one column", column=id_column)
    if id_column is not None:
        if time_column is None and _repeats(table, id_column):
            time_column = _long_time(table, id_column)
        return Layout(table, id_column, time_column)
    id_column = _find_id(table, besides=time_column)
    if id_column is not None and _repeats(table, id_column):
        return Layout(
            table, id_column, _long_time(table, id_column) if time_column is None else time_column
        )
    if time_column is not None:
        return Layout(table, None, time_column)
    return _wide_layout(table, id_column)


def is_time_word(name: str) -> bool:
    """As in "age", "Time (s)" or "days", but not the numbered "day3"."""
    return any(word.removesuffix("s") in TIME_WORDS for word in _words(name)[:1])


def _is_id_word(name: str) -> bool:
    return any(
        word in ID_WORDS or word.removesuffix("id") in ID_WORDS for word in _words(name)[-1:]
    )


def _words(name: str) -> list[str]:
    return [] if re.search("[0-9]", name) else re.findall(r"[^\W_]+", name.casefold())


def _looks_like_data(table: Table, column: int) -> bool:
    """Whether a header is a number or, in the first column, like the cell below but for digits."""
    name, below = (re.sub("[0-9]+", "0", x) for x in (table.names[column], table.word(0, column)))
    is_number = re.fullmatch("[-+]?0([.,]0)?([eE][-+]?0)?", name)
    return bool(is_number or (column == 0 and "0" in name and name == below))


def _starts_with_row_numbers(table: Table, has_other_key: bool) -> bool:
    """Unnamed whole numbers are times or names only when no other column is."""
    numbers = table.lenient_numbers(0)
    if table.names[0] not in UNNAMED or len(table.names) < 3 or _repeats(table, 0):
        return False
    has_other_key |= not table.is_numeric(1) or any(
        is_time_word(name) or _is_id_word(name) for name in table.names[1:]
    )
    return has_other_key and bool((numbers == numbers.round()).all())


def _repeats(table: Table, column: int) -> bool:
    """Whether values recur as in a long table, rather than by a slip."""
    return len(pd.unique(table.cells[:, column])) < 0.7 * len(table.cells)


def _find_id(table: Table, besides: int | None) -> int | None:
    """The column headed like an id or, failing that, a column of text."""
    columns = [column for column in range(len(table.names)) if column != besides]
    named = [column for column in columns if _is_id_word(table.names[column])]
    text = [
        column
        for column in columns[:3]
        if not table.holds_times(column) and not table.missing(column).any()
    ]
    candidates = named or text
    # A group repeats more than the names of its members do.
    return max(candidates, key=lambda c: len(pd.unique(table.cells[:, c])), default=None)


def varies_within_curves(table: Table, column: int, curve: np.ndarray) -> bool:
    """Whether some curve has two different entries; `curve` labels each row."""
    is_filled = ~table.missing(column)
    curve, cells = curve[is_filled], table.cells[is_filled, column]
    last = np.zeros(curve.max(initial=0) + 1, dtype=cells.dtype)
    last[curve] = cells
    return bool((last[curve] != cells).any())


def _long_time(table: Table, id_column: int) -> int | None:
    """The one column headed like a time that changes along a curve."""
    curve = table.cells[:, id_column]
    others = [column for column in range(len(table.names)) if column != id_column]
    named = [
        column
        for column in others
        if is_time_word(table.names[column]) and varies_within_curves(table, column, curve)
    ]
    plain = [column for column in named if table.names[column].casefold() in ("time", "t")]
    if len(plain or named) == 1:
        return (plain or named)[0]
    if not named and sum(len(series.columns) for series in find_series(table.names)) > 2:
        return None  # curves in rows, whose repeated names are reported later
    raise table.error(
        f"the names repeat, so this is a long table; say which of "
        f"{listing([table.names[column] for column in named or others])} is the time "
        f"with {option('time')}",
        column=id_column,
    )


def _wide_layout(table: Table, id_column: int | None) -> Layout:
    """Headers like girl01 and p1 look alike, so the key column has to decide."""
    series = next(iter(find_series(table.names)), None)
    named = [c for c, name in enumerate(table.names) if is_time_word(name) and table.holds_times(c)]
    if id_column is not None:
        # Text to the right of a leading time column is a fault in a curve, not a set of names.
        is_stray_text = named[:1] == [0] and not _is_id_word(table.names[id_column])
        if series is not None and not is_stray_text:
            return Layout(table, id_column, None)
    if len(named) == 1 and id_column != 0:
        if series is None or not _counts_time(series) or _is_sorted(table, named[0]):
            return Layout(table, None, named[0])
    elif not named and id_column is None and not _repeats(table, 0):
        if series is not None and 0 in series.columns:
            raise table.error(
                "no column holds times or the curves' names; add one, headed time or id"
            )
        if series is not None and _counts_time(series):
            return Layout(table, 0, None)
        if _first_column_is_time(table, series):
            return Layout(table, None, 0)
    raise table.error(
        f"cannot tell how the columns {listing(table.names)} hold the curves; give the name or "
        f"number of the column of times with {option('time')} for curves in columns, of names "
        f"with {option('id')} for curves in rows, or both for a long table"
    )


def _counts_time(series: Series) -> bool:
    """Whether a series must be times: curves are not named age_1, 2.5 or 2020-01-31."""
    return is_time_word(series.stem) or not all(word.isdigit() for word in series.words)


def _is_sorted(table: Table, column: int) -> bool:
    steps = np.diff(table.lenient_numbers(column))
    return bool((steps > 0).all() or (steps < 0).all())


def _first_column_is_time(table: Table, series: Series | None) -> bool:
    if not table.is_numeric(0):
        return table.holds_times(0)
    numbers = table.lenient_numbers(0)
    could_be_names = (numbers == numbers.round()).all()
    could_be_rows = series is not None and not _is_id_word(series.stem) and could_be_names
    could_be_row_numbers = table.names[0] in UNNAMED and could_be_names and _is_sorted(table, 1)
    return _is_sorted(table, 0) and not could_be_rows and not could_be_row_numbers
