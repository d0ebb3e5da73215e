"""What a result carries besides its draws: written by ``build``, read by everything after."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from ...inference import Priors
from ...inference.spec import keep, options_of, write_record
from .classes import restored, storable
from .encoding import Encoding
from .sources import Source

NAME, FORMAT_VERSION = "gp_classifier", 1
ARRAYS = ("centre", "gain")


@dataclass(frozen=True)
class Training:
    sources: list[Source]
    classes: list[Any]
    ard: bool

    @property
    def learns_kernel(self) -> bool:
        """Whether there is one kernel with parameters of its own, not a weighted sum of fixed."""
        sole = len(self.sources) == 1 and len(self.classes) == 2
        return sole and self.sources[0].kind in ("rbf", "matern", "custom")

    @property
    def ard_columns(self) -> tuple[list[str], np.ndarray]:
        """The columns that have a lengthscale, and the position there of each encoded one's."""
        encoding = self.sources[0].encoding
        assert encoding is not None
        position = {name: index for index, name in enumerate(encoding.columns)}
        return encoding.columns, np.array([position[name] for name in encoding.owners])


def store(training: Training, priors: Priors) -> None:
    """Add the fitted cases and their encodings to the current model."""
    sources = []
    for index, source in enumerate(training.sources):
        keep(f"features_{index}", source.values, "observation", f"feature_{index}")
        note: dict[str, Any] = {"name": source.name, "kind": source.kind}
        if encoding := source.encoding:
            note |= {"columns": encoding.columns, "levels": encoding.levels}
            for name in ARRAYS:
                keep(f"{name}_{index}", getattr(encoding, name), f"feature_{index}")
        sources.append(note)
    classes = [storable(label) for label in training.classes]
    notes = {"sources": sources, "classes": classes, "ard": training.ard}
    write_record(NAME, FORMAT_VERSION, notes, priors)


def load(idata: xr.DataTree) -> Training:
    notes, data, sources = options_of(idata, NAME), idata["constant_data"].dataset, []
    cases = [str(case) for case in data["observation"].values]
    for index, note in enumerate(notes["sources"]):
        encoding = None
        if "columns" in note:
            arrays = [data[f"{name}_{index}"].values for name in ARRAYS]
            encoding = Encoding(note["columns"], note["levels"], *arrays)
        values = data[f"features_{index}"].values
        sources.append(Source(note["name"], note["kind"], encoding, values, cases))
    return Training(sources, [restored(label) for label in notes["classes"]], notes["ard"])
