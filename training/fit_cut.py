"""Fit the network that chooses AutoCluster's cut, and write it into the package.

It also fits one network for each fold of the sources, without that fold, for `benchmarks/quality.py --held-out`.
"""

import argparse
import json
import pickle
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from generated import KINDS
from perceptron import fit_member
from sources import Source, draw_problems, read_sources

from examples import Example, make_example
from slashclust.auto.network import CLIP, MODEL, Network
from slashclust.core.threads import using_threads

FOLDS = 4


class Recipe(NamedTuple):
    """How one member weighs the problems, and how far it blurs their features."""

    real: float
    generated: float
    noise: float
    steps: int


# Generated problems teach what is evidence, and real ones what people call a class. The members err apart.
MEMBERS = [Recipe(0.05, 1, 0.15, 14_000), Recipe(0.3, 1, 0.05, 14_000), Recipe(1, 0.2, 0.3, 4000)]


class Problem(NamedTuple):
    origin: str  # a source, or a kind of generated problem with its seed
    family: str
    name: str  # of a whole real set; empty for others
    is_real: bool
    example: Example


def real_problems(source: Source) -> list[Problem]:
    rng = np.random.default_rng(0)
    with using_threads(1):
        drawn = [make_example(X, y, metric, rng) for *_, X, y, metric in draw_problems(source)]
        named = [(source.name, make_example(*source[2:])), *(("", example) for example in drawn)]
    return [Problem(source.origin, source.family, name, True, example) for name, example in named if example]


def generated_problems(seeds: range) -> list[Problem]:
    problems = []
    with using_threads(1):
        for kind, seed in ((kind, seed) for kind, count in KINDS.items() for seed in seeds if seed < count):
            rng = np.random.default_rng([seed, *kind.__name__.encode()])
            X, y = kind(rng)
            if has_copies := rng.random() < 0.08:
                copies = np.arange(len(y)).repeat(np.minimum(rng.zipf(1.8, len(y)), 100))
                X, y = X[copies], y[copies]
            is_angular = sp.issparse(X) or np.allclose(np.linalg.norm(X, axis=1), 1)
            if example := make_example(X, y, "cosine" if is_angular else "euclidean", None if has_copies else rng):
                problems.append(Problem(f"{kind.__name__} {seed}", kind.__name__, "", False, example))
    return problems


def assign_folds(problems: list[Problem]) -> dict[str, int]:
    """Each fold gets its share of each family's origins."""
    origins = {problem.origin: problem.family for problem in problems}
    return {origin: place % FOLDS for place, origin in enumerate(sorted(origins, key=lambda key: (origins[key], key)))}


def weighted_merges(problem: Problem, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    """A merge counts by what a wrong choice would cost in ARI and in its class's F1. Slight ones are sampled."""
    example = problem.example
    pairs = example.labelled[example.tree.children].prod(axis=1)
    costs = np.minimum(pairs / max(example.true_pairs[-1], 1), 0.25) ** 0.8 + 0.3 * example.class_share
    costs *= example.is_linked & (pairs > 0)
    weights = costs / max(costs.sum(), 1) ** 0.75 * (3 if problem.name else 1)
    chances = np.minimum(weights / 0.008, 1)
    kept = rng.random(len(chances)) < chances
    return (
        example.table[kept],
        example.together[kept],
        weights[kept] / chances[kept],
        np.full(kept.sum(), problem.is_real),
    )


def fit_network(problems: list[Problem], members: list[Recipe] = MEMBERS) -> Network:
    rng = np.random.default_rng(0)
    merges = zip(*(weighted_merges(problem, rng) for problem in problems), strict=True)
    table, targets, weights, is_real = (np.concatenate(values, dtype=np.float32) for values in merges)
    centres, units = table.mean(axis=0), table.std(axis=0) + 1e-3
    table = ((table - centres) / units).clip(-CLIP, CLIP)
    # Measures of the whole data tell the sources apart most easily.
    blur = np.array([2 if name.startswith("all ") else 1 for name in problems[0].example.names])
    with using_threads(1):
        fitted = [
            fit_member(table, targets, weights * np.where(is_real, real, generated), noise * blur, steps, seed)
            for seed, (real, generated, noise, steps) in enumerate(members)
        ]
    return Network(centres, units, *map(np.array, zip(*fitted, strict=True)))


def save(fitted: Network, path: Path) -> None:
    np.savez_compressed(path, **{name: array.astype(np.float16) for name, array in fitted._asdict().items()})


def collect(data: Path, cache: Path, pool: ProcessPoolExecutor) -> list[Problem]:
    if not cache.exists():
        seeds = [range(start, max(KINDS.values()), 16) for start in range(16)]
        batches = [*pool.map(real_problems, read_sources(data)), *pool.map(generated_problems, seeds)]
        cache.write_bytes(pickle.dumps([problem for batch in batches for problem in batch]))
    return pickle.loads(cache.read_bytes())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of labelled sets that sources.py reads")
    parser.add_argument("work", type=Path, help="a folder for the folds' networks, and for measures kept between runs")
    options = parser.parse_args()
    options.work.mkdir(exist_ok=True)
    with ProcessPoolExecutor() as pool:
        problems = collect(options.data, options.work / "problems.pickle", pool)
        folds = assign_folds(problems)
        subsets = [[problem for problem in problems if folds[problem.origin] != fold] for fold in range(FOLDS)]
        *held_out, final = pool.map(fit_network, [*subsets, problems])
    save(final, MODEL)
    for fold, fitted in enumerate(held_out):
        save(fitted, options.work / f"fold{fold}.npz")
    (options.work / "folds.json").write_text(json.dumps({p.name: folds[p.origin] for p in problems if p.name}))
    scores: dict[str, list[float]] = {}
    for problem in problems:
        together = held_out[folds[problem.origin]](problem.example.table)
        scores.setdefault(f"{'real' if problem.is_real else 'generated'} {problem.family}", []).append(
            problem.example.score(together)
        )
    for family, values in scores.items():
        print(f"{family:26}{len(values):5} problems, held out: {np.mean(values):.3f}")


if __name__ == "__main__":
    main()
