"""Clusters of so few rows that most links must leave them, such as ten photographs of each person."""

from collections.abc import Callable

import numpy as np

from slashclust.auto.links import Links
from slashclust.auto.scales import Scale

_LEAST_SIZE = 6
_MOST_LEAK = 0.23  # even on their best links, the near copies among documents leak more than this
_POLISH_GAIN = 0.05  # the most that polishing adds to a score


def tight_scales(
    rivals: list[Scale],
    finer: list[Scale],
    groups: np.ndarray,
    polish: Callable[[list[Scale]], list[Scale]],
    links: Links,
    thinness: float,
) -> list[Scale]:
    """More polished scales to choose from, each judged by only as many links as its clusters could hold.

    `rivals` are polished already, and `finer` are scales of the `groups`.
    """
    bar = max(scale.score for scale in rivals) - _POLISH_GAIN
    drafts = [(_on_best_links(s._replace(labels=s.labels[groups]), links, thinness).score, s) for s in finer]
    polished = polish([scale for score, scale in drafts if score > max(bar, scale.score)])
    judged = (_on_best_links(scale, links, thinness) for scale in rivals + polished)
    return [scale for scale in judged if scale.leak < _MOST_LEAK]


def _on_best_links(scale: Scale, links: Links, thinness: float) -> Scale:
    """In few dimensions any small group keeps its best links, so more of them count."""
    labels, k = scale.labels, links.neighbors.shape[1]
    size = len(labels) / scale.clusters
    if (count := size / 2 + k * thinness) >= k or size < _LEAST_SIZE or scale.leak == 0:
        return scale
    leaked = (links.weights * (labels[links.neighbors] != labels[:, None])).sum(axis=0).cumsum()
    shares = leaked / links.weights.sum(axis=0).cumsum()
    return scale._replace(leak=scale.leak * np.interp(count, np.arange(1, k + 1), shares) / shares[-1])
