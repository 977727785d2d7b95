"""The generated data of the SLASH paper's experiments.

Every generator returns `(X, y)`: shuffled float32 rows and their classes. As in the paper, values are whole numbers
from 0 to about `extent`, each ball draws its own deviation for each axis from the range `sigma`, and centres of
different clusters are at least `3 * sigma[1] * sqrt(n_features)` apart.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from slashclust.core.errors import InputError
from slashclust.core.validate import as_seed, whole_number

__all__ = ["make_bridged", "make_chains", "make_gaussians", "make_overlap", "make_uneven"]

Dataset = tuple[np.ndarray, np.ndarray]
Range = tuple[float, float]

_ATTEMPTS = 1000


def make_gaussians(
    n_samples: int | Sequence[int] = 10_000,
    n_clusters: int = 30,
    n_features: int = 100,
    *,
    extent: float = 1000,
    sigma: Range = (10, 30),
    random_state: Any = 0,
) -> Dataset:
    """Well-separated Gaussian clusters.

    Parameters
    ----------
    n_samples : int or sequence of int
        The number of rows, shared equally; or the size of each cluster, in which case `n_clusters` is not read.
    n_clusters, n_features : int
    extent : float
        The side of the cube that holds the centres.
    sigma : (float, float)
        The range of the standard deviations.
    random_state : int, RandomState or None

    Returns
    -------
    X : ndarray of shape (n_rows, n_features)
    y : ndarray of shape (n_rows,)
    """
    rng = np.random.default_rng(as_seed(random_state))
    sizes = _sizes(n_samples, n_clusters)
    centres = _walks(rng, len(sizes), 1, n_features, extent, sigma)
    return _balls(rng, centres, sizes, sigma)


def make_uneven(n_clusters: int = 50, n_features: int = 100, *, step: int = 100, **options: Any) -> Dataset:
    """Gaussian clusters of `step`, `2 * step`, ... rows. Other options are those of `make_gaussians`."""
    sizes = range(step, step * whole_number("n_clusters", n_clusters) + 1, whole_number("step", step))
    return make_gaussians(sizes, n_features=n_features, **options)


def make_chains(
    n_samples: int = 100_000,
    n_clusters: int = 50,
    n_features: int = 100,
    *,
    length: int = 20,
    extent: float = 10_000,
    sigma: Range = (150, 300),
    random_state: Any = 0,
) -> Dataset:
    """Twisting chains of `length` overlapping Gaussian balls, `sigma[0] * sqrt(n_features) / 3` apart.

    The other parameters are those of `make_gaussians`.
    """
    rng = np.random.default_rng(as_seed(random_state))
    centres = _walks(
        rng, whole_number("n_clusters", n_clusters), whole_number("length", length), n_features, extent, sigma
    )
    X, balls = _balls(rng, centres, _sizes(n_samples, len(centres)), sigma)
    return X, balls // length


def make_overlap(
    overlap: float = 50,
    n_samples: int = 5000,
    n_features: int = 100,
    *,
    sigma: Range = (10, 30),
    random_state: Any = 0,
) -> Dataset:
    """Two Gaussian clusters whose distance, along the first axis, is `overlap` percent short of the usual least.

    With the defaults, 75% leaves 7.5 of the largest deviations between the centres.
    The other parameters are those of `make_gaussians`.
    """
    if not 0 <= overlap <= 100:
        raise InputError(f"overlap is a percentage from 0 to 100, not {overlap!r}")
    rng = np.random.default_rng(as_seed(random_state))
    centres = np.repeat(_walks(rng, 1, 1, n_features, sigma[1] * 10 / 3, sigma), 2, axis=0)
    centres[1, 0] += np.floor(_separation(n_features, sigma) * (1 - overlap / 100))
    return _balls(rng, centres, _sizes(n_samples, 2), sigma)


def make_bridged(
    n_samples: int | Sequence[int] = 10_000,
    n_clusters: int = 30,
    n_features: int = 100,
    *,
    noise: float = 0.01,
    random_state: Any = 0,
    **options: Any,
) -> Dataset:
    """Gaussian clusters, plus `noise` times as many rows on bridges between each cluster and its nearest.

    A bridge row lies 18% to 82% of the way from a row of one cluster to a row of the other, and has the class of
    the nearer end. The other parameters are those of `make_gaussians`.
    """
    seed = as_seed(random_state)
    X, y = make_gaussians(n_samples, n_clusters, n_features, random_state=seed, **options)
    sizes = np.bincount(y)
    if len(sizes) < 2 or not noise >= 0:
        raise InputError("bridges need two or more clusters, and noise of 0 or more")
    rng = np.random.default_rng(seed)
    members, starts = np.argsort(y, kind="stable"), np.cumsum(sizes) - sizes
    centres = np.add.reduceat(X[members], starts) / sizes[:, None]
    nearest = np.argsort(cdist(centres, centres), axis=1)[:, 1]
    near = rng.integers(len(sizes), size=round(noise * len(X)))
    ends = [X[members[starts[side] + rng.integers(sizes[side])]] for side in (near, nearest[near])]
    weights = rng.uniform(0.18, 0.82, len(near))
    bridges = np.rint(ends[0] + weights[:, None] * (ends[1] - ends[0])).astype(np.float32)
    order = rng.permutation(len(X) + len(near))
    return np.vstack([X, bridges])[order], np.append(y, np.where(weights < 0.5, near, nearest[near]))[order]


def _sizes(n_samples: Any, count: int) -> np.ndarray:
    if np.ndim(n_samples):
        return np.array([whole_number("a cluster's size", size) for size in n_samples])
    share, extra = divmod(whole_number("n_samples", n_samples, whole_number("n_clusters", count)), count)
    return share + (np.arange(count) < extra)


def _separation(dims: int, sigma: Range) -> float:
    return float(np.ceil(3 * sigma[1] * np.sqrt(dims)))


def _walks(rng: np.random.Generator, count: int, length: int, dims: int, extent: float, sigma: Range) -> np.ndarray:
    """The centres of `count` walks of `length` steps, each walk keeping its distance from the earlier ones."""
    if not 0 <= sigma[0] <= sigma[1] < extent / 2:
        raise InputError(f"sigma must be a rising range from 0 to under half the extent, not {sigma!r}")
    centres = np.empty((count * length, whole_number("n_features", dims)))
    stride = int(sigma[0] * np.sqrt(dims) / 3)
    for start in range(0, len(centres), length):
        for _ in range(_ATTEMPTS):
            origin = np.floor(rng.uniform(sigma[1], extent - sigma[1], dims))
            walk = np.cumsum([origin, *(_step(rng, dims, stride) for _ in range(length - 1))], axis=0)
            if cdist(walk, centres[:start]).min(initial=np.inf) >= _separation(dims, sigma):
                break
        else:
            raise InputError(f"only {start // length} of {count} clusters fit: raise extent or lower sigma")
        centres[start : start + length] = walk
    return centres


def _step(rng: np.random.Generator, dims: int, stride: int) -> np.ndarray:
    """A move of about `stride`, spent on one random axis after another, so that a few axes carry most of it."""
    step = np.zeros(dims)
    while (unspent := int(max(stride**2 - float(step @ step), 0) ** 0.5)) > 0:
        step[rng.integers(dims)] += rng.integers(-unspent, unspent + 1)
    return step


def _balls(rng: np.random.Generator, centres: np.ndarray, sizes: np.ndarray, sigma: Range) -> Dataset:
    places = rng.permutation(sizes.sum())
    X, y = np.empty((len(places), centres.shape[1]), np.float32), np.empty(len(places), np.int64)
    for ball, rows in enumerate(np.split(places, np.cumsum(sizes)[:-1])):
        values = rng.standard_normal((len(rows), X.shape[1]), np.float32)
        values *= np.float32(rng.uniform(sigma[0], sigma[1], X.shape[1]))
        values += centres[ball].astype(np.float32)
        X[rows], y[rows] = np.rint(values.clip(min=0)), ball
    return X, y
