"""What reading a table had to skip, guess or leave blank. The command collects these for its summary."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

MOST_NOTES = 20  # about one table; a wide one can have a note for each of thousands of columns

_collected: ContextVar[list[str] | None] = ContextVar("notes", default=None)


class _Warning(str):
    """A note that a caller who collects none must still hear of."""


def note(text: str, *, warn: bool = False) -> None:
    """Add a line to the notes that are being collected. If none are, it can be a warning instead."""
    if (collected := _collected.get()) is not None:
        collected.append(_Warning(text) if warn else text)
    elif warn:
        warnings.warn(text, stacklevel=2)


@contextmanager
def collecting() -> Iterator[list[str]]:
    """Gather the notes made inside the block, in place of their warnings."""
    token = _collected.set(collected := list[str]())
    try:
        yield collected
    finally:
        _collected.reset(token)


@contextmanager
def about_one_table() -> Iterator[list[str]]:
    """Gather the notes made inside the block, and pass on the first of them with a count of the rest."""
    with collecting() as collected:
        yield collected
    ranked = sorted(collected, key=lambda text: not isinstance(text, _Warning))
    for text in ranked[:MOST_NOTES]:
        note(str(text), warn=isinstance(text, _Warning))
    if rest := ranked[MOST_NOTES:]:
        note(f"and {counted(len(rest), 'more note')} about columns", warn=isinstance(rest[0], _Warning))


def counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'' if count == 1 else 's'}"


def listed(things: list[str], most: int = 3) -> str:
    """The first few things, quoted."""
    shown = ", ".join(repr(thing[:40]) for thing in things[:most])
    return shown + (f" and {len(things) - most:,} more" if len(things) > most else "")
