"""How the time of a fit grows with ten times the rows, where the search is hardest.

Sets are KIND-ROWS, the larger size. `embeddings` are random mixes of four neighbours in clinc150, plus noise, and need
the data folder. `documents` and `fingerprints` are those of sparse_search.py.
"""

from functools import partial
from pathlib import Path

import numpy as np
from harness import Table, load, measure, options
from sparse_search import documents, fingerprints

import slashclust as sc


def embeddings(folder: Path | None, count: int) -> np.ndarray:
    rng, real = np.random.default_rng(0), load("clinc150", folder).X
    neighbors, X = sc.knn_graph(real, 15, "cosine").indices, np.empty((count, real.shape[1]), np.float32)
    for block in np.array_split(X, count // 10_000 + 1):
        rows = rng.integers(len(real), size=(len(block), 1))
        mixed = real[np.hstack([rows, neighbors[rows, rng.integers(15, size=(len(block), 3))]])]
        block[:] = np.einsum("ij,ijk->ik", rng.dirichlet(np.ones(4), len(block)).astype(np.float32), mixed)
        block += 0.01 * rng.standard_normal(block.shape, np.float32)
    return X


def main() -> None:
    given = options(__doc__, ["documents-200000", "fingerprints-200000"]).parse_args()
    makers = {"embeddings": partial(embeddings, given.data), "documents": documents, "fingerprints": fingerprints}
    table = Table("AutoCluster on ten times the rows", "set", "a tenth, s", "all, s", "ratio", "MB added")
    for name in given.sets:
        kind, _, count = name.partition("-")
        model = sc.AutoCluster(metric="cosine" if kind == "embeddings" else "auto")
        few, many = (makers[kind](rows) for rows in (int(count) // 10, int(count)))
        small = measure(partial(model.fit, few), given.repeats)
        large = measure(partial(model.fit, many), given.repeats, partial(model.fit, many[:80_000]))
        table.add(name, small.seconds, large.seconds, large.seconds / small.seconds, large.megabytes)


if __name__ == "__main__":
    main()
