import os
from pathlib import Path

import pytest

SHARED = Path(os.environ.get("SLASHCLUST_SHARED", Path(__file__).resolve().parents[2] / "shared"))


@pytest.fixture(scope="session")
def shared():
    """The folder of outside data, which is not part of the project."""
    if not (SHARED / "data").is_dir():
        pytest.skip("the outside data are absent")
    return SHARED
