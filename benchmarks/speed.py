"""The default method beside cold solvers and a network, in one run. Prints the tables of docs/benchmarks.md.

Every figure is recounted by `solve`. Each cold solver has one thread, and `--jobs` of them run at a time.
"""

import argparse
import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import polars as pl

import committee_dsl as cmt
from benchmarks import growth
from benchmarks.compiler import sample
from benchmarks.markdown import print_table
from benchmarks.tables import as_numbers, frame, planted

XOR = "members 2\nlogic xor"
MAJORITY = "members 3\nlogic majority"
SEARCH_CASES = {
    "haberman": XOR,
    "bupa": XOR,
    "monk-2": MAJORITY,
    "wdbc": "members 2\nlogic not unanimity",
    "pima": MAJORITY,
    "tic-tac-toe": MAJORITY,
    "spambase": "members 2\nlogic unanimity",
    "banana": "members 5\nlogic seniority",
    "phoneme": "members 3\nlogic seniority",
    "magic": MAJORITY,
}
COLD = list(product(("paper", "tight"), ("highs", "scip")))
COLD_NAMES = [f"{formulation}, {'HiGHS' if backend == 'highs' else 'SCIP'}" for formulation, backend in COLD]
EQUAL_SECONDS, PROOF_SECONDS = 10, 30


@dataclass
class SearchRow:
    name: str
    default: cmt.Result
    trace: list[tuple[float, float]]  # seconds, and the errors by then
    cold: list[int | None]
    network: int


def cold(spec, table, settings, seconds, jobs):
    def run(setting):
        options = {"formulation": setting[0], "backend": setting[1], "method": "mip", "threads": 1}
        return cmt.solve(spec, table, time_limit=seconds, **options)

    with ThreadPoolExecutor(jobs) as pool:
        return list(pool.map(run, settings))


def network_errors(table: pl.DataFrame, neurons: int) -> int:
    """The fewest training errors of 10 starts."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.neural_network import MLPClassifier
    from sklearn.preprocessing import scale

    x, y, _ = as_numbers(table)
    x = scale(x)
    networks = (
        MLPClassifier((neurons,), "tanh", solver="lbfgs", max_iter=500, random_state=s) for s in range(10)
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return min(int((network.fit(x, y).predict(x) != y).sum()) for network in networks)


def search_row(name: str, spec: str, share: float, jobs: int) -> SearchRow:
    table, steps = frame(name), []
    default = cmt.solve(spec, table, time_limit=share * EQUAL_SECONDS, progress=steps.append)
    trace = [(step.seconds, step.loss) for step in steps if step.loss is not None]
    equal = [result.errors for result in cold(spec, table, COLD, share * EQUAL_SECONDS, jobs)]
    network = network_errors(table, len(default.committee.members))
    return SearchRow(name, default, [*trace, (default.seconds, default.errors)], equal, network)


def print_search(rows: list[SearchRow]) -> None:
    def label(row):
        members, logic = (line.split(maxsplit=1)[1] for line in SEARCH_CASES[row.name].splitlines())
        return f"{row.name}, {logic} of {members}"

    print_table(
        ["table, logic", "rows", "default", *COLD_NAMES, "network"],
        [[label(r), r.default.rows, r.default.errors, *r.cold, r.network] for r in rows],
    )


def print_proofs(share: float, jobs: int) -> None:
    def outcome(result):
        if result.stopped in ("proven", "solver"):
            return f"{result.errors} in {result.seconds:.2g} s"
        return f"{result.errors}, bound {'none' if result.bound is None else result.bound}"

    limit, rows = share * PROOF_SECONDS, []
    for name, spec, table in (
        ("haberman, 1 member", "members 1", frame("haberman")),
        ("wdbc, 1 member, 569 × 15", "members 1", sample("wdbc", 569, 15)),
        ("planted XOR of 2, 150 × 2", XOR, planted(XOR, 150, 2, 8, seed=1)),
    ):
        default, peers = cmt.solve(spec, table, time_limit=limit), cold(spec, table, COLD, limit, jobs)
        rows.append([name, outcome(default), *map(outcome, peers)])
    print_table(["table", "default", *COLD_NAMES], rows)
    harder = {
        "planted majority of 3, 500 × 2": (MAJORITY, planted(MAJORITY, 500, 2, 25, seed=1)),
        "banana, XOR of 2, 5,300 × 2": (XOR, frame("banana")),
        "planted XOR of 2, 100,000 × 2": (XOR, planted(XOR, 100_000, 2, 5000, seed=1)),
        "haberman, XOR of 2, 306 × 3": (XOR, frame("haberman")),
        "bupa, 1 member, 345 × 6": ("members 1", frame("bupa")),
        "ionosphere, 1 member, 351 × 33": ("members 1", frame("ionosphere")),
        "phoneme, 1 member, 5,404 × 5": ("members 1", frame("phoneme")),
    }
    results = [[name, outcome(cmt.solve(*case, time_limit=limit))] for name, case in harder.items()]
    print_table(["table", "default"], results)


def plot(rows: list[SearchRow], share: float, path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(11, 4.6), layout="constrained")
    for axes, row in zip(figure.subplots(2, 5, sharex=True).flat, rows, strict=True):
        axes.step(*zip(*row.trace, strict=True), where="post", color="#0072b2", label="default method")
        if found := [errors for errors in row.cold if errors is not None]:
            axes.plot(
                share * EQUAL_SECONDS,
                min(found),
                "s",
                color="#d55e00",
                label="best cold solver",
                clip_on=False,
            )
        axes.axhline(row.network, color="0.5", linestyle=":", label="network of as many neurons")
        axes.set(title=row.name, xscale="log", xlim=(0.005, 20), ylim=(0, 1.1 * axes.get_ylim()[1]))
        axes.spines[["top", "right"]].set_visible(False)
    figure.supxlabel("seconds")
    figure.supylabel("training errors")
    figure.legend(
        *figure.axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=3, frameon=False
    )
    figure.savefig(path, dpi=90)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=2, help="cold solvers at a time")
    parser.add_argument("--share", type=float, default=1, help="of every time limit, for a quick look")
    parser.add_argument("--plot", type=Path, default=Path("docs/images/search.png"))
    arguments = parser.parse_args()
    cmt.solve(XOR, frame("haberman"), effort=1)  # so that the kernels are warm
    growth.print_all(arguments.share)
    print_proofs(arguments.share, arguments.jobs)
    rows = [search_row(name, spec, arguments.share, arguments.jobs) for name, spec in SEARCH_CASES.items()]
    print_search(rows)
    plot(rows, arguments.share, arguments.plot)


if __name__ == "__main__":
    main()
