"""Repeating a fit, going on from one, stopping one, and bad options."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import committee_dsl as cmt
from committee_dsl.encoding.dataset import prepare
from committee_dsl.fit.attempts import start_from
from committee_dsl.fit.posing import pose_spec
from tests.problems import DATA, SPECS

PIMA = DATA / "pima.csv"
MAJORITY = "members 3\nlogic majority"


def saved(result, folder):
    result.committee.save(folder / "model.json")
    return (folder / "model.json").read_bytes()


@pytest.mark.parametrize(
    "spec",
    [
        "members 3\nlogic seniority",
        "features glucose, bmi, age\nmembers 2\nlogic xor",
        'target diabetes = "yes"\nmembers 1\nrequire recall >= 0.8\nrequire features <= 5\nweights integer -9..9',
    ],
)
def test_effort_repeats_to_the_byte_at_any_thread_count(spec, tmp_path):
    files = {saved(cmt.solve(spec, PIMA, effort=0.6, threads=threads), tmp_path) for threads in (1, 2, 5)}
    assert len(files) == 1


def test_another_seed_gives_another_fit():
    first, second = (cmt.solve(MAJORITY, PIMA, effort=0.1, seed=seed).committee.members for seed in (1, 2))
    assert first != second


def test_the_order_of_rows_and_columns_changes_nothing():
    table = pd.read_csv(PIMA)
    shuffled = table.sample(frac=1, random_state=0)[[*table.columns[-2::-1], "diabetes"]]
    first, second = (cmt.solve(MAJORITY, each, effort=0.3).committee.members for each in (table, shuffled))
    assert first == second


@pytest.mark.parametrize("logic", ["majority", "seniority", "learned"])
def test_a_start_is_never_made_worse(logic):
    spec, table = f"members 3\nlogic {logic}", DATA / "credit.csv"
    first = cmt.solve(spec, table, effort=1.5)
    assert cmt.solve(spec, table, effort=0.01, seed=5, start=first.committee).errors <= first.errors


def test_a_start_that_breaks_a_requirement_is_mended():
    start = cmt.solve("members 1", PIMA, effort=0.2).committee
    result = cmt.solve(
        "members 1\nrequire features <= 2\nrequire decreasing age", PIMA, effort=0.3, start=start
    )
    [member] = result.committee.members
    assert len(member.weights) <= 2
    assert member.weights.get("age", 0) <= 0


def test_a_larger_start_is_refused():
    with pytest.raises(cmt.InputError, match="the start has 3 members"):
        cmt.solve("members 1", PIMA, start=cmt.solve(MAJORITY, PIMA, effort=0.05).committee)


@pytest.mark.parametrize(
    ("smaller", "larger"),
    [
        *(
            ("members 1", f"members 3; logic {logic}")
            for logic in ("majority", "unanimity", "any", "xor", "tree", "learned")
        ),
        ("members 3; logic majority", "members 5; logic majority"),
        ("members 2; logic xor", "members 3; logic xor"),
        ("member m", "member f = age > 200; member m; logic f or m"),
        ("members 2; logic seniority", "members 4; logic seniority"),
        ("conditions 3; logic tree", "conditions 7; logic tree"),
    ],
)
def test_a_smaller_start_keeps_its_decisions(smaller, larger):
    first, spec = cmt.solve(smaller, PIMA, effort=0.2), cmt.parse(larger)
    posed = pose_spec(spec, prepare(spec.schema, cmt.read_table(PIMA)))
    assert posed.problem.quality(start_from(first.committee, posed)) <= (0, first.errors)


def test_a_start_may_have_columns_that_the_spec_has_not():
    first = cmt.solve("members 1; features glucose, bmi, age", PIMA, effort=0.2).committee
    assert cmt.solve("members 1; features glucose, bmi", PIMA, effort=0.05, start=first).errors < 200
    with pytest.raises(cmt.InputError, match="have no such feature"):
        cmt.solve("members 1", DATA / "wedges.csv", start=first)


@pytest.mark.parametrize("method", ["auto", "mip"])
def test_ctrl_c_gives_the_best_so_far(method):
    def interrupt(progress):
        if progress.loss is not None:
            raise KeyboardInterrupt

    result = cmt.solve("members 2\nlogic any", DATA / "haberman.csv", method=method, progress=interrupt)
    assert (result.stopped, result.status) == ("interrupted", "feasible")
    assert result.committee.evaluate(DATA / "haberman.csv").errors == result.errors


def test_fits_run_side_by_side_in_threads_and_leave_nothing_behind(capfd):
    handler = signal.getsignal(signal.SIGINT)
    with ThreadPoolExecutor(3) as pool:
        results = list(
            pool.map(lambda _: cmt.solve("members 1", DATA / "haberman.csv", time_limit=60), range(3))
        )
    assert [(result.status, result.errors) for result in results] == [("optimal", 66)] * 3
    assert signal.getsignal(signal.SIGINT) is handler
    assert tuple(capfd.readouterr()) == ("", "")


def test_a_tiny_problem_does_not_wait_for_the_kernels(tmp_path):
    command = [sys.executable, "-m", "committee_dsl.cli", "solve", SPECS / "xor.cmt", DATA / "corners.csv"]
    done = subprocess.run(
        command, capture_output=True, text=True, env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    )
    assert "Proven optimal" in done.stdout
    assert not list(tmp_path.rglob("*.nbc"))


def test_every_kernel_is_compiled_for_one_set_of_types():
    """A second set would compile in the middle of a fit, inside its time limit."""
    from committee_dsl.engines.proof.explore import explore
    from committee_dsl.engines.search.anneal import anneal
    from committee_dsl.engines.search.lattice import improve
    from committee_dsl.engines.search.smooth import run_descent

    random = np.random.default_rng(0)
    for rows in (30, 5000):
        x = random.normal(size=(rows, 3))
        for extra in (
            "require features <= 2",
            "weights integer -3..3",
            "require accuracy >= 0.6; require auc >= 0.55",
        ):
            cmt.solve(
                f"members 2\nlogic learned\n{extra}", x, x[:, 0] + random.normal(size=rows) > 0, effort=0.3
            )
    assert [len(kernel.signatures) for kernel in (explore, anneal, improve, run_descent)] == [1] * 4


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "best"}, "unknown method"),
        ({"time_limit": 0}, "time limit must be a number above 0"),
        ({"time_limit": float("nan")}, "time limit must be a number above 0"),
        ({"effort": 1, "method": "mip"}, "give a time limit instead"),
        ({"formulation": "paper", "method": "search"}, "cannot go with method search"),
        ({"big_m": 10}, "belong to the paper's formulation"),
        ({"seed": -1}, "seed must be a whole number"),
        ({"threads": 1.5}, "threads must be a whole number"),
        ({"start": "model.json"}, "a start is a Committee"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(cmt.InputError, match=message):
        cmt.solve("members 1", DATA / "corners.csv", **options)
