"""Searching again wherever rows lie too close together for their codes to rank."""

from collections.abc import Callable

import numpy as np

from slashclust.core.topk import unpack
from slashclust.core.union_find import components
from slashclust.neighbors.dense.points import LONGEST, Points
from slashclust.neighbors.dense.scan import scan_all
from slashclust.neighbors.space import Neighbors


def sharpen(
    found: Neighbors,
    blurred: np.ndarray,
    points: Points,
    codes: np.ndarray,
    blur: np.ndarray,
    search: Callable[[np.ndarray, int, bool], Neighbors],
) -> None:
    """Replace the lists of the `blurred` rows, by searching each patch of them in a frame of its own.

    `blur` is each row's squared code distance within which ranks cannot be trusted. `search(rows, k, exact)` finds
    the neighbours within a patch.
    """
    k = found.indices.shape[1]
    for patch in _patches(np.flatnonzero(blurred), found.indices, codes, blur):
        is_stuck = len(patch) > 0.9 * len(blurred)  # its frame would be much the same, so only an exact search helps
        indices, lengths = search(points.subset(patch).values(), k, is_stuck)
        asking, lengths = blurred[patch], np.minimum(lengths, LONGEST)
        found.indices[patch[asking]], found.distances[patch[asking]] = patch[indices[asking]], lengths[asking]


def _patches(rows: np.ndarray, indices: np.ndarray, codes: np.ndarray, blur: np.ndarray) -> list[np.ndarray]:
    """These rows and those that they list, in groups that lie apart."""
    patch_of = components(len(codes), np.repeat(rows, indices.shape[1]), indices[rows].ravel())
    # A grid line through a tight group leaves parts that list only their own rows.
    leaders = rows[np.unique(patch_of[rows], return_index=True)[1]].astype(np.int32)
    others, squares = unpack(scan_all(codes[leaders], leaders, codes, leaders, 8))
    places, ranks = np.nonzero(squares < blur[leaders, None])
    patch_of = components(len(codes), patch_of[leaders[places]], patch_of[others[places, ranks]])[patch_of]
    members = np.flatnonzero(np.isin(patch_of, patch_of[leaders]))
    members = members[np.argsort(patch_of[members], kind="stable")]
    return np.split(members, np.flatnonzero(np.diff(patch_of[members])) + 1)
