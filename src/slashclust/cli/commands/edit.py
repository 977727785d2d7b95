"""`edit`: merging, splitting and renaming the clusters of a saved model."""

from pathlib import Path

import numpy as np

from slashclust.auto.model import AutoModel
from slashclust.cli import facts, outputs, summary
from slashclust.cli.models import load_model
from slashclust.cli.settings import Settings
from slashclust.cli.terminal import Terminal
from slashclust.core.errors import InputError
from slashclust.core.progress import announce
from slashclust.tables import files


def edit(settings: Settings, terminal: Terminal, model: Path, to: Path | None, edits: list[tuple[str, tuple]]) -> None:
    """`edits` are the names of the model's methods, each with its arguments."""
    if edits and not to:
        raise InputError("name the file for the edited model with -o; it may be the same file")
    if to:
        files.check_destination(to, Path("-"))
    fitted = load_model(model)
    if not isinstance(fitted, AutoModel):
        raise InputError(f"{model}: a {type(fitted).__name__} model cannot be edited; only --method auto can")
    for method, arguments in edits:
        getattr(fitted, method)(*arguments)
    if to:
        announce(f"Writing {to.name}")
        fitted.save(to)
    told = facts.of_sizes(np.rint(fitted.result_.sizes).astype(int))
    told |= {"names": fitted.names_, "written": outputs.written(to)}
    lines = [summary.count_line(told), *summary.cluster_lines(told, most=None), *summary.closing_lines(told)]
    terminal.finish(told, lines, is_answer=not to)
