"""Checks every file of an archive afresh, and then the sense of its records, in batches."""

import itertools
import os
import warnings
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from benchive.archive import Archive, bundles, codec, copies, index, names
from benchive.queries.members import grouped
from benchive.schema.errors import BenchiveError
from benchive.schema.evidence import Array, evidence
from benchive.schema.quality import RULES, Rule
from benchive.schema.records import Kernel, Retraction, Run

BATCH = 250_000
"""Results that are judged together."""

_NAMING = ["benchmark", "params", "variant", "device_id", "case_id"]


class Finding(NamedTuple):
    rule: str
    file: str
    detail: str
    run_id: str | None = None
    case: str | None = None
    device_id: str | None = None
    case_id: str | None = None


@dataclass
class Validation:
    files: int = 0
    results: int = 0
    findings: list[Finding] = field(default_factory=list)


def validate(archive: Archive, run_ids: Collection[str] | None = None) -> Validation:
    """Of the whole archive, or of the files that stand for some runs. No cache is believed.

    A retracted run's file must be intact, but its records are not judged.
    """
    listing = index.list_files(archive.store)
    if run_ids is not None:
        counted = archive.index
        wanted = {files.get(run) for run in run_ids for files in (counted.runs, counted.kernels)}
        listing = {name: stamp for name, stamp in listing.items() if name in wanted}
    files = grouped(sorted(listing), names.record_in)
    retracted = set(map(names.run_id_in, files.get(Retraction, ())))
    report, kernels = Validation(len(listing)), dict[str, set[str]]()

    def read(name: str) -> pa.Table | None:
        try:
            names.admit(name, listing[name].size)
            return codec.decode(name, archive.store.read(name))
        except BenchiveError as error:
            report.findings.append(Finding("file", name, str(error), names.run_id_in(name)))
            return None

    def examine(name: str) -> dict[str, Array] | None:
        if (table := read(name)) is None or names.run_id_in(name) in retracted:
            return None
        if names.record_in(name) is Kernel:
            kernels[names.hash_in(name)] = set(table["hash"].to_pylist())
            return None
        return evidence(table, kernels.get(table["kernel_file"][0].as_py(), ()))

    runs = files.get(Run, [])
    with ThreadPoolExecutor(min(os.cpu_count() or 1, 4)) as pool:
        list(pool.map(examine, [*files.get(Kernel, ()), *files.get(Retraction, ())]))
        batch: dict[str, dict[str, Array]] = {}
        size, sound = 0, []
        for start in range(0, len(runs), 64):
            chunk = runs[start : start + 64]
            for name, columns in zip(chunk, pool.map(examine, chunk), strict=True):
                if columns:
                    batch[name], size = columns, size + len(columns["value"])
                    sound.append(name)
            if batch and (size >= BATCH or chunk[-1] == runs[-1]):
                report.findings += _judge(archive, batch)
                report.results, batch, size = report.results + size, {}, 0
    report.findings += _rivals(archive, sound)
    if run_ids is None:
        report.findings += _unlike_checksums(archive, {finding.file for finding in report.findings})
    report.findings.sort(key=lambda finding: (finding.rule != "file", finding.file))
    return report


def _judge(archive: Archive, batch: dict[str, dict[str, Array]]) -> Iterator[Finding]:
    """Only numbers are held. The few files with a finding are read again for their names."""
    parts = list(batch.values())
    columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    starts, files = np.cumsum([0, *(len(part["value"]) for part in parts)]), list(batch)
    broken = sorted(_broken_rules(columns), key=lambda pair: pair[0])
    for place, found in itertools.groupby(broken, lambda p: starts.searchsorted(p[0], "right") - 1):
        file = files[place]
        rows = archive.read_table(file).select(_NAMING).to_pylist()
        for position, rule in found:
            row = rows[position - starts[place]]
            case = " ".join([row["benchmark"], *map("=".join, row["params"] + row["variant"])])
            detail = rule.complaint.format(**{n: column[position] for n, column in columns.items()})
            run_id = names.run_id_in(file)
            yield Finding(rule.name, file, detail, run_id, case, row["device_id"], row["case_id"])


def _broken_rules(columns: dict[str, Array]) -> Iterator[tuple[int, Rule]]:
    """Each row that breaks a rule, by Great Expectations, in memory and with no analytics."""
    os.environ["GX_ANALYTICS_ENABLED"] = "false"
    with warnings.catch_warnings(action="ignore"):  # It tries every data library that is installed.
        import great_expectations as gx
        import pandas as pd
        from great_expectations.data_context.types import base

    config = base.DataContextConfig(
        store_backend_defaults=base.InMemoryStoreBackendDefaults(init_temp_docs_sites=False),
        progress_bars=base.ProgressBarsConfig(globally=False),
        analytics_enabled=False,
    )
    source = gx.get_context(config, mode="ephemeral").data_sources.add_pandas("archive")
    whole = source.add_dataframe_asset("results").add_batch_definition_whole_dataframe("batch")
    expectations = [
        getattr(gx.expectations, kind)(**arguments, meta={"rule": number})
        for number, rule in enumerate(RULES)
        for kind, arguments in rule.expectations
    ]
    suite = gx.ExpectationSuite("benchive", expectations=expectations)
    batch = whole.get_batch({"dataframe": pd.DataFrame(columns, copy=False)})
    rows: list[set[int]] = [set() for _ in RULES]
    for outcome in batch.validate(suite, result_format="COMPLETE").results:
        if "unexpected_index_list" not in outcome.result:
            raise RuntimeError(f"A data-quality rule could not be run: {outcome.exception_info}")
        rows[outcome.expectation_config.meta["rule"]].update(
            outcome.result["unexpected_index_list"]
        )
    return ((row, rule) for rule, found in zip(RULES, rows, strict=True) for row in found)


def _rivals(archive: Archive, sound: Sequence[str]) -> Iterator[Finding]:
    """Files that claim one run's id and tell different stories."""
    for first, *others in grouped(sound, names.run_id_in).values():
        for other in others:
            if copies.conflict(archive.read_table(first), archive.read_table(other)):
                detail = f"it has the id of {first}, and other measurements"
                yield Finding("duplicate", other, detail, names.run_id_in(other))


def _unlike_checksums(archive: Archive, known: set[str]) -> list[Finding]:
    """A dataset also lists its files, so a changed table or a lost run shows."""
    if not (path := bundles.local_path(archive.location)):
        return []
    if not path.exists():
        raise BenchiveError(f"There is no archive at {path}.")
    with bundles.open_bundle(path) as bundle:
        faults = bundle.faults()
    return [Finding("file", f, why, names.run_id_in(f)) for f, why in faults if f not in known]
