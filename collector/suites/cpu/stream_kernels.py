"""The code of the STREAM kernels."""

import functools
from dataclasses import dataclass

from benchive.collector.suites import Source
from benchive.collector.suites.cpu.ir import Writer
from benchive.collector.suites.cpu.isa import Isa
from benchive.collector.suites.references import STREAM_ARRAYS, STREAM_SCALAR

ARRAYS = {**STREAM_ARRAYS, "write": "a"}

LINE, UNROLL = 64, 8

GRANULE = LINE * UNROLL
"""A kernel takes a multiple of this many bytes of each array."""

COMPILED_ADD = Source(
    "numba",
    """\
def run(a, b, c, count, iterations):
    for _ in range(iterations):
        for i in range(count):
            a[i] = b[i] + c[i]
""",
)


@dataclass(frozen=True)
class Shape:
    store: str = "plain"
    streams: int = 1
    """Parts of each array that are gone through side by side, to keep more prefetchers busy."""
    prefetch: int = 0
    """How many bytes ahead lines are asked for."""


def _result(ir: Writer, kernel: str, scalar: str, loaded: list[str], total: str) -> str:
    match kernel:
        case "read":
            # AVX-512 does both in one instruction, so arithmetic never holds the loads up.
            return ir.apply("xor", total, ir.apply("xor", *loaded))
        case "dot":
            return ir.multiply_add(loaded[0], loaded[1], total)
        case "write":
            return scalar
        case "copy":
            return loaded[0]
        case "scale":
            return ir.apply("fmul", loaded[0], scalar)
        case "add":
            return ir.apply("fadd", *loaded)
    return ir.multiply_add(loaded[1], scalar, loaded[0])


def _reduce(ir: Writer, kernel: str, totals: list[str]) -> None:
    """Fold every lane of the totals into the first element of `sums`."""
    operation = "xor" if kernel == "read" else "fadd"
    total = functools.reduce(functools.partial(ir.apply, operation), totals)
    result = ir.value(f"load {ir.scalar}, ptr %sums")
    for lane in range(ir.lanes):
        part = (
            ir.value(f"extractelement {ir.vector} {total}, i32 {lane}") if ir.lanes > 1 else total
        )
        result = ir.value(f"{operation} {ir.scalar} {result}, {part}")
    ir.do(f"store {ir.scalar} {result}, ptr %sums")


@functools.cache
def source(kernel: str, dtype: str, isa: Isa, shape: Shape) -> Source:
    """`run(arrays..., [sums], count, iterations)` makes that many passes over `count` elements."""
    names, reduces = ARRAYS[kernel], "a" not in ARRAYS[kernel]
    pointers = [*names, *["sums"] * reduces]
    ir = Writer(isa, "u64" if kernel == "read" else dtype, pointers, ["count", "iterations"])
    scalar, nontemporal = "" if reduces else ir.splat(STREAM_SCALAR), shape.store == "nontemporal"
    # Each stream takes whole lines, or non-temporal stores would leave them half written.
    line = LINE // isa.bytes if isa.bytes else UNROLL
    vectors, part = (
        max(UNROLL // shape.streams, line),
        ir.value(f"udiv i64 %count, {shape.streams}"),
    )
    offsets = [ir.value(f"mul i64 {part}, {stream}") for stream in range(shape.streams)]
    starts = [{name: ir.element(f"%{name}", offset) for name in names} for offset in offsets]
    with ir.loop("%iterations", carried=["zeroinitializer"] * UNROLL * reduces) as passes:
        with ir.loop(part, vectors * ir.lanes, passes.carried) as loop:
            for stream, start in enumerate(starts):
                at = {name: ir.element(pointer, loop.index) for name, pointer in start.items()}
                for k in range(vectors):
                    for name in names if shape.prefetch and k % line == 0 else ():
                        if name != "a" or not nontemporal:
                            _prefetch(ir, ir.element(at[name], k * ir.lanes), shape.prefetch)
                    loaded = [ir.load(at[name], k) for name in names if name != "a"]
                    if reduces:
                        n = (stream * vectors + k) % UNROLL
                        loop.carried[n] = _result(ir, kernel, scalar, loaded, loop.carried[n])
                    else:
                        ir.store(_result(ir, kernel, scalar, loaded, ""), at["a"], k, nontemporal)
        passes.carried = loop.carried
    if reduces:
        _reduce(ir, kernel, passes.carried)
    return ir.source()


def _prefetch(ir: Writer, address: str, distance: int) -> None:
    ahead = ir.value(f"getelementptr i8, ptr {address}, i64 {distance}")
    # For reading, into the second level, as data.
    ir.do(ir.call("void", "prefetch.p0", f"ptr {ahead}", "i32 0", "i32 2", "i32 1"))
