"""AnnData, as an .h5ad file or a Zarr store."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from slashclust.core.errors import InputError
from slashclust.core.extras import require
from slashclust.tables.files.source import ReadOptions, Source
from slashclust.tables.frames import as_polars

_SAMPLED_CELLS = 1000  # that tell counts from normalised values


def is_zarr(path: Any) -> bool:
    return any((path / marker).exists() for marker in ("zarr.json", ".zarray", ".zgroup"))


def is_annotated_store(path: Any) -> bool:
    return path.is_dir() and is_zarr(path) and (path / "obs").exists() and (path / "var").exists()


@contextmanager
def _reading() -> Iterator[Any]:
    anndata = require("anndata", "h5ad", "AnnData")
    try:
        with warnings.catch_warnings(action="ignore"):  # about files from older versions
            yield anndata
    except InputError:
        raise
    except (OSError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"this is not an AnnData file that can be read ({error})") from None


def read_anndata(file: Path | bytes, options: ReadOptions) -> Source:
    """Cells: the matrix that `cluster_cells` would take, with `obs` as the table."""
    from slashclust.tables.counts import choose_matrix

    with _reading() as anndata:
        if isinstance(file, Path) and file.is_dir():
            cells = anndata.read_zarr(file)
        else:
            cells = anndata.read_h5ad(io.BytesIO(file) if isinstance(file, bytes) else file)
    choice = choose_matrix(cells, options.array)
    index = cells.obs.index.name if cells.obs.index.name not in (None, *cells.obs.columns) else "obs_names"
    frame = as_polars(cells.obs.reset_index(names=index, allow_duplicates=True))
    matrix = choice.matrix if hasattr(choice.matrix, "nnz") else np.asarray(choice.matrix)
    return Source(frame, matrix, [choice.note], annotated=cells, genes=choice.genes, metric=choice.metric)


class _NotDense(Exception):
    pass


@dataclass(frozen=True)
class _Stored:
    """A matrix in a store, of which only the rows that are asked for are read."""

    element: Any
    columns: slice = slice(None)

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, tuple):  # all the rows, and some columns
            return _Stored(self.element, key[1])
        if not hasattr(self.element, "ndim"):  # a group, as a sparse matrix is
            raise _NotDense
        return self.element.oindex[key, self.columns]


def stored_coordinates(path: Any, wanted: str | None) -> tuple[str, int | None] | None:
    """For a Zarr store, the key of the matrix that `read_anndata` would take and the number of its columns to use.

    None if that matrix cannot be taken in parts as it is: if it is sparse, raw counts, or meant for another metric.
    """
    from slashclust.tables.counts import are_counts, choose_matrix

    zarr = require("zarr", "dask", "a Zarr store")
    if wanted and "/" in wanted:
        return wanted, None  # a key such as obsm/X_pca
    with _reading() as anndata:
        store = zarr.open(path if isinstance(path, Path) else str(path), mode="r")

        def members(name: str) -> dict[str, _Stored]:
            return {key: _Stored(item) for key, item in store[name].members()} if name in store else {}

        genes = anndata.io.read_elem(store["var"]).index
        has_graph = "uns/neighbors" in store
        cells = SimpleNamespace(
            X=_Stored(store["X"]) if "X" in store else None,
            obsm=members("obsm"),
            layers=members("layers"),
            obsp=anndata.io.read_elem(store["obsp"]) if has_graph and wanted is None and "obsp" in store else {},
            uns={"neighbors": anndata.io.read_elem(store["uns/neighbors"])} if has_graph else {},
            var_names=genes,
            n_vars=len(genes),
        )
        with suppress(_NotDense):
            choice = choose_matrix(cells, wanted)
            if choice.metric in ("auto", "euclidean"):
                first_cells = choice.matrix[:_SAMPLED_CELLS]
                return None if choice.genes and are_counts(first_cells) else (choice.matrix.element.path, choice.n_pcs)
    return None
