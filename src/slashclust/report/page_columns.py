"""The sampled rows' cells, for the page to show, search, colour by and save."""

from typing import Any

import numpy as np
import polars as pl

from slashclust.report.findings import Findings
from slashclust.report.variables import meaningless
from slashclust.tables.dtypes import flattened

_MOST_COLUMNS = 100
_MOST_CHARACTERS, _LEAST_IN_A_CELL = 30_000_000, 400  # cells are cut only if the page would pass the first


def shown_columns(found: Findings) -> tuple[list[dict[str, Any]], str]:
    """The columns, and a sentence on what was left out of them."""
    frame, variables, rows = found.dataset.cells, found.variables, found.sample.rows
    kinds, hidden = variables.kinds, meaningless(frame.columns)
    scalars = {column.name: values for column, values in zip(variables.scalars, variables.numbers.T, strict=True)}
    names = [name for name in frame.columns if name not in hidden and kinds.get(name) != "vector"]
    first = set(sorted(names, key=lambda name: kinds.get(name) not in ("text", "id", "other"))[:_MOST_COLUMNS])
    texts = [_as_text(frame[name].gather(rows)) for name in names if name in first]
    longest = _longest_kept(np.concatenate([[0], *(text.str.len_chars().to_numpy() for text in texts)]))
    columns = []
    for text in texts:
        values = pl.Series(scalars[text.name], nan_to_null=True) if text.name in scalars else _numbers(text, kinds)
        cells = text.zip_with(text.str.len_chars() <= longest, text.str.head(longest) + "…") if longest else text
        order = None if values is None else values.rank("dense").to_list()
        columns.append(
            {"name": text.name, "isText": kinds.get(text.name) == "text", "cells": cells.to_list(), "order": order}
        )
    cuts = [f"This page holds {len(texts):,} of the {frame.width:,} columns."] * (len(texts) < frame.width)
    return columns, " ".join(cuts + [f"Cells are cut at {longest:,} characters."] * bool(longest))


def _as_text(column: pl.Series) -> pl.Series:
    if column.dtype.is_float():
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0").fill_null("")
    if column.dtype == pl.List(pl.String):
        return column.list.join(", ").fill_null("")
    text = flattened(column)
    if text.dtype.is_temporal():
        return pl.Series(column.name, ["" if moment is None else str(moment) for moment in text])
    return text.cast(pl.String).fill_null("")


def _numbers(text: pl.Series, kinds: dict[str, str]) -> pl.Series | None:
    """The values of a column that was not read, if it is all numbers."""
    numbers = text.cast(pl.Float64, strict=False)
    return numbers if kinds.get(text.name) != "category" and 0 < numbers.count() == (text != "").sum() else None


def _longest_kept(lengths: np.ndarray) -> int:
    """The length at which cells are cut, or 0 if they all fit."""
    longest = 2**22
    while longest > _LEAST_IN_A_CELL and np.minimum(lengths, longest).sum() > _MOST_CHARACTERS:
        longest = max(_LEAST_IN_A_CELL, longest // 2)
    return longest if lengths.max() > longest else 0


def measures(found: Findings) -> list[dict[str, Any]]:
    """More to colour the map by: the outlier score, and each cluster's first marker genes."""
    values = {}
    if (scores := getattr(found.clustering.model, "outlier_scores_", None)) is not None:
        values["outlier score"] = np.asarray(scores)[found.sample.rows]
    genes = [word for one in found.characters(found.answer)[:40] for word in one.keywords[:3]]
    for gene in genes:
        if gene.marks and gene.marks.amounts is not None:
            values[gene.label] = gene.marks.amounts[:, [gene.at]].toarray()[:, 0]
    rounded = [pl.Series(name, numbers).cast(pl.Float64).round(2) for name, numbers in values.items()]
    return [
        {"name": one.name, "cells": _as_text(one).to_list(), "order": one.rank("dense").to_list()} for one in rounded
    ]
