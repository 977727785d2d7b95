"""Making and loading the model that the settings name. Only the methods other than auto import scikit-learn."""

from dataclasses import replace
from inspect import signature
from pathlib import Path
from typing import Any

import slashclust
from slashclust import storage
from slashclust.auto.model import AutoModel
from slashclust.cli.settings import METHODS, Settings, flag_of
from slashclust.core.errors import InputError
from slashclust.core.progress import announce
from slashclust.core.validate import whole_number
from slashclust.tables import ColumnModel

# What only --method auto has, besides its parameters.
_AUTO_ONLY = ("probabilities", "outlier_scores", "layers", "sample_weight", "examples", "layer")


def new_model(settings: Settings) -> Any:
    """The unfitted model. Settings that do not go together are refused here, before any file is read."""
    method = settings.method or "auto"
    kind = AutoModel if method == "auto" else getattr(slashclust, METHODS[method])
    if not 0 <= (settings.random_state or 0) < 2**32:
        raise InputError(f"--seed must be from 0 to {2**32 - 1}")
    wishes = settings.wanted(*_AUTO_ONLY) | settings.given("common", "auto", "snn", "slash")
    parameters = {name: value for name, value in wishes.items() if name in signature(kind).parameters}
    refused = [name for name in wishes if name not in parameters and not (method == "auto" and name in _AUTO_ONLY)]
    if not hasattr(kind, "predict"):
        refused += settings.wanted("save", "complete")
    if refused:
        raise InputError(f"{flag_of(refused[0])} does not apply to --method {method}")
    if settings.examples and (others := settings.given("n_clusters", "layer")):
        raise InputError(f"--examples and {flag_of(next(iter(others)))} each choose the clusters: give only one")
    for name, value in settings.given("n_clusters", "min_cluster_size").items():
        whole_number(name, value)
    return kind(**parameters)


def load_model(path: Path, n_jobs: int | None = None) -> Any:
    announce(f"Loading {path.name}")
    saved = storage.read(path)
    kind = AutoModel if saved.method == METHODS["auto"] else getattr(slashclust, saved.method)
    try:
        model = kind._from_saved(saved)
    except InputError as fault:
        raise InputError(f"{path} is damaged: {fault}") from None
    model.n_jobs = n_jobs or model.n_jobs
    return model


def respell(model: Any, settings: Settings, likely_decimal: str | None = None) -> None:
    """Have a model of a table read numbers, dates and gaps as the new rows write them."""
    if isinstance(columns := model.columns_, ColumnModel):
        columns = columns.respelled(settings.decimal, settings.date_order, settings.missing or (), likely_decimal)
        model._expect(replace(model.schema_, columns=columns))


def columns_of(model: Any) -> tuple:
    """How the model reads a table's columns, which is how they must be written."""
    return model.columns_.columns if isinstance(model.columns_, ColumnModel) else ()


def take_coordinates(model: Any) -> None:
    """Have a model take rows that were already turned into its coordinates."""
    model._expect(replace(model.schema_, columns=None))


def check_predict_options(model: Any, path: Path, settings: Settings, threshold: float | None) -> None:
    if not hasattr(model, "predict"):
        raise InputError(f"{path}: a {type(model).__name__} model cannot place new rows")
    asked = [*map(flag_of, settings.wanted("probabilities", "outlier_scores", "complete"))]
    asked += ["--threshold"] * (threshold is not None)
    if asked and not isinstance(model, AutoModel):
        raise InputError(f"{asked[0]} does not apply to a {type(model).__name__} model; only to --method auto")
    if threshold is not None and not 0 <= threshold <= 1:
        raise InputError(f"--threshold must be an outlier score from 0 to 1, not {threshold}")


def name_list(model: Any, count: int = 0) -> list[str]:
    """A name for each id, and for at least `count` of them."""
    names = getattr(model, "names_", [])
    return [name or f"cluster {label}" for label, name in enumerate([*names, *[""] * (count - len(names))])]


def keep_names(model: Any, names: dict[int, str]) -> None:
    """Store the names that were found, for `predict` and `edit`."""
    if isinstance(model, AutoModel):
        model.rename({label: name for label, name in names.items() if name != f"cluster {label}"})
