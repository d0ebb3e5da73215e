"""The likelihoods of matching: one set of points, and their labels, given another and a matching.

In all of them ``matching`` is a ``PartialMatching``, with a row for each source point and a column
for each observed point.
"""

from typing import Any, NamedTuple

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.distribution import Continuous, Discrete
from pytensor.tensor import TensorVariable

from ..geometry.point_sets import rigid_freedom, strain_basis
from .matrix_fisher import determinant
from .partial_matching import partners
from .pseudo_likelihood import PseudoLikelihood, Refusal
from .unbatched import UnbatchedRV

LOG_TAU = np.log(2 * np.pi)

_no_generative_form = Refusal(
    "space='quotient' fits the pose to the observations, so it is no distribution for them: it has "
    "no predictive draws and no log likelihood. Use space='ambient' for those."
)


class Background(NamedTuple):
    """The density of an unmatched point, given the point before it in the list.

    With probability ``follows`` it is a Gaussian step of sd ``step`` from that point, as in a
    chain. Otherwise it is from one of the Gaussians at ``centres``, of Cholesky factor ``factor``.
    """

    centres: Any
    factor: Any
    follows: Any = 0.0
    step: Any = 1.0

    def logp(self, points: Any) -> TensorVariable:
        whiten = pt.linalg.inv(self.factor).T
        white, centres = ((part - self.centres[0]) @ whiten for part in (points, self.centres))
        logs = white @ centres.T - 0.5 * (centres**2).sum(axis=1)
        top = logs.max(axis=1)
        anywhere = (
            top + pt.log(pt.exp(logs - top[:, None]).sum(axis=1)) - 0.5 * (white**2).sum(axis=1)
        )
        anywhere -= pt.log(self.centres.shape[0]) + pt.log(pt.diag(self.factor)).sum()
        anywhere -= 0.5 * LOG_TAU * points.shape[1]
        stepping = pm.Normal.logp(points[1:], points[:-1], self.step).sum(axis=1)
        later = pt.logaddexp(
            pt.log(self.follows) + stepping, pt.log1p(-self.follows) + anywhere[1:]
        )
        return pt.concatenate([anywhere[:1], later])


def _moved(source: Any, rotation: Any, translation: Any, scale: Any, strain: Any) -> TensorVariable:
    dimension = rotation.type.shape[-1]
    stretch = np.eye(dimension) + (strain[:, None, None] * strain_basis(dimension)).sum(axis=0)
    return scale * source @ stretch @ rotation.T + translation


class MatchedPointsRV(UnbatchedRV):
    name = "matched_points"
    extended_signature = (
        "[rng],[size],(m),(m,d),(),(k,d),(d,d),(),(),(),(),(d,d),(d),(),(e),()->[rng],(n,d)"
    )
    _print_name = ("MatchedPoints", r"\operatorname{MatchedPoints}")

    @staticmethod
    def draw(rng: Any, *parameters: Any) -> tuple[Any, TensorVariable]:
        matching, source, noise, centres, factor, follows, step, *others, count = parameters
        loose_share, loose_noise, *pose = others
        partner, index = partners(matching, count), pt.arange(count)
        rng, white = pt.random.normal(size=(count, source.shape[1]), rng=rng, return_next_rng=True)
        rng, chance = pt.random.uniform(size=(3, count), rng=rng, return_next_rng=True)
        anywhere = centres[(chance[0] * centres.shape[0]).astype("int64")] + white @ factor.T
        sd = pt.switch(chance[2] < loose_share, loose_noise, noise)
        copied = _moved(source, *pose)[partner] + sd[:, None] * white
        anchors = pt.switch(partner[:, None] >= 0, copied, anywhere)
        # The other points walk on from the last anchor before them.
        is_anchor = (partner >= 0) | (chance[1] >= follows) | pt.eq(index, 0)
        stretch = is_anchor.astype("int64").cumsum() - 1
        last = partners(pt.switch(is_anchor, stretch, -1), count)[stretch]
        walk = step * white.cumsum(axis=0)
        return rng, anchors[last] + walk - walk[last]


class MatchedPoints(Continuous):
    """Points (n, d): the matched ones Gaussian around moved source points, the rest background.

    A source point x moves to ``scale * rotation @ (I + E) @ x + translation``, where E is
    ``strain`` in the basis ``geometry.point_sets.strain_basis``. The log density has one term for
    each point, given those before it.

    Parameters
    ----------
    matching : (m,)
    source : (m, d)
    noise : scalar
        The sd of each coordinate of a matched point.
    background : Background
    rotation, translation, scale, strain : (d, d), (d,), scalar and (d (d + 1) / 2 - 1,)
    count : int
        n.
    loose : (scalar, scalar)
        The probability that a pair is loose, as in a protein's loops, and the sd that it then has.
    """

    rv_type = MatchedPointsRV
    rv_op = MatchedPointsRV.rv_op

    @classmethod
    def dist(
        cls,
        matching: Any,
        source: Any,
        noise: Any,
        background: Background,
        rotation: Any,
        translation: Any,
        scale: Any,
        strain: Any,
        count: int,
        loose: tuple[Any, Any] = (0.0, 1.0),
        **kwargs: Any,
    ) -> TensorVariable:
        size = pt.as_tensor(background.factor).type.shape
        numbers = [
            source,
            noise,
            *background,
            *loose,
            pt.specify_shape(rotation, size),
            translation,
        ]
        numbers = [pt.as_tensor(part).astype("float64") for part in (*numbers, scale, strain)]
        return super().dist([matching, *numbers, np.int64(count)], **kwargs)

    def logp(value: Any, matching: Any, source: Any, noise: Any, *others: Any) -> TensorVariable:
        partner = partners(matching, value.shape[0])
        loose_share, loose_noise, *pose = others[4:-1]
        expected = _moved(source, *pose)[partner]
        tight, loose = (
            pm.Normal.logp(value, expected, sd).sum(axis=1) for sd in (noise, loose_noise)
        )
        copied = pt.logaddexp(pt.log1p(-loose_share) + tight, pt.log(loose_share) + loose)
        return pt.switch(partner >= 0, copied, Background(*others[:4]).logp(value))


class ProcrustesPointsRV(PseudoLikelihood, UnbatchedRV):
    name = "procrustes_points"
    extended_signature = "[rng],[size],(m),(m,d),(),(k,d),(d,d),(),(),(),()->[rng],(n,d)"
    _print_name = ("ProcrustesPoints", r"\operatorname{ProcrustesPoints}")

    @staticmethod
    def draw(rng: Any, *parameters: Any) -> tuple[Any, TensorVariable]:
        shape = (parameters[-1], parameters[1].shape[1])
        next_rng, draws = pt.random.normal(size=shape, rng=rng, return_next_rng=True)
        return next_rng, _no_generative_form(draws)

    def value_shape(self, node: Any) -> TensorVariable:
        _, source, *_, count = self.dist_params(node)
        return pt.stack([count, source.shape[1]])


class ProcrustesPoints(Continuous):
    """``MatchedPoints`` with the rigid motion fitted by least squares (Dryden et al. 2007).

    L pairs at Procrustes distance D contribute ``(2 pi noise^2)^(-(d L - q) / 2) exp(-D^2 /
    (2 noise^2)) / exp(log_volume)``, where the motion has q parameters. The volume, from
    ``geometry.point_sets.log_pose_volume``, makes that comparable with no pairs, in any unit.
    From 1 to d - 1 pairs fix no motion, and are impossible.
    """

    rv_type = ProcrustesPointsRV
    rv_op = ProcrustesPointsRV.rv_op

    @classmethod
    def dist(
        cls,
        matching: Any,
        source: Any,
        noise: Any,
        background: Background,
        log_volume: Any,
        count: int,
        **kwargs: Any,
    ) -> TensorVariable:
        numbers = [source, noise, *background, log_volume]
        numbers = [pt.as_tensor(part).astype("float64") for part in numbers]
        return super().dist([matching, *numbers, np.int64(count)], **kwargs)

    def logp(value: Any, matching: Any, source: Any, noise: Any, *others: Any) -> TensorVariable:
        background, log_volume = Background(*others[:4]), others[4]
        dimension, partner = background.factor.type.shape[0], partners(matching, value.shape[0])
        used = (partner >= 0)[:, None].astype("float64")
        pairs = used.sum()
        x, y = (
            used * (points - (used * points).sum(axis=0) / pt.maximum(pairs, 1))
            for points in (source[partner], value)
        )
        cross = pt.specify_shape(y.T @ x, (dimension, dimension))
        values = pt.linalg.svd(cross, compute_uv=False)
        fit = values[:-1].sum() + pt.sign(determinant(cross)) * values[-1]
        squares = pt.maximum((x**2).sum() + (y**2).sum() - 2 * fit, 0.0)
        freedom = dimension * pairs - rigid_freedom(dimension)
        matched = -freedom * (0.5 * LOG_TAU + pt.log(noise)) - squares / (2 * noise**2) - log_volume
        matched = pt.switch(pairs >= dimension, matched, pt.switch(pairs > 0, -np.inf, 0.0))
        return _no_generative_form(matched + ((1 - used[:, 0]) * background.logp(value)).sum())


def _label_probabilities(matching: Any, probabilities: Any, count: Any) -> TensorVariable:
    return probabilities[partners(matching, count)]


class MatchedLabelsRV(UnbatchedRV):
    name = "matched_labels"
    extended_signature = "[rng],[size],(m),(r,k),()->[rng],(n)"
    _print_name = ("MatchedLabels", r"\operatorname{MatchedLabels}")

    @staticmethod
    def draw(rng: Any, *parameters: Any) -> tuple[Any, TensorVariable]:
        probabilities = _label_probabilities(*parameters)
        return pt.random.categorical(probabilities, rng=rng, return_next_rng=True)


class MatchedLabels(Discrete):
    """A label from 0 to k - 1 for each of ``count`` observed points, such as its element.

    Row i of ``probabilities`` (m + 1, k) is the label's distribution for the partner of source
    point i, and the last row that for an unmatched point.
    """

    rv_type = MatchedLabelsRV
    rv_op = MatchedLabelsRV.rv_op

    @classmethod
    def dist(cls, matching: Any, probabilities: Any, count: int, **kwargs: Any) -> TensorVariable:
        return super().dist([matching, probabilities, np.int64(count)], **kwargs)

    def logp(value: Any, *parameters: Any) -> TensorVariable:
        return pm.Categorical.logp(value, _label_probabilities(*parameters))
