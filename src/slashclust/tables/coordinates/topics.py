"""Free text as its latent topics, with no language model."""

from dataclasses import dataclass

import numpy as np
import polars as pl
import scipy.sparse as sp

from slashclust.core.errors import InputError
from slashclust.core.stored import Expect, stored
from slashclust.tables.coordinates.algebra import main_directions, unit_rows
from slashclust.tables.coordinates.words import (
    answers,
    count_terms,
    dampened,
    grams_of,
    phrases_of,
    plain_letters,
    words_of,
)

TOPICS = 128
_GRAM_LENGTH = 4
_PHRASE_WEIGHT = 0.5
_MOST_TERMS = 40_000
_SAMPLE_TEXTS, _SAMPLE_CHARACTERS = 50_000, 8_000_000
_BATCH_BYTES = 16_000_000


@stored("topics")
@dataclass(frozen=True)
class Topics:
    """Latent semantic analysis of TF-IDF, at unit length. A text with no known term is all zeros.

    The terms are the character n-grams of each word, which match inflections, compounds and misspellings in any
    language, and pairs of adjacent words. Short texts on one subject often share no term, so that their nearest rows
    are hubs of common words. In the main directions, terms that keep the same company are close.
    """

    names: tuple[str, ...]
    grams: tuple[str, ...]
    phrases: tuple[str, ...]
    vectors: np.ndarray  # what each gram, and then each phrase, adds to a text

    @classmethod
    def fit(cls, values: pl.Series) -> Topics:
        texts = _sample(answers(values))
        words = words_of(texts)
        if not len(words):
            raise InputError(f"column {values.name!r} holds no words")
        word_counts, spellings, grams, phrase_counts, phrases = _counts(words, len(texts), None, None)
        rows = sp.hstack([word_counts @ spellings, phrase_counts], format="csr")
        users = np.bincount(rows.indices, minlength=rows.shape[1])
        kept = np.sort(np.argsort(-users, kind="stable")[: min(_MOST_TERMS, (users > 1).sum() or len(users))])
        is_gram = kept < len(grams)
        importance = (np.log((1 + len(texts)) / users[kept]) * np.where(is_gram, 1, _PHRASE_WEIGHT)).astype(np.float32)
        rows = rows[:, kept]
        rows.data *= importance[rows.indices]
        directions = main_directions(unit_rows(rows), TOPICS)
        # Weighing each direction by its spread favours broad topics, and mutes the one that all texts share.
        spreads = (rows @ directions).std(axis=0) + np.float32(1e-4)
        return cls(
            (values.name,),
            tuple(grams.gather(kept[is_gram])),
            tuple(phrases.gather(kept[~is_gram] - len(grams))),
            directions * spreads * importance[:, None],
        )

    @property
    def width(self) -> int:
        return self.vectors.shape[1]

    def encode(self, values: pl.DataFrame) -> np.ndarray:
        texts = answers(values[self.names[0]])
        result = np.empty((len(texts), self.width), np.float32)
        step = max(1, len(texts) * _BATCH_BYTES // (1 + int(texts.str.len_bytes().cast(pl.Int64).sum())))
        grams, phrases = (pl.Series(terms, dtype=pl.String) for terms in (self.grams, self.phrases))
        of_grams, of_phrases = np.split(self.vectors, [len(self.grams)])
        for start in range(0, len(texts), step):
            batch = texts.slice(start, step)
            word_counts, spellings, _, phrase_counts, _ = _counts(words_of(batch), len(batch), grams, phrases)
            result[start : start + step] = unit_rows(word_counts @ (spellings @ of_grams) + phrase_counts @ of_phrases)
        return result

    def check(self) -> None:
        expect = Expect(self)
        expect.that(len(self.names) == 1, "names", "must be one column")
        for field in "grams", "phrases":
            expect.that(len(set(terms := getattr(self, field))) == len(terms), field, "has a repeat")
        expect.array("vectors", "float32", (len(self.grams) + len(self.phrases), None), (-1e3, 1e3))
        expect.that(0 < self.width <= TOPICS, "vectors", f"cannot have {self.width} columns")


def _sample(texts: pl.Series) -> pl.Series:
    """Distinct texts, whatever their order. The openings of many long texts teach more than a few whole ones."""
    texts = texts.drop_nulls().unique().sort()
    texts = texts.gather_every(1 + len(texts) // _SAMPLE_TEXTS)
    if int(texts.str.len_chars().cast(pl.Int64).sum()) > _SAMPLE_CHARACTERS:
        texts = texts.str.slice(0, max(1000, _SAMPLE_CHARACTERS // len(texts)))
    return texts.gather_every(1 + int(texts.str.len_chars().sum()) // (_SAMPLE_CHARACTERS + 1))


def _counts(
    words: pl.DataFrame, rows: int, grams: pl.Series | None, phrases: pl.Series | None
) -> tuple[sp.csr_array, sp.csr_array, pl.Series, sp.csr_array, pl.Series]:
    """The words of each row, the grams of each word, those grams, the phrases of each row, and those phrases."""
    word_counts, vocabulary = count_terms(words, rows)
    pairs = grams_of(plain_letters(vocabulary), _GRAM_LENGTH)
    spellings, grams = count_terms(pairs, len(vocabulary), grams)
    # A long word counts for more than a short one, but not by its whole length.
    sizes = np.bincount(pairs["row"].to_numpy(), minlength=len(vocabulary)).astype(np.float32)
    spellings.data /= np.repeat(np.sqrt(np.sqrt(sizes)), np.diff(spellings.indptr))
    phrase_counts, phrases = count_terms(phrases_of(words), rows, phrases)
    return dampened(word_counts), spellings, grams, dampened(phrase_counts), phrases
