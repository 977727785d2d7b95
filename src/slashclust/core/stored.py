"""How a class declares that a model file may hold it, and checks what it was given.

A stored class is a dataclass or named tuple marked with `stored`. Its init fields are what the file holds, and
reading builds only the types that they are annotated with. Its `check` method runs on saving and on loading, after
those of its fields. Kernels trust their indices, and a checksum proves nothing about those.
"""

from collections.abc import Callable, Collection
from typing import Any

import numpy as np

Range = tuple[float, float]  # both ends included

LARGEST = float(np.finfo(float).max)
FINITE: Range = (-LARGEST, LARGEST)
POSITIVE: Range = (5e-324, LARGEST)
NOT_NEGATIVE: Range = (0, LARGEST)
LENGTHS: Range = (0, np.inf)
SCALES: Range = (2.0**-1030, 2.0**1023)


RECORD_NAMES: dict[type, str] = {}
IMPLEMENTATIONS: dict[type, dict[str, str]] = {}


class Damaged(Exception):
    """Contents that no fitted model has."""


def stored[Class: type](name: str) -> Callable[[Class], Class]:
    """Mark a class as the record `name`. Files hold that name alone, so the class can move or be renamed."""

    def mark(kind: Class) -> Class:
        RECORD_NAMES[kind] = name
        return kind

    return mark


def stored_as[Class: type](places: dict[str, str]) -> Callable[[Class], Class]:
    """Mark a protocol with the records that may stand for it, each with its "module:Class" in this package.

    A class is imported only if a file uses it.
    """

    def mark(protocol: Class) -> Class:
        IMPLEMENTATIONS[protocol] = places
        return protocol

    return mark


def indices(count: int) -> Range:
    return 0, count - 1


def labels(count: int) -> Range:
    return -1, count - 1


class Expect:
    """Demands on the fields of one record. Each raises `Damaged` with the field's name."""

    def __init__(self, record: Any) -> None:
        self.record = record

    def that(self, holds: Any, field: str, fault: str) -> None:
        if not holds:
            raise Damaged(f"{type(self.record).__name__}.{field} {fault}")

    def number(self, field: str, within: Range) -> None:
        self.that(within[0] <= getattr(self.record, field) <= within[1], field, "is out of range")

    def one_of(self, field: str, values: Collection[Any]) -> None:
        self.that(getattr(self.record, field) in values, field, "has an unknown value")

    def array(self, field: str, dtypes: str, shape: tuple[int | None, ...], within: Range | None = None) -> np.ndarray:
        """An array of one of some `dtypes`. None in `shape` is any length, and no range includes NaN."""
        array = getattr(self.record, field)
        self.each(field, [array], dtypes, shape, within)
        return array

    def each(self, field: str, arrays: Any, dtypes: str, shape: tuple[int | None, ...], within: Range | None) -> None:
        for array in arrays:
            self.that(array.dtype.name in dtypes.split(), field, f"cannot be of type {array.dtype}")
            fits = array.ndim == len(shape) and all(n in (None, m) for n, m in zip(shape, array.shape, strict=True))
            self.that(fits, field, f"cannot have shape {array.shape}")
            if within and array.size:
                in_range = within[0] <= array.min().item() and array.max().item() <= within[1]
                self.that(in_range, field, "holds a value that is out of range")

    def ascending(
        self, field: str, dtypes: str, length: int | None, within: Range | None, strictly: bool
    ) -> np.ndarray:
        values = self.array(field, dtypes, (length,), within)
        rises = values[1:] > values[:-1] if strictly else values[1:] >= values[:-1]
        self.that(rises.all(), field, "is out of order")
        return values

    def starts(self, field: str, total: int, parts: int | None = None, *, empty_parts: bool = True) -> int:
        """Where each part of `total` items starts, and where the last ends. Returns the number of parts."""
        starts = self.ascending(field, "int64", None if parts is None else parts + 1, None, not empty_parts)
        self.that(len(starts) and starts[0] == 0 and starts[-1] == total, field, "does not span its entries")
        return len(starts) - 1

    def numbering(self, field: str, dtypes: str, length: int, count: int | None = None) -> int:
        """Labels that use every number from 0 to their greatest. Returns how many numbers that is."""
        sizes = np.bincount(self.array(field, dtypes, (length,), indices(length)))
        self.that(sizes.all() and count in (None, len(sizes)), field, "skips a number")
        return len(sizes)

    def permutation(self, field: str, dtypes: str, length: int) -> None:
        self.numbering(field, dtypes, length, length)
