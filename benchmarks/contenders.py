"""Our methods and the peers behind one signature each, at their usual settings. Peers are imported on first use."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from harness import Case
from sklearn.cluster import HDBSCAN, KMeans
from sklearn.neighbors import NearestNeighbors

import slashclust as sc

K = 15
METHODS = ("AutoCluster", "SLASH", "SNN", "JarvisPatrick")
LEAST_RECALL = 0.95  # a peer below this is not doing the same job


def fit(method: str, case: Case, **settings: Any) -> np.ndarray:
    return getattr(sc, method)(metric=case.metric, **settings).fit(case.X).labels_


def evoc(case: Case) -> np.ndarray:
    from evoc import EVoC

    return EVoC().fit_predict(case.X)  # unseeded, since a seed makes part of it serial


def fast_hdbscan(case: Case) -> np.ndarray:
    from fast_hdbscan import HDBSCAN

    return HDBSCAN(min_cluster_size=10, min_samples=10).fit_predict(case.X)


def sklearn_hdbscan(case: Case) -> np.ndarray:
    return HDBSCAN(min_cluster_size=10, copy=True).fit_predict(case.X)


def kmeans_told_k(case: Case) -> np.ndarray:
    return KMeans(len(np.unique(case.y[case.y >= 0])), random_state=0).fit_predict(case.X)


def clustering_peers(case: Case) -> dict[str, Callable[[Case], np.ndarray]]:
    """The peers that accept this input and finish it in minutes."""
    rows, columns = case.X.shape
    if not isinstance(case.X, np.ndarray):
        return {"KMeans, told k": kmeans_told_k}
    suitable = [
        ("EVoC", evoc, columns >= 4 and rows >= 100),
        ("fast_hdbscan", fast_hdbscan, columns < 20),
        ("sklearn HDBSCAN", sklearn_hdbscan, rows * rows * columns <= 3e9),
        ("KMeans, told k", kmeans_told_k, rows <= 100_000),
    ]
    return {name: peer for name, peer, suits in suitable if suits}


def _without_self(indices: np.ndarray) -> np.ndarray:
    is_self = indices == np.arange(len(indices))[:, None]
    return np.take_along_axis(indices, np.argsort(is_self, axis=1, kind="stable")[:, :K], axis=1)


def _peer_metric(case: Case) -> str:
    """Cosine sets have unit length, where the peers' Euclidean search ranks alike and is at least as quick."""
    return "euclidean" if isinstance(case.X, np.ndarray) else case.metric


def pynndescent_index(case: Case, **settings: Any) -> Any:
    from pynndescent import NNDescent

    return NNDescent(case.X, metric=_peer_metric(case), random_state=0, n_jobs=-1, **settings)


def pynndescent(case: Case) -> np.ndarray:
    return pynndescent_index(case, n_neighbors=K + 1).neighbor_graph[0]


def faiss_search(case: Case) -> Callable[[Case], np.ndarray]:
    """An inverted-file search, with its probe count tuned beforehand and off the clock."""
    import faiss

    def build() -> Any:
        index = faiss.index_factory(case.X.shape[1], f"IVF{min(int(len(case.X) ** 0.5), len(case.X) // 40)},Flat")
        index.train(case.X)
        index.add(case.X)
        return index

    tuned, recall = build(), recall_of(case)
    while tuned.nprobe < tuned.nlist and recall(tuned.search(case.X[:1000], K + 1)[1]) < 0.96:
        tuned.nprobe += 1 + tuned.nprobe // 4

    def search(case: Case) -> np.ndarray:
        return build().search(case.X, K + 1, params=faiss.SearchParametersIVF(nprobe=tuned.nprobe))[1]

    return search


def search_peers(case: Case) -> dict[str, Callable[[Case], np.ndarray]]:
    if not isinstance(case.X, np.ndarray):
        return {"pynndescent": pynndescent}
    return {"pynndescent": pynndescent, "faiss IVF": faiss_search(case)}


def recall_of(case: Case) -> Callable[[np.ndarray], float]:
    """Scores neighbour lists, with or without the row itself, on the first thousand rows. Ties count as found."""
    sample = case.X[:1000]

    @cache
    def truth() -> tuple[np.ndarray, np.ndarray]:
        distances, indices = NearestNeighbors(metric=_peer_metric(case)).fit(case.X).kneighbors(sample, 4 * K)
        return indices, distances <= distances[:, K : K + 1] * (1 + 1e-6)

    def recall(lists: np.ndarray) -> float:
        indices, is_near = truth()
        hits = _without_self(lists[: sample.shape[0]])[:, :, None] == indices[:, None, :]
        return float((hits & is_near[:, None, :]).any(axis=2).mean())

    return recall
