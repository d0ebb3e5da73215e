"""Chooses the reader for each file, and gives every specimen a name."""

from pathlib import Path

from .specimens import Options, Specimen
from .tabular import read_tabular


def read_specimens(path: Path, options: Options) -> list[Specimen]:
    specimens = read_tabular(path, options)
    for number, specimen in enumerate(specimens, start=1):
        specimen.name = specimen.name or str(number)
    return specimens
