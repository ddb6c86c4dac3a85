from random import Random

import pytest

from committee_dsl.language import parse
from committee_dsl.terms.formulas import Cell, Formula, IsCategory, IsMissing, Number, Operation


def formula_of(text: str) -> Formula:
    return parse(f"members 1; feature f = {text}").schema.derived[0].formula


def as_python(formula: Formula) -> str:
    match formula:
        case Number(value) | Cell(value):
            return f"({value})"
        case Operation(operator, (operand,)):
            return f"({operator.replace('negate', '-')}({as_python(operand)}))"
    return "(" + f" {formula.operator} ".join(map(as_python, formula.operands)) + ")"


def random_arithmetic(random: Random, depth: int) -> str:
    if depth == 0:
        return random.choice(["x", "y", "-x", "3.0", "-0.7"])
    text = random_arithmetic(random, depth - 1)
    for _ in range(random.randrange(3)):
        text += f" {random.choice('+-*/')} {random_arithmetic(random, depth - 1)}"
    return random.choice(["{}", "({})", "-({})", "abs({})"]).format(text)


def test_arithmetic_binds_as_in_python() -> None:
    random, compared = Random(4), 0
    for _ in range(200):
        text, row = f"x - {random_arithmetic(random, 2)}", {"x": 1.3, "y": -2.9}
        try:
            expected = eval(text, row)
        except ZeroDivisionError:
            continue
        assert eval(as_python(formula_of(text)), row) == expected, text
        compared += 1
    assert compared > 150


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('"debt ratio"', Cell("debt ratio")),
        ('"home town" == "Omsk"', IsCategory("home town", ("Omsk",))),
        ('region != "f"', Operation("not", (IsCategory("region", ("f",)),))),
        ('a < "b c"', Operation("<", (Cell("a"), Cell("b c")))),
        ("a == -1", Operation("==", (Cell("a"), Number(-1)))),
        ("missing(a) * LOG(b)", Operation("*", (IsMissing("a"), Operation("log", (Cell("b"),))))),
    ],
)
def test_formulas(text: str, expected: Formula) -> None:
    assert formula_of(text) == expected


def test_features_are_written_out_wherever_they_are_declared() -> None:
    spec = parse(
        "member risky = high; member fitted; logic any\n"
        "feature high = dti > 2; feature band = bins(dti, -1, 0.5); feature dti = debt / income"
    )
    (high, band, dti), [risky] = spec.schema.derived, spec.schema.written
    assert risky.terms[0][0].formula == high.formula == Operation(">", (dti.formula, Number(2)))
    assert (band.formula, band.edges) == (dti.formula, (-1, 0.5))
    assert [column.text for column in risky.columns] == ["debt", "income"]
    assert [member.fixed for member in spec.members] == [True, False]


def test_an_ignored_column_may_feed_a_feature_and_have_a_trend() -> None:
    spec = parse("members 1; ignore debt; feature dti = debt / income; require decreasing debt")
    assert [column.text for column in spec.schema.used] == ["debt"]
