"""From the model's graph to the kernels' arrays."""

import math
from typing import Any

import numpy as np
from pymc.distributions.transforms import LogTransform
from pytensor.tensor import TensorVariable
from scipy.spatial.transform import Rotation

from ...custom_dists.matched_points import (
    Background,
    MatchedLabelsRV,
    MatchedPointsRV,
    ProcrustesPointsRV,
)
from ...custom_dists.matrix_fisher import MatrixFisherRV
from ...custom_dists.partial_matching import PartialMatchingRV
from ...custom_dists.rotation_transform import RotationTransform
from ...geometry.compiled import Floats
from ...geometry.point_sets import radius, spacing, strain_basis
from ..graph import ModelGraph, Point, parameters
from ..positive import PositivePrior
from .state import NOISE, SCALARS, SCALE, SHIFT, STRAINS, PosePrior, Problem

# The parts of a pose, with the transforms under which the kernels can write them.
PARTS = {
    "noise": LogTransform,
    "rotation": RotationTransform,
    "translation": type(None),
    "scale": LogTransform,
    "strain": type(None),
}


def _padded(values: Floats, axes: int = 1) -> Floats:
    """With zeros that make the last axes three long."""
    widths = [
        (0, 3 - size if axis >= values.ndim - axes else 0) for axis, size in enumerate(values.shape)
    ]
    return np.pad(values.astype(float), widths)


def _gaussian(mean: float, precision: float) -> PositivePrior:
    return PositivePrior(linear=mean * precision, quadratic=-0.5 * precision)


def _unconstrained(rotations: Floats) -> Floats:
    """What ``RotationTransform`` makes of each rotation."""
    if rotations.shape[-1] == 2:
        return rotations[:, :, 0].copy()
    return Rotation.from_matrix(rotations, assume_valid=True).as_quat(scalar_first=True)


class Reading:
    """One ``MatchedPoints`` or ``ProcrustesPoints`` likelihood, as the model has it now."""

    has_matching = False
    """Whether all that depends on the matching is in ``problem``."""

    def __init__(
        self, graph: ModelGraph, likelihood: TensorVariable, data: list[Any], labels: Floats
    ) -> None:
        self.matching, _, noise, *others = parameters(likelihood)
        self.quotient = isinstance(likelihood.owner.op, ProcrustesPointsRV)
        pose = [] if self.quotient else others[6:-1]
        self.parts = dict(zip(PARTS, [noise, *pose], strict=False))
        self.inputs = [self.matching, *parameters(self.matching), *self.parts.values()]
        self.values = {rv.name: graph.model.rvs_to_values[rv].name for rv in graph.model.free_RVs}

        observed, source, background, *extra = data
        self.centre, self.dimension = observed.mean(axis=0), observed.shape[1]
        self.matchings = matchings = self.matching.owner.op.matchings
        self.problem = Problem(
            source=_padded(source),
            observed=np.ascontiguousarray(_padded(observed - self.centre).T),
            dimension=self.dimension,
            affinity=np.where(matchings.allowed, labels - background, -np.inf),
            known=matchings.least,
            log_prior=np.zeros(0),
            ordered=matchings.ordered,
            run_cost=matchings.gap_cost,
            loose_share=0.0 if self.quotient else float(extra[0]),
            loose_noise=1.0 if self.quotient else float(extra[1]),
            quotient=self.quotient,
            log_volume=float(extra[0]) if self.quotient else 0.0,
        )
        self._read_priors(graph, observed, source)

    @classmethod
    def of(cls, graph: ModelGraph, likelihood: TensorVariable) -> "Reading | None":
        """None unless the points, the background and the labels' distributions are fixed."""
        if not isinstance(likelihood.owner.op, MatchedPointsRV | ProcrustesPointsRV):
            return None
        matching, source, _, *others = parameters(likelihood)
        if matching not in graph.model.free_RVs or matching.ndim != 1:
            return None
        if not isinstance(matching.owner.op, PartialMatchingRV):
            return None
        observed = graph.model.rvs_to_values[likelihood]
        extra = others[4:5] if isinstance(likelihood.owner.op, ProcrustesPointsRV) else others[4:6]
        data = graph.constants([observed, source, Background(*others[:4]).logp(observed), *extra])
        matchings = matching.owner.op.matchings
        if data is None or (len(data[1]), len(data[0])) != (matchings.rows, matchings.columns):
            return None
        labels, uses = np.zeros(1), 1
        for rv in graph.model.observed_RVs:
            if isinstance(rv.owner.op, MatchedLabelsRV) and parameters(rv)[0] is matching:
                given = graph.constants([graph.model.rvs_to_values[rv], parameters(rv)[1]])
                if given and (given[1] > 0).all():
                    log_probabilities = np.log(given[1])[:, given[0].astype(int)]
                    labels, uses = labels + log_probabilities[:-1] - log_probabilities[-1], uses + 1
        reading = cls(graph, likelihood, data, labels)
        reading.has_matching = graph.is_private(matching, None, uses)
        return reading

    def _read_priors(self, graph: ModelGraph, observed: Floats, source: Floats) -> None:
        """Find the parts whose priors the kernels know. Vague ones let the search move the rest."""
        dimension, strains = self.dimension, strain_basis(self.dimension)
        known: dict[str, Any] = {}
        for name, rv in self.parts.items():
            if name in ("noise", "scale"):
                known[name] = graph.positive_prior(rv)
            elif name == "rotation":
                if graph.is_private(rv, RotationTransform) and isinstance(
                    rv.owner.op, MatrixFisherRV
                ):
                    known[name] = graph.constants(parameters(rv))
            elif prior := graph.gaussian_prior(
                rv, dimension if name == "translation" else len(strains)
            ):
                mean, precision = prior
                diagonal = (
                    np.full(len(mean), precision[0, 0])
                    if name == "translation"
                    else np.diag(precision)
                )
                if np.array_equal(precision, np.diag(diagonal)):
                    known[name] = mean, diagonal
        self.owned = [name for name in self.parts if known.get(name)]
        self.random = [name for name, rv in self.parts.items() if graph.random_parents([rv])]
        self.writable = [
            name
            for name, rv in self.parts.items()
            if rv in graph.model.free_RVs
            and isinstance(graph.model.rvs_to_transforms[rv], PARTS[name])
        ]

        ratio = math.log(radius(observed) / radius(source))
        vague: dict[str, Any] = {
            "noise": PositivePrior(linear=-2.0, weight=-0.2 * spacing(observed), rate=-1.0),
            "rotation": [np.zeros((dimension, dimension))],
            "translation": (self.centre, [1 / (radius(observed) ** 2 + (source**2).mean())]),
            "scale": _gaussian(ratio, 4.0),
            "strain": (np.zeros(len(strains)), np.full(len(strains), 50.0)),
        }
        priors = vague | {name: known[name] for name in self.owned}
        scalars = [priors["noise"], priors["scale"], *map(_gaussian, *priors["strain"])]
        self.everything = PosePrior(
            turns=True,
            fisher=_padded(priors["rotation"][0], 2),
            shift_mean=_padded(priors["translation"][0] - self.centre),
            shift_variance=float(1 / priors["translation"][1][0]),
            learnt=np.ones(len(scalars), bool),
            scalars=np.array(scalars, dtype=float),
            strains=_padded(strains, 2),
        )

    def prior(self, learnt: list[str], pose: Floats) -> PosePrior:
        """With all but these parts held at ``pose``."""
        free = [*learnt, "rotation", "translation"] if self.quotient else learnt
        prior, strains = self.everything, len(self.everything.strains)
        flags = ["noise" in free, "scale" in free, *["strain" in free] * strains]
        prior = prior._replace(turns="rotation" in free, learnt=np.array(flags))
        if "translation" in free:
            return prior
        return prior._replace(shift_mean=pose[SHIFT:SCALARS].copy(), shift_variance=0.0)

    def unpack(self, inputs: list[Any]) -> tuple[Problem, np.ndarray, Floats]:
        """The problem, the matching and the pose, from the values of ``self.inputs``."""
        matching, count_logits, noise, *motion = inputs
        log_prior = self.matchings.log_probabilities(count_logits)
        log_prior[1:] += self.matchings.gap_cost  # the first run follows no gap
        pose, rotation = np.zeros(SCALARS + len(self.everything.learnt)), np.eye(3)
        if motion:
            rotation[: self.dimension, : self.dimension] = motion[0]
            pose[SHIFT:SCALARS] = _padded(motion[1] - self.centre)
            pose[SCALE], pose[STRAINS:] = math.log(motion[2]), motion[3]
        pose[:SHIFT], pose[NOISE] = rotation.ravel(), math.log(noise)
        return self.problem._replace(log_prior=log_prior), matching.astype(np.int64), pose

    def pack(self, names: list[str], matchings: np.ndarray, poses: Floats) -> Point:
        """Draws of the matching and of the named parts, as the sampler's values."""
        dimension = self.dimension
        rotations = poses[:, :SHIFT].reshape(-1, 3, 3)[:, :dimension, :dimension]
        parts = {
            "noise": poses[:, NOISE],
            "rotation": _unconstrained(rotations),
            "translation": poses[:, SHIFT : SHIFT + dimension] + self.centre,
            "scale": poses[:, SCALE],
            "strain": poses[:, STRAINS:],
        }
        found = {self.values[self.parts[name].name]: parts[name] for name in names}
        return {self.values[self.matching.name]: matchings.astype(np.int16), **found}
