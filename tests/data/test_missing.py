"""Features for missing cells, who is offered them, and the note that asks for them."""

import numpy as np
import pytest

from committee_dsl import SpecError, solve
from committee_dsl.assess.compare.statements import logarithm_statements
from committee_dsl.fit.features import restrictions_of
from committee_dsl.language import parse
from tests.data.tables import features, prepared, saved, with_classes

DATA = with_classes(a=[1, -7, 3, None, -8, 5], b=[1, 2, 3, 4, 5, 7], c=[None, 2, 1, 4, 3, 9])
CODES = "missing values -7, -8, -9, -7.0\n"
MARKS = ["a=-7", "a=-8", "a=(missing)", "c=(missing)"]


def test_each_code_has_its_own_feature_and_they_are_disjoint():
    dataset = prepared(DATA, CODES + "missing indicator in a, b")
    assert features(dataset) == {
        "a": [1, 3, 3, 3, 3, 5],
        "a=-7": [0, 1, 0, 0, 0, 0],
        "a=-8": [0, 0, 0, 0, 1, 0],
        "a=(missing)": [0, 0, 0, 1, 0, 0],
        "b": DATA["b"],
        "c": [3, 2, 1, 4, 3, 9],
    }
    assert dataset.warnings == []
    assert saved(dataset.encoding) == dataset.encoding


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ("members 1", [[]]),
        ("members 1; missing indicator; missing median in a", [MARKS[3:]]),
        ("members 1; cutoffs learned", [MARKS]),
        ("members 1; cutoffs optional in a", [MARKS[:3]]),
        ("members 1; cutoffs learned; missing drop in c", [MARKS[:3]]),
        ("member m; condition k; logic any", [[], MARKS]),
        ("member m uses a; condition k uses a; logic any", [[], MARKS[:3]]),
        ("member m; condition k; logic any; missing indicator in c", [MARKS[3:], MARKS]),
    ],
)
def test_who_is_offered_them(spec, expected):
    dataset = prepared(DATA, CODES + spec)
    names = np.array(list(features(dataset)))
    allowed = restrictions_of(parse(CODES + spec), dataset, {}, True).allowed
    assert [[name for name in names[row] if "=" in name] for row in allowed] == expected


@pytest.mark.parametrize("rule", ["require m.a >= 0", "require increasing a", "require features <= 1"])
def test_rules_on_the_column_leave_them_free(rule):
    data = {"a": [1, 2, 3, 4, 5, 6, 7, None, None], "y": [0, 0, 1, 1, 1, 1, 1, 0, 0]}
    result = solve(f"member m; missing indicator; {rule}", data, effort=1)
    assert result.committee.predict(data).tolist() == data["y"]
    assert result.committee.members[0].weights["a=(missing)"] < 0
    assert all(check.holds for check in result.requirements)


def test_a_column_of_one_value_keeps_its_indicator():
    dataset = prepared(with_classes(a=[1, None, 1, 1]), "missing indicator")
    assert (features(dataset), dataset.warnings) == ({"a=(missing)": [0, 1, 0, 0]}, [])


@pytest.mark.parametrize(("rule", "replaced"), [("indicator", "b"), ("indicator in b", "a")])
def test_compare_keeps_a_column_that_has_indicators(rule, replaced):
    skewed = [2.0**power for power in range(15)]
    spec = f"member m; missing {rule}"
    dataset = prepared(with_classes(a=[*skewed, None], b=[3, *skewed]), spec)
    assert logarithm_statements(parse(spec).schema, dataset).endswith(f"ignore {replaced}")


def test_only_a_feature_gets_an_indicator():
    with pytest.raises(SpecError, match='"y" is not a feature, so it gets no indicator'):
        prepared(DATA, "missing indicator in y")


def test_the_note_names_only_what_predicts_and_cannot_be_used():
    random = np.random.default_rng(0)
    y = random.random(400) < 0.3
    shares = {f"x{at}": 0.1 for at in range(100)} | {"told": np.where(y, 0.5, 0.1)}
    data = {k: np.where(random.random(400) < p, np.nan, random.random(400)) for k, p in shares.items()}
    dataset = prepared(data | {"y": y})
    assert dataset.informative_missing == ("told",)
    assert any('"told"' in note and "`missing indicator`" in note for note in dataset.notes)
    for spec in ("missing indicator", "cutoffs learned", "feature f = missing(told)", "missing drop in told"):
        assert prepared(data | {"y": y}, spec).informative_missing == ()
