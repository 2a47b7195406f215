import subprocess
import sys

import click
import pytest
from factories import benchive, make_run

from benchive.archive import Archive
from benchive.cli import main
from benchive.cli.options import key_values

PROGRAM = "from benchive.cli.main import main; main()"


@pytest.mark.parametrize("name", main.benchive.list_commands(None))
def test_each_command_has_an_example(name):
    outcome = benchive(name, "--help")
    assert outcome.status == 0
    assert f"  benchive {name}" in outcome.stdout.partition("\n")[2]


def test_help_loads_no_heavy_library():
    script = f"import atexit, sys; atexit.register(lambda: print(*sys.modules)); {PROGRAM}"
    loaded = subprocess.check_output([sys.executable, "-c", script, "--help"], text=True)
    assert "click" in loaded.splitlines()[-1].split()
    assert not {"duckdb", "numpy", "pyarrow", "rich"} & set(loaded.splitlines()[-1].split())


def test_a_mistyped_command_gets_a_near_match():
    outcome = benchive("shwo")
    assert outcome.status == 2
    assert "Did you mean show" in outcome.stderr


def test_the_archive_may_be_named_before_or_after_the_command(tmp_path):
    Archive(tmp_path).add(make_run())
    assert len(benchive("--archive", tmp_path, "runs", "--format", "json").rows) == 1
    assert len(benchive("runs", "--archive", tmp_path, "--format", "json").rows) == 1
    assert benchive("runs", "--archive", tmp_path / "none", "--format", "json").rows == []


def test_a_long_path_takes_one_line_of_an_imports_table(tmp_path, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    (file := tmp_path / f"{'long' * 30}.csv").write_text("benchmark,value,unit\nsort,2,s\n")
    _, _, row = benchive("import", file, "--archive", tmp_path / "archive").stdout.splitlines()
    assert row.startswith("added") and row.endswith(str(file))


def test_a_missing_zip_is_not_an_empty_archive(tmp_path):
    outcome = benchive("runs", "--archive", tmp_path / "typo.zip")
    assert outcome.status == 2
    assert "typo.zip" in outcome.stderr and "No such file" in outcome.stderr


def test_a_closed_pipe_is_quiet():
    command = [sys.executable, "-c", PROGRAM, "sql", "FROM range(100000)"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == 141


def test_key_values():
    assert key_values(None, None, ["a=1", "b = x=y", "a=1"]) == {"a": "1", "b": "x=y"}
    for bad in (["a"], ["=1"], ["a=1", "a=2"]):
        with pytest.raises(click.BadParameter):
            key_values(None, None, bad)
