"""From the statements of a spec to what they mean together."""

from collections.abc import Sequence

from committee_dsl.language.analysis import analyse
from committee_dsl.language.columns import check_schema
from committee_dsl.language.expansion import expand
from committee_dsl.language.expressions import compile_logic
from committee_dsl.language.findings import Findings
from committee_dsl.language.objective import check_objective
from committee_dsl.language.scope import Scope
from committee_dsl.language.source import Source
from committee_dsl.language.syntax import Decision, Document, Goal, Members, S, Target
from committee_dsl.logic.circuit import Logic, Vote
from committee_dsl.spec import Spec


def check(document: Document, source: Source, findings: Findings) -> Spec:
    goal = _only(document.all(Goal), "an objective", findings)
    objective = check_objective(goal, findings)
    target = _only(document.all(Target), "a target", findings)
    schema = check_schema(
        document, target, goal.span if goal and objective.kind == "cost" else None, findings
    )

    scope = Scope(document, findings)
    decision = _only(document.all(Decision), "a logic", findings)
    if document.complete:
        _check_nothing_is_absent(document, scope, source, findings)
    logic: Logic | None = Logic(1, 0, (Vote(0),))  # a single member needs no `logic`
    if decision:
        scope.check_names(decision.expression)
        logic = compile_logic(expand(decision, scope, findings), scope, findings)
    if logic is None or findings.has_errors:
        findings.fail()
    if decision:
        analyse(logic, decision.span, scope, findings)
    return Spec(source.text, schema, tuple(scope.members), logic, objective, warnings=findings.warnings)


def _only(statements: Sequence[S], what: str, findings: Findings) -> S | None:
    for extra in statements[1:]:
        findings.error(
            extra.span, f"line {statements[0].span.line} already gives {what}; keep one of the two"
        )
    return statements[0] if statements else None


def _check_nothing_is_absent(document: Document, scope: Scope, source: Source, findings: Findings) -> None:
    declarations = document.all(Members)
    if not declarations:
        findings.error(source.whole, "this spec has no members; add a line such as `members 1`")
    elif len(scope.members) > 1 and not document.all(Decision):
        message = f"{len(scope.members)} members need a logic; add a line such as `logic majority`"
        findings.error(declarations[-1].span, message)
