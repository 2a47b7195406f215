"""Lays a STREAM kernel's arrays out for some threads, and works out what it must leave in them."""

import math
from dataclasses import replace

import numpy as np

from benchive.collector.inputs import pattern
from benchive.collector.suites import (
    PERIOD,
    STORAGE,
    Buffer,
    Launch,
    Recipe,
    Scalar,
    Target,
    Unsupported,
    expect,
    numbers,
    references,
)
from benchive.collector.suites.cpu import stream_kernels
from benchive.collector.suites.cpu.isa import find_isa
from benchive.collector.suites.cpu.placement import KIB, MIB, cached_bytes, dram_set
from benchive.collector.suites.cpu.stream_kernels import ARRAYS, GRANULE, Shape
from benchive.schema.plans import Check

PIECE = 2 * MIB
"""Of each array, for a thread in one step of a walk: a huge page, which lies on one NUMA node."""

GAP = 8 * KIB
"""Between small pieces, so that a core's prefetcher takes no line that its neighbour writes."""


def dram_array(target: Target, cpus: tuple[int, ...], name: str, dtype: str = "f64") -> Buffer:
    """Cases share these. `b` and `c` are never used alone, so each is half a working set."""
    size, step = dram_set(target, cpus) // (1 if name == "a" else 2), PIECE * target.units
    itemsize = STORAGE[dtype].itemsize
    count = math.ceil(size / step) * step // itemsize
    return references.stream_array(name, dtype, count, piece=PIECE // itemsize)


class Stream:
    def __init__(
        self,
        target: Target,
        cpus: tuple[int, ...],
        kernel: str,
        isa: str,
        shape: Shape,
        dtype: str = "f64",
    ) -> None:
        self.target, self.cpus, self.kernel, self.dtype = target, cpus, kernel, dtype
        self.names, self.itemsize = ARRAYS[kernel], STORAGE[dtype].itemsize
        self.source, self.requires = stream_kernels.COMPILED_ADD, tuple[str, ...]()
        if isa != "numba":
            self.source = stream_kernels.source(kernel, dtype, find_isa(target, isa), shape)
            self.requires = find_isa(target, isa).features

    def _elements(self, size: int) -> int:
        """Of each array, for a thread that has `size` bytes of them all."""
        if not (granules := size // len(self.names) // GRANULE):
            raise Unsupported(f"a thread needs at least {len(self.names) * GRANULE} bytes")
        return granules * GRANULE // self.itemsize

    def resident(self, size: int) -> Recipe:
        """Each thread makes pass after pass over `size` bytes of its own."""
        used = self._elements(size)
        gap = GAP // self.itemsize * (len(self.cpus) > 1 and "a" in self.names and used < PERIOD)
        piece, count = used + gap, (used + gap) * len(self.cpus)
        if "a" not in self.names:
            count = max(count, 2 * PIECE // self.itemsize)  # Many sizes then share their arrays.
        arrays = {n: references.stream_array(n, self.dtype, count, piece=piece) for n in "abc"}
        if gap:
            arrays = {name: replace(array, period=piece) for name, array in arrays.items()}
            arrays["a"] = replace(arrays["a"], fill="constant@1")
        recipe = self._recipe("threads.loop@1", arrays, used, passes=3)
        return replace(recipe, bytes=int(recipe.work), warm_iterations=4)

    def walking(self, size: int | None = None) -> Recipe:
        """The threads walk through `size` bytes together, or by default through DRAM."""
        arrays = {name: dram_array(self.target, self.cpus, name, self.dtype) for name in "abc"}
        used, settings = arrays["b"].piece, {}
        total = self.itemsize * sum(arrays[name].count for name in self.names)
        if size:
            steps = math.ceil(size / (PIECE * len(self.names) * len(self.cpus)))
            used = self._elements(size // (steps * len(self.cpus)))
            count = steps * used * len(self.cpus)
            total, settings = count * self.itemsize * len(self.names), {"steps": steps}
            # Pieces of another size would put the shared arrays' pages on the wrong nodes.
            arrays = {
                name: replace(a, piece=used, count=max(count, a.count * (len(self.cpus) == 1)))
                for name, a in arrays.items()
            }
        recipe = self._recipe("threads.walk@1", arrays, used, passes=1)
        # Until the caches have turned over, stores are not yet paying for their write-backs.
        warm = min(2 * total, cached_bytes(self.target, self.cpus)) / recipe.work
        return replace(
            recipe, settings=settings, bytes=total, warm_iterations=math.ceil(warm), sample_s=0.004
        )

    def _recipe(self, procedure: str, arrays: dict[str, Buffer], used: int, passes: int) -> Recipe:
        buffers, (a, b, c) = [arrays[name] for name in self.names], arrays.values()
        if "a" in self.names:
            output, tolerance = np.array([references.STREAM_SCALAR]), 0.0
            if self.kernel != "write":
                output, tolerance = references.stream_output(self.kernel, b, c)
            if used < a.piece:
                output = np.pad(np.resize(output, used), (0, a.piece - used))
            check = expect(a, output, tolerance, count=a.piece * len(self.cpus))
        else:
            sums, check = self._sums(b, c, passes)
            buffers.append(sums)
        return Recipe(
            procedure=procedure,
            source=self.source,
            buffers=tuple(buffers),
            scalars=(Scalar("i64", used),),
            launch=Launch(cpus=self.cpus),
            requires=self.requires,
            work=self.itemsize * used * len(self.names) * len(self.cpus),
            checks=(check,),
            check_iterations=passes,
        )

    def _sums(self, b: Buffer, c: Buffer, passes: int) -> tuple[Buffer, Check]:
        """Each thread's total over its first piece. An odd number of passes leaves one XOR."""
        periods, rest = np.divmod(b.piece * np.arange(len(self.cpus) + 1), len(pattern(b)))
        if self.kernel == "read":
            words = pattern(b).view("u8") ^ pattern(c).view("u8")
            running = np.bitwise_xor.accumulate(np.pad(words, (1, 0)))
            edges = running[rest] ^ running[-1] * (periods % 2).astype("u8")
            dtype, totals, tolerance = "u64", edges[1:] ^ edges[:-1], 0.0
        else:
            running = np.pad(numbers(b) * numbers(c), (1, 0)).cumsum()
            totals = passes * np.diff(running[rest] + running[-1] * periods)
            dtype, tolerance = self.dtype, 1e-10
        sums = Buffer("sums", dtype, 32 * len(self.cpus), "constant@1", piece=32)
        return sums, expect(sums, np.pad(totals[:, None], ((0, 0), (0, 31))), tolerance)
