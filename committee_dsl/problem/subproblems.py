"""Small problems within a large one, on which the ordinary moves of the search can work."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from committee_dsl.common.arrays import Bools, Floats, Ints
from committee_dsl.problem.costs import Costs
from committee_dsl.problem.domains import Fixed
from committee_dsl.problem.problem import Candidate, Problem
from committee_dsl.problem.restrictions import Signs
from committee_dsl.problem.rows import distinct_rows


@dataclass(frozen=True, eq=False)
class Subproblem:
    problem: Problem
    start: Candidate  # the committee that it was made from, in its own features
    _whole: Candidate
    _features: Ints
    _held: Sequence[int]
    _places: Ints | None = None  # of those features in the subproblem, unless they are its first

    def lifted(self, candidate: Candidate) -> Candidate:
        """A committee of the subproblem as one of the whole problem, with the same votes."""
        planes = np.zeros_like(self._whole.planes, dtype=float)
        places = range(len(self._features)) if self._places is None else self._places
        planes[:, [*self._features, -1]] = candidate.planes[:, [*places, -1]]
        planes[list(self._held)] = self._whole.planes[list(self._held)]
        return Candidate(planes, candidate.choices or self._whole.choices)


def subproblem(
    problem: Problem, candidate: Candidate, support: Bools, held: Sequence[int] = ()
) -> Subproblem:
    """Only the weights in `support`, which must keep the budgets, may be nonzero, and `held` members stay as they are.

    Each held member becomes a fixed one, with its votes as its feature. Rows that are then equal are merged.
    """
    held = sorted({*held, *problem.fixed_planes})
    support = (support | ~problem.restrictions.are_terms) & ~np.isin(range(problem.members), held)[:, None]
    features = np.flatnonzero(support.any(axis=0))
    extra = np.arange(len(features), len(features) + len(held))
    domains = list(problem.restrictions.domains)
    open_weights = replace(problem.restrictions, signs=problem.signs(candidate.choices).within(support))
    own = replace(open_weights, domains=tuple(domains[k] for k in problem.fitted)).on_features(features)
    up, down = (np.pad(side, ((0, 0), (0, len(held)))) for side in own.signs)
    for member, feature in zip(held, extra, strict=True):
        domains[member], up[member, feature] = Fixed(int(feature)), True
    restrictions = replace(
        own,
        signs=Signs(up, down),
        sources=np.diag(np.pad(own.are_terms, (0, len(held)), constant_values=True)),
        domains=tuple(domains),
        budgets=(),
        monotone=None,
        negatable=None if own.negatable is None else np.pad(own.negatable, (0, len(held))),
    )
    votes = problem.votes(candidate)[held].T if held else problem.x[:, :0]
    x: Floats = np.hstack([problem.values(features), votes], dtype=float)
    first, merged_into = distinct_rows(x)

    def merged(table: np.ndarray) -> np.ndarray:
        return np.array([np.bincount(merged_into, line) for line in table])

    small = Problem(
        # Choices that a monotone rule has a say in must stay as the signs assume them.
        problem.logic.resolved(candidate.choices) if problem.restrictions.monotone else problem.logic,
        x[first],
        merged(problem.class_weights),
        np.pad(problem.centre[features], (0, len(held))),
        np.pad(problem.scale[features], (0, len(held)), constant_values=1),
        problem.loss,
        Costs(merged(problem.costs.table), problem.costs.grid),
        restrictions,
        tuple(replace(limit, costs=Costs(merged(limit.costs.table))) for limit in problem.limits),
        problem.learns_logic and not problem.restrictions.monotone,
    )
    planes = np.zeros(small.free.shape)
    planes[:, [*range(len(features)), -1]] = candidate.planes[:, [*features, -1]]
    start = Candidate(small.with_fixed(planes), candidate.choices[: small.logic.choices])
    return Subproblem(small, start, candidate, features, held)


def holding_conditions(problem: Problem, candidate: Candidate) -> Subproblem:
    """Each condition becomes a fixed member. The others keep their features, cut-offs and what the budgets leave.

    The features are the others' stored ones, the conditions' votes, and then the cut-offs.
    """
    restrictions, held, stored = problem.restrictions, problem.restrictions.conditions, problem.x.shape[1]
    is_other = ~np.isin(range(problem.members), held)
    signs = problem.signs(candidate.choices).within(is_other[:, None])
    used = np.asarray(restrictions.allowed[is_other, :stored].any(axis=0))
    used[problem.cutoffs.columns_read] = True
    columns = np.flatnonzero(used)
    features = np.concatenate([columns, stored + np.arange(len(problem.cutoffs))])
    extra, tested = len(columns) + np.arange(len(held)), candidate.planes[held, :-1] != 0

    def widened(values: np.ndarray, for_votes: object, axis: int = 0) -> np.ndarray:
        own = values.take(features, axis)
        return np.ascontiguousarray(np.insert(own, [len(columns)] * len(held), for_votes, axis))  # type: ignore[call-overload]

    up, down = (widened(side, False, 1) for side in signs)
    domains = list(restrictions.domains)
    for member, feature in restrictions.fixed.items():
        domains[member] = Fixed(int(columns.searchsorted(feature)))
    for member, feature in zip(held, extra.tolist(), strict=True):
        domains[member], up[member, feature] = Fixed(feature), True
    # A fixed member counts as a term, which a constant condition does not.
    constant = {member for member, own in zip(held, tested, strict=True) if not own.any()}
    budgets = tuple(
        replace(budget, limit=budget.limit + budget.of_terms * len(constant & {*budget.members}))
        for budget in restrictions.budgets
        if {*budget.members} - {*held}
    )
    small = replace(
        problem,
        logic=problem.logic.resolved(candidate.choices) if restrictions.monotone else problem.logic,
        learns_logic=problem.learns_logic and not restrictions.monotone,
        x=np.ascontiguousarray(np.hstack([problem.x[:, columns], problem.votes(candidate)[held].T])),
        centre=widened(problem.centre, 0),
        scale=widened(problem.scale, 1),
        cutoffs=problem.cutoffs.among(columns),
        restrictions=replace(
            restrictions,
            signs=Signs(up, down),
            sources=widened(restrictions.sources, tested @ restrictions.sources),
            domains=tuple(domains),
            budgets=budgets,
            monotone=None,
            negatable=None if restrictions.negatable is None else widened(restrictions.negatable, False),
            linear=tuple(replace(own, factors=widened(own.factors, 0)) for own in restrictions.linear),
        ),
    )
    places = np.delete(np.arange(len(small.centre)), extra)
    planes = np.zeros(small.free.shape)
    planes[:, [*places, -1]] = candidate.planes[:, [*features, -1]]
    start = Candidate(small.with_fixed(planes), candidate.choices[: small.logic.choices])
    return Subproblem(small, start, candidate, features, [*held, *restrictions.fixed], places)
