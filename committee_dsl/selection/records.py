"""Each model's mistakes on held-out rows, kept by row so that two models can be compared in pairs."""

import numpy as np

from committee_dsl.arrays import Bools, Floats
from committee_dsl.comparison import Contender, Gap, Spread
from committee_dsl.fit.checks import check_bound
from committee_dsl.model.metrics import Metrics
from committee_dsl.requirements import MetricBound
from committee_dsl.selection.arena import Arena
from committee_dsl.selection.entrants import Entrant
from committee_dsl.selection.judging import with_errors_scaled
from committee_dsl.selection.trials import Trial


class Record:
    def __init__(self, entrant: Entrant, arena: Arena) -> None:
        self.entrant, self._arena = entrant, arena
        self.trials: list[Trial] = []
        self._held: list[Bools] = []
        self._wrong, self._seen = np.zeros((2, len(arena.y)), dtype=np.uint8)
        self.loss = np.inf

    def add(self, trial: Trial, held: Bools) -> None:
        self.trials.append(trial)
        self._held.append(held)
        self._wrong[held] += trial.predicted != self._arena.y[held]
        self._seen[held] += 1
        self.loss = float((self._arena.costs * self._wrong).sum() / self._seen.sum())

    @property
    def size(self) -> float:
        return float(np.mean([trial.size for trial in self.trials]))

    def behind(self, other: "Record") -> Gap:
        """A row that was held out several times still counts once, so repeats do not shrink the error."""
        rows = (self._seen > 0) & (other._seen > 0)
        if not rows.any():
            return Gap(0.0, 0.0)
        differences = self._row_losses(rows) - other._row_losses(rows)
        # One more row's worth of doubt, so that a single lucky row is never a clear win.
        variance = differences.var() + self._arena.costs.mean() ** 2 / len(differences)
        return Gap(self.loss - other.loss, float(np.sqrt(variance / len(differences))))

    def contender(self) -> Contender:
        arena, spec = self._arena, self.entrant.spec
        folds = [
            Metrics.count(arena.y[held], trial.predicted, arena.weights[held])
            for trial, held in zip(self.trials, self._held, strict=True)
            if trial.predicted is not None
        ]
        bounds = [r for r in spec.requirements if isinstance(r, MetricBound)] if spec else arena.shared_bounds
        pooled = Metrics(*np.sum([(m.tp, m.fp, m.fn, m.tn) for m in folds], axis=0).tolist())
        return Contender(
            name=self.entrant.name,
            spec=spec.text if spec else None,
            members=self.entrant.members or None,
            folds=len(folds),
            loss=self.loss,
            accuracy=_spread([metrics.accuracy for metrics in folds]),
            auc=_spread([metrics.auc for metrics in folds]),
            size=self.size,
            seconds=float(np.mean([trial.seconds for trial in self.trials])),
            missed=tuple(bound.text for bound in bounds if not self._meets(bound, pooled)),
        )

    def _row_losses(self, rows: Bools) -> Floats:
        return self._arena.costs[rows] * self._wrong[rows] / self._seen[rows]

    def _meets(self, bound: MetricBound, pooled: Metrics) -> bool:
        if bound.metric == "errors":
            pooled = with_errors_scaled(pooled, self._arena.total_weight)
        return check_bound(bound, pooled).holds


def _spread(rates: list[float | None]) -> Spread:
    known = [rate for rate in rates if rate is not None]
    return Spread(float(np.mean(known)), float(np.std(known, ddof=1)) if len(known) > 1 else 0.0)
