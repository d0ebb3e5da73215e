"""The tuned step against nutpie: agreement on one model, and efficiency against an HSGP."""

import time
import warnings
from typing import Any

import numpy as np
import nutpie
import pymc as pm
import xarray as xr
from threadpoolctl import threadpool_limits

import shapezoo as sz
from shapezoo.geometry.windows import centres
from shapezoo.models import cox_process
from shapezoo.steps.graph import parameters

from .efficiency import SEEDS, Efficiency, Run, largest_difference
from .table import Table

WINDOW, CELLS = ((0, 1000), (0, 500)), (64, 64)
# Half of what pm.gp.hsgp_approx.approx_hsgp_hyperparams advises along each axis, for the length
# scale of these trees. That makes the model coarser than shapezoo's, and each gradient cheaper.
WAVES = [32, 16]
DRAWS, PILOT_DRAWS = 1000, 250


def plain_hsgp(built: pm.Model, parametrization: str) -> pm.Model:
    """With the counts and the priors of ``built``."""
    places = centres([np.linspace(*ends, n + 1) for ends, n in zip(WINDOW, CELLS, strict=True)])

    def prior(name: str) -> list[np.ndarray]:
        return [parameter.eval() for parameter in parameters(built[name])]

    with pm.Model() as model:
        intercept = pm.Normal("intercept", *prior("intercept"))
        amplitude = pm.Exponential("amplitude", scale=prior("amplitude")[0])
        length = pm.LogNormal("lengthscale", *prior("lengthscale"))
        kernel = amplitude**2 * pm.gp.cov.Matern32(2, ls=length)
        gp = pm.gp.HSGP(m=WAVES, c=1.2, cov_func=kernel, parametrization=parametrization)
        field = gp.prior("field", places.reshape(-1, 2))
        rate = pm.math.exp(pm.Deterministic("log_intensity", intercept + field))
        counts = built.rvs_to_values[built["counts"]].data
        pm.Poisson("counts", built["exposure"].data * rate, observed=counts)
    return model


def run_nutpie(compiled: Any, seed: int, draws: int, like: Any = None, chains: int = 4) -> Run:
    """``like`` is a result of the same model, or None for an HSGP."""
    started = time.process_time()
    options = {"chains": chains, "cores": 1, "save_warmup": False, "progress_bar": False}
    trace = nutpie.sample(compiled, draws=draws, tune=400, seed=seed, **options)
    seconds, posterior = time.process_time() - started, trace["posterior"].to_dataset()
    # An HSGP's intercept is confounded with its first wave, so it is not held against it.
    names = ["amplitude", "lengthscale", *(["intercept", "modes"] if like else ["log_intensity"])]
    groups = {name: like[name].dataset for name in ("constant_data", "observed_data") if like}
    idata = xr.DataTree.from_dict(groups | {"posterior": posterior[names]})
    return idata, Efficiency.of(idata, seconds)


def run_defaults(model: pm.Model, seed: int) -> Run:
    """All of ``sz.sample`` is timed: any lengthening, the diagnosis and predictive draws too."""
    started = time.process_time()
    idata = sz.sample(model, cores=1, random_seed=seed, progressbar=False)
    return idata, Efficiency.of(idata, time.process_time() - started)


def agreement() -> None:
    """nutpie samples ``build``'s own graph here."""
    model = cox_process.build(sz.data.load_points("redwood"), ((0, 1), (0, 1)))
    ours, _ = run_defaults(model, SEEDS[0])
    theirs, (_, rhat) = run_nutpie(nutpie.compile_pymc_model(model), SEEDS[0], DRAWS, ours)
    table = Table("Quantities", "Largest difference", "nutpie's R-hat")
    for names in (["intercept", "amplitude", "lengthscale"], ["log_intensity"]):
        table.row(", ".join(names), f"{largest_difference(ours, theirs, names):.1f}", f"{rhat:.3f}")


def efficiency() -> None:
    model = cox_process.build(sz.data.load_points("bei"), WINDOW, cells=CELLS)
    with warnings.catch_warnings(action="ignore"):  # compile
        sz.sample(model, draws=10, tune=2, chains=1, progressbar=False)
    forms = {
        name: nutpie.compile_pymc_model(
            plain_hsgp(model, name), var_names=["amplitude", "lengthscale", "log_intensity"]
        )
        for name in ("centered", "noncentered")
    }
    pilots = {name: run_nutpie(form, 0, PILOT_DRAWS, chains=1)[1] for name, form in forms.items()}
    best = max(pilots, key=lambda name: pilots[name].ess_per_second)
    print("Pilots:", pilots)

    table = Table("Seed", "shapezoo", "R-hat", f"HSGP, {best}", "R-hat", "Ratio")
    for seed in SEEDS:
        ours, theirs = run_defaults(model, seed)[1], run_nutpie(forms[best], seed, DRAWS)[1]
        cells = [text for speed, rhat in (ours, theirs) for text in (f"{speed:.1f}", f"{rhat:.3f}")]
        table.row(seed, *cells, f"{ours.earned / theirs.ess_per_second:.1f}")


if __name__ == "__main__":
    with threadpool_limits(1):
        agreement()
        efficiency()
