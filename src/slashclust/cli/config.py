"""The TOML settings file: reading one, and writing one with comments."""

import difflib
import json
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from slashclust.cli.settings import GROUPS, Settings, checked, settings_in
from slashclust.core.errors import InputError

MOST_BYTES = 4 * 2**20
_MOST_DOTS = 2000


def read_config(path: Path) -> dict[str, Any]:
    """The settings in a file, checked. Its sections only group them for the reader."""
    with path.open("rb") as file:
        data = file.read(MOST_BYTES + 1)
    try:
        return parse_config(data)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def parse_config(data: bytes) -> dict[str, Any]:
    if len(data) > MOST_BYTES:
        raise InputError(f"a settings file may have at most {MOST_BYTES >> 20} MiB")
    # The parser's memory grows with the square of a dotted key's length.
    if sum(line.count(b".") ** 2 for line in data.split(b"\n")) > _MOST_DOTS**2:
        raise InputError("a key is nested too deeply, or a line has too many values")
    try:
        document = tomllib.loads(data.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError("a settings file must be saved as UTF-8") from None
    except RecursionError:
        raise InputError("a value is nested too deeply") from None
    except ValueError as error:
        raise InputError(f"this is not TOML: {str(error)[:200]}") from None
    specs = {spec.name: spec for spec in settings_in(*GROUPS)}
    settings = {}
    for outer, content in document.items():
        for key, value in content.items() if outer in GROUPS and isinstance(content, dict) else [(outer, content)]:
            name = key.replace("-", "_")
            if name not in specs:
                close = difflib.get_close_matches(name[:40], [*specs, *GROUPS], n=1)
                raise InputError(f"there is no setting {key[:40]!r}" + (f"; did you mean {close[0]}?" if close else ""))
            if name in settings:
                raise InputError(f"{name} is set twice")
            settings[name] = checked(specs[name], value, name)
    return settings


def config_text(settings: Settings, readings: Mapping[str, str]) -> str:
    """A settings file with the given settings in force, and the rest as comments. `readings` describes a table."""
    lines = [
        "# Settings for: slashclust cluster INPUT --config THIS_FILE",
        "# Remove the # before a setting to use it. The values shown there are examples.",
        "# An option on the command line overrides this file.",
    ]
    for group in GROUPS:
        lines += ["", f"[{group}]"]
        if group == "columns" and readings:
            lines += [
                "# How the input's columns are read:",
                *(f"#   {_toml(name)}: {_toml(how)[1:-1]}" for name, how in readings.items()),
                "",
            ]
        for spec in settings_in(group):
            value = getattr(settings, spec.name)
            line = (
                f"# {spec.name} = {_toml(spec.metadata['example'])}"
                if value is None
                else f"{spec.name} = {_toml(value)}"
            )
            lines += [f"# {spec.metadata['help']}", line, ""]
        lines.pop()
    return "\n".join(lines) + "\n"


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{_toml(key)} = {_toml(item)}" for key, item in value.items()) + " }"
    return json.dumps(value, ensure_ascii=False, default=str).replace(
        "\x7f", "\\u007f"
    )  # otherwise JSON's forms are TOML's
