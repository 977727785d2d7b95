"""From neighbour lists to weighted links, and the local measures that later stages judge boundaries by."""

import math
from typing import NamedTuple

import numpy as np

from slashclust.auto.constants import CANDIDATES, FAINTEST, HUB_POWER, LINK_DECAY, LINKS, SMALL_DATA
from slashclust.auto.handful import HANDFUL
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
    thinness: np.ndarray  # an estimate of 1 / intrinsic dimension


class Links(NamedTuple):
    """Each row's links, best first. Row -1 at weight 0 fills a short list."""

    neighbors: np.ndarray
    weights: np.ndarray  # empty in large data, where only the graph has them
    firmness: np.ndarray  # from 0 to 1: the rank-weighted share of neighbours that its ends share, less if it is long


def rank_candidates(
    rows: Partition, found: Each[Neighbors]
) -> tuple[Each[Surroundings], Each[tuple], Each[np.ndarray]]:
    """The rows' surroundings and their links by length alone, ghosts included; and each own row's densest candidate."""
    around = rows.share(rows.map(survey, found, rows.distinct))
    ranked, densest = rows.split(rows.map(rank_links, found, around, rows.distinct), 2)
    return around, rows.share_lists(ranked), densest


def link_rows(part: Part, ranked: tuple[np.ndarray, np.ndarray]) -> tuple[Links, Graph]:
    """The links of a part, and their graph, in which only own rows have all theirs."""
    neighbors, weights = ranked
    firmness, mutual = weigh_links(neighbors, weights)
    graph = row_graph(from_lists(neighbors, weights, mutual), part)
    return Links(neighbors, weights if part.distinct <= SMALL_DATA else np.empty(0), firmness), graph


def link_count(rows: int) -> int:
    """Fewer links in small data, where a list would span several clusters, but not so few that chance makes gaps."""
    return max(1, min(LINKS, rows - 1, max(4, min(rows // 4, 8), int(0.85 * rows**0.5))))


def candidate_count(rows: int) -> int:
    return max(1, rows - 1 if rows <= HANDFUL else link_count(rows) * CANDIDATES // LINKS)


def reach_count(rows: int) -> int:
    return max(1, link_count(rows) * 10 // LINKS)


def survey(found: Neighbors, rows: int) -> Surroundings:
    """Measure each row's surroundings from the lengths in its list, in data of so many `rows`."""
    lengths = found.distances
    radius, reach, thinness = (np.empty(len(lengths), np.float32) for _ in range(3))
    map_chunks(_measure, len(lengths), _CHUNK, lengths, link_count(rows), reach_count(rows), radius, reach, thinness)
    # Rows that differ by less than the search resolves are at length 0.
    least = reach.min(where=reach > 0, initial=max(radius.max(), np.finfo(np.float32).tiny))
    return Surroundings(np.maximum(radius, least), np.maximum(reach, least), thinness)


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


def weigh_links(neighbors: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Scale the weights, in place, by the neighbours that each link's ends share. Returns firmness and mutuality."""
    k = neighbors.shape[1]
    sharing, mutual = shared_strengths(neighbors, weighted=True)

    def weigh(start: int, stop: int) -> None:
        shares = sharing[start:stop]
        shares *= np.float32(6 / (k * (k + 1) * (2 * k + 1)))
        closeness = weights[start:stop]
        firmness = shares * np.sqrt(closeness)
        closeness *= np.sqrt(np.sqrt(shares + np.float32(1e-3))) * (neighbors[start:stop] >= 0)
        shares[:] = firmness

    map_chunks(weigh, len(neighbors), _CHUNK)
    return sharing, mutual


def row_graph(graph: Graph, part: Part) -> Graph:
    """Scale the links' graph, in place, by the rows' masses. A row of many copies is mostly tied to itself."""
    if (part.masses != part.usual_mass).any():
        # However many copies one row has, the other rows must still count for something.
        masses = np.minimum(part.masses, part.usual_mass * max(LINKS, part.distinct / 20))
        roots = np.sqrt(masses / part.usual_mass).astype(np.float32)
        own_volumes = graph.volumes * roots**2
        np.multiply(graph.weights, np.repeat(roots, np.diff(graph.starts)) * roots[graph.targets], out=graph.weights)
        np.maximum(graph.weights, np.finfo(np.float32).tiny, out=graph.weights)
        np.maximum(own_volumes, graph.matrix().sum(axis=1), out=graph.volumes)
    np.maximum(graph.volumes, FAINTEST**2, out=graph.volumes)
    return graph


@kernel
def _measure(
    start: int,
    stop: int,
    lengths: np.ndarray,
    k: int,
    inner_k: int,
    radius: np.ndarray,
    reach: np.ndarray,
    thinness: np.ndarray,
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
        thinness[row] = min(max(growth, 0.0), 1.5)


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
