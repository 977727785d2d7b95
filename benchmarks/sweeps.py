"""The jobs that vary one thing: rows, columns, input type or threads."""

from argparse import Namespace
from collections.abc import Callable
from functools import partial

import numpy as np
import scipy.sparse as sp
from against_peers import cases, head
from contenders import METHODS, K, clustering_peers, fit
from harness import Case, Run, Table, generate, load, measure

import slashclust as sc


def _ours(options: Namespace) -> dict[str, Callable]:
    def knn_graph(case: Case, **settings: int) -> object:
        return sc.knn_graph(case.X, K, case.metric, **settings)

    return {method: partial(fit, method) for method in options.methods or METHODS} | {"knn_graph": knn_graph}


def _time(call: Callable, case: Case, options: Namespace) -> Run:
    return measure(partial(call, case), options.repeats, partial(call, head(case)))


def _sweep(title: str, options: Namespace, shapes: list[tuple[int, int]]) -> dict[str, list[float]]:
    names = [*_ours(options), *(["EVoC", "fast_hdbscan"] if options.peers else [])]
    table = Table(f"{title}, in seconds", "rows x columns", *names)
    seconds: dict[str, list[float]] = {name: [] for name in names}
    for shape in shapes:
        case = generate(*shape)
        calls = _ours(options) | clustering_peers(case)
        for name in names:
            seconds[name].append(_time(calls[name], case, options).seconds if name in calls else np.nan)
        table.add(case.name, *(seconds[name][-1] for name in names))
    return seconds


def sizes(options: Namespace) -> None:
    """Time against rows, and its plot."""
    counts = [count for count in (200, 1000, 3000, 10_000, 30_000, 100_000, 300_000, 10**6) if count <= options.rows]
    seconds = _sweep("Rows", options, [(count, 128) for count in counts])
    if options.plot:
        from matplotlib.figure import Figure

        figure = Figure(figsize=(6.4, 4), layout="constrained")
        axes = figure.subplots()
        for name, times in seconds.items():
            if np.isfinite(times).any():
                axes.loglog(counts, times, "o-" if name in _ours(options) else "s--", label=name, markersize=4)
        axes.set(xlabel="rows of 128 columns", ylabel="seconds, warm")
        axes.grid(alpha=0.3)
        axes.legend(frameon=False)
        figure.savefig(options.plot, dpi=130)


def widths(options: Namespace) -> None:
    """Time against columns."""
    _sweep("Columns", options, [(20_000, columns) for columns in (2, 4, 8, 32, 128, 512, 4096)])


def _documents(rows: int) -> Case:
    """Forty words a row, half from its topic's vocabulary and half from a common one, both with Zipf frequencies."""
    rng = np.random.default_rng(0)
    y = rng.integers(100, size=rows)
    words = (np.exp(rng.uniform(0, np.log(5000), (rows, 40))) - 1).astype(int)
    words[:, 20:] = 5000 + words[:, 20:] % 500 + 500 * y[:, None]
    X = sp.csr_array((np.log(2 + words.ravel() % 500), words.ravel(), np.arange(rows + 1) * 40), (rows, 55_000))
    return Case("sparse", X, y, "cosine")


def _input_types(rows: int) -> dict[str, Callable[[], Case]]:
    case = generate(rows, 128, clusters=100)
    return {
        "float32": lambda: case,
        "float64": lambda: case._replace(X=case.X.astype(float)),
        "float16": lambda: case._replace(X=case.X.astype(np.float16)),
        "bytes": lambda: case._replace(X=(case.X * 12 + 128).clip(0, 255).astype(np.uint8)),
        "binary": lambda: case._replace(X=case.X > 0, metric="auto"),
        "sparse": lambda: _documents(rows),
    }


def scaling(options: Namespace) -> None:
    """Each method on each input type, at a tenth of the rows and at all of them."""
    columns = (
        "input",
        "method".ljust(13),
        "seconds",
        "10x rows, s",
        "time ratio",
        "MB added",
        "10x rows, MB",
        "MB ratio",
    )
    table = Table(f"Input types, {options.rows // 10:,} rows and ten times as many", *columns)
    few, many = _input_types(options.rows // 10), _input_types(options.rows)
    for kind in few:
        pair = few[kind](), many[kind]()
        for name, call in _ours(options).items():
            small, large = (_time(call, case, options) for case in pair)
            memory = small.megabytes, large.megabytes, large.megabytes / max(small.megabytes, 0.1)
            table.add(kind, name, small.seconds, large.seconds, large.seconds / small.seconds, *memory)


def threads(options: Namespace) -> None:
    """Two threads against one."""
    table = Table("Threads", "set", "method".ljust(13), "one, s", "two, s", "speed-up")
    for name in cases(options, ("fashion_mnist", "stackoverflow")):
        case = load(name, options.data)
        for label, call in _ours(options).items():
            one, two = (_time(partial(call, n_jobs=count), case, options).seconds for count in (1, 2))
            table.add(name, label, one, two, one / two)
