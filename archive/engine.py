"""DuckDB, set up so that it installs nothing and gives the same answers everywhere."""

import glob
import itertools
import tempfile
import uuid
from collections.abc import Iterable
from pathlib import Path

import duckdb

_serial = itertools.count()


def connect(**settings: str) -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
            "temp_directory": str(Path(tempfile.gettempdir(), f"benchive-{uuid.uuid4().hex}")),
        }
    )
    settings |= {"TimeZone": "'UTC'", "enable_progress_bar": "false", "lock_configuration": "true"}
    connection.execute("".join(f"SET {name} = {value};" for name, value in settings.items()))
    return connection


def text_list(connection: duckdb.DuckDBPyConnection, items: Iterable[str], prefix: str = "") -> str:
    """An expression for a list of names. One joined string binds far faster than a long list."""
    name = f"list_{next(_serial)}"
    split = "string_split($items, '|').apply(lambda item: $prefix || item)"
    connection.execute(
        f"SET VARIABLE {name} = {split}", {"items": "|".join(items), "prefix": prefix}
    )
    return f"getvariable('{name}')"


def parquet(connection: duckdb.DuckDBPyConnection, folder: Path, files: Iterable[str]) -> str:
    """A table expression over some files. No part of the folder's name is taken as a pattern."""
    paths = text_list(connection, files, f"{glob.escape(folder.as_posix())}/")
    return f"read_parquet({paths}, hive_partitioning = false)"
