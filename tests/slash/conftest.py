import warnings

import pytest

from slashclust import datasets
from slashclust.slash import NoGapWarning


@pytest.fixture(autouse=True)
def strict_warnings():
    """Data without a gap are routine here, but no arithmetic may overflow or divide by zero."""
    with warnings.catch_warnings():
        warnings.simplefilter("error", RuntimeWarning)
        warnings.simplefilter("ignore", NoGapWarning)
        yield


@pytest.fixture(scope="session")
def gaussians():
    X, y = datasets.make_gaussians(1500, 10, 50)
    X.flags.writeable = False
    return X, y
