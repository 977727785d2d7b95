"""Every setting, declared once. The command's options and the settings file are both made from this list."""

import math
import re
import typing
from collections.abc import Callable
from dataclasses import Field, dataclass, field, fields
from pathlib import Path
from typing import Any

from slashclust.core.errors import InputError

METHODS = {"auto": "AutoCluster", "slash": "SLASH", "snn": "SNN", "jarvis-patrick": "JarvisPatrick"}
METRICS = ("auto", "euclidean", "cosine", "correlation", "jaccard", "haversine", "precomputed")

type Location = Path | str  # text is a URL for fsspec


def location(text: str) -> Location:
    """A path or a file:// URL as a path, and any other URL as it is."""
    if not text.startswith("file://"):
        return text if re.match(r"\w[\w+.-]+(://|::)", text) else Path(text)
    try:
        return Path.from_uri(text)
    except ValueError as error:
        raise InputError(f"{text[:200]!r} names no local file: {str(error)[:100]}") from None


def local_path(text: str) -> Path:
    if isinstance(place := location(text), str):
        raise InputError(f"{text[:200]!r} is a URL, which only the input and output of a run on Dask can be")
    return place


def _setting(
    group: str,
    example: Any,
    text: str,
    *,
    flags: tuple[str, ...] = (),
    metavar: str = "",
    choices: tuple[str, ...] = (),
    negatable: bool = False,
) -> Any:
    details = {"group": group, "example": example, "help": text, "flags": flags, "metavar": metavar, "choices": choices}
    return field(default=None, metadata=details | {"negatable": negatable})


@dataclass(frozen=True)
class Settings:
    """What the user asked for. None leaves a choice to the data or to the method."""

    output: Location | None = _setting(
        "results",
        "out.csv",
        "Where to write the rows, in the format that the name implies. Default: CSV on standard output.",
        flags=("-o", "--output"),
        metavar="FILE",
    )
    probabilities: bool | None = _setting(
        "results", True, "Add a column for how firmly each row belongs to its cluster."
    )
    outlier_scores: bool | None = _setting("results", True, "Add a column for how unusual each row is.")
    layers: bool | None = _setting("results", True, "Add a column for each layer of clusters, fine to coarse.")
    complete: bool | None = _setting("results", True, "Give each outlier its nearest cluster in place of -1.")
    names: bool | None = _setting("results", True, "Add a column for the name of each row's cluster.")
    xy: bool | None = _setting("results", True, "Add two columns for each row's place on a map.")
    report: Path | None = _setting("results", "report.html", "Write an HTML report.", metavar="FILE")
    save: Path | None = _setting("results", "clusters.model", "Save the model, for predict.", metavar="MODEL")

    id: list[str] | None = _setting(
        "columns", ["customer"], "A column that names the rows. It is no feature.", metavar="COL"
    )
    truth: str | None = _setting(
        "columns", "species", "A column of known classes to score against. It is no feature.", metavar="COL"
    )
    use: list[str] | None = _setting("columns", ["age", "income"], "Use only these columns.", metavar="COL")
    ignore: list[str] | None = _setting("columns", ["notes"], "Leave these columns out.", metavar="COL")
    kinds: dict[str, str] | None = _setting(
        "columns",
        {"region": "category"},
        "Read a column as number, category, date, day-of-year, tags, text, vector or id.",
        flags=("--kind",),
        metavar="COL=KIND",
    )
    orders: dict[str, list[str]] | None = _setting(
        "columns",
        {"size": ["S", "M", "L"]},
        "Read a column as an ordered category with these levels.",
        flags=("--order",),
        metavar="COL=A,B,C",
    )
    weights: dict[str, float] | None = _setting(
        "columns",
        {"income": 2.0},
        "How much a column counts. A scaled number counts 1.",
        flags=("--weight",),
        metavar="COL=WEIGHT",
    )
    scale: bool | None = _setting(
        "columns",
        True,
        "Scale each column of numbers. Default: unless they share a unit.",
        negatable=True,
    )
    missing: list[str] | None = _setting("columns", ["-999"], "One more value that marks a gap.", metavar="VALUE")
    decimal: str | None = _setting("columns", ",", "The decimal mark in numbers such as 1,234.", choices=(".", ","))
    date_order: str | None = _setting("columns", "dmy", "The order in dates such as 1/2/2024.", choices=("dmy", "mdy"))
    embed: str | None = _setting(
        "columns",
        "sentence-transformers/all-MiniLM-L6-v2",
        "Embed text with this Hugging Face model or folder.",
        metavar="MODEL",
    )

    format: str | None = _setting(
        "input",
        "csv",
        "csv, text, jsonl, parquet, xlsx, npy, npz, h5ad, mtx or database. Default: by name.",
        metavar="FORMAT",
    )
    encoding: str | None = _setting(
        "input", "cp1252", "The encoding of a text file with no byte-order mark. Default: UTF-8.", metavar="NAME"
    )
    separator: str | None = _setting("input", ";", "What separates cells: one character, tab or space.", metavar="CHAR")
    header_row: int | None = _setting("input", 1, "The row that names the columns, counting from 1; 0 for none.")
    sheet: str | None = _setting("input", "Sheet1", "The sheet of a workbook.", metavar="NAME")
    table: str | None = _setting("input", "customers", "The table of a SQLite or DuckDB file.", metavar="NAME")
    query: str | None = _setting(
        "input", "SELECT * FROM customers", "A query on a SQLite or DuckDB file.", metavar="SQL"
    )
    array: str | None = _setting("input", "X", "The array of an .npz or .h5ad file.", metavar="NAME")

    workers: int | None = _setting("dask", 4, "Run on so many local Dask workers, which spill to disk.")
    memory_limit: str | None = _setting("dask", "4GB", "The memory of each local Dask worker.", metavar="SIZE")
    scheduler: str | None = _setting(
        "dask", "tcp://127.0.0.1:8786", "Run on the Dask cluster that has this scheduler.", metavar="ADDRESS"
    )

    method: str | None = _setting("clustering", "auto", "Default: auto.", choices=tuple(METHODS))
    metric: str | None = _setting(
        "common",
        "auto",
        f"{', '.join(METRICS[1:-1])} or {METRICS[-1]}. Default: by the data.",
        choices=METRICS,
        metavar="METRIC",
    )
    random_state: int | None = _setting("common", 0, "The seed. Default: 0.", flags=("--seed", "--random-state"))
    n_jobs: int | None = _setting(
        "common", 4, "How many threads to use. Default: all cores.", flags=("--n-jobs", "--threads")
    )

    n_clusters: int | None = _setting("auto", 10, "auto: how many clusters to find.")
    min_cluster_size: int | None = _setting("auto", 20, "auto: the fewest rows in a cluster.")
    layer: int | None = _setting("auto", 1, "auto: which layer of clusters to give, from 0 for the finest.")
    examples: str | None = _setting(
        "auto", "topic", "auto: a column with a class for a few rows, which the clusters should follow.", metavar="COL"
    )
    sample_weight: str | None = _setting(
        "auto", "count", "auto: a column that says how much each row counts.", metavar="COL"
    )

    n_neighbors: int | None = _setting("snn", 20, "snn, jarvis-patrick: the length of each neighbour list.")
    eps: float | None = _setting("snn", 7, "snn: how many neighbours two rows must share to be linked.")
    min_samples: int | None = _setting("snn", 16, "snn: how many links make a core row.")
    min_shared: float | None = _setting("snn", 12, "jarvis-patrick: how many neighbours two rows must share.")
    weighted: bool | None = _setting("snn", True, "snn, jarvis-patrick: count near neighbours for more.")
    exact: bool | None = _setting("snn", True, "snn, jarvis-patrick: search for neighbours exactly.")
    density: str | None = _setting(
        "snn",
        "strength",
        "snn: density by strength, links or strong_links.",
        choices=("strength", "links", "strong_links"),
        metavar="RULE",
    )
    core_threshold: float | None = _setting("snn", 100.0, "snn: the density from which a row is a core row.")
    noise_threshold: float | None = _setting("snn", 20.0, "snn: the density below which a row is noise.")

    linkage_distance: float | None = _setting("slash", 1.5, "slash: rows this close are joined.")
    outlier_size: int | None = _setting("slash", 5, "slash: groups smaller than this are outliers.")
    outlier_multiplier: float | None = _setting(
        "slash", 2.236, "slash: how many linkage distances an outlier may lie from its cluster."
    )
    noise_skip: int | None = _setting("slash", 10, "slash: how many sorted gaps a jump may spread over.")
    bits: int | None = _setting("slash", 10, "slash: bits for each coordinate of the curve.")
    max_trials: int | None = _setting("slash", 1000, "slash: the most curves to try.")
    patience: int | None = _setting("slash", 3, "slash: stop after this many rounds with no better curve.")
    sample_size: int | None = _setting("slash", 10000, "slash: how many rows to try curves on.")
    n_probes: int | None = _setting("slash", 5, "slash: how many nearby groups each group is compared with.")
    exact_pairs: bool | None = _setting("slash", True, "slash: find the closest rows of two groups exactly.")
    density_split: bool | None = _setting(
        "slash",
        False,
        "slash: split clusters at thin necks. Default: on.",
        negatable=True,
    )
    neighborhood_radius: float | None = _setting("slash", 1.0, "slash: the radius in which density is counted.")
    window_radius: int | None = _setting("slash", 50, "slash: how far along the curve density is counted.")
    unmergeable_size: int | None = _setting(
        "slash", 100, "slash: two parts this large are not joined again after a split."
    )
    shrinkage: float | None = _setting("slash", 0.5, "slash: how much the neighbourhood shrinks when splitting.")

    def given(self, *groups: str) -> dict[str, Any]:
        """The settings of these groups that have a value."""
        return {spec.name: value for spec in settings_in(*groups) if (value := getattr(self, spec.name)) is not None}

    def wanted(self, *groups: str) -> dict[str, Any]:
        """The same, less the switches that are off."""
        return {name: value for name, value in self.given(*groups).items() if value is not False}


def settings_in(*groups: str) -> list[Field]:
    """The settings with these groups or names."""
    return [spec for spec in fields(Settings) if spec.metadata["group"] in groups or spec.name in groups]


GROUPS = tuple(dict.fromkeys(spec.metadata["group"] for spec in fields(Settings)))


def value_type(spec: Field) -> Any:
    return typing.get_args(spec.type)[0]


def flags(spec: Field) -> tuple[str, ...]:
    return spec.metadata["flags"] or ("--" + spec.name.replace("_", "-"),)


def flag_of(name: str) -> str:
    return flags(settings_in(name)[0])[0]


def checked(spec: Field, value: Any, name: str) -> Any:
    """`value` as the setting's type. `name` is how the user wrote the setting."""
    value = _converted(value_type(spec), value, name)
    if choices := spec.metadata["choices"]:
        if value.strip().casefold() not in choices:
            raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value[:40]!r}")
        return value.strip().casefold()
    return value


_TEXTS: dict[Any, Callable[[str], Any]] = {str: str, Path: local_path, Location: location}


def _converted(kind: Any, value: Any, name: str) -> Any:
    if type(value) is int and abs(value) >= 2**63:
        raise InputError(f"{name} is too large")
    container, parts = typing.get_origin(kind), typing.get_args(kind)
    if container is dict and isinstance(value, dict):
        return {key: _converted(parts[1], item, f"{name} of {key[:40]!r}") for key, item in value.items()}
    if container is list and not isinstance(value, dict):
        items = value if isinstance(value, list) else [value]
        return [_converted(str, str(item) if type(item) in (int, float) else item, name) for item in items]
    if kind in _TEXTS and isinstance(value, str | Path) and str(value) and "\0" not in str(value):
        return _TEXTS[kind](str(value))
    if kind is bool and isinstance(value, bool):
        return value
    if (type(value) is int and kind in (int, float)) or (type(value) is kind is float and math.isfinite(value)):
        return value
    wanted = {
        dict: "a table of columns",
        list: "a list",
        bool: "true or false",
        int: "a whole number",
        float: "a number",
    }
    shown = "a table" if isinstance(value, dict) else "a list" if isinstance(value, list) else repr(value)[:40]
    raise InputError(f"{name} must be {wanted.get(container or kind, 'some text')}, not {shown}")
