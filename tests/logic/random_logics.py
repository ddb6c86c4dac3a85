"""Random logic expressions, each with its meaning in plain Python that shares no code with the package."""

import operator
from collections.abc import Callable, Sequence
from random import Random

from committee_dsl.language import parse
from committee_dsl.logic.circuit import Logic, vote_patterns

Meaning = Callable[[Sequence[bool]], bool]

_NAMED: dict[str, Meaning] = {
    "unanimity": all,
    "any": any,
    "majority": lambda votes: sum(votes) > len(votes) / 2,
    "xor": lambda votes: len(set(votes)) > 1,
    "parity": lambda votes: sum(votes) % 2 == 1,
}
_COUNTING = {"at_least": operator.ge, "at_most": operator.le, "exactly": operator.eq}
_RELATIONS = {">=": operator.ge, "<=": operator.le, "==": operator.eq}
_RELATIONS |= {">": operator.gt, "<": operator.lt, "!=": operator.ne}


def names(members: int) -> list[str]:
    return [f"m[{k + 1}]" for k in range(members)]


def logic_of(expression: str, members: int) -> Logic:
    return parse(f"members {members}\nlogic {expression}").logic


def decisions(logic: Logic, choices: Sequence[bool] = ()) -> list[bool]:
    return logic.decide(vote_patterns(logic.members), choices).tolist()


def table_of(meaning: Meaning, members: int) -> list[bool]:
    return [meaning([bool(p >> k & 1) for k in range(members)]) for p in range(2**members)]


def random_expression(random: Random, members: int, depth: int = 3) -> tuple[str, Meaning]:
    if depth == 0 or random.random() < 0.15:
        if random.random() < 0.05:
            value = random.random() < 0.5
            return str(value).lower(), lambda _: value
        member = random.randrange(members)
        return f"m[{member + 1}]", lambda votes: votes[member]
    count = random.randint(1, 4)
    texts, meanings = zip(*(random_expression(random, members, depth - 1) for _ in range(count)), strict=True)
    text, combine = _random_operation(random, texts)
    return text, lambda votes: combine([meaning(votes) for meaning in meanings])


def _random_operation(random: Random, texts: Sequence[str]) -> tuple[str, Meaning]:
    listing, size = ", ".join(texts), len(texts)
    kind = random.choice([*_NAMED, *_COUNTING, "and", "or", "not", "if", "table", "sum", "sum"])
    if kind in _NAMED:
        return f"{kind}({listing})", _NAMED[kind]
    if kind in _COUNTING:
        count = random.randint(0, size)
        return f"{kind}({count}, {listing})", lambda votes: _COUNTING[kind](sum(votes), count)
    if kind in ("and", "or"):
        return "(" + f" {kind} ".join(texts) + ")", all if kind == "and" else any
    if kind == "if" and size >= 3:
        return "(if {} then {} else {})".format(*texts), lambda votes: votes[1] if votes[0] else votes[2]
    if kind == "table":
        rows = [[random.randrange(2) for _ in texts] for _ in range(random.randint(1, 5))]
        patterns = ", ".join("".join(map(str, row)) for row in rows)
        return f"table({listing}) {{ {patterns} }}", lambda votes: list(votes) in rows
    if kind == "sum":
        weights, end = [random.randint(-3, 4) for _ in texts], random.randint(-2, 5)
        sign = random.choice(list(_RELATIONS))
        tally = " + ".join(f"{weight}*{text}" for weight, text in zip(weights, texts, strict=True))
        return f"({tally} {sign} {end})", lambda v: _RELATIONS[sign](sum(map(operator.mul, weights, v)), end)
    return f"(not {texts[0]})", lambda votes: not votes[0]
