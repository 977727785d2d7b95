"""Matplotlib plots of a clustering. Each draws on `ax`, or on a new figure, and returns the axes."""

from typing import Any

import numpy as np

from slashclust.core.errors import InputError
from slashclust.core.extras import require
from slashclust.core.labels import OUTLIER
from slashclust.report.layout import OUTLIER_COLOUR, colours, map_positions
from slashclust.report.sample import Sample

__all__ = ["cluster_map", "gap_curve", "tree"]

_NUMBERED = 40  # clusters that get their number on the map


def cluster_map(clustering: Any, data: Any, *, ax: Any = None) -> Any:
    """The report's map of the rows, coloured by cluster.

    Parameters
    ----------
    clustering : fitted clusterer, or array of labels
    data : data frame, Table or array
        The rows that were clustered. Past 20,000, a sample is drawn.
    ax : matplotlib.axes.Axes, optional
    """
    ax = _axes(ax)
    sample = Sample.of(clustering, data)
    positions, labels = map_positions(sample), sample.layers[sample.chosen][sample.rows]
    palette = np.array([*colours(labels.max() + 1), OUTLIER_COLOUR])
    ax.scatter(*positions.T, c=palette[labels], s=np.clip(8000 / len(labels), 1.5, 20), linewidths=0, alpha=0.8)
    for label in np.unique(labels[labels != OUTLIER])[:_NUMBERED]:
        box = {"boxstyle": "round,pad=0.2", "facecolor": "white", "alpha": 0.8, "linewidth": 0}
        ax.text(*np.median(positions[labels == label], axis=0), str(label), ha="center", va="center", size=8, bbox=box)
    ax.set(xticks=[], yticks=[], aspect="equal")
    return ax


def tree(model: Any, *, leaves: int = 40, ax: Any = None) -> Any:
    """The top of a fitted `AutoCluster`'s tree, with each branch in the colour of its cluster.

    Parameters
    ----------
    model : AutoCluster
    leaves : int
        How many branches to show. Each is labelled with its number of rows.
    ax : matplotlib.axes.Axes, optional
    """
    from scipy.cluster.hierarchy import dendrogram
    from scipy.sparse import csr_array

    linkage = _fitted(model, "linkage_", "AutoCluster")
    if not len(linkage):
        raise InputError("the tree has one leaf, so there is nothing to draw")
    ax = _axes(ax)
    placed = model.leaf_labels_ != OUTLIER
    shape = (len(linkage) + 1, model.labels_.max() + 2)
    counts = csr_array(
        (np.ones(placed.sum(), int), (model.leaf_labels_[placed], model.labels_[placed] + 1)), shape=shape
    )
    sizes, owners = counts.sum(axis=1).tolist(), (counts.argmax(axis=1) - 1).tolist()
    shares = counts.max(axis=1).toarray().ravel().tolist()  # of each node's rows, how many its main cluster surely has
    for first, second in linkage[:, :2].astype(int).tolist():
        main = first if shares[first] >= shares[second] else second
        sizes.append(sizes[first] + sizes[second])
        shares.append(shares[first] + shares[second] if owners[first] == owners[second] else shares[main])
        owners.append(owners[main])
    palette = [*colours(shape[1] - 1), OUTLIER_COLOUR]
    dendrogram(
        linkage,
        p=leaves,
        truncate_mode="lastp",
        ax=ax,
        leaf_rotation=90,
        leaf_font_size=7,
        leaf_label_func=lambda node: f"{sizes[node]:,}",
        link_color_func=lambda node: palette[owners[node] if shares[node] >= 0.85 * sizes[node] else OUTLIER],
    )
    ax.set(xlabel="Rows in each branch", ylabel="Height of merge")
    return ax


def gap_curve(model: Any, *, ax: Any = None) -> Any:
    """A fitted `SLASH`'s sorted gaps between neighbours on the curve, and the linkage distance that it chose.

    Parameters
    ----------
    model : SLASH
    ax : matplotlib.axes.Axes, optional
    """
    gaps = _fitted(model, "gaps_", "SLASH")
    ax = _axes(ax)
    line, rule = colours(2)
    ax.plot(gaps, color=line)
    ax.axhline(
        model.linkage_distance_, color=rule, linestyle="--", label=f"linkage distance {model.linkage_distance_:.4g}"
    )
    ax.set(xlabel="Gaps along the curve, sorted", ylabel="Distance")
    ax.legend()
    return ax


def _fitted(model: Any, attribute: str, kind: str) -> np.ndarray:
    if not hasattr(model, attribute):
        raise InputError(f"this plot needs a fitted {kind}")
    return getattr(model, attribute)


def _axes(ax: Any) -> Any:
    return ax if ax is not None else require("matplotlib.pyplot", "plot", "plotting").subplots(layout="constrained")[1]
