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

    def unknown(self, values: pl.DataFrame) -> np.ndarray:
        """Whether each row is unlike every fitted one here: an unseen level, or a gap where there were none."""
        is_unseen = self._codes(values) == len(self.levels)
        return is_unseen & values[self.names[0]].is_not_null().to_numpy() if self.had_gaps else is_unseen

    def _codes(self, values: pl.DataFrame) -> np.ndarray:
        codes = values[self.names[0]].cast(pl.Enum(self.levels), strict=False).to_physical()
        return codes.cast(pl.Int64).fill_null(len(self.levels)).to_numpy()

    def check(self) -> None:
        expect = Expect(self)
        expect.that(len(self.names) == 1, "names", "must be one column")
        expect.that(len(set(self.levels)) == len(self.levels), "levels", "has a repeat")
