"""Ghosts: the rows of other ranges that a range's residents list, or are listed by.

A range numbers its residents first and its ghosts after them, so the in-memory stages run on it unchanged.
"""

import numpy as np
import pandas as pd

from slashclust.distributed.lists import ID_BITS, Lists, Residents, places
from slashclust.distributed.parts import Parts, by_receiver, each, exchange, outbox

type Exports = dict[int, np.ndarray]  # for each other range, the residents that are ghosts there


def find_borders(lists: Lists, number: int) -> tuple[Exports, pd.DataFrame]:
    """For each other range: the residents that list its rows, and a request for those rows."""
    rows, ranks = np.nonzero(lists.found.indices >= len(lists.keys))
    wanted = lists.names[lists.found.indices[rows, ranks]]
    borders = list(by_receiver(wanted >> ID_BITS))
    return (
        {home: np.unique(rows[entries]) for home, entries in borders},
        outbox((home, (number, np.unique(wanted[entries]))) for home, entries in borders),
    )


def settle_exports(residents: Residents, listing: Exports, requests: list[tuple[int, np.ndarray]]) -> Exports:
    asked = dict(requests)
    numbers = places(residents.keys, np.concatenate([np.empty(0, np.int64), *asked.values()]))
    exports = dict(listing)
    for asker, rows in zip(asked, np.split(numbers, np.cumsum([len(keys) for keys in asked.values()])), strict=False):
        exports[asker] = np.union1d(exports.get(asker, rows), rows)
    return exports


def ghost_values(exports: Parts, values: Parts) -> Parts:
    """For each range, a list of its ghosts' values from each of their homes. The values are an array or a tuple."""
    return exchange(each(_export, exports, values), exports.count)


def _export(exports: Exports, values: np.ndarray | tuple[np.ndarray, ...]) -> pd.DataFrame:
    def take(rows: np.ndarray) -> np.ndarray | list[np.ndarray]:
        return [array[rows] for array in values] if isinstance(values, tuple) else values[rows]

    return outbox((receiver, take(rows)) for receiver, rows in exports.items())


def with_ghosts(exports: Parts, labels: Parts) -> Parts:
    """An array for the residents of each range, extended to its ghosts."""
    return each(_extend, labels, ghost_values(exports, labels))


def _extend(own: np.ndarray, ghosts: list[np.ndarray]) -> np.ndarray:
    return np.concatenate([own, *ghosts])
