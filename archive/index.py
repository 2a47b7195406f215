"""Which of an archive's files count: the sound ones, one a run, less those that are retracted."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from benchive.archive import names
from benchive.archive.store import Stamp, Store, StoreError
from benchive.schema.errors import FormatError
from benchive.schema.records import Run


class Problem(NamedTuple):
    """A file that is left out."""

    file: str
    cause: str

    def __str__(self) -> str:
        return f"{self.file}: {self.cause}"


class Entry(NamedTuple):
    """What checking a sound file taught."""

    stamp: Stamp
    fullness: int = 0
    kernel_file: str | None = None


@dataclass(frozen=True)
class Index:
    runs: Mapping[str, str]
    """The file of each run that counts, by run id."""
    kernels: list[str]
    retractions: list[str]
    problems: list[Problem]


def list_files(store: Store) -> dict[str, Stamp]:
    """Runs are listed before kernels, which are written first, so every run finds its own."""
    folders = ("runs", "kernels", "retractions")
    return {name: stamp for folder in folders for name, stamp in store.list(folder).items()}


def examine(store: Store, name: str, stamp: Stamp) -> Entry | Problem:
    try:
        names.hash_in(name)
        from benchive.archive import codec

        if stamp.size > codec.MAX_BYTES:
            raise FormatError("it is too large")
        table = codec.decode(name, store.read(name))
    except (FormatError, StoreError) as error:
        return Problem(name, str(error))
    if names.record_in(name) is not Run:
        return Entry(stamp)
    first = table.select(["tags", "machine_name", "kernel_file"]).slice(0, 1).to_pylist()[0]
    lists = (table[column].combine_chunks() for column in ("samples", "run_facts", "device_facts"))
    fullness = len(table) + sum(len(column.values) for column in lists)
    fullness += len(first["tags"]) + bool(first["machine_name"]) + bool(first["kernel_file"])
    return Entry(stamp, fullness, first["kernel_file"])


def choose(sound: Mapping[str, Entry], problems: list[Problem]) -> Index:
    retractions = sorted(name for name in sound if name.startswith("retractions/"))
    # A damaged retraction still names its run, which must not come back unnoticed.
    damaged = [file for file, _ in problems if file.startswith("retractions/")]
    retracted = set(map(names.run_id_in, retractions + damaged))
    copies = sorted((entry.fullness, name) for name, entry in sound.items() if name[:5] == "runs/")
    fullest = {name[5:21]: name for _, name in copies}
    runs = {run_id: fullest[run_id] for run_id in sorted(fullest.keys() - retracted)}
    used = {sound[name].kernel_file for name in runs.values()}
    kernels = sound.keys() & {names.kernel_file(file) for file in used if file}
    return Index(runs, sorted(kernels), retractions, sorted(problems))
