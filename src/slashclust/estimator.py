"""What all the clusterers share as scikit-learn estimators."""

import traceback
from typing import Any

from sklearn import get_config
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import Tags

from slashclust.core.validate import Matrix
from slashclust.distances import METRICS
from slashclust.inputs import is_frame
from slashclust.model import Model


class Clusterer(Model, ClusterMixin, BaseEstimator):
    """A `Model` that scikit-learn can use."""

    def _read_training_data(self, X: Any) -> Matrix:
        return super()._read_training_data(X.to_numpy() if is_frame(X) and _stands_for_an_array(X, self) else X)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        is_pairwise = any(metric.is_precomputed and self.metric == name for name, metric in METRICS.items())
        tags.input_tags.pairwise = tags.input_tags.positive_only = is_pairwise
        return tags


def _stands_for_an_array(frame: Any, model: Clusterer) -> bool:
    """Whether `frame` holds a transformer's numbers, and is a frame only because `set_output` asked for one.

    Scaling those again would undo the transformer's weights. Such a frame carries no mark, so the evidence is the
    pipeline that is calling, or else a `ColumnTransformer`'s names under the global setting.
    """
    from sklearn.pipeline import Pipeline

    output = get_config()["transform_output"]
    callers = (caller.f_locals.get("self") for caller, _ in traceback.walk_stack(None))
    pipeline = next((each for each in callers if isinstance(each, Pipeline) and each.steps[-1][1] is model), None)
    if pipeline is not None and (steps := [step for _, step in pipeline.steps[:-1] if hasattr(step, "transform")]):
        output = getattr(steps[-1], "_sklearn_output_config", {}).get("transform", output)
    elif not all("__" in str(name) for name in getattr(frame, "columns", [""])):
        return False
    return output != "default" and hasattr(frame, "to_numpy") and frame.to_numpy().dtype.kind in "biuf"
