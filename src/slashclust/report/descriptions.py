"""Each cluster's size, name, traits and examples."""

from contextlib import suppress
from typing import Any

import numpy as np
import polars as pl
import scipy.sparse as sp

from slashclust.core.errors import InputError
from slashclust.report.sample import Sample
from slashclust.report.traits import Character, Contrast
from slashclust.tables import Table

_MOST_NAMELESS_COLUMNS = 32


def describe(clustering: Any, data: Any) -> Any:
    """Say what sets each cluster apart.

    Parameters
    ----------
    clustering : fitted clusterer, or array of labels
    data : data frame, Table or array
        The rows that were clustered. To describe clusters of embeddings by their text, give the text as a frame.

    Returns
    -------
    data frame
        One row for each cluster: `cluster`, `name`, `size`, `share`, `traits`, `keywords`, and `examples`, the
        positions of typical rows. It is a pandas frame if `data` is one, and otherwise a Polars frame.
    """
    sample = Sample.of(clustering, data)
    sizes = np.bincount(sample.layers[sample.chosen] + 1)[1:]
    found = characters(sample, contrast_of(sample), sample.chosen)
    texts = pl.List(pl.String)
    frame = pl.DataFrame(
        [
            pl.Series("cluster", np.arange(len(sizes))),
            pl.Series("name", [character.name for character in found], pl.String),
            pl.Series("size", sizes),
            pl.Series("share", sizes / len(sample.layers[0])),
            pl.Series("traits", [[f"{trait.label} ({trait.detail})" for trait in c.traits] for c in found], texts),
            pl.Series("keywords", [character.keywords for character in found], texts),
            pl.Series(
                "examples",
                [sample.rows[places].tolist() for places in sample.examples(sample.chosen, 5)],
                pl.List(pl.Int64),
            ),
        ]
    ).filter(pl.col("size") > 0)
    if hasattr(data, "iloc"):
        import pandas as pd

        return pd.DataFrame(frame.to_dict(as_series=False))
    return frame


def cluster_names(labels: np.ndarray, table: Table) -> list[str]:
    """A short name for each cluster, or none if the table has nothing to name them by."""
    if Contrast(*_readable(table, np.arange(1)), np.ones(1)).is_empty():
        return []
    sample = Sample.of(labels, table)
    return [character.name for character in characters(sample, contrast_of(sample), sample.chosen)]


def contrast_of(sample: Sample, beside: pl.DataFrame | None = None) -> Contrast:
    """What the sample can be described by: its table, the columns `beside` an array, or a narrow array's own."""
    if sample.table is not None:
        return Contrast(*_readable(sample.table, sample.rows), sample.weights)
    cells = pl.DataFrame() if beside is None or not beside.width else beside[sample.rows]
    if not sp.issparse(sample.matrix) and sample.matrix.shape[1] <= _MOST_NAMELESS_COLUMNS:
        numbers = [pl.Series(f"column {place}", column) for place, column in enumerate(np.array(sample.matrix.T))]
        cells = pl.DataFrame({column.name: column for column in [*cells, *numbers]})
    with suppress(InputError):  # columns that were not clustered are no reason to fail
        return Contrast(*_readable(Table(cells), np.arange(len(cells))), sample.weights)
    return Contrast([], pl.DataFrame(), pl.DataFrame(), sample.weights)


def _readable(table: Table, rows: np.ndarray) -> tuple[list, pl.DataFrame, pl.DataFrame]:
    read = set(table.values.columns)
    columns = [column for column in table.model.columns if column.name in read and column.kind != "vector"]
    names = [column.name for column in columns]
    values, cells = (
        pl.DataFrame([frame[name].gather(rows) for name in names]) for frame in (table.values, table.frame)
    )
    return columns, values, cells


def characters(sample: Sample, contrast: Contrast, layer: int) -> list[Character]:
    """The character of each cluster of a layer. One with nothing to be named by is named by its number."""
    found = contrast.characters(sample.members(layer))
    return [character._replace(name=character.name or f"cluster {label}") for label, character in enumerate(found)]
