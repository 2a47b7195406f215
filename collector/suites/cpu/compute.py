"""Arithmetic throughput on values held in registers."""

from benchive.collector.suites import (
    CPU,
    Buffer,
    Launch,
    Point,
    Recipe,
    Target,
    benchmark,
    expect,
    grid,
    numbers,
)
from benchive.collector.suites.cpu.ir import Writer
from benchive.collector.suites.cpu.isa import ISAS, pinned, widest
from benchive.collector.suites.references import FMA_ADDEND, FMA_FACTOR, fma_chains

CHAINS = 12
"""Enough to cover the latency of two FMA pipes."""

UNROLL = 4


def _points(target: Target) -> list[Point]:
    return grid("quick", dtype=["f32", "f64"], threads=[1, "all"], isa=widest(target))


@benchmark("compute.fma", CPU, _points, variant=["isa"])
def fma(target: Target, dtype: str, threads: int | str, isa: str) -> Recipe:
    cpus, elements = pinned(target, threads), CHAINS * ISAS[isa].lanes(dtype)
    ir = Writer(ISAS[isa], dtype, ["start", "out"], ["iterations"])
    with ir.loop("%iterations", carried=[ir.load("%start", k) for k in range(CHAINS)]) as loop:
        for _ in range(UNROLL):
            factor, addend = ir.splat(FMA_FACTOR), ir.splat(FMA_ADDEND)
            loop.carried = [ir.multiply_add(x, factor, addend) for x in loop.carried]
    for k, x in enumerate(loop.carried):
        ir.store(x, "%out", k)
    start = Buffer("start", dtype, elements, "uniform@1", seed=1, low=1, high=2)
    out = Buffer("out", dtype, elements * len(cpus), piece=elements)
    return Recipe(
        procedure="threads.loop@1",
        source=ir.source(),
        buffers=(start, out),
        launch=Launch(cpus=cpus),
        requires=ISAS[isa].features,
        work=2 * UNROLL * elements * len(cpus),
        checks=(expect(out, *fma_chains(numbers(start), 7 * UNROLL, dtype)),),
        check_iterations=7,
    )
