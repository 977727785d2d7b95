"""Graphs over rows or groups of rows."""
