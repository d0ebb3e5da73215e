"""Every variant of the sampler against enumeration of all matchings of 4 points to 5.

The reference shares no code with the sampler or the distributions. It lists the matchings, and
integrates over the pose and the noise by quasi-Monte Carlo, with its error estimated from repeats.
"""

import itertools
from typing import Any, NamedTuple
from unittest import mock

import numpy as np
import pymc as pm
import xarray as xr
from scipy import stats
from scipy.spatial.transform import Rotation

import shapezoo as sz
from shapezoo.custom_dists import MatrixFisher
from shapezoo.geometry.point_sets import log_pose_volume, spacing, strain_basis
from shapezoo.models import molecule_matching
from shapezoo.models.molecule_matching import defaults

from .matching_runs import Chains
from .table import Table

NOISE, SHIFT_SD, SCALE, STRAIN_SD, FISHER = (-0.6, 0.3), 0.6, (0.1, 0.2), 0.15, 0.7
GAP_COST, CONSERVATION, OVERLAP, LOOSE_NOISE = 1.0, 0.5, 0.5, 1.0
KINDS = list("CNCOC"), list("CCON")
REPEATS = 8


class Variant(NamedTuple):
    dimension: int = 2
    ordered: bool = False
    space: str = "ambient"
    transform: str = "rigid"
    known: tuple[tuple[int, int], ...] = ()
    loose: float = 0.0
    jumps: float = 1.0
    narrow_band: bool = False
    fixed: str = ""
    general: bool = False

    @property
    def related(self) -> float:
        """Such that every number of pairs has a fair share of the posterior."""
        return 0.3 if self.ordered else 0.97


VARIANTS = {
    "local moves alone": Variant(jumps=0.0),
    "local moves and jumps, 3D": Variant(3),
    "ordered draws alone": Variant(ordered=True, jumps=0.0),
    "ordered, in a narrow band": Variant(ordered=True, narrow_band=True),
    "ordered, with loose pairs, 3D": Variant(3, ordered=True, loose=0.5),
    "unordered, with loose pairs": Variant(loose=0.5),
    "a known pair": Variant(known=((2, 1),)),
    "a known pair, ordered": Variant(ordered=True, known=((2, 1),), narrow_band=True),
    "similarity, 3D": Variant(3, transform="similarity"),
    "affine": Variant(transform="affine"),
    "a fixed rotation": Variant(fixed="rotation"),
    "a fixed translation": Variant(fixed="translation"),
    "quotient": Variant(space="quotient"),
    "quotient, ordered, 3D": Variant(3, ordered=True, space="quotient"),
    "general fallback": Variant(general=True),
    "general fallback, ordered": Variant(ordered=True, general=True),
}


def points(variant: Variant) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(4)
    a = 1.1 * rng.normal(size=(5, variant.dimension))
    return a, a[[0, 2, 3, 4]] + 0.5 * rng.normal(size=(4, variant.dimension))


def model_of(variant: Variant) -> pm.Model:
    size = variant.dimension
    a, b = (
        xr.DataArray(values, {"kind": ("point", kinds)}, ("point", "coordinate"))
        for values, kinds in zip(points(variant), KINDS, strict=True)
    )
    priors = {"noise": pm.LogNormal.dist(*NOISE)}
    if variant.space == "ambient":
        priors["rotation"] = MatrixFisher.dist(FISHER * np.eye(size))
        priors["translation"] = pm.Normal.dist(0.0, SHIFT_SD)
    if variant.transform != "rigid":
        priors["scale"] = pm.LogNormal.dist(*SCALE)
    if variant.transform == "affine":
        priors["strain"] = pm.Normal.dist(0.0, STRAIN_SD)
    options: dict[str, Any] = {name: getattr(variant, name) for name in Variant._fields[1:5]}
    options |= {"related": variant.related, "overlap": OVERLAP, "conservation": CONSERVATION}
    gap_cost = GAP_COST if variant.ordered else None
    with mock.patch.object(defaults, "loose_pairs", return_value=(variant.loose, LOOSE_NOISE)):
        model = molecule_matching.build(a, b, gap_cost=gap_cost, priors=priors, **options)
    held = {"rotation": np.eye(size), "translation": np.zeros(size)}
    return pm.do(model, {variant.fixed: held[variant.fixed]}) if variant.fixed else model


def all_matchings(
    rows: int, columns: int, ordered: bool, gap_cost: float, known: Any, by_count: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The matchings with the ``known`` pairs (row, column), and their prior probabilities."""
    matchings, weights = [], []
    for matching in itertools.product(range(-1, columns), repeat=rows):
        pairs = [(i, j) for i, j in enumerate(matching) if j >= 0]
        steps = [(k - i, m - j) for (i, j), (k, m) in itertools.pairwise(pairs)]
        if len({j for _, j in pairs}) < len(pairs) or not set(known) <= set(pairs):
            continue
        if not ordered or all(step[1] > 0 for step in steps):
            matchings.append(matching)
            weights.append(np.exp(-gap_cost * sum(step != (1, 1) for step in steps)))
    counts = (np.array(matchings) >= 0).sum(axis=1)
    prior = by_count[counts] * weights / np.bincount(counts, weights)[counts]
    return np.array(matchings), prior / prior.sum()


def _indicators(matchings: np.ndarray) -> np.ndarray:
    """Whether each matching holds each of the 20 pairs, and has each number of pairs."""
    pairs = (matchings[..., None] == np.arange(5)).reshape(len(matchings), -1)
    return np.hstack([pairs, pairs.sum(axis=1, keepdims=True) == np.arange(5)]).astype(float)


def _fixed_odds(variant: Variant) -> np.ndarray:
    """Each pair's odds from its kinds, over the background density of its observed point."""
    a, _ = points(variant)
    centres, factor, follows, step = defaults.background(a, variant.ordered)
    density = np.mean([stats.multivariate_normal(c, factor @ factor.T).pdf(a) for c in centres], 0)
    density[1:] = (1 - follows) * density[1:] + follows * stats.norm.pdf(a[1:], a[:-1], step).prod(
        1
    )
    observed, source = map(np.array, KINDS)
    frequency = (observed[:, None] == np.append(observed, source)).mean(axis=1)
    return (1 - CONSERVATION + CONSERVATION * (source[:, None] == observed) / frequency) / density


def _ambient(variant: Variant, pairs: np.ndarray, uniforms: np.ndarray) -> tuple[Any, Any]:
    """Likelihoods (integration point, matching), and each point's log noise and first shift."""
    (a, b), size, normals = points(variant), variant.dimension, stats.norm.ppf(uniforms[:, 3:])
    u, angles = uniforms[:, 0], 2 * np.pi * uniforms[:, 1:3].T
    if size == 2:
        turn = Rotation.from_euler("z", angles[0, :, None]).as_matrix()[:, :2, :2]
    else:
        halves = [
            np.sqrt(r) * f(t)
            for r, t in zip((u, 1 - u), angles, strict=True)
            for f in (np.sin, np.cos)
        ]
        turn = Rotation.from_quat(np.transpose(halves)).as_matrix()
    if variant.fixed == "rotation":
        turn = np.broadcast_to(np.eye(size), turn.shape)
    tilt, noise = np.exp(FISHER * np.einsum("nii->n", turn)), NOISE[0] + NOISE[1] * normals[:, 0]
    shift = SHIFT_SD * normals[:, 1 : size + 1] * (variant.fixed != "translation")
    if variant.transform != "rigid":
        turn = turn * np.exp(SCALE[0] + SCALE[1] * normals[:, 4, None, None])
    if variant.transform == "affine":
        turn = turn @ (np.eye(2) + STRAIN_SD * np.tensordot(normals[:, 5:], strain_basis(2), 1))
    moved = (b - b.mean(axis=0)) @ turn.mT + shift[:, None]
    squares = ((moved[:, :, None] - a) ** 2).sum(axis=-1).reshape(len(moved), -1)

    def gaussian(sd: Any) -> np.ndarray:
        return np.exp(-squares / (2 * sd**2)) / (2 * np.pi * sd**2) ** (size / 2)

    density = (1 - variant.loose) * gaussian(np.exp(noise)[:, None])
    density += variant.loose * gaussian(LOOSE_NOISE)
    likelihood = tilt[:, None] * np.exp(np.log(density + 1e-300) @ pairs.T)
    return likelihood, np.column_stack([noise, shift[:, 0]])


def _quotient(variant: Variant, matchings: np.ndarray, uniforms: np.ndarray) -> tuple[Any, Any]:
    (a, b), size = points(variant), variant.dimension
    noise = NOISE[0] + NOISE[1] * stats.norm.ppf(uniforms[:256, 0])
    reach = np.sqrt(a.var(axis=0).mean() + b.var(axis=0).mean())
    volume = np.exp(log_pose_volume(b, reach, defaults.BLUR * spacing(a, b)))
    likelihood = np.zeros((len(noise), len(matchings)))
    for column, matching in zip(likelihood.T, matchings, strict=True):
        x, y = b[matching >= 0], a[matching[matching >= 0]]
        column[:] = not len(x)
        if len(x) >= size:
            x, y = x - x.mean(axis=0), y - y.mean(axis=0)
            values = np.linalg.svdvals(x.T @ y)
            values[-1] *= np.sign(np.linalg.det(x.T @ y))
            squares, freedom = (x**2 + y**2).sum() - 2 * values.sum(), x.size - 3 * (size - 1)
            column[:] = np.exp(-0.5 * squares * np.exp(-2 * noise) - freedom * noise)
            column /= (2 * np.pi) ** (freedom / 2) * volume
    return likelihood, noise[:, None]


def enumerate_posterior(variant: Variant, power: int) -> tuple[np.ndarray, np.ndarray]:
    """The means of the indicators, the log noise and any shift; and their standard errors."""
    by_count = stats.binom.pmf(range(5), 4, OVERLAP)
    by_count = np.append(1 - variant.related, variant.related * by_count[1:] / by_count[1:].sum())
    known, gap_cost = [pair[::-1] for pair in variant.known], GAP_COST * variant.ordered
    matchings, prior = all_matchings(4, 5, variant.ordered, gap_cost, known, by_count)
    indicators = _indicators(matchings)
    prior *= np.exp(indicators[:, :20] @ np.log(_fixed_odds(variant)).ravel())
    totals = []
    for repeat in range(REPEATS):
        total = 0.0
        for part in np.split(
            stats.qmc.Sobol(10, rng=repeat).random_base2(power), 2 ** (power - 12)
        ):
            if variant.space == "quotient":
                likelihood, values = _quotient(variant, matchings, part)
            else:
                likelihood, values = _ambient(variant, indicators[:, :20], part)
            masses = likelihood.sum(axis=0) * prior
            total += np.hstack([masses @ indicators, likelihood @ prior @ values, masses.sum()])
            if variant.space == "quotient":
                break
        totals.append(total[:-1] / total[-1])
    return np.mean(totals, axis=0), np.std(totals, axis=0, ddof=1) / REPEATS**0.5


def sample_posterior(variant: Variant, draws: int, seed: int = 1) -> tuple[np.ndarray, np.ndarray]:
    """The same from the sampler, with errors by batch means."""
    model = model_of(variant)
    if variant.general:
        with model:
            step = sz.steps.MatchingMetropolis([model["matching"]])
            others = pm.Metropolis([rv for rv in model.free_RVs if rv.name != "matching"])
        options = {
            "chains": 1,
            "random_seed": seed,
            "quiet": True,
            "var_names": ["matching", "noise", "translation"],
        }
        run = pm.sample(
            draws, step=[step, others], model=model, compute_convergence_checks=False, **options
        )
        drawn = {name: values.values[0] for name, values in run["posterior"].items()}
        drawn["noise_log__"] = np.log(drawn["noise"])
    else:
        step = Chains(model).start(seed)
        modes = step.modes._replace(jump_rate=variant.jumps)
        if variant.narrow_band:
            modes.band[1:] = [0, 1, 1, 3], [2, 2, 4, 4]
            modes = modes._replace(unbanded_rate=0.3)
        step.modes, step.sweeps = modes, 1
        drawn = step.advance(draws, warming_up=False)
    values = [_indicators(drawn["matching"]), drawn["noise_log__"][:, None]]
    if variant.space == "ambient":
        values.append(drawn.get("translation", np.zeros((draws, 1)))[:, :1])
    batches = np.hstack(values).reshape(40, draws // 40, -1).mean(axis=1)
    return batches.mean(axis=0), batches.std(axis=0, ddof=1) / 40**0.5


def compare(variant: Variant, draws: int, power: int) -> tuple[float, float]:
    """The largest error of any probability, and of any mean in standard errors."""
    exact, exact_error = enumerate_posterior(variant, power)
    found, error = sample_posterior(variant, draws)
    # A rare event comes in a few visits of up to some 40 sweeps, and batches may show none.
    variance = np.abs(exact * (1 - exact))
    error = np.maximum(error, np.sqrt(variance * np.where(variance < 0.005, 40, 1) / draws))
    scaled = np.abs(found - exact) / (np.hypot(error, exact_error) + 1e-12)
    return np.abs(found - exact)[:25].max(), scaled.max()


def main() -> None:
    table = Table("Variant", "Sweeps", "Largest error of a probability", "In standard errors")
    for name, variant in VARIANTS.items():
        draws = 4000 if variant.general else 100_000
        error, scaled = compare(variant, draws, 14)
        table.row(name, f"{draws:,}", f"{error:.4f}", f"{scaled:.1f}")


if __name__ == "__main__":
    main()
