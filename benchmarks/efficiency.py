"""Efficiency: the least bulk ESS of the identified quantities per CPU second, on one thread."""

from typing import NamedTuple

import pymc as pm
import xarray as xr

import shapezoo as sz

SEEDS = (1, 2, 3)


class Efficiency(NamedTuple):
    ess_per_second: float
    max_rhat: float

    @classmethod
    def of(cls, idata: xr.DataTree, seconds: float) -> "Efficiency":
        diagnosis = sz.diagnose(idata)
        return cls(diagnosis.table["ess_bulk"].min() / seconds, diagnosis.max_rhat)

    @property
    def earned(self) -> float:
        """A run that did not converge has no efficiency."""
        return self.ess_per_second if self.max_rhat <= 1.01 else 0.0


def run_tuned(model: pm.Model, seed: int, draws: int) -> tuple[xr.DataTree, Efficiency]:
    """PyMC's sampling time covers the mode search, warm-up and draws, but not compilation."""
    idata = sz.sample(model, draws=draws, cores=1, random_seed=seed, progressbar=False)
    return idata, Efficiency.of(idata, idata["posterior"].attrs["sampling_time"])
