"""AnnData, as an .h5ad file or a Zarr store."""

import io
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from slashclust.core.errors import InputError
from slashclust.core.extras import require
from slashclust.tables.files.source import ReadOptions, Source
from slashclust.tables.frames import as_polars

_EMBEDDINGS = ("X_pca", "X_scVI", "X_emb")


def is_zarr(path: Any) -> bool:
    return any((path / marker).exists() for marker in ("zarr.json", ".zarray", ".zgroup"))


def is_annotated_store(path: Any) -> bool:
    return path.is_dir() and is_zarr(path) and (path / "obs").exists() and (path / "var").exists()


def stored_coordinates(path: Any, wanted: str | None) -> str | None:
    return "X"


def read_anndata(file: Path | bytes, options: ReadOptions) -> Source:
    """Cells: the matrix that `cluster_cells` would take, with `obs` as the table."""
    anndata = require("anndata", "h5ad", "an .h5ad file")
    try:
        with warnings.catch_warnings(action="ignore"):  # about files from older versions
            if isinstance(file, Path) and file.is_dir():
                cells = anndata.read_zarr(file)
            else:
                cells = anndata.read_h5ad(io.BytesIO(file) if isinstance(file, bytes) else file)
    except (OSError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"this is not an AnnData file that can be read ({error})") from None
    matrices = {**cells.layers, **cells.obsm, **({} if cells.X is None else {"X": cells.X})}
    name = options.array or next((name for name in _EMBEDDINGS if name in matrices), "X")
    if name not in matrices:
        raise InputError(
            f"name the matrix to cluster with --array; the file holds {', '.join(map(repr, matrices)) or 'none'}"
        )
    matrix, note = matrices[name], f"clustering {name} (see --array)"
    genes = None if name in cells.obsm else list(cells.var_names)
    index = cells.obs.index.name if cells.obs.index.name not in (None, *cells.obs.columns) else "obs_names"
    frame = as_polars(cells.obs.reset_index(names=index, allow_duplicates=True))
    return Source(frame, matrix if hasattr(matrix, "nnz") else np.asarray(matrix), [note], annotated=cells, genes=genes)
