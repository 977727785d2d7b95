"""A Dask array as a `Dataset`, and its ranges as a `Partition`."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import dask
import dask.array as da
import numpy as np
import pandas as pd

from slashclust.core.errors import InputError
from slashclust.core.labels import relabel
from slashclust.core.progress import announce
from slashclust.core.validate import as_matrix, as_weights, is_dask
from slashclust.distributed.chunks import Chunks, as_parts, driver_rows, is_cramped, with_known_chunks
from slashclust.distributed.ghosts import find_borders, lists_with_ghosts, settle_exports, with_ghosts
from slashclust.distributed.lists import ID_BITS, Lists, Residents, merge_replies, places, search_range
from slashclust.distributed.parts import Parts, by_receiver, each, exchange, joined, keep, listed, outbox
from slashclust.distributed.ranges import HashSample, Router, fit_router, send_rows
from slashclust.neighbors import Neighbors, open_space
from slashclust.partitioned import Part
from slashclust.partitioned.in_memory import follow_lists
from slashclust.partitioned.protocols import ListLength

_VISITS = 3  # the most ranges that a row is searched in
_GRAPH_NODES = 2**17
_FEW_ROWS = 1000  # so few distinct rows are one part, however often they are repeated


@dataclass(frozen=True)
class DaskDataset:
    """A `Dataset` of validated chunks. Rows of weight zero are in no part."""

    chunks: Chunks
    weights: Parts | None
    router: Router
    rows_of_lowest_hash: HashSample
    representatives: tuple[Parts, ...] = ()  # for each merge so far, the id of the row that stands for each input row

    @classmethod
    def of(cls, chunks: Chunks, weights: Parts | None, metric: str, seed: int) -> DaskDataset:
        return cls(chunks, weights, *fit_router(chunks, weights, metric, seed, 0, _VISITS))

    @property
    def metric(self) -> str:
        return self.router.metric

    @property
    def seed(self) -> int:
        return self.router.seed

    @property
    def columns(self) -> int:
        return self.chunks.width

    def one_part(self) -> tuple[np.ndarray, np.ndarray, np.ndarray] | None:
        """If the rows are few enough for one task: all but some copies, with their numbers and weights."""
        few = self.rows_of_lowest_hash
        if len(few.ids) <= _FEW_ROWS or not self.router.distinct:
            return as_matrix(few.vectors), few.ids, few.masses
        if self.router.count > 1:
            if is_cramped():
                warnings.warn(
                    "parts were made smaller to fit the workers' memory, which can change labels as another seed "
                    "would; give each worker 2GB to avoid that",
                    stacklevel=2,
                )
            return None
        (parcels,) = each(list, send_rows(self.chunks, self.router, self.weights, 1)[0]).gather()
        X, ids, _, masses = joined(parcels)
        return as_matrix(X), ids, masses

    def sample(self, size: int) -> np.ndarray:
        return self.rows_of_lowest_hash.vectors[:size]

    def transformed(self, function: Callable[[np.ndarray], np.ndarray]) -> DaskDataset:
        mapped = DaskDataset.of(self.chunks.transformed(function), self.weights, self.metric, self.seed)
        return replace(mapped, representatives=self.representatives)

    def search(self, list_length: ListLength) -> tuple[DaskPartition, Parts]:
        router, count = self.router, self.router.count
        announce(f"Finding and linking neighbours in {count:,} range{'s' * (count > 1)} of rows")
        numbers, k = listed(range(count)), list_length(router.distinct)
        parcels, stand_ins = send_rows(self.chunks, router, self.weights, 1)
        residents, lists, replies = each(search_range, parcels, numbers, router, k).split(3)
        lists, listing, requests = each(_merge, lists, exchange(replies, count), numbers).split(3)
        exports = each(settle_exports, residents, listing, exchange(requests, count))
        known = with_ghosts(exports, each(_keys_and_masses, residents))
        share = dask.config.get("slashclust.graph-nodes", _GRAPH_NODES) / router.distinct
        parts = each(_describe, numbers, residents, known, router.usual_mass, router.distinct, share)
        return DaskPartition(self, parts, residents, exports, stand_ins), each(_renumber, lists, parts)


class DaskPartition:
    """A `Partition` with a part for each range. A row's id is the number of its first copy in the input."""

    has_lengths = True

    def __init__(self, data: DaskDataset, parts: Parts, residents: Parts, exports: Parts, stand_ins: Parts) -> None:
        self.data, self.parts = data, parts
        self._residents, self._exports, self._stand_ins = residents, exports, stand_ins
        self.count, self.distinct, self.usual_mass = data.router.count, data.router.distinct, data.router.usual_mass
        self.most_rows = driver_rows(data.chunks.width)

    def map(self, function: Callable[..., Any], *arguments: Any) -> Parts:
        return each(function, *arguments)

    def split(self, tuples: Parts, width: int) -> tuple[Parts, ...]:
        return tuple(tuples.split(width))

    def keep(self, *values: Parts) -> tuple[Parts, ...]:
        # The search runs in one graph with the first values that need it, so that lists are freed and not spilled.
        kept = keep(self.parts, self._residents, self._exports, self._stand_ins, *values)
        self.parts, self._residents, self._exports, self._stand_ins = kept[:4]
        return kept[4:]

    def gather(self, values: Parts) -> list[Any]:
        return self.keep(values)[0].gather()

    def share(self, values: Parts) -> Parts:
        return with_ghosts(self._exports, values)

    def share_lists(self, lists: Parts) -> Parts:
        return lists_with_ghosts(self._exports, each(getattr, self.parts, "ids"), lists)

    def fill(self, labels: Parts, lists: Parts) -> Parts:
        return each(follow_lists, labels, lists)

    def vectors(self, ids: np.ndarray) -> np.ndarray:
        wanted, order = np.unique(ids, return_inverse=True)
        return self.data.chunks.take(wanted)[order]

    def lengths(self, firsts: np.ndarray, seconds: np.ndarray) -> np.ndarray:
        if not len(firsts):
            return np.empty(0, np.float32)
        wanted, order = np.unique([firsts, seconds], return_inverse=True)
        space = open_space(self.data.chunks.take(wanted), self.data.metric, self.data.seed)
        return space.lengths(*space.rows.inverse[order]) * self.data.router.unit(space)

    def merged(self, representatives: Parts, lists: Parts | None = None) -> DaskDataset:
        data = self.data
        merges = self._to_chunks(each(_merges, self.parts, representatives), (np.array([-1]), np.zeros(1)))
        targets, weights = self.keep(*each(_reweigh, merges, data.chunks.starts()).split(2))
        merged = DaskDataset.of(data.chunks, weights, data.metric, data.seed)
        return replace(merged, representatives=(*data.representatives, targets))

    def to_input(self, values: Parts, blank: tuple[np.ndarray, ...]) -> Parts:
        """Tuples of arrays for each part's own rows, as such for each chunk. `blank` has one row, for those in none."""
        values, chunks = self._to_chunks(values, blank), self.data.chunks
        for targets in reversed(self.data.representatives):
            numbers = listed(range(chunks.blocks.count))
            requests = exchange(each(_ask, targets, numbers, chunks.bounds), numbers.count)
            replies = exchange(each(_answer, requests, values, chunks.starts()), numbers.count)
            values = each(_arrange, replies, 0, each(np.arange, each(len, targets)), blank)
        return values

    def _to_chunks(self, values: Parts, blank: tuple[np.ndarray, ...]) -> Parts:
        chunks = self.data.chunks
        messages = exchange(each(_send_home, self._residents, values, chunks.bounds), chunks.blocks.count)
        return each(_arrange, messages, chunks.starts(), self._stand_ins, blank)


def read_weights(chunks: Chunks, sample_weight: Any) -> Parts | None:
    """Validated weights for each chunk, from a Dask or NumPy array."""
    if sample_weight is None:
        return None
    if not is_dask(sample_weight):
        return as_parts(da.from_array(as_weights(sample_weight, chunks.rows)), chunks.bounds)
    weights = with_known_chunks(da.asarray(sample_weight)).astype(float)
    if weights.shape != (chunks.rows,):
        raise InputError(
            f"sample_weight must have one value for each of the {chunks.rows} rows, not shape {weights.shape}"
        )
    least, greatest = da.compute(weights.min(), weights.max())
    if not (least >= 0 and 0 < greatest < np.inf):
        raise InputError(f"sample_weight must be finite, not negative and not all zero, but is {least} to {greatest}")
    return as_parts(weights, chunks.bounds)


def _merge(own: Lists, replies: list[Lists], number: int) -> tuple:
    lists = merge_replies(own, replies)
    return lists, *find_borders(lists, number)


def _keys_and_masses(residents: Residents) -> tuple[np.ndarray, np.ndarray]:
    return residents.keys, residents.masses


def _describe(
    number: int, residents: Residents, known: tuple[np.ndarray, ...], usual_mass: float, distinct: int, share: float
) -> Part:
    own, (keys, masses) = len(residents.keys), known
    return Part(number, own, keys % 2**ID_BITS, masses, usual_mass, distinct, max(1.0, share * own))


def _renumber(lists: Lists, part: Part) -> Neighbors:
    return Neighbors(relabel(lists.found.indices, places(part.ids, lists.names % 2**ID_BITS)), lists.found.distances)


def _chunk_of(ids: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    return np.searchsorted(bounds, ids, "right") - 1


def _send_home(residents: Residents, values: tuple[np.ndarray, ...], bounds: np.ndarray) -> pd.DataFrame:
    return outbox(
        (chunk, (residents.ids[sent], *(array[residents.row_of_id[sent]] for array in values)))
        for chunk, sent in by_receiver(_chunk_of(residents.ids, bounds))
    )


def _arrange(
    messages: list[tuple[np.ndarray, ...]], start: int, stand_ins: np.ndarray, blank: tuple[np.ndarray, ...]
) -> tuple[np.ndarray, ...]:
    arrays = [row.repeat(len(stand_ins), axis=0) for row in blank]
    for ids, *values in messages:
        for whole, part in zip(arrays, values, strict=True):
            whole[ids - start] = part
    return tuple(array[stand_ins] for array in arrays)


def _merges(part: Part, representatives: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The id and the new mass of each own row's representative."""
    return part.ids[representatives], np.bincount(representatives, part.masses[: part.own])[representatives]


def _reweigh(merges: tuple[np.ndarray, ...], start: int) -> tuple[np.ndarray, np.ndarray]:
    targets, masses = merges
    ids = start + np.arange(len(targets))
    return np.where(targets < 0, ids, targets), masses * (targets == ids)


def _ask(targets: np.ndarray, number: int, bounds: np.ndarray) -> pd.DataFrame:
    return outbox((chunk, (number, rows, targets[rows])) for chunk, rows in by_receiver(_chunk_of(targets, bounds)))


def _answer(requests: list[tuple], values: tuple[np.ndarray, ...], start: int) -> pd.DataFrame:
    return outbox((asker, (rows, *(array[ids - start] for array in values))) for asker, rows, ids in requests)
