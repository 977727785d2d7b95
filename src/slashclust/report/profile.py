"""Each cluster against each column, and which columns drive the clustering."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from slashclust.report.traits import WEAKEST, Trait
from slashclust.report.variables import Indicators, Variables, group_means, shown
from slashclust.tables.values import Column

_MOST_SCALARS, _MOST_LEVELS, _MOST_KEYWORDS = 200, 8, 60


class Measure(NamedTuple):
    """One column of the profile: a scalar's mean, or the share of rows that have a term."""

    heading: str
    scalar: Column | None
    overall: float
    values: np.ndarray  # for each cluster
    heats: np.ndarray  # from -1, far below all rows, to 1

    def text(self, value: float) -> str:
        return f"{value:.0%}" if self.scalar is None else shown(self.scalar, value)


@dataclass(frozen=True)
class Profile:
    measures: list[Measure]
    drivers: list[tuple[str, float]]  # a column, and the share of its variance that lies between clusters; falling


def column_profile(variables: Variables, members: sp.csr_array, weights: np.ndarray) -> Profile:
    """The profile of scalars, categories and tags. A scalar's variance is that of its ranks, which no tail sways."""
    everyone = sp.csr_array(weights[None])
    means, overall = (group_means(groups, weights, variables.numbers)[0] for groups in (members, everyone))
    ranks = group_means(members, weights, variables.ranks)[0]
    measures, drivers = [], []
    for at, column in enumerate(variables.scalars[:_MOST_SCALARS]):
        own = variables.ranks[:, at]
        known = ~np.isnan(own)
        counts, filled = members @ known.astype(float), np.nan_to_num(own)
        between, total = _variances(counts, members @ filled, members @ filled**2)
        drivers.append((column.name, between / total if total > 1e-9 else 0.0))
        heats = np.nan_to_num(ranks[:, at] - weights @ filled / max(weights @ known, 1)) / 0.42
        heats *= np.sign(heats) == np.sign(means[:, at] - overall[0, at])  # a colour must not belie its number
        measures.append(Measure(column.name, column, overall[0, at], means[:, at], heats.clip(-1, 1)))
    for marks in variables.marks:
        counts = weights @ marks.present
        if marks.kind == "gaps":  # worth a column only where a cluster has many
            gaps = _share(marks, 0, members, weights)
            measures += [gaps] * bool(gaps.values.max(initial=0) >= WEAKEST)
            continue
        is_pair = marks.kind == "category" and len(marks.terms) == 2 and marks.present.nnz == len(weights)
        commonest = np.argsort(-counts, kind="stable")[is_pair:_MOST_LEVELS]  # one of a pair says it all
        measures += [_share(marks, term, members, weights) for term in commonest]
        sums = members @ marks.present
        between, total = _variances(members.sum(axis=1), sums, sums)
        drivers.append((marks.name, between / total if total > 1e-9 else 0.0))
    return Profile(measures, sorted(drivers, key=lambda pair: -pair[1]))


def keyword_profile(keywords: list[list[Trait]], members: sp.csr_array, weights: np.ndarray) -> Profile:
    """The profile of each cluster's first keywords or marker genes."""
    each = int(np.clip(_MOST_KEYWORDS // max(1, len(keywords)), 1, 3))
    chosen = list({word.label: word for words in keywords for word in words[:each]}.values())[:_MOST_KEYWORDS]
    measures = [_share(word.marks, word.at, members, weights) for word in chosen if word.marks]
    sizes = members.sum(axis=1)
    variances = [_variances(sizes, sizes * one.values, sizes * one.values) for one in measures]
    drivers = [(one.heading, a / b if b > 1e-9 else 0.0) for one, (a, b) in zip(measures, variances, strict=True)]
    return Profile(measures, sorted(drivers, key=lambda pair: -pair[1]))


def _share(marks: Indicators, term: int, members: sp.csr_array, weights: np.ndarray) -> Measure:
    has = marks.rows_with(term).astype(float)
    shares, overall = members @ has / members.sum(axis=1), weights @ has / weights.sum()
    return Measure(marks.label(term), None, overall, shares, ((shares - overall) / 0.7).clip(-1, 1))


def _variances(
    counts: np.ndarray, sums: np.ndarray | sp.csr_array, squares: np.ndarray | sp.csr_array
) -> tuple[float, float]:
    """The sums of squares between the clusters and in all, from each cluster's count, sums and sums of squares."""
    correction = (sums.sum(axis=0) ** 2).sum() / max(counts.sum(), 1e-9)
    between = ((1 / np.maximum(counts, 1e-9)) @ (sums * sums)).sum()
    return max(0.0, float(between - correction)), float(squares.sum() - correction)
