"""`sc.layout` beside warm umap-learn, each with its own neighbour search.

Purity is the share of each point's ten nearest on the map that have its class.

    python benchmarks/layout.py DATA --sets clinc150 wider/cbmc
    python benchmarks/layout.py DATA --sets mnist --repeats 1
"""

from functools import partial

import numpy as np
from harness import Table, load, measure, options
from scipy.spatial import KDTree

import slashclust as sc


def purity(positions: np.ndarray, classes: np.ndarray) -> float:
    nearest = KDTree(positions).query(positions, 11)[1][:, 1:]
    return float((classes[nearest] == classes[:, None])[classes >= 0].mean())


def main() -> None:
    from umap import UMAP

    parser = options(__doc__, ["20000x64"])
    parser.add_argument("--legacy", action="store_true", help="use umap-learn's slower pipeline, its default in 0.6")
    given = parser.parse_args()
    table = Table("Maps", "set", "rows", "layout s", "UMAP s", "times faster", "layout purity", "UMAP purity")
    for name in given.sets:
        _, X, y, metric = load(name, given.data)
        ours = measure(partial(sc.layout, X, metric), given.repeats)
        peer = partial(UMAP, metric=metric, compatibility_layout=given.legacy)  # a seed would hold it to one thread
        warm_up = partial(peer(n_epochs=11).fit, X[:5000])  # enough rows for its approximate search
        theirs = measure(partial(peer().fit_transform, X), given.repeats, warm_up)
        times = ours.seconds, theirs.seconds, theirs.seconds / ours.seconds
        table.add(name, len(y), *times, purity(ours.result, y), purity(theirs.result, y))


if __name__ == "__main__":
    main()
