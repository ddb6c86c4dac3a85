"""Fits that are also judged on rows they never saw: a test table, a held-out share, or folds."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from committee_dsl.assess.folds import Sides, SplitBy, Splitter, with_clusters
from committee_dsl.assess.judging import Unseen, encode_unseen, judge
from committee_dsl.common.arrays import Bools, Ints
from committee_dsl.common.words import counted, quoted
from committee_dsl.encoding.dataset import Dataset, prepare
from committee_dsl.encoding.labels import Labels
from committee_dsl.encoding.roles import resolve_roles
from committee_dsl.encoding.target import choose_labels
from committee_dsl.engines.clock import fit_time
from committee_dsl.engines.context import Progress
from committee_dsl.engines.options import Options
from committee_dsl.errors import CommitteeError, DataError, InputError, NoModelError
from committee_dsl.figures.held_out import Fold, Scheme
from committee_dsl.fit.fit import fit
from committee_dsl.fit.result import FitResult
from committee_dsl.mip.backend import Backend
from committee_dsl.rule.decisions import Decisions
from committee_dsl.rule.model import Model
from committee_dsl.spec import Spec
from committee_dsl.tables.table import Table
from committee_dsl.terms.encoding import Encoded

_SHORTEST_FIT = 1e-3  # seconds; a time limit must be above 0


class Run:
    def __init__(
        self, spec: Spec, options: Options, backend: Backend, listener: Callable[[Progress], None] | None
    ) -> None:
        self.spec, self.options, self._backend, self._listener = spec, options, backend, listener
        self._began: float | None = None

    @property
    def elapsed(self) -> float:
        """Since the first fit began."""
        return 0.0 if self._began is None else fit_time() - self._began

    @property
    def seconds_left(self) -> float:
        return self.options.seconds - self.elapsed

    def fit(self, dataset: Dataset, fits_left: int, start: Model | None = None, title: str = "") -> FitResult:
        """One fit, in an equal share of the time that is left. Each fit gets the whole effort."""
        self._began = fit_time() if self._began is None else self._began
        before = self.elapsed

        def tell(progress: Progress) -> None:
            if title and progress.stage != "compiling":
                progress = replace(progress, stage=f"{title}, {progress.stage}")
            if self._listener:
                self._listener(replace(progress, seconds=before + progress.seconds))

        options = replace(self.options, time_limit=max(self.seconds_left / fits_left, _SHORTEST_FIT))
        return fit(self.spec, dataset, options, self._backend, start, tell)


def with_test(run: Run, table: Table, test: Table, start: Model | None) -> FitResult:
    training = prepare(run.spec.schema, table)
    unseen = encode_unseen(run.spec, training, test)
    return _fit_and_judge(run, unseen, "test", start, warnings_of_test(table, test))


def warnings_of_test(table: Table, test: Table) -> list[str]:
    warnings = list(test.warnings)
    if test.cells.equals(table.cells):
        warnings.append("the test rows are the training rows, so these figures say nothing of new ones")
    return warnings


def with_holdout(run: Run, table: Table, share: float, start: Model | None, by: SplitBy) -> FitResult:
    schema = run.spec.schema
    whole = prepare(schema, table)
    splitter = _splitter(by, table, whole, 1)
    sides = splitter.holdout(share, run.options.seed)
    try:
        training = training_side(run.spec, table, whole.labels, sides, splitter.clusters)
    except InputError as error:
        raise DataError(f"with {counted(int(sides.held.sum()), 'row')} held out: {error}") from None
    unseen = held_side(run.spec, training, table, sides.held, splitter.clusters)
    _, how_classes_were_chosen = choose_labels(schema, table, resolve_roles(schema, table))
    training = replace(training, notes=[*how_classes_were_chosen, *training.notes, *by.notes])
    warnings = (
        ["if the starting model saw the held-out rows, these figures flatter the rule"] if start else []
    )
    return _fit_and_judge(run, replace(unseen, training=training), "holdout", start, warnings)


def with_folds(run: Run, table: Table, count: int, start: Model | None, by: SplitBy) -> FitResult:
    """The model of all rows comes first, so that Ctrl-C among the folds still leaves it."""
    whole = prepare(run.spec.schema, table)
    splitter = _splitter(by, table, whole, count)
    whole = with_clusters(replace(whole, notes=[*whole.notes, *by.notes]), splitter.clusters)
    sides = splitter.folds(count, run.options.seed)
    if not by.time and count > np.bincount(splitter.y[splitter.counts]).min():
        # Some folds lack a class. Unless they are shuffled, a run that is cut short sees only those.
        sides = [sides[at] for at in np.random.default_rng(run.options.seed).permutation(count).argsort()]

    result = run.fit(whole, count + 1, start)
    if result.committee is None:
        return result
    parts: dict[int, tuple[Unseen, Decisions]] = {}
    columns: dict[int, tuple[str, ...]] = {}
    failures: dict[int, str] = {}
    interrupted = result.stopped == "interrupted"
    try:
        for fold in range(0 if interrupted else count):
            try:
                unseen, rule = _fit_fold(run, table, whole, sides[fold], splitter.clusters, fold, count)
                columns[fold], parts[fold] = rule.weighed_columns, (unseen, unseen.decisions_of(rule))
            except CommitteeError as error:
                failures[fold] = str(error)
    except KeyboardInterrupt:
        interrupted = True

    errors = {fold: int((unseen.actual != own.predicted).sum()) for fold, (unseen, own) in parts.items()}
    folds = [
        Fold(size, errors.get(fold), None if fold in parts else failures.get(fold, "interrupted"))
        for fold, size in enumerate(int((own.held & whole.kept).sum()) for own in sides)
    ]
    final = np.full(len(table), -1)
    final[whole.kept] = Unseen(Encoded(whole.x, whole.kept, {}, []), whole, whole.rows).decided_by(
        result.committee
    )
    for fold, (unseen, own) in parts.items():
        agreement = float(np.mean(own.predicted == final[sides[fold].held][unseen.encoded.kept]))
        folds[fold] = replace(folds[fold], agreement=agreement, columns=columns[fold])
    held_out = judge(run.spec, whole, "cv", list(parts.values()))
    warnings = ["the folds did without the starting model, which may have seen their rows"] if start else []
    return replace(
        result,
        held_out=replace(held_out, folds=tuple(folds), warnings=(*warnings, *held_out.warnings)),
        stopped="interrupted" if interrupted else result.stopped,
        seconds=run.elapsed,
        stage_seconds={**result.stage_seconds, "folds": run.elapsed - result.seconds},
    )


def _fit_and_judge(
    run: Run, unseen: Unseen, scheme: Scheme, start: Model | None, warnings: list[str]
) -> FitResult:
    return judged(run.fit(unseen.training, 1, start), run.spec, unseen, scheme, warnings)


def judged(result: FitResult, spec: Spec, unseen: Unseen, scheme: Scheme, warnings: list[str]) -> FitResult:
    if result.committee is None:
        return result
    held_out = judge(spec, unseen.training, scheme, [(unseen, unseen.decisions_of(result.committee))])
    return replace(result, held_out=replace(held_out, warnings=(*warnings, *held_out.warnings)))


def _fit_fold(
    run: Run, table: Table, whole: Dataset, sides: Sides, clusters: Ints | None, fold: int, count: int
) -> tuple[Unseen, Model]:
    if run.seconds_left <= 0:
        raise NoModelError("the time limit was reached")
    training = training_side(run.spec, table, whole.labels, sides, clusters)
    unseen = held_side(run.spec, training, table, sides.held, clusters)
    result = run.fit(training, count - fold, title=f"fold {fold + 1} of {count}")
    if result.stopped == "interrupted":
        raise KeyboardInterrupt
    if result.committee is None:
        raise NoModelError(result.shortfall or "no committee was found")
    return unseen, result.committee


def training_side(spec: Spec, table: Table, labels: Labels, sides: Sides, clusters: Ints | None) -> Dataset:
    return with_clusters(prepare(spec.schema, table.take(sides.training), labels), clusters, sides.training)


def held_side(spec: Spec, training: Dataset, table: Table, held: Bools, clusters: Ints | None) -> Unseen:
    unseen = encode_unseen(spec, training, table.take(held))
    if clusters is None:
        return unseen
    return replace(unseen, rows=replace(unseen.rows, clusters=clusters[held][unseen.encoded.kept]))


def _splitter(by: SplitBy, table: Table, whole: Dataset, folds: int) -> Splitter:
    """Of several classes, one may have a single row, which no rule that is judged on it can get right."""
    splitter = Splitter.of(by, table, whole)
    sizes = np.bincount(splitter.y[splitter.counts], minlength=len(whole.labels.names))
    if np.sort(sizes)[-2] < 2:
        name = whole.labels.names[int((sizes == 1).argmax())]
        raise DataError(
            f"{table.source} has only one row of {quoted(name)} that counts, so it cannot be split: "
            "a class needs a row to fit on and another to hold out"
        )
    splitter.check_room(folds, table.source)
    return splitter
