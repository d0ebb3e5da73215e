"""Chooses the model, the chain or ligand, and the atoms of a PDB or mmCIF file."""

from functools import partial
from pathlib import Path
from typing import NamedTuple

import gemmi
import numpy as np

from ..errors import InputError, listing, option, quote
from .residues import Residue, list_residues, span, within
from .selection import Request, Selection, choose, distinct_labels, keep_atoms, stem
from .structures import read_structure, write_structure

TRACE_WORDS = ("ca", "calpha", "c-alpha")


class Point(NamedTuple):
    label: str
    kind: str
    atom: gemmi.Atom
    members: list[gemmi.Atom]  # the atoms that show its probability


class Part(NamedTuple):
    """A chain or a ligand."""

    residues: list[Residue]
    name: str  # "" where the file's name says enough
    choices: list[str]


def select_from_structure(path: Path, request: Request) -> Selection:
    structure = read_structure(path)
    model = structure[choose(path, "record", request.record, [str(m.num) for m in structure])]
    residues = list_residues(model)
    polymer = [residue for residue in residues if residue.role in {"protein", "nucleic acid"}]
    ligands = [residue for residue in residues if residue.role == "ligand"]
    is_ligand = bool(request.ligand) or not polymer
    part = _ligand(path, request, ligands) if is_ligand else _chain(path, request, polymer, ligands)

    is_trace = request.atoms.lower() in TRACE_WORDS or (
        not request.atoms and _is_protein(part.residues)
    )
    points = _trace(path, part) if is_trace else _atoms(path, part, request.atoms, is_ligand)
    choices, names = part.choices, [stem(path), part.name]
    if len(structure) > 1:
        choices = [f"model {model.num} of {len(structure)}", *choices]
        names.append(f"model {model.num}" if request.record else "")
    if any(point.atom.has_altloc() for point in points):
        choices = [*choices, "the first of each atom's alternate locations"]
    return Selection(
        positions=np.array([point.atom.pos.tolist() for point in points]),
        labels=distinct_labels([point.label for point in points]),
        kinds=[point.kind for point in points],
        level="residue" if is_trace else "atom",
        name=" ".join(filter(None, names)),
        choices=choices,
        write=partial(write_structure, structure, model, [point.members for point in points]),
    )


def _is_protein(residues: list[Residue]) -> bool:
    return 2 * sum(residue.role == "protein" for residue in residues) > len(residues)


def _chain(path: Path, request: Request, polymer: list[Residue], ligands: list[Residue]) -> Part:
    chains: dict[str, list[Residue]] = {}
    for residue in polymer:
        chains.setdefault(residue.chain, []).append(residue)
    names = list(chains)
    if request.chain:
        name = names[choose(path, "chain", request.chain, names)]
    else:
        name = max(names, key=lambda name: _is_protein(chains[name]))
    residues, choices, title = chains[name], [], []
    if len(names) > 1:
        choices.append(f"chain {quote(name)} of {listing(names)}")
        title.append(name)
    if request.residues:
        residues = within(path, residues, request.residues)
        choices.append(f"residues {request.residues} of {span(chains[name])}")
        title.append(request.residues)
    if ligands:
        kinds = list(dict.fromkeys(ligand.name for ligand in ligands))
        choices = choices or [f"chain {quote(name)}" if name else "the chain"]
        choices.append(f"no ligand (the file has {listing(kinds)})")
    return Part(residues, " ".join(title), choices)


def _ligand(path: Path, request: Request, ligands: list[Residue]) -> Part:
    if not ligands and not request.ligand:
        raise InputError(f"{path}: has neither a chain nor a ligand in this model")
    # The largest come first: they are the default, and not to be hidden by ions in a listing.
    candidates = everything = sorted(ligands, key=lambda ligand: -len(ligand.atoms))
    if request.chain and ligands:
        chains = list(dict.fromkeys(ligand.chain for ligand in ligands))
        chain = chains[
            choose(path, "chain", request.chain, chains, holder="its ligands' chains are")
        ]
        candidates = [ligand for ligand in candidates if ligand.chain == chain]
    if request.residues and candidates:
        raise InputError(
            f"{path}: {option('residues')} applies to a chain; choose a ligand with "
            f"{option('ligand')} alone, such as {quote(candidates[0].label)}"
        )
    index = choose(
        path,
        "ligand",
        request.ligand,
        [ligand.label for ligand in candidates],
        [ligand.name for ligand in candidates],
        [f"{ligand.name}{ligand.place}" for ligand in candidates],
        [f"{ligand.chain}:{ligand.name}" for ligand in candidates],
        holder=f"chain {quote(request.chain)} has" if request.chain else "the file has",
    )
    ligand = candidates[index]
    if len(ligands) == 1 and not request.ligand:
        return Part([ligand], "", [])
    others = f" of {listing([other.label for other in everything])}" if len(ligands) > 1 else ""
    return Part([ligand], ligand.name, [f"ligand {quote(ligand.label)}{others}"])


def _trace(path: Path, part: Part) -> list[Point]:
    points = []
    for residue in part.residues:
        alphas = [group for group in _conformers(residue) if group[0].name == "CA"]
        if residue.role != "protein" or not alphas:
            continue
        if len(alphas) > 1:
            raise InputError(
                f"{path}: {quote(residue.label)} occurs {len(alphas)} times; give each chain its "
                "own name, or put each model between MODEL and ENDMDL"
            )
        points.append(Point(residue.label, residue.letter, alphas[0][0], residue.atoms))
    if not points:
        raise InputError(f"{path}: the selection has no C-alpha; set {option('atoms')} to 'heavy'")
    return points


def _atoms(path: Path, part: Part, atoms: str, is_ligand: bool) -> list[Point]:
    found = [(residue, group) for residue in part.residues for group in _conformers(residue)]
    names = [group[0].name for _, group in found]
    elements = [_element(residue, group[0]) for residue, group in found]
    if atoms.lower() in {"", "heavy", "all"}:
        kept = keep_atoms(path, atoms, elements).tolist()
    else:
        known = list(dict.fromkeys(names))
        words = ("N,CA,C,O" if atoms.lower() == "backbone" else atoms).replace(",", " ").split()
        wanted = {
            known[choose(path, "atoms", word, known, holder="it can be 'heavy', 'all' or any of")]
            for word in words or [atoms]
        }
        kept = [index for index, name in enumerate(names) if name in wanted]
    labels = distinct_labels(
        names if is_ligand else [f"{residue.label}:{group[0].name}" for residue, group in found]
    )
    return [Point(labels[i], elements[i], found[i][1][0], found[i][1]) for i in kept]


def _element(residue: Residue, atom: gemmi.Atom) -> str:
    """Without an element column, an amino acid's CA or HG set flush left reads as a metal."""
    is_standard = gemmi.find_tabulated_residue(residue.name).is_standard()
    if is_standard and atom.name.startswith(("C", "N", "O", "H")) and not atom.is_hydrogen():
        return atom.name[0]
    return atom.element.name


def _conformers(residue: Residue) -> list[list[gemmi.Atom]]:
    """Each atom with its alternate locations. Atoms that merely share a name stay apart."""
    groups: list[list[gemmi.Atom]] = []
    latest: dict[str, list[gemmi.Atom]] = {}
    for atom in residue.atoms:
        group = latest.get(atom.name)
        if group and all(atom.altloc != other.altloc for other in group):
            group.append(atom)
        else:
            latest[atom.name] = [atom]
            groups.append(latest[atom.name])
    return groups
