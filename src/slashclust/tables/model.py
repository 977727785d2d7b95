"""The fitted model of a table's columns, which turns this table or a later one into a matrix."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from slashclust.core.errors import InputError
from slashclust.core.stored import Expect, stored
from slashclust.core.validate import Matrix
from slashclust.tables.coordinates.model import Coordinates
from slashclust.tables.frames import as_polars, find_columns, name_key
from slashclust.tables.notes import about_one_table, listed, note
from slashclust.tables.spelling import Spellings
from slashclust.tables.values import Column, read_values
from slashclust.tables.views import TableView


@stored("column model")
@dataclass(frozen=True)
class ColumnModel:
    """How each column of a table is read and turned into coordinates."""

    columns: tuple[Column, ...]
    coordinates: Coordinates
    missing: tuple[str, ...]
    likely_decimal: str | None = None  # what the separator of a later file suggests

    @property
    def features(self) -> list[Column]:
        return [column for column in self.columns if not column.left_out]

    @property
    def width(self) -> int:
        return self.coordinates.width

    @property
    def metric(self) -> str:
        return self.coordinates.metric

    @property
    def takes_arrays(self) -> bool:
        """Whether the coordinates are just the table's own numbers."""
        return self.coordinates.takes_arrays

    def read(self, data: Any) -> pl.DataFrame:
        """The values of a later table's features. Columns are found by name, and what differs from the fit is noted."""
        frame, features = as_polars(data), self.features
        if not len(frame):
            raise InputError("the table has no rows")
        names = [column.name for column in features]
        # Documents have no name to be found by.
        is_nameless = frame.width == len(names) == 1 and not hasattr(data, "columns")
        ours = dict(zip(frame.columns if is_nameless else find_columns(names, frame.columns), names, strict=True))
        if len(ours) < len(names):
            absent = listed(sorted(set(names) - set(ours.values())))
            raise InputError(f"the table has one column for several of the model's, such as {absent}")
        table = TableView(pl.DataFrame([s.alias(ours.get(s.name, s.name)) for s in frame]), self.missing)
        with about_one_table():
            known = {name_key(column.name) for column in self.columns}
            if new := [name for name in frame.columns if name not in ours and name_key(name) not in known]:
                note(f"not used, since the fit did not have them: {listed(new, 24)}")
            columns = Spellings(table, likely_decimal=self.likely_decimal).for_later_table(features)
            values = [read_values(table[column.name], column, fitting=False)[1] for column in columns]
            if empty := [series.name for series in values if not series.count()]:
                note(f"no row has a value for {listed(empty, 24)}")
        return pl.DataFrame(values)

    def transform(self, data: Any) -> Matrix:
        """The coordinates of a table's rows."""
        return self.coordinates.encode(self.read(data))

    def respelled(
        self,
        decimal: str | None,
        date_order: str | None = None,
        missing: Sequence[str] = (),
        likely_decimal: str | None = None,
    ) -> ColumnModel:
        """The same model for tables that write their numbers, dates or gaps in another way."""
        spellings = {"number": decimal, "date": date_order, "day-of-year": date_order}
        columns = tuple(replace(c, spelling=new) if (new := spellings.get(c.kind)) else c for c in self.columns)
        likely = decimal or likely_decimal or self.likely_decimal
        return replace(self, columns=columns, missing=(*self.missing, *missing), likely_decimal=likely)

    def treatment(self, column: Column) -> str:
        """In a few words, what becomes of a column."""
        return f"left out ({column.left_out})" if column.left_out else self.coordinates.treatment(column)

    def check(self) -> None:
        Expect(self).one_of("likely_decimal", (None, ".", ","))
        self.coordinates.check_columns(self.features)
