"""`solve`, as the package exports it: a fit, and on request its figures on rows that it never saw."""

from collections.abc import Callable, Mapping
from numbers import Integral, Real
from typing import Any

from committee_dsl.data.dataset import prepare
from committee_dsl.errors import InputError
from committee_dsl.fit.inputs import as_spec, as_table
from committee_dsl.fit.options import Options, checked_formulation
from committee_dsl.mip.backend import Backend
from committee_dsl.mip.registry import check_options, find_backend
from committee_dsl.model.committee import Committee
from committee_dsl.result import Progress, Result
from committee_dsl.selection.held_out import with_folds, with_holdout, with_test
from committee_dsl.selection.timekeeping import Run
from committee_dsl.spec import Spec


def solve(
    spec: Spec | str,
    data: Any,
    y: Any = None,
    *,
    holdout: float | None = None,
    test: Any = None,
    cv: int | None = None,
    backend: str | Backend = "highs",
    method: str = "auto",
    formulation: str = "tight",
    big_m: float | None = None,
    epsilon: float | None = None,
    time_limit: float | None = None,
    effort: float | None = None,
    start: Committee | None = None,
    solver_options: Mapping[str, object] | None = None,
    seed: int = 0,
    threads: int | None = None,
    verbose: bool = False,
    progress: Callable[[Progress], None] | None = None,
) -> Result:
    """Fit a committee to a table: a path, a pandas or Polars frame, or an array with its labels in `y`.

    The options are those of `cmtc solve`. The time limit is 10 seconds unless `effort` is given. On Ctrl-C
    the result holds the best committee so far, and its `stopped` is "interrupted".

    One of three options fills the result's `held_out`. `holdout` is a share of the rows to keep from the fit.
    `test` is a second labelled table, or a tuple `(X, y)`. `cv` is a number of folds, which share the time
    limit with the fit on all rows.
    """
    _check_held_out(holdout, test, cv)
    options = Options(
        method=method,
        formulation=checked_formulation(formulation, big_m, epsilon),
        time_limit=time_limit,
        effort=effort,
        solver_options=solver_options or {},
        seed=seed,
        threads=threads,
        verbose=verbose,
    )
    solver = find_backend(backend)
    check_options(solver, options.solver_options)
    spec = as_spec(spec)
    run, table = Run(spec, options, solver, progress), as_table(spec, data, y)
    if holdout is not None:
        return with_holdout(run, table, float(holdout), start)
    if cv is not None:
        return with_folds(run, table, int(cv), start)
    if test is not None:
        test_data, test_y = test if isinstance(test, tuple) and len(test) == 2 else (test, None)
        return with_test(run, table, as_table(spec, test_data, test_y), start)
    return run.fit(prepare(spec.schema, table), 1, start)


def _check_held_out(holdout: object, test: object, cv: object) -> None:
    if sum(option is not None for option in (holdout, test, cv)) > 1:
        raise InputError("holdout, test and cv each choose the rows to judge on; give only one of them")
    if holdout is not None and not (isinstance(holdout, Real) and 0 < float(holdout) < 1):
        raise InputError(f"holdout is a share of the rows between 0 and 1, as in 0.25, not {holdout!r}")
    if cv is not None and not (isinstance(cv, Integral) and int(cv) >= 2):
        raise InputError(f"cv is a number of folds, 2 or more, not {cv!r}")
