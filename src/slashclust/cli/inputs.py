"""From a path and settings to what a method is fitted on."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from slashclust.cli.settings import Settings
from slashclust.core.errors import InputError
from slashclust.core.labels import OUTLIER
from slashclust.core.validate import as_matrix
from slashclust.distances import get_metric
from slashclust.tables import Table, files, parsers
from slashclust.tables.counts import Counts, are_counts
from slashclust.tables.degrees import as_degrees
from slashclust.tables.frames import find_columns
from slashclust.tables.notes import collecting, note
from slashclust.tables.values import numbers_of


@dataclass(frozen=True)
class Inputs:
    name: str
    source: files.Source
    data: Any  # a Table, Counts or a matrix
    metric: str  # the user's, or else the file's
    truth: pl.Series | None
    roles: dict[str, str]  # what the columns that an option took are for
    notes: list[str]

    @property
    def table(self) -> Table | None:
        return self.data if isinstance(self.data, Table) else None

    @property
    def matrix(self) -> Any:
        return self.data.matrix if isinstance(self.data, Table | Counts) else self.data


def read_source(path: Path, settings: Settings) -> files.Source:
    return files.read(path, files.ReadOptions(**settings.given("input")))


def column(source: files.Source, name: str) -> pl.Series:
    if not source.frame.width:
        raise InputError(f"there is no column {name!r}: the input is a bare array")
    return source.frame[find_columns([name], source.frame.columns)[0]]


def numbers_in(source: files.Source, name: str) -> np.ndarray:
    return numbers_of(column(source, name), source.decimal)


def as_classes(values: pl.Series) -> pl.Series:
    """A column of classes or clusters as text, with null for a gap and for "-1"."""
    if values.dtype.is_nested():
        raise InputError(f"column {values.name!r} holds {values.dtype}, not labels")
    text = values.cast(pl.String).str.strip_chars()
    return text.set(parsers.words(values, ["-1", "-1.0"]).is_null() & (text != "-"), None)


def as_labels(values: pl.Series) -> np.ndarray:
    """The same as integers, with -1 for a gap."""
    return (as_classes(values).rank("dense").cast(pl.Int64) - 1).fill_null(OUTLIER).to_numpy()


def prepare(
    name: str,
    source: files.Source,
    settings: Settings,
    start: str | None = None,
    tabulate: Callable[..., Table] = Table,
) -> Inputs:
    """Model the input's columns. `start` is a column of earlier clusters."""
    truth = column(source, settings.truth) if settings.truth else None
    taken = {
        "known classes": settings.truth,
        "examples": settings.examples,
        "row weights": settings.sample_weight,
        "earlier clusters": start,
    }
    roles = {column(source, given).name: role for role, given in taken.items() if given}
    wishes = settings.given("columns")
    for key in wishes.keys() & {"id", "use", "ignore"}:
        wishes[key] = _split_names(wishes[key], source.frame.columns)
    ids = [column(source, name).name for name in wishes.pop("id", [])]
    wishes.pop("truth", None)
    metric = source.metric if settings.metric in (None, "auto") else settings.metric
    try:
        with collecting() as notes:
            if source.matrix is not None:
                data = _array_or_counts(source, metric, wishes)
                if isinstance(data, Counts):
                    note(data.note)
            else:
                wishes["ignore"] = [*wishes.get("ignore", []), *roles]
                wishes["kinds"] = wishes.get("kinds", {}) | dict.fromkeys(ids, "id")
                data = _table(partial(tabulate, source.frame, _likely_decimal=source.decimal), metric, wishes)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    return Inputs(name, source, data, metric, truth, roles, list(dict.fromkeys([*source.notes, *notes])))


def _table(tabulate: Callable[..., Table], metric: str, wishes: dict[str, Any]) -> Table:
    measure = get_metric(metric)
    if not measure.takes_places:
        return tabulate(**{"scale": None if measure.scales_columns else False, "topics": not measure.on_sets} | wishes)
    with collecting():  # only to find the two columns of the place
        place = [one.name for one in as_degrees(tabulate(**wishes))[1].features]
    return tabulate(**wishes | {"use": place})


def _array_or_counts(source: files.Source, metric: str, wishes: dict[str, Any]) -> Any:
    is_raw_wanted = source.genes is not None and wishes.pop("scale", None) is False
    if wishes:
        raise InputError(f"the setting {next(iter(wishes))!r} applies to tables, and this is an array")
    keeps_counts = is_raw_wanted or get_metric(metric).on_sets or get_metric(metric).is_precomputed
    if source.genes is not None and not keeps_counts and are_counts(source.matrix):
        return Counts(source.matrix, source.genes)
    return as_matrix(source.matrix)


def _split_names(given: list[str], columns: list[str]) -> list[str]:
    """Names given one at a time or with commas between. A column's own name may hold a comma."""
    return [name for text in given for name in ([text] if text in columns else text.split(","))]


def table_as_array(source: files.Source, width: int, truth: pl.Series | None) -> Any:
    """A table's numbers, for a model that was fitted on an array of this width."""
    numbers = [name for name in source.frame.columns if truth is None or name != truth.name]
    if len(numbers) == width > 1:  # by position, with no column left out for being constant
        return np.column_stack([numbers_in(source, name) for name in numbers])
    return Table(source.frame, use=numbers, scale=False).matrix
