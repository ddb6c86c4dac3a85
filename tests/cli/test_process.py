"""What only a process of its own can show: imports, pipes and encodings."""

import json
import os
import re
import subprocess
import sys
from importlib.metadata import version

import pytest

import committee_dsl
from tests.rule.committees import build

FITTING = {"numba", "scipy", "cvxpy", "sklearn", "highspy", "pyscipopt", "pandas", "matplotlib"}


def run(line, *flags, stdout=subprocess.PIPE, **environment):
    command = [sys.executable, *flags, "-m", "committee_dsl.cli", *line.split()]
    return subprocess.run(command, stdout=stdout, stderr=subprocess.PIPE, env=os.environ | environment)


@pytest.mark.parametrize(
    ("line", "also_unwanted"),
    [
        ("--help", {"numpy", "polars", "rich", "lark"}),
        ("check loan.cmt", {"polars"}),
        ("check loan.cmt loans.csv", set()),
        ("predict model.json loans.csv --explain", {"lark"}),
    ],
)
def test_a_quick_command_imports_nothing_heavy(line, also_unwanted):
    done = run(line, "-X", "importtime")
    imported = set(re.findall(r"^import time:.*\| +(\w+)", done.stderr.decode(), re.MULTILINE))
    assert done.returncode == 0
    assert "click" in imported
    assert not imported & (FITTING | also_unwanted)


@pytest.mark.parametrize("line", ["predict model.json loans.csv", "show model.json"])
def test_a_closed_pipe_is_quiet(line):
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "wb") as pipe:
        done = run(line, stdout=pipe)
    assert (done.returncode, done.stderr) == (141, b"")


def test_a_narrow_encoding_escapes_reports_and_leaves_data_in_utf8(folder):
    (folder / "ru.csv").write_text("доход,итог\n1,нет\n,нет\n2,да\n", encoding="utf-8")
    build("members 1", "ru.csv", [({"доход": 1}, -1.75)]).save("model.json")
    show, predict, evaluate = (
        run(line, PYTHONIOENCODING="cp1252").stdout
        for line in ("show model.json", "predict model.json ru.csv", "evaluate model.json ru.csv --json")
    )
    assert rb"\u0434\u043e\u0445\u043e\u0434 > 1.75" in show
    assert predict.decode().endswith("2,да,да,2.0\n")
    assert json.loads(evaluate.decode("ascii"))["filled"] == {"доход": 1}


def test_the_shell_completes_commands():
    done = run("", _CMTC_COMPLETE="bash_complete", COMP_WORDS="cmtc pre", COMP_CWORD="1")
    assert done.stdout.split() == [b"plain,predict"]


def test_the_package_has_its_public_names_and_its_version():
    assert [getattr(committee_dsl, name).__name__ for name in committee_dsl.__all__] == committee_dsl.__all__
    assert not hasattr(committee_dsl, "sovle")
    assert committee_dsl.__version__ == version("committee_dsl")


def test_arguments_keep_their_letters_in_an_ascii_locale():
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert '"кредиты"' in run("show model.json --as sql --table кредиты", **ascii_only).stdout.decode()
    assert "cannot read нет.cmt" in run("check нет.cmt", **ascii_only).stderr.decode()
