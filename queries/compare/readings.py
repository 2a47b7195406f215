"""Reads each setup's results, gathered over its runs."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from benchive.archive import Archive
from benchive.queries.compare.setups import Setup
from benchive.queries.members import NUMBERED, Member, numbered
from benchive.queries.selectors import Selection
from benchive.schema.records import Status
from benchive.schema.summary import WANDER

# From this many runs on, their scatter says all that their rounds would.
_ENOUGH_RUNS = 12

_Key = tuple[int, str, str]
"""A setup's place, a case and a variant."""

_NEWEST = ("status", "reason", "statistic", "bytes", "threads", "kernel_hash", "code_hash")


@dataclass(slots=True)
class Reading:
    """One variant of one case on one side. From `status` to `code_hash` it is the newest run's."""

    benchmark: str
    revision: int | None
    params: dict[str, str]
    variant: dict[str, str]
    unit: str
    higher_is_better: bool
    status: Status
    reason: str | None
    statistic: str | None
    bytes: int | None
    threads: int | None
    kernel_hash: str | None
    code_hash: str | None
    value: float | None
    """The median over the runs in which it was `ok`."""
    failures: int
    """In how many runs it failed, timed out or gave a wrong answer."""
    wander: float | None
    """The most that a CPU's clock moved within any of the runs."""
    flags: list[str]
    newest: Member
    logs: dict[int, float]
    """The logarithm of each run's value, by the run's place in the setup."""
    rounds: dict[int, dict[int, float]] = field(default_factory=dict)
    """By the same place, the logarithm of each round's median."""
    clocks: list[float] = field(default_factory=list)
    """The clock in each of those rounds, where it is known."""


def read(
    archive: Archive, selection: Selection, setups: Sequence[Setup], runs: Iterable[str]
) -> dict[Setup, list[Reading]]:
    query = f"""
        SELECT member_group, case_id, variant_id, max(member_place),
            list(member_place) FILTER (value > 0), list(value) FILTER (value > 0),
            any_value(benchmark), any_value(revision), any_value(params), any_value(variant),
            unit, any_value(higher_is_better),
            {", ".join(f"arg_max_null({column}, member_place)" for column in _NEWEST)},
            median(value), count(*) FILTER (status NOT IN ('ok', 'unsupported')),
            max(metrics['{WANDER}']), list_distinct(flatten(list(flags) FILTER (len(flags) > 0)))
        FROM (FROM results WHERE {selection.where}) JOIN {NUMBERED} USING (run_id, device_id)
        GROUP BY member_group, case_id, variant_id, unit
        ORDER BY any_value(benchmark), case_id, variant_id"""
    params = {**selection.params, **numbered(setup.members for setup in setups)}
    rounds, clocks = _rounds(archive, setups)
    found: dict[Setup, list[Reading]] = {setup: [] for setup in setups}
    lists = list(found.values())
    for row in archive.sql(query, params, runs=runs).fetchall():
        group, case, variant, newest, places, values, *columns, flags = row
        logs = dict(zip(places or (), map(math.log, values or ()), strict=True))
        own = {place: of for place, of in rounds[group, case, variant].items() if place in logs}
        columns += [
            flags or [],
            setups[group].members[newest],
            logs,
            own,
            clocks[group, case, variant],
        ]
        lists[group].append(Reading(*columns))
    return found


def _rounds(
    archive: Archive, setups: Sequence[Setup]
) -> tuple[dict[_Key, dict[int, dict[int, float]]], dict[_Key, list[float]]]:
    groups = [setup.members if len(setup.members) < _ENOUGH_RUNS else () for setup in setups]
    query = f"""
        SELECT member_group, case_id, variant_id, member_place, round, ln(median(value)),
            median(clock_hz)
        FROM samples JOIN {NUMBERED} USING (run_id, device_id) WHERE value > 0
        GROUP BY member_group, case_id, variant_id, member_place, round"""
    runs = {member.run_id for group in groups for member in group}
    found: dict[_Key, dict[int, dict[int, float]]] = defaultdict(dict)
    clocks: dict[_Key, list[float]] = defaultdict(list)
    for row in archive.sql(query, numbered(groups), runs=runs).fetchall():
        found[row[:3]].setdefault(row[3], {})[row[4]] = row[5]
        if row[6]:
            clocks[row[:3]].append(row[6])
    return found, clocks
