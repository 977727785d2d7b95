"""Joining clusters whose boundary is only a seam: a cut that structureless data would show too."""

from typing import NamedTuple

import numpy as np

from slashclust.auto.links import Links
from slashclust.core.labels import compact
from slashclust.core.threads import map_chunks

_USUAL_LOSS = 0.23
_LOSS_PER_THINNESS = 1.55
_VALLEY_WEIGHT = 3.1
_CONTACT_WEIGHT = 0.12
_FULL_CONTACT = 0.05


class Tally(NamedTuple):
    """Sums over the rows of each cluster, and over the links between each two. Tallies of separate rows add up."""

    # Per cluster: rows, and their sparsity and thinness; links inside it, and their sharing.
    clusters: np.ndarray
    # Per border: its two clusters, the lower first.
    pairs: np.ndarray
    # Per border: links, and their sharing, weight and weighted sparsity.
    borders: np.ndarray


def tally(links: Links, labels: np.ndarray, sparsity: np.ndarray, thinness: np.ndarray) -> Tally:
    """Sum up what `join_seams` judges by. The other arrays may go on past the rows of `links`."""
    count = len(links.neighbors)
    inside = np.empty((2, count))

    def scan(start: int, stop: int) -> tuple[np.ndarray, np.ndarray]:
        neighbors, sharing = links.neighbors[start:stop], links.sharing[start:stop]
        is_inside = (labels[neighbors] == labels[start:stop, None]) & (neighbors >= 0)
        inside[:, start:stop] = is_inside.sum(axis=1), np.einsum("ij,ij->i", sharing, is_inside)
        crossing = np.flatnonzero(~is_inside & (neighbors >= 0))
        rows, others = start + crossing // neighbors.shape[1], neighbors.ravel()[crossing]
        weights = links.weights[start:stop].ravel()[crossing]
        sums = np.ones(len(rows)), sharing.ravel()[crossing], weights, weights * (sparsity[rows] + sparsity[others]) / 2
        return pool_borders(np.column_stack([labels[rows], labels[others]]), np.column_stack(sums))[:2]

    pairs, borders = zip(*map_chunks(scan, count, 8192), strict=True)
    clusters = sum_by(labels[:count], np.column_stack([np.ones(count), sparsity[:count], thinness[:count], *inside]))
    return Tally(clusters, *pool_borders(np.concatenate(pairs), np.concatenate(borders))[:2])


def join_seams(sums: Tally, volumes: np.ndarray) -> np.ndarray:
    """For each cluster, its number once all seams are closed, the plainest first."""
    clusters, pairs, borders = sums
    contacts = borders[:, 2] / volumes[pairs].min(axis=1, initial=np.inf)
    labels = np.arange(len(clusters), dtype=np.int32)
    while (is_seam := (scores := seam_scores(Tally(clusters, pairs, borders), contacts)) > 0).any():
        merged = _merge_best(pairs[is_seam], scores[is_seam], clusters[:, 0])
        labels, clusters = merged[labels], sum_by(merged, clusters)
        remains = merged[pairs[:, 0]] != merged[pairs[:, 1]]
        pairs, borders, border_of = pool_borders(merged[pairs[remains]], borders[remains])
        contacts, old_contacts = np.zeros(len(pairs)), contacts[remains]
        np.maximum.at(contacts, border_of, old_contacts)
    return labels


def seam_scores(sums: Tally, contacts: np.ndarray) -> np.ndarray:
    """Above 0 where a border is a seam.

    Three things tell against that: the links across share fewer neighbours than a cut through even data of that
    dimension would leave them, the rows along it are sparser than the sides (the sparser side counting double), or the sides hardly touch.
    """
    rows, sparsity, thinness, inside_links, inside_sharing = sums.clusters[sums.pairs].T
    links, sharing, weight, border_sparsity = sums.borders.T
    usual_sharing = np.log(inside_sharing / np.maximum(inside_links, 1) + 0.01).mean(axis=0)
    loss = usual_sharing - np.log(sharing / links + 0.01)
    valley = np.maximum(border_sparsity / weight - np.dot([1 / 3, 2 / 3], np.sort(sparsity / rows, axis=0)), 0)
    thin = np.maximum(thinness.sum(axis=0) / rows.sum(axis=0), 0.01)
    allowed = _USUAL_LOSS + thin * (_LOSS_PER_THINNESS + _CONTACT_WEIGHT * np.log(contacts / _FULL_CONTACT))
    return allowed - loss - _VALLEY_WEIGHT * valley


def sum_by(groups: np.ndarray, values: np.ndarray) -> np.ndarray:
    return np.column_stack([np.bincount(groups, column) for column in values.T])


def pool_borders(pairs: np.ndarray, borders: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each pair of clusters once, with its sums, and where each given pair went."""
    first, second = pairs.T
    keys, border_of = np.unique(
        np.minimum(first, second).astype(np.int64) << 32 | np.maximum(first, second), return_inverse=True
    )
    return np.column_stack([keys >> 32, keys & 0xFFFFFFFF]), sum_by(border_of, borders), border_of


def _merge_best(pairs: np.ndarray, scores: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Merge each cluster along its best seam, if the other side is larger and stays put, or chose the same seam."""
    ends = pairs[np.argsort(-scores, kind="stable")]
    own = np.arange(len(sizes))
    choosers, first_place = np.unique(ends, return_index=True)
    partner = own.copy()
    partner[choosers] = ends[:, ::-1].ravel()[first_place]
    moves = (sizes < sizes[partner]) | ((sizes == sizes[partner]) & (own > partner))
    moves &= ~moves[partner]
    moves |= (partner[partner] == own) & (own > partner) & ~moves[partner]
    return compact(np.where(moves, partner, own))
