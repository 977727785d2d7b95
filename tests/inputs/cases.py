"""Data with a known answer, and what it means to have found it."""

import numpy as np


def clear(count=450, width=6, seed=0):
    """Three classes far apart, in distance and in angle."""
    y = np.arange(count) % 3
    centres = 40.0 * y[:, None] if width < 3 else 40.0 * (np.arange(width) % 3 == y[:, None])
    return centres + np.random.default_rng(seed).normal(size=(count, width)), y


def touchy(count=1500, width=24):
    """Whole numbers from 0 to 255 with overlap, outliers and ties: labels that any change of arithmetic disturbs."""
    rng = np.random.default_rng(0)
    centres = rng.normal(128, 14, (8, width))
    centres[1] = centres[0] + 9
    X = centres[np.arange(count) % 8] + rng.normal(size=(count, 3)) @ rng.normal(0, 3, (3, width))
    X[: count // 30] = rng.normal(128, 20, (count // 30, width))
    return np.rint(X + rng.normal(size=X.shape)).clip(0, 255).astype(np.float32)


def topics(count=450, width=300):
    """Word counts in three classes that share no word."""
    rng, y = np.random.default_rng(0), np.arange(count) % 3
    words = 100 * y[:, None] + rng.integers(100, size=(count, 90))
    X = np.zeros((count, width))
    np.add.at(X, (np.arange(count)[:, None], rng.permutation(width)[words]), 1)
    return X, y


def assert_found(y, labels):
    """Each class has a cluster of its own with nearly all its rows, and no cluster mixes classes."""
    assert len(labels) == len(y)
    clustered = labels >= 0
    assert len(set(zip(labels[clustered], y[clustered], strict=True))) == len(set(labels[clustered]))
    for name in np.unique(y):
        assert np.bincount(labels[y == name] + 1, minlength=2)[1:].max() >= 0.85 * np.sum(y == name)


def assert_one_cluster(labels, least=0.75):
    """Rows on the fringe may be left out, which for Jarvis-Patrick means left in specks."""
    sizes = np.sort(np.bincount(labels + 1, minlength=3)[1:])
    assert sizes[-1] >= least * len(labels) and sizes[-2] <= max(2, min(0.02 * len(labels), 20))
