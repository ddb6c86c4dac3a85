"""Replaces each use of a define by its body, within the limits on size and depth.

An argument keeps its own span, so a mistake in it is shown where it was written. What comes out is
shallow enough for later passes to recurse on.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from committee_dsl.language import limits
from committee_dsl.language.findings import Findings
from committee_dsl.language.scope import Scope, as_call
from committee_dsl.language.syntax import Call, Decision, Expression, Name, Number, String


@dataclass(frozen=True)
class _Measured:
    expression: Expression
    nodes: int = 1
    depth: int = 0


def expand(decision: Decision, scope: Scope, findings: Findings) -> Expression:
    """A use that `Scope` has reported as wrong is left as it is."""
    visits = 0

    def visit(node: Expression, arguments: Mapping[str, _Measured], level: int) -> _Measured:
        nonlocal visits
        visits += 1
        # Arguments that a define drops add nothing to the result, but they do take time.
        if visits > 10 * limits.MAX_NODES:
            findings.refuse(decision.span, limits.TOO_LARGE)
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
            findings.refuse(decision.span, limits.TOO_LARGE)
        if depth > limits.MAX_DEPTH:
            findings.refuse(decision.span, limits.TOO_DEEP)
        return _Measured(replace(node, operands=tuple(o.expression for o in operands)), nodes, depth)

    return visit(decision.expression, {}, 0).expression
