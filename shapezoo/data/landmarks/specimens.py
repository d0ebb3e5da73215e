"""What every format's reader takes and gives."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..errors import InputError, option, quote


class Options(NamedTuple):
    exclude: frozenset[str]
    id: str | None
    landmark: str | None
    dimensions: int | None


@dataclass
class Specimen:
    path: Path
    line: int | None
    name: str  # "" where the file gives none
    points: np.ndarray = field(default_factory=lambda: np.empty((0, 3)))  # (landmark, coordinate)
    labels: tuple[str, ...] = ()  # without them, landmarks correspond by position
    curves: tuple[str, ...] = ()  # each landmark's curve, or "" for a fixed one
    scale: float | None = None
    image: str = ""
    covariates: dict[str, float | str] = field(default_factory=dict)
    wireframe: tuple[int, ...] = ()
    fault: str = ""  # held back, since the user may have excluded this specimen

    def error(self, cause: str, remedy: str = "correct it") -> InputError:
        place = self.path if self.line is None else f"{self.path}, line {self.line}"
        return InputError(
            f"{place}: specimen {quote(self.name)} {cause}; "
            f"{remedy}, or leave it out with {option('exclude')}"
        )
