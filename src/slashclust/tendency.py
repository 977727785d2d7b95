"""Whether data are worth clustering at all."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import eigsh
from scipy.special import expit

from slashclust.core.rows import scrambled
from slashclust.core.threads import map_chunks, using_threads
from slashclust.core.validate import as_seed, rows_per_chunk, whole_number
from slashclust.inputs import coordinates
from slashclust.knn import knn_graph
from slashclust.slash.embedding import fit_embedding
from slashclust.slash.framed import collapse
from slashclust.slash.gaps import are_prototypes
from slashclust.slash.principal import centred_sample

_SAMPLE = 4000
_NEIGHBORS = 15
_MIXED_ROWS = 32
_MANY_DIMENSIONS = 10
_LONG_TAIL = 4.5
_KNOTS = 17
_MOST_SHARE = 2 / 3
_CLUSTERED = 2.5  # how many times more structure than the reference's it takes


@dataclass(frozen=True)
class Tendency:
    """The result of `assess`. Print it for a short report.

    Attributes
    ----------
    clustered : bool
        The verdict, from the neighbour test: whether `bottleneck` or `cliquishness` is at least 2.5.
    bottleneck : float
        How many times longer a random walk on the neighbour graph takes to mix than on the reference's.
        Infinite if the graph falls into pieces, or the data are many copies of a few rows.
    cliquishness : float
        How many times more triangles of mutual neighbours there are than in the reference.
    cell_class : str
        The class from the paper's one-bit test: "unclustered" if 95% of the rows are outside large cells; else
        "singly clustered" if there is one large cell; "majority clustered" if the largest holds over two thirds of the
        rows in large cells; or "weakly", "moderately" or "highly clustered" if over two thirds, over one third or fewer
        of the rows are outside.
    large_cells : int
        The one-bit cells that hold at least `outlier_size` rows. It is no estimate of the number of clusters.
    outlier_share : float
        The share of rows in the other cells.
    """

    clustered: bool
    bottleneck: float
    cliquishness: float
    cell_class: str
    large_cells: int
    outlier_share: float

    def __str__(self) -> str:
        cells = f"{self.large_cells} large, with {self.outlier_share:.0%} of the rows outside them"
        return (
            f"The data are {'clustered' if self.clustered else 'unclustered'}.\n"
            f"Neighbour test: bottleneck {self.bottleneck:.3g} and cliquishness {self.cliquishness:.3g},"
            f" where no structure gives about 1 and clusters {_CLUSTERED} or more.\n"
            f"One-bit cells, on which the verdict does not rest: {cells}."
        )


def assess(
    X: Any, metric: str = "auto", *, outlier_size: int = 5, random_state: Any = 0, n_jobs: int | None = None
) -> Tendency:
    """Test for clustering tendency.

    The paper's test cuts each column at its median and counts the rows in each cell. It finds clusters in any data
    with few columns and none in most real data, so the verdict comes from a second test: the neighbour graph of up to
    4,000 distinct rows is compared with that of a Gaussian cloud with the same covariance, and with one that also
    has any long tails.

    Parameters
    ----------
    X : array-like, sparse matrix or table of shape (n_rows, n_columns)
    metric : {"auto", "euclidean", "cosine", "correlation", "haversine"}, default="auto"
        "auto" is cosine for sparse data and Euclidean otherwise.
    outlier_size : int, default=5
        The fewest rows in a large one-bit cell.
    random_state : int, RandomState or None, default=0
    n_jobs : int, optional
        The number of threads; all cores by default.

    Returns
    -------
    Tendency
    """
    outlier_size, seed = whole_number("outlier_size", outlier_size), as_seed(random_state)
    with using_threads(n_jobs):
        matrix = coordinates(X, metric)
        rows, usable = fit_embedding(matrix, metric).apply(matrix)
        distinct = collapse(rows, usable)
        if not len(distinct):
            return Tendency(False, 1.0, 1.0, "unclustered", 0, 1.0)
        sample = centred_sample(rows, distinct.source[:_SAMPLE])[-1]
        cells = _cell_sizes(rows, distinct.source, distinct.counts)
        if are_prototypes(rows, distinct.source, distinct.counts, outlier_size):
            bottleneck, cliquishness = np.inf, 1.0
        else:
            bottleneck, cliquishness = _against_reference(sample, seed)
    large = cells[cells >= outlier_size]
    outlier_share = float(1 - large.sum() / cells.sum())
    clustered = max(bottleneck, cliquishness) >= _CLUSTERED
    return Tendency(clustered, bottleneck, cliquishness, _cell_class(large, outlier_share), len(large), outlier_share)


def _cell_sizes(X: np.ndarray, rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The rows in each occupied one-bit cell. A Hilbert key would only rename the cells, so a hash serves."""
    medians = np.median(X[rows[:1001]].astype(float), axis=0)

    def name_cells(start: int, stop: int) -> np.ndarray:
        bits = np.packbits(X[rows[start:stop]] > medians, axis=1)
        return bits @ scrambled(np.arange(1, bits.shape[1] + 1))

    names = np.concatenate(map_chunks(name_cells, len(rows), rows_per_chunk(X)))
    return np.bincount(np.unique(names, return_inverse=True)[1], weights)


def _cell_class(large: np.ndarray, outlier_share: float) -> str:
    if outlier_share >= 0.95:
        return "unclustered"
    if len(large) == 1:
        return "singly clustered"
    if large.max() > _MOST_SHARE * large.sum():
        return "majority clustered"
    if outlier_share > _MOST_SHARE:
        return "weakly clustered"
    return "moderately clustered" if outlier_share > 1 - _MOST_SHARE else "highly clustered"


def _against_reference(sample: np.ndarray, seed: int) -> tuple[float, float]:
    """The bottleneck and the cliquishness. Small samples vary, so they must beat several references."""
    count = len(sample)
    if count < 8:
        return 1.0, 1.0
    rng = np.random.default_rng(seed)
    clouds = [_gaussian_like(sample, rng) for _ in range(min(max(1000 // count, 1), 8))]
    if (is_skewed := _has_long_tail(sample)).any():
        clouds += [_with_tails(cloud, sample, is_skewed) for cloud in clouds]
    mixing_time, triangles = _structure(sample, seed)
    usual_time, usual_triangles = map(max, zip(*(_structure(cloud, seed) for cloud in clouds), strict=True))
    return 1.0 if usual_time == np.inf else mixing_time / usual_time, triangles / usual_triangles


def _gaussian_like(sample: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Rows with the sample's covariance and nothing else of it: each is a random mixture of several of its rows."""
    count = len(sample)
    weights = rng.standard_normal((count, _MIXED_ROWS), np.float32)
    weights /= np.linalg.norm(weights, axis=1, keepdims=True)
    starts = np.arange(count + 1) * _MIXED_ROWS
    rows = sp.csr_array((weights.ravel(), rng.integers(count, size=weights.size), starts), (count, count)) @ sample
    lengths = np.linalg.norm(rows, axis=1, keepdims=True).clip(min=1e-30)
    directions = rows / lengths
    # In many dimensions the spread of the rows' lengths decides which become hubs, and says nothing of clusters.
    if np.mean((directions[:100] @ directions[-100:].T) ** 2) < 1 / _MANY_DIMENSIONS:
        return directions * np.linalg.norm(sample, axis=1, keepdims=True)
    return rows


def _has_long_tail(sample: np.ndarray) -> np.ndarray:
    """For each column, whether its kurtosis is well above a Gaussian's 3."""
    squares = np.square(sample, dtype=float)
    return np.square(squares).mean(axis=0) > _LONG_TAIL * squares.mean(axis=0) ** 2


def _with_tails(cloud: np.ndarray, sample: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """The cloud with some columns spread as the sample's are, but about a single peak.

    A long tail makes an arm that a walk is slow to leave, though it holds no cluster.
    """
    count, values = len(sample), np.sort(sample[:, columns], axis=0).astype(float)
    knots = np.unique(np.rint((count - 1) * expit(np.linspace(-1, 1, _KNOTS) * np.log(2 * count))).astype(int))
    slopes = np.diff(values[knots], axis=0) / np.diff(knots)[:, None]
    is_above = np.arange(len(slopes))[:, None] >= slopes.argmin(axis=0)
    slopes = np.maximum.accumulate(slopes * is_above) + np.maximum.accumulate((slopes * ~is_above)[::-1])[::-1]
    spread = np.cumsum(np.repeat(slopes, np.diff(knots), axis=0), axis=0)
    spread = np.vstack([np.zeros(spread.shape[1]), spread])
    shaped = np.empty_like(spread)
    np.put_along_axis(shaped, cloud[:, columns].argsort(axis=0), spread * values.std(axis=0) / spread.std(axis=0), 0)
    cloud = cloud.copy()
    cloud[:, columns] = shaped
    return cloud


def _structure(rows: np.ndarray, seed: int) -> tuple[float, float]:
    """A neighbour graph's mixing time, and its triangles of mutual neighbours for each row."""
    count = len(rows)
    k = min(_NEIGHBORS, max(3, count // 4))
    neighbours = knn_graph(rows, k, "euclidean", random_state=seed)[0]
    links = sp.csr_array((np.ones(count * k), neighbours.ravel(), np.arange(count + 1) * k), (count, count))
    mutual = links.multiply(links.T)
    triangles = (mutual @ mutual).multiply(mutual).sum() / count
    return _mixing_time(links + links.T, seed), 1 + float(triangles)  # the 1 keeps a few chance triangles from counting


def _mixing_time(graph: sp.csr_array, seed: int) -> float:
    """One over the spectral gap of a random walk."""
    if connected_components(graph, directed=False)[0] > 1:
        return np.inf
    scaling = sp.diags_array(graph.sum(axis=1) ** -0.5)
    start = np.random.default_rng(seed).random(graph.shape[0])
    count = min(64, graph.shape[0])
    values = eigsh(scaling @ graph @ scaling, 2, which="LA", v0=start, ncv=count, tol=1e-6, return_eigenvectors=False)
    return float(1 / (1 - values.min()))
