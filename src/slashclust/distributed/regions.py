"""From the input to regions: the weighted links of each range's residents and ghosts."""

from dataclasses import fields
from typing import NamedTuple

import dask
import numpy as np
import pandas as pd
from dask.sizeof import sizeof

from slashclust.auto.links import Links, Surroundings, capped, rank_links, row_graph, survey, weigh_links
from slashclust.auto.scales import small_groups
from slashclust.core.labels import compact, relabel
from slashclust.core.progress import announce
from slashclust.distributed.chunks import Chunks
from slashclust.distributed.halo import Exports, find_borders, ghost_values, settle_exports
from slashclust.distributed.lists import Lists, Residents, merge_replies, places, search_range
from slashclust.distributed.parts import Parts, each, exchange, joined, keep, listed, outbox
from slashclust.distributed.ranges import Router, send_rows
from slashclust.graph.moves import move_nodes
from slashclust.graph.weighted import Graph, contract
from slashclust.neighbors import Neighbors

_GRAPH_NODES = 2**17
_LINKS_PER_NODE = 64


class Rows(NamedTuple):
    """What is known of each resident of a range, and then of each ghost."""

    own: int  # how many are residents
    keys: np.ndarray
    masses: np.ndarray
    usual_mass: float  # in the whole input,
    distinct: int  # which has about this many distinct rows
    around: Surroundings


class Ties(NamedTuple):
    """The little that outliers are judged by of each resident's links, which spares reading those from disk."""

    densest: np.ndarray
    nearest: np.ndarray
    volumes: np.ndarray


class Folded(NamedTuple):
    """A region's graph with its residents contracted. Ghosts stay single, until their homes have labelled them."""

    graph: Graph
    members: np.ndarray  # one row of each node


class Regions(NamedTuple):
    """Collections with a part for each range, kept on the workers."""

    residents: Parts
    exports: Parts
    rows: Parts
    links: Parts  # complete for residents; a ghost has -1 for the rows that the range does not know
    ties: Parts
    groups: Parts  # the residents' small groups, numbered within each range
    folded: Parts  # to those groups


class _Ranked(NamedTuple):
    neighbors: np.ndarray
    weights: np.ndarray
    densest: np.ndarray


@sizeof.register(Graph)
@sizeof.register(Links)
@sizeof.register(Surroundings)
def _size_of_fields(value: Graph | Links | Surroundings) -> int:
    """Workers spill by size, and would take a dataclass to be tiny."""
    return sum(sizeof(getattr(value, field.name)) for field in fields(value))


def build_regions(chunks: Chunks, router: Router, weights: Parts | None) -> tuple[Regions, Parts]:
    """The regions, and for each chunk the row that stands in for each of its rows."""
    count, numbers = router.count, listed(range(router.count))
    announce(f"Finding and linking neighbours in {count:,} range{'s' * (count > 1)} of rows")
    parcels, stand_ins = send_rows(chunks, router, weights, 1)
    residents, lists, replies = each(search_range, parcels, numbers, router).split(3)
    lists, measures, listing, requests = each(
        _merge, residents, lists, exchange(replies, count), numbers, router.distinct
    ).split(4)
    exports = each(settle_exports, residents, listing, exchange(requests, count))
    rows = each(_know_rows, measures, ghost_values(exports, measures), router.usual_mass, router.distinct)
    ranked, for_ghosts = each(_rank, lists, rows, exports).split(2)
    nodes_per_row = dask.config.get("slashclust.graph-nodes", _GRAPH_NODES) / router.distinct
    linked = each(_link, ranked, exchange(for_ghosts, count), rows, nodes_per_row)
    # All in one graph, so that each large list is freed once used, and not spilled again.
    stand_ins, *kept = keep(stand_ins, residents, exports, rows, *linked.split(4))
    return Regions(*kept), stand_ins


def region_graph(links: Links, rows: Rows) -> Graph:
    """The graph of a region. Only residents have all their links."""
    masses = capped(rows.masses, rows.usual_mass, rows.distinct)
    return row_graph(links, masses, None if (masses == rows.usual_mass).all() else rows.usual_mass)


def residents_only(graph: Graph, own: int) -> Graph:
    """The same nodes, with ghosts that have no volume and no links of their own, and so never move."""
    end = graph.starts[own]
    volumes = np.where(np.arange(len(graph)) < own, graph.volumes, 0)
    return Graph(np.minimum(graph.starts, end), graph.targets[:end], graph.weights[:end], volumes)


def fold_residents(graph: Graph, labels: np.ndarray) -> Folded:
    """Contract the residents of a `residents_only` graph by their `labels`."""
    _, firsts, local = np.unique(labels, return_index=True, return_inverse=True)
    ghosts = np.arange(len(graph) - len(labels))
    nodes = np.append(local, len(firsts) + ghosts).astype(np.int32)
    return Folded(contract(graph, nodes), np.append(firsts, len(labels) + ghosts))


def _merge(residents: Residents, own: Lists, replies: list[Lists], number: int, distinct: int) -> tuple:
    lists = merge_replies(own, replies)
    around = survey(lists.found.distances, distinct)
    measures = residents.keys, residents.masses, *(getattr(around, field.name) for field in fields(around))
    return lists, measures, *find_borders(lists, number)


def _know_rows(own: tuple[np.ndarray, ...], ghosts: list[list[np.ndarray]], usual_mass: float, distinct: int) -> Rows:
    keys, masses, *around = joined([own, *ghosts])
    return Rows(len(own[0]), keys, masses, usual_mass, distinct, Surroundings(*around))


def _rank(lists: Lists, rows: Rows, exports: Exports) -> tuple[_Ranked, pd.DataFrame]:
    """The residents' links, and the same by key for the ranges where they are ghosts."""
    found = Neighbors(relabel(lists.found.indices, places(rows.keys, lists.names)), lists.found.distances)
    neighbors, weights, densest = rank_links(found, rows.around, rows.distinct)
    keys = np.append(rows.keys, -1)
    messages = ((to, (keys[neighbors[sent]], weights[sent])) for to, sent in exports.items())
    return _Ranked(neighbors, weights, densest), outbox(messages)


def _link(
    ranked: _Ranked, ghosts: list[tuple[np.ndarray, np.ndarray]], rows: Rows, nodes_per_row: float
) -> tuple[Links, Ties, np.ndarray, Folded]:
    # What a resident and a ghost share is in the resident's list, so unknown rows do not matter.
    keys = np.concatenate([np.empty((0, ranked.neighbors.shape[1]), np.int64), *(listed for listed, _ in ghosts)])
    neighbors = np.concatenate([ranked.neighbors, places(rows.keys, keys)])
    links = weigh_links(
        neighbors, np.concatenate([ranked.weights, *(weights for _, weights in ghosts)]), ranked.densest
    )
    graph = region_graph(links, rows)
    ties = Ties(ranked.densest, ranked.neighbors[:, 0].copy(), graph.volumes[: rows.own])
    groups = _group(graph, rows.own, max(1.0, nodes_per_row * rows.own))
    return links, ties, groups, fold_residents(residents_only(graph, rows.own), groups)


def _group(graph: Graph, own: int, most: float) -> np.ndarray:
    """The residents' small groups, contracted again until they are within this range's share of the whole graph."""
    merged, groups, resolution = small_groups(graph), np.arange(own), most
    while True:
        groups, graph = merged[groups], contract(graph, merged)
        nodes = np.flatnonzero(np.bincount(groups))
        is_small = len(nodes) <= most and np.diff(graph.starts)[nodes].sum() <= _LINKS_PER_NODE * most
        if is_small or resolution < 1e-3:
            return compact(groups)
        resolution /= 4 if len(nodes) > 4 * most else 2
        merged = move_nodes(graph, None, resolution)
