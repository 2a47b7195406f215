"""The archive: immutable Parquet files, read through DuckDB."""

from benchive.archive.api import Archive

__all__ = ["Archive"]
