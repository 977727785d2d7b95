"""Modelling a table's columns as coordinates."""

from slashclust.columns.model import ColumnModel
from slashclust.columns.table import Table

__all__ = ["ColumnModel", "Table"]
