"""`auto.structure` over regions: the outliers, the leaves, and each row's standing, sent back to its chunk."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from slashclust.auto.links import Links
from slashclust.auto.outliers import cluster_fences, enclosing
from slashclust.auto.stream import follow_lists
from slashclust.auto.structure import VOTERS, Standing, best_rows, flag_outliers
from slashclust.core.labels import OUTLIER, relabel
from slashclust.core.progress import announce
from slashclust.distributed.chunks import Chunks, model_rows
from slashclust.distributed.cut import Cut, add_graphs, summed_links
from slashclust.distributed.halo import with_ghosts
from slashclust.distributed.lists import ID_BITS, Residents
from slashclust.distributed.parts import Parts, by_receiver, each, exchange, joined, keep, listed, outbox
from slashclust.distributed.ranges import Router
from slashclust.distributed.regions import Folded, Regions, Rows, Ties, region_graph, residents_only
from slashclust.graph.weighted import Graph
from slashclust.neighbors import open_space

_JUDGED_PER_CLUSTER = 2000  # the fewest rows that a cluster's fence is set by
_KEPT_PER_CLUSTER = 64  # the fewest that the model keeps, beside the centre of each leaf


class LeafFacts(NamedTuple):
    """What is known of each leaf."""

    graph: Graph
    masses: np.ndarray
    pieces: np.ndarray
    clusters: np.ndarray
    centres: np.ndarray  # row numbers in the input
    medians: np.ndarray  # of the log radius in its cluster
    fences: np.ndarray


class Placed(NamedTuple):
    """The rows of one chunk. Leaf -1 is a row that no link ties to any leaf."""

    standing: Standing  # its voters are leaves, the number of leaves for an outlier, or -1 for none
    kept: np.ndarray  # for a row that the model keeps, the weight that it stands for; else 0


def place_rows(chunks: Chunks, regions: Regions, cut: Cut, stand_ins: Parts, router: Router) -> tuple[LeafFacts, Parts]:
    """The leaves that hold more than outliers, and a `Placed` for each chunk."""
    announce("Finding outliers")
    ties, rows, numbers = regions.ties, regions.rows, listed(range(router.count))
    share = model_rows(chunks.width) / cut.sizes.sum()
    rates = np.clip(_JUDGED_PER_CLUSTER / cut.sizes, min(share, 1), 1)
    judged = each(_judge, ties, rows, with_ghosts(regions.exports, cut.leaves), cut.clusters, rates, numbers).gather()
    clusters, radius, beside, masses, nearest, ids = joined(judged)
    medians, fences = cluster_fences(clusters, np.log(radius), beside, masses / rates[clusters])
    fences[_enclosing(clusters, medians, masses / rates[clusters], ids, chunks, router)] = -np.inf
    all_are = _is_outlier(radius, fences[clusters], masses, router.usual_mass, nearest).all()

    leaves, summaries = keep(*each(_flag, ties, rows, cut.leaves, fences[cut.clusters], all_are).split(2))
    met, masses, merits, centres = joined(summaries.gather())
    alive, local = np.unique(met, return_inverse=True)
    centres, clusters = centres[best_rows(local, merits, np.arange(len(met)))], cut.clusters[alive]
    leaves = with_ghosts(regions.exports, each(relabel, leaves, np.searchsorted(alive, np.arange(len(cut.clusters)))))

    announce("Labelling rows")
    rates = np.clip(_KEPT_PER_CLUSTER / cut.sizes, min(share, 1), 1)[clusters]
    stood = each(_stand, regions.residents, regions.links, rows, leaves, rates, centres, numbers, chunks.bounds)
    graphs, outboxes = stood.split(2)
    graphs, placed = keep(graphs, each(_arrange, exchange(outboxes, chunks.blocks.count), chunks.starts(), stand_ins))
    graph = add_graphs(graphs, len(alive))
    masses, pieces = np.bincount(local, masses), cut.pieces[alive]
    return LeafFacts(graph, masses, pieces, clusters, centres, medians[clusters], fences[clusters]), placed


def _enclosing(
    clusters: np.ndarray, medians: np.ndarray, masses: np.ndarray, ids: np.ndarray, chunks: Chunks, router: Router
) -> list[int]:
    """`enclosing`, for rows that are not at hand. A rehearsal shows which few it measures, if any."""
    asked = []

    def note(firsts: np.ndarray, seconds: np.ndarray) -> np.ndarray:
        asked.append(np.union1d(firsts, seconds))
        return np.zeros(len(firsts))

    enclosing(clusters, medians, masses, note)
    if not asked:
        return []
    wanted = np.unique(ids[np.concatenate(asked)])
    space = open_space(chunks.take(wanted), router.metric, router.seed)
    row = space.rows.inverse[np.searchsorted(wanted, ids).clip(max=len(wanted) - 1)]
    return enclosing(clusters, medians, masses, lambda firsts, seconds: space.lengths(row[firsts], row[seconds]))


def _is_outlier(
    radius: np.ndarray, fences: np.ndarray, masses: np.ndarray, usual_mass: float, nearest: np.ndarray
) -> np.ndarray:
    """`flag_outliers` beside one row that is surely none, because all the rows of a range may well be outliers."""
    rows = np.append(radius, 1), np.append(fences, 0), np.append(masses, np.inf)
    return flag_outliers(*rows, usual_mass, np.append(nearest, 0)[:, None])[:-1]


def _drawn(rates: np.ndarray, number: int) -> np.ndarray:
    return np.random.default_rng(number).random(len(rates)) < rates


def _judge(
    ties: Ties, rows: Rows, leaves: np.ndarray, leaf_clusters: np.ndarray, rates: np.ndarray, number: int
) -> tuple[np.ndarray, ...]:
    """What fences are set by, for a sample of each cluster."""
    clusters = leaf_clusters[leaves]
    drawn = np.flatnonzero(_drawn(rates[clusters[: rows.own]], number))
    beside, ids = clusters[ties.densest[drawn]], rows.keys[drawn] % 2**ID_BITS
    return clusters[drawn], rows.around.radius[drawn], beside, rows.masses[drawn], ties.nearest[drawn], ids


def _flag(
    ties: Ties, rows: Rows, leaves: np.ndarray, fences: np.ndarray, spare_all: bool
) -> tuple[np.ndarray, tuple[np.ndarray, ...]]:
    """The residents' leaves with -1 for outliers; and for the leaves of the rest, their mass and their best row."""
    own = slice(rows.own)
    is_outlier = _is_outlier(rows.around.radius[own], fences[leaves], rows.masses[own], rows.usual_mass, ties.nearest)
    inliers = np.flatnonzero(~is_outlier | spare_all)
    met, local = np.unique(leaves[inliers], return_inverse=True)
    best = best_rows(local, ties.volumes[inliers], inliers) if len(met) else inliers
    summary = met, np.bincount(local, rows.masses[inliers]), ties.volumes[best], rows.keys[best] % 2**ID_BITS
    return np.where(is_outlier & (not spare_all), OUTLIER, leaves), summary


def _stand(
    residents: Residents,
    links: Links,
    rows: Rows,
    leaves: np.ndarray,
    rates: np.ndarray,
    centres: np.ndarray,
    number: int,
    bounds: np.ndarray,
) -> tuple[tuple[np.ndarray, ...], pd.DataFrame]:
    """The links between leaves, once outliers have followed theirs to one; and the residents' standing."""
    own, first_ids = rows.own, residents.keys % 2**ID_BITS
    hosts = follow_lists(leaves.astype(np.int32), links.neighbors)
    voters = np.full((own, VOTERS), -1, np.int32)
    voters[:, : links.neighbors.shape[1]] = relabel(
        links.neighbors[:own, :VOTERS], np.where(leaves < 0, len(rates), leaves)
    )
    standing = Standing(hosts[:own], leaves[:own] < 0, rows.around.radius[:own], voters)

    rates = np.where(np.isin(first_ids, centres), 1, rates[hosts[:own]])
    kept = (_drawn(rates, number) & (hosts[:own] >= 0)) * residents.masses / rates
    messages = {}
    for chunk, sent in by_receiver(np.searchsorted(bounds, residents.ids, "right") - 1):
        ids, row = residents.ids[sent], residents.row_of_id[sent]
        messages[chunk] = ids, kept[row] * (ids == first_ids[row]), *(values[row] for values in standing)
    graph = residents_only(region_graph(links, rows), own)
    return summed_links(Folded(graph, np.arange(len(graph))), hosts), outbox(messages.items())


def _arrange(messages: list[tuple[np.ndarray, ...]], start: int, stand_ins: np.ndarray) -> Placed:
    count = len(stand_ins)
    kept, voters = np.zeros(count), np.full((count, VOTERS), -1, np.int32)
    standing = Standing(np.full(count, OUTLIER, np.int32), np.ones(count, bool), np.ones(count, np.float32), voters)
    for ids, *parts in messages:
        for whole, part in zip((kept, *standing), parts, strict=True):
            whole[ids - start] = part
    return Placed(Standing(*(values[stand_ins] for values in standing)), kept)
