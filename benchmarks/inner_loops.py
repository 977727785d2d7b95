"""The search's inner loops beside this machine's matrix-product and memory limits, all on one thread."""

from argparse import Namespace
from collections.abc import Callable
from functools import partial

import numpy as np
from harness import Table, measure

from slashclust.core.rows import column_ranges, row_hashes
from slashclust.core.threads import using_threads
from slashclust.core.validate import as_matrix
from slashclust.neighbors.dense.codes import byte_frame, encode, float_frame
from slashclust.neighbors.dense.points import scaled_points
from slashclust.neighbors.dense.scan import scan_all


def kernels(options: Namespace) -> None:
    """The inner loops against BLAS and against a plain read of memory."""

    def rate(amount: float, call: Callable[[], object]) -> float:
        return amount / measure(call, options.repeats).seconds / 1e9

    rng = np.random.default_rng(0)
    with using_threads(1):
        title = "Distances with selection of the nearest 16, in billions of multiply-adds a second"
        table = Table(title, "columns", "BLAS float32 product", "float codes", "byte codes")
        for columns in (16, 128, 384, 784):
            X, rows = as_matrix(rng.random((8192, columns), np.float32)), np.arange(8192, dtype=np.int32)
            points, work = scaled_points(X, 1.0), 2048 * X.size
            rates = [rate(work, partial(np.matmul, X[:2048], X.T, out=np.empty((2048, 8192), np.float32)))]
            for frame in (float_frame(points, np.arange(columns)), byte_frame(points, *column_ranges(X))):
                codes = encode(points, frame)[0]
                rates.append(rate(work, partial(scan_all, codes[:2048], None, codes, rows, 16)))
            table.add(columns, *rates)

        table = Table("Passes over 400 MB of float32 rows", "pass", "GB a second")
        X = as_matrix(rng.random((260_000, 384), np.float32))
        points, ranges = scaled_points(X, 1.0), column_ranges(X)
        shuffled = points.subset(rng.permutation(len(X)))
        for name, call in {
            "NumPy's max": X.max,
            "column ranges": partial(column_ranges, X),
            "row hashes": partial(row_hashes, X, *ranges),
            "byte coding": partial(encode, shuffled, byte_frame(points, *ranges)),
        }.items():
            table.add(name, rate(X.nbytes, call))
