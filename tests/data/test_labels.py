import json

import numpy as np
import pytest

from committee_dsl.encoding.dataset import prepare
from committee_dsl.errors import DataError, InputError
from committee_dsl.rule.file import from_document, to_document
from committee_dsl.spec.diagnostics import SpecError
from committee_dsl.spec.schema import Schema
from tests.data.tables import as_csv, prepared, table_of
from tests.rule.committees import build


def labelled(*labels):
    return as_csv([["x", "y"], *enumerate(labels)])


@pytest.mark.parametrize(
    ("labels", "spec", "names"),
    [
        (["1", "1", "0"], "", ("0", "1")),
        (["1.0", "1", "-1"], "", ("-1", "1")),
        (["Да", "Да", "Нет"], "", ("Нет", "Да")),
        (["TRUE", "TRUE", "FALSE"], "", ("FALSE", "TRUE")),
        (["Some", "None", "Some"], "", ("Some", "None")),
        (["01", "1", "1"], "", ("1", "01")),
        (["1.10", "1.1", "1.1"], "target y = 1.10", ("1.1", "1.10")),
        (["b", "a"], "", ("a", "b")),
        (["yes", "no"], 'target Y = "NO"', ("yes", "no")),
        (["True", "False"], "target y = 1", ("False", "True")),
        (["EU", "NA"], 'target y = "EU"', ("NA", "EU")),
        (["a", "b", "c"], 'target y = "b"', ("not b", "b")),
        (["a", "b", "c", "d"], 'target y in ("b", "a")', ("not (a or b)", "a or b")),
        (["0", "1", "1"], "missing values 0", ("0", "1")),
    ],
)
def test_classes(labels, spec, names):
    assert prepared(labelled(*labels), spec).labels.names == names


def test_a_guess_is_explained():
    assert prepared(labelled("a", "b", "b")).notes == [
        'the target is the last column, "y"',
        'the positive class is "a", the rarer of the two values',
    ]


@pytest.mark.parametrize(
    ("y", "spec", "values"),
    [
        ([True, False, True], "", (False, True)),
        (np.array([2, 7, 2]), "", (2, 7)),
        (np.array([1.0, 0.0, 1.0]), "", (0.0, 1.0)),
        ([" a", " b", " a"], "", (" a", " b")),
        ([1, 2, 3], "target y = 2", ("not 2", 2)),
    ],
)
def test_values_keep_their_type_through_json(y, spec, values):
    committee = build(f"members 1; {spec}", {"x": [1, 2, 3], "y": y})
    labels, loaded = (
        committee.labels,
        from_document(json.loads(json.dumps(to_document(committee))), "").labels,
    )
    assert loaded == labels
    assert repr(loaded.values) == repr(values)


@pytest.mark.parametrize(
    ("labels", "spec", "error", "message"),
    [
        (["a", "a"], "", DataError, "only one class"),
        (["a", "a"], "", DataError, "in another column, name it with `target COLUMN`"),
        (["a", "", "b"], "", DataError, 'row 3, column "y": the label is missing'),
        (["a", "b", "?"], 'target y = "a"', DataError, "the label is missing"),
        (["a", "b", "н/д"], 'target y = "a"\nmissing values "н/д"', DataError, "the label is missing"),
        (["yes", "no", "yse", "no", "yes"], "", DataError, '"yse" only in row 4'),
        (["good", "bad"], 'target y = "god"', SpecError, 'did you mean "good"'),
        (["a", "b"], 'target y in ("a", "b")', SpecError, "only one class"),
        (["a", "b", "b"], "minimize cost(fp = 1, fn = 5)", SpecError, "say which"),
    ],
)
def test_refusals(labels, spec, error, message):
    with pytest.raises(error, match=message):
        prepared(labelled(*labels), spec)


def test_a_label_with_stray_punctuation_is_pointed_out():
    assert '"yes" and "yes."' in prepared(labelled("yes", "no", "yes."), 'target y = "yes"').warnings[0]


def test_reading_new_rows():
    pair = prepared(labelled("yes", "no")).labels
    assert pair.read(table_of("Y\nYES\n")).tolist() == [True]
    with pytest.raises(DataError, match='unknown label "1"'):
        pair.read(table_of("x,y\n1,yes\n2,1\n"))
    rest = prepared(labelled("a", "b", "c"), 'target y = "a"').labels
    assert rest.read(table_of({"y": ["d", "a"]})).tolist() == [False, True]
    with pytest.raises(DataError, match="unknown label"):
        rest.read(table_of({"y": [0, 1]}))


def test_a_fold_can_keep_the_whole_tables_classes():
    table = table_of(labelled("a", "a", "b", "b", "b"))
    fold = prepare(Schema(), table.take([0, 1, 2]), prepared(table).labels)
    assert fold.y.tolist() == [True, True, False]


@pytest.mark.parametrize("damage", [{"values": [1]}, {"values": [[], 1]}, {"positives": []}, {"column": 3}])
def test_damaged_json(damage):
    document = to_document(build("members 1", table_of(labelled(0, 1))))
    with pytest.raises(InputError, match="damaged"):
        from_document(document | {"labels": document["labels"] | damage}, "model.json")
