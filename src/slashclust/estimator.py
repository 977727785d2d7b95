"""What all the clusterers share as scikit-learn estimators."""

import os
import sys
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from slashclust.core.errors import InputError
from slashclust.core.forks import where_polars_runs
from slashclust.core.validate import Matrix, as_matrix, resolve_metric

if TYPE_CHECKING:
    from slashclust.tables import ColumnModel, Table

_TABLE_TYPES = {
    "pandas": ("DataFrame", "Series"),
    "polars": ("DataFrame", "LazyFrame", "Series"),
    "slashclust.tables": ("Table",),
}


def is_table(X: Any) -> bool:
    """Whether `X` is a data frame, a series or a `Table`. Asking imports none of their libraries."""
    return any(
        isinstance(X, getattr(sys.modules.get(home), name, ()))
        for home, names in _TABLE_TYPES.items()
        for name in names
    )


def as_table(X: Any, metric: str = "auto") -> Table:
    """`X` with its columns modelled. Numbers are scaled for Euclidean distance only."""
    from slashclust.tables import Table

    try:
        return X if isinstance(X, Table) else Table(X, scale=None if metric in ("auto", "euclidean") else False)
    except InputError as error:
        error.add_note("In Python, the command's options for columns are the keywords of slashclust.Table(frame, ...).")
        raise


def coordinates(X: Any, metric: str = "auto") -> Matrix:
    """The validated matrix for an array, a sparse matrix or a table."""
    return _modelled(X, metric)[0]


def _modelled(X: Any, metric: str) -> tuple[Matrix, ColumnModel | None]:
    if not is_table(X):
        return as_matrix(X), None
    from slashclust.tables import Table

    if metric == "precomputed":
        return as_matrix(X.matrix if isinstance(X, Table) else X), None
    matrix, model = (X.matrix, X.model) if isinstance(X, Table) else where_polars_runs(_model_frame, X, metric)
    return as_matrix(matrix), model


def _model_frame(frame: Any, metric: str) -> tuple[Matrix, ColumnModel]:
    table = as_table(frame, metric)
    return table.matrix, table.model


class Clusterer(ClusterMixin, BaseEstimator):
    """A clusterer with a `metric` parameter.

    Fitting sets `metric_`, the metric that it stood for, and `columns_`, the model of a table's columns or else None.
    """

    metric: str
    columns_: ColumnModel | None

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fitted model to one file, for `slashclust.load`. An old file is replaced whole or not at all."""
        from slashclust.storage import save

        check_is_fitted(self, "labels_")
        save(self, path)

    def _read_training_data(self, X: Any) -> Matrix:
        """Forget any earlier fit, and validate `X`."""
        for name in set(vars(self)) - set(self.get_params(deep=False)):
            if name.endswith("_"):
                delattr(self, name)
        matrix, columns = _modelled(X, self.metric)
        self.metric_ = resolve_metric(self.metric, matrix)
        self._expect(columns, matrix.shape[1])
        return matrix

    def _expect(self, columns: ColumnModel | None, width: int) -> None:
        """Take new rows as a table with these columns, or else as an array of this width."""
        self.columns_, self.n_features_in_ = columns, width if columns is None else len(columns.columns)
        self.__dict__.pop("feature_names_in_", None)
        if columns is not None:
            self.feature_names_in_ = np.array([column.name for column in columns.columns], dtype=object)

    def _read_new_data(self, X: Any) -> Matrix:
        """Validate rows for a fitted model."""
        check_is_fitted(self, "labels_")
        if self.columns_ is None:
            return validate_data(self, as_matrix(X), reset=False, skip_check_array=True)
        if is_table(X):
            from slashclust.tables import Table

            return as_matrix(where_polars_runs(self.columns_.transform, X.frame if isinstance(X, Table) else X))
        matrix = as_matrix(X)
        if not self.columns_.takes_arrays or matrix.shape[1] != self.columns_.width:
            raise InputError("the model was fitted on a table, so it needs a table with the same columns")
        return matrix

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        return tags
