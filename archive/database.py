"""An in-memory DuckDB whose views stand for a fixed set of files."""

import glob
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import duckdb

from benchive.archive import views
from benchive.archive.index import Index
from benchive.schema.errors import BenchiveError

Params = Sequence[Any] | Mapping[str, Any] | None

_SETTINGS: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
}


class Database:
    def __init__(self, folder: Path, index: Index) -> None:
        self._connection = connection = duckdb.connect(config=_SETTINGS)
        connection.execute("SET GLOBAL TimeZone = 'UTC'; SET enable_progress_bar = false")
        files = {"kernels": index.kernels, "retractions": index.retractions}
        for view in views.COLUMNS:
            query = views.empty(view)
            if chosen := files.get(view, list(index.runs.values())):
                paths = [glob.escape(str(folder / name)) for name in chosen]
                connection.execute(f"SET VARIABLE {view}_files = ?", [paths])
                source = f"read_parquet(getvariable('{view}_files'), hive_partitioning = false)"
                query = views.over_files(view, source)
            connection.execute(f"CREATE VIEW {view} AS {query}")

    def sql(self, query: str, params: Params) -> duckdb.DuckDBPyRelation:
        try:
            statements = self._connection.extract_statements(query)
            if len(statements) != 1 or statements[0].type.name not in ("SELECT", "MULTI"):
                raise BenchiveError("Give one query that reads, such as SELECT.")
            if isinstance(params, Mapping):
                used = {name.lower() for name in statements[0].named_parameters}
                params = {name: value for name, value in params.items() if name.lower() in used}
            return self._connection.sql(query, params=params or None)
        except duckdb.Error as error:
            raise BenchiveError(str(error)) from error
