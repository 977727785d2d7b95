"""The metrics of distance: how each prepares rows, how they are measured, and how the result is reported.

Searches work in *lengths*, which rank pairs as the metric does: Euclidean distance between prepared rows, the chord
between unit rows, the square root of the Jaccard distance, or a given value. To add a metric that is Euclidean after
some change to each row, subclass `Metric` and list it in `METRICS`.
"""

import numpy as np

from slashclust.core.errors import InputError
from slashclust.core.validate import Matrix, read_only

EARTH_RADIUS = 6371.0088  # the mean, in kilometres


class Metric:
    """Euclidean distance, and the base of the others."""

    name = "euclidean"
    scales_columns = True  # whether a table's numbers may be brought to a common unit
    is_angular = False  # searches scale each row to unit length,
    is_centred = False  # after taking its mean from it
    on_sets = False  # a row is the set of its columns that are not zero
    is_precomputed = False  # a row holds the distances to the fitted rows
    takes_places = False  # a row is a latitude and a longitude
    greatest = np.inf  # the greatest distance
    unrelated_length: float | None = None  # between sparse rows that share no term, if that is fixed

    @property
    def is_euclidean(self) -> bool:
        """Whether lengths are plain distances between the prepared rows."""
        return not (self.is_angular or self.on_sets or self.is_precomputed)

    def check(self, X: Matrix) -> None:
        """Raise `InputError` for rows that the metric has no meaning for."""

    def prepare(self, X: Matrix) -> Matrix:
        """The rows that a search is given. Each depends on its own input row alone."""
        return X

    def restore(self, rows: Matrix) -> Matrix:
        """The inverse of `prepare`."""
        return rows

    def prepared_width(self, width: int) -> int:
        return width

    def distances(self, lengths: np.ndarray) -> np.ndarray:
        """Lengths as values of the metric."""
        return lengths

    def lengths(self, distances: np.ndarray) -> np.ndarray:
        """The inverse of `distances`."""
        return distances

    def to_euclidean(self, X: Matrix) -> np.ndarray:
        """Dense rows whose Euclidean distances are the lengths; for sets, those of the cosine metric."""
        X = self.prepare(X)
        X = X if isinstance(X, np.ndarray) else X.toarray()
        if self.is_euclidean or self.is_precomputed:
            return X
        rows = (X != 0 if self.on_sets else X).astype(float)
        if self.is_centred:
            rows = np.ldexp(rows, -np.frexp(np.abs(rows).max(axis=1, keepdims=True))[1])  # or the sums could overflow
            rows -= rows[:, :1].copy()  # which makes a constant row exactly 0
            rows -= rows.mean(axis=1, keepdims=True)
        return unit_rows(rows)


class Cosine(Metric):
    name = "cosine"
    scales_columns = False
    is_angular = True
    greatest = 2.0
    unrelated_length: float | None = 2**0.5

    def distances(self, lengths: np.ndarray) -> np.ndarray:
        return np.minimum(np.square(lengths) / 2, 2)

    def lengths(self, distances: np.ndarray) -> np.ndarray:
        return np.sqrt(2 * distances)


class Correlation(Cosine):
    name = "correlation"
    is_centred = True
    unrelated_length = None


class Jaccard(Metric):
    name = "jaccard"
    scales_columns = False
    on_sets = True
    greatest = 1.0
    unrelated_length = 1.0

    def distances(self, lengths: np.ndarray) -> np.ndarray:
        return np.square(lengths)

    def lengths(self, distances: np.ndarray) -> np.ndarray:
        return np.sqrt(distances)


class Haversine(Metric):
    """Kilometres along the Earth, between rows of latitude and longitude in degrees. A length is the chord."""

    name = "haversine"
    scales_columns = False
    takes_places = True
    greatest = np.pi * EARTH_RADIUS

    def check(self, X: Matrix) -> None:
        if X.shape[1] != 2:
            raise InputError(f"haversine needs two columns, latitude and longitude in degrees, not {X.shape[1]}")
        X = X if isinstance(X, np.ndarray) else X.toarray()
        for values, name, low, high in zip(X.T, ("latitude", "longitude"), (-90, -180), (90, 360), strict=True):
            if (bad := np.flatnonzero((values < low) | (values > high))).size:
                raise InputError(
                    f"the {name} at row {bad[0]} is {values[bad[0]]:g}, outside {low} to {high}: "
                    "haversine needs latitude and then longitude, in degrees"
                )

    def prepare(self, X: Matrix) -> Matrix:
        self.check(X)
        north, east = (X if isinstance(X, np.ndarray) else X.toarray()).astype(float).T
        # Each place gets one spelling, so that its rows are copies: at the date line, and at the poles.
        east = np.radians(np.where(east >= 180, east - 360, east))
        radii = np.where(np.abs(north) < 90, np.cos(np.radians(north)), 0)
        return read_only(EARTH_RADIUS * np.c_[radii * np.cos(east), radii * np.sin(east), np.sin(np.radians(north))])

    def restore(self, rows: Matrix) -> Matrix:
        x, y, z = rows.T
        return np.degrees(np.c_[np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)])

    def prepared_width(self, width: int) -> int:
        return 3

    def distances(self, lengths: np.ndarray) -> np.ndarray:
        return 2 * EARTH_RADIUS * np.arcsin(np.minimum(lengths / (2 * EARTH_RADIUS), 1))

    def lengths(self, distances: np.ndarray) -> np.ndarray:
        return 2 * EARTH_RADIUS * np.sin(np.minimum(distances, self.greatest) / (2 * EARTH_RADIUS))


class Precomputed(Metric):
    name = "precomputed"
    scales_columns = False
    is_precomputed = True


METRICS = {kind.name: kind() for kind in (Metric, Cosine, Correlation, Jaccard, Haversine, Precomputed)}


def get_metric(name: str) -> Metric:
    """The metric of that name. "auto" is Euclidean here: `resolve_metric` settles it by the data."""
    if not isinstance(name, str) or name not in ("auto", *METRICS):
        *most, last = METRICS
        raise InputError(f"metric must be auto, {', '.join(most)} or {last}, not {name!r}")
    return METRICS["euclidean" if name == "auto" else name]


def resolve_metric(name: str, X: Matrix) -> Metric:
    """Like `get_metric`, but "auto" is Jaccard for booleans and cosine for other sparse data."""
    if name == "auto":
        name = "jaccard" if X.dtype == np.bool_ else "euclidean" if isinstance(X, np.ndarray) else "cosine"
    return get_metric(name)


def unit_rows(values: np.ndarray) -> np.ndarray:
    """Rows at unit length, whatever their size. Zeros stay zeros."""
    largest = np.abs(values).max(axis=1, keepdims=True)
    values = values / np.where(largest > 0, largest, 1)
    return values / np.linalg.norm(values, axis=1, keepdims=True).clip(min=1)
