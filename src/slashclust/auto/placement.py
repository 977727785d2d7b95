"""Placing new rows among fitted ones, and saying how sure each row's label is."""

import numpy as np

from slashclust.auto.links import HUB_POWER, fade, link_count, reach_count
from slashclust.auto.structure import VOTERS, Standing, Structure, best_rows
from slashclust.core.labels import OUTLIER
from slashclust.core.threads import map_chunks
from slashclust.neighbors import Neighbors

_EXEMPLARS = 10
_CHUNK = 8192


def place(structure: Structure, leaf_labels: np.ndarray, found: Neighbors, leeway: float = 1.0) -> Standing:
    """The standing of new rows, given `VOTERS` or more fitted neighbours for each. A row with none has leaf -1.

    Neighbours vote with the weight that a link to them would have, the more the better that link would rank.
    A copy of a fitted row stands where that row does.
    """
    fitted = structure.rows
    reach_width, links = reach_count(len(fitted.leaf)), link_count(len(fitted.leaf))

    def vote(start: int, stop: int) -> Standing:
        voters, lengths = found.indices[start:stop], found.distances[start:stop].astype(float)
        known = voters >= 0
        lengths[~known] = 0
        reach = lengths[:, :reach_width].sum(axis=1) / np.maximum(known[:, :reach_width].sum(axis=1), 1)
        # The nearest few stand in for a full list. That understates the radius, so a row in doubt is kept.
        stretches = lengths**2 / np.maximum(reach[:, None] * fitted.radius[voters], 1e-300)
        hub_factors = np.maximum(fitted.radius[voters], 1e-30) ** -HUB_POWER
        order = np.where(known, lengths * hub_factors, np.inf).argsort(axis=1, kind="stable")
        weights = np.ceil(fade(stretches) * 2**24) * known  # whole numbers add up the same in any batch
        weights *= np.maximum(links - order.argsort(axis=1), 0)
        labels = leaf_labels[fitted.leaf[voters]]
        support = np.einsum("iab,ib->ia", labels[:, :, None] == labels[:, None, :], weights) * known
        is_copy = known[:, 0] & (lengths[:, 0] == 0)
        host = voters[np.arange(len(voters)), np.where(is_copy, 0, support.argmax(axis=1))]
        leaf = np.where(host < 0, OUTLIER, fitted.leaf[host])
        among_outliers = 2 * (weights * fitted.is_outlier[voters]).sum(axis=1) > weights.sum(axis=1)
        is_outlier = (reach / leeway > structure.farthest_radius[leaf]) | among_outliers | (host < 0)
        is_outlier = np.where(is_copy, fitted.is_outlier[host], is_outlier)
        return Standing(leaf, is_outlier, reach.astype(np.float32), voters[:, :VOTERS])

    return join_standings(map_chunks(vote, len(found.indices), _CHUNK))


def leeway_for(columns: int) -> float:
    """How far past a fence a new row may lie. UMAP's transform, for one, puts new rows just outside the fitted clumps.

    It allows for eight times the volume, which in many columns is hardly any more length.
    """
    return min(1.5, 8 ** (1 / columns))


def join_standings(parts: list[Standing]) -> Standing:
    return parts[0] if len(parts) == 1 else Standing(*map(np.concatenate, zip(*parts, strict=True)))


def probabilities(labels: np.ndarray, voters: np.ndarray) -> np.ndarray:
    """How much of the vote of each row and its voters, the nearer counting more, is for its own label. 0 for -1."""
    votes = np.arange(VOTERS, 0, -1, dtype=np.float32)

    def count(start: int, stop: int) -> np.ndarray:
        own, others = labels[start:stop], voters[start:stop]
        agreed = ((labels[others] == own[:, None]) & (others >= 0)) @ votes
        return (agreed + VOTERS) / ((others >= 0) @ votes + VOTERS) * (own != OUTLIER)

    return np.concatenate(map_chunks(count, len(labels), _CHUNK))


def outlier_scores(structure: Structure, is_stray: np.ndarray) -> np.ndarray:
    """1 - (the usual radius in a row's cluster / its own), 0 where it is denser, and 1 in a stray leaf."""
    rows = structure.rows
    usual = structure.usual_radius[rows.leaf]
    scores = np.where(rows.voters[:, 0] < 0, rows.is_outlier, 1 - usual / np.maximum(rows.radius, usual))
    return np.maximum(scores, is_stray[rows.leaf], dtype=np.float32, casting="same_kind")


def exemplars(labels: np.ndarray, leaves: np.ndarray, merits: np.ndarray, count: int) -> list[np.ndarray]:
    """For each of `count` clusters, the best row of each of its largest leaves."""
    rows = np.flatnonzero(labels >= 0)
    if not len(rows):
        return [rows] * count
    sizes = np.bincount(leaves[rows])
    by_size = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    best = best_rows(leaves[rows], merits[rows], rows)[by_size]
    best = best[np.argsort(labels[best], kind="stable")]
    return [part[:_EXEMPLARS] for part in np.split(best, np.searchsorted(labels[best], np.arange(1, count)))]
