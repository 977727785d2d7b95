"""Which cells of a category are the same level, at fit and in later tables."""

import re
from collections import defaultdict
from collections.abc import Sequence
from decimal import Decimal

import polars as pl

from slashclust.tables.dates import Dates
from slashclust.tables.notes import note

_TRUTH = dict.fromkeys(("true", "yes", "t", "y"), 1) | dict.fromkeys(("false", "no", "f", "n"), 0)
_EVERYDAY = {"m", "f", "y", "n", "t", "no", "ok"}  # short enough to be codes, but typed in any case
_STRAY = 0.05  # a spelling with less than this share of its word's rows is a slip


def _shortest(word: str) -> str:
    """7.0 as 7, which is how a typed column gives it."""
    return re.sub(r"^(-?\d+)\.0+$", r"\1", word) if word.endswith("0") else word


def find_levels(cased: pl.Series) -> tuple[str, ...]:
    """The levels of a column of cased `words`: in lower case, except for codes such as AA and Aa."""
    spellings = defaultdict[str, dict[str, int]](dict)
    for word, count in sorted(cased.drop_nulls().alias("word").value_counts().rows()):
        spellings[word.lower()][word] = count
    common = [group for group in spellings.values() if sum(group.values()) >= 10]
    all_vary = len(common) > 1 and all(len(group) > 1 for group in common)
    levels, merged = set[str](), list[tuple[int, str, str]]()
    for lower, group in spellings.items():
        if len(group) > 1 and _case_matters(group, is_alone=len(spellings) == 1, all_vary=all_vary):
            levels.update(group)
            continue
        levels.add(_shortest(lower))
        usual = max(group, key=group.__getitem__)
        merged += [(count, word, usual) for word, count in group.items() if word != usual]
    if merged:
        (_, word, usual), rows = max(merged), sum(count for count, _, _ in merged)
        note(f"column {cased.name!r}: case is ignored, so that {word!r} counts as {usual!r}", rows=rows)
    return tuple(sorted(levels))


def _case_matters(group: dict[str, int], *, is_alone: bool, all_vary: bool) -> bool:
    """Whether the spellings of one word, given with their counts, are different codes."""
    lower, rows = next(iter(group)).lower(), sum(group.values())
    if not is_alone and sum(count >= _STRAY * rows for count in group.values()) < 2:
        return False
    unusual = sum(word not in (lower, lower.upper(), lower.title(), lower.capitalize()) for word in group)
    if unusual > (len(lower) > 2):  # mW, or AaBB and aaBb; but PayPal is one word with paypal
        return True
    if lower in _EVERYDAY:
        return False
    return len(set(lower)) == 1 or (len(lower) == 2 and not all_vary)


def given_levels(cased: pl.Series) -> tuple[str, ...]:
    """Levels that the user lists, in their order. They keep their case where only that tells them apart."""
    distinct = cased.drop_nulls().unique(maintain_order=True).to_list()
    groups = defaultdict[str, int](int)
    for word in distinct:
        groups[word.lower()] += 1
    return tuple(dict.fromkeys(word if groups[word.lower()] > 1 else word.lower() for word in distinct))


def as_levels(cased: pl.Series, levels: Sequence[str]) -> pl.Series:
    """Each of the cased `words` as the level that it stands for, or else as a word that is no level."""
    known, codes = set(levels), {level.lower() for level in levels if level != level.lower()}
    distinct = [word for word in cased.unique().to_list() if word is not None]
    found = {word: word if word.lower() in codes else word.lower() for word in distinct}
    found = {word: level if level in known else _shortest(level) for word, level in found.items()}
    if unseen := [word for word, level in found.items() if level not in known and level.lower() not in codes]:
        # Another format writes the same value in another way: 7.50 for 7.5, 1 for true, a date with a time.
        meanings = defaultdict(list)
        is_flag = all(level in _TRUTH or _shortest(level) in ("0", "1") for level in levels)
        for level, meaning in zip(levels, _meanings(list(levels), is_flag), strict=True):
            meanings[meaning].append(level)
        for word, meaning in zip(unseen, _meanings([word.lower() for word in unseen], is_flag), strict=True):
            if len(meanings[meaning]) == 1:
                found[word] = meanings[meaning][0]
    changed = {word: level for word, level in found.items() if word != level}
    return cased.replace(changed) if changed else cased


def _meanings(text: list[str], is_flag: bool) -> list[object]:
    meanings: list[object] = [_TRUTH.get(word, word) if is_flag else word for word in text]
    for place, word in enumerate(text):
        if re.fullmatch(r"[-+]?\d+(\.\d+|,(?!\d{3}$)\d+)?(e[-+]?\d{1,3})?", word):
            meanings[place] = Decimal(word.replace(",", "."))
    if dated := [place for place, word in enumerate(text) if re.match(r"\d{4}-\d\d-\d\d", word)]:
        for place, day in zip(dated, Dates(pl.Series([text[place] for place in dated])).days(None), strict=True):
            meanings[place] = meanings[place] if day is None else ("day", day)
    return meanings
