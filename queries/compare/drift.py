"""How much of a CPU's change between runs the machine's own restlessness may account for.

Two things hold for a whole run, so that its rounds cannot show them, and yet are measured in it:
the clock, and how far apart a host has put a guest's CPUs.
"""

import math
from collections.abc import Iterable
from statistics import median

from benchive.queries.changes import Fingerprint
from benchive.queries.compare.effects import effect
from benchive.queries.compare.readings import Reading
from benchive.queries.compare.statistics import Drift

MOVED = 2
"""The factor in core-to-core latency beyond which a guest's CPUs lie otherwise on their host."""

_NOTABLE = 0.02
"""A smaller difference in clock is allowed for without a remark."""

_LATENCY = "latency.core_to_core"


def relocation(
    before: Iterable[Reading], after: Iterable[Reading], facts: Iterable[Fingerprint]
) -> float:
    """The factor by which a host changed the distance between its guest's CPUs, or else 1."""
    if not all(side.get("os.hypervisor") not in (None, "", "none") for side in facts):
        return 1
    a, b = (
        {r.params.get("between"): r.value for r in side if r.benchmark == _LATENCY and r.value}
        for side in (before, after)
    )
    factor = max((max(a[k], b[k]) / min(a[k], b[k]) for k in a.keys() & b.keys()), default=1)
    return factor if factor > MOVED else 1


def drift(a: Reading, b: Reading, relocated: float) -> Drift:
    threads = min(a.threads or 1, b.threads or 1)
    if effect(b.newest.kind, b.benchmark, b.params.get("level")).in_core:
        return _of_clock(a, b)
    # A thread's small set stays in whichever L3 it is given.
    if relocated == 1 or threads == 1 or b.params.get("level") == "l3":
        return Drift()
    # Threads that hand lines to each other follow the latency. Others at most gain a link each.
    handing = b.benchmark in (_LATENCY, "memory.atomic")
    size = relocated if handing else min(relocated, threads)
    return Drift(size, size, "moved")


def clocked(a: Reading, b: Reading) -> bool:
    return all(side.clocks and side.wander is not None for side in (a, b))


def _of_clock(a: Reading, b: Reading) -> Drift:
    """A clock that differs by more than it wandered within a run is a finding, and is left in."""
    if not clocked(a, b):
        return Drift()
    change = median(b.clocks) / median(a.clocks)
    most = 1 + max(a.wander or 0, b.wander or 0)
    flag = "other-clock" if abs(math.log(change)) > _NOTABLE else None
    return Drift(min(max(1 / change, 1), most), min(max(change, 1), most), flag)
