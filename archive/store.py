"""Where an archive's bytes live: a folder, or anything that fsspec can open.

Names are relative and use forward slashes, as in `runs/<file>.parquet`.
"""

import contextlib
import os
import uuid
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from benchive.schema.errors import BenchiveError


class StoreError(BenchiveError):
    """The archive cannot be reached, read or written."""


class Stamp(NamedTuple):
    """Changes whenever a file's bytes do, short of a fault in the medium."""

    size: int
    times: str


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path.expanduser().absolute()
        self.location = str(self.path)

    def list(self, folder: str) -> dict[str, Stamp]:
        """Every file in a folder but the hidden ones. A missing folder is empty."""
        found = {}
        with self._failing("read"), contextlib.suppress(FileNotFoundError):
            for entry in os.scandir(self.path / folder):
                if not entry.name.startswith("."):
                    try:
                        stat = entry.stat()
                        stamp = Stamp(stat.st_size, f"{stat.st_mtime_ns} {stat.st_ctime_ns}")
                    except OSError:
                        stamp = Stamp(0, "")
                    found[f"{folder}/{entry.name}"] = stamp
        return found

    def read(self, name: str) -> bytes:
        with self._failing("read"):
            return (self.path / name).read_bytes()

    def write(self, files: Mapping[str, bytes]) -> None:
        """Files appear whole and in order, and none appears until all are on the disk."""
        staged = {}
        with self._failing("write to"):
            try:
                for name, data in files.items():
                    target = self.path / name
                    target.parent.mkdir(parents=True, exist_ok=True)
                    aside = target.with_name(f".{uuid.uuid4().hex}.tmp")
                    with aside.open("xb") as file:
                        staged[aside] = target
                        file.write(data)
                        file.flush()
                        os.fsync(file.fileno())
                for aside, target in staged.items():
                    aside.replace(target)
                    _sync(target.parent)
            finally:
                for aside in staged:
                    aside.unlink(missing_ok=True)

    def remove(self, name: str) -> None:
        with self._failing("write to"):
            (self.path / name).unlink(missing_ok=True)

    @contextlib.contextmanager
    def _failing(self, action: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise StoreError(f"Cannot {action} {self.location}: {error.strerror}.") from error


def _sync(folder: Path) -> None:
    """Make a rename durable. Windows and some network file systems cannot sync a folder."""
    with contextlib.suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


class Remote:
    """The same operations on an fsspec URL."""

    def __init__(self, url: str) -> None:
        import fsspec

        self.location = url
        with self._failing("open"):
            self._system, self._root = fsspec.url_to_fs(url)

    def list(self, folder: str) -> dict[str, Stamp]:
        found = {}
        with self._failing("read"), contextlib.suppress(FileNotFoundError):
            self._system.invalidate_cache()
            for info in self._system.ls(self._path(folder), detail=True):
                name = info["name"].rpartition("/")[2]
                if name and not name.startswith("."):
                    found[f"{folder}/{name}"] = Stamp(info["size"] or 0, _times(info))
        return found

    def read(self, name: str) -> bytes:
        with self._failing("read"):
            return bytes(self._system.cat_file(self._path(name)))

    def write(self, files: Mapping[str, bytes]) -> None:
        """An object store shows a file only once it is whole."""
        with self._failing("write to"):
            for name, data in files.items():
                self._system.makedirs(self._path(name).rpartition("/")[0], exist_ok=True)
                self._system.pipe_file(self._path(name), data)

    def remove(self, name: str) -> None:
        with self._failing("write to"):
            self._system.rm_file(self._path(name))

    def _path(self, name: str) -> str:
        return f"{self._root.rstrip('/')}/{name}" if self._root else name

    @contextlib.contextmanager
    def _failing(self, action: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # Each file system raises its own library's errors.
            raise StoreError(f"Cannot {action} {self.location}: {error}") from error


def _times(info: Mapping[str, Any]) -> str:
    keys = ("ETag", "etag", "LastModified", "mtime", "created", "CRC")
    return " ".join(str(info[key]) for key in keys if key in info)


Store = Folder | Remote


def open_store(location: str | os.PathLike[str]) -> Store:
    """A folder, a `.zip` of one (read-only), or a URL."""
    text = os.fspath(location)
    if "://" in text.removeprefix("file://"):
        return Remote(text)
    path = Path(text.removeprefix("file://")).expanduser()
    if path.suffix.lower() == ".zip" and path.is_file():
        return Remote(f"zip://::{path.absolute()}")
    return Folder(path)
