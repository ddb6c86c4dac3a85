"""When the requirements are not met: which of them conflict, and how near a committee can come."""

from dataclasses import replace

from committee_dsl.fit.attempt import Attempt
from committee_dsl.fit.checks import check_requirements
from committee_dsl.fit.finishing import Rule, finish
from committee_dsl.fit.posing import Posed, pose_spec
from committee_dsl.fit.workshop import Workshop
from committee_dsl.requirements import MetricBound, Requirement

LONGEST_TURN = 1.0


def explain_shortfall(posed: Posed, attempt: Attempt, workshop: Workshop) -> str:
    """Leave out each requirement in turn. One whose absence does not help is no part of the conflict."""
    kept = list(posed.spec.requirements)
    nearest: tuple[Requirement, Rule] | None = None
    in_turn = sorted(kept, key=lambda requirement: not isinstance(requirement, MetricBound))[::-1]
    for done, dropped in enumerate(in_turn):
        others = [requirement for requirement in kept if requirement is not dropped]
        until = min(workshop.clock.after_share(1 / (len(in_turn) - done)), workshop.clock.now + LONGEST_TURN)
        if not others or not workshop.before(until):
            break
        rule = _best_without(posed, others, dropped, workshop, until)
        if rule is None:
            kept, nearest = others, None
        elif nearest is None and isinstance(dropped, MetricBound):
            nearest = dropped, rule
    if nearest is None and len(kept) == 1 and isinstance(kept[0], MetricBound) and workshop.clock.left > 0:
        until = min(workshop.clock.after_share(1), workshop.clock.now + LONGEST_TURN)
        rule = _best_without(posed, [], kept[0], workshop, until)
        nearest = (kept[0], rule) if rule else None
    proven = (
        attempt.ledger.settled and not attempt.ledger.feasible and len(kept) == len(posed.spec.requirements)
    )
    return _conflict(kept, proven) + _how_near(posed, nearest, attempt, len(kept) > 1)


def _best_without(
    posed: Posed, others: list[Requirement], dropped: Requirement, workshop: Workshop, until: float
) -> Rule | None:
    """A rule that meets the others, and comes as near as it can to the dropped one if that is a metric."""
    relaxed = pose_spec(replace(posed.spec, requirements=tuple(others), regularize=0.0), posed.dataset)
    aims = isinstance(dropped, MetricBound)
    if aims:
        limits = pose_spec(replace(posed.spec, requirements=(dropped,)), posed.dataset).problem.limits
        relaxed = replace(
            relaxed,
            problem=replace(
                relaxed.problem, costs=limits[0].costs, limits=relaxed.problem.limits + limits[1:]
            ),
        )
    attempt = Attempt(relaxed.problem, workshop)
    attempt.advance(until, lambda: attempt.ledger.feasible and not aims)
    best = attempt.ledger.best
    return finish(relaxed, best) if best and attempt.ledger.feasible else None


def _conflict(requirements: list[Requirement], proven: bool) -> str:
    *first, last = [requirement.text for requirement in requirements] or ["the spec"]
    if first:
        return f"{', '.join(first)} and {last} {'cannot be' if proven else 'were not'} met together"
    return f"{last} {'cannot be' if proven else 'was not'} met"


def _how_near(posed: Posed, nearest: tuple[Requirement, Rule] | None, attempt: Attempt, several: bool) -> str:
    if nearest and isinstance(bound := nearest[0], MetricBound):
        rule = nearest[1]
        spec = replace(posed.spec, requirements=(bound,))
        [check] = check_requirements(
            spec, posed.dataset, rule.members, rule.logic, rule.weighted_metrics or rule.metrics
        )
        if check.reached is not None:
            best = "fewest errors" if bound.metric == "errors" else f"best {bound.metric}"
            more = ", so a longer fit may meet it" if check.holds else ""
            return f"; the {best} found{' with the rest met' * several} was {check.reached:.4g}{more}"
    if attempt.ledger.best is None:
        return ""
    checks = finish(posed, attempt.ledger.best).checks
    missed = [
        f"{check.reached:.4g} for {check.requirement}"
        for check in checks
        if not check.holds and check.reached is not None
    ]
    return f"; the nearest attempt reached {' and '.join(missed)}" if missed else ""
