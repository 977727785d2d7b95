"""From a Dask array to validated chunks of whole rows, and from results for those chunks back to Dask arrays."""

import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import dask
import dask.array as da
import numpy as np
from dask.task_spec import Alias

from slashclust.core.errors import InputError
from slashclust.core.rows import column_ranges
from slashclust.core.validate import as_matrix, as_numbers
from slashclust.distributed.parts import Parts, each, listed, prepare_workers, unique_name

_RANGE_BYTES = 120e6  # a task's peak is about three times this
_USUAL_LIST = 40  # neighbours


def range_rows(width: int, k: int = 0) -> int:
    """How many rows one task works on. It does not depend on the workers, so neither do the labels."""
    usual = _usual_rows(width, k) * dask.config.get("slashclust.memory-share", 1)
    return max(int(dask.config.get("slashclust.range-rows", usual)), 8 * max(k, _USUAL_LIST))


def is_cramped() -> bool:
    """Whether ranges are smaller than usual because the workers are."""
    return dask.config.get("slashclust.memory-share", 1) < 1 and not dask.config.get("slashclust.range-rows", 0)


def driver_rows(width: int) -> float:
    """About how many rows the driver may hold. Larger ranges do not add to that."""
    return min(range_rows(width), _usual_rows(width, 0))


def _usual_rows(width: int, k: int) -> float:
    return _RANGE_BYTES / (4 * width + 12 * max(k, _USUAL_LIST))


@dataclass(frozen=True)
class Chunks:
    """An input in chunks that are neither empty nor too large for a task."""

    blocks: Parts  # as read, not yet validated
    bounds: np.ndarray  # chunk c holds the rows from `bounds[c]` up to `bounds[c + 1]`
    given: tuple[int, ...]  # the rows in each of the input's own chunks
    example: np.ndarray  # one row of zeros, with the type that validation gives

    @property
    def rows(self) -> int:
        return int(self.bounds[-1])

    @property
    def width(self) -> int:
        return self.example.shape[1]

    def starts(self) -> Parts:
        return listed(self.bounds[:-1].tolist())

    def matrices(self) -> Parts:
        return each(_read, self.blocks, self.starts())

    def column_ranges(self) -> tuple[np.ndarray, np.ndarray]:
        """Each column's least and greatest value. Raises the error of the first chunk that has one."""
        found = each(_measure, self.blocks, self.starts()).gather()
        for result in found:
            if isinstance(result, InputError):
                raise result
        return np.min([low for low, _ in found], axis=0), np.max([high for _, high in found], axis=0)

    def transformed(self, function: Callable[[np.ndarray], np.ndarray]) -> Chunks:
        """The chunks, each mapped whenever it is read."""
        blocks = each(operator.call, function, self.matrices())
        return replace(self, blocks=blocks, example=as_matrix(function(self.example)))

    def unread(self) -> Chunks:
        """The same layout, with no reference to the input."""
        return replace(self, blocks=listed([]))

    def take(self, ids: np.ndarray) -> np.ndarray:
        """Bring the rows with these ascending numbers to this process."""
        by_chunk = zip(np.split(ids, np.searchsorted(ids, self.bounds[1:-1])), self.bounds, strict=False)
        places = listed([wanted - start for wanted, start in by_chunk])
        return as_matrix(np.concatenate(each(np.take, self.blocks, places, 0).gather()))

    def array(self, results: Parts, dtype: Any, *width: int) -> Any:
        """A Dask array with a result for each row, chunked as the input was."""
        return as_array(results, np.diff(self.bounds).tolist(), dtype, *width).rechunk({0: self.given}, method="tasks")


def as_array(blocks: Parts, sizes: list[int], dtype: Any, *width: int) -> da.Array:
    """The Dask array whose chunks are these parts, of so many rows each."""
    name, graph = unique_name("rows"), dict(blocks.graph)
    for part in range(blocks.count):
        key: Any = (name, part, *(0 for _ in width))
        graph[key] = Alias(key, (blocks.name, part))
    return da.Array(graph, name, (tuple(sizes), *((size,) for size in width)), dtype)


def open_chunks(X: Any) -> Chunks:
    """Check all that can be checked without reading `X`."""
    if not isinstance(X, da.Array):
        raise InputError(f"a Dask {type(X).__name__} cannot be clustered: give a Dask array, as from to_dask_array()")
    if type(X._meta) not in (np.ndarray, np.memmap):
        raise InputError(f"a Dask array must have plain NumPy chunks, not {type(X._meta).__name__}")
    prepare_workers()
    X = with_known_chunks(X)
    if X.ndim != 2 or 0 in X.shape or X.dtype.kind not in "biuf":
        raise InputError(f"the array must have rows and columns of numbers, but has shape {X.shape} and type {X.dtype}")
    bounds = _even_bounds(X.chunks[0], range_rows(X.shape[1]))
    return Chunks(as_parts(X, bounds), bounds, X.chunks[0], as_matrix(np.zeros((1, X.shape[1]), X.dtype)))


def with_known_chunks(X: da.Array) -> da.Array:
    return X.copy().compute_chunk_sizes() if np.isnan(X.shape).any() else X


def _even_bounds(sizes: tuple[int, ...], most: int) -> np.ndarray:
    """Join small chunks and split large ones, but never move part of a chunk to another."""
    bounds, end = [0], 0
    for size in sizes:
        if end > bounds[-1] and end + size - bounds[-1] > most:
            bounds.append(end)
        if size > most:
            pieces = -(-size // most)
            bounds += [end + size * piece // pieces for piece in range(1, pieces + 1)]
        end += size
    return np.unique([*bounds, end])


def as_parts(X: da.Array, bounds: np.ndarray) -> Parts:
    """A part for the rows between each two `bounds`."""
    X = X.rechunk((tuple(np.diff(bounds).tolist()), *X.shape[1:]), method="tasks")
    name, keys = unique_name("chunk"), list(dask.core.flatten(X.__dask_keys__()))
    graph = dict(X.__dask_optimize__(X.__dask_graph__(), keys))
    graph |= {(name, part): Alias((name, part), key) for part, key in enumerate(keys)}
    return Parts(graph, name, len(keys))


def _read(block: np.ndarray, start: int) -> np.ndarray:
    return as_matrix(block, first_row=start)


def _measure(block: np.ndarray, start: int) -> tuple[np.ndarray, np.ndarray] | InputError:
    try:
        return column_ranges(as_numbers(_read(block, start)))
    except InputError as error:
        return error
