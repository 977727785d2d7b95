"""What sets each cluster apart from the other rows: its numbers, categories, words and genes."""

import re
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from slashclust.report.variables import Indicators, Variables, group_means, shown

WEAKEST = 0.2  # of the traits that are worth a mention
MOST_TRAITS, MOST_KEYWORDS = 6, 8


class Trait(NamedTuple):
    strength: float  # 0 if the cluster is like the other rows, 1 if this alone tells them apart
    column: str
    label: str  # such as "high income"
    detail: str  # such as "92,000 against 41,000"
    at: int  # which scalar, or which term of the marks
    marks: Indicators | None = None
    share: float = 1.0  # of the cluster's rows that have the term
    is_high: bool = True


def directions(kind: str) -> tuple[str, str]:
    return ("early", "late") if kind in ("date", "day-of-year") else ("low", "high")


def column_traits(variables: Variables, members: sp.csr_array, weights: np.ndarray) -> list[list[Trait]]:
    """Each group's traits among the scalars, categories and tags, the strongest first."""
    sources = [_scalar_traits(variables, members, weights), *(_marked(m, members, weights) for m in variables.marks)]
    return [
        sorted((trait for traits in found for trait in traits), key=lambda one: (-round(one.strength, 6), one.column))
        for found in zip(*sources, strict=True)
    ]


def keywords(vocabularies: list[Indicators], members: sp.csr_array, weights: np.ndarray) -> list[list[Trait]]:
    """Each group's phrases, with no word said twice; or its marker genes."""
    found: list[list[Trait]] = [[] for _ in range(members.shape[0])]
    for marks in vocabularies:
        for own, more in zip(found, _marked(marks, members, weights), strict=True):
            own += _without_repeats(more) if marks.kind == "text" else more
    if len(vocabularies) > 1:
        found = [sorted(own, key=lambda word: -word.strength) for own in found]
    return [list({word.label: word for word in own}.values()) for own in found]


def _scalar_traits(variables: Variables, members: sp.csr_array, weights: np.ndarray) -> list[list[Trait]]:
    inside, outside = group_means(members, weights, variables.numbers)
    ranks = group_means(members, weights, variables.ranks)
    lead = np.nan_to_num(2 * np.subtract(*ranks))  # twice the area under the ROC curve, less 1
    lead[np.sign(lead) != np.sign(inside - outside)] = 0

    def trait(group: int, at: int) -> Trait:
        column, is_high = variables.scalars[at], bool(lead[group, at] > 0)
        label = f"{directions(column.kind)[is_high]} {column.name}"
        detail = f"{shown(column, inside[group, at])} against {shown(column, outside[group, at])}"
        return Trait(min(1.0, abs(lead[group, at])), column.name, label, detail, at, is_high=is_high)

    return [
        [trait(group, at) for at in np.argsort(-leads, kind="stable")[:MOST_TRAITS] if leads[at] >= WEAKEST]
        for group, leads in enumerate(np.abs(lead))
    ]


def _marked(marks: Indicators, members: sp.csr_array, weights: np.ndarray) -> list[list[Trait]]:
    """Each group's most telling terms."""
    most, least = {"tags": (3, WEAKEST), "text": (40, 0.02), "genes": (8, 0.02)}.get(marks.kind, (1, WEAKEST))
    sizes, total = members.sum(axis=1), weights.sum()
    counts, everywhere = members @ marks.present, weights @ marks.present
    term_count = everywhere.sum()
    if marks.amounts is not None:
        sums, all_sums = members @ marks.amounts, weights @ marks.amounts
    traits = []
    for group, size in enumerate(sizes):
        own, rest = slice(*counts.indptr[group : group + 2]), max(total - size, 1)
        terms, inside = counts.indices[own], counts.data[own] / size
        outside = np.maximum(0, everywhere[terms] - counts.data[own]) / rest
        merit = inside - outside
        if marks.kind == "text":
            # Longer texts have more of every word.
            longer = counts.data[own].sum() / size / max((term_count - counts.data[own].sum()) / rest, 1)
            expected = 1 - (1 - outside.clip(max=1)) ** np.clip(longer, 1, 4)
            merit = inside * np.log((inside + 0.005) / (1.5 * expected + 0.005)) * (counts.data[own] >= min(2, size))
        elif marks.amounts is not None:  # a marker is in most of these cells and few others, and is higher here
            amounts = sums[[group]].toarray()[0, terms]
            merit *= (1 - outside) * np.maximum(0, amounts / size - (all_sums[terms] - amounts) / rest)
        good = np.flatnonzero((merit >= least) & (total - size > 1e-6))
        traits.append(
            [
                Trait(
                    inside[at] - outside[at],
                    marks.name,
                    marks.label(terms[at]),
                    f"{inside[at]:.0%} against {outside[at]:.0%}",
                    terms[at],
                    marks,
                    inside[at],
                )
                for at in good[np.lexsort((terms[good], -merit[good]))[:most]]
            ]
        )
    return traits


def _without_repeats(words: list[Trait]) -> list[Trait]:
    """A phrase takes the place of its words if it has about half of their use or more. Other overlaps are dropped."""
    kept: list[Trait] = []
    for word in words:
        pieces = _pieces(word.label)
        overlaps = [at for at, one in enumerate(kept) if pieces & _pieces(one.label)]
        if not overlaps:
            kept.append(word)
        elif all(_pieces(kept[at].label) < pieces for at in overlaps) and word.share >= 0.45 * kept[overlaps[0]].share:
            kept = [word if at == overlaps[0] else one for at, one in enumerate(kept) if at not in overlaps[1:]]
    return kept


@lru_cache(maxsize=2**14)
def _pieces(phrase: str) -> set[str]:
    """What phrases may have in common: words in any form ("atm", "atms"), or pairs of unspaced characters."""
    if re.match("[\u0e00-\u109f\u1780-\u17ff\u3000-\u9fff]", phrase):
        return {phrase[at : at + 2] for at in range(len(phrase) - 1)}
    return {re.sub(r"(.)\1$", r"\1", re.sub(r"(?<=...)(ing|ed|es|en|s|e|y)$", "", word))[:7] for word in phrase.split()}
