"""Conjugate draws of the regression's rows, under their constraints.

Rows must also be centred. But the translations have a flat prior and absorb any shift of a row, so
a row can be given a shift from its own prior, updated without that constraint, and centred again.
That moves rows and translations together.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from ...geometry.compiled import Floats, kernel
from ...geometry.small_matrices import whitener
from .state import State, Study


class Evidence(NamedTuple):
    """The sufficient statistics of a regression at its current rows."""

    gram: Floats  # (r, r): regressors by regressors
    pull: Floats  # (r, v): regressors by residuals
    precisions: Floats  # (v,): of the residuals


@kernel
def centre(row: Floats, weights: Floats, dimension: int) -> None:
    for axis in range(dimension):
        mean = total = 0.0
        for value in range(axis, len(row), dimension):
            mean, total = mean + weights[value] * row[value], total + weights[value]
        for value in range(axis, len(row), dimension):
            row[value] -= mean / total


@kernel
def draw_change(
    row: Floats, sd: float, bend: Floats, pull: Floats, study: Study, rng: Generator
) -> Floats:
    """Draw ``row`` from its N(0, sd^2) prior times ``exp(pull x - bend x^2 / 2)``, x its change.

    The draw is made without the constraints, and then conditioned on them. Returns the change.
    """
    normals, dimension, prior = study.normals, study.reference.shape[1], 1 / (sd * sd)
    change, variance = np.zeros(len(row)), np.zeros(len(row))
    for axis in range(dimension):
        shift = sd * rng.standard_normal()
        shift /= math.sqrt(len(study.reference))
        for value in range(axis, len(row), dimension):
            variance[value] = 1 / (bend[value] + prior)
            change[value] = variance[value] * (pull[value] - prior * (row[value] + shift))
            change[value] += math.sqrt(variance[value]) * rng.standard_normal()
    count = len(normals)
    covariance, excess = np.zeros((count, count)), np.zeros(count)
    for value in range(len(row)):
        for first in range(count):
            excess[first] += normals[first, value] * (row[value] + change[value])
            leverage = normals[first, value] * variance[value]
            for second in range(first + 1):
                covariance[first, second] += leverage * normals[second, value]
    inverse, force = whitener(covariance), np.zeros(count)
    for first in range(count):
        for second in range(first + 1):
            for third in range(first + 1):
                force[second] += inverse[first, second] * inverse[first, third] * excess[third]
    for first in range(count):
        for value in range(len(row)):
            change[value] -= force[first] * normals[first, value] * variance[value]
    for value in range(len(row)):
        row[value] += change[value]
        variance[value] = 1.0
    centre(row, variance, dimension)
    return change


@kernel
def account_for(evidence: Evidence, row: int, change: Floats, amount: float) -> None:
    """Bring the evidence up to date, after ``amount * change`` was added to a row."""
    for other in range(len(evidence.gram)):
        overlap = amount * evidence.gram[other, row]
        for value in range(len(change)):
            evidence.pull[other, value] -= overlap * change[value]


@kernel
def update_rows(
    study: Study, state: State, start: int, stop: int, sources: tuple[Evidence, ...], rng: Generator
) -> Floats:
    """Draw rows ``start`` to ``stop`` in turn, each from its conditional. Returns their changes."""
    values = state.rows.shape[1]
    changes = np.zeros(state.rows.shape)
    for row in range(start, stop):
        bend, pull = np.zeros(values), np.zeros(values)
        for source in sources:
            for value in range(values):
                bend[value] += source.precisions[value] * source.gram[row, row]
                pull[value] += source.precisions[value] * source.pull[row, value]
        change = draw_change(state.rows[row], state.row_sd[row], bend, pull, study, rng)
        for source in sources:
            account_for(source, row, change, 1.0)
        for value in range(values):
            changes[row, value] = change[value]
    return changes
