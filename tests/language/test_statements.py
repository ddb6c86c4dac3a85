from fractions import Fraction

import pytest

from committee_dsl.language import parse
from committee_dsl.spec import Objective
from committee_dsl.spec.requirements import FeatureBudget, MetricBound, Monotone, SignRule, WholeWeights
from tests.language.samples import EVERYTHING
from tests.logic.random_logics import decisions


def test_data_statements_reach_the_schema() -> None:
    schema = parse(EVERYTHING).schema
    assert (schema.target.text, schema.row_weights.text) == ("approved", "exposure")
    assert [value.text for value in schema.positive] == ["yes", "да", "-1"]
    assert [column.text for column in schema.features] == ["income", "age", "region", "debt ratio", "debt"]
    assert [spelling.text for spelling in schema.missing_values[0].spellings] == ["н/д", "0"]
    assert [(rule.policy, rule.columns[0].text) for rule in schema.missing_rules] == [("drop", "age")]
    assert [column.text for column in schema.used] == ["debt ratio", "income", "age"]


def test_keywords_are_columns_and_members_elsewhere() -> None:
    spec = parse(
        "target target; features weights, cost, feature, require, increasing, rows; weigh rows by by\n"
        "member logic uses uses; member integer; logic logic and integer; require increasing increasing"
    )
    assert [member.name for member in spec.members] == ["logic", "integer"]
    assert len(spec.schema.features) == 6
    assert spec.requirements[0].text == "increasing increasing"


def test_a_word_in_another_script_is_never_a_keyword() -> None:
    assert decisions(parse("member ıf; logic ıf").logic) == [False, True]


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("recall>=0.9", MetricBound("recall >= 0.9", "recall", ">=", Fraction(9, 10))),
        ("NPV > 99.5 %", MetricBound("npv > 99.5%", "npv", ">", Fraction(199, 200))),
        (
            "positive_rate <= 3e-1",
            MetricBound("positive_rate <= 3e-1", "positive_rate", "<=", Fraction(3, 10)),
        ),
        ("errors < 4", MetricBound("errors < 4", "errors", "<", Fraction(4))),
        ("features <= 4", FeatureBudget("features <= 4", 4)),
        ("features(m) < 4", FeatureBudget("features(m) < 4", 3, (1, 2))),
        ("features(m[2]) <= 1", FeatureBudget("features(m[2]) <= 1", 1, (2,))),
    ],
)
def test_bounds(written: str, expected: object) -> None:
    assert parse(f"member a; members 2; logic any; require {written}").requirements == (expected,)


def test_signs_trends_and_whole_weights() -> None:
    lines = 'require m."x y" <= 0; require m[2].z >= 0.0; require decreasing u, v, u; weights integer 0..9'
    group, single, first, second, whole = parse(f"members 2; logic any; {lines}").requirements
    assert group == SignRule('m."x y" <= 0', (0, 1), group.feature, -1)
    assert single == SignRule("m[2].z >= 0", (1,), single.feature, 1)
    assert (first, second) == (
        Monotone("decreasing u", first.column, -1),
        Monotone("decreasing v", second.column, -1),
    )
    assert (group.feature.text, second.column.text) == ("x y", "v")
    assert whole == WholeWeights("weights integer 0..9", 0, 9)


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("", Objective()),
        ("maximise AUC", Objective("auc")),
        ("minimize cost(fn = 5, fp = 0.5)", Objective("cost", 0.5, 5)),
        ("minimize features", Objective(size="features", size_first=True)),
        ("maximize specificity then minimize features", Objective("specificity", size="features")),
        ("minimize features then minimize cost(fp = 1, fn = 2)", Objective("cost", 1, 2, "features", True)),
    ],
)
def test_objectives(written: str, expected: Objective) -> None:
    spec = parse(f"members 1; require recall >= 0.5; {written}")
    assert (spec.objective, spec.warnings) == (expected, ())


@pytest.mark.parametrize(
    ("line", "needs"),
    [
        ("minimize cost(fp = 1, fn = 2)", True),
        ("minimize features then maximize recall", True),
        ("require positive_rate <= 0.3", True),
        ("require npv >= 0.3", True),
        ("maximize auc", False),
        ("require accuracy >= 0.3", False),
    ],
)
def test_favouring_a_class_needs_it_named(line: str, needs: bool) -> None:
    span = parse(f"members 1\n{line}").schema.needs_named_positive
    assert (span and span.line) == (2 if needs else None)


def test_regularize_and_learned() -> None:
    spec = parse("members 2; logic learned; regularize 0.5")
    assert (spec.loss, spec.penalty, spec.learns_logic) == ("hinge", 0.5, True)
    assert not parse("member learned; logic learned").learns_logic


def test_a_range_gives_a_whole_spec_for_each_size() -> None:
    spec = parse(
        "members a[1..4]; member z; logic z and majority(a); minimize members\n"
        "require errors <= 0; require z.x >= 0; require a[3].x <= 0"
    )
    sizes = (*spec.smaller, spec)
    assert [len(size.members) for size in sizes] == [size.logic.members for size in sizes] == [2, 3, 4, 5]
    signed = [[rule.members for rule in size.requirements[1:]] for size in sizes]
    assert signed == [[(1,)], [(2,)], [(3,), (2,)], [(4,), (2,)]]
    assert {(size.text, size.smaller, size.warnings) for size in spec.smaller} == {(spec.text, (), ())}
    assert spec.warnings == ()


def test_a_size_with_a_constant_logic_is_valid() -> None:
    spec = parse("members 1..3; logic xor; maximize auc then minimize members")
    assert (decisions(spec.smaller[0].logic), spec.warnings) == ([False, False], ())


def test_a_range_can_be_learned() -> None:
    spec = parse("members 1..3; logic learned; maximize auc then minimize members")
    assert [(size.learns_logic, size.logic.choices) for size in spec.smaller] == [(True, 2), (True, 4)]
