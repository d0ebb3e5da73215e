"""TPS files, as tpsDig writes them: KEY=value lines, some followed by points."""

import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..errors import InputError, listing, quote
from .covariates import stem
from .points import Fault, number, parse_points, whole_number, without_comments
from .specimens import Options, Specimen

_KEY = re.compile(r"(?m)^[ \t]*([A-Za-z]\w*)[ \t]*=(.*)")


class Entry(NamedTuple):
    line: int
    key: str
    value: str
    block: str  # the lines below


def read_tps(path: Path, text: str, options: Options) -> list[Specimen]:
    records: list[list[Entry]] = []
    for entry in _entries(without_comments(text, "\"'#")):
        if entry.key in ("LM", "LM3"):
            records.append([])
        if records:
            records[-1].append(entry)
        elif entry.key or re.search(r"(?m)^[ \t]*[-+.0-9][-+.,0-9eE \t]*$", entry.block):
            raise InputError(f"{path}, line {entry.line}: there is data before the first LM= line")
    if not records:
        raise InputError(f"{path}: has no LM= line, with which a TPS specimen starts")
    specimens = [_specimen(path, record) for record in records]
    _name(specimens)
    traced = (any(entry.key == "OUTLINES" and entry.value != "0" for entry in r) for r in records)
    if names := [s.name for s, is_traced in zip(specimens, traced, strict=True) if is_traced]:
        message = f"{path}: left out the OUTLINES of {listing(names)}; only CURVES are landmarks"
        warnings.warn(message, stacklevel=2)
    return specimens


def _entries(text: str) -> Iterator[Entry]:
    title, *parts = _KEY.split(text)
    yield Entry(1, "", "", title)
    line = 1 + title.count("\n")
    for key, value, block in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        yield Entry(line, key.upper(), value.strip(), block)
        line += block.count("\n")


def _specimen(path: Path, record: list[Entry]) -> Specimen:
    values = {entry.key: entry.value for entry in record}
    name = values.get("ID") or " ".join(record[0].value.split()[1:])  # some write LM=21 name
    specimen = Specimen(path, record[0].line, name, image=values.get("IMAGE", ""))
    specimen.covariates = {k.lower(): values[k] for k in ("COMMENT", "VARIABLES") if k in values}
    try:
        parts = _parts(record)
        specimen.points = np.concatenate([part for part in parts if len(part)] or parts)
        if len(parts) > 1:
            names = ["", *map(str, range(1, len(parts)))]
            specimen.curves = tuple(n for n, part in zip(names, parts, strict=True) for _ in part)
        if values.get("SCALE"):
            specimen.scale = number(values["SCALE"])
            if not specimen.scale > 0:
                raise Fault(f"has SCALE={values['SCALE']}, which is not a positive number")
    except Fault as fault:
        specimen.fault = str(fault)
    return specimen


def _parts(record: list[Entry]) -> list[np.ndarray]:
    """The fixed landmarks, then each curve."""
    parts, seen = [_points(record[0])], set()
    curves, section = "0", "CURVES"
    for entry in record[1:]:
        if entry.key in ("CURVES", "OUTLINES"):
            section = entry.key
            curves = entry.value if section == "CURVES" else curves
        if entry.key in ("ID", "IMAGE", "SCALE", "COMMENT", "VARIABLES", "CURVES", "OUTLINES"):
            if entry.key in seen and entry.key != "COMMENT":
                raise Fault(f"has a second {entry.key}= on line {entry.line}")
            if stray := entry.block.strip():
                raise Fault(f"has {quote(stray)} below the {entry.key}= on line {entry.line}")
            seen.add(entry.key)
        elif section == "CURVES":
            if entry.key != "POINTS":
                raise Fault(f"has the unknown key {quote(entry.key)} on line {entry.line}")
            parts.append(_points(entry))
    if whole_number(curves) != len(parts) - 1:
        raise Fault(f"has {len(parts) - 1} curves where CURVES= promises {quote(curves)}")
    if len({part.shape[1] for part in parts if len(part)}) > 1:
        raise Fault("mixes 2D and 3D points")
    return parts


def _points(entry: Entry) -> np.ndarray:
    points, promised = parse_points(entry.block), next(iter(entry.value.split()), "")
    if whole_number(promised) != len(points):
        raise Fault(
            f"has {len(points)} points where the {entry.key}= on line {entry.line} "
            f"promises {quote(promised)}"
        )
    return points


def _name(specimens: list[Specimen]) -> None:
    """By ID, or else by image. Appending TPS files makes their running IDs repeat."""
    images = [stem(specimen.image) for specimen in specimens]
    names = [specimen.name or image for specimen, image in zip(specimens, images, strict=True)]
    given = [name for name in names if name]
    if len(set(given)) < len(given):
        has_images = len(set(images) - {""}) == len(images)
        names = images if has_images else [""] * len(names)
        instead = "named after their images" if has_images else "numbered from 1"
        message = f"{specimens[0].path}: IDs repeat, so the specimens are {instead}"
        warnings.warn(f"{message}; the covariate 'id' keeps the IDs", stacklevel=2)
        for specimen in specimens:
            specimen.covariates["id"] = specimen.name
    for specimen, name in zip(specimens, names, strict=True):
        specimen.name = name
