"""``shapezoo match``."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter

from .running import DEFAULT_RUN, Run, fit, say

if TYPE_CHECKING:
    import xarray as xr

STEMS = ("a_fixed", "b_superposed")
TABLES = ("pairs", "points", "scores", "poses", "pose_pairs", "transform", "summary")
# Not every fit writes these, and an earlier fit's must not pass for this one's.
OCCASIONAL = (
    *(stem + suffix for stem in STEMS for suffix in (".pdb", ".cif", ".sdf", ".csv")),
    *("view.pml", "alignment.fasta", "overlay.svg", "sensitivity.csv", "sensitivity.svg"),
)


@Parameter(name="*", group="Selection")
@dataclass(frozen=True, kw_only=True)
class Selection:
    chain_a: str | None = None
    """The chain of A. By default its first protein chain."""
    chain_b: str | None = None
    """Likewise for B."""
    residues_a: str | None = None
    """A range of A in the file's numbering, such as 10-120, or several: 10-40,52-90."""
    residues_b: str | None = None
    """Likewise for B."""
    ligand_a: str | None = None
    """A ligand of A in place of a chain, such as HEM or B:HEM160."""
    ligand_b: str | None = None
    """Likewise for B."""
    record_a: str | None = None
    """The model, or the molecule in a file of several, by name or number. By default the first."""
    record_b: str | None = None
    """Likewise for B."""
    atoms: str | None = None
    """CA, backbone, heavy, all, or atom names. By default CA for proteins, and otherwise heavy."""

    def read(self, file: Path, side: str) -> "xr.DataArray":
        from ..data.molecules import read_molecule

        names = "chain", "residues", "ligand", "record"
        chosen = {name: getattr(self, f"{name}_{side}") for name in names}
        return read_molecule(file, atoms=self.atoms, **chosen)


EVERYTHING = Selection()


def _pairs(text: str | None) -> list[list[str]]:
    from ..data import InputError

    pairs = [[name.strip() for name in pair.split("=")] for pair in text.split(",")] if text else []
    if any(len(pair) != 2 for pair in pairs):
        raise InputError(f"--known must be like 'C1=C4,O2=O1', not {text!r}")
    return pairs


def match(
    a: Path,
    b: Path,
    /,
    *,
    ordered: Annotated[bool | None, Parameter(negative="--unordered")] = None,
    transform: Literal["rigid", "similarity", "affine"] = "rigid",
    space: Literal["ambient", "quotient"] = "ambient",
    overlap: float | None = None,
    known: str | None = None,
    related: float = 0.5,
    conservation: float | None = None,
    gap_cost: float | None = None,
    sweep: bool = False,
    selection: Selection = EVERYTHING,
    run: Run = DEFAULT_RUN,
) -> int:
    """Match two molecules: find which atoms or residues correspond, and how sure each pair is.

    Parameters
    ----------
    a
        PDB, mmCIF, SDF, MOL2, XYZ, or a table with columns x, y and perhaps z. It stays in place.
    b
        Likewise. It is moved onto A.
    ordered
        Whether matches keep the order of both. By default, if both are protein chains.
    transform
        How B may move; "similarity" and "affine" suit gels and images.
    space
        Integrate over the motion, or fit it by least squares ("quotient").
    overlap
        The share of the smaller set that is expected to match. By default it is learnt.
    known
        Pairs that are sure to match, by their names in points.csv, such as C1=C4,O2=O1.
    related
        The prior probability that anything matches. 1 takes it for granted.
    conservation
        The probability that a partner keeps its element or residue type; 0 ignores them.
    gap_cost
        The log prior odds against each gap in an ordered matching. By default 6.
    sweep
        Also fit with the overlap fixed at five values, to show how much it matters.
    """
    molecules, pairs = (selection.read(a, "a"), selection.read(b, "b")), _pairs(known)
    _protect((a, b), run.output)
    from ..models import molecule_matching

    model = molecule_matching.build(
        *molecules,
        ordered=ordered,
        space=space,
        overlap=overlap,
        transform=transform,
        known=pairs,
        related=related,
        conservation=conservation,
        gap_cost=gap_cost,
    )
    names = " and ".join(molecule.attrs["name"] for molecule in molecules)
    return fit(model, names, run, also=functools.partial(_export, molecules, (a, b), run, sweep))


def _protect(files: Sequence[Path], folder: Path) -> None:
    from ..data import InputError

    for path in (folder / name for name in (*OCCASIONAL, *(f"{table}.csv" for table in TABLES))):
        if path.exists() and any(map(path.samefile, files)):
            raise InputError(f"{path}: the results would replace it; choose another --output")


def _export(
    molecules: Sequence["xr.DataArray"],
    files: Sequence[Path],
    run: Run,
    sweep: bool,
    idata: "xr.DataTree",
) -> None:
    import numpy as np

    from ..data.molecules import write_alignment, write_pymol_script, write_superposed
    from ..models.molecule_matching.fit import Fit
    from ..models.molecule_matching.results import best_pairs

    result, folder, written = Fit(idata), run.output, []
    for name in OCCASIONAL:
        if name != "overlay.svg" or not result.has_pose:
            (folder / name).unlink(missing_ok=True)
    if result.has_pose:
        probabilities, (matrix, shift) = result.probabilities(), result.map_onto_a(1)
        motions = (np.eye(len(shift)), 0 * shift), (matrix, shift)
        for side, stem in enumerate(STEMS):
            values = probabilities.sum(axis=1 - side)
            written.append(
                write_superposed(
                    molecules[side], files[side], folder / stem, *motions[side], values
                )
            )
        if all(path.suffix != ".csv" for path in written):
            write_pymol_script(folder / "view.pml", *written)
            written.append(folder / "view.pml")
        if result.folds:
            pairs = np.column_stack(best_pairs(result.probabilities(1)))
            names, sequences = zip(
                *((one.name, one.kinds or ()) for one in (result.a, result.b)), strict=True
            )
            write_alignment(folder / "alignment.fasta", names, sequences, pairs)
            written.append(folder / "alignment.fasta")
    if sweep:
        written += _sweep(idata, run)
    if written:
        print("Also:", ", ".join(path.name for path in written))


def _sweep(idata: "xr.DataTree", run: Run) -> list[Path]:
    from ..data import write_table
    from ..models.molecule_matching import overlap_sensitivity, plot_sensitivity
    from ..plotting import new_figure, to_svg

    say("Fitting again with the overlap fixed.")
    table = overlap_sensitivity(
        idata, draws=run.draws, chains=run.chains, cores=run.cores, random_seed=run.seed
    )
    paths = [run.output / f"sensitivity.{suffix}" for suffix in ("csv", "svg")]
    figure, ax = new_figure()
    plot_sensitivity(table, ax)
    write_table(table, paths[0])
    paths[1].write_bytes(to_svg(figure))
    return paths
