import numpy as np
import pytest
from scipy.spatial.distance import cdist


@pytest.fixture(scope="session")
def blobs():
    """Makes clusters that each fill a few dimensions of their own, as real ones do."""

    def make(count, dims, seed=0, spread=1.0, clusters=12, rank=6):
        rng = np.random.default_rng(seed)
        centres, bases = rng.normal(0, 4, (clusters, dims)), rng.normal(0, spread / rank**0.5, (clusters, rank, dims))
        labels, X = rng.integers(clusters, size=count), np.empty((count, dims))
        for label in range(clusters):
            X[labels == label] = centres[label] + rng.normal(size=((labels == label).sum(), rank)) @ bases[label]
        return X

    return make


@pytest.fixture(scope="session")
def recall():
    """The share of listed neighbours that are as near as the true k-th, over some of the rows."""

    def measure(X, indices, metric="euclidean", rows=slice(200)):
        rows = np.arange(len(X))[rows]
        distances = cdist(X[rows], X, metric)
        distances[np.arange(len(rows)), rows] = np.inf
        assert all(len(set(listed)) == indices.shape[1] for listed in indices[rows])
        reach = np.sort(distances, axis=1)[:, indices.shape[1] - 1, None]
        return (np.take_along_axis(distances, indices[rows], axis=1) <= reach * (1 + 1e-9)).mean()

    return measure
