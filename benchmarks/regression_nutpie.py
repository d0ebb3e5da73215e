"""The tuned steps against nutpie on the same constrained model: efficiency, and agreement."""

import sys
from typing import Any

import numpy as np
import nutpie
import pymc as pm
import pytensor.tensor as pt
import xarray as xr

from shapezoo.geometry.alignment import best_rotations
from shapezoo.geometry.rotation_draws import quaternion_rows
from shapezoo.geometry.tangent_space import TangentSpace
from shapezoo.models import shape_regression
from shapezoo.steps.graph import parameters

from .efficiency import SEEDS, against_nutpie, run_tuned
from .landmark_sets import real_sets
from .table import Table

DRAWS = 2000


def small_turns(turn: Any, dimension: int, library: Any) -> Any:
    """The rows of rotations, from angles (n, 1) or from the tangents of half-angles (n, 3)."""
    if dimension == 2:
        cosine, sine = library.cos(turn[..., 0]), library.sin(turn[..., 0])
        return (cosine, -sine), (sine, cosine)
    w = 1 / library.sqrt(1 + (turn**2).sum(axis=-1))
    return quaternion_rows(w, *(w * turn[..., axis] for axis in range(3)))


class ByHand:
    """The same posterior, written for NUTS; much faster under nutpie than ``build``'s own graph.

    Specimens are aligned beforehand, so that only a small turn remains, without a redundant
    parameter. Loadings are centred. With ``marginal``, the scores are integrated out.
    """

    def __init__(self, built: pm.Model, marginal: bool) -> None:
        self.built, reference, design = built, built["reference"].data, built["design"].data
        (landmarks, dimension), specimens = reference.shape, len(design)
        observed = built.rvs_to_values[built["landmarks"]].data / built["unit"].data[:, None, None]
        self.poses = best_rotations(observed - observed.mean(axis=1, keepdims=True), reference)
        self.factors = len(built.coords.get("factor", ()))
        relative = built["landmark_precision"].data
        root, weights = np.sqrt(relative)[:, None], relative / relative.sum()

        def whitened(shapes: np.ndarray) -> np.ndarray:
            """Translations integrated out, noise equalised, and coordinates leading."""
            return ((shapes - (weights @ shapes)[..., None, :]) * root).mT

        space = TangentSpace(built["reflectors"].data, built["mixers"].data)
        basis = space.expand(np.eye(space.size)).reshape(-1, landmarks, dimension)
        basis, aligned = whitened(basis).reshape(space.size, -1), whitened(observed @ self.poses)

        def prior(name: str) -> list[np.ndarray]:
            return [parameter.eval() for parameter in parameters(built[name])]

        with pm.Model() as self.model:
            shape = design.shape[1], space.size
            coefficients = pm.Normal("coefficients", *prior("coefficients"), shape=shape)
            precision = pm.Gamma("precision", 1.0, 1 / prior("precision")[1])
            # In hundredths, so that the sampler's random start is near the right pose.
            turn = pm.Flat("turn", shape=(specimens, 2 * dimension - 3)) / 100
            if dimension == 3:
                pm.Potential("uniform", -2 * pt.log1p((turn**2).sum(axis=1)).sum())
            turned = [
                pt.add(*(entry[:, None] * aligned[:, axis] for axis, entry in enumerate(row)))
                for row in small_turns(turn, dimension, pt)
            ]
            residuals = pt.concatenate(turned, axis=1) - whitened(reference).ravel()
            residuals -= design @ (coefficients @ basis)
            log_density = 0.5 * specimens * dimension * (landmarks - 1) * pt.log(precision)
            if self.factors:
                sd = pm.InverseGamma("factor_sd", *prior("factor_sd"), shape=self.factors)
                raw = pm.Normal("raw", 0, sd[:, None], shape=(self.factors, space.size))
                loadings = raw @ basis
                if marginal:
                    inner = np.eye(self.factors) + precision * (loadings @ loadings.T)
                    factor = pt.linalg.cholesky(inner)
                    white = pt.linalg.solve_triangular(factor, loadings @ residuals.T, lower=True)
                    log_density += 0.5 * precision**2 * (white**2).sum()
                    log_density -= specimens * pt.log(pt.diag(factor)).sum()
                else:
                    residuals -= pm.Normal("scores", shape=(specimens, self.factors)) @ loadings
            pm.Potential("landmarks", log_density - 0.5 * precision * (residuals**2).sum())
        self.compiled = nutpie.compile_pymc_model(self.model)

    def posterior(self, draws: xr.Dataset) -> xr.Dataset:
        """The draws, as ``build``'s variables."""
        dimension = self.poses.shape[-1]
        rows = np.array(small_turns(draws["turn"].values / 100, dimension, np))
        found = {
            "coefficients": draws["coefficients"].values,
            "precision": draws["precision"].values,
            "rotation": np.moveaxis(rows, (0, 1), (-2, -1)) @ self.poses.mT,
        }
        if self.factors:
            found["factor_sd"] = draws["factor_sd"].values
            found["loadings"] = draws["raw"].values / found["factor_sd"][..., None]
        dims = {name: self.built.named_vars_to_dims.get(name, ()) for name in found}
        coords = {dim: list(self.built.coords[dim]) for dim in sum(dims.values(), ())}
        variables = {name: (("chain", "draw", *dims[name]), found[name]) for name in found}
        return xr.Dataset(variables, coords | {dim: draws[dim] for dim in ("chain", "draw")})


def main() -> None:
    table = Table("Landmarks", "Noise", "shapezoo", "nutpie", "Ratio", "Largest difference")
    for name, (landmarks, formula, options) in real_sets([]).items():
        for noise in sys.argv[1:] or ("iid", "factor"):
            model = shape_regression.build(landmarks, formula, noise=noise, **options)
            ours = [run_tuned(model, seed, DRAWS) for seed in SEEDS]
            forms = [ByHand(model, marginal) for marginal in (False, True)[: 1 + (noise != "iid")]]
            found = against_nutpie(ours, [(form.compiled, form.posterior) for form in forms], DRAWS)
            table.row(name, noise, *found.cells())


if __name__ == "__main__":
    main()
