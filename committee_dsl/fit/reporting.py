"""Puts the recounted rule beside the claims, and words the result."""

from dataclasses import fields
from math import inf, prod

import numpy as np

from committee_dsl.common.words import column_name, counted, listed, quoted
from committee_dsl.encoding.dataset import Dataset
from committee_dsl.engines.context import FitContext
from committee_dsl.figures.judging import cost_unit
from committee_dsl.figures.metrics import Metrics
from committee_dsl.figures.risk_figures import TrainingRisk, training_risk
from committee_dsl.figures.training import Status, Training
from committee_dsl.fit.attempts import Attempt
from committee_dsl.fit.checks import size_in
from committee_dsl.fit.finishing import Rule, committee_of
from committee_dsl.fit.objectives import FitOutcome
from committee_dsl.fit.posing import Posed, loss_of
from committee_dsl.fit.result import FitResult, Stopped
from committee_dsl.problem.limits import MOST_PAIRED_GROUPS
from committee_dsl.rule.model import rule_size
from committee_dsl.spec import Spec
from committee_dsl.tables.names import NameIndex

NEARLY_CONSTANT = 0.1  # of the smaller class's size
FEWEST_ROWS_PER_WEIGHT = 30  # from `python -m benchmarks.flattery`


def training_of(
    spec: Spec, dataset: Dataset, rule: Rule | None, seed: int, outcome: FitOutcome | None = None
) -> Training:
    """Without `outcome` nothing is claimed."""
    objective, attempt = spec.objective, outcome.attempt if outcome else None
    warnings = [*(warning.message for warning in spec.warnings), *dataset.warnings]
    loss = _first_objective(rule) if rule else None
    step = 1 if objective.size_first or attempt is None else attempt.posed.problem.loss_step
    claim = outcome.claim if outcome else None
    if claim and loss is not None and claim.bound > loss + step / 2:
        warnings.append(f"the bound from {claim.by} is dropped: the saved rule does better than it allows")
        claim = None if objective.size or attempt is None else attempt.ledger.counted
    status: Status = "feasible" if rule else "infeasible" if claim and claim.bound == inf else "unknown"
    bound = _tidy(claim.bound) if claim and claim.bound < inf else None
    if claim and loss is not None and claim.bound >= loss - (0 if spec.predicts_risk else step / 2):
        status, bound = "optimal", loss
    counts = cost_unit(objective, dataset.rows)
    notes = [*dataset.notes, *(outcome.notes if outcome else ())]
    if attempt:
        notes += [*_cutoff_notes(attempt.posed), *attempt.ledger.notes]
    if rule:
        notes += _requirement_notes(rule)
        warnings += [*_nearly_constant(rule), *_too_many_weights(rule)]
    return Training(
        status=status,
        loss_unit=objective.size
        if objective.size and objective.size_first
        else loss_of(spec, dataset).unit(counts),
        rows=len(dataset.y),
        errors=int(rule.metrics.errors) if rule else None,
        loss=loss,
        bound=bound,
        margin=claim.margin if claim else None,
        metrics=rule.metrics if rule else None,
        weighted_metrics=rule.weighted_metrics if rule else None,
        requirements=rule.checks if rule else (),
        risk=_risk(rule, counts) if rule else None,
        seed=seed,
        notes=tuple(notes),
        warnings=tuple(dict.fromkeys((*warnings, *(outcome.warnings if outcome else ())))),
    )


def result_of(spec: Spec, dataset: Dataset, outcome: FitOutcome, context: FitContext) -> FitResult:
    rule, attempt, name = outcome.rule, outcome.attempt, context.backend.name
    training = training_of(spec, dataset, rule, int(context.options.seed), outcome)
    return FitResult(
        **{field.name: getattr(training, field.name) for field in fields(training)},
        committee=committee_of(rule, training) if rule else None,
        stopped=_stopped(training, attempt, context),
        found_by=attempt.ledger.found_by if rule and attempt else None,
        proved_by=outcome.claim.by if training.status in ("optimal", "infeasible") else None,
        centred_by=name if outcome.centred else None,
        backend=name,
        seconds=context.clock.elapsed,
        stage_seconds=dict(context.clock.stage_seconds),
        solver_claim=attempt.ledger.solver_claim if attempt else None,
        shortfall=outcome.shortfall,
        filled=dataset.filled,
        dropped=dataset.dropped,
    )


def _risk(rule: Rule, unit: str) -> TrainingRisk | None:
    scored = rule.scored
    if scored.risk:
        risks = scored.risk.of(rule.scores)
    elif rule.class_risk:
        risks = rule.class_risk.of(scored.logic, rule.totals)
    else:
        return None
    return training_risk(rule.dataset.rows, risks, scored.scoring, scored.risk, _tidy(rule.cost), unit)


def _first_objective(rule: Rule) -> float:
    objective = rule.spec.objective
    if not objective.size_first:
        return _tidy(rule.loss)
    return size_in(objective.size or "", rule.dataset, rule.asked_members)


def _tidy(number: float) -> float:
    """Without the crumbs of binary arithmetic: 0.3 rather than 0.30000000000000004, and 66 rather than 66.0."""
    short = float(f"{number:.14g}")
    return int(short) if short.is_integer() and abs(short) < 1e14 else short


def _stopped(training: Training, attempt: Attempt | None, context: FitContext) -> Stopped:
    if context.interrupted:
        return "interrupted"
    if training.status in ("optimal", "infeasible"):
        return "proven"
    if attempt is None or attempt.scheduler.exhausted:
        return "solver" if context.options.only_solver else "converged"
    return "effort" if context.clock.repeatable and not context.clock.out_of_time else "time_limit"


def _cutoff_notes(posed: Posed) -> list[str]:
    if not (cutoffs := posed.problem.cutoffs):
        return []
    offered = (
        f"{counted(len(cutoffs), 'candidate threshold')} on {counted(len(set(cutoffs.columns)), 'column')}"
    )
    return [f"The cut-offs were chosen among {offered}, and any bound is over these."]


def _requirement_notes(rule: Rule) -> list[str]:
    notes, bounds = [], rule.spec.bounds
    weighed = {name for member in rule.members for name in member.weights}
    used = NameIndex(
        {name for f in rule.dataset.encoding.features if f.name in weighed for name in f.columns}
    )
    for column in dict.fromkeys(bound.groups for bound in bounds if bound.groups and used.find(bound.groups)):
        notes.append(
            f"The rule itself uses {quoted(column)}, which a requirement groups the rows by. "
            f"To forbid that, write `ignore {column_name(column)}`."
        )
    if any(not bound.confidence and bound.metric != "errors" for bound in bounds):
        notes.append(
            "A plain `require` holds on the training rows, and often not on new ones. "
            "To have it hold there, add `with confidence 95%`."
        )
    if any(bound.is_gap and len(rule.dataset.rows.subsets(bound)) > MOST_PAIRED_GROUPS for bound in bounds):
        notes.append(
            f"With more than {MOST_PAIRED_GROUPS} groups, each is held within half of the gap of the overall rate. "
            "That is stricter than asked, so no bound is proven."
        )
    return notes


def _too_many_weights(rule: Rule) -> list[str]:
    dataset = rule.dataset
    weights = rule_size(
        own for own, asked in zip(rule.asked_members, rule.spec.members, strict=True) if not asked.fixed
    )
    rows = len(dataset.y) if dataset.weights is None else np.count_nonzero(dataset.weights)
    if rows >= FEWEST_ROWS_PER_WEIGHT * weights or _is_truth_table(dataset):
        return []
    more = "a larger " if rule.spec.regularize or rule.spec.predicts_risk else ""
    return [
        f"the rule has {weights:,} weights for {rows:,} rows, so its training figures are likely to flatter it; "
        f"go by held-out ones (--cv 5), and try fewer members, fewer features or {more}`regularize`"
    ]


def _is_truth_table(dataset: Dataset) -> bool:
    """Whether the rows show every combination of categories and two-valued columns, so that none can be new."""
    cases = prod(len(column.categories) or 2 for column in dataset.encoding.columns)
    if cases > len(dataset.x) or any(len(np.unique(feature)) > 2 for feature in dataset.x.T):
        return False
    return len(np.unique(dataset.x, axis=0)) >= cases


def _nearly_constant(rule: Rule) -> list[str]:
    if rule.scored.logic.classes > 2:
        names, never = rule.dataset.rows.classes, np.setdiff1d(rule.dataset.y, rule.decisions)
        advice = "try more members, `maximize auc`, or a floor on that class's recall"
        return (
            [f"no row is called {listed([quoted(names[k]) for k in never], 'or')}; {advice}"]
            if len(never)
            else []
        )
    counts: Metrics = rule.metrics
    rarer_answer = min(counts.tp + counts.fp, counts.tn + counts.fn)
    if rarer_answer >= NEARLY_CONSTANT * min(counts.tp + counts.fn, counts.tn + counts.fp):
        return []
    extent = (
        f"nearly constant: all rows but {rarer_answer:,} get" if rarer_answer else "constant: all rows get"
    )
    return [
        f"the rule is {extent} the same answer; for a rare class, try `maximize auc` or `require recall >= 0.8`"
    ]
