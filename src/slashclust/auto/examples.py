"""A cut of the tree that agrees with the classes that the user gave for a few rows."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Integral, Real
from typing import Any

import numpy as np
import scipy.sparse as sp

from slashclust.auto.constants import CLASS_MIXING, RAND_WEIGHT, SCALE_PRIOR, WALK_ENDS
from slashclust.auto.edits import overlaps, with_labels
from slashclust.auto.hierarchy import Hierarchy, Leaves
from slashclust.core.errors import InputError
from slashclust.core.labels import OUTLIER, compact, size_ranks
from slashclust.graph.weighted import Graph, contract
from slashclust.partitioned.labels import best_rows

_STEP = 1.2  # between the numbers of clusters that are tried


def read_examples(examples: Any, count: int) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """The rows that have a class, the number of each one's class, and the classes' names."""
    if isinstance(examples, Mapping):
        if bad := [row for row in examples if not (isinstance(row, Integral) and 0 <= int(row) < count)]:
            raise InputError(f"examples are for the rows 0 to {count - 1}, not for {bad[0]!r}")
        rows, values = np.array([*examples], int), np.fromiter(examples.values(), object)
    else:
        values = np.asarray(examples, object if isinstance(examples, list | tuple) else None)
        if values.shape != (count,):
            raise InputError(f"examples must have one value for each of the {count} rows, not shape {values.shape}")
        rows = np.flatnonzero((values == values) & (values != -1)) if values.dtype.kind in "iuf" else np.arange(count)
        values = values[rows]
    named = [
        (row, name)
        for row, value in zip(rows.tolist(), values.tolist(), strict=True)
        if value is not None and (name := _name(value))
    ]
    if not named:
        raise InputError("examples gives no row a class: every value is -1, None or empty")
    names, classes = np.unique([name for _, name in named], return_inverse=True)
    return np.array([row for row, _ in named]), classes, names.tolist()


def cut_by_examples(
    leaves: Leaves, default: Hierarchy, leaf: np.ndarray, classes: np.ndarray, names: list[str]
) -> Hierarchy:
    """One named cluster for each class, given the `leaf` of each example; and the clusters that have no example.

    The examples first choose a scale. Branches of it that hold one class take that class, and those that hold several
    are divided among them. A cluster of the `default` cut stays whole if it has no example, or several that all agree.
    """
    if not (known := leaf >= 0).any():
        raise InputError("every example is a row that has no distance to the others")
    tip, classes = default.tips[leaf[known]], classes[known]
    first_leaves, masses = np.unique(default.tips, return_index=True)[1], np.bincount(default.tips, leaves.masses)
    usual = default.labels[first_leaves]
    branches = _best_scale(default, usual, masses, tip, classes)

    (homes, _), _ = overlaps(usual[tip], classes)
    kinds, shown = (np.bincount(labels, minlength=usual.max() + 1)[usual] for labels in (homes, usual[tip]))
    is_finer = branches.max() > usual.max()
    is_whole = (shown == 0) | (is_finer & (kinds == 1) & (shown > 1))
    branches = compact(np.where(is_whole, branches.max() + 1 + usual, branches))

    found = _spread(contract(leaves.graph, default.tips), branches, tip, classes)
    labels = compact(groups := np.where(found >= 0, found, len(names) + branches))
    labels = size_ranks(labels, masses)[labels]
    named = {label: names[group] for label, group in zip(labels, groups, strict=True) if group < len(names)}
    hierarchy = with_labels(
        default, leaves.masses, labels[default.tips], [named.get(at, "") for at in range(labels.max() + 1)]
    )
    return replace(hierarchy, used_ids=0)


def _name(value: Any) -> str:
    """Empty for what stands for no class."""
    if isinstance(value, Real) and not isinstance(value, bool):
        return "" if value != value or value == -1 else str(int(value) if value % 1 == 0 else value)  # type: ignore[call-overload]
    return "" if type(value).__name__ in ("NAType", "NaTType") or value == "-1" else str(value)


def _best_scale(
    tree: Hierarchy, usual: np.ndarray, masses: np.ndarray, tip: np.ndarray, classes: np.ndarray
) -> np.ndarray:
    """The cut of the tips that best explains the examples. It takes evidence to move far from the `usual` one."""
    counts = np.unique(np.round(_STEP ** np.arange(np.log(len(masses)) / np.log(_STEP) + 1)).clip(1, len(masses)))
    cuts = [usual, *(tree.cut_tips(int(count)) for count in counts)]
    scales = np.array([-np.log(np.square(np.bincount(cut, masses)).sum()) for cut in cuts])
    fits = np.array([_agreement(cut[tip], classes) for cut in cuts])
    return cuts[int(np.argmax(fits - SCALE_PRIOR * (scales - scales[0]) ** 2))]


def _agreement(labels: np.ndarray, classes: np.ndarray) -> float:
    """The classes' log-likelihood if each cluster has a Dirichlet mix of them, plus the adjusted Rand index."""
    from scipy.special import gammaln

    (_, kinds), counts = overlaps(labels, classes)
    sizes, shown = np.bincount(compact(labels)), np.bincount(classes)
    priors = CLASS_MIXING * shown[kinds] / len(classes)
    likelihood = (gammaln(priors + counts) - gammaln(priors)).sum() - (
        gammaln(CLASS_MIXING + sizes) - gammaln(CLASS_MIXING)
    ).sum()
    both, together, alike = (float(values @ (values - 1.0)) for values in (counts, sizes, shown))
    chance = together * alike / max(len(classes) * (len(classes) - 1), 1)
    return likelihood + RAND_WEIGHT * (both - chance) / max((together + alike) / 2 - chance, 1e-9)


def _spread(graph: Graph, branches: np.ndarray, tip: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """For each tip, the class whose examples a random walk within its branch meets most; -1 in a branch with none."""
    (homes, kinds), _ = overlaps(branches[tip], classes)
    found = _commonest(branches[tip], classes, branches.max() + 1)[branches]
    own = _commonest(tip, classes, len(branches))
    is_open = (np.bincount(homes, minlength=branches.max() + 1) > 1)[branches]
    if (is_open & (own < 0)).any():
        from scipy.sparse.linalg import splu

        # Branches do not meet, so each numbers its own classes, which keeps the system narrow.
        firsts = np.searchsorted(homes, branches)
        slots = np.searchsorted(homes << 32 | kinds, branches[tip].astype(np.int64) << 32 | classes) - firsts[tip]
        shown = sp.csr_array((np.ones(len(tip)), (tip, slots)), shape=(len(branches), slots.max() + 1))
        links, tips = graph.matrix().astype(float).tocoo(), np.flatnonzero(is_open)
        links.data *= branches[links.row] == branches[links.col]
        inside = links.tocsr()[tips][:, tips]
        inside.eliminate_zeros()
        system = sp.diags_array(inside.sum(axis=1) + WALK_ENDS * graph.volumes[tips]) - inside
        visits = splu(sp.csc_array(system), "MMD_AT_PLUS_A", 0, options={"SymmetricMode": True}).solve(
            shown[tips].toarray()
        )
        is_reached = visits.max(axis=1) > 0
        found[tips[is_reached]] = kinds[firsts[tips] + visits.argmax(axis=1)][is_reached]
    return np.where(own >= 0, own, found)


def _commonest(labels: np.ndarray, classes: np.ndarray, count: int) -> np.ndarray:
    """For each of `count` labels, its commonest class, or -1."""
    (homes, kinds), counts = overlaps(labels, classes)
    found = np.full(count, OUTLIER, np.int32)
    found[homes] = best_rows(homes, counts, kinds)[homes]
    return found
