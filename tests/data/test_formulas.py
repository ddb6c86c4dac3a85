"""`min`, `max`, `clip` and `in`, and what a spec says for its readers."""

import pickle

import pytest

from committee_dsl import Committee, SpecError, solve
from committee_dsl.language import parse
from committee_dsl.language.formatter import format_spec
from tests.data.tables import directions, features, prepared, with_classes

DATA = with_classes(a=[1, 5, -3, 9], b=[2, 2, 4, 4], job=["x", "f", None, "z"])


@pytest.mark.parametrize(
    ("formula", "values", "direction"),
    [
        ("min(a, b)", [1, 2, -3, 4], 1),
        ("max(-a, b, 3.5)", [3.5, 3.5, 4, 4], -1),
        ("max(a, -a)", [1, 5, 3, 9], None),
        ("clip(a, 0, 6) * b", [2, 10, 0, 24], 1),
        ("b / max(a, 1)", [2, 0.4, 4, 4 / 9], -1),
        ('job in ("X", "f")', [1, 1, 0, 0], 0),
        ('job not in ("x")', [0, 1, 1, 1], 0),
        ("a in (-3, 5.0)", [0, 1, 1, 0], None),
        ("a + b not in (3, 1)", [0, 1, 0, 1], None),
        ("b in (4); categorical b", [0, 0, 1, 1], 0),
    ],
)
def test_values_and_directions(formula, values, direction):
    spec = f"member m; require increasing a; feature f = {formula}"
    dataset = prepared(DATA, spec)
    assert features(dataset)["f"] == values
    assert directions(dataset, parse(spec).schema.used[0])[-1] == direction


def test_the_new_words_are_still_names():
    text = (
        "feature f = in in (1, -2) and (\n    describe not in (3)\n) and min > max(immutable, clip)\n"
        'member in\ndescribe describe "Words"\nimmutable immutable\ntarget y <= -2\n'
    )
    columns = parse(text).schema.derived[0].columns
    assert [column.text for column in columns] == ["in", "describe", "min", "immutable", "clip"]
    assert format_spec(text.replace(" in (", " IN(").replace(" <= ", "<=")) == text


def test_a_model_keeps_what_is_for_readers(tmp_path):
    spec = 'members 1; feature f = a * b; describe A "Ä"; describe f "F"; describe m[1] "M"; immutable JOB, b'
    fitted = solve(spec, DATA, effort=1).committee
    fitted.save(tmp_path / "model.json")
    for model in (fitted, Committee.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(fitted))):
        assert (model.descriptions, model.immutable) == ({"a": "Ä", "f": "F", "m[1]": "M"}, ("job", "b"))


@pytest.mark.parametrize(
    ("spec", "advice"),
    [
        ('describe jobb "J"', 'did you mean "job"'),
        ('member chair; describe chiar "C"', 'did you mean "chair"'),
        ('describe job "J"; describe JOB "K"', "already has a description"),
        ("immutable jobb", 'did you mean "job"'),
    ],
)
def test_unknown_names(spec, advice):
    with pytest.raises(SpecError, match=advice):
        prepared(DATA, spec)
