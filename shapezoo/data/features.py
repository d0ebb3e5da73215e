"""Tables of features for classification: a row for each case, in one file or one a source."""

import os
import re
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from .errors import InputError, listing, option, quote
from .tables import Table, read_table

PathLike = str | os.PathLike[str]
_ID_HEADER = re.compile(r"(?i)|(.*[_ .])?id|name|subject|patient|participant|sample|case|specimen")


class Cases(NamedTuple):
    """Each part is indexed by the cases' names, or else by their lines in the file."""

    features: pd.DataFrame | dict[str, pd.DataFrame]
    labels: pd.Series | None
    groups: pd.Series | None


def _id_column(table: Table, named: str | None, taken: list[int]) -> int | None:
    """As a feature, a name or a running number would tell the classes of a sorted file."""
    if named is not None:
        return table.find(named, "id") if _has(table, named) else None
    for column, header in enumerate(table.names):
        headed = _ID_HEADER.fullmatch(header)
        if column in taken or not (headed or column == 0):
            continue
        distinct = len(np.unique(table.cells[:, column])) == len(table.cells)
        telling = len(table.cells) > 5 and (
            table.is_counter(column) or not table.is_numeric(column)
        )
        if headed or (distinct and telling):
            return column
    return None


def _has(table: Table, name: str) -> bool:
    return name.strip().casefold() in [header.casefold() for header in table.names]


def _names(table: Table, column: int | None) -> pd.Index:
    if column is None:
        return pd.Index(table.lines, name="line")
    names = pd.Index(table.text(column), name=table.names[column] or "id")
    if names.has_duplicates:
        row = int(names.duplicated().argmax())
        way_on = f"if the column names groups, say so with {option('group')}"
        raise table.error(f"{quote(names[row])} names several rows; {way_on}", row, column)
    return names


def _values(table: Table, column: int, names: pd.Index) -> pd.Series:
    """Labels or groups. A word such as None is a class here; only an empty cell or NA is not."""
    text = pd.Series(table.text(column))
    if (missing := text.str.lower().isin(["", "na", "n/a", "#n/a", "nan", "?"])).any():
        raise table.error(
            "is missing; fill it in, or delete the row", int(missing.argmax()), column
        )
    values = (
        text.to_numpy()
        if table.missing(column).any()
        else table.covariate(column, text.index.values)
    )
    distinct = text.drop_duplicates()
    # Single letters may well be codes that differ in case.
    if len(alike := distinct[distinct.str.casefold().duplicated(False) & (distinct.str.len() > 1)]):
        cause = f"{listing(alike)} differ only in letter case; spell them alike"
        raise table.error(cause, column=column)
    return pd.Series(values, names, name=table.names[column])


def _features(table: Table, columns: list[int], names: pd.Index) -> pd.DataFrame:
    cells, vocabulary = table.cells[:, columns], table.vocabulary
    counts = np.isfinite(vocabulary.numbers[cells]).sum(axis=0)
    # Mostly numbers means numbers: a typing error must not turn a column into categories.
    numeric = (counts > 0) & (2 * counts >= (~vocabulary.missing[cells]).sum(axis=0))
    headers, numbered = np.array(table.names)[columns], np.array(columns)[numeric].tolist()
    frame = pd.DataFrame(table.numbers(numbered), names, headers[numeric])
    text = {table.names[column]: table.text(column) for column in np.array(columns)[~numeric]}
    blank = vocabulary.missing[cells] & (
        numeric | ~vocabulary.words.str.lower().eq("none").to_numpy()[cells]
    )
    if blank.any():
        row, at = np.argwhere(blank)[0]
        raise table.error("is missing; fill it in, or drop the row or the column", row, columns[at])
    return pd.concat([frame, pd.DataFrame(text, names)], axis=1)[headers] if text else frame


def by_prefix(features: pd.DataFrame, prefixes: list[str]) -> dict[str, pd.DataFrame]:
    """A column goes to the longest prefix that it starts with, in any letter case, or to other."""
    owners, headers = np.full(features.shape[1], "other", object), features.columns.str.casefold()
    for prefix in sorted(prefixes, key=len):
        owners[headers.str.startswith(prefix.casefold())] = prefix
    if unused := [prefix for prefix in prefixes if prefix not in owners]:
        raise InputError(
            f"{option('sources')} names {listing(unused)}, but no column starts so; they are "
            f"{listing(features.columns)}"
        )
    names = [name for name in dict.fromkeys([*prefixes, "other"]) if name in owners]
    return {name: features.loc[:, owners == name] for name in names}


def read_features(
    path: PathLike | Iterable[PathLike] | Mapping[str, PathLike],
    label: str | None = None,
    *,
    sources: Iterable[str] = (),
    group: str | None = None,
    id: str | None = None,
    ignore: Iterable[str] = (),
    new: bool = False,
) -> Cases:
    """Read features, labels and groups from a table, or from one table for each source.

    Parameters
    ----------
    path
        Several files are sources named after them, or by the keys of a dict. Their rows are matched
        by the cases' names if they all have them, and otherwise in order.
    label, group
        The columns of the classes, and of groups such as subjects. Neither is a feature.
    sources
        Prefixes that split one table's columns into sources. The rest make the source "other".
    id
        The column of the cases' names. By default, one headed like id or subject, or else the
        first if it counts the rows or is text that differs in each.
    ignore
        Columns to leave out.
    new
        The cases are to be predicted, so those columns need not be there, and are not read.
    """
    paths = _named_paths(path)
    sources, ignore = (
        [part] if isinstance(part, str) else list(part) for part in (sources, ignore)
    )
    if sources and len(paths) > 1:
        raise InputError(f"give several files or {option('sources')}, not both")
    tables = {name: read_table(file) for name, file in paths.items()}
    roles = [("label", label), ("group", group), *(("ignore", name) for name in ignore)]
    for role, name in [*roles, ("id", id)] * (not new):
        if name is not None and not any(_has(table, name) for table in tables.values()):
            table = next(iter(tables.values()))
            raise table.error(
                f"{option(role)} names {quote(name)}, but the columns are {listing(table.names)}"
            )
    frames: dict[str, pd.DataFrame] = {}
    found: dict[str, tuple[str, pd.Series]] = {}
    for source, table in tables.items():
        taken = [
            (role, table.find(name, role)) for role, name in roles if name and _has(table, name)
        ]
        used = [column for _, column in taken]
        names = _names(table, id_column := _id_column(table, id, used))
        columns = sorted(set(range(len(table.names))) - {id_column, *used})
        if columns:
            frames[source] = _features(table, columns, names)
        for role, column in taken * (not new):
            if role != "ignore":
                found.setdefault(role, (source, _values(table, column, names)))
    if not frames:
        raise InputError(f"{next(iter(paths.values()))}: no column is left to be a feature")
    first, rows = next((source, frame.index) for source, frame in frames.items())

    def matched[Rows: (pd.DataFrame, pd.Series)](source: str, part: Rows) -> Rows:
        named = "line" not in (rows.name, part.index.name)
        if named and len(odd := rows.symmetric_difference(part.index)):
            raise InputError(f"{paths[first]} and {paths[source]} do not both have {listing(odd)}")
        if len(part) != len(rows):
            raise InputError(
                f"{paths[first]} has {len(rows)} rows, but {paths[source]} {len(part)}"
            )
        if not named and source != first:
            message = f"{paths[source]}: its rows are taken to be in the order of {paths[first]}"
            warnings.warn(message, stacklevel=3)
        return part.loc[rows] if named else part.set_axis(rows)

    frames = {source: matched(source, frame) for source, frame in frames.items()}
    labels, groups = (
        matched(*found[role]) if role in found else None for role in ("label", "group")
    )
    if len(paths) > 1:
        return Cases(frames, labels, groups)
    return Cases(by_prefix(frames[first], sources) if sources else frames[first], labels, groups)


def _named_paths(path: PathLike | Iterable[PathLike] | Mapping[str, PathLike]) -> dict[str, Path]:
    if isinstance(path, Mapping):
        return {name: Path(file) for name, file in path.items()}
    files = [Path(path)] if isinstance(path, str | os.PathLike) else list(map(Path, path))
    names = [file.name.removesuffix(".gz").rsplit(".", 1)[0] for file in files]
    if not files or len(set(names)) < len(names):
        raise InputError(f"each source needs a file with a name of its own, not {listing(names)}")
    return dict(zip(names, files, strict=True))
