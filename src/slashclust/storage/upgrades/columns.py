"""From format 1 to format 2: a table's columns."""

from slashclust.storage.upgrades.nodes import Step

STEPS: dict[str, Step] = {}
