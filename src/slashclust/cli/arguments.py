"""The commands, and the arguments that each takes."""

import argparse
import re
import typing
from collections.abc import Callable
from dataclasses import Field
from pathlib import Path
from typing import Any, NamedTuple

import slashclust
from slashclust.cli.settings import GROUPS, checked, flags, local_path, location, settings_in, value_type
from slashclust.core.errors import InputError

_INPUT_HELP = (
    "CSV, TSV, text, JSON Lines, Parquet, Excel, .npy, .npz, single cells, SQLite or DuckDB; - for standard input."
)
_GROUP_TITLES = {
    "results": "results",
    "columns": "columns of a table",
    "input": "reading the input",
    "dask": "data larger than memory",
}


class Command(NamedTuple):
    """The work is done by the function `name` in `commands.<module>`, which is not imported until it is needed."""

    name: str
    module: str
    groups: tuple[str, ...]  # the settings that it takes as options, by group or by name
    declare: Callable[[argparse.ArgumentParser], None]  # adds its own arguments; the docstring is its help

    @property
    def specs(self) -> list[Field]:
        return settings_in(*self.groups)


class Request(NamedTuple):
    command: Command
    own: dict[str, Any]
    settings: dict[str, Any]
    config: Path | None
    json: bool
    quiet: bool


COMMANDS: dict[str, Command] = {}


def _command(*groups: str, module: str = "") -> Callable[[Callable[[argparse.ArgumentParser], None]], None]:
    def add(declare: Callable[[argparse.ArgumentParser], None]) -> None:
        COMMANDS[declare.__name__] = Command(declare.__name__, module or declare.__name__, groups, declare)

    return add


def _usage_errors[T](convert: Callable[[str], T]) -> Callable[[str], T]:
    """argparse shows the message of only its own kind of error."""

    def converted(text: str) -> T:
        try:
            return convert(text)
        except InputError as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    return converted


_FILE = _usage_errors(local_path)


def _add_input(parser: argparse.ArgumentParser, convert: Callable[[str], Any] = local_path) -> None:
    parser.add_argument("path", type=_usage_errors(convert), metavar="INPUT", help=_INPUT_HELP)


def _add_model(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=_FILE, metavar="MODEL", help="A file written by --save.")


@_command(*GROUPS)
def cluster(parser: argparse.ArgumentParser) -> None:
    """Cluster the rows of a file.

    Writes every row, in order, with a `cluster` column added: 0 is the largest cluster, and -1 marks an outlier.
    A folder of Parquet files or a Zarr store is clustered on Dask, and its output is a folder of Parquet files.
    """
    _add_input(parser, location)


@_command(
    *("output", "probabilities", "outlier_scores", "complete", "names"),
    *("truth", "missing", "decimal", "date_order", "input", "dask", "n_jobs"),
)
def predict(parser: argparse.ArgumentParser) -> None:
    """Give new rows the clusters of a saved model.

    The summary gives each cluster's share then and now, and the new clusters among the rows that fit none.
    """
    _add_model(parser)
    _add_input(parser, location)
    parser.add_argument(
        "--threshold", type=float, metavar="X", help="The outlier score, from 0 to 1, above which a row gets -1."
    )


@_command()
def edit(parser: argparse.ArgumentParser) -> None:
    """Merge, split and rename the clusters of a saved model.

    Edits are made in the order given, to clusters given by number or name. With none, it lists the clusters.
    """
    _add_model(parser)
    parser.add_argument("-o", "--output", dest="to", type=_FILE, metavar="MODEL", help="It may be the same file.")
    for flag, read, metavar, text in [
        ("--merge", _merge, "3,7", "Join clusters. They take the lowest of their numbers."),
        ("--split", _split, "4[=N]", "Divide a cluster in two, or in N. The largest part keeps its number."),
        ("--rename", _rename, "0=NAME", "Name a cluster."),
    ]:
        parser.add_argument(flag, dest="edits", action="append", default=[], type=read, metavar=metavar, help=text)


def _cluster(text: str) -> int | str:
    return int(text) if re.fullmatch(r"\s*-?\d{1,18}\s*", text) else text.strip()


def _merge(text: str) -> tuple[str, tuple]:
    return "merge", ([_cluster(part) for part in text.split(",")],)


def _split(text: str) -> tuple[str, tuple]:
    cluster, equals, count = text.rpartition("=")
    return "split", (_cluster(cluster), _cluster(count)) if equals else (_cluster(text),)


def _rename(text: str) -> tuple[str, tuple]:
    cluster, equals, name = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"it takes CLUSTER=NAME, not {text!r}")
    return "rename", ({_cluster(cluster): name},)


@_command("output", "columns", "input", "common")
def dedupe(parser: argparse.ArgumentParser) -> None:
    """Find the rows that are near copies of each other.

    Writes every row with a `duplicate_group` column added, in which -1 marks a row with no near copy.
    """
    _add_input(parser)
    parser.add_argument("--max-distance", type=float, metavar="D", help="How near copies are. Default: by the data.")
    parser.add_argument("--keep-first", action="store_true", help="Write the rows without their later copies.")


@_command("columns", "input", "common", "outlier_size")
def assess(parser: argparse.ArgumentParser) -> None:
    """Say whether a file's rows have clusters at all."""
    _add_input(parser)


@_command(
    "output", "complete", "names", "xy", "report", "save", "columns", "input", "common", "slash", module="cluster"
)
def recluster(parser: argparse.ArgumentParser) -> None:
    """Improve an earlier clustering with SLASH.

    Joins clusters that touch, splits those with a thin neck, and places the rows that have no cluster.
    """
    _add_input(parser)
    parser.add_argument(
        "--from", dest="start", default="cluster", metavar="COL", help="The clusters to start from. Default: cluster."
    )


@_command("truth", "input")
def score(parser: argparse.ArgumentParser) -> None:
    """Compare clusters with known classes.

    Gives BCubed, ARI, NMI and purity.
    """
    _add_input(parser)
    parser.add_argument(
        "truth_path", nargs="?", type=_FILE, metavar="TRUTH", help="A file with the known classes, if INPUT lacks them."
    )
    parser.add_argument("--labels", default="cluster", metavar="COL", help="The column of clusters. Default: cluster.")


@_command(*(spec.name for spec in settings_in(*GROUPS) if spec.name != "output"))
def define(parser: argparse.ArgumentParser) -> None:
    """Write a commented settings file for --config.

    Any options given here are in force in it.
    """
    parser.add_argument("path", nargs="?", type=_FILE, metavar="INPUT", help="A table whose columns it should list.")
    parser.add_argument("-o", "--output", dest="to", type=_FILE, metavar="FILE", help="Default: standard output.")


@_command("output", "report", module="cluster")
def demo(parser: argparse.ArgumentParser) -> None:
    """Cluster scikit-learn's handwritten digits."""


def parse(arguments: list[str]) -> Request:
    """What the command line asks for. Bad usage exits with 2."""
    program = argparse.ArgumentParser(
        "slashclust",
        description="Find the clusters in a table, a pile of text or an array, with nothing to tune.",
        suggest_on_error=True,
    )
    program.add_argument("--version", action="version", version=f"slashclust {slashclust.__version__}")
    commands = program.add_subparsers(title="commands", dest="command", metavar="COMMAND")
    parsers = {
        name: commands.add_parser(
            name,
            help=(about := command.declare.__doc__ or "").partition("\n")[0],
            description=about,
            allow_abbrev=False,
            suggest_on_error=True,
        )
        for name, command in COMMANDS.items()
    }
    if not arguments:
        program.exit(2, program.format_help())
    if arguments[0] not in COMMANDS:
        if Path(arguments[0]).is_file():
            program.exit(2, f"error: name a command before the file, as in: slashclust cluster {arguments[0]}\n")
        program.parse_args(arguments)
        program.error("name the command first")
    return _parse_command(COMMANDS[arguments[0]], parsers[arguments[0]], arguments[1:])


def _parse_command(command: Command, parser: argparse.ArgumentParser, arguments: list[str]) -> Request:
    command.declare(parser)
    own = re.sub(r"\x1b\[[\d;]*m", "", parser.format_usage())  # without its colours
    parser.usage = " ".join([*(word for word in own.split()[1:] if word != "[-h]"), "[options]"])
    parser.add_argument("--config", type=_FILE, metavar="FILE", help="Read settings from this TOML file; see define.")
    parser.add_argument("--json", action="store_true", help="Give the summary as JSON.")
    parser.add_argument("-q", "--quiet", action="store_true", help="Show no progress and no summary.")
    sections: dict[str, Any] = {}
    for spec in command.specs:
        title = _GROUP_TITLES.get(spec.metadata["group"], "clustering")
        if title not in sections:
            sections[title] = parser.add_argument_group(title)
        sections[title].add_argument(*flags(spec), dest=spec.name, help=spec.metadata["help"], **_form_of(spec))
    given = vars(parser.parse_args(arguments))
    try:
        settings = {
            spec.name: _from_option(spec, value)
            for spec in command.specs
            if (value := given.pop(spec.name)) is not None
        }
    except InputError as error:
        parser.error(str(error))
    config, json, quiet = (given.pop(name) for name in ("config", "json", "quiet"))
    return Request(command, given, settings, config, json, quiet)


def _form_of(spec: Field) -> dict[str, Any]:
    """How argparse should read a setting."""
    kind, details = value_type(spec), spec.metadata
    if kind is bool:
        return {"action": argparse.BooleanOptionalAction if details["negatable"] else "store_true", "default": None}
    return {
        "action": "append" if typing.get_origin(kind) else "store",
        "type": kind if kind in (int, float) else str,
        "metavar": details["metavar"] or "|".join(details["choices"]) or {int: "N", float: "X"}[kind],
    }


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
