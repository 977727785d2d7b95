"""Clustering an AnnData, with the conventions of `scanpy.tl.leiden`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp

from slashclust.auto import AutoCluster
from slashclust.core.errors import InputError
from slashclust.core.validate import as_matrix, whole_number
from slashclust.tables.counts import FEW_GENES, Counts, are_counts, as_distances, choose_matrix, look_up

_KEY = "slashclust"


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
    layer: int | None = None,
    keep_outliers: bool = False,
    copy: bool = False,
    **params: Any,
) -> Any:
    """Cluster cells with `AutoCluster`, in place of `scanpy.tl.leiden`.

    By default the cells are seen as `scanpy.pp.neighbors` saw them: the same representation, components and metric.
    If its graph came from elsewhere, as from BBKNN, that graph is clustered. With no graph, the principal
    components are. Raw counts with neither are first reduced as `Counts` does.

    Parameters
    ----------
    adata : AnnData
    key_added : str, optional
        The labels go in ``obs[key_added]`` as categorical strings, "0" the largest cluster, and the settings in
        ``uns[key_added]["params"]``. By default "slashclust", or "slashclust_R" with `restrict_to`. Every layer,
        fine to coarse, is a column of the frame ``obsm[key_added + "_layers"]``.
    use_rep : str, optional
        Cluster this key of `obsm` or `layers`, or "X".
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
    layer : int, optional
        Which of the nested clusterings goes in `obs`: 0 is the finest, and -1 the coarsest.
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
    if isinstance(layer, str):
        raise InputError(f"layer numbers a clustering; to cluster adata.layers[{layer!r}], give use_rep={layer!r}")
    chosen = slice(None) if restrict_to is None else _cells_in(adata.obs, *restrict_to)
    source: dict[str, Any]
    if obsp is not None or adjacency is not None:
        data, metric, genes, source = _graph(adata, obsp, adjacency), "precomputed", None, {"obsp": obsp}
    else:
        name, data, metric, genes, _, taken = choose_matrix(adata, use_rep, neighbors_key)
        if n_pcs is not None and metric != "precomputed":
            data = choose_matrix(adata, name).matrix  # all its columns
            if (taken := whole_number("n_pcs", n_pcs)) > data.shape[1]:
                raise InputError(f"n_pcs is {n_pcs}, but {name} has only {data.shape[1]} columns")
        source = {"obsp": name} if metric == "precomputed" else {"use_rep": name, "n_pcs": taken}
    if metric == "precomputed":
        if n_pcs is not None or "metric" in params:
            raise InputError("n_pcs and metric do not apply to a graph: name a representation with use_rep")
        data = data if restrict_to is None else data[chosen][:, chosen]
    else:
        data = as_matrix(data) if restrict_to is None else as_matrix(data)[chosen]
        if genes is not None and metric == "auto" and "metric" not in params and are_counts(data):
            counts = Counts(data, genes)
            data, source["counts"] = counts.matrix, counts.note
        elif genes is not None and metric == "auto" and use_rep is None and len(genes) > FEW_GENES:
            raise InputError("adata has neither components nor raw counts; run scanpy.pp.pca first, or give use_rep")
        data = data if n_pcs is None else data[:, :n_pcs]
    model = AutoCluster(params.pop("metric", metric), **params).fit(data)

    import pandas as pd

    adata = adata.copy() if copy else adata
    key = key_added or (_KEY if restrict_to is None else f"{_KEY}_R")
    layer = (model if layer is None else model.recut(layer=layer)).layer_
    layers = {}
    for number in range(len(model.layers_)):
        model.recut(layer=number)
        labels = model.labels_ if keep_outliers else model.complete_labels_
        layers[str(number)] = _categories(labels, adata.obs, restrict_to)
    adata.obs[key] = layers[str(layer)].copy()
    adata.obsm[f"{key}_layers"] = pd.DataFrame(layers, index=adata.obs_names)
    settings = source | model.get_params() | {"metric": model.metric_}
    adata.uns[key] = {"params": {name: value for name, value in settings.items() if np.isscalar(value)}, "layer": layer}
    return adata if copy else None


def _graph(adata: Any, obsp: str | None, adjacency: Any) -> sp.csr_array:
    """A graph of distances."""
    graph = as_matrix(adjacency if obsp is None else look_up(adata.obsp, "obsp", obsp))
    if graph.shape != (adata.n_obs, adata.n_obs):
        raise InputError(f"the graph must have a row and column for each of the {adata.n_obs} cells")
    return sp.csr_array(graph, dtype=float) if obsp and obsp.endswith("distances") else as_distances(graph)


def _cells_in(obs: Any, column: str, categories: Sequence[str]) -> np.ndarray:
    values = look_up(obs, "obs", column)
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
