"""Running a script in a process of its own."""

import os
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import pytest

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's limits, signals or fork")

_START = f"""
import os, sys, warnings
sys.path.insert(0, {str(Path(__file__).parent)!r})
import numpy as np
import slashclust as sc
from cases import clear, touchy
warnings.simplefilter("ignore")
WAYS = {{name: getattr(sc, name)().fit_predict for name in ("AutoCluster", "SLASH", "SNN", "JarvisPatrick")}}
WAYS["knn_graph"] = lambda X: sc.knn_graph(X).indices
"""


def command_for(script):
    """The script can use `np`, `sc`, the data in `cases`, and `WAYS`: each method as a function of the rows."""
    return [sys.executable, "-c", _START + dedent(script)]


def output_of(script, *, timeout=600, **environment):
    ended = subprocess.run(
        command_for(script), capture_output=True, text=True, timeout=timeout, env=os.environ | environment
    )
    assert ended.returncode == 0, ended.stderr
    return ended.stdout.splitlines()
