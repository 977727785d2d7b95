"""Model files: one file, no pickle, and readable by every later version."""

import os
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from slashclust.core.atomic import replacing
from slashclust.core.errors import InputError
from slashclust.core.stored import Damaged
from slashclust.storage import container
from slashclust.storage.saved import SavedModel
from slashclust.storage.trees import from_tree, to_tree
from slashclust.storage.upgrades import FORMAT_VERSION, upgrade

__all__ = ["FORMAT_VERSION", "SavedModel", "load", "read", "write"]


def write(model: SavedModel, path: str | os.PathLike[str]) -> None:
    """Write a model file. One that `read` would refuse is never written."""
    try:
        tree = to_tree(model)
        from_tree(tree, SavedModel)
    except Damaged as fault:
        raise InputError(f"the model cannot be saved: {fault}") from None
    with replacing(path) as scratch, scratch.open("wb") as file:
        container.write(file, FORMAT_VERSION, tree)


def read(path: str | os.PathLike[str]) -> SavedModel:
    """What a model file of any format holds, checked. Unlike `load`, this makes no estimator."""
    with Path(path).open("rb") as file:
        try:
            version, tree = container.read(file, FORMAT_VERSION)
            return from_tree(upgrade(tree, version), SavedModel)
        except Damaged as fault:
            raise InputError(f"{path} is damaged: {fault}") from None
        except container.Unreadable as fault:
            raise InputError(f"{path} {fault}") from None


def load(path: str | os.PathLike[str]) -> Any:
    """Read a model that `save` wrote, in this version of slashclust or an earlier one.

    Nothing in the file is run, and its arrays are checked against each other before any is used.

    Parameters
    ----------
    path : str or path-like

    Returns
    -------
    AutoCluster, SLASH, SNN or JarvisPatrick
        Fitted, with the saved model's parameters and attributes.

    Raises
    ------
    InputError
        If the file is not a model, is truncated or damaged, or has a newer format. The message says which.
    """
    saved = read(path)
    try:
        return resolve_name(f"slashclust:{saved.method}")._from_saved(saved)
    except InputError as fault:
        raise InputError(f"{path} is damaged: {fault}") from None
