"""The one table reader: finds the header, and hands out columns as text, numbers or times."""

import os
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from . import spellings
from .errors import InputError, check_size, listing, option, quote
from .records import read_records

BLANK = 0  # the code of the empty cell
MAX_TITLE_ROWS = 100


@dataclass(frozen=True)
class Vocabulary:
    """The distinct cells of a file, each parsed once. The arrays run parallel to `words`."""

    words: pd.Series
    numbers: np.ndarray
    missing: np.ndarray
    may_be_thousands: np.ndarray

    @classmethod
    def parse(cls, words: pd.Series, usual_mark: str) -> "Vocabulary":
        ungrouped = spellings.without_thousands(words)
        numbers = spellings.parse_numbers(ungrouped)
        doubtful = spellings.may_be_thousands(ungrouped, numbers, usual_mark)
        return cls(words, numbers, spellings.is_missing(words), doubtful)


@dataclass(frozen=True)
class Table:
    """A header and the rows below it. Methods index both from 0; messages count as users do."""

    path: Path
    names: list[str]  # only the first can be empty
    cells: np.ndarray  # (row, column) indices into the vocabulary
    vocabulary: Vocabulary
    header_line: int
    lines: np.ndarray  # each row's line in the file
    column_numbers: np.ndarray  # each column's place in the file

    @classmethod
    def from_rows(
        cls, path: Path, names: list[str], rows: list[list[str]], header_line: int, lines: list[int]
    ) -> "Table":
        """A table that stands inside a file of another format."""
        text = pd.Series(["", *(cell for row in rows for cell in row[: len(names)])], dtype="str")
        codes, words = text.factorize()
        cells, vocabulary = (
            codes[1:].reshape(len(rows), -1),
            Vocabulary.parse(pd.Series(words), "."),
        )
        numbers = np.arange(1, len(names) + 1)
        return cls(path, names, cells, vocabulary, header_line, np.array(lines), numbers)

    def error(self, cause: str, row: int | None = None, column: int | None = None) -> InputError:
        """An error at a cell, a row, a column's header, or (with neither) the header."""
        place = f"{self.path}, line {self.header_line if row is None else self.lines[row]}"
        if column is not None:
            place += f", column {self.column_numbers[column]}"
            if self.names[column]:
                place += f" ({quote(self.names[column])})"
        return InputError(f"{place}: {cause}")

    def find(self, name: str, role: str) -> int:
        """The column that the option `role` names: exactly, in any letter case, or by number."""
        name = unicodedata.normalize("NFC", str(name).strip())
        numbers = [str(number) for number in self.column_numbers]
        folded = [header.casefold() for header in self.names]
        for key, labels in ((name, self.names), (name.casefold(), folded), (name, numbers)):
            if labels.count(key) == 1:
                return labels.index(key)
        raise self.error(
            f"{option(role)} names {quote(name)}, but the columns are {listing(self.names)}"
        )

    def without_first_column(self) -> "Table":
        return replace(
            self,
            names=self.names[1:],
            cells=self.cells[:, 1:],
            column_numbers=self.column_numbers[1:],
        )

    def word(self, row: int, column: int) -> str:
        return self.vocabulary.words.iloc[self.cells[row, column]]

    def text(self, column: int, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Cells as written."""
        return self.vocabulary.words.iloc[self.cells[rows, column]].to_numpy(dtype=str)

    def missing(self, column: int) -> np.ndarray:
        return self.vocabulary.missing[self.cells[:, column]]

    def lenient_numbers(self, column: int) -> np.ndarray:
        """A column's numbers, with NaN for anything else."""
        return self.vocabulary.numbers[self.cells[:, column]]

    def is_numeric(self, column: int) -> bool:
        """Whether most cells are numbers: a typing error does not make a column text."""
        count = np.isfinite(self.lenient_numbers(column)).sum()
        return bool(count > 0 and 2 * count >= (~self.missing(column)).sum())

    def is_counter(self, column: int) -> bool:
        """Whether a column numbers the rows, from 0 or 1."""
        start = self.lenient_numbers(column) - np.arange(len(self.cells))
        return bool((start == 0).all() or (start == 1).all())

    def holds_times(self, column: int) -> bool:
        sample = pd.Series(self.text(column, slice(20)), dtype="str")
        return self.is_numeric(column) or sample.str.fullmatch(spellings.DATE).mean() > 0.5

    def numbers(self, columns: Sequence[int]) -> np.ndarray:
        """A (row, column) block of floats, NaN where missing. Any other cell is an error."""
        cells = self.cells[:, columns]
        numbers = self.vocabulary.numbers[cells]
        faults = {
            "is not a finite number; correct it, or leave the cell empty": (
                np.isnan(numbers) & ~self.vocabulary.missing[cells]
            ),
            "may hold a decimal mark or a thousands separator; save the numbers with "
            "decimal points and no separators, as comma-separated values": (
                self.vocabulary.may_be_thousands[cells]
            ),
        }
        for cause, is_faulty in faults.items():
            if is_faulty.any():
                row, index = divmod(int(is_faulty.argmax()), len(columns))
                raise self.error(
                    f"{quote(self.word(row, columns[index]))} {cause}", row, columns[index]
                )
        return numbers

    def filled_rows(self, column: int, group: np.ndarray) -> np.ndarray:
        """A row for each group. People often fill a covariate in on only one of its rows."""
        rows = np.empty(group.max() + 1, dtype=int)
        rows[group] = np.arange(len(group))
        filled = np.flatnonzero(~self.missing(column))
        rows[group[filled]] = filled
        return rows

    def covariate(self, column: int, rows: np.ndarray) -> np.ndarray:
        """Numbers if every cell is one, else text as written. Codes like 007 are text."""
        cells, text = self.cells[rows, column], self.text(column, rows)
        numbers, missing = self.vocabulary.numbers[cells], self.vocabulary.missing[cells]
        is_text = np.isnan(numbers) | self.vocabulary.may_be_thousands[cells]
        if (is_text & ~missing).any() or pd.Series(text).str.match("0[0-9]").any():
            return text
        is_whole = (numbers == numbers.round()) & (np.abs(numbers) < 2**53)
        return numbers.astype(np.int64) if is_whole.all() else numbers


def read_table(path: str | os.PathLike[str], narrow: bool = False) -> Table:
    """Read delimited text (perhaps gzipped) or a workbook, less titles, empty rows and columns.

    With `narrow`, it may have a single column; and one or two columns may lack a header.
    """
    path = Path(path)
    cells, vocabulary, lines = _encode(path, narrow)
    is_used = (cells != BLANK).any(axis=1)
    cells, lines = cells[is_used], lines[is_used]
    if not len(cells):
        raise InputError(f"{path}: is empty")
    top = (_find_narrow_header if narrow else _find_header)(path, cells, vocabulary)
    if top < 0:
        return _without_header(path, cells, vocabulary, lines)
    columns = np.flatnonzero((cells[top:] != BLANK).any(axis=0))
    table = Table(
        path=path,
        names=vocabulary.words.iloc[cells[top, columns]].tolist(),
        cells=cells[top + 1 :, columns],
        vocabulary=vocabulary,
        header_line=int(lines[top]),
        lines=lines[top + 1 :],
        column_numbers=columns + 1,
    )
    if not len(table.cells):
        raise table.error("there are no rows below the header")
    table = _align_short_header(table)
    _check_names(table)
    _check_margins(table)
    return table


def _encode(path: Path, narrow: bool) -> tuple[np.ndarray, Vocabulary, np.ndarray]:
    """The file as a rectangle of codes, the words that they stand for, and each row's line."""
    text, widths, lines, delimiter = read_records(path, narrow)
    width = int(widths.max(initial=0))
    check_size(path, len(lines) * width, "its rows and columns")

    text = pd.concat([pd.Series([""]), text.str.strip()], ignore_index=True)  # "" becomes BLANK
    # An accent can be stored in two ways, which must not split one name into two.
    is_accented = ~text.str.isascii()
    if is_accented.any():
        text[is_accented] = text[is_accented].map(lambda word: unicodedata.normalize("NFC", word))
    codes, words = text.factorize()
    del text

    cells = np.full((len(lines), width), BLANK, dtype=np.int32)
    cells[np.arange(width) < widths[:, None]] = codes[1:]
    return cells, Vocabulary.parse(pd.Series(words), "," if delimiter == ";" else "."), lines


def _find_header(path: Path, cells: np.ndarray, vocabulary: Vocabulary) -> int:
    """The first row as wide as the data, or over half as wide and directly above numbers."""
    counts = (cells != BLANK).sum(axis=1)
    width = counts[len(counts) // 2 :].max()
    for row, count in enumerate(counts[:MAX_TITLE_ROWS]):
        below = vocabulary.numbers[cells[row + 1 : row + 2]]
        is_above_numbers = np.isfinite(below).any()
        if count > 1 and (count >= width or (count > width / 2 and is_above_numbers)):
            return row
    raise InputError(
        f"{path}: found no header with two or more columns, "
        "separated by commas, semicolons, tabs, bars or spaces"
    )


def _find_narrow_header(path: Path, cells: np.ndarray, vocabulary: Vocabulary) -> int:
    """Likewise where no name is a number or a date; -1 if the data start at once."""
    counts = (cells != BLANK).sum(axis=1)
    is_lone = counts[len(counts) // 2 :].max() == 1
    top = 0 if is_lone else _find_header(path, cells, vocabulary)
    for row in range(top, min(top + (MAX_TITLE_ROWS if is_lone else 1), len(cells))):
        words = vocabulary.words.iloc[cells[row]]
        if (
            np.isfinite(vocabulary.numbers[cells[row]]).any()
            or words.str.fullmatch(spellings.DATE).any()
        ):
            # In a lone column, a faulty first value must not pass for the header below a title.
            while is_lone and row > 1 and _is_faulty_value(cells[row - 1].max(), vocabulary):
                row -= 1
            return row - 1
    return top


def _is_faulty_value(code: int, vocabulary: Vocabulary) -> bool:
    is_like_one = re.search(r"\d|^#|^[-+]?inf(inity)?$", vocabulary.words.iloc[code], re.I)
    return bool(is_like_one or vocabulary.missing[code])


def _without_header(
    path: Path, cells: np.ndarray, vocabulary: Vocabulary, lines: np.ndarray
) -> Table:
    columns = np.flatnonzero((cells != BLANK).any(axis=0))
    names = ["time"] if len(columns) == 1 else ["x", "y"]
    table = Table(path, names, cells[:, columns], vocabulary, int(lines[0]), lines, columns + 1)
    # pandas names columns 0 and 1, and a column that numbers the rows is no coordinate.
    first = vocabulary.words.iloc[table.cells[0]].tolist()
    if len(columns) > 2 or first == ["0", "1"][: len(columns)] or table.is_counter(0):
        raise table.error("has no header of names; add a first line such as x,y or time")
    return table


def _align_short_header(table: Table) -> Table:
    """R's `write.table` numbers the rows but leaves no room for that column in the header."""
    is_short = table.names[0] and not table.names[-1] and (table.cells[:, -1] != BLANK).all()
    return (
        replace(table, names=["", *table.names[:-1]]) if is_short and table.is_counter(0) else table
    )


def _check_names(table: Table) -> None:
    seen: dict[str, int] = {}
    for column, name in enumerate(table.names):
        if column > 0 and not name:
            row = int((table.cells[:, column] != BLANK).argmax())
            cause = f"{quote(table.word(row, column))} has no name above it in the header"
            raise table.error(f"{cause} (line {table.header_line})", row, column)
        if seen.setdefault(name, column) != column:
            first = table.column_numbers[seen[name]]
            raise table.error(f"column {first} has the same name in the header", column=column)


def _check_margins(table: Table) -> None:
    """Refuse a line of units above the data, or of totals below it."""
    head = table.cells[:2]
    is_number = np.isfinite(table.vocabulary.numbers[head])
    is_text_above_number = is_number[-1] & ~table.vocabulary.missing[head[0]]
    if not is_number[0].any() and is_text_above_number.any():
        raise table.error("has no numbers; if it gives units or names, move them to the header", 0)
    last = table.vocabulary.words.iloc[table.cells[-1]].str.lower()
    is_new = (table.cells[:-1] != table.cells[-1]).all(axis=0)
    if (last.str.fullmatch("(grand )?totals?:?|sum:?") & is_new).any():
        raise table.error("is a line of totals; remove it", len(table.cells) - 1)
