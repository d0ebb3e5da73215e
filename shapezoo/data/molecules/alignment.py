"""A pairwise alignment as gapped FASTA."""

import os
import re
from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from .text import write_text


def write_alignment(
    path: str | os.PathLike[str],
    names: Sequence[str],
    sequences: Sequence[Iterable[str]],
    pairs: ArrayLike,
) -> None:
    """Write two sequences of one-letter codes, in which only matched residues share a column.

    `pairs` has a row of two indices, from 0, for each match. Both must increase down the rows.
    """
    first, second = (_letters(sequence) for sequence in sequences)
    # The ends bound the indices, and close the last gap.
    matches = np.asarray(pairs, dtype=int).reshape(-1, 2)
    bounded = np.vstack([(-1, -1), matches, (len(first), len(second))])
    if (np.diff(bounded, axis=0) <= 0).any():
        raise ValueError("pairs must increase in both sequences, and lie within them")
    top, bottom = "", ""
    for (last_i, last_j), (i, j) in pairwise(bounded):
        top += first[last_i + 1 : i] + "-" * (j - last_j - 1) + first[i : i + 1]
        bottom += "-" * (i - last_i - 1) + second[last_j + 1 : j + 1]
    lines = []
    for name, row in zip(names, (top, bottom), strict=True):
        lines += [_header(name), *re.findall(".{1,60}", row)]
    write_text(path, "\n".join(lines) + "\n")


def _letters(sequence: Iterable[str]) -> str:
    codes = list(sequence)
    if not all(re.fullmatch("[A-Za-z]", code) for code in codes):
        raise ValueError("a sequence must consist of one-letter residue codes")
    return "".join(codes)


def _header(name: str) -> str:
    """One word, since readers end the identifier at a space: 1k6p A and 1k6p B must differ."""
    printable = "".join(mark if mark.isprintable() and mark != ">" else " " for mark in name)
    return ">" + ("_".join(printable.split()) or "unnamed")
