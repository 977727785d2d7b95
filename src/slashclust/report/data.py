"""The rows that were clustered, and all that they can be described by: columns, genes and places."""

from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
import scipy.sparse as sp

from slashclust.core.errors import InputError
from slashclust.distances import Haversine, get_metric
from slashclust.inputs import as_table, is_table, read_training
from slashclust.projection.positions import place_columns
from slashclust.tables import Table
from slashclust.tables.counts import Counts, are_counts, log_normalised
from slashclust.tables.frames import as_polars, find_columns
from slashclust.tables.values import Column

_MOST_NAMELESS_COLUMNS = 32  # of an array whose values are worth quoting


class ClusteredData:
    """`data` is anything that a model is fitted on. `beside` is a frame or an AnnData with more about its rows."""

    def __init__(self, data: Any, metric: str, beside: Any = None, truth: str | None = None) -> None:
        metric = metric if _is_measured_by(data, metric) else "auto"
        self.table = as_table(data, metric) if is_table(data) and not get_metric(metric).is_precomputed else None
        self.matrix, schema = read_training(data if self.table is None else self.table, metric)
        self.metric = get_metric(schema.metric)
        annotated = next((one for one in (beside, data) if is_anndata(one)), None)
        self._cells: Any = data if isinstance(data, Counts) else annotated
        self._beside = beside if annotated is None else annotated.obs
        if self.table is not None:
            self.frame = self.table.frame
        else:
            self.frame = pl.DataFrame() if self._beside is None else as_polars(self._beside)
        if annotated is not None and self.table is None and "cell" not in self.frame:
            self.frame = pl.DataFrame([pl.Series("cell", list(map(str, annotated.obs_names))), *self.frame])
        if self.frame.width and len(self.frame) != len(self):
            raise InputError(f"beside has {len(self.frame):,} rows, but the data have {len(self):,}")
        self.truth = self.frame[find_columns([truth], self.frame.columns)[0]] if truth else None

    def __len__(self) -> int:
        return self.matrix.shape[0]

    @cached_property
    def cells(self) -> pl.DataFrame:
        """What a reader is shown of each row: the frame, and the values of a narrow array."""
        X = self.matrix
        if self.table is not None or self._cells is not None or sp.issparse(X) or X.shape[1] > _MOST_NAMELESS_COLUMNS:
            return self.frame
        names = ["latitude", "longitude"] if self.is_haversine else [f"column {at}" for at in range(X.shape[1])]
        numbers = [pl.Series(name, column) for name, column in zip(names, np.array(X.T), strict=True)]
        return pl.DataFrame({column.name: column for column in [*self.frame, *numbers]})

    def read(self, rows: np.ndarray) -> tuple[tuple[Column, ...], pl.DataFrame]:
        """How each of the `cells` is read, and the values of some `rows`."""
        if self.table is not None:
            return self.table.model.columns, self.table.values[rows]
        cells = self.cells if self.truth is None else self.cells.drop(self.truth.name)
        kinds = dict.fromkeys(_categorical(self._beside) & set(cells.columns), "category")
        kinds |= {"cell": "id"} if self._cells is not None and "cell" in cells else {}
        with suppress(InputError):  # columns that were not clustered are no reason to fail
            if cells.width:
                table = Table(cells[rows], kinds=kinds)
                return table.model.columns, table.values
        return (), pl.DataFrame()

    @property
    def is_bare(self) -> bool:
        """Whether there is nothing to describe the rows by."""
        return not self.cells.width and self._cells is None

    @property
    def is_haversine(self) -> bool:
        return isinstance(self.metric, Haversine)

    @cached_property
    def place_columns(self) -> tuple[str, ...]:
        """The names of the latitude and the longitude, or none."""
        if self.table is None and self.is_haversine:
            return "latitude", "longitude"
        return () if self.table is None else place_columns(self.table.model)

    @cached_property
    def places(self) -> np.ndarray | None:
        """Each row's latitude and longitude in degrees, or NaN."""
        if self.is_haversine:
            return self.matrix if isinstance(self.matrix, np.ndarray) else self.matrix.toarray()
        if self.table is None or not self.place_columns:
            return None
        return self.table.values[list(self.place_columns)].cast(pl.Float64).to_numpy()

    def expression(self, rows: np.ndarray) -> tuple[list[str], sp.csr_array] | None:
        """For cells, the genes, and their log-normalised expression in `rows`."""
        if self._cells is None:
            return None
        if isinstance(self._cells, Counts):
            genes, X = self._cells.genes, self._cells.counts
        else:  # scanpy's custom is to keep every gene in `raw` before it selects and scales some
            source = self._cells if self._cells.raw is None else self._cells.raw
            genes, X = source.var_names, source.X
        if X is None or genes is None or not len(genes):
            return None
        X = sp.csr_array(X[rows], dtype=np.float32)
        return [str(gene) for gene in genes], log_normalised(X) if are_counts(X) else X


def is_anndata(data: Any) -> bool:
    return hasattr(type(data), "obs_names")  # a frame's own attributes are its columns


def _is_measured_by(data: Any, metric: str) -> bool:
    """A model of distances or places may be described by other data about its rows, which its metric does not fit."""
    shape: tuple[int, ...] = () if metric == "auto" else np.shape(data.frame if isinstance(data, Table) else data)
    if get_metric(metric).is_precomputed:
        return len(shape) == 2 and shape[0] == shape[1]
    return not isinstance(get_metric(metric), Haversine) or shape[1:] == (2,)


def _categorical(frame: Any) -> set[str]:
    """The columns whose type says that they are categories, even if the levels are digits. Ordered ones stay so."""
    if isinstance(frame, pl.DataFrame):
        return {column.name for column in frame if column.dtype == pl.Categorical}
    dtypes = frame.dtypes.items() if hasattr(frame, "iloc") and frame.ndim == 2 else ()
    return {str(name) for name, dtype in dtypes if getattr(dtype, "ordered", None) is False}
