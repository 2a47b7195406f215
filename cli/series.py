"""Histories as people read them."""

from collections.abc import Sequence
from statistics import median

import click

from benchive.cli.comparison import ratio_text
from benchive.cli.output import cell_text
from benchive.cli.page import Page
from benchive.queries.history import Point, Series, Step
from benchive.queries.members import grouped
from benchive.schema import units

_IN_FULL = 4
_POINTS = 30
_FACTS = 4
_BARS = "▁▂▃▄▅▆▇█"


def print_history(found: Sequence[Series], page: Page) -> None:
    """A few series are listed point by point, and many with a line each."""
    for device, group in grouped(found, lambda series: series.device).items():
        page.heading(str(device))
        if len(found) > _IN_FULL:
            page.table([_summary(series) for series in group])
        for series in group if len(found) <= _IN_FULL else ():
            cut = f", the last {_POINTS} below" if len(series.points) > _POINTS else ""
            page.text(f"{_name(series, group)}  {_trend(series)}  {len(series.points)} points{cut}")
            page.table([_row(series, point) for point in series.points[-_POINTS:]])
        steps = [_step(series, step) for series in group for step in series.steps]
        page.text("Change points (a ratio above 1 is better):" if steps else "No change point.")
        page.table(steps)
        click.echo()


def _name(series: Series, group: Sequence[Series]) -> str:
    revised = any(
        other.revision != series.revision and other.name == series.name for other in group
    )
    return series.name + (f" (revision {series.revision})" if revised else "")


def _trend(series: Series) -> str:
    values = [point.value for point in series.points]
    size = -(-len(values) // 24)
    bars = [median(values[start : start + size]) for start in range(0, len(values), size)]
    # A span of at least 20% keeps mere noise flat.
    low, high = min(*bars, 0.8 * max(bars)), max(bars)
    return "".join(_BARS[round(7 * (bar - low) / (high - low))] for bar in bars)


def _summary(series: Series) -> dict[str, str]:
    return {
        "case": series.name,
        "revision": str(series.revision) if (series.revision or 1) > 1 else "",
        "points": str(len(series.points)),
        "last": units.display(series.points[-1].value, series.unit),
        "trend": _trend(series),
    }


def _row(series: Series, point: Point) -> dict[str, str]:
    divisor, _ = units.scale(point.value, series.unit)
    ends = [units.significant(end / divisor) for end in point[2:] if end is not None]
    return {
        "at": cell_text(point.member.started_at),
        "run": point.member.run_id[:8],
        "driver": point.member.driver_version or "",
        "value": units.display(point.value, series.unit),
        "interval": "–".join(ends),
    }


def _step(series: Series, step: Step) -> dict[str, str]:
    member = series.points[step.place].member
    facts = list(map(str, step.changes[:_FACTS]))
    facts += [f"{len(step.changes) - _FACTS} more"] if len(step.changes) > _FACTS else []
    return {
        "case": series.name,
        "at": cell_text(member.started_at),
        "run": member.run_id[:8],
        "before": units.display(step.before, series.unit),
        "after": units.display(step.after, series.unit),
        "ratio": ratio_text(step.ratio),
        "why": "; ".join(facts) or "no recorded fact changed",
    }
