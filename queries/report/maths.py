"""Maths functions by input range."""

from collections import Counter

from benchive.queries.members import grouped
from benchive.queries.report import charts, words
from benchive.queries.report.document import Blocks, Cell, Number, Section, Table, Text, section
from benchive.queries.report.machine import Entry, Machine, best, by_hardware, varying

_RANGES = {
    "2pi": "0 to 2π",
    "2pow30": "0 to 2³⁰",
    "large": "above 2³⁰",
    "finite": "any finite value",
}


def maths(machine: Machine) -> Section:
    return section("Maths functions", _maths(machine), machine.why_none("math.*", "gpu"))


def _maths(machine: Machine) -> Blocks:
    entries = best(machine.find("math.*"))
    drawn, sentences = [], []
    for found in by_hardware(entries).values():
        found = [entry for entry in found if entry.processor is found[0].processor]
        # The other params depart one at a time from a common base, which the charts keep to.
        others = varying(found, "dtype", "range", "accuracy")
        base = Counter(words.phrase(e.params, others) for e in found).most_common(1)[0][0]
        found = [e for e in found if words.phrase(e.params, others) == base and "range" in e.params]
        order = {name: place for place, name in enumerate(_RANGES)}
        found.sort(
            key=lambda e: (order.get(e.params["range"], 9), e.params.get("accuracy") == "fast")
        )
        kinds = list(dict.fromkeys(_kind(entry) for entry in found))
        for function, calls in grouped(found, lambda entry: entry.result.benchmark).items():
            name = calls[0].processor.label
            marks = [e.mark(_range(e), _kind(e), hue=kinds.index(_kind(e))) for e in calls]
            drawn.append(
                charts.rows(
                    f"{function} by input range", f"{name}, {base}", marks, "Cost of a call"
                )
            )
        spans = [
            (max(like, key=lambda e: e.value), min(like, key=lambda e: e.value))
            for like in grouped(found, lambda e: (e.result.benchmark, _kind(e))).values()
            if len(like) > 1
        ]
        if spans:
            slow, fast = max(spans, key=lambda span: span[0].value / span[1].value)
            sentences.append(
                f"On {slow.processor.label} the inputs matter most to {slow.result.benchmark} "
                f"({_kind(slow)}): {_range(slow)} costs {words.times(slow.value / fast.value)} as "
                f"much as {_range(fast)}."
            )
    yield Text(" ".join(sentences)) if sentences else None
    yield from drawn
    table: list[dict[str, Cell]] = [
        {
            "Device": entry.processor.label,
            "Case": f"{entry.result.benchmark} {words.pairs(entry.params)}",
            "Cost": words.cell(entry.value, entry.result.unit),
            "Worst error, ULP": Number("" if ulp is None else f"{ulp:.3g}", ulp),
        }
        for entry in entries
        for ulp in [entry.result.metrics.get("max_ulp")]
    ]
    yield Table("Cost and accuracy of every call", table, folded=True)


def _kind(entry: Entry) -> str:
    return words.phrase(entry.params, ["dtype", "accuracy"])


def _range(entry: Entry) -> str:
    return _RANGES.get(entry.params["range"], entry.params["range"])
