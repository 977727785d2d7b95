"""How the program starts and ends."""

import atexit
import gc
import io
import os
import sys
from contextlib import nullcontext
from importlib import import_module
from typing import Any, NoReturn

from slashclust.cli.arguments import parse
from slashclust.cli.config import read_config
from slashclust.cli.settings import Settings
from slashclust.cli.terminal import Terminal, printable
from slashclust.core.errors import InputError


def main(arguments: list[str] | None = None) -> NoReturn:
    """Run the command. It exits with 0 on success, 1 for bad input, 2 for bad usage and 130 on Ctrl-C."""
    if arguments is None:
        _tune_process()
    try:
        _run(sys.argv[1:] if arguments is None else arguments, owns_process=arguments is None)
        sys.stdout.flush()
    except InputError as error:
        _fail(str(error))
    except BrokenPipeError:  # the reader has seen enough
        _fail(None)
    except OSError as error:
        _fail(f"{os.fsdecode(error.filename)}: {error.strerror}" if error.filename else error.strerror or str(error))
    except MemoryError as error:
        _fail(f"out of memory: {error}".rstrip(": "))
    except KeyboardInterrupt:
        sys.exit(130)
    sys.exit(0)


def _tune_process() -> None:
    # Imports and compilation make millions of objects that all stay alive, so collecting would walk them for nothing.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    # Unbuffered, standard output would write what fits on the disk and drop the rest without an error.
    if isinstance(sys.stdout, io.TextIOWrapper):
        encoding = sys.stdout.encoding
        sys.stdout = open(sys.stdout.fileno(), "w", encoding=encoding, errors="backslashreplace", closefd=False)  # noqa: SIM115


def _run(arguments: list[str], *, owns_process: bool) -> None:
    request = parse(arguments)
    filed = read_config(request.config) if request.config else {}
    chosen: dict[str, Any] = {spec.name: filed[spec.name] for spec in request.command.specs if spec.name in filed}
    chosen |= {
        name: chosen.get(name, {}) | new if isinstance(new, dict) else new for name, new in request.settings.items()
    }
    settings = Settings(**chosen)
    _tell_libraries(settings.n_jobs)
    with Terminal(json=request.json, quiet=request.quiet) as terminal:
        from slashclust.cli import outputs

        if request.config:
            outputs.spare_settings_file(request.config, settings.output, settings.report, settings.save)
        module = request.command.module
        if "dask" in request.command.groups and outputs.needs_dask(request.own["path"], settings):
            module = "on_dask"
        work = getattr(import_module(f"slashclust.cli.commands.{module}"), request.command.name)
        from slashclust.cli.precompile import compiling_ahead

        with compiling_ahead(settings) if owns_process else nullcontext():
            work(settings, terminal, **request.own)


def _tell_libraries(n_jobs: int | None) -> None:
    """Settings that libraries read from the environment when they are imported."""
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    if n_jobs and 0 < n_jobs < (os.process_cpu_count() or 1):
        os.environ.update(POLARS_MAX_THREADS=str(n_jobs), OMP_NUM_THREADS=str(n_jobs))


def _fail(message: str | None) -> NoReturn:
    if message is not None:
        print(f"error: {printable(message)}", file=sys.stderr)
    try:
        sys.stdout.flush()
    except OSError:  # Python would try again as it exits, and change the exit code
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    sys.exit(1)
