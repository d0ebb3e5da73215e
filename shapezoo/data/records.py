"""A delimited text file or a workbook as numbered rows of text."""

import csv
import gzip
import io
import re
import unicodedata
import zlib
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from . import spellings
from .errors import InputError, check_size, listing

type Row = tuple[int, list[str]]  # the line number and the cells

MAX_BYTES = 2**30
# Commas come last because they also occur inside numbers.
DELIMITERS = "\t;|,"
UNDIVIDED = "\x1f"  # the delimiter of a file with one column: a character that text does not hold


class Records(NamedTuple):
    text: pd.Series  # every cell, row after row
    widths: np.ndarray  # each row's number of cells
    lines: np.ndarray  # each row's line in the file
    delimiter: str  # "" for a workbook


def read_records(path: Path, narrow: bool = False) -> Records:
    """With `narrow`, the table may be a single column of numbers or dates."""
    content = read_bytes(path)
    if path.suffix.lower() in {".xlsx", ".xlsm"}:
        return _pack(_workbook_rows(path, content, narrow), delimiter="")
    _check_text(path, content, "save the table as CSV UTF-8 or .xlsx")
    delimiter = (narrow and _lone_column_delimiter(path, content)) or _find_delimiter(content)
    line_count = max(content.count(b"\n"), content.count(b"\r"))
    line_count += not content.endswith((b"\n", b"\r"))
    check_size(path, line_count + content.count(delimiter.encode()), "its rows and columns")
    records = _read_rectangle(content, delimiter, line_count)
    return records or _pack(_text_rows(path, content, delimiter), delimiter)


def read_text(path: Path) -> str:
    """A text file, perhaps gzipped, with LF line ends and each accent stored in one way."""
    content = read_bytes(path)
    _check_text(path, content, "save it as UTF-8 text")
    text = io.TextIOWrapper(io.BytesIO(content), encoding="utf-8-sig").read()
    return unicodedata.normalize("NFC", text)


def read_bytes(path: Path) -> bytes:
    if path.is_dir():
        raise InputError(f"{path}: is a folder, not a table file")
    content = io.BytesIO()
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            while block := file.read(2**22):
                content.write(block)
                if max(content.tell(), path.stat().st_size) > MAX_BYTES:
                    raise InputError(f"{path}: holds more than the limit of 1 GB")
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path}: is not a complete gzip file ({error})") from None
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror})") from None
    return content.getvalue()


def _check_text(path: Path, content: bytes, advice: str) -> None:
    if b"\0" in content:
        raise InputError(f"{path}: is binary or UTF-16, not UTF-8 text; {advice}")
    try:
        content.decode()
    except UnicodeDecodeError as error:
        line = len(content[: error.start + 1].splitlines())
        raise InputError(f"{path}, line {line}: is not UTF-8 text; {advice}") from None


def _lines(content: bytes) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(content), encoding="utf-8-sig", newline="")


def _find_delimiter(content: bytes) -> str:
    """The mark that most lines hold equally often. `csv.Sniffer` trips on titles and `1,5;2,5`."""
    lines = [re.sub(r'"[^"]*"', "", line) for line in islice(_lines(content), 100)]

    def regularity(mark: str) -> int:
        return max(Counter(line.count(mark) for line in lines if mark in line).values(), default=0)

    mark = max(DELIMITERS, key=regularity)
    is_spaced = sum(" " in line for line in lines) > 2 * sum(mark in line for line in lines)
    return " " if is_spaced else mark


def _lone_column_delimiter(path: Path, content: bytes) -> str | None:
    """A delimiter that leaves the lines whole, if each is one value, as `1,5` and `2 May 2020` are.

    Only the header can tell a decimal comma from two columns of whole numbers.
    """
    lines = [line.strip() for line in islice(_lines(content), 100) if line.strip()]
    values = [
        at
        for at, line in enumerate(lines)
        if re.fullmatch(f'"?(?:{spellings.NUMBER}|{spellings.DATE})"?', line)
        and not re.fullmatch(rf"{spellings.NUMBER}(\s+{spellings.NUMBER})+", line)
    ]
    if not values or 2 * len(values) < len(lines) - values[0]:
        return None
    bare = [re.sub(r'"[^"]*"', "", line) for line in lines]
    marks = {mark for at in values for mark in DELIMITERS if mark in bare[at]}
    if marks and values[0] == 0:
        raise InputError(f"{path}: has no header; add a first line such as x,y or time")
    return None if marks & set(bare[values[0] - 1]) else UNDIVIDED


def _read_rectangle(content: bytes, delimiter: str, line_count: int) -> Records | None:
    """A fast path for many short lines, each one row of the same width; None for other files."""
    width = next(_lines(content), "").count(delimiter) + 1
    has_plain_quotes = content.count(b'"') % 2 == 0 and b' "' not in content
    if line_count < 100 * width or delimiter == " " or not has_plain_quotes:
        return None
    names = [str(column) for column in range(width)]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(content),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False),
            pyarrow.csv.ParseOptions(delimiter=delimiter, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        )
    except pa.ArrowInvalid:
        return None
    if len(table) != line_count:
        return None
    by_column = pa.chunked_array([chunk for column in table.columns for chunk in column.chunks])
    by_row = by_column.take(np.arange(len(by_column), dtype=np.int32).reshape(width, -1).T.ravel())
    lines = np.arange(1, line_count + 1, dtype=np.int32)
    return Records(pd.Series(by_row, dtype="str"), np.full_like(lines, width), lines, delimiter)


def _pack(rows: Iterable[Row], delimiter: str) -> Records:
    lines, widths = array("i"), array("i")
    blocks, pending = [], []
    for line, cells in rows:
        lines.append(line)
        widths.append(len(cells))
        pending += cells
        if len(pending) > 100_000:  # packed strings need a fraction of the memory of Python's
            blocks.append(pd.Series(pending, dtype="str"))
            pending = []
    text = pd.concat([*blocks, pd.Series(pending, dtype="str")], ignore_index=True)
    return Records(text, np.asarray(widths), np.asarray(lines), delimiter)


def _text_rows(path: Path, content: bytes, delimiter: str) -> Iterator[Row]:
    reader = csv.reader(_lines(content), delimiter=delimiter, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{path}, line {line}: a quotation mark is misplaced or never closed ({error})"
        ) from None


def _workbook_rows(path: Path, content: bytes, narrow: bool) -> list[Row]:
    try:
        sheets = _read_sheets(path, content)
    except (InputError, ImportError, MemoryError):
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML layers raise
        raise InputError(f"{path}: is not a readable workbook ({error})") from None
    tables = [name for name, rows in sheets.items() if sum(len(row) > 1 for _, row in rows) > 1]
    if narrow and not tables:
        tables = [name for name, rows in sheets.items() if len(rows) > 1]
    if len(tables) > 1:
        raise InputError(
            f"{path}: the sheets {listing(tables)} each hold a table; save one as its own file"
        )
    return sheets[tables[0]] if tables else []


def _read_sheets(path: Path, content: bytes) -> dict[str, list[Row]]:
    import openpyxl  # slow to import, and most files are text

    sheets: dict[str, list[Row]] = {}
    size = 0
    book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
    for sheet in book.worksheets:
        sheet.reset_dimensions()  # some programs store a wrong extent, which would cut the table
        rows = sheets[sheet.title] = []
        for line, row in enumerate(sheet.iter_rows(values_only=True), start=1):
            size += len(row) + 1
            check_size(path, size, "its rows and columns")
            rows.append((line, ["" if cell is None else str(cell) for cell in row]))
    return sheets
