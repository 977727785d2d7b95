"""Checks of a fitted SLASH."""

import numpy as np

from slashclust.slash import SLASH
from slashclust.slash.frame import WIDTH
from slashclust.slash.index import Landmarks
from slashclust.storage.checks.expect import FINITE, LENGTHS, SCALES, Expect, indices, labels

_ROW_TYPES = "uint8 float32 float64"
_COORDINATES = (-1e18, 1e18)


def check_slash(model: SLASH, width: int) -> None:
    expect = Expect(model.embedding_)
    expect.one_of("metric", ("euclidean", "cosine", "correlation"))
    expect.number("scale", SCALES)
    width = model.embedding_.apply(np.zeros((0, 1)))[0].shape[1] if model.embedding_.sketched else width

    index, expect = model.index_, Expect(model.index_)
    clusters = len(expect.array("limits", "float64", (model.n_clusters_,), LENGTHS))
    hashes = expect.ascending("hashes", "uint64", None, None, strictly=False)
    expect.array("labels", "int32", hashes.shape, labels(clusters))
    expect.array("waiting", _ROW_TYPES, (None, width), FINITE)
    if index.landmarks is not None:
        _check_landmarks(index.landmarks, clusters, width)

    expect = Expect(model)
    count = len(expect.array("labels_", "int32", (None,), labels(clusters)))
    expect.array("complete_labels_", "int32", (count,), labels(clusters))
    expect.each("phases_", model.phases_.values(), "int32", (None,), labels(2**31))
    expect.array("gaps_", "float64", (None,), LENGTHS)
    expect.number("linkage_distance_", LENGTHS)


def _check_landmarks(landmarks: Landmarks, clusters: int, width: int) -> None:
    expect = Expect(landmarks.frame)
    expect.array("origin", "float64", (width,), FINITE)
    expect.number("scale", SCALES)
    columns = expect.ascending("columns", "int64", None, indices(width), strictly=True)
    axes = expect.array("basis", "float32", (len(columns), None), (-1.01, 1.01)).shape[1]
    expect.that(0 < axes <= WIDTH, "basis", f"cannot have {axes} axes")

    expect = Expect(landmarks)
    count = len(expect.array("rows", _ROW_TYPES, (None, width), FINITE))
    expect.that(count, "rows", "is empty")
    expect.array("labels", "int32", (count,), indices(clusters))
    expect.array("coordinates", "float32", (count, axes), _COORDINATES)

    expect = Expect(landmarks.stretches)
    expect.permutation("members", "int64", count)
    stretches = expect.starts("starts", count, empty_parts=False)
    expect.array("labels", "int32 int64", (stretches,), indices(clusters))
    expect.array("centres", "float32", (stretches, axes), _COORDINATES)
