"""SNN clustering."""

from math import ceil
from typing import Any, Self

import numpy as np

from slashclust.core.errors import InputError
from slashclust.core.labels import OUTLIER
from slashclust.core.progress import announce
from slashclust.core.threads import using_threads
from slashclust.core.validate import whole_number
from slashclust.neighbors import attach_outliers
from slashclust.snn.base import SharedNeighborClusterer, threshold
from slashclust.snn.grow import join_cores, numbered, strongest_core
from slashclust.snn.mutual import MutualLinks
from slashclust.snn.result import FittedLinks, SNNResult
from slashclust.snn.thresholds import (
    DENSITIES,
    Thresholds,
    choose_core,
    choose_eps,
    choose_noise,
    densities,
    greatest_strength,
    usual_share,
)
from slashclust.snn.trials import choose_eps_and_core


class SNN(SharedNeighborClusterer):
    """Shared-nearest-neighbour clustering, for clusters of any shape and density among noise.

    Two rows are linked if each is among the other's nearest neighbours, the more strongly the more neighbours they
    share. Dense rows are core. Strong links between core rows make the clusters. Any other row joins the core row
    that it has the strongest strong link to, the nearer if two tie, or else is noise. The defaults read `eps` and
    `min_samples` as R's ``sNNclust`` does; ``weighted=True, density="strength"`` is the form in the paper.

    Parameters
    ----------
    n_neighbors : int, optional
        The length k of each row's list, not counting itself. By default 40, or fewer for a small input. If a
        threshold is given, the default is 20, or more if the threshold needs it.
    eps : float, optional
        A link is strong if its strength is at least this, so a higher value is stricter.
    min_samples : int, optional
        A row is core if it and the rows that it has strong links to number at least this.
    weighted : bool, default=False
        If False, strength is one more than the number of shared neighbours. If True, it is the sum of
        (k + 1 - m)(k + 1 - n) over them, m and n being a neighbour's ranks in the two lists.
    density : {"strong_links", "links", "strength"}, default="strong_links"
        A row's number of strong links, its number of links, or their total strength.
    core_threshold : float, optional
        A row is core if its density is at least this. For strong links, it is ``min_samples - 1``.
    noise_threshold : float, optional
        A row whose density is below this is noise, whatever its links. For strong links the default is 0.
    candidates : Canopies, list of lists of int, or sparse matrix of shape (n_samples, n_samples), optional
        Seek each row's neighbours only in its canopies, among the rows in its list (-1 is padding), or among those
        stored in its row.
    metric : {"auto", "euclidean", "cosine", "correlation", "jaccard", "haversine", "precomputed"}, default="auto"
        "auto" is Jaccard for booleans, cosine for other sparse input, and Euclidean otherwise. "precomputed" takes a
        distance matrix, or a sparse graph of distances with or without each row itself. "haversine" takes latitude and
        longitude in degrees.
    exact : bool, default=False
        Find the true neighbours even where that takes quadratic time.
    random_state : int, RandomState or None, default=0
        Seeds the approximate search.
    n_jobs : int, optional
        Threads to use; None is all cores. The labels do not depend on it.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        From 0, largest cluster first; -1 for noise.
    complete_labels_ : ndarray of shape (n_samples,)
        The same, with each noise row given the cluster of the nearest clustered row.
    core_sample_indices_ : ndarray
    densities_ : ndarray of shape (n_samples,)
        A row does not count itself.
    n_clusters_ : int
    n_neighbors_, eps_, min_samples_, core_threshold_, noise_threshold_
        The values used. Those left out are chosen from the data. With fewer rows than `n_neighbors`, given ones are
        scaled down with it. `min_samples_` is None unless the density is "strong_links".

    Notes
    -----
    A setting that is left out is chosen so:

    - `n_neighbors`: fewer under 400 rows. Up to 100 rows, the lists end at a clear gap in distance, if most have one.
      With more, they are shortened, to 8 at least, if they would span gaps that short lists respect, as in a spiral.
    - `eps`: half of k at k = 40, and a smaller part of shorter lists. It is lower if under 40% of the links would be
      strong, or if too few rows would reach a given `min_samples`.
    - The core threshold: the density that 72% of the rows reach; for counts of links, from 0.15 k to 0.8 k.
    - `noise_threshold`: a quarter of the median density, unless the density is "strong_links".

    With neither `eps` nor a core threshold, stricter pairs are tried too. In three or more intrinsic dimensions, one is
    taken if it parts large clusters while cutting few neighbours apart; in about two, if its new borders lie in density
    valleys. Along a line, which one chance gap would cut, `eps` is 0.35 k. With nothing set and over 100 distinct rows,
    the usual number of copies of a row counts as one, so that repeating every row changes no label.

    References
    ----------
    L. Ertöz, M. Steinbach and V. Kumar, "Finding Clusters of Different Sizes, Shapes, and Densities in Noisy, High
    Dimensional Data", 2003.

    Examples
    --------
    >>> SNN(n_neighbors=2, eps=2, min_samples=3).fit_predict([[0], [1], [2], [50]]).tolist()
    [0, 0, 0, -1]
    """

    def __init__(
        self,
        n_neighbors: int | None = None,
        eps: float | None = None,
        min_samples: int | None = None,
        *,
        weighted: bool = False,
        density: str = "strong_links",
        core_threshold: float | None = None,
        noise_threshold: float | None = None,
        candidates: Any = None,
        metric: str = "auto",
        exact: bool = False,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.eps = eps
        self.min_samples = min_samples
        self.weighted = weighted
        self.density = density
        self.core_threshold = core_threshold
        self.noise_threshold = noise_threshold
        self.candidates = candidates
        self.metric = metric
        self.exact = exact
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        """Cluster the rows of `X`. `y` is ignored."""
        density, eps, core, noise = self._given_thresholds()
        with using_threads(self.n_jobs):
            X = self._read_training_data(X)
            space, found, lists, wanted = self._find_neighbors(X, 40, eps, None if density == "strength" else core)
            announce("Linking shared neighbours")
            links = lists.links(self.weighted)
            rule, values = self._settle(links, found.distances, wanted, density, eps, core, noise)

            announce("Growing clusters")
            is_core = values >= rule.core
            roots = join_cores(links, rule.eps, is_core)
            borders = np.where(values >= rule.noise, strongest_core(links, rule.eps, roots), OUTLIER)
            labels = numbered(np.where(is_core, roots, borders), space.rows.counts)
            complete = space.rows.spread(attach_outliers(space, labels, found.indices))
            # A new row adds to the density of the rows that it links to, just as a fitted border row did.
            nearly_core = values + (rule.eps if density == "strength" else 1) >= rule.core
            fitted = FittedLinks(space.index(), lists, rule, labels, np.where(nearly_core, labels, OUTLIER))
        inverse = space.rows.inverse
        cores = np.flatnonzero(np.append(is_core, False)[inverse])
        labels, values = space.rows.spread(labels), np.append(values, 0)[inverse]
        self._adopt(SNNResult(labels, complete, values, cores, self.n_neighbors_, fitted))
        return self

    def _adopt(self, result: SNNResult) -> None:
        self.result_, rule = result, result.links.rule
        self.labels_, self.complete_labels_ = result.labels, result.complete_labels
        self.n_clusters_, self.n_neighbors_ = int(result.labels.max()) + 1, result.n_neighbors
        self.densities_, self.core_sample_indices_ = result.densities, result.core_sample_indices
        self.eps_, self.core_threshold_, self.noise_threshold_ = rule.eps, rule.core, rule.noise
        self.min_samples_ = ceil(rule.core) + 1 if rule.density == "strong_links" else None

    def predict(self, X: Any) -> np.ndarray:
        """The cluster that each row would join as a border row, or -1. A fitted row gets its own label, in any batch.

        With ``metric="precomputed"``, `X` holds the distances from the new rows to the fitted ones.
        """
        with using_threads(self.n_jobs):
            X = self._read_new_data(X)
            return self.result_.links.predict(X)

    def _given_thresholds(self) -> tuple[str, float | None, float | None, float | None]:
        """The density, and the link, core and noise thresholds as far as they are given."""
        density = self.density
        if density not in DENSITIES:
            raise InputError(f"density must be strong_links, links or strength, not {density!r}")
        core, noise = (
            threshold("core_threshold", self.core_threshold),
            threshold("noise_threshold", self.noise_threshold),
        )
        if self.min_samples is not None:
            if core is not None or density != "strong_links":
                raise InputError("min_samples is the core threshold for strong links: give it or core_threshold")
            core = whole_number("min_samples", self.min_samples) - 1
        if core is not None and noise is not None and noise > core:
            raise InputError(f"noise_threshold is {noise:g}, above the density of a core row, {core:g}")
        return density, threshold("eps", self.eps), core, noise

    def _settle(
        self,
        links: MutualLinks,
        lengths: np.ndarray,
        wanted: int,
        density: str,
        eps: float | None,
        core: float | None,
        noise: float | None,
    ) -> tuple[Thresholds, np.ndarray]:
        """The whole rule, and the densities under it."""
        k = self.n_neighbors_
        densest, reachable = (
            n * greatest_strength(n, self.weighted) if density == "strength" else n for n in (wanted, k)
        )
        if core is not None and core > densest:
            name = "core_threshold" if self.min_samples is None else "min_samples"
            raise InputError(f"{name} is {getattr(self, name):g}, which no row can reach with {wanted} neighbours")
        if k < wanted:
            core, noise = (value and int(value * reachable / max(densest, 1)) for value in (core, noise))
        if eps is not None:
            eps = self._fitted_eps("eps", eps, wanted)
        elif core is None and density == "strong_links":
            eps, core = choose_eps_and_core(links, lengths, self.weighted)
        else:
            eps = choose_eps(
                links.strengths, self.weighted, usual_share(k), core if density == "strong_links" else None
            )
        values = densities(links.strengths, density, eps)
        if core is None:
            core = choose_core(values, density, k)
        core = max(core, noise or 0)
        if noise is None:
            noise = 0 if density == "strong_links" else choose_noise(values, core)
        return Thresholds(bool(self.weighted), density, eps, core, noise), values
