"""Arithmetic throughput on values held in registers."""

from benchive.collector.suites import (
    GPU,
    Buffer,
    Launch,
    Point,
    Recipe,
    Scalar,
    Target,
    benchmark,
    expect,
    grid,
    numbers,
)
from benchive.collector.suites.gpu.kernels import group_size, kernel, needs
from benchive.collector.suites.references import FMA_ADDEND, FMA_FACTOR, fma_chains

STARTS = 61
"""Work-items take their starting values from this many sets."""

FMAS = 512
"""Instructions in one iteration: enough that the loop's own three cost under 1%."""


def _points(target: Target) -> list[Point]:
    # A GPU finds its parallel work among work-items, and a CPU in long vectors.
    shapes = [(1, 8), (16, 8)] if target.kind == "cpu" else [(1, 8), (4, 2)]
    return [p for w, c in shapes for p in grid("quick", dtype=["f32", "f64"], width=w, chains=c)]


@benchmark("compute.fma", GPU, _points, variant=["width", "chains"])
def fma(target: Target, dtype: str, width: int, chains: int) -> Recipe:
    size, unroll = group_size(target), max(FMAS // (width * chains), 1)
    groups = 16 * target.units
    start = Buffer("start", dtype, STARTS * chains * width, "uniform@1", seed=1, low=1, high=2)
    out = Buffer("out", dtype, groups * size * width)
    ends, tolerance = fma_chains(numbers(start), 3 * unroll, dtype)
    return Recipe(
        procedure="launch.loop@1",
        source=kernel(
            target, "fma.cl", T=dtype, WIDTH=width, CHAINS=chains, UNROLL=unroll, STARTS=STARTS
        ),
        buffers=(start, out),
        scalars=(Scalar(dtype, FMA_FACTOR), Scalar(dtype, FMA_ADDEND)),
        launch=Launch((groups,), (size,)),
        requires=needs(dtype),
        work=2 * unroll * chains * out.count,
        checks=(expect(out, ends.reshape(STARTS, chains, width).sum(axis=1), tolerance),),
        check_iterations=3,
        sample_s=0.004,
        ceiling=dtype,
    )
