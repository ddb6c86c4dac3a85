"""`predict risk` with a size: fits by likelihood at several sizes, of which the smallest good one wins."""

from dataclasses import replace
from math import inf, log2

from committee_dsl.engines.context import FitContext
from committee_dsl.fit.checks import size_in
from committee_dsl.fit.objectives import NOTHING_PROVEN, FitOutcome
from committee_dsl.fit.posing import Posed, pose_spec
from committee_dsl.fit.risk import fit_risk
from committee_dsl.rule.model import Model

SHARE_OF_LARGEST = 0.3


def fit_smallest(posed: Posed, context: FitContext, start: Model | None) -> FitOutcome:
    """Size first: some cut must meet the requirements. Size second: it must be as good by the objective, too."""
    spec, clock, unit = posed.spec, context.clock, posed.spec.objective.size or ""
    with clock.only_share(SHARE_OF_LARGEST):
        largest = best = fit_risk(posed, context, start)
    most = inf if spec.objective.size_first or not largest.fitted else largest.fitted.cost * (1 + 1e-12)
    smaller = {len(each.members): each for each in spec.smaller}
    reached = size_in(unit, largest.fitted.rule.sums) if largest.fitted else len(spec.members) * bool(smaller)
    untried, failed = [*smaller] or [*range(posed.size_of_fixed(unit), reached)], 0
    while (untried := [size for size in untried if size < reached]) and context.before(inf):
        # Bisection on a log scale. A size can do worse than a smaller one, so any time left goes to the rest.
        likely = [size for size in untried if size > failed] or untried[-1:]
        size = min(likely, key=lambda size: abs(size**2 - likely[0] * likely[-1]))
        untried.remove(size)
        with clock.only_share(1 / (1 + log2(len(likely) + 1))):
            own = pose_spec(smaller[size], posed.dataset) if smaller else posed.within(size)
            outcome = fit_risk(own, context, None, may_steer=False)
        if outcome.fitted and outcome.fitted.cost <= most:
            best, reached = outcome, size_in(unit, outcome.fitted.rule.sums)
        else:
            failed = max(failed, size)
    if best.fitted is None:
        return best
    aim = "meets the requirements" if spec.objective.size_first else "is as good by the objective"
    note = f"No fit by likelihood with fewer {unit} was found that {aim}."
    return replace(
        best, claim=NOTHING_PROVEN if spec.objective.size_first else largest.claim, notes=[*best.notes, note]
    )
