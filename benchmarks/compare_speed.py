"""Times `benchive compare` on two made-up runs of 400 cases, as a whole process.

    python benchmarks/compare_speed.py

If pyperf is installed, its `compare_to` is timed in turn on the same samples.
"""

import importlib.util
import random
import statistics
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path

from benchive.archive import Archive
from benchive.schema.records import Device, Result, Run, Sample


def made_up(number, rng):
    results = []
    for case in range(400):
        level = 2e-3 if number and case % 40 == 0 else 1e-3
        samples = tuple(Sample(n // 5, level * rng.gauss(1, 0.02)) for n in range(30))
        value = statistics.median(sample.value for sample in samples)
        figures = {"unit": "s", "higher_is_better": False, "value": value, "samples": samples}
        results.append(Result(benchmark="made.up", params={"n": str(case)}, **figures))
    device = Device(device_id="0" * 16, model="None", results=tuple(results))
    return Run(run_id=f"{number:016x}", recorded_at=datetime.now(UTC), devices=(device,))


def for_pyperf(run, path):
    import pyperf

    def benchmark(result):
        values = [sample.value for sample in result.samples]
        metadata = {"name": result.params["n"]}
        return pyperf.Benchmark([pyperf.Run(values, metadata=metadata, collect_metadata=False)])

    pyperf.BenchmarkSuite(list(map(benchmark, run.devices[0].results))).dump(path)
    return path


def main():
    rng = random.Random(0)
    runs = [made_up(number, rng) for number in range(2)]
    with tempfile.TemporaryDirectory() as folder:
        for run in runs:
            Archive(folder).add(run)
        program = Path(sys.executable).with_name("benchive")
        commands = {"benchive": [program, "compare", "latest~1", "latest", "--archive", folder]}
        if importlib.util.find_spec("pyperf"):
            files = [for_pyperf(run, f"{folder}/{run.run_id}.json") for run in runs]
            commands["pyperf"] = [sys.executable, "-m", "pyperf", "compare_to", *files]
        times = {name: [] for name in commands}
        for _ in range(7):
            for name, command in commands.items():
                start = time.perf_counter()
                subprocess.run(command, check=True, capture_output=True)
                times[name].append(time.perf_counter() - start)
    for name, seconds in times.items():
        print(f"{name}: {statistics.median(seconds):.2f} s, the median of {len(seconds)}")


if __name__ == "__main__":
    main()
