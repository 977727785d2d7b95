"""Changing a cut by hand, and carrying ids, names and such changes over to a new tree."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from slashclust.auto.constants import NEW_CLUSTER_SHARE
from slashclust.auto.hierarchy import Hierarchy, Leaves
from slashclust.core.errors import InputError
from slashclust.core.labels import OUTLIER, compact, intersect, largest_first
from slashclust.core.union_find import components
from slashclust.core.validate import whole_number
from slashclust.partitioned.labels import best_rows


def merge(hierarchy: Hierarchy, masses: np.ndarray, clusters: Iterable[int | str]) -> Hierarchy:
    """The clusters as one, with the lowest of their ids, and the first of their names."""
    if isinstance(clusters, str) or not isinstance(clusters, Iterable):
        raise InputError(f"merge takes a list of clusters, such as [3, 7], not {clusters!r}")
    ids = sorted({number for cluster in clusters for number in _ids(hierarchy, cluster)})
    if len(ids) < 2:
        raise InputError(f"merge needs at least two different clusters, not {ids}")
    names = hierarchy.all_names()
    names[ids[0]] = next(filter(None, (names[number] for number in ids)), "")
    return with_labels(hierarchy, masses, np.where(np.isin(hierarchy.labels, ids), ids[0], hierarchy.labels), names)


def split(hierarchy: Hierarchy, masses: np.ndarray, cluster: int | str, n_clusters: int) -> Hierarchy:
    """The cluster's last merges undone. Its largest part keeps its id and name, and the others get new ids."""
    number, *others = _ids(hierarchy, cluster)
    if others:
        raise InputError(f"several clusters are named {cluster!r}: give the id of one, such as {number}")
    inside = hierarchy.labels == number
    tips = np.unique(hierarchy.tips[inside])
    if whole_number("n_clusters", n_clusters, 2) > len(tips):
        raise InputError(
            f"cluster {number} has only {len(tips)} of the tree's leaves, so it cannot be split in {n_clusters}: "
            "fit its rows on their own"
        )
    parts = _branches(hierarchy.linkage, np.bincount(hierarchy.tips, masses), tips, n_clusters)
    parts = largest_first(compact(parts[hierarchy.tips[inside]]), masses[inside])
    labels = hierarchy.labels.copy()
    labels[inside] = np.where(parts == 0, number, hierarchy.next_id + parts - 1)
    return with_labels(hierarchy, masses, labels, hierarchy.all_names())


def rename(hierarchy: Hierarchy, names: Mapping[int | str, str]) -> Hierarchy:
    if not isinstance(names, Mapping):
        raise InputError(f"rename takes a mapping from clusters to names, such as {{0: 'Lost cards'}}, not {names!r}")
    renamed = hierarchy.all_names()
    for cluster, name in names.items():
        if not isinstance(name, str):
            raise InputError(f"a cluster's name must be text, not {name!r}")
        for number in _ids(hierarchy, cluster):
            renamed[number] = str(name)
    return replace(hierarchy, names=tuple(renamed))


def keeping_names(old: Hierarchy, new: Hierarchy) -> Hierarchy:
    """Another cut of the same leaves, in which the clusters that did not change keep their names."""
    names, old_names = [""] * new.id_count, old.all_names()
    firsts, seconds = np.unique([old.labels, new.labels], axis=1)
    is_same = (np.bincount(firsts)[firsts] == 1) & (np.bincount(seconds)[seconds] == 1)
    for first, second in zip(firsts[is_same], seconds[is_same], strict=True):
        names[second] = old_names[first]
    return replace(new, names=tuple(names))


def with_labels(hierarchy: Hierarchy, masses: np.ndarray, labels: np.ndarray, names: list[str]) -> Hierarchy:
    """The hierarchy with the user's `labels` as its chosen layer. The others change just enough to stay nested."""
    labels, count = labels.astype(np.int32), int(labels.max()) + 1
    finer = [intersect(layer, labels) for layer in hierarchy.layers[: hierarchy.chosen]]
    coarser = [
        compact(components(count + layer.max() + 1, labels, count + layer)[labels])
        for layer in hierarchy.layers[hierarchy.chosen + 1 :]
    ]
    # Nested layers are the same if they have as many clusters.
    finer, coarser = (
        [
            *{
                layer.max(): largest_first(layer, masses) for layer in side if layer.max() + 1 != len(np.unique(labels))
            }.values()
        ]
        for side in (finer, coarser)
    )
    is_used = np.bincount(labels) > 0
    return replace(
        hierarchy,
        layers=np.array([*finer, labels, *coarser]),
        chosen=len(finer),
        names=tuple(name if used else "" for name, used in zip(names, is_used, strict=False)),
        used_ids=hierarchy.next_id,
        is_steered=True,
    )


def carry_over(
    before: Hierarchy, labels: np.ndarray, masses: np.ndarray, leaves: Leaves, new: Hierarchy, new_leaf: np.ndarray
) -> Hierarchy:
    """A new tree's cut with the ids and names of the one `before`, whose rows had `labels` and now lie in `new_leaf`.

    If the user chose or edited the old cut, its clusters stay as they are, and only clusters of newcomers are added.
    """
    known = (labels >= 0) & (new_leaf >= 0)
    labels, leaf, masses = labels[known], new_leaf[known], masses[known]
    if not before.is_steered or not len(labels):
        ids = _inherit_ids(labels, new.labels[leaf], masses, new.id_count, before.next_id)
        layers = new.layers.copy()
        layers[new.chosen] = ids[new.labels]
        names = [name if number in ids else "" for number, name in enumerate(before.names)] if any(before.names) else []
        return replace(new, layers=layers, names=tuple(names[: ids.max() + 1]), used_ids=before.next_id)

    kept = np.full(len(leaves.masses), OUTLIER, np.int32)
    (met, votes), weights = overlaps(leaf, labels, masses)
    kept[met] = votes[best_rows(met, weights, np.arange(len(met)))][met]
    # Newcomers are divided as finely as the user divided the old rows.
    wanted = len(np.unique(labels))
    layer = min(range(len(new.layers)), key=lambda at: abs(np.log(len(np.unique(new.layers[at][met])) / wanted)))
    clusters = new.layers[layer]
    old_shares = np.bincount(clusters[leaf], masses, clusters.max() + 1) / np.bincount(clusters, leaves.masses)
    is_new = (old_shares < NEW_CLUSTER_SHARE * masses.sum() / leaves.masses.sum())[clusters] & (kept < 0)
    # A new cluster that the user's coarse layer joins to old ones is still new.
    found = new.labels
    is_apart = ~np.isin(found, found[met]) & ~is_new
    kept[is_new] = before.next_id + compact(clusters[is_new])
    kept[is_apart] = max(before.next_id, kept.max() + 1) + compact(found[is_apart])
    for fine in (new.tips, *new.layers, np.zeros_like(kept)):  # other leaves of newcomers follow their nearest kin
        rows = np.flatnonzero(kept >= 0)
        homes = np.full(fine.max() + 1, OUTLIER, np.int32)
        homes[fine[rows]] = kept[best_rows(fine[rows], leaves.masses[rows], rows)][fine[rows]]
        kept = np.where(kept < 0, homes[fine], kept)
    kept = kept[best_rows(new.tips, leaves.masses, np.arange(len(kept)))][new.tips]
    return with_labels(replace(new, chosen=layer, used_ids=before.next_id), leaves.masses, kept, before.all_names())


def _ids(hierarchy: Hierarchy, cluster: Any) -> list[int]:
    """The clusters that an id or a name stands for."""
    if isinstance(cluster, str):
        if ids := [number for number, name in enumerate(hierarchy.names) if name and name == cluster]:
            return ids
        raise InputError(f"no cluster is named {cluster!r}")
    if not isinstance(cluster, Integral) or isinstance(cluster, bool) or cluster not in set(hierarchy.labels.tolist()):
        raise InputError(f"there is no cluster {cluster!r}")
    return [int(cluster)]


def _branches(linkage: np.ndarray, masses: np.ndarray, tips: np.ndarray, count: int) -> np.ndarray:
    """A label for each tip, which divides these `tips` into `count` branches.

    A merge that only adds a splinter is undone last, since a person who splits a cluster wants parts of some size.
    """
    sizes, member = np.zeros(len(masses) + len(linkage)), np.full(len(masses) + len(linkage), -1)
    sizes[tips], member[tips] = masses[tips], tips
    joins, least = [], masses[tips].sum() / count / 10
    for node, (first, second) in enumerate(linkage[:, :2].astype(int).tolist(), len(masses)):
        heavy, light = sorted((first, second), key=lambda side: (member[side] >= 0, sizes[side]), reverse=True)
        sizes[node], member[node] = sizes[heavy] + sizes[light], member[heavy]
        if member[light] >= 0:
            joins.append((min(sizes[light], least), node, member[heavy], member[light]))
    kept = np.array([join[2:] for join in sorted(joins)[: len(joins) + 1 - count]], np.int32).reshape(-1, 2)
    return components(len(masses), kept[:, 0], kept[:, 1])


def overlaps(
    first: np.ndarray, second: np.ndarray, masses: np.ndarray | None = None
) -> tuple[tuple[np.ndarray, ...], np.ndarray]:
    """Each pair of labels that occurs, ascending, and its mass or count."""
    pairs, pair_of_row = np.unique(first.astype(np.int64) << 32 | second, return_inverse=True)
    return (pairs >> 32, pairs & 0xFFFFFFFF), np.bincount(pair_of_row, masses)


def _inherit_ids(old: np.ndarray, new: np.ndarray, masses: np.ndarray, count: int, next_id: int) -> np.ndarray:
    """An id for each of `count` new clusters: that of the old cluster it overlaps most, if still free, or a new one."""
    pairs, weights = overlaps(old, new, masses)
    ids, taken = np.full(count, OUTLIER, np.int32), set()
    for old_id, cluster in np.column_stack(pairs)[np.argsort(-weights, kind="stable")].tolist():
        if ids[cluster] == OUTLIER and old_id not in taken:
            ids[cluster] = old_id
            taken.add(old_id)
    ids[ids == OUTLIER] = next_id + np.arange(np.count_nonzero(ids == OUTLIER))
    return ids
