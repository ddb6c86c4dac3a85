"""Groups a model's terms by source column, and finds the plain words for what a row has there."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from committee_dsl.common.arrays import Floats
from committee_dsl.common.words import exact, listed
from committee_dsl.explain.reasons import Points, Source
from committee_dsl.output.printed.conditions import is_threshold, opposite, source_of
from committee_dsl.output.printed.words import Words
from committee_dsl.rule.model import Model
from committee_dsl.rule.typical import is_condition, typical_row
from committee_dsl.terms.arithmetic import leaves, pooled
from committee_dsl.terms.brackets import Written
from committee_dsl.terms.encoding import Feature, SourceColumn
from committee_dsl.terms.formulas import (
    Column,
    Formula,
    IsCategory,
    IsCode,
    IsMissing,
    Number,
    Operation,
    Operator,
)
from committee_dsl.terms.notation import parts

Wording = tuple[list[tuple[Formula, str]], str]  # the cases, and the words where none holds

_FEW_VALUES = 12  # of a column with more, only those that the rule mentions are named
_RELATIONS = {
    "<": "under {}",
    "<=": "{} or less",
    ">": "above {}",
    ">=": "{} or more",
    "==": "{}",
    "!=": "other than {}",
}


def reason_sources(committee: Model, x: Floats | None = None) -> tuple[Source, ...]:
    """What `model.reasons` ranks. The rows `x` stand in for a typical value that an old model lacks."""
    inputs, members = committee.inputs, committee.members
    typical = typical_row(inputs, committee.typical, x)
    groups: dict[str, list[Feature]] = defaultdict(list)
    for feature in inputs.features:
        if any(member.weights.get(feature.name) for member in members):
            groups[feature.columns[0] if len(feature.columns) == 1 else feature.group].append(feature)
    scales = committee.scoring.scales if committee.scoring else ()
    sources = []
    for name, features in groups.items():
        points = []
        for at, member in enumerate(members):
            if own := {f.name: weight for f in features if (weight := member.weights.get(f.name))}:
                is_one_test = len(member.weights) == 1 and is_condition(
                    next(f.formula for f in features if f.name in own)
                )
                scale = abs(*own.values()) if is_one_test else (scales and scales[at]) or 1.0
                points.append(Points(at, own, sum(w * typical[f] for f, w in own.items()), scale))
        cases, otherwise = _wording(committee, name, features, typical)
        sources.append(Source(name, tuple(points), tuple(cases), otherwise))
    return tuple(sources)


def _wording(
    committee: Model, name: str, features: Sequence[Feature], typical: Mapping[str, float]
) -> Wording:
    words, title = committee.descriptions, committee.descriptions.get(name, name)
    # The spec's words for a condition say that it holds. Where it fails, the cells are stated instead.
    cases = [(f.formula, words[f.name]) for f in features if f.name in words and is_condition(f.formula)]
    column = next((c for c in committee.inputs.columns if (c.name,) == features[0].columns), None)
    if column and column.policy not in ("drop", "error"):
        codes = (leaf for f in features for leaf in leaves(f.formula) if isinstance(leaf, IsCode))
        gaps: list[tuple[Formula, str]] = [
            (c, f"{title} has the code {c.code}") for c in dict.fromkeys(codes)
        ]
        cases = [*gaps, (IsMissing(name), f"{title} is missing"), *cases]
    if column and column.kind == "text":
        rest, otherwise = _categories(title, column, features)
    elif column and column.boolean:
        rest, otherwise = [(_test(Column(name), "==", 1), f"{title} is true")], f"{title} is false"
    elif column:
        rest, otherwise = _numbers(committee, column, features, typical)
    else:
        rest, otherwise = _derived(committee, features, typical)
    return cases + rest, otherwise


def _categories(title: str, column: SourceColumn, features: Sequence[Feature]) -> Wording:
    values: Sequence[str] = column.categories
    if len(values) > _FEW_VALUES:
        named = (f for f in features if not f.indicator or len(pooled(f.formula)) == 1)
        values = [leaf.value for f in named for leaf in leaves(f.formula) if isinstance(leaf, IsCategory)]
    cases: list[tuple[Formula, str]] = [
        (IsCategory(column.name, value), f"{title} is {value}") for value in dict.fromkeys(values)
    ]
    if len(column.categories) > _FEW_VALUES:
        pools = (f for f in features if f.indicator and len(pooled(f.formula)) > 1)
        cases += [(feature.formula, f"{title} is a rare value") for feature in pools]
    return cases, f"{title} is another value"


def _numbers(
    committee: Model, column: SourceColumn, features: Sequence[Feature], typical: Mapping[str, float]
) -> Wording:
    words = committee.descriptions
    cell, title = Column(column.name), words.get(column.name, column.name)
    readers = [f for f in features if cell in leaves(f.formula)]
    if not readers:
        return [], f"{title} is given"
    summary = committee.summary and committee.summary.numbers[column.name]
    if summary and (summary.low, summary.high, summary.decimals) == (0, 1, 0):
        return [(_test(cell, "==", bit), f"{title} is {bit}") for bit in (0, 1)], f"{title} is another value"
    group = readers[0].group
    is_described = group != column.name and group in words and all(f.group == group for f in readers)
    if is_described and (is_threshold(readers[0]) or not is_condition(readers[0].formula)):
        return _derived(committee, readers, typical)
    if all(is_condition(f.formula) for f in readers) and (bands := _bands(title, cell, readers)):
        return bands
    middle = typical.get(column.name, summary.median if summary else column.fill)
    return _derived(committee, readers, typical) if middle is None else _high_or_low(title, cell, middle)


def _derived(committee: Model, features: Sequence[Feature], typical: Mapping[str, float]) -> Wording:
    words, first = committee.descriptions, source_of(features[0])
    if slope := next((f for f in features if not is_condition(f.formula)), None):
        return _high_or_low(words.get(slope.name, slope.name), slope.formula, typical[slope.name])
    if not is_condition(first.formula) and (
        bands := _bands(words.get(first.name, first.name), first.formula, features)
    ):
        return bands
    return [(first.formula, _stated(first.formula, True, words))], _stated(first.formula, False, words)


def _high_or_low(title: str, quantity: Formula, middle: float) -> Wording:
    middle = float(f"{middle:.6g}")
    return [
        (_test(quantity, ">", middle), f"{title} is high (above {exact(middle)})"),
        (_test(quantity, "<", middle), f"{title} is low (under {exact(middle)})"),
    ], f"{title} is {exact(middle)}"


def _bands(title: str, quantity: Formula, features: Sequence[Feature]) -> Wording | None:
    """Between all the numbers that the quantity is compared with. None if it is used in any other way."""
    edges: set[tuple[float, bool]] = set()  # each with whether the number itself is in the band below
    for part in (part for feature in features for part in parts(feature.formula)):
        match part:
            case Operation(relation, (left, Number(edge))) if left == quantity and relation in _RELATIONS:
                sides = (False, True) if relation in ("==", "!=") else (relation in ("<=", ">"),)
                edges |= {(edge, side) for side in sides}
            case Operation(_, operands) if quantity in operands:
                return None
    if not edges:
        return None
    cases: list[tuple[Formula, str]] = []
    start, is_open = "", False
    for edge, is_closed in sorted(edges):
        end = exact(edge)
        if not start:
            band = _RELATIONS["<=" if is_closed else "<"].format(end)
        elif is_open:
            band = f"above {start} and {'up to' if is_closed else 'under'} {end}"
        else:
            band = end if start == end else f"{start} to {'' if is_closed else 'under '}{end}"
        cases.append((_test(quantity, "<=" if is_closed else "<", edge), f"{title} is {band}"))
        start, is_open = end, is_closed
    return cases, f"{title} is {_RELATIONS['>' if is_open else '>='].format(start)}"


def _test(quantity: Formula, relation: Operator, number: float) -> Formula:
    return Operation(relation, (quantity, Number(number)))


class _Described(Words):
    def __init__(self, words: Mapping[str, str]) -> None:
        self._words = words

    def column(self, name: str) -> Written:
        return Written(self._words.get(name, name))


def _stated(condition: Formula, holds: bool, words: Mapping[str, str], is_inner: bool = False) -> str:
    """A condition or its opposite, with every `not` worked into the tests."""
    notation = _Described(words)
    if pool := pooled(condition):
        values = listed([leaf.value for leaf in pool], "or")
        return f"{notation.column(pool[0].column).text} is {'' if holds else 'other than '}{values}"
    match condition:
        case IsMissing(name):
            return f"{words.get(name, name)} is {'missing' if holds else 'given'}"
        case Operation("not", (inner,)):
            return _stated(inner, not holds, words, is_inner)
        case Operation("and" | "or" as operator, operands):
            tests = (
                _stated(part, holds, words, not (isinstance(part, Operation) and part.operator == operator))
                for part in operands
            )
            text = (" and " if (operator == "and") == holds else " or ").join(tests)
            return f"({text})" if is_inner else text
    match condition if holds else opposite(condition):
        case Operation(relation, (left, right)) if relation in _RELATIONS:
            return (
                f"{notation.number(left).text} is {_RELATIONS[relation].format(notation.number(right).text)}"
            )
    return f"{notation.number(condition).text} is {'true' if holds else 'false'}"
