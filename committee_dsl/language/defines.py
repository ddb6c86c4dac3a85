"""Expands the uses of `define` in an expression."""

from collections.abc import Mapping

from msgspec import Struct, structs

from committee_dsl.language import limits
from committee_dsl.language.findings import Findings
from committee_dsl.language.scope import Scope, as_call
from committee_dsl.language.syntax import Call, Expression, Name, Number, String
from committee_dsl.spec.diagnostics import Span


class _Measured(Struct, frozen=True):
    expression: Expression
    nodes: int = 1
    depth: int = 0


def expand(expression: Expression, span: Span, scope: Scope, findings: Findings) -> Expression:
    """Replace each use of a define by its body, within limits that make the result safe to recurse on.

    An argument keeps its own span. A use that `Scope` has reported as wrong is left as it is.
    """
    visits = 0

    def visit(node: Expression, arguments: Mapping[str, _Measured], level: int) -> _Measured:
        nonlocal visits
        visits += 1
        # Arguments that a define drops add nothing to the result, but they do take time.
        if visits > 10 * limits.MAX_NODES:
            findings.refuse(span, limits.TOO_LARGE)
        if level > limits.MAX_DEPTH:
            findings.refuse(node.span, limits.TOO_DEEP)
        if isinstance(node, Number | String):
            return _Measured(node)
        if isinstance(node, Name) and node.text in arguments:
            return arguments[node.text]

        operands = [] if isinstance(node, Name) else [visit(o, arguments, level + 1) for o in node.operands]
        define = scope.defines.get(as_call(node).name.text) if isinstance(node, Name | Call) else None
        if define and define.name.text not in scope.recursive and len(define.parameters) == len(operands):
            bound = {name.text: operand for name, operand in zip(define.parameters, operands, strict=True)}
            return visit(define.body, bound, level + 1)
        if isinstance(node, Name):
            return _Measured(node)

        nodes = 1 + sum(o.nodes for o in operands) + (len(node.patterns) if isinstance(node, Call) else 0)
        depth = max((o.depth + 1 for o in operands), default=0)
        if nodes > limits.MAX_NODES:
            findings.refuse(span, limits.TOO_LARGE)
        if depth > limits.MAX_DEPTH:
            findings.refuse(span, limits.TOO_DEEP)
        return _Measured(structs.replace(node, operands=tuple(o.expression for o in operands)), nodes, depth)

    return visit(expression, {}, 0).expression
