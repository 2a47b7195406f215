"""Memory bandwidth with the STREAM kernels."""

import functools

from benchive.collector.suites import (
    GPU,
    STORAGE,
    Buffer,
    Launch,
    Point,
    Recipe,
    Target,
    benchmark,
    expect,
    expect_total,
    grid,
    references,
)
from benchive.collector.suites.gpu.kernels import dram_array_bytes, group_size, kernel, needs
from benchive.collector.suites.references import STREAM_ARRAYS, STREAM_SCALAR


def _stream(
    name: str, target: Target, level: str, width: int, per_item: int, dtype: str = "f32"
) -> Recipe:
    size, length = group_size(target), dram_array_bytes(target)
    count = length // STORAGE[dtype].itemsize
    groups = count // (size * per_item * width)
    arrays = {array: references.stream_array(array, dtype, count) for array in "abc"}
    buffers = [arrays[array] for array in STREAM_ARRAYS[name]]
    work = length * len(buffers)
    if name == "read":
        total = sum(references.word_sum(buffer, count, "u32") for buffer in buffers)
        buffers.append(Buffer("sums", "u32", groups))
        check = expect_total(buffers[-1], total % 2**32)
    else:
        check = expect(arrays["a"], *references.stream_output(name, arrays["b"], arrays["c"]))
    return Recipe(
        procedure="launch.repeat@1",
        source=kernel(
            target,
            "stream.cl",
            T="u32" if name == "read" else dtype,
            WIDTH=width,
            PER_ITEM=per_item,
            GROUP=size,
            SCALAR=f"{STREAM_SCALAR}f",
            OPERATION=name.upper(),
        ),
        buffers=tuple(buffers),
        launch=Launch((groups,), (size,)),
        requires=needs(dtype),
        work=work,
        checks=(check,),
        sample_s=0.004,
        ceiling="dram",
        bytes=work,
    )


def _points(name: str, target: Target) -> list[Point]:
    if name == "read":
        return grid("quick", level="dram", width=16 if target.kind == "cpu" else 4, per_item=8)
    shapes = [("f32", 4), ("f64", 2)]
    return [p for t, w in shapes for p in grid("quick", dtype=t, level="dram", width=w, per_item=1)]


STREAM = [
    benchmark(
        f"memory.{name}", GPU, functools.partial(_points, name), variant=["width", "per_item"]
    )(functools.partial(_stream, name))
    for name in STREAM_ARRAYS
]
