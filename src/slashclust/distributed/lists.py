"""Each range's candidate lists: searched wherever a row went, and merged at its home.

A distinct row is known everywhere by its *key*: its home range above the input number of its first copy.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from slashclust.core.labels import compact, relabel
from slashclust.core.validate import as_matrix
from slashclust.distributed.merge import merge_lists
from slashclust.distributed.parts import by_receiver, joined, outbox
from slashclust.distributed.ranges import Parcel, Router
from slashclust.neighbors import Neighbors, open_space

ID_BITS = 40


class Lists(NamedTuple):
    """The lists of some rows, whose entries are places in `names`."""

    keys: np.ndarray
    found: Neighbors
    names: np.ndarray


class Residents(NamedTuple):
    """The distinct rows whose home is one range, in curve order, and the input rows that were sent for them."""

    keys: np.ndarray
    masses: np.ndarray
    ids: np.ndarray
    row_of_id: np.ndarray


def places(names: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Where each key is among the `names`, or -1."""
    return pd.Index(names).get_indexer(keys.ravel()).astype(np.int32).reshape(keys.shape)


def search_range(parcels: list[Parcel], number: int, router: Router, k: int) -> tuple[Residents, Lists, pd.DataFrame]:
    """Search a range's rows and visitors together. Returns its residents, their lists, and replies for other homes."""
    X, ids, homes, masses = joined(parcels)
    space = open_space(as_matrix(X), router.metric, router.seed)
    found = space.search(k, rough=True)
    np.multiply(found.distances, router.unit(space), out=found.distances)

    usable = space.rows.inverse >= 0
    ids, homes, masses, rows = ids[usable], homes[usable], masses[usable], space.rows.inverse[usable]
    keys = np.full(len(space.rows), np.iinfo(np.int64).max)
    np.minimum.at(keys, rows, homes.astype(np.int64) << ID_BITS | ids)
    replies = outbox((to, _excerpt(keys, found, group)) for to, group in by_receiver(keys >> ID_BITS) if to != number)
    is_resident, at_home = keys >> ID_BITS == number, homes == number
    own = np.flatnonzero(is_resident)
    residents = Residents(keys[own], np.bincount(rows, masses)[own], ids[at_home], np.searchsorted(own, rows[at_home]))
    return residents, Lists(keys[own], Neighbors(found.indices[own], found.distances[own]), keys), replies


def _excerpt(keys: np.ndarray, found: Neighbors, rows: np.ndarray) -> Lists:
    """The lists of some rows, with only the names that they use."""
    indices = found.indices[rows].ravel()
    is_used = np.bincount(indices + 1, minlength=len(keys) + 1)[1:] > 0
    return Lists(keys[rows], Neighbors(compact(indices).reshape(len(rows), -1), found.distances[rows]), keys[is_used])


def merge_replies(own: Lists, replies: list[Lists]) -> Lists:
    """The residents' final lists. Their names begin with the residents themselves."""
    names = pd.unique(np.concatenate([own.keys, own.names, *(reply.names for reply in replies)]))
    lookup = pd.Index(names)

    def renamed(lists: Lists) -> Neighbors:
        indices = relabel(lists.found.indices, lookup.get_indexer(lists.names).astype(np.int32))
        return Neighbors(indices, lists.found.distances.copy())

    found = renamed(own)
    for reply in replies:
        merge_lists(found, lookup.get_indexer(reply.keys), renamed(reply))
    return Lists(own.keys, found, names)
