import pytest

from committee_dsl.errors import DataError
from tests.data.tables import column_file, features, prepared, table_of


@pytest.mark.parametrize(
    ("cells", "separator", "values"),
    [
        (["1.234", "5.678"], ",", [1.234, 5.678]),
        (["1.234", "5.678"], "\t", [1.234, 5.678]),
        (["1.234", "0.678"], ";", [1.234, 0.678]),
        (["1,234", "0,678"], ";", [1.234, 0.678]),
        (["1,234", "5.5"], ",", [1234, 5.5]),
        (["1,234", "1,234,567"], ",", [1234, 1234567]),
        (["1.234", "5,5"], ";", [1234, 5.5]),
        (["1.234", "1.234.567"], ";", [1234, 1234567]),
        (["12,34,567", "1"], ",", [1234567, 1]),
        (["1 234", "12"], ";", [1234, 12]),
        (["1e3", "+.5", "5.", "1E-2"], ",", [1000, 0.5, 5, 0.01]),
        (["1,5E+03", "2"], ";", [1500, 2]),
        (["1.1%", "50 %", "0"], ",", [0.011, 0.5, 0]),
        (["12,50 €", "-3 €"], ";", [12.5, -3]),
    ],
)
def test_values(cells, separator, values):
    assert features(prepared(column_file(cells, separator))) == {"x": values}


@pytest.mark.parametrize(
    ("cells", "separator", "message"),
    [
        (["12", "1,234"], ",", 'row 3, column "x": "1,234" is ambiguous.*--decimal'),
        (["1,234", "12"], ";", "ambiguous"),
        (["1.234", "12"], ";", "ambiguous"),
        (["1.5", "2,5", "3.5"], ";", 'row 3, column "x": "2,5" has ","'),
        (["1", "2", "thre", "4"], ",", 'row 4, column "x": "thre" is not a number'),
        (["1,5", "2,5", "ten"], ";", 'row 4, column "x": "ten" is not a number'),
        (["1", "2", "1,2,3"], ",", "is not a number"),
        ([*map(str, range(12)), *["unknown"] * 30], ",", 'missing values "unknown"'),
        (["1", "-inf"], ",", 'row 3, column "x": "-inf" is infinite'),
        (["1", "1e999"], ",", "infinite"),
        (["12%", "0.5"], ",", "not in the unit"),
        (["$12", "€5"], ",", "not in the unit"),
        ([f"{n}.5 kg" for n in range(20)], ",", "a number with a unit"),
    ],
)
def test_refusals(cells, separator, message):
    with pytest.raises(DataError, match=message):
        prepared(column_file(cells, separator))


@pytest.mark.parametrize(
    ("cell", "decimal", "value"), [("1,234", ",", 1.234), ("1,234", ".", 1234), ("1.234", ",", 1234)]
)
def test_the_option_settles_it(cell, decimal, value):
    assert features(prepared(column_file([cell, "2"], ";"), decimal=decimal))["x"] == [value, 2]


def test_a_wrong_option_is_refused():
    with pytest.raises(DataError, match="under --decimal"):
        prepared(column_file(["1.5", "2"]), decimal=",")


def test_other_columns_settle_it_for_every_part_of_the_file():
    table = table_of("a;b;y\n1.234;1;0\n2.000;2;1\n3;0,5;1\n")
    assert features(prepared(table))["a"] == [1234, 2000, 3]
    assert features(prepared(table.take([0, 1])))["a"] == [1234, 2000]


@pytest.mark.parametrize(
    "cell", ["", " ", "NA", "n/a", "NaN", "null", "None", "?", "-", "#N/A", ".", "#DIV/0!", "#WERT!"]
)
def test_usual_missing_spellings(cell):
    dataset = prepared(column_file(["1", cell, "2", "9"]))
    assert (features(dataset), dataset.filled) == ({"x": [1, 2, 2, 9]}, {"x": 1})


def test_every_faulty_column_is_reported_at_once():
    with pytest.raises(DataError, match=r'row 3, column "a".*\n.*row 4, column "b"'):
        prepared("a,b,y\n1,2,0\nx,3,1\n4,z,0\n")


def test_an_ignored_column_is_never_judged():
    assert list(features(prepared("a,b,y\n1,2,0\nx,3,1\n4,5,0\n", "ignore a"))) == ["b"]


def test_a_long_column_of_decimal_commas_follows_the_same_rules():
    cells = ["1,5", "2,125", "", "-3"] * 300
    assert features(prepared(column_file(cells, ";")))["x"] == [1.5, 2.125, 1.5, -3] * 300
    assert features(prepared(column_file([*cells, "1.234"], ";")))["x"][-1] == 1234
    with pytest.raises(DataError, match=r"row 1202.*is not a number"):
        prepared(column_file([*cells, "1,2,3"], ";"))
