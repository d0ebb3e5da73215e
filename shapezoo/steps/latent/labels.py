"""The likelihoods of class labels, and finding one in a model."""

from typing import NamedTuple

import numpy as np
from pymc.distributions.discrete import Bernoulli, Categorical
from pytensor.graph.replace import graph_replace
from pytensor.tensor import TensorVariable
from pytensor.tensor.random.basic import MvNormalRV
from scipy.special import expit, log_expit, log_softmax, softmax

from ...geometry.compiled import Floats, Integers
from ..graph import UNCOMPILED, ModelGraph, parameters


class Logistic:
    """Of two classes, given log odds (observation,)."""

    def __init__(self, labels: Integers) -> None:
        self.labels, self.signs = labels, 2.0 * labels - 1

    def log_density(self, latent: Floats) -> float:
        return log_expit(self.signs * latent).sum()

    def gradient(self, latent: Floats) -> Floats:
        return self.labels - expit(latent)


class Softmax:
    """Of several classes, given (class, observation)."""

    def __init__(self, labels: Integers) -> None:
        self.labels, self._observations = labels, np.arange(len(labels))

    def log_density(self, latent: Floats) -> float:
        return log_softmax(latent, axis=0)[self.labels, self._observations].sum()


class Classification(NamedTuple):
    latent: TensorVariable
    likelihood: Logistic | Softmax


def classifications(graph: ModelGraph) -> list[Classification]:
    """Each private MvNormal that fixed labels depend on, through the logistic or the softmax."""
    found = []
    for labels in graph.model.observed_RVs:
        if not isinstance(labels.owner.op, Bernoulli | Categorical):
            continue
        [probabilities] = parameters(labels)
        latent, *others = graph.random_parents([probabilities]) or [labels]
        observed = graph.constants([graph.model.rvs_to_values[labels]])
        if others or not observed or not graph.is_private(latent, None):
            continue
        if not isinstance(latent.owner.op, MvNormalRV):
            continue
        # PyMC keeps only the probabilities, so the link is told by its values.
        value = graph.model.rvs_to_values[latent]
        trial = np.random.default_rng(0).normal(0, 8, graph.point[value.name].shape)
        given = graph_replace(probabilities, {latent: value}).eval({value: trial}, mode=UNCOMPILED)
        binary = isinstance(labels.owner.op, Bernoulli)
        expected = expit(trial) if binary else softmax(trial, axis=0).T
        codes, classes = observed[0], 2 if binary else len(trial)
        fits = trial.ndim == 2 - binary and codes.shape == trial.shape[-1:]
        if fits and given.shape == expected.shape and np.allclose(given, expected, atol=0):
            if not np.isin(codes, np.arange(classes)).all():
                raise ValueError(f"{labels.name} must be whole numbers from 0 to {classes - 1}")
            likelihood = (Logistic if binary else Softmax)(codes.astype(np.int64))
            found.append(Classification(latent, likelihood))
    return found
