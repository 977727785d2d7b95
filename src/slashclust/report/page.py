"""The report: one HTML file that holds its own data, style and script."""

import base64
import hashlib
import html
import json
import os
import re
import zlib
from importlib import resources
from string import Template
from typing import Any

import numpy as np

from slashclust.core.atomic import replacing
from slashclust.core.labels import OUTLIER
from slashclust.core.progress import announce
from slashclust.core.threads import using_threads
from slashclust.projection.positions import flat_earth
from slashclust.report.colours import OUTLIER_COLOUR, colour
from slashclust.report.findings import EXAMPLES, Findings, Namer
from slashclust.report.labelling import Layer
from slashclust.report.page_columns import measures, shown_columns
from slashclust.report.pictures import pictures
from slashclust.report.reasons import explain_outliers

_SIDE = 100_000  # of the square that positions are given in, as in view.js
_MOST_PROFILED, _MOST_CLASSES, _MOST_DRIVERS = 400, 200, 30


def write_report(
    clustering: Any,
    data: Any,
    path: str | os.PathLike[str],
    *,
    title: str = "Clusters",
    beside: Any = None,
    truth: str | None = None,
    image_shape: tuple[int, ...] | None = None,
    namer: Namer | None = None,
) -> None:
    """Write an HTML report that works offline: a map of the rows, and what sets each cluster apart.

    Parameters
    ----------
    clustering : fitted clusterer, or array of labels
        Labels are whole numbers or strings. -1 and gaps are outliers. Strings, and a model's `names_`, stay as names.
    data : data frame, Table, AnnData or array
        The rows that were clustered.
    path : path
    title : str
    beside : data frame or AnnData, optional
        For an array, more about its rows, such as the text behind each embedding.
    truth : str, optional
        A column of known classes, to set the clusters against.
    image_shape : tuple, optional
        (height, width) or (height, width, 3), if the rows are images. Square grey images are recognised without it.
    namer : callable, optional
        Names the clusters, as in `describe`.
    """
    found = Findings(clustering, data, beside=beside, truth=truth, namer=namer)
    write_page(found, path, title=title, image_shape=image_shape)


def write_page(
    found: Findings,
    path: str | os.PathLike[str],
    *,
    title: str = "Clusters",
    image_shape: tuple[int, ...] | None = None,
) -> None:
    """`write_report`, for findings that other outputs share."""
    announce("Describing clusters")
    with using_threads(None):
        content = _content(found, image_shape)
    with replacing(path) as scratch:
        scratch.write_bytes(_page(title, content).encode(errors="replace"))


def _content(found: Findings, image_shape: tuple[int, ...] | None) -> dict[str, Any]:
    dataset, layers = found.dataset, found.clustering.layers
    images = pictures(dataset.matrix, found.sample.rows, image_shape)
    columns, cut = shown_columns(found)
    readings = [] if dataset.table is None else dataset.table.summary()["name", "read_as", "missing"].head(500).rows()
    return {
        "rowCount": len(dataset),
        "rows": found.sample.rows.tolist(),
        "layers": [_layer(found, layer, EXAMPLES if images is None else 2 * EXAMPLES) for layer in layers],
        "chosen": [layer is found.answer for layer in layers].index(True),
        "outliers": [outlier._asdict() for outlier in explain_outliers(found)],
        "maps": _maps(found),
        "palette": [colour(at) for at in range(100)],
        "outlierColour": OUTLIER_COLOUR,
        "columns": columns,
        "cut": cut,
        "measures": measures(found),
        "keywordsAre": "Marker genes" if found.has_genes else "Keywords",
        "truth": None if dataset.truth is None else dataset.truth.name,
        "readings": readings,
        "images": images,
    }


def _page(title: str, content: dict[str, Any]) -> str:
    script = _bundled("main.js", set())
    text = json.dumps(content, separators=(",", ":"), ensure_ascii=False, allow_nan=False)
    return Template(_asset("page.html")).substitute(
        title=html.escape(title),
        style=_asset("page.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        content=base64.b64encode(zlib.compress(text.encode(errors="replace"), 3)).decode(),
    )


def _asset(name: str) -> str:
    return resources.files(__package__).joinpath("assets", name).read_text("utf-8")


def _bundled(name: str, done: set[str]) -> str:
    """A module, with each import replaced by the module that it names. They then share one scope."""
    if name in done:
        return ""
    done.add(name)
    source = re.sub(r"^export ", "", _asset(name), flags=re.MULTILINE)
    return re.sub(r'^import [^"]*"\./(\w+\.js)";\n', lambda match: _bundled(match[1], done), source, flags=re.MULTILINE)


def _maps(found: Findings) -> list[dict[str, Any]]:
    """Places, if the rows have them; and the layout, unless they are all that the rows are."""
    maps = []
    if found.dataset.places is not None:
        degrees = flat_earth(found.dataset.places)[found.sample.rows].astype(float)
        longitude, latitude = (degrees.min(axis=0) + degrees.max(axis=0)) / 2
        squeeze = np.array([max(0.2, np.cos(np.radians(latitude))), 1])  # a degree east is shorter than one north
        per_x, per_y = _SIDE * squeeze / (np.ptp(degrees * squeeze, axis=0).max() or 1)
        globe = {"longitude": longitude, "latitude": latitude, "perX": per_x, "perY": per_y}
        maps.append({"name": "places", "note": "North is up.", "globe": globe} | _in_square(degrees * squeeze))
    if not found.is_geographic:
        is_plane = found.dataset.matrix.shape[1] <= 2 and found.dataset.metric.is_euclidean
        note = "The data's own coordinates." if is_plane else "Similar rows lie together; long distances mean little."
        maps.append({"name": "similarity", "note": note} | _in_square(found.sample_xy().astype(float)))
    return maps


def _in_square(positions: np.ndarray) -> dict[str, Any]:
    low, high = positions.min(axis=0), positions.max(axis=0)
    x, y = np.round(_SIDE * ((positions - (low + high) / 2) / ((high - low).max() or 1) + 0.5)).astype(int).T.tolist()
    return {"x": x, "y": y}


def _layer(found: Findings, layer: Layer, example_count: int) -> dict[str, Any]:
    stability = found.clustering.stability if layer is found.answer else None
    counts = [] if found.dataset.truth is None else found.class_counts(layer).rows()
    classes: dict[int, list[tuple[str, int]]] = {}
    for label, name, count in counts:
        classes.setdefault(label, []).append((name, count))
    parts = (
        layer.ids.tolist(),
        layer.sizes.tolist(),
        found.characters(layer),
        found.sample.examples(layer, example_count),
    )
    clusters = [
        {
            "id": one,
            "colour": colour(one),
            "name": character.name,
            "size": size,
            "stability": None if stability is None or np.isnan(stability[label]) else float(f"{stability[label]:.2f}"),
            "traits": [[t.label, t.detail, round(float(t.strength), 2), t.column] for t in character.traits],
            "keywords": [word.label for word in character.keywords],
            "place": character.area and f"{character.area}.",
            "examples": places.tolist(),
            "classes": classes.get(label, [])[:3],
        }
        for label, (one, size, character, places) in enumerate(zip(*parts, strict=True))
    ]
    return {
        "labels": layer.labels[found.sample.rows].tolist(),
        "clusters": clusters,
        "outlierCount": len(layer.labels) - int(layer.sizes.sum()),
        "profile": _profile(found, layer),
        "crosstab": _crosstab(classes),
    }


def _profile(found: Findings, layer: Layer) -> dict[str, Any]:
    profile, labels = found.profile(layer), range(min(len(layer), _MOST_PROFILED))
    return {
        "headings": [one.heading for one in profile.measures],
        "overall": [one.text(one.overall) for one in profile.measures],
        "cells": [[one.text(one.values[label]) for one in profile.measures] for label in labels],
        "heats": [[round(float(one.heats[label]), 2) for one in profile.measures] for label in labels],
        "drivers": profile.drivers[:_MOST_DRIVERS],
    }


def _crosstab(classes: dict[int, list[tuple[str, int]]]) -> dict[str, Any]:
    """Each cluster's counts by class. Classes are ordered by the cluster that has most of them, for a diagonal."""
    labels = sorted(classes, key=lambda label: (label == OUTLIER, label))
    totals, homes = dict[str, int](), dict[str, tuple[int, int]]()
    for at, label in enumerate(labels):
        for name, count in classes[label]:
            totals[name] = totals.get(name, 0) + count
            homes[name] = min(homes.get(name, (0, 0)), (-count, at))
    names = sorted(sorted(totals, key=lambda name: -totals[name])[:_MOST_CLASSES], key=lambda name: homes[name][::-1])
    columns = {name: at for at, name in enumerate(names)}
    counts = []
    for label in labels:
        pairs = [(columns[name], count) for name, count in classes[label] if name in columns]
        rest = sum(count for name, count in classes[label] if name not in columns)
        counts.append((label, pairs + [(len(names), rest)] * bool(rest)))
    return {"classes": names + ["(all others)"] * (len(totals) > len(names)), "counts": counts}
