"""Decides which sections a selection gets, and in what order."""

from collections.abc import Sequence

from benchive.archive import Archive
from benchive.queries.members import Member, grouped
from benchive.queries.report import (
    appendix,
    choices,
    compute,
    fleet,
    maths,
    movement,
    overview,
    words,
)
from benchive.queries.report.document import Document, Section
from benchive.queries.report.machine import machine
from benchive.queries.report.scope import Scope, host, scope_of

_CHARACTERISTICS = (
    compute.simd,
    compute.by_type,
    compute.roofline,
    movement.memory,
    movement.transfers,
    movement.scaling,
    choices.overheads,
    choices.worth,
    maths.maths,
    choices.workloads,
    choices.winners,
)


def build(archive: Archive, selectors: Sequence[str] = (), title: str | None = None) -> Document:
    """The report on what any of the selectors names, or on the whole archive."""
    scope = scope_of(archive, selectors)
    found = scope.members()
    compared = []
    if len(selectors) > 1 or len(scope.selection.run_ids) > 1:
        from benchive.queries.report.comparison import comparisons

        compared = comparisons(archive, selectors, found)
    # A comparison leads, unless there is only a reason why there is none.
    leading = [section for section in compared if section.blocks or len(selectors) > 1]
    across = [section for section in compared if section not in leading] + _across(scope, found)
    if len(set(map(host, found))) > 1:
        sections = [*leading, fleet.at_a_glance(scope, found), *across, appendix.all_results(scope)]
        names = words.listed(sorted({member.model for member in found if member.model}), 3)
        heading = f"{len(scope.selection.run_ids):,} runs" + f": {names}" * bool(names)
        return Document(title or heading, _span(found), sections + appendix.ending(scope))
    one = machine(scope)
    sections = [
        *leading,
        overview.at_a_glance(one),
        *(section for section in across if section.blocks),
        *(characteristic(one) for characteristic in _CHARACTERISTICS),
        appendix.all_results(one.scope),
        appendix.fingerprint(one),
        *appendix.ending(scope),
    ]
    return Document(title or overview.title(one), overview.facts(one), sections)


def _across(scope: Scope, found: Sequence[Member]) -> list[Section]:
    """Within a machine, a GPU against its CPU is left to the section on workloads."""
    fleet_wide = len(set(map(host, found))) > 1

    def differ(column: str, *within: str) -> bool:
        alike = grouped(found, lambda member: tuple(getattr(member, name) for name in within))
        return fleet_wide or any(
            len({getattr(m, column) for m in like}) > 1 for like in alike.values()
        )

    makers = {
        fleet.vendors: differ("hardware", "kind"),
        fleet.drivers: differ("driver", "hardware", "backend"),
        fleet.trends: differ("run_id", "hardware", "backend"),
    }
    return [make(scope) for make, wanted in makers.items() if wanted]


def _span(found: Sequence[Member]) -> list[str]:
    days = sorted({words.moment(member.started_at)[:10] for member in found} - {""})
    span = [" to ".join(dict.fromkeys((days[0], days[-1])))] if days else []
    return [*span, *sorted({member.source for member in found})]
