"""Verdicts on a CPU whose clock wanders, or whose host moves it."""

from dataclasses import replace

import pytest
from factories import make_device, make_result, make_run

from benchive.archive import Archive
from benchive.queries.compare import compare, doubts, gate
from benchive.schema.records import Fact

CPU = {"backend": "cpu", "kind": "cpu", "vendor": "amd", "model": "EPYC", "pci_address": None}


def compared(folder, before, after, hypervisor="kvm", only=()):
    archive = Archive(folder)
    for results in (before, after):
        facts = (Fact("os.hypervisor", hypervisor),)
        archive.add(make_run(make_device(*results, **CPU), run_facts=facts))
    return compare(archive, "latest~1", "latest", only=only)


def fma(per_cycle, clock, wander=0.06):
    result = make_result("compute.fma", per_cycle * clock, spread=0.002, threads=1)
    samples = tuple(replace(sample, clock_hz=clock) for sample in result.samples)
    return replace(result, samples=samples, metrics={"clock_wander": wander})


@pytest.mark.parametrize(
    ("per_cycle", "clock", "wander", "verdict"),
    [
        (64, 3.65e9, 0.06, "inconclusive"),
        (64, 4.4e9, 0.06, "inconclusive"),
        (64, 3.65e9, 0.001, "slower"),
        (64, 3.2e9, 0.06, "slower"),
        (64 / 1.08, 4e9, 0.06, "slower"),
        (64 / 1.15, 4.2e9, 0.06, "slower"),
        (64, 4.02e9, 0.06, "same"),
    ],
)
def test_the_clock_excuses_only_what_it_did_and_as_far_as_it_wandered(
    tmp_path, per_cycle, clock, wander, verdict
):
    (case,) = compared(tmp_path, [fma(64, 4e9, wander)], [fma(per_cycle, clock, wander)]).cases
    assert case.verdict == verdict
    assert case.ratio == pytest.approx(per_cycle * clock / 256e9)
    assert case.ratio_low < case.ratio < case.ratio_high
    assert ("other-clock" in case.flags) == (abs(clock - 4e9) > 1e8)


def placed(latency, one, both):
    return [
        make_result(
            "latency.core_to_core", latency, unit="s", params={"between": "cores"}, threads=2
        ),
        make_result("memory.copy", one, threads=1),
        make_result("memory.triad", both, threads=2),
    ]


@pytest.mark.parametrize(
    ("hypervisor", "after", "failing"),
    [
        ("kvm", (40e-9, 50, 50), set()),
        ("kvm", (40e-9, 25, 50), {"memory.copy"}),
        ("kvm", (40e-9, 50, 25), {"memory.triad"}),
        ("kvm", (170e-9, 50, 50), {"memory.triad"}),
        ("kvm", (800e-9, 50, 100), set()),
        ("none", (40e-9, 50, 50), {"memory.triad"}),
        ("none", (800e-9, 50, 100), {"latency.core_to_core"}),
    ],
)
def test_a_hosts_move_excuses_only_what_threads_share(tmp_path, hypervisor, after, failing):
    comparison = compared(tmp_path, placed(180e-9, 50, 100), placed(*after), hypervisor)
    assert {failure.case.benchmark for failure in gate(comparison).failures} == failing


def test_a_move_is_named_also_when_its_witness_is_filtered_out(tmp_path):
    runs = placed(180e-9, 50, 100), placed(40e-9, 50, 50)
    (pair,) = compared(tmp_path, *runs, only=["memory.triad"]).pairs
    assert (pair.cases[0].verdict, pair.cases[0].flags) == ("inconclusive", ("moved",))
    assert any("host moved" in doubt for doubt in doubts(pair))
