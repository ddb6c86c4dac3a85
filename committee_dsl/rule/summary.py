"""What a model keeps of its training table: counts by band or category, and no row."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from committee_dsl.common.arrays import Floats, Ints
from committee_dsl.common.words import roundest
from committee_dsl.tables.categories import MISSING, UNSEEN, Categories
from committee_dsl.terms.column import Cells, Column
from committee_dsl.terms.term import Term

_BANDS = 10
_MOST_VALUES = 30
_DIGITS = 4  # of a column's spread, beyond which a suggested value gains nothing


@dataclass(frozen=True)
class NumberSummary:
    edges: tuple[float, ...]  # near the deciles, between training values; an edge is in the band above it
    counts: tuple[int, ...]  # of each band
    missing: int
    low: float
    median: float
    high: float
    size: float  # the median absolute value without the zeros, which other units multiply
    decimals: int  # to which the values are written

    def counted(self, values: Floats) -> Ints:
        bands = np.searchsorted(self.edges, values[~np.isnan(values)], side="right")
        return np.bincount(bands, minlength=len(self.edges) + 1)


@dataclass(frozen=True)
class TextSummary:
    values: tuple[str, ...]  # the commonest, in that order
    counts: tuple[int, ...]  # of each, and last of all the others
    missing: int
    seen_once: int  # values; the share of new rows with a value never seen is about this share (Good-Turing)

    def counted(self, cells: Categories) -> Ints:
        codes = cells.recoded(self.values)
        codes = np.where(codes == UNSEEN, len(self.values), codes)
        return np.bincount(codes[codes != MISSING], minlength=len(self.values) + 1)


@dataclass(frozen=True)
class Summary:
    numbers: dict[str, NumberSummary]
    texts: dict[str, TextSummary]
    score: NumberSummary | None
    biases: tuple[float, ...]  # under which the score was taken; moving the cut changes the members' own
    predictions: tuple[int, ...] = ()  # the rows of each class, where there is no one score

    def check(self, columns: tuple[Column, ...], members: int, classes: int) -> None:
        """Raises a `ValueError` if it is not the summary of such a model."""
        for column in columns:
            if column.name not in (self.texts if column.kind == "text" else self.numbers):
                raise ValueError(f"its summary lacks the column {column.name!r}")
        numbers = [*self.numbers.values(), *([self.score] if self.score else [])]
        counts = [part.counts for part in numbers] + [part.counts for part in self.texts.values()]
        sizes = [len(part.edges) for part in numbers] + [len(part.values) for part in self.texts.values()]
        others = [part.missing for part in numbers] + [*self.predictions]
        others += [count for part in self.texts.values() for count in (part.missing, part.seen_once)]
        if not (
            all(len(own) == size + 1 for own, size in zip(counts, sizes, strict=True))
            and all(0 <= count < 2**53 for own in (*counts, others) for count in own)
            and all(p.low <= p.median <= p.high and 0 <= p.decimals <= 300 for p in numbers)
            and all(list(part.edges) == sorted(part.edges) for part in numbers)
            and len(self.biases) == members
            and len(self.predictions) == (0 if self.score else classes)
        ):
            raise ValueError("its summary of the training rows does not add up")


def summary_of(
    cells: Mapping[str, Cells], scores: Floats | None, biases: tuple[float, ...], predictions: Ints
) -> Summary:
    return Summary(
        {name: _of_numbers(own) for name, own in cells.items() if not isinstance(own, Categories)},
        {name: _of_text(own) for name, own in cells.items() if isinstance(own, Categories)},
        None if scores is None else _of_numbers(scores),
        biases,
        tuple(predictions.tolist()) if scores is None else (),
    )


def typical_values(terms: Sequence[Term], x: Floats) -> dict[Term, float]:
    """Each term's median, or how often a condition holds."""
    return {
        term: float(f"{values.mean():.6g}" if term.is_condition else f"{np.median(values):.15g}")
        for term, values in zip(terms, x.T, strict=True)
    }


def size_of(values: Floats) -> float:
    sizes = np.abs(values[np.isfinite(values) & (values != 0)])
    return float(np.quantile(sizes, 0.5, method="lower")) if len(sizes) else 0.0


def _of_numbers(cells: Floats) -> NumberSummary:
    cells = np.sort(cells)  # which also makes counting them quick
    values = cells[np.isfinite(cells)]
    if not len(values):
        values = np.zeros(1)
    distinct = values[np.append(True, values[1:] != values[:-1])]
    deciles = np.searchsorted(distinct, values[np.arange(1, _BANDS) * len(values) // _BANDS])
    # A value that holds several deciles, as 0 often does, gets a band of its own.
    repeated = deciles[1:][deciles[1:] == deciles[:-1]]
    starts = range(len(distinct)) if len(distinct) <= _BANDS else sorted({*deciles, *(repeated + 1)})
    edges = tuple(float(roundest(distinct[at - 1], distinct[at])) for at in starts if 0 < at < len(distinct))
    low, median, high = (float(values[at]) for at in (0, (len(values) - 1) // 2, -1))
    missing = int(np.isnan(cells).sum())
    summary = NumberSummary(edges, (), missing, low, median, high, size_of(values), _decimals(distinct))
    return replace(summary, counts=tuple(summary.counted(cells).tolist()))


def _decimals(distinct: Floats) -> int:
    with np.errstate(all="ignore"):
        spread = distinct[len(distinct) * 3 // 4] - distinct[len(distinct) // 4] or 1.0
        most = int(np.clip(_DIGITS - 1 - np.floor(np.log10(spread)), 0, 300))
        parts = distinct[:100], distinct  # a few values rule most out
        return next((d for d in range(most) if all((part.round(d) == part).all() for part in parts)), most)


def _of_text(cells: Categories) -> TextSummary:
    counts = cells.counts()
    commonest = np.argsort(-counts, kind="stable")[:_MOST_VALUES]
    own = counts[commonest].tolist()
    return TextSummary(
        tuple(cells.values[at] for at in commonest),
        (*own, int(counts.sum()) - sum(own)),
        int((cells.codes == MISSING).sum()),
        int((counts == 1).sum()),
    )
