"""From another solver's answer back to a rule, and from a slack to its rows."""

import shutil
import subprocess

import highspy
import numpy as np
import polars as pl
import pyscipopt
import pytest

import committee_dsl as cmt
from tests.problems import DATA

TABLE = pl.read_csv(DATA / "haberman.csv").head(40)
SPEC = "maximize accuracy; members 1"


def by_highs(style):
    def write(program, answer):
        highs = highspy.Highs()
        highs.silent(), highs.readModel(program), highs.run(), highs.writeSolution(answer, style)

    return write


def by_scip(program, answer):
    model = pyscipopt.Model()
    model.hideOutput(), model.readProblem(program), model.optimize(), model.writeBestSol(answer)


def by_cbc(program, answer):
    if not shutil.which("cbc"):
        pytest.skip("needs CBC")
    subprocess.run(["cbc", program, "solve", "solution", answer], check=True, capture_output=True)


@pytest.fixture(scope="module")
def best():
    return cmt.solve(SPEC, TABLE).errors


@pytest.mark.parametrize("suffix", ["lp", "mps"])
@pytest.mark.parametrize("solver", [by_highs(0), by_highs(4), by_scip, by_cbc])
def test_a_solvers_file_is_read_back(solver, suffix, best, tmp_path):
    cmt.compile(SPEC, TABLE).write(program := tmp_path / f"p.{suffix}")
    solver(str(program), str(answer := tmp_path / "p.sol"))
    result = cmt.solve(SPEC, TABLE, solution=answer)
    assert (result.errors, result.status, result.found_by) == (best, "feasible", "solution")
    with pytest.raises(cmt.InputError, match="that were compiled"):
        cmt.solve(SPEC, TABLE.head(20), solution=answer)


@pytest.mark.parametrize(
    ("solution", "message"),
    [
        ({"a_1_1": 1}, "break the row"),
        ({"a_9_9": 1}, "no variable"),
        ({"a_1_1": "x"}, "holds numbers"),
        (__file__, "no solution"),
        ("absent.sol", "cannot read"),
    ],
)
def test_what_is_no_solution_is_refused(solution, message):
    with pytest.raises(cmt.InputError, match=message):
        cmt.compile(SPEC, TABLE, conflicts=False).decode(solution)


@pytest.mark.skipif(not shutil.which("glpsol"), reason="needs GLPK, which .ci/run installs")
@pytest.mark.parametrize("more", ["", "predict risk", "require 3 * m.age == 7 * m.nodes"])
def test_glpks_report_on_the_mathprog_is_read_back(more, tmp_path):
    compiled = cmt.compile(f"{SPEC}; {more}", TABLE)
    compiled.write(tmp_path / "p.mod")
    subprocess.run(["glpsol", "-m", "p.mod", "-o", "out"], cwd=tmp_path, check=True, capture_output=True)
    loss = compiled.decode(tmp_path / "out").training.loss
    assert loss == pytest.approx(cmt.solve(f"{SPEC}; {more}", TABLE, method="mip").loss, rel=0.02)


def test_a_mapping_gives_the_values_that_are_not_zero():
    compiled = cmt.compile(SPEC, TABLE, conflicts=False)
    all_no = {"b_1": -1} | {name: 1 for name in compiled.program.variable_names if name.startswith("d")}
    assert len(set(compiled.decode(all_no).predict(TABLE))) == 1


def test_slacks_name_the_rows_of_the_table():
    table = {"x": [None, 1, 2, 2, 3, 9, 3], "w": [1, 1, 1, 1, 1, 0, 2], "y": [1, 0, 1, 1, 1, 0, 0]}
    spec = "target y = 1; members 1; missing drop; weigh rows by w"
    rows = {name: sorted(own) for name, own in cmt.compile(spec, table).rows.items()}
    assert rows == {"d": [[2, 3]], "g": [[1], [4, 6]]}
    rows = {name: sorted(own) for name, own in cmt.compile(spec, table, formulation="paper").rows.items()}
    assert rows == {"d": [[2, 3], [4]], "g": [[1], [6]]}


@pytest.mark.parametrize("backend", ["highs", "scip"])
def test_the_solvers_own_figures(backend, best):
    figures = cmt.solve(SPEC, TABLE, method="mip", backend=backend, conflicts=False).to_json()["solver"]
    program = cmt.compile(SPEC, TABLE, conflicts=False).program
    assert figures.pop("nodes") > 0
    sizes = {
        "variables": len(program.cost),
        "rows": len(program.row_lower),
        "nonzeros": np.count_nonzero(program.coefficients),
    }
    assert figures == pytest.approx(sizes | {"objective": best, "bound": best}, abs=1e-3)
