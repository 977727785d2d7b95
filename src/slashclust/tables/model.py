"""The fitted model of a table's columns, which turns this table or a later one into a matrix."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from slashclust.core.errors import InputError
from slashclust.core.stored import Expect, stored
from slashclust.core.validate import Matrix
from slashclust.tables.coordinates.model import Coordinates
from slashclust.tables.frames import as_polars, find_columns, pick
from slashclust.tables.values import KINDS, Column, plain_numbers, read_values, table_decimal_mark


@stored("column model")
@dataclass(frozen=True)
class ColumnModel:
    """How each column of a table is read and turned into coordinates."""

    columns: tuple[Column, ...]
    coordinates: Coordinates
    missing: tuple[str, ...]

    @property
    def width(self) -> int:
        return self.coordinates.width

    @property
    def metric(self) -> str:
        return self.coordinates.metric

    @property
    def features(self) -> list[Column]:
        return [column for column in self.columns if not column.left_out]

    @property
    def takes_arrays(self) -> bool:
        """Whether the coordinates are just the table's own numbers."""
        return self.coordinates.takes_arrays

    def transform(self, data: Any) -> Matrix:
        """The coordinates of a table's rows. Columns are found by name, and others are ignored."""
        frame = as_polars(data)
        if not len(frame):
            raise InputError("the table has no rows")
        names = [column.name for column in self.features]
        found = find_columns(names, frame.columns)
        frame = pl.DataFrame([frame[theirs].alias(ours) for theirs, ours in zip(found, names, strict=True)])
        numbers = [column for column in self.features if column.kind == "number"]
        # This table may have been saved in another country than the first.
        decimal = table_decimal_mark(pick(frame, (c.name for c in numbers))) or next(
            (c.spelling for c in numbers), None
        )
        plain = plain_numbers(frame, decimal)
        columns = self.respelled(decimal).features
        values = pl.DataFrame(
            [column_values(frame[c.name], plain, c, self.missing, self.embeds(c))[1] for c in columns]
        )
        return self.coordinates.encode(values)

    def respelled(self, decimal: str | None, date_order: str | None = None, missing: Sequence[str] = ()) -> ColumnModel:
        """The same model for tables that write their numbers, dates or gaps in another way."""
        spellings = {"number": decimal, "date": date_order, "day-of-year": date_order}
        columns = tuple(
            replace(c, spelling=new) if (new := spellings.get(c.kind)) not in (None, c.spelling) else c
            for c in self.columns
        )
        return replace(self, columns=columns, missing=(*self.missing, *missing))

    def embeds(self, column: Column) -> bool:
        return self.coordinates.embeds(column.name)

    def treatment(self, column: Column) -> str:
        """In a few words, what becomes of a column."""
        if column.left_out:
            return f"left out ({column.left_out})"
        return self.coordinates.treatment(column)

    def check(self) -> None:
        for column in self.columns:
            expect = Expect(column)
            expect.one_of("kind", (*KINDS, "other"))
            if column.kind in ("date", "day-of-year"):
                expect.one_of("spelling", (None, "dmy", "mdy"))
            expect.that(len(set(column.levels)) == len(column.levels), "levels", "has a repeat")
        self.coordinates.check_columns(self.features)


def column_values(
    series: pl.Series, plain: Mapping[str, pl.Series], column: Column, missing: tuple[str, ...], verbatim: bool
) -> tuple[Column, pl.Series]:
    """`read_values`, given the table's `plain_numbers`. Text for a language model stays `verbatim`."""
    if verbatim:
        return column, series.cast(pl.String)
    return read_values(plain.get(series.name, series) if column.kind in ("number", "date") else series, column, missing)
