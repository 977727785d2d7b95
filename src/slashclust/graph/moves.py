"""Local moves: each node joins the cluster that its links pull it to most."""

import numpy as np

from slashclust.core.jit import kernel
from slashclust.core.labels import compact
from slashclust.core.threads import parallel_map, thread_count
from slashclust.graph.weighted import Graph

_BATCHES = 8
_BATCHED_FROM = 200_000  # links
_LINKS_PER_THREAD = 50_000  # fewer are done before another thread wakes


def move_nodes(
    graph: Graph, labels: np.ndarray | None, resolution: float, sweeps: int = 3, volumes: np.ndarray | None = None
) -> np.ndarray:
    """Raise the modularity of `labels`, or of one cluster a node, and number the clusters without gaps.

    A cluster's pull on a node is the weight of their links, less `resolution` times what chance would give.
    On a large graph, nodes choose in batches and then move together, so threads do not change the result.
    If the graph is part of a larger one, give the clusters' `volumes` in the whole; they then keep their numbers.
    """
    labels = np.arange(len(graph), dtype=np.int32) if labels is None else labels.astype(np.int32)
    totals = np.bincount(labels, graph.volumes) if volumes is None else volumes.copy()
    chance = resolution / totals.sum()
    choices, restless = labels.copy(), np.ones(len(graph), bool)
    scratch = [(np.zeros(len(totals), np.float32), np.empty(len(totals) + 1, np.int32)) for _ in range(thread_count())]

    def visit(nodes: np.ndarray, thread: int, choose: bool, move: bool) -> None:
        state = labels, totals, choices, restless
        _visit(nodes, *graph.arrays, graph.volumes, chance, *state, *scratch[thread], choose, move)

    def visit_together(nodes: np.ndarray) -> None:
        links = len(nodes) * len(graph.targets) // len(graph)
        parts = np.array_split(nodes, min(len(scratch), 1 + links // _LINKS_PER_THREAD))
        parallel_map(lambda thread: visit(parts[thread], thread, True, False), range(len(parts)))
        visit(nodes, 0, False, True)

    for _ in range(sweeps):
        nodes = np.flatnonzero(restless)
        restless[:] = False
        if len(nodes) * len(graph.targets) < _BATCHED_FROM * len(graph):
            visit(nodes, 0, True, True)
        else:
            for batch in range(_BATCHES):
                visit_together(nodes[batch::_BATCHES].copy())
    return compact(labels) if volumes is None else labels


@kernel
def _visit(
    nodes: np.ndarray,
    starts: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    volumes: np.ndarray,
    chance: float,
    labels: np.ndarray,
    totals: np.ndarray,
    choices: np.ndarray,
    restless: np.ndarray,
    pulls: np.ndarray,
    met: np.ndarray,
    choose: bool,
    move: bool,
) -> None:
    for place in range(len(nodes)):
        node = nodes[place]
        own = labels[node]
        if choose:
            count, own_pull = 0, np.float32(0)
            for link in range(starts[node], starts[node + 1]):
                label = labels[np.uint32(targets[link])]
                if label == own:
                    own_pull += weights[link]
                else:
                    met[np.uint32(count)] = label
                    count += pulls[np.uint32(label)] == 0
                    pulls[np.uint32(label)] += weights[link]
            cost = chance * volumes[node]
            best, best_gain = own, own_pull - cost * (totals[own] - volumes[node])
            for seen in range(count):
                label = met[seen]
                gain = pulls[np.uint32(label)] - cost * totals[np.uint32(label)]
                pulls[np.uint32(label)] = 0
                if gain > best_gain:
                    best, best_gain = label, gain
            choices[node] = best
            if best != own:
                for link in range(starts[node], starts[node + 1]):
                    restless[np.uint32(targets[link])] = True
        if move and choices[node] != own:
            totals[own] -= volumes[node]
            totals[choices[node]] += volumes[node]
            labels[node] = choices[node]
