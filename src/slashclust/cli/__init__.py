"""The slashclust command. Nothing here imports NumPy or Polars until a command runs, so that --help is quick."""

from slashclust.cli.app import main

__all__ = ["main"]
