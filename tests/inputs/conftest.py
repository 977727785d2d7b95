"""Inputs that break other clusterers, put to every method."""

import warnings

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

import slashclust as sc
from slashclust.cli import main
from slashclust.cli.settings import METHODS
from slashclust.slash import NoGapWarning


@pytest.fixture(autouse=True)
def strict_warnings():
    """Data without a gap are routine here, but no arithmetic may overflow or divide by zero."""
    with warnings.catch_warnings():
        warnings.simplefilter("error", RuntimeWarning)
        warnings.simplefilter("ignore", NoGapWarning)
        yield


@pytest.fixture(params=METHODS)
def method(request):
    """A method's name in the command."""
    return request.param


@pytest.fixture
def estimator(method):
    return getattr(sc, METHODS[method])


@pytest.fixture(params=[*METHODS, "knn_graph", *(f"command {name}" for name in METHODS)])
def cluster(request, tmp_path, capsys):
    """A function from rows to labels, for each way in. The labels of `knn_graph` are its graph's pieces."""

    def in_python(X, **options):
        return getattr(sc, METHODS[request.param])(**options).fit_predict(X)

    def by_graph(X, **options):
        indices, distances = sc.knn_graph(X, **options)
        assert np.isfinite(distances).all()
        rows, ranks = np.nonzero(indices >= 0)
        graph = sp.coo_array((np.ones(len(rows)), (rows, indices[rows, ranks])), (len(indices),) * 2)
        return np.where((indices < 0).any(axis=1), -1, connected_components(graph, directed=False)[1])

    def by_command(X, metric="auto"):
        path, output = tmp_path / ("in.npz" if sp.issparse(X) else "in.npy"), tmp_path / "out.npy"
        (sp.save_npz if sp.issparse(X) else np.save)(path, X)
        with pytest.raises(SystemExit) as ended:
            main(["cluster", str(path), "-o", str(output), "--method", request.param.split()[1], "--metric", metric])
        if ended.value.code:
            raise sc.InputError(capsys.readouterr().err)
        return np.load(output)

    function = {"knn_graph": by_graph, "command": by_command}.get(request.param.split()[0], in_python)
    function.method = request.param.split()[-1]
    return function


@pytest.fixture(params=[*METHODS, "knn_graph"])
def result(request):
    """A function from rows to an array that must never vary: labels, or neighbours.

    Given the `order` in which the rows were taken from some others, it answers for those.
    """

    def run(X, order=None, **options):
        if request.param == "knn_graph":
            found = sc.knn_graph(X, **options).indices
            found = found if order is None else np.append(order, -1)[found]
        else:
            found = getattr(sc, METHODS[request.param])(**options).fit_predict(X)
        return found if order is None else found[np.argsort(order)]

    run.method = request.param
    return run
