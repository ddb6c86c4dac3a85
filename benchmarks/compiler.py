"""What conflicts do for a cold solver, and `--method grow` beside the joint fit. Prints tables of docs/benchmarks.md.

The search for conflicts was tuned on haberman, pima, bupa, wdbc, ionosphere and rice, so it is timed on other tables.
"""

import argparse
import statistics
import time
from itertools import product

import numpy as np
import polars as pl
from joblib import Parallel, delayed

import committee_dsl as cmt
from benchmarks.markdown import print_table
from benchmarks.tables import as_numbers, frame
from committee_dsl.mip import Settings
from committee_dsl.mip.registry import find_backend

AIM = 'target label = "yes"; maximize accuracy; '
TABLES = ("heart", "saheart", "australian", "sonar", "phoneme", "spambase", "magic", "twonorm")
# Members, rows and columns.
SHAPES = [("members 1", 70, 4), ("members 1", 100, 10), ("members 2; logic unanimity", 40, 2)]
SOLVERS = ("highs", "scip")
GROWN = ("haberman", "bupa", "heart", "saheart", "pima", "banana", "phoneme", "spambase")
PROOF_SECONDS, FIT_SECONDS = 20, 2


def sample(name: str, rows: int, columns: int) -> pl.DataFrame:
    """On the columns that correlate most with the label."""
    x, y, names = as_numbers(table := frame(name))
    best = np.argsort([-abs(np.corrcoef(column, y)[0, 1]) for column in x.T])[:columns]
    cells = {names[at]: x[:, at] for at in best}
    return pl.DataFrame(cells).with_columns(table["label"]).sample(rows, seed=0)


def proof(
    spec: str, table: pl.DataFrame, solver: str, conflicts: bool, limit: float
) -> tuple[float, float | None]:
    """The seconds from the table to the proof, and the optimum if there was one in the time."""
    backend, began = find_backend(solver), time.perf_counter()
    program = cmt.compile(AIM + spec, table, conflicts=conflicts).program
    outcome = backend.solve(program, Settings(time_limit=limit - (time.perf_counter() - began)))
    is_proven = outcome.stopped == "optimal"
    return (
        (time.perf_counter() - began, round(program.objective(outcome.solution)))
        if is_proven
        else (limit, None)
    )


def both_ways(spec: str, table: pl.DataFrame, solver: str, limit: float) -> list[tuple[float, float | None]]:
    proof(spec, table.head(12), solver, True, limit)  # so that the code is loaded
    return [proof(spec, table, solver, conflicts, limit) for conflicts in (False, True)]


def print_conflicts(limit: float, jobs: int) -> None:
    for spec, size, columns in SHAPES:
        tasks = product([sample(name, size, columns) for name in TABLES], SOLVERS)
        runs = iter(Parallel(jobs)(delayed(both_ways)(spec, *task, limit) for task in tasks))
        rows, ratios = [], {solver: [] for solver in SOLVERS}
        for name in TABLES:
            cells, optima = [], set()
            for solver in SOLVERS:
                pair = next(runs)
                ratios[solver].append(pair[0][0] / pair[1][0])
                cells += [
                    *(f"over {limit:g}" if best is None else seconds for seconds, best in pair),
                    ratios[solver][-1],
                ]
                optima |= {best for _, best in pair if best is not None}
            assert len(optima) < 2, f"the programs of {name} disagree: {optima}"
            rows.append([name, min(optima, default=None), *cells])
        medians = [cell for solver in SOLVERS for cell in ("", "", statistics.median(ratios[solver]))]
        print(f"`{spec}`, on {size} rows and {columns} columns:\n")
        header = [
            cell
            for solver in ("HiGHS", "SCIP")
            for cell in (f"{solver} without (s)", "with (s)", "times sooner")
        ]
        print_table(["table", "errors", *header], [*rows, ["median", "", *medians]])


def print_growing(seconds: float) -> None:
    rows = []
    for name in GROWN:
        options = {"holdout": 0.3, "time_limit": seconds}
        fits = [
            cmt.solve(AIM + "members 4; logic seniority", frame(name), method=own, **options)
            for own in ("grow", "auto")
        ]
        held_out = [f"{100 * fit.held_out.metrics.accuracy:.1f}" for fit in fits]
        rows.append([name, fits[0].rows, *(fit.errors for fit in fits), *held_out])
    print_table(
        ["table", "training rows", "errors, grown", "joint", "held-out accuracy, grown", "joint"], rows
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=2, help="cold solvers at a time")
    parser.add_argument("--share", type=float, default=1, help="of every time limit, for a quick look")
    arguments = parser.parse_args()
    print_growing(arguments.share * FIT_SECONDS)
    print_conflicts(arguments.share * PROOF_SECONDS, arguments.jobs)


if __name__ == "__main__":
    main()
