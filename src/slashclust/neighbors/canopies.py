"""Canopies, and the search that they or any given candidates limit."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from slashclust.core.errors import InputError
from slashclust.core.labels import relabel
from slashclust.core.rows import DistinctRows
from slashclust.core.threads import map_chunks, using_threads
from slashclust.core.topk import empty_lists, unpack
from slashclust.core.validate import as_matrix, as_seed
from slashclust.distances import resolve_metric
from slashclust.neighbors.candidates import Ragged, search_among
from slashclust.neighbors.dispatch import open_space
from slashclust.neighbors.space import Neighbors, Space


@dataclass(frozen=True)
class Canopies:
    """Groups of rows that may overlap. As `candidates`, a row's neighbours are sought among its groups' members.

    Attributes
    ----------
    membership : sparse array of shape (n_samples, n_canopies)
        Not zero where a row is in a canopy.
    """

    membership: sp.csr_array


def canopies(
    X: Any, loose: float | None = None, tight: float | None = None, metric: str = "auto", random_state: Any = 0
) -> Canopies:
    """Cover the rows with canopies, each around a row picked at random.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_samples, n_features)
        The rows, or a cheap stand-in for them, such as their places on a map or a few principal components.
    loose : float, optional
        A canopy holds the rows within this distance of its centre. By default it holds the nearest
        ``max(400, 4 * sqrt(n_samples))``, so that it follows the density.
    tight : float, optional
        Rows within this distance of a centre cannot become centres. By default, the nearest quarter of its canopy.
    metric : {"auto", "euclidean", "cosine", "correlation", "jaccard", "haversine"}, default="auto"
    random_state : int, RandomState or None, default=0

    Returns
    -------
    Canopies
    """
    if min(loose or 0, tight or 0) < 0 or (loose is not None and tight is not None and not tight <= loose):
        raise InputError(f"canopies need 0 <= tight <= loose, not tight={tight!r} and loose={loose!r}")
    with using_threads(None):
        X, seed = as_matrix(X), as_seed(random_state)
        space = open_space(X, resolve_metric(metric, X).name, seed)
        members = _cover(space, loose, tight, np.random.default_rng(seed))
    starts = np.cumsum([0, *map(len, members)])
    rows = np.concatenate([np.empty(0, int), *members])
    # The extra, empty row is that of the rows that the metric cannot measure.
    membership = sp.csc_array((np.ones(len(rows), bool), rows, starts), shape=(len(space.rows) + 1, len(members)))
    return Canopies(membership.tocsr()[space.rows.inverse])


def search_limited(space: Space, k: int, candidates: Any) -> Neighbors:
    """Each distinct row's `k` nearest candidates: `Canopies`, lists of row numbers, or a square sparse pattern."""
    rows, count = space.rows, len(space.rows.inverse)
    if isinstance(candidates, Canopies):
        membership = sp.csr_array(candidates.membership, dtype=bool)
        if membership.shape[0] != count:
            raise InputError(f"the canopies cover {membership.shape[0]} rows, but the data have {count}")
        groups = _copies(rows) @ membership
        members = Ragged.of(groups.T.tocsr())
    else:  # each input row is then a group, whose members are its candidates
        groups, given = _copies(rows), _candidate_lists(candidates, count)
        members = Ragged(given.starts, relabel(given.items, rows.inverse))
    lists = empty_lists(len(rows), k)
    search_among(lists, Ragged.of(groups), members, space.lengths)
    return Neighbors(*unpack(lists))


def _cover(space: Space, loose: float | None, tight: float | None, rng: np.random.Generator) -> list[np.ndarray]:
    count = len(space.rows)
    size = min(count, max(400, int(4 * count**0.5)))
    everyone, may_be_centre, members = np.arange(count, dtype=np.int32), np.ones(count, bool), []

    def measure(start: int, stop: int, centre: int) -> np.ndarray:
        return space.true_distances(space.lengths(np.full(stop - start, centre, np.int32), everyone[start:stop]))

    for centre in rng.permutation(count):
        if may_be_centre[centre]:
            distances = np.concatenate(map_chunks(measure, count, 16384, centre))
            near = np.argpartition(distances, size - 1)[:size] if loose is None else np.flatnonzero(distances <= loose)
            near = near[np.lexsort((near, distances[near]))]
            may_be_centre[near[: len(near) // 4] if tight is None else near[distances[near] <= tight]] = False
            members.append(np.union1d(near, [centre]))
    return members


def _copies(rows: DistinctRows) -> sp.csr_array:
    """Which input rows hold each distinct row."""
    usable = np.flatnonzero(rows.inverse >= 0)
    return sp.csr_array((np.ones(len(usable), bool), (rows.inverse[usable], usable)), (len(rows), len(rows.inverse)))


def _candidate_lists(candidates: Any, count: int) -> Ragged:
    if sp.issparse(candidates):
        if candidates.shape != (count, count):
            raise InputError(f"sparse candidates must have shape {(count, count)}, not {candidates.shape}")
        return Ragged.of(as_matrix(candidates))  # a stored zero counts: a distance graph gives copies that way
    lists = candidates if isinstance(candidates, list | tuple) else np.atleast_1d(candidates)
    if len(lists) != count:
        raise InputError(f"candidates must be Canopies, a sparse matrix, or a list of row numbers for all {count} rows")
    sizes = np.fromiter(map(np.size, lists), np.int64)
    items = np.concatenate([np.ravel(row) for row in lists if np.size(row)] or [np.empty(0, int)])
    if items.dtype.kind not in "iu":
        raise InputError(f"candidates must be row numbers, not {items.dtype}")
    if (bad := np.flatnonzero((items < -1) | (items >= count))).size:
        row = np.searchsorted(np.cumsum(sizes), bad[0], "right")
        raise InputError(f"row {row} has the candidate {items[bad[0]]}, outside 0 to {count - 1}")
    return Ragged(np.append(0, np.cumsum(sizes)), items.astype(np.int32))
