"""What an SNN fit costs beyond its neighbour search, and how well and how fast it labels new rows (five folds)."""

from functools import partial

import numpy as np
from harness import Table, ari, load, measure, options

import slashclust as sc


def main() -> None:
    given = options(__doc__, ["mnist", "clinc150", "newsgroups20_counts", "classic", "pendigits"]).parse_args()
    columns = "search s", "fit s", "ratio", "ARI, 80% fitted", "ARI, 20% predicted", "predict s", "one row ms"
    table = Table("SNN with nothing set", "set", *columns)
    for name in given.sets:
        _, X, y, metric = load(name, given.data)
        fit = measure(partial(sc.SNN(metric=metric).fit, X), given.repeats)
        search = measure(partial(sc.knn_graph, X, fit.result.n_neighbors_, metric), given.repeats)
        scores = []
        for fold in range(5):
            new = np.arange(len(y)) % 5 == fold
            model = sc.SNN(metric=metric).fit(X[~new])
            scores.append((ari(y[~new], model.labels_), ari(y[new], model.predict(X[new]))))
        batch, one = (measure(partial(model.predict, rows), given.repeats) for rows in (X[new], X[new][:1]))
        table.add(
            name,
            search.seconds,
            fit.seconds,
            fit.seconds / search.seconds,
            *np.mean(scores, axis=0),
            batch.seconds,
            1e3 * one.seconds,
        )


if __name__ == "__main__":
    main()
