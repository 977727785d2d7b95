"""Where results go: checked before any work is done, and written after it."""

from pathlib import Path
from typing import Any

import numpy as np

from slashclust.cli.inputs import read_source
from slashclust.cli.settings import EXTRAS, Location, Settings
from slashclust.cli.terminal import Terminal
from slashclust.core.errors import InputError
from slashclust.tables import files


def needs_dask(path: Location, settings: Settings) -> bool:
    return bool(settings.given("dask")) or isinstance(path, str) or path.is_dir()


def output_file(settings: Settings) -> Path | None:
    """The file for the rows, or None for standard output."""
    if isinstance(settings.output, str):
        raise InputError(f"{settings.output}: only a run on Dask can write to a URL")
    return None if str(settings.output) == "-" else settings.output


def written(*places: Location | None) -> list[str]:
    return [str(place) for place in places if place and str(place) != "-"]


def spare_settings_file(config: Path, *places: Location | None) -> None:
    for place in places:
        if isinstance(place, Path) and place.is_file() and place.samefile(config):
            raise InputError(f"{place}: this is the settings file; write to another file")


def checked_source(path: Path, settings: Settings) -> files.Source:
    """Read the input, having made sure that the results can be written."""
    output = output_file(settings)
    destinations = [place for place in (output, settings.report, settings.save) if place]
    if len({place.resolve() for place in destinations}) < len(destinations):
        raise InputError("the output, the report and the model each need a file of their own")
    for place in destinations:
        files.check_destination(place, path)
    source = read_source(path, settings)
    if output:
        files.check_output(output, source, 1 + sum(bool(getattr(settings, name)) for name in EXTRAS))
    return source


def results_of(model: Any, settings: Settings) -> dict[str, np.ndarray]:
    results = {"cluster": model.complete_labels_ if settings.complete else model.labels_}
    if settings.probabilities:
        results["cluster_probability"] = model.probabilities_
    if settings.outlier_scores:
        results["cluster_outlier_score"] = model.outlier_scores_
    if settings.layers:
        results |= {f"cluster_layer_{depth}": layer for depth, layer in enumerate(model.layers_)}
    return results


def write_rows(source: files.Source, results: dict[str, np.ndarray], settings: Settings, terminal: Terminal) -> None:
    output = output_file(settings)
    if output is None:
        terminal.end_progress()
    files.write(source, results, output)
