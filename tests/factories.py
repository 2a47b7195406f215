"""Plausible records for tests, and the command line run in this process."""

import contextlib
import io
import itertools
import json
import statistics
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from benchive.cli.main import main
from benchive.schema.identity import digest
from benchive.schema.records import Device, Fact, Kernel, Result, Run, Sample
from benchive.schema.summary import median_interval, round_medians
from benchive.schema.units import is_rate

_serial = itertools.count()


def make_result(benchmark="compute.fma", value=1e11, *, rounds=6, spread=0.01, **fields):
    """An `ok` result whose rounds span ±`spread` around `value`. Another `status` has no value."""
    unit = fields.setdefault("unit", "B/s" if benchmark.startswith("memory.") else "FLOP/s")
    params = {"dtype": "f32", "level": "dram"} if unit == "B/s" else {"dtype": "f32"}
    base = {"revision": 1, "params": params, "higher_is_better": is_rate(unit)}
    if fields.get("status", "ok") != "ok":
        base["reason"] = "the driver refused it"
    else:
        steps = [(2 * n - rounds + 1) / max(rounds - 1, 1) for n in range(rounds)]
        samples = fields.get("samples") or tuple(
            Sample(n, value * (1 + spread * step)) for n, step in enumerate(steps) for _ in range(2)
        )
        medians = round_medians(samples)
        low, high = median_interval(medians)
        if "samples" in fields and medians:
            value = statistics.median(medians)
        base |= {"value": value, "ci_low": low, "ci_high": high, "samples": samples}
        base |= {"statistic": "median", "verified": True}
    return Result(benchmark=benchmark, **(base | fields))


def make_device(*results, **fields):
    """A GPU, unless told otherwise. Its ids follow from its model, address and driver."""
    base = {
        "backend": "cuda",
        "kind": "gpu",
        "vendor": "nvidia",
        "model": "H100",
        "pci_address": "0000:3b:00.0",
        "driver_name": "nvidia",
        "driver_version": "580.65",
        "device_facts": (Fact("gpu.ecc", "on"),),
    } | fields
    hardware = digest(base["vendor"], base["model"])
    unit = digest(hardware, base["pci_address"])
    driver = digest(base["driver_name"], base["driver_version"])
    ids = {"hardware_id": hardware, "unit_id": unit, "driver_hash": driver}
    ids["device_id"] = digest(unit, base["backend"], driver)
    results = results or (make_result(), make_result("memory.triad", 3e12))
    return Device(**(ids | {"results": results} | base))


def make_run(*devices, **fields):
    """Each run has a new id and is recorded an hour after the one before."""
    number = next(_serial)
    started = fields.get("started_at") or datetime(2026, 1, 1, tzinfo=UTC) + timedelta(hours=number)
    base = {
        "run_id": digest("run", number),
        "started_at": started,
        "recorded_at": started + timedelta(seconds=30),
        "tool_version": "0.1.0",
        "machine_id": digest(fields.get("machine_name")),
        "os_name": "linux",
        "mode": "default",
        "rounds": 6,
        "run_facts": (Fact("os.kernel", "6.8.0"), Fact("cpu.governor", None, "no cpufreq")),
        "devices": devices or (make_device(),),
    }
    return Run(**(base | fields))


def make_kernel(source="__global__ void fma() {}", **fields):
    base = {"language": "cuda", "entry": "fma", "machine_code": source.encode()[::-1]}
    return Kernel(source=source, **(base | fields))


class Outcome(NamedTuple):
    status: int
    stdout: str
    stderr: str

    @property
    def rows(self):
        """The output of `--format json`."""
        return json.loads(self.stdout)


def benchive(*args):
    """Run a command. An exception that would be a traceback is raised."""
    out, err, status = io.StringIO(), io.StringIO(), 0
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        try:
            main([str(arg) for arg in args])
        except SystemExit as stop:
            status = stop.code or 0
    return Outcome(status, out.getvalue(), err.getvalue())
