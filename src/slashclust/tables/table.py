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
from slashclust.tables.coordinates.model import fit_coordinates
from slashclust.tables.frames import as_polars, find_columns
from slashclust.tables.kinds import could_be_text, families, guess
from slashclust.tables.levels import given_levels
from slashclust.tables.model import ColumnModel
from slashclust.tables.notes import about_one_table
from slashclust.tables.parsers import words
from slashclust.tables.spelling import Spellings
from slashclust.tables.values import KINDS, VERBATIM, Column, read_values
from slashclust.tables.views import ColumnView, TableView

EMBEDDING_LENGTH = 16  # a vector this long describes the whole row
_FEW_ROWS = 0.05
_OUR_OUTPUT = re.compile(r"cluster(_probability|_outlier_score|_name|_x|_y|_layer_\d+)?(_previous(_\d+)?)?")


class Table:
    """A data frame with its columns modelled as coordinates. Any clusterer's `fit` takes one.

    A plain data frame is modelled as ``Table(frame)``. Make a table yourself to change how columns are read.

    Parameters
    ----------
    data : pandas or Polars data frame or series, or a list of documents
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
    notes : list of str
        What reading had to guess, merge or count as missing, each with the rows that it touches.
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
        names = self.frame.columns
        kinds, orders, weights = (_by_column(given or {}, names) for given in (kinds, orders, weights))
        _check_wishes(kinds, weights, decimal, date_order)
        gaps = tuple(map(str, _listed(missing)))
        use, ignore = (find_columns(_listed(given), names) for given in (use, ignore))
        asked = {*use, *kinds, *orders, *weights}
        excluded = {name: "an earlier result" for name in names if _OUR_OUTPUT.fullmatch(name) and name not in asked}
        excluded |= dict.fromkeys(set(names) - set(use) if use else (), "not chosen")
        excluded |= dict.fromkeys([*ignore, *(name for name in weights if not weights[name])], "as asked")

        spellings = Spellings(TableView(self.frame, gaps), decimal, date_order, _likely_decimal)
        with about_one_table() as self.notes:
            columns = _settle_kinds([name for name in names if name not in excluded], spellings, kinds, orders, asked)
            columns = [replace(c, spelling=VERBATIM) if embed and c.kind == "text" else c for c in columns]
            columns = spellings.for_fit(columns)
            read = [read_values(spellings.table[c.name], c, fitting=True) for c in columns if not c.left_out]
        self.values = pl.DataFrame([values for _, values in read])
        settled = {c.name: c for c in [*columns, *_choose_features(read, asked, embed)]}
        columns = [settled.get(name) or Column(name, "other", excluded[name]) for name in names]
        if not (features := [column for column in columns if not column.left_out]):
            reasons = "; ".join(f"{column.name!r}: {column.left_out}" for column in columns[:6])
            raise InputError(f"no column is left to cluster on ({reasons}); name one with --use or --kind")
        with using_threads(None):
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


def _by_column(given: Mapping[str, Any], names: list[str]) -> dict[str, Any]:
    return dict(zip(find_columns(given, names), given.values(), strict=True))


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
    names: list[str],
    spellings: Spellings,
    kinds: Mapping[str, str],
    orders: Mapping[str, Sequence[str]],
    asked: set[str],
) -> list[Column]:
    table = spellings.table
    numbered = (name for family in families(names) for name in family)
    numeric = [name for name in numbered if table[name].dtype.is_numeric() or table[name].plain]
    in_family = {name for family in families(numeric) for name in family}
    columns = []
    for name in names:
        cells = table[name]
        column = Column(name, "number") if name in in_family else guess(cells, spellings)
        if name in orders:
            levels = words(pl.Series([str(level) for level in orders[name]], dtype=pl.String), cased=True)
            column = Column(name, "ordered", levels=given_levels(levels))
        elif kinds.get(name, column.kind) != column.kind:
            column = _as_told(cells, kinds[name])
        elif column.kind == "id" and name not in kinds and (name in asked or len(names) == 1):
            column = Column(name, "number" if cells.dtype.is_numeric() or cells.plain else "text")
        columns.append(replace(column, left_out="an id") if column.kind == "id" else column)
    phrases = {
        c.name for c in columns if c.name not in kinds and c.kind != "number" and could_be_text(table[c.name], c)
    }
    if phrases and all(c.left_out or c.name in phrases or _is_flat(table[c.name]) for c in columns):
        return [Column(column.name, "text") if column.name in phrases else column for column in columns]
    return columns


def _is_flat(cells: ColumnView) -> bool:
    """Whether every row has the same cell."""
    return not cells.dtype.is_nested() and all(part.n_unique() == 1 for part in (cells.series.head(100), cells.series))


def _as_told(cells: ColumnView, kind: str) -> Column:
    if kind == "ordered":
        raise InputError(f'give the levels of the ordered column with --order "{cells.name}=low,middle,high"')
    if kind == "tags" and cells.is_text and not cells.distinct.str.contains(r"[|;,\[]").any():
        return Column(cells.name, kind, spelling=" ")
    return Column(cells.name, kind)


def _choose_features(read: list[tuple[Column, pl.Series]], asked: set[str], embed: str | None) -> list[Column]:
    """Leave out the columns that say nothing, and those beside an embedding, which stands for the whole row."""
    columns = [column for column, _ in read]
    if embed and not any(column.kind == "text" for column in columns):
        raise InputError('--embed needs a column of text; name one with --kind "COLUMN=text"')
    reasons = {c.name: reason for c, values in read if (reason := _says_nothing(values, c.kind))}
    if len(reasons) == len(columns):  # all rows are equal, which is one cluster
        reasons = {name: reason for name, reason in reasons.items() if reason == "empty"}
    # A few remarks in the margin would make outliers of the rows that they happen to stand beside.
    remarks = {
        c.name for c, values in read if c.kind == "text" and 0 < values.count() < _FEW_ROWS * len(values)
    } - asked
    if not embed and len(remarks | set(reasons)) < len(columns):
        reasons |= dict.fromkeys(remarks, "nearly empty")
    embeddings = {
        column.name
        for column, values in read
        if (column.kind == "text" and embed) or getattr(values.dtype, "size", 0) >= EMBEDDING_LENGTH
    }
    if embeddings:
        staying = embeddings | asked | set(reasons)
        reasons |= {c.name: "the embedding is used" for c in columns if c.name not in staying}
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
