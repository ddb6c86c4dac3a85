"""Which rows a fit under `with confidence` does without, so that they can test what it promises."""

from collections.abc import Sequence

import numpy as np

from committee_dsl.common.arrays import Bools, Ints
from committee_dsl.common.words import quoted
from committee_dsl.encoding.labelled import LabelledRows
from committee_dsl.figures.confidence import clopper_pearson, fewest_rows
from committee_dsl.spec.requirements import MetricBound

SHARE_APART, FEWEST_TO_FIT = 0.5, 5
ENOUGH_APART = 3000  # rows of a rate; more would sharpen its limit little
_BY_CLASS = ("recall", "specificity", "auc")  # rates over the rows of given classes


def _rates_rows(promises: Sequence[MetricBound], rows: LabelledRows) -> list[tuple[MetricBound, str, Bools]]:
    """For each rate that will be tested: its bound, its rows in words, and those rows."""
    counts, rates = rows.class_weights.any(axis=0), []
    for bound in promises:
        for group, among in rows.subsets(bound).items():
            for words, own in _by_class(bound, rows).items():
                rates.append(
                    (bound, words + f" in the group {quoted(group)}" * bool(group), among & counts & own)
                )
    return rates


def _by_class(bound: MetricBound, rows: LabelledRows) -> dict[str, Bools]:
    positive, is_plain = rows.positive_class(bound), len(rows.classes) == 2 and not bound.of_class
    words = (
        ["negative rows", "positive rows"]
        if is_plain
        else [f"rows of {quoted(name)}" for name in rows.classes]
    )
    if bound.metric == "auc":
        return {own: rows.y == number for number, own in enumerate(words)}
    if positive is None or bound.metric not in _BY_CLASS:
        return {"rows": np.ones(len(rows), dtype=bool)}
    if bound.metric == "recall":
        return {words[positive]: rows.y == positive}
    return {words[0] if is_plain else f"rows other than {quoted(rows.classes[positive])}": rows.y != positive}


def too_few_rows(promises: Sequence[MetricBound], rows: LabelledRows, doubt: float) -> str | None:
    for bound, words, own in _rates_rows(promises, rows):
        if own.sum() < (needed := fewest_rows(bound, doubt)) + FEWEST_TO_FIT:
            return (
                f"{bound.text} needs at least {needed + FEWEST_TO_FIT:,} {words}, {needed:,} to test on and "
                f"{FEWEST_TO_FIT} to fit on, and there are {own.sum():,}; add rows, or ask for less"
            )
    return None


def set_apart(
    promises: Sequence[MetricBound], rows: LabelledRows, doubt: float, random: np.random.Generator
) -> Bools:
    """Each rate gets the first of its rows in one random order. Rows that no rate needs are all fitted on."""
    order, apart = random.permutation(len(rows)), np.zeros(len(rows), dtype=bool)
    rates = _rates_rows(promises, rows)
    if rows.clusters is not None:
        return _clusters_apart(rates, rows.clusters, doubt, random)
    if any(bound.metric not in _BY_CLASS for bound in promises) or len(promises) > 1:
        # Rates that share rows, or mix the classes, each need a fair sample, so all rows have the same chance.
        share = max(_count_apart(bound, int(own.sum()), doubt) / own.sum() for bound, _, own in rates)
        needed = np.any([own for _, _, own in rates], axis=0)
        ends = [np.flatnonzero(own[order])[fewest_rows(bound, doubt) - 1] + 1 for bound, _, own in rates]
        apart[order[: max(round(share * len(rows)), *ends)]] = True
        apart &= needed
        for side in range(len(rows.classes)):  # whatever else, a fit needs every class
            if apart[rows.y == side].all():
                apart[order[(rows.y == side)[order]][-FEWEST_TO_FIT:]] = False
        return apart
    for bound, _, own in rates:
        apart[order[own[order]][: _count_apart(bound, int(own.sum()), doubt)]] = True
    return apart


def _clusters_apart(
    rates: Sequence[tuple[MetricBound, str, Bools]], clusters: Ints, doubt: float, random: np.random.Generator
) -> Bools:
    """Whole clusters in a random order, until each rate has its rows."""
    place = random.permutation(clusters.max() + 1)[clusters]
    last = max(np.sort(place[own])[_count_apart(bound, int(own.sum()), doubt) - 1] for bound, _, own in rates)
    return np.asarray(place <= last)


def _count_apart(bound: MetricBound, rows: int, doubt: float) -> int:
    """About half, but no more than the fewest that may have the same number of misses."""
    most = max(fewest_rows(bound, doubt), min(int(SHARE_APART * rows), ENOUGH_APART))
    if bound.is_gap or bound.metric not in ("recall", "specificity") or not bound.relation.startswith(">"):
        return most
    counts = np.arange(most + 1.0)
    misses = np.flatnonzero(clopper_pearson(most - counts, counts, doubt, True) >= float(bound.value)).max(
        initial=0
    )
    enough = clopper_pearson(
        (counts - misses).clip(min=0), np.full(most + 1, 1.0 * misses), doubt, True
    ) > float(bound.value)
    return int(enough.argmax()) if enough.any() else most
