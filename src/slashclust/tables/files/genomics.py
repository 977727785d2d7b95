"""Counts as 10x Genomics writes them: a folder, its Matrix Market file, or one .h5 file. All are genes by cells."""

import io
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from slashclust.core.errors import InputError
from slashclust.core.extras import require
from slashclust.tables.files.formats import format_of
from slashclust.tables.files.source import ReadOptions, Source
from slashclust.tables.files.unpacking import check_memory, unpack
from slashclust.tables.notes import counted, listed

_GENES = "Gene Expression"


def matrix_file(folder: Path) -> Path | None:
    """The one matrix in a 10x folder. Its name can have a sample's before it."""
    found = [file for pattern in ("*matrix.mtx", "*matrix.mtx.gz") for file in folder.glob(pattern)]
    if len({file.name.removesuffix(".gz") for file in found}) > 1:
        raise InputError(f"the folder has several matrices; name one of {listed(sorted(f.name for f in found))}")
    return found[0] if found else None


def _contents(file: Path) -> bytes:
    compression = format_of(file)[1]
    return unpack(file.read_bytes(), compression)[0] if compression else file.read_bytes()


def _names_beside(matrix: Path, *kinds: str) -> list[list[str]] | None:
    """The rows of the file of barcodes or genes that goes with a matrix."""
    prefix = matrix.name[: matrix.name.lower().rindex(".mtx")].removesuffix("matrix")
    for name in (f"{prefix}{kind}.tsv{end}" for kind in kinds for end in ("", ".gz")):
        if (file := matrix.with_name(name)).is_file():
            return [line.split("\t") for line in _contents(file).decode(errors="replace").splitlines() if line]
    return None


def read_matrix_market(file: Path | bytes, options: ReadOptions) -> Source:
    """A Matrix Market file: as cells, if it has barcodes or genes beside it, and otherwise as it is."""
    import scipy.io
    import scipy.sparse as sp

    barcodes = features = None
    if isinstance(file, Path):
        file = matrix_file(file) or file
        if format_of(file)[0] == "mtx":
            barcodes, features = _names_beside(file, "barcodes"), _names_beside(file, "features", "genes")
        file = _contents(file)
    try:
        *shape, entries, _, _, _ = scipy.io.mminfo(io.BytesIO(file))
        check_memory(16 * entries + 4 * max(shape))
        matrix = scipy.io.mmread(io.BytesIO(file), spmatrix=False)
    except InputError:
        raise
    except (ValueError, OverflowError) as error:
        raise InputError(f"this is not a Matrix Market file that can be read ({error})") from None
    if barcodes is None and features is None:
        note = "each row of the matrix is clustered, since no barcodes.tsv or features.tsv is beside it"
        return Source(pl.DataFrame(), sp.csr_array(matrix) if sp.issparse(matrix) else matrix, [note])
    for oriented in matrix.T, matrix:
        if all(
            not names or len(names) == size for names, size in zip((barcodes, features), oriented.shape, strict=True)
        ):
            break
    else:
        raise InputError(
            f"the matrix is {shape[0]:,} by {shape[1]:,}, but beside it are "
            f"{counted(len(features or ()), 'gene')} and {counted(len(barcodes or ()), 'barcode')}"
        )
    genes = [row[min(1, len(row) - 1)] for row in features or ()] or list(map(str, range(oriented.shape[1])))
    kinds = [row[2] if len(row) > 2 else _GENES for row in features or ()]
    return _cells(sp.csr_array(oriented), [row[0] for row in barcodes or ()], genes, kinds)


def read_10x_h5(file: Path | bytes, options: ReadOptions) -> Source:
    """Cell Ranger's .h5, of version 2 or later."""
    import scipy.sparse as sp

    h5py = require("h5py", "h5ad", "an .h5 file")
    try:
        with h5py.File(io.BytesIO(file) if isinstance(file, bytes) else file, "r") as opened:
            groups = [name for name, item in opened.items() if isinstance(item, h5py.Group) and "barcodes" in item]
            if not groups:
                raise InputError("this is not 10x Genomics' .h5; if it is AnnData, say --format h5ad")
            name = options.array or groups[0]
            if name not in groups or (len(groups) > 1 and not options.array):
                raise InputError(f"name the genome with --array; the file holds {listed(groups, 12)}")
            group = opened[name]
            check_memory(group["data"].nbytes + group["indices"].nbytes)
            parts = (group["data"][:], group["indices"][:], group["indptr"][:])
            matrix = sp.csr_array(parts, shape=tuple(group["shape"][:][::-1]))
            matrix.check_format()
            genes = _texts(group["features/name" if "features" in group else "gene_names"])
            kinds = _texts(group["features/feature_type"]) if "features/feature_type" in group else []
            barcodes = _texts(group["barcodes"])
    except InputError:
        raise
    except (OSError, KeyError, ValueError, TypeError) as error:
        raise InputError(f"this is not a 10x Genomics .h5 file that can be read ({error})") from None
    if (len(barcodes), len(genes)) != matrix.shape:
        raise InputError("its barcodes and genes do not match its matrix")
    return _cells(matrix, barcodes, genes, kinds)


def _texts(dataset: Any) -> list[str]:
    return dataset.asstr("utf-8", "replace")[:].tolist()


def _cells(matrix: Any, barcodes: list[str], genes: list[str], kinds: list[str]) -> Source:
    """Antibodies, guides and peaks are on other scales than genes, so they are left out where there are genes."""
    notes = []
    if _GENES in kinds and (others := sorted(set(kinds) - {_GENES})):
        kept = np.flatnonzero(np.array(kinds) == _GENES)
        notes.append(f"left out {counted(len(genes) - len(kept), 'feature')} of type {listed(others)}")
        matrix, genes = matrix[:, kept], [genes[place] for place in kept]
    return Source(pl.DataFrame({"barcode": barcodes} if barcodes else None), matrix, notes, genes=genes)
