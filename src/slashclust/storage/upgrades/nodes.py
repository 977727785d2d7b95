"""What the steps of an upgrade work with: the trees that docs/format.md describes, with arrays in place."""

from collections.abc import Callable
from typing import Any

type Fields = dict[str, Any]
type Step = Callable[[Fields], Any]  # from a record's fields, already upgraded, to the node that replaces it


def record(name: str, /, **fields: Any) -> dict[str, Any]:
    return {"record": name, "fields": fields}


def mapping(items: dict[str, Any]) -> dict[str, Any]:
    return {"mapping": [[key, value] for key, value in items.items()]}
