"""Memory bandwidth with the STREAM kernels."""

import functools

from benchive.collector.suites import (
    CPU,
    Buffer,
    Launch,
    Point,
    Recipe,
    Scalar,
    Source,
    Target,
    benchmark,
    expect,
    expect_total,
    grid,
    references,
)
from benchive.collector.suites.cpu.ir import Writer
from benchive.collector.suites.cpu.isa import ISAS, pinned, widest
from benchive.collector.suites.references import STREAM_ARRAYS, STREAM_SCALAR

PIECE = 1 << 17
"""The elements of each array that a thread takes in one step of a walk."""

UNROLL = 4


def _source(kernel: str, isa: str) -> Source:
    reads = kernel == "read"
    pointers = [*STREAM_ARRAYS[kernel], *(["sums"] if reads else [])]
    ir = Writer(ISAS[isa], "u64" if reads else "f64", pointers, ["vectors"])
    sums = [ir.load("%sums"), *["zeroinitializer"] * (UNROLL - 1)] if reads else []
    with ir.loop("%vectors", UNROLL, sums) as loop:
        at = {name: ir.address(f"%{name}", loop.index) for name in STREAM_ARRAYS[kernel]}
        for k in range(UNROLL):
            b = ir.load(at["b"], k)
            if reads:
                both = ir.apply("add", b, ir.load(at["c"], k))
                loop.carried[k] = ir.apply("add", loop.carried[k], both)
            elif kernel == "copy":
                ir.store(b, at["a"], k)
            else:
                triad = ir.multiply_add(ir.load(at["c"], k), ir.splat(STREAM_SCALAR), b)
                ir.store(triad, at["a"], k)
    if reads:
        ir.store(functools.reduce(functools.partial(ir.apply, "add"), loop.carried), "%sums")
    return ir.source()


def _stream(
    kernel: str, target: Target, level: str, threads: int | str, isa: str, dtype: str = "f64"
) -> Recipe:
    cpus, names = pinned(target, threads), STREAM_ARRAYS[kernel]
    # Every kernel uses two arrays or more, so its working set is at least four times the cache.
    step = PIECE * target.units
    count = -(-max(2 * target.cache_bytes, 256 << 20) // (8 * step)) * step
    arrays = {name: references.stream_array(name, dtype, count, piece=PIECE) for name in "abc"}
    buffers, checked = [arrays[name] for name in names], 2 * PIECE * len(cpus)
    if kernel == "read":
        buffers.append(Buffer("sums", "u64", 16 * len(cpus), "constant@1", piece=16))
        total = sum(references.word_sum(arrays[name], checked, "u64") for name in names)
        check = expect_total(buffers[-1], total % 2**64)
    else:
        output = references.stream_output(kernel, arrays["b"], arrays["c"])
        check = expect(arrays["a"], *output, count=checked)
    return Recipe(
        procedure="threads.walk@1",
        source=_source(kernel, isa),
        buffers=tuple(buffers),
        scalars=(Scalar("i64", PIECE // ISAS[isa].lanes(dtype)),),
        launch=Launch(cpus=cpus),
        requires=ISAS[isa].features,
        work=8 * PIECE * len(names) * len(cpus),
        checks=(check,),
        check_iterations=2,
        sample_s=0.004,
        bytes=8 * count * len(names),
    )


def _points(kernel: str, target: Target) -> list[Point]:
    dtype = {} if kernel == "read" else {"dtype": "f64"}
    return grid("quick", **dtype, level="dram", threads=[1, "all"], isa=widest(target))


STREAM = [
    benchmark(f"memory.{kernel}", CPU, functools.partial(_points, kernel), variant=["isa"])(
        functools.partial(_stream, kernel)
    )
    for kernel in STREAM_ARRAYS
]
