"""`define`: a settings file to start from."""

import dataclasses
import sys
from pathlib import Path

from slashclust.cli import outputs
from slashclust.cli.config import config_text
from slashclust.cli.inputs import prepare, read_source
from slashclust.cli.settings import Settings
from slashclust.cli.terminal import Terminal
from slashclust.core.atomic import replacing
from slashclust.core.errors import InputError
from slashclust.tables import Table, files


def define(settings: Settings, terminal: Terminal, path: Path | None, to: Path | None) -> None:
    if path and not to and path.suffix.lower() == ".toml":
        path, to = None, path
    if to and to.is_file():
        raise InputError(f"{to}: this exists already; remove it or give another name")
    readings = {}
    if path:
        data = prepare(
            files.display_name(path), read_source(path, settings), dataclasses.replace(settings, embed=None)
        ).data
        readings = dict(data.summary().select("name", "read_as").rows()) if isinstance(data, Table) else {}
    text = config_text(settings, readings)
    terminal.end_progress()
    if to is None:
        sys.stdout.buffer.write(text.encode())  # TOML is UTF-8, whatever the terminal is
        return
    with replacing(to) as scratch:
        scratch.write_text(text, encoding="utf-8")
    terminal.finish({"written": outputs.written(to)}, [f"Wrote {to}"])
