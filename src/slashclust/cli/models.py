"""Making and loading the model that the settings name."""

from pathlib import Path
from typing import Any

import slashclust
from slashclust.cli.settings import EXTRAS, METHODS, Settings, flags, settings_in
from slashclust.core.errors import InputError
from slashclust.core.progress import announce


def new_model(settings: Settings) -> Any:
    method = settings.method or "auto"
    model = getattr(slashclust, METHODS[method])()
    if not 0 <= (settings.random_state or 0) < 2**32:
        raise InputError(f"--seed must be from 0 to {2**32 - 1}")
    parameters = settings.given("common", "auto", "snn", "slash")
    allowed = {*model.get_params(), *((*EXTRAS, "sample_weight") if method == "auto" else ())}
    for spec in settings_in(*parameters, *(name for name in EXTRAS if getattr(settings, name))):
        if spec.name not in allowed and (spec.name in parameters or spec.name in EXTRAS):
            raise InputError(f"{flags(spec)[0]} does not apply to --method {method}")
    if (settings.complete or settings.save) and not hasattr(model, "predict"):
        raise InputError(f"{'--save' if settings.save else '--complete'} does not apply to --method {method}")
    parameters.pop("sample_weight", None)
    return model.set_params(**parameters)


def load_model(path: Path, settings: Settings) -> Any:
    announce(f"Loading {path.name}")
    fitted = slashclust.load(path)
    if not hasattr(fitted, "predict"):
        raise InputError(f"{path}: a {type(fitted).__name__} model cannot place new rows")
    if fitted.columns_:
        fitted.columns_ = fitted.columns_.respelled(settings.decimal, settings.date_order, settings.missing or ())
    return fitted
