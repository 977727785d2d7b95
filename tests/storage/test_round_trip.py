import pickle
import subprocess
import sys
from dataclasses import replace
from fractions import Fraction

import numpy as np
import polars as pl
import pytest
import scipy.sparse as sp
from sklearn.exceptions import NotFittedError

import slashclust as sc
from slashclust.core.stored import RECORD_NAMES
from slashclust.storage.trees import stored_fields
from slashclust.tables.coordinates.embedded import Embedded

from .specimens import NAMES, NEW, data, fit

pytestmark = pytest.mark.filterwarnings("ignore::slashclust.slash.NoGapWarning")
METHODS = (sc.AutoCluster, sc.SLASH, sc.SNN, sc.JarvisPatrick)


def public_state(model):
    names = [name for name in dir(model) if name.endswith("_") and not name.startswith("_") and hasattr(model, name)]
    return model.get_params() | {name: getattr(model, name) for name in names}


def assert_same(first, second, place="model"):
    """Equal down to types and layouts, either of which could change a result's rounding."""
    assert type(first) is type(second) or (type(second) is float and isinstance(first, int | float)), place
    if isinstance(first, np.ndarray):
        np.testing.assert_array_equal(first, second, strict=True, err_msg=place)
        assert first.ndim == 1 or first.flags.f_contiguous <= second.flags.f_contiguous, place
    elif isinstance(first, np.random.RandomState):
        assert_same(first.get_state(), second.get_state(), place)
    elif isinstance(first, dict):
        assert first.keys() == second.keys(), place
        for key in first:
            assert_same(first[key], second[key], f"{place}.{key}")
    elif isinstance(first, list | tuple):
        for pair in zip(first, second, strict=True):
            assert_same(*pair, place)
    elif type(first) in RECORD_NAMES:
        for field in stored_fields(type(first)):
            assert_same(getattr(first, field), getattr(second, field), f"{place}.{field}")
    elif isinstance(first, METHODS):
        assert_same(public_state(first), public_state(second), place)
    elif hasattr(first, "__dict__"):
        assert_same(vars(first), vars(second), place)
    else:
        assert first == second, place


@pytest.fixture
def reloaded(tmp_path):
    def save_and_load(model):
        model.save(tmp_path / "model")
        return sc.load(tmp_path / "model")

    return save_and_load


@pytest.mark.parametrize("name", NAMES)
def test_a_loaded_or_unpickled_model_is_whole(name, reloaded):
    model, rows = fit(name)
    copies = reloaded(model), pickle.loads(pickle.dumps(model))
    for copy in copies:
        assert_same(model, copy)
        if hasattr(model, "predict"):
            assert_same(model.predict(rows), copy.predict(rows))

    steps = [lambda each: each.recut(n_clusters=2), lambda each: each.recut(layer=0)] * hasattr(model, "recut")
    if hasattr(model, "partial_fit") and model.metric != "precomputed":
        steps += [lambda each: each.partial_fit(rows[-NEW:-9]), lambda each: each.partial_fit(rows[-9:])]
    for step in steps:
        step(model)
        for copy in copies:
            assert_same(model, step(copy))
        assert_same(model, reloaded(model))


AWKWARD = {
    "one row": np.array([[1.0, 2.0]]),
    "two rows": np.array([[1.0], [2.0]]),
    "equal rows": np.ones((30, 3)),
    "sparse zeros": sp.csr_array((12, 5)),
    "no members": np.zeros((12, 5), bool),
    "mostly copies": np.r_[np.zeros((200, 4)), data("floats")],
    "tiny": data("floats") * 1e-310,
    "huge": data("floats") * 1e300,
    "one wild row": np.r_[data("floats"), np.full((1, 4), 1e200)],
    "fill values": np.r_[data("floats"), np.full((9, 4), 9.97e36)],
    "float32": data("floats").astype(np.float32),
    "hashed features": sp.csr_array((np.ones(40), np.arange(40) % 7 * 2**36, np.arange(41)), (40, 2**40)),
    "numbers in one unit": pl.DataFrame(data("floats")),
    "many levels": pl.DataFrame({"x": np.arange(300.0) / 7, "town": [f"town{row % 70}" for row in range(300)]}),
}


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("name", AWKWARD)
def test_whatever_can_be_fitted_can_be_saved(method, name, reloaded):
    try:
        model = method().fit(AWKWARD[name])
    except sc.InputError as error:
        assert "no row can be clustered" in str(error)
    else:
        assert_same(model, reloaded(model))


@pytest.mark.parametrize("method", METHODS)
def test_dense_zeros_under_cosine(method, reloaded):
    X = np.zeros((9, 3))
    X[0] = method is sc.AutoCluster
    model = method(metric="cosine").fit(X)
    assert_same(model, reloaded(model))


@pytest.mark.parametrize("unit", [1e-12, 1, 1e12])
def test_weights(unit, reloaded):
    model = sc.AutoCluster().fit(data("floats"), sample_weight=unit * (np.arange(75) % 4) ** 8)
    assert_same(model, reloaded(model))


@pytest.mark.parametrize(
    "model",
    [
        sc.SLASH(linkage_distance=np.inf, unmergeable_size=0.1, random_state=None, n_jobs=-1),
        sc.SLASH(linkage_distance=0, density_split=False),
        sc.SNN(12, eps=100.5, weighted=True, density="strength"),
        sc.SNN(20, 7, 16, metric="correlation"),
        sc.JarvisPatrick(500, 12),
        sc.AutoCluster(n_clusters=40, min_cluster_size=1),
    ],
    ids=str,
)
def test_parameters(model, reloaded):
    assert_same(model.fit(data("floats")), reloaded(model))


def test_numpy_parameters_become_plain_and_candidates_are_left_out(reloaded):
    X = data("floats")
    model = sc.SNN(np.int64(10), np.float32(4), candidates=sc.knn_graph(X, 20).indices).fit(X)
    loaded = reloaded(model)
    assert (loaded.n_neighbors, loaded.eps, loaded.candidates) == (10, 4, None)
    assert_same(model.predict(X + 0.1), loaded.predict(X + 0.1))


def test_a_language_model_is_stored_by_name(reloaded):
    model, _ = fit("auto-text")
    coordinates = replace(model.columns_.coordinates, encoders=(Embedded(("note",), "some/model"),))
    columns = replace(model.columns_, coordinates=coordinates)
    model._expect(replace(model.schema_, columns=columns))
    assert_same(model, reloaded(model))


def test_a_new_process_predicts_the_same(tmp_path):
    model, rows = fit("auto-floats")
    model.save(tmp_path / "model")
    np.save(tmp_path / "rows.npy", rows)
    code = "import sys, numpy, slashclust; print(slashclust.load('model').predict(numpy.load('rows.npy')).tolist())"
    code += "; assert 'polars' not in sys.modules"
    run = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert run.stdout.strip() == str(model.predict(rows).tolist())


def test_what_cannot_be_saved_leaves_the_old_file(tmp_path):
    class Custom(sc.SNN):
        pass

    path = tmp_path / "model"
    path.write_text("old")
    with pytest.raises(NotFittedError):
        sc.SNN().save(path)
    with pytest.raises(sc.InputError, match="not a Custom"):
        Custom().fit(data("floats")).save(path)
    with pytest.raises(sc.InputError, match="eps is of type Fraction"):
        sc.SNN().fit(data("floats")).set_params(eps=Fraction(7, 2)).save(path)
    assert path.read_text() == "old"


@pytest.mark.parametrize("failure", [OSError(28, "No space left on device"), KeyboardInterrupt()])
def test_a_failed_write_leaves_the_old_file(failure, tmp_path, monkeypatch):
    def write_half(file, *_):
        file.write(b"half")
        raise failure

    model, path = fit("jarvis-floats")[0], tmp_path / "model"
    model.save(path)
    monkeypatch.setattr("slashclust.storage.container.write", write_half)
    with pytest.raises(type(failure)):
        model.save(path)
    assert list(tmp_path.iterdir()) == [path]
    assert_same(model, sc.load(path))
