"""Real labelled sets, and further problems drawn from each: some of its classes, rows, columns or components."""

import csv
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import scipy.sparse as sp
from generated import log_uniform
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from slashclust.inputs import read_training

FAMILIES = {
    "embeddings": "banking77 clinc150 stackoverflow googlenews_titles newsgroups20 bbc_news",
    "documents": "tr11 tr41 re0 la1 classic",
    "images": "mnist fashion_mnist coil20 mfeat_fac mfeat_pix pendigits olivetti satellite",
    "first cells": "pbmc68k_reduced mouse_bladder cell_lines zeisel",
    "shapes": "chameleon_t4_8k chameleon_t7_10k aggregation jain spiral d31 s2 unbalance chainlink",
}
# Sets whose names start alike share their subjects or their generator, and so are held out together.
_KIN = (
    "leaves",
    "mfeat",
    "pbmc",
    "flow",
    "sipu_a",
    "sipu_s",
    "sipu_birch",
    "graves_ring",
    "graves_zigzag",
    "chameleon",
)
_OTHER_KIN = {"zhengmix8": "pbmc", "s2": "sipu_s", "tr11": "trec", "tr41": "trec"}
_MOST_ROWS = 12_000


class Source(NamedTuple):
    name: str
    family: str
    X: Any
    y: np.ndarray  # -1 for a row with no class
    metric: str

    @property
    def origin(self) -> str:
        return next((start for start in _KIN if self.name.startswith(start)), _OTHER_KIN.get(self.name, self.name))


def read_sources(folder: Path) -> Iterator[Source]:
    """The sets of `FAMILIES`, and those that `wider/sets.csv` lists. Tables and text get the product's coordinates."""
    files = [(name, family, folder / f"{name}.npz") for family, names in FAMILIES.items() for name in names.split()]
    with (folder / "wider" / "sets.csv").open() as listing:
        files += [(row["name"], row["family"], folder / "wider" / row["file"]) for row in csv.DictReader(listing)]
    for name, family, path in files:
        if family != "duplicates":
            yield Source(name, family, *(_read_arrays(path) if path.suffix == ".npz" else _read_table(path)))


def _read_arrays(path: Path) -> tuple[Any, np.ndarray, str]:
    file = np.load(path)
    if "indptr" in file:
        counts = sp.csr_array((file["data"], file["indices"], file["indptr"]), shape=file["shape"])
        return TfidfTransformer(sublinear_tf=True).fit_transform(counts).astype(np.float32), file["y"], "cosine"
    if (X := file["X"]).dtype == np.float16:
        return normalize(X.astype(np.float32)), file["y"], "cosine"
    return X.astype(np.float32), file["y"], "euclidean"


def _read_table(path: Path) -> tuple[Any, np.ndarray, str]:
    frame = pl.read_csv(path, infer_schema_length=None)
    X, schema = read_training(frame.drop("class"), "auto")
    return X, np.unique(frame["class"].cast(pl.String).to_numpy(), return_inverse=True)[1], schema.metric


def draw_problems(source: Source) -> Iterator[Source]:
    """Seeded by the source's name. Shapes in the plane give fewer, since they vary less."""
    rng, y = np.random.default_rng(zlib.crc32(source.name.encode())), source.y
    classes, is_plane = np.unique(y[y >= 0]), source.X.shape[1] <= 3
    for share in 0.9, 0.7:  # few of the others are as large as the sets that people bring
        rows = rng.choice(len(y), min(int(share * len(y)), 40_000), replace=False)
        yield source._replace(X=source.X[rows], y=y[rows])
    for _ in range(4 if is_plane else 24):
        is_kept = np.ones(len(y), bool)
        if len(classes) > 2 and rng.random() < 0.6:
            is_kept = np.isin(y, rng.choice(classes, log_uniform(rng, 2, len(classes)), replace=False))
        if rng.random() < 0.2:
            is_kept &= rng.random(len(y)) < np.exp(-2.5 * rng.random(y.max() + 2))[y]
        rows = np.flatnonzero(is_kept)
        most = min(len(rows), _MOST_ROWS)
        least = min(most, max(150, 10 * len(np.unique(y[rows])), most // (3 if is_plane else 20)))
        rows = rng.choice(rows, log_uniform(rng, least, most), replace=False)
        if len(rows) >= 50 and np.bincount(y[rows] + 1).max() < 0.97 * len(rows):
            yield _with_other_columns(rng, source._replace(X=source.X[rows], y=y[rows]))


def _with_other_columns(rng: np.random.Generator, source: Source) -> Source:
    X, draw, width = source.X, rng.random(), source.X.shape[1]
    if width <= 8 or draw > 0.4:
        return source
    if sp.issparse(X):
        axes, lengths, _ = randomized_svd(X, min(128, X.shape[0] // 4), n_iter=2, random_state=0)
        return source._replace(X=normalize(axes * lengths))
    if draw < 0.15:
        return source._replace(X=X[:, rng.choice(width, log_uniform(rng, width / 3, width), replace=False)])
    axes, lengths, _ = randomized_svd(
        X - X.mean(axis=0), log_uniform(rng, 4, min(50, 0.8 * width)), n_iter=2, random_state=0
    )
    return source._replace(X=axes * lengths, metric="euclidean")
