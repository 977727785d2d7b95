"""A short rule for each cluster of a table, from a shallow decision tree."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from slashclust.report.labelling import Layer
from slashclust.report.variables import Indicators, Variables, roundest, shown, with_unit
from slashclust.tables.values import Column

_DEPTH = 3
_MOST_INSIDE, _MOST_OUTSIDE = 1500, 3000  # rows that a tree is grown on
_MOST_LEVELS = 30  # of one column
_COST = 0.015  # the F1 that a further condition must add
_ROUNDING = 0.003  # and that rounder thresholds may lose

type _Condition = tuple[int, bool, float]  # a feature; whether it is at least the threshold, or below it; the threshold


class Rule(NamedTuple):
    text: str
    precision: float  # of all the rows that meet the rule, the share in the cluster
    recall: float  # of the cluster's rows, the share that meet the rule


def find_rules(variables: Variables, layer: Layer) -> list[Rule | None]:
    """Each cluster's rule, scored as it is printed, on all the rows. A gap in a number meets no condition."""
    levels = [
        (marks, term)
        for marks in variables.marks
        for term in np.argsort(-marks.present.sum(axis=0), kind="stable")[:_MOST_LEVELS].tolist()
    ]
    if len(layer) < 2 or not (levels or variables.scalars):
        return [None] * len(layer)
    scalars = map(_as_printed, variables.scalars, variables.numbers.T, strict=True)
    features = [*scalars, *(marks.rows_with(term) for marks, term in levels)]
    amounts = {at for at, column in enumerate(variables.scalars) if column.kind == "number"}
    order = np.random.default_rng(0).permutation(len(layer.labels))
    rules: list[Rule | None] = []
    for label in range(len(layer)):
        inside = layer.labels == label
        best = _best_path(features, amounts, inside, order)
        meets = _meets(features, best)
        hits = np.count_nonzero(meets & inside)
        text = " and ".join(_spelled(variables, levels, *condition) for condition in best)
        rules.append(Rule(text, float(hits / meets.sum()), float(hits / inside.sum())) if best and hits else None)
    return rules


def _as_printed(column: Column, values: np.ndarray) -> np.ndarray:
    """Moments as whole days, since a rule names only the date. Times of day, which lie between 0 and 1, stay."""
    return np.floor(values) if column.kind == "date" and not ((values > 0) & (values < 1)).any() else values


def _best_path(
    features: list[np.ndarray], amounts: set[int], inside: np.ndarray, order: np.ndarray
) -> list[_Condition]:
    """The way to the node that best picks out the rows `inside`. Thresholds on `amounts` are made round."""
    from sklearn.tree import DecisionTreeClassifier

    own, others = order[inside[order]], order[~inside[order]]
    rows = np.concatenate([own[:_MOST_INSIDE], others[:_MOST_OUTSIDE]])
    is_own = inside[rows]
    weights = np.where(is_own, len(own) / is_own.sum(), len(others) / (~is_own).sum())
    values = np.column_stack([feature[rows] for feature in features]).astype(float)
    # Trees work in single precision, so they are given each value's place among its column's distinct values.
    distinct = [np.unique(column[~np.isnan(column)]) for column in values.T]
    codes = np.column_stack([np.searchsorted(*pair) for pair in zip(distinct, values.T, strict=True)])
    codes = np.where(np.isnan(values), np.nan, codes).astype(np.float32)

    def paths(tree: Any, node: int, path: list[_Condition]) -> Iterator[list[_Condition]]:
        yield path
        feature, cut = tree.feature[node], tree.threshold[node]
        if tree.children_left[node] >= 0 and np.isfinite(cut):
            below, above = distinct[feature][int(cut) : int(cut) + 2]
            is_whole = below % 1 == 0 and above % 1 == 0  # then so is the threshold: it may be a day or a level
            threshold = math.ceil(roundest(below, above)) if is_whole else roundest(below, above)
            for child, is_above in (tree.children_left[node], False), (tree.children_right[node], True):
                looser = [one for one in path if one[:2] != (feature, is_above)]
                yield from paths(tree, child, [*looser, (feature, is_above, threshold)])

    def merit(path: list[_Condition]) -> float:
        meets = _meets(list(values.T), path)
        return 2 * (weights @ (meets & is_own)) / (weights @ meets + len(own)) - _COST * len(path)

    # The first tree favours precision. The second, in which the cluster weighs as much as the rest, favours recall.
    trees = (
        DecisionTreeClassifier(max_depth=_DEPTH, random_state=0).fit(codes, is_own, sample_weight=given).tree_
        for given in (weights, weights / np.where(is_own, len(own), len(others)))
    )
    best = max((path for tree in trees for path in paths(tree, 0, [])), key=merit)
    least = merit(best) - _ROUNDING
    for at, (feature, is_above, threshold) in enumerate(best):
        rounded = (float(f"{threshold:.{digits}g}") for digits in (1, 2, 3) if feature in amounts)
        options = ([*best[:at], (feature, is_above, number), *best[at + 1 :]] for number in rounded)
        best = next((path for path in options if merit(path) >= least), best)
    return best


def _meets(features: list[np.ndarray], path: list[_Condition]) -> np.ndarray:
    meets = np.ones(len(features[0]), bool)
    for feature, is_above, threshold in path:
        meets &= features[feature] >= threshold if is_above else features[feature] < threshold
    return meets


def _spelled(
    variables: Variables, levels: list[tuple[Indicators, int]], feature: int, is_above: bool, threshold: float
) -> str:
    if feature < len(variables.scalars):
        column = variables.scalars[feature]
        value = with_unit(column, f"{threshold:,.15g}") if column.kind == "number" else shown(column, threshold)
        return f"{column.name} {'≥' if is_above else '<'} {value}"
    marks, term = levels[feature - len(variables.scalars)]
    if marks.kind == "tags":
        return f"{marks.name} {'has' if is_above else 'lacks'} {marks.terms[term]}"
    if not is_above and len(marks.terms) == 2 and marks.present.nnz == marks.present.shape[0]:
        return f"{marks.name} is {marks.terms[1 - term]}"
    return f"{marks.name} {'is' if is_above else 'is not'} {marks.terms[term]}"
