"""How far the rule changes from fold to fold, and how far a table's columns are from those of training."""

from collections import Counter
from dataclasses import replace

from committee_dsl.assess.monitoring import Monitoring
from committee_dsl.common.words import listed, percent
from committee_dsl.output.text.document import Section, section, table
from committee_dsl.output.text.monitor import monitor_report
from committee_dsl.rule.model import Model

_MOST_LISTED = 20  # folds


def folds_report(committee: Model) -> list[Section]:
    title, held = "The rule across folds", committee.training.held_out
    if not (held and held.folds):
        return section(title, "The fit had no folds. To record how the rule varies, refit with `--cv 5`.")
    lines = [
        [
            str(number),
            f"{fold.rows:,}",
            "no model" if fold.errors is None else percent(fold.errors / fold.rows if fold.rows else None),
            percent(fold.agreement),
        ]
        for number, fold in enumerate(held.folds[:_MOST_LISTED], 1)
    ]
    parts = [table(["fold", "rows", "error rate", "agrees with this rule"], lines)]
    remarks = [
        "Each fold's rule was fitted without that fold's rows, and is compared with this rule on them."
    ]
    if held.folds[_MOST_LISTED:]:
        remarks.append(f"The first {_MOST_LISTED} of {len(held.folds):,} folds are listed.")
    if fitted := [fold for fold in held.folds if fold.agreement is not None]:
        own = committee.weighed_columns
        used = Counter(dict.fromkeys(own, 0))
        used.update(name for fold in fitted for name in fold.columns)
        uses = [
            [name, "yes" if name in own else "no", f"{n} of {len(fitted)}"] for name, n in used.most_common()
        ]
        parts.append(table(["column", "in this rule", "in the folds' rules"], uses))
        if rare := [name for name in own if 2 * used[name] < len(fitted)]:
            remarks.append(f"Most folds did without {listed(rare)}, which this rule uses.")
    return section(title, *parts, *remarks)


def drift_report(monitoring: Monitoring | None) -> list[Section]:
    if monitoring is None:
        return section(
            "The columns beside training",
            "This model has no summary of its training rows, like every file of format 1. Refit it to get one.",
        )
    return monitor_report(replace(monitoring, metrics=None))[::-1]
