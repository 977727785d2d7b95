"""Numbers as coordinates: as they are if they share a unit, and otherwise scaled column by column."""

import re
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from slashclust.core.stored import FINITE, Expect, stored
from slashclust.tables.coordinates.algebra import steady_sample
from slashclust.tables.coordinates.shapes import amount_knees
from slashclust.tables.kinds import families

_SIGNAL_LENGTH = 16  # this many numbered columns are an image, a spectrum or an embedding, however skewed
MOST_PREDICTORS = 256  # past this many columns, a gap is estimated by its column's middle value

pl.Series(
    [0.0]
).to_numpy()  # Polars finds NumPy at the end of its first conversion, and panics if Ctrl-C came meanwhile


@stored("block")
@dataclass(frozen=True)
class Block:
    """Numbers in one unit, such as pixels or an embedding: several columns, or one column of vectors."""

    names: tuple[str, ...]
    fill: np.ndarray  # for each coordinate, what a gap becomes

    @classmethod
    def fit(cls, values: pl.DataFrame) -> Block:
        if isinstance(dtype := values.dtypes[0], pl.Array):
            return cls(tuple(values.columns), np.zeros(dtype.size))
        low, mean, high = _extent(values)
        # The mean to a millionth of the range, which hides the rounding that depends on the order of the rows.
        span = np.where(high > low, high - low, 1)
        return cls(tuple(values.columns), low + np.round((mean - low) / span, 6) * span)

    def encode(self, values: pl.DataFrame) -> np.ndarray:
        columns = [values[name] for name in self.names]
        if isinstance(columns[0].dtype, pl.Array):
            return columns[0].to_numpy()
        filled = [
            c.cast(pl.Float64).fill_null(fill) if c.has_nulls() else c
            for c, fill in zip(columns, self.fill, strict=True)
        ]
        return pl.DataFrame(filled).to_numpy(order="c")

    @property
    def width(self) -> int:
        return len(self.fill)

    def check(self) -> None:
        Expect(self).array("fill", "float64", (None,), FINITE)


def _extent(values: pl.DataFrame) -> list[np.ndarray]:
    """Each column's least, mean and greatest value."""
    return [np.array(row.row(0), float) for row in (values.min(), values.mean(), values.max())]


def are_plain(values: pl.DataFrame) -> bool:
    """Whether columns of numbers are best used as they are: they share a unit, and most are not skewed amounts."""
    if not _share_a_unit(values):
        return False
    if values.width >= _SIGNAL_LENGTH and _are_numbered(values.columns):
        return True
    return 2 * int(np.count_nonzero(amount_knees(_sorted_columns(values)))) <= values.width


def _sorted_columns(values: pl.DataFrame) -> list[np.ndarray]:
    return [np.sort(column.drop_nulls().cast(pl.Float64).to_numpy()) for column in values]


def _are_numbered(names: list[str]) -> bool:
    stems = {re.sub(r"\d+(\.\d+)?|^[a-z]$", "", name.casefold()) for name in names}
    return len(stems) == 1 or sum(map(len, families(names))) >= 0.9 * len(names)


def _share_a_unit(values: pl.DataFrame) -> bool:
    """Whether columns of numbers measure the same thing, so that their differences in spread mean something."""
    low, mean, high = _extent(values)
    varying = high > low
    spans = (high - low)[varying]
    if len(spans) < 2 or spans.max() <= 4 * spans.min():
        return True
    if _are_numbered(values.columns):
        centred = (np.abs(mean[varying]) <= 0.05 * spans).all()  # principal components
        return bool(centred or spans.max() <= 8 * np.quantile(spans, 0.5, method="lower"))
    return len(spans) >= 32 and bool(spans.max() <= 8 * np.quantile(spans, 0.1))


@stored("scaled")
@dataclass(frozen=True)
class Scaled:
    """Numbers in mixed units, each brought to a standard deviation of 1. Two values are 1 apart, as levels are."""

    names: tuple[str, ...]
    middle: np.ndarray  # 0 for an amount
    knee: np.ndarray  # distances from the middle grow logarithmically past this; 0 for a column without a long tail
    offset: np.ndarray
    spread: np.ndarray
    predictors: np.ndarray  # row j predicts a gap in column j from the other columns; empty for very wide tables

    @classmethod
    def fit(cls, values: pl.DataFrame) -> Scaled:
        columns = _sorted_columns(values)
        scales = [_column_scale(*pair) for pair in zip(columns, amount_knees(columns), strict=True)]
        middle, knee, offset, spread = map(np.array, zip(*scales, strict=True))
        unfilled = cls(tuple(values.columns), middle, knee, offset, spread, np.zeros((0, 0)))
        if values.width > MOST_PREDICTORS:
            return unfilled
        sample = steady_sample(unfilled.encode(values)).astype(float)
        precision = np.linalg.inv(np.einsum("ij,ik->jk", sample, sample) / len(sample) + 0.05 * np.eye(values.width))
        predictors = np.eye(values.width) - precision / np.diag(precision)[:, None]
        return replace(unfilled, predictors=predictors.astype(np.float32))

    def encode(self, values: pl.DataFrame) -> np.ndarray:
        columns = [
            ((_softened(values[name].cast(pl.Float64).to_numpy() - middle, knee) - offset) / spread).astype(np.float32)
            for name, middle, knee, offset, spread in zip(
                self.names, self.middle, self.knee, self.offset, self.spread, strict=True
            )
        ]
        scaled = np.column_stack(columns)
        rows = np.flatnonzero(np.isnan(scaled).any(axis=1))
        scaled[rows] = self._filled(scaled[rows])
        return scaled

    def _filled(self, rows: np.ndarray) -> np.ndarray:
        """Gaps as the rest of the row predicts them. A constant would pull such rows into a cluster of their own."""
        gaps = np.isnan(rows)
        rows[gaps] = 0
        holes = [(j, np.flatnonzero(gaps[:, j])) for j in range(len(self.predictors)) if gaps[:, j].any()]
        for _ in range(6):
            for column, where in holes:
                rows[where, column] = (rows[where] * self.predictors[column]).sum(axis=1)
        return rows

    @property
    def width(self) -> int:
        return len(self.names)

    def check(self) -> None:
        expect, side = Expect(self), self.width if len(self.predictors) else 0
        for field in "middle", "knee", "offset", "spread":
            expect.array(field, "float64", (self.width,), FINITE)
        expect.array("predictors", "float32 float64", (side, side), FINITE)


def _softened(distances: np.ndarray, knee: float) -> np.ndarray:
    return np.arcsinh(distances / knee) if knee else distances


def _column_scale(ordered: np.ndarray, amount_knee: float) -> tuple[float, float, float, float]:
    if amount_knee:
        logs = _softened(ordered, amount_knee)
        return 0.0, amount_knee, logs.mean(), max(logs.std(), logs[logs > 0].std())
    middle = ordered[len(ordered) // 2]
    distances = ordered - middle
    apart = np.abs(distances[distances != 0])
    if not len(apart):
        return middle, 0.0, 0.0, 1.0
    unit = apart.max()  # keeps powers of very large and very small numbers in range
    if np.count_nonzero(np.diff(ordered)) == 1:
        return middle, 0.0, (distances / unit).mean() * unit, unit
    centred = (distances - distances.mean()) / unit
    long_tail = np.mean(centred**4) > 10 * np.mean(centred**2) ** 2
    knee = float(np.quantile(apart, 0.75)) if long_tail and apart.min() < unit else 0.0
    softened, usual, unit = (_softened(value, knee) for value in (distances, np.median(apart), unit))
    # A column that is nearly always the same would otherwise throw its few other rows very far.
    return middle, knee, softened.mean(), max((softened / unit).std() * unit, usual / 2)
