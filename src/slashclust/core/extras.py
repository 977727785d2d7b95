"""Importing what only an extra installs."""

from importlib import import_module
from typing import Any

from slashclust.core.errors import InputError


def require(module: str, extra: str, purpose: str) -> Any:
    """Import `module`, or say which extra `purpose` needs."""
    try:
        return import_module(module)
    except ImportError as error:
        raise InputError(f'{purpose} needs an extra ({error}): run pip install ".[{extra}]" in the checkout') from None
