"""Tables of features for classification: a row for each case, in one file or one a source."""

import os
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from . import feature_columns as columns
from .errors import InputError, listing, option, quote
from .tables import Table, read_table

PathLike = str | os.PathLike[str]
Features = pd.DataFrame | dict[str, pd.DataFrame]


class Cases(NamedTuple):
    """Each part is indexed by the cases' names, or else by their lines in the file."""

    features: Features
    labels: pd.Series | None
    groups: pd.Series | None


class _File(NamedTuple):
    path: Path
    features: pd.DataFrame
    roles: dict[str, pd.Series]
    has_names: bool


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


def _read_file(table: Table, named: dict[str, list[str]], fitted: pd.DataFrame | None) -> _File:
    """``named`` gives the columns of each option, of which this file may have only some."""
    found = {
        role: [table.find(name, role) for name in names if columns.has_column(table, name)]
        for role, names in named.items()
    }
    taken = {at for role in found if role != "categorical" for at in found[role]}
    free = [at for at in range(len(table.names)) if at not in taken]
    if fitted is None:
        ids = columns.id_columns(table, [at for at in free if at not in found["categorical"]])
    else:
        dtypes = fitted.dtypes.to_dict()
        found["categorical"] = [
            at for at in free if dtypes.get(table.names[at], np.dtype(float)).kind == "O"
        ]
        rest = [at for at in free if table.names[at] not in dtypes]
        ids = [at for at in rest if table.names[at] == fitted.index.name]
        ids += [at for at in columns.id_columns(table, rest) if at not in ids]
    groups = [at for at in found["group"] if columns.is_distinct(table, at)]
    counters = [at for at in ids if not table.names[at]]
    best = [*found["id"], *(at for at in ids if at not in counters), *groups, *counters][:1]
    names = columns.case_names(table, best[0] if best else None)
    columns.warn_of_spare_names(table, [at for at in ids if at not in best])
    features = columns.feature_frame(
        table, [at for at in free if at not in ids], names, found["categorical"]
    )
    roles = {
        role: columns.categories(table, found[role][0], names)
        for role in ("label", "group")
        if found[role] and fitted is None
    }
    return _File(table.path, features, roles, bool(best) and best[0] not in counters)


def _matched(first: _File, other: _File) -> _File:
    """With the rows of ``other`` in the order of ``first``."""
    rows, own = first.features.index, other.features.index
    if first.has_names and other.has_names:
        if len(odd := rows.symmetric_difference(own)):
            raise InputError(f"{first.path} and {other.path} do not both have {listing(odd)}")
        order = own.get_indexer(rows)
    elif len(own) != len(rows):
        raise InputError(f"{first.path} has {len(rows)} rows, but {other.path} {len(own)}")
    else:
        order, message = np.arange(len(rows)), f"its rows are taken in the order of {first.path}"
        warnings.warn(f"{other.path}: {message}", stacklevel=3)
    roles = {role: values.iloc[order].set_axis(rows) for role, values in other.roles.items()}
    return other._replace(features=other.features.iloc[order].set_axis(rows), roles=roles)


def _agreed(files: list[_File], role: str) -> pd.Series | None:
    if not (having := [file for file in files if role in file.roles]):
        return None
    values = having[0].roles[role]
    for file in having[1:]:
        if (differs := file.roles[role].astype(str) != values.astype(str)).any():
            raise InputError(
                f"{having[0].path} and {file.path} disagree on {values.name} for "
                f"{listing(values.index[differs])}; are their rows the same cases?"
            )
    return values


def read_features(
    path: PathLike | Iterable[PathLike] | Mapping[str, PathLike],
    label: str | None = None,
    *,
    sources: Iterable[str] = (),
    group: str | None = None,
    id: str | None = None,
    ignore: Iterable[str] = (),
    categorical: Iterable[str] = (),
    like: Features | None = None,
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
        The column of the cases' names, if its header leaves a doubt.
    ignore
        Columns to leave out.
    categorical
        Columns of categories, although they hold numbers.
    like
        Fitted features, for new cases: their columns get the same types, and the columns named
        above need not be there. Files go to the sources of their names, or else in order.
    """
    paths = _named_paths(path)
    given = {"label": label, "group": group, "id": id, "ignore": ignore, "categorical": categorical}
    named = {role: _as_list(names) for role, names in given.items()}
    if (sources := _as_list(sources)) and len(paths) > 1:
        raise InputError(f"give several files or {option('sources')}, not both")
    fitted: dict[str, pd.DataFrame | None] = dict.fromkeys(paths)
    if isinstance(like, dict) and not sources:
        if len(like) != len(paths):
            raise InputError(f"the new cases need a file for each of {listing(like)}")
        paths = paths if set(paths) == set(like) else dict(zip(like, paths.values(), strict=True))
        fitted = dict(like)
    elif like is not None:
        fitted = dict.fromkeys(
            paths, pd.concat(like.values(), axis=1) if isinstance(like, dict) else like
        )
    tables = {name: read_table(file) for name, file in paths.items()}
    required = [(role, name) for role in named for name in named[role] if like is None]
    for role, name in required:
        if not any(columns.has_column(table, name) for table in tables.values()):
            table = next(iter(tables.values()))
            raise table.error(
                f"{option(role)} names {quote(name)}, but the columns are {listing(table.names)}"
            )
    first, *others = (_read_file(tables[name], named, fitted[name]) for name in paths)
    files = [first, *(_matched(first, other) for other in others)]
    frames = {
        name: file.features for name, file in zip(paths, files, strict=True) if file.features.size
    }
    if not frames:
        raise InputError(f"{first.path}: no column is left to be a feature")
    sole = by_prefix(first.features, sources) if sources else first.features
    return Cases(frames if others else sole, _agreed(files, "label"), _agreed(files, "group"))


def _as_list(names: str | Iterable[str] | None) -> list[str]:
    return [names] if isinstance(names, str) else list(names or ())


def _named_paths(path: PathLike | Iterable[PathLike] | Mapping[str, PathLike]) -> dict[str, Path]:
    if isinstance(path, Mapping):
        return {name: Path(file) for name, file in path.items()}
    files = [Path(path)] if isinstance(path, str | os.PathLike) else list(map(Path, path))
    names = [file.name.removesuffix(".gz").rsplit(".", 1)[0] for file in files]
    if not files or len(set(names)) < len(names):
        raise InputError(f"each source needs a file with a name of its own, not {listing(names)}")
    return dict(zip(names, files, strict=True))
