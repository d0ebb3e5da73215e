"""The defaults that come from the data: roles, the prior on the overlap, background and kinds."""

import math

import numpy as np
from scipy.special import logsumexp
from scipy.stats import binom

from ...custom_dists import Background
from ...geometry.compiled import Floats, Integers
from ...geometry.point_sets import evenness, fit_mixture, radius, spacing
from .inputs import Molecule

BLUR = 0.25  # the least width of the background, in units of the spacing
GAP_COST = 6.0
LOOSE_SHARE, LOOSE_NOISE = 0.7, 0.5
STEP, FOLLOWS = 1.6, 0.98  # a chain's background: its step in bond lengths, and how often taken
FOLD_SHARE, FOLD_SIZE, FOLD_PENALTY = 0.9, 140, 900.0
CONSERVATION = {"residue": 0.15, "atom": 0.8, "point": 0.8}


def a_is_observed(a: Molecule, b: Molecule) -> bool:
    """The larger set is observed given the smaller, by a rule that ignores which came first.

    Its background is then the better estimated, and a fragment can match anywhere in it.
    """

    def rank(molecule: Molecule) -> tuple[object, ...]:
        size = float(f"{radius(molecule.points):.9g}")
        return len(molecule), size, molecule.points.tolist(), molecule.kinds or []

    return rank(a) >= rank(b)


def count_logits(most: int, overlap: float | None, related: float, fold: bool) -> Floats:
    """The log prior of 0, 1, ... ``most`` pairs.

    Related sets have any number of pairs alike, or else each point of the smaller is matched with
    probability ``overlap``. Related proteins share a ``fold``, and so more than a helix or two.
    """
    counts = np.arange(1, most + 1)
    logits = np.zeros(most)
    if overlap is not None:
        logits = binom.logpmf(counts, most, overlap)
    elif fold:
        size = min(FOLD_SHARE * most, FOLD_SIZE)
        logits = -FOLD_PENALTY * np.maximum(1 - counts / size, 0) ** 2
    none = math.log1p(-related) if related < 1 else -math.inf
    return np.append(none, math.log(related) + logits - logsumexp(logits))


def loose_pairs(folds: bool, distance: float) -> tuple[float, float]:
    """The probability and the sd of a loose pair. In like folds, whole loops and helices shift."""
    return LOOSE_SHARE * folds, LOOSE_NOISE * distance


def background(observed: Floats, ordered: bool) -> Background:
    """A density under which unrelated sets gain nothing by matching their outlines.

    It favours the observed points a little, to make up for what a smooth density of independent
    points misses: a sharp edge, and above all even spacing. Large sets need more of that, as the
    cost of a pose holds back only a few chance pairs. A chain's points follow one another.
    """
    distance, count = spacing(observed), len(observed)
    if ordered:
        bond = max(np.median(np.linalg.norm(np.diff(observed, axis=0), axis=1)), distance)
        return Background(*fit_mixture(observed, BLUR * distance, 0.0), FOLLOWS, STEP * bond)
    favour = (0.3 + 0.8 * evenness(observed)) * count / (count + 50)
    return Background(*fit_mixture(observed, BLUR * distance, favour))


def kind_table(
    source: list[str], observed: list[str], conservation: float
) -> tuple[Floats, Integers]:
    """The distribution of an observed kind for each source point and for none; and those kinds.

    A partner keeps its source's kind with probability ``conservation``. Otherwise, as for an
    unmatched point, the kind is drawn by the frequencies in both sets.
    """
    _, codes, counts = np.unique(source + observed, return_inverse=True, return_counts=True)
    frequencies = counts / counts.sum()
    kept = np.eye(len(counts))[codes[: len(source)]]
    table = np.vstack([conservation * kept + (1 - conservation) * frequencies, frequencies])
    return table, codes[len(source) :]
