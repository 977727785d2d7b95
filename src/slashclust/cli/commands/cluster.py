"""The commands that fit a model: `cluster`, `recluster` and `demo`."""

import dataclasses
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from slashclust.cli import outputs, summary
from slashclust.cli.inputs import Inputs, as_labels, column, numbers_in, prepare
from slashclust.cli.models import new_model
from slashclust.cli.settings import Settings
from slashclust.cli.terminal import Terminal
from slashclust.core.progress import announce
from slashclust.tables import Table, files


def cluster(settings: Settings, terminal: Terminal, path: Path) -> None:
    model, seconds = new_model(settings), dict[str, float]()
    with _timing(seconds, "read"):
        inputs = prepare(files.display_name(path), outputs.checked_source(path, settings), settings)
    weights = {"sample_weight": numbers_in(inputs.source, settings.sample_weight)} if settings.sample_weight else {}
    with _timing(seconds, "fit"):
        model.fit(inputs.data, **weights)
    _deliver(model, inputs, settings, terminal, seconds)


def recluster(settings: Settings, terminal: Terminal, path: Path, start: str) -> None:
    settings = dataclasses.replace(settings, method="slash")
    model, seconds = new_model(settings), dict[str, float]()
    with _timing(seconds, "read"):
        source = outputs.checked_source(path, settings)
        before = as_labels(column(source, start))
        inputs = prepare(files.display_name(path), source, settings, start)
    with _timing(seconds, "fit"):
        model.recluster(inputs.data, before)
    _deliver(model, inputs, settings, terminal, seconds, before=before)


def demo(settings: Settings, terminal: Terminal) -> None:
    from sklearn.datasets import load_digits

    digits = load_digits()
    note = "handwritten digits of 8 x 8 pixels (Alpaydin and Kaynak), clustered without their labels"
    source = files.Source(pl.DataFrame({"digit": digits.target}), digits.data, [note], image_shape=(8, 8))
    inputs = prepare("digits", source, dataclasses.replace(settings, truth="digit"))
    model, seconds = new_model(settings), dict[str, float]()
    with _timing(seconds, "fit"):
        model.fit(inputs.data)
    _deliver(model, inputs, settings, terminal, seconds, rows_wanted=settings.output is not None)


@contextmanager
def _timing(seconds: dict[str, float], step: str) -> Iterator[None]:
    start = time.perf_counter()
    yield
    seconds[step] = round(time.perf_counter() - start, 3)


def _deliver(
    model: Any,
    inputs: Inputs,
    settings: Settings,
    terminal: Terminal,
    seconds: dict[str, float],
    *,
    before: np.ndarray | None = None,
    rows_wanted: bool = True,
) -> None:
    """Write everything that was asked for, and sum up."""
    from slashclust import report

    results = outputs.results_of(model, settings)
    facts = (
        summary.input_facts(inputs) | summary.model_facts(model) | summary.label_facts(results["cluster"], inputs.truth)
    )
    facts |= {
        "method": settings.method or "auto",
        "seconds": seconds,
        "written": outputs.written(settings.output, settings.report, settings.save),
    }
    if isinstance(inputs.data, Table) and (terminal.json or not terminal.quiet):
        facts["names"] = report.cluster_names(results["cluster"], inputs.data)
    if settings.report:
        with _timing(seconds, "report"):
            beside = inputs.source.frame if inputs.source.matrix is not None else None
            truth = None if inputs.truth is None else inputs.truth.name
            report.write_report(
                model,
                inputs.data,
                settings.report,
                title=Path(inputs.name).name,
                beside=beside,
                truth=truth,
                image_shape=inputs.source.image_shape,
            )
    if settings.save:
        announce(f"Writing {settings.save.name}")
        model.save(settings.save)
    if rows_wanted:
        with _timing(seconds, "write"):
            outputs.write_rows(inputs.source, results, settings, terminal)
    lines = [*summary.input_lines(facts), *summary.result_lines(facts)]
    if before is not None:
        facts["started_from"] = {
            "n_clusters": int(before.max()) + 1,
            "ari": summary.scores(before + 1, model.labels_)["ari"],
        }
        lines.append(
            "Started from {n_clusters:,} clusters; ARI between then and now is {ari:.3f}".format(
                **facts["started_from"]
            )
        )
    terminal.finish(facts, lines, stdout_taken=rows_wanted and settings.output in (None, Path("-")))
