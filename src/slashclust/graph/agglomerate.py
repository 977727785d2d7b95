"""A tree over a graph's nodes, by merging the two clusters whose link is strongest for their volumes."""

import numpy as np

from slashclust.core.jit import kernel
from slashclust.core.union_find import find
from slashclust.graph.weighted import Graph, contract


def agglomerate(graph: Graph, stages: list[np.ndarray]) -> np.ndarray:
    """A SciPy linkage matrix that passes through each of the nested labellings in `stages`, fine to coarse.

    Two clusters are as far apart as chance would link them, over how they are linked. A merge's height is log(1 + that
    distance), raised where a stage demands it.
    """
    count = len(graph)
    linkage = np.empty((0, 4))
    nodes, labels = np.arange(count), np.arange(count, dtype=np.int32)  # each cluster's tree node; each leaf's cluster
    for stage in [*stages, np.zeros(count, np.int32)]:
        within = np.empty(len(graph), np.int32)
        within[labels] = stage
        pairs, distances = nearest_merges(graph, within)
        new_nodes = count + len(linkage) + np.arange(len(pairs))
        rows = np.zeros((len(pairs), 4))
        rows[:, 2] = np.log1p(distances)
        for row, (kept, ended), node in zip(rows, pairs.tolist(), new_nodes, strict=True):
            row[:2], nodes[kept] = (nodes[kept], nodes[ended]), node
        linkage = np.vstack([linkage, rows])
        nodes, labels, graph = nodes[np.unique(within, return_index=True)[1]], stage, contract(graph, within)
    linkage[:, 2] = np.maximum.accumulate(linkage[:, 2]) + 1e-9 * np.arange(count - 1)  # no ties, so every cut exists
    sizes = [1] * count
    for first, second in linkage[:, :2].astype(int).tolist():
        sizes.append(sizes[first] + sizes[second])
    linkage[:, 3] = sizes[count:]
    return linkage


def nearest_merges(graph: Graph, within: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The merges that make each label of `within` one cluster, nearest first. A side is named by its lowest node."""
    count = len(graph)
    parent, volumes = np.arange(count, dtype=np.int32), graph.volumes / graph.volumes.sum()
    is_usable = np.repeat(within, np.diff(graph.starts)) == within[graph.targets]
    starts = np.append(0, np.cumsum(is_usable))[graph.starts]
    weights = graph.weights[is_usable] / graph.volumes.sum()
    pairs, distances = np.empty((count, 2), np.int32), np.zeros(count)
    scratch = np.empty(count + 1, np.int32), np.full(count, -1), np.full(count, -1), np.zeros(count)
    made = _chain(
        starts, starts[1:].copy(), graph.targets[is_usable], weights, volumes, parent, *scratch, pairs, distances
    )
    order = np.argsort(distances[:made], kind="stable")
    # What no link joins is joined last, to the lowest node of its label.
    lowest = np.unique(within, return_index=True)[1][within]
    unlinked = np.flatnonzero((parent == np.arange(count)) & (lowest != parent))
    farthest = np.full(len(unlinked), 2 * distances[:made].max(initial=1))
    return np.vstack([pairs[order], np.column_stack([lowest[unlinked], unlinked])]), np.append(
        distances[order], farthest
    )


@kernel
def _chain(
    starts: np.ndarray,
    ends: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    volumes: np.ndarray,
    parent: np.ndarray,
    chain: np.ndarray,
    next_member: np.ndarray,
    places: np.ndarray,
    heights: np.ndarray,
    pairs: np.ndarray,
    distances: np.ndarray,
) -> int:
    """Follow nearest neighbours until two choose each other. A cluster's links stay in its members' CSR rows."""
    made = 0
    for origin in range(len(parent)):
        chain[0], length = origin, np.int64(parent[origin] == origin)
        while length > 0:
            cluster = chain[length - 1]
            member, last = np.int64(cluster), np.int64(cluster)
            while member >= 0:  # pool the links that now lead to the same cluster
                end = starts[member]
                for link in range(starts[member], ends[member]):
                    other = find(parent, targets[link])
                    if other != cluster and places[other] >= 0:
                        weights[places[other]] += weights[link]
                    elif other != cluster:
                        targets[end], weights[end], places[other] = other, weights[link], end
                        end += 1
                ends[member], last, member = end, member, next_member[member]
            nearest, closeness, member = -1, 0.0, np.int64(cluster)
            while member >= 0:
                for link in range(starts[member], ends[member]):
                    places[targets[link]] = -1
                    pull = weights[link] / volumes[targets[link]]
                    if length > 1 and targets[link] == chain[length - 2]:
                        pull *= 1.0001  # so that rounding cannot lead the chain in a circle
                    if pull > closeness:
                        nearest, closeness = targets[link], pull
                member = next_member[member]
            if nearest < 0:
                length -= 1
            elif length == 1 or nearest != chain[length - 2]:
                chain[length] = nearest
                length += 1
            else:
                kept, ended = min(cluster, nearest), max(cluster, nearest)
                heights[kept] = max(volumes[cluster] / closeness, heights[kept], heights[ended])
                pairs[made, 0], pairs[made, 1], distances[made] = kept, ended, heights[kept]
                if kept != cluster:
                    last = np.int64(kept)
                    while next_member[last] >= 0:
                        last = next_member[last]
                next_member[last], parent[ended] = ended, kept
                volumes[kept] += volumes[ended]
                made, length = made + 1, length - 2
                if length == 0 and kept == origin:
                    length += 1
    return made
