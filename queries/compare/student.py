"""Quantiles of Student's t. Importing `scipy.special` for them would double a comparison's time."""

import functools
import math

_MOST_FREEDOM = 120


def critical_value(alpha: float, freedom: float) -> float:
    """The t that chance exceeds, in either direction, with probability `alpha` (at most 0.3)."""
    # Rounding down errs on the wide side, and lets hundreds of cases share a few answers.
    return _solve(alpha, math.floor(4 * min(freedom, _MOST_FREEDOM) + 1e-9) / 4)


@functools.lru_cache(maxsize=1024)
def _solve(alpha: float, freedom: float) -> float:
    low, high = 1.0, 1e12
    while high > low * (1 + 1e-6):
        middle = math.sqrt(low * high)
        low, high = (middle, high) if _both_tails(middle, freedom) > alpha else (low, middle)
    return high


def _both_tails(t: float, freedom: float) -> float:
    """The regularised incomplete beta function I_x(freedom / 2, 1 / 2), as a power series."""
    a, x = freedom / 2, freedom / (freedom + t * t)
    total, term, step = 0.0, 1.0, 0
    while term > 1e-10:
        total += term
        term *= x * (a + 0.5 + step) / (a + 1 + step)
        step += 1
    log_beta = math.lgamma(a) + math.lgamma(0.5) - math.lgamma(a + 0.5)
    return total * math.exp(a * math.log(x) + math.log1p(-x) / 2 - log_beta) / a
