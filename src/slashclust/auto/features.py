"""The measures that each merge is judged by. None depends on the unit of length.

Of a merge's two sides, the `minor` has fewer rows and the `major` more. A change here needs a refit of the network.
"""

from typing import NamedTuple

import numpy as np

from slashclust.auto.borders import NEAREST, LinkSums, RowSums
from slashclust.auto.dips import Profiles
from slashclust.auto.merges import MergeTree
from slashclust.auto.scales import NestedScales

type Features = dict[str, np.ndarray | float]

_SIDES = ("minor", "major")
_TINY = 1e-30
# Past these sizes more rows tell nothing new, so data larger than any that were fitted on are judged as those were.
_MANY_ROWS = 30_000
_LARGE_SIDE = 10_000


class Measurements(NamedTuple):
    """All that is known of a tree."""

    tree: MergeTree
    sides: np.ndarray  # (merges, 2): the minor and the major node
    rows: RowSums  # by node
    inside: LinkSums  # by node: the links with both ends beneath it
    leaving: tuple[LinkSums, LinkSums]  # by merge: the links from the minor side to the major, and back
    levels: NestedScales  # with labels for the leaves
    profiles: Profiles | None  # none for sparse rows and precomputed distances
    links: float  # for each row
    inverse_dimension: float
    dimension: float  # as used for densities

    @property
    def across(self) -> LinkSums:
        return LinkSums(*np.add(*self.leaving))

    @property
    def depths(self) -> np.ndarray:
        """How many levels keep each merge's sides apart."""
        first, second = self.tree.leaf_order()[self.tree.starts[self.sides.T]]
        return np.sum([scale.labels[first] != scale.labels[second] for scale in self.levels.scales], axis=0)

    @property
    def is_linked(self) -> np.ndarray:
        return self.leaving[0].links + self.leaving[1].links > 0


def describe_merges(known: Measurements) -> Features:
    """A value for each merge, or one for the whole data, whose name then starts with "all"."""
    features = _sizes(known) | _links(known) | _densities(known) | _scales(known) | _profiles(known)
    # What the merges beneath look like tells whether a side is one class or many.
    names = ["minor overlap loss", "minor valley 2", "valley score", "minor near leak", "dip score 1"]
    rows = known.rows.rows[known.sides[:, 0]]
    own = np.zeros((len(known.tree.starts), len(names) + 1))
    own[known.tree.merges] = np.column_stack([*(features[name] for name in names), np.ones(len(rows))])
    own[known.tree.merges] *= (rows * known.is_linked * (rows >= 4))[:, None]
    *sums, weights = known.tree.totals(own)[known.sides].sum(axis=1).T
    return features | {f"{name} beneath": total / (weights + 2) for name, total in zip(names, sums, strict=True)}


def _log(values: np.ndarray | float, floor: float = 1e-3) -> np.ndarray:
    return np.log(np.maximum(values, 0) + floor)


def _sizes(known: Measurements) -> Features:
    rows, merges = known.rows, known.tree.merges
    features: Features = {
        "all rows": np.log(min(rows.rows[-1], _MANY_ROWS)),
        "all links": np.log(known.links),
        "all inverse dimension": np.log(known.inverse_dimension),
    }
    for name, side in zip(_SIDES, known.sides.T, strict=True):
        features[f"{name} rows"] = np.log(np.minimum(rows.rows[side], _LARGE_SIDE))
        features[f"{name} share"] = _log(rows.rows[side] / rows.rows[-1], 3e-4)
    is_component = np.ones(len(rows.rows), bool)
    is_component[merges[~known.is_linked]] = is_component[known.sides[known.is_linked]] = False
    return features | {"all components": -np.log(np.square(rows.rows[is_component] / rows.rows[-1]).sum())}


def _links(known: Measurements) -> Features:
    """Necks: how few and how loose the links across are, beside those inside and those of the merges around."""
    rows, inside, across, merges = known.rows, known.inside, known.across, known.tree.merges
    count, (minor, major), parents = across.links + _TINY, known.sides.T, known.tree.parents()[merges]
    leak, near_leak = 1 - inside.weight / (rows.weight + _TINY), 1 - inside.nearest / (rows.nearest + _TINY)
    overlap, mutual = (
        _log((inside.overlap + 0.1) / (inside.links + 0.5), 0.01),
        (inside.mutual + 0.5) / (inside.links + 1),
    )
    conductance, resolution = np.zeros(len(leak)), np.full(len(leak), np.log(rows.rows[-1] / 2))
    conductance[merges] = _log(across.weight / (np.minimum(rows.weight[minor], rows.weight[major]) + _TINY), 1e-4)
    resolution[merges] = _log(across.weight * rows.weight[-1] / (2 * rows.weight[minor] * rows.weight[major] + _TINY))
    is_small = (rows.rows >= 6) & (rows.rows <= 20)
    features: Features = {
        "border links": np.log1p(np.minimum(count / known.links, 1000)),
        "border weight": _log(across.weight / count, 0.01),
        "border overlap": _log(across.overlap / count, 0.01),
        "border mutual": across.mutual / count,
        "border nearest": across.nearest / count * known.links / NEAREST,
        "leak": _log(leak[merges], 0.01),
        "near leak": _log(near_leak[merges], 0.01),
        "resolution": resolution[merges],
        "resolution over usual": resolution[merges] - np.log(known.levels.scales[known.levels.usual].resolution),
        "parent conductance": conductance[parents] - conductance[merges],
        "parent resolution": resolution[parents] - resolution[merges],
        "all overlap": overlap[-1],
        "all mutual": mutual[-1],
        "all small leak": _log(near_leak[is_small] @ rows.rows[is_small] / max(rows.rows[is_small].sum(), 1), 0.02),
    }
    for name, side, leaving in zip(_SIDES, known.sides.T, known.leaving, strict=True):
        features |= {
            f"{name} leak": _log(leak[side], 0.01),
            f"{name} near leak": _log(near_leak[side], 0.01),
            f"{name} contact": _log(leaving.weight / (rows.weight[side] + _TINY)),
            f"{name} near contact": _log(leaving.nearest / (rows.nearest[side] + _TINY)),
            f"{name} share of leak": leaving.weight / ((np.maximum(leak[side], 0) + 1e-6) * rows.weight[side] + _TINY),
            f"{name} overlap loss": overlap[side] - features["border overlap"],
            f"{name} mutual": mutual[side],
            f"{name} incoming": _log(rows.incoming[side] / np.maximum(rows.links[side], 1), 0.1),
            f"{name} conductance": conductance[side] - conductance[merges],
            f"{name} resolution": resolution[side] - resolution[merges],
        }
    return features


def _densities(known: Measurements) -> Features:
    """Valleys: the log of how much denser each side is than the border, by three kinds of mean."""
    rows, across, merges, (minor, major) = known.rows, known.across, known.tree.merges, known.sides.T
    count, sparsity = across.links + _TINY, rows.sparsity / rows.rows
    spread = np.sqrt(np.maximum(rows.squared_sparsity / rows.rows - sparsity**2, 0))
    inverse_dimension = np.clip(rows.inverse_dimension / rows.rows, 0.01, 1.5)
    unit = inverse_dimension[merges]  # the log of the radius that holds e times the rows
    features: Features = {
        "inverse dimension": np.log(unit),
        "dimension contrast": np.log(inverse_dimension[minor] / inverse_dimension[major]),
        "sparsity": np.arcsinh(sparsity[merges] / unit),
        "sparsity contrast": np.arcsinh((sparsity[minor] - sparsity[major]) / unit),
        "all sparsity spread": _log(spread[-1] / known.inverse_dimension, 0.05),
    }
    passes = []
    for name, side in zip(_SIDES, known.sides.T, strict=True):
        valleys = [
            (across.sparsity / count - sparsity[side]) * known.dimension,
            _log(rows.density[side] / rows.rows[side], 1e-300) - _log(across.density / count, 1e-300),
            (_log(rows.cubed_density[side] / rows.rows[side], 1e-300) - _log(across.cubed_density / count, 1e-300)) / 3,
        ]
        passes.append(valleys[-1])
        features |= {f"{name} valley {kind}": np.arcsinh(2 * valley) for kind, valley in enumerate(valleys)}
        features[f"{name} sparsity spread"] = _log(spread[side] / unit, 0.05)
        features[f"{name} reach"] = np.arcsinh(rows.log_reach[side] / rows.rows[side] / unit)
    score = np.minimum(*passes) * np.sqrt(np.minimum(np.minimum(rows.rows[minor], known.links + count / 4), 2000))
    return features | {"valley score": np.arcsinh(score / 2), "all valleys": _surplus(known, score - 3)}


def _scales(known: Measurements) -> Features:
    """Where the merge lies among the levels, and beside the usual one."""
    scales, usual, depth = known.levels.scales, known.levels.usual, known.depths
    losses = np.arcsinh(30 * (scales[usual].score - np.array([scale.score for scale in scales])))
    return {
        "within usual": depth <= usual,
        "levels over usual": np.clip(depth - usual - 0.5, -4.5, 4.5),
        "coarser loss": losses[depth - 1] * (depth > usual),
        "finer loss": losses[np.minimum(depth, usual)],
        "level leak": _log(np.array([scale.leak for scale in scales])[depth - 1], 0.01),
        "all usual clusters": np.log(scales[usual].clusters),
        "all usual leak": _log(scales[usual].leak, 0.005),
        "all usual score": scales[usual].score,
        "all modularity": known.levels.modularity,
    }


def _profiles(known: Measurements) -> Features:
    """Dips, and the shapes of the sides. All are 0 without vectors."""
    count, rows = len(known.sides), known.rows.rows[known.sides.T]
    pairs, widths = np.zeros((2, count)), np.zeros((3, count))
    line = known.profiles or Profiles(pairs, pairs, pairs, pairs[0], widths, widths, np.zeros(2 * count + 1))
    gap, spreads = line.means.sum(axis=0), line.spreads[known.sides.T]
    along, total = (np.average(values, axis=0, weights=rows) + _TINY for values in (line.variances, spreads))
    features: Features = {
        "has vectors": 1.0,
        "gap": gap,
        "separation": np.arcsinh(gap / np.sqrt(along + 1e-3)),
        "separation of sides": np.arcsinh(2 * gap / (np.sqrt(line.variances).sum(axis=0) + 0.03)),
        "variance contrast": _log(line.variances[0]) - _log(line.variances[1]),
        "gap over spread": np.minimum(_log(line.squared_gap / total, 0.01), 5),
        "share along": np.minimum(_log(along * line.squared_gap / total, 0.003), 5),
        "spread": np.minimum(_log(total / (line.spreads[-1] + _TINY)), 5),
        "spread contrast": _log(spreads[0] / total, 0.03) - _log(spreads[1] / total, 0.03),
        "all deepest dip": np.arcsinh((line.scores * known.is_linked).max() / 2),
        "all dips": _surplus(known, line.scores.max(axis=0) - 2.5),
    }
    features |= {f"{name} skew": np.arcsinh(skews) for name, skews in zip(_SIDES, line.skews, strict=True)}
    features |= {f"dip score {size}": np.arcsinh(scores / 2) for size, scores in enumerate(line.scores)}
    features |= {f"dip depth {size}": depths for size, depths in enumerate(line.depths)}
    return {name: values * (known.profiles is not None) for name, values in features.items()}


def _surplus(known: Measurements, scores: np.ndarray) -> float:
    """The positive scores of the whole tree, large merges counting more."""
    shares = known.rows.rows[known.sides[:, 0]] / known.rows.rows[-1]
    return np.arcsinh(np.sqrt(shares) @ (np.maximum(scores, 0) * known.is_linked))
