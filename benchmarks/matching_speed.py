"""Efficiency against the paper's moves, time against TM-align, and the command at scale.

python -m benchmarks.matching_speed [FOLDER]
"""

import itertools
import tempfile
import time
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import numpy as np
import pymc.sampling.mcmc
from scipy.spatial.transform import Rotation

import shapezoo as sz
from shapezoo.data.molecules import load_molecule, molecule_path
from shapezoo.inference.mixing import mixing
from shapezoo.models import molecule_matching
from shapezoo.models.molecule_matching import defaults
from shapezoo.steps.matching.state import NOISE

from . import matching_baseline
from .commands import run_command
from .efficiency import SEEDS, Efficiency
from .matching_runs import Chains
from .matching_sets import outside_folder, proteins, tm_align
from .table import Table

BASELINE_MOVES, BASELINE_DRAWS = (150, 600), 8000


class Run(NamedTuple):
    matchings: np.ndarray  # (chain, draw, row)
    noise: np.ndarray
    seconds: float
    whole_seconds: float = 0.0

    def efficiency(self, pairs: np.ndarray | None = None) -> Efficiency:
        """In the count and the noise; or in whether each of ``pairs`` (row, column) is held."""
        draws = np.dstack([(self.matchings >= 0).sum(axis=2), self.noise])
        if pairs is not None:
            draws = self.matchings[..., pairs[:, 0]] == pairs[:, 1]
        if not (draws != draws[0, 0]).any(axis=(0, 1)).all():
            return Efficiency(0.0, np.inf)
        rhat, bulk, _ = mixing(draws).T
        return Efficiency(bulk.min() / self.seconds, rhat.max())

    def uncertain_pairs(self) -> np.ndarray:
        shares = [(self.matchings == j).mean(axis=(0, 1)) for j in range(self.matchings.max() + 1)]
        return np.argwhere(abs(np.transpose(shares) - 0.5) < 0.4)


def tuned(model, seed: int) -> Run:
    """The CPU seconds cover the chains' searches and warm-up, and any runs that were too short."""
    spent, original = [], pymc.sampling.mcmc._sample_many

    def timed(**arguments):
        started = time.process_time()
        original(**arguments)
        spent.append(time.process_time() - started)

    started = time.process_time()
    with mock.patch.object(pymc.sampling.mcmc, "_sample_many", timed):
        idata = sz.sample(model, cores=1, random_seed=seed, progressbar=False)
    whole, posterior = time.process_time() - started, idata["posterior"]
    seconds = sum(spent) if sz.diagnose(idata).converged else np.inf
    return Run(posterior["matching"].values, posterior["noise"].values, seconds, whole)


def baseline(chains: Chains, guided: bool, moves: int, seed: int, cold: bool = False) -> Run:
    """Its chains start in the posterior, for free; or ``cold``, from the prior, with a warm-up."""
    draws, seconds = [], 0.0
    for chain in range(4):
        step = chains.start(4 * seed + chain)
        given = step.problem, step.prior, step.state, guided, moves
        matching_baseline.run(*given, 1, step.rng)
        if cold:
            logits = defaults.count_logits(len(step.state.matching), None, 1.0, fold=True)
            step.state.matching[:] = step.reading.matchings.draw(logits, step.rng)
            step.state.pose[NOISE] = np.log(10.0)
        started = time.process_time()
        matching_baseline.run(*given, cold * BASELINE_DRAWS // 4, step.rng)
        draws.append(matching_baseline.run(*given, BASELINE_DRAWS, step.rng))
        seconds += time.process_time() - started
    return Run(*map(np.array, zip(*draws, strict=True)), seconds)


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


def against_peers() -> None:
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
    headers = "Count and noise: ESS a second", "Our lead", "Worst pair: ESS a second", "Its R-hat"
    table = Table("Chains", "Sampler", "Mean count", *headers)
    for name in list(pairs)[:3]:
        chains, samplers = Chains(models[name]), {"tuned": runs[name]}
        for sampler, guided in {
            "the paper's moves": False,
            "those, guided by the order": True,
        }.items():
            moves = max(
                BASELINE_MOVES, key=lambda moves: baseline(chains, guided, moves, 0).efficiency()
            )
            samplers[sampler] = [baseline(chains, guided, moves, seed) for seed in SEEDS]
        samplers["the paper's, from the prior"] = [
            baseline(chains, False, 600, seed, cold=True) for seed in SEEDS
        ]
        ours = np.median([run.efficiency().earned for run in runs[name]])
        uncertain = runs[name][0].uncertain_pairs()
        for sampler, results in samplers.items():
            # A baseline is credited even where its chains disagree.
            speed = np.median([run.efficiency().ess_per_second for run in results])
            worst, rhat = np.median([run.efficiency(uncertain) for run in results], axis=0)
            count = np.mean([(run.matchings >= 0).sum(axis=2).mean() for run in results])
            figures = f"{speed:,.0f}", f"{ours / speed:.1f}", f"{worst:,.0f}", f"{rhat:.3f}"
            table.row(name, sampler, f"{count:.1f}", *figures)


def commands() -> None:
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
    against_peers()
    print()
    commands()
