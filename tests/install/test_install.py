"""Installs as users do, and collects with no checkout in sight."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from kernels import pocl

pytestmark = pytest.mark.slow

CHECKOUT = Path(__file__).parents[2]
PYTHON = os.environ.get("INSTALL_PYTHON", sys.executable)


def run(*command, cwd=None):
    return subprocess.check_output(command, cwd=cwd, text=True)


def uv(*arguments):
    run(sys.executable, "-m", "uv", "--quiet", *arguments)


def wheel(folder):
    """Built from the source archive, so a file that either leaves out is missed."""
    uv("build", "--out-dir", folder, CHECKOUT)
    return next(folder.glob("*.whl"))


def git_url(folder):
    return f"git+{CHECKOUT.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_both_commands_collect_from_a_fresh_environment(source, tmp_path):
    environment, commands = tmp_path / "environment", tmp_path / "environment" / "bin"
    uv("venv", "--python", PYTHON, environment)
    uv("pip", "install", "--python", commands / "python", source(tmp_path / "dist"))

    def rows(command, *arguments):
        options = ["--archive", "archive", "--format", "json"]
        return json.loads(run(commands / command, *arguments, *options, cwd=tmp_path))

    quick = ["--quick", "--rounds", "1"]
    for results in (
        rows("benchive", "collect", *quick, "--backend", "cpu"),
        rows("collect", *quick, "--backend", "opencl", "--opencl-driver", pocl()),
    ):
        assert {"compute.fma", "memory.triad"} <= {r["benchmark"] for r in results if r["value"]}
    assert {row["backend"] for row in rows("benchive", "query", "cross-backend")} == {
        "cpu",
        "opencl",
    }

    # Kernels, queries and templates are files that packaging can forget.
    [package] = environment.glob("lib/*/site-packages/benchive")
    folders = ["archive", "cli", "collector", "queries", "schema"]
    tracked = run("git", "ls-tree", "-r", "--name-only", "HEAD", *folders, cwd=CHECKOUT).split()
    assert [name for name in tracked if not (package / name).exists()] == []
    shutil.rmtree(environment)
