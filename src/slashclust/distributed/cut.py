"""`auto.partition` over regions. Rows stay with the workers; only graphs and sums of their groups come back."""

from dataclasses import fields
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from slashclust.auto.links import Links
from slashclust.auto.partition import sparsity
from slashclust.auto.scales import POLISH_SWEEPS, Scale, choose_scales, measure
from slashclust.auto.seams import Tally, join_seams, pool_borders, sum_by, tally
from slashclust.core.progress import announce
from slashclust.distributed.halo import with_ghosts
from slashclust.distributed.parts import Parts, each, joined, keep, listed
from slashclust.distributed.regions import Folded, Regions, Rows, fold_residents, region_graph, residents_only
from slashclust.graph.moves import move_nodes
from slashclust.graph.weighted import Graph, contract


class Cut(NamedTuple):
    """The residents' leaves, and what holds each leaf. Some leaves may turn out to hold only outliers."""

    leaves: Parts
    pieces: np.ndarray
    clusters: np.ndarray
    sizes: np.ndarray  # the distinct rows in each cluster


def cut_regions(regions: Regions) -> Cut:
    """Choose a scale, polish its boundaries row by row, and close those that are only seams."""
    announce("Contracting the graph")
    links, rows, exports, groups = regions.links, regions.rows, regions.exports, regions.groups
    offsets = np.cumsum([0, *each(_label_count, groups).gather()]).tolist()
    (groups,) = keep(with_ghosts(exports, each(np.add, groups, listed(offsets[:-1]))))
    contracted = add_graphs(each(summed_links, regions.folded, groups), offsets[-1])

    announce("Clustering")
    rivals, _, fine = choose_scales(contracted)
    totals = [np.bincount(scale.labels, contracted.volumes) for scale in rivals]
    polished, *folded = each(_polish, links, rows, groups, rivals, totals).split(1 + len(rivals))
    polished, *folded = keep(with_ghosts(exports, polished), *folded)
    scores = []
    for rival, scale in enumerate(rivals):
        graph = add_graphs(each(summed_links, folded[rival], each(np.take, polished, rival, 1)), len(totals[rival]))
        scores.append(measure(graph, np.arange(len(graph)), scale.resolution).score)
    best = int(np.argmax(scores))
    sums, pairs = keep(*each(_tally, links, rows, polished, best, groups, fine.labels).split(2))
    pieces, total = _add_tallies(sums.gather())
    clusters = join_seams(total)

    leaf_pairs = np.unique(np.concatenate(each(np.unique, pairs).gather()))
    leaf_pieces = np.searchsorted(pieces, leaf_pairs & 0xFFFFFFFF).astype(np.int32)
    (leaves,) = keep(each(np.searchsorted, leaf_pairs, pairs))
    return Cut(leaves, leaf_pieces, clusters[leaf_pieces], np.bincount(clusters, total.clusters[:, 0]))


def add_graphs(sums: Parts, count: int) -> Graph:
    """The whole graph of `count` nodes, from the `summed_links` of every region."""
    firsts, seconds, weights, nodes, volumes = joined(sums.gather())
    links = sp.csr_array((weights, (firsts, seconds)), shape=(count, count))
    return Graph.from_matrix(links, np.bincount(nodes + 1, volumes, count + 1)[1:])


def summed_links(folded: Folded, labels: np.ndarray) -> tuple[np.ndarray, ...]:
    """A region's links and volumes, summed by the `labels` of its residents and ghosts. Label -1 is left out."""
    nodes, local = np.unique(labels[folded.members].astype(np.int32), return_inverse=True)
    graph = contract(folded.graph, local.astype(np.int32))
    firsts, seconds = np.repeat(nodes, np.diff(graph.starts)), nodes[graph.targets]
    is_kept = (firsts >= 0) & (seconds >= 0)
    return firsts[is_kept], seconds[is_kept], graph.weights[is_kept], nodes, graph.volumes


def _label_count(labels: np.ndarray) -> int:
    return int(labels.max()) + 1


def _polish(links: Links, rows: Rows, groups: np.ndarray, rivals: list[Scale], totals: list[np.ndarray]) -> tuple:
    """A column of labels for each rival, and then the region folded to each.

    An unlinked node in each cluster carries the volume that it has in other ranges.
    """
    graph, columns = residents_only(region_graph(links, rows), rows.own), []
    for scale, volumes in zip(rivals, totals, strict=True):
        labels = scale.labels[groups]
        elsewhere = np.maximum(volumes - np.bincount(labels, graph.volumes, len(volumes)), 0)
        starts = np.pad(graph.starts, (0, len(volumes)), "edge")
        whole = Graph(starts, graph.targets, graph.weights, np.append(graph.volumes, elsewhere))
        labels = np.append(labels, np.arange(len(volumes)))
        columns.append(move_nodes(whole, labels, scale.resolution, POLISH_SWEEPS)[: rows.own])
    return np.column_stack(columns), *(fold_residents(graph, labels) for labels in columns)


def _tally(
    links: Links, rows: Rows, polished: np.ndarray, best: int, groups: np.ndarray, fine: np.ndarray
) -> tuple[tuple[np.ndarray, ...], np.ndarray]:
    """The sums over a range's residents, and each one's fine group above its piece."""
    own, around, pieces = rows.own, rows.around, polished[:, best]
    numbers, local = np.unique(pieces, return_inverse=True)
    own_links = Links(*(getattr(links, field.name)[:own] for field in fields(links)))
    spacing = sparsity(np.log(around.radius), links, around, rows.masses / rows.usual_mass)
    sums = tally(own_links, local, spacing, around.thinness)
    parts = numbers[: len(sums.clusters)], sums.clusters, numbers[sums.pairs], sums.borders
    return parts, fine[groups[:own]].astype(np.int64) << 32 | pieces[:own]


def _add_tallies(parts: list[tuple[np.ndarray, ...]]) -> tuple[np.ndarray, Tally]:
    """The pieces that still have rows, and their tally."""
    pieces, clusters, pairs, borders = joined(parts)
    numbers, local = np.unique(pieces, return_inverse=True)
    return numbers, Tally(sum_by(local, clusters), *pool_borders(np.searchsorted(numbers, pairs), borders)[:2])
