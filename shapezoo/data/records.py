"""A delimited text file or a workbook as numbered rows of text."""

import csv
import gzip
import io
import re
import zlib
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from .errors import InputError, check_size, listing

type Record = tuple[int, list[str]]  # the line number and the cells

MAX_BYTES = 2**30
# Commas and spaces come last because they also occur inside numbers and names.
DELIMITERS = "\t;|, "


def read_records(path: Path) -> tuple[Iterator[Record], str]:
    """The file's records, and its delimiter ("" for a workbook)."""
    content = _read_bytes(path)
    if path.suffix.lower() in {".xlsx", ".xlsm"}:
        return iter(_workbook_records(path, content)), ""
    _check_text(path, content)
    delimiter = _find_delimiter(content)
    line_ends = max(content.count(b"\n"), content.count(b"\r"))
    check_size(path, line_ends + content.count(delimiter.encode()), "its rows and columns")
    return _text_records(path, content, delimiter), delimiter


def _read_bytes(path: Path) -> bytes:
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


def _check_text(path: Path, content: bytes) -> None:
    advice = "save the table as CSV UTF-8 or .xlsx"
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
    """The first delimiter that most lines hold. `csv.Sniffer` trips on titles and `1,5;2,5`."""
    lines = [re.sub(r'"[^"]*"', "", line) for line in islice(_lines(content), 100)]
    counts = {mark: sum(mark in line for line in lines) for mark in DELIMITERS}
    return next((mark for mark in DELIMITERS if counts[mark] > max(counts.values()) / 2), ",")


def _text_records(path: Path, content: bytes, delimiter: str) -> Iterator[Record]:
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


def _workbook_records(path: Path, content: bytes) -> list[Record]:
    try:
        sheets = _read_sheets(path, content)
    except (InputError, ImportError, MemoryError):
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML layers raise
        raise InputError(f"{path}: is not a readable workbook ({error})") from None
    tables = [name for name, rows in sheets.items() if sum(len(row) > 1 for _, row in rows) > 1]
    if len(tables) > 1:
        raise InputError(
            f"{path}: the sheets {listing(tables)} each hold a table; save one as its own file"
        )
    return sheets[tables[0]] if tables else []


def _read_sheets(path: Path, content: bytes) -> dict[str, list[Record]]:
    import openpyxl  # slow to import, and most files are text

    sheets: dict[str, list[Record]] = {}
    size = 0
    book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
    for sheet in book.worksheets:
        sheet.reset_dimensions()  # some programs store a wrong extent, which would cut the table
        records = sheets[sheet.title] = []
        for line, row in enumerate(sheet.iter_rows(values_only=True), start=1):
            size += len(row) + 1
            check_size(path, size, "its rows and columns")
            records.append((line, ["" if cell is None else str(cell) for cell in row]))
    return sheets
