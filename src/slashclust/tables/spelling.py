"""Settling how a column writes its values: the decimal mark, the order of day and month, what separates tags."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from slashclust.tables.notes import listed, note
from slashclust.tables.numerals import Marks
from slashclust.tables.parsers import tag_separator
from slashclust.tables.values import DATE_KINDS, Column
from slashclust.tables.views import ColumnView, TableView

_MARK_NAMES = {".": "point", ",": "comma"}


@dataclass(frozen=True)
class Spellings:
    """What settles a spelling that is still open: the column's cells, the user, the other columns, then the file."""

    table: TableView
    decimal: str | None = None
    date_order: str | None = None
    likely_decimal: str | None = None  # what the file's separator suggests

    def mark(self, cells: ColumnView) -> str | None:
        """The decimal mark of a column of numbers. None if nothing tells, or if no cell has a mark."""
        if not cells.is_text or cells.typed is not None:
            return self.decimal
        if mark := cells.mark or self.decimal:
            return mark
        return (self.table.mark or self._suggested) if not cells.plain and cells.numerals.doubtful.any() else None

    @cached_property
    def _suggested(self) -> str | None:
        """The mark that the separator suggests, unless the cells cast doubt on it."""
        return None if self.likely_decimal and self.table.may_group_with(self.likely_decimal) else self.likely_decimal

    def for_fit(self, columns: Sequence[Column]) -> list[Column]:
        """The columns with their spellings."""
        settled = [self._settled(column) for column in columns]
        numbers = {c.name: c.spelling for c in settled if c.kind == "number" and not c.left_out}
        if len(marks := set(numbers.values()) - {None}) != 1:
            return settled
        # Text that is all whole numbers so far will be written as its neighbours are.
        whole = {name for name, mark in numbers.items() if mark is None and self.table[name].plain}
        return [replace(c, spelling=next(iter(marks))) if c.name in whole else c for c in settled]

    def _settled(self, column: Column) -> Column:
        """The column with its spelling, unless it has one already."""
        if column.spelling is not None or column.left_out:
            return column
        cells = self.table[column.name]
        if column.kind == "number":
            mark = self.mark(cells)
            if mark and not (self.decimal or cells.mark or self.table.mark):
                _note_guess(cells, mark)
            return replace(column, spelling=mark)
        if column.kind in DATE_KINDS:
            return replace(column, spelling=self.date_order or (self._order(cells) if cells.is_text else None))
        if column.kind == "tags" and cells.is_text:
            present = (mark for mark in "|;," if cells.distinct.str.contains(mark, literal=True).any())
            return replace(column, spelling=tag_separator(cells.probe) or next(present, None))
        return column

    def _order(self, cells: ColumnView) -> str | None:
        return cells.dates.order or (self.table.order if cells.dates.doubtful.any() else None)

    def for_later_table(self, columns: Sequence[Column]) -> list[Column]:
        """Fitted columns as they apply to this table, which may have been saved in another country.

        A fitted spelling holds. A decimal mark gives way only if cells prove the other, and none needs it.
        """
        switched: dict[str, str] = {}
        for fitted, other in (".,", ",."):
            text = [self.table[c.name] for c in columns if c.kind == "number" and c.spelling == fitted]
            text = [cells for cells in text if cells.is_text and cells.typed is None]
            if not any(cells.mark == other for cells in text):
                continue
            marks = {cells.name: cells.numerals.marks for cells in text}
            whole = self._gives_way(Marks(*map(sum, zip(*marks.values(), strict=True))), other)
            if names := [name for name, own in marks.items() if whole or self._gives_way(own, other)]:
                note(f"unlike at the fit, the numbers of {listed(names)} have a decimal {_MARK_NAMES[other]}")
                switched |= dict.fromkeys(names, other)
        return [replace(c, spelling=switched[c.name]) if c.name in switched else self._settled(c) for c in columns]

    def _gives_way(self, marks: Marks, other: str) -> bool:
        needed, against = (marks.comma, marks.point) if other == "." else (marks.point, marks.comma)
        # Of numbers with three decimals, one in ten proves its mark. Fewer than that could be slips.
        slips = 0 if self.likely_decimal == other else min(marks.either, max(2, marks.either // 20))
        return not needed and against > slips


def _note_guess(cells: ColumnView, mark: str) -> None:
    """Say so if only the file's separator settles a cell, unless that reads 1.234 as a program would."""
    guessed = cells.numerals.doubtful & (mark == "," or cells.words.str.contains(",", literal=True).fill_null(False))
    if guessed.any():
        row = guessed.arg_true()[0]
        value = cells.numbers(mark)[row] or 0
        note(
            f"column {cells.name!r}: {cells.cased[row]!r} is read as {value:g}, by the file's separator (see --decimal)"
        )
