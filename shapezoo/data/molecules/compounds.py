"""Small molecules in SDF, MOL2 and XYZ files, through RDKit."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from rdkit import Chem, rdBase

from ..errors import InputError, quote
from .selection import (
    PROBABILITY,
    Move,
    Request,
    Selection,
    choose_record,
    distinct_labels,
    keep_atoms,
    refuse_structure_options,
    unpacked,
    with_ending,
)
from .text import read_text, write_text

FIELD = f"atom.dprop.{PROBABILITY}"  # RDKit reads this SDF field as a property of each atom
ATOM_NAME = "_TriposAtomName"
MOL2_START = "@<TRIPOS>MOLECULE"


class Format(NamedTuple):
    name: str
    split: Callable[[Path, str], list[str]]  # so that only the chosen record is parsed
    title_line: int
    parse: Callable[[str], Chem.Mol | None]


def select_compound(path: Path, request: Request) -> Selection:
    refuse_structure_options(path, request)
    compound, name, choices = read_compound(path, request.record)
    atoms = [compound.GetAtomWithIdx(index) for index in range(compound.GetNumAtoms())]
    elements = [atom.GetSymbol() for atom in atoms]
    labels = distinct_labels(
        [
            atom.GetProp(ATOM_NAME)
            if atom.HasProp(ATOM_NAME)
            else f"{atom.GetSymbol()}{atom.GetIdx() + 1}"
            for atom in atoms
        ]
    )
    kept = keep_atoms(path, request.atoms, elements)
    return Selection(
        positions=compound.GetConformer().GetPositions()[kept],
        labels=[labels[index] for index in kept],
        kinds=[elements[index] for index in kept],
        level="atom",
        name=name,
        choices=choices,
        write=partial(_write, compound, kept),
    )


def read_compound(path: Path, record: str = "") -> tuple[Chem.Mol, str, list[str]]:
    """One record with its hydrogens, a short name for it, and the choice made.

    It is not sanitised: an unusual valence does not change where the atoms are.
    """
    form = FORMATS.get(unpacked(path).suffix.lower(), SDF)
    blocks = form.split(path, read_text(path))
    if not blocks:
        raise InputError(f"{path}: has no molecule in {form.name} format")
    titles = [(block + "\n").split("\n", 2)[form.title_line].strip() for block in blocks]
    index, name, choices = choose_record(path, record, titles)
    try:
        with rdBase.BlockLogs():
            compound = form.parse(blocks[index])
    except (RuntimeError, ValueError):
        compound = None
    if compound is None or not compound.GetNumAtoms():
        raise InputError(
            f"{path}: record {index + 1} is not a complete {form.name} molecule; check its counts "
            "of atoms and bonds, its element symbols and its coordinates"
        )
    compound.SetProp("_Name", titles[index])
    return compound, name, choices


def _split_sdf(path: Path, text: str) -> list[str]:
    return [block for block in re.split(r"(?m)^\$\$\$\$.*\n?", text) if block.strip()]


def _parse_sdf(block: str) -> Chem.Mol | None:
    supplier = Chem.SDMolSupplier()
    supplier.SetData(block + "\n$$$$\n", sanitize=False, removeHs=False)
    return next(supplier, None)


def _split_mol2(path: Path, text: str) -> list[str]:
    return [f"{MOL2_START}{block}\n" for block in text.split(MOL2_START)[1:]]


def _parse_mol2(block: str) -> Chem.Mol | None:
    return Chem.MolFromMol2Block(block, sanitize=False, removeHs=False, cleanupSubstructures=False)


def _split_xyz(path: Path, text: str) -> list[str]:
    lines, blocks, start = text.rstrip().split("\n"), [], 0
    while start < len(lines):
        count = lines[start].strip()
        if not count:
            start += 1
            continue
        place = f"{path}, line {start + 1}"
        if not re.fullmatch("[0-9]{1,9}", count):
            raise InputError(f"{place}: expected the number of atoms, not {quote(count)}")
        end = start + 2 + int(count)
        if end > len(lines):
            raise InputError(f"{place}: the file ends before its comment line and {count} atoms")
        blocks.append("\n".join(lines[start:end]))
        start = end
    return blocks


def _parse_xyz(block: str) -> Chem.Mol | None:
    """RDKit knows the plain form; programs also write atomic numbers, exponents and forces."""
    lines = []
    for line in block.split("\n")[2:]:
        element, x, y, z = line.split()[:4]
        if element.isdigit() and int(element) <= 118:
            element = Chem.GetPeriodicTable().GetElementSymbol(int(element))
        lines.append(f"{element.capitalize()} {float(x):.10f} {float(y):.10f} {float(z):.10f}\n")
    return Chem.MolFromXYZBlock(f"{len(lines)}\n\n{''.join(lines)}")


SDF = Format("SDF", _split_sdf, 0, _parse_sdf)
FORMATS = {
    ".mol2": Format("MOL2", _split_mol2, 1, _parse_mol2),
    ".xyz": Format("XYZ", _split_xyz, 1, _parse_xyz),
}


def _write(
    compound: Chem.Mol, kept: np.ndarray, target_stem: Path, move: Move, values: np.ndarray
) -> Path:
    conformer = compound.GetConformer()
    positions = move(conformer.GetPositions())
    conformer.SetPositions(positions)
    conformer.Set3D(bool(positions[:, 2].any()))
    by_atom = np.zeros(compound.GetNumAtoms())
    by_atom[kept] = values
    compound.SetProp(FIELD, "\n".join(f"{value:.4f}" for value in by_atom))
    if compound.GetAtomWithIdx(0).HasProp(ATOM_NAME):  # SDF has no column for the names
        Chem.CreateAtomStringPropertyList(compound, ATOM_NAME)
    compound.UpdatePropertyCache(strict=False)
    with rdBase.BlockLogs():
        text = Chem.SDWriter.GetText(compound, kekulize=False)
    return write_text(with_ending(target_stem, ".sdf"), text)


def read_probabilities(path: Path) -> list[float]:
    """The value that was written for each atom; none for a file from elsewhere."""
    compound = read_compound(path)[0]
    return (
        [float(word) for word in compound.GetProp(FIELD).split()] if compound.HasProp(FIELD) else []
    )
