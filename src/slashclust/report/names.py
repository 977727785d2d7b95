"""Short names that are true of most of their cluster, and tell it from every other."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from slashclust.report.traits import MOST_TRAITS, WEAKEST, Trait, directions
from slashclust.report.variables import Variables, roundest, shown
from slashclust.tables.values import Column

_MOST_PARTS = 3
_LONG = 44  # characters, past which a name stops at two parts
_FITS = 0.9  # "low income" is said only if this share of the cluster is below the median income
_FITS_LEVEL = 0.75  # and a level is named only if this share has it
_FITS_WHOLE = 0.65  # the share of the cluster that all of a name's parts must hold for at once
_GAIN = 1.04  # how much better a further part must make a name
_HARMLESS = 0.95  # but a second part in plain words need only not make it much worse


_BOUNDS = ("up to", "from"), ("at most", "at least")


class Name(NamedTuple):
    parts: list[str]
    spare: list[str]  # more parts, should another cluster have the same
    exact: tuple[str, ...] = ()  # or failing those, the parts with ranges in place of "low", "mid" and "high"


class _Claim(NamedTuple):
    label: str
    holds: np.ndarray  # for each row
    is_bound: bool = False
    exact: str = ""


def name_by_words(words: list[Trait], places: np.ndarray) -> Name:
    """The first few keywords. While most of the rows at `places` have none of them, the next is for those rows."""
    has = np.array([word.marks.rows_with(word.at)[places] for word in words if word.marks])
    shares, leads = has.mean(axis=1), np.array([word.strength / word.share for word in words])
    chosen = [0]
    for least in 0.1, 0.25:  # of the first one's share, below which a keyword says too little
        uncovered = ~has[chosen].any(axis=0)
        is_open = (shares >= least * shares[0]) & ~np.isin(np.arange(len(words)), chosen)
        if uncovered.mean() > 0.5:
            merits = has[:, uncovered].mean(axis=1) * leads**3 * is_open
        else:
            merits = is_open & (np.arange(len(words)) < 5)
        chosen += [int(np.argmax(merits))] * bool(merits.any())
    return Name([words[at].label for at in chosen], [word.label for at, word in enumerate(words) if at not in chosen])


def name_by_columns(traits: list[Trait], variables: Variables, places: np.ndarray, weights: np.ndarray) -> Name:
    """The few claims that together best pick out the rows at `places`, by F1."""
    inside = np.zeros(len(weights))
    inside[places] = weights[places]
    size, rest = inside.sum(), weights.sum() - inside.sum()
    claims = [
        claim
        for claim in _claims(traits[: 2 * MOST_TRAITS], variables, places, inside / size)
        if rest > 1e-6 and inside @ claim.holds / size - (weights - inside) @ claim.holds / rest >= WEAKEST
    ]
    parts, exact, covered, best = list[str](), list[str](), np.ones(len(weights), bool), 0.0
    while claims and len(parts) < (_MOST_PARTS if len("".join(parts)) < _LONG else 2):
        masks = np.array([claim.holds for claim in claims]) & covered
        hits = masks[:, places] @ weights[places]
        scores = 2 * hits / (masks @ weights + size) * (hits >= _FITS_WHOLE * size)
        is_welcome = np.array([len(parts) == 1 and not claim.is_bound for claim in claims])
        scores *= scores > best * np.where(is_welcome, _HARMLESS, _GAIN)
        at = int(np.argmax(scores))
        if not scores[at]:
            break
        chosen = claims.pop(at)
        parts.append(chosen.label)
        exact.append(chosen.exact or chosen.label)
        covered, best = masks[at], scores[at]
    if not parts:  # all that can be said is what the cluster has more of
        parts = [
            f"{'mostly' if trait.share > 0.5 else 'often'} {trait.label}" if trait.marks else f"rather {trait.label}"
            for trait in traits[:2]
        ]
    return Name(parts, [claim.label for claim in claims], tuple(exact))


def _claims(traits: list[Trait], variables: Variables, places: np.ndarray, shares: np.ndarray) -> Iterator[_Claim]:
    """What is true of nearly all of a cluster. `shares` are its rows' weights, and sum to 1."""
    is_middling = shares[places] @ variables.is_middling[places] >= _FITS
    for trait in traits:
        if trait.marks is None:
            if not is_middling[trait.at]:
                yield from _scalar_claim(variables, trait.at, trait.is_high, places, shares)
        elif trait.share >= _FITS_LEVEL:
            yield _Claim(trait.label, trait.marks.rows_with(trait.at))
    for at in np.flatnonzero(is_middling)[:MOST_TRAITS]:
        column, values = variables.scalars[at], variables.numbers[:, at]
        low, high = np.nanquantile(values[places], [0.025, 0.975], method="nearest")
        label = _equal_to(variables, at, low) if low == high else f"mid {column.name}"
        yield _Claim(label, (values >= low) & (values <= high), exact=_between(column, low, high))
    # A cluster may be neither high, low nor mid in a column, and yet keep to one stretch of it.
    ends = np.sort(variables.ranks[places], axis=0)[[len(places) // 25, -1 - len(places) // 25]]
    widths = np.where(is_middling, np.nan, ends[1] - ends[0])
    widths[[trait.at for trait in traits if trait.marks is None]] = np.nan
    for at in (at for at in np.argsort(widths)[:_MOST_PARTS] if widths[at] < 1 - WEAKEST):
        values = variables.numbers[:, at]
        low, high = np.nanquantile(values[places], [0.04, 0.96], method="nearest")
        yield _Claim(_between(variables.scalars[at], low, high), (values >= low) & (values <= high), is_bound=True)


def _scalar_claim(
    variables: Variables, at: int, is_high: bool, places: np.ndarray, shares: np.ndarray
) -> Iterator[_Claim]:
    """Say "high income" if that is true, and otherwise the bound that is, such as "income at least 40,000"."""
    column, sign = variables.scalars[at], 1 if is_high else -1
    values, ranks = sign * variables.numbers[:, at], variables.ranks[:, at]
    own = np.sort(values[places])
    own = own[~np.isnan(own)]
    loose, bound, other_end = own[[len(own) // 25, len(own) // 12, -1 - len(own) // 50]]
    if bound == other_end:
        claim = _Claim(_equal_to(variables, at, sign * bound), values == bound)
    elif shares @ (sign * (ranks - 0.5) > 0) >= _FITS:
        exact = _between(column, *sorted([sign * loose, sign * other_end]))
        claim = _Claim(f"{directions(column.kind)[is_high]} {column.name}", values >= loose, exact=exact)
    else:
        bound = roundest(loose, bound) if loose < bound and column.kind == "number" else bound
        claim = _Claim(
            f"{column.name} {_BOUNDS[column.kind == 'number'][is_high]} {shown(column, sign * bound + 0)}",
            values >= bound,
            is_bound=True,
        )
    if shares @ claim.holds >= _FITS_LEVEL:  # gaps may have spoilt it
        yield claim


def _between(column: Column, low: float, high: float) -> str:
    return f"{column.name} {' to '.join(dict.fromkeys([shown(column, low + 0), shown(column, high + 0)]))}"


def _equal_to(variables: Variables, at: int, value: float) -> str:
    column = variables.scalars[at]
    return f"no {column.name}" if value == 0 and column.kind == "number" else f"{column.name}: {shown(column, value)}"


def distinct(names: list[Name], ids: list[int], given: dict[int, str]) -> list[str]:
    """A name for each id: the `given` one, or else its own, made longer where two have the same parts."""
    alike = defaultdict(list)
    for at, name in enumerate(names):
        alike[frozenset(name.parts)].append(at)
    parts = [name.parts for name in names]
    for group in alike.values():
        for at in group if len(group) > 1 and names[group[0]].parts else ():
            theirs = {part for other in group[:20] if other != at for part in names[other].spare[:2]}
            extra = next((part for part in names[at].spare if part not in theirs), None)
            parts[at] = [*parts[at], extra] if extra else list(names[at].exact) or parts[at]
    texts = [given.get(one) or _joined(own) or f"cluster {one}" for one, own in zip(ids, parts, strict=True)]
    taken = set()
    for at in sorted(range(len(ids)), key=lambda at: ids[at] not in given):
        while texts[at].casefold() in taken:
            texts[at] += f" ({ids[at]})"
        taken.add(texts[at].casefold())
    return texts


def _joined(parts: list[str]) -> str:
    """Chinese and Japanese have a comma of their own for lists, with no space."""
    is_ideographic = any(re.fullmatch("[\u3040-\u9fff]+", part) for part in parts)
    return ("、" if is_ideographic else ", ").join(parts)
