"""CPU kernels on pinned threads, timed from the first thread's start to the last one's end."""

from collections.abc import Sequence

import numpy as np

from benchive.collector.backends.base import Memory, Program
from benchive.collector.backends.cpu import Cpu
from benchive.collector.backends.harness import PROBE_CYCLES, SLOT, SLOTS
from benchive.collector.inputs import Array
from benchive.collector.outcomes import Unsupported
from benchive.collector.procedures.base import Procedure
from benchive.collector.timing import Timing
from benchive.schema.plans import Recipe


class Loop(Procedure[Cpu]):
    """Each thread calls the kernel once, on its own piece of each buffer.

    The arguments are pointers, then the scalars and the iterations as `i64` (a float as the bits
    of an `f64`), and last a pointer to the pieces' lengths, from which numba makes arrays.

    Slower kinds of core get fewer iterations, so that all end together, unless the setting
    `lockstep` says that the threads wait for each other.
    """

    def __init__(self, device: Cpu, recipe: Recipe) -> None:
        super().__init__(device, recipe)
        self.cpus, self.lockstep = device.cpus(recipe), bool(recipe.settings.get("lockstep"))
        self._lengths = np.array([buffer.piece or buffer.count for buffer in recipe.buffers], "i8")
        self._scalars = [
            np.float64(s.value).view("i8") if s.dtype[0] == "f" else int(s.value)
            for s in recipe.scalars
        ]
        self._peers = device.peers(self.cpus)
        self._pace = np.ones(len(self.cpus))
        """Each thread's speed, as a share of the fastest's."""

    @property
    def program(self) -> Program:
        return self.device.program(self.device.typed(self.recipe))

    def slots(self, memories: Sequence[Memory], iterations: Array) -> Array:
        """The arguments for each sample and thread."""
        buffers, threads = self.recipe.buffers, np.arange(len(self.cpus))
        last = len(buffers) + len(self._scalars)
        if last + 2 > SLOTS:
            raise Unsupported(f"a CPU kernel takes at most {SLOTS - 2} buffers and scalars")
        slots = np.zeros((*iterations.shape, SLOTS), SLOT)
        for slot, (buffer, memory) in enumerate(zip(buffers, memories, strict=True)):
            piece, memory.user = buffer.piece * memory.handle.itemsize, self
            slots["value"][..., slot] = memory.handle.ctypes.data + threads * piece
        slots["value"][..., len(buffers) : last] = self._scalars
        slots["value"][..., last] = iterations
        slots["value"][..., last + 1] = self._lengths.ctypes.data
        return slots

    def schedule(self, iterations: Array) -> tuple[Array, Array]:
        """The first arguments and the number of calls, for each sample and thread."""
        memories = self.device.memory(self.recipe)
        return self.slots(memories, iterations), np.ones_like(iterations)

    def series(self, iterations: Sequence[int]) -> list[Timing]:
        given = np.ceil(np.outer(iterations, self._pace)).astype(np.int64)
        kernel, (slots, calls) = self.program.function.address, self.schedule(given)
        stamps = self.device.team.time(self.cpus, kernel, slots, calls, self.lockstep)
        start, end, probed = np.moveaxis(stamps, -1, 0)
        if len(self._peers) > 1 and not self.lockstep:
            speeds = (given / np.maximum(end - start, 1e-9)).max(axis=0)
            for group in self._peers:
                self._pace[group] = np.median(speeds[group])
            self._pace /= self._pace.max()
        seconds = (end.max(axis=1) - start.min(axis=1)).tolist()
        shares = (given.mean(axis=1) / np.maximum(iterations, 1)).tolist()
        clocks = (PROBE_CYCLES / np.median(probed - end, axis=1)).tolist()
        quickest = (end - start).min(axis=1).tolist()
        return [
            Timing(s, s, share=share, clock_hz=hz, quickest_s=own)
            for s, share, hz, own in zip(seconds, shares, clocks, quickest, strict=True)
        ]

    def run_for_checks(self) -> None:
        self._pace[:] = 1
        super().run_for_checks()


class Walk(Loop):
    """An iteration is one pass over each thread's next piece of a buffer that is far larger.

    The walk resumes where the last one on that buffer ended, so a sample can be short and still
    meet nothing that a cache holds. A buffer with just one piece a thread stays in place. With
    the setting `steps`, the walk instead goes round that many pieces a thread, and with `lockstep`
    the threads meet at a barrier after each.
    """

    repeats_work = True
    _taken = 0

    def schedule(self, iterations: Array) -> tuple[Array, Array]:
        memories = self.device.memory(self.recipe)
        slots = self.slots(memories, np.ones_like(iterations))
        before, most = np.cumsum([0, *iterations.max(axis=1)]), self.recipe.settings.get("steps")
        for slot, memory in enumerate(memories):
            if step := self.recipe.buffers[slot].piece * len(self.cpus):
                steps = memory.buffer.count // step
                if most:
                    steps = min(steps, most)
                    places = (self._taken + before) % steps
                else:
                    places = (-(-memory.cursor // step) + before) % steps
                    memory.cursor = int(places[-1]) * step
                argument = slots[..., slot]
                argument["step"] = step * memory.handle.itemsize
                argument["start"] = argument["value"]
                argument["end"] = argument["start"] + steps * argument["step"]
                argument["value"] += places[:-1, None] * argument["step"]
        self._taken += int(before[-1])
        return slots, iterations

    def run_for_checks(self) -> None:
        """The checks speak of each buffer's start, and the walks then carry on from their place."""
        cursors = [(memory, memory.cursor) for memory in self.memory().values()]
        self._taken = 0
        for memory, _ in cursors:
            memory.cursor = 0
        super().run_for_checks()
        for memory, cursor in cursors:
            memory.cursor = max(cursor, memory.cursor)


PROCEDURES = {"threads.loop@1": Loop, "threads.walk@1": Walk}
