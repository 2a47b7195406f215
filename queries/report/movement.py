"""Moving data and sharing out work: memory, transfers and scaling."""

import dataclasses
import re
from collections.abc import Sequence

from benchive.queries.members import grouped
from benchive.queries.report import charts, words
from benchive.queries.report.charts import Across, Mark
from benchive.queries.report.document import Blocks, Section, Text, section
from benchive.queries.report.machine import Entry, Machine, best, by_hardware, varying

_KERNELS = ("read", "write", "copy", "scale", "add", "triad", "dot")
_LEVELS = ("shared", "l1", "l2", "l3", "dram")
_WORKING_SET = Across("Working set", "B")
_CACHE = re.compile(r"[cg]pu\.cache\.(l\d)")


def memory(machine: Machine) -> Section:
    return section("Memory and caches", _memory(machine), machine.why_none("memory.*"))


def _memory(machine: Machine) -> Blocks:
    chases = by_hardware(_sized(machine.find("memory.latency")))
    sentences = []
    for name, found in chases.items():
        ends = [e for e in best(found) if e.processor is found[0].processor]
        near, far = (pick(ends, key=_bytes) for pick in (min, max))
        if near is not far:
            said = [
                f"{words.quantity(e.value, 's')} in {words.size(_bytes(e))}" for e in (near, far)
            ]
            sentences.append(f"On {name}, a dependent load takes {' and '.join(said)}.")
    yield Text(" ".join(sentences)) if sentences else None
    sweeps = by_hardware(_sized(best(machine.find("memory.sweep"))))
    reads = by_hardware(best(machine.find(*(f"memory.read level={level}" for level in _LEVELS))))
    for name, found in by_hardware(machine.find("memory.*")).items():
        caches = _caches(found)
        marked = "Dotted lines are cache sizes" if caches else "No cache size was recorded"
        if sweep := sweeps.get(name):
            marks, title = _sweep(sweep, "bytes"), f"{name}: read bandwidth"
            caption = ". ".join(filter(None, (words.phrase(sweep[0].params, ["threads"]), marked)))
            yield charts.curves(title, caption, marks, _WORKING_SET, "Bandwidth", borders=caches)
        else:
            levels = reads.get(name, [])
            marks = [e.mark(_level(e, varying(levels, "level"))) for e in levels]
            title = f"{name}: read bandwidth by level"
            yield charts.rows(title, "Best variant of each", marks, "Bandwidth")
        marks, title = _sweep(chases.get(name, []), "bytes"), f"{name}: latency"
        yield charts.curves(title, marked, marks, _WORKING_SET, "Time of a load", borders=caches)
    streams = best(machine.find(*(f"memory.{kernel} level=dram" for kernel in _KERNELS)))
    for name, found in by_hardware(streams).items():
        found = [e for e in found if e.params.get("threads", "all") == "all"] or found
        kernels = grouped(found, lambda entry: (entry.processor, entry.result.benchmark))
        tops = [max(like, key=lambda entry: entry.value) for like in kernels.values()]
        if len({entry.result.benchmark for entry in tops}) > 1:
            marks = [entry.mark(entry.result.benchmark) for entry in tops]
            yield charts.rows(
                f"{name}: DRAM bandwidth", "Best type and variant", marks, "Bandwidth"
            )


def _level(entry: Entry, more: Sequence[str]) -> str:
    size = entry.result.bytes if entry.params["level"] != "shared" else None
    name = words.phrase(entry.params, ["level", *more]).replace("level=shared", "Shared memory")
    return f"{name}, over {words.size(size)}" if size else name


def _bytes(entry: Entry) -> float:
    return words.number(entry.params.get("bytes")) or 0


def _sized(entries: Sequence[Entry]) -> list[Entry]:
    return list(filter(_bytes, entries))


def _caches(entries: Sequence[Entry]) -> dict[float, str]:
    """The size of one cache of each level, from facts such as `16x49152`."""
    found = {}
    for fact in entries[0].processor.device.device_facts:
        size = words.number((fact.value or "").partition(" ")[0].rpartition("x")[2])
        if size and (level := _CACHE.fullmatch(fact.key)):
            found[size] = f"{level[1].upper()} {words.size(size)}"
    return found


def _sweep(entries: Sequence[Entry], key: str) -> list[Mark]:
    """Points over one param. Whatever else differs between them makes a line of its own."""
    keys = varying(entries, key)
    several = len({entry.processor for entry in entries}) > 1
    kinds = {(e.processor, e.result.variant_id) for e in entries}
    variants = len(kinds) > len({processor for processor, _ in kinds})
    marks = []
    for entry in entries:
        details = [words.phrase(entry.params, keys), variants and words.pairs(entry.result.variant)]
        parts = [several and entry.processor.label, *details]
        series = ", ".join(str(part) for part in parts if part) if any(details) else None
        if place := words.number(entry.params.get(key)):
            marks.append(entry.mark(series=series, x=place))
    return marks


def transfers(machine: Machine) -> Section:
    return section("Transfers", _transfers(machine), machine.why_none("transfer.*", "gpu"))


def _transfers(machine: Machine) -> Blocks:
    directions = {"transfer.to_device": "to the device", "transfer.to_host": "to the host"}
    for name, found in by_hardware(best(machine.find("transfer.*"))).items():
        ways = {way: [e for e in found if e.result.benchmark == b] for b, way in directions.items()}
        tops = [(way, max(like, key=lambda e: e.value)) for way, like in ways.items() if like]
        said = [
            f"{words.quantity(e.value, 'B/s')} {way} ({words.phrase(e.params)})" for way, e in tops
        ]
        yield Text(f"{name} reaches {words.listed(said)}.") if said else None
        drawn: list[Entry] = []
        for way, like in ways.items():
            for sweep in grouped(_sized(like), lambda entry: entry.processor).values():
                if len(set(map(_bytes, sweep))) > 1:
                    drawn += sweep
                    title = f"{sweep[0].processor.label}: {way}"
                    marks, across = _sweep(sweep, "bytes"), Across("Size of a copy", "B")
                    yield charts.curves(title, "By kind of host memory", marks, across, "Bandwidth")
        marks = [
            e.mark(f"{e.result.benchmark} {words.phrase(e.params)}")
            for e in found
            if e not in drawn
        ]
        yield charts.rows(f"{name}: {'other ' * bool(drawn)}copies", "", marks, "Bandwidth")


def scaling(machine: Machine) -> Section:
    return section("Scaling", _scaling(machine), machine.why_none("scaling.*"))


def _scaling(machine: Machine) -> Blocks:
    rows = machine.scope.query("scaling") if machine.find("scaling.strong", "scaling.weak") else []
    points = [(row, machine.entry(row)) for row in rows if row["speedup"]]
    drawn, sentences = [], []
    for found in grouped(points, lambda point: point[1].processor).values():
        most, name = max(row["workers"] for row, _ in found), found[0][1].processor.label
        workers = "devices" if "devices" in found[0][1].params else "threads"
        if most == 1:
            sentences.append(f"{name} was measured alone, so it shows no scaling over {workers}.")
            continue
        keys = varying([entry for _, entry in found], workers)
        marks = []
        for row, entry in found:
            series = f"{row['benchmark'].partition('.')[2]} {words.phrase(entry.params, keys)}"
            mark, gain = entry.mark(series=series.strip(), x=row["workers"]), row["speedup"]
            low, high = (end and end * gain / mark.value for end in (mark.low, mark.high))
            tip = {**mark.tip, "Rate": words.quantity(mark.value, mark.unit)}
            marks.append(
                dataclasses.replace(mark, value=gain, unit="×", low=low, high=high, tip=tip)
            )
        ends = [f"{words.times(m.value)} ({m.series})" for m in marks if m.x == most]
        sentences.append(f"{most} {workers} of {name} give {words.listed(ends)}.")
        caption = "Strong scaling splits fixed work; weak scaling gives each the same"
        ideal, across = {"ideal": [(1.0, 1.0), (most, most)]}, Across(workers.capitalize())
        drawn.append(
            charts.curves(f"{name}: {workers}", caption, marks, across, "Speed-up", guides=ideal)
        )
    yield Text(" ".join(sentences)) if sentences else None
    yield from drawn
    marks = _sweep(best(machine.find("scaling.size")), "n")
    caption = "An element-wise kernel, launches included"
    yield charts.curves("Size of the problem", caption, marks, Across("Elements"), "Bandwidth")
