"""A fitted model, or labels of any type, in the one form that descriptions read."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from slashclust.core.errors import InputError
from slashclust.core.labels import OUTLIER, compact, relabel, size_ranks


@dataclass(frozen=True)
class Layer:
    """One labelling of all the rows. Edits leave gaps among a model's ids, so clusters are counted anew here."""

    labels: np.ndarray  # from 0, without gaps; -1 for an outlier
    ids: np.ndarray  # what the user calls each cluster
    sizes: np.ndarray

    @classmethod
    def of(cls, ids: np.ndarray) -> Layer:
        if ids.max() <= 2 * len(ids):  # counting is quicker than sorting
            sizes = np.bincount(ids + 1)[1:]
            return cls(compact(ids).astype(np.intp), np.flatnonzero(sizes), sizes[sizes > 0])
        distinct, labels, sizes = np.unique(np.append(ids, OUTLIER), return_inverse=True, return_counts=True)
        return cls(labels[:-1] - 1, distinct[1:], sizes[1:])

    def __len__(self) -> int:
        return len(self.ids)


class Labelling:
    """The answer for `count` rows, and whatever else its model knows. `labels` stand in for the model's own."""

    def __init__(self, clustering: Any, count: int, labels: Any = None) -> None:
        self.model = clustering if hasattr(clustering, "labels_") else None
        ids, self.spellings = _as_ids(getattr(clustering, "labels_", clustering) if labels is None else labels, count)
        self.answer = Layer.of(ids)

    @cached_property
    def layers(self) -> list[Layer]:
        """From fine to coarse, with the answer among them."""
        others = [Layer.of(np.asarray(layer)) for layer in getattr(self.model, "layers_", [])]
        others = [layer for layer in others if len(layer) != len(self.answer)]
        return sorted([*others, self.answer], key=len, reverse=True)

    @cached_property
    def given_names(self) -> dict[int, str]:
        """By id, the names that come from the user. A model calls an unnamed cluster by its id."""
        names = self.spellings or getattr(self.model, "names_", {})
        pairs = names.items() if isinstance(names, Mapping) else enumerate(names)
        return {cluster: str(name) for cluster, name in pairs if name and name != str(cluster)}

    @cached_property
    def stability(self) -> np.ndarray | None:
        """For each cluster of the answer."""
        by_id = getattr(self.model, "stability_", None)
        return None if by_id is None else np.asarray(by_id, float)[self.answer.ids]

    @cached_property
    def outliers(self) -> np.ndarray:
        """The rows in no cluster, the most unusual first."""
        rows = np.flatnonzero(self.answer.labels == OUTLIER)
        scores = getattr(self.model, "outlier_scores_", None) if len(rows) else None
        return rows if scores is None else rows[np.argsort(-np.asarray(scores)[rows], kind="stable")]


def _as_ids(labels: Any, count: int) -> tuple[np.ndarray, dict[int, str]]:
    """Labels as whole numbers, and if they were text, each number's text. A gap is an outlier."""
    values = labels.to_numpy(dtype=object, na_value=None) if hasattr(labels, "iloc") else np.asarray(labels)
    refusal = InputError(
        f"give a model fitted on these {count:,} rows, or a label for each: a name, or a whole number from -1 up"
    )
    if values.shape != (count,):
        raise refusal
    if values.dtype.kind in "OUT":
        cells = [None if cell is None or cell != cell else cell for cell in values.tolist()]
        if any(isinstance(cell, str) for cell in cells):
            return _spelled_ids(pl.Series([None if cell is None else str(cell) for cell in cells]))
        values = np.array([OUTLIER if cell is None else cell for cell in cells])
    if values.dtype.kind == "f":
        values = np.where(np.isnan(values), OUTLIER, values)
    if values.dtype.kind not in "biuf" or values.min() < OUTLIER or values.max() >= 2**53 or (values % 1).any():
        raise refusal
    return values.astype(np.int64), {}


def _spelled_ids(text: pl.Series) -> tuple[np.ndarray, dict[int, str]]:
    text = text.replace(["", str(OUTLIER)], None)
    if text.str.contains(r"^(0|[1-9][0-9]{0,8})$").all():  # as scanpy keeps its clusters
        ids = text.cast(pl.Int64).fill_null(OUTLIER).to_numpy()
    else:
        ids = (text.rank("dense").cast(pl.Int64) - 1).fill_null(OUTLIER).to_numpy()
        ids = relabel(ids, size_ranks(ids))
    distinct, firsts = np.unique(ids, return_index=True)
    return ids, {int(one): text[int(first)] for one, first in zip(distinct, firsts, strict=True) if one != OUTLIER}
