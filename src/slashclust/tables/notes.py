"""What reading a table had to skip, guess or leave blank. The command collects these for its summary."""

import warnings
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

MOST_NOTES = 20  # about one table; a wide one can have a note for each of thousands of columns


class Note(str):
    """A line for the summary, which ends with the number of rows that it touches if that was counted."""

    text: str
    rows: int
    topic: str  # equal for notes that differ only in their examples
    warn: bool  # whether a caller who collects no notes must still hear of it


_collected: ContextVar[list[Note] | None] = ContextVar("notes", default=None)


def _made(text: str, rows: int, topic: str, warn: bool) -> Note:
    line = Note(f"{text} ({counted(rows, 'row')})" if rows else text)
    line.text, line.rows, line.topic, line.warn = text, rows, topic or text, warn
    return line


def note(text: str, *, rows: int = 0, topic: str = "", warn: bool = False) -> None:
    """Add a line to the notes that are being collected. If none are, it can be a warning instead."""
    line = _made(text, rows, topic, warn)
    if (collected := _collected.get()) is not None:
        collected.append(line)
    elif warn:
        warnings.warn(str(line), stacklevel=2)


@contextmanager
def collecting() -> Iterator[list[Note]]:
    """Gather the notes made inside the block, in place of their warnings."""
    token = _collected.set(collected := list[Note]())
    try:
        yield collected
    finally:
        _collected.reset(token)


@contextmanager
def about_one_table() -> Iterator[list[Note]]:
    """Gather the notes made inside the block, and pass on the first of them with a count of the rest."""
    with collecting() as collected:
        yield collected
    ranked = sorted(collected, key=lambda line: not line.warn)
    for line in ranked[:MOST_NOTES]:
        note(line.text, rows=line.rows, topic=line.topic, warn=line.warn)
    if rest := ranked[MOST_NOTES:]:
        note(f"and {counted(len(rest), 'more note')} about columns", topic="more", warn=rest[0].warn)


def summed(parts: Mapping[str, Sequence[Note]]) -> list[Note]:
    """The notes on a table, from those on its named parts. Each has the examples of the first part that has any."""
    topics = defaultdict[str, list[tuple[str, Note]]](list)
    for name, lines in parts.items():
        for line in lines:
            topics[line.topic].append((name, line))
    totals = []
    for found in topics.values():
        (name, first), rows = found[0], sum(line.rows for _, line in found)
        is_general = len(parts) == 1 or (not rows and len(found) == len(parts))
        totals.append(
            _made(first.text if is_general else f"first in {name}: {first.text}", rows, first.topic, first.warn)
        )
    return totals


def counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'' if count == 1 else 's'}"


def listed(things: list[str], most: int = 3) -> str:
    """The first few things, quoted."""
    shown = ", ".join(repr(thing[:40]) for thing in things[:most])
    return shown + (f" and {len(things) - most:,} more" if len(things) > most else "")
