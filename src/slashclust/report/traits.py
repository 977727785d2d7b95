"""What sets each cluster apart from the other rows: its numbers, categories and words."""

import datetime
import re
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl
import scipy.sparse as sp

from slashclust.tables.coordinates.terms import term_pairs
from slashclust.tables.kinds import families
from slashclust.tables.values import SCALAR_KINDS, Column

_WEAKEST = 0.2  # of the traits that are worth a mention
_MOST_TRAITS, _MOST_KEYWORDS = 6, 8
_MEANINGLESS_FAMILY = 32  # one of this many numbered columns tells a reader nothing


class Trait(NamedTuple):
    strength: float  # 0 if the cluster is like the other rows, 1 if this alone tells them apart
    column: str
    label: str  # such as "high income"
    detail: str  # such as "92,000 against 41,000"


class Character(NamedTuple):
    name: str
    traits: list[Trait]
    keywords: list[str]


@dataclass(frozen=True)
class _Marks:
    """Which rows have each level, tag or word of one column."""

    column: Column
    terms: list[str]
    present: sp.csr_array  # (rows, terms)


class Contrast:
    """Compares groups of rows with the rest. `cells` are the rows as given, and `values` as understood."""

    def __init__(self, columns: list[Column], values: pl.DataFrame, cells: pl.DataFrame, weights: np.ndarray) -> None:
        numbers = [column.name for column in columns if column.kind == "number"]
        numbered = {name for family in families(numbers) if len(family) > _MEANINGLESS_FAMILY for name in family}
        self.weights = weights
        self.scalars = [column for column in columns if column.kind in SCALAR_KINDS and column.name not in numbered]
        self.known, self.numbers, self.ranks = np.zeros((3, len(weights), len(self.scalars)))
        for place, column in enumerate(self.scalars):
            series = values[column.name].cast(pl.Float64)
            self.known[:, place] = series.is_not_null().to_numpy()
            self.numbers[:, place] = series.fill_null(0).to_numpy()
            self.ranks[:, place] = (series.rank() / max(1, series.count())).fill_null(0).to_numpy()
        self.marks = [
            _marks(c, values[c.name], cells[c.name]) for c in columns if c.kind in ("category", "tags", "text")
        ]

    def is_empty(self) -> bool:
        return not self.scalars and not self.marks

    def characters(self, members: sp.csr_array) -> list[Character]:
        """The character of each group, given a (groups, rows) matrix of the rows' weights."""
        traits = self._scalar_traits(members)
        keywords: list[list[Trait]] = [[] for _ in traits]
        for marks in self.marks:
            is_text = marks.column.kind == "text"
            for found, more in zip(keywords if is_text else traits, self._marked_traits(marks, members), strict=True):
                found += more
        return [_character(own, words) for own, words in zip(traits, keywords, strict=True)]

    def _scalar_traits(self, members: sp.csr_array) -> list[list[Trait]]:
        def means(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            sums, counts = members @ values, members @ self.known
            with np.errstate(divide="ignore", invalid="ignore"):
                rest = self.weights @ self.known - counts
                return sums / counts, (self.weights @ values - sums) / np.where(rest > 1e-6, rest, np.nan)

        inside, outside = means(self.numbers)
        lead = np.nan_to_num(2 * np.subtract(*means(self.ranks)))  # twice the area under the ROC curve, less 1
        lead[np.sign(lead) != np.sign(inside - outside)] = 0
        return [
            [
                _scalar_trait(self.scalars[c], lead[group, c], inside[group, c], outside[group, c])
                for c in np.argsort(-np.abs(lead[group]))[:_MOST_TRAITS]
                if abs(lead[group, c]) >= _WEAKEST
            ]
            for group in range(members.shape[0])
        ]

    def _marked_traits(self, marks: _Marks, members: sp.csr_array) -> list[list[Trait]]:
        counts, sizes = members @ marks.present, members.sum(axis=1)
        everywhere, total = self.weights @ marks.present, self.weights.sum()
        name, kind = marks.column.name, marks.column.kind
        traits = []
        for size, start, stop in zip(sizes, counts.indptr[:-1], counts.indptr[1:], strict=True):
            terms, inside = counts.indices[start:stop], counts.data[start:stop] / (size or 1)
            outside = np.maximum(0, everywhere[terms] - counts.data[start:stop]) / max(total - size, 1)
            merit = inside * np.log((inside + 0.005) / (outside + 0.005)) if kind == "text" else inside - outside
            best = np.lexsort((terms, -merit))[: {"text": 3 * _MOST_KEYWORDS, "tags": 3, "category": 1}[kind]]
            traits.append(
                [
                    Trait(
                        inside[t] - outside[t],
                        name,
                        marks.terms[terms[t]] if kind == "text" else f"{name}: {marks.terms[terms[t]]}",
                        f"{inside[t]:.0%} against {outside[t]:.0%}",
                    )
                    for t in best
                    if merit[t] >= (0.02 if kind == "text" else _WEAKEST)
                ]
            )
        return traits


def _marks(column: Column, values: pl.Series, cells: pl.Series) -> _Marks:
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    if column.kind == "category":  # each level under one of its own spellings
        spelled = (
            pl.DataFrame({"level": values, "term": cells.cast(pl.String).str.strip_chars()})
            .with_row_index("row")
            .drop_nulls()
        )
        pairs = spelled.select("row", pl.col("term").first().over("level"))
    else:
        pairs = term_pairs(values.str.to_lowercase() if column.kind == "text" else values).unique()
    if column.kind == "text":
        word = pl.element()
        dull = word.is_in(sorted({*ENGLISH_STOP_WORDS, *_CONTRACTIONS})) | word.str.contains(r"^\d+$")
        pairs = pairs.filter(~pl.col("term").str.split(" ").list.eval(dull).list.any() & (pl.len().over("term") > 1))
    terms = pairs["term"].unique().sort()
    places = (pairs["row"].to_numpy().astype(np.int64), terms.search_sorted(pairs["term"]).to_numpy().astype(np.int64))
    return _Marks(column, terms.to_list(), sp.csr_array((np.ones(len(pairs)), places), shape=(len(values), len(terms))))


_CONTRACTIONS = ("don", "didn", "doesn", "isn", "wasn", "hasn", "haven", "won", "ve", "ll", "did", "does", "just")


def _scalar_trait(column: Column, lead: float, inside: float, outside: float) -> Trait:
    direction = (("early", "late") if column.kind in ("date", "day-of-year") else ("low", "high"))[int(lead > 0)]
    detail = f"{_shown(column, inside)} against {_shown(column, outside)}"
    return Trait(min(1.0, abs(lead)), column.name, f"{direction} {column.name}", detail)


def _shown(column: Column, mean: float) -> str:
    if column.kind == "ordered":
        return column.levels[round(mean)]
    if column.kind == "date" and abs(mean) < 700_000:
        moment = datetime.datetime(1970, 1, 1) + datetime.timedelta(days=mean)
        return f"{moment:%H:%M}" if 0 <= mean < 1 else f"{moment:%Y-%m-%d}"
    return f"{mean:,.0f}" if 100 <= abs(mean) < 1e15 else f"{mean:.3g}"


def _character(traits: list[Trait], words: list[Trait]) -> Character:
    traits = sorted(traits, key=lambda trait: (-round(trait.strength, 6), trait.column))[:_MOST_TRAITS]
    keywords: list[str] = []
    for word in words:  # a phrase takes the place of its first word, and its words are not said again
        parts = set(word.label.split())
        overlaps = [place for place, kept in enumerate(keywords) if _share_a_word(kept, word.label)]
        if not overlaps:
            keywords.append(word.label)
        elif all(keywords[place] in parts for place in overlaps) and word.strength >= 0.6 * words[0].strength:
            keywords = [
                word.label if place == overlaps[0] else kept
                for place, kept in enumerate(keywords)
                if place not in overlaps[1:]
            ]
    by_words = keywords and (not traits or 2 * words[0].strength >= traits[0].strength)
    name = ", ".join(keywords[:3] if by_words else [trait.label for trait in traits[:2]])
    return Character(name, traits, keywords[:_MOST_KEYWORDS])


def _share_a_word(first: str, second: str) -> bool:
    """Whether two phrases have a word in common, in any form: "atm" and "atms", "charged" and "charges"."""
    return bool(set(map(_stem, first.split())) & set(map(_stem, second.split())))


def _stem(word: str) -> str:
    return re.sub(r"(?<=...)(ing|ed|es|s|e|y)$", "", word)[:7]
