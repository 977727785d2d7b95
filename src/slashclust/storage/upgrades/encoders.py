"""From format 1 to format 2: the encoders of columns."""

from slashclust.storage.upgrades.nodes import Step, record

STEPS: dict[str, Step] = {"embedded": lambda fields: record("embedded", **fields, openings_only=True)}
