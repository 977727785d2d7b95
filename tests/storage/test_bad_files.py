"""Whatever a file holds, it gives one clear error or a model that is safe to use."""

import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import slashclust as sc
from slashclust.storage import FORMAT_VERSION, container

from .fuzz import CURRENT, places, read_tree
from .specimens import data, stored_case

GOOD = CURRENT / "auto-floats.model"


@pytest.fixture
def refusal(tmp_path):
    """The message for a file of given bytes, or of a tree or description with right checksums."""
    path = tmp_path / "bad.model"

    def message(contents=None, *, tree=None, text=None, version=FORMAT_VERSION):
        with path.open("wb") as file:
            if tree is not None:
                container.write(file, version, tree)
            elif text is not None:
                container.write_parts(file, version, text, [])
            else:
                file.write(contents)
        with pytest.raises(sc.InputError) as caught:
            sc.load(path)
        assert str(caught.value).startswith(str(path)) and "\n" not in str(caught.value)
        return str(caught.value)

    return message


def test_truncated(refusal):
    whole = GOOD.read_bytes()
    for size in [*range(1, 60), len(whole) // 2, len(whole) - 1]:
        assert "is truncated" in refusal(whole[:size])
    assert "is empty" in refusal(b"")


def test_foreign_files_are_not_run(refusal, tmp_path):
    class Payload:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    for contents in pickle.dumps(Payload()), b"a,b\n1,2\n", GOOD.with_suffix(".npz").read_bytes(), b"\x89PNG":
        assert "is not a slashclust model" in refusal(contents)
    assert "should be model" in refusal(tree={"record": "os:system", "fields": {}})
    assert not (tmp_path / "ran").exists()


def test_newer(refusal):
    message = refusal(text=b"anything at all", version=FORMAT_VERSION + 1)
    assert "newer slashclust" in message and f"format {FORMAT_VERSION + 1}" in message


def test_a_changed_byte_is_damage_wherever_it_falls(refusal):
    whole = GOOD.read_bytes()
    for place in [*range(len(container.MAGIC), 50), *range(50, len(whole), 97), len(whole) - 1]:
        assert "is damaged" in refusal(whole[:place] + bytes([whole[place] ^ 4]) + whole[place + 1 :])
    assert "is damaged" in refusal(whole + b"\n")


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        (b'{"array": "float64", "shape": [1000000, 1000000]}', "larger than the file"),
        (b'{"array": "float64", "shape": [0, 1000000000000, 1000000000000]}', "larger than the file"),
        (b'{"array": "float64", "shape": [-1]}', "impossible shape"),
        (b'{"array": "object", "shape": [0]}', "unknown type"),
        (b"[" * 100_000, "not JSON"),
        (b"9" * 100_000, "not JSON"),
        (b"\xff", "not JSON"),
    ],
    ids=range(7),
)
def test_impossible_descriptions(text, fault, refusal):
    assert fault in refusal(text=text)


@pytest.mark.parametrize("path", sorted(CURRENT.glob("*.model")), ids=lambda path: path.stem)
def test_the_type_and_shape_of_every_array_are_checked(path, refusal):
    tree = read_tree(path)
    for holder, key in places(tree):
        if isinstance(array := holder[key], np.ndarray):
            for holder[key] in (
                np.zeros(array.shape, np.uint8 if array.dtype == bool else bool),
                np.zeros((1, 1) if array.ndim != 2 else 1, array.dtype),
            ):
                assert "is damaged" in refusal(tree=tree), key
            holder[key] = array


def test_an_index_out_of_range_is_named(refusal):
    tree = read_tree(GOOD)
    tree["fields"]["result"]["fields"]["index"]["fields"]["cells"]["fields"]["members"][0] = 2**30
    assert "Cells.members holds a value that is out of range" in refusal(tree=tree)


def test_equal_rows_in_a_sparse_index_are_refused_before_it_grows():
    path = CURRENT / "snn-shifted.model"
    index = sc.load(path).result_.links.index
    index.table.weights[:] = 0
    with pytest.raises(sc.InputError, match="equal or empty rows"):
        index.extended(stored_case(path)[0], 5)


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_batch_of_far_rows_leaves_slash_sound(tmp_path):
    X = np.tile(data("floats").astype(np.float32), 20)
    model = sc.SLASH().fit(X[:60])
    labels = model.labels_
    model.partial_fit(X[60:] * np.float32(1e20)).save(tmp_path / "model")
    np.testing.assert_array_equal(sc.load(tmp_path / "model").predict(X[:60]), labels)


def test_mutated_models(tmp_path):
    """`make fuzz` asks for many more, and then runs the kernels with bounds checks, in a cache of their own."""
    count, environment = os.environ.get("SLASHCLUST_MUTATIONS"), dict(os.environ)
    if count:
        environment |= {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, "-m", "tests.storage.fuzz", count or "1500"]
    run = subprocess.run(command, cwd=Path(__file__).parents[2], env=environment, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout[-4000:] + run.stderr[-4000:]
