"""Turning any input into dense rows whose Euclidean distances stand for its metric."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from slashclust.core.errors import InputError
from slashclust.core.memory import require
from slashclust.core.rows import scrambled
from slashclust.core.stored import SCALES, Expect, stored
from slashclust.core.threads import map_chunks
from slashclust.core.validate import MOST_COLUMNS, Matrix, as_numbers, read_only
from slashclust.distances import METRICS, unit_rows

_METRICS = [name for name, metric in METRICS.items() if metric.is_euclidean or metric.is_angular]
_SKETCH_WIDTH = 1024
_SKETCH_COPIES = 4  # each column is spread over several, so that no one collision counts for much


@stored("embedding")
@dataclass(frozen=True)
class Embedding:
    """A map that treats each row alone, so that a row's image never depends on its batch."""

    metric: str
    sketched: bool  # wide sparse rows are hashed into fewer columns, which keeps distances to about 2%
    scale: float  # a power of two; 1 unless squares would leave the range of a float

    def check(self) -> None:
        Expect(self).one_of("metric", _METRICS)
        Expect(self).number("scale", SCALES)

    def width(self, input_width: int) -> int:
        return _SKETCH_WIDTH if self.sketched else METRICS[self.metric].prepared_width(input_width)

    def reported(self, lengths: Any) -> Any:
        """Distances between embedded rows as users see them: the metric's own, but chords if it is angular."""
        metric = METRICS[self.metric]
        return lengths / self.scale if metric.is_angular else metric.distances(lengths / self.scale)

    def embedded(self, distance: Any) -> float:
        """The inverse of `reported`."""
        metric = METRICS[self.metric]
        return float((distance if metric.is_angular else metric.lengths(distance)) * self.scale)

    def apply(self, X: Matrix) -> tuple[np.ndarray, np.ndarray]:
        """The embedded rows, and which have a distance to any other. Plain Euclidean data are not copied."""
        metric = METRICS[self.metric]
        X, usable = metric.prepare(X), np.ones(X.shape[0], bool)
        if metric.is_euclidean and not self.sketched and self.scale == 1 and isinstance(X, np.ndarray):
            return read_only(as_numbers(X)), usable
        exact = metric.is_euclidean and not self.sketched and (self.scale != 1 or X.dtype != np.float32)
        width = _SKETCH_WIDTH if self.sketched else X.shape[1]
        require(X.shape[0] * width * (8 if exact else 4), f"a dense form of {X.shape[0]:,} rows")
        rows = np.empty((X.shape[0], width), float if exact else np.float32)
        centred_sketch = self.sketched and metric.is_centred
        ones = _sketch(sp.csr_array(np.ones((1, X.shape[1])))) if centred_sketch else np.ones(1)

        def fill(start: int, stop: int) -> None:
            block = X[start:stop].astype(float)
            if self.sketched:
                block = sp.csr_array(block)
                values = _sketch(block)
            else:
                block = values = block if isinstance(block, np.ndarray) else block.toarray()
            if metric.is_euclidean:
                with np.errstate(over="ignore"):
                    rows[start:stop] = values * self.scale
                np.nan_to_num(rows[start:stop], copy=False)
                return
            if metric.is_centred:
                varies = sp.csr_array((block.max(axis=1) - block.min(axis=1)).reshape(-1, 1)).toarray() > 0
                values = (values - (block / X.shape[1]).sum(axis=1)[:, None] * ones) * varies
            rows[start:stop], usable[start:stop] = unit_rows(values), values.any(axis=1)

        map_chunks(fill, len(rows), max(1, 2**17 // rows.shape[1]))
        return read_only(rows), usable


def fit_embedding(X: Matrix, metric: str) -> Embedding:
    """The embedding that suits validated data. "auto" is cosine for sparse data and Euclidean otherwise."""
    if metric == "auto":
        metric = "cosine" if sp.issparse(X) else "euclidean"
    if metric not in _METRICS:
        raise InputError(f"metric must be auto, {', '.join(_METRICS[:-1])} or {_METRICS[-1]} here, not {metric!r}")
    X = METRICS[metric].prepare(X)
    if METRICS[metric].is_centred and X.shape[1] > MOST_COLUMNS:  # centring fills every column
        raise InputError(
            f"the data have {X.shape[1]:,} columns, and the limit for correlation here is {MOST_COLUMNS:,}"
        )
    sketched = sp.issparse(X) and X.shape[1] > _SKETCH_WIDTH
    exponent = _typical_exponent(X) if METRICS[metric].is_euclidean else 0
    return Embedding(metric, sketched, 2.0 ** -max(exponent, -1000) if abs(exponent) > 64 else 1.0)


def _typical_exponent(X: Matrix) -> int:
    if isinstance(X, np.ndarray):
        halves = X[:: max(1, len(X) // 16)].astype(float) / 2
        sizes = np.abs(np.diff(halves, axis=0)).max(axis=1)
        sizes = sizes if sizes.any() else np.abs(halves).max(axis=1)
    else:
        sizes = np.abs(X.data[:: max(1, X.nnz // 1024)].astype(float))
    return int(np.median(np.frexp(sizes[sizes > 0])[1])) if sizes.any() else 0


def _sketch(block: sp.csr_array) -> np.ndarray:
    """Add each column, with a random sign, into a few of the sketch's columns."""
    starts = np.repeat(np.arange(block.shape[0]) * _SKETCH_WIDTH, np.diff(block.indptr))
    draws = scrambled(block.indices.astype(np.int64) + 1).view(np.uint16).reshape(-1, _SKETCH_COPIES)
    band = _SKETCH_WIDTH // _SKETCH_COPIES
    places = starts[:, None] + draws % band + band * np.arange(_SKETCH_COPIES)
    values = block.data[:, None] * np.where(draws >> 15, 1, -1) / np.sqrt(_SKETCH_COPIES)
    return np.bincount(places.ravel(), values.ravel(), block.shape[0] * _SKETCH_WIDTH).reshape(-1, _SKETCH_WIDTH)
