"""CPU kernels on pinned threads, timed from the first thread's start to the last one's end."""

from collections.abc import Sequence

import numpy as np

from benchive.collector.backends.base import Program
from benchive.collector.backends.cpu import Cpu
from benchive.collector.backends.team import PROBE_CYCLES, SLOT, SLOTS
from benchive.collector.inputs import Array
from benchive.collector.outcomes import Unsupported
from benchive.collector.procedures.base import Procedure
from benchive.collector.timing import Timing
from benchive.schema.plans import Recipe


class Loop(Procedure[Cpu]):
    """Each thread calls the kernel once, on its own piece of each buffer.

    The arguments are pointers, then the scalars and the iterations as `i64` (a float as the bits
    of an `f64`), and last a pointer to the pieces' lengths, from which numba makes arrays.
    """

    def __init__(self, device: Cpu, recipe: Recipe) -> None:
        super().__init__(device, recipe)
        self._lengths = np.array([buffer.piece or buffer.count for buffer in recipe.buffers], "i8")
        self._scalars = [
            np.float64(s.value).view("i8") if s.dtype[0] == "f" else int(s.value)
            for s in recipe.scalars
        ]

    @property
    def program(self) -> Program:
        return self.device.program(self.device.typed(self.recipe))

    def slots(self, iterations: Sequence[int]) -> Array:
        recipe, threads = self.recipe, np.arange(len(self.device.cpus(self.recipe)))
        last = len(recipe.buffers) + len(recipe.scalars)
        if last + 2 > SLOTS:
            raise Unsupported(f"a CPU kernel takes at most {SLOTS - 2} buffers and scalars")
        slots = np.zeros((len(iterations), len(threads), SLOTS), SLOT)
        for slot, memory in enumerate(self.memory().values()):
            piece = recipe.buffers[slot].piece * memory.handle.itemsize
            slots["value"][..., slot] = memory.handle.ctypes.data + threads * piece
        slots["value"][..., len(recipe.buffers) : last] = self._scalars
        slots["value"][..., last] = np.array(iterations)[:, None]
        slots["value"][..., last + 1] = self._lengths.ctypes.data
        return slots

    def series(self, iterations: Sequence[int]) -> list[Timing]:
        return self.timings(self.slots(iterations), [1] * len(iterations))

    def timings(self, slots: Array, calls: Sequence[int]) -> list[Timing]:
        cpus, kernel = self.device.cpus(self.recipe), self.program.function.address
        start, end, probed = np.moveaxis(self.device.team.time(cpus, kernel, slots, calls), -1, 0)
        seconds = (end.max(axis=1) - start.min(axis=1)).tolist()
        clocks = (PROBE_CYCLES / np.median(probed - end, axis=1)).tolist()
        return [Timing(s, s, clock_hz=hz) for s, hz in zip(seconds, clocks, strict=True)]


class Walk(Loop):
    """An iteration is one pass over each thread's next piece of a buffer that is far larger.

    The walk resumes where the last one on that buffer ended, so a sample can be short and still
    meet nothing that a cache holds. A buffer with just one piece a thread stays in place.
    """

    repeats_work = True

    def series(self, iterations: Sequence[int]) -> list[Timing]:
        slots = self.slots([1] * len(iterations))
        before = np.cumsum([0, *iterations])
        for slot, memory in enumerate(self.memory().values()):
            if step := self.recipe.buffers[slot].piece * slots.shape[1]:
                steps = memory.buffer.count // step
                places = (-(-memory.cursor // step) + before) % steps
                memory.cursor = int(places[-1]) * step
                argument = slots[..., slot]
                argument["step"] = step * memory.handle.itemsize
                argument["start"] = argument["value"]
                argument["end"] = argument["start"] + steps * argument["step"]
                argument["value"] += places[:-1, None] * argument["step"]
        return self.timings(slots, iterations)

    def run_for_checks(self) -> None:
        """The checks speak of each buffer's start, and the walks then carry on from their place."""
        cursors = [(memory, memory.cursor) for memory in self.memory().values()]
        for memory, _ in cursors:
            memory.cursor = 0
        super().run_for_checks()
        for memory, cursor in cursors:
            memory.cursor = max(cursor, memory.cursor)


PROCEDURES = {"threads.loop@1": Loop, "threads.walk@1": Walk}
