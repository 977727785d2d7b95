import logging

import dask
import numpy as np
import pytest
from distributed import Client, LocalCluster
from sklearn.datasets import make_blobs


@pytest.fixture(scope="session")
def cluster():
    """A scheduler and two worker processes, on loopback."""
    with LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        silence_logs=logging.CRITICAL,
    ) as started:
        yield started


@pytest.fixture
def client(cluster):
    with Client(cluster) as joined:
        yield joined


@pytest.fixture
def small_ranges():
    """Several ranges from a few thousand rows."""
    with dask.config.set({"slashclust.range-rows": 1500}):
        yield


@pytest.fixture(scope="session")
def blobs():
    """Clusters of which the largest must span ranges, and a few far rows of class -1."""
    X, y = make_blobs([2000, 900, 500, 300, 150, 60], n_features=20, random_state=0)
    far = np.random.default_rng(0).uniform(-40, 40, (6, 20))
    order = np.random.default_rng(1).permutation(len(X) + len(far))
    return np.vstack([X, far]).astype(np.float32)[order], np.append(y, [-1] * len(far))[order]
