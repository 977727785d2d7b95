"""Checks of the model of a table's columns."""

from slashclust.storage.checks.expect import FINITE, NOT_NEGATIVE, Expect
from slashclust.tables.coordinates.model import ColumnModel, Encoder
from slashclust.tables.coordinates.scalars import Block, Scaled
from slashclust.tables.coordinates.terms import MOST_LEVELS, TOPICS, Embedded, Levels, Terms
from slashclust.tables.values import KINDS, SCALAR_KINDS, Column

_KINDS_TAKEN = {
    Block: ("number", "vector"),
    Scaled: SCALAR_KINDS,
    Levels: ("category",),
    Terms: ("text", "tags"),
    Embedded: ("text",),
}


def check_columns(model: ColumnModel) -> None:
    expect = Expect(model)
    for column in model.columns:
        _check_column(column)
    kinds = {column.name: column.kind for column in model.features}
    encoded = sorted(name for encoder in model.encoders for name in encoder.names)
    is_whole = kinds and len(kinds) == len(model.features) and encoded == sorted(kinds)
    expect.that(is_whole, "encoders", "do not cover each column once")
    widths = [_check_encoder(encoder, [kinds[name] for name in encoder.names]) for encoder in model.encoders]
    expect.number("width", (max(1, sum(filter(None, widths))), 2**31 if None in widths else sum(filter(None, widths))))
    if model.weights is None:
        expect.that(len(widths) == 1, "weights", "is missing")
    else:
        expect.array("weights", "float32", (model.width,), NOT_NEGATIVE)
        is_sparse = any(isinstance(encoder, Terms) and encoder.topics is None for encoder in model.encoders)
        expect.that(not is_sparse, "weights", "cannot apply to sparse terms")


def _check_column(column: Column) -> None:
    expect = Expect(column)
    expect.one_of("kind", (*KINDS, "other"))
    if column.kind in ("date", "day-of-year"):
        expect.one_of("spelling", (None, "dmy", "mdy"))
    expect.that(len(set(column.levels)) == len(column.levels), "levels", "has a repeat")


def _check_encoder(encoder: Encoder, kinds: list[str]) -> int | None:
    """Returns the number of coordinates, if the encoder itself fixes that."""
    expect, count = Expect(encoder), len(kinds)
    is_suited = count == 1 or (isinstance(encoder, Block | Scaled) and count and "vector" not in kinds)
    expect.that(is_suited and set(kinds) <= set(_KINDS_TAKEN[type(encoder)]), "names", "has columns of other kinds")
    match encoder:
        case Block():
            return len(expect.array("fill", "float64", (None if kinds == ["vector"] else count,), FINITE))
        case Scaled():
            for field in "middle", "knee", "offset", "spread":
                expect.array(field, "float64", (count,), FINITE)
            side = count if len(encoder.predictors) else 0
            expect.array("predictors", "float32 float64", (side, side), FINITE)
            return count
        case Levels():
            expect.that(len(set(encoder.levels)) == len(encoder.levels), "levels", "has a repeat")
            return min(len(encoder.levels), MOST_LEVELS)
        case Terms():
            terms = len(encoder.terms)
            expect.that(0 < len(set(encoder.terms)) == terms, "terms", "has a repeat")
            expect.array("importance", "float32", (terms,), (0, 1e3))
            if encoder.topics is None:
                return terms
            topics = expect.array("topics", "float32", (terms, None), (-1.01, 1.01)).shape[1]
            expect.that(0 < topics <= TOPICS, "topics", f"cannot have {topics} columns")
            return topics
    return None
