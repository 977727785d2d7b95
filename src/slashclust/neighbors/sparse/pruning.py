"""Likely neighbours from the heavy part of an inverted index, re-scored exactly.

As in the paper, a row keeps the terms that carry most of its norm. That alone is still quadratic, so each term's rows
are also sorted by weight, and a query reads only a fixed number of entries: those that add most to its dot products.
"""

import numpy as np

from slashclust.core.jit import inner, kernel, summing_kernel
from slashclust.core.threads import map_chunks
from slashclust.neighbors.candidates import keep_nearest
from slashclust.neighbors.sparse.postings import TermRows

_NORM_SHARE = 0.9
_ENTRIES_READ = 2048
_LEVELS = 256  # weights are rounded to this many steps
_BINS = 1024


def search_pruned(rows: TermRows, lists: np.ndarray, effort: int) -> None:
    """Offer each row's packed list the rows with the best partial dot products. Time is in proportion to `effort`."""
    count = len(rows)
    kept = min(count, effort * 25 + lists.shape[1])
    budget = effort * _ENTRIES_READ
    weights, postings = _heavy_postings(rows)
    rarity = (np.maximum(np.diff(postings[0]), 1) ** -0.25).astype(np.float32)  # of equal weights, rare terms go first
    longest = int(np.diff(rows.starts).max())

    def search(start: int, stop: int) -> None:
        scratch = np.zeros(count, np.float32), np.empty(budget + 1, np.uint32), np.empty(budget + 1, np.float32)
        cursors, bins = np.empty(longest, np.int64), np.empty(_BINS, np.int32)
        firsts, seconds = np.empty((2, (stop - start) * kept + 1), np.int32)
        asked = rows.starts, rows.terms, weights
        used = _shortlist(start, stop, *asked, *postings, rarity, kept, *scratch, cursors, bins, firsts, seconds)
        keep_nearest(lists, firsts[:used], seconds[:used], rows.lengths(firsts[:used], seconds[:used]))

    map_chunks(search, count, 512)


def _heavy_postings(rows: TermRows) -> tuple[np.ndarray, tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """The rows' weights at unit norm, and the starts, rows and weights of the heavy ones by term, heaviest first."""
    row_bits, norms = len(rows).bit_length(), np.sqrt(rows.squares + rows.offsets**2)
    weights = np.empty_like(rows.weights)

    def sort_keys(start: int, stop: int) -> np.ndarray:
        starts = rows.starts[start : stop + 1]
        entries, owners = slice(starts[0], starts[-1]), np.repeat(np.arange(start, stop), np.diff(starts))
        own = np.divide(rows.weights[entries], norms[owners], out=weights[entries])
        heavy = np.empty(len(own), bool)
        _mark_heavy(starts - starts[0], own, heavy)
        levels = _LEVELS - 1 - np.minimum(np.abs(own) * _LEVELS, _LEVELS - 1).astype(np.int64)
        return (((rows.terms[entries].astype(np.int64) * _LEVELS + levels) * 2 + (own < 0)) << row_bits | owners)[heavy]

    keys = np.concatenate(map_chunks(sort_keys, len(rows), 1024))
    keys.sort()
    sizes = (_LEVELS - 0.5 - np.arange(_LEVELS, dtype=np.float32)) / _LEVELS
    signed = np.column_stack([sizes, -sizes]).ravel()
    starts = np.searchsorted(keys, np.arange(rows.term_count + 1) * len(signed) << row_bits)
    holders = keys.astype(np.uint32) & ((1 << row_bits) - 1)
    keys >>= row_bits
    keys &= len(signed) - 1
    return weights, (starts, holders, signed[keys])


@summing_kernel
def _mark_heavy(starts: np.ndarray, weights: np.ndarray, heavy: np.ndarray) -> None:
    """Mark the heaviest weights of each unit row that make up 90% of its norm, and any as heavy as they."""
    for row in range(len(starts) - 1):
        first, last = np.uint64(starts[row]), np.uint64(starts[row + 1])
        low, high = 0.0, 1.0
        for _ in range(8):
            middle, carried = (low + high) / 2, 0.0
            for entry in range(first, last):
                carried += weights[entry] ** 2 * (abs(weights[entry]) >= middle)
            low, high = (middle, high) if carried >= _NORM_SHARE**2 else (low, middle)
        for entry in range(first, last):
            heavy[entry] = abs(weights[entry]) >= low


@inner
def _bin(score: float) -> int:
    """A score's place on a logarithmic scale that ends at 2."""
    return min(max((int(np.float32(score).view(np.int32)) >> 17) - (128 * 64 - _BINS), 0), _BINS - 1)


@inner
def _add_heaviest(
    terms: np.ndarray,
    row_weights: np.ndarray,
    starts: np.ndarray,
    rows: np.ndarray,
    weights: np.ndarray,
    rarity: np.ndarray,
    dots: np.ndarray,
    touched: np.ndarray,
    cursors: np.ndarray,
) -> int:
    """Add one row's largest products to `dots`. Returns how many rows it listed in `touched`."""
    for place in range(len(terms)):
        cursors[place] = starts[terms[place]]
    left, found, bar = len(touched) - 1, 0, 2.0
    while left > 0 and bar > 0:  # each pass lowers the bar, and reads the entries that now clear it
        best = 0.0
        for place in range(len(terms)):
            term, weight = terms[place], row_weights[place]
            entry, end, worth = cursors[place], starts[term + 1], abs(weight) * rarity[term]
            while entry < end and left > 0 and worth * abs(weights[entry]) >= bar:
                run = min(end - entry, left, 32)
                for read in range(np.uint64(entry), np.uint64(entry + run)):
                    other = rows[read]
                    touched[np.uint64(found)] = other
                    found += dots[other] == 0
                    dots[other] += weight * weights[read]
                entry, left = entry + run, left - run
            cursors[place] = entry
            if entry < end:
                best = max(best, worth * abs(weights[entry]))
        bar = 0.75 * best
    return found


@kernel
def _shortlist(
    start: int,
    stop: int,
    row_starts: np.ndarray,
    terms: np.ndarray,
    row_weights: np.ndarray,
    starts: np.ndarray,
    rows: np.ndarray,
    weights: np.ndarray,
    rarity: np.ndarray,
    kept: int,
    dots: np.ndarray,
    touched: np.ndarray,
    scores: np.ndarray,
    cursors: np.ndarray,
    bins: np.ndarray,
    firsts: np.ndarray,
    seconds: np.ndarray,
) -> int:
    """Pair each row with the `kept` rows of highest partial score. Returns the number of pairs."""
    used = 0
    for row in range(start, stop):
        first, last = row_starts[row], row_starts[row + 1]
        found = _add_heaviest(
            terms[first:last], row_weights[first:last], starts, rows, weights, rarity, dots, touched, cursors
        )
        dots[row] = 0
        for level in range(_BINS):
            bins[level] = 0
        for place in range(found):
            scores[place], dots[touched[place]] = dots[touched[place]], 0
            bins[_bin(scores[place])] += 1
        level, spare = _BINS - 1, kept
        while level > 0 and bins[level] < spare:
            spare -= bins[level]
            level -= 1
        for place in range(found):
            if _bin(scores[place]) >= level + (spare == 0) and touched[place] != row:
                spare -= _bin(scores[place]) == level
                firsts[used], seconds[used] = row, touched[place]
                used += 1
    return used
