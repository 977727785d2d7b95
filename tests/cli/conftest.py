import shlex
from typing import NamedTuple

import pytest

from slashclust.cli import main


class Outcome(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Run a command line in an empty working folder."""
    monkeypatch.chdir(tmp_path)

    def run(line):
        with pytest.raises(SystemExit) as ended:
            main(shlex.split(line))
        return Outcome(ended.value.code, *capsys.readouterr())

    return run
