"""Whether data are worth clustering at all."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import eigsh

from slashclust.core.rows import scrambled
from slashclust.core.threads import map_chunks, using_threads
from slashclust.core.validate import as_seed, rows_per_chunk, whole_number
from slashclust.estimator import coordinates
from slashclust.neighbors import knn_graph
from slashclust.slash.embedding import fit_embedding
from slashclust.slash.frame import centred_sample
from slashclust.slash.linkage import are_prototypes
from slashclust.slash.points import collapse

_SAMPLE = 4000
_NEIGHBORS = 15
_MIXED_ROWS = 32
_MANY_DIMENSIONS = 10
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
        The class from the paper's one-bit test: "unclustered", or "singly", "majority", "weakly", "moderately" or
        "highly clustered".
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
        return (
            f"The data are {'clustered' if self.clustered else 'unclustered'}.\n"
            f"Neighbour test: bottleneck {self.bottleneck:.3g} and cliquishness {self.cliquishness:.3g},"
            f" where no structure gives about 1 and clusters {_CLUSTERED} or more.\n"
            f"One-bit cells: {self.large_cells} large, with {self.outlier_share:.0%} of the rows outside them"
            f" (class: {self.cell_class}). The verdict does not rest on these."
        )


def assess(
    X: Any, metric: str = "auto", *, outlier_size: int = 5, random_state: Any = 0, n_jobs: int | None = None
) -> Tendency:
    """Test for clustering tendency.

    The paper's test cuts each column at its median and counts the rows in each cell. It finds clusters in any data
    with few columns and none in most real data, so the verdict comes from a second test: the neighbour graph of up to
    4,000 distinct rows is compared with that of a Gaussian cloud with the same covariance.

    Parameters
    ----------
    X : array-like, sparse matrix or table of shape (n_rows, n_columns)
    metric : {"auto", "euclidean", "cosine", "correlation"}, default="auto"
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
    references = [_structure(_gaussian_like(sample, rng), seed) for _ in range(min(max(1000 // count, 1), 8))]
    mixing_time, triangles = _structure(sample, seed)
    usual_time, usual_triangles = map(max, zip(*references, strict=True))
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
