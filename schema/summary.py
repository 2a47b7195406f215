"""From samples to a value and its interval. The round is the unit of evidence."""

import math
import statistics
from collections import defaultdict
from collections.abc import Iterable, Sequence

from benchive.schema.records import Sample

MIN_ROUNDS = 6
"""The fewest rounds whose range is a 95% interval for their median."""


def round_medians(samples: Iterable[Sample]) -> list[float]:
    rounds: defaultdict[int, list[float]] = defaultdict(list)
    for sample in samples:
        rounds[sample.round].append(sample.value)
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
