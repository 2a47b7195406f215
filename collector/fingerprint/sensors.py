"""Clocks, temperature, power, competing load and throttling around a case's samples.

Call `start()` before the samples and `read()` just after them. Keep one object for each device or
set of CPUs, since slow readings are reused and load is pooled over recent calls.
"""

import os
import time
from collections.abc import Sequence
from pathlib import Path

import psutil

from benchive.collector.fingerprint import files, nvidia, pci
from benchive.collector.fingerprint.conditions import Conditions, Reading
from benchive.collector.fingerprint.files import ROOT
from benchive.collector.fingerprint.hardware import Hardware
from benchive.collector.fingerprint.limits import cpu_quotas
from benchive.collector.fingerprint.load import OtherLoad
from benchive.collector.fingerprint.topology import CPUS

__all__ = ["Conditions", "CpuSensors", "GpuSensors", "gpu_sensors"]

_CPU_THERMOMETERS = ("coretemp", "k10temp", "zenpower", "cpu_thermal")
# The other bits of NVML's mask are for idling, clocks that a user set, sync boost and the display.
_NVIDIA_THROTTLES = {"power cap": 0x04, "hardware slowdown": 0x08 | 0x80, "thermal": 0x20 | 0x40}
_INTEL_THROTTLES = {
    "power cap": ("pl1", "pl2", "pl4"),
    "hardware slowdown": ("prochot",),
    "thermal": ("thermal", "ratl"),
}


class CpuSensors:
    def __init__(self, cpus: Sequence[int], root: Path = ROOT) -> None:
        # A few CPUs stand for all: each costs a file, and some drivers interrupt the core to ask.
        folders = [root / CPUS / f"cpu{cpu}" for cpu in cpus[:: max(-(-len(cpus) // 4), 1)]]
        self._load = OtherLoad(cpus, root)
        self._clocks = _present([folder / "cpufreq/scaling_cur_freq" for folder in folders])
        self._heat_events = _present(
            [
                folder / f"thermal_throttle/{part}_throttle_count"
                for folder in folders
                for part in ("core", "package")
            ]
        )
        self._quotas = [group / "cpu.stat" for group in cpu_quotas(root)]
        self._thermometers = _present(
            [
                chip / "temp1_input"
                for chip in root.glob("sys/class/hwmon/*")
                if files.optional(chip / "name") in _CPU_THERMOMETERS
            ]
        )
        self._meters = _present(
            [
                zone / "energy_uj"
                for zone in root.glob("sys/class/powercap/intel-rapl:*")
                if files.optional(zone / "name").startswith("package")
            ]
        )
        self._clock = Reading(self._mean_clock)
        self._temperature = Reading(self._hottest, 0.25)
        self.start()

    def start(self) -> None:
        self._events = self._throttle_events()
        self._energy, self._began = _numbers(self._meters), time.monotonic()
        self._load.start()

    def read(self) -> Conditions:
        clock, load = self._clock(), self._load.read()
        events = self._throttle_events()
        throttles = (name for name, count in events.items() if count > self._events[name])
        return Conditions(
            clock_hz=clock,
            power_w=self._power(),
            temperature_c=self._temperature(),
            load=load,
            throttle=", ".join(throttles) or None,
        )

    def _mean_clock(self) -> float | None:
        clocks = [khz for khz in _numbers(self._clocks) if khz]
        return 1e3 * sum(clocks) / len(clocks) if clocks else None

    def _hottest(self) -> float | None:
        return max(_numbers(self._thermometers), default=0) / 1e3 or None

    def _power(self) -> float | None:
        used = [b - a for a, b in zip(self._energy, _numbers(self._meters), strict=True)]
        seconds = time.monotonic() - self._began
        # The counters step once a millisecond, and wrap.
        return sum(used) / 1e6 / seconds if used and min(used) > 0 and seconds >= 0.005 else None

    def _throttle_events(self) -> dict[str, int]:
        stats = [files.pairs(files.optional(path), " ") for path in self._quotas]
        return {
            "thermal": sum(_numbers(self._heat_events)),
            "cgroup quota": sum(int(stat.get("nr_throttled", 0)) for stat in stats),
        }


def _present(paths: list[Path]) -> list[Path]:
    return [path for path in paths if files.number(path) is not None]


def _numbers(paths: list[Path]) -> list[int]:
    return [files.number(path) or 0 for path in paths]


class GpuSensors:
    """Sensors that know nothing. Each vendor's add what they can."""

    def start(self) -> None:
        """A GPU's readings are of the moment, so there is nothing to note."""

    def read(self) -> Conditions:
        return Conditions()

    def energy_j(self) -> float | None:
        """The cumulative energy counter."""
        return None

    def free_memory(self) -> int | None:
        return None


def gpu_sensors(hardware: Hardware | None, root: Path = ROOT) -> GpuSensors:
    if hardware and hardware.vendor == "nvidia":
        for card in nvidia.cards():
            for unit in (card, *nvidia.instances(card)):
                if unit.key == hardware.unit_key:
                    return _NvmlSensors(unit)
    elif hardware and hardware.pci_address:
        return _SysfsSensors(root / pci.DEVICES / hardware.pci_address)
    return GpuSensors()


class _NvmlSensors(GpuSensors):
    def __init__(self, unit: nvidia.Unit) -> None:
        def scaled(factor: float, name: str, *arguments: int) -> float:
            return float(nvidia.call(f"DeviceGet{name}", unit.card, *arguments) * factor)

        self._unit = unit
        self._clock = Reading(lambda: scaled(1e6, "ClockInfo", nvidia.SM_CLOCK))
        self._throttle = Reading(self._reasons)
        self._memory_clock = Reading(lambda: scaled(1e6, "ClockInfo", nvidia.MEMORY_CLOCK), 0.25)
        self._temperature = Reading(lambda: scaled(1, "Temperature", 0), 0.25)
        self._power = Reading(lambda: scaled(1e-3, "PowerUsage"), 0.25)
        self._load = Reading(self._other_load, 1.0)

    def read(self) -> Conditions:
        return Conditions(
            clock_hz=self._clock(),
            throttle=self._throttle(),
            memory_clock_hz=self._memory_clock(),
            temperature_c=self._temperature(),
            power_w=self._power(),
            load=self._load(),
        )

    def energy_j(self) -> float | None:
        millijoules = nvidia.ask("DeviceGetTotalEnergyConsumption", self._unit.card)
        return None if millijoules is None else float(millijoules / 1000)

    def free_memory(self) -> int | None:
        memory = nvidia.ask("DeviceGetMemoryInfo", self._unit.handle)
        return None if memory is None else int(memory.free)

    def _reasons(self) -> str | None:
        # The newer name came with driver 535.
        mask = nvidia.ask("DeviceGetCurrentClocksEventReasons", self._unit.card)
        if mask is None:
            mask = nvidia.call("DeviceGetCurrentClocksThrottleReasons", self._unit.card)
        return ", ".join(name for name, bits in _NVIDIA_THROTTLES.items() if mask & bits) or None

    def _other_load(self) -> float | None:
        handle = self._unit.handle
        pids = {each.pid for each in nvidia.call("DeviceGetComputeRunningProcesses", handle)}
        if os.getpid() not in pids:
            return None  # These are the pids of another namespace, so ours cannot be told apart.
        pids |= {each.pid for each in nvidia.ask("DeviceGetGraphicsRunningProcesses", handle) or ()}
        if not (others := {pid for pid in pids if not _is_ours(pid)}):
            return 0.0
        last_second = int((time.time() - 1) * 1e6)
        samples = nvidia.call("DeviceGetProcessUtilization", handle, last_second)
        shares = {each.pid: each.smUtil for each in samples if each.pid in others}
        return float(min(sum(share for share in shares.values() if share <= 100) / 100, 1))


def _is_ours(pid: int) -> bool:
    """Whether it is the collector or one of its workers."""
    try:
        return os.getppid() in (pid, psutil.Process(pid).ppid())
    except psutil.Error:
        return False


class _SysfsSensors(GpuSensors):
    """amdgpu, i915 and xe. Their busy counters include our own work, so load stays unknown."""

    def __init__(self, device: Path) -> None:
        def sensor(factor: float, seconds: float, *patterns: str) -> Reading[float]:
            paths = [path for pattern in patterns for path in sorted(device.glob(pattern))]
            found = _present(paths)[:1]
            # An Intel GPU that has gone back to sleep reads 0.
            return Reading(lambda: sum(_numbers(found)) * factor or None, seconds)

        self._device = device
        self._clock = sensor(1, 0, "hwmon/*/freq1_input")
        self._intel_clock = sensor(1e6, 0, "drm/card*/gt_act_freq_mhz", "tile0/gt0/freq0/act_freq")
        self._memory_clock = sensor(1, 0.25, "hwmon/*/freq2_input")
        self._temperature = sensor(1e-3, 0.25, "hwmon/*/temp[12]_input")
        self._power = sensor(1e-6, 0.25, "hwmon/*/power1_average", "hwmon/*/power1_input")
        self._alarms = {
            name: [
                path
                for folder in ("drm/card*/gt/gt0/throttle_", "tile0/gt0/freq0/throttle/")
                for reason in reasons
                for path in device.glob(f"{folder}reason_{reason}")
            ]
            for name, reasons in _INTEL_THROTTLES.items()
        }
        self._throttle = Reading(self._reasons)

    def read(self) -> Conditions:
        return Conditions(
            clock_hz=self._clock() or self._intel_clock(),
            throttle=self._throttle(),
            memory_clock_hz=self._memory_clock(),
            temperature_c=self._temperature(),
            power_w=self._power(),
        )

    def energy_j(self) -> float | None:
        meters = _present(sorted(self._device.glob("hwmon/*/energy[12]_input")))
        return _numbers(meters)[0] / 1e6 if meters else None

    def free_memory(self) -> int | None:
        total, used = (files.number(self._device / f"mem_info_vram_{n}") for n in ("total", "used"))
        return None if total is None or used is None else total - used

    def _reasons(self) -> str | None:
        return ", ".join(name for name, at in self._alarms.items() if any(_numbers(at))) or None
