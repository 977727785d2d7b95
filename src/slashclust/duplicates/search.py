"""Finding near copies: rows far closer to each other than chance would put them among the rows around."""

from numbers import Real
from typing import Any

import numpy as np
import scipy.sparse as sp

from slashclust.core.errors import InputError
from slashclust.core.forks import where_polars_runs
from slashclust.core.labels import OUTLIER, compact, largest_first, relabel
from slashclust.core.progress import announce
from slashclust.core.threads import using_threads
from slashclust.core.validate import Matrix, as_matrix, as_seed
from slashclust.distances import Haversine, get_metric, resolve_metric
from slashclust.duplicates.linkage import join, listed_pairs
from slashclust.footprint import require_room
from slashclust.inputs import is_table, read_training
from slashclust.neighbors import Neighbors, Space, open_space

_LIST_LENGTH = 80  # the row at the end of a list is taken to be unrelated
_WIDEST = 0.7  # the greatest mean squared length in a group, as a share of that to unrelated rows
_ODDS = 20  # the pairs that a wider limit must gain for each that chance would add
_SURE = 0.05  # that share, where copies shade into rows that are only alike,
_MOST = 0.8  # unless about this share of the rows have a copy
_ALIKE = 0.3  # sparse rows within this share of the greatest squared length are never taken to be unrelated
_HEAP = 0.01  # the radius of a heap that fills its rows' lists, as a share of the usual length between rows


def near_duplicates(
    X: Any, max_distance: float | None = None, *, metric: str = "auto", random_state: Any = 0, n_jobs: int | None = None
) -> np.ndarray:
    """Group the rows that are the same thing.

    A group is close as a whole, so a chain of rows, each like the next, does not make one. Text is compared by its
    character trigrams. In a table with text, names and addresses count too, and other columns as whole values.

    Parameters
    ----------
    X : array-like, sparse matrix, data frame, Table or list of str
    max_distance : float, optional
        The greatest distance between any two rows of a group. For text it is a cosine distance, from 0 to 1. By
        default a group's rows are much closer than those around them, and closer than chance would put them.
    metric : str, default="auto"
        As for `knn_graph`.
    random_state : int, RandomState or None, default=0
        Seeds the neighbour search.
    n_jobs : int or None, default=None
        Threads to use; None is all cores.

    Returns
    -------
    ndarray of int32, shape (n_samples,)
        From 0, largest group first. -1 marks a row with no near copy, or with nothing to compare, such as no text.

    Examples
    --------
    >>> near_duplicates(["Acme Trading Ltd", "Blue Lagoon Cafe", "ACME trading, ltd.", "Acme Tradng Ltd"]).tolist()
    [0, -1, 0, 0]
    """
    if max_distance is not None and not (isinstance(max_distance, Real) and 0 <= float(max_distance) < np.inf):
        raise InputError(f"max_distance must be a number of at least 0, not {max_distance!r}")
    with using_threads(n_jobs):
        X, metric = _rows(X, metric)
        require_room(X, metric, "knn_graph", _LIST_LENGTH)
        announce("Finding neighbours")
        space = open_space(X, metric, as_seed(random_state))
        groups = np.arange(len(space.rows))
        if len(groups) > 1:
            found = space.search(min(_LIST_LENGTH, len(groups) - 1))
            announce("Grouping")
            if max_distance is not None:
                groups = _within(space, found, float(max_distance))
            else:
                groups = _by_evidence(space, found, metric, sp.issparse(X) or get_metric(metric).on_sets)
    groups = space.rows.spread(groups.astype(np.int32))
    sizes = np.bincount(groups + 1)[1:]
    return largest_first(relabel(groups, np.where(sizes > 1, np.arange(len(sizes)), OUTLIER))).astype(np.int32)


def _rows(X: Any, metric: str) -> tuple[Matrix, str]:
    measure = get_metric(metric)
    if not is_table(X) or measure.is_precomputed or isinstance(measure, Haversine):
        X, schema = read_training(X, metric)
        return X, schema.metric
    from slashclust.duplicates.records import record_rows

    X, metric = where_polars_runs(record_rows, X, metric)
    return (X := as_matrix(X)), resolve_metric(metric, X).name


def _by_evidence(space: Space, found: Neighbors, metric: str, is_sparse: bool) -> np.ndarray:
    count = len(found.indices)
    unrelated = get_metric(metric).unrelated_length if is_sparse else None
    # What holds over a tenth of the rows is a cluster, unless it is a heap or sparse rows show that they are alike.
    k = min(found.indices.shape[1], max(10, count // 10))
    lengths = found.distances.astype(float)
    is_listed = found.indices >= 0
    ends = unrelated or lengths.max(axis=1, where=is_listed, initial=0)[:, None]
    lengths = np.where(is_listed, lengths, ends)
    background, halfway = lengths[:, k - 1], lengths[:, (k - 1) // 2]
    if unrelated:
        background = np.maximum(background, unrelated * (1 if count <= _LIST_LENGTH else _ALIKE**0.5))
    with np.errstate(all="ignore"):
        # In d dimensions, twice the rows lie within 2 ** (1 / d) times the length.
        growth = np.log(lengths[:, k - 1] / halfway) / np.log(k / ((k + 1) // 2))
        dimension = 1 / np.median(np.nan_to_num(growth, nan=1, posinf=1)).clip(1e-3, 1)
        ratios = np.where(is_listed, np.nan_to_num(lengths**2 / (background[:, None] * background[found.indices])), 1)
    limit = _WIDEST if unrelated and count <= _LIST_LENGTH else _surprising_ratio(ratios, k, dimension)
    groups = join(listed_pairs(found.indices, 1 - ratios * (_WIDEST / limit)), count, 1 - _WIDEST)
    if get_metric(metric).is_precomputed:
        return groups
    heaps = _heaps(space, found, background, k)
    return compact(np.where(heaps < 0, groups, count + heaps))


def _surprising_ratio(ratios: np.ndarray, k: int, dimension: float) -> float:
    """The squared length, as a share of the background, up to which pairs are far more than chance would give."""
    count = len(ratios)
    near = np.sort(ratios[ratios < _WIDEST])
    by_chance = np.append(0, count * k * near ** (dimension / 2))

    def limit_at(odds: float) -> float:
        best = np.argmax(np.arange(len(by_chance)) - odds * by_chance)
        # A tenth of a pair more leaves room for the rest of each group.
        return float(min(_WIDEST, ((by_chance[best] + 0.1) / (count * k)) ** (2 / dimension))) if best else 1e-12

    limit = limit_at(_ODDS)
    if not ((near > limit) & (near < 1.1 * limit)).any():  # the copies end in a gap
        return limit
    # The more rows have a copy, the likelier that a doubtful pair is one.
    share = float(np.mean(ratios[:, 0] <= limit))
    limit = limit_at(2 + (_ODDS - 2) * (1 - share))
    if (near < limit / 2).sum() < (near < limit).sum() / 2:  # most are doubtful, as are questions on one subject
        return max(min(limit, _SURE), limit * min(1, share / _MOST) ** 2)
    return limit


def _heaps(space: Space, found: Neighbors, background: np.ndarray, k: int) -> np.ndarray:
    """Groups so large that their rows see nothing else, yet tiny beside the whole. -1 for all other rows."""
    count = len(background)
    rows = np.random.default_rng(0).integers(count, size=(2, 1000), dtype=np.int32)
    radius = _HEAP * np.quantile(np.nan_to_num(space.lengths(*rows), posinf=background.max()), 0.9)
    is_packed = background < radius
    if not is_packed.any():
        return np.full(count, OUTLIER)
    parts = _components(found.indices[:, :k], (found.indices[:, :k] >= 0) & is_packed[:, None])
    leaders = np.unique(parts, return_index=True)[1].astype(np.int32)
    is_loose = ~is_packed | (space.lengths(np.arange(count, dtype=np.int32), leaders[parts]) > 2 * radius)
    return np.where(np.bincount(parts, is_loose)[parts] > 0, OUTLIER, parts)


def _within(space: Space, found: Neighbors, max_distance: float) -> np.ndarray:
    """Complete linkage. Where near copies are more than a list holds, groups are grown from one row at a time."""
    count, k = found.indices.shape
    is_near = (found.indices >= 0) & (space.true_distances(found.distances) <= max_distance)
    is_crowded = is_near[:, -1] & (k < count - 1)
    grown = np.full(count, OUTLIER)
    if is_crowded.any():
        parts = _components(found.indices, is_near)
        for part in np.unique(parts[is_crowded]):
            free = np.flatnonzero(parts == part).astype(np.int32)
            for leader in free[np.argsort(found.distances[free, -1], kind="stable")]:
                if is_crowded[leader] and grown[leader] < 0:
                    grown[_grow(space, leader, free[grown[free] < 0], max_distance)] = leader
        is_near &= (grown < 0)[:, None] & (grown[found.indices] < 0)
    farthest = found.distances.max(where=is_near, initial=1e-30)
    groups = join(listed_pairs(found.indices, np.where(is_near, 2 - found.distances / farthest, 0)), count, None)
    return compact(np.where(grown < 0, groups, count + grown))


def _grow(space: Space, leader: int, free: np.ndarray, max_distance: float) -> np.ndarray:
    """The leader and the `free` rows, nearest it first, that are within the distance of all taken before."""
    lengths = space.lengths(np.full(len(free), leader, np.int32), free)
    order = np.argsort(lengths, kind="stable")
    order = order[space.true_distances(lengths[order]) <= max_distance]
    rows, lengths = free[order], lengths[order]
    is_taken = space.true_distances(2 * lengths) <= max_distance  # by the triangle inequality
    for place in np.flatnonzero(~is_taken):
        others = rows[is_taken]
        apart = space.true_distances(space.lengths(np.full(len(others), rows[place], np.int32), others))
        is_taken[place] = (apart <= max_distance).all()
    return rows[is_taken]


def _components(indices: np.ndarray, is_linked: np.ndarray) -> np.ndarray:
    from scipy.sparse.csgraph import connected_components

    rows, ranks = np.nonzero(is_linked)
    graph = sp.csr_array((np.ones(len(rows), bool), (rows, indices[rows, ranks])), shape=(len(indices),) * 2)
    return connected_components(graph, directed=False)[1]
