"""A page that says what was measured, how fast it is, and how far to trust it."""

from benchive.queries.report.building import build
from benchive.queries.report.writing import write_report

__all__ = ["build", "write_report"]
