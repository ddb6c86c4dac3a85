"""Exact confidence limits on a requirement's rate, for many rules at once, from rows that their fit never saw."""

from math import ceil, log

import numpy as np

from committee_dsl.common.arrays import Floats
from committee_dsl.encoding.labelled import LabelledRows
from committee_dsl.errors import InputError
from committee_dsl.figures.ratios import metric_table
from committee_dsl.figures.training import Check
from committee_dsl.spec.requirements import MetricBound


def confidence_limit(bound: MetricBound, confusion: Floats, positive: int | None, doubt: float) -> Floats:
    """For each rule, a one-sided limit on the worst group's rate on new rows, at confidence 1 - `doubt`.

    `confusion[group, class, decision, rule]` counts rows, and `positive` is the class that the rate is about. The
    groups need no Bonferroni correction, since a rule is wrongly passed only if its truly worst group is.
    """
    if bound.is_gap:
        low, high = (_limits(bound, confusion, positive, doubt / 2, lower) for lower in (True, False))
        differences = high[:, None] - low[None, :]
        differences[np.diag_indices(len(low))] = 0
        return np.asarray(differences.max(axis=(0, 1)))
    lower = bound.relation.startswith(">")
    limits = _limits(bound, confusion, positive, doubt, lower)
    return np.asarray(limits.min(axis=0) if lower else limits.max(axis=0))


def _limits(bound: MetricBound, confusion: Floats, positive: int | None, doubt: float, lower: bool) -> Floats:
    """Group by rule. A mean of several ratios gets a Bonferroni correction."""
    ratios, cells = metric_table(confusion.shape[1], positive)[bound.metric], np.moveaxis(confusion, 0, 2)
    hits = np.array([cells[part].sum(axis=0) for part, _ in ratios])
    misses = np.array([cells[whole & ~part].sum(axis=0) for part, whole in ratios])
    return np.asarray(clopper_pearson(hits, misses, doubt / len(ratios), lower).mean(axis=0))


def clopper_pearson(hits: Floats, misses: Floats, doubt: float, lower: bool) -> Floats:
    from scipy.special import betaincinv

    if not lower:
        return 1 - clopper_pearson(misses, hits, doubt, True)
    return np.where(hits > 1e-9, betaincinv(hits.clip(min=1e-9), misses.clip(min=0) + 1, doubt), 0.0)


def fewest_rows(bound: MetricBound, doubt: float) -> int:
    """With fewer rows than this in a rate, not even a perfect record would pass the confidence test."""
    rate = float(bound.value) if bound.relation.startswith(">") else 1 - float(bound.value)
    share = doubt / (2 if bound.is_gap or bound.metric == "auc" else 1)
    return ceil(log(share) / log(rate)) if 0 < rate < 1 else 1


def effective_weights(bound: MetricBound, rows: LabelledRows) -> Floats:
    """Group, class, row. Unequal weights make the rows count for fewer: Kish's effective size."""
    weights = np.array([rows.class_weights * among for among in rows.subsets(bound).values()])
    if not weights.any():
        raise InputError(f"no row meets the condition of `{bound.text}`; correct the condition, or remove it")
    over = (2,) if bound.metric in ("recall", "specificity", "auc") else (1, 2)
    return np.asarray(
        weights * weights.sum(over, keepdims=True) / (weights**2).sum(over, keepdims=True).clip(min=1e-300)
    )


def vouched(check: Check, bound: MetricBound, limit: float) -> str:
    """The remark on a promise that these rows have tested."""
    side = "at least" if ">" in bound.relation else "at most"
    return f"{check.remark} on these rows, so {side} {limit:.4g} on new rows".strip()
