"""What the command shows: a progress line while it works, and a summary when it is done."""

import json
import re
import signal
import sys
import threading
import warnings
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, Self

from slashclust.core.progress import listening


def printable(text: str) -> str:
    """Text on one line, without the control characters by which a cell could steer the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]+", " ", text)


class Terminal:
    """Progress and summaries for one run. While it is open, warnings are kept for the summary."""

    def __init__(self, *, json: bool, quiet: bool) -> None:
        self.json, self.quiet = json, quiet
        self._open = ExitStack()
        self._progress = ExitStack()

    def __enter__(self) -> Self:
        self._warnings = self._open.enter_context(warnings.catch_warnings(record=True))
        if threading.current_thread() is threading.main_thread():
            # Ending by an exception lets a half-written file be removed.
            before = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
            self._open.callback(signal.signal, signal.SIGTERM, before)
        self._open.enter_context(self._progress)
        if sys.stderr.isatty() and not self.quiet:
            self._progress.enter_context(_progress_line())
        return self

    def __exit__(self, *_: object) -> None:
        self._open.close()

    @property
    def shows_summary(self) -> bool:
        return self.json or not self.quiet

    def end_progress(self) -> None:
        self._progress.close()

    def finish(
        self, summary: dict[str, Any], lines: Iterable[str], *, stdout_taken: bool = False, is_answer: bool = False
    ) -> None:
        """Show the summary. It goes to standard error, unless it `is_answer` or is JSON with standard output free."""
        self.end_progress()
        cautions = list(
            dict.fromkeys(str(caught.message) for caught in self._warnings if issubclass(caught.category, UserWarning))
        )
        if self.json:
            print(
                json.dumps(summary | {"warnings": cautions}, indent=2), file=sys.stderr if stdout_taken else sys.stdout
            )
            return
        if is_answer or not self.quiet:
            print("\n".join(map(printable, lines)), file=sys.stdout if is_answer else sys.stderr)
        for caution in cautions:
            print(f"warning: {printable(caution)}", file=sys.stderr)


@contextmanager
def _progress_line() -> Iterator[None]:
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    columns = SpinnerColumn(), TextColumn("{task.description}{task.fields[aside]}", markup=False), TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as progress:
        task = progress.add_task("Starting", aside="")
        from numba.core import event

        class Compiling(event.Listener):
            depth = 0  # kernels compile the kernels that they call

            def on_start(self, _: event.Event) -> None:
                self.depth += 1
                progress.update(task, aside=" (compiling for this machine, first run only)")

            def on_end(self, _: event.Event) -> None:
                self.depth -= 1
                if not self.depth:
                    progress.update(task, aside="")

        with (
            event.install_listener("numba:compile", Compiling()),
            listening(lambda stage: progress.update(task, description=printable(stage))),
        ):
            yield
