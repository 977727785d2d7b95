"""Bit operations for kernels: counting the bits of a word, and `&`, `|` and `^` on a whole bitmap at once.

A bitmap is an LLVM vector, so it stays in whatever vector registers the processor has.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from slashclust.core.jit import Kernel, inner

BITMAP_WORDS = 16
BITMAP_BITS = 64 * BITMAP_WORDS

_intrinsic: Callable[[Kernel], Kernel] = intrinsic  # callers leave out the first argument
_VECTOR = ir.VectorType(ir.IntType(64), BITMAP_WORDS)


class _BitmapType(types.Type):
    pass


@register_model(_BitmapType)
class _BitmapModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


_BITMAP = _BitmapType("slashclust_bitmap")


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    words = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.gep(builder.bitcast(words, _VECTOR.as_pointer()), [arguments[1]])


@_intrinsic
def load(typing: Any, words: Any, place: Any) -> Any:
    """Bitmap number `place` of a contiguous uint64 array."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), typ=_VECTOR, align=8)

    return _BITMAP(words, types.int64), generate


@_intrinsic
def store(typing: Any, words: Any, place: Any, bitmap: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=8)

    return types.void(words, types.int64, _BITMAP), generate


@_intrinsic
def no_bits(typing: Any) -> Any:
    return _BITMAP(), lambda *_: _VECTOR(None)


@_intrinsic
def filled_words(typing: Any, bitmap: Any) -> Any:
    """A word whose bit i says whether word i of the bitmap has any bit set."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        flags = builder.icmp_unsigned("!=", arguments[0], _VECTOR(None))
        return builder.zext(builder.bitcast(flags, ir.IntType(BITMAP_WORDS)), ir.IntType(64))

    return types.uint64(_BITMAP), generate


@_intrinsic
def popcount(typing: Any, word: Any) -> Any:
    return types.int64(types.uint64), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


@inner
def lowest_bit(word: np.uint64) -> int:
    """The position of the lowest set bit."""
    return popcount(~word & (word - np.uint64(1)))


def _define(name: str) -> None:
    operation = getattr(operator, name)
    type_callable(operation)(lambda typing: lambda first, second: _BITMAP if first == second == _BITMAP else None)
    lower_builtin(operation, _BITMAP, _BITMAP)(lambda context, builder, signature, pair: getattr(builder, name)(*pair))


for _name in ("and_", "or_", "xor"):
    _define(_name)
