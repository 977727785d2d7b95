"""What a fitted model does next."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_array_equal

import slashclust as sc
from slashclust.cli import main
from slashclust.storage import container

from .cases import topics, touchy


@pytest.mark.parametrize("estimator", [sc.AutoCluster, sc.SLASH, sc.SNN])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_predict_ignores_the_batch(estimator, form, metric):
    rows = touchy(2300)
    X, new = form(np.vstack([rows[:2000], rows[:90]])), form(np.vstack([rows[2000:], rows[:9] + 0.5, 0 * rows[:1]]))
    model = estimator(metric=metric).fit(X)
    labels, order = model.predict(new), np.random.default_rng(0).permutation(new.shape[0])
    assert set(labels) <= {-1, *model.labels_} and np.mean(labels >= 0) > 0.8
    assert_array_equal(model.predict(new[order]), labels[order])
    assert [model.predict(new[[row]])[0] for row in range(-30, 0)] == labels[-30:].tolist()
    assert_array_equal(model.predict(X[::-1]), model.labels_[::-1])


@pytest.mark.parametrize("method", ["auto", "slash", "snn"])
def test_the_command_predicts_what_it_fitted(method, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("in.npy", X := touchy(600))
    np.save("back.npy", X[::-2])
    for line in (f"cluster in.npy -o out.npy --save model --method {method}", "predict model back.npy -o new.npy"):
        with pytest.raises(SystemExit, match="0"):
            main(line.split())
    assert_array_equal(np.load("new.npy"), np.load("out.npy")[::-2])


def test_a_second_fit_forgets_the_first(estimator):
    X = touchy(400)
    for other in (pd.DataFrame(touchy(900, 5)).add_prefix("x"), sp.csr_array(topics()[0])):
        model = estimator()
        getattr(model, "partial_fit", model.fit)(other)
        fresh = vars(estimator().fit(X))
        held = {name: value for name, value in vars(model.fit(X)).items() if value is not None}
        assert held.keys() == {name for name, value in fresh.items() if value is not None}
        for name, value in held.items():
            assert pickle.dumps(value) == pickle.dumps(fresh[name]), name


def test_a_bad_model_file_is_named_for_what_it_is(estimator, tmp_path, capsys):
    path = tmp_path / "model"
    model = estimator().fit(touchy(200))
    model.save(path)
    whole = path.read_bytes()
    with path.open("wb") as file:
        container.write(file, 99, {})
    contents = {"newer": path.read_bytes(), "truncated": whole[:-9], "not a slashclust model": pickle.dumps(model)}
    for message, content in contents.items():
        path.write_bytes(content)
        with pytest.raises(sc.InputError, match=message):
            sc.load(path)
        with pytest.raises(SystemExit, match="1"):
            main(["predict", str(path), "rows.npy"])
        assert message in capsys.readouterr().err
