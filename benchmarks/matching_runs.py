"""Running the matching step by itself, where PyMC's set-up would outweigh hundreds of fits."""

import numpy as np
import pymc as pm
import pytensor

import shapezoo as sz


class Chains:
    """The chains that ``pm.sample`` would run, one at a time."""

    def __init__(self, model: pm.Model) -> None:
        with pytensor.config.change_flags(mode="FAST_COMPILE"):
            self.point = model.initial_point()
        [self.step] = sz.steps.TunedStep(
            model.free_RVs, model=model, initial_point=self.point
        ).methods
        self.a_has_rows = model.named_vars_to_dims["matching"] == ("point_a",)

    def start(self, seed: int) -> sz.steps.MatchingStep:
        """Search and warm up."""
        warm_up = self.step.default_tune_steps
        self.step.setup_chain(np.random.default_rng(seed), warm_up, 1)
        for _ in range(warm_up):
            self.step.step(self.point)
        return self.step

    def matchings(self, seeds: range, draws: int) -> np.ndarray:
        """(chain, draw, source point)"""
        return np.array([self.start(seed).advance(draws, False)["matching"] for seed in seeds])

    def probabilities(self, matchings: np.ndarray) -> np.ndarray:
        """(point of a, point of b)"""
        rows, columns = self.step.problem.affinity.shape
        by_row = matchings.reshape(-1, rows).T + 1
        found = np.array([np.bincount(row, minlength=columns + 1)[1:] / len(row) for row in by_row])
        return found if self.a_has_rows else found.T
