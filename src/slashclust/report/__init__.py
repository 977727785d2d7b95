"""Showing a clustering: descriptions, the workbook's sheets and the HTML report."""

from slashclust.report.descriptions import describe
from slashclust.report.extra_sheets import sheets_of
from slashclust.report.findings import Findings
from slashclust.report.page import write_page, write_report

__all__ = ["Findings", "describe", "sheets_of", "write_page", "write_report"]
