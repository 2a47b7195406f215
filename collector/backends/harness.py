"""The IR around a CPU kernel: it starts threads together and times them without Python."""

import ctypes
import sys
import time

import numpy as np

SLOTS = 12
"""A kernel takes up to this many pointers and 64-bit integers."""

SLOT = np.dtype([("value", "i8"), ("step", "i8"), ("start", "i8"), ("end", "i8")])
"""An argument. After each call it moves on by `step`, and from `end` it returns to `start`."""

PROBE_CYCLES = 65536

RACE = -1

if sys.platform == "win32":
    _CLOCK, _CLOCK_ARGUMENTS = ctypes.windll.kernel32.QueryPerformanceCounter, ""
    _ticks = ctypes.c_int64()
    ctypes.windll.kernel32.QueryPerformanceFrequency(ctypes.byref(_ticks))
    TICK_S = np.array([1 / _ticks.value, 0])
else:
    _CLOCK, _CLOCK_ARGUMENTS = ctypes.CDLL(None).clock_gettime, f"i32 {time.CLOCK_MONOTONIC_RAW}, "
    TICK_S = np.array([1, 1e-9])


CLOCK = ctypes.cast(_CLOCK, ctypes.c_void_p).value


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

# `party` is the number of threads if they meet after every call, or 0, or RACE. The first thread
# to finish writes the sample's quorum 128 bytes past the barrier, which ends a race.
# A job is one thread's part in one sample: its slots, its calls, the quorum to wait for, and its
# stamps, of which the fourth is the number of calls that it left out.
# `run` carries out one order a turn: a kernel, every thread's jobs, the number of samples (0 to
# leave), their barrier and `party`.
TEXT = f"""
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
  %flag = getelementptr i8, ptr %arrived, i64 128
  %racing = icmp eq i64 %party, {RACE}
  call void @meet(ptr %arrived, i64 %quorum)
  {_stamp(0)}
  br label %call
call:
  %left = phi i64 [%calls, %entry], [%fewer, %advance]
  %met = phi i64 [%quorum, %entry], [%meeting, %advance]
  {_each(_LOAD)}
  call void %kernel({_each("i64 %value{i}", glue=", ")})
  %meeting = add i64 %met, %party
  %alone = icmp sle i64 %party, 0
  br i1 %alone, label %advance, label %together
together:
  call void @meet(ptr %arrived, i64 %meeting)
  br label %advance
advance:
  {_each(_ADVANCE)}
  %fewer = sub i64 %left, 1
  %won = load atomic i64, ptr %flag monotonic, align 8
  %over = icmp eq i64 %won, %quorum
  %beaten = and i1 %racing, %over
  %spent = icmp eq i64 %fewer, 0
  %stops = or i1 %spent, %beaten
  br i1 %stops, label %finish, label %call
finish:
  store atomic i64 %quorum, ptr %flag monotonic, align 8
  fence seq_cst
  {_stamp(1)}
  %undone = getelementptr [2 x i64], ptr %stamps, i64 3
  store i64 %fewer, ptr %undone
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

define internal void @series(ptr %kernel, ptr %jobs, i64 %count, ptr %arrived, i64 %party,
                             ptr %clock) {{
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
}}

define void @run(ptr %gate, ptr %order, i64 %thread, i64 %threads, i64 %first, i64 %last,
                 ptr %clock) {{
entry:
  br label %turn
turn:
  %number = phi i64 [%first, %entry], [%following, %work]
  %following = add i64 %number, 1
  %through = mul i64 %following, %threads
  %closing = shl i64 %through, 1
  %opening = sub i64 %closing, %threads
  call void @meet(ptr %gate, i64 %opening)
  %fields = load {{ptr, ptr, i64, ptr, i64}}, ptr %order
  {_each("%field{i} = extractvalue {{ptr, ptr, i64, ptr, i64}} %fields, {i}", 5)}
  %dismissed = icmp eq i64 %field2, 0
  br i1 %dismissed, label %done, label %work
work:
  %index = mul i64 %thread, %field2
  %jobs = getelementptr [4 x i64], ptr %field1, i64 %index
  call void @series(ptr %field0, ptr %jobs, i64 %field2, ptr %field3, i64 %field4, ptr %clock)
  call void @meet(ptr %gate, i64 %closing)
  %more = icmp ne i64 %number, %last
  br i1 %more, label %turn, label %done
done:
  ret void
}}"""
