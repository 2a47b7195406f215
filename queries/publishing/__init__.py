"""Datasets that others can cite, query without Benchive, and rerun."""

from benchive.queries.publishing.about import About
from benchive.queries.publishing.dataset import Draft, InvalidDataError, draft, publish

__all__ = ["About", "Draft", "InvalidDataError", "draft", "publish"]
