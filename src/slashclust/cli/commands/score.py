"""`score`: clusters against known classes."""

from pathlib import Path

import numpy as np
import polars as pl

from slashclust.cli import facts, summary
from slashclust.cli.inputs import as_labels, column, read_source
from slashclust.cli.settings import Settings
from slashclust.cli.terminal import Terminal
from slashclust.core.errors import InputError
from slashclust.tables import files
from slashclust.tables.notes import counted


def score(settings: Settings, terminal: Terminal, path: Path, truth_path: Path | None, labels: str) -> None:
    source = read_source(path, settings)
    known = source if truth_path is None else read_source(truth_path, settings)
    if len(known) != len(source):
        raise InputError(f"{path} has {len(source):,} rows, but {truth_path} has {len(known):,}")
    truth = _label_column(known, settings.truth) if settings.truth or truth_path else None
    if truth is None:
        raise InputError("name the column of known classes with --truth")
    told = facts.of_labels(as_labels(_label_column(source, labels)), truth)
    del told["sizes"]
    counts = ", ".join(
        counted(told[key], thing)
        for key, thing in (("rows", "row"), ("n_clusters", "cluster"), ("outliers", "outlier"))
    )
    terminal.finish(told, [counts, summary.score_line(told)], is_answer=True)


def _label_column(source: files.Source, name: str | None) -> pl.Series:
    """The column called `name`, or the only one that there is."""
    if source.matrix is not None and source.matrix.shape[1] == 1 and not source.frame.width:
        return pl.Series("labels", np.array(source.matrix[:, 0]))
    if source.frame.width == 1:
        return source.frame.to_series()
    if name is None:
        raise InputError("name the column of known classes with --truth")
    return column(source, name)
