"""Whether a comparison lets a change through. It does not for lack of evidence."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from benchive.queries import patterns
from benchive.queries.compare.model import Case, Comparison, Pair
from benchive.queries.compare.readings import Reading
from benchive.queries.patterns import Pattern
from benchive.schema.errors import BenchiveError
from benchive.schema.summary import MIN_ROUNDS

_LOSSES = {
    "broken": "now fails",
    "unsupported": "is no longer supported",
    "missing": "is missing",
    "revised": "has another revision",
}


class Regression(NamedTuple):
    pair: Pair
    case: Case
    why: str


@dataclass(frozen=True)
class Gate:
    failures: list[Regression]
    excused: list[Regression]
    """Regressions that a known failure names."""
    unused: list[Pattern]
    """Known failures that did not occur."""
    inconclusive: int
    """How many shared cases were too noisy to call."""

    @property
    def passed(self) -> bool:
        return not self.failures


def gate(comparison: Comparison, known: Sequence[Pattern] = ()) -> Gate:
    """Passing with no interval on any case would prove nothing, so that is an error."""
    failures: list[Regression] = []
    excused: list[Regression] = []
    used = []
    for pair in comparison.pairs:
        for case in pair.cases:
            if why := _objection(case):
                device = case.reading.newest._asdict()
                columns = {key: device[key] for key in ("backend", "model", "driver_name")}
                named = [pattern for pattern in known if pattern.matches(case, **columns)]
                (excused if named else failures).append(Regression(pair, case, why))
                used += named
    if not failures and all(case.ratio_low is None for case in comparison.cases):
        raise BenchiveError("No case has repeated values on both sides, so the gate cannot pass.")
    unused = [pattern for pattern in known if pattern not in used]
    undecided = sum(not case.gap and case.verdict == "inconclusive" for case in comparison.cases)
    return Gate(failures, excused, unused, undecided)


def read_known_failures(path: Path) -> list[Pattern]:
    """A pattern a line. `#` begins a comment."""
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except (OSError, UnicodeError) as error:
        raise BenchiveError(f"Cannot read {path}: {error}") from error
    return [patterns.parse(text) for line in lines if (text := line.partition("#")[0].strip())]


def _objection(case: Case) -> str | None:
    if case.gap:
        return _LOSSES.get(case.gap)
    if case.verdict == "slower":
        return "is slower"
    if case.a and case.b and case.b.failures and not case.a.failures:
        return "now fails in some runs"
    worse = case.ratio and case.ratio < 1 / (1 + (case.min_effect or 0))
    if worse and min(_replicates(side) for side in (case.a, case.b) if side) < MIN_ROUNDS:
        return "looks slower, on too few rounds to clear it"
    return None


def _replicates(reading: Reading) -> int:
    return max(len(reading.logs), sum(map(len, reading.rounds.values())))
