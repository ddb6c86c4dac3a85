"""The mathematics and the MathProg say what the sparse program says."""

import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import committee_dsl as cmt
from committee_dsl.mip import Settings
from committee_dsl.mip.registry import find_backend

RANDOM = np.random.default_rng(3)
TABLE = {name: RANDOM.integers(0, 9, 10) for name in "xuw"} | {"y": np.arange(10) % 2}
LEVELS = TABLE | {"y": np.arange(10) % 3}
SPECS = [
    "members 1",
    "members 1; weights integer -2..2; require m.x >= 1; require m.x == m.u - m.w",
    "members 1; logic seniority; require increasing x",
    "members 1; regularize 0.5; require recall >= 0.9",
    "members 1; predict risk",
    "members 1; predict risk; weights integer -2..2",
    "members 1; cutoffs learned; require terms <= 2",
    "members 1; minimize features then maximize accuracy; require errors <= 3",
    "members 1..2; logic any; maximize accuracy then minimize members",
    "members 2; logic unanimity; require features <= 1; maximize auc",
    "members 2; logic learned; require features(m) <= 1",
    "members 2; logic xor; regularize 1",
    "members 3; logic majority; require recall >= 0.9; require terms <= 2",
    "members 3; logic parity",
    "conditions 3; logic if c[1] then c[2] else not c[3]",
    "condition a; member b uses x; logic a and not b",
    "member a = x > 3; member b uses u; member c uses w; logic 2*a + b - c >= 1 or (b and c); require decreasing u",
    "members 2; logic seniority; require features <= 1",
    "target y ordered 0, 1, 2; members 1; require terms <= 1",
    "target y ordered 0, 1, 2; members 2; logic seniority; require features <= 1",
]
CASES = [(spec, "tight") for spec in SPECS]
CASES += [("members 2; logic xor", "paper"), ("members 1; require m.x >= 0; require recall >= 0.5", "paper")]


def compiled(spec, formulation, has_data=True):
    table = LEVELS if "ordered" in spec else TABLE
    spec = spec if "target" in spec else f"target y = 1; {spec}"
    return cmt.compile(spec, table if has_data else None, formulation=formulation)


@pytest.mark.skipif(not shutil.which("glpsol"), reason="needs GLPK, which .ci/run installs")
@pytest.mark.parametrize(("spec", "formulation"), CASES)
def test_glpk_solves_the_mathprog_to_the_same_optimum(spec, formulation, tmp_path):
    own = compiled(spec, formulation)
    own.write(tmp_path / "p.mod")
    run = subprocess.run(
        ["glpsol", "--math", "p.mod", "--tmlim", "60", "-o", "out"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        check=False,
    )
    assert run.returncode == 0, run.stdout
    report, outcome = (tmp_path / "out").read_text(), find_backend("highs").solve(own.program, Settings())
    assert "OPTIMAL" in report
    assert float(re.search(r"objective = (\S+)", report)[1]) == pytest.approx(
        own.program.objective(outcome.solution), abs=1e-3
    )


@pytest.mark.parametrize(("spec", "formulation"), CASES)
def test_the_equations_need_no_data(spec, formulation):
    def equations(has_data):
        return str(compiled(spec, formulation, has_data)).partition("Minimise")[2]

    assert "Σ" in equations(False) == equations(True)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
@pytest.mark.parametrize(
    "spec",
    [
        SPECS[1],
        SPECS[11],
        "members 1..12; logic seniority; minimize members",
        "target y ordered 1, 2, 3, 4, 5; members 3; logic seniority; minimize distance; require errors <= 9",
        SPECS[-1],
        'members 1; require recall >= 0.5 where "a_$}\\\\Ж" > 1',
    ],
)
def test_the_latex_compiles(spec, tmp_path):
    compiled(spec, "tight", has_data=False).write(tmp_path / "f.tex")
    run = subprocess.run(
        ["pdflatex", "-halt-on-error", "f.tex"], cwd=tmp_path, capture_output=True, text=True, check=False
    )
    assert run.returncode == 0, run.stdout
    assert "Overfull" not in run.stdout


def test_without_data_there_is_no_program(tmp_path):
    with pytest.raises(cmt.InputError, match="needs a table"):
        cmt.compile("members 1").write(tmp_path / "p.lp")


def test_users_text_stays_in_its_comment(tmp_path):
    table = TABLE | {"a\nend;": TABLE["x"]}
    cmt.compile('target y = 1; members 1; require recall >= 0.5 where "a\\nend;" > 1', table).write(
        tmp_path / "p.mod"
    )
    assert [line for line in (tmp_path / "p.mod").read_text().splitlines() if line.startswith("end;")] == [
        "end;"
    ]


@pytest.mark.parametrize("logic", ["unanimity", "majority", "seniority", "xor"])
def test_the_manual_shows_the_generated_equations(logic):
    manual = (Path(__file__).parents[2] / "docs/formulation.md").read_text(encoding="utf-8")
    assert str(cmt.compile(f"members 3; logic {logic}")).partition("Subject to\n")[2] in manual


def test_a_logic_that_equals_a_named_one_is_lowered_as_that():
    custom = "members 3; logic (m[1] and m[2]) or (m[2] and m[3]) or (m[1] and m[3])"
    assert str(cmt.compile(custom)) == str(cmt.compile("members 3; logic majority"))
