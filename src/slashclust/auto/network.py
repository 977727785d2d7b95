"""The small network that predicts, for each merge, the share of its pairs of rows that have one class."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from slashclust.auto.features import Features

MODEL = Path(__file__).with_name("cut_model.npz")
CLIP = 5  # standard deviations


class Network(NamedTuple):
    """Several perceptrons of two hidden layers, side by side. The answer is the geometric mean of theirs."""

    centres: np.ndarray  # of the features
    units: np.ndarray
    first: np.ndarray  # (members, inputs + 1, outputs), with the bias last, as are the next two
    second: np.ndarray
    last: np.ndarray

    def __call__(self, table: np.ndarray) -> np.ndarray:
        values = ((table - self.centres) / self.units).clip(-CLIP, CLIP)
        for layer in self.first, self.second:
            values = np.maximum(values @ layer[:, :-1] + layer[:, -1:], 0)
        logits = (values @ self.last[:, :-1] + self.last[:, -1:])[..., 0]
        return np.exp(-np.logaddexp(0, -logits).mean(axis=0, dtype=float))


@cache
def fitted_network() -> Network:
    return read_network(MODEL)


def read_network(path: Path) -> Network:
    with np.load(path) as arrays:
        return Network(*(arrays[name].astype(np.float32) for name in Network._fields))


def as_table(features: Features, count: int) -> np.ndarray:
    """A row for each of `count` merges."""
    table = np.empty((len(features), count), np.float32)
    for column, values in zip(table, features.values(), strict=True):
        column[:] = values
    return table.T
