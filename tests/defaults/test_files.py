"""A row reads the same in any batch, and a published file reads as a clean one."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from click.testing import CliRunner

import committee_dsl as cmt
from committee_dsl.cli import main
from tests.data.tables import column_file, features, prepared, table_of
from tests.defaults.tables import LINE, fit

BODY = "x,g,y\n" + "".join(f"{row % 20},{'ab'[row % 2]},{int(row % 20 > 11)}\n" for row in range(40))


def read(committee, data):
    """The one column of a rule, as the model reads it."""
    return committee.inputs.cells(table_of(data))["x"].tolist()


def trained(cells, separator=","):
    return fit("target y = 1; member m { 1 * x } > 0", table_of(column_file(cells, separator))).committee


@pytest.mark.parametrize(
    ("training", "separator", "batch", "values"),
    [
        (["500,5", "3.000"], ";", "x;z\n3.000;a\n", [3000]),
        (["500,5", "3.000"], ";", "x\n3.000\n", [3000]),
        (["500,5", "3.000"], ";", "x,prediction\n3.000,1\n900,0\n", [3000, 900]),
        (["500,5", "3.000"], ";", "x,z\n3.125,a\n4000.5,b\n", [3.125, 4000.5]),
        (["500,5", "3"], ";", "x;z\n1,234;a\n", [1.234]),
        (["500,5", "3"], ";", "x,z\n1.234,a\n", [1.234]),
        (["1.5", "3"], ";", "x;z\n1.234;0,5\n", [1.234]),
        (["1,234.5", "3"], ",", 'x,z\n"2,000",a\n', [2000]),
        (["$100", "$200"], ",", "x,z\nUSD 5,a\n7,b\n$9,c\n", [5, 7, 9]),
        (["5%", "12%"], ",", "x,z\n0.25,a\n50%,b\n", [0.25, 0.5]),
    ],
)
def test_training_settles_what_a_batch_leaves_open(training, separator, batch, values):
    assert read(trained(training, separator), batch) == values


def test_one_row_of_text_is_read_as_in_training():
    committee = trained(["500,5", "3.000"], ";")
    assert committee.scores({"x": "3.000"}).tolist() == [[3000]]


def test_a_stray_decimal_point_never_changes_another_row():
    with pytest.raises(cmt.DataError, match=r'"3\.000" is ambiguous'):
        read(trained(["500,5", "3.000"], ";"), "x;z\n3.000;a\n4.5;b\n")


@pytest.mark.parametrize(
    ("training", "bad"),
    [(["$100", "$200"], "¥300"), (["USD 1", "USD 2"], "CAD 3"), (["5%", "12%"], "12"), (["12", "40"], "12%")],
)
def test_a_cell_in_another_unit_is_a_bad_row(training, bad):
    committee = trained(training)
    for others in ([], training):
        columns = committee.predictions({"x": [bad, *others]}, bad_rows="skip")
        assert columns["problem"].tolist() == ["x is not in the unit of training", *[""] * len(others)]
    with pytest.raises(cmt.DataError, match="not in the unit of training"):
        committee.predict({"x": bad})


@pytest.mark.parametrize(
    ("cells", "separator"),
    [
        (["$2,500", "($1,000)", "$0"], ","),
        (["£2,500", "-£1,000", "£0"], "\t"),
        ([" $2,500.00 ", " $(1,000.00)", " $-   "], ","),
        ([" 2,500.00 ", " (1,000.00)", " -   "], ","),
        (["2.500,00 €", "-1.000,00 €", "- €"], ";"),
        (["2.500 €", "-1.000 €", "0 €"], ";"),
        (["USD 2,500.00", "USD -1,000.00", "USD 0.00"], ","),
        (["2 500 руб.", "-1 000 руб.", "0 руб."], ";"),
        (["2500 CHF", "'-1000 CHF", "0 CHF"], ","),
        (["R$ 2.500,00", "-R$ 1.000,00", "R$ 0,00"], ";"),
    ],
)
def test_money(cells, separator):
    assert features(prepared(column_file(cells, separator))) == {"x": [2500, -1000, 0]}


@pytest.mark.parametrize(
    "below",
    [
        "\n\nTotal amount funded in policy code 1: 3100000\nTotal amount funded in policy code 2: 0\n",
        "(40 rows)\n",
        "\n(40 rows affected)\n\nCompletion time: 2024-03-01T10:00:00\n",
        "Source: Bank of Somewhere, 2024\n",
        ",,\nFigures are provisional,,\n",
        "Row count:,40,\n",
    ],
)
def test_notes_below_the_table_are_skipped_with_a_warning(below):
    table = table_of(BODY + below)
    assert table.cells.equals(table_of(BODY).cells)
    assert "is a note" in table.warnings[0]


def test_a_heading_between_two_parts_is_skipped():
    assert len(table_of(BODY + "\n\nLoans that do not meet the credit policy\n3,a,0\n4,b,1\n")) == 42


@pytest.mark.parametrize(
    "last", ["Bank of New York Mellon,,", "Source Energy,,5", "\nAcme Corp,,", "Total,,"]
)
def test_a_sparse_last_row_is_no_note(last):
    assert len(table_of(f"firm,x,z\nShell,4,1\nBP,5,2\n{last}\n")) == 3


def test_a_last_row_of_totals_is_scored_but_never_learned_from(tmp_path):
    (path := tmp_path / "t.csv").write_text("firm,x,y\nA,4,0\nB,5,0\nC,11,1\nD,12,1\nTotal,32,2\n")
    result = fit(LINE + "features x", path)
    result.committee.save(tmp_path / "m.json")
    assert (
        result.rows,
        len(result.committee.predict(path)),
        len(result.committee.explain(path)["reasons"]),
    ) == (4, 5, 5)
    assert (
        "\nTotal,32,2,1," in CliRunner().invoke(main, ["predict", str(tmp_path / "m.json"), str(path)]).stdout
    )


def test_a_loan_export_as_it_is_published():
    months = ["Jan", "Feb", "Mar", "Dec"]
    rows = [
        f"{row % 40},{100 + row * 7 % 29}xx,{months[row % 4]}-20{row % 9 + 10},,,1,n,{int(row % 40 > 25)}\n"
        for row in range(240)
    ]
    dataset = prepared("x,zip_code,issue_d,e1,e2,c1,c2,y\n" + "".join(rows))
    assert [(column.name, column.kind) for column in dataset.encoding.columns] == [
        ("x", "number"),
        ("zip_code", "text"),
    ]
    dates, idle, _ = dataset.warnings
    assert '"issue_d" looks like dates' in dates
    assert idle.startswith("each of 4 columns is empty or constant")


def test_predictions_read_back(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "t.csv").write_text(
        "=k,x,y\n" + "@a,-1 USD,-ve\n+b,2 USD,-ve\n@a,8 USD,+ve\n+b,1 USD,-ve\n+b,9 USD,+ve\n" * 3
    )
    committee = fit('target y = "+ve"; members 1; predict risk', "t.csv").committee
    committee.save("m.json")
    CliRunner().invoke(main, "predict m.json t.csv -o out.csv", catch_exceptions=False)
    assert "'-ve" in (tmp_path / "out.csv").read_text()
    assert committee.assess("out.csv").overall == committee.assess("t.csv").overall


@pytest.fixture
def spss(tmp_path):
    def write(columns, **options):
        pyreadstat.write_sav(pd.DataFrame(columns), str(tmp_path / "t.sav"), **options)
        return cmt.read_table(tmp_path / "t.sav")

    return write


@pytest.mark.filterwarnings("ignore:.*(has the label|unseen category)")
@pytest.mark.parametrize(
    ("spec", "labels"),
    [("", {0: "none"}), ("categorical k", {0: "none"}), ("", {0: "none", 1: "one", 2: "two"})],
)
def test_a_labelled_code_reads_the_same_in_any_batch(spss, spec, labels):
    labelled = {"variable_value_labels": {"k": labels}}
    committee = fit(LINE + spec, spss({"k": [0.0, 1, 2] * 4, "y": [1, 0, 0] * 4}, **labelled)).committee
    for batch in (spss({"k": [0.0]}, **labelled), spss({"k": [0.0, 7]}, **labelled), {"k": [0, 2]}):
        assert committee.predict(batch)[0] == 1


def test_durations_keep_their_days_and_periods_are_dates(spss):
    columns = {
        "stay": [3600.0, 90000, None],
        "wait": [60.0, 100000, 5],
        "month": [1.39e10, 1.391e10, 1.392e10],
        "y": [0, 1, 1],
    }
    dataset = prepared(spss(columns, variable_format={"stay": "DTIME11", "wait": "TIME8", "month": "MOYR8"}))
    assert features(dataset) == {"stay": [3600, 90000, 46800], "wait": [60, 100000, 5]}


def test_a_stata_float_means_what_it_shows(tmp_path):
    pd.DataFrame({"x": np.array([0.7, np.nan, 0.1], "f4")}).to_stata(tmp_path / "t.dta", write_index=False)
    assert cmt.read_table(tmp_path / "t.dta").column("x").fill_nan(None).to_list() == [0.7, None, 0.1]


@pytest.mark.parametrize(
    ("cells", "separator", "values"),
    [
        (["900 €", "2.500 €"], ",", [900, 2500]),
        (["EUR 1.200", "EUR 300"], "\t", [1200, 300]),
        (["CHF 900.-", "CHF 950.50", "CHF 2'500.-"], ",", [900, 950.5, 2500]),
        (["2.500,- €", "30,50 €"], ";", [2500, 30.5]),
        (["€ 1,459", "€ 1,529"], ";", None),
        (["1.459 €", "1.529 €"], ",", None),
    ],
)
def test_money_is_never_off_by_a_thousand_or_a_sign(cells, separator, values):
    if values is None:
        with pytest.raises(cmt.DataError, match="ambiguous"):
            trained(cells, separator)
    else:
        assert read(trained(cells, separator), column_file(cells, separator)) == values


def test_a_dash_among_aligned_numbers_is_missing():
    assert np.isnan(read(trained(["1", "2"]), "x,z\n  12  ,a\n  -   ,b\n")[1])


@pytest.mark.parametrize("last", ["\nBank of New York,,,", "# 1 Pizza,5,,", "Count,5,,"])
def test_a_last_row_that_may_be_a_note_is_scored_and_not_fitted_on(last, tmp_path):
    file = tmp_path / "t.csv"
    file.write_text("name,x,z,y\n" + "a,1,1,0\nb,9,1,1\n" * 3 + last + "\n")
    result = fit(LINE + "features x", file)
    assert (result.rows, len(result.committee.predict(file))) == (6, 7)


@pytest.mark.parametrize(
    "footer",
    [
        "\nGenerated 2024-03-01 10:00",
        "\nConfidential",
        "\nN = 40",
        "EOF",
        "TRAILER,40",
        "Source: ONS, Table 3, 2024",
    ],
)
def test_more_footers(footer):
    assert len(table_of(BODY + footer + "\n")) == 40


def test_na_as_a_category_is_said_where_missing_cells_drop_rows():
    result = fit(LINE + "missing drop", table_of("g,y\n,0\n" + "NA,1\nEU,0\n" * 9))
    assert '"NA" is a category' in result.warnings[0]
