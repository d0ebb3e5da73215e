"""``procrustes`` against ``procGPA`` of the R package shapes (Debian's r-cran-shapes)."""

import os
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from scipy.stats import special_ortho_group
from threadpoolctl import threadpool_limits

from shapezoo.geometry import Procrustes, procrustes

from .efficiency import SEEDS
from .table import Table

SIZE, LARGE = (1000, 30, 3), (10_000, 100, 3)
REPEATS = 3
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "RGL_USE_NULL": "true"}
PEER = """
suppressMessages(library(shapes))
given <- commandArgs(trailingOnly = TRUE)
size <- as.integer(given[3:5])
x <- aperm(array(readBin(given[1], "double", prod(size)), rev(size)), c(2, 1, 3))
seconds <- Inf
for (i in seq_len(as.integer(given[2]))) {
  seconds <- min(seconds, sum(system.time(fit <- procGPA(x))[1:2]))
}
cat(sprintf("%.12g", c(seconds, fit$rho)))
"""


def simulate(seed: int, size: tuple[int, int, int]) -> np.ndarray:
    rng, (count, _, dimension) = np.random.default_rng(seed), size
    shapes = rng.normal(size=size[1:]) + 0.1 * rng.normal(size=size)
    shapes = shapes @ special_ortho_group.rvs(dimension, count, random_state=rng)
    return shapes * rng.uniform(0.5, 2, (count, 1, 1)) + rng.normal(size=(count, 1, dimension))


def ours(shapes: np.ndarray) -> tuple[float, Procrustes]:
    seconds = []
    with threadpool_limits(1):
        for _ in range(REPEATS):
            started = time.process_time()
            result = procrustes(shapes)
            seconds.append(time.process_time() - started)
    return min(seconds), result


def theirs(shapes: np.ndarray) -> tuple[float, np.ndarray]:
    """CPU seconds inside ``procGPA`` with its defaults, and its distances to the mean."""
    with tempfile.TemporaryDirectory() as folder:
        data, script = Path(folder, "shapes.bin"), Path(folder, "peer.R")
        shapes.tofile(data)
        script.write_text(PEER)
        command = ["Rscript", *map(str, (script, data, REPEATS, *shapes.shape))]
        output = subprocess.check_output(command, env=os.environ | ONE_THREAD, text=True)
    seconds, *distances = map(float, output.split())
    return seconds, np.array(distances)


def main() -> None:
    table = Table("Seed", "shapezoo (s)", "R shapes (s)", "Ratio", "Largest gap in distance")
    for seed in SEEDS:
        shapes = simulate(seed, SIZE)
        (seconds, result), (peer_seconds, distances) = ours(shapes), theirs(shapes)
        gap = np.abs(result.distances.values - distances).max()
        ratio = f"{peer_seconds / seconds:.0f}"
        table.row(seed, f"{seconds:.4f}", f"{peer_seconds:.2f}", ratio, f"{gap:.0e}")
        if gap > 1e-5:
            raise SystemExit("The two disagree, so the ratio means nothing.")
    print(f"\nshapezoo on {LARGE}: {ours(simulate(SEEDS[0], LARGE))[0]:.2f} s.")


if __name__ == "__main__":
    main()
