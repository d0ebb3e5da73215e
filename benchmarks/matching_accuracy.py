"""False alarms, calibration, and agreement with TM-align.

python -m benchmarks.matching_accuracy [FOLDER]
"""

import itertools

import numpy as np

from shapezoo.models import molecule_matching

from .matching_runs import Chains
from .matching_sets import DISTANT_GLOBINS, close_pairs, cloud, outside_folder, planted, proteins
from .table import Table

EDGES = (0.02, 0.1, 0.3, 0.5, 0.7, 0.9, 0.98, 1.0)


def fit(a, b, chains: int = 1, draws: int = 500, **options) -> tuple[np.ndarray, float]:
    """The match probabilities, and the evidence."""
    runs = Chains(molecule_matching.build(a, b, **options))
    matchings = runs.matchings(range(chains), draws)
    return runs.probabilities(matchings), (matchings >= 0).any(axis=2).mean()


def unrelated_clouds() -> None:
    table = Table("Unrelated clouds of 40 and 63", "Called related", "Median evidence", "Largest")
    for shape in ("ball", "cube", "gaussian", "packed"):
        generators = map(np.random.default_rng, range(1000, 1025))
        evidence = [
            fit(cloud(40, rng, shape), cloud(63, rng, shape), 2, 300)[1] for rng in generators
        ]
        called = f"{np.sum(np.array(evidence) > 0.5)} of {len(evidence)}"
        table.row(shape, called, f"{np.median(evidence):.2f}", f"{max(evidence):.2f}")


def calibration() -> None:
    sets = [planted(seed) for seed in range(1000, 1100)]
    truth = np.array([one.truth for one in sets])
    found = np.array([fit(one.a, one.b)[0] for one in sets])
    table = Table("Probability", "Pairs", "Their mean probability", "Share true")
    for low, high in itertools.pairwise(EDGES):
        inside = (low < found) & (found <= high)
        means = (f"{values[inside].mean():.3f}" for values in (found, truth))
        table.row(f"{low} to {high}", inside.sum(), *means)


def real_proteins() -> None:
    chains = proteins(outside_folder())
    groups: dict[str, list[tuple[int, int, int]]] = {}
    unrelated = {}
    for (x, (a, fold)), (y, (b, other_fold)) in itertools.combinations(chains.items(), 2):
        if fold != other_fold:
            unrelated[x, y] = fit(a, b, 2, 100)[1]
            continue
        probable, close = fit(a, b, 4, 300)[0] > 0.5, close_pairs(a, b)
        if fold == "globin":
            distant = (x in DISTANT_GLOBINS) + (y in DISTANT_GLOBINS)
            fold = ("globins of 2GTL", "2GTL against distant globins", "distant globins")[distant]
        groups.setdefault(fold, []).append((probable[*close.T].sum(), len(close), probable.sum()))
    table = Table(
        "Proteins", "Pairs of chains", "TM-align's close pairs", "Recovered", "Least", "Our pairs"
    )
    for name, rows in groups.items():
        found, close, ours = np.transpose(rows)
        shares = f"{found.sum() / close.sum():.1%}", f"{(found / close).min():.1%}"
        table.row(name, len(rows), close.sum(), *shares, ours.sum())
    print()
    table = Table("Different folds", "Called related", "Which")
    helical = {"globin", "cytokine"}
    for name, pairs in {
        "all": list(unrelated),
        "cytokine against globin": [
            key for key in unrelated if {chains[x][1] for x in key} == helical
        ],
    }.items():
        called = [" and ".join(pair) for pair in pairs if unrelated[pair] > 0.5]
        table.row(name, f"{len(called)} of {len(pairs)}", "; ".join(called))


if __name__ == "__main__":
    for study in (real_proteins, unrelated_clouds, calibration):
        study()
        print()
