"""`cluster` and `predict` on Dask, for an input that no process holds whole."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np
import polars as pl

from slashclust import report
from slashclust.auto import drift
from slashclust.auto.model import AutoModel
from slashclust.cli import facts, outputs, summary
from slashclust.cli.inputs import as_classes, as_labels, column, numbers_in, prepare, table_as_array
from slashclust.cli.models import (
    check_predict_options,
    keep_names,
    load_model,
    name_list,
    new_model,
    respell,
    take_coordinates,
)
from slashclust.cli.settings import Location, Settings, flag_of
from slashclust.cli.terminal import Terminal, printable
from slashclust.core.errors import InputError
from slashclust.core.progress import announce, listening
from slashclust.distributed import output, stores
from slashclust.distributed.connection import connected
from slashclust.inputs import read_training
from slashclust.tables import ColumnModel, files
from slashclust.tables.notes import collecting

_SCORED_ROWS = 2_000_000


class _Input(NamedTuple):
    X: Any  # a Dask array
    pieces: list[stores.Piece]
    sample: files.Source  # some of a table's rows; of an array, no columns


def cluster(settings: Settings, terminal: Terminal, path: Location) -> None:
    if settings.method not in (None, "auto"):
        raise InputError(f"--method {settings.method} cannot run on Dask; only --method auto can")
    model = new_model(settings)
    with _running(settings, terminal, path) as folder:
        X, pieces, sample = _open(path, settings)
        inputs = prepare(str(path), sample, settings)
        if table := inputs.table:
            matrix, schema = read_training(table, model.metric)
            X = _coordinates(pieces, cast(ColumnModel, schema.columns).transform, matrix)
            model.metric = schema.metric
        weights = None
        if settings.sample_weight:
            read = partial(_weights, settings.sample_weight)
            weights = stores.from_pieces(pieces, read, read(sample.frame))
        start = time.perf_counter()
        model.fit(X, sample_weight=weights)
        if settings.examples:
            classes = partial(_classes, settings.examples)
            model.recut(examples=stores.from_pieces(pieces, classes, classes(sample.frame)))
        if settings.layer is not None:
            model.recut(layer=settings.layer)
        told = facts.of_input(inputs) | facts.of_model(model, settings)
        told["seconds"] = {"fit": round(time.perf_counter() - start, 3)}
        told["columns"] = [seen | {"missing": None} for seen in told["columns"]]  # only a sample was counted
        if table:
            found = report.Findings(model.assign(matrix).complete_labels, table)
            keep_names(model, {label: model.names_[label] or name for label, name in found.names.items()})
            model._expect(schema)
            if len(sample) < X.shape[0]:
                told["notes"] = [f"columns were modelled and clusters named on {len(sample):,} rows", *told["notes"]]
        told = _write(folder, pieces, outputs.result_columns(model, settings), model, sample, settings, told)
        if terminal.shows_summary:
            told |= facts.of_tree(model) | {"names": model.names_ * any(model.names_)}
            told["advice"] = facts.advice(told, inputs, settings)
        if settings.save:
            announce(f"Writing {settings.save.name}")
            model.save(settings.save)
    terminal.finish(told, summary.fit_lines(told))


def predict(settings: Settings, terminal: Terminal, model: Path, path: Location, threshold: float | None) -> None:
    fitted = load_model(model)
    if not isinstance(fitted, AutoModel):
        raise InputError(f"{model}: a {type(fitted).__name__} model cannot run on Dask; only --method auto can")
    check_predict_options(fitted, model, settings, threshold)
    respell(fitted, settings)
    with _running(settings, terminal, path) as folder:
        X, pieces, sample = _open(path, settings)
        told: facts.Facts = {"input": str(path), "notes": []}
        try:
            if X is None:
                truth = column(sample, settings.truth).clear() if settings.truth else None
                columns = fitted.columns_
                convert = columns.transform if columns else partial(_as_array, fitted.n_features_in_, truth)
                with collecting() as notes:
                    X = _coordinates(pieces, convert, convert(sample.frame))
                told["notes"] = stores.notes_on(pieces, columns.read) if columns and len(sample) < len(X) else notes
                take_coordinates(fitted)
            prediction = fitted.assign(X, threshold=threshold)
        except ValueError as error:
            raise InputError(f"{path}: {error}") from None
        results = outputs.result_columns(prediction, settings, ending="")
        told = _write(folder, pieces, results, fitted, sample, settings, told)
        if terminal.shows_summary:
            announce("Comparing with the fit")
            step = -(-told["rows"] // _SCORED_ROWS)
            changes, _ = drift.changes(fitted.result_, X[::step], prediction.labels[::step].compute())
            told["changes"] = changes.with_columns(pl.col("rows_now", "examples") * step).to_dicts()
            told["notes"] += [f"changes are estimated from one row in {step:,}"] * (step > 1)
    terminal.finish(told, summary.prediction_lines(told))


@contextmanager
def _running(settings: Settings, terminal: Terminal, path: Location) -> Iterator[stores.Location]:
    """Check the settings, connect, and show progress. Yields the folder to write in."""
    if refused := [name for name in settings.wanted("report", "xy", "input") if name != "array"]:
        raise InputError(f"{flag_of(refused[0])} does not apply on Dask")
    if not stores.locate(path).exists():
        raise InputError(f"{path}: No such file or directory")
    if settings.output is None or str(settings.output) == "-":
        raise InputError("on Dask the output is a folder of Parquet files: name one with -o")
    output.check_folder(settings.output, path)
    if settings.save:
        local = [place for place in (settings.output, path) if isinstance(place, Path)]
        if any(settings.save.resolve().is_relative_to(place.resolve()) for place in local):
            raise InputError(f"{settings.save}: the model must lie outside the input and the output")
        files.check_destination(settings.save, path if isinstance(path, Path) else Path("-"))
    terminal.end_progress()  # Dask draws a bar for each stage

    def show(stage: str) -> None:
        if not (terminal.quiet or terminal.json):
            print(printable(stage), file=sys.stderr, flush=True)

    has_bars = sys.stderr.isatty() and not terminal.quiet
    with (
        listening(show),
        output.replacing_folder(settings.output, path) as folder,
        connected(settings.scheduler, settings.workers, settings.memory_limit, has_bars),
    ):
        yield folder


def _open(path: Location, settings: Settings) -> _Input:
    """The input, with None for the coordinates of a table."""
    announce(f"Reading {stores.locate(path).name}")
    if opened := stores.open_array(path, settings.array):
        return _Input(*opened, files.Source(pl.DataFrame(), np.zeros((1, opened[0].shape[1]))))
    pieces = stores.parquet_pieces(path)
    return _Input(None, pieces, files.Source(stores.sample_rows(pieces)))


def _coordinates(pieces: list[stores.Piece], transform: Any, example: Any) -> Any:
    if not isinstance(example, np.ndarray):
        raise InputError("one column of text or tags gives sparse rows, which cannot run on Dask: see --embed")
    return stores.from_pieces(pieces, transform, example[:1])


def _weights(name: str, frame: pl.DataFrame) -> np.ndarray:
    return numbers_in(files.Source(frame), name)


def _classes(name: str, frame: pl.DataFrame) -> np.ndarray:
    return as_classes(column(files.Source(frame), name)).to_numpy()


def _as_array(width: int, truth: pl.Series | None, frame: pl.DataFrame) -> Any:
    return table_as_array(files.Source(frame), width, truth)


def _names_of(names: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return names[labels + 1]


def _write(
    folder: stores.Location,
    pieces: list[stores.Piece],
    results: dict[str, Any],
    model: AutoModel,
    sample: files.Source,
    settings: Settings,
    told: facts.Facts,
) -> facts.Facts:
    """Write the output, and add the facts about its labels to those `told`."""
    announce("Writing the rows")
    if settings.names:
        names = np.array(["outlier", *name_list(model)])
        results = outputs.with_names(results, results["cluster"].map_blocks(partial(_names_of, names), meta=names[:0]))
    rows = sum(piece.rows for piece in pieces)
    truth, step = column(sample, settings.truth).name if settings.truth else None, -(-rows // _SCORED_ROWS)
    counts, labels, classes = zip(*output.write_pieces(folder, pieces, results, truth, step), strict=True)
    sizes = np.zeros(max(map(len, counts)), int)
    for part in counts:
        sizes[: len(part)] += part
    told = told | facts.of_sizes(sizes) | {"written": outputs.written(settings.output, settings.save)}
    if truth:
        known = as_labels(pl.concat((part.to_frame() for part in classes), how="vertical_relaxed").to_series())
        told |= {"truth": truth, "scores": facts.scores(known, np.concatenate(labels))}
        told["notes"] = told["notes"] + [f"scores are for one row in {step:,}"] * (step > 1)
    return told
