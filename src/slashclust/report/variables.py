"""A table's columns in the two forms that clusters are compared on: ranked scalars, and marks that rows have."""

import datetime
import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl
import scipy.sparse as sp

from slashclust.report.data import ClusteredData
from slashclust.tables.dtypes import flattened
from slashclust.tables.kinds import families
from slashclust.tables.values import FLAG, SCALAR_KINDS, Column

_MEANINGLESS_FAMILY = 32  # more numbered columns than this are pixels or a vector, which tell a reader nothing


@dataclass(frozen=True)
class Indicators:
    """Which rows have each level, tag or phrase of one column, or express each gene."""

    name: str
    kind: str  # "category", "tags", "gaps" (in a scalar), "text" or "genes"
    terms: list[str]
    present: sp.csr_array  # (rows, terms), of ones
    amounts: sp.csr_array | None = None  # the expression of genes

    @cached_property
    def _by_term(self) -> sp.csc_array:
        return self.present.tocsc()

    def rows_with(self, term: int) -> np.ndarray:
        mask = np.zeros(self.present.shape[0], bool)
        mask[self._by_term.indices[self._by_term.indptr[term] : self._by_term.indptr[term + 1]]] = True
        return mask

    def label(self, term: int) -> str:
        return self.terms[term] if self.kind in ("text", "genes") else f"{self.name}: {self.terms[term]}"


class Variables:
    """The columns of some `rows`. Text is left as it is, for `phrases`. A place is no pair of numbers, unless asked."""

    def __init__(self, dataset: ClusteredData, rows: np.ndarray, *, with_places: bool = False) -> None:
        columns, values = dataset.read(rows)
        self.kinds = {column.name: column.kind for column in columns}
        read = set(values.columns) - set(() if with_places else dataset.place_columns)
        columns = tuple(replace(c, kind="category") if c.unit == FLAG else c for c in columns if c.name in read)
        numbers = [column.name for column in columns if column.kind == "number"]
        numbered = meaningless(numbers)
        self.scalars = [column for column in columns if column.kind in SCALAR_KINDS and column.name not in numbered]
        # NaN marks a gap. A rank is the share of rows below, counting half of those that are equal.
        self.numbers, self.ranks = np.empty((2, len(self.scalars), len(rows))).transpose(0, 2, 1)
        for at, column in enumerate(self.scalars):
            series = values[column.name].cast(pl.Float64)
            self.numbers[:, at] = series.to_numpy()
            if column.kind == "number" and (series.is_between(1700, 2200) & (series % 1 == 0)).all():
                self.scalars[at] = replace(column, kind="year")  # which is written without a comma
            self.ranks[:, at] = ((series.rank() - 0.5) / max(1, series.count())).to_numpy()
        self.marks = [
            _levels(column, values[column.name], dataset.cells[column.name].gather(rows))
            for column in columns
            if column.kind in ("category", "tags")
        ]
        self.marks += [
            Indicators(column.name, "gaps", ["missing"], sp.csr_array(gaps[:, None], dtype=float))
            for column, gaps in zip(self.scalars, np.isnan(self.numbers).T, strict=True)
            if gaps.any()
        ]
        self.texts = [values[column.name] for column in columns if column.kind == "text"]

    @cached_property
    def is_middling(self) -> np.ndarray:
        """For each number, whether a fifth of its column or more is below it, and a fifth above."""
        fifths = [pl.Series(column).fill_nan(None).quantile([0.2, 0.8]) for column in self.numbers.T]
        low, high = np.array(fifths, float).reshape(-1, 2).T
        return (self.numbers > low) & (self.numbers < high)


def meaningless(names: list[str]) -> set[str]:
    return {name for family in families(names) if len(family) > _MEANINGLESS_FAMILY for name in family}


def _levels(column: Column, values: pl.Series, cells: pl.Series) -> Indicators:
    if column.kind == "category":  # each level under one of its own spellings
        spelled = pl.DataFrame({"level": values, "term": flattened(cells).cast(pl.String).str.strip_chars()})
        pairs = spelled.with_row_index("row").drop_nulls().select("row", pl.col("term").first().over("level"))
    else:
        pairs = values.list.unique().alias("term").to_frame().with_row_index("row").explode("term").drop_nulls()
    terms = pairs["term"].unique().sort()
    places = pairs["row"].to_numpy().astype(np.int64), terms.search_sorted(pairs["term"]).to_numpy().astype(np.int64)
    present = sp.csr_array((np.ones(len(pairs)), places), shape=(len(values), len(terms)))
    return Indicators(column.name, column.kind, terms.to_list(), present)


def group_means(members: sp.csr_array, weights: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each group and column, the mean inside the group and the mean outside it, without gaps."""
    known, filled = ~np.isnan(values), np.nan_to_num(values)
    with np.errstate(all="ignore"):
        sums, counts = members @ filled, members @ known.astype(float)
        rest = weights @ known - counts
        return sums / counts, (weights @ filled - sums) / np.where(rest > 1e-6, rest, np.nan)


def shown(column: Column, value: float) -> str:
    """A value of a scalar column, as a reader would write it."""
    if not math.isfinite(value):
        return ""
    if column.kind == "ordered":
        return column.levels[round(value)]
    if column.kind == "date" and abs(value) < 700_000:
        moment = datetime.datetime(1970, 1, 1) + datetime.timedelta(days=value)
        return f"{moment:%H:%M}" if 0 <= value < 1 else f"{moment:%Y-%m-%d}"
    if column.kind == "year":
        return f"{value:.0f}"
    return with_unit(column, f"{value:,.0f}" if 99.95 <= abs(value) < 1e15 else f"{value:.3g}")


def with_unit(column: Column, number: str) -> str:
    unit = column.unit if column.kind == "number" and column.unit else ""
    return f"{column.currency}{number}{' ' * unit[:1].isalpha()}{unit}"


def roundest(low: float, high: float) -> float:
    """The number with fewest digits that is above `low` and at most `high`."""
    if low < 0 <= high:
        return 0.0
    first = -math.floor(math.log10(max(abs(low), abs(high)) or 1)) - 1
    rounded = (round(float(low / 2 + high / 2), places) for places in range(first, first + 18))
    return next((number for number in rounded if low < number <= high), high)
