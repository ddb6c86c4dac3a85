"""The encoding, replayed on rows that training never saw."""

import pytest

from committee_dsl.errors import DataError
from tests.data.tables import only, prepared, saved, table_of, with_classes

TRAINING = with_classes(
    **{"debt ratio": [1, 2, 6, None], "city": ["a", "b", None, "a"], "code": ["01", "02"] * 2}
)
SPEC = 'categorical code\nfeature f = log("debt ratio")'


@pytest.fixture(scope="module")
def encoding():
    return prepared(TRAINING, SPEC).encoding


def test_replay_through_json():
    dataset = prepared(
        with_classes(x=[1.5, None] * 300, k=["a", "b"] * 298 + list("cdef")), "feature f = missing(x)"
    )
    loaded = saved(dataset.encoding)
    assert loaded == dataset.encoding
    assert loaded.apply(table_of({"x": [None, 1], "k": ["d", "z"]})).x.tolist() == [
        [0, 0, 1, 1],
        [0, 0, 1, 0],  # a new value is one more of the rare ones
    ]


def test_one_row_with_other_headers(encoding):
    encoded = encoding.apply(table_of("extra,CODE,City,Debt_Ratio\nz,2, B ,1\n"))
    assert (encoded.x.tolist(), encoded.warnings) == ([[1, 0, 1, 0, 0, 1, 0]], [])


@pytest.mark.parametrize(
    "data", ["debt ratio,city\n,\nNA,\n", {"debt ratio": [None], "city": [float("nan")]}]
)
def test_columns_that_are_all_missing(encoding, data):
    encoded = only(encoding, "debt ratio", "city=(missing)").apply(table_of(data))
    assert (encoded.x.tolist(), encoded.filled) == ([[2, 1]], {"debt ratio": 1, "city": 1})


def test_an_unseen_category_is_none_of_the_known(encoding):
    encoded = only(encoding, "city=a", "city=(missing)").apply(table_of("city\nz\nb\n"))
    assert encoded.x.tolist() == [[0, 0], [0, 0]]
    assert encoded.warnings == [
        't.csv, row 2, column "city": unseen category "z" in 1 row, counted as none of the known ones'
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("debt rato\n1\n", 'no column "debt ratio"; did you mean "debt rato"'),
        ("debt ratio\nhigh\n", 'row 2, column "debt ratio": "high" is not a number'),
        ("debt ratio\n1\n0\n", "row 3: .* log of 0"),
        ("debt ratio\n1,234\n", "ambiguous"),
    ],
)
def test_faults_at_prediction(encoding, text, message):
    with pytest.raises(DataError, match=message):
        only(encoding, "f").apply(table_of(text))


def test_names_that_differ_only_in_case_stay_apart():
    encoding = prepared(with_classes(b=[1, 2], B=[3, 4])).encoding
    assert encoding.apply(table_of("B,b\n5,6\n")).x.tolist() == [[6, 5]]
    with pytest.raises(DataError, match='no column "B"'):
        encoding.apply(table_of("b\n5\n"))


def test_drop_leaves_rows_out():
    encoding = prepared(with_classes(x=[1, 2]), "missing drop").encoding
    encoded = encoding.apply(table_of({"x": [None, 5]}))
    assert (encoded.x.tolist(), encoded.kept.tolist(), encoded.filled) == ([[5]], [False, True], {})
    assert encoding.apply(table_of({"x": [None]})).x.shape == (0, 1)


def test_a_rule_without_features_needs_no_column(encoding):
    assert only(encoding).apply(table_of("other\n1\n")).x.shape == (1, 0)


def test_booleans_read_alike_from_frames_and_files():
    encoding = prepared(with_classes(a=[True, False], b=[1, 0])).encoding
    assert encoding.apply(table_of("a,b\nTRUE,False\n")).x.tolist() == [[1, 0]]
