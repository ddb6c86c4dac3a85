"""Checks the `maximize` or `minimize` statement."""

from decimal import Decimal

from committee_dsl.language.findings import Findings, did_you_mean, quoted
from committee_dsl.language.limits import MAX_COST, MIN_COST
from committee_dsl.language.syntax import Goal, Setting
from committee_dsl.spec import Objective

_DIRECTIONS = {"accuracy": "maximize", "auc": "maximize", "cost": "minimize"}
_COST_EXAMPLE = "`minimize cost(fp = 1, fn = 5)`"


def check_objective(goal: Goal | None, findings: Findings) -> Objective:
    if goal is None:
        return Objective()
    measure = goal.measure.text.casefold()
    if measure not in _DIRECTIONS:
        advice = did_you_mean(measure, _DIRECTIONS)
        advice = advice or f"write `maximize accuracy`, `maximize auc` or {_COST_EXAMPLE}"
        findings.error(goal.measure.span, f"unknown objective {quoted(goal.measure.text)}; {advice}")
        return Objective()
    if goal.direction != _DIRECTIONS[measure]:
        findings.error(goal.span, f"this asks for the worst rule; write `{_DIRECTIONS[measure]} {measure}`")
    if measure == "cost":
        return _check_costs(goal, findings)
    if goal.settings:
        findings.error(goal.settings[0].name.span, f"{measure} takes no settings; remove the brackets")
    return Objective("auc" if measure == "auc" else "accuracy")


def _check_costs(goal: Goal, findings: Findings) -> Objective:
    costs: dict[str, float] = {}
    for setting in goal.settings:
        name = setting.name.text.casefold()
        if name not in ("fp", "fn"):
            advice = "write fp for a false positive and fn for a false negative"
            findings.error(setting.name.span, f"unknown cost {quoted(setting.name.text)}; {advice}")
        elif name in costs:
            findings.error(setting.name.span, f"{name} is given twice; give fp once and fn once")
        else:
            costs[name] = _check_cost(setting, findings)
    if len(goal.settings) < 2:
        findings.error(goal.measure.span, f"cost needs both fp and fn; write it like {_COST_EXAMPLE}")
    elif costs == {"fp": 0, "fn": 0}:
        findings.error(goal.measure.span, "both costs are 0, so every rule is as good as any; raise one")
    return Objective("cost", costs.get("fp", 1), costs.get("fn", 1))


def _check_cost(setting: Setting, findings: Findings) -> float:
    text = setting.value.text
    cost = float(text)
    if Decimal(text.lower().partition("e")[0]) == 0:  # not `cost`, since 1e-999 rounds to 0
        return 0
    if text.startswith("-"):
        findings.error(setting.value.span, "a cost cannot be negative; write what the mistake loses")
    elif not MIN_COST <= cost <= MAX_COST:
        message = f"a cost is 0 or lies between {MIN_COST:g} and {MAX_COST:g}; scale both costs alike"
        findings.error(setting.value.span, message)
    else:
        return cost
    return 1
