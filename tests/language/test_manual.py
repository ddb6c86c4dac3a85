import re
from pathlib import Path

import pytest

from committee_dsl.language import parse
from committee_dsl.language.formatter import format_spec
from committee_dsl.language.grammar import EXAMPLES
from committee_dsl.language.scope import BUILT_INS

MANUAL = (Path(__file__).parents[2] / "docs" / "language.md").read_text(encoding="utf-8")
BLOCKS = re.findall(r"```cmt\n(.*?)```", MANUAL, re.DOTALL)


@pytest.mark.parametrize("block", BLOCKS, ids=range(len(BLOCKS)))
def test_an_example_is_a_whole_tidy_spec_without_warnings(block: str) -> None:
    assert parse(block).warnings == ()
    assert format_spec(block) == block


def test_every_statement_and_logic_is_described() -> None:
    assert BLOCKS
    assert [word for word in (*EXAMPLES, *BUILT_INS) if not re.search(rf"`{word}\b", MANUAL)] == []
