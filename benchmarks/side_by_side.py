"""Takes interleaved pairs of Benchive and its peers, and keeps every reading.

A pair is Benchive's `collect --quick`, then each peer. No pair is discarded.
"""

import argparse
import fnmatch
import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from peer_table import Pair, Reading, Row, dump_pairs, load_pairs, markdown

from benchive.archive import Archive
from benchive.collector.suites.declare import built_in
from benchive.schema.errors import BenchiveError, no_match
from benchive.schema.records import Result
from benchive.schema.units import is_rate

Peer = Callable[[Sequence[Row], Sequence[Pair]], Iterable[Reading]]
"""Measures some of the rows. The last of the pairs is the one that is being taken."""

# Benchive's buffers are on huge pages, so the peers get them too. It is worth 7% in DRAM.
HUGE_PAGES = {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"}


def arguments(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--pairs", type=int, default=5, help="pairs to take (default 5)")
    parser.add_argument(
        "--only", action="append", metavar="GLOB", help="rows to take; '*' adds the slow ones"
    )
    parser.add_argument("--json", type=Path, metavar="FILE", help="keep every reading here")
    parser.add_argument("--resume", action="store_true", help="add to the pairs in that file")
    return parser


def run(command: Sequence[str], env: Mapping[str, str] = {}, allowed: Sequence[int] = (0,)) -> str:
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | dict(env))
    if done.returncode not in allowed:
        said = (done.stderr.strip() or done.stdout.strip())[-500:]
        raise BenchiveError(f"{' '.join(command)} ended with status {done.returncode}: {said}")
    return done.stdout


def worth_trying(labels: Iterable[str], rows: Sequence[Row], pairs: Sequence[Pair]) -> list[str]:
    """All of a peer's settings at first, and later only those that were its best for some row."""
    labels = list(labels)
    earlier = [r for pair in pairs for r in pair.readings if r.label in labels]
    winners = set()
    for row in rows:
        if not (best := row.best(earlier)):
            return labels
        winners.add(best.label)
    return [label for label in labels if label in winners]


def compare(
    args: argparse.Namespace,
    rows: Sequence[Row],
    peers: Mapping[str, Mapping[str, Peer]],
    options: Mapping[str, Sequence[str]] = {},
) -> None:
    """Take the pairs and print the table. `peers` and `collect`'s `options` are by backend."""
    try:
        chosen = _select([row for row in rows if row.backend in peers], args.only)
        if args.resume and not args.json:
            raise BenchiveError("--resume needs --json.")
        if args.json and args.json.exists() and not args.resume:
            raise BenchiveError(f"{args.json} exists. Add to it with --resume.")
        pairs = load_pairs(args.json) if args.json and args.json.exists() else []
        for _, backend in itertools.product(range(args.pairs), peers):
            if wanted := [row for row in chosen if row.backend == backend]:
                _take_pair(wanted, pairs, peers[backend], options.get(backend, ()))
                if args.json:
                    dump_pairs(pairs, args.json)
    except (BenchiveError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    print(markdown(rows, pairs))
    sys.exit(any(pair.errors for pair in pairs))


def _select(rows: Sequence[Row], globs: Sequence[str] | None) -> list[Row]:
    if not globs:
        return [row for row in rows if not row.slow]
    names = set()
    for glob in globs:
        found = fnmatch.filter([row.name for row in rows], f"*{glob}*")
        if not found:
            raise no_match("row", glob, [row.benchmark for row in rows])
        names.update(found)
    return [row for row in rows if row.name in names]


def _take_pair(
    rows: Sequence[Row], pairs: list[Pair], peers: Mapping[str, Peer], options: Sequence[str]
) -> None:
    pair = Pair(rows[0].backend, [row.name for row in rows])
    pairs.append(pair)
    # Benchive goes first because likwid-bench is given the working sets that it chose.
    tools: dict[str, Peer] = {"Benchive": lambda *_: _benchive(rows, pair, options), **peers}
    for tool, measure in tools.items():
        start = time.perf_counter()
        try:
            for reading in measure(rows, pairs):
                pair.readings.append(reading)
        except BenchiveError as error:
            if not pair.readings and tool == "Benchive":
                raise
            pair.errors.append(str(error))
        pair.seconds[tool] = time.perf_counter() - start
    took = ", ".join(f"{tool} {seconds:.1f} s" for tool, seconds in pair.seconds.items())
    print(f"Pair {len(pairs)} ({pair.backend}): {took}", *pair.errors, sep="\n", file=sys.stderr)


def _benchive(rows: Sequence[Row], pair: Pair, options: Sequence[str]) -> Iterable[Reading]:
    suite = {found.about.name for found in built_in() if pair.backend in found.backends}
    rows = [row for row in rows if row.benchmark in suite]
    # `--param` leaves out the cases that lack its key, so rows that set a size are run apart.
    for sets in dict.fromkeys(row.sets for row in rows):
        group = [row for row in rows if row.sets == sets]
        shared = set.intersection(*(set(row.params) for row in group))
        params = {f"{key}={row.params[key]}" for row in group for key in shared}
        command = [sys.executable, "-m", "benchive.cli", "collect", "--quick", "--format", "json"]
        command += ["--backend", pair.backend, *options]
        command += [f"--only={name}" for name in sorted({row.benchmark for row in group})]
        command += [f"--param={param}" for param in sorted(params.union(sets))]
        with tempfile.TemporaryDirectory() as folder:
            printed = run([*command, "--archive", folder], allowed=(0, 1))
            if not printed:
                raise BenchiveError(f"{' '.join(command)} gave no results.")
            devices = Archive(folder).read_run(json.loads(printed)[0]["run_id"]).devices
        if len(devices) != 1:
            raise BenchiveError("Several devices were measured. Hide all but one from every tool.")
        pair.device = devices[0].model or devices[0].reported_name
        for row, result in itertools.product(group, devices[0].results):
            if row.matches(result) and result.status == "ok":
                yield _reading(row, result)


def _reading(row: Row, result: Result) -> Reading:
    values = [sample.value for sample in result.samples]
    if row.statistic == "best":
        value = max(values) if is_rate(result.unit) else min(values)
    else:
        # The peers divide all the work by all the time, which for rates is the harmonic mean.
        value = (statistics.harmonic_mean if is_rate(result.unit) else statistics.fmean)(values)
    how = {**result.params, **result.variant}
    return Reading(
        row=row.name,
        tool="Benchive",
        label=" ".join(
            f"{k}={v}" for k, v in how.items() if k not in {**row.params, **row.variant}
        ),
        value=value,
        unit=result.unit,
        peak=result.peak,
        bytes=result.bytes,
        threads=result.threads,
        flags=result.flags,
        samples=values,
    )
