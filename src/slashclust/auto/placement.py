"""Placing new rows among fitted ones."""

import numpy as np

from slashclust.auto.assignment import Assignment, first_neighbors
from slashclust.auto.constants import HUB_POWER
from slashclust.auto.links import fade, link_count, reach_count
from slashclust.auto.novelty import THRESHOLD, Limits, mean_gaps
from slashclust.core.labels import OUTLIER
from slashclust.core.threads import map_chunks
from slashclust.neighbors import Neighbors

_CHUNK = 8192


def place(
    fitted: Assignment, leaf_labels: np.ndarray, limits: Limits, found: Neighbors, threshold: float | None = None
) -> Assignment:
    """Assign new rows, given some fitted neighbours for each. A row with none has leaf -1.

    Neighbours vote with the weight that a link to them would have, the more the better that link would rank.
    A copy of a fitted row stands where that row does. With a `threshold`, scores alone decide the outliers.
    """
    reach_width, links = reach_count(len(fitted.leaf)), link_count(len(fitted.leaf))

    def vote(start: int, stop: int) -> Assignment:
        lists = Neighbors(found.indices[start:stop], found.distances[start:stop])
        voters, known = lists.indices, lists.indices >= 0
        lengths, reach = np.where(known, lists.distances, 0).astype(float), mean_gaps(lists, reach_width)
        stretches = lengths**2 / np.maximum(reach[:, None] * fitted.radius[voters].astype(float), 1e-300)
        hub_factors = np.maximum(fitted.radius[voters], 1e-30) ** -HUB_POWER
        order = np.where(known, lengths * hub_factors, np.inf).argsort(axis=1, kind="stable")
        weights = np.ceil(fade(stretches) * 2**24) * known  # whole numbers add up the same in any batch
        weights *= np.maximum(links - order.argsort(axis=1), 0)
        labels = leaf_labels[fitted.leaf[voters]]
        support = np.einsum("iab,ib->ia", labels[:, :, None] == labels[:, None, :], weights) * known
        is_copy = known[:, 0] & (lengths[:, 0] == 0)
        host = voters[np.arange(len(voters)), np.where(is_copy, 0, support.argmax(axis=1))]
        leaf = np.where(host < 0, OUTLIER, fitted.leaf[host])
        score = np.where(is_copy, fitted.score[host], limits.scores(mean_gaps(lists, limits.neighbors), leaf))
        if threshold is None:
            among_outliers = 2 * (weights * fitted.is_outlier[voters]).sum(axis=1) > weights.sum(axis=1)
            is_outlier = np.where(is_copy, fitted.is_outlier[host], (score > THRESHOLD) | among_outliers)
        else:
            is_outlier = (score > threshold) | (host < 0)
        neighbors = np.where(
            is_copy[:, None], fitted.neighbors[host], first_neighbors(voters, fitted.neighbors.shape[1])
        )
        return Assignment(leaf, is_outlier, score, reach, neighbors)

    return Assignment.joined(map_chunks(vote, len(found.indices), _CHUNK))
