"""A formula engine computes the workbook, which must agree with `predict`."""

import io
from collections import defaultdict

import formulas
import openpyxl
import pytest
from schedula import EMPTY

from committee_dsl import InputError
from committee_dsl.output.export import workbook
from tests.export.risk_models import ROWS, assert_same, expected, model
from tests.rule.committees import build

pytestmark = pytest.mark.filterwarnings("ignore:.*unseen category")


@pytest.fixture
def computed(tmp_path, monkeypatch):
    """Types each row in turn into a sheet of one row, since the engine is slow to parse."""
    monkeypatch.setattr(workbook, "ROWS", 1)

    def compute(committee, data):
        committee.export("xlsx", path := tmp_path / "rule.xlsx")
        headings = openpyxl.load_workbook(path)["Score"][3]
        cells = {
            cell.value: f"'[rule.xlsx]SCORE'!{cell.column_letter}4" for cell in headings[::-1] if cell.value
        }
        engine, columns = formulas.ExcelModel().loads(str(path)).finish(complete=False), defaultdict(list)
        names = [column.name for column in committee.inputs.columns]
        for row in zip(*(data[name] for name in names), strict=True):
            typed = {
                cells[n]: [[EMPTY if cell is None else cell]] for n, cell in zip(names, row, strict=True)
            }
            values = engine.calculate(typed)
            for title in cells.keys() - names:
                value = values[cells[title]].value[0, 0]
                columns[title].append(None if value == "" else value)
        return columns

    return compute


@pytest.mark.parametrize("kind", ["card", "fixed"])
def test_results(computed, kind):
    committee, data = model(kind), {name: cells[7:11] for name, cells in ROWS.items()}
    found = computed(committee, data)
    assert_same(found, expected(committee, data))
    if kind == "card":  # the points are those of the printed table
        cut = committee.cards[0].origins[0]
        assert [total - cut for total in found["total"]] == found["score"]


def test_a_row_without_an_answer_says_why(computed):
    spec = "members 1; feature f = a / b; missing error"
    committee = build(spec, {"a": [1, 9], "b": [1, 2], "y": [0, 1]}, [({"f": 1}, -2)])
    found = computed(committee, {"a": ["many", 1, "NA", 9, None], "b": [1, 0, 1, 1, None]})
    assert found["note"] == ["a is not a number", "f divides by zero", "a is missing", None, None]
    assert found["prediction"] == [None, None, None, 1, None]


def test_text_never_becomes_a_formula(computed):
    data = {
        "=1+1": ['=A1&"', "{=2}", "a*", "ab"],
        "@flag": [True, False, None, True],
        "y": ['=2+2"', "+x"] * 2,
    }
    weights = {'=1+1==A1&"': 2, "=1+1=a*": 2, "@flag": 1}
    committee = build("members 1", data, [(weights, -1.5)])
    assert_same(computed(committee, data), expected(committee, data))
    book = openpyxl.load_workbook(io.BytesIO(committee.export("xlsx")))
    live = [cell for sheet in book for row in sheet for cell in row if cell.data_type == "f"]
    assert {cell.parent.title for cell in live} == {"Score"}
    assert min(cell.row for cell in live) == 4
    assert not {cell.value for cell in live} & {"=1+1", *data["=1+1"]}
    assert book["Score"]["A3"].value == "=1+1"


def test_a_rule_that_is_too_large_is_refused():
    data = {f"c{at}": [at % 3, 5, -at] for at in range(300)} | {"y": [0, 1, 1]}
    with pytest.raises(InputError, match="too large for a spreadsheet"):
        build("members 1", data).export("xlsx")
