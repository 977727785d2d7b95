"""Vector instructions that Numba cannot be talked into, written as LLVM IR. Only kernels can call them.

The IR is portable. Where the processor has a byte dot product (VNNI on x86, SDOT on Arm) it is used; elsewhere bytes
are widened to int16. All give the same integers. LLVM's own portable form, `partial.reduce.add`, does not promise
which lane gets which products, so it cannot serve.

A *code row* is a row of int32 words. Each word is one float32, or else four signed bytes; a row of bytes ends
with the two words that `BYTE_TERMS` describes. A *panel* holds `PANEL` code rows transposed, one word a line.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

LANES = 16
PANEL = 32  # targets in a tile
GROUP = 8  # queries in a tile
BYTE_TERMS = 2  # sum(b * b), and sum(b * b) + 256 * sum(b), which undoes making the target's bytes unsigned

intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = extending.intrinsic  # callers omit the first argument

_I8, _I16, _I32, _I64 = (ir.IntType(bits) for bits in (8, 16, 32, 64))
_WORDS = ir.VectorType(_I32, LANES)
_HALVES = ir.VectorType(_I16, 2 * LANES)
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_PANEL, _WIDE_PANEL, _WIDE_QUERIES = 0, 1, 3  # the parts of a tile; only bytes without a dot product are widened
_SIGN_BITS = ir.Constant(_WORDS, [0x80808080 - 2**32] * LANES)


def aligned(count: int, width: int, dtype: Any) -> np.ndarray:
    """An unfilled array that starts on a cache line, so that vector loads seldom straddle two."""
    size = count * width * np.dtype(dtype).itemsize
    memory = np.empty(size + 64, np.uint8)
    return np.ndarray((count, width), dtype, memory, -memory.ctypes.data % 64)


def new_tile(width: int) -> np.ndarray:
    """Working space for code rows of `width` words: `GROUP` lines of keys, and then four parts of `width` lines."""
    return aligned(GROUP + 4 * width, PANEL, np.int32)


class _Dot(NamedTuple):
    """An instruction that adds the products of four bytes to each of `lanes` words."""

    name: str
    lanes: int
    is_unsigned: bool  # its first factor


_DOTS = {
    "+avx512vnni": _Dot("llvm.x86.avx512.vpdpbusd.512", 16, True),
    "+avxvnni": _Dot("llvm.x86.avx512.vpdpbusd.256", 8, True),
    "+dotprod": _Dot("llvm.aarch64.neon.sdot.v4i32.v16i8", 4, False),
}


class _Emitter:
    """An IR builder with the few vector operations used here."""

    def __init__(self, context: Any, builder: ir.IRBuilder) -> None:
        self.context, self.builder = context, builder
        _, processor, features = context.codegen().magic_tuple()
        self.features = features.split(",") + ["+dotprod"] * processor.startswith("apple-m")  # macOS may list none
        self.dot = next((dot for feature, dot in _DOTS.items() if feature in self.features), None)

    def address(self, array: Any, *index: Any) -> Any:
        index = tuple(_I64(value) if isinstance(value, int) else value for value in index)
        offset = index[0]
        if len(index) == 2:
            offset = self.builder.add(self.builder.mul(offset, self.builder.extract_value(array.shape, 1)), index[1])
        return self.builder.gep(array.data, [offset])

    def step(self, pointer: Any, count: Any) -> Any:
        return self.builder.gep(pointer, [_I64(count) if isinstance(count, int) else count])

    def load(self, pointer: Any, kind: Any = _WORDS) -> Any:
        return self.builder.load(self.builder.bitcast(pointer, kind.as_pointer()), align=4)

    def store(self, value: Any, pointer: Any) -> None:
        self.builder.store(value, self.builder.bitcast(pointer, value.type.as_pointer()), align=4)

    def row(self, codes: Any, rows: Any, place: Any) -> Any:
        """The address of `codes[rows[place]]`."""
        return self.address(codes, self.builder.sext(self.builder.load(self.address(rows, place)), _I64), 0)

    def shuffle(self, first: Any, second: Any, lanes: Sequence[int]) -> Any:
        return self.builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(_I32, len(lanes)), list(lanes)))

    def splat(self, value: Any, count: int = LANES) -> Any:
        vector = self.builder.insert_element(ir.VectorType(value.type, count)(ir.Undefined), value, _I32(0))
        return self.shuffle(vector, vector, [0] * count)

    def call(self, name: str, *values: Any) -> Any:
        kind = ir.FunctionType(values[0].type, [value.type for value in values])
        return self.builder.call(cgutils.get_or_insert_function(self.builder.module, kind, name), values)

    def bits(self, flags: Any) -> Any:
        return self.builder.zext(self.builder.bitcast(flags, ir.IntType(flags.type.count)), _I64)

    def add_squared_gaps(self, total: Any, targets: Any, query: Any) -> Any:
        total, targets, query = (self.builder.bitcast(value, _FLOATS) for value in (total, targets, query))
        gap = self.builder.fsub(targets, query)
        return self.builder.bitcast(self.call(f"llvm.fmuladd.v{LANES}f32", gap, gap, total), _WORDS)

    def add_byte_products(self, total: Any, targets: Any, query: Any) -> Any:
        """To each word of `total`, add the dot product of the four bytes in that word of the other two."""
        builder, dot, parts = self.builder, self.dot, []
        assert dot
        targets = builder.xor(targets, _SIGN_BITS) if dot.is_unsigned else targets
        for low in range(0, LANES, dot.lanes):
            sums, *factors = (self.shuffle(v, v, range(low, low + dot.lanes)) for v in (total, targets, query))
            octets = [builder.bitcast(factor, ir.VectorType(_I8, 4 * dot.lanes)) for factor in factors]
            parts.append(self.call(dot.name, sums, *octets))
        while len(parts) > 1:
            parts = [self.shuffle(a, b, range(2 * a.type.count)) for a, b in zip(parts[::2], parts[1::2], strict=True)]
        return parts[0]

    def add_pair_products(self, total: Any, targets: Any, query: Any) -> Any:
        """Likewise for the two int16 in each word, which nearly every processor has an instruction for."""
        builder, wide = self.builder, ir.VectorType(_I32, 2 * LANES)
        products = builder.mul(*(builder.sext(builder.bitcast(vector, _HALVES), wide) for vector in (targets, query)))
        evens, odds = (self.shuffle(products, products, range(parity, 2 * LANES, 2)) for parity in (0, 1))
        return builder.add(total, builder.add(evens, odds))

    def panel(self, tile: Any, width: Any, part: int, lane: Any = 0) -> Any:
        """The address of one of the parts of a tile that follow its keys."""
        return self.address(tile, self.builder.add(self.builder.mul(width, _I64(part)), _I64(GROUP)), lane)


def _instruction(result: Any, emit: Callable[..., Any], *kinds: Any) -> Any:
    """What `intrinsic` wants, for an `emit` that takes C arrays, and integers as int64."""
    if any(isinstance(kind, types.Array) and kind.layout != "C" for kind in kinds):
        return None
    kinds = tuple(kind if isinstance(kind, types.Array) else types.int64 for kind in kinds)

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, values: Sequence[Any]) -> Any:
        arguments = [
            context.make_array(kind)(context, builder, value) if isinstance(kind, types.Array) else value
            for kind, value in zip(kinds, values, strict=True)
        ]
        return emit(_Emitter(context, builder), *arguments) or context.get_dummy_value()

    return result(*kinds), generate


def _emit_fill_panel(emitter: _Emitter, tile: Any, codes: Any, rows: Any, start: Any, stop: Any, as_bytes: Any) -> None:
    builder = emitter.builder
    width, last = builder.extract_value(codes.shape, 1), builder.sub(stop, _I64(1))
    whole = builder.and_(width, _I64(-LANES))
    with cgutils.for_range_slice(builder, _I64(0), _I64(PANEL), _I64(LANES)) as (lane, _):
        places = [builder.add(builder.add(start, lane), _I64(offset)) for offset in range(LANES)]
        sources = [emitter.row(codes, rows, emitter.call("llvm.smin.i64", place, last)) for place in places]
        with cgutils.for_range_slice(builder, _I64(0), whole, _I64(LANES)) as (word, _):
            lines = [emitter.load(emitter.step(source, word)) for source in sources]
            zipped = [place // 2 + place % 2 * LANES for place in range(2 * LANES)]
            for _ in range(4):  # four rounds of zipping transpose 16 x 16
                pairs = zip(lines[: LANES // 2], lines[LANES // 2 :], strict=True)
                lines = [emitter.shuffle(*pair, half) for pair in pairs for half in (zipped[:LANES], zipped[LANES:])]
            for offset, line in enumerate(lines):
                emitter.store(line, emitter.step(emitter.address(tile, word, lane), (GROUP + offset) * PANEL))
        with cgutils.for_range_slice(builder, whole, width, _I64(1)) as (word, _):
            line = _WORDS(ir.Undefined)
            for offset, source in enumerate(sources):
                line = builder.insert_element(line, builder.load(emitter.step(source, word)), _I32(offset))
            emitter.store(line, emitter.step(emitter.address(tile, word, lane), GROUP * PANEL))
    if not emitter.dot:
        with builder.if_then(builder.icmp_signed("!=", as_bytes, _I64(0))):
            _widen_panel(emitter, tile, width)


def _widen_panel(emitter: _Emitter, tile: Any, width: Any) -> None:
    """Each line of four bytes becomes two lines of two int16."""
    builder, narrow, wide = emitter.builder, emitter.panel(tile, width, _PANEL), emitter.panel(tile, width, _WIDE_PANEL)
    with cgutils.for_range(builder, width) as loop:
        for lane in range(0, PANEL, LANES):
            line = emitter.step(emitter.step(narrow, builder.mul(loop.index, _I64(PANEL))), lane)
            octets = emitter.load(line, ir.VectorType(_I8, 4 * LANES))
            for half in 0, 1:
                pairs = emitter.shuffle(octets, octets, [at for at in range(4 * LANES) if at // 2 % 2 == half])
                lines = emitter.step(wide, builder.mul(loop.index, _I64(2 * PANEL)))
                emitter.store(builder.sext(pairs, _HALVES), emitter.step(lines, half * PANEL + lane))


def _widen_queries(emitter: _Emitter, wide: Any, codes: Any, rows: Any, start: Any) -> None:
    builder, count = emitter.builder, emitter.builder.mul(emitter.builder.extract_value(codes.shape, 1), _I64(4))
    with cgutils.for_range(builder, _I64(GROUP)) as query:
        octets = builder.bitcast(emitter.row(codes, rows, builder.add(start, query.index)), _I8.as_pointer())
        halves = emitter.step(builder.bitcast(wide, _I16.as_pointer()), builder.mul(query.index, count))
        with cgutils.for_range(builder, count) as loop:
            value = builder.sext(builder.load(emitter.step(octets, loop.index)), _I16)
            builder.store(value, emitter.step(halves, loop.index))


@intrinsic
def fill_panel(_: Any, tile: Any, codes: Any, rows: Any, start: Any, stop: Any, as_bytes: Any) -> Any:
    """Transpose the first `PANEL` of `codes[rows[start:stop]]` into a tile. The last row fills any spare lanes."""
    return _instruction(types.none, _emit_fill_panel, tile, codes, rows, start, stop, as_bytes)


def _emit_sums(emitter: _Emitter, add: Callable[..., Any], panel: Any, queries: list, words: Any, lanes: int) -> list:
    """For each query, its sums with the first `lanes` targets, which fit in registers. Those two are addresses."""
    builder, offsets = emitter.builder, range(0, lanes, LANES)
    totals = [[cgutils.alloca_once_value(builder, _WORDS(0)) for _ in offsets] for _ in queries]
    with cgutils.for_range(builder, words) as loop:
        line = emitter.step(panel, builder.mul(loop.index, _I64(PANEL)))
        targets = [emitter.load(emitter.step(line, offset)) for offset in offsets]
        for query, sums in zip(queries, totals, strict=True):
            word = emitter.splat(builder.load(emitter.step(query, loop.index)))
            for target, total in zip(targets, sums, strict=True):
                builder.store(add(builder.load(total), target, word), total)
    return [[builder.load(total) for total in sums] for sums in totals]


def _emit_byte_squares(
    emitter: _Emitter, tile: Any, queries: list, width: Any, top: Any, lane: Any, lanes: int
) -> list:
    builder, panel = emitter.builder, emitter.panel(tile, width, _PANEL, lane)
    words = builder.sub(width, _I64(BYTE_TERMS))
    if emitter.dot:
        products = _emit_sums(emitter, emitter.add_byte_products, panel, queries, words, lanes)
    else:
        places = [builder.mul(builder.add(top, _I64(line)), builder.add(width, width)) for line in range(len(queries))]
        wide = [emitter.step(emitter.panel(tile, width, _WIDE_QUERIES), place) for place in places]
        targets = emitter.panel(tile, width, _WIDE_PANEL, lane)
        products = _emit_sums(emitter, emitter.add_pair_products, targets, wide, builder.add(words, words), lanes)
    last_line = emitter.step(panel, builder.mul(words, _I64(PANEL)))
    norms, squares = [emitter.load(emitter.step(last_line, offset)) for offset in range(0, lanes, LANES)], []
    for query, dots in zip(queries, products, strict=True):
        terms = emitter.step(query, words)
        term = emitter.splat(builder.load(emitter.step(terms, int(bool(emitter.dot and emitter.dot.is_unsigned)))))
        pairs = zip(norms, dots, strict=True)
        squares.append(
            [builder.sitofp(builder.sub(builder.add(n, term), builder.add(d, d)), _FLOATS) for n, d in pairs]
        )
    return squares


def _emit_tile(emitter: _Emitter, tile: Any, codes: Any, rows: Any, start: Any, as_bytes: Any) -> None:
    builder, width = emitter.builder, emitter.builder.extract_value(codes.shape, 1)
    height, lanes = (GROUP, PANEL) if "+avx512f" in emitter.features else (GROUP // 2, LANES)
    as_bytes = builder.icmp_signed("!=", as_bytes, _I64(0))
    if not emitter.dot:
        with builder.if_then(as_bytes):
            _widen_queries(emitter, emitter.panel(tile, width, _WIDE_QUERIES), codes, rows, start)
    with (
        cgutils.for_range_slice(builder, _I64(0), _I64(GROUP), _I64(height)) as (top, _),
        cgutils.for_range_slice(builder, _I64(0), _I64(PANEL), _I64(lanes)) as (lane, _),
    ):
        first = builder.add(start, top)
        queries = [emitter.row(codes, rows, builder.add(first, _I64(line))) for line in range(height)]

        def keep(squares: list) -> None:
            for line, vectors in enumerate(squares):
                for part, vector in enumerate(vectors):
                    emitter.store(vector, emitter.step(emitter.address(tile, top, lane), line * PANEL + part * LANES))

        with builder.if_else(as_bytes) as (for_bytes, for_floats):
            with for_bytes:
                keep(_emit_byte_squares(emitter, tile, queries, width, top, lane, lanes))
            with for_floats:
                panel = emitter.panel(tile, width, _PANEL, lane)
                keep(_emit_sums(emitter, emitter.add_squared_gaps, panel, queries, width, lanes))


@intrinsic
def measure_tile(_: Any, tile: Any, codes: Any, rows: Any, start: Any, as_bytes: Any) -> Any:
    """Set `tile[i, j]` to the float32 bits of the squared distance from `codes[rows[start + i]]` to target j."""
    return _instruction(types.none, _emit_tile, tile, codes, rows, start, as_bytes)


def _emit_at_most(emitter: _Emitter, keys: Any, line: Any, bound: Any) -> Any:
    values = emitter.load(emitter.address(keys, line, 0), ir.VectorType(_I32, PANEL))
    bounds = emitter.splat(emitter.builder.trunc(bound, _I32), PANEL)
    return emitter.bits(emitter.builder.icmp_signed("<=", values, bounds))


@intrinsic
def at_most(_: Any, keys: Any, line: Any, bound: Any) -> Any:
    """A bit for each of the `PANEL` values of `keys[line]` that is at most `bound`."""
    return _instruction(types.int64, _emit_at_most, keys, line, bound)


def _emit_append_bits(emitter: _Emitter, places: Any, count: Any, bits: Any, offset: Any) -> Any:
    builder = emitter.builder
    if "+avx512vbmi2" in emitter.features:
        kind = ir.VectorType(_I8, PANEL)
        numbers = builder.add(kind(list(range(PANEL))), emitter.splat(builder.trunc(offset, _I8), PANEL))
        flags = builder.bitcast(builder.trunc(bits, ir.IntType(PANEL)), ir.VectorType(ir.IntType(1), PANEL))
        packed = emitter.call(f"llvm.x86.avx512.mask.compress.v{PANEL}i8", numbers, numbers, flags)
        builder.store(packed, builder.bitcast(emitter.address(places, count), kind.as_pointer()), align=1)
    else:
        rest = cgutils.alloca_once_value(builder, bits)
        with cgutils.for_range(builder, builder.ctpop(bits)) as loop:
            left = builder.load(rest)
            number = builder.trunc(builder.add(offset, builder.cttz(left, cgutils.true_bit)), _I8)
            builder.store(number, emitter.address(places, builder.add(count, loop.index)))
            builder.store(builder.and_(left, builder.sub(left, _I64(1))), rest)
    return builder.add(count, builder.ctpop(bits))


@intrinsic
def append_bits(_: Any, places: Any, count: Any, bits: Any, offset: Any) -> Any:
    """Write `offset` plus the place of each set bit to the bytes `places[count:]`, and return the new count.

    The lowest `PANEL` bits may be set, and that many bytes may be overwritten.
    """
    return _instruction(types.int64, _emit_append_bits, places, count, bits, offset)


def _emit_insert(emitter: _Emitter, lists: Any, owner: Any, value: Any) -> None:
    builder, width = emitter.builder, emitter.builder.extract_value(lists.shape, 1)
    first, whole = emitter.address(lists, owner, 0), builder.and_(width, _I64(-8))
    last = value
    for start, stop, count in ((_I64(0), whole, 8), (whole, width, 1)):
        before = cgutils.alloca_once_value(builder, emitter.splat(last, count))
        with cgutils.for_range_slice(builder, start, stop, _I64(count)) as (place, _):
            old = emitter.load(emitter.step(first, place), ir.VectorType(_I64, count))
            shifted = emitter.shuffle(builder.load(before), old, range(count - 1, 2 * count - 1))
            moved = emitter.call(f"llvm.smax.v{count}i64", shifted, emitter.splat(value, count))
            emitter.store(emitter.call(f"llvm.smin.v{count}i64", old, moved), emitter.step(first, place))
            builder.store(old, before)
        last = builder.extract_element(builder.load(before), _I32(count - 1))


@intrinsic
def insert_sorted(_: Any, lists: Any, owner: Any, value: Any) -> Any:
    """Put `value` in the sorted int64 `lists[owner]` and drop the greatest, with no branch on the data."""
    return _instruction(types.none, _emit_insert, lists, owner, value)


def _emit_prefetch(emitter: _Emitter, array: Any, place: Any) -> None:
    address = emitter.builder.bitcast(emitter.address(array, place), _I8.as_pointer())
    kind = ir.FunctionType(ir.VoidType(), [address.type, _I32, _I32, _I32])
    function = cgutils.get_or_insert_function(emitter.builder.module, kind, "llvm.prefetch.p0")
    emitter.builder.call(function, [address, _I32(0), _I32(3), _I32(1)])  # for reading, into every level, as data


def _emit_prefetch_rows(emitter: _Emitter, array: Any, rows: Any, start: Any, stop: Any) -> None:
    builder, width = emitter.builder, emitter.builder.extract_value(array.shape, 1)
    per_line = 64 // emitter.context.get_abi_sizeof(array.data.type.pointee)
    with cgutils.for_range_slice(builder, start, emitter.call("llvm.smin.i64", stop, rows.nitems), _I64(1)) as (at, _):
        first = builder.mul(builder.sext(builder.load(emitter.address(rows, at)), _I64), width)
        with cgutils.for_range_slice(builder, first, builder.add(first, width), _I64(per_line)) as (place, _):
            _emit_prefetch(emitter, array, place)


@intrinsic
def prefetch_rows(_: Any, array: Any, rows: Any, start: Any, stop: Any) -> Any:
    """Start fetching `array[rows[start:stop]]` into the cache."""
    return _instruction(types.none, _emit_prefetch_rows, array, rows, start, stop)


@intrinsic
def prefetch(_: Any, array: Any, place: Any) -> Any:
    """Start fetching `array.flat[place]` into the cache. A place outside the array does no harm."""
    return _instruction(types.none, _emit_prefetch, array, place)
