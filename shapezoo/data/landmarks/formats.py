"""Chooses the reader for each file, and gives every specimen a name."""

import re
import warnings
from pathlib import Path

from ..errors import InputError, check_size, listing, option
from ..records import read_text
from .covariates import stem
from .morphologika import read_morphologika
from .nts import read_nts
from .slicer import read_fcsv, read_markups
from .specimens import Options, Specimen
from .tabular import read_tabular
from .tps import read_tps

_READERS = {
    ".tps": read_tps,
    ".nts": read_nts,
    ".dta": read_nts,
    ".fcsv": read_fcsv,
    ".json": read_markups,
}
_TABLES = (".csv", ".tsv", ".xlsx", ".xlsm")
# For files such as .txt, whose name does not tell.
_SIGNATURES = {
    r"(?im)^[ \t]*\[(individuals|rawpoints)\]": read_morphologika,
    r"(?im)^[ \t]*LM3?[ \t]*=": read_tps,
    r"(?im)^[ \t]*1[ \t].*dim ?=": read_nts,
    r"\A# Markups": read_fcsv,
}


def read_specimens(path: Path, options: Options, besides: Path | None) -> list[Specimen]:
    """The specimens of a file, or of all files in a folder `besides` that of the covariates."""
    if not path.is_dir():
        specimens = _read_file(path, options)
        for number, specimen in enumerate(specimens, start=1):
            specimen.name = specimen.name or str(number)
        return specimens
    files, size = {}, 0
    for file in _landmark_files(path, besides):
        if stem(file.name) in options.exclude:
            files[file] = [Specimen(file, None, stem(file.name))]
            continue
        files[file] = _read_file(file, options)
        size += sum(specimen.points.size for specimen in files[file])
        check_size(path, size, "its specimens and landmarks")
    _name_after_files(files)
    return [specimen for specimens in files.values() for specimen in specimens]


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _read_file(path: Path, options: Options) -> list[Specimen]:
    if _suffix(path) in _TABLES:
        return read_tabular(path, options)
    text = read_text(path)
    signed = (read for signature, read in _SIGNATURES.items() if re.search(signature, text[:9999]))
    read = _READERS.get(_suffix(path)) or next(signed, None)
    if read is None:
        del text
        return read_tabular(path, options)
    for name in ("id", "landmark"):
        if getattr(options, name) is not None:
            raise InputError(f"{path}: is not a table, so {option(name)} does not apply")
    check_size(path, sum(map(text.count, " \t\n")), "its lines and words")
    return read(path, text, options)


def _landmark_files(folder: Path, besides: Path | None) -> list[Path]:
    """Files in a landmark format or, failing those, tables; skull2 before skull10."""
    try:
        entries = [e for e in folder.iterdir() if not e.name.startswith((".", "~$"))]
    except OSError as error:
        raise InputError(f"{folder}: cannot be read ({error.strerror})") from None
    entries = [e for e in entries if besides is None or e.resolve() != besides.resolve()]
    entries.sort(key=lambda e: re.sub("[0-9]+", lambda n: n[0].zfill(20), e.name.casefold()))
    files = [entry for entry in entries if entry.is_file()]
    files = [file for file in files if _suffix(file) in _READERS] or [
        file for file in files if _suffix(file) in (*_TABLES, ".txt")
    ]
    if not files:
        suffixes = ", ".join([*_READERS, *_TABLES, ".txt"])
        raise InputError(f"{folder}: holds no landmark files ({suffixes})")
    if others := set(entries) - set(files):
        names = listing(sorted(other.name for other in others))
        warnings.warn(f"{folder}: read {len(files)} files, and left out {names}", stacklevel=2)
    return files


def _name_after_files(files: dict[Path, list[Specimen]]) -> None:
    """A file of one specimen names it. Others keep their names, unless those clash."""
    shared = [s.name for specimens in files.values() if len(specimens) > 1 for s in specimens]
    are_unique = len(set(shared) - {""}) == len(shared)
    named: dict[str, Path] = {}
    for file, specimens in files.items():
        name = stem(file.name)
        if named.setdefault(name, file) != file:
            raise InputError(f"{file}: has the same name as {named[name].name}; move one away")
        if len(specimens) == 1:
            specimens[0].name = name
        elif not are_unique:
            for number, specimen in enumerate(specimens, start=1):
                specimen.name = f"{name}:{specimen.name or number}"
