"""Do independent chains find the main mode? And symmetry, argument order, and the gels.

python -m benchmarks.matching_modes [FOLDER]
"""

import itertools

import numpy as np

import shapezoo as sz
from shapezoo.data.molecules import load_molecule
from shapezoo.models import molecule_matching

from .matching_runs import Chains
from .matching_sets import DISTANT_GLOBINS, gels, outside_folder, planted, proteins
from .table import Table

SEEDS = range(20)
QUIETLY = {"cores": 1, "progressbar": False}


def seeds_in_main_mode(a, b, truth: np.ndarray | None = None) -> int:
    """A chain is there if three quarters of the main pairs have over half its probability.

    The main pairs are the true ones, or else the probable ones over all chains.
    """
    chains = Chains(molecule_matching.build(a, b))
    matchings = chains.matchings(SEEDS, 300)
    found = np.array([chains.probabilities(chain) for chain in matchings])
    main = found.mean(axis=0) > 0.5 if truth is None else truth
    return int(((found[:, main] > 0.5).mean(axis=1) >= 0.75).sum()) if main.any() else 0


def symmetric_sets() -> dict[str, tuple[np.ndarray, int]]:
    """Ideal geometry, and the number of rotations that leave it unchanged."""
    angles, golden = np.arange(6) * np.pi / 3, (1 + 5**0.5) / 2
    ring = 1.39 * np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])
    signs = np.array(list(itertools.product((-1, 1), repeat=3)))
    corners = [(0, 1, 3 * golden), (1, 2 + golden, 2 * golden), (golden, 2, 2 * golden + 1)]
    cage = [np.roll(signs * corner, turn, axis=1) for corner in corners for turn in range(3)]
    return {
        "p-xylene": (np.vstack([ring, 2.08 * ring[[0, 3]]]), 4),
        "benzene": (ring, 12),
        "cubane": (0.78 * signs, 24),
        "C60": (0.71 * np.unique(np.vstack(cage) + 0.0, axis=0), 60),
    }


def main() -> None:
    table = Table("Sets", "Pairs of sets", "Seeds of 20 in the main mode: least", "Mean")
    chains = {name: chain for name, (chain, _) in proteins(outside_folder()).items()}
    steroids = [load_molecule(f"steroid_{number}") for number in (1, 7, 13, 21, 31)]
    groups = {
        f"Planted, {shape}": [planted(seed, shape=shape) for seed in range(10)]
        for shape in ("ball", "packed")
    }
    groups["Steroids"] = list(itertools.combinations(steroids, 2))
    for name, members in {
        "Globins of 2GTL": [f"2gtl_{chain}" for chain in "ABCD"],
        "Distant globins": DISTANT_GLOBINS,
        "G-CSF and interleukin-6": ("1pgr_A", "1il6"),
    }.items():
        if members[0] in chains:
            groups[name] = list(itertools.combinations([chains[one] for one in members], 2))
    for name, pairs in groups.items():
        counts = [seeds_in_main_mode(*pair) for pair in pairs]
        table.row(name, len(pairs), min(counts), f"{np.mean(counts):.1f}")

    print()
    table = Table("Shape", "Equal poses", "Found", "Weights times that number", "Converged")
    for name, (points, order) in symmetric_sets().items():
        noisy = points + np.random.default_rng(0).normal(0, 0.05, points.shape)
        idata = sz.sample(molecule_matching.build(points, noisy), random_seed=1, **QUIETLY)
        weights = order * molecule_matching.poses(idata)["weight"]
        spread = f"{weights.min():.2f} to {weights.max():.2f}"
        table.row(name, order, len(weights), spread, sz.diagnose(idata).converged)

    print()
    table = Table("Sets", "Largest change of a probability on swapping a and b")
    for name in ("Planted, ball", "Steroids", "Globins of 2GTL"):
        there, back = (
            molecule_matching.match_probabilities(
                sz.sample(molecule_matching.build(*pair), random_seed=1, **QUIETLY)
            ).values
            for pair in (groups[name][0][:2], groups[name][0][1::-1])
        )
        table.row(name, np.abs(there - back.T).max())

    print()
    headers = "Transform", "Decoys", "Pose 1 is right", "Called related"
    table = Table(*headers, "Median evidence", "Converged")
    for transform, decoys in (("affine", 25), ("affine", 15), ("affine", 0), ("rigid", 25)):
        rows = []
        for seed in range(10 if decoys else 1):
            model = molecule_matching.build(*gels(seed, decoys)[:2], transform=transform)
            idata = sz.sample(model, random_seed=seed, **QUIETLY)
            right = False
            if len(molecule_matching.poses(idata)):
                pairs = molecule_matching.best_match(idata, pose=1)
                right = len(pairs.query("point_a == point_b < 10")) >= 9
            evidence = molecule_matching.evidence_of_match(idata)
            rows.append((right, evidence > 0.5, evidence, sz.diagnose(idata).converged))
        right, related, evidence, converged = np.transpose(rows)
        counts = [f"{part.sum():.0f} of {len(rows)}" for part in (right, related, converged)]
        table.row(transform, decoys, *counts[:2], f"{np.median(evidence):.2f}", counts[2])


if __name__ == "__main__":
    main()
