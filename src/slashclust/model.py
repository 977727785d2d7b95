"""What every fitted method can do without scikit-learn, which takes longer to import than a small fit takes."""

import os
from inspect import signature
from typing import Any, Self

import numpy as np

from slashclust import storage
from slashclust.core.errors import InputError
from slashclust.core.stored import RECORD_NAMES
from slashclust.core.validate import Matrix
from slashclust.inputs import InputSchema, read_training


class Model:
    """A method with a `metric` parameter, whose fitted state is `schema_` and `result_`.

    Fitting also sets `metric_`, the metric that it stood for, and `columns_`, the model of a table's columns or None.
    """

    metric: str
    schema_: InputSchema
    columns_: Any
    result_: Any

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fitted model to one file, for `slashclust.load`. An old file is replaced whole or not at all."""
        self._require_fitted()
        result = self._stored_result()
        # Candidates belong to the fitted rows, and can be larger than all the rest.
        parameters = {name: getattr(self, name) for name in signature(type(self)).parameters if name != "candidates"}
        method = RECORD_NAMES[type(result)]
        if not type(self).__module__.startswith("slashclust."):
            raise InputError(f"the model cannot be saved: a model file holds a {method}, not a {type(self).__name__}")
        storage.write(storage.SavedModel(method, parameters, self.schema_, result), path)

    @classmethod
    def _from_saved(cls, saved: storage.SavedModel) -> Self:
        if unknown := saved.parameters.keys() - signature(cls).parameters.keys():
            raise InputError(f"{saved.method} has no parameter {min(unknown)[:40]!r}")
        model = cls(**saved.parameters)
        model._expect(saved.schema)
        model._adopt(saved.result)
        return model

    def _stored_result(self) -> Any:
        return self.result_

    def _require_fitted(self) -> None:
        if not hasattr(self, "n_clusters_"):
            from sklearn.exceptions import NotFittedError

            raise NotFittedError(f"This {type(self).__name__} instance is not fitted yet. Call 'fit' first.")

    def _adopt(self, result: Any) -> None:
        """Take on the result of a fit."""
        self.result_ = result

    def _read_training_data(self, X: Any) -> Matrix:
        """Forget any earlier fit, and validate `X`."""
        for name in list(vars(self)):
            if name.endswith("_"):
                delattr(self, name)
        matrix, schema = read_training(X, self.metric)
        self._expect(schema)
        return matrix

    def _expect(self, schema: InputSchema) -> None:
        """Take new rows as the `schema` says."""
        self.schema_, self.metric_, self.columns_ = schema, schema.metric, schema.columns
        self.n_features_in_ = schema.n_features
        self.__dict__.pop("feature_names_in_", None)
        if schema.names is not None:
            self.feature_names_in_ = np.array(schema.names, dtype=object)

    def _read_new_data(self, X: Any) -> Matrix:
        """Validate rows for a fitted model."""
        self._require_fitted()
        return self.schema_.read(X, type(self).__name__)
