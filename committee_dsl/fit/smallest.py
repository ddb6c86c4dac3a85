"""`predict risk` with a size: a fit by likelihood at each size, from the smallest up, until one is good enough."""

from dataclasses import replace
from math import ceil, log

from committee_dsl.engines.context import FitContext
from committee_dsl.fit.checks import size_in
from committee_dsl.fit.objectives import NOTHING_PROVEN, FitOutcome
from committee_dsl.fit.posing import Posed, pose_spec
from committee_dsl.fit.risk import fit_risk
from committee_dsl.rule.model import Model

SHARE_OF_LARGEST = 0.4
GROWTH = 1.3  # between the sizes that are tried first; those between two of them are then bisected


def fit_smallest(posed: Posed, context: FitContext, start: Model | None) -> FitOutcome:
    """Size first: the smallest at which some cut meets the requirements. Second: one as good by the objective too."""
    spec, clock, unit = posed.spec, context.clock, posed.spec.objective.size or ""
    with clock.only_share(SHARE_OF_LARGEST):
        largest = best = fit_risk(posed, context, start)

    def size_of(outcome: FitOutcome) -> int:
        return size_in(unit, outcome.fitted.rule.sums) if outcome.fitted else len(spec.members)

    def tried(smaller: Posed, fits_left: float) -> FitOutcome | None:
        with clock.only_share(1 / max(fits_left, 1)):
            outcome = fit_risk(smaller, context, None, may_steer=False)
        if outcome.fitted is None or spec.objective.size_first or largest.fitted is None:
            return outcome if outcome.fitted else None
        return outcome if outcome.fitted.cost <= largest.fitted.cost * (1 + 1e-12) else None

    if unit == "members":
        for done, smaller in enumerate(spec.smaller):
            if context.before(float("inf")) and (
                found := tried(pose_spec(smaller, posed.dataset), len(spec.smaller) - done)
            ):
                best = found
                break
    elif largest.fitted:
        failed = posed.size_of_fixed(unit) - 1
        while failed + 1 < (reached := size_of(best)) and context.before(float("inf")):
            size = max(failed + 1, min(ceil(failed * GROWTH), (failed + reached) // 2))
            if found := tried(posed.within(size), 1 + log(reached / max(size, 1), GROWTH)):
                best = found
            else:
                failed = size
    if best.fitted is None:
        return best
    aim = "meets the requirements" if spec.objective.size_first else "is as good by the objective"
    note = f"No fit by likelihood with fewer {unit} was found that {aim}."
    claim = NOTHING_PROVEN if spec.objective.size_first else largest.claim
    return replace(best, claim=claim, notes=[*best.notes, note])
