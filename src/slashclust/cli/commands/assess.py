"""`assess`: whether the rows have clusters at all."""

import dataclasses
from pathlib import Path

import slashclust
from slashclust.cli import summary
from slashclust.cli.inputs import prepare, read_source
from slashclust.cli.settings import Settings
from slashclust.cli.terminal import Terminal
from slashclust.core.progress import announce
from slashclust.tables import Table, files


def assess(settings: Settings, terminal: Terminal, path: Path) -> None:
    inputs = prepare(files.display_name(path), read_source(path, settings), settings)
    announce("Assessing")
    matrix = inputs.data.matrix if isinstance(inputs.data, Table) else inputs.data
    tendency = slashclust.assess(matrix, **settings.given("common", "outlier_size"))
    facts = summary.input_facts(inputs) | dataclasses.asdict(tendency)
    terminal.finish(
        facts, [*(() if terminal.quiet else summary.input_lines(facts)), *str(tendency).splitlines()], is_answer=True
    )
