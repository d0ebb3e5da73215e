"""What a result carries besides its draws: written by ``build``, read by everything after."""

from dataclasses import asdict, dataclass, fields
from typing import Literal

import xarray as xr

from ...inference import Priors
from ...inference.spec import options_of, write_record
from .inputs import Molecule

NAME, FORMAT_VERSION = "molecule_matching", 1


@dataclass(frozen=True)
class Settings:
    ordered: bool
    space: Literal["ambient", "quotient"]
    transform: Literal["rigid", "similarity", "affine"]
    overlap: float | None
    related: float
    conservation: float
    gap_cost: float
    known: list[tuple[int, int]]
    """Positions in a and in b."""
    a_is_observed: bool
    source_centre: list[float]
    replaced_priors: list[str]


def by_role[Thing](a_is_observed: bool, of_a: Thing, of_b: Thing) -> tuple[Thing, Thing]:
    """The observed set's and then the source's; and from those, a's and then b's again."""
    return (of_a, of_b) if a_is_observed else (of_b, of_a)


def store(a: Molecule, b: Molecule, settings: Settings, priors: Priors) -> None:
    """Add the settings to the current model, and all of the molecules that it does not hold."""
    notes = [
        {field.name: getattr(molecule, field.name) for field in fields(molecule)[2:]}
        for molecule in (a, b)
    ]
    write_record(NAME, FORMAT_VERSION, {"settings": asdict(settings), "molecules": notes}, priors)


def load(idata: xr.DataTree) -> tuple[Molecule, Molecule, Settings]:
    options = options_of(idata, NAME)
    settings = Settings(**options["settings"])
    sets = [idata["observed_data"].dataset["points"], idata["constant_data"].dataset["source"]]
    a, b = (
        Molecule(points.values, points[points.dims[0]].values.tolist(), **notes)
        for points, notes in zip(
            by_role(settings.a_is_observed, *sets), options["molecules"], strict=True
        )
    )
    return a, b, settings
