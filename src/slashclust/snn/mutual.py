"""Neighbour lists in which copies of a row take up places, and the links between them.

The methods are defined on rows, copies included. Here the copies of a distinct row are numbered together, and the
first speaks for all. That is one way to break their ties, and gives equal rows equal labels.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from slashclust.core.labels import relabel
from slashclust.core.rows import DistinctRows
from slashclust.core.stored import LENGTHS, Expect, labels, stored
from slashclust.graph.shared import link_strengths, new_link_strengths
from slashclust.neighbors import Neighbors
from slashclust.neighbors.copies import for_input_rows


class MutualLinks(NamedTuple):
    """Each row's neighbours, as distinct rows, and the strength of its link to each; -1 where there is no link."""

    indices: np.ndarray
    strengths: np.ndarray


@stored("copy lists")
@dataclass(frozen=True)
class CopyLists:
    """The neighbour list of every copy. Only k + 1 copies of a row are kept: no list could hold more."""

    lists: np.ndarray  # (copies, k)
    starts: np.ndarray  # the first copy of each distinct row, then the number of copies
    reach: np.ndarray  # for each distinct row, the length to its last neighbour

    def check(self) -> None:
        expect = Expect(self)
        copies = len(expect.array("lists", "int32", (None, None), labels(len(self.lists))))
        expect.array("reach", "float32", (expect.starts("starts", copies, empty_parts=False),), LENGTHS)

    @classmethod
    def of(cls, found: Neighbors, counts: np.ndarray) -> CopyLists:
        count, k = found.indices.shape
        starts = np.append(0, np.cumsum(np.minimum(counts, k + 1)))
        lists, lengths = found
        if starts[-1] > count:
            capped = np.diff(starts)
            copies = DistinctRows(starts[:-1], np.repeat(np.arange(count, dtype=np.int32), capped), capped)
            lists, lengths = for_input_rows(copies, found, k)
            lengths = lengths[starts[:-1]]
        reach = lengths[:, -1].copy() if k else np.zeros(count, np.float32)
        short = np.flatnonzero(np.isinf(reach))
        reach[short] = np.nan_to_num(lengths[short], posinf=0).max(axis=1, initial=0)
        return cls(np.ascontiguousarray(lists), starts, reach)

    def links(self, weighted: bool) -> MutualLinks:
        """The links of the distinct rows."""
        strengths = link_strengths(self.lists, weighted)
        if len(self.lists) == len(self.reach):
            return MutualLinks(self.lists, strengths)
        firsts, owners = self.starts[:-1], np.repeat(np.arange(len(self.reach), dtype=np.int32), np.diff(self.starts))
        return MutualLinks(relabel(self.lists[firsts], owners), strengths[firsts])

    def links_of_new(self, found: Neighbors, weighted: bool) -> MutualLinks:
        """The links that new rows would have, each on its own. A fitted row would list one that is within its reach."""
        lists, lengths = list_copies(found, self.starts, self.lists.shape[1])
        indices = lists
        if len(self.lists) > len(self.reach):
            indices = (np.searchsorted(self.starts, lists, "right") - 1).astype(np.int32)
        strengths = new_link_strengths(lists, self.lists, weighted)
        strengths[lengths > self.reach[indices]] = -1
        return MutualLinks(indices, strengths)


def list_copies(found: Neighbors, starts: np.ndarray, k: int) -> Neighbors:
    """Replace each listed row by its copies, as far as `k` places go."""
    indices, lengths = found
    wanted = np.where(indices < 0, k, starts[indices + 1] - starts[indices])  # padding fills the rest of its list
    ends = np.cumsum(wanted, axis=1)
    begins = ends - wanted
    taken = np.clip(k - begins, 0, wanted).ravel()
    copies = np.repeat(np.where(indices < 0, -2 * k, starts[indices] - begins), taken).reshape(len(indices), k)
    copies = np.maximum(copies + np.arange(k), -1).astype(np.int32)
    return Neighbors(copies, np.repeat(lengths, taken).reshape(len(indices), k))
