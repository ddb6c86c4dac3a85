"""What `compare` returns."""

from dataclasses import asdict, dataclass
from typing import Any, Literal

from committee_dsl.model.committee import Committee
from committee_dsl.result import Result
from committee_dsl.spec import Spec


@dataclass(frozen=True)
class Spread:
    """A figure's mean over the folds, and its standard deviation."""

    mean: float
    deviation: float


@dataclass(frozen=True)
class Gap:
    """How much more one model loses than another on the same rows, in the units of `Contender.loss`."""

    size: float
    standard_error: float

    def exceeds(self, standard_errors: float) -> bool:
        return self.size > standard_errors * self.standard_error + 1e-12


@dataclass(frozen=True, kw_only=True)
class Contender:
    """A row of the table. Every figure is from rows that the fit never saw."""

    name: str
    spec: str | None  # None for a baseline
    members: int | None
    folds: int
    loss: float  # the objective's cost for an average row: the error rate, 1 - AUC, or the mean cost
    accuracy: Spread
    auc: Spread
    size: float  # the numbers that the model holds, on average
    seconds: float  # for one fit
    missed: tuple[str, ...]  # the requirements that do not hold


@dataclass(frozen=True, kw_only=True)
class Comparison:
    contenders: tuple[Contender, ...]  # the best first
    recommended: Contender | None
    spec: Spec | None  # the recommended committee's
    result: Result | None  # its fit on all rows
    best: Contender | None  # of the committees
    best_baseline: Contender | None  # of those that meet the requirements
    behind_baseline: Gap | None  # the recommended committee's loss, less that baseline's
    objective: str
    rows: int  # that were cross-validated
    folds: int  # in one pass over the rows
    tried: int  # committees
    failures: dict[str, str]  # why a model has no row
    stopped: Literal["finished", "time_limit", "interrupted"]
    seconds: float
    notes: tuple[str, ...]
    warnings: tuple[str, ...]

    @property
    def committee(self) -> Committee | None:
        """The recommended committee, refitted on all rows."""
        return self.result.committee if self.result else None

    def to_json(self) -> dict[str, Any]:
        """The report that `cmtc compare --json` prints."""
        plain = ("objective", "rows", "folds", "tried", "failures", "stopped", "seconds")
        named = {key: getattr(self, key) for key in ("recommended", "best", "best_baseline")}
        return {
            "contenders": [asdict(contender) for contender in self.contenders],
            **{key: contender and contender.name for key, contender in named.items()},
            "behind_baseline": self.behind_baseline and asdict(self.behind_baseline),
            "spec": self.spec and self.spec.text,
            "result": self.result and self.result.to_json(),
            **{key: getattr(self, key) for key in plain},
            "notes": list(self.notes),
            "warnings": list(self.warnings),
        }

    def __str__(self) -> str:
        from committee_dsl.render.comparison import comparison_report
        from committee_dsl.render.console import laid_out

        return laid_out(comparison_report(self))
