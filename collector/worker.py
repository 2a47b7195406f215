"""The parent's handle on one driver's process. Every call has a deadline."""

import contextlib
import os
import pickle
import queue
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from pathlib import Path
from typing import IO, Any

from benchive.collector.backends.base import Description
from benchive.collector.drivers import Driver
from benchive.collector.outcomes import CaseError, TimedOut

START_S = 120


def _relay(pipe: IO[bytes], replies: queue.SimpleQueue[Any]) -> None:
    with pipe, contextlib.suppress(EOFError, pickle.UnpicklingError):
        while True:
            replies.put(pickle.load(pipe))
    replies.put(None)


class Worker:
    """A call that fails raises `CaseError` and ends the process; the next call starts another."""

    def __init__(self, driver: Driver) -> None:
        self.driver = driver
        self._process: subprocess.Popen[bytes] | None = None
        self._described: list[Description] | None = None

    def start(self) -> None:
        """Begin loading the driver. `describe` waits for that."""
        self._scratch = Path(tempfile.mkdtemp(prefix="benchive-"))
        with (self._scratch / "log").open("wb") as log:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "benchive.collector.serve"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                env=self.driver.environment(self._scratch),
                # Ctrl-C goes to the parent alone, which decides what is saved.
                start_new_session=True,
            )
        self._replies: queue.SimpleQueue[Any] = queue.SimpleQueue()
        relay = threading.Thread(target=_relay, args=(self._process.stdout, self._replies))
        relay.daemon = True
        relay.start()
        self.send("open", self.driver.backend, [self.driver.library] if self.driver.library else [])

    def describe(self) -> list[Description]:
        described: list[Description] = self.receive(START_S)
        self._described = self._described or described
        if list(map(_identity, described)) != list(map(_identity, self._described)):
            self.stop()
            raise CaseError("the driver or its devices changed during the run")
        return described

    def send(self, method: str, *arguments: object) -> None:
        if self._process is None:
            self.start()
            self.describe()
        assert self._process and self._process.stdin
        with contextlib.suppress(OSError):  # If it has died, `receive` says how.
            self._process.stdin.write(pickle.dumps((method, arguments)))
            self._process.stdin.flush()

    def receive(self, deadline_s: float) -> Any:
        try:
            reply = self._replies.get(timeout=deadline_s)
        except queue.Empty:
            self.stop()
            raise TimedOut(f"the driver gave no answer within {deadline_s:g} s") from None
        succeeded, value = reply or (False, self._cause_of_death())
        if not succeeded:
            self.stop()
            raise CaseError(value)
        return value

    def call(self, deadline_s: float, method: str, *arguments: object) -> Any:
        self.send(method, *arguments)
        return self.receive(deadline_s)

    def _cause_of_death(self) -> str:
        assert self._process
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(5)
        status = self._process.returncode or 0
        how = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        said = (self._scratch / "log").read_text("utf-8", "replace").strip().splitlines()
        return ": ".join([f"the worker died ({how})", *said[-1:]])

    def stop(self) -> None:
        if (process := self._process) is None:
            return
        self._process = None
        with contextlib.suppress(OSError):
            if sys.platform == "win32":
                process.kill()
            else:  # The group includes any compiler that the driver started.
                os.killpg(process.pid, signal.SIGKILL)
        # A process that is stuck inside a kernel driver cannot be waited for.
        with contextlib.suppress(OSError, subprocess.TimeoutExpired):
            process.wait(10)
            assert process.stdin
            process.stdin.close()
        shutil.rmtree(self._scratch, ignore_errors=True)


def _identity(description: Description) -> tuple[object, ...]:
    unit = description.hardware and description.hardware.unit_key
    return unit, description.reported_name, description.driver_version, description.driver_hash
