import os
import shutil
import subprocess
import sys
from pathlib import Path

import slashclust

HELPER = "from slashclust.core.jit import inner\n\n@inner\ndef step():\n    return {}\n"
CALLER = """
from slashclust.core.helper import step
from slashclust.core.jit import kernel

@kernel
def advance(value):
    return value + step()
"""
PROGRAM = "from slashclust.caller import advance; print(advance(10), len(advance.stats.cache_hits))"


def test_a_changed_helper_reaches_a_cached_kernel_in_another_file(tmp_path):
    package = tmp_path / "slashclust"
    shutil.copytree(Path(slashclust.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    (package / "caller.py").write_text(CALLER)
    environment = os.environ | {"PYTHONPATH": str(tmp_path), "NUMBA_CACHE_DIR": str(tmp_path / "cache")}

    def result_and_cache_hits(step):
        (package / "core" / "helper.py").write_text(HELPER.format(step))
        return subprocess.check_output([sys.executable, "-B", "-c", PROGRAM], env=environment, text=True).split()

    assert result_and_cache_hits(1) == ["11", "0"]
    assert result_and_cache_hits(1) == ["11", "1"]
    assert result_and_cache_hits(2) == ["12", "0"]
