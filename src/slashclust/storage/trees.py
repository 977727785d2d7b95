"""Models to and from trees of JSON values and arrays. Reading builds only the type that each place calls for."""

import math
from functools import cache
from types import UnionType
from typing import Any, TypeAliasType, get_args, get_origin

import numpy as np

from slashclust.neighbors import Index
from slashclust.storage.container import DTYPES, Damaged
from slashclust.storage.records import ATTRIBUTES, INDEX, record_class, record_name, stored_fields

_TAGS = {type(None): "null", bool: "bool", int: "int", float: "float", str: "str", np.ndarray: "array"}
_TAGS |= {list: "list", tuple: "list", dict: "mapping", np.random.RandomState: "random state"}
_NOT_FINITE = ("inf", "-inf", "nan")
_TWISTER_WORDS = 624


def to_tree(model: Any) -> dict[str, Any]:
    """A fitted estimator as a tree, which shares its arrays."""
    name = record_name(type(model))
    if name not in ATTRIBUTES:
        raise Damaged(f"a model file holds one of {', '.join(ATTRIBUTES)}, not a {type(model).__name__}")
    # Candidates belong to the training rows, and can be larger than all the rest.
    state = vars(model) | {"candidates": None, "feature_names_in_": None}
    if hasattr(model, "feature_names_in_"):
        state["feature_names_in_"] = list(model.feature_names_in_)
    return {"record": name, "fields": {field: _encode(state[field], field) for field in stored_fields(name)}}


def from_tree(tree: Any) -> Any:
    """The estimator in a tree. Its fields have the right types, but may not agree with each other."""
    try:
        return _decode(tree, tuple(ATTRIBUTES), "model")
    except RecursionError:
        raise Damaged("its records are nested too deeply") from None


@cache
def choices(hint: Any) -> dict[str, Any]:
    """The types that a hint allows, by the tag of their stored form."""
    if isinstance(hint, TypeAliasType):
        return choices(hint.__value__)
    if hint is Index:
        return choices(INDEX)
    if isinstance(hint, tuple | UnionType):
        parts = hint if isinstance(hint, tuple) else get_args(hint)
        return {tag: kind for part in parts for tag, kind in choices(part).items()}
    if isinstance(hint, str):
        return {hint: hint}
    return {record_name(get_origin(hint) or hint) or _TAGS[get_origin(hint) or hint]: hint}


def _encode(value: Any, place: str) -> Any:
    if name := record_name(type(value)):
        fields = {field: _encode(getattr(value, field), f"{place}.{field}") for field in stored_fields(name)}
        return {"record": name, "fields": fields}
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
            return {"mapping": [[key, _encode(item, place)] for key, item in value.items()]}
        case np.random.RandomState() if (state := value.get_state(legacy=False))["bit_generator"] == "MT19937":
            return {"random state": np.append(state["state"]["key"], np.uint32(state["state"]["pos"]))}
    raise Damaged(f"{place} is of type {type(value).__name__}, which a model file cannot hold")


def _tag_and_content(node: Any) -> tuple[str, Any]:
    match node:
        case {"record": str(name), "fields": dict(fields)} if len(node) == 2 and name not in _TAGS.values():
            return name, fields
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
    return _record(tag, content, place) if type(content) is dict else content


def _record(name: str, nodes: dict[str, Any], place: str) -> Any:
    hints, kind = stored_fields(name), record_class(name)
    if odd := nodes.keys() ^ hints.keys():
        field = min(odd)
        raise Damaged(f"{place} lacks {field}" if field in hints else f"{place} has an unknown field {field[:40]!r}")
    values = {field: _decode(nodes[field], hint, f"{place}.{field}") for field, hint in hints.items()}
    if name not in ATTRIBUTES:
        return kind(**values)
    model = kind()
    if (names := values.pop("feature_names_in_")) is not None:
        model.feature_names_in_ = np.array(names, object)
    vars(model).update(values)
    return model


def _random_state(words: np.ndarray, place: str) -> np.random.RandomState:
    """From a Mersenne Twister's words, followed by its position among them."""
    is_whole = words.dtype == np.uint32 and words.shape == (_TWISTER_WORDS + 1,)
    if not is_whole or words[-1] > _TWISTER_WORDS or not words[1:-1].any():
        raise Damaged(f"{place} is not the state of a random generator")
    state = np.random.RandomState()
    state.set_state(("MT19937", words[:-1], int(words[-1]), 0, 0.0))
    return state
