"""Sets with few, common terms, such as fingerprints, under the Jaccard metric.

Their posting lists are long, so they are kept as bitmaps. Adding a query's bitmaps as binary counters, one bitmap
for each binary digit, counts its shared terms with a thousand rows in a few dozen instructions.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from slashclust.core.jit import inner, kernel
from slashclust.core.simd import aligned, prefetch
from slashclust.core.stored import Expect, stored
from slashclust.core.threads import map_chunks
from slashclust.core.topk import empty_lists, offer, pack
from slashclust.neighbors.sparse.bitwise import (
    BITMAP_BITS,
    BITMAP_WORDS,
    filled_words,
    load,
    lowest_bit,
    no_bits,
    popcount,
    store,
)
from slashclust.neighbors.sparse.postings import csr_parts, squared_reach

_TERMS_AT_ONCE = 8


@dataclass(frozen=True)
class BitRows:
    """One row of 64-bit words for each set."""

    words: np.ndarray
    sizes: np.ndarray  # int64; a query's also counts the terms that have no bit

    @classmethod
    def pack(cls, X: np.ndarray | sp.csr_array, sizes: np.ndarray) -> BitRows:
        """From booleans, or from a sparse array without stored zeros."""
        words = np.zeros((X.shape[0], word_count(X.shape[1])), np.uint64)
        if isinstance(X, np.ndarray):
            words.view(np.uint8)[:, : -(-X.shape[1] // 8)] = np.packbits(X, axis=1, bitorder="little")
        else:
            map_chunks(_set_bits, len(words), 16384, *csr_parts(X)[:2], words.view(np.uint8))
        return cls(words, sizes.astype(np.int64))

    def __len__(self) -> int:
        return len(self.sizes)

    def take(self, rows: np.ndarray) -> BitRows:
        return BitRows(self.words[rows], self.sizes[rows])

    def lengths(self, firsts: np.ndarray, seconds: np.ndarray) -> np.ndarray:
        lengths = np.empty(len(firsts), np.float32)
        _measure_pairs(firsts, seconds, self.words, self.sizes, lengths)
        return lengths

    def terms(self, start: int, stop: int) -> tuple[np.ndarray, np.ndarray]:
        """The starts and terms of some rows. Each is padded to a multiple of 8 with a term that no row holds."""
        starts = np.zeros(stop - start + 1, np.int64)
        terms = np.empty(self.sizes[start:stop].sum() + _TERMS_AT_ONCE * (stop - start), np.uint32)
        _list_terms(self.words[start:stop], starts, terms)
        return starts, terms

    def min_hashes(self, rng: np.random.Generator) -> np.ndarray:
        """Four MinHashes of each set in one word, so that sorting brings like sets together. Rare terms count most."""
        sample = self.take(rng.integers(len(self), size=4096))
        holders = np.unpackbits(sample.words.view(np.uint8), axis=1, bitorder="little").sum(axis=0) + 1.0
        ranks = (rng.exponential(size=(4, len(holders))) * holders).argsort().argsort()
        ranks = np.ascontiguousarray(np.minimum(ranks, 2**16 - 1).T, np.uint16)
        hashes = np.full((len(self), 4), 2**16 - 1, np.uint16)
        map_chunks(_least_ranks, len(self), 16384, self.words, ranks, hashes)
        return hashes.view(np.uint64).ravel()

    def table(self) -> Bitmaps:
        order = np.argsort(self.sizes, kind="stable")
        shape = -(-len(self) // BITMAP_BITS), 64 * self.words.shape[1] + 1, BITMAP_WORDS
        bitmaps = aligned(shape[0] * shape[1], BITMAP_WORDS, np.uint64).reshape(shape)

        def fill(start: int, stop: int) -> None:
            block = bitmaps[start // BITMAP_BITS]
            block[:] = 0
            _set_columns(*self.take(order[start:stop]).terms(0, stop - start), block)
            block[-1] = 0

        map_chunks(fill, len(self), BITMAP_BITS)
        return Bitmaps(bitmaps, order.astype(np.int32), self.sizes[order])


@stored("bitmaps")
@dataclass(frozen=True)
class Bitmaps:
    """The inverted index of sets: for each block of rows and each term, a bitmap of the rows that hold it."""

    bitmaps: np.ndarray  # (blocks, terms + 1, words)
    rows: np.ndarray  # smallest set first, so that one count of shared terms rules out most of a block
    sizes: np.ndarray

    def __len__(self) -> int:
        return len(self.rows)

    def check(self) -> None:
        expect, rows = Expect(self), len(self)
        expect.permutation("rows", "int32", rows)
        bitmaps = expect.array("bitmaps", "uint64", (-(-rows // BITMAP_BITS), None, BITMAP_WORDS))
        expect.ascending("sizes", "int64", rows, (1, bitmaps.shape[1]), strictly=False)
        held = np.unpackbits(np.bitwise_or.reduce(bitmaps, axis=1).view(np.uint8), bitorder="little")
        expect.that(held[:rows].all() and not held[rows:].any(), "bitmaps", "hold other rows than the index")
        expect.that(np.bitwise_count(bitmaps).sum() == self.sizes.sum(), "sizes", "disagree with the bitmaps")

    def check_terms(self, count: int) -> None:
        fits = self.bitmaps.shape[1] == 64 * word_count(count) + 1 and not self.bitmaps[:, count:].any()
        Expect(self).that(fits and self.sizes.max(initial=0) <= count, "bitmaps", "hold other terms than the index")

    def nearest(self, queries: BitRows, own: np.ndarray, k: int) -> np.ndarray:
        """The exact packed lists of the `queries`, each without its `own` row."""
        lists = empty_lists(len(queries), k)
        self.improve(lists, queries, own, np.empty(0, np.int64))
        return lists

    def improve(self, lists: np.ndarray, queries: BitRows, own: np.ndarray, names: np.ndarray) -> None:
        """Offer every row to the queries' packed lists, as its number in `names` if that is not empty."""
        table = self.bitmaps, names[self.rows].astype(np.int32) if len(names) else self.rows, self.sizes
        chunk = min(2048, 1 + 2**28 // (len(self.bitmaps) * int(queries.sizes.max(initial=0)) + 1))
        # Sets of middling size come first: they soon set a bar that spares most later work.
        blocks = np.argsort(abs(np.arange(len(self.bitmaps)) - len(self.bitmaps) // 2), kind="stable")

        def search(start: int, stop: int) -> None:
            digits, hits = np.empty((32, BITMAP_WORDS), np.uint64), np.empty(BITMAP_WORDS, np.uint64)
            asked = *queries.terms(start, stop), queries.sizes[start:stop], own[start:stop]
            _scan(*asked, blocks, *table, digits, hits, lists[start:stop])

        map_chunks(search, len(queries), chunk)

    def matrix(self, term_count: int) -> sp.csr_array:
        """The sets as rows of ones."""

        def unpack_block(block: int, _: int) -> sp.csr_array:
            bits = np.unpackbits(self.bitmaps[block, :term_count].view(np.uint8), axis=1, bitorder="little")
            rows, terms = np.divmod(np.flatnonzero(bits.T.view(bool)), max(term_count, 1))
            return sp.csr_array((np.ones(len(rows), np.float32), (rows, terms)), shape=(BITMAP_BITS, term_count))

        blocks = map_chunks(unpack_block, len(self.bitmaps), 1)
        return sp.vstack([*blocks, sp.csr_array((0, term_count), dtype=np.float32)], "csr")[np.argsort(self.rows)]


def word_count(term_count: int) -> int:
    return max(1, -(-term_count // 64))


@kernel
def _set_bits(start: int, stop: int, starts: np.ndarray, terms: np.ndarray, octets: np.ndarray) -> None:
    for row in range(start, stop):
        for entry in range(starts[row], starts[row + 1]):
            octets[row, terms[entry] >> 3] |= 1 << (terms[entry] & 7)


@kernel
def _measure_pairs(
    firsts: np.ndarray, seconds: np.ndarray, words: np.ndarray, sizes: np.ndarray, lengths: np.ndarray
) -> None:
    for pair in range(len(firsts)):
        first, second, shared = firsts[pair], seconds[pair], 0
        for word in range(0, words.shape[1], 8):
            prefetch(words, seconds[min(pair + 6, len(seconds) - 1)] * words.shape[1] + word)
        for word in range(words.shape[1]):
            shared += popcount(words[first, word] & words[second, word])
        union = sizes[first] + sizes[second] - shared
        lengths[pair] = np.sqrt((union - shared) / union) if shared else np.inf


@kernel
def _list_terms(words: np.ndarray, starts: np.ndarray, terms: np.ndarray) -> None:
    used = 0
    for row in range(len(words)):
        for place in range(words.shape[1]):
            word = words[row, place]
            while word:
                terms[used] = 64 * place + lowest_bit(word)
                word &= word - np.uint64(1)
                used += 1
        while used % _TERMS_AT_ONCE:
            terms[used] = 64 * words.shape[1]
            used += 1
        starts[row + 1] = used


@kernel
def _least_ranks(start: int, stop: int, words: np.ndarray, ranks: np.ndarray, hashes: np.ndarray) -> None:
    for row in range(start, stop):
        for place in range(words.shape[1]):
            word = words[row, place]
            while word:
                term = np.uint64(64 * place + lowest_bit(word))
                word &= word - np.uint64(1)
                for each in range(4):
                    hashes[row, each] = min(hashes[row, each], ranks[term, each])


@kernel
def _set_columns(starts: np.ndarray, terms: np.ndarray, block: np.ndarray) -> None:
    for row in range(len(starts) - 1):
        for entry in range(starts[row], starts[row + 1]):
            block[terms[entry], row // 64] |= np.uint64(1) << np.uint64(row % 64)


@inner
def _add(first: Any, second: Any, third: Any) -> tuple[Any, Any]:
    """The low and the high digit of the sum of three bitmaps."""
    odd = first ^ second
    return odd ^ third, (first & second) | (odd & third)


@inner
def _count_shared(terms: np.ndarray, first: int, last: int, bitmaps: np.ndarray, base: int, digits: np.ndarray) -> int:
    """Add the bitmaps of some terms into `digits`, lowest first. Returns how many digits that takes."""
    length = 4
    while (last - first) >> length:
        length += 1
    for digit in range(3, length):
        store(digits, digit, no_bits())
    ones = twos = fours = no_bits()
    for step in range((last - first) // _TERMS_AT_ONCE):
        at = np.uint32(first + step * _TERMS_AT_ONCE)
        ones, two = _add(ones, load(bitmaps, base + terms[at]), load(bitmaps, base + terms[at + 1]))
        ones, other_two = _add(ones, load(bitmaps, base + terms[at + 2]), load(bitmaps, base + terms[at + 3]))
        twos, four = _add(twos, two, other_two)
        ones, two = _add(ones, load(bitmaps, base + terms[at + 4]), load(bitmaps, base + terms[at + 5]))
        ones, other_two = _add(ones, load(bitmaps, base + terms[at + 6]), load(bitmaps, base + terms[at + 7]))
        twos, other_four = _add(twos, two, other_two)
        fours, carry = _add(fours, four, other_four)
        for digit in range(3, length):
            held = load(digits, digit)
            store(digits, digit, held ^ carry)
            carry = held & carry
    store(digits, 0, ones)
    store(digits, 1, twos)
    store(digits, 2, fours)
    return length


@inner
def _above(digits: np.ndarray, length: int, bar: int) -> Any:
    """The bitmap of the counts that exceed `bar`, which must fit in `length` digits."""
    above = no_bits()
    for digit in range(length):
        above = above & load(digits, digit) if bar >> digit & 1 else above | load(digits, digit)
    return above


@inner
def _too_few(lists: np.ndarray, query: int, sizes: int) -> int:
    """The most shared terms that keep a row out of a list, when the two sets' sizes add up to `sizes` or more."""
    similarity = max(1 - squared_reach(lists, query), 0.0)
    return int(similarity * sizes / (1 + similarity) * 0.999999)


@kernel
def _scan(
    starts: np.ndarray,
    terms: np.ndarray,
    query_sizes: np.ndarray,
    own: np.ndarray,
    blocks: np.ndarray,
    bitmaps: np.ndarray,
    rows: np.ndarray,
    sizes: np.ndarray,
    digits: np.ndarray,
    hits: np.ndarray,
    lists: np.ndarray,
) -> None:
    for block in blocks:
        low = block * BITMAP_BITS
        largest = sizes[min(low + BITMAP_BITS, len(sizes)) - 1]
        for query in range(len(lists)):
            size, first, last = query_sizes[query], starts[query], starts[query + 1]
            bar = _too_few(lists, query, size + sizes[low])
            if bar >= min(size, largest, last - first):
                continue
            length = _count_shared(terms, first, last, bitmaps, block * bitmaps.shape[1], digits)
            word = -1
            while bar < last - first:
                above = _above(digits, length, bar)
                later = filled_words(above) >> np.uint64(word + 1)
                if not later:
                    break
                word += 1 + lowest_bit(later)
                store(hits, 0, above)
                left = hits[word]
                while left:
                    bit, shared = lowest_bit(left), np.int64(0)
                    left &= left - np.uint64(1)
                    for digit in range(length):
                        shared |= np.int64(digits[digit, word] >> np.uint64(bit) & np.uint64(1)) << digit
                    place = low + 64 * word + bit
                    union = size + sizes[place] - shared
                    if rows[place] != own[query]:
                        offer(lists, query, pack(np.sqrt((union - shared) / union), rows[place]))
                bar = _too_few(lists, query, size + sizes[low + 64 * word])
