"""Latitude and longitude as one place on the sphere."""

import re
from dataclasses import dataclass

import numpy as np
import polars as pl

from slashclust.core.errors import InputError
from slashclust.core.stored import Expect, stored

_AXES = {"lat": 0, "latitude": 0, "lon": 1, "long": 1, "lng": 1, "longitude": 1}
_BOUNDS = (90, 360)
_EARTH_RADIUS = 6371.0088  # km


def find_places(values: pl.DataFrame) -> list[tuple[str, str]]:
    """The (latitude, longitude) pairs of columns: named alike but for those words, and within range in degrees."""
    pairs: dict[tuple[str, ...], dict[int, str]] = {}
    for name in values.columns:
        words = re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())
        axes = [_AXES[word] for word in words if word in _AXES]
        if len(axes) == 1 and values[name].dtype.is_numeric() and not _out_of_range(values[name], axes[0]).any():
            pairs.setdefault(tuple(word for word in words if word not in _AXES), {}).setdefault(axes[0], name)
    return [(pair[0], pair[1]) for _, pair in sorted(pairs.items()) if len(pair) == 2]


def find_place(values: pl.DataFrame) -> tuple[str, str] | None:
    """The first of `find_places`, if any."""
    return next(iter(find_places(values)), None)


def on_sphere(latitudes: np.ndarray, longitudes: np.ndarray) -> np.ndarray:
    """Unit vectors for places in degrees."""
    north, east = np.radians(latitudes), np.radians(longitudes)
    return np.column_stack([np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)])


def _out_of_range(degrees: pl.Series, axis: int) -> pl.Series:
    return degrees.cast(pl.Float64).fill_nan(None).abs() > _BOUNDS[axis]


@stored("place")
@dataclass(frozen=True)
class Place:
    """A point in space, in kilometres from the fitted places' mean. A gap lies at that mean."""

    names: tuple[str, ...]  # latitude, longitude
    centre: np.ndarray

    width = 3

    @classmethod
    def fit(cls, values: pl.DataFrame) -> Place:
        points = on_sphere(*values.drop_nulls().cast(pl.Float64).to_numpy().T)
        # Rounding hides what depends on the order of the rows.
        return cls(tuple(values.columns), (points.sum(axis=0) / max(1, len(points))).round(7))

    def encode(self, values: pl.DataFrame) -> np.ndarray:
        for axis, name in enumerate(self.names):
            if len(rows := _out_of_range(values[name], axis).arg_true()):
                what = ("latitude", "longitude")[axis]
                raise InputError(f"column {name!r}, data row {rows[0] + 1}: {values[name][rows[0]]} is no {what}")
        points = on_sphere(*(values[name].cast(pl.Float64).to_numpy() for name in self.names)) - self.centre
        points[np.isnan(points[:, 0])] = 0
        return (points * _EARTH_RADIUS).astype(np.float32)

    def check(self) -> None:
        expect = Expect(self)
        expect.that(len(self.names) == 2, "names", "must be a latitude and a longitude")
        expect.array("centre", "float64", (3,), (-1, 1))
