"""A table's rows as what tells one thing from another, which is not what tells topics or segments apart."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
import scipy.sparse as sp

from slashclust.core.validate import Matrix
from slashclust.distances import get_metric
from slashclust.tables import Table
from slashclust.tables.coordinates.algebra import unit_rows
from slashclust.tables.coordinates.embedded import Embedded
from slashclust.tables.coordinates.words import count_terms, grams_of, plain_letters
from slashclust.tables.frames import find_columns

_GRAM_LENGTH = 3
_DIGIT_WEIGHT = 1.7  # another size, year or house number is another thing, where another letter is a slip
_FIELD_WEIGHT = 2.0  # a whole value stands for a word's worth of trigrams


def record_table(data: Any, **wishes: Any) -> Table:
    """`Table(data, **wishes)`, but with names, addresses, emails and phone numbers read as text, not left out."""
    wishes["topics"] = False
    table = Table(data, **wishes)
    kinds = wishes.get("kinds") or {}
    told = find_columns(kinds, table.frame.columns)
    names = [c.name for c in table.model.columns if c.name not in told and _is_written(table.frame[c.name], c.kind)]
    if wishes.get("embed") or not names:
        return table
    wishes["kinds"] = dict.fromkeys(names, "text") | dict(kinds)
    return Table(table.frame, **wishes)


def _is_written(cells: pl.Series, kind: str) -> bool:
    """Whether a column that is not read as text spells something out, as names do and row numbers do not."""
    if cells.dtype != pl.String or kind not in ("id", "tags", "category"):
        return False
    if kind == "tags":  # or an address with commas
        return True
    cells = cells.drop_nulls()
    if kind == "category" and 2 * cells.n_unique() <= len(cells):
        return False
    if cells.is_duplicated().any() and cells.str.contains(r"\d\D+\d").sum() > len(cells) / 2:
        return True
    return cells.str.contains(r"^\D*$|@|\p{L}{2}.*\s|\s.*\p{L}{2}").sum() > len(cells) / 2


def record_rows(data: Any, metric: str) -> tuple[Matrix, str]:
    """The rows in which a table's near copies are sought, and their metric."""
    scale = None if get_metric(metric).scales_columns else False
    table = data if isinstance(data, Table) else record_table(data, scale=scale)
    coordinates, kinds = table.model.coordinates, {column.name: column.kind for column in table.model.features}
    is_embedded = "vector" in kinds.values() or any(isinstance(encoder, Embedded) for encoder in coordinates.encoders)
    if "text" in kinds.values() and not is_embedded:
        return _spellings(table.values, kinds), metric
    if coordinates.factors is None or is_embedded:
        return table.matrix, coordinates.metric if metric == "auto" else metric
    return replace(coordinates, factors=None).encode(table.values), metric  # in which any category tells rows apart


def _spellings(values: pl.DataFrame, kinds: dict[str, str]) -> sp.csr_array:
    """Each row as the character trigrams of all its text and the values of its other columns, weighed by rarity."""
    texts = pl.concat_str(
        [values[name] for name in sorted(kinds) if kinds[name] == "text"], separator=" ", ignore_nulls=True
    )
    written = plain_letters(pl.select(texts).to_series()).str.to_lowercase()
    plain = written.str.replace_all(r"[\W_]+", " ").str.strip_chars()
    pairs = grams_of(plain.zip_with(plain != "", written), _GRAM_LENGTH).filter(pl.col("term").str.contains(r"\S"))
    counts, grams = count_terms(pairs, len(values))
    blocks = [_by_rarity(counts, np.where(grams.str.contains(r"\d").to_numpy(), _DIGIT_WEIGHT, 1))]
    for name in sorted(kinds):
        if kinds[name] != "text":
            pairs = values[name].alias("term").to_frame().with_row_index("row")
            pairs = pairs.explode("term") if kinds[name] == "tags" else pairs
            blocks.append(_by_rarity(count_terms(pairs.drop_nulls(), len(values))[0], _FIELD_WEIGHT))
    return unit_rows(sp.hstack(blocks, format="csr"))


def _by_rarity(counts: sp.csr_array, weights: np.ndarray | float) -> sp.csr_array:
    users = np.bincount(counts.indices, minlength=counts.shape[1])
    # The ten rows added keep a handful of texts from discounting all that they share.
    counts.data = (np.log((10 + counts.shape[0]) / users) * weights).astype(np.float32)[counts.indices]
    return counts
