"""Data frames of either library as Polars frames, and finding their columns by name."""

import difflib
import json
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import polars as pl

from slashclust.core.errors import InputError


def as_polars(data: Any) -> pl.DataFrame:
    """A pandas or Polars frame or series, or a list of documents, as a Polars frame."""
    if isinstance(data, pl.LazyFrame):
        data = data.collect()
    if isinstance(data, pl.Series):
        data = data.alias(data.name or "0").to_frame()
    if isinstance(data, pl.DataFrame):
        return renamed(data, names) if (names := distinct_names(data.columns)) != data.columns else data
    if isinstance(data, list | tuple) or (isinstance(data, np.ndarray) and data.ndim == 1):
        documents = [None if isinstance(cell, float) and cell != cell else cell for cell in data]
        if all(isinstance(cell, str | None) for cell in documents):
            return from_cells("text", documents).to_frame()
    if not hasattr(data, "iloc"):
        raise InputError(
            f"a table must be a pandas or Polars data frame, or a list of texts, not {type(data).__name__}"
        )
    frame = data.to_frame() if data.ndim == 1 else data
    names = distinct_names(str(name) for name in frame.columns)
    return pl.DataFrame([_from_pandas(name, column) for name, (_, column) in zip(names, frame.items(), strict=True)])


def _from_pandas(name: str, column: Any) -> pl.Series:
    # Column by column, because polars.from_pandas needs PyArrow and refuses columns of mixed types.
    if column.dtype.name == "category":
        levels = pl.Series(name, distinct_names(str(level) for level in column.cat.categories), pl.String)
        codes = pl.Series(column.cat.codes.to_numpy()).replace(-1, None)
        return levels.gather(codes).cast(pl.Enum(levels) if column.dtype.ordered else pl.Categorical)
    if zone := getattr(column.dtype, "tz", None):
        if key := "UTC" if str(zone) == "UTC" else getattr(zone, "key", None):
            moments = _from_pandas(name, column.dt.tz_convert(None))
            return moments.dt.replace_time_zone("UTC").dt.convert_time_zone(key)
    elif column.dtype.kind == "c":
        raise InputError(f"Complex data not supported: column {name!r}")
    elif isinstance(column.dtype, np.dtype) and column.dtype.kind != "O":
        return from_array(name, column.to_numpy())
    cells = column.astype(object).tolist()
    return from_cells(
        name, [None if is_gap else cell for cell, is_gap in zip(cells, column.isna().tolist(), strict=True)]
    )


def from_array(name: str, values: np.ndarray) -> pl.Series:
    """A column from a NumPy array of numbers, text or times."""
    if values.dtype.kind in "mM" and np.datetime_data(values.dtype)[0] not in ("ms", "us", "ns"):
        is_date = values.dtype.kind == "M" and np.datetime_data(values.dtype)[0] in "YMWD"
        values = values.astype("M8[D]" if is_date else f"{values.dtype.kind}8[us]")
    if values.dtype == np.longdouble:
        values = values.astype(float)
    return pl.Series(name, values if values.dtype.isnative else values.astype(values.dtype.newbyteorder()))


def from_cells(name: str, cells: Sequence[Any]) -> pl.Series:
    """A column from Python values. If no one type holds them all exactly, they become text."""
    types = set(map(type, cells)) - {type(None)}
    if any(issubclass(kind, np.number | np.bool_ | np.str_) for kind in types):
        cells = [cell.item() if isinstance(cell, np.generic) else cell for cell in cells]
        types = set(map(type, cells)) - {type(None)}
    if types and types <= {list, tuple, set, frozenset, np.ndarray}:
        return _from_lists(name, cells, types)
    if types == {int, float} and all(abs(cell) < 2**53 for cell in cells if isinstance(cell, int)):
        return pl.Series(name, cells, dtype=pl.Float64)
    if types == {str}:
        try:
            return pl.Series(name, cells, dtype=pl.String)
        except UnicodeEncodeError:  # half an emoji, where a text was cut short
            return pl.Series(name, [cell and cell.encode(errors="replace").decode() for cell in cells])
    if len(types) == 1 and not (types == {int} and any(cell and abs(cell) >= 2**63 for cell in cells)):
        # Polars would make one struct of objects that differ, and move moments into one time zone.
        is_plain = types != {dict} and not any(getattr(cell, "tzinfo", None) for cell in cells[:100])
        if is_plain and (series := pl.Series(name, cells, strict=False)).dtype != pl.Object:
            return series
    return from_cells(name, [_as_text(cell) for cell in cells]) if types else pl.Series(name, cells, pl.String)


def _from_lists(name: str, cells: Sequence[Any], types: set[type]) -> pl.Series:
    if types == {np.ndarray} and len(shapes := {np.shape(cell) for cell in cells}) == 1 and shapes.pop():
        stacked = np.stack(cells)
        if stacked.dtype.kind in "fiub":
            return pl.Series(name, stacked)
    lists = [None if cell is None else cell.tolist() if isinstance(cell, np.ndarray) else list(cell) for cell in cells]
    flat = [item for cell in lists if cell is not None for item in cell]
    if any(issubclass(kind, dict | list | tuple | np.ndarray) for kind in set(map(type, flat))):
        return from_cells(name, [_as_text(cell) for cell in lists])
    items = from_cells(name, flat)
    if items.dtype == pl.String:
        texts = iter(items)
        lists = [cell and [next(texts) for _ in cell] for cell in lists]
    return pl.Series(name, lists, dtype=pl.List(items.dtype), strict=False)


def _as_text(cell: Any) -> str | None:
    if isinstance(cell, dict | list):
        with suppress(TypeError, ValueError):
            return json.dumps(cell, ensure_ascii=False, default=str)
    if isinstance(cell, float) and re.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}", str(cell)):
        return f"{cell}0"  # or its point could be taken for one that marks thousands
    return None if cell is None else cell.hex() if isinstance(cell, bytes) else str(cell)


def renamed(frame: pl.DataFrame, names: Iterable[str]) -> pl.DataFrame:
    """The same columns under new names, whatever those are."""
    return pl.DataFrame(dict(zip(names, frame, strict=True)))


def distinct_names(names: Iterable[str]) -> list[str]:
    """The names, with a number after each repeat, and a space after any that Polars takes for a pattern or none."""
    names = [name + " " * bool(re.fullmatch(r"|\*|\^.*\$", name, re.DOTALL)) for name in names]
    taken, seen = set(names), Counter[str]()
    for place, name in enumerate(names):
        seen[name] += 1
        if seen[name] > 1:
            names[place] = next(
                new for n in range(seen[name], 2 * len(names) + 2) if (new := f"{name}_{n}") not in taken
            )
            taken.add(names[place])
    return names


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
