"""Efficiency against the paper's moves, time against TM-align, and the command at scale.

python -m benchmarks.matching_speed [FOLDER]
"""

import itertools
import tempfile
import time
from pathlib import Path
from unittest import mock

import numpy as np
import pymc.sampling.mcmc
from scipy.spatial.transform import Rotation

import shapezoo as sz
from shapezoo.data.molecules import load_molecule, molecule_path
from shapezoo.inference.mixing import mixing
from shapezoo.models import molecule_matching

from . import matching_baseline
from .commands import run_command
from .efficiency import SEEDS, Efficiency
from .matching_runs import Chains
from .matching_sets import outside_folder, proteins, tm_align
from .table import Table

BASELINE_MOVES, BASELINE_MOVES_A_DRAW = (150, 600, 2400), 20_000


def efficiency(draws: np.ndarray, seconds: float) -> Efficiency:
    rhat, bulk, _ = mixing(draws).T
    return Efficiency(bulk.min() / seconds, rhat.max())


def tuned(model, seed: int) -> tuple[Efficiency, float, float, float]:
    """The efficiency, the mean count, and CPU seconds: in the chains, and in all of ``sample``.

    The chains' time covers their searches and warm-up, and any runs that proved too short.
    """
    spent, original = [], pymc.sampling.mcmc._sample_many

    def timed(**arguments):
        started = time.process_time()
        original(**arguments)
        spent.append(time.process_time() - started)

    started = time.process_time()
    with mock.patch.object(pymc.sampling.mcmc, "_sample_many", timed):
        idata = sz.sample(model, cores=1, random_seed=seed, progressbar=False)
    whole, posterior = time.process_time() - started, idata["posterior"]
    counts = (posterior["matching"].values >= 0).sum(axis=2)
    found = efficiency(np.dstack([counts, posterior["noise"].values]), sum(spent))
    return found, counts.mean(), sum(spent) if sz.diagnose(idata).converged else np.inf, whole


def baseline(chains: Chains, moves: int, seed: int) -> tuple[Efficiency, float]:
    """The efficiency and the mean count. Chains start in the posterior, for free."""
    draws, seconds = [], 0.0
    sweeps = max(BASELINE_MOVES_A_DRAW // (moves + 200), 1)
    for chain in range(4):
        step = chains.start(4 * seed + chain)
        given = step.problem, step.prior, step.state, moves
        matching_baseline.run(*given, 1, 1, step.rng)
        started = time.process_time()
        draws.append(matching_baseline.run(*given, sweeps, 1000, step.rng))
        seconds += time.process_time() - started
    return efficiency(np.array(draws), seconds), np.mean(draws, axis=(0, 1))[0]


def seconds_of_tm_align(a, b) -> float:
    started = time.process_time()
    for _ in range(10):
        tm_align(a, b)
    return (time.process_time() - started) / 10


def write_long_chains(folder: Path) -> list[str]:
    """Two simulated chains of 1,000 residues, each of seven real globins, in like arrangements."""
    rng = np.random.default_rng(0)
    globins = [load_molecule(f"2gtl_{chain}") for chain in "ABCD"]
    on_first = [globins[0].values]
    for globin in globins[1:]:
        fit = tm_align(globin, globins[0])
        on_first.append(globin.values @ fit.u.T + fit.t)
    centre, turns = on_first[0].mean(axis=0), Rotation.random(8, rng=rng)
    places = 32.0 * np.array(list(itertools.product((0, 1), repeat=3)))
    for side in range(2):
        parts = [turns[k].apply(on_first[(k + side) % 4] - centre) + places[k] for k in range(8)]
        points = Rotation.random(rng=rng).apply(np.vstack(parts)[:1000])
        lines = [
            f"ATOM  {n:5d}  CA  ALA A{n:4d}    {x:8.3f}{y:8.3f}{z:8.3f}  1.00  0.00           C"
            for n, (x, y, z) in enumerate(points, start=1)
        ]
        (folder / f"long_{side}.pdb").write_text("\n".join(lines))
    return [str(folder / f"long_{side}.pdb") for side in range(2)]


def main() -> None:
    found = proteins(outside_folder())
    names = ("2gtl_A", "2gtl_B"), ("d1asha_", "d1ecaa_"), ("d1asha_", "d2gdma_"), ("1pgr_A", "1il6")
    pairs = {
        " and ".join(pair): [found[name][0] for name in pair] for pair in names if pair[0] in found
    }
    models = {name: molecule_matching.build(*pair) for name, pair in pairs.items()}
    tuned(next(iter(models.values())), 0)
    runs = {name: [tuned(model, seed) for seed in SEEDS] for name, model in models.items()}
    table = Table("Chains", "TM-align", "Our chains", "Ratio", "All of `sz.sample`", "Ratio")
    for name, pair in pairs.items():
        peer, times = seconds_of_tm_align(*pair), np.median([run[2:] for run in runs[name]], axis=0)
        table.row(
            name, f"{peer:.3f}", *(text for t in times for text in (f"{t:.2f}", f"{t / peer:.0f}"))
        )

    print()
    table = Table("Chains", "Sampler", "ESS a second", "Largest R-hat", "Mean count", "Our lead")
    for name in list(pairs)[:2]:
        chains = Chains(models[name])
        tries = {moves: baseline(chains, moves, 0)[0].ess_per_second for moves in BASELINE_MOVES}
        moves = max(tries, key=tries.get)
        ours = np.median([run[0].earned for run in runs[name]])
        for sampler, results in {
            "tuned": runs[name],
            f"the paper's, {moves} moves a pose": [baseline(chains, moves, seed) for seed in SEEDS],
        }.items():
            # The baseline is credited even where its chains disagree.
            speed, rhat = np.transpose([result[0] for result in results])
            count, speed = np.mean([result[1] for result in results]), np.median(speed)
            figures = f"{speed:,.0f}", f"{rhat.max():.3f}", f"{count:.1f}", f"{ours / speed:.1f}"
            table.row(name, sampler, *figures)

    print()
    table = Table("Command", "Seconds", "Peak GB", "Converged")
    with tempfile.TemporaryDirectory() as folder:
        caches = {
            "NUMBA_CACHE_DIR": f"{folder}/numba",
            "PYTENSOR_FLAGS": f"base_compiledir={folder}",
        }
        a, b, c = (str(molecule_path(f"2gtl_{chain}")) for chain in "ABC")
        for name, files in {
            "Two globins, cold caches": [a, b],
            "The same again": [a, b],
            "Two others": [b, c],
            "Two simulated chains of 1,000 residues": write_long_chains(Path(folder)),
        }.items():
            seconds, peak, status = run_command(["match", *files, "-o", f"{folder}/out"], caches)
            table.row(name, f"{seconds:.0f}", f"{peak:.2f}", "yes" if status == 0 else "no")


if __name__ == "__main__":
    main()
