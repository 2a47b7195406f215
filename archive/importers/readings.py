"""What every importer makes: results from readings, and runs from results."""

import dataclasses
import hashlib
import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from benchive.archive.importers.devices import identified
from benchive.schema.identity import digest
from benchive.schema.privacy import scrub
from benchive.schema.records import Device, Fact, Result, Run, Sample, Status
from benchive.schema.summary import median_interval
from benchive.schema.units import Unit, is_rate

Failure = tuple[Status, str]

_FOLDERS = r"""(?:[^\s\\/"',;()<>]+(?: [A-Z]\w+)?[\\/]+)"""
_WINDOWS = r"\b[A-Za-z]:[\\/]+|\\\\"
_ANY_PATH = re.compile(rf"(?:{_WINDOWS}|(?<![\w)\]>])(?:~|\.\.?)?/+){_FOLDERS}+")
# A name is often parts joined by slashes, so only what starts as a file system does is a path.
_ROOTS = "home|Users|users|root|tmp|mnt|media|opt|var|usr|srv|data|work|scratch|lustre|gpfs|nfs"
_ROOTED_PATH = re.compile(
    rf"(?:{_WINDOWS}|(?<![\w)\]>])(?:~|/(?:{_ROOTS}))/|/(?:home|Users)/(?=\w+/)){_FOLDERS}*"
)


def tidy(message: object) -> str:
    """A tool's message or a fact, without folders or anything else that is personal."""
    return scrub(_ANY_PATH.sub("…/", name_of(" ".join(str(message)[:2000].split()))))


def name_of(text: str) -> str:
    """A benchmark's or parameter's name, without the folders of a path in it."""
    if not text.isascii():
        text = text.encode(errors="replace").decode()
    return _ROOTED_PATH.sub("…/", text) if text.count("/") > 1 or "\\" in text else text


def finite(metrics: Mapping[str, Any]) -> dict[str, float]:
    return {
        key: float(value)
        for key, value in metrics.items()
        if type(value) in (int, float) and math.isfinite(value)
    }


def facts(prefix: str, found: Mapping[str, object]) -> tuple[Fact, ...]:
    named = {re.sub(r"\W+", "_", key.lower()).strip("_"): value for key, value in found.items()}
    return tuple(
        Fact(f"{prefix}.{key}", tidy(value))
        for key, value in sorted(named.items())
        if value is not None and value != ""
    )


def reading(
    benchmark: str,
    unit: Unit,
    value: float | Failure,
    repetitions: Sequence[float] = (),
    **fields: Any,
) -> Result:
    """A result in base units. What cannot have been measured is kept with a reason instead."""
    if not isinstance(value, tuple):
        for figure in (value, *repetitions):
            if not 0 < figure < math.inf:
                value = "invalid", f"the tool reported {figure:g} {unit}"
                break
    if isinstance(value, tuple):
        fields |= {"status": value[0], "reason": tidy(value[1]) or "the tool gave no reason"}
        fields |= {"statistic": None, "verified": False, "metrics": {}}
    else:
        fields["value"] = value
        if len(repetitions) > 1:
            # Repetitions run back to back, so they show less noise than rounds would.
            fields["flags"] = ("provisional",)
            fields["samples"] = tuple(map(Sample, range(len(repetitions)), repetitions))
            low, high = median_interval(repetitions)
            if low is not None and high is not None and low <= value <= high:
                fields |= {"ci_low": low, "ci_high": high}
    return Result(benchmark=benchmark, unit=unit, higher_is_better=is_rate(unit), **fields)


def make_run(source: str, devices: Iterable[Device], **fields: Any) -> list[Run]:
    """The run, named after what was read; none if no device has a result."""
    kept = [dataclasses.replace(d, results=_distinct(d.results)) for d in devices if d.results]
    if not kept:
        return []
    content = [str(fields.get("started_at")), fields.get("os_name"), sorted(map(_content, kept))]
    run_id, now = digest(source, *content), datetime.now(UTC)
    return [Run(run_id=run_id, recorded_at=now, source=source, devices=identified(kept), **fields)]


def _distinct(results: tuple[Result, ...]) -> tuple[Result, ...]:
    """Readings that the file does not tell apart are numbered, not pooled."""
    if len({result.case_id + result.variant_id for result in results}) == len(results):
        return results
    seen: Counter[str] = Counter()
    numbered = []
    for result in results:
        seen[key := result.case_id + result.variant_id] += 1
        variant = {**result.variant, "occurrence": str(seen[key])}
        numbered.append(dataclasses.replace(result, variant=variant) if seen[key] > 1 else result)
    return tuple(numbered)


def _content(device: Device) -> str:
    """Rests on the source's own names, so that it outlasts changes in how they are mapped."""
    readings = sorted(f"{r.original_name} {r.value}".lower() for r in device.results)
    text = "\n".join([f"{device.reported_name} {device.driver_version}".lower(), *readings])
    return hashlib.sha256(text.encode()).hexdigest()
