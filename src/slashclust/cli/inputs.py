"""From a path and settings to what a method is fitted on."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from slashclust.cli.settings import Settings
from slashclust.core.errors import InputError
from slashclust.core.labels import OUTLIER
from slashclust.core.validate import as_matrix
from slashclust.tables import Table, files, parsers
from slashclust.tables.frames import find_columns
from slashclust.tables.values import numbers_of


@dataclass(frozen=True)
class Inputs:
    name: str
    source: files.Source
    data: Any  # a Table or a matrix
    truth: pl.Series | None
    ids: list[str]


def read_source(path: Path, settings: Settings) -> files.Source:
    return files.read(path, files.ReadOptions(**settings.given("input")))


def column(source: files.Source, name: str) -> pl.Series:
    if not source.frame.width:
        raise InputError(f"there is no column {name!r}: the input is a bare array")
    return source.frame[find_columns([name], source.frame.columns)[0]]


def as_labels(values: pl.Series) -> np.ndarray:
    """A column of classes or clusters as integers, with -1 for a gap and for "-1"."""
    if values.dtype.is_nested():
        raise InputError(f"column {values.name!r} holds {values.dtype}, not labels")
    text = values.cast(pl.String).str.strip_chars()
    text = text.set(parsers.words(values, ["-1", "-1.0"]).is_null() & (text != "-"), None)
    return (text.rank("dense").cast(pl.Int64) - 1).fill_null(OUTLIER).to_numpy()


def prepare(name: str, source: files.Source, settings: Settings, *others: str) -> Inputs:
    """Model the input's columns. `others` are more columns that must not become features."""
    truth = column(source, settings.truth) if settings.truth else None
    wishes = settings.given("columns")
    for key in wishes.keys() & {"id", "use", "ignore"}:
        wishes[key] = _split_names(wishes[key], source.frame.columns)
    ids = [column(source, name).name for name in wishes.pop("id", [])]
    wishes.pop("truth", None)
    try:
        if source.matrix is not None:
            if wishes:
                raise InputError(f"the setting {next(iter(wishes))!r} applies to tables, and this is an array")
            return Inputs(name, source, as_matrix(source.matrix), truth, ids)
        wishes["ignore"] = [*wishes.get("ignore", []), *filter(None, [settings.truth, settings.sample_weight, *others])]
        wishes["kinds"] = wishes.get("kinds", {}) | dict.fromkeys(ids, "id")
        if settings.metric not in (None, "auto", "euclidean"):
            wishes.setdefault("scale", False)
        return Inputs(name, source, Table(source.frame, **wishes, _likely_decimal=source.decimal), truth, ids)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def _split_names(given: list[str], columns: list[str]) -> list[str]:
    """Names given one at a time or with commas between. A column's own name may hold a comma."""
    return [name for text in given for name in ([text] if text in columns else text.split(","))]


def numbers_in(source: files.Source, name: str) -> np.ndarray:
    return numbers_of(column(source, name), source.decimal)


def table_as_array(source: files.Source, width: int, truth: pl.Series | None) -> Any:
    """A table's numbers, for a model that was fitted on an array of this width."""
    numbers = [name for name in source.frame.columns if truth is None or name != truth.name]
    if len(numbers) == width > 1:  # by position, with no column left out for being constant
        return np.column_stack([numbers_in(source, name) for name in numbers])
    return Table(source.frame, use=numbers, scale=False).matrix
