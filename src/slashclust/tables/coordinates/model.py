"""Choosing an encoder for each column, and joining what they give into one matrix."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from slashclust.core.errors import InputError
from slashclust.core.stored import NOT_NEGATIVE, Expect, stored
from slashclust.core.validate import Matrix
from slashclust.tables.coordinates.algebra import steady_sample
from slashclust.tables.coordinates.balance import Encoded, Role, SharedFactors, balance
from slashclust.tables.coordinates.donors import Donors, Gaps
from slashclust.tables.coordinates.embedded import Embedded
from slashclust.tables.coordinates.levels import Levels
from slashclust.tables.coordinates.places import Place, find_places
from slashclust.tables.coordinates.scalars import MOST_PREDICTORS, Block, Scaled, are_plain
from slashclust.tables.coordinates.terms import Terms
from slashclust.tables.coordinates.topics import Topics
from slashclust.tables.frames import name_key
from slashclust.tables.kinds import FEW_LEVELS, families
from slashclust.tables.values import SCALAR_KINDS, Column

type Encoder = Block | Scaled | Place | Levels | Terms | Topics | Embedded

_TEXT_WORTH = 8  # in scaled numbers, divided by the number of columns
_KINDS_TAKEN = {
    Block: ("number", "vector"),
    Scaled: SCALAR_KINDS,
    Place: ("number",),
    Levels: ("category",),
    Terms: ("text", "tags"),
    Topics: ("text",),
    Embedded: ("text",),
}


@stored("coordinates")
@dataclass(frozen=True)
class Coordinates:
    """How a table's values become the matrix that is clustered."""

    encoders: tuple[Encoder, ...]
    weights: np.ndarray | None  # for each coordinate; None if the one encoder's result stands as it is
    width: int
    factors: SharedFactors | None = None
    donors: Donors | None = None

    @property
    def takes_arrays(self) -> bool:
        """Whether the coordinates are just the table's own numbers."""
        return self.weights is None and isinstance(self.encoders[0], Block)

    @property
    def metric(self) -> str:
        """What "auto" stands for. Under cosine, a text that says nothing is near no other."""
        return "cosine" if all(isinstance(encoder, Topics | Embedded) for encoder in self.encoders) else "auto"

    @property
    def places(self) -> list[tuple[str, str]]:
        """The names of each latitude and its longitude."""
        return [(encoder.names[0], encoder.names[1]) for encoder in self.encoders if isinstance(encoder, Place)]

    @cached_property
    def _homes(self) -> dict[str, tuple[Encoder, int]]:
        return {name: (encoder, place) for encoder in self.encoders for place, name in enumerate(encoder.names)}

    def encode(self, values: pl.DataFrame) -> Matrix:
        parts = [encoder.encode(values) for encoder in self.encoders]
        if (width := sum(part.shape[1] for part in parts)) != self.width:
            raise InputError(f"the table gives {width} coordinates, but the model was fitted on {self.width}")
        matrix = parts[0] if self.weights is None else np.hstack(parts, dtype=np.float32) * self.weights
        if self.donors is None:
            return matrix
        return self._finished(matrix, _gaps(self.encoders, [part.shape[1] for part in parts], values))

    def _finished(self, matrix: np.ndarray, gaps: Gaps) -> np.ndarray:
        """The weighted coordinates with their gaps filled, and moved by the factors."""
        if self.donors is not None and len(gaps.rows):
            self.donors.fill(matrix := np.require(matrix, requirements="W"), gaps)
        return matrix if self.factors is None else self.factors.apply(matrix)

    def treatment(self, column: Column) -> str:
        """In a few words, what becomes of a column that is used."""
        encoder, place = self._homes[column.name]
        match encoder:
            case Embedded(model=model):
                return f"text, embedded with {model}"
            case Topics() | Terms():
                return "text, as TF-IDF" if column.kind == "text" else "tags"
            case Place():
                return ("latitude", "longitude")[place] + " of a place"
            case Scaled() if column.kind == "number":
                return "number, log-scaled" if encoder.knee[place] and not encoder.middle[place] else "number, scaled"
            case Block():
                return f"{column.kind}, " + ("as it is" if self.weights is None else "scaled as one block")
        return column.kind

    def check(self) -> None:
        expect = Expect(self)
        widths = [encoder.width for encoder in self.encoders]
        known = sum(filter(None, widths))
        expect.number("width", (max(1, known), 2**31 if None in widths else known))
        expect.that(self.donors is not None or self.factors is None, "donors", "is missing")
        expect.that(self.donors is None or len(self.donors.scales) == self.width, "donors", "has another width")
        if self.weights is None:
            expect.that(len(widths) == 1 and self.factors is None, "weights", "is missing")
            expect.that(self.donors is None or self.takes_arrays, "donors", "cannot fill these columns")
            return
        expect.array("weights", "float32", (self.width,), NOT_NEGATIVE)
        is_sparse = any(isinstance(encoder, Terms) and encoder.topics is None for encoder in self.encoders)
        expect.that(not is_sparse, "weights", "cannot apply to sparse terms")
        expect.that(self.factors is None or len(self.factors.mean) == self.width, "factors", "has another width")

    def check_columns(self, features: Sequence[Column]) -> None:
        """That these are the columns that the encoders read."""
        expect, kinds = Expect(self), {column.name: column.kind for column in features}
        encoded = sorted(name for encoder in self.encoders for name in encoder.names)
        expect.that(len(kinds) == len(features) and encoded == sorted(kinds), "encoders", "do not cover each column")
        for encoder in self.encoders:
            own = [kinds[name] for name in encoder.names]
            is_suited = own == ["vector"] or ("vector" not in own and own)
            if isinstance(encoder, Block) and own != ["vector"]:
                is_suited = is_suited and encoder.width == len(own)
            expect.that(is_suited and set(own) <= set(_KINDS_TAKEN[type(encoder)]), "encoders", "read other kinds")


def fit_coordinates(
    features: Sequence[Column],
    values: pl.DataFrame,
    weights: Mapping[str, float],
    embed: str | None,
    scale: bool | None,
    topics: bool = True,
) -> tuple[Coordinates, Matrix]:
    """Fit coordinates to the `values` of the `features`, and encode them. The options are those of `Table`."""
    encoders = tuple(_fit_encoders(features, values, weights, embed, scale, topics))
    encoded = [encoder.encode(values) for encoder in encoders]
    widths = [block.shape[1] for block in encoded]
    if len(encoded) == 1 and not isinstance(encoders[0], Scaled) and not (weights and len(features) > 1):
        plain = Coordinates(encoders, None, widths[0])
        has_donors = plain.takes_arrays and 1 < len(features) <= MOST_PREDICTORS
        return _with_donors(plain, encoded[0], _gaps(encoders, widths, values)) if has_donors else (plain, encoded[0])
    kinds = {column.name: column.kind for column in features}
    parts, sizes = [], []
    for encoder, block in zip(encoders, encoded, strict=True):
        parts += _parts(encoder, block, kinds, values, weights)
        asked = [weights.get(name, 1.0) for name in encoder.names]
        sizes.append(np.resize(asked, block.shape[1]) * _worth(encoder, block, kinds))
    matrix, given = np.hstack(encoded, dtype=np.float32), np.concatenate(sizes).astype(np.float32)
    del encoded
    earned, factors = balance(matrix * given, parts)
    final = (given * earned).astype(np.float32)
    matrix *= final
    return _with_donors(Coordinates(encoders, final, len(final), factors), matrix, _gaps(encoders, widths, values))


def _with_donors(coordinates: Coordinates, matrix: np.ndarray, gaps: Gaps) -> tuple[Coordinates, np.ndarray]:
    coordinates = replace(coordinates, donors=Donors.fit(matrix, gaps, coordinates.factors))
    return coordinates, coordinates._finished(matrix, gaps)


def _gaps(encoders: Sequence[Encoder], widths: list[int], values: pl.DataFrame) -> Gaps:
    """The missing numbers, and the categories that hold what no fitted row did."""
    found: list[tuple[np.ndarray, slice]] = []
    for encoder, width, start in zip(encoders, widths, np.cumsum([0, *widths]), strict=False):
        if isinstance(encoder, Levels):
            found.append((encoder.unknown(values), slice(start, start + width)))
        elif isinstance(encoder, Scaled | Block) and len(encoder.names) == width:
            for place, name in enumerate(encoder.names, start):
                if values[name].has_nulls():
                    found.append((values[name].is_null().to_numpy(), slice(place, place + 1)))
    rows = np.flatnonzero(np.any([is_unknown for is_unknown, _ in found], axis=0))
    holes = np.zeros((len(rows), sum(widths)), bool)
    for is_unknown, span in found:
        holes[:, span] = is_unknown[rows, None]
    unknown = sum((is_unknown[rows] for is_unknown, _ in found), np.zeros(len(rows)))
    return Gaps(rows, holes, unknown / sum(len(encoder.names) for encoder in encoders))


def _worth(encoder: Encoder, block: np.ndarray, kinds: Mapping[str, str]) -> float:
    """The factor that brings an encoder's coordinates to their size beside scaled numbers."""
    if isinstance(encoder, Block | Embedded | Place):
        # Columns count one each. A vector counts as the root of its length: its coordinates say much the same.
        worth = len(encoder.names) if len(encoder.names) > 1 else np.sqrt(block.shape[1])
        variance = steady_sample(np.ascontiguousarray(block, np.float32)).var(axis=0, dtype=float).sum()
        return np.sqrt(worth / (variance or worth))
    if kinds[encoder.names[0]] == "text":  # with few columns beside it, the text is what the table is about
        return np.sqrt(max(1, _TEXT_WORTH / len(kinds)))
    return 1


def _parts(
    encoder: Encoder, block: np.ndarray, kinds: Mapping[str, str], values: pl.DataFrame, weights: Mapping[str, float]
) -> list[Encoded]:
    if not isinstance(encoder, Scaled):
        role = Role.PLACE if isinstance(encoder, Place) else Role.WHOLE
        role = Role.DISCRETE if kinds[encoder.names[0]] in ("category", "tags") else role
        return [Encoded(block.shape[1], role, any(name in weights for name in encoder.names))]
    few = min(FEW_LEVELS, max(2, len(values) / 5))

    def role_of(name: str) -> Role:
        columns = values[name].head(200), values[name]  # the first rows settle most columns
        is_discrete = kinds[name] != "number" or all(column.drop_nulls().n_unique() <= few for column in columns)
        return Role.DISCRETE if is_discrete else Role.NUMBER

    return [Encoded(1, role_of(name), name in weights) for name in encoder.names]


def _fit_encoders(
    features: Sequence[Column],
    values: pl.DataFrame,
    weights: Mapping[str, float],
    embed: str | None,
    scale: bool | None,
    topics: bool,
) -> list[Encoder]:
    numbers = [column.name for column in features if column.kind == "number"]
    pairs = [] if scale is False else find_places(values[numbers])
    # Unequal weights stretch the map, which only plain numbers can follow.
    encoders: list[Encoder] = [Place.fit(values[list(p)]) for p in pairs if weights.get(p[0]) == weights.get(p[1])]
    if len(numbers) == len(features) and not (encoders or scale) and (scale is False or are_plain(values[numbers])):
        return [Block.fit(values[numbers])]
    placed = {name for encoder in encoders for name in encoder.names}
    numbers = [name for name in numbers if name not in placed]
    groups = [numbers] if scale is False and numbers else [] if scale else families(numbers)
    encoders += [Block.fit(values[group]) for group in groups if scale is False or are_plain(values[group])]
    taken = {name for encoder in encoders for name in encoder.names}
    rest = sorted((column for column in features if column.name not in taken), key=lambda column: name_key(column.name))
    if scalars := [column.name for column in rest if column.kind in SCALAR_KINDS]:
        encoders.append(Scaled.fit(values[scalars]))
    for column in rest:
        if column.kind == "vector":
            encoders.append(Block.fit(values[[column.name]]))
        elif column.kind == "category":
            encoders.append(Levels.fit(values[column.name]))
        elif column.kind == "text" and (embed or topics):
            encoders.append(Embedded((column.name,), embed) if embed else Topics.fit(values[column.name]))
        elif column.kind in ("text", "tags"):
            encoders.append(Terms.fit(values[column.name], dense=len(features) > 1))
    return encoders
