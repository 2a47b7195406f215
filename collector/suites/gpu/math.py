"""What one call of a maths or character function costs, and how right its result is."""

import functools
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from benchive.collector.inputs import Array
from benchive.collector.rounding import worst_ulp
from benchive.collector.suites import (
    GPU,
    STORAGE,
    Buffer,
    Launch,
    Point,
    Recipe,
    Scalar,
    Target,
    Unsupported,
    benchmark,
    expect,
    grid,
    numbers,
)
from benchive.collector.suites.gpu.kernels import kernel, needs
from benchive.schema.plans import Check

CHAINS = {"latency": 1, "throughput": 4}

FEWEST_CALLS = 128
"""In one iteration, which goes through fewer inputs several times."""

UNWRITTEN = -1e30
"""No function here gives this. The usual NaN would pass where NaN is the answer."""

# The largest errors in ULP that each API documents. CUDA's, for f32 and f64, are distances from
# the correctly rounded result, so half an ULP is added to them. ROCm's library follows OpenCL.
OPENCL_ULP = {"sin": 4, "atan2": 6, "exp": 3, "log": 3}
CUDA_ULP = {"sin": (2, 2), "atan2": (3, 2), "exp": (2, 1), "log": (1, 1)}

REFERENCES: dict[str, Callable[..., Array]] = {
    "sin": np.sin,
    "atan2": np.arctan2,
    "exp": np.exp,
    "log": np.log,
    "isalnum": np.vectorize(lambda code: int(chr(code).isalnum())),
    "isalpha": np.vectorize(lambda code: int(chr(code).isalpha())),
}

# The first value on each axis is the one from which the others depart.
AXES: dict[str, list[Any]] = {
    "dtype": ["f32", "f64"],
    "range": ["2pi", "2pow30", "large", "finite"],
    "accuracy": ["precise", "fast"],
    "mode": list(CHAINS),
    "lanes": ["wave", 1],
    "inputs": [1024, 1, 128, 4096],
    "unroll": [1, 4],
}

_SHAPE = [{"mode": "throughput"}]
_BY_RANGE = [{"dtype": AXES["dtype"], "range": AXES["range"]}]
_CHEAP = [{"dtype": AXES["dtype"]}, {"accuracy": "fast"}, *_SHAPE]
DEFAULT: dict[str, list[dict[str, Any]]] = {
    "sin": [
        *_BY_RANGE,
        {"dtype": AXES["dtype"], "mode": "throughput"},
        {"accuracy": "fast", "range": ["2pi", "2pow30"]},
        {"accuracy": "fast", "mode": "throughput"},
        {"lanes": 1},
        {"inputs": [1, 128, 4096]},
        {"unroll": 4},
    ],
    "atan2": _BY_RANGE + _SHAPE,
    "exp": _CHEAP,
    "log": [*_CHEAP, {"range": "finite"}],
    "isalnum": [{"lanes": AXES["lanes"]}, *_SHAPE],
    "isalpha": [{}],
}


def _timers(target: Target) -> list[str]:
    """AMD's later chips have a counter of only 20 bits, and OpenCL has no portable one."""
    counts = ("sm_", "gfx9") if target.backend == "cuda" else ("sm_",)
    return ["cycles", "seconds"] if target.architecture.startswith(counts) else ["seconds"]


def _points(function: str, target: Target) -> list[Point]:
    axes = {**AXES, "timer": _timers(target), "lanes": AXES["lanes"][:: 1 if target.wave else -1]}
    if function not in OPENCL_ULP:
        axes = {key: axes[key] for key in ("mode", "lanes", "inputs", "unroll", "timer")}
    base = {key: values[0] for key, values in axes.items()}
    crossed = {key: axes[key] for key in ("dtype", "range", "accuracy", "mode") if key in axes}
    wider = [crossed, *({"mode": axes["mode"], key: axes[key]} for key in axes)]
    full = [point for change in wider for point in grid("full", **base | change)]
    return [
        *(point for change in DEFAULT[function] for point in grid(**base | change)),
        *(point for point in full if _exists(function, **point.values)),
        *grid("asked", **axes),
    ]


def _exists(function: str, dtype: str = "", accuracy: str = "precise", **_: Any) -> bool:
    return accuracy == "precise" or (dtype == "f32" and function != "atan2")


def _table(dtype: str, span: str, inputs: int, count: int) -> Buffer:
    largest = float(np.finfo(STORAGE[dtype]).max) if dtype[0] == "f" else 0
    fill, low, high = {
        "ascii": ("integers@1", 0, 127),
        "2pi": ("uniform@1", 0, 2 * np.pi),
        "2pow30": ("uniform@1", 0, 2.0**30),
        "large": ("floats@1", 2.0**30, largest),
        "finite": ("floats@1", -largest, largest),
    }[span]
    return Buffer("x", dtype, count, fill, 1, low, high, inputs)


def _bound(target: Target, function: str, dtype: str, fast: bool) -> float:
    if fast:
        return worst_ulp(dtype)
    if (target.backend, target.vendor) == ("cuda", "nvidia"):
        return CUDA_ULP[function][dtype == "f64"] + 0.5
    return OPENCL_ULP[function]


def _call(target: Target, function: str, dtype: str, fast: bool) -> str:
    if function not in OPENCL_ULP:
        return f"{function}_"
    if target.backend == "opencl":
        return "native_" * fast + function
    return "__" * fast + function + "f" * (dtype == "f32")


def _math(
    function: str,
    target: Target,
    mode: str,
    lanes: int | str,
    inputs: int,
    unroll: int,
    timer: str,
    dtype: str = "i32",
    range: str = "ascii",
    accuracy: str = "precise",
) -> Recipe:
    if not _exists(function, dtype, accuracy):
        raise Unsupported(f"neither API has a fast {function} in {dtype}")
    if not (width := target.wave if lanes == "wave" else 1):
        raise Unsupported("the driver does not tell its wave's width")
    fast, chains, calls = accuracy == "fast", CHAINS[mode], max(inputs, FEWEST_CALLS)
    arity, bits = 1 + (function == "atan2"), f"u{8 * STORAGE[dtype].itemsize}"
    x = _table(dtype, range, inputs, calls + width)
    probe = replace(
        _table(dtype, "ascii" if range == "ascii" else "2pi", 251, x.count), name="probe"
    )
    x2, probe2 = (replace(table, name=f"{table.name}2", seed=2) for table in (x, probe))
    out, probed, control = (Buffer(n, dtype, calls * width) for n in ("out", "probed", "control"))

    def rows(*tables: Buffer) -> list[Array]:
        index = np.arange(calls)[:, None] + np.arange(width)
        return [numbers(table).take(index % table.period) for table in tables]

    def results(*tables: Buffer) -> Array:
        once = REFERENCES[function](*map(numbers, tables[:arity]))
        return once.take((np.arange(calls)[:, None] + np.arange(width)) % len(once))

    if dtype == "i32":
        check, tolerance = expect(out, results(x)), 0.0
    else:
        out, tolerance = replace(out, fill="constant@1", low=UNWRITTEN), 2e-3 if fast else 2e-6
        bound = _bound(target, function, dtype, fast)
        check = Check(out.name, out.count, out.count, (), bound, "ulp@1")
    # A fast function has no bound on some ranges, so it proves itself on the probe's tame inputs.
    tame, skipped = results(probe, probe2), np.arange(calls)[:, None] // chains % 2 == 0
    return Recipe(
        procedure="calls.difference@1",
        source=kernel(
            target,
            "math.cl",
            T=dtype,
            BITS=bits,
            CALL=_call(target, function, dtype, fast),
            ARGUMENTS=arity,
            CHAINS=chains,
            UNROLL=unroll,
            COUNTER=int("cycles" in _timers(target)),
        ),
        buffers=(x, x2, out, probe, probe2, probed, control, Buffer("counter", "u64", 1)),
        scalars=(Scalar(bits, 0), Scalar("i32", calls)),
        launch=Launch((1,), (width,)),
        settings={
            "function": function,
            "arguments": ["x", "x2"][:arity],
            "flushes": fast or (dtype == "f32" and target.backend == "opencl"),
        },
        requires=needs(dtype),
        work=calls // 2,
        checks=(
            check,
            expect(probed, tame, tolerance),
            expect(control, np.where(skipped, rows(probe)[0], tame), tolerance),
        ),
        sample_s=0.0005 if timer == "cycles" else 0.001,
        unit="cycles" if timer == "cycles" else "s",
    )


MATH = [
    benchmark(
        f"math.{function}", GPU, functools.partial(_points, function), variant=["unroll"], free=()
    )(functools.partial(_math, function))
    for function in REFERENCES
]
