"""Copies between host and device. The setting `bytes` is their length, and each is waited for.

An upload goes from the buffer `sent` to `received`, and a download from `held` to `fetched`.
"""

import dataclasses
import math
from collections.abc import Sequence

import numpy as np

from benchive.collector import proof
from benchive.collector.backends.native import Calls, Script
from benchive.collector.backends.queues import Queue, wait_for_all
from benchive.collector.procedures.launch import Loop
from benchive.collector.procedures.scripted import Scripted
from benchive.collector.timing import Timing


class Copy(Scripted):
    """Each direction that the recipe has buffers for, at once on a queue of its own.

    With a kernel, the host's buffer is mapped and the kernel does the copying.
    """

    def script(self) -> Script:
        length, present = self.recipe.settings["bytes"], self.memory()
        moves = [self.upload] * ("sent" in present) + [self.download] * ("held" in present)
        queues, calls = self.device.queues(len(moves)), []
        for move, queue in zip(moves, queues, strict=True):
            calls += move(queue, length)
        return Script(calls + wait_for_all(queues))

    def upload(self, queue: Queue, length: int) -> Calls:
        to, host = self.handles("received", "sent")
        if not self.recipe.source:
            return queue.to_device(to, host, length)
        copy = self.launch([to, host, np.uint64(length)], queue)
        return queue.host_writes(host, length) + copy + queue.flush()

    def download(self, queue: Queue, length: int) -> Calls:
        host, origin = self.handles("fetched", "held")
        if not self.recipe.source:
            return queue.to_host(host, origin, length)
        copy = self.launch([host, origin, np.uint64(length)], queue)
        return copy + queue.host_reads(host, length)


class Overlap(Scripted):
    """An upload, and a looping kernel that is sized to last as long, on one queue or on two.

    The upload's buffers and check come last, after the kernel's own.
    """

    steps = 0
    _together_s = math.inf

    def _parts(self, steps: int) -> tuple[Calls, Calls, Calls]:
        queues = self.device.queues(self.recipe.settings["queues"])
        arguments, count = self.arguments(), len(self.recipe.buffers)
        del arguments[count - 2 : count]
        to, host = self.handles("received", "sent")
        upload = queues[-1].to_device(to, host, self.recipe.settings["bytes"])
        kernel = self.launch([*arguments, np.int32(steps)]) + queues[0].flush()
        return kernel, upload, wait_for_all(queues)

    def run_for_checks(self) -> None:
        kernel, upload, wait = self._parts(self.recipe.check_iterations)
        Script(kernel + upload + wait).run()
        self.device.launched(self.program)

    def script(self) -> Script:
        kernel, upload, wait = self._parts(self.steps)
        return Script(kernel + upload + wait)

    def series(self, iterations: Sequence[int]) -> list[Timing]:
        if not self.steps:
            self._size_kernel()
        timings = super().series(iterations)
        for timing, count in zip(timings, iterations, strict=True):
            self._together_s = min(self._together_s, timing.seconds / count)
        apart = self.metrics["copy_s"], self.metrics["kernel_s"]
        self.metrics["overlap"] = (sum(apart) - self._together_s) / min(apart)
        return timings

    def _size_kernel(self) -> None:
        def alone(calls: Calls) -> float:
            script = Script(calls)
            return min(script.run() for _ in range(3))

        _, upload, wait = self._parts(1)
        copy_s = alone(upload + wait)
        recipe = dataclasses.replace(self.recipe, buffers=self.recipe.buffers[:-2], sample_s=copy_s)
        steps = proof.calibrate(Loop(self.device, recipe))
        for _ in range(2):
            steps = max(round(steps * copy_s / alone(self._parts(steps)[0] + wait)), 1)
        self.steps = steps
        self.metrics |= {"copy_s": copy_s, "kernel_s": alone(self._parts(steps)[0] + wait)}


PROCEDURES = {"transfer.copy@1": Copy, "transfer.overlap@1": Overlap}
