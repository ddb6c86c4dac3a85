"""Divides the budget among a spec's aims: its loss, its size, and the reason if it cannot be met."""

from dataclasses import dataclass, field, replace
from math import inf

from committee_dsl.fit.attempt import Attempt
from committee_dsl.fit.conflict import explain_shortfall
from committee_dsl.fit.ledger import Claim
from committee_dsl.fit.posing import Posed, pose_spec
from committee_dsl.fit.sizes import Entry, Sizes
from committee_dsl.fit.workshop import Workshop
from committee_dsl.problem import Candidate

SHARE_TO_MEET_REQUIREMENTS = 0.8
SHARE_BEFORE_SIZE = 0.6
SHARE_BEFORE_LOSS = 0.85
LONGEST_TIE_BREAK = 2.0


@dataclass(frozen=True)
class Findings:
    entry: Entry
    claim: Claim  # about the first objective
    shortfall: str | None = None
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def pursue(posed: Posed, workshop: Workshop, start: Candidate | None) -> Findings:
    objective = posed.spec.objective
    entry = Entry(posed, Attempt(posed.problem, workshop, start))
    if objective.size_first:
        return _size_first(entry, workshop)
    if objective.size == "members":
        return _then_members(entry, workshop)
    attempt, clock = entry.attempt, workshop.clock
    end = clock.after_share(SHARE_BEFORE_SIZE if objective.size else 1)
    # A solver would have to start again, so it is not stopped to ask whether the requirements are met yet.
    if posed.spec.requirements and not workshop.options.only_solver:
        attempt.advance(clock.after_share(SHARE_TO_MEET_REQUIREMENTS), lambda: attempt.ledger.feasible)
    if attempt.ledger.feasible or not posed.spec.requirements or workshop.options.only_solver:
        attempt.advance(end)
    if not attempt.ledger.feasible:
        return _without_model(entry, attempt.ledger.claim, workshop, attempt.ledger.warnings)
    if objective.size:
        return _then_features(entry, workshop)
    return Findings(entry, attempt.ledger.claim, warnings=attempt.ledger.warnings)


def _size_first(largest: Entry, workshop: Workshop) -> Findings:
    sizes, clock = Sizes(largest, workshop), workshop.clock
    sizes.advance(clock.after_share(SHARE_BEFORE_LOSS))
    entry = sizes.smallest()
    if entry is None:
        return _without_model(largest, sizes.claim, workshop, sizes.warnings)
    entry.attempt.advance(clock.now + LONGEST_TIE_BREAK)
    return Findings(entry, sizes.claim, warnings=sizes.warnings)


def _then_features(largest: Entry, workshop: Workshop) -> Findings:
    ledger = largest.attempt.ledger
    sizes = Sizes(largest, workshop, most=ledger.loss)
    sizes.advance(inf)
    entry = sizes.best or largest
    ledger.drop_claims_above(entry.attempt.ledger.loss)
    note = f"No rule with fewer features {'can' if sizes.is_proven else 'was found to'} reach this loss."
    return Findings(entry, ledger.claim, notes=[note], warnings=sizes.warnings)


def _then_members(largest: Entry, workshop: Workshop) -> Findings:
    """Every size is fitted in full, since under a logic such as majority a smaller one can be the better."""
    spec, dataset = largest.posed.spec, largest.posed.dataset
    smaller = [pose_spec(each, dataset) for each in spec.smaller]
    entries = [*(Entry(posed, Attempt(posed.problem, workshop)) for posed in smaller), largest]
    for done, entry in enumerate(entries):
        entry.attempt.advance(workshop.clock.after_share(1 / (len(entries) - done)))
    ledgers = [entry.attempt.ledger for entry in entries]
    coarsest = max((ledger.claim for ledger in ledgers), key=lambda claim: claim.margin)
    claim = replace(coarsest, bound=min(ledger.claim.bound for ledger in ledgers))
    warnings = [warning for ledger in ledgers for warning in ledger.warnings]
    best = min(entries, key=lambda entry: entry.attempt.ledger.loss)
    if not best.attempt.ledger.feasible:
        return _without_model(largest, claim, workshop, warnings)
    proven = all(ledger.claim.bound > best.attempt.ledger.loss for ledger in ledgers[: entries.index(best)])
    note = f"No committee of fewer members {'can' if proven else 'was found to'} reach this loss."
    return Findings(best, claim, notes=[note], warnings=warnings)


def _without_model(entry: Entry, claim: Claim, workshop: Workshop, warnings: list[str]) -> Findings:
    if not entry.posed.spec.requirements:
        return Findings(
            entry, claim, f"{workshop.backend.name} found no committee in the time", warnings=warnings
        )
    return Findings(
        entry,
        claim,
        explain_shortfall(entry.posed, entry.attempt, claim.bound == inf, workshop),
        warnings=warnings,
    )
