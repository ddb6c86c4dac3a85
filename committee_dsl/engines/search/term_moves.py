"""The search's moves where terms are chosen by likelihood: for risk, for cards, and for very wide tables."""

from dataclasses import replace
from typing import cast

import numpy as np

from committee_dsl.engines.search.choices import random_choices, with_flipped_choice
from committee_dsl.engines.search.context import Individual, SearchContext
from committee_dsl.engines.search.moves import CountMoves, weight_moves_for
from committee_dsl.engines.search.stepwise import Stepwise, in_whole_points
from committee_dsl.engines.search.terms import BIAS, Regression, TermData, Terms
from committee_dsl.problem.losses import LogLoss, priced_costs
from committee_dsl.problem.problem import Candidate
from committee_dsl.problem.subproblems import subproblem

ASCENT_STEPS = 9
# Of the logic's corners, in log-odds: while terms are added, swapped, and at the end.
SOFTNESS = 1.0, 0.35, 0.1


class RiskMoves(CountMoves):
    """Under the log loss."""

    def random_start(self) -> Individual:
        stepwise = self._stepwise(random_choices(self.problem, self.random))
        negatives, *others = self.problem.class_weights.sum(axis=1)
        odds = float(np.log(others[0] / negatives)) if len(others) == 1 else 0.0
        terms = stepwise.started(odds, self._between(0.2, 1))
        return self._completed(stepwise, terms, noise=0.0 if self.depth < 1.3 else self._between(0.05, 0.5))

    def mutate(self, parent: Individual) -> Individual:
        if parent.choices and self.random.random() < 0.3:
            parent = with_flipped_choice(self.context, parent, self.random)
        stepwise = self._stepwise(parent.choices, parent)
        return self._completed(
            stepwise, stepwise.thinned(self._terms_of(parent, stepwise)), self._between(0.1, 1)
        )

    def reheat(self, parent: Individual) -> Individual:
        stepwise = self._stepwise(parent.choices, parent)
        return self._completed(stepwise, self._terms_of(parent, stepwise), self._between(0.3, 2))

    def resume(self, individual: Individual) -> Individual:
        return self.reheat(individual)

    def _stepwise(self, choices: tuple[int, ...], parent: Individual | None = None) -> Stepwise:
        return Stepwise(self.context, self._regression(choices), self.random)

    def _regression(self, choices: tuple[int, ...], on_all_rows: bool = False) -> Regression:
        problem, loss = self.problem, cast(LogLoss, self.problem.loss)
        offset = 0.0 if problem.cut_directions(choices) is not None else loss.odds_at_cut(problem)
        classes, prices = problem.class_weights / loss.row_weight, loss.prices(problem)
        return Regression(self.context, choices, classes, loss.ridge, prices, offset, on_all_rows)

    def _terms_of(self, individual: Individual, stepwise: Stepwise) -> Terms:
        """Planes of whole numbers, or from a count of errors, first need a scale on which they are log-odds."""
        regression, planes = stepwise.regression, individual.planes.astype(float)
        terms = regression.terms_of(planes)
        if (
            self.problem.restrictions.integral.any()
            or not isinstance(self.problem.loss, LogLoss)
            or individual.energy == np.inf
        ):
            spreads = np.std(self.problem.scores(planes), axis=1)
            spreads = np.where(spreads > 0, spreads, np.abs(planes[:, -1]) + 1e-9)
            terms = replace(terms, weights=terms.weights * 1.5 / spreads[terms.members])
        return regression.fitted(terms)

    def _completed(self, stepwise: Stepwise, terms: Terms, noise: float) -> Individual:
        regression, is_committee = stepwise.regression, self.problem.members > 1
        beyond = int(self.random.integers(2, 5 + 4 * is_committee))
        terms = stepwise.grown(stepwise.with_free_terms(terms), beyond, noise)
        if is_committee:
            regression.softness = SOFTNESS[1]
            terms = regression.fitted(terms)
        terms = stepwise.swapped(stepwise.pruned(terms), int(5 * self.depth))
        terms = stepwise.pruned(stepwise.grown(terms))
        return self._finished_terms(regression, terms)

    def _finished_terms(self, regression: Regression, terms: Terms) -> Individual:
        if self.context.shared(TermData).sampled < len(self.problem.x):
            regression = self._regression(regression.choices, on_all_rows=True)
        regression.softness = SOFTNESS[2]
        terms = regression.fitted(terms, steps=20, tolerance=1e-4)
        candidates = (
            self._rounded(regression, terms)
            if self.problem.restrictions.integral.any()
            else [regression.candidate(terms)]
        )
        return min(map(self._judged, candidates), key=lambda individual: individual.energy)

    def _rounded(self, regression: Regression, terms: Terms) -> list[Candidate]:
        assert terms.derivatives
        problem, is_bias = self.problem, terms.features == BIAS
        spreads = np.append(problem.spreads, 1)[terms.features]
        weights, hessian = terms.weights / spreads, terms.derivatives.hessian * np.outer(spreads, spreads)
        if (directions := problem.cut_directions(regression.choices)) is not None:  # a common shift is free
            shift = hessian @ (directions[terms.members] * is_bias)
            hessian = hessian - np.outer(shift, shift) / max(
                shift @ (directions[terms.members] * is_bias), 1e-300
            )
        low, high = (
            np.where(is_bias, endless, (ends * side)[terms.members, terms.features])
            for ends, side, endless in zip(
                problem.restrictions.ends(0), regression.signs[::-1], (-np.inf, np.inf), strict=True
            )
        )
        room = np.where(weights > 0, high, -low)[~is_bias] / np.abs(weights[~is_bias]).clip(min=1e-300)
        fills = np.sort(room)[: 1 + len(room) // 3] if len(room) else np.ones(1)
        scales = self.random.choice(fills, 12) * self.random.uniform(0.6, 1.3, 12)
        self.context.add_work(1e-4 * len(weights) ** 1.5)
        points = in_whole_points(hessian, weights, low, high, scales)[:3]
        exact = (regression.candidate(replace(terms, weights=each * spreads)) for each in points)
        return [
            replace(candidate, planes=problem.with_fixed(candidate.planes.round())) for candidate in exact
        ]

    def _judged(self, candidate: Candidate) -> Individual:
        self.context.add_work(3e-4 + 2e-7 * len(self.problem.x))
        return self.context.judged(candidate, np.zeros(len(self.problem.limits)))


class CardMoves(RiskMoves):
    """Under any other loss. The likelihood proposes the terms, and that loss's own moves then fit their weights."""

    def _stepwise(self, choices: tuple[int, ...], parent: Individual | None = None) -> Stepwise:
        self._multipliers = parent.multipliers if parent else self._random_multipliers() / 4
        return super()._stepwise(choices)

    def _completed(self, stepwise: Stepwise, terms: Terms, noise: float) -> Individual:
        """The multipliers come first, since they say which terms are needed, such as one for a group."""
        ascent = self._ascent(self._multipliers)
        for done in range(ASCENT_STEPS if self.problem.limits else 0):
            if done % 3 == 0:
                terms = stepwise.pruned(stepwise.grown(terms, beyond=2))
            self._multipliers = ascent.update(self.problem.decide(stepwise.regression.candidate(terms)))
            stepwise = super()._stepwise(stepwise.regression.choices)
            terms = stepwise.regression.fitted(terms, steps=2, tolerance=0.3)
        return super()._completed(stepwise, terms, noise)

    def _regression(self, choices: tuple[int, ...], on_all_rows: bool = False) -> Regression:
        """Each row weighs what a mistake on it costs, with the limits folded in."""
        problem = self.problem
        table = priced_costs(problem, self._multipliers)
        worst = table.max(axis=0) + (table.min(axis=0).clip(min=0) if len(table) == 2 else 0)
        classes = worst - table + 1e-3 * problem.class_weights
        classes *= max(len(problem.x), min(problem.class_weights.sum(), 100 * len(problem.x))) / classes.sum()
        # Under a budget every term that helps is welcome. Without one, only a price keeps the rule short.
        budgeted = {k for budget in problem.restrictions.budgets if budget.of_terms for k in budget.members}
        features = problem.free.shape[1] - 1
        price = (
            1e-3
            if budgeted >= {*problem.fitted}
            else np.log(features + 1) * self._between(1 / self.depth**2, 1)
        )
        return Regression(self.context, choices, classes, self._between(0.1, 2), np.full(features, price))

    def _finished_terms(self, regression: Regression, terms: Terms) -> Individual:
        if self.depth > 2 and self.random.random() < 0.4:
            terms = self._with_a_blind_swap(regression, terms)
        small = subproblem(self.problem, regression.candidate(terms), regression.support(terms))
        context = SearchContext(small.problem, self.context.stop)
        moves = weight_moves_for(self.problem)(context, self.random, min(self.depth, 3))
        start = context.individual(small.start, self._multipliers)
        found = [moves.resume(start), *([moves.random_start()] if self.random.random() < 0.3 else [])]
        best = min(found, key=lambda individual: individual.energy)
        self.context.add_work(context.take_work() + 1e-3 + 2e-8 * len(self.problem.x) * len(terms.weights))
        return replace(self._judged(small.lifted(best.candidate)), multipliers=self._multipliers)

    def _with_a_blind_swap(self, regression: Regression, terms: Terms) -> Terms:
        """The likelihood can be wrong about a count of errors, so now and then a term is drawn at random."""
        open_terms = np.argwhere((regression.signs.up | regression.signs.down) & ~regression.support(terms))
        if not len(open_terms):
            return terms
        member, feature = open_terms[self.random.integers(len(open_terms))]
        weight = 0.1 if regression.signs.up[member, feature] else -0.1
        chosen = self.random.permutation(np.flatnonzero(terms.features != BIAS))
        for dropped in range(len(chosen) + 1):
            trial = terms.only(~np.isin(range(len(terms.weights)), chosen[:dropped]))
            trial = trial.with_more(np.array([member]), np.array([feature]), np.array([weight]))
            if not self.problem.restrictions.overspent(regression.support(trial)):
                return trial
        return terms
