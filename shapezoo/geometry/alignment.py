"""Least-squares fits between landmark configurations, on plain arrays."""

import numpy as np
from numpy.typing import NDArray

TOLERANCE, MOST_ITERATIONS = 1e-11, 1000

Array = NDArray[np.float64]


def best_rotations(shapes: Array, target: Array, reflect: bool = False) -> Array:
    """The R for which each centred ``shape @ R`` is closest to ``target``: (..., m, m)."""
    left, _, right = np.linalg.svd(shapes.mT @ target)
    if not reflect:
        left[..., -1] *= np.sign(np.linalg.det(left @ right))[..., None]
    return left @ right


def fitted(shapes: Array, targets: Array, used: NDArray[np.bool_], reflect: bool = False) -> Array:
    """``shapes`` moved, turned and resized to match ``targets`` at the ``used`` landmarks.

    ``used`` is (specimen, landmark); either of the others may be a single configuration. The fit
    takes the target's centroid size, since least squares would shrink a poor match to a point.
    """
    mask = used[..., None]

    def centre(points: Array) -> Array:
        return used[:, None] @ np.where(mask, points, 0) / mask.sum(axis=1, keepdims=True)

    shapes, middle = shapes - centre(shapes), centre(targets)
    source, target = np.where(mask, shapes, 0), np.where(mask, targets - middle, 0)
    ratio = np.sqrt(
        np.einsum("ikm,ikm->i", target, target) / np.einsum("ikm,ikm->i", source, source)
    )
    return shapes @ (ratio[:, None, None] * best_rotations(source, target, reflect)) + middle


def observed_mean(values: Array, reflect: bool = False) -> Array:
    """The mean shape, of unit size, with each landmark averaged over the specimens that have it."""
    seen, dimension = np.isfinite(values).all(axis=2), values.shape[2]
    if not seen.any(axis=0).all():
        raise ValueError(f"landmark {seen.any(axis=0).argmin() + 1} is missing in every specimen")
    values = np.where(seen[..., None], values, np.nan)
    mean = values[seen.sum(axis=1).argmax()]
    for _ in range(MOST_ITERATIONS):
        # The first specimen may have gaps too: those that overlap it enough fill them in.
        shared, previous = seen & ~np.isnan(mean[:, 0]), mean
        usable = can_be_fitted(values, shared)
        fits = fitted(values[usable], mean, shared[usable], reflect)
        counts = seen[usable].sum(axis=0)
        mean = np.nansum(fits, axis=0) / np.where(counts, counts, np.nan)[:, None]
        if np.isnan(mean).any() and np.isnan(mean).sum() >= np.isnan(previous).sum():
            raise ValueError(
                f"the specimens fall into groups that share under {dimension} landmarks"
            )
        mean -= np.nanmean(mean, axis=0)
        mean /= np.sqrt(np.nansum(mean**2))
        mean = mean if np.isnan(previous).any() else mean @ best_rotations(mean, previous)
        if np.linalg.norm(mean - previous) <= TOLERANCE:
            break
    return mean


def can_be_fitted(values: Array, used: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Which specimens have enough landmarks, not all at one point, to fix a pose."""
    first = values[np.arange(len(values)), used.argmax(axis=1)]
    is_spread = ((values != first[:, None]) & used[..., None]).any(axis=(1, 2))
    return is_spread & (used.sum(axis=1) >= values.shape[2])


def completed(values: Array, reflect: bool = False) -> Array:
    """Fill in missing landmarks from the mean shape, fitted to each specimen's observed ones.

    ``values`` is (specimen, landmark, coordinate), with NaN for missing. Observed landmarks are
    returned as they are. The specimens' order, poses and sizes do not matter.
    """
    values = np.array(values, dtype=float)
    seen = np.isfinite(values).all(axis=2)
    if seen.all():
        return values
    if not (usable := can_be_fitted(values, seen)).all():
        raise ValueError(
            f"specimen {usable.argmin() + 1} of {len(values)} has too few landmarks to place the "
            f"missing ones: it needs {values.shape[2]} distinct points"
        )
    fits = fitted(observed_mean(values, reflect), values, seen, reflect)
    return np.where(seen[..., None], values, fits)
