"""The columns of one table of features: which of them name the cases, and what the rest hold."""

import re
import warnings
from collections.abc import Collection

import numpy as np
import pandas as pd

from . import spellings
from .errors import listing, option, quote
from .tables import Table

_PEOPLE = "subject|subj|patient|participant"
_ID_HEADER = re.compile(
    rf"(?i)(.*[_ .])?id|({_PEOPLE})[_ .]?(id|no|nr|number|code|name)?|mrn|[re]id|(?-i:.*[a-z]I[Dd])"
)
_MAYBE_ID_HEADER = re.compile(r"(?i)|name|(sample|case|specimen|scan|record)[_ .]?(id|no|number)?")
FEWEST_TELLING = 6  # rows, for values that all differ to mark names


def has_column(table: Table, name: str) -> bool:
    return name.strip().casefold() in [header.casefold() for header in table.names]


def is_distinct(table: Table, column: int) -> bool:
    return len(np.unique(table.cells[:, column])) == len(table.cells)


def id_columns(table: Table, free: list[int]) -> list[int]:
    """Those that name or count the cases, the best name first.

    As features, they would give away the classes of a file that is sorted by them.
    """
    rows = np.arange(len(table.cells))
    numbers = table.vocabulary.numbers[table.cells[:, free]] - rows[:, None]
    counts = ((numbers == 0).all(axis=0) | (numbers == 1).all(axis=0)) & (
        len(rows) >= FEWEST_TELLING
    )
    found = {}
    for column, is_counter in zip(free, counts, strict=True):
        header = table.names[column]
        if _ID_HEADER.fullmatch(header):
            found[column] = 0
        elif _MAYBE_ID_HEADER.fullmatch(header) and is_distinct(table, column):
            found[column] = 1 + (table.is_counter(column) or not header)
        elif is_counter:
            found[column] = 3
        elif column == 0 and len(rows) >= FEWEST_TELLING and is_distinct(table, 0):
            found |= {} if table.holds_times(0) else {0: 1}
    return sorted(found, key=lambda column: (not is_distinct(table, column), found[column]))


def case_names(table: Table, column: int | None) -> pd.Index:
    """From that column, or else the rows' lines in the file."""
    if column is None:
        return pd.Index(table.lines, name="line")
    names = pd.Index(table.text(column), name=table.names[column] or "line")
    if names.has_duplicates:
        row = int(names.duplicated().argmax())
        cause = f"{quote(names[row])} names several rows"
        way_on = f"use {option('group')} if the column names groups, or else {option('ignore')}"
        raise table.error(f"{cause}; {way_on}", row, column)
    return names


def _refuse_blanks(table: Table, columns: list[int], text: np.ndarray) -> None:
    """In a column of text, the word none is a value."""
    cells, vocabulary = table.cells[:, columns], table.vocabulary
    worded = vocabulary.words.str.lower().eq("none").to_numpy()[cells] & text
    if (blank := vocabulary.missing[cells] & ~worded).any():
        row, at = np.argwhere(blank)[0]
        raise table.error("is missing; fill it in, or drop the row or the column", row, columns[at])


def categories(table: Table, column: int, names: pd.Index) -> pd.Series:
    """Labels or groups: numbers, unless reading them so would merge two."""
    _refuse_blanks(table, [column], np.array([True]))
    text = pd.Series(table.text(column), names, name=table.names[column])
    distinct = text.drop_duplicates()
    # Single letters may well be codes that differ in case.
    if len(alike := distinct[distinct.str.casefold().duplicated(False) & (distinct.str.len() > 1)]):
        cause = f"{listing(alike)} differ only in letter case; spell them alike"
        raise table.error(cause, column=column)
    values = pd.Series(table.covariate(column, np.arange(len(text))), names, name=text.name)
    return values if values.nunique() == len(distinct) else text


def _text_or_dates(table: Table, column: int) -> pd.Series:
    text = pd.Series(table.text(column), dtype="str")
    if not text.str.fullmatch(spellings.DATE).all():
        return text
    readings = spellings.date_readings(text)
    if len(readings) > 1 or readings[0].isna().any():
        raise table.error("has dates that are unclear; write them as 2024-01-31", column=column)
    return readings[0]


def feature_frame(
    table: Table, columns: list[int], names: pd.Index, categorical: Collection[int]
) -> pd.DataFrame:
    cells, vocabulary = table.cells[:, columns], table.vocabulary
    counts = np.isfinite(vocabulary.numbers[cells]).sum(axis=0)
    # Mostly numbers means numbers: a typing error must not turn a column into categories.
    numeric = (counts > 0) & (2 * counts >= (~vocabulary.missing[cells]).sum(axis=0))
    numeric &= ~np.isin(columns, list(categorical))
    _refuse_blanks(table, columns, ~numeric)
    for row, at in np.argwhere(np.isnan(vocabulary.numbers[cells]) & numeric)[:1]:
        cause = f"{quote(table.word(row, columns[at]))} is not a finite number"
        raise table.error(f"{cause}; correct it, or use {option('categorical')}", row, columns[at])
    headers, numbered = np.array(table.names)[columns], np.array(columns)[numeric].tolist()
    frame = pd.DataFrame(table.numbers(numbered), names, headers[numeric])
    others = {}
    for column in np.array(columns)[~numeric]:
        values = _text_or_dates(table, column).set_axis(names)
        others[table.names[column]] = values.astype("category") if column in categorical else values
    return pd.concat([frame, pd.DataFrame(others)], axis=1)[headers] if others else frame


def warn_of_spare_names(table: Table, columns: list[int]) -> None:
    if headers := [table.names[column] for column in columns if table.names[column]]:
        message = f"{table.path}: left out {listing(headers)}, as names or numbers of the cases"
        warnings.warn(message, stacklevel=4)
