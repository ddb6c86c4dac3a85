import copy
import json
import warnings
from dataclasses import replace
from pathlib import Path

import polars as pl
import pytest

from committee_dsl import Committee, InputError, __version__
from committee_dsl.figures.training import Check
from committee_dsl.output.export.python import to_python
from committee_dsl.output.export.sql import to_sql
from committee_dsl.output.text.console import laid_out
from committee_dsl.output.text.reports import model_report
from committee_dsl.rule.file import from_document
from tests.rule.committees import LOANS, LOGICS, applicants, build, loan_committee


@pytest.fixture
def path(tmp_path):
    loan_committee().save(tmp_path / "model.json")
    return tmp_path / "model.json"


@pytest.mark.parametrize("logic", LOGICS)
def test_a_saved_committee_loads_equal_and_saves_the_same_bytes(logic, tmp_path):
    committee = build(f"{logic}\nfeature dti = debt / income", applicants())
    training = replace(committee.training, requirements=(Check("recall >= 0.5", True, 0.75),), notes=("é",))
    committee = replace(committee, training=training)
    committee.save(tmp_path / "first.json")
    loaded = Committee.load(tmp_path / "first.json")
    loaded.save(tmp_path / "second.json")
    assert loaded == committee
    assert (tmp_path / "first.json").read_bytes() == (tmp_path / "second.json").read_bytes()


def test_the_file_is_readable(tmp_path):
    data = {"доход": [1, 2], "rate": [2, 1], "y": ["нет", "да"]}
    build("members 1", data, [({"доход": 17.0, "rate": -0.1}, -0.0)]).save(tmp_path / "model.json")
    text = (tmp_path / "model.json").read_text(encoding="utf-8")
    assert '{"name":"m[1]","weights":{"доход":17,"rate":-0.1},"bias":0}' in "".join(text.split())
    assert list(json.loads(text).items())[:2] == [("format", 3), ("committee_dsl", __version__)]


def test_a_file_saved_again_with_a_byte_order_mark_loads(path):
    path.write_text(path.read_text(encoding="utf-8"), encoding="utf-16")
    assert Committee.load(path) == loan_committee()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format": 3', '"format": 4', "format 4.*upgrade"),
        ('"format": 3', '"format": true', "not a model file"),
        ('"bias": -45', '"bias": NaN', "NaN is not a finite number"),
        ('"bias": -45', '"bias": 1e999', "1e999 is not a finite number"),
        ('"bias": -45', '"bias": ' + "9" * 5000, "not a finite number"),
        ('"bias": -45', '"bias": "-45"', r"members\[0\].bias"),
        ('"bias": -45', '"bias": 1, "bias": 2', "'bias' appears 2 times"),
        ('"bias": -45', '"bias": ' + "[" * 100_000 + "]" * 100_000, "nested too deeply"),
        ('"income": 1,', '"salary": 1,', "weighs 'salary'"),
        ('"name": "owes"', '"name": "earns"', "'earns' appears 2 times"),
        ('"input": 1', '"input": 3', "gate 2 .*earlier gates"),
        ('"input": 1', '"input": -1', "earlier gates"),
        ('"member": 1', '"member": 2', "no member 2"),
        ('"gate": "not"', '"gate": "choice"', "must be one of"),
        ('"high": 2', '"high": 3', "out of range"),
        ('"fill": 55', '"other": 55', "the key 'fill' is absent"),
        ('"matrix": [\n        [\n          3', '"matrix": [[-3', "confusion matrix is out of range"),
        ('"matrix": [', '"matrix": [[0, 0],', "confusion matrix needs a row and a column"),
    ],
    ids=lambda text: text[:20],
)
def test_damage_is_named(path, old, new, message):
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new), encoding="utf-8")
    with pytest.raises(InputError, match=message):
        Committee.load(path)


@pytest.mark.parametrize("content", [b"", b"a,b\n1,2\n", b"[1]", b"{}", b"\x80\x04\x95\xff."])
def test_other_files_are_not_models(path, content):
    path.write_bytes(content)
    with pytest.raises(InputError, match="is not a model file"):
        Committee.load(path)


def test_a_truncated_file_is_damaged(path):
    whole = path.read_bytes().rstrip()
    for length in range(1, len(whole), 37):
        path.write_bytes(whole[:length])
        with pytest.raises(InputError, match="damaged"):
            Committee.load(path)


def test_a_logic_whose_formula_doubles_with_each_gate_is_refused(path):
    document = json.loads(path.read_bytes())
    document["logic"][1:] = [{"gate": "parity", "inputs": [at, at]} for at in range(80)]
    path.write_text(json.dumps(document))
    with pytest.raises(InputError, match="larger than any spec"):
        Committee.load(path)


def places(value, trail=()):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield (*trail, key)
            yield from places(value[key], (*trail, key))


@pytest.mark.parametrize("junk", [None, -1, 1e300, "", [], {}, KeyError])
def test_any_one_change_is_refused_or_leaves_a_usable_model(path, junk):
    original = json.loads(path.read_bytes())
    refusals = 0
    for *trail, last in places(original):
        part = document = copy.deepcopy(original)
        for key in trail:
            part = part[key]
        if junk is KeyError:
            del part[last]
        else:
            part[last] = junk
        path.write_text(json.dumps(document))
        try:
            committee = Committee.load(path)
            with warnings.catch_warnings(action="ignore", category=UserWarning):
                assert len(committee.explain(LOANS)["reasons"]) == 8
            assert all([laid_out(model_report(committee)), to_sql(committee), to_python(committee)])
        except InputError:
            refusals += 1
    assert refusals > 50


def test_damage_to_a_file_that_is_upgraded_is_refused_or_harmless():
    source = Path(__file__).parents[1] / "saved/format-2/loan-card.json"
    whole, refused = json.loads(source.read_bytes()), 0
    rule = {key: whole[key] for key in whole.keys() - {"training", "summary"}}
    row = pl.read_csv(source.with_suffix(".csv")).row(0, named=True)
    for at, (*path, last) in enumerate(sorted(places(rule), key=str)):
        damaged = holder = copy.deepcopy(rule)
        for key in path:
            holder = holder[key]
        holder[last] = (None, "x", [[]])[at % 3]
        try:
            loaded = Committee.of(from_document(whole | damaged, "model.json"))
        except InputError:
            refused += 1
        else:
            with warnings.catch_warnings(action="ignore"):  # a category may now be unseen
                assert loaded.predict(row)[0] in loaded.labels.values
            assert str(loaded)
    assert refused > 100
