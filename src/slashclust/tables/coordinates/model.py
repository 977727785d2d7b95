"""The fitted model of a table's columns, which turns this table or a later one into a matrix."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from slashclust.core.errors import InputError
from slashclust.core.validate import Matrix
from slashclust.tables.coordinates.balance import balance
from slashclust.tables.coordinates.scalars import Block, Scaled, share_a_unit
from slashclust.tables.coordinates.terms import Embedded, Levels, Terms
from slashclust.tables.frames import as_polars, find_columns, name_key, pick
from slashclust.tables.kinds import families
from slashclust.tables.values import SCALAR_KINDS, Column, plain_numbers, read_values, table_decimal_mark

type Encoder = Block | Scaled | Levels | Terms | Embedded


@dataclass(frozen=True)
class ColumnModel:
    """How each column of a table is read and turned into coordinates."""

    columns: tuple[Column, ...]
    encoders: tuple[Encoder, ...]
    weights: np.ndarray | None  # for each coordinate; None if the one encoder's result stands as it is
    missing: tuple[str, ...]
    width: int

    @property
    def features(self) -> list[Column]:
        return [column for column in self.columns if not column.left_out]

    @property
    def takes_arrays(self) -> bool:
        """Whether the coordinates are just the table's own numbers."""
        return self.weights is None and isinstance(self.encoders[0], Block)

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
        parts = [encoder.encode(values) for encoder in self.encoders]
        if (width := sum(part.shape[1] for part in parts)) != self.width:
            raise InputError(f"the table gives {width} coordinates, but the model was fitted on {self.width}")
        return parts[0] if self.weights is None else np.hstack(parts, dtype=np.float32) * self.weights

    def respelled(self, decimal: str | None, date_order: str | None = None, missing: Sequence[str] = ()) -> ColumnModel:
        """The same model for tables that write their numbers, dates or gaps in another way."""
        spellings = {"number": decimal, "date": date_order, "day-of-year": date_order}
        columns = tuple(
            replace(c, spelling=new) if (new := spellings.get(c.kind)) not in (None, c.spelling) else c
            for c in self.columns
        )
        return replace(self, columns=columns, missing=(*self.missing, *missing))

    def embeds(self, column: Column) -> bool:
        return any(isinstance(encoder, Embedded) and column.name in encoder.names for encoder in self.encoders)

    def treatment(self, column: Column) -> str:
        """In a few words, what becomes of a column."""
        if column.left_out:
            return f"left out ({column.left_out})"
        match next(encoder for encoder in self.encoders if column.name in encoder.names):
            case Embedded(model=model):
                return f"text, embedded with {model}"
            case Terms():
                return "text, as TF-IDF" if column.kind == "text" else "tags"
            case Scaled() if column.kind == "number":
                return "number, scaled"
            case Block():
                return f"{column.kind}, " + ("as it is" if self.weights is None else "scaled as one block")
        return column.kind


def column_values(
    series: pl.Series, plain: Mapping[str, pl.Series], column: Column, missing: tuple[str, ...], verbatim: bool
) -> tuple[Column, pl.Series]:
    """`read_values`, given the table's `plain_numbers`. Text for a language model stays `verbatim`."""
    if verbatim:
        return column, series.cast(pl.String)
    return read_values(plain.get(series.name, series) if column.kind in ("number", "date") else series, column, missing)


def fit_model(
    columns: Sequence[Column],
    values: pl.DataFrame,
    weights: Mapping[str, float],
    missing: tuple[str, ...],
    embed: str | None,
    scale: bool | None,
) -> tuple[ColumnModel, Matrix]:
    """Fit a model to the `values` of the columns, and encode them."""
    features = [column for column in columns if not column.left_out]
    encoders = _fit_encoders(features, values, embed, scale)
    parts = [encoder.encode(values) for encoder in encoders]
    if len(parts) == 1 and not isinstance(encoders[0], Scaled) and not (weights and len(features) > 1):
        return ColumnModel(tuple(columns), tuple(encoders), None, missing, parts[0].shape[1]), parts[0]
    matrix = np.hstack(parts, dtype=np.float32)
    sources = np.concatenate(
        [np.resize(encoder.names, part.shape[1]) for encoder, part in zip(encoders, parts, strict=True)]
    )
    blocks = [encoder.names for encoder in encoders if isinstance(encoder, Block | Embedded)]
    factors = balance(matrix, sources, features, blocks, weights)
    matrix *= factors
    return ColumnModel(tuple(columns), tuple(encoders), factors, missing, len(factors)), matrix


def _fit_encoders(features: list[Column], values: pl.DataFrame, embed: str | None, scale: bool | None) -> list[Encoder]:
    numbers = [column.name for column in features if column.kind == "number"]
    if len(numbers) == len(features) and not scale and (scale is False or share_a_unit(values[numbers])):
        return [Block.fit(values[numbers])]
    groups = [numbers] if scale is False and numbers else [] if scale else families(numbers)
    encoders: list[Encoder] = [
        Block.fit(values[group]) for group in groups if scale is False or share_a_unit(values[group])
    ]
    in_blocks = {name for encoder in encoders for name in encoder.names}
    rest = sorted(
        (column for column in features if column.name not in in_blocks), key=lambda column: name_key(column.name)
    )
    if scalars := [column.name for column in rest if column.kind in SCALAR_KINDS]:
        encoders.append(Scaled.fit(values[scalars]))
    for column in rest:
        if column.kind == "vector":
            encoders.append(Block.fit(values[[column.name]]))
        elif column.kind == "category":
            encoders.append(Levels.fit(values[column.name]))
        elif column.kind == "text" and embed:
            encoders.append(Embedded((column.name,), embed))
        elif column.kind in ("text", "tags"):
            encoders.append(Terms.fit(values[column.name], dense=len(features) > 1))
    return encoders
