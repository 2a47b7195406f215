"""Which cases a run holds, given its mode, `--only` and `--param`."""

import fnmatch
import typing
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from benchive.collector.suites.declare import Declaration, Point, Tier
from benchive.collector.target import Target
from benchive.schema.errors import BenchiveError, no_match
from benchive.schema.plans import Plan

TIERS = typing.get_args(Tier)

Term = tuple[str | None, str]
"""One thing asked for: a param and its value, or None and a glob over benchmark names."""


@dataclass(frozen=True)
class Filter:
    """A case must match one of the globs, and one of the values given for each param."""

    only: Sequence[str] = ()
    params: Mapping[str, Sequence[str]] = field(default_factory=dict)

    def terms(self) -> list[Term]:
        pairs = [(key, value) for key, values in self.params.items() for value in values]
        return [*((None, glob) for glob in self.only), *pairs]

    def met(self, benchmark: str, values: Mapping[str, Any]) -> set[Term] | None:
        """The terms that a case meets, or None if it is left out."""
        met = {
            (key, text)
            for key, text in self.terms()
            if (_named(benchmark, text) if key is None else str(values.get(key)) == text)
        }
        return met if {key for key, _ in met} == {key for key, _ in self.terms()} else None

    def check(self, cases: Sequence[tuple[str, Mapping[str, Any]]]) -> None:
        """Raise an error with near matches unless every term selects one of these cases."""
        for glob in self.only:
            if not any(_named(benchmark, glob) for benchmark, _ in cases):
                raise no_match("benchmark on these devices", glob, [name for name, _ in cases])
        named = [
            values for name, values in cases if Filter(self.only).met(name, values) is not None
        ]
        for key, texts in self.params.items():
            listed = {str(values[key]) for values in named if key in values}
            if not listed:
                raise no_match("param", key, [name for values in named for name in values])
            if unknown := set(texts) - listed:
                raise no_match(f"value of {key}", min(unknown), listed)
        met = set[Term]().union(*(self.met(*case) or () for case in cases))
        for param, text in set(self.terms()) - met:
            given = f"--param {param}={text}" if param else f"--only {text}"
            raise BenchiveError(f"No case matches {given} together with the other filters.")


def _named(benchmark: str, glob: str) -> bool:
    """A family's name stands for all its benchmarks."""
    return any(fnmatch.fnmatchcase(benchmark.lower(), glob.lower() + end) for end in ("", ".*"))


def _with_free_values(declaration: Declaration, target: Target, wanted: Filter) -> list[Point]:
    """The listed points, and copies of them for each whole number that the suite does not list."""
    points = list(declaration.points(target))
    for key in declaration.free:
        on_axis = [point for point in points if key in point.values]
        listed = {str(point.values[key]) for point in on_axis}
        for text in wanted.params.get(key, ()):
            if text not in listed and text.isdecimal() and str(int(text)) == text != "0":
                points += [Point({**p.values, key: int(text)}, p.tier) for p in on_axis]
    return points


def select(
    declarations: Iterable[Declaration], targets: Sequence[Target], tier: Tier, wanted: Filter
) -> list[list[Plan]]:
    """The plans for each target. What is asked for by name runs even if its tier is higher."""
    candidates = [
        (index, declaration, point)
        for declaration in declarations
        for index, target in enumerate(targets)
        for point in _with_free_values(declaration, target, wanted)
    ]
    wanted.check([(declaration.about.name, point.values) for _, declaration, point in candidates])
    highest = max(TIERS.index(tier), bool(wanted.terms()))
    matching = [
        (index, declaration, point, met, max(TIERS.index(point.tier), highest))
        for index, declaration, point in candidates
        if (met := wanted.met(declaration.about.name, point.values)) is not None
    ]
    lowest: dict[tuple[int, Term], int] = {}
    for index, _, _, met, level in matching:
        for term in met:
            lowest[index, term] = min(lowest.get((index, term), level), level)
    chosen: list[dict[object, Plan]] = [{} for _ in targets]
    for index, declaration, point, met, level in matching:
        key = declaration.about.name, frozenset((k, str(v)) for k, v in point.values.items())
        needed = level == highest or any(lowest[index, term] == level for term in met)
        if needed and key not in chosen[index]:
            chosen[index][key] = declaration.plan(targets[index], point.values)
    return [list(plans.values()) for plans in chosen]
