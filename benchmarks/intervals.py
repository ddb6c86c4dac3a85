"""How often the interval of `--cv 5` holds the saved rule's accuracy on new rows: python -m benchmarks.intervals

Each trial fits to a small sample of a large table, and takes the accuracy on the other rows as the truth.
"""

from itertools import product

import numpy as np
import polars as pl

import committee_dsl as cmt
from benchmarks.tables import frame
from committee_dsl.assess.intervals import wilson

TABLES = ("banana", "magic", "phoneme")
SPECS = ("members 1", "members 2\nlogic unanimity", "members 3\nlogic majority")
ROWS, SAMPLES = 200, 25


def trial(table: pl.DataFrame, spec: str, seed: int) -> list[bool]:
    """Whether the truth is in the interval with whole rows, and in the one that is reported."""
    sample = np.random.default_rng(seed).permutation(len(table)) < ROWS
    result = cmt.solve(spec, table.filter(sample), cv=5, method="search", effort=0.02, seed=seed, threads=1)
    truth = result.committee.evaluate(table.filter(~sample)).accuracy
    reported = result.held_out.intervals["accuracy"]
    return [interval.low <= truth <= interval.high for interval in (wilson(reported.value, ROWS), reported)]


def main() -> None:
    cases = enumerate(product(map(frame, TABLES), SPECS, range(SAMPLES)))
    trials = [trial(table, spec, seed) for seed, (table, spec, _) in cases]
    whole, reported = np.mean(trials, axis=0)
    print(f"{len(trials)} trials: {whole:.0%} with whole rows, {reported:.0%} as reported")


if __name__ == "__main__":
    main()
