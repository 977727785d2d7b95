"""From format 1 to format 2: `AutoCluster`, which keeps its labels, layers, scores and limits for new rows."""

from typing import Any

import numpy as np

from slashclust.storage.upgrades.nodes import Fields, Step, record


def _auto_cluster(fields: Fields) -> Any:
    structure, stream, masses = fields["structure_"]["fields"], fields["stream_"], fields["masses_"]
    rows, index = structure["rows"]["fields"], fields["index_"]["fields"]
    usual = structure["usual_radius"][rows["leaf"]]
    with np.errstate(all="ignore"):
        scores = np.where(rows["voters"][:, 0] < 0, rows["is_outlier"], 1 - usual / np.maximum(rows["radius"], usual))
        total_mass, usual_mass = (
            float(masses.sum()),
            float(np.sort(masses)[(len(masses) - 1) // 2 : len(masses) // 2 + 1].mean()),
        )
        gaps = structure["farthest_radius"] * min(1.5, 8 ** (1 / _width(index, fields)))
    links = max(1, min(24, len(masses) - 1, max(4, min(len(masses) // 4, 8), int(0.85 * len(masses) ** 0.5))))
    used_ids = 0 if stream is None else stream["fields"]["next_id"]
    return record(
        "AutoCluster",
        metric=fields["metric_"],
        seed=index.get("seed", 0),
        projection=None,
        index=fields["index_"],
        masses=masses,
        rows=record(
            "assignment",
            leaf=rows["leaf"],
            is_outlier=rows["is_outlier"],
            score=scores.astype(np.float32),
            radius=rows["radius"],
            neighbors=rows["voters"],
        ),
        leaves=record("leaves", **structure["leaves"]["fields"], total_mass=total_mass, usual_mass=usual_mass),
        hierarchy=record("hierarchy", **fields["hierarchy_"]["fields"], used_ids=used_ids),
        limits=record("limits", neighbors=max(1, links * 10 // 24), gaps=gaps.astype(float)),
        inverse=fields["inverse_"],
        stream=stream and record("stream", settled=stream["fields"]["settled"], pending=stream["fields"]["pending"]),
    )


def _width(index: Fields, fields: Fields) -> int:
    """How many coordinates a row has, which for a table is not its number of columns."""
    if "frame" not in index:
        return fields["n_features_in_"]
    frame = index["frame"]["fields"]
    return frame["width"] if "width" in frame else len(frame["origin"])


STEPS: dict[str, Step] = {"AutoCluster": _auto_cluster}
