"""The steps that SNN and Jarvis-Patrick share: from the input to neighbour lists."""

from math import ceil
from numbers import Real
from typing import Any

import numpy as np

from slashclust.core.errors import InputError
from slashclust.core.progress import announce
from slashclust.core.validate import Matrix, as_seed, whole_number
from slashclust.distances import get_metric
from slashclust.estimator import Clusterer
from slashclust.footprint import require_room
from slashclust.neighbors import Neighbors, Space, open_space
from slashclust.neighbors.canopies import search_limited
from slashclust.neighbors.copies import for_input_rows
from slashclust.snn.list_length import choose_k, k_before_gap, k_within_pieces
from slashclust.snn.mutual import CopyLists
from slashclust.snn.thresholds import greatest_strength, quantile

_FEW_ROWS = 100


class SharedNeighborClusterer(Clusterer):
    """A clusterer on mutual links. Fitting sets `n_neighbors_`."""

    n_neighbors: int | None
    weighted: bool
    candidates: Any
    exact: bool
    random_state: Any

    def _find_neighbors(
        self, X: Matrix, most: int, eps: float | None, links: float | None
    ) -> tuple[Space, Neighbors, CopyLists, int]:
        """Search, with up to `most` neighbours by default, or with a number that suits the given thresholds.

        Also returns the number of neighbours that those thresholds are meant for, which a small input may lack.
        """
        require_room(X, self.metric_, "SNN", self._wanted(X.shape[0], most, eps, links))
        announce("Finding neighbours")
        space = open_space(X, self.metric_, as_seed(self.random_state))
        is_unset = self.n_neighbors is eps is links is None
        places = space.rows.counts  # that each distinct row takes up in a list
        if is_unset and len(places) > _FEW_ROWS and places.sum() > len(places):
            places = -(-places // int(quantile(places, 0.5)))  # or each list would hold little but copies
        count = int(places.sum())
        available = max(count - 1, 0)
        wanted = self._wanted(count, most, eps, links)
        if get_metric(self.metric_).is_precomputed and not isinstance(X, np.ndarray):
            wanted = self._limited_by_graph(X, wanted, available)
        self.n_neighbors_ = k = min(wanted, available)
        if k and self.candidates is not None:
            found = search_limited(space, k, self.candidates)
        else:
            found = space.search(max(k, 1), exact=self.exact)
        if is_unset and self.candidates is None and count > 2:
            if count <= _FEW_ROWS:
                k = k_before_gap(for_input_rows(space.rows, found, k).distances[space.rows.inverse >= 0])
            else:  # copies take up places in the lists
                k = min(k, k_within_pieces(found) * round(count / len(space.rows)))
            self.n_neighbors_ = wanted = k
        found = Neighbors(found.indices[:, :k], found.distances[:, :k])
        return space, found, CopyLists.of(found, places), wanted

    def _wanted(self, count: int, most: int, eps: float | None, links: float | None) -> int:
        if self.n_neighbors is not None:
            return whole_number("n_neighbors", self.n_neighbors)
        if eps is None and links is None:
            return choose_k(count, most)
        return max(choose_k(count, 20), ceil(1.25 * ((links or 0) + 1)), _k_for(eps or 0, self.weighted))

    def _limited_by_graph(self, graph: Any, wanted: int, available: int) -> int:
        entries = graph.tocoo()
        longest = int(np.bincount(entries.row[entries.row != entries.col], minlength=1).max())
        if longest >= min(wanted, available):
            return wanted
        if self.n_neighbors is not None:
            raise InputError(f"n_neighbors is {wanted}, but no row of the graph has more than {longest} neighbours")
        return max(longest, 1)

    def _fitted_eps(self, name: str, eps: float, wanted: int) -> float:
        """A link threshold meant for `wanted` neighbours, scaled down if the data have fewer."""
        greatest = greatest_strength(wanted, self.weighted)
        if eps > greatest:
            raise InputError(f"{name} is {eps:g}, but with {wanted} neighbours no link is stronger than {greatest}")
        if self.n_neighbors_ == wanted:
            return eps
        return int(eps * greatest_strength(self.n_neighbors_, self.weighted) / max(greatest, 1))


def threshold(name: str, value: Any) -> float | None:
    """Validate a threshold that may be left out."""
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if value is not None and not (is_number and 0 <= value < np.inf):
        raise InputError(f"{name} must be None or a number of at least 0, not {value!r}")
    return value


def _k_for(eps: float, weighted: bool) -> int:
    """About the list length at which `eps` is a middling strength."""
    return ceil((6 * eps) ** (1 / 3) if weighted else 1.6 * eps)
