"""Fit STABILITY_WEIGHTS in auto/constants.py, and print them.

A logistic regression of each cluster's mean Jaccard index over refits on 90% of the rows, on the real sets. Each set
counts alike. Run it again when the cut changes.
"""

import argparse
from pathlib import Path

import numpy as np
from scipy.stats import spearmanr
from sklearn.linear_model import LogisticRegression
from sources import Source, read_sources

from slashclust import AutoCluster
from slashclust.auto.constants import STABILITY_WEIGHTS
from slashclust.auto.stability import jittered_trees, measures

MOST_ROWS = 5000
REFITS = 8


def observe(source: Source) -> tuple[np.ndarray, np.ndarray]:
    """Each cluster's measures, and how much of it comes back."""
    rng = np.random.default_rng(0)
    X = source.X[rng.permutation(len(source.y))[:MOST_ROWS]]
    result, matches = AutoCluster(source.metric).fit(X).result_, []
    for seed in range(REFITS):
        rows = np.flatnonzero(rng.random(X.shape[0]) < 0.9)
        refit = AutoCluster(source.metric, random_state=seed).fit(X[rows]).complete_labels_
        shared = np.zeros((result.n_clusters + 1, refit.max() + 2))
        np.add.at(shared, (result.complete_labels[rows] + 1, refit + 1), 1)
        unions = shared.sum(axis=1, keepdims=True) + shared.sum(axis=0) - shared
        matches.append((shared / unions.clip(1))[1:].max(axis=1))
    values, _ = measures(result.leaves, jittered_trees(result.leaves.graph), result.hierarchy.labels)
    return values, np.mean(matches, axis=0)


def fit(sets: list[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    values, targets = map(np.concatenate, zip(*sets, strict=True))
    weights = np.concatenate([np.full(len(own), 1 / len(own)) for _, own in sets])
    outcomes, shares = np.repeat([1, 0], len(targets)), np.r_[weights * targets, weights * (1 - targets)]
    return LogisticRegression(alpha=0, fit_intercept=False).fit(np.r_[values, values], outcomes, shares).coef_[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    sets = [observe(source) for source in read_sources(parser.parse_args().data) if source.X.shape[1] > 3]
    for name, weights in ("present", np.array(STABILITY_WEIGHTS)), ("fitted", fit(sets)):
        error = np.mean([np.abs(1 / (1 + np.exp(-values @ weights)) - own).mean() for values, own in sets])
        ranks = [spearmanr(values @ weights, own).statistic for values, own in sets if len(own) >= 10]
        print(f"{name}: {weights.round(2).tolist()}, mean error {error:.3f}, rank correlation {np.nanmean(ranks):.2f}")


if __name__ == "__main__":
    main()
