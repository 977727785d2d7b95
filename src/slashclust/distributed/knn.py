"""The neighbour graph of a Dask array."""

import operator
from typing import Any

import numpy as np
import pandas as pd

from slashclust.core.errors import InputError
from slashclust.core.validate import as_matrix
from slashclust.distances import get_metric, resolve_metric
from slashclust.distributed.chunks import open_chunks
from slashclust.distributed.merge import merge_lists
from slashclust.distributed.parts import by_receiver, each, exchange, joined, keep, outbox
from slashclust.distributed.ranges import Parcel, fit_router, send_rows
from slashclust.neighbors import Neighbors, open_space
from slashclust.neighbors.copies import input_neighbors

_VISITS = 5


def spread_knn_graph(X: Any, n_neighbors: int, metric: str, exact: bool, seed: int) -> Neighbors:
    """`knn_graph`, as two Dask arrays that the workers hold."""
    if exact:
        raise InputError("exact=True cannot run on Dask, since every row would have to meet every other")
    chunks = open_chunks(X)
    metric, k = resolve_metric(metric, chunks.example).name, min(n_neighbors, chunks.rows - 1)
    router, _ = fit_router(chunks, None, metric, seed, n_neighbors, _VISITS)
    # A later copy of a row takes the list of copy k + 1, which holds only other copies.
    parcels, stand_ins = send_rows(chunks, router, None, k + 1)
    replies = exchange(each(_search, parcels, chunks.bounds, n_neighbors, metric, seed), chunks.blocks.count)
    blank = Neighbors(
        np.full((1, k), -1, np.int32 if chunks.rows < 2**31 else np.int64),
        np.full((1, k), get_metric(metric).greatest, np.result_type(chunks.example, np.float32)),
    )
    (found,) = keep(each(_collect, replies, chunks.starts(), stand_ins, blank))
    return Neighbors(*(chunks.array(each(operator.getitem, found, at), blank[at].dtype, k) for at in range(2)))


def _search(parcels: list[Parcel], bounds: np.ndarray, k: int, metric: str, seed: int) -> pd.DataFrame:
    X, ids = joined([parcel[:2] for parcel in parcels])
    space = open_space(as_matrix(X), metric, seed)
    indices, distances = input_neighbors(space, get_metric(metric), min(k, len(X) - 1), exact=False)
    others = np.append(ids, -1)
    return outbox(
        (chunk, (ids[rows], Neighbors(others[indices[rows]], distances[rows])))
        for chunk, rows in by_receiver(np.searchsorted(bounds, ids, "right") - 1)
    )


def _collect(
    replies: list[tuple[np.ndarray, Neighbors]], start: int, stand_ins: np.ndarray, blank: Neighbors
) -> Neighbors:
    found = Neighbors(*(part.repeat(len(stand_ins), axis=0) for part in blank))
    for ids, offered in replies:
        merge_lists(found, ids - start, offered)
    return Neighbors(found.indices[stand_ins], found.distances[stand_ins])
