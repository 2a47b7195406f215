"""Many runs or devices: what they are, how they rank, and how they changed."""

import math
from collections import Counter
from collections.abc import Callable, Sequence

from benchive.queries.history import Series, history
from benchive.queries.members import Member, grouped
from benchive.queries.report import charts, words
from benchive.queries.report.charts import Across, Mark
from benchive.queries.report.document import (
    Blocks,
    Card,
    Cards,
    Cell,
    Notice,
    Section,
    Table,
    Text,
    section,
)
from benchive.queries.report.overview import FLAGS
from benchive.queries.report.scope import Row, Scope
from benchive.schema.errors import BenchiveError
from benchive.schema.records import OWN_SOURCE

_CHARTS, _BARS, _ROWS = 6, 10, 3000
_HEADLINES = ("compute.fma", "memory.triad", "memory.read", "compute.tensor")
_TOTALS = """
    SELECT count(*) AS results, count(value) AS figures, count(*) FILTER (verified) AS verified,
        count(*) FILTER (status NOT IN ('ok', 'unsupported')) AS failed,
        flatten(list(flags)) AS flags
    FROM chosen"""


def at_a_glance(scope: Scope, found: Sequence[Member]) -> Section:
    (totals,) = scope.sql(_TOTALS)
    counts = {
        "Runs": len({member.run_id for member in found}),
        "Device models": len({member.model for member in found} - {None}),
        "Vendors": len({member.vendor for member in found} - {None}),
        "Drivers": len({member.driver for member in found} - {""}),
        "Results": totals["results"],
    }
    flags = Counter(totals["flags"])
    lines = [
        f"{flags[flag]:,} {flag}: {meaning}." for flag, meaning in FLAGS.items() if flags[flag]
    ]
    if others := sorted({member.source for member in found} - {OWN_SOURCE}):
        lines.insert(0, f"Imported from {words.listed(others, 9)}. Each tool is ranked by itself.")
    headline = (
        f"{totals['verified']:,} of {words.count(totals['figures'], 'figure')} passed a check of "
        f"their output. {totals['failed'] or 'None'} failed."
    )
    slow = [
        {
            "Machine": row["machine_name"] or row["run_id"],
            "Device": " at ".join(filter(None, (row["model"], row["pci_address"]))),
            "Case": _case(row),
            "Value": words.cell(row["value"], row["unit"]),
            "Of the median": words.percent(row["ratio"]),
        }
        for row in scope.query("outliers")
        if row["source"] == OWN_SOURCE
    ]
    cards = Cards("", "", [Card(name, f"{number:,}") for name, number in counts.items() if number])
    notice = Notice(headline, lines, bool(lines or totals["failed"]))
    return section("At a glance", [cards, notice, Table("Slower than their like", slow)])


def vendors(scope: Scope) -> Section:
    cases = grouped(scope.query("cross-vendor"), lambda row: (_case(row), row["revision"]))
    contests = [rows for rows in cases.values() if len(rows) > 1]
    why = "No case was measured on two named devices by one tool."
    return section("Across devices", _ranked(contests, _case, _device, "devices"), why)


def drivers(scope: Scope) -> Section:
    def title(row: Row) -> str:
        return f"{row['model']} ({row['backend']}): {_case(row)}"

    def driver(row: Row) -> str:
        return " ".join(filter(None, (row["driver_name"], row["driver_version"])))

    cases = grouped(scope.query("cross-driver"), lambda row: (title(row), row["revision"]))
    why = "No device was measured under two drivers of one backend."
    return section("Across drivers", _ranked(list(cases.values()), title, driver, "drivers"), why)


def _case(row: Row) -> str:
    params = {k: v for k, v in row["params"].items() if (k, v) != ("threads", "all")}
    tool = row["source"] != OWN_SOURCE and f"by {row['source']}"
    return " ".join(filter(None, (row["benchmark"], words.pairs(params), tool)))


def _device(row: Row) -> str:
    return f"{row['model'] or 'Unknown device'}" + (
        f" ({row['backend']})" if row["backend"] else ""
    )


def _ranked(
    contests: list[list[Row]], title: Callable[[Row], str], rival: Callable[[Row], str], kind: str
) -> Blocks:
    if not contests:
        return
    yield Text(
        f"{words.count(len(contests), 'case')} ran on two or more {kind}. A figure is the best "
        "variant's median over its runs. A ranking gives no verdict on whether a gap is real."
    )
    makers = [v for v, _ in Counter(r["vendor"] for rows in contests for r in rows).most_common()]
    # The ceilings come first, and no benchmark or device takes more than its share of the charts.
    seen: Counter[tuple[str, ...]] = Counter()
    turns = []
    for rows in sorted(contests, key=lambda rows: rows[0]["benchmark"] not in _HEADLINES):
        key = rows[0]["source"], rows[0]["benchmark" if kind == "devices" else "model"]
        turns.append((max(seen[key] - 1, 0), len(turns), rows))
        seen[key] += 1
    for *_, rows in sorted(turns)[:_CHARTS]:
        shown = rows[:_BARS] if kind == "devices" else rows[-_BARS:]
        marks = [
            Mark(
                *(row["value"], row["unit"], row["ci_low"], row["ci_high"], rival(row)),
                series=row["vendor"] or "unknown",
                hue=makers.index(row["vendor"]),
                tip={
                    "Device": _device(row),
                    "Driver": f"{row['driver_name'] or ''} {row['driver_version'] or ''}".strip(),
                    "Variant": words.pairs(row["variant"]),
                    "Runs": str(row["runs"]),
                },
            )
            for row in shown
        ]
        part = f"{'The best' if kind == 'devices' else 'The last'} {len(shown)} of "
        caption = f"{part * (len(shown) < len(rows))}{len(rows)} {kind}"
        yield charts.rows(title(rows[0]), caption, marks, "Value")
    table: list[dict[str, Cell]] = [
        {
            "Case": title(row),
            kind[:-1].capitalize(): rival(row),
            "Value": words.cell(row["value"], row["unit"]),
            "Of the best": words.percent(row["relative"]),
            "Variant": words.pairs(row["variant"]),
            "Runs": words.whole(row["runs"]),
        }
        for rows in contests
        for row in rows
    ]
    cut = f", the first {_ROWS:,} of {len(table):,} rows" if len(table) > _ROWS else ""
    yield Table(f"Every ranking{cut}", table[:_ROWS], folded=True)


def trends(scope: Scope) -> Section:
    why = "No case was measured on one kind of device at three known times."
    return section("History", _trends(scope), why)


def _trends(scope: Scope) -> Blocks:
    try:
        found = history(scope.archive, scope.selection)
    except BenchiveError:
        return
    if not (
        found := [s for s in found if len({p.member.started_at for p in s.points} - {None}) > 2]
    ):
        return
    steps = [(series, step) for series in found for step in series.steps]
    steps.sort(key=lambda pair: -abs(math.log(pair[1].ratio)))
    yield Text(
        f"{len(found):,} series have three or more dates, with "
        f"{words.count(len(steps), 'change point')} among them."
    )
    steady = sorted(found, key=lambda s: (s.benchmark not in _HEADLINES, -len(s.points)))
    # A benchmark's variants tend to step together, so one stands for them.
    like = grouped([s for s, _ in steps] + steady, lambda s: (s.device, s.benchmark))
    for series, *_ in list(like.values())[: _CHARTS if steps else 2]:
        yield _trend(series)
    table: list[dict[str, Cell]] = [
        {
            "Case": series.name,
            "Device": series.device,
            "At": words.moment(series.points[step.place].member.started_at),
            "Before": words.cell(step.before, series.unit),
            "After": words.cell(step.after, series.unit),
            "Ratio": words.cell(step.ratio, "×"),
            "What changed": "; ".join(map(str, step.changes[:4])) or "no recorded fact",
        }
        for series, step in steps
    ]
    yield Table("Change points, where a ratio above 1 is better", table[:_ROWS])


def _trend(series: Series) -> charts.Chart | None:
    marks, dates = [], []
    for place, (member, value, low, high) in enumerate(series.points):
        at = words.moment(member.started_at)
        tip = {"At": at, "Run": member.run_id, "Driver": member.driver}
        marks.append(Mark(value, series.unit, low, high, x=place, tip=tip))
        dates.append(at or "undated")
    one_day = len({date[:10] for date in dates}) == 1
    title = f"Runs on {dates[0][:10]}, UTC" if one_day else "Runs, in order"
    across = Across(title, labels=[date[11:16] if one_day else date[:10] for date in dates])
    borders = {step.place - 0.5: words.times(step.ratio) for step in series.steps}
    return charts.curves(series.name, series.device, marks, across, "Value", borders=borders)
