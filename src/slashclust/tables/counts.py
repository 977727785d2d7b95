"""Single cells: which matrix of an AnnData is clustered, and raw counts as principal components."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from slashclust.core.errors import InputError
from slashclust.core.progress import announce
from slashclust.core.stored import FINITE, NOT_NEGATIVE, POSITIVE, Expect, stored
from slashclust.core.threads import map_chunks, using_threads
from slashclust.core.validate import Matrix, as_matrix
from slashclust.distances import METRICS, get_metric

FEW_GENES = 50  # up to here scanpy uses X itself, and past it the principal components
_EMBEDDINGS = ("X_pca", "pca", "X_scVI", "X_emb")
_PLAIN_SETTINGS = {"n_neighbors", "method", "random_state", "metric", "use_rep", "layer", "n_pcs"}
_VARIABLE_GENES, _COMPONENTS = 5000, 30  # more genes find rare types, and more components only noise
_MEAN_BINS = 20
_CLIP = 10  # standard deviations
_FEWEST_CELLS = 3  # that a variable gene is seen in
_SAMPLE = 50_000  # cells that the components are fitted on
_LEAST_OVERLAP = 0.5  # of the variable genes, that new cells must have


class Choice(NamedTuple):
    """The matrix of an AnnData that is clustered."""

    name: str  # "X", or a key of obsm, layers or obsp
    matrix: Any
    metric: str  # "precomputed" for a graph, whose entries are then distances
    genes: list[str] | None  # if the matrix has a column for each
    note: str
    n_pcs: int | None = None  # if only so many of its columns are taken


def choose_matrix(adata: Any, wanted: str | None = None, neighbors_key: str | None = None) -> Choice:
    """The matrix that is `wanted`. Or else the cells as `scanpy.pp.neighbors` saw them, their components, or X.

    A stored graph that cannot be made again from a matrix at hand is clustered itself.
    """
    if wanted is not None:
        return _named(adata, wanted)
    usual = next((name for name in _EMBEDDINGS if name in adata.obsm), "X")
    if neighbors_key is None and "neighbors" not in adata.uns:
        return _named(adata, usual)
    graph = look_up(adata.uns, "uns", neighbors_key or "neighbors")
    settings = graph.get("params", {})
    metric, n_pcs = settings.get("metric"), settings.get("n_pcs")
    uses_genes = n_pcs == 0 or (adata.n_vars <= FEW_GENES and adata.X is not None)
    name = settings.get("use_rep") or settings.get("layer") or ("X" if uses_genes else usual)
    is_plain = metric in METRICS and metric != "precomputed" and set(settings) <= _PLAIN_SETTINGS
    key = graph.get("connectivities_key", "connectivities")
    if is_plain and name in _matrix_names(adata):
        choice = _named(adata, name)._replace(metric=metric)
        if n_pcs and choice.genes is None:
            choice = choice._replace(matrix=choice.matrix[:, : int(n_pcs)], n_pcs=int(n_pcs))
        distances = graph.get("distances_key", "distances")
        if key not in adata.obsp or distances not in adata.obsp or _gives(choice, adata.obsp[distances]):
            return choice
    if key not in adata.obsp and neighbors_key is None:  # the graph was dropped
        return _named(adata, usual)
    distances = as_distances(look_up(adata.obsp, "obsp", key))
    return Choice(key, distances, "precomputed", None, f"clustering the stored graph, {key} (see --array)")


def look_up(mapping: Mapping[str, Any], place: str, key: str) -> Any:
    if key not in mapping:
        raise InputError(f"adata.{place} has no {key!r}, only {list(mapping)}")
    return mapping[key]


def as_distances(connectivities: Any) -> sp.csr_array:
    """Distances that keep the order of a graph's connectivities. None is 0, which would mark a copy."""
    graph = sp.csr_array(as_matrix(_in_memory(connectivities)), dtype=float)
    if graph.shape[0] != graph.shape[1] or graph.data.min(initial=0) < 0:
        raise InputError("the graph must have a row and column for each of the cells, and no negative")
    graph = sp.csr_array(graph - sp.diags_array(graph.diagonal()))
    graph.eliminate_zeros()
    graph.data = 2 - graph.data / graph.data.max(initial=0)
    return graph


def _matrix_names(adata: Any) -> list[str]:
    return [*adata.obsm, *filter(None, adata.layers), *([] if adata.X is None else ["X"])]


def _named(adata: Any, name: str) -> Choice:
    if name not in (names := _matrix_names(adata)):
        held = ", ".join(map(repr, names)) or "none"
        raise InputError(f"adata.obsm has no {name!r}: name the matrix with --array or use_rep; there is {held}")
    has_genes = name == "X" or name not in adata.obsm
    matrix = _in_memory(adata.X if name == "X" else adata.layers[name] if has_genes else adata.obsm[name])
    genes = list(map(str, adata.var_names)) if has_genes else None
    return Choice(name, matrix, "auto", genes, f"clustering {name} (see --array)")


def _in_memory(matrix: Any) -> Any:
    """A backed sparse matrix as a SciPy one, and a frame as an array."""
    return matrix.to_memory() if hasattr(matrix, "to_memory") else getattr(matrix, "to_numpy", lambda: matrix)()


def _gives(choice: Choice, distances: Any) -> bool:
    """Whether the first cells' stored distances are this matrix's: scanpy does not record a graph that it is given."""
    stored_rows = sp.coo_array(distances[:8])
    pairs = np.flatnonzero(stored_rows.data)[:256]
    if not len(pairs):
        return True
    cells, places = np.unique([stored_rows.row[pairs], stored_rows.col[pairs]], return_inverse=True)
    metric = get_metric(choice.metric)
    if metric.on_sets:
        return True
    points = metric.to_euclidean(as_matrix(choice.matrix[cells])).astype(float)
    found = metric.distances(np.linalg.norm(points[places[0]] - points[places[1]], axis=1))
    return bool(np.isclose(found, stored_rows.data[pairs], rtol=0.01).mean() >= 0.9)


def are_counts(matrix: Any) -> bool:
    """Whether a matrix of cells by genes holds raw counts: whole numbers, none negative, of more than a few genes."""
    if matrix.shape[1] <= FEW_GENES or matrix.dtype.kind not in "iuf":
        return False
    values = matrix.tocsr().data if sp.issparse(matrix) else np.asarray(matrix)
    step = max(1, len(values) * 2**20 // max(1, values.size))
    pieces = (values[start : start + step] for start in range(0, len(values), step))
    return all((piece == np.abs(np.rint(piece))).all() for piece in pieces) and bool(values.max(initial=0) > 1)


def log_normalised(counts: Any, depth: float | None = None) -> sp.csr_array:
    """log(1 + count), with each cell first brought to `depth` counts: by default, the median."""
    result = sp.csr_array(as_matrix(counts), dtype=np.float32, copy=True)
    if result.data.min(initial=0) < 0:
        raise InputError("counts cannot be negative")
    totals = result.sum(axis=1, dtype=float)
    result.data *= np.repeat((depth or _usual_depth(totals)) / np.maximum(totals, 1e-30), np.diff(result.indptr))
    np.log1p(result.data, out=result.data)
    return result


def _usual_depth(totals: np.ndarray) -> float:
    return float(np.median(totals[totals > 0])) if totals.any() else 1.0


@stored("count model")
@dataclass(frozen=True)
class CountModel:
    """The steps from counts to components, as they were fitted."""

    genes: tuple[str, ...]  # the variable ones, with repeated names numbered
    places: np.ndarray  # of those among the fitted columns
    gene_count: int
    depth: float
    ceilings: np.ndarray  # of each gene's log count
    loadings: np.ndarray  # (genes, components), of log counts
    centre: np.ndarray

    @property
    def width(self) -> int:
        return len(self.centre)

    def transform(self, cells: Any, genes: Sequence[str] | None = None) -> np.ndarray:
        """The components of an AnnData, a `Counts` or a matrix of counts. A gene that they lack counts as 0."""
        if hasattr(cells, "var_names"):
            cells, genes = _in_memory(cells.X), cells.var_names
        elif isinstance(cells, Counts):
            cells, genes = cells.counts, cells.genes
        counts = as_matrix(cells)
        values = counts if isinstance(counts, np.ndarray) else counts.data
        if (values != np.rint(values)).any():
            raise InputError("the model was fitted on raw counts, but these are not whole numbers")
        return self._project(counts, self._columns(counts.shape[1], genes))

    def _columns(self, width: int, genes: Sequence[str] | None) -> np.ndarray:
        """Each variable gene's column in new cells, or -1."""
        if genes is None or not self.genes:
            if width != self.gene_count:
                raise InputError(f"these cells have {width} genes, but the model was fitted on {self.gene_count}")
            return self.places
        theirs = {gene: column for column, gene in enumerate(_numbered(genes))}
        columns = np.array([theirs.get(gene, -1) for gene in self.genes])
        if (columns >= 0).mean() < _LEAST_OVERLAP:
            raise InputError(
                f"these cells have only {(columns >= 0).sum()} of the model's {len(columns)} variable genes; "
                f"they lack {self.genes[columns.argmin()]!r}, for one"
            )
        return columns

    def _project(self, counts: Matrix, columns: np.ndarray) -> np.ndarray:
        known = columns >= 0
        columns, ceilings, loadings = columns[known], self.ceilings[known], self.loadings[known]

        def project(start: int, stop: int) -> np.ndarray:
            logs = log_normalised(counts[start:stop], self.depth)[:, columns]
            logs.sort_indices()
            np.minimum(logs.data, ceilings[logs.indices], out=logs.data)
            return logs @ loadings - self.centre

        return np.concatenate(map_chunks(project, counts.shape[0], 2048))

    def check(self) -> None:
        expect = Expect(self)
        count = len(expect.array("places", "int64", (None,), (0, self.gene_count - 1)))
        expect.that(count and len(self.genes) in (0, count), "genes", "has another length")
        expect.number("depth", POSITIVE)
        expect.array("ceilings", "float32", (count,), NOT_NEGATIVE)
        expect.array("loadings", "float32", (count, len(expect.array("centre", "float32", (None,), FINITE))), FINITE)


def _numbered(genes: Sequence[str]) -> list[str]:
    """Names made distinct as AnnData's `var_names_make_unique` does."""
    seen: dict[str, int] = {}
    names = []
    for gene in map(str, genes):
        seen[gene] = seen.get(gene, -1) + 1
        names.append(f"{gene}-{seen[gene]}" if seen[gene] else gene)
    return names


class Counts:
    """Raw counts of cells by genes, as principal components. Any clusterer's `fit` takes one.

    The steps are those of scanpy's `normalize_total`, `log1p`, `highly_variable_genes` (5,000), `scale` (clipped at
    10) and `pca` (30). A fitted model repeats them in `predict`.

    Parameters
    ----------
    counts : array or sparse matrix of shape (n_cells, n_genes)
    genes : list of str, optional
        With names, later cells may have their genes in another order, and lack some.

    Attributes
    ----------
    matrix : ndarray of shape (n_cells, n_components)
    model : CountModel
    note : str
        What was done, in a line.
    """

    def __init__(self, counts: Any, genes: Sequence[str] | None = None) -> None:
        self.counts = as_matrix(_in_memory(counts))
        self.genes = None if genes is None else list(map(str, genes))
        if self.genes is not None and len(self.genes) != self.counts.shape[1]:
            raise InputError(f"there are {len(self.genes)} names for {self.counts.shape[1]} genes")

    def __len__(self) -> int:
        return self.counts.shape[0]

    @cached_property
    def model(self) -> CountModel:
        announce("Normalising counts")
        with using_threads(None):
            return _fit(self.counts, self.genes)

    @cached_property
    def matrix(self) -> np.ndarray:
        with using_threads(None):
            return self.model._project(self.counts, self.model.places)

    @property
    def note(self) -> str:
        model = self.model
        return (
            f"raw counts: normalised to {model.depth:,.0f} a cell, log1p, {len(model.places):,} variable genes of "
            f"{model.gene_count:,}, scaled, {model.width} principal components"
        )

    def expression(self) -> sp.csr_array:
        """Every gene's normalised log count."""
        return log_normalised(self.counts)


def cell_coordinates(adata: Any) -> tuple[Any, CountModel | None]:
    """The rows of an AnnData that are clustered, and the model that made them if they come from raw counts."""
    choice = choose_matrix(adata)
    if choice.metric == "precomputed":  # new rows and descriptions need coordinates
        choice = _named(adata, next((name for name in _EMBEDDINGS if name in adata.obsm), "X"))
    if choice.genes is None or choice.metric != "auto" or not are_counts(choice.matrix):
        return choice.matrix, None
    counts = Counts(choice.matrix, choice.genes)
    return counts.matrix, counts.model


def _fit(counts: Matrix, genes: list[str] | None) -> CountModel:
    from sklearn.decomposition import PCA

    totals = counts.sum(axis=1, dtype=float)
    depth = _usual_depth(totals)
    # Cells in an order of their content, so that neither the sample nor rounding depends on theirs.
    order = np.lexsort((counts @ np.sqrt(np.arange(counts.shape[1]) + 2.0), totals))
    order = order[totals[order] > 0]
    logs = log_normalised(counts[order[:: 1 + len(order) // (_SAMPLE + 1)]], depth) if len(order) > 1 else None
    if logs is None or not len(places := variable_genes(logs)):
        raise InputError("no gene varies between these cells")
    logs = logs[:, places]
    means, variances = _moments(logs)
    deviations = np.sqrt(variances)
    ceilings = (means + _CLIP * deviations).astype(np.float32)
    logs.data = np.minimum(logs.data, ceilings[logs.indices]) / deviations[logs.indices].astype(np.float32)
    count = min(_COMPONENTS, min(logs.shape) - 1)
    pca = PCA(max(1, count), svd_solver="arpack" if count else "covariance_eigh", random_state=0).fit(logs)
    components = pca.components_
    names = () if genes is None else tuple(np.array(_numbered(genes), object)[places])
    loadings = np.ascontiguousarray((components / deviations).T, np.float32)
    centre = (components @ pca.mean_).astype(np.float32)
    return CountModel(names, places, counts.shape[1], depth, ceilings, loadings, centre)


def variable_genes(logs: sp.csr_array) -> np.ndarray:
    """The genes most dispersed among those of like mean (Satija et al., 2015), as scanpy's flavour "seurat" picks."""
    means, variances = _moments(sp.csr_array((np.expm1(logs.data), logs.indices, logs.indptr), logs.shape))
    cells = np.bincount(logs.indices[logs.data > 0], minlength=logs.shape[1])
    seen = np.flatnonzero((variances > 1e-9 * means**2) & (cells >= min(_FEWEST_CELLS, int(cells.max()))))
    if len(seen) <= _VARIABLE_GENES:
        return seen
    dispersions, levels = np.log(variances[seen] / means[seen]), np.log1p(means[seen])
    bins = np.digitize(levels, np.linspace(levels.min(), levels.max(), _MEAN_BINS + 1)[1:-1], right=True)
    sizes = np.bincount(bins)[bins]
    excess = dispersions - np.bincount(bins, dispersions)[bins] / sizes
    spreads = np.sqrt(np.bincount(bins, excess**2)[bins] / np.maximum(sizes - 1, 1))
    scores = np.divide(excess, spreads, out=np.ones(len(seen)), where=spreads > 0)
    return np.sort(seen[np.argsort(-scores, kind="stable")[:_VARIABLE_GENES]])


def _moments(matrix: sp.csr_array) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and variance."""
    count, values = matrix.shape[0], matrix.data.astype(float)
    means, squares = (np.bincount(matrix.indices, v, matrix.shape[1]) / count for v in (values, values**2))
    return means, np.maximum(squares - means**2, 0) * count / (count - 1)
