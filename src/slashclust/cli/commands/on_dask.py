"""`cluster` and `predict` on Dask, for an input that no process holds whole."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

import slashclust
from slashclust.cli import outputs, summary
from slashclust.cli.inputs import as_labels, column, numbers_in, prepare, table_as_array
from slashclust.cli.models import load_model, new_model
from slashclust.cli.settings import Settings, flags, settings_in
from slashclust.cli.terminal import Terminal, printable
from slashclust.core.errors import InputError
from slashclust.core.progress import announce, listening
from slashclust.distributed import output, stores
from slashclust.distributed.cluster import connected
from slashclust.inputs import InputSchema
from slashclust.tables import files

_SCORED_ROWS = 2_000_000


class _Input(NamedTuple):
    X: Any  # a Dask array
    pieces: list[stores.Piece]
    sample: files.Source  # some of a table's rows; of an array, no columns


def cluster(settings: Settings, terminal: Terminal, path: Path) -> None:
    if settings.method not in (None, "auto"):
        raise InputError(f"--method {settings.method} cannot run on Dask; only --method auto can")
    model = new_model(settings)
    with _running(settings, terminal, path) as folder:
        X, pieces, sample = _open(path, settings)
        inputs = prepare(files.display_name(path), sample, settings)
        table = inputs.data if X is None else None
        if table is not None:
            X = _coordinates(pieces, table.model.transform, table.matrix)
        weights = None
        if settings.sample_weight:
            read = partial(_weights, settings.sample_weight)
            weights = stores.from_pieces(pieces, read, read(sample.frame))
        start = time.perf_counter()
        model.fit(X, sample_weight=weights)
        seconds = {"fit": round(time.perf_counter() - start, 3)}
        if table is not None:
            model._expect(InputSchema(model.metric_, X.shape[1], table.model))
        facts = summary.input_facts(inputs) | summary.model_facts(model)
        facts |= {"method": "auto", "seconds": seconds}
        facts["columns"] = [seen | {"missing": None} for seen in facts["columns"]]  # only a sample was counted
        facts |= _write(folder, pieces, outputs.results_of(model, settings), sample, settings)
        if settings.save:
            announce(f"Writing {settings.save.name}")
            model.save(settings.save)
    terminal.finish(facts, [*summary.input_lines(facts), *summary.result_lines(facts)])


def predict(settings: Settings, terminal: Terminal, model: Path, path: Path) -> None:
    fitted = load_model(model, settings)
    if not isinstance(fitted, slashclust.AutoCluster):
        raise InputError(f"{model}: a {type(fitted).__name__} model cannot run on Dask; only --method auto can")
    with _running(settings, terminal, path) as folder:
        X, pieces, sample = _open(path, settings)
        if X is None:
            truth = column(sample, settings.truth).clear() if settings.truth else None
            convert = fitted.columns_.transform if fitted.columns_ else partial(_as_array, fitted.n_features_in_, truth)
            X = _coordinates(pieces, convert, convert(sample.frame))
            if fitted.columns_:
                fitted._expect(InputSchema(fitted.metric_, X.shape[1]))
        try:
            labels = fitted.predict(X)
        except ValueError as error:
            raise InputError(f"{files.display_name(path)}: {error}") from None
        facts = _write(folder, pieces, {"cluster": labels}, sample, settings)
    terminal.finish(facts, [*(f"note: {note}" for note in facts["notes"]), *summary.result_lines(facts)])


@contextmanager
def _running(settings: Settings, terminal: Terminal, path: Path) -> Iterator[Path]:
    """Check the settings, connect, and show progress. Yields the folder to write in."""
    for spec in settings_in("report", "input"):
        if spec.name != "array" and getattr(settings, spec.name) is not None:
            raise InputError(f"{flags(spec)[0]} does not apply on Dask")
    path.stat()
    if settings.output is None or str(settings.output) == "-":
        raise InputError("on Dask the output is a folder of Parquet files: name one with -o")
    output.check_folder(settings.output, path)
    if settings.save:
        files.check_destination(settings.save, path)
        if any(settings.save.resolve().is_relative_to(place.resolve()) for place in (settings.output, path)):
            raise InputError(f"{settings.save}: the model must lie outside the input and the output")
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


def _open(path: Path, settings: Settings) -> _Input:
    """The input, with None for the coordinates of a table."""
    announce(f"Reading {path.resolve().name}")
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


def _as_array(width: int, truth: pl.Series | None, frame: pl.DataFrame) -> Any:
    return table_as_array(files.Source(frame), width, truth)


def _write(
    folder: Path, pieces: list[stores.Piece], results: dict[str, Any], sample: files.Source, settings: Settings
) -> dict[str, Any]:
    """Write the output, and return the facts about its labels."""
    announce("Writing the rows")
    rows = sum(piece.rows for piece in pieces)
    truth, step = column(sample, settings.truth).name if settings.truth else None, -(-rows // _SCORED_ROWS)
    counts, labels, classes = zip(*output.write_pieces(folder, pieces, results, truth, step), strict=True)
    sizes = np.zeros(max(map(len, counts)), int)
    for part in counts:
        sizes[: len(part)] += part
    facts = summary.size_facts(sizes) | {"written": [str(path) for path in (settings.output, settings.save) if path]}
    facts["notes"] = [f"scores are for one row in {step:,}"] if truth and step > 1 else []
    if truth:
        known = as_labels(pl.concat((part.to_frame() for part in classes), how="vertical_relaxed").to_series())
        facts |= {"truth": truth, "scores": summary.scores(known, np.concatenate(labels))}
    return facts
