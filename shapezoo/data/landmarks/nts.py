"""NTSYS rectangular matrices: a row for each specimen, or for each landmark of one specimen."""

import re
from pathlib import Path

import numpy as np

from ..errors import InputError, option, quote
from .points import Fault, number, without_comments
from .specimens import Options, Specimen

# Labels are Listed before the matrix, or stand at the Beginning or End of each row.
_HEADER = re.compile(
    r"(?i)1 (?P<rows>[0-9]{1,12})(?P<place>[LBE]?) (?P<columns>[0-9]{1,12})(?P<listed>L?)"
    r"(?: 0(?: [-+.0-9]+)?| 1 (?P<code>[-+]?[0-9]+\.?[0-9]*|NA))?"
)
_DIMENSIONS = re.compile(r"(?i) dim ?= ?([23])\b")


def read_nts(path: Path, text: str, options: Options) -> list[Specimen]:
    first, _, body = without_comments(text, "\"'").strip().partition("\n")
    first = " ".join(first.split())
    header, stated = _HEADER.fullmatch(_DIMENSIONS.sub("", first)), _DIMENSIONS.search(first)
    if header is None or not int(header["rows"]) * int(header["columns"]):
        raise InputError(
            f"{path}: {quote(first)} is not the header of an NTS matrix, such as '1 20L 16 0 DIM=2'"
        )
    names, rows = _rows(path, header, body.split())
    is_single = len(rows[0]) in (2, 3)
    if is_single:
        names, rows, dimensions = [""], [[word for row in rows for word in row]], len(rows[0])
    else:
        dimensions = int(stated[1]) if stated else options.dimensions or _guess(path, rows, body)
    if len(rows[0]) % dimensions:
        raise InputError(f"{path}: {len(rows[0])} columns do not make landmarks in {dimensions}D")

    specimens = [Specimen(path, None, name) for name in names]
    code = number(header["code"] or "NA")
    for specimen, row in zip(specimens, rows, strict=True):
        try:
            specimen.points = np.reshape([number(word) for word in row], (-1, dimensions))
        except Fault as fault:
            specimen.fault = str(fault)
        is_code = specimen.points == code
        specimen.points[is_code.all(axis=1) if code == -1 else is_code] = np.nan
    return specimens


def _rows(path: Path, header: re.Match[str], words: list[str]) -> tuple[list[str], list[list[str]]]:
    height, width, place = int(header["rows"]), int(header["columns"]), header["place"].upper()
    start = height * (place == "L") + width * bool(header["listed"])
    step = width + (place in ("B", "E"))
    if len(words) != start + height * step:
        raise InputError(
            f"{path}: the header promises {height:,} rows of {width:,}, which with any labels make "
            f"{start + height * step:,} entries, but there are {len(words):,}; look for a short "
            "row, or a label with a space in it"
        )
    rows = [words[at : at + step] for at in range(start, len(words), step)]
    if place in ("B", "E"):
        return [row.pop(0 if place == "B" else -1) for row in rows], rows
    return words[:height] if place else [""] * height, rows


def _guess(path: Path, rows: list[list[str]], body: str) -> int:
    """Without DIM=, the number of columns may decide, or a landmark to a line."""
    possible = [dimensions for dimensions in (2, 3) if len(rows[0]) % dimensions == 0]
    if len(possible) > 1:
        widths = [len(line.split()) for line in body.split("\n")]
        possible = [d for d in possible if d * widths.count(d) >= len(rows) * (len(rows[0]) - d)]
    if len(possible) != 1:
        raise InputError(
            f"{path}: does not say whether its {len(rows[0])} columns are landmarks in 2D or 3D; "
            f"add DIM=2 or DIM=3 to the header, or use {option('dimensions')}"
        )
    return possible[0]
