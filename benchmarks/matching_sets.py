"""Simulated pairs of point sets with known matches, and the real proteins, for the benchmarks."""

import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import xarray as xr
from scipy.spatial.transform import Rotation

from shapezoo.data.molecules import load_molecule, read_molecule

SPACING = 3.8
DISTANT_GLOBINS = ("d1asha_", "d1ecaa_", "d1mbaa_", "d1or4a_", "d2gdma_")
# File, fold.
OTHER_FOLDS = {
    "1il6.pdb": "cytokine",
    "1pgr_A.pdb": "cytokine",
    "1k6p.pdb": "protease",
    "1orc.pdb": "Cro",
    "1lzh.pdb.gz": "lysozyme",
    "pdb1gdr.ent": "resolvase",
}


class Planted(NamedTuple):
    a: np.ndarray
    b: np.ndarray
    truth: np.ndarray
    """Whether each pair (point of a, point of b) is a true match."""


def cloud(count: int, rng: np.random.Generator, shape: str = "ball") -> np.ndarray:
    """Simulated points whose median distance to the nearest other is about ``SPACING``.

    They are uniform in a "ball" or a "cube", "gaussian", or "packed" in a ball as atoms are.
    """
    pool = rng.normal(size=(200 * count, 3))
    if shape == "cube":
        pool = rng.random(pool.shape)
    elif shape != "gaussian":
        pool *= (np.cbrt(rng.random(len(pool))) / np.linalg.norm(pool, axis=1))[:, None]
    points = pool[:count]
    if shape == "packed":
        points = pool[:1]
        for point in pool:
            if np.linalg.norm(points - point, axis=1).min() > 1.2 / np.cbrt(count):
                points = np.vstack([points, point])
            if len(points) == count:
                break
    distances = np.linalg.norm(points[:, None] - points, axis=2)
    return points * SPACING / np.median(np.sort(distances, axis=1)[:, 1])


def moved(points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return Rotation.random(rng=rng).apply(points) + rng.normal(0, 20, 3)


def planted(
    seed: int, sizes: tuple[int, int] = (40, 63), shared: int = 30, noise: float = 0.7, shape="ball"
) -> Planted:
    """Simulated sets in one region, of which ``shared`` points are noisy copies."""
    rng = np.random.default_rng(seed)
    b = cloud(sizes[1], rng, shape)
    others = cloud(sizes[1], rng, shape)[: sizes[0] - shared]
    a = np.vstack([b[:shared] + rng.normal(0, noise, (shared, 3)), others])
    truth = np.eye(*sizes, dtype=bool) & (np.arange(sizes[1]) < shared)
    rows, columns = (rng.permutation(size) for size in sizes)
    return Planted(moved(a, rng)[rows], b[columns], truth[rows][:, columns])


def gels(seed: int, decoys: int = 25, margin: float = 0.0) -> Planted:
    """The two real gels, each with simulated decoys in its spots' box, widened by ``margin``."""
    rng, sets = np.random.default_rng(seed), []
    for name in ("gel_1", "gel_2"):
        spots = load_molecule(name).values
        low, extent = spots.min(axis=0), np.ptp(spots, axis=0)
        sets.append(
            np.vstack([spots, low + extent * rng.uniform(-margin, 1 + margin, (decoys, 2))])
        )
    return Planted(*sets, np.diag(np.arange(10 + decoys) < 10))


def outside_folder() -> Path | None:
    """The command's optional argument: a folder with the files named above."""
    return Path(sys.argv[1]) if len(sys.argv) > 1 else None


def proteins(folder: Path | None) -> dict[str, tuple[xr.DataArray, str]]:
    """Chains by name, with their folds: the bundled, tmtools's, and the folder's."""
    import tmtools

    carried = Path(tmtools.__file__).parent / "data"
    found = {f"2gtl_{chain}": (load_molecule(f"2gtl_{chain}"), "globin") for chain in "ABCD"}
    found |= {f"2gtl_{c}": (read_molecule(carried / "2gtl.pdb", c), "linker") for c in "MN"}
    found["7ok9_A"] = read_molecule(carried / "7ok9.pdb", "A"), "transpeptidase"
    if folder:
        files = {f"{name}.pdb": "globin" for name in DISTANT_GLOBINS} | OTHER_FOLDS
        for file, fold in files.items():
            found[file.partition(".")[0]] = read_molecule(folder / file), fold
    return found


def tm_align(a: xr.DataArray, b: xr.DataArray):
    import tmtools

    return tmtools.tm_align(a.values, b.values, *("".join(one["kind"].values) for one in (a, b)))


def close_pairs(a: xr.DataArray, b: xr.DataArray) -> np.ndarray:
    """The positions (pair, 2) of TM-align's pairs that it puts closer than 5 angstroms."""
    result = tm_align(a, b)
    present = np.array([list(result.seqxA), list(result.seqyA)]) != "-"
    pairs = (present.cumsum(axis=1) - 1).T[present.all(axis=0)]
    gaps = (a.values @ result.u.T + result.t)[pairs[:, 0]] - b.values[pairs[:, 1]]
    return pairs[np.linalg.norm(gaps, axis=1) < 5]
