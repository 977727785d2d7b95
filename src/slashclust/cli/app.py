"""The commands as Typer sees them, and how the program ends."""

import atexit
import gc
import inspect
import os
import sys
import typing
from collections.abc import Callable
from dataclasses import Field
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

import typer

import slashclust
from slashclust.cli.settings import GROUPS, Settings, checked, flags, settings_in, value_type
from slashclust.cli.terminal import Terminal, printable
from slashclust.core.errors import InputError

app = typer.Typer(
    help="Find the clusters in a table, a pile of text or an array, with nothing to tune.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,  # Rich's help takes longer to import than the rest takes to answer
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
)

_INPUT_HELP = "CSV, TSV, text, JSON Lines, Parquet, Excel, .npy, .npz, .h5ad, SQLite or DuckDB; - for standard input."
Input = Annotated[Path, typer.Argument(metavar="INPUT", help=_INPUT_HELP, readable=False)]
_SHARED = {
    "config": Annotated[
        Path | None, typer.Option(metavar="FILE", help="Read settings from this TOML file; see define.")
    ],
    "json": Annotated[bool | None, typer.Option("--json", help="Give the summary as JSON.")],
    "quiet": Annotated[bool | None, typer.Option("-q", "--quiet", help="Show no progress and no summary.")],
}


def _option(spec: Field) -> Any:
    kind, details = value_type(spec), spec.metadata
    metavar = details["metavar"] or "|".join(details["choices"]) or {int: "N", float: "X"}.get(kind)
    typed = list[str] if typing.get_origin(kind) else kind
    return Annotated[typed | None, typer.Option(*flags(spec), help=details["help"], metavar=metavar)]


def _from_option(spec: Field, value: Any) -> Any:
    flag, kind = flags(spec)[-1], value_type(spec)
    if typing.get_origin(kind) is dict:
        pairs = {}
        for pair in value:
            name, equals, text = pair.rpartition("=") if kind != dict[str, list[str]] else pair.partition("=")
            try:
                pairs[name] = {str: str, float: float}.get(typing.get_args(kind)[1], lambda text: text.split(","))(text)
            except ValueError:
                equals = ""
            if not equals:
                raise InputError(f"{flag} takes {spec.metadata['metavar']}, not {pair!r}")
        value = pairs
    if kind is float and value.is_integer() and abs(value) < 2**53:
        value = int(value)  # a count of neighbours stays a whole number
    return checked(spec, value, flag)


def _tell_libraries(n_jobs: int | None) -> None:
    """Settings that libraries read from the environment when they are imported."""
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    if n_jobs and 0 < n_jobs < (os.cpu_count() or 1):
        os.environ.update(POLARS_MAX_THREADS=str(n_jobs), OMP_NUM_THREADS=str(n_jobs))


def command(*groups: str) -> Callable[[Callable[..., None]], None]:
    """Add a command that takes the settings of these groups or names as options.

    The decorated function only declares the command's own arguments and help. The work is done by the function of the
    same name in `commands` or `distributed`, which is not imported until it is needed.
    """

    def add(declared: Callable[..., None]) -> None:
        specs = settings_in(*groups)

        def run(config: Path | None, json: bool | None, quiet: bool | None, **given: Any) -> None:
            from slashclust.cli.config import read_config

            try:
                typed = {
                    spec.name: _from_option(spec, value)
                    for spec in specs
                    if (value := given.pop(spec.name)) is not None
                }
            except InputError as error:
                raise typer.BadParameter(str(error)) from None
            filed = read_config(config) if config else {}
            merged = {spec.name: filed[spec.name] for spec in specs if spec.name in filed}
            merged |= {
                name: merged.get(name, {}) | new if isinstance(new, dict) else new for name, new in typed.items()
            }
            _tell_libraries(merged.get("n_jobs"))
            settings = Settings(**merged)
            on_dask = "dask" in groups and (settings.given("dask") or given["path"].is_dir())
            with Terminal(json=bool(json), quiet=bool(quiet)) as terminal:
                module = import_module("slashclust.cli.distributed" if on_dask else "slashclust.cli.commands")
                getattr(module, declared.__name__)(settings, terminal, **given)

        options = {spec.name: _option(spec) for spec in specs} | _SHARED
        parameters = [
            *inspect.signature(declared).parameters.values(),
            *(
                inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
                for name, kind in options.items()
            ),
        ]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        app.command(declared.__name__, help=declared.__doc__)(run)

    return add


@command(*GROUPS)
def cluster(path: Input) -> None:
    """Cluster the rows of a file.

    Writes every row, in order, with a `cluster` column added: 0 is the largest cluster, and -1 marks an outlier.
    A folder of Parquet files or a Zarr store is clustered on Dask, and its output is a folder of Parquet files.
    """


@command("columns", "input", "common", "outlier_size")
def assess(path: Input) -> None:
    """Say whether a file's rows have clusters at all."""


@command("output", "complete", "report", "save", "columns", "input", "common", "slash")
def recluster(
    path: Input,
    start: Annotated[
        str, typer.Option("--from", metavar="COL", help="The column of clusters to start from.")
    ] = "cluster",
) -> None:
    """Improve an earlier clustering with SLASH.

    Joins clusters that touch, splits those with a thin neck, and places the rows that have no cluster.
    """


@command("output", "truth", "missing", "decimal", "date_order", "input", "dask")
def predict(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A file written by --save.")], path: Input
) -> None:
    """Give new rows the clusters of a saved model."""


@command("truth", "input")
def score(
    path: Input,
    truth_path: Annotated[
        Path | None, typer.Argument(metavar="[TRUTH]", help="A file with the known classes, if INPUT lacks them.")
    ] = None,
    labels: Annotated[str, typer.Option(metavar="COL", help="The column of clusters.")] = "cluster",
) -> None:
    """Compare clusters with known classes.

    Gives BCubed, ARI, NMI and purity.
    """


@command(*(spec.name for spec in settings_in(*GROUPS) if spec.name != "output"))
def define(
    path: Annotated[
        Path | None, typer.Argument(metavar="[INPUT]", help="A table whose columns the file should list.")
    ] = None,
    to: Annotated[Path | None, typer.Option("-o", "--output", metavar="FILE", help="Default: standard output.")] = None,
) -> None:
    """Write a commented settings file for --config.

    Any options given here are in force in it.
    """


@command("output", "report")
def demo() -> None:
    """Cluster scikit-learn's handwritten digits."""


def _show_version(asked: bool) -> None:
    if asked:
        print(f"slashclust {slashclust.__version__}")
        raise typer.Exit


@app.callback()
def _program(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    pass


def main(arguments: list[str] | None = None) -> None:
    """Run the command. It exits with 0 on success, 1 for bad input, 2 for bad usage and 130 on Ctrl-C."""
    first = (sys.argv[1:] if arguments is None else arguments)[:1]
    if first and first[0] not in {entry.name for entry in app.registered_commands} and os.path.isfile(first[0]):  # noqa: PTH113
        _fail(f"name a command before the file, as in: slashclust cluster {first[0]}", 2)
    atexit.register(gc.freeze)  # the last collection would walk every object of Numba and scikit-learn, for nothing
    try:
        app(arguments, prog_name="slashclust")
    except InputError as error:
        _fail(str(error))
    except OSError as error:
        _fail(f"{os.fsdecode(error.filename)}: {error.strerror}" if error.filename else str(error))
    except MemoryError as error:
        _fail(f"out of memory: {error}".rstrip(": "))


def _fail(message: str, code: int = 1) -> None:
    print(f"error: {printable(message)}", file=sys.stderr)
    sys.exit(code)
