"""3D Slicer markups, one specimen a file. Points come back in LPS, which Slicer now saves."""

import csv
import json
import re
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError, listing, quote
from .covariates import stem
from .points import Fault, number, without_comments
from .specimens import Options, Specimen

_TO_LPS = {"LPS": (1, 1, 1), "1": (1, 1, 1), "RAS": (-1, -1, 1), "0": (-1, -1, 1)}
_MILLIMETRES = {"mm": 1.0, "um": 1e-3, "cm": 10.0, "m": 1e3}
_COLUMNS = "id,x,y,z,ow,ox,oy,oz,vis,sel,lock,label,desc,associatedNodeID"
# Slicer 5 adds an unnamed fifteenth column: undefined, preview, defined or missing.
_STATUS, _UNPLACED = 14, ("0", "1", "3")


def read_fcsv(path: Path, text: str, options: Options) -> list[Specimen]:
    def setting(name: str, default: str) -> str:
        found = re.search(rf"(?im)^#[ \t]*{name}[ \t]*=(.*)", text)
        return found[1].strip(" \t,") if found else default

    columns = [column.strip().lower() for column in setting("columns", _COLUMNS).split(",")]
    specimen, points, labels = Specimen(path, None, stem(path.name)), [], []
    try:
        for line, row in enumerate(csv.reader(without_comments(text, "#").split("\n")), start=1):
            if not "".join(row).strip():
                continue
            cells = dict(zip(columns, row, strict=False))
            if not {"x", "y", "z"} <= set(cells):
                raise Fault(f"has no x, y and z on line {line}")
            is_placed = len(row) <= _STATUS or row[_STATUS].strip() not in _UNPLACED
            points.append([number(cells[axis].strip()) if is_placed else np.nan for axis in "xyz"])
            labels.append(cells.get("label", "").strip())
        specimen.points = _in_lps(points, setting("CoordinateSystem", "RAS"))
        specimen.labels = _meaningful(labels)
    except Fault as fault:
        specimen.fault = str(fault)
    except csv.Error as error:
        specimen.fault = f"is not comma-separated text ({error})"
    return [specimen]


def read_markups(path: Path, text: str, options: Options) -> list[Specimen]:
    specimen = Specimen(path, None, stem(path.name))
    try:
        _fill(specimen, json.loads(text)["markups"])
    except Fault as fault:
        specimen.fault = str(fault)
    except json.JSONDecodeError as error:
        specimen.line, specimen.fault = error.lineno, f"is not valid JSON ({error.msg})"
    except (KeyError, IndexError, TypeError, AttributeError, RecursionError, ValueError):
        raise InputError(f"{path}: is not a 3D Slicer markups file with control points") from None
    return [specimen]


def _fill(specimen: Specimen, markups: list[dict[str, Any]]) -> None:
    parts, labels, unused, curves = [specimen.points], [], [], 0
    for markup in markups:
        if markup["type"] not in ("Fiducial", "Curve", "ClosedCurve"):
            unused.append(str(markup["type"]))
            continue
        points, unit = markup.get("controlPoints", []), markup.get("coordinateUnits", "mm")
        unit = str(unit[0] if isinstance(unit, list) else unit)  # [value, scheme, meaning]
        if unit not in _MILLIMETRES:
            raise Fault(f"has the unknown unit {quote(unit)}")
        positions = _in_lps(list(map(_position, points)), markup.get("coordinateSystem", "LPS"))
        parts.append(positions * _MILLIMETRES[unit])
        labels += [str(point.get("label", "")).strip() for point in points]
        curves += markup["type"] != "Fiducial"
        specimen.curves += ("" if markup["type"] == "Fiducial" else str(curves),) * len(points)
    if unused:
        message = f"{specimen.path}: left out {listing(unused)}: neither point lists nor curves"
        warnings.warn(message, stacklevel=2)
    specimen.points, specimen.labels = np.concatenate(parts), () if curves else _meaningful(labels)


def _position(point: dict[str, Any]) -> list[float]:
    if point.get("positionStatus", "defined") != "defined":
        return [np.nan] * 3
    if not isinstance(position := point.get("position"), list) or len(position) != 3:
        raise Fault(f"has no position of 3 numbers for {quote(str(point.get('label', '')))}")
    return [number(str(value)) for value in position]


def _in_lps(points: list[list[float]], system: str) -> np.ndarray:
    if system.upper() not in _TO_LPS:
        raise Fault(f"has the coordinate system {quote(system)}, not RAS or LPS")
    return np.reshape(points, (-1, 3)) * _TO_LPS[system.upper()]


def _meaningful(labels: list[str]) -> tuple[str, ...]:
    """Slicer's own labels, F-1 or skull_2, count clicks: there the order is what matters."""
    is_automatic = all(re.fullmatch(r"(.*[-_])?[0-9]+", label) for label in labels)
    return () if is_automatic or len(set(labels) - {""}) < len(labels) else tuple(labels)
