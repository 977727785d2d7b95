import numpy as np
import pytest


@pytest.fixture(scope="session")
def blobs():
    """600 rows of 20 columns in four clusters of falling size, shuffled."""
    rng = np.random.default_rng(0)
    y = rng.permutation(np.repeat(np.arange(4), [210, 170, 130, 90]))
    X = (rng.normal(size=(600, 20)) + 12 * np.eye(20)[y]).astype(np.float32)
    X.flags.writeable = False
    return X, y
