"""The report: one HTML file that holds its own data, style and script."""

import base64
import hashlib
import html
import json
import math
import os
import zlib
from importlib import resources
from string import Template
from typing import Any

import numpy as np
import polars as pl
import scipy.sparse as sp

from slashclust.core.atomic import replacing
from slashclust.core.errors import InputError
from slashclust.core.progress import announce
from slashclust.report.descriptions import characters, contrast_of
from slashclust.report.layout import OUTLIER_COLOUR, colours, map_positions
from slashclust.report.sample import Sample
from slashclust.report.traits import Contrast
from slashclust.tables import Table
from slashclust.tables.frames import as_polars, find_columns
from slashclust.tables.kinds import families

_MOST_COLUMNS, _MOST_CHARACTERS, _MOST_PIXELS_A_SIDE = 24, 400, 40


def write_report(
    clustering: Any,
    data: Any,
    path: str | os.PathLike[str],
    *,
    title: str = "Clusters",
    beside: Any = None,
    truth: str | None = None,
    image_shape: tuple[int, ...] | None = None,
) -> None:
    """Write an HTML report that works offline: a map of the rows, and what sets each cluster apart.

    Parameters
    ----------
    clustering : fitted clusterer, or array of labels
    data : data frame, Table or array
        The rows that were clustered.
    path : path
    title : str
    beside : data frame, optional
        For an array, columns that describe its rows, such as the text behind each embedding.
    truth : str, optional
        A column of known classes. Each cluster shows its most common ones.
    image_shape : tuple, optional
        (height, width) or (height, width, 3), if the rows are images. Square grey images are recognised without it.
    """
    announce("Describing clusters")
    sample = Sample.of(clustering, data)
    frame = sample.table.frame if sample.table is not None else pl.DataFrame() if beside is None else as_polars(beside)
    if frame.width and len(frame) != len(sample.layers[0]):
        raise InputError(f"beside has {len(frame):,} rows, but the data have {len(sample.layers[0]):,}")
    known = frame[find_columns([truth], frame.columns)[0]] if truth else None
    contrast = contrast_of(sample, frame if known is None else frame.drop(known.name))
    images = _images(sample, image_shape)
    layers = [
        _layer(sample, contrast, layer, known, 5 if images is None else 10) for layer in range(len(sample.layers))
    ]
    announce("Drawing the map")
    positions = np.round(10_000 * map_positions(sample)).astype(int)
    content = {
        "rowCount": len(sample.layers[0]),
        "rows": sample.rows.tolist(),
        "x": positions[:, 0].tolist(),
        "y": positions[:, 1].tolist(),
        "layers": layers,
        "chosen": sample.chosen,
        "colours": colours(max(len(layer["clusters"]) for layer in layers)),
        "outlierColour": OUTLIER_COLOUR,
        "outliers": np.searchsorted(sample.rows, sample.outliers).tolist(),
        "columns": _shown_columns(frame, sample),
        "truth": None if known is None else known.name,
        "readings": _readings(sample.table),
        "images": images,
    }
    with replacing(path) as scratch:
        scratch.write_bytes(_page(title, content).encode(errors="replace"))


def _page(title: str, content: dict[str, Any]) -> str:
    page, style, script = (
        resources.files(__package__).joinpath(f"page.{kind}").read_text("utf-8") for kind in ("html", "css", "js")
    )
    return Template(page).substitute(
        title=html.escape(title),
        style=style,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        content=json.dumps(content, separators=(",", ":"), ensure_ascii=False).replace("<", "\\u003c"),
    )


def _layer(
    sample: Sample, contrast: Contrast, layer: int, known: pl.Series | None, example_count: int
) -> dict[str, Any]:
    labels = sample.layers[layer]
    sizes = np.bincount(labels + 1).tolist()
    classes = {} if known is None else _common_classes(labels, known)
    clusters = [
        {
            "name": character.name,
            "size": sizes[label + 1],
            "traits": [
                [trait.label, trait.detail, round(float(trait.strength), 2), trait.column] for trait in character.traits
            ],
            "keywords": character.keywords,
            "examples": places.tolist(),
            "classes": classes.get(label, []),
        }
        for label, (character, places) in enumerate(
            zip(characters(sample, contrast, layer), sample.examples(layer, example_count), strict=True)
        )
    ]
    return {"labels": labels[sample.rows].tolist(), "clusters": clusters, "outlierCount": sizes[0]}


def _common_classes(labels: np.ndarray, known: pl.Series) -> dict[int, list[tuple[str, int]]]:
    counts = (
        pl.DataFrame({"label": labels, "class": known.cast(pl.String)}).drop_nulls().group_by("label", "class").len()
    )
    common: dict[int, list[tuple[str, int]]] = {}
    for label, name, count in (
        counts.sort("len", "class", descending=[True, False]).group_by("label").head(3).iter_rows()
    ):
        common.setdefault(label, []).append((name, count))
    return common


def _shown_columns(frame: pl.DataFrame, sample: Sample) -> list[dict[str, Any]]:
    """The cells that hover, search and examples show. Pixels and vectors say nothing to a reader."""
    kinds = {} if sample.table is None else {column.name: column.kind for column in sample.table.model.columns}
    hidden = {name for family in families(frame.columns) if len(family) > _MOST_COLUMNS for name in family}
    names = [name for name in frame.columns if name not in hidden and kinds.get(name) != "vector"]
    first = set(sorted(names, key=lambda name: kinds.get(name) not in ("text", "id", "other"))[:_MOST_COLUMNS])
    shown = []
    for name in (name for name in names if name in first):
        cells = [_cell(value) for value in frame[name].gather(sample.rows).to_list()]
        is_text = kinds.get(name) == "text" or (not kinds and sum(cell.count(" ") for cell in cells) > 3 * len(cells))
        shown.append({"name": name, "isText": is_text, "cells": cells})
    return shown


def _cell(value: Any) -> str:
    text = (
        ""
        if value is None
        else f"{value:.7g}"
        if isinstance(value, float)
        else ", ".join(map(str, value))
        if isinstance(value, list)
        else str(value)
    )
    return text if len(text) <= _MOST_CHARACTERS else text[:_MOST_CHARACTERS] + "…"


def _readings(table: Table | None) -> list[tuple[Any, ...]]:
    return [] if table is None else table.summary().select("name", "read_as", "missing").head(500).rows()


def _images(sample: Sample, shape: tuple[int, ...] | None) -> dict[str, Any] | None:
    """The sampled rows as small pictures, if that is what they are."""
    if sp.issparse(sample.matrix):
        return None
    pixels = sample.matrix.astype(np.float32)
    shape = shape or _square_shape(pixels)
    if shape is None:
        return None
    if math.prod(shape) != pixels.shape[1]:
        raise InputError(f"image_shape {shape} does not fit rows of {pixels.shape[1]} values")
    stride = math.ceil(max(shape[:2]) / _MOST_PIXELS_A_SIDE)
    pixels = pixels.reshape(len(pixels), shape[0], shape[1], -1)[:, ::stride, ::stride]
    levels = np.round(63 * (pixels - pixels.min()) / (np.ptp(pixels) or 1)).astype(np.uint8) * 4
    return {"shape": levels.shape[1:], "pixels": base64.b64encode(zlib.compress(levels.tobytes(), 3)).decode()}


def _square_shape(rows: np.ndarray) -> tuple[int, int] | None:
    """Rows are square images if values that would be next to each other, both across and down, go together."""
    side = math.isqrt(rows.shape[1])
    if side < 8 or side**2 != rows.shape[1]:
        return None
    centred = (rows[:500] - rows[:500].mean(axis=0)).reshape(-1, side, side)
    across, down = (centred[:, :, 1:] * centred[:, :, :-1]).sum(), (centred[:, 1:] * centred[:, :-1]).sum()
    return (side, side) if min(across, down) > 0.2 * (centred**2).sum() else None
