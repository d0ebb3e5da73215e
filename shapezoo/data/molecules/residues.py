"""The residues of a model: what each is, and which a range such as 10-120 names."""

import re
from pathlib import Path
from typing import Literal, NamedTuple

import gemmi

from ..errors import InputError, option, quote

type Role = Literal["protein", "nucleic acid", "ligand", "water"]

# AMBER and CHARMM name a residue by its protonation.
FORCE_FIELD_LETTERS = {
    **dict.fromkeys(("HID", "HIE", "HIP", "HSD", "HSE", "HSP"), "H"),
    "CYX": "C",
    "CYM": "C",
    "ASH": "D",
    "GLH": "E",
    "LYN": "K",
}
END = r"(-?[0-9]{1,9})([A-Za-z]?)"
RANGE = re.compile(rf"{END}(?:(?:-|\N{{EN DASH}}|:|\.\.){END})?")


class Residue(NamedTuple):
    chain: str
    name: str
    number: int
    insertion: str
    role: Role
    atoms: list[gemmi.Atom]  # of all conformers

    @property
    def place(self) -> str:
        return f"{self.number}{self.insertion}"

    @property
    def label(self) -> str:
        return f"{self.chain}:{self.name}{self.place}".removeprefix(":")

    @property
    def letter(self) -> str:
        """A modified residue takes its parent's letter."""
        letter = gemmi.find_tabulated_residue(self.name).one_letter_code.strip().upper()
        return FORCE_FIELD_LETTERS.get(self.name, letter or "X")


def list_residues(model: gemmi.Model) -> list[Residue]:
    """In the file's order. Alternative residues at one place count as one, under the first name."""
    found: list[Residue] = []
    for chain in model:
        previous = None
        for residue in chain:
            atoms = list(residue)
            if residue.seqid == previous and all(atom.has_altloc() for atom in atoms):
                found[-1].atoms.extend(atoms)
                continue
            previous = residue.seqid
            number, insertion = previous.num or 0, previous.icode.strip()
            role = _role(residue, {atom.name for atom in atoms})
            found.append(Residue(chain.name, residue.name, number, insertion, role, atoms))
    return found


def _role(residue: gemmi.Residue, names: set[str]) -> Role:
    """By the residue, not by an atom's name alone: a calcium ion is also called CA."""
    if residue.is_water() or residue.name in {"SOL", "TIP", "TIP3"}:
        return "water"
    if residue.het_flag == "H" and residue.entity_type != gemmi.EntityType.Polymer:
        return "ligand"
    known = gemmi.find_tabulated_residue(residue.name)
    if known.is_amino_acid() or residue.name in FORCE_FIELD_LETTERS or names >= {"N", "CA", "C"}:
        return "protein"
    is_nucleotide = residue.het_flag != "H" and names >= {"C4'", "O3'"}
    return "nucleic acid" if known.is_nucleic_acid() or is_nucleotide else "ligand"


def span(residues: list[Residue]) -> str:
    return f"{residues[0].place} to {residues[-1].place}"


def within(path: Path, residues: list[Residue], ranges: str) -> list[Residue]:
    """The residues in any of the ranges. An end without insertion code takes in all of them."""
    kept: set[int] = set()
    for part in re.sub(r"\s*([^\w\s])\s*", r"\1", ranges).split(","):
        match = RANGE.fullmatch(part)
        if not match:
            raise InputError(
                f"{path}: {option('residues')} is {quote(ranges)}, not a range like 10-120"
            )
        first, last = match.group(1, 2), match.group(3, 4) if match[3] else match.group(1, 2)
        low, high = (int(first[0]), first[1].upper()), (int(last[0]), last[1].upper() or "~")
        inside = {
            i for i, r in enumerate(residues) if low <= (r.number, r.insertion.upper()) <= high
        }
        if not inside:
            chain = f"chain {quote(residues[0].chain)}" if residues[0].chain else "the chain"
            raise InputError(
                f"{path}: {option('residues')} names {quote(part)}, but {chain} has none there; "
                f"its {len(residues)} residues run from {span(residues)}"
            )
        kept |= inside
    return [residues[index] for index in sorted(kept)]
