import shlex

import pytest
from factories import benchive, make_device, make_kernel, make_result, make_run

from benchive.archive import Archive


@pytest.fixture
def diff(tmp_path):
    """Runs the command that `compare` suggests for a case that halved between two builds."""

    def diff(before, after):
        for value, fields in ((2, before), (1, after)):
            kernel = make_kernel(**fields)
            hashes = {"kernel_hash": kernel.hash, "code_hash": kernel.code_hash}
            result = make_result(value=value, variant={"shape": "a b"}, **hashes)
            Archive(tmp_path).add(make_run(make_device(result)), [kernel])
        compared = benchive("compare", "latest~1", "latest", "--archive", tmp_path).stdout
        (command,) = (line for line in compared.splitlines() if "benchive diff" in line)
        return benchive(*shlex.split(command)[1:]).stdout

    return diff


def edits(text):
    return [line for line in text.splitlines() if line[:1] in ("+", "-") and line[1] != line[0]]


@pytest.mark.parametrize(
    ("architecture", "before", "after", "expected"),
    [
        ("x86_64", "ffc9 75fc c3", "50 ffc9 75fc c3", ["+push rax"]),
        ("aarch64", "00040051 e0ffff35", "e10300aa 00040051 e0ffff35", ["+mov x1, x0"]),
    ],
)
def test_raw_code_is_disassembled_without_addresses(diff, architecture, before, after, expected):
    builds = [
        {"architecture": architecture, "machine_code": bytes.fromhex(c)} for c in (before, after)
    ]
    assert edits(diff(*builds)) == expected


def test_renumbered_ptx_registers_are_no_change(diff):
    before = {"assembly": "mul %f1, %f0;", "machine_code": b"a"}
    after = {"assembly": "neg %f1, %f0;\nmul %f2, %f1;", "machine_code": b"b"}
    assert edits(diff(before, after)) == ["+neg %f, %f;"]


def test_sass_is_shown_by_its_registers_and_hash(diff):
    same = {"assembly": "ret;", "architecture": "sm_90"}
    text = diff(
        same | {"machine_code": b"a", "registers": 32},
        same | {"machine_code": b"b", "registers": 64},
    )
    assert "registers 32 → 64" in text
    assert "Its hash: ca978112" in text
