"""Categories, tags and free text as coordinates."""

import hashlib
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np
import polars as pl
import scipy.sparse as sp

from slashclust.core.errors import InputError
from slashclust.core.extras import require
from slashclust.core.progress import announce

MOST_LEVELS = 64  # a category with more has this many coordinates all the same
MOST_TERMS, MOST_DENSE_TERMS = 200_000, 30_000
TOPICS = 200  # the coordinates of text or tags that stand beside other columns
PHRASE_WEIGHT = 0.5
_TOPIC_SAMPLE = 50_000
_WORD = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]|[\w--\p{Han}--\p{Hiragana}--\p{Katakana}--\p{Thai}]{2,}"


@dataclass(frozen=True)
class Levels:
    """A category whose levels are all 1 apart. A gap or an unseen level is equally far from each."""

    names: tuple[str, ...]
    levels: tuple[str, ...]

    @classmethod
    def fit(cls, values: pl.Series) -> Levels:
        return cls((values.name,), tuple(values.drop_nulls().unique().sort()))

    def encode(self, values: pl.DataFrame) -> np.ndarray:
        count = len(self.levels)
        codes = values[self.names[0]].replace_strict(self.levels, range(count), default=count, return_dtype=pl.Int64)
        present, places = np.unique(codes.to_numpy(), return_inverse=True)
        if count <= MOST_LEVELS:
            corners = np.eye(count + 1, count)[present]
        else:  # random corners of a cube are all nearly the same distance apart
            digests = b"".join(
                hashlib.blake2b(self.levels[code % count].encode(), digest_size=8).digest() for code in present
            )
            bits = np.unpackbits(np.frombuffer(digests, np.uint8)).reshape(-1, MOST_LEVELS)
            corners = (bits - 0.5) * (present < count)[:, None] / 4
        return (corners * np.sqrt(0.5)).astype(np.float32)[places]


def term_pairs(values: pl.Series) -> pl.DataFrame:
    """A (row, term) pair for each tag of a list, or for each word and pair of adjacent words of a text."""
    is_text = values.dtype == pl.String
    lists = values.str.extract_all(_WORD) if is_text else values.list.unique()
    pairs = lists.alias("term").to_frame().with_row_index("row").explode("term").drop_nulls()
    if not is_text:
        return pairs
    phrases = pairs.with_columns(
        term=pl.when(pl.col("row") == pl.col("row").shift(-1)).then(pl.col("term") + " " + pl.col("term").shift(-1))
    )
    return pl.concat([pairs, phrases.drop_nulls()])


@dataclass(frozen=True)
class Terms:
    """Text as TF-IDF, or tags as a set, at unit length: sparse, or projected on its main directions."""

    names: tuple[str, ...]
    terms: tuple[str, ...]
    importance: np.ndarray
    topics: np.ndarray | None  # (terms, TOPICS)

    @classmethod
    def fit(cls, values: pl.Series, *, dense: bool) -> Terms:
        counts = term_pairs(values).unique().group_by("term").len().sort("len", "term", descending=[True, False])
        shared = counts.filter(pl.col("len") > 1)
        counts = (shared if len(shared) else counts).head(MOST_DENSE_TERMS if dense else MOST_TERMS)
        if not len(counts):
            raise InputError(f"column {values.name!r} holds no words")
        importance = np.ones(len(counts))
        if values.dtype == pl.String:
            importance = np.log((1 + len(values)) / counts["len"].to_numpy())
            importance[counts["term"].str.contains(" ").to_numpy()] *= PHRASE_WEIGHT
        sparse = cls((values.name,), tuple(counts["term"]), importance.astype(np.float32), None)
        return replace(sparse, topics=sparse._main_directions(values)) if dense else sparse

    def _main_directions(self, values: pl.Series) -> np.ndarray:
        from sklearn.utils.extmath import randomized_svd

        if len(self.terms) <= TOPICS:
            return np.eye(len(self.terms), dtype=np.float32)
        sample = values.drop_nulls().sort().gather_every(1 + len(values) // _TOPIC_SAMPLE)
        return np.ascontiguousarray(randomized_svd(self._weighted(sample), TOPICS, n_iter=3, random_state=0)[2].T)

    def _weighted(self, values: pl.Series) -> sp.csr_array:
        from sklearn.preprocessing import normalize

        known = pl.DataFrame({"term": self.terms}).with_row_index("code")
        pairs = term_pairs(values).join(known, on="term")
        places = (pairs["row"].to_numpy().astype(np.int64), pairs["code"].to_numpy().astype(np.int64))
        matrix = sp.csr_array((np.ones(len(pairs), np.float32), places), shape=(len(values), len(self.terms)))
        matrix.data = (1 + np.log(matrix.data)) * self.importance[matrix.indices]
        return normalize(matrix, copy=False)

    def encode(self, values: pl.DataFrame) -> np.ndarray | sp.csr_array:
        from sklearn.preprocessing import normalize

        weighted = self._weighted(values[self.names[0]])
        return weighted if self.topics is None else normalize(weighted @ self.topics, copy=False)


@dataclass(frozen=True)
class Embedded:
    """Text as a language model's embedding, at unit length."""

    names: tuple[str, ...]
    model: str  # a Hugging Face name or a folder

    def encode(self, values: pl.DataFrame) -> np.ndarray:
        model = _language_model(self.model)
        texts = values[self.names[0]].fill_null("")
        # Batches of like length waste little padding, and do not depend on the order of the rows.
        distinct = sorted(texts.unique(), key=lambda text: (len(text), text))
        parts = []
        for start in range(0, len(distinct), 512):
            announce(f"Embedding text ({start:,} of {len(distinct):,})")
            parts.append(
                model.encode(distinct[start : start + 512], normalize_embeddings=True, show_progress_bar=False)
            )
        places = texts.replace_strict(distinct, range(len(distinct)), return_dtype=pl.Int64)
        return np.concatenate(parts, dtype=np.float32)[places.to_numpy()]


@lru_cache(maxsize=1)  # predicting batch after batch loads it once
def _language_model(name: str) -> Any:
    announce(f"Loading {name}")
    library = require("sentence_transformers", "embed", "--embed")
    try:
        return library.SentenceTransformer(name)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot load the model {name!r}: {str(error).splitlines()[0]}") from None
