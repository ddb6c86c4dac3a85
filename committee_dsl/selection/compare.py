"""`compare`: cross-validate committees beside standard classifiers, and refit the one to recommend."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from committee_dsl.comparison import Comparison
from committee_dsl.data.dataset import Dataset
from committee_dsl.data.names import quoted
from committee_dsl.errors import InputError
from committee_dsl.fit.clock import WORK_PER_EFFORT, Clock
from committee_dsl.fit.inputs import as_table
from committee_dsl.fit.options import Options
from committee_dsl.fit.solve import fit
from committee_dsl.kernels import before_compiling
from committee_dsl.mip.registry import find_backend
from committee_dsl.result import Progress, Result
from committee_dsl.selection.arena import Arena
from committee_dsl.selection.crew import Crew
from committee_dsl.selection.entrants import (
    Entrant,
    Specs,
    field_of_entrants,
    given_entrants,
    simplest_spec,
)
from committee_dsl.selection.race import Race
from committee_dsl.selection.records import Record
from committee_dsl.selection.statements import target_statement
from committee_dsl.selection.trials import Deadline, load_code

DEFAULT_SECONDS = 30.0
LONGEST = 1e6  # seconds that stand for no limit
BASELINE_SHARE = 0.35
REFIT_SHARE, REFIT_SHARE_IF_SAMPLED = 0.12, 0.4
REFIT_EFFORT = 24  # times that of a fold in the first pass
SHORTEST_REFIT, LONGEST_REFIT = 0.3, 10.0


def compare(
    data: Any,
    y: Any = None,
    *,
    specs: Specs = (),
    target: str | None = None,
    positive: object = None,
    statements: str = "",
    baselines: bool = True,
    time_limit: float | None = None,
    seed: int = 0,
    threads: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[Progress], None] | None = None,
) -> Comparison:
    """Find the simplest committee that is not clearly beaten on held-out rows, and fit it to all of them.

    The options are those of `cmtc compare`. `specs` is a list of specs, or a mapping from their names; without
    it, a field of logics, sizes and strengths is tried. `statements` are lines added to every spec. The time
    limit, 30 seconds by default, is for the whole run. On Ctrl-C the best committee so far is refitted.
    """
    limit = DEFAULT_SECONDS if time_limit is None else time_limit
    options = Options(time_limit=limit, seed=seed, threads=threads)
    for name, text in {"target": target, "statements": statements, "scheduler": scheduler}.items():
        if not isinstance(text, str | None):
            raise InputError(f"{name} must be text, not {type(text).__name__}")
    target_line = target_statement(target, positive)
    entrants = given_entrants(specs, target_line, statements)
    asked = [entrant.spec for entrant in entrants if entrant.spec] or [simplest_spec(target_line, statements)]
    table = as_table(asked[0], data, y)
    seconds = min(options.seconds, LONGEST)

    with Crew(options.cores, scheduler) as crew:
        clock = Clock(seconds, None)

        def tell(stage: str, loss: float | None = None) -> None:
            if progress:
                progress(Progress(stage, clock.elapsed, loss, None))

        arena = Arena(asked, table, seconds, int(seed))
        dataset = arena.all_rows(asked[0])
        column = dataset.labels.column
        if target is not None and table.index.find(target) != column:
            raise InputError(f"the specs name the target {quoted(column)}, not {quoted(target)}")
        entrants = entrants or field_of_entrants(target_line, statements, dataset, len(arena.y))
        arena.admit(entrant.spec for entrant in entrants if entrant.spec)
        with clock.paused(), before_compiling(lambda: tell("compiling")):
            crew.prepare(_loader(entrants, arena, baselines))
        race, interrupted = Race(arena, crew, int(seed), tell), False
        try:
            _run(race, arena, entrants, baselines, clock)
        except KeyboardInterrupt:
            interrupted = True

    chosen, before, result = race.recommended(), clock.elapsed, None
    if chosen and chosen.entrant.spec:
        tell("refitting", chosen.loss)
        dataset, before = arena.all_rows(chosen.entrant.spec), clock.elapsed
        left = 0 if interrupted else clock.seconds_left
        result = _refit(chosen, dataset, arena.usable_rows / len(arena.y), options, left, tell)
    comparison = _summary(race, arena, chosen, result, before + (result.seconds if result else 0))
    interrupted |= result is not None and result.stopped == "interrupted"
    return replace(
        comparison,
        stopped="interrupted" if interrupted else comparison.stopped,
        warnings=(*comparison.warnings, *crew.warnings),
    )


def _loader(entrants: Sequence[Entrant], arena: Arena, baselines: bool) -> Callable[[], str]:
    """Specs that agree in these respects use the same kernels."""
    specs = [entrant.spec for entrant in reversed(entrants) if entrant.spec]
    kinds = {(bool(s.regularize), s.objective.size, frozenset(map(type, s.requirements))): s for s in specs}
    parts = arena.split(0).parts
    return partial(load_code, [(spec, parts[spec.schema][0]) for spec in kinds.values()], baselines)


def _run(race: Race, arena: Arena, entrants: Sequence[Entrant], baselines: bool, clock: Clock) -> None:
    share = REFIT_SHARE if len(arena.y) == arena.usable_rows else REFIT_SHARE_IF_SAMPLED
    deadline = Deadline(clock.seconds_left * (1 - share))
    if baselines:
        from committee_dsl.selection.baselines import BASELINES

        race.run_baselines(BASELINES, Deadline(deadline.left * BASELINE_SHARE))
    race.run(entrants, deadline)


def _refit(
    chosen: Record,
    dataset: Dataset,
    growth: float,
    options: Options,
    seconds: float,
    tell: Callable[[str], None],
) -> Result:
    """One of the field is fitted as its folds were, only for longer. A user's spec gets every stage.

    `growth` is how many times larger the table is than the sample that was compared.
    """
    spec, seconds = chosen.entrant.spec, max(0.9 * seconds, SHORTEST_REFIT)
    assert spec
    if chosen.entrant.quick:
        work = chosen.trials[0].work * REFIT_EFFORT * growth
        options = replace(options, method="search", effort=work / WORK_PER_EFFORT, time_limit=seconds)
    else:
        options = replace(options, time_limit=min(seconds, LONGEST_REFIT * growth))

    def listener(progress: Progress) -> None:
        if progress.stage == "compiling":
            tell(progress.stage)

    return fit(spec, dataset, options, find_backend("highs"), progress=listener)


def _summary(
    race: Race, arena: Arena, chosen: Record | None, result: Result | None, seconds: float
) -> Comparison:
    shown = dict.fromkeys([*race.leaders(), *([chosen] if chosen else []), *race.retired, *race.baselines])
    rows = {record: record.contender() for record in sorted(shown, key=lambda record: record.loss)}
    rival = next((r for r in rows if r.entrant.spec is None and not rows[r].missed), None)
    notes, warnings = [], []
    if len(arena.y) < arena.usable_rows:
        notes.append(
            f"the models were compared on a sample of {len(arena.y):,} of the {arena.usable_rows:,} rows; "
            "a longer time limit takes a larger one"
        )
    if len(arena.whole) > 1:
        notes.append(
            "only rows that every spec keeps are used, and the baselines get the first spec's features"
        )
    if chosen and len(chosen.trials) < arena.folds:
        warnings.append(
            f"only {len(chosen.trials)} of the {arena.folds} folds were run, so the choice is a rough one; "
            "allow more time"
        )
    return Comparison(
        contenders=tuple(rows.values()),
        recommended=rows[chosen] if chosen else None,
        spec=chosen.entrant.spec if chosen else None,
        result=result,
        best=rows[race.running[0]] if race.running else None,
        best_baseline=rows[rival] if rival else None,
        behind_baseline=chosen.behind(rival) if chosen and rival else None,
        objective=arena.objective.kind,
        rows=len(arena.y),
        folds=arena.folds,
        tried=race.tried,
        failures=race.failures,
        stopped="time_limit" if race.cut_short else "finished",
        seconds=seconds,
        notes=tuple(notes),
        warnings=tuple(warnings),
    )
