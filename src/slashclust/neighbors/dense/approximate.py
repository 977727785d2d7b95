"""The approximate search of all rows: the nearest cells, then if need be neighbours of neighbours."""

from collections.abc import Callable

import numpy as np

from slashclust.core.threads import map_chunks
from slashclust.neighbors.dense.cells import Cells, probes_for
from slashclust.neighbors.dense.refine import refine
from slashclust.neighbors.dense.scan import new_lists, queries_per_search
from slashclust.neighbors.dense.survey import Effort, Survey

_LEAST_GAIN = 0.005  # refining goes on while a round adds this much recall,
_ENOUGH = 0.97  # and it is below this


def search_cells(
    codes: np.ndarray, cells: Cells, survey: Survey, effort: Effort, k: int, finish: Callable[[slice, np.ndarray], None]
) -> None:
    """Find `k` neighbours for each code row, and pass each chunk's packed lists to `finish`, on the pool."""
    probe_count, recall = survey.probes_needed(codes, cells, effort)
    probe_count = min(probes_for(k, probe_count), len(cells.centres))
    everyone = np.arange(len(codes), dtype=np.int32)
    prober = None if effort.rounds else cells.prober(codes, probe_count)

    def for_chunks(function: Callable[[slice], None]) -> None:
        chunk = queries_per_search(len(codes), codes.shape[1], k)
        map_chunks(lambda start, stop: function(slice(start, stop)), len(codes), chunk)

    def probe(chunk: slice) -> tuple[np.ndarray, np.ndarray]:
        probes = cells.nearest_cells(codes[chunk], probe_count) if prober is None else prober(chunk)
        return probes, cells.search(codes[chunk], everyone[chunk], probes, codes, k)

    if recall >= effort.least_recall:
        return for_chunks(lambda chunk: finish(chunk, probe(chunk)[1][:, :k]))
    probes, lists, cell_of = (
        np.empty((len(codes), probe_count), np.int32),
        new_lists(len(codes), k),
        cells.cell_of_rows(),
    )

    def keep(chunk: slice) -> None:
        probes[chunk], lists[chunk] = probe(chunk)

    for_chunks(keep)
    for _ in range(effort.rounds):
        refine(codes, lists, probes, cell_of)
        before, recall = recall, survey.recall(lists)
        if not before + _LEAST_GAIN < recall < _ENOUGH:
            break
    return for_chunks(lambda chunk: finish(chunk, lists[chunk, :k]))
