"""Checks a requirement on a member's weights: a sign rule, or any linear constraint."""

from collections.abc import Callable, Iterator
from fractions import Fraction

from committee_dsl.common.words import exact
from committee_dsl.language.findings import Findings
from committee_dsl.language.syntax import Voter, WeightComparison, exact_number, mentions, written
from committee_dsl.spec.requirements import SignRule, WeightLimit
from committee_dsl.spec.schema import Mention

_EXAMPLE = "`require m.age >= 2 * m.nodes`"


def check_weights(
    statement: WeightComparison,
    members_of: Callable[[Voter], tuple[int, ...]],
    has_scale: bool,
    findings: Findings,
) -> Iterator[SignRule | WeightLimit]:
    """`has_scale` says whether the weights are whole, or log-odds."""
    relation, parts = statement.relation, [*statement.left, *statement.right]
    voters = [part.voter for part in parts if part.voter]
    factors: dict[Mention | None, Fraction] = {}
    for at, part in enumerate(parts):
        size = exact_number(part.factor) if part.factor else Fraction(1)
        if size is None or (size and not 1e-12 <= abs(size) <= 1e12):
            findings.error(
                (part.factor or relation).span, "this number is too large or too small; rescale the column"
            )
            return
        is_turned = (at >= len(statement.left)) ^ part.is_negative ^ (relation.text == "<=")
        column = mentions([part.column])[0] if part.column else None
        factors[column] = factors.get(column, Fraction(0)) + (-size if is_turned else size)
    least = -factors.pop(None, Fraction(0))
    terms = tuple((column, float(factor)) for column, factor in factors.items() if column and factor)
    if others := [voter for voter in voters if voter.text != voters[0].text]:
        message = "each member has its own scale, so a constraint is on the weights of one"
        findings.error(others[0].name.span, f"{message}; write {voters[0].text} here")
    elif not terms:
        findings.error(
            relation.span, f"this compares no weight; write it like {_EXAMPLE}, or `require recall >= 0.9`"
        )
    elif relation.text not in (">=", "<=", "=="):
        findings.error(relation.span, "a weight can come as near to a bound as it likes; write >=, <= or ==")
    elif least and not has_scale:
        message = "a member votes the same when its weights are scaled, so they can be compared only with 0"
        constant = next(part.factor for part in parts if part.factor and not part.voter)
        findings.error(
            constant.span, f"{message}; write 0, or fix the scale with `weights integer` or `predict risk`"
        )
    elif members := members_of(voters[0]):
        text = _text(statement)
        if len(terms) == 1 and not least and relation.text != "==":
            yield SignRule(text, members, terms[0][0], 1 if terms[0][1] > 0 else -1)
        else:
            yield WeightLimit(text, members, terms, float(least), relation.text == "==")


def _text(statement: WeightComparison) -> str:
    sides = []
    for side in (statement.left, statement.right):
        text = ""
        for part in side:
            number = [exact(float(part.factor.text))] if part.factor else []
            weight = [f"{part.voter.text}.{written(part.column)}"] if part.voter and part.column else []
            text += (" - " if part.is_negative else " + ") + " * ".join([*number, *weight])
        sides.append("-" * side[0].is_negative + text[3:])
    return f" {statement.relation.text} ".join(sides)
