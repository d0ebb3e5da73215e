"""What a result carries besides its draws: written by ``build``, read by everything after."""

from dataclasses import asdict, dataclass

import numpy as np
import xarray as xr

from ...geometry.compiled import Floats, Integers
from ...inference import Priors
from ...inference.spec import keep, options_of, write_record
from .grid import Grid
from .pattern import Axis

NAME, FORMAT_VERSION = "cox_process", 1
MOST_KEPT_POINTS = 20_000
FULL = 255  # a share of one, as stored


@dataclass(frozen=True)
class Settings:
    smoothness: float
    threshold: float | None
    steps: list[float]
    """To which the points were rounded along each axis; zero if they were not."""
    units: list[float]
    """This and the next are those of the covariates' design."""
    baselines: list[str | None]
    notes: list[str]
    """What the user should know about how the points were taken."""


def store(
    grid: Grid, shares: Floats, points: Floats, counts: Integers, settings: Settings, priors: Priors
) -> None:
    """Add to the current model the window on the fine grid, and points for the pictures."""
    keep("window", np.ceil(FULL * shares).astype(np.uint8), *["fine_x", "fine_y"][: shares.ndim])
    chosen = np.random.default_rng(0).permutation(len(points))[:MOST_KEPT_POINTS]
    keep("points", points[np.lexsort(points.T)][np.sort(chosen)], "point", "axis")
    keep("counts_of_points", counts, "cell")  # pm.observe may replace the observed ones
    notes = {"grid": grid._asdict(), "settings": asdict(settings)}
    write_record(NAME, FORMAT_VERSION, notes, priors)


def load(idata: xr.DataTree) -> tuple[Grid, Settings]:
    notes = options_of(idata, NAME)
    grid = notes["grid"] | {"axes": [Axis(*axis) for axis in notes["grid"]["axes"]]}
    return Grid(**grid), Settings(**notes["settings"])
