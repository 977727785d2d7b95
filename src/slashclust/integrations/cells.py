"""Clustering an AnnData, with the conventions of `scanpy.tl.leiden`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp

from slashclust.auto import AutoCluster
from slashclust.core.errors import InputError
from slashclust.core.validate import METRICS, as_matrix, whole_number

_KEY = "slashclust"
_PLAIN_SETTINGS = {"n_neighbors", "method", "random_state", "metric", "use_rep", "n_pcs"}
_FEW_GENES = 50  # up to here scanpy uses X itself, and past it the principal components


def cluster_cells(
    adata: Any,
    *,
    key_added: str | None = None,
    use_rep: str | None = None,
    n_pcs: int | None = None,
    neighbors_key: str | None = None,
    obsp: str | None = None,
    adjacency: Any = None,
    restrict_to: tuple[str, Sequence[str]] | None = None,
    keep_outliers: bool = False,
    copy: bool = False,
    **params: Any,
) -> Any:
    """Cluster cells with `AutoCluster`, in place of `scanpy.tl.leiden`.

    By default the cells are seen as `scanpy.pp.neighbors` saw them: the same representation, components and metric.
    If its graph came from elsewhere, as from BBKNN, that graph is clustered. With no graph, ``obsm["X_pca"]`` is.

    Parameters
    ----------
    adata : AnnData
    key_added : str, optional
        The labels go in ``obs[key_added]`` as categorical strings, "0" the largest cluster, and the settings in
        ``uns[key_added]["params"]``. By default "slashclust", or "slashclust_R" with `restrict_to`.
    use_rep : str, optional
        Cluster this key of `obsm`, or "X".
    n_pcs : int, optional
        Use only this many of its columns.
    neighbors_key : str, optional
        Follow the graph that `pp.neighbors` stored with this `key_added`.
    obsp : str, optional
        Cluster this graph: connectivities, or distances if the key ends in "distances".
    adjacency : sparse matrix, optional
        Cluster this graph of connectivities.
    restrict_to : (str, sequence of str), optional
        Cluster only the cells in these categories of this column of `obs`. The others keep their category.
    keep_outliers : bool, default=False
        Give outliers a missing label, rather than their nearest cluster.
    copy : bool, default=False
        Return an annotated copy, and leave `adata` as it is.
    **params
        For `AutoCluster`, such as `n_clusters` or `min_cluster_size`.

    Returns
    -------
    AnnData or None
    """
    if sum(source is not None for source in (use_rep, neighbors_key, obsp, adjacency)) > 1:
        raise InputError("give only one of use_rep, neighbors_key, obsp and adjacency")
    source: dict[str, Any] = {}
    if adjacency is None:
        source = {"obsp": obsp} if obsp else {"use_rep": use_rep} if use_rep else _usual_source(adata, neighbors_key)
    if n_pcs is not None:
        source["n_pcs"] = whole_number("n_pcs", n_pcs)
    chosen = np.arange(adata.n_obs) if restrict_to is None else _cells_in(adata.obs, *restrict_to)
    if "use_rep" in source:
        data = _representation(adata, source["use_rep"], source.get("n_pcs"))
        model = AutoCluster(**{"metric": source.get("metric", "auto")} | params)
        model.fit(data if restrict_to is None else data[chosen])
    elif n_pcs is not None or "metric" in params:
        raise InputError("n_pcs and metric do not apply to a graph: name a representation with use_rep")
    else:
        model = AutoCluster("precomputed", **params).fit(
            _graph(adata, source.get("obsp"), adjacency)[chosen][:, chosen]
        )

    adata = adata.copy() if copy else adata
    key = key_added or (_KEY if restrict_to is None else f"{_KEY}_R")
    adata.obs[key] = _categories(model.labels_ if keep_outliers else model.complete_labels_, adata.obs, restrict_to)
    settings = source | model.get_params() | {"metric": model.metric_}
    adata.uns[key] = {"params": {name: value for name, value in settings.items() if np.isscalar(value)}}
    return adata if copy else None


def _usual_source(adata: Any, neighbors_key: str | None) -> dict[str, Any]:
    """What the stored graph was made from, if that can be searched again; or else the graph."""
    usual = "X" if adata.n_vars <= _FEW_GENES and adata.X is not None else "X_pca"
    if neighbors_key is None and "neighbors" not in adata.uns:
        return {"use_rep": "X_pca" if "X_pca" in adata.obsm else usual}
    stored = _look_up(adata.uns, "uns", neighbors_key or "neighbors")
    settings = stored.get("params", {})
    name = settings.get("use_rep") or ("X" if settings.get("n_pcs") == 0 else usual)
    is_plain = settings.get("metric") in METRICS[:-1] and set(settings) <= _PLAIN_SETTINGS
    if not is_plain or not (name == "X" or name in adata.obsm):
        return {"obsp": stored.get("connectivities_key", "connectivities")}
    n_pcs = settings.get("n_pcs") if name != "X" else None
    return {"use_rep": name, "metric": settings["metric"]} | ({"n_pcs": int(n_pcs)} if n_pcs else {})


def _look_up(mapping: Any, place: str, key: str) -> Any:
    if key not in mapping:
        advice = "; run scanpy.pp.pca first, or give use_rep" if key == "X_pca" else ""
        raise InputError(f"adata.{place} has no {key!r}, only {list(mapping)}{advice}")
    return mapping[key]


def _representation(adata: Any, name: str, n_pcs: int | None) -> Any:
    data = as_matrix(adata.X if name == "X" else _look_up(adata.obsm, "obsm", name))
    if n_pcs is not None and n_pcs > data.shape[1]:
        raise InputError(f"n_pcs is {n_pcs}, but {name} has only {data.shape[1]} columns")
    return data[:, :n_pcs]


def _graph(adata: Any, obsp: str | None, adjacency: Any) -> sp.csr_array:
    """A graph of distances. Connectivities become distances that keep their order, none of them 0 as for copies."""
    graph = sp.csr_array(as_matrix(adjacency if obsp is None else _look_up(adata.obsp, "obsp", obsp)), dtype=float)
    if graph.shape != (adata.n_obs, adata.n_obs) or graph.data.min(initial=0) < 0:
        raise InputError(f"the graph must have a row and column for each of the {adata.n_obs} cells, and no negative")
    if obsp is None or not obsp.endswith("distances"):
        graph = sp.csr_array(graph - sp.diags_array(graph.diagonal()))
        graph.eliminate_zeros()
        graph.data = 2 - graph.data / graph.data.max(initial=0)
    return graph


def _cells_in(obs: Any, column: str, categories: Sequence[str]) -> np.ndarray:
    values = _look_up(obs, "obs", column)
    if isinstance(categories, str) or not len(categories):
        raise InputError(f"restrict_to needs a list of categories, not {categories!r}")
    if unknown := [category for category in categories if not (values == category).any()]:
        raise InputError(f"no cell has {unknown[0]!r} in obs[{column!r}]")
    return np.flatnonzero(values.isin(categories))


def _categories(labels: np.ndarray, obs: Any, restrict_to: tuple[str, Sequence[str]] | None) -> Any:
    """Labels as scanpy keeps them. Clusters within category "3" are named "3,0", "3,1" and so on."""
    import pandas as pd
    from natsort import natsorted

    found = pd.Categorical.from_codes(labels, [str(label) for label in range(labels.max() + 1)])
    if restrict_to is None:
        return found
    column, categories = restrict_to
    prefix = "-".join(map(str, categories))
    names = obs[column].astype(str).where(obs[column].notna()).to_numpy(object, copy=True)
    names[_cells_in(obs, *restrict_to)] = np.asarray(found.rename_categories(lambda label: f"{prefix},{label}"))
    return pd.Categorical(names, natsorted(set(names[pd.notna(names)])))
