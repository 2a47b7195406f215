"""The few figures that sum up a run."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from benchive.schema.records import Device, Result, Run

_CEILINGS = ("compute.fma", "compute.tensor", "memory.read", "memory.copy", "memory.triad")
_STAND_INS = 6


@dataclass(frozen=True)
class Ceiling:
    """The best variant of one case on each of some like devices."""

    units: list[tuple[Device, Result]]
    """From the worst to the best."""

    @property
    def typical(self) -> Result:
        return self.units[(len(self.units) - 1) // 2][1]


@dataclass(frozen=True)
class Group:
    """Devices of one model under one driver."""

    devices: list[Device]
    ceilings: list[Ceiling]
    statuses: Counter[str]


def groups(run: Run) -> list[Group]:
    alike: defaultdict[Any, list[Device]] = defaultdict(list)
    for d in run.devices:
        model = d.hardware_id, d.model or d.reported_name or d.device_id
        alike[model, d.backend, d.driver_name, d.driver_version, d.driver_hash].append(d)
    return [
        Group(devices, _ceilings(devices), Counter(r.status for d in devices for r in d.results))
        for devices in alike.values()
    ]


def failures(run: Run) -> list[tuple[Device, Result]]:
    """Cases that went wrong. One that the hardware does not support is not among them."""
    return [(d, r) for d in run.devices for r in d.results if r.status not in ("ok", "unsupported")]


def _ceilings(devices: Sequence[Device]) -> list[Ceiling]:
    measured = [r for device in devices for r in device.results if r.status == "ok"]
    units: defaultdict[str, list[tuple[Device, Result]]] = defaultdict(list)
    for device in devices:
        best = {r.case_id: r for r in sorted(filter(_is_ok, device.results), key=merit)}
        for case, result in best.items():
            units[case].append((device, result))
    return [
        Ceiling(sorted(units[result.case_id], key=lambda unit: merit(unit[1])))
        for result in _headline(measured) or _stand_ins(measured)
    ]


def _is_ok(result: Result) -> bool:
    return result.status == "ok"


def merit(result: Result) -> float:
    """Larger is better, whatever the unit."""
    return (result.value or 0) * (1 if result.higher_is_better else -1)


def realistic(result: Result) -> bool:
    """Matrix units that multiply zeros get a clock that no useful work does."""
    return result.params.get("operands") != "zero"


def _headline(measured: Iterable[Result]) -> list[Result]:
    best: dict[tuple[int, str, str], Result] = {}
    # Tensor rates double as the type halves, so the one that data sheets quote stands for them.
    for result in sorted(measured, key=lambda r: (_is_half_tensor(r), merit(r))):
        name, params = result.benchmark, result.params
        dtype = params.get("dtype", "") if name == "compute.fma" else ""
        threads = params.get("threads", "all")
        if (
            name in _CEILINGS
            and threads in ("1", "all")
            and realistic(result)
            and (name != "compute.fma" or dtype in ("f32", "f64"))
            and (not name.startswith("memory.") or params.get("level") == "dram")
        ):
            best[_CEILINGS.index(name), dtype, threads] = result
    return [best[key] for key in sorted(best)]


def _is_half_tensor(result: Result) -> bool:
    return result.benchmark == "compute.tensor" and result.params.get("dtype") == "f16"


def _stand_ins(measured: Sequence[Result]) -> list[Result]:
    """Each benchmark's first case, then each one's second, until there are enough."""
    seen: Counter[str] = Counter()
    turns = {}
    for place, result in enumerate({r.case_id: r for r in measured}.values()):
        seen[result.benchmark] += 1
        turns[seen[result.benchmark], place] = result
    return [turns[key] for key in sorted(sorted(turns)[:_STAND_INS], key=lambda key: key[1])]
