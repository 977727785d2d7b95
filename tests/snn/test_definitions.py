"""The methods against R's dbscan package, and against their definitions by brute force."""

import re
from pathlib import Path

import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist
from sklearn.neighbors import kneighbors_graph

from slashclust import SNN, JarvisPatrick


def assert_same_clusters(found, expected):
    np.testing.assert_array_equal(found < 0, expected < 0)
    assert len(set(zip(found, expected, strict=True))) == len(set(found)) == len(set(expected))


def check_against_r(folder, name, form):
    X = np.loadtxt(folder / f"{name}.csv", delimiter=",")
    table = np.genfromtxt(folder / f"{name}_labels.csv", delimiter=",", names=True, dtype=int)
    assert len(table.dtype.names) == 9
    metric = "euclidean" if form == "rows" else "precomputed"
    if form != "rows":
        X = cdist(X, X) if form == "matrix" else kneighbors_graph(X, 31, mode="distance", include_self=True)
    for column in table.dtype.names:
        settings, expected = map(int, re.findall(r"\d+", column)), table[column] - 1
        if column.startswith("jp"):
            assert_same_clusters(JarvisPatrick(*settings, metric=metric).fit_predict(X), expected)
        elif column.endswith("core"):
            model = SNN(*settings, metric=metric).fit(X)
            core = np.isin(np.arange(len(expected)), model.core_sample_indices_)
            assert_same_clusters(np.where(core, model.labels_, -1), expected)
        else:  # R gives a border row to the first cluster that reaches it, and we to the strongest
            np.testing.assert_array_equal(SNN(*settings, metric=metric).fit_predict(X) < 0, expected < 0)


@pytest.mark.parametrize("form", ["rows", "matrix", "graph"])
def test_mixture_matches_r(form):
    check_against_r(Path(__file__).parent / "data", "mixture", form)


@pytest.mark.parametrize("form", ["rows", "graph"])
def test_ds3_matches_r(shared, form):
    check_against_r(shared / "oracle", "ds3", form)


def brute_force_links(X, k, weighted):
    """Strengths, with -1 for no link, and the distances."""
    distances = cdist(X, X)
    np.fill_diagonal(distances, np.inf)
    weights = np.maximum(k - np.argsort(np.argsort(distances, kind="stable")), 0)
    listed = (weights > 0).astype(int)
    return np.where(listed * listed.T, weights @ weights.T if weighted else listed @ listed.T + 1, -1), distances


POINTS = np.random.default_rng(0).normal(size=(300, 3)) + 3 * (np.arange(300) % 3)[:, None]


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("density", ["strong_links", "links", "strength"])
@pytest.mark.parametrize("given", [False, True])
def test_snn_follows_its_definition(weighted, density, given):
    strengths, distances = brute_force_links(POINTS, 12, weighted)
    model = SNN(12, weighted=weighted, density=density).fit(POINTS)
    if given:
        stricter = {"eps": model.eps_ * 1.5, "noise_threshold": model.core_threshold_ * 0.6}
        model.set_params(core_threshold=model.core_threshold_ + 1, **stricter).fit(POINTS)
        assert model.eps_ == stricter["eps"]
    strong = strengths >= model.eps_
    values = {"strong_links": strong, "links": strengths >= 0, "strength": np.maximum(strengths, 0)}[density].sum(1)
    core = values >= model.core_threshold_
    expected = np.where(core, connected_components(strong & core & core[:, None])[1], -1)
    for row in np.flatnonzero(~core & (values >= model.noise_threshold_) & (strong & core).any(axis=1)):
        expected[row] = expected[np.lexsort((distances[row], -strengths[row], ~core))[0]]
    np.testing.assert_array_equal(model.densities_, values)
    np.testing.assert_array_equal(model.core_sample_indices_, np.flatnonzero(core))
    assert_same_clusters(model.labels_, expected)
    nearest = np.where(expected >= 0, distances, np.inf).argmin(axis=1)
    np.testing.assert_array_equal(
        model.complete_labels_, np.where(expected >= 0, model.labels_, model.labels_[nearest])
    )
    assert (np.diff(np.bincount(model.labels_ + 1)[1:]) <= 0).all()


def test_weighted_jarvis_patrick_follows_its_definition():
    expected = connected_components(brute_force_links(POINTS, 12, True)[0] >= 350)[1]
    assert_same_clusters(JarvisPatrick(12, 350, weighted=True).fit_predict(POINTS), expected)


def test_copies_take_up_places_in_the_lists():
    copies = np.random.default_rng(1).choice([1, 1, 1, 2, 3, 30], len(POINTS))
    X, firsts = np.repeat(POINTS, copies, axis=0), np.cumsum(copies) - copies
    strengths, _ = brute_force_links(X, 12, False)
    np.testing.assert_array_equal(SNN(12, 5, 8).fit(X).densities_[firsts], (strengths >= 5).sum(axis=1)[firsts])
