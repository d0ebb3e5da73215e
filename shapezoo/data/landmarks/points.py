"""Numbers separated by white space, as the morphometric text formats hold them."""

import math
import re

import numpy as np

from ..errors import quote
from ..spellings import MISSING


class Fault(ValueError):
    """What is wrong with a specimen, worded to follow its name."""


def number(word: str) -> float:
    """NaN for a missing value. Digitising programs write the decimal mark of their locale."""
    try:
        value = float(word.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        value = math.nan if word.lower() in MISSING else math.inf
    if math.isinf(value) or "_" in word:
        raise Fault(f"has {quote(word)} in place of a number")
    return value


def whole_number(word: str) -> int | None:
    """As in 7, 007 or 7.0."""
    match = re.fullmatch("([0-9]{1,18})([.,]0+)?", word)
    return int(match[1]) if match else None


def parse_points(block: str) -> np.ndarray:
    """A point from each line that is not empty: (point, coordinate)."""
    rows = [words for line in block.split("\n") if (words := line.split())]
    width = len(rows[0]) if rows else 2
    if width not in (2, 3) or any(len(row) != width for row in rows):
        usual = max((2, 3), key=[len(row) for row in rows].count)
        odd = next(" ".join(row) for row in rows if len(row) != usual)
        raise Fault(f"has the line {quote(odd)} in place of {usual} numbers with spaces between")
    return np.array([number(word) for row in rows for word in row]).reshape(-1, width)


def without_comments(text: str, marks: str) -> str:
    """Empty the lines that start with one of `marks`, so that the others keep their numbers."""
    if not any(mark in text for mark in marks):
        return text
    return re.sub(rf"(?m)^[ \t]*[{marks}].*", "", text)
