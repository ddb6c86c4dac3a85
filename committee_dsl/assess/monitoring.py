"""Sets a new table beside the model's summary of its training rows."""

import math
import warnings
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from committee_dsl.common.arrays import Floats, Ints
from committee_dsl.common.plain import plain
from committee_dsl.common.words import counted, percent, some_of
from committee_dsl.errors import DataError
from committee_dsl.figures.metrics import Metrics
from committee_dsl.rule.bad_rows import decide_skipping
from committee_dsl.rule.decisions import Decisions
from committee_dsl.rule.model import Model
from committee_dsl.rule.summary import NumberSummary, Summary, size_of
from committee_dsl.tables.categories import Categories
from committee_dsl.tables.table import Table
from committee_dsl.terms.column import Cells, Column, missing_in

# An alert needs a change that is both large and beyond chance.
_FALSE_ALARMS = 0.01  # for the whole table; shared among its tests, as Bonferroni has it
_TESTS_OF_A_COLUMN = 3
_LEAST_PSI = 0.1
_LEAST_MISSING_CHANGE = 0.05
_LEAST_STRANGE_SHARE = 0.01  # of cells out of range or never seen
_LEAST_FACTOR = 1.5  # a mile is 1.6 kilometres


@dataclass(frozen=True)
class Alert:
    column: str
    reason: str


@dataclass(frozen=True)
class Stability:
    """One column, or the score, against training."""

    column: str
    psi: float | None  # the population stability index of the cells that are neither missing nor unseen
    missing: float | None = None  # shares of the rows
    missing_in_training: float | None = None
    out_of_range: int | None = None  # rows
    unseen: int | None = None


@dataclass(frozen=True)
class Monitoring:
    rows: int
    bad_rows: int  # those that cannot be scored
    columns: tuple[Stability, ...]
    score: Stability  # of the predictions, for a model of several classes with no one score
    alerts: tuple[Alert, ...]
    metrics: Metrics | None  # if the table has labels
    training_metrics: Metrics | None

    def to_json(self) -> dict[str, Any]:
        metrics = {"metrics": self.metrics, "training_metrics": self.training_metrics}
        return dict(plain(asdict(self) | {name: own and own.to_json() for name, own in metrics.items()}))


def monitor(committee: Model, table: Table) -> Monitoring:
    summary = committee.summary_for("monitor")
    if not len(table):
        raise DataError(f"{table.source} has no rows to monitor")
    with warnings.catch_warnings():  # they are in the report
        warnings.filterwarnings("ignore", ".*unseen category")
        decisions, faults = decide_skipping(committee, table)
    alerts = [
        Alert(fault.column or "score", f"{counted(len(fault.rows), 'row')} cannot be scored: {fault.reason}")
        for fault in faults
    ]
    good = np.ones(len(table), dtype=bool)
    for fault in faults:
        good[fault.rows] = False
    columns, cells = committee.inputs.columns, committee.inputs.cells(table.take(good))
    level = _FALSE_ALARMS / (_TESTS_OF_A_COLUMN * len(columns) + 1)
    findings = [_column(column, summary, cells[column.name], level) for column in columns]
    findings.append(_score(committee, summary, decisions, level))
    alerts += [Alert(stability.column, reason) for stability, reasons in findings for reason in reasons]
    *figures, score = (stability for stability, _ in findings)
    metrics = _metrics(committee, table, decisions)
    bad = int((~good).sum())
    return Monitoring(
        len(table), bad, tuple(figures), score, tuple(alerts), metrics, committee.training.metrics
    )


def _metrics(committee: Model, table: Table, decisions: Decisions) -> Metrics | None:
    """On the rows whose outcome is known by now."""
    if table.index.find(committee.labels.column) is None:
        return None
    try:
        actual, labelled = replace(committee.labels, drops_missing=True).read_labelled(table)
    except DataError as error:
        warnings.warn(f"the labels are not used: {error}", stacklevel=4)
        return None
    kept = decisions.encoded.kept
    if not (known := labelled[kept]).any():
        return None
    return Metrics.count(actual[kept][known], decisions.predicted[known], None, decisions.classes)


def _column(column: Column, summary: Summary, cells: Cells, level: float) -> tuple[Stability, list[str]]:
    gaps = missing_in(cells)
    present = int((~gaps).sum())
    if isinstance(cells, Categories):
        texts = summary.texts[column.name]
        before, missing, by_chance = sum(texts.counts), texts.missing, texts.seen_once
        unseen, counts = cells.codes[column.unseen(cells)], texts.counted(cells)
        counts[-1] -= len(unseen)  # training has none by definition, so they have a test of their own
        psi, reasons = _shift(texts.counts, counts, level, is_ordered=False)
        stability, strange = Stability(column.name, psi, unseen=len(unseen)), len(unseen)
        fault = f"hold a category unseen in training: {some_of([cells.values[at] for at in np.unique(unseen)], 5)}"
    else:
        numbers = summary.numbers[column.name]
        before, missing, by_chance = sum(numbers.counts), numbers.missing, 2  # the least and the greatest
        psi, reasons = _shift(numbers.counts, numbers.counted(cells), level, is_ordered=True)
        strange = int(((cells < numbers.low) | (cells > numbers.high)).sum())
        stability = Stability(column.name, psi, out_of_range=strange)
        fault = f"are outside the training range, {numbers.low:g} to {numbers.high:g}"
    is_more = strange * before > by_chance * present and strange >= _LEAST_STRANGE_SHARE * present
    if is_more and _p_value(min(by_chance, before), before, strange, present) < level:
        reasons.append(f"{percent(strange / present)} of the cells {fault}")
    if reasons and not isinstance(cells, Categories) and not column.boolean:
        reasons = _other_units(numbers, cells) or reasons
    was, now = missing / max(missing + before, 1), float(gaps.mean()) if len(gaps) else None
    is_large = now is not None and abs(now - was) >= _LEAST_MISSING_CHANGE
    if is_large and _p_value(missing, missing + before, len(gaps) - present, len(gaps)) < level:
        reasons.append(f"{percent(now)} of the cells are missing, against {percent(was)} in training")
    return replace(stability, missing=now, missing_in_training=was), reasons


def _other_units(numbers: NumberSummary, cells: Floats) -> list[str]:
    size = size_of(cells)
    if not (size and numbers.size) or 1 / _LEAST_FACTOR < size / numbers.size < _LEAST_FACTOR:
        return []
    factor = float(f"{max(size / numbers.size, numbers.size / size):.2g}")
    return [
        f"it may be in other units: its values are about {factor:,g} times "
        f"{'larger' if size > numbers.size else 'smaller'} than in training "
        f"(typically {size:g}, against {numbers.size:g})"
    ]


def _score(
    committee: Model, summary: Summary, decisions: Decisions, level: float
) -> tuple[Stability, list[str]]:
    members = tuple(replace(m, bias=bias) for m, bias in zip(committee.members, summary.biases, strict=True))
    scores = committee.ranking(committee.totals(decisions.encoded.x, members))
    if summary.score and scores is not None:
        psi, reasons = _shift(summary.score.counts, summary.score.counted(scores), level, is_ordered=True)
        return Stability("score", psi), reasons
    counts = np.bincount(decisions.predicted, minlength=decisions.classes)
    psi, reasons = _shift(summary.predictions, counts, level, is_ordered=False)
    return Stability("prediction", psi), reasons


def _shift(
    training: tuple[int, ...], new: Ints, level: float, *, is_ordered: bool
) -> tuple[float | None, list[str]]:
    """The PSI, and its alert. Each band is tested against the rest, and so is each run from the lowest band up."""
    old = np.array(training)
    if not (old.sum() and new.sum()):
        return None, []
    used = old + new > 0
    before, after = (np.maximum(counts[used], 0.5) / counts.sum() for counts in (old, new))  # no log of 0
    psi = float((after - before) @ np.log(after / before))
    pairs = [*zip(old, new, strict=True)]
    if is_ordered:
        pairs += zip(old.cumsum()[1:-2], new.cumsum()[1:-2], strict=True)
    if psi < _LEAST_PSI or min(_p_value(a, old.sum(), b, new.sum()) for a, b in pairs) * len(pairs) >= level:
        return psi, []
    return psi, [f"its distribution has shifted: the PSI is {psi:.2f}"]


def _p_value(some: int, rows: int, other_some: int, other_rows: int) -> float:
    """That two samples have one share: Chernoff's bound on the G-test, which holds for small counts too."""
    seen = np.array([[some, rows - some], [other_some, other_rows - other_some]], dtype=float)
    expected = np.outer(seen.sum(axis=1), seen.sum(axis=0)) / seen.sum()
    return 2 * math.exp(-(seen[seen > 0] @ np.log(seen[seen > 0] / expected[seen > 0])))
