"""The density split: taking apart clusters that overlap, or that noise has bridged.

Each cluster is examined in its own leading components, where a valley is not drowned by the other axes' noise.
"""

from itertools import combinations

import numpy as np

from slashclust.core.jit import kernel
from slashclust.core.labels import relabel
from slashclust.core.threads import parallel_map
from slashclust.core.union_find import components, find, union
from slashclust.core.validate import read_only
from slashclust.slash.curves import plain_order, turned_orders
from slashclust.slash.density import default_window, window_counts, window_neighbours
from slashclust.slash.framed import FramedRows
from slashclust.slash.parameters import Parameters
from slashclust.slash.principal import fit_frame
from slashclust.slash.single_link import large_only
from slashclust.slash.stretches import cut_stretches, nearest_of
from slashclust.slash.triage import has_valley, promising_widths

_LEAST_PIECE = 10
_SADDLE = 0.5  # pieces that meet above this share of the lower one's peak density are one
_MOST_ROUNDS = 8
_FEW_PIECES = 12
_WORTH_THREADS = 256  # columns; with fewer, threads doing triage would only wait for the interpreter


def split_clusters(points: FramedRows, labels: np.ndarray, settings: Parameters) -> tuple[np.ndarray, np.ndarray]:
    """New labels, and for each the cluster that it came from. The pieces of a split are examined in turn."""
    labels, origins = labels.copy(), list(range(labels.max() + 1))
    waiting = members_of(labels)
    triage = parallel_map if points.X.shape[1] >= _WORTH_THREADS else map
    for _ in range(_MOST_ROUNDS):
        waiting = [members for members in waiting if len(members) >= 2 * _LEAST_PIECE]
        widths = triage(lambda members: promising_widths(points.X, points.rows[members]), waiting)
        suspects = [suspect for suspect in zip(waiting, widths, strict=True) if suspect[1]]
        splits = parallel_map(lambda suspect: _split(points.X, points.rows[suspect[0]], suspect[1], settings), suspects)
        waiting = [
            members[piece]
            for (members, _), pieces in zip(suspects, splits, strict=True)
            if pieces is not None
            for piece in members_of(pieces)
        ]
        for members in waiting:
            origins.append(origins[labels[members[0]]])
            labels[members] = len(origins) - 1
    used = np.flatnonzero(np.bincount(labels + 1)[1:])
    return relabel(labels, np.searchsorted(used, np.arange(len(origins)))), np.array(origins, int)[used]


def members_of(labels: np.ndarray) -> list[np.ndarray]:
    """The points of each cluster, in their order."""
    return np.split(np.argsort(labels, kind="stable"), np.cumsum(np.bincount(labels + 1))[:-1])[1:]


def _split(X: np.ndarray, rows: np.ndarray, widths: list[int], settings: Parameters) -> np.ndarray | None:
    """The piece of each row, or None if the rows are one cluster. The pieces are found on a sample."""
    count = min(len(rows), 1024 + len(rows) // 8, 8192)
    given = settings.unmergeable_size or 0
    least = max(
        given * count / (1 if given < 1 else len(rows)), _LEAST_PIECE, settings.outlier_size * count / len(rows)
    )
    if count < 2 * least:
        return None
    frame = fit_frame(X, rows, settings.seed)
    sample = frame.project(X, rows[:count])
    radius = None if settings.neighborhood_radius is None else settings.neighborhood_radius * frame.scale
    for width in sorted({min(width, sample.shape[1]) for width in widths}, reverse=True):
        places = read_only(sample[:, :width])
        pieces, touching = _grow_pieces(places, int(least), radius, settings)
        if pieces.max() > 0 and (pieces := _rejoin(places, pieces, touching, settings.shrinkage)).max() > 0:
            pieces = np.append(pieces, np.full(len(rows) - count, -1))
            rest = np.flatnonzero(pieces < 0)
            queries = read_only(frame.project(X, rows[rest])[:, :width])
            stretches = cut_stretches(places, plain_order(places), pieces[:count], np.full(count, np.inf))
            near = stretches.candidates(queries, places)
            pieces[rest] = pieces[nearest_of(queries, np.arange(len(rest)), places, near)[0]]
            return pieces
    return None


def _grow_pieces(
    places: np.ndarray, least: int, radius: float | None, settings: Parameters
) -> tuple[np.ndarray, np.ndarray]:
    """Merge neighbours densest first. Gives each row's piece, or -1, and the pairs of pieces that touch."""
    count = len(places)
    orders = turned_orders(places, settings.seed, settings.bits)
    window = settings.window_radius or default_window(count)
    k = min(max(count // 5, 8), 15)
    neighbours, lengths = window_neighbours(places, orders, max(window, k), k)
    radius = float(np.median(lengths[:, -1])) if radius is None else radius
    density = np.zeros(count, np.int64)
    for order in orders:
        density[order] = np.maximum(density[order], window_counts(places, order, window, radius))

    by_density = np.lexsort((lengths[:, -1], -density))
    ranks = np.argsort(by_density)
    ends = np.tile(ranks, k), ranks[neighbours.T.ravel()]
    denser, sparser = np.minimum(*ends), np.maximum(*ends)
    turn = np.argsort(sparser.astype(np.int16), kind="stable")  # a radix sort; a row's nearest links stay first
    parent = np.arange(count, dtype=np.int32)
    _merge_densest_first(denser[turn], sparser[turn], density[by_density], least, parent, np.ones(count, np.int64))
    pieces = large_only(parent[ranks], np.ones(count), least)
    firsts, seconds = pieces[by_density[denser]], pieces[by_density[sparser]]
    crossing = (firsts != seconds) & (firsts >= 0) & (seconds >= 0)
    return pieces, np.unique(np.sort(np.c_[firsts[crossing], seconds[crossing]], axis=1), axis=0)


def _rejoin(places: np.ndarray, pieces: np.ndarray, touching: np.ndarray, shrinkage: float) -> np.ndarray:
    """Join pieces that touch with no valley between them, and those whose union's radius is small beside their own."""
    members = members_of(pieces)
    cloud = places - places.mean(axis=0, dtype=float)
    centres = np.array([cloud[rows].mean(axis=0) for rows in members])
    squares = np.einsum("ij,ij->i", cloud, cloud) - 2 * centres @ cloud.T + (centres**2).sum(axis=1)[:, None]
    radii = [_radius(cloud[rows]) for rows in members]
    touches = set(map(tuple, touching.tolist()))
    joined = []
    for first, second in combinations(range(len(members)), 2) if len(members) <= _FEW_PIECES else sorted(touches):
        both = np.append(members[first], members[second])
        apart = ((centres[first] - centres[second]) ** 2).sum()
        if _radius(cloud[both]) <= shrinkage * (radii[first] + radii[second]):
            joined.append((first, second))
        elif (first, second) in touches:
            along = 0.5 + (squares[first] - squares[second]) / max(2 * apart, 1e-30)
            across = squares[first] - along**2 * apart
            if not has_valley(along, across, np.sort(across[both])[len(both) * 9 // 10] + 1e-6 * apart):
                joined.append((first, second))
    roots = components(len(members), *np.array(joined, int).reshape(-1, 2).T)
    return relabel(pieces, np.unique(roots, return_inverse=True)[1])


def _radius(cloud: np.ndarray) -> float:
    """The author's measure: two parts the greatest distance from the centre to one part the mean."""
    lengths = np.linalg.norm(cloud - cloud.mean(axis=0), axis=1)
    return float(2 * lengths.max() + lengths.mean()) / 3


@kernel
def _merge_densest_first(
    denser: np.ndarray, sparser: np.ndarray, density: np.ndarray, least: int, parent: np.ndarray, sizes: np.ndarray
) -> None:
    """Rows are numbered by falling density, so a set's root is its peak."""
    for link in range(len(denser)):
        first, second = find(parent, denser[link]), find(parent, sparser[link])
        if first != second and (
            min(sizes[first], sizes[second]) < least or density[sparser[link]] > _SADDLE * density[max(first, second)]
        ):
            sizes[union(parent, first, second)] = sizes[first] + sizes[second]
    for row in range(len(parent)):
        parent[row] = parent[parent[row]]
