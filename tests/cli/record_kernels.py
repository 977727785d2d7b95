"""Record the kernels that the command compiles on a first run, in order, for `cli/precompile.py`: make kernels."""

import os
import tempfile
from contextlib import suppress
from pathlib import Path

EXAMPLE = Path(__file__).resolve().parents[2] / "examples" / "customers.csv"

with tempfile.TemporaryDirectory() as scratch:
    os.environ["NUMBA_CACHE_DIR"] = scratch  # read when Numba is imported
    from numba.core import event

    from slashclust.cli import main, precompile

    lines = []
    for job, options in {"fit": [], "map": ["--report", f"{scratch}/report.html"]}.items():
        with event.install_recorder("numba:compile") as recorded, suppress(SystemExit):
            main(["cluster", str(EXAMPLE), "-o", f"{scratch}/out.csv", "--threads", "1", *options])
        depth = 0
        for _, compiling in recorded.buffer:
            if compiling.is_start and not depth:  # the kernels that it calls are compiled with it
                kernel, types = compiling.data["dispatcher"], tuple(compiling.data["args"])
                lines.append(f"{job} {precompile.name_of(kernel)} {types!r}\n")
            depth += 1 if compiling.is_start else -1
    precompile.LIST.write_text("".join(lines), encoding="utf-8")
