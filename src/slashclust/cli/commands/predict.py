"""`predict`: new rows, given the clusters of a saved model."""

from pathlib import Path
from typing import Any

import polars as pl

from slashclust.cli import outputs, summary
from slashclust.cli.inputs import column, table_as_array
from slashclust.cli.models import load_model
from slashclust.cli.settings import Settings
from slashclust.cli.terminal import Terminal
from slashclust.core.errors import InputError
from slashclust.core.progress import announce
from slashclust.tables import files


def predict(settings: Settings, terminal: Terminal, model: Path, path: Path) -> None:
    if output := outputs.output_file(settings):
        files.check_destination(output, model)
    fitted = load_model(model, settings)
    source = outputs.checked_source(path, settings)
    truth = column(source, settings.truth) if settings.truth else None
    announce("Predicting")
    try:
        labels = fitted.predict(_rows_for(fitted, source, truth))
    except ValueError as error:
        raise InputError(f"{files.display_name(path)}: {error}") from None
    facts = summary.label_facts(labels, truth) | {"notes": source.notes, "written": outputs.written(settings.output)}
    outputs.write_rows(source, {"cluster": labels}, settings, terminal)
    lines = [*(f"note: {note}" for note in source.notes), *summary.result_lines(facts)]
    terminal.finish(facts, lines, stdout_taken=output is None)


def _rows_for(model: Any, source: files.Source, truth: pl.Series | None) -> Any:
    """The input in the form that a fitted model takes."""
    if source.matrix is not None:
        return source.matrix
    return source.frame if model.columns_ else table_as_array(source, model.n_features_in_, truth)
