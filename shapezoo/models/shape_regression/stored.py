"""What a result carries besides its draws: written by ``build``, read by everything after."""

from dataclasses import asdict, dataclass
from typing import Literal

import numpy as np
import pandas as pd
import xarray as xr

from ...inference import Priors
from ...inference.spec import options_of, write_record
from .specimens import Specimens, as_table

NAME, FORMAT_VERSION = "shape_regression", 1


@dataclass(frozen=True)
class Settings:
    formula: str
    scale: bool
    group: str | None
    noise: Literal["factor", "iid"]
    factors: int | None
    """As asked for: None leaves the number to the data."""
    student_t: float | None
    slid: bool
    dropped: list[str]
    """The specimens left out for a missing covariate."""
    excluded: list[str]
    """Those that the reader was told to leave out."""
    notes: list[str]
    """The reader's warnings."""
    replaced_priors: list[str]


def store(specimens: Specimens, settings: Settings, priors: Priors) -> None:
    """Add to the current model what its observations and constants do not tell."""
    notes = {
        "settings": asdict(settings),
        "covariates": specimens.covariates.to_dict("list"),
        "landmarks": specimens.landmarks,
        "copies": specimens.copies.tolist(),
        "edges": specimens.edges.tolist(),
    }
    write_record(NAME, FORMAT_VERSION, notes, priors)


def load(idata: xr.DataTree) -> tuple[Specimens, Settings]:
    notes, observed = options_of(idata, NAME), idata["observed_data"].dataset["landmarks"]
    present = idata["constant_data"].dataset["present"].values[..., None]
    names = pd.Index(observed["specimen"].values.tolist(), name="specimen")
    specimens = Specimens(
        values=np.where(present, observed.values, np.nan),
        covariates=as_table(pd.DataFrame(notes["covariates"], index=names)),
        landmarks=notes["landmarks"],
        copies=np.array(notes["copies"]),
        edges=np.array(notes["edges"], np.int64).reshape(-1, 2),
    )
    return specimens, Settings(**notes["settings"])
