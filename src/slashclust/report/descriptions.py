"""`describe`: each cluster's size, name, traits, rule and examples, as a frame."""

from typing import Any

import polars as pl

from slashclust.report.data import is_anndata
from slashclust.report.findings import Findings, Namer


def describe(clustering: Any, data: Any, *, beside: Any = None, namer: Namer | None = None) -> Any:
    """Say what sets each cluster apart.

    Parameters
    ----------
    clustering : fitted clusterer, or array of labels
        Labels are whole numbers or strings. -1 and gaps are outliers. Strings, and a model's `names_`, stay as names.
    data : data frame, Table, AnnData or array
        The rows that were clustered. To describe clusters of embeddings by their text, give the text as a frame.
    beside : data frame or AnnData, optional
        For an array, more about its rows.
    namer : callable, optional
        Called once for each cluster that you have not named, with a dict of its columns from `cluster` to
        `example_rows`. It returns a name, or None to keep the one that it was given.

    Returns
    -------
    data frame
        One row for each cluster. It is a pandas frame for pandas data or an AnnData, and otherwise a Polars frame.

        - `cluster`, `name`, `size`, `share`.
        - `traits`: up to six means or shares inside the cluster, against all other rows.
        - `keywords`: phrases, or marker genes, that are common in the cluster and rare outside it.
        - `examples` and `example_rows`: the positions, from 0, and the cells of five rows that span the cluster.
        - `stability`, if the model has it.
        - `rule`, `precision`, `recall`, for numbers and categories: up to three conditions; the share of the rows
          that meet them that are in the cluster; and the share of the cluster that meets them.
        - `latitude`, `longitude`, `radius_km`, for places: the centre, and the distance that holds 90% of the rows.
    """
    frame = description(Findings(clustering, data, beside=beside, namer=namer))
    if hasattr(data, "iloc") or is_anndata(data):
        import pandas as pd

        return pd.DataFrame(frame.to_dict(as_series=False))
    return frame


def description(found: Findings) -> pl.DataFrame:
    characters, cells, texts = found.characters(found.answer), found.dataset.cells, pl.List(pl.String)
    schema = {
        "cluster": pl.String if found.clustering.spellings else pl.Int64,
        "name": pl.String,
        "size": pl.Int64,
        "share": pl.Float64,
        "traits": texts,
        "keywords": texts,
        "examples": pl.List(pl.Int64),
    }
    records = found.records(characters)
    columns = [pl.Series(name, [record[name] for record in records], dtype) for name, dtype in schema.items()]
    if cells.width and records:
        columns.append(pl.concat([cells[rows].to_struct("example_rows").implode() for rows in found.examples]))
    if found.clustering.stability is not None:
        columns.append(pl.Series("stability", found.clustering.stability))
    optional: list[tuple[tuple[str, ...], list[Any]]] = [
        (("rule", "precision", "recall"), found.rules),
        (("latitude", "longitude", "radius_km"), [character.area for character in characters]),
    ]
    for names, entries in optional:
        if any(entries):
            columns += [pl.Series(name, [entry and entry[at] for entry in entries]) for at, name in enumerate(names)]
    return pl.DataFrame(columns)
