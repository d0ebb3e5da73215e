"""Time axes: from a column of numbers or dates, or from numbered headers like age_1.5."""

import re
from collections import defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from . import spellings
from .errors import InputError, quote
from .tables import Table

_NUMBERED = re.compile(r"(.*?)(-?[0-9]+(?:[.,][0-9]+)?(?:[eE][-+][0-9]+)?)([^0-9]*)", re.DOTALL)


class Axis(NamedTuple):
    times: np.ndarray
    label: str


class Series(NamedTuple):
    """Columns whose headers differ only in a number or a date."""

    stem: str  # "age" for age_1.5; "" for plain numbers and dates
    columns: list[int]
    words: list[str]  # the number or date in each header


def column_axis(table: Table, column: int) -> Axis:
    """The time of each row."""
    if (missing := table.missing(column)).any():
        raise table.error("the time is missing", int(missing.argmax()), column)
    codes, distinct = pd.factorize(table.cells[:, column])
    words = table.vocabulary.words.iloc[distinct]
    if table.is_numeric(column) and not _are_compact_dates(words):
        return Axis(table.numbers([column])[:, 0], table.names[column] or "time")
    days, label = _days(
        words, lambda cause, index: table.error(cause, int((codes == index).argmax()), column)
    )
    return Axis(days[codes], label)


def series_axis(table: Table, series: Series, label: str) -> Axis:
    """The time of each column of a series."""
    words = pd.Series(series.words, dtype="str")
    times = spellings.parse_numbers(words)
    if np.isnan(times).any() or _are_compact_dates(words):
        return _days(words, lambda cause, index: table.error(cause, column=series.columns[index]))
    return Axis(times, label)


def find_series(names: list[str]) -> list[Series]:
    """Every series of two or more headers, the longest first."""
    groups: dict[tuple[str, ...], list[tuple[int, str, str]]] = defaultdict(list)
    for column, name in enumerate(names):
        if re.fullmatch(f"{spellings.NUMBER}|{spellings.DATE}", name):
            groups["", ""].append((column, "", name))
        elif match := _NUMBERED.fullmatch(name):
            prefix, number, suffix = match.groups()
            prefix, suffix = prefix.rstrip("_. ="), suffix.lstrip("_. ")
            groups[prefix.casefold(), suffix.casefold()].append((column, prefix or suffix, number))
    found = []
    for members in groups.values():
        columns, stems, words = map(list, zip(*members, strict=True))
        if stems[0] and all(word.startswith("-") for word in words):
            words = [word[1:] for word in words]  # day-1, day-2: a hyphen, not a minus sign
        if len(columns) > 1:
            found.append(Series(stems[0], columns, words))
    return sorted(found, key=lambda series: -len(series.columns))


def _are_compact_dates(words: pd.Series) -> bool:
    return bool(words.str.fullmatch("(19|20)[0-9]{2}(0[1-9]|1[0-2])[0-3][0-9]").all())


def _days(words: pd.Series, error_at: Callable[[str, int], InputError]) -> Axis:
    """Dates as days since the midnight before the first."""
    dates, *rivals = spellings.date_readings(words)
    if dates.isna().any():
        index = int(dates.isna().argmax())
        cause = "is not a date like the others" if dates.count() else "is not a number or a date"
        raise error_at(f"the time {quote(words.iloc[index])} {cause}", index)
    if rivals:
        index = int((dates != rivals[0]).argmax())
        raise error_at(
            f"{quote(words.iloc[index])} may be {dates.iloc[index].date()} or "
            f"{rivals[0].iloc[index].date()}; write the dates as year-month-day",
            index,
        )
    origin = dates.min().normalize()
    days = (dates - origin) / pd.Timedelta(days=1)
    return Axis(days.to_numpy(dtype=float), f"days since {origin.date()}")


def dates_as_days(table: pd.DataFrame) -> pd.DataFrame:
    """With each column of durations in days, and each of dates in days since 1970."""
    days = {}
    for name, dtype in table.dtypes.items():
        if dtype.kind in "mM":
            column: Any = table[str(name)]
            if dtype.kind == "M":
                column = pd.to_datetime(column, utc=True) - pd.Timestamp(0, tz="UTC")
            days[str(name)] = column / pd.Timedelta(days=1)
    return table.assign(**days) if days else table
