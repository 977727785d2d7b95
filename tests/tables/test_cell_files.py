"""Single cells, as 10x Genomics and AnnData store them."""

import gzip

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse as sp

from slashclust import InputError
from slashclust.distributed import stores
from slashclust.tables import Table, files

COUNTS = np.random.default_rng(0).poisson(0.8, (12, 60))
GENES = [f"G{n}" for n in range(60)]
BARCODES = [f"AAC{n}-1" for n in range(12)]
KINDS = ["Gene Expression"] * 58 + ["Antibody Capture"] * 2


def save_10x(folder, prefix="", packed=False):
    folder.mkdir()
    scipy.io.mmwrite(folder / f"{prefix}matrix.mtx", sp.coo_array(COUNTS.T))
    (folder / f"{prefix}barcodes.tsv").write_text("\n".join(BARCODES) + "\n")
    lines = [f"ENSG{gene}\t{gene}" + f"\t{kind}" * packed for gene, kind in zip(GENES, KINDS, strict=True)]
    (folder / f"{prefix}{'features' if packed else 'genes'}.tsv").write_text("\n".join(lines))
    for file in list(folder.iterdir()) if packed else ():
        file.with_name(file.name + ".gz").write_bytes(gzip.compress(file.read_bytes()))
        file.unlink()


def save_h5(path, group, **features):
    matrix = sp.csc_array(COUNTS.T)
    parts = {"data": matrix.data, "indices": matrix.indices, "indptr": matrix.indptr, "shape": matrix.shape}
    with h5py.File(path, "w") as file:
        for name, values in (parts | {"barcodes": BARCODES} | features).items():
            file[f"{group}/{name}"] = np.array(values, "S") if isinstance(values, list) else values


@pytest.mark.parametrize(
    ("name", "genes"),
    [("old", 60), ("new", 58), ("new/GSM1_matrix.mtx.gz", 58), ("old/matrix.mtx", 60), ("old.h5", 60), ("new.h5", 58)],
)
def test_10x_files_give_cells_by_named_genes(name, genes, tmp_path, opened):
    save_10x(tmp_path / "old")
    save_10x(tmp_path / "new", "GSM1_", packed=True)
    save_h5(tmp_path / "old.h5", "hg19", gene_names=GENES)
    save_h5(tmp_path / "new.h5", "matrix", **{"features/name": GENES, "features/feature_type": KINDS})
    source = opened(name)
    np.testing.assert_array_equal(source.matrix.toarray(), COUNTS[:, :genes])
    assert (source.genes, source.frame["barcode"].to_list()) == (GENES[:genes], BARCODES)
    assert source.notes == ["left out 2 features of type 'Antibody Capture'"] * (genes < 60)
    assert files.is_cell_folder(tmp_path / name) == (name in ("old", "new"))


def test_a_matrix_alone_is_taken_as_it_is(tmp_path, opened):
    scipy.io.mmwrite(tmp_path / "a.mtx", sp.coo_array(COUNTS))
    source = opened("a.mtx")
    np.testing.assert_array_equal(source.matrix.toarray(), COUNTS)
    assert source.genes is None


def test_bad_10x_files(tmp_path, opened):
    save_10x(tmp_path / "cells")
    (tmp_path / "cells/barcodes.tsv").write_text("AAC-1\n")
    with pytest.raises(InputError, match="the matrix is 60 by 12, but beside it are 60 genes and 1 barcode"):
        opened("cells")
    with pytest.raises(InputError, match="not a Matrix Market file"):
        opened("a.mtx", "1,2\n3,4\n")
    with pytest.raises(InputError, match=r"not a 10x Genomics \.h5"):
        opened("a.h5", "1,2\n3,4\n")


def cells(**more):
    obs = pd.DataFrame({"batch": pd.Categorical([1, 2, 10] * 4)}, BARCODES)
    return anndata.AnnData(sp.csr_array(COUNTS), obs, pd.DataFrame(index=GENES), **more)


POINTS = {name: np.random.default_rng(len(name)).normal(size=(12, 5)) for name in ("X_pca", "X_scVI", "pca", "spatial")}
NEIGHBORS = {"neighbors": {"params": {"use_rep": "X_scVI", "metric": "euclidean", "n_pcs": 3}}}


@pytest.mark.parametrize(
    ("keys", "uns", "expected"),
    [
        (["spatial"], {}, COUNTS),
        (["spatial", "pca"], {}, POINTS["pca"]),
        (["X_pca", "X_scVI"], NEIGHBORS, POINTS["X_scVI"][:, :3]),
    ],
    ids=["X", "pca", "neighbors"],
)
def test_a_zarr_store_gives_the_matrix_of_the_same_h5ad(keys, uns, expected, tmp_path, opened):
    adata = cells(obsm={key: POINTS[key] for key in keys}, uns=uns)
    adata.write_h5ad(tmp_path / "a.h5ad")
    adata.write_zarr(tmp_path / "a.zarr")
    for name in "a.h5ad", "a.zarr":
        np.testing.assert_array_equal(sp.csr_array(opened(name).matrix).toarray(), expected)
    assert files.is_cell_folder(tmp_path / "a.zarr") == (expected is COUNTS)
    if expected is COUNTS:
        with pytest.raises(InputError, match="cannot run on Dask"):
            stores.open_array(tmp_path / "a.zarr", None)
    else:
        np.testing.assert_array_equal(stores.open_array(tmp_path / "a.zarr", None)[0], expected)
    np.testing.assert_array_equal(stores.open_array(tmp_path / "a.zarr", f"obsm/{keys[0]}")[0], POINTS[keys[0]])


def test_categories_of_digits_in_obs_are_categories(tmp_path, opened):
    cells().write_h5ad(tmp_path / "a.h5ad")
    assert Table(opened("a.h5ad").frame).summary().row(1)[:2] == ("batch", "category")
