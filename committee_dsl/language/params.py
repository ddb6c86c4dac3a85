"""`param`: a name for a number or a list of columns. Its value takes its place among the tokens."""

import re
from collections.abc import Iterable, Mapping, Sequence
from numbers import Real

from lark import Token, UnexpectedToken

from committee_dsl.common.words import did_you_mean, exact, listed, quoted
from committee_dsl.errors import InputError
from committee_dsl.language.findings import Findings
from committee_dsl.language.grammar import RESERVED_WORDS, feed, is_word, keyword, lark_parser
from committee_dsl.language.printer import quoted_text
from committee_dsl.language.source import Source
from committee_dsl.language.tokens import RawStatement, split_statements
from committee_dsl.spec.schema import Mention

Params = Mapping[str, Sequence[Token]]

_DECLARE_ONE = ("member", "condition", "define", "feature")
_NUMBER = re.compile(r"[-+]?(?:[0-9]+(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?%?")


def _declarations(statements: Iterable[RawStatement]) -> list[list[Token]]:
    return [
        raw.tokens for raw in statements if raw.keyword == "param" and raw.tokens[3:] and raw.tokens[2] == "="
    ]


def _is_number(value: Sequence[Token]) -> bool:
    return bool(_NUMBER.fullmatch("".join(value)))


def params_of(statements: Sequence[RawStatement], source: Source, findings: Findings) -> Params:
    """By name, the tokens of each value. Columns are in quotes, and their list has no brackets."""
    params: dict[str, Sequence[Token]] = {}
    # In `members k`, the name is the parameter's own.
    taken = {
        raw.tokens[1]
        for raw in statements
        if raw.tokens[1:] and (raw.keyword in _DECLARE_ONE or raw.tokens[2:3] == ["["])
    }
    for _, name, _, *value in _declarations(statements):
        if name in (*params, *taken) or name.lower() in RESERVED_WORDS:
            problem = "has a meaning in a logic" if name.lower() in RESERVED_WORDS else "is declared twice"
            findings.error(source.span(name), f"{quoted(name)} {problem}; pick another name")
        columns = [
            Token("STRING", f'"{own}"') if is_word(own) else own for own in value if own not in ("(", ")")
        ]
        params[str(name)] = value if _is_number(value) else columns[: -1 if columns[-1:] == [","] else None]
    return params


def substitutions(raw: RawStatement, params: Params) -> list[list[Token]]:
    """For each token, those that the parser gets. A name stays itself wherever its value could not stand."""
    tokens = raw.tokens
    fed = [[token] for token in tokens]
    if raw.keyword == "param" or not params.keys() & {*tokens}:
        return fed
    parser = lark_parser().parse_interactive(start="statement")
    for at, (token, following) in enumerate(zip(tokens, [*tokens[1:], ""], strict=True)):
        value, accepted = params.get(token, ()) if is_word(token) else (), parser.choices()  # type: ignore[no-untyped-call]
        is_keyword = token.type != "NAME" and token.type in accepted
        is_measure = raw.keyword == "require" and at == 1 and following != "*"
        fits = ("NUMBER" if _is_number(value) else "STRING") in accepted
        if value and fits and not (is_keyword or is_measure or following in ("(", "[", ".")):
            fed[at] = [Token.new_borrow_pos(own.type, own, token) for own in value]
        try:
            for own in fed[at]:
                feed(parser, own)
        except UnexpectedToken:  # the parse itself reports it
            break
    return fed


def named_in_formulas(raw: RawStatement, fed: list[list[Token]], source: Source) -> list[Mention]:
    """The parameters whose numbers stand where a column of that name would have been meant as well."""
    is_formula = raw.keyword in ("feature", "member", "minimize") or "where" in map(keyword, raw.tokens)
    replaced = (
        token for token, own in zip(raw.tokens, fed, strict=True) if own[0] is not token and _is_number(own)
    )
    return [Mention(str(token), source.span(token)) for token in replaced if is_formula]


def param_names(text: str) -> list[str]:
    return [str(tokens[1]) for tokens in _declarations(split_statements(Source(text, ""), Findings()))]


def with_params(source: Source, values: Mapping[str, object]) -> str:
    """The spec with these values in its `param` statements, so that its text alone says what was fitted."""
    text, declared = source.text, _declarations(split_statements(source, Findings()))
    names = [str(tokens[1]) for tokens in declared]
    for name in values.keys() - {*names}:
        advice = did_you_mean(str(name), names) or (
            f"it has {listed(names)}" if names else f"declare it, as in `param {name} = 1`"
        )
        raise InputError(f"the spec has no parameter {quoted(str(name))}; {advice}")
    for _, name, _, *old in reversed(declared):
        if name in values:
            start, end = old[0].start_pos, old[-1].end_pos
            new = _number(name, values[name]) if _is_number(old) else _columns(name, values[name])
            text = text[:start] + new + "\n" * text.count("\n", start, end) + text[end:]
    return text


def _number(name: str, value: object) -> str:
    if isinstance(value, Real) and not isinstance(value, bool) and value < 1e300 and not value < -1e300:
        return exact(float(value))
    if isinstance(value, str) and _NUMBER.fullmatch(value.strip()):
        return value.strip()
    raise InputError(f"the parameter {quoted(name)} is a number, such as 0.9, and not {value!r}")


def _columns(name: str, value: object) -> str:
    columns = [value] if isinstance(value, str) else list(value) if isinstance(value, Iterable) else []
    if not columns or not all(isinstance(column, str) and column for column in columns):
        raise InputError(f"the parameter {quoted(name)} is a list of columns, and not {value!r}")
    return f"({', '.join(map(quoted_text, columns))})"
