"""Scores that compare a clustering with known classes."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from slashclust.core.errors import InputError
from slashclust.core.labels import OUTLIER

__all__ = ["BCubed", "PurityTable", "bcubed", "concordance", "purity", "purity_table"]


class BCubed(NamedTuple):
    """Mean precision and recall over the rows, and their harmonic mean."""

    precision: float
    recall: float
    f1: float


@dataclass(frozen=True)
class PurityTable:
    """For each class, what became of its rows when every cluster is named after its commonest class."""

    classes: np.ndarray
    correct: np.ndarray  # rows in a cluster named after their own class
    incorrect: np.ndarray  # rows in a cluster named after another
    missing: np.ndarray  # rows labelled -1

    @property
    def total(self) -> np.ndarray:
        """The size of each class."""
        return self.correct + self.incorrect + self.missing

    @property
    def impurity(self) -> np.ndarray:
        """The incorrect share of each class's clustered rows; 0 if it has none."""
        return self.incorrect / np.maximum(self.correct + self.incorrect, 1)

    @property
    def purity(self) -> float:
        """The correct share of all clustered rows; 0 if there are none."""
        return float(self.correct.sum() / max(self.correct.sum() + self.incorrect.sum(), 1))

    def __str__(self) -> str:
        width = max(len(str(name)) for name in ["class", *self.classes])
        lines = [f"{'class':{width}}     total   correct incorrect   missing  impurity"]
        for name, *counts, impurity in zip(
            self.classes, self.total, self.correct, self.incorrect, self.missing, self.impurity, strict=True
        ):
            lines.append(f"{name!s:{width}}{''.join(f'{count:10}' for count in counts)}{impurity:10.2%}")
        return "\n".join(lines)


def bcubed(truth: Any, labels: Any) -> BCubed:
    """BCubed precision, recall and F1, from the contingency counts rather than from all pairs of rows.

    A row's precision is the share of its cluster that is in its class, and its recall is the share of its class
    that is in its cluster. The row counts itself.

    Parameters
    ----------
    truth, labels : array-like of shape (n_rows,)
        Classes and clusters, as numbers or text. -1 is a label like any other.

    Examples
    --------
    >>> bcubed(["a", "a", "b", "b"], [0, 0, 0, 0]).precision
    0.5
    """
    classes, clusters, counts, _, _ = _contingency(truth, labels)
    precision = float(counts @ (counts / np.bincount(clusters, counts)[clusters]) / counts.sum())
    recall = float(counts @ (counts / np.bincount(classes, counts)[classes]) / counts.sum())
    return BCubed(precision, recall, 2 * precision * recall / (precision + recall))


def purity_table(truth: Any, labels: Any) -> PurityTable:
    """The purity table of Ertöz, Steinbach and Kumar. Print it to see one line per class.

    Parameters
    ----------
    truth : array-like of shape (n_rows,)
        Classes, as numbers or text. A cluster in which classes tie is named after the one that sorts first.
    labels : array-like of shape (n_rows,)
        Clusters, with -1 for the rows left out.
    """
    classes, clusters, counts, class_names, cluster_names = _contingency(truth, labels)
    by_cluster = np.lexsort((classes, -counts, clusters))
    is_majority = np.zeros(len(counts), bool)
    is_majority[by_cluster[np.diff(clusters[by_cluster], prepend=-1) > 0]] = True
    left_out = means_outlier(cluster_names)[clusters]
    correct, incorrect, missing = (
        np.bincount(classes, counts * chosen).astype(np.int64)
        for chosen in (is_majority & ~left_out, ~is_majority & ~left_out, left_out)
    )
    return PurityTable(class_names, correct, incorrect, missing)


def purity(truth: Any, labels: Any) -> float:
    """The share of clustered rows that are in their cluster's commonest class. Rows labelled -1 do not count."""
    return purity_table(truth, labels).purity


def concordance(truth: Any, order: Any = None) -> float:
    """Classes divided by visits to them, on a walk through the rows: 1 if no class is entered twice.

    Parameters
    ----------
    truth : array-like of shape (n_rows,)
        Classes, as numbers or text.
    order : array-like of shape (n_rows,), optional
        The row numbers in walking order, as `hilbert.argsort` gives them. By default, the rows' own order.
    """
    names, codes = encode_labels("truth", truth)
    walked = codes if order is None else codes[as_order(order, len(codes))]
    return len(names) / (1 + int(np.count_nonzero(np.diff(walked))))


def as_order(order: Any, count: int) -> np.ndarray:
    """`order` as an array, if it is a permutation of `count` rows."""
    order = np.asarray(order)
    if order.ndim != 1 or order.dtype.kind not in "iu" or not np.array_equal(np.sort(order), np.arange(count)):
        raise InputError(f"order must hold each row number from 0 to {count - 1} once")
    return order.astype(np.int64)


def encode_labels(name: str, values: Any) -> tuple[np.ndarray, np.ndarray]:
    """The distinct labels in order, and each row's place among them."""
    values = np.asarray(values)
    if values.ndim != 1 or not len(values):
        raise InputError(f"{name} must be one label for each row, but has shape {values.shape}")
    try:
        return np.unique(values, return_inverse=True)
    except TypeError:  # text mixed with numbers or missing values has no order
        return np.unique(values.astype(str), return_inverse=True)


def means_outlier(names: np.ndarray) -> np.ndarray:
    """Which labels are -1, as a number or as text."""
    return np.array([name in (OUTLIER, str(OUTLIER)) for name in names.tolist()])


def _contingency(truth: Any, labels: Any) -> tuple[np.ndarray, ...]:
    """The class, cluster and row count of each cell that is not empty; then the names of the classes and clusters."""
    class_names, classes = encode_labels("truth", truth)
    cluster_names, clusters = encode_labels("labels", labels)
    if len(classes) != len(clusters):
        raise InputError(f"truth has {len(classes)} rows, but labels has {len(clusters)}")
    cells, counts = np.unique(classes * len(cluster_names) + clusters, return_counts=True)
    return *np.divmod(cells, len(cluster_names)), counts, class_names, cluster_names
