"""`predict`: new rows, given the clusters of a saved model."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from slashclust import report
from slashclust.auto import drift
from slashclust.auto.model import AutoModel
from slashclust.cli import facts, outputs, summary
from slashclust.cli.inputs import as_labels, column, table_as_array
from slashclust.cli.models import check_predict_options, columns_of, load_model, name_list, respell, take_coordinates
from slashclust.cli.settings import Settings
from slashclust.cli.terminal import Terminal
from slashclust.core.errors import InputError
from slashclust.core.progress import announce
from slashclust.core.threads import using_threads
from slashclust.tables import Table, files
from slashclust.tables.counts import CountModel, Counts
from slashclust.tables.notes import collecting

_NAMING_ROWS = 20_000


def predict(settings: Settings, terminal: Terminal, model: Path, path: Path, threshold: float | None) -> None:
    if output := outputs.output_file(settings):
        files.check_destination(output, model)
    fitted = load_model(model, settings.n_jobs)
    check_predict_options(fitted, model, settings, threshold)
    source = outputs.checked_source(path, settings)
    truth = column(source, settings.truth) if settings.truth else None
    if truth is not None:
        facts.known_rows(as_labels(truth))
    respell(fitted, settings, source.decimal)
    columns = columns_of(fitted)
    announce("Predicting")
    try:
        with collecting() as notes, using_threads(settings.n_jobs):
            matrix = fitted.schema_.read(_rows_for(fitted, source, truth))
    except ValueError as error:
        raise InputError(f"{files.display_name(path)}: {error}") from None
    take_coordinates(fitted)
    if isinstance(fitted, AutoModel):
        prediction = fitted.assign(matrix, threshold=threshold)
        results = outputs.result_columns(prediction, settings, ending="")
    else:
        results = {"cluster": fitted.predict(matrix)}
    told = facts.of_labels(results["cluster"], truth)
    told |= {"input": files.display_name(path), "notes": [*source.notes, *notes], "written": outputs.written(output)}
    if isinstance(fitted, AutoModel) and terminal.shows_summary:
        announce("Comparing with the fit")
        with using_threads(settings.n_jobs):
            changes, groups = drift.changes(fitted.result_, matrix, prediction.labels)
            told["changes"] = _with_new_names(changes.to_dicts(), groups, source, columns)
    if settings.names:
        names = name_list(fitted, len(told["sizes"]))
        results = outputs.with_names(results, pl.Series(["outlier", *names]).gather(results["cluster"] + 1))
    outputs.write_rows(source, results, settings, terminal, columns=columns)
    terminal.finish(told, summary.prediction_lines(told), stdout_taken=output is None)


def _rows_for(model: Any, source: files.Source, truth: pl.Series | None) -> Any:
    """The input in the form that a fitted model takes."""
    if isinstance(model.columns_, CountModel):
        if source.matrix is None:
            raise InputError("the model was fitted on cells, so it needs their raw counts")
        return source.annotated if source.genes is None and source.annotated else Counts(source.matrix, source.genes)
    if source.matrix is not None:
        return source.matrix
    return source.frame if model.columns_ else table_as_array(source, model.n_features_in_, truth)


def _with_new_names(changes: list[dict], groups: np.ndarray, source: files.Source, columns: tuple) -> list[dict]:
    """Name each new cluster by what sets it apart from the other new rows."""
    new = [change["cluster"] for change in changes if change["is_new"]]
    if not new or not columns or source.matrix is not None:
        return changes
    kinds = {one.name: one.kind for one in columns if not one.left_out and one.kind not in ("vector", "ordered")}
    kinds = kinds or {one.name: one.kind for one in columns if one.kind == "text" and one.name in source.frame.columns}
    is_new = np.isin(groups, new)
    rows = np.sort(np.concatenate([_spaced(np.flatnonzero(is_new)), _spaced(np.flatnonzero(~is_new))]))
    names = {}
    with collecting(), suppress(InputError):  # a name is no reason to fail
        table = Table(source.frame[rows], use=list(kinds), kinds=kinds, topics=False, _likely_decimal=source.decimal)
        names = report.Findings(groups[rows], table).names
    return [change | {"name": names.get(change["cluster"], "")} if change["is_new"] else change for change in changes]


def _spaced(rows: np.ndarray) -> np.ndarray:
    return rows[:: 1 + len(rows) // _NAMING_ROWS]
