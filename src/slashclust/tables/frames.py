"""Data frames of either library as Polars frames, and finding their columns by name."""

import difflib
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import polars as pl

from slashclust.core.errors import InputError


def as_polars(data: Any) -> pl.DataFrame:
    """A pandas or Polars frame or series as a Polars frame. Ordered pandas categories become enums."""
    if isinstance(data, pl.LazyFrame):
        return data.collect()
    if isinstance(data, pl.DataFrame):
        return data
    if isinstance(data, pl.Series):
        return data.alias(data.name or "0").to_frame()
    if not hasattr(data, "iloc"):
        raise InputError(f"a table must be a pandas or Polars data frame, not {type(data).__name__}")
    frame = data.to_frame() if data.ndim == 1 else data
    names = distinct_names(str(name) for name in frame.columns)
    return pl.DataFrame([_from_pandas(name, column) for name, (_, column) in zip(names, frame.items(), strict=True)])


def _from_pandas(name: str, column: Any) -> pl.Series:
    # Column by column, because polars.from_pandas needs PyArrow and refuses columns of mixed types.
    if getattr(column.dtype, "ordered", False):
        levels = pl.Series(name, distinct_names(str(level) for level in column.cat.categories))
        codes = pl.Series(column.cat.codes.to_numpy()).replace(-1, None)
        return levels.gather(codes).cast(pl.Enum(levels))
    if getattr(column.dtype, "tz", None):
        column = column.dt.tz_convert(None)
    if column.dtype.kind == "c":
        raise InputError(f"Complex data not supported: column {name!r}")
    if isinstance(column.dtype, np.dtype) and column.dtype.kind != "O":
        values = column.to_numpy()
        return pl.Series(name, values.astype(f"{values.dtype.kind}8[us]") if values.dtype.kind in "mM" else values)
    return from_cells(name, column.to_numpy(dtype=object, na_value=None).tolist())


def from_cells(name: str, cells: Sequence[Any]) -> pl.Series:
    """A column from Python values. If no one type holds them all exactly, they become text."""
    types = set(map(type, cells)) - {type(None)}
    if types and types <= {list, tuple, set, frozenset, np.ndarray}:
        if types == {np.ndarray} and len(shapes := {np.shape(cell) for cell in cells}) == 1 and len(shapes.pop()) == 1:
            stacked = np.stack(cells)
            if stacked.dtype.kind in "fiu":
                return pl.Series(name, stacked)
        items = from_cells(name, [item for cell in cells if cell is not None for item in cell])
        lists = [None if cell is None else list(cell) for cell in cells]
        return pl.Series(name, lists, dtype=pl.List(items.dtype), strict=False)
    if types == {int, float} and all(abs(cell) < 2**53 for cell in cells if isinstance(cell, int)):
        return pl.Series(name, cells, dtype=pl.Float64)
    if types == {str}:
        try:
            return pl.Series(name, cells, dtype=pl.String)
        except UnicodeEncodeError:  # half an emoji, where a text was cut short
            return pl.Series(name, [cell and cell.encode(errors="replace").decode() for cell in cells])
    if len(types) == 1 and not (types == {int} and any(cell and abs(cell) >= 2**63 for cell in cells)):
        series = pl.Series(name, cells, strict=False)
        if series.dtype != pl.Object:
            return series
    return pl.Series(name, [None if cell is None else str(cell) for cell in cells], dtype=pl.String)


def distinct_names(names: Iterable[str]) -> list[str]:
    """The names, with a number after each repeat."""
    names = [name + " " * bool(re.fullmatch(r"\*|\^.*\$", name)) for name in names]  # Polars takes those for patterns
    taken, seen = set(names), Counter[str]()
    for place, name in enumerate(names):
        seen[name] += 1
        if seen[name] > 1:
            names[place] = next(
                new for n in range(seen[name], 2 * len(names) + 2) if (new := f"{name}_{n}") not in taken
            )
            taken.add(names[place])
    return names


def pick(frame: pl.DataFrame, names: Iterable[str]) -> pl.DataFrame:
    """The named columns. Unlike `frame[names]`, no names give no columns."""
    return pl.DataFrame([frame[name] for name in names])


def name_key(name: str) -> str:
    """A column name without what typing varies: case, spacing, underscores and the form of its characters."""
    return re.sub(r"[\s_]+", "", unicodedata.normalize("NFKC", name).casefold())


def find_columns(wanted: Iterable[Any], names: Sequence[str]) -> list[str]:
    """The table's spelling of each wanted name."""
    exact, loose = set(names), {name_key(name): name for name in reversed(names)}
    found = []
    for name in map(str, wanted):
        if name not in exact and name_key(name) not in loose:
            close = difflib.get_close_matches(name, names, n=1)
            listed = ", ".join(map(repr, names[:12])) + (", ..." if len(names) > 12 else "")
            raise InputError(
                f"there is no column {name!r}; "
                + (f"did you mean {close[0]!r}?" if close else f"the columns are {listed}")
            )
        found.append(name if name in exact else loose[name_key(name)])
    return found
