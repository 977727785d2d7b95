"""A graph whose nodes are rows in parts: each part contracts its own links, and the results add up."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from slashclust.graph.weighted import Graph, contract
from slashclust.partitioned.protocols import Each, Partition


class Summand(NamedTuple):
    """One part's share of a contracted graph."""

    labels: np.ndarray  # of its nodes, ascending
    graph: Graph


def own_links_only(graph: Graph, own: int) -> Graph:
    """The same nodes, with ghosts that have no volume and no links of their own, and so never move."""
    if own == len(graph):
        return graph
    end = graph.starts[own]
    volumes = np.where(np.arange(len(graph)) < own, graph.volumes, 0)
    return Graph(np.minimum(graph.starts, end), graph.targets[:end].copy(), graph.weights[:end].copy(), volumes)


def contract_parts(rows: Partition, graphs: Each[Graph], labels: Each[np.ndarray], count: int) -> Graph:
    """The whole graph, on the driver, contracted to `count` labels. Ghosts need labels too, and -1 is left out."""
    return add_graphs(rows.gather(rows.map(contract_part, graphs, labels)), count)


def contract_part(graph: Graph, labels: np.ndarray) -> Summand:
    is_used = np.bincount(labels + 1) > 0
    return Summand(np.flatnonzero(is_used) - 1, contract(graph, (np.cumsum(is_used, dtype=np.int32) - 1)[labels + 1]))


def add_graphs(parts: list[Summand], count: int) -> Graph:
    if len(parts) == 1 and np.array_equal(parts[0].labels, np.arange(count)):
        return parts[0].graph
    entries = [(np.repeat(nodes, np.diff(graph.starts)), nodes[graph.targets], graph.weights) for nodes, graph in parts]
    firsts, seconds, weights = map(np.concatenate, zip(*entries, strict=True))
    kept = (firsts >= 0) & (seconds >= 0)
    volumes = sum(np.bincount(nodes + 1, graph.volumes, count + 1)[1:] for nodes, graph in parts)
    links = sp.csr_array((weights[kept], (firsts[kept], seconds[kept])), shape=(count, count))
    return Graph.from_matrix(links, np.asarray(volumes))
