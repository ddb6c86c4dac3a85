"""From a candidate to the rule that is printed and saved, with every figure recounted from that rule."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import cached_property

import numpy as np

from committee_dsl.assess.monitoring import with_summary
from committee_dsl.common.arrays import Classes, Floats
from committee_dsl.encoding.dataset import Dataset
from committee_dsl.figures.judging import objective_value, rows_metrics
from committee_dsl.figures.metrics import Metrics
from committee_dsl.figures.training import Check, Training
from committee_dsl.fit.checks import check_requirements
from committee_dsl.fit.classes import classes_by_cut, is_one_score, one_member_for_each_cut, without_steps
from committee_dsl.fit.cuts import Cuts, ScoredRule, agreeing_with_leaves, scoring_of
from committee_dsl.fit.levels import best_cuts, risk_by_leaf, risk_by_score
from committee_dsl.fit.posing import Posed, loss_of
from committee_dsl.fit.rounding import rounded
from committee_dsl.fit.thresholds import written_out
from committee_dsl.logic.circuit import Logic
from committee_dsl.problem.calibration import calibrate, log_loss
from committee_dsl.problem.losses import Hinge, LogLoss
from committee_dsl.problem.problem import Candidate, Problem
from committee_dsl.rule.model import Member, Model, score
from committee_dsl.rule.scoring import JUST_ABOVE, ClassRisk, Risk, Scoring
from committee_dsl.rule.typical import typical_values
from committee_dsl.spec import Spec
from committee_dsl.spec.requirements import MetricBound, WholeWeights
from committee_dsl.terms.formulas import Column


@dataclass(frozen=True, eq=False)
class Rule:
    """A rule on the training rows. Every figure is worked out from its saved weights."""

    scored: ScoredRule
    spec: Spec
    dataset: Dataset  # with the conditions that the fit chose among its features
    regularised_loss: float | None = None
    promised: Mapping[str, Check] = field(default_factory=dict)  # requirements judged on rows set apart
    class_risk: ClassRisk | None = None

    @property
    def members(self) -> tuple[Member, ...]:
        return self.scored.members

    @property
    def asked_members(self) -> tuple[Member, ...]:
        """One for each of the spec's. The cuts of an ordered score are saved as members, and count as one."""
        return self.members[: len(self.spec.members)]

    @cached_property
    def totals(self) -> Floats:
        return score(
            self.members, [feature.name for feature in self.dataset.encoding.features], self.dataset.x
        )

    @cached_property
    def decisions(self) -> Classes:
        return self.scored.logic.decide(self.totals > 0)

    @cached_property
    def scores(self) -> Floats:
        return self.scored.scoring.scores(self.scored.logic, self.totals)

    @cached_property
    def metrics(self) -> Metrics:
        return rows_metrics(replace(self.dataset.rows, weights=None), self.decisions)

    @cached_property
    def weighted_metrics(self) -> Metrics | None:
        return None if self.dataset.weights is None else rows_metrics(self.dataset.rows, self.decisions)

    @cached_property
    def cost(self) -> float:
        """Under the objective."""
        return objective_value(self.spec.objective, self.dataset.rows, self.decisions)

    @property
    def loss(self) -> float:
        if risk := self.scored.risk:
            return log_loss(risk.slope * self.scores + risk.intercept, self.dataset.rows.class_weights)
        if (levels := self.class_risk) and levels.intercepts:
            odds = levels.slope * self.totals[0][:, None] + levels.intercepts
            return log_loss(odds.ravel(), classes_by_cut(self.dataset.rows.class_weights))
        return self.cost if self.regularised_loss is None else self.regularised_loss

    @cached_property
    def checks(self) -> tuple[Check, ...]:
        logic = self.spec.logic if is_one_score(self.spec, self.dataset.rows) else self.scored.logic
        checks = check_requirements(self.spec, self.dataset, self.asked_members, logic, self.decisions)
        return tuple(self.promised.get(check.requirement, check) for check in checks)

    @property
    def holds(self) -> bool:
        return all(check.holds for check in self.checks)

    @property
    def cut_can_move(self) -> bool:
        """A count or a leaf that the spec states stays as it is."""
        scoring = self.scored.scoring
        return (
            self.scored.logic.classes == 2
            and scoring.can_move(self.scored.logic)
            and (scoring.kind == "margin" or bool(self.spec.logic.choices))
        )

    def with_cut(self, cut: float) -> "Rule":
        return replace(self, scored=self.scored.with_cut(cut))

    def with_best_cut(self, bounds: Sequence[MetricBound]) -> "Rule":
        """Or with the one that comes nearest, if none meets the bounds."""
        if not self.cut_can_move:
            return self
        cuts = Cuts(self.scored, self.totals)
        return self.with_cut(
            cuts.rounded(cuts.best(*cuts.assess(self.spec.objective, bounds, self.dataset.rows)))
        )

    def calibrated(self, ridge: float, row_weight: float) -> "Rule":
        """With a risk. `ridge` is on the slope."""
        scoring, logic = self.scored.scoring, self.scored.logic
        if scoring.kind == "leaf":  # its scores are log-odds already
            return replace(self, scored=replace(self.scored, risk=Risk(1.0, 0.0)))
        scores = scoring.unforced(logic, self.totals)
        slope, intercept, forced = calibrate(scores, self.dataset.rows.class_weights, ridge, row_weight)
        if scoring.kind == "margin" and not all(scoring.scales):
            slope = slope or (
                1.0 if np.isinf(scores).all() or not np.ptp(scores[np.isfinite(scores)]) else 0.0
            )
            low, high = ((odds - intercept) / (slope or np.inf) for odds in forced)
            scoring = replace(scoring, forced=(min(round(low, 3), 0.0), max(round(high, 3), JUST_ABOVE)))
        risk = Risk(float(f"{slope:.6g}"), float(f"{intercept:.8g}"))
        return replace(self, scored=replace(self.scored, scoring=scoring, risk=risk))


def finish(posed: Posed, candidate: Candidate, *, as_it_is: bool = False) -> Rule:
    """`as_it_is` leaves the weights unrounded, since rounding could break a constraint of the user's own."""
    posed, candidate = written_out(posed, candidate)
    spec, votes_only = posed.spec, {*posed.conditions, *posed.problem.fixed_planes}
    problem, dataset = posed.problem, posed.dataset
    planes = problem.in_data_units(candidate.planes) if as_it_is else rounded(problem, candidate)
    logic = problem.logic.resolved(candidate.choices)
    if (
        problem.learns_logic
        and logic.classes == 2
        and not as_it_is
        and not (spec.predicts_risk and len(votes_only) == problem.members)
    ):
        planes, logic = _with_shortest_logic(problem, planes, candidate.choices)
    names = [feature.name for feature in dataset.encoding.features]
    members = tuple(
        Member(
            asked.name,
            {names[posed.features[j]]: float(plane[j]) for j in _in_table_order(posed, plane)},
            float(plane[-1]),
        )
        for asked, plane in zip(spec.members, planes, strict=True)
    )
    if len(dataset.rows.classes) > 2:
        return _of_several(posed, members, logic, Candidate(problem.standardised(planes), candidate.choices))
    totals, whole = (
        score(members, names, dataset.x),
        any(isinstance(r, WholeWeights) for r in spec.requirements),
    )
    scoring = scoring_of(
        logic, totals, dataset.rows, votes_only, common_scale=not problem.loss.counts_rows, whole=whole
    )
    if not (spec.predicts_risk and spec.logic.choices):
        scoring = agreeing_with_leaves(scoring, logic)
    rule = Rule(ScoredRule(members, logic, scoring), spec, dataset)
    if problem.loss.counts_rows and not spec.predicts_risk:
        return rule
    problem, candidate = replace(problem, logic=logic), Candidate(problem.standardised(planes))
    if not spec.predicts_risk:
        return replace(rule, regularised_loss=problem.loss.value(problem, candidate))
    loss = loss_of(spec, dataset)
    assert isinstance(loss, LogLoss)
    ridge = loss.ridge_on_slope(problem, candidate) if scoring.kind == "margin" else loss.row_weight
    if scoring.kind == "margin":  # the scales of a fit that counted rows are no part of the planes
        ridge /= float(np.mean([scale**2 for scale in scoring.scales if scale] or [1]))
    return rule.with_best_cut(spec.bounds).calibrated(ridge, loss.row_weight)


def _of_several(posed: Posed, members: tuple[Member, ...], logic: Logic, candidate: Candidate) -> Rule:
    spec, problem, rows = posed.spec, posed.problem, posed.dataset.rows
    if is_one_score(spec, rows):
        members, logic = one_member_for_each_cut(members[0], posed.dataset)
    hinge = problem.loss.value(problem, candidate) if isinstance(problem.loss, Hinge) else None
    rule = Rule(ScoredRule(members, logic, Scoring("leaf")), spec, without_steps(posed.dataset), hinge)
    if not spec.predicts_risk:
        return rule
    if not is_one_score(spec, rows):
        return replace(rule, class_risk=risk_by_leaf(logic, rule.totals, rows))
    loss, whole = loss_of(spec, posed.dataset), bool(problem.restrictions.integral[0])
    assert isinstance(loss, LogLoss)
    ridge = loss.ridge_on_slope(problem, candidate)
    slope = calibrate(rule.totals.T.ravel(), classes_by_cut(rows.class_weights), ridge, loss.row_weight).slope
    cuts = best_cuts(rule.totals[0], spec.objective, spec.bounds, rows, whole=whole)
    moved = tuple(
        replace(member, bias=float(Decimal(repr(members[0].bias)) - Decimal(repr(float(cut)))))
        for member, cut in zip(members, cuts, strict=True)
    )
    placed = replace(rule, scored=replace(rule.scored, members=moved))
    rule = min(placed, rule, key=lambda each: (not each.holds, each.cost))
    return replace(rule, class_risk=risk_by_score(rule.totals[0], slope, rows))


def committee_of(rule: Rule, training: Training) -> Model:
    dataset, scored = rule.dataset, rule.scored
    encoding = dataset.encoding.restricted(name for member in rule.members for name in member.weights)
    x = dataset.x[:, [f in encoding.features for f in dataset.encoding.features]]
    model = Model(
        rule.members,
        scored.logic,
        dataset.labels,
        encoding,
        rule.spec.text,
        training,
        typical_values(encoding, x),
        criteria=rule.spec.criteria,
        scoring=scored.scoring if scored.logic.classes == 2 else None,
        class_risk=rule.class_risk,
        risk=scored.risk,
        descriptions=dataset.descriptions,
        immutable=dataset.immutable,
    )
    if dataset.table is None:
        return model
    as_read = {
        feature.name: values
        for feature, values in zip(encoding.features, x.T, strict=True)
        if feature.formula == Column(feature.name) and feature.name not in dataset.filled
    }
    return with_summary(model, dataset.table, rule.totals, as_read if len(x) == len(dataset.table) else {})


def _in_table_order(posed: Posed, plane: Floats) -> list[int]:
    return [int(j) for j in np.argsort(posed.features) if plane[j]]


def _with_shortest_logic(problem: Problem, planes: Floats, table: tuple[int, ...]) -> tuple[Floats, Logic]:
    """A pattern that no row shows may go either way, unless a monotone rule has a say in it."""
    from committee_dsl.logic.shortest import shortest_logic

    restrictions = problem.restrictions
    votes = problem.votes(Candidate(problem.standardised(planes)))
    shown = np.bincount((1 << np.arange(problem.members)) @ votes, minlength=len(table)) > 0
    known = [
        bool(decision) if seen or restrictions.monotone else None
        for decision, seen in zip(table, shown, strict=True)
    ]
    logic, flipped = shortest_logic(known, problem.members, restrictions.reversible.tolist())
    return np.where(np.array(flipped)[:, None], 0.0 - planes, planes), logic
