"""`auto.structure` over regions: the outliers, the leaves, and each row's standing, sent back to its chunk."""

from typing import NamedTuple

import numpy as np

from slashclust.auto.links import Links
from slashclust.auto.outliers import cluster_fences
from slashclust.auto.stream import follow_lists
from slashclust.auto.structure import VOTERS, Standing, best_rows, flag_outliers
from slashclust.core.labels import OUTLIER, relabel
from slashclust.core.progress import announce
from slashclust.distributed.chunks import Chunks, range_rows
from slashclust.distributed.cut import Cut, contract_regions
from slashclust.distributed.halo import with_ghosts
from slashclust.distributed.lists import ID_BITS, Residents
from slashclust.distributed.parts import Parts, by_receiver, each, exchange, joined, keep, listed
from slashclust.distributed.regions import Regions, Rows, region_graph
from slashclust.graph.weighted import Graph
from slashclust.neighbors import Neighbors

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


def place_rows(chunks: Chunks, regions: Regions, cut: Cut, stand_ins: Parts) -> tuple[LeafFacts, Parts]:
    """The leaves that hold more than outliers, and a `Placed` for each chunk."""
    announce("Finding outliers")
    links, rows, numbers = regions.links, regions.rows, listed(range(regions.rows.count))
    share = range_rows(chunks.width) / cut.sizes.sum()
    rates = np.maximum(share, _JUDGED_PER_CLUSTER / cut.sizes)
    judged = each(_judge, links, rows, with_ghosts(regions.exports, cut.leaves), cut.clusters, rates, numbers).gather()
    clusters, radius, beside, masses, nearest = joined(judged)
    medians, fences = cluster_fences(clusters, np.log(radius), beside, masses)
    usual_mass = float(np.median(masses))
    all_are = _is_outlier(radius, fences[clusters], masses, usual_mass, nearest).all()

    leaves, summaries = keep(*each(_flag, links, rows, cut.leaves, fences[cut.clusters], usual_mass, all_are).split(2))
    met, masses, merits, centres = joined(summaries.gather())
    alive, local = np.unique(met, return_inverse=True)
    centres, clusters = centres[best_rows(local, merits, np.arange(len(met)))], cut.clusters[alive]
    leaves = with_ghosts(regions.exports, each(relabel, leaves, np.searchsorted(alive, np.arange(len(cut.clusters)))))

    announce("Labelling rows")
    rates = np.minimum(np.maximum(share, _KEPT_PER_CLUSTER / cut.sizes), 1)[clusters]
    hosts, outboxes = each(
        _stand, regions.residents, links, rows, leaves, rates, centres, numbers, chunks.bounds
    ).split(2)
    hosts, placed = keep(hosts, each(_arrange, exchange(outboxes, chunks.blocks.count), chunks.starts(), stand_ins))
    (graph,) = contract_regions(regions, hosts, len(alive))
    masses, pieces = np.bincount(local, masses), cut.pieces[alive]
    return LeafFacts(graph, masses, pieces, clusters, centres, medians[clusters], fences[clusters]), placed


def _is_outlier(
    radius: np.ndarray, fences: np.ndarray, masses: np.ndarray, usual_mass: float, neighbors: np.ndarray
) -> np.ndarray:
    """`flag_outliers` beside one row that is surely none, because all the rows of a range may well be outliers."""
    rows = np.append(radius, 1), np.append(fences, 0), np.append(masses, np.inf)
    return flag_outliers(*rows, usual_mass, np.append(neighbors[:, 0], 0)[:, None])[:-1]


def _drawn(rates: np.ndarray, number: int) -> np.ndarray:
    return np.random.default_rng(number).random(len(rates)) < rates


def _judge(
    links: Links, rows: Rows, leaves: np.ndarray, leaf_clusters: np.ndarray, rates: np.ndarray, number: int
) -> tuple[np.ndarray, ...]:
    """What fences are set by, for a sample of each cluster."""
    clusters = leaf_clusters[leaves]
    drawn = np.flatnonzero(_drawn(rates[clusters[: rows.own]], number))
    beside = clusters[links.densest[drawn]]
    return clusters[drawn], rows.around.radius[drawn], beside, rows.masses[drawn], links.neighbors[drawn, :1]


def _flag(
    links: Links, rows: Rows, leaves: np.ndarray, fences: np.ndarray, usual_mass: float, spare_all: bool
) -> tuple[np.ndarray, tuple[np.ndarray, ...]]:
    """The residents' leaves with -1 for outliers; and for the leaves of the rest, their mass and their best row."""
    own = slice(rows.own)
    is_outlier = _is_outlier(
        rows.around.radius[own], fences[leaves], rows.masses[own], usual_mass, links.neighbors[own]
    )
    inliers = np.flatnonzero(~is_outlier | spare_all)
    met, local = np.unique(leaves[inliers], return_inverse=True)
    volumes = region_graph(links, rows).volumes
    best = best_rows(local, volumes[inliers], inliers) if len(met) else inliers
    summary = met, np.bincount(local, rows.masses[inliers]), volumes[best], rows.keys[best] % 2**ID_BITS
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
) -> tuple[np.ndarray, dict[int, tuple[np.ndarray, ...]]]:
    """Every row's leaf, once outliers have followed their links to one; and the residents' standing, by chunk."""
    own, first_ids = rows.own, residents.keys % 2**ID_BITS
    hosts = follow_lists(Neighbors(links.neighbors, links.weights), leaves.astype(np.int32))
    voters = np.full((own, VOTERS), -1, np.int32)
    voters[:, : links.neighbors.shape[1]] = relabel(
        links.neighbors[:own, :VOTERS], np.where(leaves < 0, len(rates), leaves)
    )
    standing = Standing(hosts[:own], leaves[:own] < 0, rows.around.radius[:own], voters)

    rates = np.where(np.isin(first_ids, centres), 1, rates[hosts[:own]])
    kept = (_drawn(rates, number) & (hosts[:own] >= 0)) * residents.masses / rates
    outbox = {}
    for chunk, sent in by_receiver(np.searchsorted(bounds, residents.ids, "right") - 1):
        ids, row = residents.ids[sent], residents.row_of_id[sent]
        outbox[chunk] = ids, kept[row] * (ids == first_ids[row]), *(values[row] for values in standing)
    return hosts, outbox


def _arrange(messages: list[tuple[np.ndarray, ...]], start: int, stand_ins: np.ndarray) -> Placed:
    count = len(stand_ins)
    kept, voters = np.zeros(count), np.full((count, VOTERS), -1, np.int32)
    standing = Standing(np.full(count, OUTLIER, np.int32), np.ones(count, bool), np.ones(count, np.float32), voters)
    for ids, *parts in messages:
        for whole, part in zip((kept, *standing), parts, strict=True):
            whole[ids - start] = part
    return Placed(Standing(*(values[stand_ins] for values in standing)), kept)
