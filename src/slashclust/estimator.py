"""What all the clusterers share as scikit-learn estimators."""

from typing import Any

from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from slashclust.core.validate import Matrix, as_matrix, resolve_metric


class Clusterer(ClusterMixin, BaseEstimator):
    """A clusterer with a `metric` parameter. Fitting sets `metric_`, the metric that it stood for."""

    metric: str

    def _read_training_data(self, X: Any) -> Matrix:
        """Forget any earlier fit, and validate `X`."""
        for name in set(vars(self)) - set(self.get_params(deep=False)):
            if name.endswith("_"):
                delattr(self, name)
        matrix = as_matrix(X)
        self.metric_ = resolve_metric(self.metric, matrix)
        validate_data(self, matrix, skip_check_array=True)
        return matrix

    def _read_new_data(self, X: Any) -> Matrix:
        """Validate rows for a fitted model."""
        check_is_fitted(self, "labels_")
        return validate_data(self, as_matrix(X), reset=False, skip_check_array=True)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        return tags
