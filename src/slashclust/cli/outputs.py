"""Where results go: checked before any work is done, and written after it."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from slashclust.cli.inputs import read_source
from slashclust.cli.settings import Location, Settings
from slashclust.cli.terminal import Terminal
from slashclust.core.errors import InputError
from slashclust.tables import files
from slashclust.tables.files.formats import format_of

_MOST_ADDED = {"probabilities": 1, "outlier_scores": 1, "names": 1, "xy": 2, "layers": 8}  # columns, by setting


def needs_dask(path: Location, settings: Settings) -> bool:
    if settings.given("dask") or isinstance(path, str):
        return True
    return path.is_dir() and not files.is_cell_folder(path, settings.array)


def output_file(settings: Settings) -> Path | None:
    """The file for the rows, or None for standard output."""
    if isinstance(settings.output, str):
        raise InputError(f"{settings.output}: only a run on Dask can write to a URL")
    return None if str(settings.output) == "-" else settings.output


def is_workbook(settings: Settings) -> bool:
    return (output := output_file(settings)) is not None and format_of(output)[0] == "xlsx"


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
        files.check_output(output, source, 1 + sum(_MOST_ADDED[name] for name in settings.wanted(*_MOST_ADDED)))
    return source


def result_columns(holder: Any, settings: Settings, ending: str = "_") -> dict[str, Any]:
    """The columns that were asked for, from a fitted model or, with no `ending` to its names, from a prediction."""
    attributes = {"cluster": "complete_labels" if settings.complete else "labels"}
    if settings.probabilities:
        attributes["cluster_probability"] = "probabilities"
    if settings.outlier_scores:
        attributes["cluster_outlier_score"] = "outlier_scores"
    results = {name: getattr(holder, attribute + ending) for name, attribute in attributes.items()}
    if settings.layers:
        results |= {f"cluster_layer_{depth}": layer for depth, layer in enumerate(holder.layers_)}
    return results


def with_names(results: dict[str, Any], names: Any) -> dict[str, Any]:
    """The results with a column of `names`, next to the clusters' numbers."""
    return {"cluster": results["cluster"], "cluster_name": names} | results


def write_rows(
    source: files.Source,
    results: Mapping[str, Any],
    settings: Settings,
    terminal: Terminal,
    *,
    columns: Sequence[Any] = (),
    sheets: Sequence[Any] = (),
) -> None:
    output = output_file(settings)
    if output is None:
        terminal.end_progress()
    files.write(source, results, output, columns=columns, sheets=sheets)
