"""Moved to core/stored.py."""

from slashclust.core.stored import *  # noqa: F403
