"""Covariates: their types, and joining a table of them to the specimens."""

import os
import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import PureWindowsPath
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..errors import InputError, listing, option, quote
from ..layouts import UNNAMED
from ..tables import Table, read_table
from .columns import name_columns
from .points import whole_number
from .specimens import Specimen

type Covariates = str | os.PathLike[str] | pd.DataFrame

_SUFFIXES = r"(?i)\.(mrk\.json|json|fcsv|tps|nts|dta|csv|txt|tiff?|jpe?g|png|bmp|ply|stl|obj)$"
_BY_ORDER = '--join order (join="order")'


class Sheet(NamedTuple):
    source: str
    headers: list[str]
    text: list[list[str]]  # each column as written
    values: Callable[[int, np.ndarray], np.ndarray]  # of a column, in some rows


def column_values(table: Table, column: int, rows: np.ndarray) -> np.ndarray:
    """Floats with NaN for missing, or else text with "" for missing."""
    values, is_missing = table.covariate(column, rows), table.missing(column)[rows]
    if values.dtype.kind != "U":
        return values.astype(float)
    is_doubtful = table.vocabulary.may_be_thousands[table.cells[rows, column]]
    is_odd = ~is_missing & (np.isnan(table.lenient_numbers(column)[rows]) | is_doubtful)
    if is_odd.any() and table.is_numeric(column):
        row = rows[is_odd.argmax()]
        cause = f"{quote(table.word(row, column))} is not plainly a number, so the column is text"
        warnings.warn(str(table.error(cause, row, column)), stacklevel=2)
    return np.where(is_missing, "", values)


def typed(values: Sequence[object]) -> np.ndarray:
    """Values of any origin in the two types of `column_values`."""
    series = pd.Series([None if isinstance(v, str) and not v else v for v in values], dtype=object)
    kind = pd.api.types.infer_dtype(series.dropna())
    if kind in ("floating", "integer", "mixed-integer-float", "decimal", "empty"):
        return series.to_numpy(dtype=float, na_value=np.nan)
    return np.array(_text(series), dtype=str)


def _text(series: pd.Series) -> list[str]:
    words = (f"{v:.15g}" if isinstance(v, float) else str(v) for v in series)
    return [
        "" if is_missing else unicodedata.normalize("NFC", word.strip())
        for word, is_missing in zip(words, series.isna(), strict=True)
    ]


def _sheet(covariates: Covariates) -> Sheet:
    if not isinstance(covariates, pd.DataFrame):
        table = read_table(covariates)
        text = [table.text(column).tolist() for column in range(len(table.names))]
        return Sheet(str(table.path), table.names, text, lambda c, r: column_values(table, c, r))
    if covariates.columns.empty:
        raise InputError("covariates: the DataFrame has no columns")
    series = [column for _, column in covariates.items()]
    headers = [str(name) for name in covariates.columns]
    if covariates.index.name is not None or covariates.index.dtype.kind not in "iu":
        series.insert(0, covariates.index.to_series())
        headers.insert(0, str(covariates.index.name or ""))
    text = [_text(column) for column in series]
    return Sheet("covariates", headers, text, lambda c, r: typed(series[c].iloc[r].tolist()))


def stem(name: str) -> str:
    """A file's name without its folders, in either system's spelling, and its suffix."""
    return re.sub(_SUFFIXES, "", PureWindowsPath(name).name.removesuffix(".gz"))


def _loosely(name: str) -> str:
    """Spreadsheets turn 007 into 7, and people vary the case or add the file's suffix."""
    name = (stem(name) if re.search(_SUFFIXES, name) else name).casefold()
    return name if (number := whole_number(name)) is None else str(number)


def joined(
    covariates: Covariates, join: str, everyone: list[Specimen], kept: list[Specimen]
) -> dict[str, np.ndarray]:
    """The table's columns, with a value for each kept specimen."""
    sheet = _sheet(covariates)
    key, rows = _by_order(sheet, everyone, kept) if join == "order" else _by_name(sheet, kept)
    if key is not None and (spare := np.delete(sheet.text[key], rows).tolist()):
        known = {_loosely(name) for s in everyone for name in (s.name, s.image) if name}
        if unused := [word for word in spare if _loosely(word) not in known]:
            message = f"{sheet.source}: left out {listing(unused)}: rows that name no specimen"
            warnings.warn(message, stacklevel=2)
    return {
        header: sheet.values(column, rows)
        for column, header in enumerate(sheet.headers)
        if column != key and header
    }


def _by_order(
    sheet: Sheet, everyone: list[Specimen], kept: list[Specimen]
) -> tuple[None, np.ndarray]:
    count, names = len(sheet.text[0]), {specimen.name for specimen in kept}
    if count == len(kept):
        return None, np.arange(count)
    if count == len(everyone):
        return None, np.flatnonzero([specimen.name in names for specimen in everyone])
    raise InputError(
        f"{sheet.source}: has {count} rows for {len(everyone)} specimens, so they cannot be "
        "joined in order; give each specimen one row"
    )


def _by_name(sheet: Sheet, specimens: list[Specimen]) -> tuple[int, np.ndarray]:
    """The column that names the most specimens, or their images, and each specimen's row."""
    names, every = [specimen.name for specimen in specimens], list(range(len(sheet.headers)))
    headed = name_columns(sheet.headers, every)
    counting = [str(row) for row in range(len(sheet.text[0]) + 1)]
    are_row_numbers = sheet.headers[0] in UNNAMED and sheet.text[0] in (counting[1:], counting[:-1])
    likely = headed or [every[:2][-1] if are_row_numbers else 0]
    best: tuple[int, list[str], list[str], list[bool]] = (likely[0], [], [], [False] * len(names))
    for keys in (names, [stem(specimen.image) for specimen in specimens]):
        # Any column of small numbers could match names like 1, 2, 3 by chance.
        columns = likely if all(map(str.isdecimal, keys)) else list(dict.fromkeys(likely + every))
        for spell in (str, _loosely):
            wanted = [spell(key) for key in keys]
            if len(set(wanted) - {""}) < len(wanted):
                continue
            for column in columns:
                given = [spell(word) for word in sheet.text[column]]
                found = pd.Index(wanted).isin(given).tolist()
                if sum(found) > sum(best[3]):
                    best = column, wanted, given, found
            if all(best[3]):
                return best[0], _rows(sheet, names, best[1], best[2])
    raise _mismatch(sheet, names, *best)


def _rows(sheet: Sheet, names: list[str], wanted: list[str], given: list[str]) -> np.ndarray:
    counts, rows = Counter(given), {word: row for row, word in enumerate(given)}
    for name, key in zip(names, wanted, strict=True):
        if counts[key] > 1:
            raise InputError(
                f"{sheet.source}: specimen {quote(name)} has {counts[key]} rows; keep one, "
                f"or leave it out with {option('exclude')}"
            )
    return np.array([rows[key] for key in wanted])


def _mismatch(
    sheet: Sheet, names: list[str], key: int, wanted: list[str], given: list[str], found: list[bool]
) -> InputError:
    lost = [name for name, is_found in zip(names, found, strict=True) if not is_found]
    is_used = pd.Index(given).isin(wanted) if given else np.zeros(len(sheet.text[key]), bool)
    spare = [word for word, used in zip(sheet.text[key], is_used, strict=True) if not used]
    has = f"has {listing(spare)} instead" if spare else "has no other names"
    return InputError(
        f"{sheet.source}: no row names the specimens {listing(lost)}; the column "
        f"{quote(sheet.headers[key])} {has}. Correct the names, leave those specimens out with "
        f"{option('exclude')} or, if the rows are in the specimens' order, use {_BY_ORDER}"
    )
