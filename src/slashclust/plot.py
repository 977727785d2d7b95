"""Matplotlib plots of a clustering. Each draws on `ax`, or on a new figure, and returns the axes."""

from typing import Any

import numpy as np

from slashclust.core.errors import InputError
from slashclust.core.extras import require
from slashclust.core.labels import OUTLIER
from slashclust.projection.positions import flat_earth
from slashclust.report.colours import colour
from slashclust.report.findings import Findings, Namer

__all__ = ["cluster_map", "gap_curve", "tree"]

_MOST_NAMED, _LONGEST_NAME = 40, 32


def cluster_map(clustering: Any, data: Any, *, beside: Any = None, namer: Namer | None = None, ax: Any = None) -> Any:
    """The report's map of the rows, coloured by cluster, with as many of the clusters' names as fit.

    Parameters
    ----------
    clustering : fitted clusterer, or array of labels
    data : data frame, Table, AnnData or array
        The rows that were clustered. Past 20,000, a sample is drawn. Places are drawn with north up.
    beside, namer
        As in `describe`.
    ax : matplotlib.axes.Axes, optional
    """
    ax = _axes(ax)
    found = Findings(clustering, data, beside=beside, namer=namer)
    answer, rows, places = found.answer, found.sample.rows, found.dataset.places
    positions, labels = found.sample_xy() if places is None else flat_earth(places)[rows], answer.labels[rows]
    palette = np.array([*map(colour, answer.ids.tolist()), colour(OUTLIER)])
    ax.scatter(*positions.T, c=palette[labels], s=np.clip(8000 / len(labels), 1.5, 20), linewidths=0, alpha=0.8)
    if places is None:
        ax.set(xticks=[], yticks=[], aspect="equal")
    else:
        middle = np.radians(positions[:, 1].min() + positions[:, 1].max()) / 2
        ax.set(xlabel="Longitude", ylabel="Latitude", aspect=1 / max(0.2, np.cos(middle)))
        ax.xaxis.set_major_formatter(lambda east, _: f"{east - 360 * (east > 180):g}")
    ax.figure.draw_without_rendering()  # which settles where on the figure a name would be
    taken: list[Any] = []
    for label in np.argsort(-answer.sizes, kind="stable")[:_MOST_NAMED]:
        own, cluster = positions[labels == label], int(answer.ids[label])
        middle = own[np.argmin(np.abs(own - np.median(own, axis=0)).sum(axis=1))]
        _write_name(ax, middle, cluster, found.characters(answer)[label].name, taken)
    return ax


def _write_name(ax: Any, position: np.ndarray, cluster: int, name: str, taken: list[Any]) -> None:
    """Write the longest form of a name that covers no other: whole, its first part, or only the cluster's id."""
    box = {"boxstyle": "round,pad=0.2", "facecolor": "white", "edgecolor": colour(cluster), "alpha": 0.85}
    text = ax.text(*position, "", ha="center", va="center", size=7, bbox=box, parse_math=False, in_layout=False)
    parts = [] if name == f"cluster {cluster}" else name.split(", ")
    forms = [", ".join(parts[:count]) for count in range(len(parts), 1, -1)]
    for form in [*(form for form in forms if len(form) <= _LONGEST_NAME), *parts[:1], ""]:
        text.set_text(f"{cluster} {form[: 2 * _LONGEST_NAME]}".strip())
        if not (extent := text.get_window_extent().padded(3)).count_overlaps(taken):
            taken.append(extent)
            return
    text.remove()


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
    dendrogram(
        linkage,
        p=leaves,
        truncate_mode="lastp",
        ax=ax,
        leaf_rotation=90,
        leaf_font_size=7,
        leaf_label_func=lambda node: f"{sizes[node]:,}",
        link_color_func=lambda node: colour(owners[node] if shares[node] >= 0.85 * sizes[node] else OUTLIER),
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
    line, rule = colour(0), colour(1)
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
