"""`layout`: where each row goes."""

from typing import Any

import numpy as np

from slashclust.core.errors import InputError
from slashclust.core.progress import announce
from slashclust.core.threads import using_threads
from slashclust.core.validate import Matrix, as_seed
from slashclust.distances import METRICS, Haversine, Metric, get_metric
from slashclust.footprint import require_room
from slashclust.inputs import as_table, is_table, read_training
from slashclust.neighbors import open_space
from slashclust.projection.components import principal_components
from slashclust.projection.forces import spread

NEIGHBORS = 15

type Lists = tuple[np.ndarray, np.ndarray]  # each row's distinct row, or -1; and each distinct row's neighbours


def layout(
    X: Any, metric: str = "auto", *, model: Any = None, random_state: Any = 0, n_jobs: int | None = None
) -> np.ndarray:
    """Place every row on a map, near its neighbours. No labels are used, so clusters get no gaps that the data lack.

    As with UMAP, the sizes of islands and the distances between them mean little. The result does not depend on the
    order of the rows or on the number of threads, and equal rows share a position.

    Parameters
    ----------
    X : array-like, sparse matrix or data frame of shape (n_samples, n_features)
    metric : str, default="auto"
        As for `AutoCluster`.
    model : fitted clusterer, optional
        A model fitted on `X`. Its metric is used, and an `AutoCluster`'s neighbours save a second search.
    random_state : int, RandomState or None, default=0
    n_jobs : int or None, default=None
        Threads to use; None is all cores.

    Returns
    -------
    ndarray of float32, shape (n_samples, 2)
        Rows of two Euclidean coordinates are returned as they are. Places are returned as longitude and latitude, and
        the longitudes run past 180 if there is an emptier meridian to cut the globe at. Rows that the metric cannot
        measure, such as all-zero rows under cosine, share the lower left corner.

    Examples
    --------
    >>> layout(np.random.default_rng(0).normal(size=(100, 10))).shape
    (100, 2)
    """
    if model is not None and not hasattr(model, "labels_"):
        raise InputError("model must be a fitted clusterer")
    with using_threads(n_jobs):
        metric = metric_of(model) if metric == "auto" else metric
        matrix, schema = read_training(X, metric)
        if model is not None and len(model.labels_) != matrix.shape[0]:
            raise InputError(f"the model was fitted on {len(model.labels_):,} rows, but X has {matrix.shape[0]:,}")
        if is_table(X) and is_just_a_place(schema.columns):
            return flat_earth(as_table(X, metric).values[list(place_columns(schema.columns))].to_numpy())
        lists = lists_of(model) if metric in (metric_of(model), getattr(model, "metric_", None)) else None
        return positions_of(matrix, get_metric(schema.metric), lists, random_state)


def place_columns(columns: Any) -> tuple[str, ...]:
    """The names of a table's first latitude and longitude, or none."""
    return next(iter(columns.coordinates.places), ()) if hasattr(columns, "coordinates") else ()


def is_just_a_place(columns: Any) -> bool:
    """Whether a table's only features are a latitude and a longitude."""
    return bool(place_columns(columns)) and len(columns.features) == 2


def metric_of(model: Any) -> str:
    """The model's metric, or "auto" for labels and for another library's model with a metric that is not among ours."""
    metric = getattr(model, "metric", None) if hasattr(model, "labels_") else None
    return metric if isinstance(metric, str) and metric in METRICS else "auto"


def lists_of(model: Any) -> Lists | None:
    """The neighbours that a fit found, if it kept them."""
    return model.neighbor_lists() if hasattr(model, "neighbor_lists") else None


def positions_of(X: Matrix, metric: Metric, lists: Lists | None = None, random_state: Any = 0) -> np.ndarray:
    """`layout`, for a validated matrix."""
    if X.shape[1] <= 2 and metric.is_euclidean:
        plane = np.zeros((X.shape[0], 2))
        plane[:, : X.shape[1]] = X if isinstance(X, np.ndarray) else X.toarray()
        return flat_earth(plane) if isinstance(metric, Haversine) else _in_single_precision(plane)
    announce("Drawing the map")
    seed = as_seed(random_state)
    inverse, neighbors = lists or _search(X, metric, seed)
    measured = np.flatnonzero(inverse >= 0)
    sources = np.empty(len(neighbors), np.intp)
    sources[inverse[measured]] = measured
    positions = np.zeros((len(sources) + 1, 2), np.float32)  # the last is for rows that have no distance
    if len(sources) > 1:
        random = np.random.default_rng(seed)
        start = np.zeros((len(sources), 2))
        components = principal_components(X, metric, 2, sources)
        start[:, : components.shape[1]] = components - np.median(components, axis=0)
        # A few far rows must neither shrink the start nor begin too far out to come back.
        start = np.arcsinh(start / (np.quantile(np.abs(start), 0.7) or 1)).clip(-4, 4)
        positions[:-1] = spread(neighbors[:, :NEIGHBORS], start + random.normal(0, 0.01, start.shape), random)
    positions[-1] = positions[: max(1, len(sources))].min(axis=0) - 1
    return positions[inverse]


def _search(X: Matrix, metric: Metric, seed: int) -> Lists:
    require_room(X, metric.name, "knn_graph", NEIGHBORS)
    space = open_space(X, metric.name, seed)
    if len(space.rows) < 2:
        return space.rows.inverse, np.empty((len(space.rows), 0), np.int32)
    return space.rows.inverse, space.search(min(NEIGHBORS, len(space.rows) - 1), rough=True).indices


def _in_single_precision(plane: np.ndarray) -> np.ndarray:
    """The same shape: moved and scaled only if float32 would lose it, as it would for nearby timestamps."""
    largest, extent = np.abs(plane).max(), np.ptp(plane / 2, axis=0).max()
    if not (1e-30 < largest < 1e30 and extent > 1e-4 * largest):
        plane = (plane / 2 - plane.min(axis=0) / 2) / (extent or 1)
    return plane.astype(np.float32)


def flat_earth(places: np.ndarray) -> np.ndarray:
    """Longitude and latitude from latitude and longitude, with the globe cut where it is emptiest."""
    north, east = places.astype(float).T
    known = np.isfinite(north + east)
    counts = np.bincount(((east[known] + 180) % 360 // 10).astype(int) % 36, minlength=36)
    crowding = counts + np.roll(counts, 1)  # about each tenth meridian, eastwards from the date line
    occupied = np.flatnonzero(counts)
    if crowding.min() == 0 and len(occupied):  # the widest empty stretch
        west = 10 * occupied[np.argmax((occupied - np.roll(occupied, 1) - 1) % 36)] - 180
    else:
        west = 10 * np.argmin(crowding) - 180
    flat = np.column_stack([(east - west) % 360 + west, north])
    flat[~known] = flat[known].min(axis=0) - 0.05 * np.ptp(flat[known], axis=0) if known.any() else 0
    return flat.astype(np.float32)
