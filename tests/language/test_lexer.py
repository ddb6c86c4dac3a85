from random import Random

from pygments.token import Comment, Error, Keyword, Name, Number, Operator, Punctuation, String

from committee_dsl.language.lexer import CmtLexer
from tests.language.samples import damaged


def kinds(text: str) -> list[tuple[object, str]]:
    return [(kind, piece) for kind, piece in CmtLexer().get_tokens(text) if piece.strip()]


def test_a_keyword_is_one_only_at_the_start_of_a_statement() -> None:
    assert kinds('target target; features (\n  weights, "a # b") # c') == [
        (Keyword, "target"),
        (Name, "target"),
        (Punctuation, ";"),
        (Keyword, "features"),
        (Punctuation, "("),
        (Name, "weights"),
        (Punctuation, ","),
        (String, '"a # b"'),
        (Punctuation, ")"),
        (Comment.Single, "# c"),
    ]


def test_ranges_logics_and_names() -> None:
    assert kinds("members 1..5")[1:] == [(Number, "1"), (Operator, ".."), (Number, "5")]
    assert kinds("logic xor or anyone")[1:] == [
        (Name.Builtin, "xor"),
        (Operator.Word, "or"),
        (Name, "anyone"),
    ]


def test_any_text_is_highlighted_whole() -> None:
    random = Random(9)
    for _ in range(50):
        text = damaged(random)
        tokens = list(CmtLexer().get_tokens_unprocessed(text))
        assert "".join(piece for _, _, piece in tokens) == text
        assert Error not in {kind for _, kind, _ in tokens}
