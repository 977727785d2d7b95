"""A way round Polars' threads, which a forked child lacks and would wait on for ever."""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from typing import Any

_polars_is_stuck = False


def _note_fork() -> None:
    global _polars_is_stuck
    _polars_is_stuck = "polars" in sys.modules


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_note_fork)


def where_polars_runs[Result](function: Callable[..., Result], *arguments: Any) -> Result:
    """`function(*arguments)`: here, or in a new process if this one was forked from a user of Polars."""
    if not _polars_is_stuck:
        return function(*arguments)
    # Not multiprocessing, which a pool's workers may not use.
    command = [sys.executable, "-P", "-m", __name__]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    call = pickle.dumps((function, arguments))
    result = pickle.loads(
        subprocess.run(command, input=call, stdout=subprocess.PIPE, env=environment, check=True).stdout
    )
    if isinstance(result, Exception):
        raise result
    return result


if __name__ == "__main__":
    function, arguments = pickle.load(sys.stdin.buffer)
    try:
        result = function(*arguments)
    except ValueError as error:
        result = error
    pickle.dump(result, sys.stdout.buffer)
