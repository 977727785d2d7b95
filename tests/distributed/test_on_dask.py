"""The results, on Dask's local scheduler. `test_cluster.py` has the same on worker processes."""

import subprocess
import sys

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pytest
from sklearn.datasets import load_digits, make_blobs
from sklearn.metrics import adjusted_rand_score as ari

import slashclust as sc
from slashclust.auto import links, measure, pipeline
from slashclust.auto.drift import compare
from slashclust.auto.whitening import Projection
from slashclust.distributed import ranges
from slashclust.distributed.chunks import open_chunks
from slashclust.distributed.merge import merge_lists
from slashclust.distributed.partition import DaskDataset, read_weights
from slashclust.distributed.parts import each, exchange, joined, listed, outbox
from slashclust.neighbors import Neighbors
from slashclust.partitioned import MemoryDataset
from slashclust.partitioned.graphs import contract_parts, own_links_only


def fit(X, chunks=1000, sample_weight=None, **options):
    return sc.AutoCluster(**options).fit(da.from_array(X, chunks=(chunks, -1)), sample_weight=sample_weight)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("copies", [1, 3])
def test_one_range_gives_the_in_memory_fit(metric, copies):
    X = np.tile(load_digits().data, (copies, 1))
    X = (X + np.random.default_rng(0).integers(5, size=X.shape)).astype(np.float32)
    local, spread = sc.AutoCluster(metric).fit(X), fit(X, 400, metric=metric)
    assert np.array_equal(spread.labels_.compute(), local.labels_)
    assert np.allclose(spread.probabilities_, local.probabilities_)
    assert np.allclose(spread.outlier_scores_[local.labels_ >= 0], local.outlier_scores_[local.labels_ >= 0])


def test_ranges_together_hold_the_in_memory_graph(small_ranges, monkeypatch):
    monkeypatch.setattr(ranges, "_NEARLY_AS_NEAR", 1e9)  # so that no neighbour is missed
    rng = np.random.default_rng(0)
    X, masses = rng.random((4000, 3)), rng.integers(1, 4, 4000).astype(float)
    monkeypatch.setattr("slashclust.distributed.partition._VISITS", 8)

    def whole_graph(data, input_rows):
        rows, found = data.search(links.candidate_count)
        linked = rows.map(links.link_rows, links.rank_candidates(rows, found)[1])
        graphs = rows.map(lambda part, pair: own_links_only(pair[1], part.own), rows.parts, linked)
        return rows.count, contract_parts(rows, graphs, rows.map(input_rows(rows), rows.parts), len(X))

    chunks = open_chunks(da.from_array(X, chunks=(900, -1)))
    count, spread = whole_graph(
        DaskDataset.of(chunks, read_weights(chunks, masses), "euclidean", 0), lambda _: lambda part: part.ids
    )
    _, graph = whole_graph(MemoryDataset(X, masses, "euclidean", 0), lambda rows: lambda _: rows.inverse.argsort())
    assert count > 2
    assert abs(spread.matrix() - graph.matrix()).sum() < 0.001 * graph.weights.sum()


def test_merged_rows_take_the_values_of_their_representatives(blobs, small_ranges):
    chunks = open_chunks(da.from_array(blobs[0], chunks=700))
    rows, _ = DaskDataset.of(chunks, None, "euclidean", 0).search(lambda _: 5)
    pairs = rows.map(lambda part: np.arange(part.own) // 2 * 2, rows.parts)
    ids, firsts = joined(
        rows.gather(rows.map(lambda part, to: (part.ids[: part.own], part.ids[to]), rows.parts, pairs))
    )
    fewer, _ = rows.merged(pairs).search(lambda _: 5)
    own = fewer.map(lambda part: (part.ids[: part.own], part.masses[: part.own]), fewer.parts)
    representatives, masses = joined(fewer.to_input(own, (np.array([-1]), np.zeros(1))).gather())
    assert np.array_equal(representatives[ids], firsts) and np.array_equal(masses[ids], np.bincount(firsts)[firsts])
    assert np.array_equal(rows.vectors(ids[:9]), blobs[0][ids[:9]])


def test_a_projection_is_kept_for_new_rows(blobs, small_ranges, monkeypatch, tmp_path):
    X, y = np.c_[blobs[0], np.random.default_rng(0).normal(0, 99, (len(blobs[0]), 5))], blobs[1]
    projection = Projection(np.zeros(25), np.eye(25)[:, :20].copy())
    monkeypatch.setattr(pipeline, "fit_projection", lambda data: None if data.sample(9) is None else projection)
    for model in fit(X), sc.AutoCluster().fit(X):
        model.save(tmp_path / "model")
        loaded = sc.load(tmp_path / "model")
        assert ari(y, model.labels_) > 0.99 and ari(y, loaded.predict(X)) > 0.95
        assert ari(y, loaded.partial_fit(X + 0.1).labels_) > 0.95


def test_parts_that_shrink_to_fit_the_workers_are_reported(blobs):
    with dask.config.set({"slashclust.memory-share": 0.01}), pytest.warns(UserWarning, match="made smaller"):
        fit(blobs[0])


def test_a_cluster_is_not_cut_at_the_borders_of_ranges(small_ranges):
    X, y = make_blobs(6000, centers=[[0, 0], [12, 0]], random_state=0)
    assert ari(y, fit(X).complete_labels_) > 0.99


def test_order_chunks_type_and_scale_change_nothing(blobs, small_ranges):
    X, y = blobs
    labels, order = fit(X).labels_.compute(), np.argsort(y, kind="stable")
    assert ari(y, labels) > 0.99 and (labels[y < 0] == -1).all()
    sizes = (0, 7, 0, 3000, 1, len(X) - 3008, 0)
    other = sc.AutoCluster().fit(da.from_array(X[order].astype(float) * 2.0**70, chunks=(sizes, 7))).labels_
    assert other.chunks == (sizes,)
    assert np.array_equal(other.compute(), labels[order])


def test_every_attribute_covers_every_row_and_can_be_cut_again(blobs, small_ranges):
    X, y = blobs
    model = fit(X)
    names = "labels_", "complete_labels_", "probabilities_", "outlier_scores_", "leaf_labels_"
    labels, complete, sureness, scores, leaves = dask.compute(*(getattr(model, name) for name in names))
    assert model.n_clusters_ == 6 and (np.diff(np.bincount(labels + 1)[1:]) <= 0).all()
    assert complete.min() == 0 and np.array_equal(complete[labels >= 0], labels[labels >= 0])
    assert np.array_equal(sureness == 0, labels < 0) and np.median(scores[y < 0]) > scores[y >= 0].max()
    assert leaves.max() == len(model.linkage_) and np.array_equal(model.layers_[model.layer_].compute(), labels)
    assert all((labels[rows] == label).all() and len(rows) for label, rows in enumerate(model.exemplars_))
    assert np.array_equal(np.unique(model.recut(n_clusters=3).labels_.compute()), [-1, 0, 1, 2])
    assert isinstance(model.fit(X[:200]).labels_, np.ndarray) and len(model.recut().labels_) == 200


def test_the_model_is_a_sample_that_saves_and_labels_new_rows(tmp_path):
    X, _ = make_blobs(9000, centers=[[0, 0], [12, 0]], random_state=0)
    X = np.vstack([X, 0.02 * X[:30] + 25])
    with dask.config.set({"slashclust.range-rows": 1500}):
        model = fit(X)
    assert len(model.result_.masses) < len(X) / 2 and model.result_.masses.sum() == pytest.approx(len(X), rel=0.1)
    model.save(tmp_path / "moons.model")
    loaded, new = sc.load(tmp_path / "moons.model"), np.vstack([X + 1e-3, [[90, -90]]])
    labels = loaded.predict(new)
    fitted = model.labels_.compute()
    assert (labels[:-1] == fitted).mean() > 0.93 and set(labels) == {-1, *fitted} and labels[-1] == -1
    assert np.array_equal(model.predict(da.from_array(new, chunks=2000)).compute(), labels)
    assert isinstance(model.labels_, da.Array)
    assert (loaded.partial_fit(new[:500]).labels_ == labels[:500]).mean() > 0.9


def test_the_contracted_graph_is_bounded(blobs, small_ranges, monkeypatch):
    sizes, find_levels = [], measure.find_levels
    monkeypatch.setattr(measure, "find_levels", lambda graph: sizes.append(len(graph)) or find_levels(graph))
    fit(blobs[0])
    with dask.config.set({"slashclust.graph-nodes": 60}):
        assert ari(blobs[1], fit(blobs[0]).labels_) > 0.99
    assert sizes[1] <= 60 < sizes[0]


def test_copies_share_a_label_and_weights_count_as_copies(blobs, small_ranges):
    X, y = blobs
    counts = np.where(np.arange(len(X)) == np.flatnonzero(y < 0)[0], 9000, np.arange(len(X)) % 3)
    rows = np.random.default_rng(0).permutation(np.repeat(np.arange(len(X)), counts))
    repeated = fit(X[rows], 2000).labels_.compute()
    assert len(np.unique(np.c_[rows, repeated], axis=0)) == np.count_nonzero(counts)
    assert (repeated == 0).sum() >= 9000
    weighted = fit(X, sample_weight=da.from_array(counts, chunks=700)).labels_.compute()
    assert ari(weighted[rows], repeated) > 0.999
    assert ari(y[counts == 0], weighted[counts == 0]) > 0.97


@pytest.mark.parametrize("metric", ["cosine", "jaccard"])
def test_rows_without_a_direction_are_outliers(blobs, small_ranges, metric):
    X, y = blobs[0].copy(), blobs[1]
    if metric == "jaccard":
        rng = np.random.default_rng(0)
        X = (rng.random((7, 80)) < 0.4)[y] ^ (rng.random((len(X), 80)) < 0.08)
    X[::100] = 0
    model = fit(X, metric=metric)
    labels = model.complete_labels_.compute()
    assert (labels[::100] == -1).all() and (model.labels_[::100] == -1).all()
    assert ari(labels, sc.AutoCluster(metric).fit(X).complete_labels_) > 0.9 and ari(y, labels) > 0.8


@pytest.mark.parametrize(
    "X", [np.ones((1, 3)), np.ones((50, 3)), np.arange(2.0)[:, None], np.eye(12) + np.arange(12) // 6]
)
def test_tiny_inputs_are_as_in_memory(X):
    assert np.array_equal(fit(X, 5).labels_.compute(), sc.AutoCluster().fit(X).labels_)


def test_scatter_around_the_clusters_is_left_out(small_ranges):
    X, y = make_blobs(3000, n_features=30, centers=5, cluster_std=0.5, random_state=0)
    X, y = np.vstack([X, np.random.default_rng(0).uniform(-12, 12, (600, 30))]), np.append(y, [-1] * 600)
    model = fit(X)
    labels = model.labels_.compute()
    assert (labels[y < 0] == -1).mean() > 0.95 and ari(y, labels) > 0.97 and model.complete_labels_.min() == 0


def test_unknown_chunk_sizes_are_worked_out(blobs):
    X, y = da.from_array(blobs[0], chunks=1000), da.from_array(blobs[1], chunks=1000)
    assert ari(blobs[1][blobs[1] > 1], sc.AutoCluster().fit_predict(X[y > 1])) > 0.99


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_knn_graph_against_the_exact_one(blobs, small_ranges, metric):
    X = np.vstack([blobs[0], blobs[0][:1].repeat(40, axis=0), np.zeros((2, 20), np.float32)])
    found = sc.knn_graph(da.from_array(X, chunks=700), 10, metric)
    assert found.indices.chunks[0][0] == 700
    (indices, distances), exact = dask.compute(*found), sc.knn_graph(X, 10, metric, exact=True)
    assert (indices.dtype, distances.dtype) == (exact.indices.dtype, exact.distances.dtype)
    assert (distances <= exact.distances[:, -1:] * 1.0001).mean() > 0.98
    assert (np.diff(distances) >= 0).all() and (indices != np.arange(len(X))[:, None]).all()
    listed = indices[:, 0] >= 0
    assert np.array_equal(listed, exact.indices[:, 0] >= 0) and np.diff(np.sort(indices[listed])).all()
    if metric == "euclidean":
        assert np.allclose(distances, np.linalg.norm(X[indices] - X[:, None], axis=2), atol=1e-4)


def test_merged_lists_are_the_nearest_of_both():
    rng = np.random.default_rng(0)
    for _ in range(50):
        lengths = np.append(rng.random(12), np.inf).astype(np.float32)
        lists = [sorted(rng.choice(12, rng.integers(7), replace=False), key=lengths.take) for _ in range(2)]
        held, offered = (np.array([[*rows, *[-1] * 6][:6]], np.int32) for rows in lists)
        found = Neighbors(held, lengths[held])
        merge_lists(found, np.zeros(1, int), Neighbors(offered, lengths[offered]))
        assert held[0].tolist() == [*sorted({*lists[0], *lists[1]}, key=lengths.take), *[-1] * 6][:6]
        assert np.array_equal(found.distances, lengths[held])


def test_messages_arrive_in_the_order_of_their_senders():
    outboxes = each(lambda sender: outbox((to, sender) for to in (3, 0) if sender != 1), listed(range(4)))
    assert each(list, exchange(outboxes, 5)).gather() == [[0, 2, 3], [], [], [0, 2, 3], []]


def test_the_first_bad_value_is_named(blobs, small_ranges):
    X = blobs[0].copy()
    X[2345, 3], X[3500, 0] = np.nan, np.inf
    with pytest.raises(sc.InputError, match="NaN at row 2345, column 3"):
        fit(X, 500)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda X: sc.SLASH().fit(X), "only AutoCluster"),
        (lambda X: sc.SNN().fit(X), "only AutoCluster"),
        (lambda X: sc.JarvisPatrick().fit(X), "only AutoCluster"),
        (lambda X: sc.assess(X), "only AutoCluster"),
        (lambda X: sc.AutoCluster().partial_fit(X), "only AutoCluster"),
        (lambda X: sc.hilbert.argsort(X), "only AutoCluster"),
        (lambda X: sc.knn_graph(X, exact=True), "exact=True cannot run on Dask"),
        (lambda X: sc.AutoCluster("precomputed").fit(X), "precomputed"),
        (lambda X: sc.AutoCluster().fit(dd.from_dask_array(X)), "to_dask_array"),
        (lambda X: sc.AutoCluster().fit(X[:, 0]), "rows and columns"),
        (lambda X: sc.AutoCluster().fit(X, sample_weight=da.ones(3)), "one value for each"),
        (lambda X: sc.AutoCluster().fit(X, sample_weight=-da.ones(9)), "not negative"),
    ],
)
def test_what_cannot_run_is_refused_unread(call, message):
    def unread(block):
        raise AssertionError("the data were read")

    with pytest.raises(sc.InputError, match=message):
        call(da.ones((9, 9)).map_blocks(unread, meta=np.empty((0, 0))))


def test_without_the_extra_the_install_command_is_given():
    code = "import sys, dask.array, slashclust; sys.modules['distributed'] = None; "
    code += "slashclust.knn_graph(dask.array.ones((9, 2)))"
    errors = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    assert 'pip install ".[dask]"' in errors.splitlines()[-1]


def test_steering_works_on_dask(blobs, small_ranges):
    X, y = blobs
    model = fit(X[y < 5]).recut(examples={int(np.argmax(y[y < 5] == kind)): "both" for kind in (2, 3)})
    labels = model.labels_.compute()
    assert ari(np.where(y == 3, 2, y)[y < 5], labels) > 0.99 and model.names_[2] == "both"
    assert np.allclose(model.result_.sizes, np.bincount(labels + 1)) and model.stability_[0] > 0.9
    frame = compare(model, da.from_array(X, chunks=1000))
    assert frame.filter("is_new")["rows_now"].to_list() == [60]
