"""PDB and mmCIF files to and from gemmi's structures."""

import re
from collections.abc import Iterable
from pathlib import Path

import gemmi
import numpy as np

from ..errors import InputError, quote
from .selection import Move, unpacked, with_ending
from .text import read_text, write_text

ATOM_LINE = re.compile(r"^(?:ATOM|HETATM).*", re.MULTILINE | re.IGNORECASE)
# Before 1996, columns 73 to 80 held the entry's code and a line number, not element and charge.
LEGACY_LINE = re.compile(r"^ATOM.{68}\S{4}[ 0-9]{3}[0-9]", re.MULTILINE)


def read_structure(path: Path) -> gemmi.Structure:
    # gemmi cuts fields by bytes, which would split a character that has several.
    text = read_text(path).encode("ascii", "replace").decode()
    is_cif = unpacked(path).suffix.lower().endswith("cif")
    if not is_cif:
        _check_atom_lines(path, text)
    try:
        structure = _parse_cif(text) if is_cif else _parse_pdb(text)
        structure.setup_entities()
    except (RuntimeError, ValueError, IndexError) as error:
        form = "mmCIF" if is_cif else "PDB"
        raise InputError(f"{path}: is not a complete {form} file ({str(error)[:200]})") from None
    if not any(model.count_atom_sites() for model in structure):
        expected = "_atom_site table with Cartesian coordinates" if is_cif else "ATOM records"
        raise InputError(f"{path}: has no atoms: found no {expected}")
    return structure


def _parse_cif(text: str) -> gemmi.Structure:
    return gemmi.read_structure_string(text, merge_chain_parts=False, format=gemmi.CoorFormat.Mmcif)


def _parse_pdb(text: str) -> gemmi.Structure:
    width = 72 if LEGACY_LINE.search(text) else 0
    is_unnamed = all(line[0][21] == " " for line in ATOM_LINE.finditer(text))
    structure = gemmi.read_pdb_string(text, max_line_length=width, split_chain_on_ter=is_unnamed)
    if is_unnamed:
        # Simulation programs tell chains apart by TER or by segment alone.
        for model in structure:
            model.split_chains_by_segments(gemmi.HowToNameCopiedChain.Dup)
            for number, chain in enumerate(model, start=1):
                chain.name = str(number) if len(model) > 1 else ""
    return structure


def _check_atom_lines(path: Path, text: str) -> None:
    """gemmi reads a spoilt number as far as it can, and a word as 0."""
    previous, end = 0, len(text.rstrip("\n"))
    for match in ATOM_LINE.finditer(text):
        line = match[0]
        cause = ""
        if len(line) < 54 or (match.end() == len(text) and len(line) < previous):
            cause = "the atom record is cut short"
        elif match.end() == end and text.startswith("HEADER"):
            cause = "the file is cut short; if this is its last atom, add a line END"
        else:
            try:
                float(line[30:38]), float(line[38:46]), float(line[46:54])
            except ValueError:
                cause = f"columns 31 to 54 must hold x, y and z, not {quote(line[30:54])}"
        if cause:
            raise InputError(f"{path}, line {text.count('\n', 0, match.start()) + 1}: {cause}")
        previous = len(line.rstrip())


def write_structure(
    structure: gemmi.Structure,
    model: gemmi.Model,
    members: Iterable[Iterable[gemmi.Atom]],
    target_stem: Path,
    move: Move,
    values: np.ndarray,
) -> Path:
    """Write `model`, changed in place: moved, with a value as B-factor for each group of atoms."""
    atoms = [atom for chain in model for residue in chain for atom in residue]
    positions = move(np.array([atom.pos.tolist() for atom in atoms]))
    no_ellipsoid = gemmi.SMat33f(0, 0, 0, 0, 0, 0)  # it would contradict the new B-factor
    for atom, position in zip(atoms, positions.tolist(), strict=True):
        atom.pos, atom.b_iso, atom.aniso = gemmi.Position(*position), 0, no_ellipsoid
    for group, value in zip(members, values, strict=True):
        for atom in group:
            atom.b_iso = value

    moved = _without_crystal(structure, model)
    if _fits_pdb(model, positions):
        has_bonds = bool(moved.conect_map)
        options = gemmi.PdbWriteOptions(
            cryst1_record=False, conect_records=has_bonds, preserve_serial=has_bonds
        )
        suffix, text = ".pdb", moved.make_pdb_string(options)
    else:
        groups = gemmi.MmcifOutputGroups(True, cell=False, symmetry=False, auth_all=True)
        suffix, text = ".cif", moved.make_mmcif_document(groups).as_string()
    return write_text(with_ending(target_stem, suffix), text)


def _without_crystal(structure: gemmi.Structure, model: gemmi.Model) -> gemmi.Structure:
    """Only what holds in any frame: no cell, symmetry, assemblies, TLS groups or remarks."""
    bare = gemmi.Structure()
    bare.name = "superposed"
    bare.add_model(model)
    bare.entities = structure.entities
    bare.helices = structure.helices
    bare.sheets = structure.sheets
    bonds = structure.conect_map
    for serial, partners in bonds.items():
        for partner in partners:
            # Adding a bond lists it at both its ends.
            if serial <= partner or serial not in bonds.get(partner, ()):
                bare.add_conect(serial, partner, 1)
    for link in structure.connections:
        if link.asu != gemmi.Asu.Different:
            bare.connections.append(link)
    return bare


def _fits_pdb(model: gemmi.Model, positions: np.ndarray) -> bool:
    residues = [residue for chain in model for residue in chain]
    return bool(
        len(positions) + len(model) <= 99_999  # each chain's TER takes a serial number
        and ((positions > -999.999) & (positions < 9999.999)).all()
        and all(len(chain.name) <= 1 for chain in model)
        and all(len(r.name) <= 3 and -999 <= (r.seqid.num or 0) <= 9999 for r in residues)
        and all(len(atom.name) <= 4 for residue in residues for atom in residue)
    )
