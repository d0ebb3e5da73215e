"""The tuned step against nutpie, on the bei trees in 64 x 64 cells: efficiency, and agreement."""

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
HSGP_DRAWS, SAME_DRAWS, PILOT_DRAWS = 1000, 2000, 250


def plain_hsgp(built: pm.Model, parametrization: str) -> pm.Model:
    """With the counts and the priors of ``built``."""
    places = centres([np.linspace(*ends, n + 1) for ends, n in zip(WINDOW, CELLS, strict=True)])

    def prior(name: str) -> list[np.ndarray]:
        return [parameter.eval() for parameter in parameters(built[name])]

    with pm.Model() as model:
        intercept = pm.Normal("intercept", *prior("intercept"))
        amplitude = pm.Exponential("amplitude", scale=prior("amplitude")[0])
        length = pm.LogNormal("length_scale", *prior("length_scale"))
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
    names = ["amplitude", "length_scale", *(["intercept", "modes"] if like else ["log_intensity"])]
    groups = {name: like[name].dataset for name in ("constant_data", "observed_data") if like}
    idata = xr.DataTree.from_dict(groups | {"posterior": posterior[names]})
    return idata, Efficiency.of(idata, seconds)


def run_defaults(model: pm.Model, seed: int) -> Run:
    """All of ``sz.sample`` is timed: any lengthening, the diagnosis and predictive draws too."""
    started = time.process_time()
    idata = sz.sample(model, cores=1, random_seed=seed, progressbar=False)
    return idata, Efficiency.of(idata, time.process_time() - started)


def main() -> None:
    model = cox_process.build(sz.data.load_points("bei"), WINDOW, cells=CELLS)
    with warnings.catch_warnings(action="ignore"):  # compile
        sz.sample(model, draws=10, tune=2, chains=1, progressbar=False)
    same = nutpie.compile_pymc_model(model)
    forms = {
        name: nutpie.compile_pymc_model(
            plain_hsgp(model, name), var_names=["amplitude", "length_scale", "log_intensity"]
        )
        for name in ("centered", "noncentered")
    }
    pilots = {name: run_nutpie(form, 0, PILOT_DRAWS, chains=1)[1] for name, form in forms.items()}
    best = max(pilots, key=lambda name: pilots[name].ess_per_second)
    print("Pilots:", pilots)

    table = Table("Seed", "Sampler", "ESS per second", "R-hat", "Ratio", "Largest difference")
    for seed in SEEDS:
        ours, tuned = run_defaults(model, seed)
        table.row(seed, "shapezoo", f"{tuned.ess_per_second:.1f}", f"{tuned.max_rhat:.3f}", "", "")
        peers = {f"HSGP, {best}": (forms[best], HSGP_DRAWS, None)}
        if seed == SEEDS[0]:
            peers["the same model"] = same, SAME_DRAWS, ours
        for name, (compiled, draws, like) in peers.items():
            theirs, (speed, rhat) = run_nutpie(compiled, seed, draws, like)
            difference = f"{largest_difference(ours, theirs):.1f}" if like else ""
            ratio = f"{tuned.earned / speed:.1f}"
            table.row(seed, f"nutpie, {name}", f"{speed:.1f}", f"{rhat:.3f}", ratio, difference)
            del theirs


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
