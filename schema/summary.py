"""From samples to a value and its interval. The round is the unit of evidence."""

import math
import statistics
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from benchive.schema.records import Sample

MIN_ROUNDS = 6
"""The fewest rounds whose range is a 95% interval for their median."""


def round_medians(samples: Iterable[Sample]) -> list[float]:
    return _by_round((sample.round, sample.value) for sample in samples)


def _by_round(readings: Iterable[tuple[int, float]]) -> list[float]:
    rounds: defaultdict[int, list[float]] = defaultdict(list)
    for number, reading in readings:
        rounds[number].append(reading)
    return [statistics.median(values) for values in rounds.values()]


def median_interval(rounds: Sequence[float]) -> tuple[float, float] | tuple[None, None]:
    """A 95% interval for the median, from order statistics, so no distribution is assumed.

    Fewer than `MIN_ROUNDS` give their range, which covers less. One round gives no interval.
    """
    count = len(rounds)
    if count < 2:
        return None, None
    # The interval misses when at most `trim` rounds fall on one side of the true median.
    trim, tail = 0, 1 + count
    while 40 * tail <= 2**count:
        trim += 1
        tail += math.comb(count, trim + 1)
    ordered = sorted(rounds)
    return ordered[trim], ordered[-1 - trim]


WANDER = "clock_wander"
"""The metric that holds a CPU's `clock_wander` in its run."""


def clock_wander(results: Iterable[Iterable[Sample]]) -> float | None:
    """How far a device's clock moved between the rounds of a case: the most but for one in twenty.

    One case may meet the same clock in every round by chance. All of a run's cases do not.
    """
    ranges = []
    for samples in results:
        clocks = _by_round((s.round, s.clock_hz) for s in samples if s.clock_hz)
        ranges += [max(clocks) / min(clocks) - 1] if len(clocks) > 1 else []
    return sorted(ranges)[-1 - len(ranges) // 20] if ranges else None


def widened(value: Any, low: Any, high: Any, wander: Any) -> tuple[Any, Any]:
    """An interval that reaches at least as far as the clock wandered. It takes arrays too.

    A clock holds a level for minutes, so another run may well lie wholly at one that this run
    only touched.
    """
    import numpy as np  # Readers of MIN_ROUNDS should not wait for it.

    return np.minimum(low, value / (1 + wander)), np.maximum(high, value * (1 + wander))
