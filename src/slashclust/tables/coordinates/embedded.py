"""Free text as a language model's embedding."""

import math
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from slashclust.core.errors import InputError
from slashclust.core.extras import require
from slashclust.core.progress import announce
from slashclust.core.stored import Expect, stored
from slashclust.tables.coordinates.algebra import unit_rows
from slashclust.tables.coordinates.words import answers

_BATCH = 512
_SPARE_TOKENS = 8  # for the model's own marks, and for a word that a cut divides


@stored("embedded")
@dataclass(frozen=True)
class Embedded:
    """Text at unit length. One longer than the model reads is the mean of its passages, and a non-answer is zeros."""

    names: tuple[str, ...]
    model: str  # a Hugging Face name or a folder
    openings_only: bool = False  # as format 1 models read every cell, non-answers included

    width = None  # only the language model knows

    def encode(self, values: pl.DataFrame) -> np.ndarray:
        model = _language_model(self.model)
        texts = values[self.names[0]]
        texts = (texts if self.openings_only else answers(texts).str.strip_chars()).fill_null("")
        # Batches of like length waste little padding, and do not depend on the order of the rows.
        distinct = sorted(texts.unique(), key=lambda text: (len(text), text))
        parts = []
        for start in range(0, len(distinct), _BATCH):
            announce(f"Embedding text ({start:,} of {len(distinct):,})")
            parts.append(self._embed(model, distinct[start : start + _BATCH]))
        places = texts.replace_strict(distinct, range(len(distinct)), return_dtype=pl.Int64)
        return np.concatenate(parts, dtype=np.float32)[places.to_numpy()]

    def _embed(self, model: Any, texts: list[str]) -> np.ndarray:
        divided = [[text] if self.openings_only else _passages(model, text) for text in texts]
        passages = [passage for parts in divided for passage in parts]
        vectors = model.encode(passages, normalize_embeddings=True, show_progress_bar=False)
        if self.openings_only:
            return vectors
        lengths = np.array([len(passage) for passage in passages], np.float32)
        return unit_rows(np.add.reduceat(vectors * lengths[:, None], np.cumsum([0, *map(len, divided[:-1])])))

    def check(self) -> None:
        Expect(self).that(len(self.names) == 1, "names", "must be one column")


def _passages(model: Any, text: str) -> list[str]:
    """A text in the fewest equal parts that the model reads whole."""
    room = max(1, (model.max_seq_length or np.inf) - _SPARE_TOKENS)
    if len(text.encode()) <= room:
        return [text]
    spans = model.tokenizer(text, add_special_tokens=False, return_offsets_mapping=True, verbose=False).offset_mapping
    count = math.ceil(len(spans) / room)
    cuts = [spans[part * len(spans) // count][0] for part in range(1, count)]
    return [text[start:stop] for start, stop in pairwise([0, *cuts, len(text)])]


@lru_cache(maxsize=1)  # predicting batch after batch loads it once
def _language_model(name: str) -> Any:
    announce(f"Loading {name}")
    library = require("sentence_transformers", "embed", "--embed")
    try:
        return library.SentenceTransformer(name)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot load the model {name!r}: {str(error).splitlines()[0]}") from None
