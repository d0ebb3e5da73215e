"""The default sampler against pm.gp.Latent under nutpie: efficiency, and agreement.

Further arguments pick rows by number, from 1.
"""

import sys

import numpy as np
import nutpie
import pymc as pm
import pytensor.tensor as pt
import xarray as xr

from shapezoo.models import gp_classifier
from shapezoo.models.gp_classifier.model import JITTER, LEVEL_VARIANCE, NUGGET
from shapezoo.steps.graph import parameters

from .classifier_sets import real_cases
from .efficiency import SEEDS, Form, against_nutpie, run_tuned
from .table import Table

# With nutpie's draws, warm-up and chains. At 300 cases, a full run would take it half an hour.
ROWS = (("pima", 100, 1000, 400, 4), ("pima", 300, 600, 200, 2), ("digit_views", 62, 1000, 400, 4))
DRAWS = 1000


class Given(pm.gp.cov.BaseCovariance):
    def __init__(self, matrix: pt.TensorVariable) -> None:
        self.matrix = matrix

    def full(self, X: object, Xs: object = None) -> pt.TensorVariable:
        return self.matrix


def with_gp_latent(built: pm.Model) -> pm.Model:
    """The same posterior, as PyMC's documentation would have it: whitened by a Cholesky factor."""
    labels, level = built.rvs_to_values[built["labels"]].data, built["level"].data

    def prior(name: str) -> pm.LogNormal:
        mu, sigma = (float(value.eval()) for value in parameters(built[name]))
        return pm.LogNormal(name, mu, sigma, dims=built.named_vars_to_dims.get(name) or None)

    coords = {dim: values for dim, values in built.coords.items() if values is not None}
    with pm.Model(coords=coords) as model:
        if "weights" not in built.named_vars:
            features = built["features_0"].data
            distances = np.linalg.norm(features[:, None] - features, axis=-1)
            features = features / np.sqrt(np.median(distances[distances > 0] ** 2))
            shape = pm.gp.cov.ExpQuad(features.shape[1], prior("lengthscale"))
            shape += LEVEL_VARIANCE + JITTER * np.eye(len(labels))
            process = pm.gp.Latent(
                mean_func=pm.gp.mean.Constant(level[0]), cov_func=prior("amplitude") ** 2 * shape
            )
            latent = process.prior("latent", features, jitter=0, dims="observation")
            pm.Bernoulli("labels", logit_p=latent, observed=labels)
            return model
        kernels = parameters(built["latent"])[1].owner.inputs[1].get_value()
        weights, cases, functions = prior("weights"), np.zeros((len(labels), 1)), []
        for index, mean in enumerate(level[:, 0]):
            mixed = Given(LEVEL_VARIANCE + pt.tensordot(weights[index], kernels, 1))
            process = pm.gp.Latent(mean_func=pm.gp.mean.Constant(mean), cov_func=mixed)
            functions.append(process.prior(f"function_{index}", cases, jitter=NUGGET))
        latent = pm.Deterministic("latent", pt.stack(functions), dims=("class", "observation"))
        pm.Categorical("labels", logit_p=latent.T, observed=labels)
    return model


def nutpie_form(built: pm.Model) -> Form:
    names = [rv.name for rv in built.free_RVs]

    def posterior(draws: xr.Dataset) -> xr.Dataset:
        return draws[names]

    return nutpie.compile_pymc_model(with_gp_latent(built), var_names=names), posterior


def main() -> None:
    table = Table("Cases", "shapezoo", "nutpie", "Ratio", "Largest difference")
    for name, count, *length in [ROWS[int(number) - 1] for number in sys.argv[1:]] or ROWS:
        model = gp_classifier.build(*real_cases(name, count))
        ours = [run_tuned(model, seed, DRAWS) for seed in SEEDS]
        table.row(f"{name}, {count}", *against_nutpie(ours, [nutpie_form(model)], *length).cells())


if __name__ == "__main__":
    main()
