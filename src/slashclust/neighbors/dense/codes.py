"""The compact form in which points are searched: one byte a column where that tells neighbours apart, or a float32.

Byte codes are an int32 array and float codes a float32 one; `core.simd` gives the layout.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from slashclust.core.jit import inner, kernel, summing_kernel
from slashclust.core.simd import BYTE_TERMS, prefetch
from slashclust.core.stored import FINITE, SCALES, Expect, indices, stored
from slashclust.core.threads import map_chunks
from slashclust.core.validate import rows_per_chunk
from slashclust.neighbors.dense.points import Points

MOST_BYTES = 32_000  # beyond this many columns a squared distance could overflow int32
FLOAT_LIMIT = 1e15  # float codes are clipped here, so that their squares stay finite
COORDINATES = (-1.01 * FLOAT_LIMIT, 1.01 * FLOAT_LIMIT)
_SAMPLE = 64


@stored("code frame")
@dataclass(frozen=True)
class CodeFrame:
    """A point's code is `(point - origin)[columns] / step`, clipped, and rounded if `as_bytes`."""

    columns: np.ndarray  # those in which the fitted points differ
    origin: np.ndarray
    step: float
    as_bytes: bool
    noise: float = 0.0  # what rounding to bytes adds to a squared distance, on average

    def check(self) -> None:
        expect = Expect(self)
        width = len(expect.array("origin", "float64", (None,), FINITE))
        columns = expect.ascending("columns", "int64", None, indices(width), strictly=True)
        expect.that(len(columns) <= MOST_BYTES or not self.as_bytes, "columns", "are too many for byte codes")
        expect.number("step", SCALES)
        expect.number("noise", (0, width))

    def check_codes(self, expect: Expect, field: str, count: int | None) -> None:
        """Demand that a field of another record holds `count` codes of this kind."""
        dims, as_bytes = len(self.columns), self.as_bytes
        empty = new_codes(0, dims, as_bytes)
        codes = expect.array(field, empty.dtype.name, (count, empty.shape[1]), None if as_bytes else COORDINATES)

        def is_consistent(start: int, stop: int) -> bool:
            part = codes[start:stop]
            return np.array_equal(part, from_coordinates(coordinates(part)[0][:, :dims], True))

        if as_bytes:
            agree = all(map_chunks(is_consistent, len(codes), rows_per_chunk(codes)))
            expect.that(agree, field, "disagree with their sums")

    @cached_property
    def grid(self) -> tuple[np.ndarray, np.ndarray, float, bool]:
        """The frame as the encoding kernel takes it."""
        return _runs(self.columns), self.origin[self.columns], self.step, self.as_bytes

    @cached_property
    def left_out(self) -> np.ndarray:
        """The columns that codes lack."""
        return np.delete(np.arange(len(self.origin)), self.columns)

    def passes_through(self, values: np.ndarray) -> bool:
        """Whether these points lie on the grid of steps."""
        steps = (values - self.origin) / self.step
        return bool(np.abs(steps - np.rint(steps)).max(initial=0) < 1e-6)

    def distances_outside(self, points: Points) -> np.ndarray:
        """How far each point is from the fitted ones in the columns that codes leave out."""
        if not len(self.left_out):
            return np.zeros(len(points.source))
        gaps = points.values(self.left_out) - self.origin[self.left_out]
        return np.hypot.reduce(gaps, axis=1, initial=0)


def byte_frame(points: Points, low: np.ndarray, high: np.ndarray) -> CodeFrame:
    """A grid of 256 steps that spans the given ranges. It passes through every point if a power-of-two step can."""
    step = float((high - low).max()) / 255 or 1.0
    whole_step = 2.0 ** np.ceil(np.log2(step))
    if not ((points.subset(slice(_SAMPLE)).values() - low) % whole_step).any():
        step = float(whole_step)
    spare = np.maximum(255 - np.ceil((high - low) / step), 0) // 2  # left on either side, for new rows
    origin = np.where(high > low, low + (128 - spare) * step, low)
    return CodeFrame(np.flatnonzero(high > low), origin, step, True)


def float_frame(points: Points, columns: np.ndarray) -> CodeFrame:
    """A frame centred among the points, so that no offset uses up their precision."""
    sample = points.subset(slice(None, None, 1 + len(points.source) // _SAMPLE)).values()
    median = np.sort(sample, axis=0)[len(sample) // 2].copy() if len(sample) else np.zeros(sample.shape[1])
    return CodeFrame(columns, median, 1.0, False)


def reframe(
    frame: CodeFrame, codes: np.ndarray, low: np.ndarray, high: np.ndarray, as_bytes: bool
) -> tuple[CodeFrame, np.ndarray]:
    """A frame that also spans `low` to `high`, and the codes in it. No code is rounded a second time.

    Bytes stay bytes, if `as_bytes`, so long as moving the grid by whole steps is enough.
    """
    values = coordinates(codes)[0][:, : len(frame.columns)]
    columns = np.union1d(frame.columns, np.flatnonzero((low != frame.origin) | (high != frame.origin)))
    shifts = np.zeros(len(frame.origin))
    if as_bytes:
        held = np.zeros((2, len(shifts)))
        held[:, frame.columns] = values.min(axis=0), values.max(axis=0)
        bounds = np.vstack([held, np.rint((np.array([low, high]) - frame.origin) / frame.step)])
        as_bytes = bool(np.ptp(bounds, axis=0).max() <= 255) and len(columns) <= MOST_BYTES
        shifts = np.ceil((bounds.min(axis=0) + bounds.max(axis=0)) / 2) if as_bytes else shifts
    moved = np.zeros((len(codes), len(columns)), np.int8 if as_bytes else np.float32)
    for place, first, length in _runs(np.searchsorted(columns, frame.columns)):
        moved[:, place : place + length] = values[:, first : first + length]
    if as_bytes:
        moved -= shifts[columns].astype(int).astype(np.int8)  # may wrap on the way, but ends in range
    origin = frame.origin + shifts * frame.step
    return CodeFrame(columns, origin, frame.step, as_bytes, frame.noise * as_bytes), from_coordinates(moved, as_bytes)


def code_lengths(squares: np.ndarray, frame: CodeFrame) -> np.ndarray:
    """Lengths from the squared distances between codes."""
    lengths = squares - np.float32(frame.noise)
    np.sqrt(np.maximum(lengths, 0, out=lengths), out=lengths)
    lengths *= np.float32(frame.step)
    return lengths


def new_codes(count: int, dims: int, as_bytes: bool) -> np.ndarray:
    if as_bytes:
        return np.zeros((count, -(-dims // 4) + BYTE_TERMS), np.int32)
    return np.zeros((count, max(1, dims)), np.float32)


def coordinates(codes: np.ndarray) -> tuple[np.ndarray, int]:
    """Codes viewed as int8 or float32, and how many leading columns of that view are coordinates."""
    if codes.dtype == np.int32:
        return codes.view(np.int8), 4 * (codes.shape[1] - BYTE_TERMS)
    return codes, codes.shape[1]


def from_coordinates(values: np.ndarray, as_bytes: bool) -> np.ndarray:
    """Codes for coordinates that are already in range."""
    codes = new_codes(len(values), values.shape[1], as_bytes)
    coordinates(codes)[0][:, : values.shape[1]] = np.rint(values) if as_bytes and values.dtype.kind == "f" else values
    if as_bytes:
        _add_terms(codes.view(np.int8), codes)
    return codes


def encode(points: Points, frame: CodeFrame) -> tuple[np.ndarray, np.ndarray]:
    """The points' codes, and the squared distance in steps by which each code misses its point in `frame.columns`."""
    codes = new_codes(len(points.source), len(frame.columns), frame.as_bytes)
    errors = np.empty(len(codes))

    def encode_chunk(start: int, stop: int) -> None:
        part, source = codes[start:stop], points.source[start:stop]
        outputs = part.view(np.int8), part.view(np.float32), errors[start:stop]
        _encode(points.X, points.affine, source, *frame.grid, np.empty(len(frame.columns)), *outputs)
        if frame.as_bytes:
            _add_terms(part.view(np.int8), part)

    map_chunks(encode_chunk, len(codes), rows_per_chunk(points.X))
    return codes, errors


def take_rows(codes: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """`codes[rows]`, on the pool."""
    taken = np.empty((len(rows), codes.shape[1]), codes.dtype)
    chunk = rows_per_chunk(codes)
    map_chunks(lambda start, stop: codes.take(rows[start:stop], 0, taken[start:stop], "clip"), len(rows), chunk)
    return taken


def _runs(numbers: np.ndarray) -> np.ndarray:
    """For each run of consecutive `numbers`: its first number, its place, and its length."""
    breaks = np.flatnonzero(numbers[1:] != numbers[:-1] + 1) + 1
    bounds = np.concatenate([[0], breaks, [len(numbers)]]) if len(numbers) else np.zeros(1, int)
    return np.column_stack([numbers[bounds[:-1]], bounds[:-1], bounds[1:] - bounds[:-1]])


@summing_kernel
def _encode_row(
    point: np.ndarray,
    origin: np.ndarray,
    step: float,
    as_bytes: bool,
    rounded: np.ndarray,
    floats: np.ndarray,
    row: int,
) -> float:
    """Write one code and return its error. Being compiled once, it sums alike for every input dtype."""
    error, missed, per_step = 0.0, 0.0, 1 / step
    if as_bytes:
        for column in range(len(point)):
            code = np.rint((point[column] - origin[column]) * per_step)
            code = -128.0 if code < -128.0 else 127.0 if code > 127.0 else code
            rounded[row, column] = np.int32(code)
            miss = _miss(code, step, origin[column], point[column])
            error += (miss * per_step) ** 2
            missed += abs(miss)
    else:
        for column in range(len(point)):
            code = (point[column] - origin[column]) * per_step
            code = np.float32(-FLOAT_LIMIT if code < -FLOAT_LIMIT else FLOAT_LIMIT if code > FLOAT_LIMIT else code)
            floats[row, column] = code
            error += _miss(code, step, origin[column], point[column]) ** 2
    return max(error, 1e-300) if missed > 0 else error  # an error of 0 means exact, so none may underflow


@inner
def _miss(code: float, step: float, origin: float, value: float) -> float:
    # Decoded first, and not regrouped: a value that vanishes beside the origin must show as missed.
    return (code * step + origin) - value


@kernel
def _encode(
    X: np.ndarray,
    affine: np.ndarray,
    source: np.ndarray,
    runs: np.ndarray,
    origin: np.ndarray,
    step: float,
    as_bytes: bool,
    values: np.ndarray,
    rounded: np.ndarray,
    floats: np.ndarray,
    errors: np.ndarray,
) -> None:
    for point in range(len(source)):
        coming = source[min(point + 2, len(source) - 1)]
        for column in range(0, min(X.shape[1], 1024), 16):
            prefetch(X, coming * X.shape[1] + column)
        row = source[point]
        shift, scale = affine[min(row, len(affine) - 1), 0], affine[min(row, len(affine) - 1), 1]
        for run in range(len(runs)):
            first, place = np.uint64(runs[run, 0]), np.uint64(runs[run, 1])  # unsigned, so that the loop vectorises
            for offset in range(np.uint64(runs[run, 2])):
                values[place + offset] = (X[row, first + offset] - shift) * scale
        errors[point] = _encode_row(values, origin, step, as_bytes, rounded, floats, point)


@kernel
def _add_terms(values: np.ndarray, codes: np.ndarray) -> None:
    words = codes.shape[1] - BYTE_TERMS
    for row in range(len(codes)):
        total = squares = np.int32(0)
        for column in range(4 * words):
            total = np.int32(total + values[row, column])
            squares = np.int32(squares + values[row, column] * values[row, column])
        codes[row, words], codes[row, words + 1] = squares, squares + 256 * total
