import pytest

from committee_dsl.language import parse
from committee_dsl.logic.circuit import Logic
from committee_dsl.output.printed.logic import formula, truth_table
from committee_dsl.output.printed.logic_words import sentences


def logic_of(expression: str) -> Logic:
    return parse(f"member a; member b; member c; logic {expression}").logic


@pytest.mark.parametrize(
    ("expression", "condition"),
    [
        ("xor(a, b)", "a and b disagree"),
        ("unanimity(a, b, c)", "all of a, b, c vote yes"),
        ("majority(a, b, c)", "at least 2 of a, b, c vote yes"),
        ("a and any(b, c)", "a votes yes, and at least one of b, c votes yes"),
        ("2*a + b - c >= 2", "the points of the yes votes (2 for a, 1 for b, -1 for c) add up to at least 2"),
        ("table(a, b, c) { 110, 011, 000 }", "the votes satisfy table(a, b, c) { 110, 011, 000 }"),
    ],
)
def test_a_logic_reads_as_it_was_written(expression: str, condition: str) -> None:
    logic = logic_of(expression)
    assert formula(logic, "abc") == expression
    assert sentences(logic, "abc", ("no", "yes")) == [f'Predict "yes" when {condition}; otherwise "no".']


def test_seniority_reads_as_a_decision_list() -> None:
    assert sentences(logic_of("seniority(a, b)").resolved([False, True, False]), "abc", ("no", "yes")) == [
        'If a votes yes, predict "no".',
        'Otherwise, if b votes yes, predict "yes".',
        'Otherwise predict "no".',
    ]


def test_a_truth_table_leaves_open_what_the_fit_chooses() -> None:
    table = truth_table(logic_of("a and seniority(b, c)"))
    assert [decision for _, decision in table] == [False] * 4 + [None] * 4
