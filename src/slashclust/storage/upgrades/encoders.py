"""From format 1 to format 2: the encoders of columns."""

from slashclust.storage.upgrades.nodes import Step

STEPS: dict[str, Step] = {}
