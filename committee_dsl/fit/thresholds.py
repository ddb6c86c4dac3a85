"""Writes out the conditions that a committee has chosen, as features with round thresholds, and reads them back."""

import re
from dataclasses import replace
from math import floor

import numpy as np

from committee_dsl.common.arrays import Floats
from committee_dsl.common.words import exact
from committee_dsl.encoding.dataset import Dataset
from committee_dsl.fit.posing import Posed
from committee_dsl.problem.cutoffs import NO_CUTOFFS, roundest
from committee_dsl.problem.domains import Domain, Fixed, WholeNumbers
from committee_dsl.problem.problem import Candidate
from committee_dsl.problem.restrictions import Signs
from committee_dsl.problem.rows import robust_scaling
from committee_dsl.rule.typical import is_condition
from committee_dsl.terms.encoding import Encoding, Feature
from committee_dsl.terms.formulas import Number, Operation

# One of the dataset's features, and if it is compared, how and with what.
Term = tuple[int, str, float]


def written_out(posed: Posed, candidate: Candidate) -> tuple[Posed, Candidate]:
    """The same committee, in a problem with no ranks or cut-offs: each term that it uses is a stored feature."""
    problem = posed.problem
    if not (problem.cutoffs or posed.ranked):
        return posed, candidate
    planes = problem.in_data_units(candidate.planes)
    domains, terms = list(problem.restrictions.domains), dict[Term, tuple[int, Floats]]()

    for member, plane in enumerate(planes):
        for j in map(int, np.flatnonzero(plane[:-1])):
            term, weight, plane[-1] = _term(posed, member, j, plane[j], plane[-1])
            if weight:
                terms.setdefault(term, (j, np.zeros(problem.members)))[1][member] += weight
        if member in problem.restrictions.conditions:
            domains[member] = WholeNumbers(-1, 1) if posed.spec.members[member].is_condition else Domain()
    terms = dict(sorted(terms.items()))
    origins = np.array([origin for origin, _ in terms.values()], dtype=int)
    weights = np.array([own for _, own in terms.values()]).reshape(-1, problem.members).T
    dataset, features = _with_terms(posed.dataset, list(terms))
    x = np.zeros((len(problem.x), len(terms)))
    for at, ((_, relation, threshold), origin) in enumerate(zip(terms, origins, strict=True)):
        values = _values(posed, origin)
        x[:, at] = (values >= threshold) == (relation == ">=") if relation else values
    centre, scale = robust_scaling(x)
    whole = (weights[[domain.integral for domain in domains]] != 0).any(axis=0)
    is_test = np.array([bool(relation) for _, relation, _ in terms], dtype=bool)
    for member in problem.restrictions.fixed:
        domains[member] = Fixed(int(weights[member].argmax()))
    # Every weight keeps its sign from here on, and an unused one stays zero.
    restrictions = replace(
        problem.restrictions.on_features(origins),
        signs=Signs(weights > 0, weights < 0),
        domains=tuple(domains),
        budgets=(),
        monotone=problem.restrictions.monotone and Signs(*np.ones((2, len(terms)), dtype=bool)),
        negatable=None,
    )
    stored = replace(
        problem,
        x=x,
        centre=np.where(is_test, 0, np.where(whole, centre.round(), centre)),
        scale=np.where(whole, 1, scale),
        restrictions=restrictions,
        cutoffs=NO_CUTOFFS,
    )
    planes = stored.standardised(np.column_stack([weights, planes[:, -1]]))
    return Posed(
        posed.spec, dataset, stored, np.array(features, dtype=int), {}, tuple(problem.restrictions.conditions)
    ), Candidate(planes, candidate.choices)


def _values(posed: Posed, feature: int) -> Floats:
    """On the problem's rows, the values that a feature is made from."""
    problem, cut = posed.problem, feature - posed.problem.x.shape[1]
    stored = problem.x[:, problem.cutoffs.columns[cut] if cut >= 0 else feature]
    return posed.ranked[feature][stored.astype(np.intp)] if feature in posed.ranked else stored


def _term(posed: Posed, member: int, feature: int, weight: float, bias: float) -> tuple[Term, float, float]:
    """The term for one weight, with the weight and the bias that it takes."""
    problem, source = posed.problem, int(posed.features[feature])
    if feature in posed.ranked:
        values, rises = posed.ranked[feature], weight > 0
        first = floor(-bias) + 1 if rises else int(np.ceil(bias))  # the first rank above the threshold
        if not 0 < first < len(values):
            return (source, "", 0.0), 0, float((first <= 0) == rises)
        if not posed.spec.members[member].is_condition:
            return (source, "", 0.0), weight, -weight * (values[first - 1] / 2 + values[first] / 2)
        if is_condition(posed.dataset.encoding.features[source].formula):
            return (source, "", 0.0), weight, float(not rises)
        return (source, ">=" if rises else "<", roundest(values[first - 1], values[first])), 1, 0
    if feature < problem.x.shape[1]:
        return (source, "", 0.0), weight, bias
    column, value = _values(posed, feature), problem.cutoffs.thresholds[feature - problem.x.shape[1]]
    threshold = roundest(column[column < value].max(), value)
    low, high = problem.restrictions.domains[member].ends(np.inf)
    if low <= weight <= high:
        return (source, ">=", threshold), weight, bias
    return (source, "<", threshold), -weight, bias + weight


def _with_terms(dataset: Dataset, terms: list[Term]) -> tuple[Dataset, list[int]]:
    """The dataset with each comparison as a feature beside its source, and where each term is in it."""
    listed = sorted(
        {*((source, "", 0.0) for source in range(dataset.x.shape[1])), *terms},
        key=lambda t: (t[0], bool(t[1]), t[2]),
    )
    features, x = [], dataset.x[:, [source for source, _, _ in listed]]
    for at, (source, relation, threshold) in enumerate(listed):
        feature = dataset.encoding.features[source]
        if relation:
            formula = Operation(">=" if relation == ">=" else "<", (feature.formula, Number(threshold)))
            feature = Feature(f"{feature.name}{relation}{exact(threshold)}", feature.group, formula)
            x[:, at] = (x[:, at] >= threshold) == (relation == ">=")
        features.append(feature)
    encoding = replace(dataset.encoding, features=tuple(features))
    return replace(dataset, x=x, encoding=encoding), [listed.index(term) for term in terms]


def read_back(
    posed: Posed, member: int, name: str, weight: float, bias: float
) -> tuple[int, float, float] | None:
    """The problem's feature for a saved weight, with the weight and the bias that it takes. None if there is none.

    A card's threshold that is not on offer moves to the nearest that is.
    """
    problem, names = posed.problem, [feature.name for feature in posed.dataset.encoding.features]
    test = None if name in names else re.fullmatch(r"(.+?)(>=|<)(-?[\d.]+(?:e[-+]\d+)?)", name)
    source = test[1] if test else name
    is_source = np.array([names[index] == source for index in posed.features], dtype=bool)
    forms = np.flatnonzero(is_source & problem.free[member, :-1])
    if test and test[2] == "<":
        weight, bias = -weight, bias + weight
    for feature in map(int, forms):
        if feature in posed.ranked:
            values = posed.ranked[feature]
            votes = weight * (values >= float(test[3]) if test else values) + bias > 0
            return (feature, 1, 1 - (~votes).sum()) if votes[-1] else (feature, -1, votes.sum())
        if not test and feature < problem.x.shape[1]:
            return feature, weight, bias
    cuts = np.array([feature for feature in forms if feature >= problem.x.shape[1]], dtype=int)
    if not (test and len(cuts)):
        return None
    place = int(np.searchsorted(problem.cutoffs.thresholds[cuts - problem.x.shape[1]], float(test[3])))
    return int(cuts[min(place, len(cuts) - 1)]), weight, bias


def with_features_of(fitted: Encoding, other: Dataset) -> Dataset:
    """Rows under the training encoding, with the conditions that a fit has added to it."""
    place = {feature.formula: at for at, feature in enumerate(other.encoding.features)}
    terms = [
        (place[formula.operands[0]], formula.operator, formula.operands[1].value)
        for feature in fitted.features
        if feature not in other.encoding.features
        and isinstance(formula := feature.formula, Operation)
        and isinstance(formula.operands[1], Number)
    ]
    return _with_terms(other, list(terms))[0]
