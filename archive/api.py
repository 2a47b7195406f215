"""The `Archive` class. Writing loads no DuckDB, and querying known files loads no Arrow."""

import dataclasses
import os
import threading
import uuid
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import TYPE_CHECKING

import platformdirs

from benchive.archive import index, names
from benchive.archive.index import Index, Problem
from benchive.archive.store import open_store
from benchive.schema.errors import BenchiveError, FormatError, no_match
from benchive.schema.records import Kernel, Retraction, Run

if TYPE_CHECKING:
    import duckdb
    import pyarrow as pa

    from benchive.archive.database import Database, Params


class Archive:
    """Runs in a folder or at a URL: `path`, else `BENCHIVE_ARCHIVE`, else the user's data folder."""

    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        default = platformdirs.user_data_path("benchive", appauthor=False) / "archive"
        self.store = open_store(path or os.environ.get("BENCHIVE_ARCHIVE") or default)
        self._lock = threading.RLock()
        self._sound = {}
        self._listing = None
        self._databases = {}

    @property
    def location(self) -> str:
        return self.store.location

    @property
    def index(self) -> Index:
        """The files that count, and those that are left out."""
        with self._lock:
            listing = index.list_files(self.store)
            if listing != self._listing:
                found = {
                    name: known
                    if (known := self._sound.get(name)) and known.stamp == stamp
                    else index.examine(self.store, name, stamp)
                    for name, stamp in listing.items()
                }
                self._sound = {n: e for n, e in found.items() if not isinstance(e, Problem)}
                problems = [e for e in found.values() if isinstance(e, Problem)]
                self._index = index.choose(self._sound, problems)
                self._listing, self._databases = listing, {}
            return self._index

    @property
    def problems(self) -> list[Problem]:
        """The files that every view leaves out, each with its cause."""
        return self.index.problems

    def sql(
        self, query: str, params: "Params" = None, *, runs: Iterable[str] | None = None
    ) -> "duckdb.DuckDBPyRelation":
        """Ask one query that reads, with values bound to `?` or `$name`.

        With `runs`, the views hold only those run ids, and only their files are opened. Pass it
        (`runs=selection.run_ids`) whenever the runs are known: in a large archive it makes
        `results`, `samples`, `environment` and `kernels` as cheap as in a small one.
        """
        from benchive.archive.database import Database

        with self._lock:
            files = self.index
            key = None if runs is None else frozenset(runs)
            if key not in self._databases:
                if key is not None:
                    chosen = {i: name for i, name in files.runs.items() if i in key}
                    files = dataclasses.replace(files, runs=chosen)
                self._databases[key] = Database(self.store.path, files)
            return self._databases[key].sql(query, params)

    def add(self, run: Run, kernels: Iterable[Kernel] = ()) -> bool:
        """Store a run and its kernels. False, with nothing written, if its id is already there."""
        from benchive.archive import codec

        files = codec.encode_run(run, kernels)
        with self._lock:
            if any(names.run_id_in(name) == run.run_id for name in self.store.list("runs")):
                return False
            self.store.write(files)
        return True

    def check_writable(self) -> None:
        """Raise now what `add` would raise later."""
        for folder in ("kernels", "runs"):
            probe = f"{folder}/.{uuid.uuid4().hex}.tmp"
            self.store.write({probe: b"probe"})
            self.store.remove(probe)

    def read_table(self, name: str) -> "pa.Table":
        """One file, such as `archive.index.runs[run_id]`, checked in full."""
        from benchive.archive import codec

        try:
            return codec.decode(name, self.store.read(name))
        except FormatError as error:
            raise type(error)(f"{name}: {error}") from error

    def read_run(self, run_id: str) -> Run:
        from benchive.schema import tables

        return tables.run_from_table(self.read_table(self._file_of(run_id)))

    def read_kernels(self, run: Run) -> list[Kernel]:
        from benchive.schema import tables

        if not run.kernel_file:
            return []
        return tables.records_from_table(
            Kernel, self.read_table(names.kernel_file(run.kernel_file))
        )

    def retract(self, run_id: str, reason: str) -> None:
        """Leave a run out of every view from now on. Its file stays."""
        from benchive.archive import codec
        from benchive.schema import tables

        if not reason.strip():
            raise BenchiveError("A retraction needs a reason.")
        self._file_of(run_id)
        record = Retraction(run_id=run_id, reason=reason, retracted_at=datetime.now(UTC))
        name, data = codec.encode(Retraction, tables.records_to_table(Retraction, [record]))
        self.store.write({name: data})

    def _file_of(self, run_id: str) -> str:
        files = self.index
        if run_id not in files.runs:
            raise self.missing(run_id)
        return files.runs[run_id]

    def missing(self, prefix: str) -> BenchiveError:
        """The error that says why no run that counts has an id with this prefix."""
        files = self.index
        for problem in files.problems:
            if (names.run_id_in(problem.file) or "").startswith(prefix):
                return FormatError(str(problem))
        for name in files.retractions:
            if (run_id := names.run_id_in(name) or "").startswith(prefix):
                reason = self.read_table(name)["reason"][0]
                return BenchiveError(f"Run {run_id} was retracted: {reason}")
        return no_match("run", prefix, {run_id[: max(len(prefix), 8)] for run_id in files.runs})
