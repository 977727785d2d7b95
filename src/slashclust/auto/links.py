"""From neighbour lists to weighted links, and the local measures that later stages judge boundaries by."""

import math
from typing import NamedTuple

import numpy as np

from slashclust.auto.constants import CANDIDATES, FAINTEST, FEWEST_LINKS, HUB_POWER, LINK_DECAY, LINKS
from slashclust.core.jit import kernel
from slashclust.core.threads import map_chunks
from slashclust.graph.shared import shared_strengths
from slashclust.graph.weighted import Graph, from_lists
from slashclust.neighbors import Neighbors
from slashclust.partitioned import Each, Part, Partition

_CHUNK = 4096


class Surroundings(NamedTuple):
    """What each row's own neighbour list says about the data around it."""

    radius: np.ndarray  # mean length to the nearest rows, as many as there are links
    reach: np.ndarray  # mean length to the nearest two fifths of those
    inverse_dimension: np.ndarray  # the log of how fast lengths grow with rank: 1 / the intrinsic dimension


class Links(NamedTuple):
    """Each row's links, best first. Row -1 at weight 0 fills a short list."""

    neighbors: np.ndarray
    weights: np.ndarray  # this and the next are bytes, from 0 to 255 for 0 to 1
    overlaps: np.ndarray  # the rank-weighted share of neighbours that its ends share, less if it is long
    is_mutual: np.ndarray


def rank_candidates(
    rows: Partition, found: Each[Neighbors]
) -> tuple[Each[Surroundings], Each[tuple], Each[np.ndarray]]:
    """The rows' surroundings and their links by length alone, ghosts included; and each own row's densest candidate."""
    around = rows.share(rows.map(survey, found, rows.distinct))
    ranked, densest = rows.split(rows.map(rank_links, found, around, rows.distinct), 2)
    return around, rows.share_lists(ranked), densest


def link_rows(ranked: tuple[np.ndarray, np.ndarray]) -> tuple[Links, Graph]:
    """The links of a part, and their graph, in which only own rows have all theirs."""
    links = weigh_links(*ranked)
    graph = from_lists(*ranked, links.is_mutual)
    np.maximum(graph.volumes, FAINTEST**2, out=graph.volumes)
    return links, graph


def link_count(rows: int) -> int:
    """Fewer links in small data, where a list would span several clusters."""
    return max(1, min(LINKS, rows - 1, max(FEWEST_LINKS, int(0.85 * rows**0.5))))


def candidate_count(rows: int) -> int:
    return max(1, min(rows - 1, max(2 * FEWEST_LINKS, link_count(rows) * CANDIDATES // LINKS)))


def reach_count(rows: int) -> int:
    return max(1, link_count(rows) * 10 // LINKS)


def survey(found: Neighbors, rows: int) -> Surroundings:
    """Measure each row's surroundings from the lengths in its list, in data of so many `rows`."""
    lengths = found.distances
    radius, reach, inverse_dimension = (np.empty(len(lengths), np.float32) for _ in range(3))
    map_chunks(
        _measure, len(lengths), _CHUNK, lengths, link_count(rows), reach_count(rows), radius, reach, inverse_dimension
    )
    # Rows that differ by less than the search resolves are at length 0.
    least = reach.min(where=reach > 0, initial=max(radius.max(), np.finfo(np.float32).tiny))
    return Surroundings(np.maximum(radius, least), np.maximum(reach, least), inverse_dimension)


def rank_links(found: Neighbors, around: Surroundings, rows: int) -> tuple[tuple[np.ndarray, np.ndarray], np.ndarray]:
    """Each list's links in data of so many `rows`, their weights by length alone, and its densest candidate.

    A hub is near everything, so candidates are ranked by length relative to their own radius. The weight falls with
    length relative to both ends' reach: hardly at all in many dimensions, where lengths are alike, and fast in few.
    """
    count = len(found.indices)
    k = link_count(rows)
    neighbors, weights = np.empty((count, k), np.int32), np.empty((count, k), np.float32)
    densest = np.empty(count, np.int32)
    scales = np.column_stack([around.radius**-HUB_POWER, 1 / around.reach])

    def choose(start: int, stop: int) -> None:
        _rerank(start, stop, *found, scales, np.empty(found.indices.shape[1], np.int32), neighbors, weights, densest)
        weights[start:stop] = fade(weights[start:stop])

    map_chunks(choose, count, _CHUNK)
    return (neighbors, weights), densest


def fade(stretches: np.ndarray) -> np.ndarray:
    """The weights of links from their squared lengths, each divided by the reach of both ends."""
    return np.exp(np.maximum(stretches * np.float32(-LINK_DECAY), np.float32(np.log(FAINTEST))))


def weigh_links(neighbors: np.ndarray, weights: np.ndarray) -> Links:
    """Scale the weights, in place, by the neighbours that each link's ends share."""
    k = neighbors.shape[1]
    sharing, is_mutual = shared_strengths(neighbors, weighted=True)
    links = Links(neighbors, np.empty(weights.shape, np.uint8), np.empty(weights.shape, np.uint8), is_mutual)

    def weigh(start: int, stop: int) -> None:
        shares, closeness = sharing[start:stop], weights[start:stop]
        shares *= np.float32(6 / (k * (k + 1) * (2 * k + 1)))
        links.overlaps[start:stop] = shares * np.sqrt(closeness) * 255 + 0.5
        closeness *= np.sqrt(np.sqrt(shares + np.float32(1e-3))) * (neighbors[start:stop] >= 0)
        links.weights[start:stop] = closeness * 255 + 0.5

    map_chunks(weigh, len(neighbors), _CHUNK)
    return links


def sparsity(part: Part, around: Surroundings, neighbors: np.ndarray) -> np.ndarray:
    """The log of the radius that each own row would have if the copies around it were spread out."""
    log_radius = np.log(around.radius[: part.own])
    if (part.masses == part.usual_mass).all():
        return log_radius
    nearby, log_masses = neighbors[: part.own, :8], np.log(part.masses / part.usual_mass)
    own = log_masses[: part.own, None]
    crowding = np.c_[own, np.where(nearby >= 0, log_masses[nearby], own)].mean(axis=1)
    return (log_radius - np.median(around.inverse_dimension) * crowding).astype(np.float32)


@kernel
def _measure(
    start: int,
    stop: int,
    lengths: np.ndarray,
    k: int,
    inner_k: int,
    radius: np.ndarray,
    reach: np.ndarray,
    inverse_dimension: np.ndarray,
) -> None:
    for row in range(start, stop):
        total, length, far = 0.0, 0.0, 0
        for rank in range(lengths.shape[1]):
            if lengths[row, rank] < np.inf:  # a short list repeats its last length
                length, far = lengths[row, rank], rank + 1
            total += length
            if rank + 1 == inner_k:
                reach[row] = total / inner_k
            if rank + 1 == k:
                radius[row] = total / k
        # In d dimensions, twice the rows lie within 2 ** (1 / d) times the length.
        near = far // 2
        is_measurable = near > 0 and lengths[row, near - 1] > 0
        growth = math.log(length / lengths[row, near - 1]) / math.log(far / near) if is_measurable else 0.0
        inverse_dimension[row] = min(max(growth, 0.0), 1.5)


@kernel
def _rerank(
    start: int,
    stop: int,
    indices: np.ndarray,
    lengths: np.ndarray,
    scales: np.ndarray,
    keys: np.ndarray,
    neighbors: np.ndarray,
    stretches: np.ndarray,
    densest: np.ndarray,
) -> None:
    for row in range(start, stop):
        densest[row], greatest = row, np.float32(0)
        for rank in range(len(keys)):
            other = indices[row, rank]
            # The low bits hold the rank, so that no two keys tie.
            keys[rank] = (np.float32(lengths[row, rank] * scales[other, 0]).view(np.int32) & ~63) | rank
            if other >= 0 and scales[other, 0] > greatest:
                densest[row], greatest = other, scales[other, 0]
        for rank in range(len(keys)):
            key, place = keys[rank], np.int32(0)
            for rival in range(len(keys)):  # counting has no branches to mispredict, unlike sorting
                place = np.int32(place + (keys[rival] < key))
            if place < neighbors.shape[1]:
                other, length = indices[row, rank], lengths[row, rank]
                neighbors[row, place] = other
                stretches[row, place] = (length * scales[row, 1]) * (length * scales[other, 1])
