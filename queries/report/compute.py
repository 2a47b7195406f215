"""Arithmetic: instruction sets, types and the roofline."""

from benchive.queries.members import grouped
from benchive.queries.report import charts, words
from benchive.queries.report.charts import Across
from benchive.queries.report.document import Blocks, Cell, Number, Section, Table, Text, section
from benchive.queries.report.machine import Entry, Machine, best, by_hardware, varying

_OPERATIONS = {
    "compute.fma": "FMA",
    "compute.mad": "multiply-add",
    "compute.dot": "dot product",
    "compute.dot_float": "dot product",
    "compute.tensor": "matrix units",
    "compute.tensor_int": "matrix units",
}


def simd(machine: Machine) -> Section:
    why = machine.why_none("vector.*", "cpu")
    return section("Scalar against SIMD", _simd(machine), why)


def _simd(machine: Machine) -> Blocks:
    if not machine.find("* isa=scalar") or not (gains := machine.scope.query("simd-speedup")):
        return
    single = [row for row in gains if row["params"].get("threads") == "1"] or gains
    sentences = []
    for wanted in ("compute.fma", "l1", "dram"):
        if rows := [r for r in single if wanted in (r["benchmark"], r["params"].get("level"))]:
            top = max(rows, key=lambda row: (row["params"].get("dtype") == "f32", row["speedup"]))
            case = f"{top['benchmark']} ({words.phrase(top['params'])})"
            sentences.append(f"{words.times(top['speedup'])} in {case} with {top['isa']}")
    if sentences:
        yield Text(f"The best gain over scalar code is {words.listed(sentences)}.")
    typical = {
        isa: max(r["speedup"] for r in rows)
        for isa, rows in grouped(single, lambda r: r["isa"]).items()
    }
    order = sorted(typical, key=lambda isa: (isa != "scalar", isa == "numba", typical[isa]))
    for title, wanted, quantity in (
        ("FMA in registers", "compute.fma threads=1", "Throughput"),
        ("Adding f32 arrays, by where they lie", "vector.add dtype=f32 threads=1", "Bandwidth"),
    ):
        entries = [e for e in machine.find(wanted) if e.result.variant.get("isa") in order]
        entries.sort(key=lambda e: order.index(e.result.variant["isa"]))
        for name, found in by_hardware(entries).items():
            keys = varying(found) or ["dtype"]
            found.sort(key=lambda e: (e.result.bytes or 0) if "level" in keys else 0)
            marks = [
                e.mark(words.phrase(e.params, keys), isa, hue=order.index(isa))
                for e in found
                for isa in [e.result.variant["isa"]]
            ]
            yield charts.rows(title, f"{name}, one thread", marks, quantity)
    table: list[dict[str, Cell]] = [
        {"Case": f"{rows[0]['benchmark']} {words.pairs(rows[0]['params'])}"}
        | {str(isa): "" for isa in order if isa != "scalar"}
        | {r["isa"]: words.cell(r["speedup"], "×") for r in rows if r["isa"] != "scalar"}
        for rows in grouped(
            gains, lambda r: (r["model"], r["benchmark"], str(r["params"]))
        ).values()
    ]
    yield Table("Speed-up over scalar code in every case", table, folded=True)


def by_type(machine: Machine) -> Section:
    return section("Compute by type", _by_type(machine), machine.why_none("compute.*"))


def _whole_device(entries: list[Entry]) -> list[Entry]:
    return [entry for entry in best(entries) if entry.params.get("threads", "all") == "all"]


def _by_type(machine: Machine) -> Blocks:
    peaks = by_hardware(_whole_device(machine.find(*_OPERATIONS)))
    sentences = []
    for name, found in peaks.items():
        fma = {
            e.params.get("dtype"): e
            for e in sorted(found, key=lambda e: e.value)
            if e.result.benchmark == "compute.fma"
        }
        if "f32" in fma and "f64" in fma:
            top = max(found, key=lambda entry: entry.value)
            sentences.append(
                f"On {name}, f64 runs at {words.times(fma['f64'].value / fma['f32'].value)} the "
                f"rate of f32, and the fastest is {_operation(top)}, at "
                f"{words.times(top.value / fma['f32'].value)}."
            )
    yield Text(" ".join(sentences)) if sentences else None
    for name, found in peaks.items():
        marks = [e.mark(_operation(e)) for e in sorted(found, key=lambda entry: entry.value)]
        yield charts.rows(f"{name}: peak arithmetic", "Best variant of each", marks, "Throughput")
    for name, found in by_hardware(_whole_device(machine.find("matrix.gemm"))).items():
        marks = [
            e.mark(words.phrase(e.params, ["dtype", "n"]), note=e.result.variant.get("library", ""))
            for e in found
        ]
        yield charts.rows(
            f"{name}: matrix products", "Best library at each size", marks, "Throughput"
        )


def _operation(entry: Entry) -> str:
    params = {k: v for k, v in entry.params.items() if k != "threads" and v != "burst"}
    name = f"{params.pop('dtype', '')} {_OPERATIONS[entry.result.benchmark]}".strip()
    return ", ".join(filter(None, (name, words.phrase(params))))


def roofline(machine: Machine) -> Section:
    return section("Roofline", _roofline(machine), machine.why_none("roofline.*"))


def _roofline(machine: Machine) -> Blocks:
    rows = [row for row in machine.scope.query("roofline") if row["threads"] == "all"]
    setups = grouped(rows, lambda row: (row["model"], row["backend"], row["driver_version"]))
    # One chart a device, under the backend and driver that have most to show.
    fullest = {s[0]["model"]: s for s in sorted(reversed(setups.values()), key=len)}
    drawn, sentences = [], []
    for setup in fullest.values():
        roofs = {row["dtype"]: row for row in setup if row["dtype"] in ("f32", "f64")}
        points = [(row, machine.entry(row)) for row in setup if row["intensity"]]
        if not (points and roofs):
            continue
        marks = [
            entry.mark(series=f"{row['dtype']} sweep", x=row["intensity"], hue=entry.processor.hue)
            if row["benchmark"] == "roofline.sweep"
            else entry.mark(
                row["benchmark"].partition(".")[2], "workloads", x=row["intensity"], hue=5
            )
            for row, entry in points
        ]
        places = [mark.x for mark in marks] + [roof["ridge"] for roof in roofs.values()]
        left, right = min(places) / 2, max(places) * 2
        guides = {
            f"{dtype} roof, {words.quantity(roof['compute_roof'], 'FLOP/s')}": [
                (left, left * roof["memory_roof"]),
                (roof["ridge"], roof["compute_roof"]),
                (right, roof["compute_roof"]),
            ]
            for dtype, roof in roofs.items()
        }
        name, (dtype, roof) = points[0][1].processor.label, min(roofs.items())
        sentences.append(
            f"On {name}, {dtype} work is bound by memory below {roof['ridge']:.3g} FLOP a byte."
        )
        caption = f"The slope is its DRAM bandwidth, {words.quantity(roof['memory_roof'], 'B/s')}"
        across = Across("FLOP a byte", "FLOP/B")
        drawn.append(charts.curves(name, caption, marks, across, "Throughput", guides=guides))
    yield Text(" ".join(sentences)) if sentences else None
    yield from drawn
    yield Table(
        "Each workload against its roof",
        [
            {
                "Device": machine.entry(row).processor.label,
                "Workload": row["benchmark"],
                "FLOP a byte": Number(f"{row['intensity']:.3g}", row["intensity"]),
                "Bound by": row["bound"],
                "Throughput": words.cell(row["value"], row["unit"]),
                "Of its roof": words.percent(row["percent"] / 100),
            }
            for row in rows
            if row["intensity"] and row["benchmark"] != "roofline.sweep"
        ],
        folded=True,
    )
