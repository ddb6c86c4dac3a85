from collections.abc import Sequence
from random import Random

import pytest

from committee_dsl.language import parse
from committee_dsl.logic.shortest import shortest_logic
from committee_dsl.output.printed.logic import formula
from tests.logic.random_logics import decisions, logic_of, names


def shortened(expression: str, members: str, fixed: str = "") -> tuple[str, str]:
    """The formula for an expression's truth table, and the members that are flipped."""
    table = decisions(parse("".join(f"member {name}\n" for name in members) + f"logic {expression}").logic)
    logic, flipped = shortest_logic(table, len(members), [name not in fixed for name in members])
    return formula(logic, members), "".join(name for name, flip in zip(members, flipped, strict=True) if flip)


@pytest.mark.parametrize(
    ("expression", "members", "expected"),
    [
        ("false", "ab", ("false", "")),
        ("not a", "a", ("a", "a")),
        ("not a and b", "ab", ("unanimity(a, b)", "a")),
        ("not any", "abc", ("unanimity(a, b, c)", "abc")),
        ("parity", "ab", ("xor(a, b)", "")),
        ("not parity", "ab", ("xor(a, b)", "b")),
        ("not xor", "abc", ("not xor(a, b, c)", "")),
        ("parity(a, c, e)", "abcde", ("parity(a, c, e)", "")),
        ("majority(a, not b, c, d, e)", "abcde", ("majority(a, b, c, d, e)", "b")),
        ("at_least(2)", "abcd", ("at_least(2, a, b, c, d)", "")),
        ("exactly(2)", "abc", ("exactly(2, a, b, c)", "")),
        ("a + 2*b - c + d >= 2", "abcd", ("2*b + a + c + d >= 3", "c")),
        ("if a then xor(b, c) else d and e", "abcde", ("if a then xor(b, c) else unanimity(d, e)", "")),
        ("a and b or c and not d", "abcd", ("unanimity(a, b) or unanimity(c, d)", "d")),
        ("xor(a, b) and xor(c, d)", "abcd", ("xor(a, b) and xor(c, d)", "")),
    ],
)
def test_the_plainest_form_is_found(expression: str, members: str, expected: tuple[str, str]) -> None:
    assert shortened(expression, members) == expected


def test_a_member_that_may_not_flip_keeps_its_not() -> None:
    assert shortened("not a and b", "ab", fixed="a") == ("not a and b", "")
    assert shortened("not a and not b", "ab", fixed="ab") == ("not any(a, b)", "")


def test_patterns_that_no_row_shows_go_to_the_simpler_logic() -> None:
    logic, _ = shortest_logic([False, True, True, None, None, None, None, False], 3, [False] * 3)
    assert formula(logic, "abc") == "xor(a, b)"


def test_a_table_is_the_last_resort() -> None:
    patterns = "00001, 01011, 01101, 01110, 01111, 10001, 10011, 10100, 11010, 11011"
    table = f"table(a, b, c, d, e) {{ {patterns} }}"
    assert shortened(table, "abcde") == (table, "")
    assert shortened(f"not {table}", "abcde") == (f"not {table}", "")


def check_agreement(table: Sequence[bool | None], flippable: Sequence[bool]) -> None:
    members = len(flippable)
    logic, flipped = shortest_logic(table, members, flippable)
    assert all(allowed for allowed, flip in zip(flippable, flipped, strict=True) if flip)
    flips, decided = sum(flip << k for k, flip in enumerate(flipped)), decisions(logic)
    assert all(wanted in (None, decided[pattern ^ flips]) for pattern, wanted in enumerate(table))
    assert decisions(logic_of(formula(logic, names(members)), members)) == decided


def test_every_table_of_three_members_is_kept() -> None:
    for bits in range(256):
        check_agreement([bool(bits >> pattern & 1) for pattern in range(8)], [True, False, True])


def test_random_tables_with_gaps_are_kept() -> None:
    random = Random(3)
    for _ in range(120):
        members, gaps, share = random.choice([2, 4, 5]), random.choice([0, 0.3, 0.7]), random.random()
        table = [None if random.random() < gaps else random.random() < share for _ in range(2**members)]
        check_agreement(table, [random.random() < 0.8 for _ in range(members)])


def test_a_table_of_the_wrong_size_is_refused() -> None:
    with pytest.raises(ValueError, match="a decision for each pattern"):
        shortest_logic([True, False], 2, [True, True])
