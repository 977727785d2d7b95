"""Checks of what every estimator has, and of the shared-neighbour methods."""

from typing import Any

from slashclust.core.validate import METRICS
from slashclust.snn import SNN, JarvisPatrick
from slashclust.snn.thresholds import DENSITIES
from slashclust.storage.checks.expect import LENGTHS, NOT_NEGATIVE, Expect, indices, labels
from slashclust.storage.checks.indexes import check_index
from slashclust.storage.records import record_name


def check_model(model: Any) -> None:
    """Raise `Damaged` unless every array of a fitted estimator has a type, shape and range that its users can trust."""
    expect = Expect(model)
    expect.one_of("metric_", METRICS)
    expect.number("n_features_in_", (1, 2**62))
    expect.number("n_clusters_", indices(2**31))
    if isinstance(model.random_state, int):
        expect.number("random_state", indices(2**32))
    names = getattr(model, "feature_names_in_", None)
    expect.that((names is None) == (model.columns_ is None), "feature_names_in_", "disagrees with columns_")
    width = model.n_features_in_
    if names is not None:
        from slashclust.storage.checks.columns import check_columns

        expect.that(len(names) == width, "feature_names_in_", "disagrees with n_features_in_")
        check_columns(model.columns_)
        width = model.columns_.width

    match record_name(type(model)):
        case "AutoCluster":
            from slashclust.storage.checks.auto import check_auto_cluster

            check_auto_cluster(model, width)
        case "SLASH":
            from slashclust.storage.checks.slash import check_slash

            check_slash(model, width)
        case "SNN":
            _check_snn(model, width)
        case "JarvisPatrick":
            _check_labels(model)


def _check_labels(model: SNN | JarvisPatrick) -> int:
    expect = Expect(model)
    count = len(expect.array("labels_", "int32", (None,), labels(model.n_clusters_)))
    expect.number("n_clusters_", (0, count))
    return count


def _check_snn(model: SNN, width: int) -> None:
    expect, count = Expect(model), _check_labels(model)
    expect.array("complete_labels_", "int32", (count,), labels(model.n_clusters_))
    expect.array("densities_", "int64 float64", (count,), NOT_NEGATIVE)
    expect.array("core_sample_indices_", "int64", (None,), indices(count))

    fitted, expect = model.index_, Expect(model.index_)
    rows = len(expect.array("labels", "int32", (None,), labels(model.n_clusters_)))
    expect.array("core_labels", "int32", (rows,), labels(model.n_clusters_))
    check_index(fitted.index, model.metric_, rows, width)

    expect = Expect(fitted.lists)
    copies, k = expect.array("lists", "int32", (None, None), labels(len(fitted.lists.lists))).shape
    expect.that(k < count and copies <= count, "lists", "is larger than the data")
    expect.starts("starts", copies, rows, empty_parts=False)
    expect.array("reach", "float32", (rows,), LENGTHS)

    expect = Expect(fitted.rule)
    expect.one_of("density", DENSITIES)
    for threshold in "eps", "core", "noise":
        expect.number(threshold, NOT_NEGATIVE)
