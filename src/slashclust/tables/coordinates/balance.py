"""How much each column counts when columns of different kinds stand side by side."""

from collections.abc import Mapping

import numpy as np

from slashclust.tables.coordinates.scalars import steady_sample
from slashclust.tables.kinds import FEW_LEVELS
from slashclust.tables.values import Column

_TEXT_WORTH = 8  # in scaled numbers, divided by the number of columns


def balance(
    matrix: np.ndarray,
    sources: np.ndarray,
    features: list[Column],
    blocks: list[tuple[str, ...]],
    weights: Mapping[str, float],
) -> np.ndarray:
    """A factor for each coordinate, given the column that each comes from. `blocks` name columns that scale as one."""
    sample = steady_sample(matrix).astype(float)
    sample -= sample.mean(axis=0)
    factors = np.ones(len(sources))
    for names in blocks:
        own = np.isin(sources, names)
        # Columns count one each. A vector counts as the root of its length: its coordinates say much the same.
        worth = len(names) if len(names) > 1 else np.sqrt(own.sum())
        factors[own] = np.sqrt(worth / (sample[:, own].var(axis=0).sum() or worth))
    in_blocks = {name for names in blocks for name in names}
    loose = [column for column in features if column.name not in in_blocks]
    for column in loose:
        if column.kind == "text":  # with few columns beside it, the text is what the table is about
            factors[sources == column.name] = np.sqrt(max(1, _TEXT_WORTH / len(features)))
    sample *= factors
    secondary = [column.name for column in loose if _is_secondary(column, sample[:, sources == column.name])]
    if len(secondary) < len(features):
        least = 0.25 * min(1, (1000 / len(matrix)) ** 0.5)  # the more rows, the narrower the cut that parts neighbours
        for name in set(secondary) - set(weights):
            factors[sources == name] = max(least, _relevance(sample, sources == name))
    return (factors * [weights.get(name, 1.0) for name in sources]).astype(np.float32)


def _is_secondary(column: Column, sample: np.ndarray) -> bool:
    """Whether a column makes heaps of rows whatever it measures, as categories, ratings and batches of dates do."""
    if column.kind == "number":
        return len(np.unique(sample)) <= min(FEW_LEVELS, len(sample) / 5)
    return column.kind != "text"


def _relevance(sample: np.ndarray, own: np.ndarray) -> float:
    """The root of the share of the other columns' variance that this one explains.

    At full weight, a few categories that have nothing to do with the rest of the table would shatter every cluster
    into their combinations.
    """
    basis, strengths, _ = np.linalg.svd(sample[:, own], full_matrices=False)
    basis = basis[:, strengths > 1e-5 * strengths[0]]
    explained = ((basis.T @ sample)[:, ~own] ** 2).sum() / (np.einsum("ij,ij->j", sample, sample)[~own].sum() or 1)
    by_chance = basis.shape[1] / len(sample)
    return round(float(np.sqrt(max(0, explained - by_chance) / (1 - by_chance))), 2)
