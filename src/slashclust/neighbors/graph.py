"""TEMPORARY: moved to neighbors/lists.py, neighbors/dispatch.py and knn.py."""

from slashclust.distances import METRICS
from slashclust.neighbors.dispatch import open_space  # noqa: F401
from slashclust.neighbors.lists import copies_in_order, first_unlisted, for_input_rows  # noqa: F401

GREATEST_DISTANCE = {name: metric.greatest for name, metric in METRICS.items()}
