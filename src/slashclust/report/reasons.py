"""Why a row is in no cluster: the cluster that it is nearest to, and the cells in which it differs from that."""

from typing import NamedTuple

import numpy as np

from slashclust.core.labels import OUTLIER
from slashclust.report.areas import kilometres
from slashclust.report.findings import Findings
from slashclust.report.sample import LISTED_OUTLIERS, places_by_cluster
from slashclust.report.variables import Indicators, shown

_MOST_REASONS, _MOST_TERMS = 4, 5
_RARE = 0.05  # of a level in the nearest cluster

type _Reason = tuple[float, str, str]  # its weight; the cell; what is usual in the nearest cluster


class Outlier(NamedTuple):
    place: int
    nearest: int  # -1 if there is no cluster
    reasons: list[tuple[str, str]]


def explain_outliers(found: Findings) -> list[Outlier]:
    """The most unusual outliers, in that order."""
    rows = found.clustering.outliers[:LISTED_OUTLIERS]
    places, nearest = np.searchsorted(found.sample.rows, rows), _nearest_clusters(found, rows)
    reasons: list[list[_Reason]] = [[] for _ in rows]
    members = places_by_cluster(found.sample.members(found.answer))
    for label in np.unique(nearest[nearest != OUTLIER]):
        own = np.flatnonzero(nearest == label)
        sources = [_odd_numbers(found, places[own], members[label]), _far_places(found, rows[own], label)]
        sources += [_odd_terms(m, places[own], members[label]) for m in (*found.variables.marks, *found.vocabularies)]
        for source in sources:
            for at, more in zip(own, source, strict=True):
                reasons[at] += more
    return [
        Outlier(place, label, [reason[1:] for reason in sorted(own, reverse=True)[:_MOST_REASONS]])
        for place, label, own in zip(places.tolist(), nearest.tolist(), reasons, strict=True)
    ]


def _nearest_clusters(found: Findings, rows: np.ndarray) -> np.ndarray:
    """The model's own choice if it has one, and otherwise the cluster of the nearest sampled row."""
    answer, sample = found.answer, found.sample
    if not len(answer) or not len(rows):
        return np.full(len(rows), OUTLIER)
    if (complete := getattr(found.clustering.model, "complete_labels_", None)) is not None:
        ids = np.asarray(complete)[rows]
        return np.where(np.isin(ids, answer.ids), np.searchsorted(answer.ids, ids), OUTLIER)
    labels = answer.labels[sample.rows]
    inliers = sample.points[labels != OUTLIER].astype(float)
    squares = (inliers**2).sum(axis=1)
    points = sample.points[np.searchsorted(sample.rows, rows)]
    return labels[labels != OUTLIER][[np.argmin(squares - 2 * (inliers @ point)) for point in points]]


def _odd_numbers(found: Findings, places: np.ndarray, members: np.ndarray) -> list[list[_Reason]]:
    """Values outside the cluster's usual range, weighed by how far: in ranks, and in the column's deviations."""
    reasons: list[list[_Reason]] = [[] for _ in places]
    for at, column in enumerate(found.variables.scalars):
        values, ranks = found.variables.numbers[:, at], found.variables.ranks[:, at]
        known = members[~np.isnan(values[members])]
        if not len(known):
            continue
        ends = known[np.argsort(values[known])[[len(known) // 40, -1 - len(known) // 40]]]
        scale = np.nanmax(np.abs(values)) or 1
        beyond = np.abs(values[places] - values[places].clip(*values[ends])) / scale / (np.nanstd(values / scale) or 1)
        weights = np.log1p(beyond) + 2 * np.abs(ranks[places] - ranks[places].clip(*ranks[ends]))
        usual = "usually " + " to ".join(dict.fromkeys(shown(column, end) for end in values[ends]))
        for row in np.flatnonzero(weights > 0.1):
            reasons[row].append((weights[row], f"{column.name}: {shown(column, values[places[row]])}", usual))
    return reasons


def _far_places(found: Findings, rows: np.ndarray, label: int) -> list[list[_Reason]]:
    area, places = found.characters(found.answer)[label].area, found.dataset.places
    if area is None or places is None:
        return [[] for _ in rows]
    distances = area.distances(np.nan_to_num(places[rows])) * np.isfinite(places[rows]).all(axis=1)
    usual = f"usually within {kilometres(area.radius)}"
    return [[(1.0, f"{kilometres(far)} from its centre", usual)] if far > area.radius else [] for far in distances]


def _odd_terms(marks: Indicators, places: np.ndarray, members: np.ndarray) -> list[list[_Reason]]:
    """The levels, tags, words or genes that a row has and the cluster hardly does."""
    shares = marks.present[members].mean(axis=0)
    own = (marks.present if marks.amounts is None else marks.amounts)[places]
    reasons: list[list[_Reason]] = []
    for start, stop in zip(own.indptr[:-1], own.indptr[1:], strict=True):
        terms = own.indices[start:stop][np.argsort(-own.data[start:stop], kind="stable")]
        terms = terms[shares[terms] <= (0 if marks.kind == "text" else _RARE)]
        if not len(terms):
            reasons.append([])
        elif marks.kind == "category":
            reasons.append([(1 - shares[terms[0]], marks.label(terms[0]), f"usually {marks.terms[shares.argmax()]}")])
        else:
            words = [marks.terms[term] for term in terms if marks.kind != "text" or " " not in marks.terms[term]]
            listed = f"{marks.name}: {', '.join(words[:_MOST_TERMS])}"
            reasons.append([(0.9, listed, "rare or absent in that cluster")] if words else [])
    return reasons
