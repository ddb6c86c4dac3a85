"""Which features each member may use, in which form, and what the spec requires of their weights."""

from dataclasses import replace

import numpy as np

from committee_dsl.common.arrays import Bools, Ints
from committee_dsl.common.words import quoted
from committee_dsl.encoding.dataset import Dataset
from committee_dsl.fit.classes import is_step
from committee_dsl.problem.domains import Domain, Fixed, OneCondition, WholeNumbers
from committee_dsl.problem.restrictions import Budget, Restrictions, Signs
from committee_dsl.rule.typical import is_condition
from committee_dsl.spec import Spec
from committee_dsl.spec.diagnostics import Diagnostic, SpecError
from committee_dsl.spec.requirements import FeatureBudget, Monotone, SignRule, WholeWeights


def restrictions_of(spec: Spec, dataset: Dataset, counts_rows: bool) -> Restrictions:
    """On the dataset's own features, whatever the form that they will take."""
    features = dataset.encoding.features
    private = {feature.name: index for index, feature in enumerate(features) if feature.fixes_member}
    fixed = {k: private[member.name] for k, member in enumerate(spec.members) if member.fixed}
    up = _open_features(spec, dataset, fixed)
    down = up.copy()
    down[list(fixed)] = False
    steps = np.array([is_step(feature) for feature in features], dtype=bool)
    up[:, steps], down[:, steps] = False, True
    rising, falling = np.ones((2, len(features)), dtype=bool)
    budgets: list[Budget] = []
    weights = Domain()
    for requirement in spec.requirements:
        match requirement:
            case SignRule(members=members, feature=feature, sign=sign):
                (down if sign > 0 else up)[np.ix_(members, dataset.ordered_features_of(feature))] = False
            case Monotone(column=column, sign=sign):
                directions = dataset.directions(column)
                rising &= np.array([direction in (0, sign) for direction in directions], dtype=bool)
                falling &= np.array([direction in (0, -sign) for direction in directions], dtype=bool)
            case FeatureBudget(members=members, limit=limit, unit=unit):
                spenders: list[tuple[int, ...]] = [(k,) for k in members] or [tuple(range(len(spec.members)))]
                budgets += [Budget(among, limit, unit == "terms") for among in spenders]
            case WholeWeights(low=low, high=high):
                weights = WholeNumbers(low, high)
    columns = {
        name: at for at, name in enumerate(sorted({c for feature in features for c in feature.columns}))
    }
    sources = np.zeros((len(features), len(columns)), dtype=bool)
    for row, own in zip(sources, features, strict=True):
        row[[columns[name] for name in own.columns]] = True
    is_plain = weights.continuous and counts_rows and not spec.schema.cutoffs
    # Beside members of real weights, one that a budget leaves a single column stays real, so the prover takes it.
    are_conditions = (
        is_plain
        and not steps.any()
        and all(
            member.fixed or member.is_condition or _tests_one(k, budgets, sources[up[k] | down[k]])
            for k, member in enumerate(spec.members)
        )
    )
    domains: list[Domain] = []
    for k, member in enumerate(spec.members):
        if member.is_condition or (are_conditions and not member.fixed):
            domains.append(OneCondition())
            budgets.append(Budget((k,), 1, of_terms=True))
        else:
            domains.append(Fixed(fixed[k]) if member.fixed else weights)
    if is_plain and not (spec.objective.size == "terms" or any(budget.of_terms for budget in budgets)):
        redundant = _redundant_indicators(dataset, up & down & rising & falling)
        up, down = up & ~redundant, down & ~redundant
    monotone = None if (rising & falling).all() else Signs(rising, falling)
    return Restrictions(
        Signs(up, down), sources, tuple(domains), tuple(budgets), monotone, None, float(steps.any())
    )


def _tests_one(member: int, budgets: list[Budget], sources: Bools) -> bool:
    """Whether a budget leaves the member one feature at most, which makes it a condition."""
    one_each = (sources.sum(axis=0) <= 1).all()
    return any(b.limit == 1 and member in b.members and (b.of_terms or one_each) for b in budgets)


def forms_of(spec: Spec, dataset: Dataset, restrictions: Restrictions) -> tuple[Bools, Bools, Bools]:
    """Members by features: which enter as they are, which by rank, for a condition, and which through cut-offs."""
    features, allowed = dataset.encoding.features, restrictions.allowed
    numeric = np.array([not is_condition(feature.formula) for feature in features], dtype=bool)
    cut, slope = np.zeros_like(numeric), np.ones_like(numeric)
    for rule in sorted(spec.schema.cutoffs, key=lambda rule: bool(rule.columns)):
        named = np.full_like(numeric, not rule.columns)
        for mention in rule.columns:
            own = dataset.ordered_features_of(mention)
            if own and not numeric[own].any():
                message = f"{quoted(mention.text)} holds categories, which need no cut-off; remove it here"
                raise SpecError([Diagnostic(message, mention.span)])
            named[own] = True
        cut[named & numeric], slope[named & numeric] = True, rule.allows_slope
    is_one = np.isin(range(len(allowed)), restrictions.conditions)[:, None]
    return allowed & ~is_one & slope, allowed & is_one, allowed & ~is_one & cut


def in_forms(restrictions: Restrictions, features: Ints, allowed: Bools, cutoffs: int) -> Restrictions:
    """For the problem's features, each a form of one of the dataset's. The last `cutoffs` are cut-offs."""
    own = restrictions.on_features(features)
    negatable = np.arange(len(features)) >= len(features) - cutoffs
    own = replace(own, negatable=negatable if cutoffs else None)
    low, high = own.ends(1)
    return replace(
        own, signs=Signs(own.signs.up & allowed & (high > 0), own.signs.down & allowed & (low < 0))
    )


def _open_features(spec: Spec, dataset: Dataset, fixed: dict[int, int]) -> Bools:
    features = dataset.encoding.features
    allowed = np.zeros((len(spec.members), len(features)), dtype=bool)
    for k, member in enumerate(spec.members):
        closed = () if member.is_condition else dataset.conditions_only
        if member.fixed:
            allowed[k, fixed[k]] = True
        elif member.uses:
            allowed[
                k, [index for mention in member.uses for index in dataset.features_of(mention, closed)]
            ] = True
        else:
            allowed[k] = [not (feature.fixes_member or feature.name in closed) for feature in features]
    return allowed


def _redundant_indicators(dataset: Dataset, unrestricted: Bools) -> Bools:
    """The indicators of a text column sum to 1, so the bias can stand for the commonest. Rules read better so."""
    groups: dict[str, list[int]] = {}
    for index, feature in sorted(enumerate(dataset.encoding.features), key=lambda pair: pair[1].name):
        if feature.indicator:
            groups.setdefault(feature.group, []).append(index)
    redundant = np.zeros_like(unrestricted)
    for group in groups.values():
        indicators = dataset.x[:, group]
        if (indicators.sum(axis=1) == 1).all():
            redundant[:, group[indicators.sum(axis=0).argmax()]] = unrestricted[:, group].all(axis=1)
    return redundant
