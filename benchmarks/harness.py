"""Loading, timing and printing for the benchmark scripts beside this file."""

import argparse
import ctypes
import gc
import re
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import normalize


class Case(NamedTuple):
    name: str
    X: Any
    y: np.ndarray  # -1 is noise or unlabelled
    metric: str


class Run(NamedTuple):
    result: Any
    seconds: float
    megabytes: float  # the most memory that the call added to the process; NaN except on Linux


def options(description: str, sets: Sequence[str] = ()) -> argparse.ArgumentParser:
    """A parser with the options that every script has."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, nargs="?", help="a folder of .npz files; generated sets need none")
    parser.add_argument("--sets", nargs="+", default=list(sets), help="file stems, or ROWSxCOLUMNS to generate")
    parser.add_argument("--repeats", type=int, default=3, help="timed calls, of which the quickest counts")
    return parser


def load(name: str, folder: Path | None = None) -> Case:
    """A labelled set in shuffled order.

    A name such as "100000x128" is generated. Any other is `folder/name.npz`, with `y` and either `X` or the parts of
    a CSR matrix of counts. Counts become TF-IDF, float16 embeddings get unit length, and all become float32.
    """
    if shape := re.fullmatch(r"(\d+)x(\d+)", name):
        return generate(int(shape[1]), int(shape[2]))
    if folder is None or not (folder / f"{name}.npz").exists():
        raise SystemExit(f"give a data folder that holds {name}.npz")
    file, metric = np.load(folder / f"{name}.npz"), "cosine"
    if "indptr" in file:
        counts = sp.csr_matrix((file["data"], file["indices"], file["indptr"]), shape=file["shape"])
        X = TfidfTransformer(sublinear_tf=True).fit_transform(counts)
    elif (X := file["X"]).dtype == np.float16:
        X = normalize(X.astype(np.float32))
    else:
        metric = "euclidean"
    order = np.random.default_rng(0).permutation(X.shape[0])
    return Case(name, X[order].astype(np.float32), file["y"][order], metric)


def generate(rows: int, columns: int, clusters: int | None = None, rank: int = 16) -> Case:
    """Clusters of log-normal sizes, up to 200 of them. Each spreads in `rank` directions of its own, plus noise."""
    rng = np.random.default_rng(0)
    clusters, rank = clusters or min(200, max(2, rows // 100)), min(rank, columns)
    shares = rng.lognormal(0, 0.8, clusters)
    y = rng.choice(clusters, rows, p=shares / shares.sum())
    extent = 3 + 12 * clusters ** (1 / columns) / columns**0.5  # keeps them apart in few dimensions too
    X = np.empty((rows, columns), np.float32)
    for cluster in range(clusters):
        members = np.flatnonzero(y == cluster)
        basis = np.linalg.qr(rng.normal(size=(columns, rank)))[0].T * (columns / rank) ** 0.5
        spread = rng.standard_normal((len(members), rank), np.float32) @ basis.astype(np.float32)
        spread += 0.2 * rng.standard_normal(spread.shape, np.float32)
        X[members] = spread + rng.uniform(-extent, extent, columns)
    return Case(f"{rows}x{columns}", X, y, "euclidean")


def measure(call: Callable[[], Any], repeats: int = 3, warm_up: Callable[[], Any] | None = None) -> Run:
    """The quickest of some calls, after one of `warm_up` or of `call` itself. Repeats stop after ten seconds."""
    (warm_up or call)()
    gc.collect()
    before = _reset_peak()
    times: list[float] = []
    while len(times) < repeats and sum(times) < 10:
        result = None  # the last one must not count towards the peak
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
        if len(times) == 1:
            megabytes = _memory("VmHWM") - before
    return Run(result, min(times), megabytes)


def ari(truth: np.ndarray, labels: np.ndarray) -> float:
    """The adjusted Rand index over the rows that have a class. Rows labelled -1 count as one more cluster."""
    return adjusted_rand_score(truth[truth >= 0], np.asarray(labels)[truth >= 0])


def geometric_mean(values: Iterable[float]) -> float:
    return float(np.exp(np.mean(np.log(list(values)))))


class Table:
    """A Markdown table that prints each row as it comes."""

    def __init__(self, title: str, *columns: str) -> None:
        self.widths = [max(len(column), 8 if place else 18) for place, column in enumerate(columns)]
        print(f"\n### {title}\n")
        self.add(*columns)
        self.add(*("-" * width for width in self.widths))

    def add(self, *cells: Any) -> None:
        texts = (_text(cell).ljust(width) for cell, width in zip(cells, self.widths, strict=True))
        print("|", " | ".join(texts), "|", flush=True)


def _text(cell: Any) -> str:
    if isinstance(cell, float | np.floating):
        return "" if np.isnan(cell) else f"{cell:,.0f}" if abs(cell) >= 100 else f"{cell:.3g}"
    return f"{cell:,}" if isinstance(cell, int) else str(cell)


def _memory(field: str) -> float:
    status = Path("/proc/self/status")
    found = re.search(rf"{field}:\s*(\d+)", status.read_text()) if status.exists() else None
    return int(found[1]) * 1024 / 1e6 if found else np.nan


def _reset_peak() -> float:
    if (switch := Path("/proc/self/clear_refs")).exists():
        ctypes.CDLL(None).malloc_trim(0)  # or memory that an earlier call freed would hide this call's
        switch.write_text("5")
    return _memory("VmRSS")
