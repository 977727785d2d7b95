import pytest

from slashclust.tables import Table, files


@pytest.fixture
def opened(tmp_path):
    """Reads a file by name, after saving any content that is given."""

    def read(name, content=None, **options):
        if content is not None:
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return files.read(tmp_path / name, files.ReadOptions(**options))

    return read


@pytest.fixture
def modelled():
    """Models a source's columns as the command does."""
    return lambda source, **wishes: Table(source.frame, _likely_decimal=source.decimal, **wishes)
