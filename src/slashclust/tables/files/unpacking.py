"""Packed files, and the limit on what they unpack to."""

import io
import lzma
import zipfile
import zlib
from pathlib import Path
from typing import IO

from slashclust.core import memory
from slashclust.core.errors import InputError
from slashclust.tables.files.formats import COMPRESSORS

MOST_BYTES = 16 * 10**9
# Tables pack to between a third and a thirtieth. A small file may unpack to ALWAYS_ALLOWED however well it packs.
MOST_RATIO, ALWAYS_ALLOWED = 200, 200 * 10**6
_STEP = 2**24
_FAULTS = (OSError, EOFError, ValueError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)


def check_unpacked_size(size: int, packed_size: int | None) -> None:
    """Refuse contents past the limits. Arrays, which take no more room once read, give no `packed_size`."""
    limit = MOST_BYTES if packed_size is None else min(MOST_BYTES, max(ALWAYS_ALLOWED, MOST_RATIO * packed_size))
    if size > limit:
        raise InputError(
            f"it unpacks to more than {limit / 1e6:,.0f} MB, the limit for a file of its size; "
            "unpack it yourself, or save it as .parquet or .npy"
        )


def check_memory(size: float) -> None:
    """Refuse a file that needs `size` more bytes than there are. Polars would end the process instead."""
    if not memory.fits(size):
        raise InputError(
            f"reading it needs at least {size / 1e9:,.2f} GB of memory, but only "
            f"{max(memory.free_bytes(), 0) / 1e9:,.2f} GB are free; as Parquet, it can be read in parts with --workers"
        )


def declared_size(archive: zipfile.ZipFile) -> int:
    return sum(member.file_size for member in archive.infolist())


def unpack(data: bytes, compression: str) -> tuple[bytes, Path | None]:
    """The contents, and their own name if the file is a .zip."""
    try:
        if compression != ".zip":
            with COMPRESSORS[compression].open(io.BytesIO(data)) as stream:
                return _read_all(stream, len(data)), None
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            names = [name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX")]
            if len(names) != 1:
                raise InputError(f"it must hold one file, not {len(names)}")
            check_unpacked_size(declared_size(archive), len(data))
            with archive.open(names[0]) as stream:
                return _read_all(stream, len(data)), Path(names[0])
    except InputError:
        raise
    except _FAULTS as error:
        raise InputError(f"cannot unpack it: {error}") from None


def _read_all(stream: IO[bytes], packed_size: int) -> bytes:
    whole = io.BytesIO()
    while step := stream.read(_STEP):
        check_unpacked_size(whole.tell() + len(step), packed_size)
        check_memory(whole.tell())  # what is read from it takes as much again
        whole.write(step)
    return whole.getvalue()
