"""The likelihood of shape regression: landmarks around a linear model, each in its own pose."""

from typing import Any, NamedTuple

import numpy as np
import pytensor.tensor as pt
from pymc.distributions.distribution import Continuous
from pytensor.tensor import TensorVariable

from .unbatched import UnbatchedRV


class Terms(NamedTuple):
    """The parameters of :class:`PosedLandmarks`, as tensors or as their values.

    Axes: specimen n, landmark k, coordinate m, column p, factor q, group g, and direction d in the
    tangent space. A model without factors or groups has arrays of length zero for them.
    """

    reference: Any  # (k, m)
    reflectors: Any  # this and the next make a geometry.tangent_space.TangentSpace
    mixers: Any
    design: Any  # (n, p)
    coefficients: Any  # (p, d)
    precision: Any  # ()
    landmark_precision: Any  # (k,), relative to precision
    weight: Any  # (n,): divides a specimen's variance, of factors and of noise
    rotation: Any  # (n, m, m)
    unit: Any  # (n,): the length in the observations of one unit of the reference
    scale: Any  # (n,), relative to unit
    present: Any  # (n, k): 0 for a missing landmark
    loadings: Any  # (q, d), relative to factor_sd
    factor_sd: Any  # (q,)
    scores: Any  # (n, q)
    group: Any  # (n,): each specimen's
    group_effects: Any  # (g, d), relative to group_sd
    group_sd: Any  # ()
    group_scores: Any  # (g, q), relative to group_factor_sd
    group_factor_sd: Any  # (q,)

    def tensors(self) -> "Terms":
        return Terms._make(map(pt.as_tensor, self))

    def of(self, specimens: np.ndarray) -> "Terms":
        """The terms of some specimens only."""
        names = ("design", "weight", "rotation", "unit", "scale", "present", "scores", "group")
        return self._replace(**{name: getattr(self, name)[specimens] for name in names})


def _is_empty(array: TensorVariable) -> bool:
    return 0 in array.type.shape


def _forms(terms: Terms) -> TensorVariable:
    """Each specimen's form in the reference's frame, before noise: (n, k, m)."""
    change = terms.design @ terms.coefficients
    grouped = not _is_empty(terms.group_effects)
    if grouped:
        change += terms.group_sd * terms.group_effects[terms.group]
    if not _is_empty(terms.loadings):
        scores = terms.scores / pt.sqrt(terms.weight)[:, None]
        if grouped:
            scores += (terms.group_factor_sd * terms.group_scores)[terms.group]
        change += scores @ (terms.factor_sd[:, None] * terms.loadings)
    constraints = terms.mixers.shape[0]
    padded = pt.concatenate([pt.zeros((change.shape[0], constraints)), change], axis=1)
    values = padded - (change @ terms.reflectors[constraints:]) @ terms.mixers
    return terms.reference + values.reshape((-1, *terms.reference.type.shape))


def moments(terms: Terms) -> tuple[TensorVariable, TensorVariable]:
    """Each landmark's mean (n, k, m) before translation, and its precision (n, k, 1)."""
    size = (terms.unit * terms.scale)[:, None, None]
    forms, axes = _forms(terms), range(terms.reference.type.shape[1])
    turned = pt.add(*(forms[:, :, axis, None] * terms.rotation[:, None, axis] for axis in axes))
    precision = terms.precision * terms.weight[:, None, None] * terms.landmark_precision[:, None]
    return size * turned, precision / size**2


def translation(residuals: Any, precision: Any, present: Any) -> tuple[Any, Any]:
    """The mean (n, 1, m) and precision (n, 1, 1) of each translation, under a flat prior."""
    known = precision * present[..., None]
    total = known.sum(axis=1, keepdims=True)
    return (known * residuals).sum(axis=1, keepdims=True) / total, total


class PosedLandmarksRV(UnbatchedRV):
    name = "posed_landmarks"
    extended_signature = (
        "[rng],[size],(k,m),(v,c),(c,v),(n,p),(p,d),(),(k),(n),(n,m,m),(n),(n),(n,k),"
        "(q,d),(q),(n,q),(n),(g,d),(),(g,q),(q)->[rng],(n,k,m)"
    )
    _print_name = ("PosedLandmarks", r"\operatorname{PosedLandmarks}")

    @staticmethod
    def draw(rng: Any, *parameters: Any) -> tuple[Any, TensorVariable]:
        mean, precision = moments(Terms(*parameters))
        next_rng, draws = pt.random.normal(mean, precision**-0.5, rng=rng, return_next_rng=True)
        return next_rng, draws - draws.mean(axis=1, keepdims=True)


class PosedLandmarks(Continuous):
    """Landmarks (specimen, landmark, coordinate): a rotated linear model, with Gaussian noise.

    It takes a :class:`Terms`. Translations are integrated out, so the log density, one for each
    specimen, is that of the Helmertised landmarks that are present. Draws are centred.
    """

    rv_type = PosedLandmarksRV
    rv_op = PosedLandmarksRV.rv_op

    @classmethod
    def dist(cls, terms: Terms, **kwargs: Any) -> TensorVariable:
        return super().dist(list(terms), **kwargs)

    def support_point(rv: Any, size: Any, *parameters: Any) -> TensorVariable:
        return moments(Terms(*parameters))[0]

    def logp(value: Any, *parameters: Any) -> TensorVariable:
        terms = Terms(*parameters)
        mean, precision = moments(terms)
        shift, total = translation(value - mean, precision, terms.present)
        each = pt.log(precision / (2 * np.pi)) - precision * (value - mean - shift) ** 2
        count = terms.present.sum(axis=1)
        centroid = value.shape[-1] * pt.log(total[:, 0, 0] / (2 * np.pi * count))
        return 0.5 * ((terms.present[..., None] * each).sum(axis=(1, 2)) - centroid)
