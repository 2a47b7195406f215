"""Pinned threads that start a kernel together and time it without Python."""

import ctypes
import os
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np

from benchive.collector.backends import llvm
from benchive.collector.inputs import Array
from benchive.schema.plans import Source

T = TypeVar("T")

SLOTS = 12
"""A kernel takes up to this many pointers and 64-bit integers."""

SLOT = np.dtype([("value", "i8"), ("step", "i8"), ("start", "i8"), ("end", "i8")])
"""An argument. After each call it moves on by `step`, and from `end` it returns to `start`."""

PROBE_CYCLES = 65536

if sys.platform == "win32":
    _CLOCK, _CLOCK_ARGUMENTS = ctypes.windll.kernel32.QueryPerformanceCounter, ""
    _ticks = ctypes.c_int64()
    ctypes.windll.kernel32.QueryPerformanceFrequency(ctypes.byref(_ticks))
    _TICK_S = np.array([1 / _ticks.value, 0])
else:
    _CLOCK, _CLOCK_ARGUMENTS = ctypes.CDLL(None).clock_gettime, f"i32 {time.CLOCK_MONOTONIC_RAW}, "
    _TICK_S = np.array([1, 1e-9])


def _stamp(index: int) -> str:
    return f"""%stamp{index} = getelementptr [2 x i64], ptr %stamps, i64 {index}
  call i32 %clock({_CLOCK_ARGUMENTS}ptr %stamp{index})"""


def _each(template: str, count: int = SLOTS, glue: str = "\n  ") -> str:
    return glue.join(template.format(i=i, j=i + 1) for i in range(count))


_LOAD = """%slot{i} = getelementptr [4 x i64], ptr %slots, i64 {i}
  %all{i} = load [4 x i64], ptr %slot{i}
  %value{i} = extractvalue [4 x i64] %all{i}, 0"""

_ADVANCE = """%step{i} = extractvalue [4 x i64] %all{i}, 1
  %start{i} = extractvalue [4 x i64] %all{i}, 2
  %end{i} = extractvalue [4 x i64] %all{i}, 3
  %moved{i} = add i64 %value{i}, %step{i}
  %wraps{i} = icmp eq i64 %moved{i}, %end{i}
  %next{i} = select i1 %wraps{i}, i64 %start{i}, i64 %moved{i}
  store i64 %next{i}, ptr %slot{i}"""

# A register-to-register add takes one cycle everywhere. The empty asm stops LLVM merging them.
_ADD = """%sum{i} = add i64 %x{i}, %calls
  %x{j} = call i64 asm sideeffect "", "=r,0"(i64 %sum{i})"""

# `party` is the number of threads if they meet after every call, and otherwise 0. A job is
# one thread's part in one sample: its slots, its calls, the quorum to wait for, and its stamps.
_HARNESS = f"""
define internal void @meet(ptr %arrived, i64 %quorum) {{
entry:
  atomicrmw add ptr %arrived, i64 1 seq_cst
  br label %wait
wait:
  %present = load atomic i64, ptr %arrived acquire, align 8
  %go = icmp uge i64 %present, %quorum
  br i1 %go, label %done, label %wait
done:
  ret void
}}

define internal void @sample(ptr %kernel, ptr %slots, i64 %calls, ptr %arrived, i64 %quorum,
                             i64 %party, ptr %clock, ptr %stamps) {{
entry:
  call void @meet(ptr %arrived, i64 %quorum)
  {_stamp(0)}
  br label %call
call:
  %left = phi i64 [%calls, %entry], [%fewer, %advance]
  %met = phi i64 [%quorum, %entry], [%meeting, %advance]
  {_each(_LOAD)}
  call void %kernel({_each("i64 %value{i}", glue=", ")})
  %meeting = add i64 %met, %party
  %alone = icmp eq i64 %party, 0
  br i1 %alone, label %advance, label %together
together:
  call void @meet(ptr %arrived, i64 %meeting)
  br label %advance
advance:
  {_each(_ADVANCE)}
  %fewer = sub i64 %left, 1
  %more = icmp ne i64 %fewer, 0
  br i1 %more, label %call, label %finish
finish:
  fence seq_cst
  {_stamp(1)}
  br label %probe
probe:
  %x0 = phi i64 [0, %finish], [%x64, %probe]
  %cycles = phi i64 [0, %finish], [%counted, %probe]
  {_each(_ADD, 64)}
  %counted = add i64 %cycles, 64
  %again = icmp ult i64 %counted, {PROBE_CYCLES}
  br i1 %again, label %probe, label %done
done:
  {_stamp(2)}
  ret void
}}

define void @run(ptr %kernel, ptr %jobs, i64 %count, ptr %arrived, i64 %party, ptr %clock) {{
entry:
  br label %next
next:
  %index = phi i64 [0, %entry], [%following, %next]
  %job = getelementptr [4 x i64], ptr %jobs, i64 %index
  %fields = load {{ptr, i64, i64, ptr}}, ptr %job
  {_each("%field{i} = extractvalue {{ptr, i64, i64, ptr}} %fields, {i}", 4)}
  call void @sample(ptr %kernel, ptr %field0, i64 %field1, ptr %arrived, i64 %field2, i64 %party,
                    ptr %clock, ptr %field3)
  %following = add i64 %index, 1
  %more = icmp ne i64 %following, %count
  br i1 %more, label %next, label %done
done:
  ret void
}}"""


def _pin(cpu: int) -> None:
    """macOS cannot pin a thread, and Windows does so here within its first processor group."""
    if sys.platform == "linux":
        os.sched_setaffinity(0, {cpu})
    elif sys.platform == "win32" and cpu < 64:
        this_thread = ctypes.c_void_p(-2)
        ctypes.windll.kernel32.SetThreadAffinityMask(this_thread, ctypes.c_size_t(1 << cpu))


class Team:
    def __init__(self) -> None:
        self._threads: dict[int, ThreadPoolExecutor] = {}
        self._harness = llvm.build(Source("llvm", _HARNESS)).function
        self._run = ctypes.CFUNCTYPE(None, *[ctypes.c_int64] * 6)(self._harness.address)

    def each(self, cpus: Iterable[int], job: Callable[[int], T]) -> list[T]:
        """Call `job(thread number)` on each CPU at once."""
        threads = [self._thread(cpu) for cpu in cpus]
        futures = [thread.submit(job, number) for number, thread in enumerate(threads)]
        return [future.result() for future in futures]

    def _thread(self, cpu: int) -> ThreadPoolExecutor:
        if cpu not in self._threads:
            thread = ThreadPoolExecutor(1)
            thread.submit(_pin, cpu).result()
            self._threads[cpu] = thread
        return self._threads[cpu]

    def time(
        self, cpus: Sequence[int], kernel: int, slots: Array, calls: Array, lockstep: bool
    ) -> Array:
        """Run samples one after another, each behind a barrier, and in lockstep each call too.

        `slots[sample, thread]` holds the arguments of the first of `calls[sample, thread]` calls.
        The result holds, for the same indices, the seconds at the start, at the end, and after a
        further `PROBE_CYCLES` cycles.
        """
        # Padded, so that no two threads write to one cache line.
        arrived, stamps = np.zeros(32, np.int64)[16:], np.zeros((*calls.shape, 16, 2), np.int64)
        clock = ctypes.cast(_CLOCK, ctypes.c_void_p).value
        party, places = len(cpus) * lockstep, np.arange(calls.size).reshape(calls.shape)
        quorums = np.cumsum(len(cpus) + party * calls, axis=0) - party * calls
        arguments, times = (a.ctypes.data + places * a.strides[1] for a in (slots, stamps))
        jobs = np.stack([arguments.T, calls.T, quorums.T, times.T], axis=-1).copy()
        rest = len(calls), arrived.ctypes.data, party, clock
        self.each(cpus, lambda thread: self._run(kernel, jobs[thread].ctypes.data, *rest))
        return np.asarray((stamps[:, :, :3] - stamps[0, 0, 0]) @ _TICK_S)
