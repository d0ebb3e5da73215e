"""The step method of shape regression: between PyMC's variables and the kernels' state."""

from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np
from pytensor.tensor import TensorVariable
from pytensor.tensor.random.basic import NormalRV

from ...custom_dists.matrix_fisher import MatrixFisherRV
from ...custom_dists.posed_landmarks import PosedLandmarksRV, Terms
from ...custom_dists.rotation_transform import RotationTransform
from ...geometry.compiled import Floats
from ...geometry.tangent_space import TangentSpace
from ..graph import ModelGraph, Point, parameters
from ..kernel_step import KernelStep
from ..positive import PositivePrior
from .groups import GroupMoves
from .incomplete import update_incomplete
from .poses import update_poses
from .state import Owned, Priors, Scratch, State, Study, views
from .sweep import advance, update_regression

FACTORS = ("loadings", "factor_sd", "scores")
GROUPS = ("group_effects", "group_sd")
GROUP_FACTORS = ("group_scores", "group_factor_sd")
BATCH_VALUES, SMALL_STUDY = 200_000, 30_000


def _normal_sds(graph: ModelGraph, rv: TensorVariable) -> Floats | None:
    """The sd of each row of a private Gaussian matrix with mean zero, if it has one for each."""
    if not (graph.is_private(rv, None) and isinstance(rv.owner.op, NormalRV)):
        return None
    if (values := graph.constants(parameters(rv))) is None or values[0].any():
        return None
    sds = np.atleast_2d(values[1]).astype(float)
    return None if np.ptp(sds, axis=1).any() else sds[:, 0]


def _known_priors(graph: ModelGraph, terms: Terms) -> dict[str, Any]:
    """For each term that the kernels can sample, what they need to know of its prior."""
    known: dict[str, Any] = {"coefficients": _normal_sds(graph, terms.coefficients)}
    for name in Priors._fields:
        rv = getattr(terms, name)
        known[name] = graph.positive_prior(rv, rv.ndim)
    if known["weight"] and not known["weight"].is_gamma:
        del known["weight"]
    for name in ("loadings", "scores", "group_effects", "group_scores"):
        sds = _normal_sds(graph, getattr(terms, name))
        known[name] = True if sds is not None and (sds == 1).all() else None
    turning = graph.is_private(terms.rotation, RotationTransform)
    if turning and isinstance(terms.rotation.owner.op, MatrixFisherRV):
        known["rotation"] = parameters(terms.rotation)[0]
    known = {name: prior for name, prior in known.items() if prior is not None}

    # Moves join these three parts, so the kernels take all of them or none.
    factored, grouped = (0 not in part.type.shape for part in (terms.loadings, terms.group_effects))
    joined = FACTORS * factored + GROUPS * grouped + GROUP_FACTORS * (factored and grouped)
    if not known.keys() >= set(joined):
        known = {name: known[name] for name in known if name not in (*joined, "weight")}
    return known


class RegressionStep(KernelStep):
    """Samples the parameters of a :class:`PosedLandmarks` likelihood.

    Rotations are drawn exactly from their matrix Fisher conditionals, and coefficients and
    precisions from their conjugate ones.
    """

    name = "shape_regression"

    def __init__(
        self,
        vars: Sequence[TensorVariable],
        *,
        known: dict[str, Any],
        graph: ModelGraph,
        **options: Any,
    ) -> None:
        super().__init__(vars, graph=graph, **options)
        self.known = {name: prior for name, prior in known.items() if name != "rotation"}
        self.names = list(known)
        self.priors = Priors._make(known.get(name, PositivePrior()) for name in Priors._fields)
        parts = {"factors": "loadings", "groups": "group_effects"}
        self.owned = Owned._make(parts.get(name, name) in known for name in Owned._fields)
        self.load(self._read(graph.point), True, False)
        # Factors mix more slowly, and in a small study a sweep costs little more than storing it.
        small = self.study.observed.size < SMALL_STUDY
        self.sweeps = self.thin * (2 if self.owned.factors and small else 1)
        # Compile before the chains' processes start, so that they do not each do it.
        self.advance(int(self.in_parts), False)
        self.batch = int(np.clip(BATCH_VALUES // len(self.buffer), 1, 200))

    @classmethod
    def claim(cls, graph: ModelGraph, thin: int) -> Iterator[Self]:
        for likelihood in graph.model.observed_RVs:
            if not isinstance(likelihood.owner.op, PosedLandmarksRV):
                continue
            terms = Terms(*parameters(likelihood))
            if known := _known_priors(graph, terms):
                observed = graph.model.rvs_to_values[likelihood]
                yield cls(
                    [getattr(terms, name) for name in known],
                    model=graph.model,
                    graph=graph,
                    inputs=[observed, known.get("rotation", terms.rotation), *terms],
                    thin=thin,
                    known=known,
                )

    def load(self, inputs: list[Any], starting: bool, searching: bool) -> None:
        observed, rotation_prior, *values = inputs
        terms = Terms(*values)
        terms = self._dispersed(terms) if searching else terms
        self.space = TangentSpace(terms.reflectors, terms.mixers)
        self.study = _study(observed, rotation_prior, terms, self.space)
        self._load_state(terms)
        rotations = np.array(terms.rotation.transpose(1, 2, 0), float, order="C")
        self.scratch = Scratch(np.empty(self.study.observed.shape), rotations)
        self.has_gaps = self.owned.factors and len(self.study.gaps) > 0
        self.in_parts, self.posed = self.has_gaps or self.owned.groups, not searching
        if self.owned.groups:
            self.group_moves = GroupMoves(self.study, self.priors, self.owned, self.state)

    def _dispersed(self, terms: Terms) -> Terms:
        """A random start. Rotations and scores need none, as a sweep draws them first."""
        start = {}
        for name in self.known:
            value = getattr(terms, name)
            noise = self.rng.standard_normal(value.shape)
            if name in ("coefficients", "loadings"):
                start[name] = noise
            elif name in ("scale", "weight"):
                start[name] = np.ones(value.shape)
            elif name in Priors._fields:
                start[name] = value * np.exp(0.5 * noise)
        return terms._replace(**start)

    def _load_state(self, terms: Terms) -> None:
        (specimens, columns), groups = terms.design.shape, len(terms.group_effects)
        between = np.zeros((columns + len(terms.loadings), max(groups, 1)))
        between[columns:, :groups] = (terms.group_factor_sd * terms.group_scores).T
        regressors = np.vstack([terms.design.T, terms.scores.T / np.sqrt(terms.weight)])
        rows = np.vstack([terms.coefficients, terms.factor_sd[:, None] * terms.loadings])
        ones = np.ones(columns)
        initial = State(
            rows=self.space.expand(rows),
            row_sd=np.concatenate([ones * self.known.get("coefficients", 1), terms.factor_sd]),
            regressors=regressors + between[:, terms.group],
            between=between,
            between_sd=np.concatenate([ones, terms.group_factor_sd]),
            effects=self.space.expand(terms.group_sd * terms.group_effects),
            group_sd=np.reshape(terms.group_sd, 1),
            precision=np.reshape(terms.precision, 1),
            weight=terms.weight,
            scale=terms.scale,
            turns=np.zeros((specimens, 2 if terms.reference.shape[1] == 2 else 4)),
        )
        self.shapes = [part.shape for part in initial]
        self.buffer = np.concatenate([part.ravel() for part in initial], dtype=float)
        self.state = views(self.buffer, self.shapes)

    def advance(self, count: int, warming_up: bool) -> Point:
        draws = np.empty((count, len(self.buffer)))
        context = self.study, self.priors, self.owned, self.state, self.scratch
        if self.in_parts:
            for sweep in range(count * self.sweeps):
                self._sweep_in_parts(context)
                draws[sweep // self.sweeps] = self.buffer
        else:
            advance(*context, self.buffer, self.sweeps, draws, self.rng)
        states = views(draws, self.shapes)
        return {
            value.name: np.ascontiguousarray(self._value(name, states))
            for name, value in zip(self.names, self.vars, strict=True)
        }

    def _sweep_in_parts(self, context: tuple[Study, Priors, Owned, State, Scratch]) -> None:
        """With the moves that most models never need, and so never compile."""
        if self.has_gaps and self.posed:
            prior, rotations = self.priors.scale, self.scratch.rotations
            update_incomplete(self.study, prior, self.owned, self.state, rotations, self.rng)
        update_poses(*context, self.rng)
        self.posed = True
        if self.owned.groups:
            self.group_moves(self.scratch.residuals, self.rng)
        update_regression(*context, self.rng)

    def _value(self, name: str, states: State) -> Floats:
        """A term's draws, on PyMC's transformed scale."""
        first = self.study.columns
        match name:
            case "coefficients":
                return self.space.reduce(states.rows[:, :first])
            case "loadings":
                return self.space.reduce(states.rows[:, first:]) / states.row_sd[:, first:, None]
            case "factor_sd":
                return np.log(states.row_sd[:, first:])
            case "scores":
                own = states.regressors[:, first:] - states.between[:, first:, self.study.group]
                return own.mT * np.sqrt(states.weight)[..., None]
            case "group_effects":
                return self.space.reduce(states.effects) / states.group_sd[..., None]
            case "group_scores":
                return states.between[:, first:].mT / states.between_sd[:, None, first:]
            case "group_factor_sd":
                return np.log(states.between_sd[:, first:])
            case "rotation":
                return states.turns
            case "precision" | "group_sd":
                return np.log(getattr(states, name)[:, 0])
        return np.log(getattr(states, name))


def _study(observed: Floats, rotation_prior: Floats, terms: Terms, space: TangentSpace) -> Study:
    present = terms.present[..., None].astype(float)
    centroid = (observed * present).sum(axis=1, keepdims=True) / present.sum(axis=1, keepdims=True)
    data = (observed - centroid) * present / terms.unit[:, None, None]
    rotation_prior = np.broadcast_to(rotation_prior, terms.rotation.shape)

    def laid_out(array: Any, kind: type = float) -> Any:
        return np.array(array, kind, order="C")

    return Study(
        observed=laid_out(data.reshape(len(data), -1).T),
        present=laid_out(terms.present.T),
        freedom=laid_out(terms.reference.shape[1] * (terms.present.sum(axis=1) - 1)),
        gaps=laid_out(np.argwhere(terms.present.T == 0), np.int64),
        incomplete=laid_out(np.flatnonzero(~terms.present.all(axis=1)), np.int64),
        reference=laid_out(terms.reference),
        landmark_precision=laid_out(terms.landmark_precision),
        normals=laid_out(space.normals[terms.reference.shape[1] :]),
        rotation_prior=laid_out(rotation_prior.transpose(1, 2, 0)),
        group=laid_out(terms.group, np.int64),
        columns=terms.design.shape[1],
    )
