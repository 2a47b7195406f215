"""The generated code is what its labels say. Any x86 machine can build all of it."""

import collections
import dataclasses
import platform
import re

import pytest

from benchive.collector.suites import numbers

ARM = platform.machine().lower() in ("aarch64", "arm64")

REGISTERS = {"sse": "xmm", "avx2": "ymm", "avx512": "zmm"}

# The instruction that does the work, and the operations that it does on each byte of a register.
WORK = {
    "fma": (r"v?fmadd\w*|mulp.|fmla", 2),
    "add": (r"v?add[sp].|fadd", 1),
    "divide": (r"v?div[sp].|fdiv", 1),
    "sqrt": (r"v?sqrt[sp].|fsqrt", 1),
    "mad": (r"v?pmulld|imull|madd|mla", 2),
    "dot": (r"vpdpbusd|sdot", 2),
    "dot_float": (r"vdpbf16ps|bfdot", 2),
}


def inner_loop(device, plan):
    """The instructions of the first block that jumps back to its own start."""
    assembly = device.program(plan.recipe.source).kernel.assembly.replace("{vex}", "")
    body = re.search(r"^(\.?LBB\w+):\n((?:\t.*\n)*?)\t\S+\t(.*, )?\1$", assembly, re.M)[2]
    return [line.split(None, 1) for line in body.splitlines()]


def count(loop, pattern):
    return sum(bool(re.fullmatch(pattern, name)) for name, *_ in loop)


def assert_own_registers(loop, isa):
    operands = " ".join(line[-1] for line in loop)
    if ARM:
        assert bool(re.search(r"\b(v\d+\.|q\d+)", operands)) == (isa == "neon")
    elif isa == "scalar":
        assert not re.search("[yz]mm", operands)
        assert not count(loop, r"v?(add|mul|div|sqrt|fmadd\d+)p[sdh]|v?p(add|mul)\w+")
    else:
        assert set(re.findall("[xyz]mm", operands)) == {REGISTERS[isa]}
        assert bool(count(loop, r"v\w+")) == (isa != "sse")


@pytest.mark.parametrize("name", WORK)
def test_arithmetic_does_the_work_that_is_counted(device, target, plans, name):
    pattern, operations = WORK[name]
    target = dataclasses.replace(target, features=target.features | ({"fma"} if not ARM else set()))
    for plan in plans(target, f"compute.{name}", threads=1):
        loop, isa = inner_loop(device, plan), plan.variant["isa"]
        bits = {"sse": 128, "neon": 128, "avx2": 256, "avx512": 512}.get(isa, 0)
        lanes = bits // int(plan.params["dtype"].lstrip("bfi")) or 1
        assert count(loop, pattern) * operations * lanes == plan.recipe.work, plan.label
        assert not any("(" in line[-1] or "[" in line[-1] for line in loop), plan.label
        assert not ARM or not count(loop, "mov"), plan.label
        assert_own_registers(loop, isa)


def test_vector_add_uses_its_own_registers(device, target, plans):
    for plan in plans(target, "vector.add", level="l1"):
        if plan.variant["isa"] != "numba":
            loop = inner_loop(device, plan)
            assert count(loop, WORK["add"][0]) == 8
            assert_own_registers(loop, plan.variant["isa"])


def test_stores_are_of_the_kind_that_is_named(device, target, plans):
    for store in ("plain", "nontemporal"):
        for plan in plans(target, "memory", level="dram", threads=1, store=store):
            loop = inner_loop(device, plan)
            streaming = count(loop, r"v?movnt\w+|stnp")
            assert streaming == (8 if store == "nontemporal" else 0), plan.label
            assert bool(count(loop, r"prefetch\w+|prfu?m")) == ("prefetch" in plan.variant)


@pytest.mark.skipif(ARM, reason="AMX is x86's")
def test_amx_multiplies_four_independent_tiles(device, target, plans):
    for plan in plans(target, "compute.tensor*", threads=1):
        products = [line for line in inner_loop(device, plan) if line[0].startswith("tdp")]
        sums = collections.Counter(line[1][-4:] for line in products)
        depth = 64 if plan.params["dtype"] == "i8" else 32
        assert sums == {f"tmm{tile}": 1 for tile in range(4)}
        assert plan.recipe.work == 4 * 2 * 16 * 16 * depth


@pytest.mark.skipif(ARM, reason="AMX is x86's")
def test_amx_on_zeros_runs_the_same_code_and_still_has_an_output_to_check(target, plans):
    usual, zero = (plan.recipe for plan in plans(target, "compute.tensor_int", threads=1))
    assert zero.source == usual.source and zero.work == usual.work
    assert [numbers(buffer).any() for buffer in zero.buffers[:4]] == [False, False, True, True]
    assert all(zero.checks[0].expected) and zero.checks != usual.checks
