"""Model files: one file, no pickle, and readable by every later version."""

import os
from pathlib import Path
from typing import Any

from slashclust.core.atomic import replacing
from slashclust.core.errors import InputError
from slashclust.estimator import Clusterer
from slashclust.storage import container
from slashclust.storage.checks import check_model
from slashclust.storage.records import FORMAT_VERSION, UPGRADES
from slashclust.storage.trees import from_tree, to_tree


def save(model: Clusterer, path: str | os.PathLike[str]) -> None:
    """Write a fitted model. A file that `load` would refuse is never written."""
    try:
        tree = to_tree(model)
        check_model(from_tree(tree))
    except container.Damaged as fault:
        raise InputError(f"the model cannot be saved: {fault}") from None
    with replacing(path) as scratch, scratch.open("wb") as file:
        container.write(file, FORMAT_VERSION, tree)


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
    with Path(path).open("rb") as file:
        try:
            version, tree = container.read(file, FORMAT_VERSION)
            for upgrade in UPGRADES[version - 1 :]:
                tree = upgrade(tree)
            model = from_tree(tree)
            check_model(model)
        except container.Damaged as fault:
            raise InputError(f"{path} is damaged: {fault}") from None
        except container.Unreadable as fault:
            raise InputError(f"{path} {fault}") from None
    return model
