"""The jobs that time us beside the peers."""

import os
import subprocess
import sys
import tempfile
import time
from argparse import Namespace
from functools import partial
from pathlib import Path

import numpy as np
from contenders import (
    LEAST_RECALL,
    METHODS,
    K,
    clustering_peers,
    fit,
    pynndescent_index,
    recall_of,
    search_peers,
)
from harness import Case, Table, ari, generate, geometric_mean, load, measure

import slashclust as sc

SEARCH_SETS = ("mnist", "fashion_mnist", "clinc150", "stackoverflow")
FIT_SETS = (*SEARCH_SETS, "banking77", "googlenews_titles", "newsgroups20", "pendigits")
GENERATED_SETS = ("20000x384", "50000x64")


def cases(options: Namespace, usual: tuple[str, ...]) -> list[str]:
    return options.sets or list(usual if options.data else GENERATED_SETS)


def head(case: Case, rows: int = 6000) -> Case:
    """Enough of a set to warm up on."""
    return case._replace(X=case.X[:rows], y=case.y[:rows])


def _compare_fits(title: str, options: Namespace, sets: list[str], methods: tuple[str, ...]) -> None:
    table = Table(title, "set", "method".ljust(16), "seconds", "MB added", "ARI", "clusters", "unlabelled", "vs ours")
    ratios = []
    for name in sets:
        case, ours = load(name, options.data), np.nan
        contenders = {method: partial(fit, method) for method in methods}
        for label, call in (contenders | (clustering_peers(case) if options.peers else {})).items():
            labels, seconds, megabytes = measure(partial(call, case), options.repeats, partial(call, head(case)))
            ours = seconds if label == "AutoCluster" else ours
            ratios += [seconds / ours] if label == "EVoC" else []
            quality = ari(case.y, labels), int(labels.max()) + 1, float((labels < 0).mean())
            table.add(name, label, seconds, megabytes, *quality, seconds / ours)
    if len(ratios) > 1:
        print(f"\nEVoC's time over AutoCluster's: geometric mean {geometric_mean(ratios):.2f}, least {min(ratios):.2f}")


def fits(options: Namespace) -> None:
    """Each method and each clustering peer."""
    _compare_fits("Clustering", options, cases(options, FIT_SETS), tuple(options.methods or METHODS))


def million(options: Namespace) -> None:
    """A million rows of 128 columns (512 MB) and of 2. The peers take minutes."""
    _compare_fits("A million rows", options, ["1000000x128", "1000000x2"], tuple(options.methods or METHODS[:1]))


def knn(options: Namespace) -> None:
    """`knn_graph` and the other neighbour searches."""
    table = Table(f"Neighbour graph, k = {K}", "set", "search".ljust(12), "seconds", "MB added", "recall", "vs ours")
    ratios = []
    for name in cases(options, SEARCH_SETS):
        case = load(name, options.data)
        recall = recall_of(case)
        graph, ours, megabytes = measure(partial(sc.knn_graph, case.X, K, case.metric), options.repeats)
        table.add(name, "knn_graph", ours, megabytes, recall(graph.indices), 1.0)
        rivals = []
        for label, search in (search_peers(case) if options.peers else {}).items():
            warm_up = partial(search, head(case)) if label != "faiss IVF" else bool  # tuning has warmed it
            lists, seconds, megabytes = measure(partial(search, case), options.repeats, warm_up)
            table.add(name, label, seconds, megabytes, recall(lists), seconds / ours)
            rivals += [seconds / ours] if recall(lists) >= LEAST_RECALL else []
        ratios += [min(rivals)] if rivals else []
    if ratios:
        print(
            f"\nThe fastest peer's time over ours: geometric mean {geometric_mean(ratios):.2f}, least {min(ratios):.2f}"
        )


def predict(options: Namespace) -> None:
    """Labelling new rows, beside a vote among the neighbours that pynndescent finds."""
    columns = "set", "rows", "method".ljust(20), "seconds", "one row, ms", "ARI", "vs ours"
    table = Table("Predicting a fifth of the rows, at most 10,000", *columns)
    for name in cases(options, ("mnist", "clinc150", "pendigits")):
        case = load(name, options.data)
        held_out = min(10_000, len(case.y) // 5)
        new, truth, fitted = case.X[:held_out], case.y[:held_out], case._replace(X=case.X[held_out:])
        model = sc.AutoCluster(metric=case.metric).fit(fitted.X)
        calls = {"AutoCluster.predict": model.predict}
        if options.peers:
            index = pynndescent_index(fitted, parallel_batch_queries=True)
            for epsilon in (0.0, 0.1):
                calls[f"pynndescent, eps {epsilon}"] = partial(_vote, index, epsilon, model.labels_)
        ours = None
        for label, call in calls.items():
            labels, seconds, _ = measure(partial(call, new), options.repeats)
            ours = ours or seconds
            single = measure(partial(call, new[:1]), 50).seconds * 1000
            table.add(name, held_out, label, seconds, single, ari(truth, labels), seconds / ours)


def _vote(index, epsilon: float, labels: np.ndarray, rows: np.ndarray) -> np.ndarray:
    votes = labels[index.query(rows, k=K, epsilon=epsilon)[0]]
    return votes[np.arange(len(votes)), (votes[:, :, None] == votes[:, None, :]).sum(axis=2).argmax(axis=1)]


def _process_seconds(arguments: list[str], **environment: str) -> float:
    start = time.perf_counter()
    subprocess.run([sys.executable, *arguments], env=os.environ | environment, check=True, capture_output=True)
    return time.perf_counter() - start


def startup(options: Namespace) -> None:
    """A new process to its first labels, with an empty compilation cache and then a full one."""
    table = Table("A new process, 10,000 x 384", "method", "first run, s", "later runs, s", "10x rows, s")
    programs = {method: f"from slashclust import {method} as Model" for method in options.methods or METHODS}
    if options.peers:
        programs["EVoC"] = "from evoc import EVoC as Model"
    with tempfile.TemporaryDirectory() as folder:
        np.save(few := f"{folder}/few.npy", generate(10_000, 384).X)
        np.save(many := f"{folder}/many.npy", generate(100_000, 384).X)
        for label, program in programs.items():
            arguments = ["-c", f"{program}; import numpy, sys; Model().fit(numpy.load(sys.argv[1]))"]
            run = partial(_process_seconds, NUMBA_CACHE_DIR=str(Path(folder, label)))
            first = run([*arguments, few])
            table.add(
                label, first, *(min(run([*arguments, path]) for _ in range(options.repeats)) for path in (few, many))
            )


def command(options: Namespace) -> None:
    """The command, from start to exit, for each file format and with a report."""
    import polars as pl

    table = Table("The command, 100,000 x 64", "input", "output".ljust(16), "seconds", "fit alone, s")
    case = generate(100_000, 64)
    alone = measure(partial(fit, "AutoCluster", case), options.repeats).seconds
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        np.save(folder / "in.npy", case.X)
        pl.DataFrame(case.X).write_csv(folder / "in.csv")
        pl.DataFrame(case.X).write_parquet(folder / "in.parquet")
        for source, target, report in [
            ("npy", "csv", ""),
            ("csv", "csv", ""),
            ("parquet", "parquet", ""),
            ("npy", "csv", ", report"),
        ]:
            arguments = ["-m", "slashclust", "cluster", f"{folder}/in.{source}", "-o", f"{folder}/out.{target}"]
            arguments += ["--report", f"{folder}/report.html"] if report else []
            table.add(
                source, target + report, measure(partial(_process_seconds, arguments), options.repeats).seconds, alone
            )
