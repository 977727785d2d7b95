"""Tags, or the whole words of a text, with a coordinate for each."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl
import scipy.sparse as sp

from slashclust.core.errors import InputError
from slashclust.core.stored import Expect, stored
from slashclust.tables.coordinates.algebra import main_directions, unit_rows
from slashclust.tables.coordinates.words import count_terms, dampened, phrases_of

_MOST_TERMS, _MOST_DENSE_TERMS = 200_000, 30_000
_DIRECTIONS = 200  # the coordinates of terms that stand beside other columns
_PHRASE_WEIGHT = 0.5
_SAMPLE = 50_000
_WORD = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]|[\w--\p{Han}--\p{Hiragana}--\p{Katakana}--\p{Thai}]{2,}"


def term_pairs(values: pl.Series) -> pl.DataFrame:
    """A (row, term) pair for each tag of a list, or for each word and pair of adjacent words of a text."""
    is_text = values.dtype == pl.String
    lists = values.str.extract_all(_WORD) if is_text else values.list.unique()
    pairs = lists.alias("term").to_frame().with_row_index("row").explode("term").drop_nulls()
    return pl.concat([pairs, phrases_of(pairs)]) if is_text else pairs


@stored("terms")
@dataclass(frozen=True)
class Terms:
    """Tags as a set, or text as TF-IDF, at unit length: sparse, or projected on its main directions."""

    names: tuple[str, ...]
    terms: tuple[str, ...]
    importance: np.ndarray
    topics: np.ndarray | None  # a row for each term

    @classmethod
    def fit(cls, values: pl.Series, *, dense: bool) -> Terms:
        counts = term_pairs(values).unique().group_by("term").len().sort("len", "term", descending=[True, False])
        shared = counts.filter(pl.col("len") > 1)
        counts = (shared if len(shared) else counts).head(_MOST_DENSE_TERMS if dense else _MOST_TERMS)
        if not len(counts):
            raise InputError(f"column {values.name!r} holds no words")
        importance = np.ones(len(counts))
        if values.dtype == pl.String:
            importance = np.log((1 + len(values)) / counts["len"].to_numpy())
            importance[counts["term"].str.contains(" ").to_numpy()] *= _PHRASE_WEIGHT
        sparse = cls((values.name,), tuple(counts["term"]), importance.astype(np.float32), None)
        return replace(sparse, topics=sparse._main_directions(values)) if dense else sparse

    @property
    def width(self) -> int:
        return len(self.terms) if self.topics is None else self.topics.shape[1]

    def encode(self, values: pl.DataFrame) -> np.ndarray | sp.csr_array:
        weighted = self._weighted(values[self.names[0]])
        return weighted if self.topics is None else unit_rows(weighted @ self.topics)

    def _main_directions(self, values: pl.Series) -> np.ndarray:
        if len(self.terms) <= _DIRECTIONS:
            return np.eye(len(self.terms), dtype=np.float32)
        sample = values.drop_nulls().sort().gather_every(1 + len(values) // _SAMPLE)
        return main_directions(self._weighted(sample), _DIRECTIONS)

    def _weighted(self, values: pl.Series) -> sp.csr_array:
        matrix = dampened(count_terms(term_pairs(values), len(values), pl.Series(self.terms))[0])
        matrix.data *= self.importance[matrix.indices]
        return unit_rows(matrix)

    def check(self) -> None:
        expect, count = Expect(self), len(self.terms)
        expect.that(len(self.names) == 1, "names", "must be one column")
        expect.that(0 < len(set(self.terms)) == count, "terms", "has a repeat")
        expect.array("importance", "float32", (count,), (0, 1e3))
        if self.topics is not None:
            expect.array("topics", "float32", (count, None), (-1.01, 1.01))
            expect.that(0 < self.width <= _DIRECTIONS, "topics", f"cannot have {self.width} columns")
