"""What a command is spared when it starts, and an install where nothing can be cached."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import committee_dsl as cmt
from committee_dsl.engines.kernels import LOADS_DIRECTLY
from committee_dsl.tables.numbers import read_numbers
from tests.problems import DATA, SPECS

ROOT = Path(__file__).parents[2]
KERNELS = """
import sys
import numpy as np
from committee_dsl.engines.kernels import kernel

@kernel
def ones(count):
    return np.ones(count)

print(ones(3).sum(), len(ones.stats.cache_hits), "numba.np.arraymath" in sys.modules)
"""


def printed(*words, **settings):
    return subprocess.check_output([sys.executable, *words], text=True, **settings)


def test_the_loader_knows_the_installed_numba():
    """If this fails, change the version in `LOADS_DIRECTLY`; the next test then tells whether it still works."""
    assert LOADS_DIRECTLY


def test_a_cached_kernel_loads_without_the_compiler(tmp_path):
    (script := tmp_path / "script.py").write_text(KERNELS)
    assert [printed(script).split() for _ in range(2)] == [["3.0", "0", "True"], ["3.0", "1", "False"]]


@pytest.mark.parametrize(("files", "rest"), [("*.nb[ci]", b""), ("*.nbc", b"\0" * 99)])
def test_a_damaged_cache_is_compiled_again(tmp_path, files, rest):
    (script := tmp_path / "script.py").write_text(KERNELS)
    env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    printed(script, env=env)
    for file in tmp_path.rglob(files):
        file.write_bytes(file.read_bytes()[: file.stat().st_size // 2] + rest)
    assert [printed(script, env=env).split()[:2] for _ in range(2)] == [["3.0", "0"], ["3.0", "1"]]


def test_a_plain_fit_imports_no_library_or_engine_that_it_does_not_use():
    code = "import sys, committee_dsl as cmt; cmt.solve(*sys.argv[1:], effort=0.01); print(*sys.modules)"
    modules = printed("-c", code, "members 2\nlogic any", DATA / "pima.csv").split()
    unused = {"cvxpy", "jinja2", "matplotlib", "pandas", "sklearn", "sqlglot", "xlsxwriter"}
    unused |= {f"committee_dsl.engines.{name}" for name in ("conditions.prover", "search.term_moves")}
    assert "committee_dsl.engines.search.anneal" in modules
    assert not unused.intersection(modules)


@pytest.mark.skipif(os.name != "posix", reason="a folder's mode means little on Windows")
def test_a_read_only_install_fits(tmp_path):
    shutil.copytree(
        ROOT / "committee_dsl", tmp_path / "committee_dsl", ignore=shutil.ignore_patterns("*.nb?")
    )
    command = [sys.executable, "-m", "committee_dsl.cli", "solve", SPECS / "xor.cmt", DATA / "corners.csv"]
    if os.geteuid() == 0:  # root may write anywhere, unless it gives that up
        if not shutil.which("setpriv"):
            pytest.skip("as root, this needs setpriv")
        command = ["setpriv", "--bounding-set=-all", "--inh-caps=-all", *command]
    paths = {tmp_path, *tmp_path.rglob("*")}
    try:
        for path in paths:
            path.chmod(0o555)
        env = {"HOME": str(tmp_path), "PYTHONPATH": str(tmp_path), "PATH": os.environ["PATH"]}
        done = subprocess.run(command, capture_output=True, text=True, env=env, cwd=tmp_path)
    finally:
        for path in paths:
            path.chmod(0o755)
    assert "Proven optimal" in done.stdout, done.stderr
    assert {tmp_path, *tmp_path.rglob("*")} == paths


def test_a_long_column_is_read_like_a_short_one():
    cells = ["1.5", " -2e3 ", "NA", None, "7"]
    short, long = (read_numbers(cmt.read_table({"x": cells * times}), "x") for times in (1, 50_000))
    np.testing.assert_array_equal(long, np.tile(short, 50_000))
    np.testing.assert_array_equal(short, [1.5, -2000, np.nan, np.nan, 7])


def test_the_summary_of_a_fit_is_that_of_its_table_read_again():
    table = cmt.read_table(DATA / "pima.csv")
    committee = cmt.solve('members 1\nmissing values "0" in glucose', table, effort=0.05).committee
    assert committee.summary.numbers["glucose"].missing
    cells, totals = committee.inputs.cells(table), committee.decide(table).scores
    assert committee.summary == committee.summarised(cells, None, totals, None).summary
