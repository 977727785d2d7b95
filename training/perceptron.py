"""Fitting one member of the network, by Adam on the weighted cross-entropy."""

from itertools import pairwise

import numpy as np

HIDDEN = (24, 12)
_BATCH = 256
_RATE = 4e-3
_DECAY = 0.05


def fit_member(
    table: np.ndarray, targets: np.ndarray, weights: np.ndarray, noise: np.ndarray, steps: int, seed: int
) -> list[np.ndarray]:
    """The layers, each with its bias as the last row. `noise` is added to each column, so no source is memorised."""
    rng = np.random.default_rng(seed)
    shapes = pairwise([table.shape[1], *HIDDEN, 1])
    layers = [np.r_[rng.normal(0, a**-0.5, (a, b)), np.zeros((1, b))].astype(np.float32) for a, b in shapes]
    momenta, squares = ([np.zeros_like(layer) for layer in layers] for _ in range(2))
    # Half of a row's weight is in how often it is drawn, and half in its gradient.
    roots = np.sqrt(weights, dtype=float)
    batches = rng.choice(len(roots), (steps, _BATCH), p=roots / roots.sum())
    roots = (roots / roots[batches].mean() / _BATCH).astype(np.float32)
    jitter = rng.standard_normal((80 * _BATCH, table.shape[1]), np.float32) * noise.astype(np.float32)
    for step, batch in enumerate(batches):
        values = [table[batch] + jitter[rng.integers(len(jitter) - _BATCH) :][:_BATCH]]
        for layer in layers[:-1]:
            values.append(np.maximum(values[-1] @ layer[:-1] + layer[-1], 0))
        logits = values[-1] @ layers[-1][:-1] + layers[-1][-1]
        slope = ((1 + np.tanh(logits / 2)) / 2 - targets[batch, None]) * roots[batch, None]
        rate = _RATE * min(1, (step + 1) / 100) * (1 - step / steps)
        for layer, inputs, momentum, square in reversed([*zip(layers, values, momenta, squares, strict=True)]):
            gradient = np.vstack([inputs.T @ slope, slope.sum(axis=0)])
            if layer is not layers[0]:
                slope = slope @ layer[:-1].T * (inputs > 0)
            momentum += 0.1 * (gradient - momentum)
            square += 0.01 * (gradient**2 - square)
            layer -= rate * momentum / (np.sqrt(square) + 1e-8)
            layer[:-1] *= 1 - rate * _DECAY
    return layers
