"""Showing a clustering: descriptions, a map and the HTML report."""

from slashclust.report.descriptions import cluster_names, describe
from slashclust.report.page import write_report

__all__ = ["cluster_names", "describe", "write_report"]
