"""SLASH's parameters, checked once."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Any

from slashclust.core.errors import InputError
from slashclust.core.validate import as_seed, whole_number
from slashclust.hilbert.transform import MAX_BITS, checked_bits
from slashclust.slash.embedding import Embedding


@dataclass(frozen=True)
class Parameters:
    """The parameters of `SLASH`, valid, and with distances in the unit of the embedded rows."""

    linkage_distance: float | None
    outlier_size: int
    outlier_multiplier: float
    noise_skip: int
    bits: int
    max_trials: int
    patience: int
    sample_size: int | None
    n_probes: int
    exact_pairs: bool
    density_split: bool
    neighborhood_radius: float | None
    window_radius: int | None
    unmergeable_size: float | None
    shrinkage: float
    seed: int


def checked_parameters(given: dict[str, Any], row_count: int, embedding: Embedding) -> Parameters:
    """Settings from an estimator's parameters, for `row_count` embedded rows."""

    def count(name: str, least: int = 1) -> int | None:
        return None if given[name] is None else whole_number(name, given[name], least)

    def amount(name: str) -> float | None:
        return None if given[name] is None else non_negative(name, given[name])

    def distance(name: str) -> float | None:
        return None if given[name] is None else embedding.embedded(amount(name))

    return Parameters(
        linkage_distance=distance("linkage_distance"),
        outlier_size=count("outlier_size") or min(5, max(2, row_count // 4), row_count),
        outlier_multiplier=non_negative("outlier_multiplier", given["outlier_multiplier"]),
        noise_skip=whole_number("noise_skip", given["noise_skip"], 0),
        bits=MAX_BITS if given["bits"] is None else checked_bits(given["bits"]),
        max_trials=whole_number("max_trials", given["max_trials"]),
        patience=whole_number("patience", given["patience"]),
        sample_size=count("sample_size", 2),
        n_probes=whole_number("n_probes", given["n_probes"]),
        exact_pairs=bool(given["exact_pairs"]),
        density_split=bool(given["density_split"]),
        neighborhood_radius=distance("neighborhood_radius"),
        window_radius=count("window_radius"),
        unmergeable_size=amount("unmergeable_size"),
        shrinkage=non_negative("shrinkage", given["shrinkage"]),
        seed=as_seed(given["random_state"]),
    )


def non_negative(name: str, value: Any) -> float:
    """`value` as a float. Infinity is allowed, and stands for a number that no distance reaches."""
    if not isinstance(value, Real) or math.isnan(value) or value < 0:
        raise InputError(f"{name} must be a number of at least 0, not {value!r}")
    return min(float(value), 1e150)
