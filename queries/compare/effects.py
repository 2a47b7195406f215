"""The smallest change that counts, since two honest runs differ by more than their rounds show."""

import functools
from fnmatch import fnmatchcase
from typing import NamedTuple


class Effect(NamedTuple):
    kind: str
    benchmark: str
    level: str
    size: float
    in_core: bool = False
    """The figure follows the core's clock, and nothing that cores share."""
    clocked: float | None = None
    """The size where both sides measured their clock, so that its part is known."""


# The first row that matches applies. benchmarks/verdicts.py prints each row's observed spread.
EFFECTS = (
    Effect("gpu", "compute.*", "*", 0.03),
    Effect("gpu", "memory.atomic", "*", 0.08),
    Effect("gpu", "memory.*", "*", 0.03),
    # These also depend on the host.
    Effect("gpu", "concurrency.dispatch", "*", 0.15),
    Effect("gpu", "matrix.end_to_end", "*", 0.25),
    Effect("gpu", "scaling.size", "*", 0.25),
    Effect("gpu", "transfer.*", "*", 0.2),
    Effect("gpu", "overhead.*", "*", 0.25),
    Effect("cpu", "compute.*", "*", 0.09, in_core=True, clocked=0.07),
    Effect("cpu", "*", "l1", 0.15, in_core=True),
    Effect("cpu", "*", "l2", 0.25, in_core=True),
    Effect("cpu", "*", "l3", 0.25),
    Effect("cpu", "memory.atomic", "*", 0.25),
    # These reach memory or the fabric, which a virtual machine shares with unseen neighbours.
    Effect("cpu", "*", "dram", 0.6),
    Effect("cpu", "memory.*", "*", 0.6),
    Effect("cpu", "latency.core_to_core", "*", 0.6),
    Effect("cpu", "scaling.*", "*", 0.6),
    Effect("cpu", "workload.reduction", "*", 0.6),
    Effect("cpu", "workload.stencil", "*", 0.6),
    Effect("cpu", "latency.*", "*", 0.09, in_core=True, clocked=0.07),
    Effect("cpu", "matrix.*", "*", 0.15),
    Effect("cpu", "workload.*", "*", 0.15),
    Effect("cpu", "overhead.*", "*", 0.25),
    Effect("*", "*", "*", 0.05),
)


@functools.cache
def effect(kind: str | None, benchmark: str, level: str | None) -> Effect:
    case = (kind or "", benchmark, level or "")
    return next(row for row in EFFECTS if all(map(fnmatchcase, case, row[:3])))
