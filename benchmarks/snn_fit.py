"""What an SNN fit costs beyond its neighbour search, and how well and how fast it labels new rows."""

from functools import partial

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
        cut = int(0.8 * len(y))
        model = sc.SNN(metric=metric).fit(X[:cut])
        batch, one = (measure(partial(model.predict, rows), given.repeats) for rows in (X[cut:], X[-1:]))
        scores = ari(y[:cut], model.labels_), ari(y[cut:], batch.result)
        table.add(
            name, search.seconds, fit.seconds, fit.seconds / search.seconds, *scores, batch.seconds, 1e3 * one.seconds
        )


if __name__ == "__main__":
    main()
