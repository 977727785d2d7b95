"""Finding the groups that come within the linkage distance of each other."""

from dataclasses import dataclass, replace

import numpy as np

from slashclust.core.union_find import components
from slashclust.slash.curves import turned_orders
from slashclust.slash.density import window_neighbours
from slashclust.slash.framed import FramedRows, pair_lengths
from slashclust.slash.stretches import Stretches, cut_stretches

_WINDOW = 48


@dataclass(frozen=True)
class Prober:
    """Each `join` method gives, for each group, the lowest group that it is joined to."""

    points: FramedRows
    stretches: Stretches
    radii: np.ndarray  # of the stretches, in the frame
    limit: float
    frame_limit: float

    def join_in_rounds(self, n_probes: int) -> np.ndarray:
        """Probe from each stretch to the nearest of other groups, and again from every group that grew."""
        roots, active = np.arange(self.stretches.labels.max() + 1), np.arange(len(self.stretches))
        while len(active):
            current = replace(self.stretches, labels=roots[self.stretches.labels])
            near = current.nearest(current.centres[active], n_probes, current.labels[active])
            joined = current.labels[self._touching(active, near)]
            merged = components(len(roots), *joined)
            roots = merged[roots]
            active = np.flatnonzero(np.isin(roots[self.stretches.labels], merged[joined[0]]))
        return roots

    def join_nearby(self, n_probes: int, seed: int) -> np.ndarray:
        """In linear time: probe between stretches whose centres lie close along a few curves."""
        centres, labels = self.stretches.centres, self.stretches.labels
        near = window_neighbours(centres, turned_orders(centres, seed), _WINDOW, min(2 * n_probes, _WINDOW))[0]
        near = np.where(labels[near] == labels[:, None], -1, near)
        return components(labels.max() + 1, *labels[self._touching(np.arange(len(labels)), near)])

    def join_exactly(self, roots: np.ndarray) -> np.ndarray:
        """Compare all points of every two stretches that are not yet joined and that the bound cannot rule out."""
        X, in_data = self.points.X, replace(self.stretches, members=self.points.rows[self.stretches.members])
        for stretch, rows in enumerate(np.split(in_data.members, in_data.starts[1:-1])):
            labels = roots[in_data.labels]
            others = stretch + np.flatnonzero(labels[stretch:] != labels[stretch])
            others = others[self._may_touch(np.full(len(others), stretch), others)]
            rows, others = np.tile(rows, len(others)), np.repeat(others, len(rows))
            closest = in_data.closest_members(X, rows, X, others)
            touched = labels[others[pair_lengths(X, rows, X, closest) <= self.limit]]
            roots = components(len(roots), np.full(len(touched), labels[stretch]), touched)[roots]
        return roots

    def _may_touch(self, firsts: np.ndarray, seconds: np.ndarray) -> np.ndarray:
        """The triangle inequality, with the two centres as reference points."""
        apart = pair_lengths(self.stretches.centres, firsts, self.stretches.centres, seconds)
        return apart <= self.radii[firsts] + self.radii[seconds] + self.frame_limit

    def _touching(self, owners: np.ndarray, near: np.ndarray) -> np.ndarray:
        """The pairs, of a stretch and one `near` it, in which stepping to and fro finds two points within the limit."""
        pairs = np.array([np.repeat(owners, near.shape[1]), near.ravel()])[:, near.ravel() >= 0]
        firsts, seconds = pairs = pairs[:, self._may_touch(*pairs)]
        places, closest = self.points.coordinates, self.stretches.closest_members
        there = closest(self.stretches.centres, firsts, places, seconds)
        here = closest(places, there, places, firsts)
        return pairs[:, self.points.lengths(here, closest(places, here, places, seconds)) <= self.limit]


def prober_of(points: FramedRows, order: np.ndarray, labels: np.ndarray, limit: float) -> Prober:
    frame_limit = limit * points.frame.scale * (1 + 1e-4)  # with room for the frame's rounding
    stretches = cut_stretches(points.coordinates, order, labels, np.full(labels.max() + 1, frame_limit))
    spans = pair_lengths(points.coordinates, stretches.members, stretches.centres, stretches.owners())
    return Prober(points, stretches, np.maximum.reduceat(spans, stretches.starts[:-1]), limit, frame_limit)
