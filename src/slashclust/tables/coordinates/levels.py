"""Categories as coordinates."""

import hashlib
from dataclasses import dataclass

import numpy as np
import polars as pl

from slashclust.core.stored import Expect, stored

MOST_LEVELS = 64  # a category with more has this many coordinates all the same


@stored("levels")
@dataclass(frozen=True)
class Levels:
    """A category whose levels are all 1 apart. A gap or an unseen level is equally far from each."""

    names: tuple[str, ...]
    levels: tuple[str, ...]
    had_gaps: bool = True

    @classmethod
    def fit(cls, values: pl.Series) -> Levels:
        return cls((values.name,), tuple(sorted(set(values.to_list()) - {None})), values.has_nulls())

    @property
    def width(self) -> int:
        return min(len(self.levels), MOST_LEVELS)

    def encode(self, values: pl.DataFrame) -> np.ndarray:
        count = len(self.levels)
        present, places = np.unique(self._codes(values), return_inverse=True)
        if count <= MOST_LEVELS:
            corners = np.eye(count + 1, count)[present]
        else:  # random corners of a cube are all nearly the same distance apart
            digests = b"".join(
                hashlib.blake2b(self.levels[code % count].encode(), digest_size=8).digest() for code in present
            )
            bits = np.unpackbits(np.frombuffer(digests, np.uint8)).reshape(-1, MOST_LEVELS)
            corners = (bits - 0.5) * (present < count)[:, None] / 4
        return (corners * np.sqrt(0.5)).astype(np.float32)[places]

    def unseen(self, values: pl.DataFrame) -> np.ndarray:
        """Whether each row has a level that the fit never saw."""
        return (self._codes(values) == len(self.levels)) & values[self.names[0]].is_not_null().to_numpy()

    def unknown(self, values: pl.DataFrame) -> np.ndarray:
        """Whether each row is unlike every fitted one here: an unseen level, or a gap where there were none."""
        return self.unseen(values) if self.had_gaps else self._codes(values) == len(self.levels)

    def nearest_level(self, points: np.ndarray) -> np.ndarray:
        """Points among the levels, each moved to the nearest. Those among very many levels stay."""
        if len(self.levels) > MOST_LEVELS:
            return points
        return np.eye(self.width)[points.argmax(axis=1)] * np.sqrt(0.5)

    def _codes(self, values: pl.DataFrame) -> np.ndarray:
        codes = values[self.names[0]].cast(pl.Enum(self.levels), strict=False).to_physical()
        return codes.cast(pl.Int64).fill_null(len(self.levels)).to_numpy()

    def check(self) -> None:
        expect = Expect(self)
        expect.that(len(self.names) == 1, "names", "must be one column")
        expect.that(len(set(self.levels)) == len(self.levels), "levels", "has a repeat")
