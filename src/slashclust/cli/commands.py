"""What each command does. `app` declares their arguments."""

import dataclasses
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

import slashclust
from slashclust.cli import summary
from slashclust.cli.config import config_text
from slashclust.cli.inputs import Inputs, as_labels, column, prepare, read_source
from slashclust.cli.settings import METHODS, Settings, flags, settings_in
from slashclust.cli.terminal import Terminal
from slashclust.core.atomic import replacing
from slashclust.core.errors import InputError
from slashclust.core.progress import announce
from slashclust.tables import Table, files
from slashclust.tables.parsers import cell_error
from slashclust.tables.values import Column, read_values

# Each result on request: its setting, and the fitted attribute that holds it.
_EXTRAS = {"probabilities": "probabilities_", "outlier_scores": "outlier_scores_", "layers": "layers_"}


def cluster(settings: Settings, terminal: Terminal, path: Path) -> None:
    model, seconds = new_model(settings), dict[str, float]()
    with _timing(seconds, "read"):
        inputs = prepare(files.display_name(path), _checked_source(path, settings), settings)
    weights = {"sample_weight": numbers_in(inputs.source, settings.sample_weight)} if settings.sample_weight else {}
    with _timing(seconds, "fit"):
        model.fit(inputs.data, **weights)
    _deliver(model, inputs, settings, terminal, seconds)


def recluster(settings: Settings, terminal: Terminal, path: Path, start: str) -> None:
    settings = dataclasses.replace(settings, method="slash")
    model, seconds = new_model(settings), dict[str, float]()
    with _timing(seconds, "read"):
        source = _checked_source(path, settings)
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


def assess(settings: Settings, terminal: Terminal, path: Path) -> None:
    inputs = prepare(files.display_name(path), read_source(path, settings), settings)
    announce("Assessing")
    matrix = inputs.data.matrix if isinstance(inputs.data, Table) else inputs.data
    tendency = slashclust.assess(matrix, **settings.given("common", "outlier_size"))
    facts = summary.input_facts(inputs) | dataclasses.asdict(tendency)
    terminal.finish(
        facts, [*(() if terminal.quiet else summary.input_lines(facts)), *str(tendency).splitlines()], is_answer=True
    )


def predict(settings: Settings, terminal: Terminal, model: Path, path: Path) -> None:
    if settings.output:
        files.check_destination(settings.output, model)
    fitted = load_model(model, settings)
    source = _checked_source(path, settings)
    truth = column(source, settings.truth) if settings.truth else None
    announce("Predicting")
    try:
        labels = fitted.predict(_rows_for(fitted, source, truth))
    except ValueError as error:
        raise InputError(f"{files.display_name(path)}: {error}") from None
    facts = summary.label_facts(labels, truth) | {"notes": source.notes, "written": _names(settings.output)}
    _write_rows(source, {"cluster": labels}, settings, terminal)
    lines = [*(f"note: {note}" for note in source.notes), *summary.result_lines(facts)]
    terminal.finish(facts, lines, stdout_taken=settings.output is None)


def score(settings: Settings, terminal: Terminal, path: Path, truth_path: Path | None, labels: str) -> None:
    source = read_source(path, settings)
    known = source if truth_path is None else read_source(truth_path, settings)
    if len(known) != len(source):
        raise InputError(f"{path} has {len(source):,} rows, but {truth_path} has {len(known):,}")
    truth = _label_column(known, settings.truth) if settings.truth or truth_path else None
    if truth is None:
        raise InputError("name the column of known classes with --truth")
    facts = summary.label_facts(as_labels(_label_column(source, labels)), truth)
    del facts["sizes"]
    counts = ", ".join(
        summary.counted(facts[key], thing)
        for key, thing in (("rows", "row"), ("n_clusters", "cluster"), ("outliers", "outlier"))
    )
    terminal.finish(facts, [counts, summary.score_line(facts)], is_answer=True)


def define(settings: Settings, terminal: Terminal, path: Path | None, to: Path | None) -> None:
    if path and not to and path.suffix.lower() == ".toml":
        path, to = None, path
    if to and to.is_file():
        raise InputError(f"{to}: this exists already; remove it or give another name")
    readings = {}
    if path:
        data = prepare(
            files.display_name(path), read_source(path, settings), dataclasses.replace(settings, embed=None)
        ).data
        readings = dict(data.summary().select("name", "read_as").rows()) if isinstance(data, Table) else {}
    text = config_text(settings, readings)
    terminal.end_progress()
    if to is None:
        print(text, end="")
        return
    with replacing(to) as scratch:
        scratch.write_text(text, encoding="utf-8")
    terminal.finish({"written": _names(to)}, [f"Wrote {to}"])


@contextmanager
def _timing(seconds: dict[str, float], step: str) -> Iterator[None]:
    start = time.perf_counter()
    yield
    seconds[step] = round(time.perf_counter() - start, 3)


def _names(*paths: Path | None) -> list[str]:
    return [str(path) for path in paths if path]


def new_model(settings: Settings) -> Any:
    method = settings.method or "auto"
    model = getattr(slashclust, METHODS[method])()
    if not 0 <= (settings.random_state or 0) < 2**32:
        raise InputError(f"--seed must be from 0 to {2**32 - 1}")
    parameters = settings.given("common", "auto", "snn", "slash")
    allowed = {*model.get_params(), *((*_EXTRAS, "sample_weight") if method == "auto" else ())}
    for spec in settings_in(*parameters, *(name for name in _EXTRAS if getattr(settings, name))):
        if spec.name not in allowed and (spec.name in parameters or spec.name in _EXTRAS):
            raise InputError(f"{flags(spec)[0].split('/')[0]} does not apply to --method {method}")
    if (settings.complete or settings.save) and not hasattr(model, "predict"):
        raise InputError(f"{'--save' if settings.save else '--complete'} does not apply to --method {method}")
    parameters.pop("sample_weight", None)
    return model.set_params(**parameters)


def load_model(path: Path, settings: Settings) -> Any:
    announce(f"Loading {path.name}")
    fitted = slashclust.load(path)
    if not hasattr(fitted, "predict"):
        raise InputError(f"{path}: a {type(fitted).__name__} model cannot place new rows")
    if fitted.columns_:
        fitted.columns_ = fitted.columns_.respelled(settings.decimal, settings.date_order, settings.missing or ())
    return fitted


def _checked_source(path: Path, settings: Settings) -> files.Source:
    """Read the input, having made sure that the results can be written."""
    destinations = [place for place in (settings.output, settings.report, settings.save) if place and str(place) != "-"]
    if len({place.resolve() for place in destinations}) < len(destinations):
        raise InputError("the output, the report and the model each need a file of their own")
    for place in destinations:
        files.check_destination(place, path)
    source = read_source(path, settings)
    if settings.output in destinations:
        files.check_output(settings.output, source, 1 + sum(bool(getattr(settings, name)) for name in _EXTRAS))
    return source


def numbers_in(source: files.Source, name: str) -> np.ndarray:
    cells = column(source, name)
    values = read_values(cells, Column(cells.name, "number", spelling=source.decimal), ())[1]
    if values.has_nulls():
        raise cell_error(cells, values.is_null(), "is not a number")
    return values.cast(pl.Float64).to_numpy()


def _label_column(source: files.Source, name: str | None) -> pl.Series:
    """The column called `name`, or the only one that there is."""
    if source.matrix is not None and source.matrix.shape[1] == 1 and not source.frame.width:
        return pl.Series("labels", np.array(source.matrix[:, 0]))
    if source.frame.width == 1:
        return source.frame.to_series()
    if name is None:
        raise InputError("name the column of known classes with --truth")
    return column(source, name)


def _rows_for(model: Any, source: files.Source, truth: pl.Series | None) -> Any:
    """The input in the form that a fitted model takes."""
    if source.matrix is not None:
        return source.matrix
    return source.frame if model.columns_ else table_as_array(source, model.n_features_in_, truth)


def table_as_array(source: files.Source, width: int, truth: pl.Series | None) -> Any:
    """A table's numbers, for a model that was fitted on an array of this width."""
    numbers = [name for name in source.frame.columns if truth is None or name != truth.name]
    if len(numbers) == width > 1:  # by position, with no column left out for being constant
        return np.column_stack([numbers_in(source, name) for name in numbers])
    return Table(source.frame, use=numbers, scale=False).matrix


def results_of(model: Any, settings: Settings) -> dict[str, np.ndarray]:
    results = {"cluster": model.complete_labels_ if settings.complete else model.labels_}
    if settings.probabilities:
        results["cluster_probability"] = model.probabilities_
    if settings.outlier_scores:
        results["cluster_outlier_score"] = model.outlier_scores_
    if settings.layers:
        results |= {f"cluster_layer_{depth}": layer for depth, layer in enumerate(model.layers_)}
    return results


def _write_rows(source: files.Source, results: dict[str, np.ndarray], settings: Settings, terminal: Terminal) -> None:
    output = None if str(settings.output) == "-" else settings.output
    if output is None:
        terminal.end_progress()
    files.write(source, results, output)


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

    results = results_of(model, settings)
    facts = (
        summary.input_facts(inputs) | summary.model_facts(model) | summary.label_facts(results["cluster"], inputs.truth)
    )
    facts |= {
        "method": settings.method or "auto",
        "seconds": seconds,
        "written": _names(settings.output, settings.report, settings.save),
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
            _write_rows(inputs.source, results, settings, terminal)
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
