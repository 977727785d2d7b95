"""`assess`: whether the rows have clusters at all."""

import dataclasses
from pathlib import Path

import slashclust
from slashclust.cli import facts, summary
from slashclust.cli.inputs import prepare, read_source
from slashclust.cli.settings import Settings
from slashclust.cli.terminal import Terminal
from slashclust.core.progress import announce
from slashclust.tables import files


def assess(settings: Settings, terminal: Terminal, path: Path) -> None:
    inputs = prepare(files.display_name(path), read_source(path, settings), settings)
    announce("Assessing")
    wishes = settings.given("random_state", "n_jobs", "outlier_size")
    tendency = slashclust.assess(inputs.data, metric=inputs.metric, **wishes)
    told = facts.of_input(inputs) | dataclasses.asdict(tendency)
    lines = [*(() if terminal.quiet else summary.input_lines(told)), *str(tendency).splitlines()]
    terminal.finish(told, lines, is_answer=True)
