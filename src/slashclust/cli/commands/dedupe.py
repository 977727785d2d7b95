"""`dedupe`: the rows that are near copies of each other."""

import io
from pathlib import Path

import numpy as np

from slashclust.cli import facts, outputs, summary
from slashclust.cli.inputs import prepare
from slashclust.cli.settings import Settings
from slashclust.cli.terminal import Terminal
from slashclust.core.atomic import replacing
from slashclust.core.errors import InputError
from slashclust.core.labels import OUTLIER
from slashclust.duplicates import near_duplicates
from slashclust.duplicates.records import record_table
from slashclust.tables import files
from slashclust.tables.files.formats import format_of
from slashclust.tables.notes import counted


def dedupe(settings: Settings, terminal: Terminal, path: Path, max_distance: float | None, keep_first: bool) -> None:
    source, output = outputs.checked_source(path, settings), outputs.output_file(settings)
    keeps_array = keep_first and output is not None and format_of(output)[0] == "npy"
    if keeps_array and (not isinstance(source.matrix, np.ndarray) or source.frame.width):
        raise InputError(f"{output}: .npy can hold the kept rows only of a bare, dense array")
    inputs = prepare(files.display_name(path), source, settings, tabulate=record_table)
    groups = near_duplicates(
        inputs.data, max_distance, metric=inputs.metric, **settings.given("random_state", "n_jobs")
    )
    kept = groups == OUTLIER
    kept[np.unique(groups, return_index=True)[1]] = True

    columns = inputs.table.model.columns if inputs.table else ()
    if not keep_first:
        outputs.write_rows(source, {"duplicate_group": groups}, settings, terminal, columns=columns)
    elif keeps_array and output:
        _write_array(source.matrix[kept].reshape(-1, *source.image_shape or source.matrix.shape[1:]), output)
    else:  # an array's coordinates are not written, so its rows are known by their numbers
        added = {"row": np.flatnonzero(kept)} if source.matrix is not None and source.annotated is None else {}
        outputs.write_rows(source.take(kept), added, settings, terminal, columns=columns)

    told = facts.of_input(inputs) | {
        "groups": int(groups.max()) + 1,
        "rows_in_groups": int(np.count_nonzero(groups != OUTLIER)),
        "largest_group": int(np.count_nonzero(groups == 0)),
        "copies": int(np.count_nonzero(~kept)),
        "written": outputs.written(output),
    }
    if inputs.truth is not None:  # a row with no copy is a group of its own
        alone = np.where(groups == OUTLIER, len(groups) + np.arange(len(groups)), groups)
        told |= {
            key: value for key, value in facts.of_labels(alone, inputs.truth).items() if key in ("truth", "scores")
        }
    lines = [*summary.input_lines(told), *_group_lines(told, keep_first), *summary.closing_lines(told)]
    terminal.finish(told, lines, stdout_taken=output is None)


def _write_array(rows: np.ndarray, path: Path) -> None:
    np.save(whole := io.BytesIO(), rows)  # given a real file, NumPy can miss a full disk
    with replacing(path) as scratch:
        scratch.write_bytes(whole.getbuffer())


def _group_lines(told: facts.Facts, keep_first: bool) -> list[str]:
    if not told["groups"]:
        return ["No row has a near copy"]
    dropped, left = counted(told["copies"], "row"), told["rows"] - told["copies"]
    return [
        f"{counted(told['groups'], 'group')} of near copies, with {told['rows_in_groups']:,} rows in all "
        f"and {told['largest_group']:,} in the largest",
        f"Dropped {dropped} and kept {left:,}" if keep_first else f"--keep-first would drop {dropped}",
    ]
