"""Base units, and their scaling for display."""

import math
from typing import Literal

Unit = Literal["FLOP/s", "OP/s", "B/s", "item/s", "Hz", "s", "cycles", "J", "W"]

_PREFIXES = {-4: "p", -3: "n", -2: "µ", -1: "m", 0: "", 1: "k", 2: "M", 3: "G", 4: "T", 5: "P"}


def is_rate(unit: str) -> bool:
    """Rates are work over time, and higher is better. The other units are costs."""
    return unit.endswith("/s") or unit == "Hz"


def scale(value: float, unit: str) -> tuple[float, str]:
    """The divisor and the prefixed unit that suit a value."""
    if unit == "cycles" or value == 0:
        return 1.0, unit
    lowest, highest = (0, 5) if is_rate(unit) else (-4, 0)
    step = min(max(math.floor(math.log10(abs(value)) / 3), lowest), highest)
    return 1000.0**step, _PREFIXES[step] + unit


def significant(number: float) -> str:
    """Four significant digits, without an exponent."""
    digits = math.floor(math.log10(abs(number))) + 1 if number else 1
    return f"{number:,.{max(4 - digits, 0)}f}"


def display(value: float, unit: str) -> str:
    """Such as `66.21 TFLOP/s`."""
    divisor, prefixed = scale(value, unit)
    return f"{significant(value / divisor)} {prefixed}"
