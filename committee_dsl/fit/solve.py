"""The whole fit."""

from collections.abc import Callable
from dataclasses import replace

from committee_dsl.data.dataset import Dataset
from committee_dsl.fit.centring import centre
from committee_dsl.fit.finishing import Rule, finish
from committee_dsl.fit.options import Options
from committee_dsl.fit.planning import Findings, pursue
from committee_dsl.fit.posing import pose_spec
from committee_dsl.fit.reporting import result_of
from committee_dsl.fit.workshop import Workshop
from committee_dsl.mip.backend import Backend
from committee_dsl.model.committee import Committee
from committee_dsl.result import Progress, Result
from committee_dsl.spec import Spec

FINISHING_SECONDS_PER_CELL = 2e-8  # for each member


def fit(
    spec: Spec,
    dataset: Dataset,
    options: Options,
    backend: Backend,
    start: Committee | None = None,
    progress: Callable[[Progress], None] | None = None,
) -> Result:
    with Workshop(options, backend, progress) as workshop:
        posed = pose_spec(spec, dataset)
        workshop.clock.keep_back(0.05 + FINISHING_SECONDS_PER_CELL * posed.problem.x.size * len(spec.members))
        findings = pursue(posed, workshop, start)
        rule, centred = _saved_rule(findings, workshop)
        if rule and not rule.holds:
            broken = " and ".join(check.requirement for check in rule.checks if not check.holds)
            rule, findings = (
                None,
                replace(findings, shortfall=f"{broken} did not survive rounding in the data's units"),
            )
        return result_of(findings, rule, centred, workshop)


def _saved_rule(findings: Findings, workshop: Workshop) -> tuple[Rule | None, bool]:
    posed, ledger = findings.entry.posed, findings.entry.attempt.ledger
    if ledger.best is None or not ledger.feasible:
        return None, False
    with workshop.clock.stage("centring"):
        try:
            candidate, centred = centre(posed.problem, ledger.best, workshop)
            return finish(posed, candidate), centred
        except KeyboardInterrupt:
            workshop.interrupted = True
            return finish(posed, ledger.best), False
