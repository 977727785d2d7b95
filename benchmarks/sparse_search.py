"""The search on sparse and binary data, beside pynndescent and scikit-learn's brute force.

Sets are file stems, or documents-ROWS and fingerprints-ROWS, which are generated. Recall is judged on 500 rows by
distance, so a tie counts. On over 50,000 rows, brute force is timed on 2,000 of them and scaled up.
"""

from functools import partial

import numpy as np
import scipy.sparse as sp
from harness import Table, load, measure, options
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.neighbors import NearestNeighbors

import slashclust as sc

K = 15


def documents(count: int, width: int = 100_000) -> sp.csr_matrix:
    """TF-IDF of texts whose words come from the language, a subject, a theme or a story, each by Zipf's law."""
    rng = np.random.default_rng(0)
    rows = np.repeat(np.arange(count, dtype=np.int32), rng.lognormal(4.5, 0.6, count).astype(int) + 5)
    story = (count / 20 * rng.random(count) ** 2).astype(int)[rows]
    level = rng.choice(4, len(rows), p=[0.55, 0.2, 0.15, 0.1])
    source = np.choose(level, [0, 1 + story % 20, 100 + story % 500, 1000 + story])
    rank = (np.array([width, 5000, 1000, 200])[level] ** rng.random(len(rows))).astype(int)
    vocabularies = (width ** rng.uniform(0.5, 1, 2**22)).astype(int)
    words = np.where(level == 0, rank, vocabularies[(source * 7919 + rank) % len(vocabularies)]).astype(np.int32)
    counts = sp.csr_matrix((np.ones(len(rows), np.float32), (rows, words)), shape=(count, width))
    return TfidfTransformer(sublinear_tf=True).fit_transform(counts)


def fingerprints(count: int, width: int = 2048) -> sp.csr_matrix:
    """About 55 bits each: those of a scaffold, of three side groups, and ten more. Some bits are far commoner."""
    rng = np.random.default_rng(0)

    def bits(*shape: int) -> np.ndarray:
        return (width ** rng.random(shape) ** 0.6).astype(int)

    scaffolds = bits(count // 50, 24)[(count // 50 * rng.random(count) ** 2).astype(int)]
    sides = bits(2000, 8)[(2000 ** rng.random((count, 3))).astype(int)].reshape(count, -1)
    columns = np.hstack([scaffolds, sides, bits(count, 10)])
    rows = np.repeat(np.arange(count), columns.shape[1])
    return sp.csr_matrix((np.ones(columns.size, bool), (rows, columns.ravel())), shape=(count, width))


def recall(X: sp.csr_matrix, metric: str, indices: np.ndarray) -> float:
    X, hits = X.astype(np.float32), []
    sizes, columns = np.diff(X.indptr), X.T.tocsr()
    for row in np.linspace(0, X.shape[0] - 1, 500).astype(int):
        similarities = (X[row] @ columns).toarray()[0]  # TF-IDF rows have unit length
        if metric == "jaccard":
            similarities /= sizes + sizes[row] - similarities
        similarities[row] = -1
        found = np.where(indices[row] < 0, 0, similarities[indices[row]])
        hits.append(found >= np.partition(similarities, -K)[-K] - 1e-6)
    return float(np.mean(hits))


def ours(X: sp.csr_matrix, metric: str) -> np.ndarray:
    return sc.knn_graph(X, K, metric).indices


def pynndescent(X: sp.csr_matrix, metric: str) -> np.ndarray:
    from pynndescent import NNDescent

    return NNDescent(X.astype(np.float32), metric, n_neighbors=K + 1, random_state=0, n_jobs=-1).neighbor_graph[0][
        :, 1:
    ]


def brute_force(X: sp.csr_matrix, rows: int) -> np.ndarray:
    search = NearestNeighbors(n_neighbors=K + 1, metric="cosine", algorithm="brute", n_jobs=-1).fit(X)
    return search.kneighbors(X[:rows], return_distance=False)


def main() -> None:
    parser = options(__doc__, ["classic", "newsgroups20_counts", "documents-200000", "fingerprints-200000"])
    parser.add_argument("--only", nargs="+", default=["slashclust", "pynndescent", "scikit-learn"], help="what to time")
    given = parser.parse_args()
    table = Table(f"{K} neighbours", "set", "search", "seconds", "recall", "MB")
    for name in given.sets:
        kind, _, count = name.partition("-")
        generate = {"documents": documents, "fingerprints": fingerprints}.get(kind)
        X = generate(int(count)) if generate else load(name, given.data).X
        metric = "jaccard" if X.dtype == bool else "cosine"
        for title, search in (("slashclust", ours), ("pynndescent", pynndescent)):
            if title in given.only:
                run = measure(partial(search, X, metric), given.repeats, partial(search, X[:5000], metric))
                table.add(name, title, run.seconds, recall(X, metric, run.result), run.megabytes)
        if "scikit-learn" in given.only and metric == "cosine":  # it has no sparse Jaccard
            rows = X.shape[0] if X.shape[0] <= 50_000 else 2000
            run = measure(partial(brute_force, X, rows), given.repeats, partial(brute_force, X, 10))
            table.add(name, "scikit-learn", run.seconds * X.shape[0] / rows, 1.0, run.megabytes)


if __name__ == "__main__":
    main()
