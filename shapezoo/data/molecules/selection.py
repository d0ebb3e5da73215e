"""What a user asks of a file, what every format answers, and the choosing that they share."""

from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..errors import InputError, listing, option, quote

HYDROGENS = ("H", "D", "T")
PROBABILITY = "match_probability"  # the column or atom property that results are written to

type Move = Callable[[np.ndarray], np.ndarray]


class Request(NamedTuple):
    """The options of `read_molecule` as text, empty where they were not given."""

    chain: str
    atoms: str
    record: str
    residues: str
    ligand: str


class Selection(NamedTuple):
    """Points chosen from one model or record of a file."""

    positions: np.ndarray  # (point, coordinate)
    labels: list[str]
    kinds: list[str] | None
    level: str
    name: str
    choices: list[str]  # a phrase for each choice among several
    # Writes the whole model or record, moved, with one value a point, to a stem plus a suffix.
    write: Callable[[Path, Move, np.ndarray], Path]


def choose(
    path: Path, role: str, wanted: str, *namings: Sequence[str], holder: str = "the file has"
) -> int:
    """The first item called `wanted` in any naming, exactly or else in any letter case.

    With nothing wanted it is the first item. An error lists the first naming.
    """
    if not wanted:
        return 0
    for fold in (str, str.casefold):
        for names in namings:
            folded = [fold(name) for name in names]
            if fold(wanted) in folded:
                return folded.index(fold(wanted))
    held = listing(namings[0]) or "none"
    raise InputError(f"{path}: {option(role)} names {quote(wanted)}, but {holder} {held}")


def choose_record(
    path: Path, wanted: str, titles: Sequence[str], keys: Sequence[str] = ()
) -> tuple[int, str, list[str]]:
    """A record by its title, key or number from 1: its index, a short name, and the choice made."""
    numbers = [str(number) for number in range(1, len(titles) + 1)]
    names = [title or number for title, number in zip(titles, numbers, strict=True)]
    index = choose(path, "record", wanted, names, keys, numbers)
    if len(titles) == 1:
        return index, stem(path), []
    title = names[index]
    is_telling = not title.isdigit() and len(title) <= 40 and names.count(title) == 1
    name = title if is_telling else f"{stem(path)} {numbers[index]}"
    called = "" if title == numbers[index] else f" ({quote(title)})"
    return index, name, [f"record {numbers[index]} of {len(titles)}{called}"]


def refuse_structure_options(path: Path, request: Request) -> None:
    for role in ("chain", "residues", "ligand"):
        if getattr(request, role):
            raise InputError(
                f"{path}: {option(role)} applies to PDB and mmCIF files only; "
                f"choose a molecule in this file with {option('record')}"
            )


def keep_atoms(path: Path, atoms: str, elements: Sequence[str]) -> np.ndarray:
    """The indices of a small molecule's heavy atoms, or of all."""
    if atoms.lower() not in {"", "heavy", "all"}:
        raise InputError(
            f"{path}: {option('atoms')} is {quote(atoms)}, but here it can be 'heavy' or 'all'"
        )
    kept = np.flatnonzero(~np.isin(elements, HYDROGENS) | (atoms.lower() == "all"))
    if not len(kept):
        raise InputError(f"{path}: has only hydrogens; to use them set {option('atoms')} to 'all'")
    return kept


def distinct_labels(names: Sequence[str]) -> list[str]:
    """Atom names, of which empty and repeated ones gain the atom's number: C, C give C1, C2."""
    counts = Counter(names)
    numbered = list(enumerate(names, start=1))
    labels = [
        name if name and counts[name] == 1 else f"{name}{'#' * name[-1:].isdigit()}{number}"
        for number, name in numbered
    ]
    return labels if len(set(labels)) == len(labels) else [f"{n}#{i}" for i, n in numbered]


def unpacked(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() == ".gz" else path


def stem(path: Path) -> str:
    return unpacked(path).stem


def with_ending(target_stem: Path, suffix: str) -> Path:
    """Unlike `Path.with_suffix`, this keeps a dot in the stem."""
    return target_stem.with_name(target_stem.name + suffix)
