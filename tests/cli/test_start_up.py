"""What keeps the command quick on a small table. `benchmarks/command.py` times it."""

import json
import os
import pkgutil
import subprocess
import sys
from pathlib import Path

from numba.core import sigutils

from slashclust.cli import precompile

EXAMPLE = Path(__file__).resolve().parents[2] / "examples" / "customers.csv"


def test_the_list_of_kernels_is_current():
    """If this fails, run `make kernels`."""
    entries = precompile.listed()
    assert {entry.job for entry in entries} == {"fit", "map"}
    for entry in entries:
        types, _ = sigutils.normalize_signature(entry.signature)
        assert len(types) == pkgutil.resolve_name(entry.kernel).py_func.__code__.co_argcount, entry.kernel


def test_a_helper_leaves_a_kernel_that_the_command_loads(tmp_path):
    entry = min(precompile.listed(), key=lambda entry: len(entry.signature))
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    line = [sys.executable, "-m", precompile.__name__, "slashclust.gone:kernel ()", f"{entry.kernel} {entry.signature}"]
    subprocess.run(line, env=environment, check=True)
    script = f"""if True:
        import pkgutil, numba
        kernel = pkgutil.resolve_name({entry.kernel!r})
        kernel.compile(eval({entry.signature!r}, vars(numba.types)))
        print(len(kernel.stats.cache_hits), len(kernel.stats.cache_misses))
    """
    assert subprocess.check_output([sys.executable, "-c", script], env=environment).split() == [b"1", b"0"]


def test_a_small_table_needs_no_heavy_library(tmp_path):
    heavy = ["sklearn", "pandas", "pyarrow", "rich", "scipy.stats", "scipy.optimize", "scipy.spatial", "scipy.cluster"]
    script = f"""if True:
        import contextlib, json, sys
        from slashclust.cli import main
        for line in [
            ["cluster", {str(EXAMPLE)!r}, "-o", "out.csv", "--report", "report.html", "--save", "model"],
            ["edit", "model", "--merge", "0,1", "-o", "model"],
            ["predict", "model", {str(EXAMPLE)!r}, "-o", "new.csv"],
        ]:
            with contextlib.suppress(SystemExit):
                main(line)
        print(json.dumps(list(sys.modules)))
    """
    imported = json.loads(subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path))
    assert (tmp_path / "new.csv").exists() and not set(heavy) & set(imported)
