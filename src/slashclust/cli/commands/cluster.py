"""The commands that fit a model: `cluster`, `recluster` and `demo`."""

import dataclasses
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from slashclust import report
from slashclust.cli import facts, outputs, summary
from slashclust.cli.inputs import Inputs, as_classes, as_labels, column, numbers_in, prepare
from slashclust.cli.models import columns_of, keep_names, new_model
from slashclust.cli.settings import Settings
from slashclust.cli.terminal import Terminal
from slashclust.core.progress import announce
from slashclust.core.threads import using_threads
from slashclust.tables import files


class _Seconds(dict[str, float]):
    @contextmanager
    def timing(self, step: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self[step] = round(self.get(step, 0) + time.perf_counter() - start, 3)


def cluster(settings: Settings, terminal: Terminal, path: Path) -> None:
    model, seconds = new_model(settings), _Seconds()
    with seconds.timing("read"):
        source = outputs.checked_source(path, settings)
        weights = {"sample_weight": numbers_in(source, settings.sample_weight)} if settings.sample_weight else {}
        if settings.examples:
            facts.known_rows(as_labels(column(source, settings.examples)), "examples")
        inputs = _prepare(model, files.display_name(path), source, settings)
    with seconds.timing("fit"):
        model.fit(inputs.data, **weights)
        if settings.examples:
            model.recut(examples=as_classes(column(source, settings.examples)))
        if settings.layer is not None:
            model.recut(layer=settings.layer)
    _deliver(model, inputs, settings, terminal, seconds)


def recluster(settings: Settings, terminal: Terminal, path: Path, start: str) -> None:
    settings = dataclasses.replace(settings, method="slash")
    model, seconds = new_model(settings), _Seconds()
    with seconds.timing("read"):
        source = outputs.checked_source(path, settings)
        before = as_labels(column(source, start))
        inputs = _prepare(model, files.display_name(path), source, settings, start)
    with seconds.timing("fit"):
        model.recluster(inputs.data, before)
    started_from = {"n_clusters": int(before.max()) + 1, "ari": facts.scores(before + 1, model.labels_)["ari"]}
    _deliver(model, inputs, settings, terminal, seconds, more={"started_from": started_from})


def demo(settings: Settings, terminal: Terminal) -> None:
    from sklearn.datasets import load_digits

    digits = load_digits()
    note = "handwritten digits of 8 x 8 pixels (Alpaydin and Kaynak), clustered without their labels"
    source = files.Source(pl.DataFrame({"digit": digits.target}), digits.data, [note], image_shape=(8, 8))
    inputs = prepare("digits", source, dataclasses.replace(settings, truth="digit"))
    model, seconds = new_model(settings), _Seconds()
    with seconds.timing("fit"):
        model.fit(inputs.data)
    _deliver(model, inputs, settings, terminal, seconds, is_demo=True)


def _prepare(model: Any, name: str, source: files.Source, settings: Settings, start: str | None = None) -> Inputs:
    if settings.truth:
        facts.known_rows(as_labels(column(source, settings.truth)))
    with using_threads(settings.n_jobs):
        inputs = prepare(name, source, settings, start)
    if inputs.metric != "auto":
        model.metric = inputs.metric
    return inputs


def _findings(model: Any, inputs: Inputs, labels: np.ndarray) -> report.Findings:
    source = inputs.source
    beside = None if source.matrix is None else source.frame if source.annotated is None else source.annotated
    truth = None if inputs.truth is None else inputs.truth.name
    return report.Findings(model, inputs.data, beside=beside, truth=truth, labels=labels)


def _deliver(
    model: Any,
    inputs: Inputs,
    settings: Settings,
    terminal: Terminal,
    seconds: _Seconds,
    *,
    more: facts.Facts | None = None,
    is_demo: bool = False,
) -> None:
    """Write everything that was asked for, and sum up. What nobody would see is not worked out."""
    results = outputs.result_columns(model, settings)
    found = _findings(model, inputs, results["cluster"])
    told = facts.of_input(inputs) | facts.of_model(model, settings) | facts.of_labels(results["cluster"], inputs.truth)
    told |= {"seconds": seconds, "written": outputs.written(settings.output, settings.report, settings.save)}
    has_names = settings.names or inputs.table is not None or inputs.source.genes or inputs.source.annotated is not None
    with using_threads(settings.n_jobs):
        announce("Describing clusters")
        with seconds.timing("describe"):
            names = found.names if has_names and (terminal.shows_summary or settings.save) else {}
            if terminal.shows_summary:
                given = dict(enumerate(getattr(model, "names_", []))) | names
                told["names"] = [given.get(label, "") for label in range(len(told["sizes"]))] * any(given.values())
                told |= facts.of_tree(model)
                told["advice"] = [] if is_demo else facts.advice(told, inputs, settings)
            if settings.names:
                results = outputs.with_names(results, found.name_column())
            if settings.xy:
                announce("Making the map")
                results |= {"cluster_x": found.xy[:, 0], "cluster_y": found.xy[:, 1]}
            sheets = report.sheets_of(found) if outputs.is_workbook(settings) else ()
        if settings.report:
            with seconds.timing("report"):
                title = Path(inputs.name).name
                report.write_page(found, settings.report, title=title, image_shape=inputs.source.image_shape)
    if settings.save:
        announce(f"Writing {settings.save.name}")
        keep_names(model, names)
        model.save(settings.save)
    if rows_wanted := settings.output is not None or not is_demo:
        with seconds.timing("write"):
            outputs.write_rows(inputs.source, results, settings, terminal, columns=columns_of(model), sheets=sheets)
    told |= more or {}
    terminal.finish(told, summary.fit_lines(told), stdout_taken=rows_wanted and not outputs.output_file(settings))
