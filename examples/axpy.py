"""A benchmark of your own, on every backend: `benchive collect --suite examples/axpy.py`."""

from benchive.collector.suites import (
    CPU,
    GPU,
    PERIOD,
    Buffer,
    Launch,
    Recipe,
    Scalar,
    Source,
    Target,
    benchmark,
    expect,
    gpu_source,
    grid,
    numbers,
)

FACTOR = 0.75

NUMBA = """
def run(out, x, y, a, iterations):
    for _ in range(iterations):
        for i in range(len(out)):
            out[i] = a * x[i] + y[i]
"""

CUDA_AND_OPENCL = """
KERNEL void run(GLOBAL f32 *out, GLOBAL const f32 *x, GLOBAL const f32 *y, f32 a, u32 n) {
    u64 i = global_id();
    if (i < n) out[i] = a * x[i] + y[i];
}
"""


@benchmark("example.axpy", [*CPU, *GPU], grid("quick", n=2**20), unit="B/s")
def axpy(target: Target, n: int) -> Recipe:
    """Bandwidth of out = a × x + y, counting two reads and a write."""
    out = Buffer("out", "f32", n)
    x = Buffer("x", "f32", n, "uniform@1", seed=1, low=1, high=2, period=PERIOD)
    y = Buffer("y", "f32", n, "uniform@1", seed=2, low=1, high=2, period=PERIOD)
    scalars = [Scalar("f32", FACTOR)]
    if target.backend == "cpu":
        procedure, source = "threads.loop@1", Source("numba", NUMBA)
        launch = Launch(cpus=target.cpus[:1])
    else:
        procedure, source = "launch.repeat@1", gpu_source(target, CUDA_AND_OPENCL)
        launch = Launch(groups=(-(-n // 64),), group_size=(64,))
        scalars.append(Scalar("u32", n))
    return Recipe(
        procedure=procedure,
        source=source,
        buffers=(out, x, y),
        scalars=tuple(scalars),
        launch=launch,
        work=12 * n,
        bytes=12 * n,
        checks=(expect(out, FACTOR * numbers(x) + numbers(y), tolerance=1e-6),),
    )
