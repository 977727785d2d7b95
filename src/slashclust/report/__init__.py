"""Showing a clustering: descriptions, the workbook's sheets and the HTML report."""

from typing import Any

from slashclust.report.descriptions import describe
from slashclust.report.findings import Findings
from slashclust.report.page import write_page, write_report

__all__ = ["Findings", "describe", "write_page", "write_report"]


def cluster_names(labels: Any, table: Any) -> list[str]:
    names = Findings(labels, table).names
    return [names.get(label, "") for label in range(max(names, default=-1) + 1)]
