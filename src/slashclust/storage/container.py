"""The bytes of a model file: a preamble, a JSON tree, and the tree's arrays. docs/format.md gives the layout."""

import json
import math
import os
import struct
import zlib
from typing import Any, BinaryIO

import numpy as np

from slashclust.core.simd import aligned
from slashclust.core.stored import Damaged

MAGIC = b"\x89slashclust\n"
DTYPES = ("bool", "uint8", "int32", "uint32", "int64", "uint64", "float32", "float64")
_SIZES = struct.Struct("<12sIQQII")  # magic, version, the sizes of the tree and the arrays, and their checksums
_PREAMBLE = _SIZES.size + 4  # with a checksum of its own, so that a changed byte never reads as truncated or newer
_LONGEST_SIDE = 2**40


class Unreadable(Exception):
    """A file that is foreign, truncated or newer. The message completes a sentence that starts with its name."""


def write(file: BinaryIO, version: int, tree: Any) -> None:
    """Write JSON values among which are arrays."""
    blocks = []

    def describe(array: np.ndarray) -> dict[str, Any]:
        blocks.append(np.ascontiguousarray(array, array.dtype.newbyteorder("<")).reshape(-1).view(np.uint8))
        return {"array": array.dtype.name, "shape": array.shape}

    write_parts(file, version, json.dumps(tree, default=describe, allow_nan=False).encode(), blocks)


def write_parts(file: BinaryIO, version: int, text: bytes, blocks: list[Any]) -> None:
    checksum = 0
    for block in blocks:
        checksum = zlib.crc32(block, checksum)
    sizes = _SIZES.pack(MAGIC, version, len(text), sum(map(len, blocks)), zlib.crc32(text), checksum)
    file.writelines([sizes, zlib.crc32(sizes).to_bytes(4, "little"), text, *blocks])


def read(file: Any, newest: int) -> tuple[int, Any]:
    """The version and the tree. The arrays take no more memory than they do in the file."""
    version, text_size, array_size, text_checksum, array_checksum = _read_preamble(file, newest)
    text = file.read(text_size)
    if zlib.crc32(text) != text_checksum:
        raise Damaged("its description does not match its checksum")
    arrays = _ArrayReader(file, array_size)
    try:
        tree = json.loads(text.decode(), object_hook=lambda node: arrays.read(node) if "array" in node else node)
    except ValueError, RecursionError:
        raise Damaged("its description is not JSON") from None
    if arrays.left or arrays.checksum != array_checksum:
        raise Damaged("its arrays do not match their checksum")
    return version, tree


def _read_preamble(file: BinaryIO, newest: int) -> tuple[int, ...]:
    preamble = file.read(_PREAMBLE)
    if not MAGIC.startswith(preamble[: len(MAGIC)]):
        raise Unreadable("is not a slashclust model file")
    if len(preamble) < _PREAMBLE:
        raise Unreadable(f"is truncated: it has only {len(preamble)} bytes" if preamble else "is empty")
    if zlib.crc32(preamble[:-4]) != int.from_bytes(preamble[-4:], "little"):
        raise Damaged("its first bytes do not match their checksum")
    _, version, text_size, array_size, *checksums = _SIZES.unpack(preamble[:-4])
    if version > newest:
        raise Unreadable(
            f"was saved by a newer slashclust, in format {version}; this one reads up to format {newest}: upgrade it"
        )
    size, whole = file.seek(0, os.SEEK_END), _PREAMBLE + text_size + array_size
    if size < whole:
        raise Unreadable(f"is truncated: it has {size:,} of its {whole:,} bytes")
    if size > whole or version < 1:
        raise Damaged(f"it has {size - whole:,} bytes past its end" if version else "there is no format 0")
    file.seek(_PREAMBLE)
    return version, text_size, array_size, *checksums


class _ArrayReader:
    """Reads each array when the parser meets its description, which is the order they were written in."""

    def __init__(self, file: Any, size: int) -> None:
        self.file, self.left, self.checksum = file, size, 0

    def read(self, node: dict[str, Any]) -> np.ndarray:
        name, shape = node["array"], node.get("shape", ())
        is_shape = type(shape) is list and 1 <= len(shape) <= 3
        if not (is_shape and all(type(side) is int and 0 <= side <= _LONGEST_SIDE for side in shape)):
            raise Damaged("an array has an impossible shape")
        if type(name) is not str or name not in DTYPES:
            raise Damaged("an array has an unknown type")
        dtype = np.dtype(name)
        size = math.prod(shape) * dtype.itemsize
        if size > self.left or math.prod(filter(None, shape)) > _LONGEST_SIDE:
            raise Damaged(f"an array of shape {tuple(shape)} is larger than the file")
        octets = aligned(1, size, np.uint8)[0]
        self.left -= self.file.readinto(octets)
        self.checksum = zlib.crc32(octets, self.checksum)
        if name == "bool" and octets.max(initial=0) > 1:
            raise Damaged("an array of booleans holds other values")
        return octets.view(dtype.newbyteorder("<")).astype(dtype, copy=False).reshape(shape)
