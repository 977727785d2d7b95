import numpy as np
import polars as pl
import pytest
import scipy.sparse as sp
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import pdist, squareform
from sklearn.datasets import load_digits, make_blobs
from sklearn.metrics import adjusted_rand_score

import slashclust as sc
from slashclust.duplicates import near_duplicates
from slashclust.duplicates.linkage import Pairs, join


def apart(groups):
    """Each row labelled -1 as a group of its own."""
    return np.where(groups < 0, groups.max() + 1 + np.arange(len(groups)), groups)


def f1(truth, groups):
    return sc.metrics.bcubed(truth, apart(groups)).f1


def with_copies(count, rng):
    return np.r_[np.arange(count), rng.integers(count // 10, size=count // 4)]


def words(count, rng):
    return ["".join(rng.choice(list("aeioubcdgklmnprst"), rng.integers(5, 9))) for _ in range(count)]


def mistyped(text, rng):
    place = rng.integers(len(text))
    return text[:place] + text[place + 1 :]


@pytest.mark.parametrize("width", [2, 20, 200])
def test_planted_copies_are_found_and_nothing_else(width):
    rng = np.random.default_rng(width)
    X, truth = make_blobs(800, n_features=width, centers=4, random_state=0)[0], with_copies(800, rng)
    assert (near_duplicates(X) == -1).all()
    X = X[truth] + rng.normal(size=(len(truth), width)) * (1e-4 if width == 2 else 0.1)
    groups = near_duplicates(X)
    assert f1(truth, groups) > 0.995
    assert (np.diff(np.bincount(groups[groups >= 0])) <= 0).all()
    order = rng.permutation(len(X))
    np.testing.assert_array_equal(near_duplicates(X[order], n_jobs=1), groups[order])


def test_classes_are_not_copies():
    assert (near_duplicates(load_digits().data[:600]) == -1).all()


@pytest.mark.parametrize("max_distance", [None, 0.01])
def test_heaps_larger_than_a_list(max_distance):
    rng = np.random.default_rng(0)
    truth = np.r_[np.zeros(300, int), np.ones(200, int), np.arange(2, 200)]
    X = rng.normal(size=(200, 8))[truth] + 1e-3 * rng.normal(size=(len(truth), 8))
    np.testing.assert_array_equal(near_duplicates(X, max_distance), np.where(truth < 2, truth, -1))


@pytest.mark.parametrize("max_distance", [0.3, 2.5])
def test_no_two_rows_of_a_group_are_farther_than_the_limit(max_distance):
    X = np.random.default_rng(0).normal(size=(400, 2))
    groups = apart(near_duplicates(X, max_distance))
    assert squareform(pdist(X))[groups[:, None] == groups].max() <= max_distance * 1.0001
    assert len(set(groups)) <= 1.5 * fcluster(linkage(X, "complete"), max_distance, "distance").max()


def test_joining_is_average_linkage():
    distances = pdist(np.random.default_rng(0).normal(size=(60, 3)))
    groups = join(Pairs(*np.triu_indices(60, 1), 10 - distances), 60, 10 - 1.5)
    assert adjusted_rand_score(groups, fcluster(linkage(distances, "average"), 1.5, "distance")) == 1


def test_fingerprints():
    rng = np.random.default_rng(0)
    truth = with_copies(300, rng)
    bits = (rng.random((300, 512)) < 0.1)[truth] ^ (rng.random((len(truth), 512)) < 0.004)
    assert f1(truth, near_duplicates(bits)) == f1(truth, near_duplicates(sp.csr_array(bits))) == 1


def test_mistyped_texts():
    rng = np.random.default_rng(0)
    truth, vocabulary = with_copies(400, rng), words(500, rng)
    texts = [" ".join(rng.choice(vocabulary, 5)) for _ in range(400)]
    groups = near_duplicates([*(mistyped(texts[n], rng) for n in truth), None, ""])
    assert f1(truth, groups[:-2]) > 0.99
    assert groups[-2:].tolist() == [-1, -1]


def test_records_are_told_by_their_names_and_not_their_ids():
    rng = np.random.default_rng(0)
    truth = with_copies(200, rng)
    names = [f"{first} {last}" for first, last in zip(words(200, rng), words(200, rng), strict=True)]
    frame = pl.DataFrame(
        {
            "id": [f"R{n:05}" for n in range(len(truth))],
            "name": [mistyped(names[n], rng) for n in truth],
            "age": rng.integers(18, 80, 200)[truth],
            "city": rng.choice(["Leeds", "York", "Hull"], 200)[truth],
        }
    )
    assert f1(truth, near_duplicates(frame)) > 0.98


@pytest.mark.parametrize(
    ("X", "expected"),
    [
        ([[1.0, 2.0]], [-1]),
        ([[1.0, 2.0]] * 3, [0, 0, 0]),
        ([[1.0, 2.0], [5.0, 1.0]], [-1, -1]),
        ([[0, 0], [5, 1], [9, 7], [5, 1.0001], [2, 8]], [-1, 0, -1, 0, -1]),
        (["Acme Trading Ltd", "Blue Lagoon Cafe", "ACME trading, ltd.", "Acme Tradng Ltd"], [0, -1, 0, 0]),
        (["北京大学第三医院", "上海交通大学", "北京大学第三医院门诊"], [0, -1, 0]),
    ],
)
def test_a_handful_of_rows(X, expected):
    assert near_duplicates(X).tolist() == expected


def test_names_in_a_tiny_table():
    names = ["John Smith", "Jon Smith", "Mary Brown", "Acme Ltd", "Wei Zhang", "Olga Petrova"]
    frame = pl.DataFrame({"name": names, "city": ["Leeds", "Leeds", "York", "Hull", "York", "Leeds"]})
    assert near_duplicates(frame).tolist() == [0, 0, -1, -1, -1, -1]


def test_questions_on_one_subject_are_seldom_copies(shared):
    texts = pl.read_csv(shared / "data" / "banking77.csv.gz")["text"]
    groups = dict(zip(texts, apart(found := near_duplicates(texts)), strict=True))
    assert (found >= 0).mean() < 0.05
    assert groups["Has my top up gone through?"] == groups["Has my top-up gone through?"]
    assert groups["My card was rejected"] != groups["My top-up was rejected"]
    assert len({groups[f"How much does it cost to top up by {means}?"] for means in ("card", "transfer")}) == 2


def test_places_in_kilometres():
    places = [[-17.0, 179.999], [-17.0, -179.999], [-17.0, 179.9]]
    assert near_duplicates(places, 0.5, metric="haversine").tolist() == [0, 0, -1]


@pytest.mark.parametrize("max_distance", [-1, np.nan, "near"])
def test_a_bad_limit(max_distance):
    with pytest.raises(sc.InputError, match="max_distance"):
        near_duplicates([[0.0], [1.0]], max_distance)
