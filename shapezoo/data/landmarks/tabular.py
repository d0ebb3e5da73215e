"""Landmarks in a table: long, with a row for each landmark, or wide, with one for each specimen."""

import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from ..errors import listing, option
from ..layouts import UNNAMED, varies_within_curves
from ..tables import BLANK, Table, read_table
from . import columns
from .covariates import column_values
from .specimens import Options, Specimen


def read_tabular(path: Path, options: Options) -> list[Specimen]:
    table = read_table(path)
    groups = columns.coordinate_columns(table, options)
    used = [column for group in groups.values() for column in group]
    others = sorted(set(range(len(table.names))) - set(used))
    if len(groups) == 1:
        return _from_long(table, used, others, options)
    if options.landmark is not None:
        raise table.error(f"each row is a specimen here, so {option('landmark')} does not apply")
    id = columns.wide_id(table, others) if options.id is None else table.find(options.id, "id")
    table, names = _named(table, id, options)
    points = table.numbers(used).reshape(len(names), len(groups), -1)
    covariates = _covariates(table, [c for c in others if c != id], np.arange(len(names)))
    labels = tuple(groups)
    return [
        Specimen(path, int(line), name, points[row], labels, covariates=covariates[row])
        for row, (line, name) in enumerate(zip(table.lines, names, strict=True))
    ]


def _from_long(
    table: Table, axes: list[int], others: list[int], options: Options
) -> list[Specimen]:
    landmark, curve = columns.landmark_column(table, options), columns.headed(table, "(?i)curve")
    id = None if options.id is None else table.find(options.id, "id")
    others = [column for column in others if column not in (id, landmark, curve)]
    if id is None:
        id = columns.long_id(table, others, landmark)
    if landmark is None and (label := columns.headed(table, "(?i)label|name")) != id:
        landmark = label
    table, names = _named(table, id, options)
    specimen, names = pd.factorize(names)
    if curve is not None and curve != id and not _marks_curves(table, curve, specimen):
        others.append(curve)
        curve = None

    others = [column for column in others if column not in (id, landmark)]
    varying = [column for column in others if varies_within_curves(table, column, specimen)]
    if unused := [table.names[c] for c in varying if table.names[c] not in UNNAMED]:
        order = f"; without {option('landmark')}, landmarks are taken in the order of the rows"
        warnings.warn(
            f"{table.path}: left out {listing(unused)}: neither a coordinate nor constant within "
            f"each specimen{order if landmark is None else ''}",
            stacklevel=2,
        )
    covariates = _covariates(table, [c for c in others if c not in varying], specimen)
    points, labels = table.numbers(axes), _words(table, landmark)
    curves = _words(table, None if curve == id else curve)
    if curve is not None and curves is not None:
        curves[table.missing(curve) | (pd.Series(curves).str.lower() == "fixed")] = ""
    blocks = np.split(np.argsort(specimen, kind="stable"), np.bincount(specimen).cumsum()[:-1])
    return [
        Specimen(
            table.path,
            int(table.lines[rows[0]]),
            name,
            points[rows],
            labels=() if labels is None else tuple(labels[rows]),
            curves=() if curves is None else tuple(curves[rows]),
            covariates=own,
        )
        for name, rows, own in zip(names, blocks, covariates, strict=True)
    ]


def _marks_curves(table: Table, column: int, specimen: np.ndarray) -> bool:
    """A column headed curve is a covariate if it changes only from one specimen to the next."""
    pairs = pd.DataFrame({"specimen": specimen, "cell": table.cells[:, column]}).drop_duplicates()
    return len(pairs) > specimen.max() + 1 or pairs["cell"][pairs["cell"] != BLANK].nunique() == 1


def _words(table: Table, column: int | None) -> np.ndarray | None:
    """A column as objects, so that a million rows share a few strings."""
    if column is None:
        return None
    codes, cells = pd.factorize(table.cells[:, column])
    return table.vocabulary.words.iloc[cells].to_numpy(dtype=object)[codes]


def _named(table: Table, id: int | None, options: Options) -> tuple[Table, np.ndarray]:
    """Each row's specimen, and the table with excluded rows emptied so that none is at fault."""
    names = _words(table, id)
    if id is None or names is None:
        return table, np.full(len(table.cells), "", dtype=object)
    if (names == "").any():
        raise table.error("the specimen's name is missing", int((names == "").argmax()), id)
    is_excluded = pd.Index(names).isin(options.exclude)
    return replace(table, cells=np.where(is_excluded[:, None], BLANK, table.cells)), names


def _covariates(
    table: Table, others: list[int], specimen: np.ndarray
) -> list[dict[str, float | str]]:
    found = {
        table.names[column]: column_values(table, column, table.filled_rows(column, specimen))
        for column in others
        if table.names[column] or not table.is_numeric(column)
    }
    return [
        {name or "row": values[index] for name, values in found.items()}
        for index in range(specimen.max() + 1)
    ]
