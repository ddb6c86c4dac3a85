"""Checks `feature` statements and fixed members, and writes each as a formula on the table's columns."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import get_args

from committee_dsl.common.words import did_you_mean, exact, listed, quoted, shortened
from committee_dsl.language import limits
from committee_dsl.language.columns import mentions
from committee_dsl.language.findings import Findings
from committee_dsl.language.scope import topological_order
from committee_dsl.language.syntax import (
    Bound,
    Call,
    Document,
    Expression,
    Feature,
    Goals,
    Members,
    Name,
    Number,
    Operation,
    String,
    walk,
)
from committee_dsl.spec.diagnostics import Span
from committee_dsl.spec.schema import Derived, Mention
from committee_dsl.terms import formulas

_OPERATORS: dict[str, formulas.Operator] = {operator: operator for operator in get_args(formulas.Operator)}
_CONNECTIVES = ("and", "or", "not")
_CONDITIONS = (*_CONNECTIVES, "<", "<=", ">", ">=", "==", "!=")
_FUNCTIONS = ("log", "abs", "min", "max", "clip", "missing", "bins")
_BINS = "`feature band = bins(income, 30000, 60000)`"
_NOT_IN_FORMULAS = {
    "if": "a formula has no `if`; a condition counts as 1 or 0, so write it like `(age >= 65) * income`",
    "[]": 'a formula has no [ ]; a column with brackets in its name goes in "double quotes"',
    "true": 'a formula has no `true`; compare with 1, or with "true" in a text column',
    "false": 'a formula has no `false`; compare with 0, or with "false" in a text column',
}


@dataclass(frozen=True)
class _Term:
    formula: formulas.Formula
    columns: tuple[Mention, ...] = ()
    is_condition: bool = False
    nodes: int = 1
    depth: int = 0


class _MistakeError(Exception):
    """Ends the check of one formula. It has no place if it follows from a mistake that is reported."""

    def __init__(self, span: Span | None = None, message: str = "") -> None:
        self.span, self.message = span, message


def check_derived(document: Document, findings: Findings) -> tuple[tuple[Derived, ...], dict[int, Derived]]:
    """The features in the order of the spec; and the formulas of `where` and of costs, by their expression's `id`."""
    declared: dict[str, tuple[Mention, Expression, bool]] = {}
    for statement in document.statements:
        match statement:
            case Feature(name=name, body=body) | Members(name=Name() as name, condition=body) if body:
                fixes_member = isinstance(statement, Members)
                first, _, first_fixes = declared.setdefault(name.text, (name, body, fixes_member))
                if first is not name and not (fixes_member and first_fixes):  # `Scope` reports two members
                    message = f"{quoted(name.text)} is already declared on line {first.span.line}"
                    findings.error(name.span, f"{message}; give one of the two another name")

    features = {text: body for text, (_, body, fixes_member) in declared.items() if not fixes_member}
    order, cycles = topological_order({text: _names_in(body) for text, body in features.items()})
    for cycle in cycles:
        message = f"{quoted(cycle[0])} uses itself ({shortened(' -> '.join(cycle))})"
        findings.error(declared[cycle[0]][0].span, f"{message}; give the feature a name that no column has")

    writer = _Writer(list(features))
    done: dict[str, Derived] = {}
    for text in (*order, *(text for text in declared if text not in features)):
        try:
            done[text] = writer.derived(*declared[text])
        except _MistakeError as mistake:
            if mistake.span:
                findings.error(mistake.span, mistake.message)
    of_rows = {}
    for name, body, is_condition in _row_formulas(document):
        try:
            of_rows[id(body)] = writer.of_rows(name, body, is_condition)
        except _MistakeError as mistake:
            if mistake.span:
                findings.error(mistake.span, mistake.message)
    return tuple(done[text] for text in declared if text in done), of_rows


def _row_formulas(document: Document) -> Iterator[tuple[Mention, Expression, bool]]:
    for bound in document.all(Bound):
        for each in bound.qualifiers:
            if each.word.text == "where":
                yield Mention(f"where {each.text}", each.word.span), each.value, True
    for goal in (goal for statement in document.all(Goals) for goal in statement.goals):
        for setting in goal.settings:
            if not isinstance(setting.value, Number):
                yield Mention(f"the cost {setting.name.text}", setting.name.span), setting.value, False


def _category(node: Expression) -> String | None:
    """Quoted text on the right of == or != is a value, as it is in the list of `in`. Elsewhere it is a column."""
    match node:
        case Operation("==" | "!=", (_, String() as value)):
            return value
    return None


def _listed_values(node: Expression) -> tuple[Expression, ...]:
    return node.operands[1:] if isinstance(node, Operation) and node.operator in ("in", "not in") else ()


def _names_in(body: Expression) -> list[str]:
    nodes = list(walk(body))
    values = {id(value) for node in nodes for value in (_category(node), *_listed_values(node))}
    return [node.text for node in nodes if isinstance(node, Name | String) and id(node) not in values]


class _Writer:
    """Is given each feature after those that it uses."""

    def __init__(self, features: Sequence[str]) -> None:
        self._terms: dict[str, _Term | None] = dict.fromkeys(features)  # None until it is found sound
        self._binned: set[str] = set()

    def derived(self, name: Mention, body: Expression, fixes_member: bool) -> Derived:
        edges: tuple[float, ...] = ()
        if isinstance(body, Call) and body.name.text.casefold() == "bins" and not fixes_member:
            self._binned.add(name.text)
            edges, body = self._edges(body), body.operands[0]
        term = self._condition(body, 0) if fixes_member else self._term(body, 0)
        if not term.columns:
            raise _MistakeError(body.span, "this is the same for every row; use a column in it")
        if not fixes_member:
            self._terms[name.text] = term
        return Derived(mentions([name])[0], term.formula, term.columns, edges, fixes_member)

    def of_rows(self, name: Mention, body: Expression, is_condition: bool) -> Derived:
        term = self._condition(body, 0) if is_condition else self._term(body, 0)
        if not term.columns:
            raise _MistakeError(
                body.span, "this is the same for every row; use a column in it, or a plain number"
            )
        return Derived(name, term.formula, term.columns)

    def _edges(self, call: Call) -> tuple[float, ...]:
        if len(call.operands) < 2 or call.patterns:
            raise _MistakeError(call.span, f"bins takes a column and its edges; write it like {_BINS}")
        edges = []
        for node in call.operands[1:]:
            edge = self._term(node, 1).formula
            if not isinstance(edge, formulas.Number):
                raise _MistakeError(node.span, f"an edge is a plain number; write it like {_BINS}")
            edges.append(edge.value)
        for node, (lower, upper) in zip(call.operands[2:], pairwise(edges), strict=True):
            if upper <= lower:
                advice = "list them from the lowest up, without thousands separators"
                raise _MistakeError(node.span, f"each edge lies above the one before it; {advice}")
        return tuple(edges)

    def _condition(self, node: Expression, level: int) -> _Term:
        term = self._term(node, level)
        if not term.is_condition:
            advice = 'compare it, as in `age < 18`, `smoker == 1` or `region == "north"`'
            raise _MistakeError(node.span, f"a yes or no is needed here; {advice}")
        return term

    def _term(self, node: Expression, level: int) -> _Term:
        if level > limits.MAX_DEPTH:
            raise _MistakeError(node.span, limits.FORMULA_TOO_LARGE)
        match node:
            case Number() if math.isfinite(float(node.text)):
                return _Term(formulas.Number(float(node.text)))
            case Number():
                raise _MistakeError(node.span, "this number is too large; keep it under 1e308")
            case Call():
                return self._call(node, level + 1)
            case Operation():
                return self._operation(node, level + 1)
        if node.text in self._binned:
            message = f"{quoted(node.text)} is several features, one for each edge"
            raise _MistakeError(node.span, f"{message}; use a cut-off such as `income >= 30000`")
        if node.text not in self._terms:
            return _Term(formulas.Column(node.text), mentions([node]))
        if (term := self._terms[node.text]) is None:
            raise _MistakeError
        return term

    def _column(self, node: Expression, example: str) -> Mention:
        if not isinstance(node, Name | String) or node.text in self._terms:
            raise _MistakeError(node.span, f"a column of the table is needed here; write it like {example}")
        return mentions([node])[0]

    def _call(self, call: Call, level: int) -> _Term:
        function = call.name.text.casefold()
        if function not in _FUNCTIONS:
            advice = did_you_mean(function, _FUNCTIONS) or f"a formula may use {listed(_FUNCTIONS, 'or')}"
            raise _MistakeError(call.span, f"unknown function {quoted(call.name.text)}; {advice}")
        if function == "bins":
            raise _MistakeError(call.span, f"bins gives several features, so it stands alone, as in {_BINS}")
        if function == "clip":
            return self._clip(call, level)
        if function in ("min", "max"):
            if len(call.operands) < 2 or call.patterns:
                advice = f"write it like `{function}(income, 50000)`"
                raise _MistakeError(
                    call.span, f"{function} takes two or more arguments from one row; {advice}"
                )
            return _folded(function, call.span, [self._term(node, level) for node in call.operands])
        if len(call.operands) != 1 or call.patterns:
            raise _MistakeError(
                call.span, f"{function} takes one argument; write it like `{function}(income)`"
            )
        if function == "missing":
            column = self._column(call.operands[0], "`missing(income)`")
            return _Term(formulas.IsMissing(column.text), (column,), is_condition=True)
        return _applied(function, call.span, self._term(call.operands[0], level))

    def _clip(self, call: Call, level: int) -> _Term:
        example = "`clip(age, 18, 65)`"
        if len(call.operands) != 3 or call.patterns:
            raise _MistakeError(call.span, f"clip takes a value and its two ends; write it like {example}")
        term, low, high = (self._term(node, level) for node in call.operands)
        match low.formula, high.formula:
            case formulas.Number(least), formulas.Number(most) if least > most:
                raise _MistakeError(call.operands[1].span, f"the lower end comes first, as in {example}")
        return _applied("min", call.span, _applied("max", call.span, term, low), high)

    def _among(self, node: Operation, level: int) -> _Term:
        tested, example = self._term(node.operands[0], level), '`job in ("clerk", "nurse")`'
        is_column = isinstance(node.operands[0], Name | String) and node.operands[0].text not in self._terms
        tests = []
        for item in _listed_values(node):
            if isinstance(item, String):
                text = item.text
            elif isinstance(item, Name) or not isinstance(
                (number := self._term(item, level)).formula, formulas.Number
            ):
                raise _MistakeError(
                    item.span, f"this list holds numbers or quoted text; write it like {example}"
                )
            elif is_column:  # as a value, so that it also suits a column of codes under `categorical`
                text = exact(number.formula.value)
            else:
                tests.append(_applied("==", node.span, tested, number))
                continue
            column = self._column(node.operands[0], example)
            tests.append(_Term(formulas.IsCategory(column.text, text), (column,), is_condition=True))
        term = _folded("or", node.span, tests)
        return term if node.operator == "in" else _applied("not", node.span, term)

    def _operation(self, node: Operation, level: int) -> _Term:
        operator = node.operator
        if operator in _NOT_IN_FORMULAS:
            raise _MistakeError(node.span, _NOT_IN_FORMULAS[operator])
        if _listed_values(node):
            return self._among(node, level)
        first, *others = node.operands
        if value := _category(node):
            column = self._column(first, '`region == "north"`')
            term = _Term(formulas.IsCategory(column.text, value.text), (column,), is_condition=True)
            return term if operator == "==" else _applied("not", node.span, term)

        read = self._condition if operator in _CONNECTIVES else self._term
        term = read(first, level)
        if operator == "-" and isinstance(term.formula, formulas.Number):
            return replace(term, formula=formulas.Number(0 - term.formula.value))
        if not others:
            return _applied("negate" if operator == "-" else operator, node.span, term)
        inverse = {"+": "-", "*": "/"}.get(operator)
        for other in others:
            step = operator
            if isinstance(other, Operation) and other.operator == inverse:
                step, (other,) = other.operator, other.operands
            operand = read(other, level)
            if step == "/" and operand.formula == formulas.Number(0):
                raise _MistakeError(other.span, "this divides by zero; write another number")
            term = _applied(step, node.span, term, operand)
        return term


def _folded(operator: str, span: Span, terms: Sequence[_Term]) -> _Term:
    """As a balanced tree, so that a long list stays shallow."""
    if len(terms) == 1:
        return terms[0]
    half = (len(terms) + 1) // 2
    return _applied(
        operator, span, _folded(operator, span, terms[:half]), _folded(operator, span, terms[half:])
    )


def _applied(operator: str, span: Span, *operands: _Term) -> _Term:
    copies = 2 if operator in ("min", "max") else 1  # SQL writes their operands twice
    nodes, depth = 1 + copies * sum(term.nodes for term in operands), 1 + max(term.depth for term in operands)
    if nodes > limits.MAX_NODES or depth > limits.MAX_DEPTH:
        raise _MistakeError(span, limits.FORMULA_TOO_LARGE)
    formula = formulas.Operation(_OPERATORS[operator], tuple(term.formula for term in operands))
    columns = tuple(dict.fromkeys(column for term in operands for column in term.columns))
    return _Term(formula, columns, operator in _CONDITIONS, nodes, depth)
