"""Joining clusters whose boundary is only a seam: a cut that structureless data would show too."""

from typing import NamedTuple

import numpy as np

from slashclust.auto.links import Links
from slashclust.core.jit import kernel
from slashclust.core.labels import compact
from slashclust.core.threads import map_chunks

_USUAL_LOSS = 0.2
_LOSS_PER_THINNESS = 4.4
_VALLEY_WEIGHT = 4.4
_CONTACT_WEIGHT = 2.3
_SMALLNESS_WEIGHT = 0.55
_FULL_SIZE = 400  # rows in both sides
_FULL_CONTACT = 0.1  # links across a border, as a share of the links of its smaller side
_DENSITY_POWER = 3  # sparsity is averaged as 1 / radius cubed, so that a border is judged where it is densest
_SATELLITE = 10
_CHUNK = 16384


class Tally(NamedTuple):
    """Sums over the rows of each cluster, and over the links between each two. Tallies of separate rows add up."""

    # Per cluster: rows, and their density and thinness; links inside it, and their firmness.
    clusters: np.ndarray
    # Per border: its two clusters, the lower first.
    pairs: np.ndarray
    # Per border: links, and their firmness and density.
    borders: np.ndarray


def tally(own: int, links: Links, labels: np.ndarray, sparsity: np.ndarray, thinness: np.ndarray) -> Tally:
    """Sum up what `join_seams` judges by, over the first `own` rows."""
    labels, density = labels.astype(np.int32, copy=False), np.exp(-_DENSITY_POWER * sparsity.astype(float))
    inside = np.empty((2, own))

    def scan(start: int, stop: int) -> tuple[np.ndarray, np.ndarray]:
        room = (stop - start) * links.neighbors.shape[1]
        pairs, sums = np.empty((room, 2), np.int32), np.empty((room, 3))
        used = _scan_links(start, stop, links.neighbors, links.firmness, labels, density, inside, pairs, sums)
        return pool_borders(pairs[:used], sums[:used])[:2]

    pairs, borders = zip(*map_chunks(scan, own, _CHUNK), strict=True)
    clusters = sum_by(labels[:own], np.array([np.ones(own), density[:own], thinness[:own], *inside]).T)
    return Tally(clusters, *pool_borders(np.concatenate(pairs), np.concatenate(borders))[:2])


def add_tallies(parts: list[Tally]) -> Tally:
    clusters, pairs, borders = map(np.concatenate, zip(*parts, strict=True))
    numbers = np.concatenate([np.arange(len(part.clusters)) for part in parts])
    return Tally(sum_by(numbers, clusters), *pool_borders(pairs, borders)[:2])


def join_seams(sums: Tally) -> np.ndarray:
    """For each cluster, its number once all seams are closed, the plainest first."""
    clusters, pairs, borders = sums
    listed = clusters[:, 3] + np.bincount(pairs.ravel(), borders[:, 0].repeat(2), len(clusters)) / 2
    # A merged cluster keeps the widest contact of its pieces: a long band is joined as firmly as a short one.
    contacts = borders[:, 0] / listed[pairs].min(axis=1, initial=np.inf)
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

    Three things tell against that: the links across are less firm than a cut through even data of that
    dimension would leave them, the rows along it are sparser than the sides (the sparser side counting double), or
    the sides hardly touch. Small sides are allowed less, since lists that reach past them blur all three.
    """
    rows, density, thinness, inside_links, inside_firmness = sums.clusters[sums.pairs].T
    links, firmness, border_density = sums.borders.T
    usual_firmness = np.log((inside_firmness + 1) / (inside_links + 1) + 0.01).mean(axis=0)
    loss = usual_firmness - np.log(firmness / links + 0.01)
    sides = np.dot([2 / 3, 1 / 3], np.sort(np.log(density / rows), axis=0))
    valley = np.maximum(sides - np.log(border_density / links), 0) / _DENSITY_POWER
    thin = np.clip(thinness.sum(axis=0) / rows.sum(axis=0), 0.01, 1)
    # Scatter touches everything widely, which must not make up for a valley. Only on a line is wide contact usual.
    touch = np.log(np.minimum(contacts / _FULL_CONTACT, np.maximum(1.5, 3 * thin**3)))
    smallness = (1 - thin) * np.log(np.maximum(_FULL_SIZE / rows.sum(axis=0), 1))
    allowed = _USUAL_LOSS + thin * (_LOSS_PER_THINNESS + _CONTACT_WEIGHT * touch) - _SMALLNESS_WEIGHT * smallness
    # In more dimensions, the same fall in density widens the radius less.
    return allowed - loss - _VALLEY_WEIGHT * valley / np.cbrt(thin)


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
    """Merge the pairs that are each other's best seam. Far smaller clusters, which change little, follow."""
    ends = pairs[np.argsort(-scores, kind="stable")]
    own = np.arange(len(sizes))
    choosers, first_place = np.unique(ends, return_index=True)
    partner = own.copy()
    partner[choosers] = ends[:, ::-1].ravel()[first_place]
    is_paired = partner[partner] == own
    target = np.where(is_paired, np.minimum(own, partner), own)
    is_satellite = ~is_paired & (_SATELLITE * sizes < sizes[partner]) & is_paired[partner]
    return compact(np.where(is_satellite, target[partner], target))


@kernel
def _scan_links(
    start: int,
    stop: int,
    neighbors: np.ndarray,
    firmness: np.ndarray,
    labels: np.ndarray,
    density: np.ndarray,
    inside: np.ndarray,
    pairs: np.ndarray,
    sums: np.ndarray,
) -> int:
    used = 0
    for row in range(start, stop):
        links, shared = 0, 0.0
        for rank in range(neighbors.shape[1]):
            other = neighbors[row, rank]
            if other >= 0 and labels[other] == labels[row]:
                links, shared = links + 1, shared + firmness[row, rank]
            elif other >= 0:
                if used == 0 or pairs[used - 1, 0] != labels[row] or pairs[used - 1, 1] != labels[other]:
                    pairs[used, 0], pairs[used, 1] = labels[row], labels[other]
                    sums[used, 0], sums[used, 1], sums[used, 2] = 0.0, 0.0, 0.0
                    used += 1
                sums[used - 1, 0] += 1
                sums[used - 1, 1] += firmness[row, rank]
                sums[used - 1, 2] += (density[row] + density[other]) / 2
        inside[0, row], inside[1, row] = links, shared
    return used
