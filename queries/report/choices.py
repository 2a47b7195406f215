"""What a programmer decides: overheads, what avoids them, and where to run which work."""

import statistics
from collections.abc import Iterator, Mapping, Sequence

from benchive.queries import ceilings
from benchive.queries.members import grouped
from benchive.queries.report import charts, words
from benchive.queries.report.charts import Mark
from benchive.queries.report.document import Blocks, Cell, Section, Table, Text, section
from benchive.queries.report.machine import Entry, Machine, best, varying

_ENDS = "Lines span the ratios that the two intervals allow"
_SHOWN = 8
# A name, the plain way, and the better way. Other params must be equal.
_REMEDIES = (
    (
        "Pooling allocations",
        "overhead.allocate allocator=raw",
        "overhead.allocate allocator=pooled",
    ),
    ("Fusing four kernels", "overhead.fusion kernels=4", "overhead.fusion kernels=1"),
    ("Launching as a graph", "overhead.launch", "overhead.graph nodes=256"),
    ("Pinning uploads", "transfer.to_device memory=pageable", "transfer.to_device memory=pinned"),
)
_CHOSEN = {"allocator", "kernels", "nodes", "memory"}
_GOALS = {
    "latency": (
        "memory.latency",
        "latency.fma dtype=f32",
        "overhead.round_trip",
        "overhead.launch",
    ),
    "throughput": (
        *("compute.fma dtype=f32", "compute.fma dtype=f64", "compute.tensor dtype=bf16"),
        *("matrix.gemm dtype=f32", "memory.read level=dram", "memory.triad level=dram"),
    ),
    "energy": ("energy.fma dtype=f32", "energy.fma dtype=f64", "energy.tensor", "energy.read"),
}


def overheads(machine: Machine) -> Section:
    found = [e for e in best(machine.find("overhead.*")) if e.result.benchmark != "overhead.fusion"]
    found.sort(key=lambda entry: entry.processor.hue)
    drawn = []
    for title, once in (("Each time", False), ("Once", True)):
        names = ("overhead.compile", "overhead.first_launch", "overhead.startup")
        chosen = [entry for entry in found if (entry.result.benchmark in names) == once]
        marks = [entry.mark(_case(entry).removeprefix("overhead.")) for entry in chosen]
        drawn.append(charts.rows(title, "Shorter is better", marks, "Time"))
    said = [
        f"{words.quantity(entry.value, entry.result.unit)} on {entry.processor.label}"
        for entry in best(machine.find("overhead.round_trip"))
    ]
    text = Text(f"Launching a kernel and waiting for it takes {words.listed(said)}.")
    why = machine.why_none("overhead.*", "gpu")
    return section("Overheads", [text if said else None, *drawn], why)


def worth(machine: Machine) -> Section:
    why = machine.why_none("overhead.*", "gpu")
    return section("What choices are worth", _worth(machine), why)


def _worth(machine: Machine) -> Blocks:
    remedies = list(_remedies(machine))
    gains = grouped(remedies, lambda mark: mark.label.partition(",")[0])
    said = [f"{str(k).lower()} {words.times(max(m.value for m in v))}" for k, v in gains.items()]
    sentences = [f"At best, the gains are: {words.listed(said)}."] if said else []
    drawn = [charts.rows("Gain over the plain way", _ENDS, remedies, "Speed-up")]
    several = len({p.device.backend for p in machine.processors}) > 1
    rows = machine.scope.query("cross-backend") if several else []
    cases = grouped(rows, lambda row: (row["model"], row["benchmark"], _task(row["params"])))
    duels = []
    for rivals in cases.values():
        first, *others = sorted(map(machine.entry, rivals), key=lambda e: e.processor.hue)
        duels += [(first, other) for other in others if first.value > 0 and other.value > 0]
    for found in grouped(duels, lambda duel: (duel[0].processor, duel[1].processor)).values():
        one, other = (entry.processor for entry in found[0])
        marks = [_ratio(b, a, _case(a)) for a, b in found]
        mean = statistics.geometric_mean(mark.value for mark in marks)
        title = f"{one.name}: {other.device.backend} against {one.device.backend}"
        sentences.append(
            f"On {one.name}, {other.device.backend} has {words.times(mean)} the speed of "
            f"{one.device.backend}, as the geometric mean of {words.count(len(marks), 'case')}."
        )
        widest = sorted(marks, key=lambda mark: min(mark.value, 1 / mark.value))[:_SHOWN]
        widest.sort(key=lambda mark: -mark.value)
        caption = f"The widest gaps. Above 1, {other.device.backend} is better"
        drawn.append(charts.rows(title, caption, widest, "Ratio"))
    yield Text(" ".join(sentences)) if sentences else None
    yield from drawn


def _remedies(machine: Machine) -> Iterator[Mark]:
    for name, plain, better in _REMEDIES:
        for before in best(machine.find(plain)):
            rest = {key: value for key, value in before.params.items() if key not in _CHOSEN}
            for after in best(machine.find(better)):
                if after.processor is before.processor and rest.items() <= after.params.items():
                    yield _ratio(after, before, ", ".join(filter(None, (name, words.phrase(rest)))))


def workloads(machine: Machine) -> Section:
    return section("Workloads", _workloads(machine), machine.why_none("workload.*"))


def _workloads(machine: Machine) -> Blocks:
    found = [e for e in best(machine.find("workload.*")) if e.params.get("threads") != "1"]
    found = found or best(machine.find("workload.*"))
    kinds = {processor.device.kind for processor in machine.processors}
    rows = machine.scope.query("gpu-speedup") if found and {"cpu", "gpu"} <= kinds else []
    gains = []
    for row in rows:
        if row["benchmark"].startswith(("workload.", "matrix.")):
            on_cpu = {"backend": "cpu", "value": row["cpu_value"], "variant": row["cpu_variant"]}
            cpu = machine.entry(row | on_cpu | {"params": row["params"] | {"threads": "all"}})
            gpu = machine.entry(row)
            gains.append(_ratio(gpu, cpu, _case(gpu)))
    gains.sort(key=lambda mark: (mark.hue, -mark.value))
    if gains:
        low, high = (words.times(pick(mark.value for mark in gains)) for pick in (min, max))
        cpu_name = rows[0]["cpu_model"]
        yield Text(
            f"A GPU has {low} to {high} the speed of all threads of {cpu_name}, without transfers."
        )
    elif found:
        yield Text("A speed-up needs the same workload on a GPU and on all threads of the CPU.")
    keys = varying(found, "threads")
    marks = [e.mark(f"{e.result.benchmark} {words.phrase(e.params, keys)}") for e in found]
    yield charts.rows("Throughput", "Best variant of each", marks, "Throughput")
    yield charts.rows("GPU over CPU", _ENDS, gains, "Speed-up")


def winners(machine: Machine) -> Section:
    rows = [
        _winner(goal, found)
        for goal, wanted in _GOALS.items()
        for pattern in wanted
        if (found := best(machine.find(pattern)))
    ]
    blocks = [Table("", rows)]
    if rows and all(row["For"] != "energy" for row in rows):
        return section(
            "Which is best", [*blocks, Text(f"Energy: {machine.why_none('energy.*', 'gpu')}")]
        )
    return section("Which is best", blocks, machine.why_none("compute.*"))


def _winner(goal: str, entries: Sequence[Entry]) -> dict[str, Cell]:
    """Judged on the case that most devices ran, and of those the largest."""
    cases = grouped(entries, lambda entry: _task(entry.params)).values()

    def breadth(case: list[Entry]) -> tuple[int, float]:
        size = words.number(case[0].params.get("bytes") or case[0].params.get("n"))
        return len({entry.processor for entry in case}), size or 0

    ranked = sorted(max(cases, key=breadth), key=lambda entry: -ceilings.merit(entry.result))
    top = ranked[0]
    lead = ""
    if second := next((e for e in ranked if e.processor is not top.processor), None):
        ratio = _ratio(top, second, "")
        clear = ratio.low is None or ratio.low > 1
        lead = f"{words.times(ratio.value) + ' over' if clear else 'level with'} {second.processor.label}"
    return {
        "For": goal,
        "Case": _case(top),
        "Best": top.processor.label,
        "Variant": words.pairs(top.result.variant),
        "Value": words.cell(top.value, top.result.unit),
        "Lead": lead,
    }


def _task(params: Mapping[str, str]) -> str:
    """What is computed, on however many threads."""
    return words.pairs({key: value for key, value in params.items() if key != "threads"})


def _case(entry: Entry) -> str:
    return f"{entry.result.benchmark} {words.phrase(entry.params)}".strip()


def _ratio(better: Entry, plain: Entry, label: str) -> Mark:
    """Above 1 if `better` is, in a rate or a cost."""
    over, under = better.result, plain.result
    if not over.higher_is_better:
        over, under = under, over
    low = over.ci_low / under.ci_high if over.ci_low and under.ci_high else None
    high = over.ci_high / under.ci_low if over.ci_high and under.ci_low else None
    tip = {
        name: f"{words.quantity(e.value, e.result.unit)}: {_case(e)} on {e.processor.label}"
        for name, e in (("This", better), ("Against", plain))
    }
    value, owner = (over.value or 0) / (under.value or 1), better.processor
    return Mark(value, "×", low, high, label, owner.label, hue=owner.hue, tip=tip)
