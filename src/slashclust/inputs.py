"""From what the caller passed, be it an array, a table, documents or cells, to a validated matrix."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from slashclust.core.errors import InputError
from slashclust.core.forks import where_polars_runs
from slashclust.core.stored import Expect, stored, stored_as
from slashclust.core.validate import Matrix, as_matrix
from slashclust.distances import METRICS, get_metric, resolve_metric

if TYPE_CHECKING:
    from slashclust.tables import Table

_FRAMES = {"pandas": ("DataFrame", "Series"), "polars": ("DataFrame", "LazyFrame", "Series")}
_TABLE = {"slashclust.tables.table": ("Table",)}
_COUNTS = {"slashclust.tables.counts": ("Counts",)}
_CELLS = {"anndata": ("AnnData",)}


@stored_as({"column model": "tables:ColumnModel", "count model": "tables.counts:CountModel"})
class InputModel(Protocol):
    """What turns a table, or a matrix of counts, into `width` coordinates."""

    width: int

    def __getattr__(self, name: str) -> Any: ...


@stored("input")
@dataclass(frozen=True)
class InputSchema:
    """What a model was fitted on, and so how it reads new rows."""

    metric: str  # never "auto"
    width: int  # of the matrix
    columns: InputModel | None = None

    @property
    def names(self) -> list[str] | None:
        """The columns of the fitted table, if there was one."""
        columns = getattr(self.columns, "columns", None)
        return None if columns is None else [column.name for column in columns]

    @property
    def n_features(self) -> int:
        """The number of columns that the caller gave."""
        return self.width if self.columns is None else len(self.names or ()) or self.columns.gene_count

    def read(self, X: Any, reader: str = "the model") -> Matrix:
        """New rows as a validated matrix. Messages name the `reader`."""
        if self.columns is None:
            matrix = as_matrix(X)
            if matrix.shape[1] != self.width:  # in the words that scikit-learn's checks look for
                raise InputError(
                    f"X has {matrix.shape[1]} features, but {reader} is expecting {self.width} features as input."
                )
            return matrix
        if self.names is None:
            return as_matrix(self.columns.transform(X))
        if is_table(X):
            return as_matrix(where_polars_runs(self.columns.transform, X.frame if _is_one_of(X, _TABLE) else X))
        matrix = as_matrix(X)
        if not self.columns.takes_arrays or matrix.shape[1] != self.width:
            raise InputError("the model was fitted on a table, so it needs a table with the same columns")
        return matrix

    def check(self) -> None:
        expect = Expect(self)
        expect.one_of("metric", METRICS)
        expect.number("width", (1, 2**62))
        expect.that(self.columns is None or self.columns.width == self.width, "width", "disagrees with the columns")


def read_training(X: Any, metric: str = "auto") -> tuple[Matrix, InputSchema]:
    """The validated matrix for any input, and how to read more like it."""
    matrix, columns = _modelled(X, metric)
    matrix = as_matrix(matrix)
    resolved = resolve_metric(getattr(columns, "metric", metric) if metric == "auto" else metric, matrix)
    resolved.check(matrix)
    return matrix, InputSchema(resolved.name, matrix.shape[1], columns)


def coordinates(X: Any, metric: str = "auto") -> Matrix:
    """The validated matrix for any input."""
    return read_training(X, metric)[0]


def is_frame(X: Any) -> bool:
    """Whether `X` is a data frame or a series."""
    return _is_one_of(X, _FRAMES)


def is_table(X: Any) -> bool:
    """Whether `X` is a data frame, a series, a `Table`, or a list of documents."""
    if isinstance(X, np.ndarray):
        return X.ndim == 1 and X.dtype.kind in "OUT" and _are_documents(X)
    return _are_documents(X) if isinstance(X, list | tuple) else _is_one_of(X, _FRAMES | _TABLE)


def as_table(X: Any, metric: str = "auto") -> Table:
    """`X` with its columns modelled. Numbers are scaled for Euclidean distance only."""
    from slashclust.tables import Table

    measure = get_metric(metric)
    try:
        return (
            X
            if isinstance(X, Table)
            else Table(X, scale=None if measure.scales_columns else False, topics=not measure.on_sets)
        )
    except InputError as error:
        error.add_note("In Python, the command's options for columns are the keywords of slashclust.Table(frame, ...).")
        raise


def _is_one_of(X: Any, classes: Mapping[str, tuple[str, ...]]) -> bool:
    """Asking imports none of their modules."""
    return any(isinstance(X, getattr(sys.modules.get(home), name, ())) for home in classes for name in classes[home])


def _are_documents(items: Any) -> bool:
    return isinstance(next((item for item in items if item is not None), None), str)


def _modelled(X: Any, metric: str) -> tuple[Any, Any]:
    """The coordinates, and what made them."""
    if _is_one_of(X, _CELLS):
        from slashclust.tables.counts import cell_coordinates

        return cell_coordinates(X)
    if get_metric(metric).is_precomputed:
        return X.matrix if _is_one_of(X, _TABLE) else X, None
    if _is_one_of(X, _COUNTS) or (_is_one_of(X, _TABLE) and not get_metric(metric).takes_places):
        return X.matrix, X.model
    return where_polars_runs(_model_table, X, metric) if is_table(X) else (X, None)


def _model_table(X: Any, metric: str) -> tuple[Any, Any]:
    from slashclust.tables.degrees import as_degrees

    table = as_table(X, metric)
    return as_degrees(table) if get_metric(metric).takes_places else (table.matrix, table.model)
