"""The bundled molecules. Their sources and terms are in bundled/README.md."""

from pathlib import Path
from typing import NamedTuple

import xarray as xr

from ..errors import InputError, quote
from .reading import read_molecule

# In the order of the file.
STEROIDS = (
    *("aldosterone", "androstanediol", "5-androstenediol", "4-androstenedione", "androsterone"),
    *("corticosterone", "cortisol", "cortisone", "dehydroepiandrosterone"),
    *("11-deoxycorticosterone", "11-deoxycortisol", "dihydrotestosterone", "estradiol", "estriol"),
    *("estrone", "etiocholanolone", "pregnenolone", "17a-hydroxypregnenolone", "progesterone"),
    *("17a-hydroxyprogesterone", "testosterone", "prednisolone", "cortisolacetat"),
    *("4-pregnene-3,11,20-trione", "epicorticosterone", "19-nortestosterone"),
    *("16a,17a-dihydroxyprogesterone", "16a-methylprogesterone", "19-norprogesterone"),
    *("2a-methylcortisol", "2a-methyl-9a-fluoro-cortisol"),
)


class Example(NamedTuple):
    file: str
    record: int | None = None
    unit: str = "Å"


EXAMPLES = {
    **{f"2gtl_{chain}": Example(f"2gtl_{chain}.pdb.gz") for chain in "ABCD"},
    **{name: Example("steroids.csv.gz", number) for number, name in enumerate(STEROIDS, start=1)},
    **{f"gel_{number}": Example("gels.csv.gz", number, unit="") for number in (1, 2)},
}
MOLECULES = tuple(EXAMPLES)
NAMES = {
    **{name.casefold(): name for name in MOLECULES},
    **{f"steroid_{number}": name for number, name in enumerate(STEROIDS, start=1)},
}


def molecule_path(name: str) -> Path:
    """The file behind a bundled molecule. The steroids share one, and so do the gels."""
    return Path(__file__).parents[1] / "bundled" / EXAMPLES[_listed_name(name)].file


def load_molecule(name: str) -> xr.DataArray:
    """A bundled molecule: one of `MOLECULES`, or a steroid by number, as in steroid_1."""
    name = _listed_name(name)
    molecule = read_molecule(molecule_path(name), record=EXAMPLES[name].record)
    return molecule.assign_attrs(name=name, unit=EXAMPLES[name].unit, selection="")


def _listed_name(name: str) -> str:
    if str(name).casefold() not in NAMES:
        raise InputError(
            f"there is no bundled molecule {quote(str(name))}; choose from 2gtl_A to 2gtl_D, "
            "gel_1, gel_2, steroid_1 to steroid_31, or a steroid's name such as cortisol"
        )
    return NAMES[name.casefold()]
