"""Models to and from trees of JSON values and arrays. Reading builds only the type that each place calls for."""

import math
from functools import cache
from inspect import signature
from pkgutil import resolve_name
from types import UnionType
from typing import Any, TypeAliasType, get_args, get_origin, get_type_hints

import numpy as np

from slashclust.core.stored import IMPLEMENTATIONS, RECORD_NAMES, Damaged
from slashclust.storage.container import DTYPES

_TAGS = {type(None): "null", bool: "bool", int: "int", float: "float", str: "str", np.ndarray: "array"}
_TAGS |= {list: "list", tuple: "list", dict: "mapping", np.random.RandomState: "random state"}
_NOT_FINITE = ("inf", "-inf", "nan")
_TWISTER_WORDS = 624


def to_tree(record: Any) -> dict[str, Any]:
    """A stored object as a tree, which shares its arrays."""
    return _encode(record, "model")


def from_tree(tree: Any, kind: type) -> Any:
    """The object of class `kind` in a tree. Each record in it has passed its own check."""
    try:
        return _decode(tree, kind, "model")
    except RecursionError:
        raise Damaged("its records are nested too deeply") from None


@cache
def stored_fields(kind: Any) -> dict[str, Any]:
    """The type of each field of a stored class."""
    hints = get_type_hints(kind)
    return {name: hints[name] for name in signature(kind).parameters}


@cache
def choices(hint: Any) -> dict[str, Any]:
    """The types that a hint allows, by the tag of their stored form. A string is the place of a class."""
    if isinstance(hint, TypeAliasType):
        return choices(hint.__value__)
    if isinstance(hint, UnionType):
        return {tag: kind for part in get_args(hint) for tag, kind in choices(part).items()}
    kind = get_origin(hint) or hint
    return IMPLEMENTATIONS.get(kind) or {RECORD_NAMES.get(kind) or _TAGS[kind]: hint}


def record_class(choice: Any) -> Any:
    return resolve_name(f"slashclust.{choice}") if isinstance(choice, str) else choice


def _encode(value: Any, place: str) -> Any:
    if name := RECORD_NAMES.get(type(value)):
        nodes = {field: _encode(getattr(value, field), f"{place}.{field}") for field in stored_fields(value.__class__)}
        return {"record": name, "fields": nodes}
    match value.item() if isinstance(value, np.generic) else value:
        case float(number) if not math.isfinite(number):
            return {"float": str(number)}
        case None | bool() | int() | float() | str() as scalar:
            return scalar
        case np.ndarray() if value.dtype.name in DTYPES:
            return value
        case list() | tuple():
            return [_encode(item, place) for item in value]
        case dict():
            return {"mapping": [[key, _encode(item, f"{place}.{key}")] for key, item in value.items()]}
        case np.random.RandomState() if (state := value.get_state(legacy=False))["bit_generator"] == "MT19937":
            return {"random state": np.append(state["state"]["key"], np.uint32(state["state"]["pos"]))}
    raise Damaged(f"{place} is of type {type(value).__name__}, which a model file cannot hold")


def _tag_and_content(node: Any) -> tuple[str, Any]:
    match node:
        case {"record": str(name), "fields": dict(nodes)} if len(node) == 2 and name not in _TAGS.values():
            return name, nodes
        case {"float": str(text)} if text in _NOT_FINITE:
            return "float", float(text)
        case {"mapping": list(pairs)} if all(type(pair) is list and len(pair) == 2 for pair in pairs):
            return "mapping", pairs
        case {"random state": np.ndarray() as words}:
            return "random state", words
        case dict():
            return "unknown", None
    return _TAGS[type(node)], node


def _decode(node: Any, hint: Any, place: str) -> Any:
    (tag, content), allowed = _tag_and_content(node), choices(hint)
    if tag == "int" and abs(content) >= 2**63:
        raise Damaged(f"{place} is too large")
    if tag == "int" and tag not in allowed and "float" in allowed:
        return float(content)
    if tag not in allowed:
        raise Damaged(f"{place} should be {' or '.join(allowed)}, not {tag[:40]!r}")
    kind = allowed[tag]
    if tag == "str" and not content.isascii() and content.encode(errors="ignore").decode() != content:
        raise Damaged(f"{place} is not Unicode text")
    if tag == "list":
        item_hint = get_args(kind)[0]
        return get_origin(kind)(_decode(item, item_hint, place) for item in content)
    if tag == "mapping":
        return {_decode(key, str, place): _decode(item, get_args(kind)[1], place) for key, item in content}
    if tag == "random state":
        return _random_state(content, place)
    return _record(record_class(kind), content, place) if type(content) is dict else content


def _record(kind: Any, nodes: dict[str, Any], place: str) -> Any:
    hints = stored_fields(kind)
    if unknown := nodes.keys() - hints.keys():
        raise Damaged(f"{place} has an unknown field {min(unknown)[:40]!r}")
    for name in hints:
        if name not in nodes and (parameter := signature(kind).parameters[name]).default is parameter.empty:
            raise Damaged(f"{place} lacks {name}")
    record = kind(**{field: _decode(node, hints[field], f"{place}.{field}") for field, node in nodes.items()})
    if hasattr(record, "check"):
        record.check()
    return record


def _random_state(words: np.ndarray, place: str) -> np.random.RandomState:
    """From a Mersenne Twister's words, followed by its position among them."""
    is_whole = words.dtype == np.uint32 and words.shape == (_TWISTER_WORDS + 1,)
    if not is_whole or words[-1] > _TWISTER_WORDS or not words[1:-1].any():
        raise Damaged(f"{place} is not the state of a random generator")
    state = np.random.RandomState()
    state.set_state(("MT19937", words[:-1], int(words[-1]), 0, 0.0))
    return state
