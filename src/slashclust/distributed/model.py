"""Fitting an `AutoCluster` to a Dask array, and labelling one with it."""

import copy
import operator
from dataclasses import dataclass, replace
from typing import Any

import dask.array as da
import numpy as np
from sklearn.utils.validation import check_is_fitted

from slashclust.auto import AutoCluster, placement
from slashclust.auto.links import CANDIDATES, candidate_count, survey
from slashclust.auto.model import check_sizes, cut_tree
from slashclust.auto.outliers import fences
from slashclust.auto.structure import VOTERS, Standing, Structure, tie_leaves
from slashclust.auto.tight import SMALL_DATA
from slashclust.core.errors import InputError
from slashclust.core.labels import OUTLIER, relabel
from slashclust.core.progress import announce
from slashclust.core.validate import as_matrix, as_seed, as_weights, is_dask
from slashclust.distributed.chunks import Chunks, as_parts, open_chunks, with_known_chunks
from slashclust.distributed.cut import cut_regions
from slashclust.distributed.parts import Parts, each, joined, keep, listed
from slashclust.distributed.ranges import fit_router
from slashclust.distributed.regions import build_regions
from slashclust.distributed.standing import LeafFacts, Placed, place_rows
from slashclust.neighbors import Space, open_space

_VISITS = 3
_FEW_ROWS = 1000
_BY_ROW = ("complete_labels_", "leaf_labels_", "probabilities_", "outlier_scores_")


@dataclass(frozen=True)
class SpreadRows:
    """The fitted rows that the workers hold. The model itself has only a sample of them."""

    chunks: Chunks
    standings: Parts
    usual_radius: np.ndarray  # by leaf, among all the rows
    sampled: np.ndarray  # the sample's row numbers in the input

    @staticmethod
    def of_sample(model: AutoCluster) -> AutoCluster:
        """A copy that needs no cluster: its attributes cover the sample."""
        local = copy.copy(model)
        local._spread = None
        local._publish()
        return local

    def publish(self, model: AutoCluster) -> None:
        """Replace the attributes that `model` has just set for its sample with Dask arrays for all the rows."""
        cutter = AutoCluster()
        cutter.structure_ = replace(model.structure_, usual_radius=self.usual_radius, rows=_pollsters(0))
        cutter.hierarchy_ = model.hierarchy_
        published = each(_publish_chunk, self.standings, cutter)
        for name in _BY_ROW:
            setattr(model, name, self.chunks.array(each(getattr, published, name), getattr(model, name).dtype))
        layers = each(getattr, published, "layers_")
        model.layers_ = [
            self.chunks.array(each(operator.getitem, layers, depth), np.int32) for depth in range(len(model.layers_))
        ]
        model.labels_ = self.chunks.array(each(AutoCluster._labels, cutter, self.standings), np.int32)
        model.exemplars_ = [self.sampled[rows] for rows in model.exemplars_]


def fit(model: AutoCluster, X: Any, sample_weight: Any) -> SpreadRows:
    """Give `model` the fitted state of a sample of `X`, in the clusters of the whole."""
    check_sizes(model.n_clusters, model.min_cluster_size)
    announce("Sampling rows")
    chunks = open_chunks(X)
    model._read_training_data(chunks.example)
    weights, seed = _read_weights(chunks, sample_weight), as_seed(model.random_state)
    router, sample = fit_router(chunks, weights, model.metric_, seed, CANDIDATES, _VISITS)
    if len(sample.ids) <= (SMALL_DATA if router.count == 1 else _FEW_ROWS) or not router.distinct:
        # The sample is then all the distinct rows, and the model keeps them anyway.
        model._fit(as_matrix(sample.vectors), sample.masses, streaming=False)
        (standings,) = keep(each(_look_up, chunks.matrices(), _shared(model)))
        return SpreadRows(chunks.unread(), standings, model.structure_.usual_radius, sample.ids)
    regions, stand_ins = build_regions(chunks, router, weights)
    leaves, placed = place_rows(chunks, regions, cut_regions(regions), stand_ins, router)
    del regions

    announce("Building the model")
    ids, leaf, is_outlier, masses, unplaced = joined(each(_kept, chunks.starts(), placed).gather())
    space = open_space(chunks.take(ids), model.metric_, seed)
    source = space.rows.source
    centres = space.rows.inverse[np.searchsorted(ids, leaves.centres)]
    model.structure_ = _sample_structure(space, leaves, centres, leaf[source], is_outlier[source])
    model.masses_ = masses[source] * max(1, leaves.masses.sum() / masses.sum())
    model.hierarchy_ = cut_tree(model.structure_, model.masses_, model.n_clusters, model.min_cluster_size)
    model.index_, model.inverse_, model.stream_ = space.index(), space.rows.inverse, None

    standings = each(operator.getitem, placed, 0)
    if unplaced.any():
        standings = each(_place_the_rest, standings, chunks.matrices(), weights, _shared(model))
    return SpreadRows(chunks.unread(), keep(standings)[0], np.exp(leaves.medians), ids)


def predict(model: AutoCluster, X: Any) -> da.Array:
    """The labels of a Dask array's rows, not yet computed."""
    check_is_fitted(model, "labels_")
    chunks = open_chunks(X)
    model._read_new_data(chunks.example)
    return chunks.array(each(AutoCluster.predict, _shared(model), chunks.matrices()), np.int32)


def _shared(model: AutoCluster) -> Parts:
    """The model, sent to the cluster once, without what it has for each row of its last input."""
    bare = copy.copy(model)
    bare.__dict__.update(dict.fromkeys((*_BY_ROW, "labels_", "layers_", "stream_", "_spread", "n_jobs")))
    return keep(each(copy.copy, listed([bare])))[0]


def _read_weights(chunks: Chunks, sample_weight: Any) -> Parts | None:
    if sample_weight is None:
        return None
    if not is_dask(sample_weight):
        return as_parts(da.from_array(as_weights(sample_weight, chunks.rows)), chunks.bounds)
    weights = with_known_chunks(da.asarray(sample_weight)).astype(float)
    if weights.shape != (chunks.rows,):
        raise InputError(
            f"sample_weight must have one value for each of the {chunks.rows} rows, not shape {weights.shape}"
        )
    least, greatest = da.compute(weights.min(), weights.max())
    if not (least >= 0 and 0 < greatest < np.inf):
        raise InputError(f"sample_weight must be finite, not negative and not all zero, but is {least} to {greatest}")
    return as_parts(weights, chunks.bounds)


def _kept(start: int, placed: Placed) -> tuple[np.ndarray, ...]:
    rows, (leaf, is_outlier, *_) = np.flatnonzero(placed.kept), placed.standing
    return start + rows, leaf[rows], is_outlier[rows], placed.kept[rows], np.array([(leaf < 0).any()])


def _sample_structure(
    space: Space, facts: LeafFacts, centres: np.ndarray, leaf: np.ndarray, is_outlier: np.ndarray
) -> Structure:
    """A new row meets only the sample, in which rows lie farther apart, so radius and fences are measured there."""
    found = space.search(candidate_count(len(leaf)), rough=True)
    radius = survey(found.distances, len(leaf)).radius
    leaves = tie_leaves(facts.graph, facts.masses, facts.pieces, facts.clusters, centres, space.lengths)
    medians, limits = fences(leaves.clusters[leaf[~is_outlier]], np.log(radius[~is_outlier]))
    farthest = np.where(np.isneginf(facts.fences), 0, np.exp(limits[leaves.clusters]))
    voters = np.full((len(leaf), VOTERS), -1, np.int32)
    voters[:, : found.indices.shape[1]] = found.indices[:, :VOTERS]
    return Structure(leaves, np.exp(medians[leaves.clusters]), farthest, Standing(leaf, is_outlier, radius, voters))


def _place_the_rest(rows: Standing, X: np.ndarray, weights: np.ndarray | None, model: AutoCluster) -> Standing:
    """Place the weightless rows as new ones, and give their nearest leaf to outliers whose links lead to none."""
    if not len(rest := np.flatnonzero(rows.leaf < 0)):
        return rows
    placed = placement.place(model.structure_, model.hierarchy_.labels, model.index_.query(as_matrix(X[rest]), VOTERS))
    leaf, is_outlier = rows.leaf.copy(), rows.is_outlier.copy()
    leaf[rest], is_outlier[rest] = placed.leaf, placed.is_outlier | (weights is None or weights[rest] > 0)
    return rows._replace(leaf=leaf, is_outlier=is_outlier)


def _look_up(X: np.ndarray, model: AutoCluster) -> Standing:
    """The standing of each row's nearest in the model, with its voters named as in `Placed`."""
    fitted, rows = model.structure_.rows, model.index_.query(X, 1).indices[:, 0]
    kinds = np.where(fitted.is_outlier, len(model.structure_.usual_radius), fitted.leaf)
    voters = relabel(fitted.voters[rows], kinds)
    return Standing(relabel(rows, fitted.leaf), fitted.is_outlier[rows] | (rows < 0), fitted.radius[rows], voters)


def _pollsters(count: int) -> Standing:
    """A row for each of `count` leaves and then an outlier, to stand in for the voters of that kind."""
    leaf = np.arange(count + 1, dtype=np.int32) % max(count, 1)
    return Standing(
        leaf, np.arange(count + 1) == count, np.ones(count + 1, np.float32), np.full((count + 1, VOTERS), -1)
    )


def _publish_chunk(rows: Standing, cutter: AutoCluster) -> AutoCluster:
    """The model, with the attributes of one chunk."""
    model, pollsters = copy.copy(cutter), _pollsters(len(cutter.structure_.usual_radius))
    model.structure_ = replace(cutter.structure_, rows=placement.join_standings([pollsters, rows]))
    model.inverse_ = np.where(rows.leaf < 0, OUTLIER, len(pollsters.leaf) + np.arange(len(rows.leaf)))
    model._publish()
    return model
