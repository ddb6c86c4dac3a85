"""Score, risk and several classes in standard SQL, Python and LaTeX."""

import re

import pytest

from tests.export.databases import run
from tests.export.risk_models import KINDS, ROWS, assert_same, expected, model


@pytest.mark.parametrize("engine", ["sqlite", "duckdb"])
@pytest.mark.parametrize("kind", KINDS)
def test_sql(engine, kind):
    assert_same(run(engine, model(kind).export("sql"), ROWS), expected(model(kind), ROWS))


@pytest.mark.parametrize("kind", KINDS)
def test_python(kind):
    exec(model(kind).export("python"), module := {})
    rows = [dict(zip(ROWS, row, strict=True)) for row in zip(*ROWS.values(), strict=True)]
    found = {
        name: [*map(module[name], rows)] for name in ("predict", "score", "risk", "points") if name in module
    }
    if model(kind).risk and model(kind).labels.several:
        found |= {f"risk {label}": [risk[label] for risk in found["risk"]] for label in found["risk"][0]}
    assert_same(found | {"prediction": found["predict"]}, expected(model(kind), ROWS))


@pytest.mark.parametrize("kind", KINDS)
def test_latex_defines_each_estimate(kind):
    defined = re.findall(r"\\text\{((?:score|risk)[^}]*)\} &=", model(kind).export("latex"))
    assert sorted(defined) == sorted(expected(model(kind), ROWS).keys() - {"prediction", "points"})


def test_latex_states_the_score_and_the_risk():
    latex = model("any").export("latex")
    assert r"\max(s(\text{m[1]}) / 1.7, \max(s(\text{m[2]}), s(\text{m[3]}) / 0.9))" in latex
    assert r"\text{risk} &= 1 / (1 + \exp(-(0.45 \cdot \text{score} - 0.8)))" in latex
