"""Points in a table: columns x, y and perhaps z, for one molecule or several."""

import re
from functools import partial
from pathlib import Path

import gemmi
import numpy as np
import pandas as pd

from ..errors import InputError, listing, option, quote
from ..tables import Table, read_table
from ..writing import write_table
from .selection import (
    PROBABILITY,
    Move,
    Request,
    Selection,
    choose_record,
    distinct_labels,
    keep_atoms,
    refuse_structure_options,
    with_ending,
)

RECORD_WORDS = (
    *("mol", "molecule", "record", "compound", "structure", "protein", "ligand", "model"),
    *("conformer", "frame", "gel", "image", "set", "sample", "specimen"),
)
LABEL_WORDS = ("point", "label", "spot", "landmark", "atom", "name", "id", "residue")
ELEMENT_WORDS = ("element", "elem", "symbol", "element symbol", "atom element")
ATOM_WORDS = ("atom", "atom type")
# These end a header without changing what it is about: mol_id, atom name.
KEY_ENDING = " (id|name|no|number)$"


def select_from_table(path: Path, request: Request) -> Selection:
    refuse_structure_options(path, request)
    table = read_table(path)
    axes = _coordinate_columns(table)
    records, titles, keys = _records(table, axes)
    index, name, choices = choose_record(path, request.record, titles, keys)
    rows = np.flatnonzero(records == index)

    positions = table.numbers(axes)[rows]
    if np.isnan(positions).any():
        row, axis = np.argwhere(np.isnan(positions))[0]
        raise table.error("a coordinate is missing; remove this point", rows[row], axes[axis])
    elements = _elements(table, rows)
    if elements is not None:
        kept = keep_atoms(path, request.atoms, elements)
    elif request.atoms.lower() in {"", "all"}:
        kept = np.arange(len(rows))
    else:
        raise InputError(f"{path}: {option('atoms')} needs a column of elements, headed 'element'")
    labels = _labels(table, rows, elements)
    return Selection(
        positions=positions[kept],
        labels=[labels[row] for row in kept],
        kinds=None if elements is None else [elements[row] for row in kept],
        level="point" if elements is None else "atom",
        name=name,
        choices=choices,
        write=partial(_write, table, axes, rows, kept),
    )


def _headers(table: Table) -> list[str]:
    """As lower-case words, without units in brackets."""
    bare = (re.sub(r"[(\[].*", "", name) for name in table.names)
    return [" ".join(re.findall(r"[^\W_]+", name)).casefold() for name in bare]


def _columns(table: Table, words: tuple[str, ...], ending: str = KEY_ENDING) -> list[int]:
    """The columns headed by one of `words`, in the order of the words."""
    topics = [re.sub(ending, "", header) for header in _headers(table)]
    return [column for word in words for column, topic in enumerate(topics) if topic == word]


def _coordinate_columns(table: Table) -> list[int]:
    headers, axes = _headers(table), []
    for axis in "xyz":
        found = [column for column, header in enumerate(headers) if header == axis] or [
            column
            for column, header in enumerate(headers)
            if re.search(rf"\b(pos|coord)?{axis}(pos|coord)?\b", header)
        ]
        if len(found) > 1:
            names = listing([table.names[column] for column in found])
            raise table.error(f"{names} may each be {axis}; head just one of them {axis!r}")
        if not found and axis != "z":
            raise table.error(
                f"expected a header with columns x, y and perhaps z, not {listing(table.names)}"
            )
        axes += found
    return axes[:2] if table.missing(axes[-1]).all() else axes


def _records(table: Table, axes: list[int]) -> tuple[np.ndarray, list[str], list[str]]:
    """Each row's molecule, numbered from 0, and each molecule's title and key."""
    named = sorted(_columns(table, RECORD_WORDS))
    columns = [column for column in named if not _is_distinct(table.cells[:, [column]])]
    columns = columns or _unnamed_record_columns(table, axes)[:1]
    if not columns:
        return np.zeros(len(table.cells), dtype=int), [""], []
    for column in columns:
        is_blank = table.text(column) == ""
        if is_blank.any() and not is_blank.all():
            raise table.error("every row must name its molecule", int(is_blank.argmax()), column)
    records = pd.MultiIndex.from_arrays(list(table.cells[:, columns].T)).factorize()[0]
    _, firsts, sizes = np.unique(records, return_index=True, return_counts=True)
    spelled = [table.covariate(column, firsts).astype(str).tolist() for column in columns]
    keys = [" ".join(cells) for cells in zip(*spelled, strict=True)]
    if sizes.min() == 1:
        # A typing error in the key would otherwise drop the point without a word.
        row = firsts[sizes.argmin()]
        key = quote(" ".join(table.word(row, column) for column in columns))
        raise table.error(f"no other row belongs to the molecule {key}; correct or remove it", row)
    for column in _columns(table, ("name", "title")) + columns:
        cells = table.cells[:, [column]]
        is_title = (cells == cells[firsts][records]).all() and _is_distinct(cells[firsts])
        if is_title and not table.is_numeric(column):
            return records, table.text(column, firsts).tolist(), spelled[0]
    return records, keys, keys


def _unnamed_record_columns(table: Table, axes: list[int]) -> list[int]:
    """Columns that stay the same over runs of rows, under a header that does not say why.

    They name molecules if headed name or id, or if the points' labels start again with each run.
    """
    vague = _columns(table, ("name", "id"))
    labels = [c for c in _columns(table, LABEL_WORDS) if not _is_distinct(table.cells[:, [c]])]
    found = []
    for column, cells in enumerate(table.cells.T):
        counts = np.unique(cells, return_counts=True)[1]
        is_in_runs = np.count_nonzero(np.diff(cells)) + 1 == len(counts) > 1 and counts.min() >= 3
        if column in axes or not is_in_runs or _headers(table)[column].startswith("res"):
            continue
        if column in vague or any(_is_distinct(table.cells[:, [column, c]]) for c in labels):
            found.append(column)
    return found


def _is_distinct(cells: np.ndarray) -> bool:
    return not pd.DataFrame(cells).duplicated().any()


def _elements(table: Table, rows: np.ndarray) -> list[str] | None:
    for column in _columns(table, ELEMENT_WORDS, ending="$"):
        elements = [_element(word) for word in table.text(column, rows).tolist()]
        if not all(elements):
            row = rows[elements.index("")]
            raise table.error(f"{quote(table.word(row, column))} is not an element", row, column)
        return elements
    for column in _columns(table, ATOM_WORDS):
        words = table.text(column, rows).tolist()
        # Among atom names, CA and NE are more likely a protein's than calcium and neon.
        is_doubtful = any(re.match("(?!CL)[CNOH][A-Z]", word) for word in words)
        elements = [_element(word) for word in words]
        if all(elements) and not is_doubtful:
            return elements
    return None


def _element(word: str) -> str:
    """The symbol in C, C7 or the SYBYL type C.ar; empty for anything else."""
    match = re.fullmatch(r"([A-Za-z]{1,2})([0-9]*|\.\w+)", word)
    element = gemmi.Element(match[1] if match else "X")
    return element.name if element.atomic_number else ""


def _labels(table: Table, rows: np.ndarray, elements: list[str] | None) -> list[str]:
    for column in _columns(table, LABEL_WORDS):
        words = table.text(column, rows).tolist()
        # Types such as C.ar are no names, even where each occurs once.
        are_types = [word.partition(".")[0].capitalize() for word in words] == elements
        if len(set(words)) == len(words) and all(words) and not are_types:
            return words
    if elements is None:
        return distinct_labels([""] * len(rows))
    return [f"{element}{number}" for number, element in enumerate(elements, start=1)]


def _write(
    table: Table,
    axes: list[int],
    rows: np.ndarray,
    kept: np.ndarray,
    target_stem: Path,
    move: Move,
    values: np.ndarray,
) -> Path:
    frame = pd.DataFrame({name: table.covariate(c, rows) for c, name in enumerate(table.names)})
    frame[[table.names[column] for column in axes]] = move(table.numbers(axes)[rows])
    frame[PROBABILITY] = pd.Series(values, index=kept).reindex(frame.index, fill_value=0)
    target = with_ending(target_stem, ".csv")
    write_table(frame, target)
    return target
