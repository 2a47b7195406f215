"""What each benchmark means. The entries are in `benchmarks/`, one TOML file a family."""

import functools
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from importlib import resources

from benchive.schema.units import Unit


@dataclass(frozen=True, kw_only=True)
class Benchmark:
    name: str
    unit: Unit
    revision: int = 1
    summary: str = ""
    counts: str = ""
    """The counting rule."""
    omits: str = ""
    """What the figure does not show."""


@functools.cache
def catalogue() -> Mapping[str, Benchmark]:
    entries = {}
    for file in (resources.files("benchive.schema") / "benchmarks").iterdir():
        family = file.name.removesuffix(".toml")
        for name, entry in tomllib.loads(file.read_text(encoding="utf-8")).items():
            entries[f"{family}.{name}"] = Benchmark(name=f"{family}.{name}", **entry)
    return dict(sorted(entries.items()))
