"""A data frame together with the user's wishes for its columns."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import polars as pl

from slashclust.core.errors import InputError
from slashclust.core.progress import announce
from slashclust.core.threads import using_threads
from slashclust.tables import parsers
from slashclust.tables.coordinates.model import fit_coordinates
from slashclust.tables.frames import as_polars, find_columns, pick
from slashclust.tables.kinds import families, guess, tag_separator
from slashclust.tables.model import ColumnModel, column_values
from slashclust.tables.values import KINDS, Column, plain_numbers, table_decimal_mark

EMBEDDING_LENGTH = 16  # a vector this long describes the whole row
_OUR_OUTPUT = re.compile(r"cluster(_probability|_outlier_score|_name|_x|_y|_layer_\d+)?(_previous(_\d+)?)?")


class Table:
    """A data frame with its columns modelled as coordinates. Any clusterer's `fit` takes one.

    A plain data frame is modelled as ``Table(frame)``. Make a table yourself to change how columns are read.

    Parameters
    ----------
    data : pandas or Polars data frame or series
    use : list of str, optional
        The only columns to use.
    ignore : list of str, optional
        Columns to leave out.
    kinds : dict, optional
        For any column, one of "number", "category", "ordered", "date", "day-of-year", "tags", "text", "vector", "id".
    orders : dict, optional
        For any ordered category, its levels from lowest to highest.
    weights : dict, optional
        For any column, how much its differences count. 1 is a scaled number's weight, and 0 leaves it out.
    scale : bool, optional
        Whether to scale each column of numbers. By default they are scaled unless they share a unit.
    missing : list of str, optional
        More values that mark a gap, such as "-999".
    decimal : str, optional
        The decimal mark, "." or ",", for text such as "1,234".
    date_order : str, optional
        The order of day and month, "dmy" or "mdy", for text such as "1/2/2024".
    embed : str, optional
        A Hugging Face model or a folder, to embed text with in place of TF-IDF.
    topics : bool, default=True
        Whether text becomes its latent topics. If not, text alone is a sparse matrix of the TF-IDF of its words.

    Attributes
    ----------
    matrix : ndarray or CSR array of shape (n_rows, n_coordinates)
    model : ColumnModel
        Turns later tables into the same coordinates.
    frame : polars.DataFrame
        The data as given.
    values : polars.DataFrame
        The cells as they were understood, for the columns that were read.
    """

    def __init__(
        self,
        data: Any,
        *,
        use: Sequence[str] = (),
        ignore: Sequence[str] = (),
        kinds: Mapping[str, str] | None = None,
        orders: Mapping[str, Sequence[str]] | None = None,
        weights: Mapping[str, float] | None = None,
        scale: bool | None = None,
        missing: Sequence[str] = (),
        decimal: str | None = None,
        date_order: str | None = None,
        embed: str | None = None,
        topics: bool = True,
        _likely_decimal: str | None = None,  # what a file's format suggests, if its cells prove nothing
    ) -> None:
        announce("Modelling columns")
        self.frame = as_polars(data)
        if self.frame.is_empty():
            raise InputError(f"the table has no {'rows' if self.frame.width else 'columns'}")
        kinds, orders, weights = (self._by_column(given or {}) for given in (kinds, orders, weights))
        _check_wishes(kinds, weights, decimal, date_order)
        gaps = tuple(map(str, _listed(missing)))
        use, ignore = (find_columns(_listed(names), self.frame.columns) for names in (use, ignore))
        asked = {*use, *kinds, *orders, *weights}
        excluded = {
            name: "an earlier result"
            for name in self.frame.columns
            if _OUR_OUTPUT.fullmatch(name) and name not in asked
        }
        excluded |= dict.fromkeys(set(self.frame.columns) - set(use) if use else (), "not chosen")
        excluded |= dict.fromkeys([*ignore, *(name for name in weights if not weights[name])], "as asked")

        frame = pick(self.frame, (name for name in self.frame.columns if name not in excluded))
        decimal = decimal or table_decimal_mark(frame) or _likely_decimal
        plain = plain_numbers(frame, decimal)
        columns = _settle_kinds(frame, plain, kinds, orders, asked, decimal, date_order, gaps)
        read = [
            column_values(frame[c.name], plain, c, gaps, bool(embed) and c.kind == "text")
            for c in columns
            if not c.left_out
        ]
        self.values = pl.DataFrame([values for _, values in read])
        settled = {c.name: c for c in [*columns, *_choose_features([c for c, _ in read], self.values, asked, embed)]}
        columns = [settled.get(name) or Column(name, "other", excluded[name]) for name in self.frame.columns]
        if all(column.left_out for column in columns):
            reasons = "; ".join(f"{column.name!r}: {column.left_out}" for column in columns[:6])
            raise InputError(f"no column is left to cluster on ({reasons}); name one with --use or --kind")
        with using_threads(None):
            features = [column for column in columns if not column.left_out]
            coordinates, self.matrix = fit_coordinates(features, self.values, weights, embed, scale, topics)
        self.model = ColumnModel(tuple(columns), coordinates, gaps)

    def __len__(self) -> int:
        return len(self.frame)

    def summary(self) -> pl.DataFrame:
        """For each column: its `name`, its `kind`, how it is `read_as`, and how many cells are `missing`."""
        gaps = {values.name: values.null_count() for values in self.values}
        rows = [(c.name, c.kind, self.model.treatment(c), gaps.get(c.name)) for c in self.model.columns]
        return pl.DataFrame(
            rows, {"name": pl.String, "kind": pl.String, "read_as": pl.String, "missing": pl.Int64}, orient="row"
        )

    def _by_column(self, given: Mapping[str, Any]) -> dict[str, Any]:
        return dict(zip(find_columns(given, self.frame.columns), given.values(), strict=True))


def _listed(given: Iterable[str]) -> list[str]:
    return [given] if isinstance(given, str) else list(given)


def _check_wishes(
    kinds: Mapping[str, str], weights: Mapping[str, Any], decimal: str | None, date_order: str | None
) -> None:
    for name, kind in kinds.items():
        if kind not in KINDS:
            raise InputError(f"the kind of column {name!r} must be one of {', '.join(KINDS)}, not {kind!r}")
    for name, weight in weights.items():
        if not isinstance(weight, Real) or not math.isfinite(weight) or not 0 <= float(weight) <= 1e6:
            raise InputError(f"the weight of column {name!r} must be a number from 0 to 1,000,000, not {weight!r}")
    if decimal not in (None, ".", ","):
        raise InputError(f"decimal must be '.' or ',', not {decimal!r}")
    if date_order not in (None, "dmy", "mdy"):
        raise InputError(f"date_order must be dmy or mdy, not {date_order!r}")


def _settle_kinds(
    frame: pl.DataFrame,
    plain: Mapping[str, pl.Series],
    kinds: Mapping[str, str],
    orders: Mapping[str, Sequence[str]],
    asked: set[str],
    decimal: str | None,
    date_order: str | None,
    missing: tuple[str, ...],
) -> list[Column]:
    numeric = [series.name for series in frame if series.dtype.is_numeric() or series.name in plain]
    in_family = {name for family in families(numeric) for name in family}
    columns = []
    for series in frame:
        name = series.name
        column = Column(name, "number") if name in in_family else guess(series, plain.get(name), decimal, missing)
        if name in orders:
            levels = parsers.words(pl.Series([str(level) for level in orders[name]], dtype=pl.String))
            column = Column(name, "ordered", levels=tuple(levels.drop_nulls().unique(maintain_order=True)))
        elif kinds.get(name, column.kind) != column.kind:
            column = _as_told(series, kinds[name])
        elif column.kind == "id" and name not in kinds and (name in asked or frame.width == 1):
            column = Column(name, "number" if name in numeric else "text")
        spelling = {"number": decimal, "date": date_order, "day-of-year": date_order}.get(column.kind, column.spelling)
        columns.append(replace(column, spelling=spelling, left_out="an id" if column.kind == "id" else column.left_out))
    if all(column.left_out for column in columns):  # then short phrases, such as names, are what there is to cluster
        phrases = [
            c
            for c in columns
            if c.name not in kinds and frame[c.name].dtype == pl.String and frame[c.name].str.contains(r"\w \w").any()
        ]
        return [Column(column.name, "text") if column in phrases else column for column in columns]
    return columns


def _as_told(series: pl.Series, kind: str) -> Column:
    if kind == "ordered":
        raise InputError(f'give the levels of the ordered column with --order "{series.name}=low,middle,high"')
    if kind == "tags" and series.dtype == pl.String:
        distinct = parsers.words(series).drop_nulls().unique()
        present = next((mark for mark in "|;," if distinct.str.contains(mark, literal=True).any()), " ")
        return Column(series.name, kind, spelling=tag_separator(distinct) or present)
    return Column(series.name, kind)


def _choose_features(columns: list[Column], values: pl.DataFrame, asked: set[str], embed: str | None) -> list[Column]:
    """Leave out the columns that say nothing, and those beside an embedding, which stands for the whole row."""
    if embed and not any(column.kind == "text" for column in columns):
        raise InputError('--embed needs a column of text; name one with --kind "COLUMN=text"')
    reasons = {c.name: reason for c in columns if (reason := _says_nothing(values[c.name], c.kind))}
    if len(reasons) == len(columns):  # all rows are equal, which is one cluster
        reasons = {name: reason for name, reason in reasons.items() if reason == "empty"}
    embeddings = {
        column.name
        for column in columns
        if (column.kind == "text" and embed) or getattr(values[column.name].dtype, "size", 0) >= EMBEDDING_LENGTH
    }
    if embeddings:
        reasons |= {c.name: "the embedding is used" for c in columns if c.name not in embeddings | asked | set(reasons)}
    # Constant pixels stay, so that the matrix is the array that the columns hold.
    kept = {name for family in families([c.name for c in columns if c.kind == "number"]) for name in family}
    return [
        column
        if column.name in kept and reasons.get(column.name) == "constant"
        else replace(column, left_out=reasons.get(column.name, ""))
        for column in columns
    ]


def _says_nothing(values: pl.Series, kind: str) -> str:
    if not values.count() or (kind == "tags" and not values.list.len().sum()):
        return "empty"
    if values.dtype.is_nested() or (kind == "category" and values.has_nulls()):
        return ""
    return "constant" if all(part.min() == part.max() for part in (values.head(100), values)) else ""
