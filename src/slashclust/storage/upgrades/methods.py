"""From format 1 to format 2: SLASH, SNN and Jarvis-Patrick. The neighbour indexes are as they were."""

from typing import Any

from slashclust.storage.upgrades.nodes import Fields, Step, record


def _attributes(fields: Fields, names: str) -> Fields:
    return {name: fields[f"{name}_"] for name in names.split()}


def _slash(fields: Fields) -> Any:
    names = "embedding index labels complete_labels phases gaps linkage_distance estimated_clusters has_gap"
    return record("SLASH", **_attributes(fields, names))


def _snn(fields: Fields) -> Any:
    names = "labels complete_labels densities core_sample_indices n_neighbors"
    return record("SNN", links=fields["index_"], **_attributes(fields, names))


STEPS: dict[str, Step] = {
    "SLASH": _slash,
    "landmarks": lambda fields: record("landmarks", rows=fields["rows"], labels=fields["labels"]),
    "SNN": _snn,
    "JarvisPatrick": lambda fields: record("JarvisPatrick", **_attributes(fields, "labels n_neighbors min_shared")),
}
