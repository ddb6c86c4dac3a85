import os
import select
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass

import numpy as np
import pytest

from committee_dsl.errors import InputError, SolverError
from committee_dsl.mip import Outcome, Settings
from committee_dsl.mip.registry import find_backend
from committee_dsl.mip.runner import Runner
from tests.mip import programs
from tests.mip.programs import NEVER

KNAPSACK, OPTIMUM = programs.knapsack()
NOTHING_TAKEN = np.zeros(12)
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")


@pytest.fixture(autouse=True)
def children(monkeypatch, capfd):
    """The processes that a test starts. None may outlive it or print."""
    started = []

    class Recorded(subprocess.Popen):
        def __init__(self, *arguments, **keywords):
            super().__init__(*arguments, **keywords)
            started.append(self)

    monkeypatch.setattr(subprocess, "Popen", Recorded)
    yield started
    left = [child for child in started if child.returncode is None]
    for child in left:
        child.kill()
    assert not left
    assert capfd.readouterr() == ("", "")


@dataclass
class Own:
    """A user's back end. It holds a local function, so it cannot be pickled."""

    solve: object
    name: str = "own"


def run(runner, program=KNAPSACK, **settings):
    runner.start(program, Settings(**settings))
    assert runner.wait(NEVER)
    return runner.finish()


def start_until_solution(runner):
    program, found = programs.noisy_plane(100), threading.Event()
    runner.start(program, Settings(on_progress=lambda step: step.solution is None or found.set()))
    assert found.wait(NEVER)
    return program


@pytest.mark.parametrize("name", ["highs", "scip", "cvxpy"])
def test_one_child_solves_program_after_program_and_can_be_stopped(name, children):
    with Runner(find_backend(name)) as runner:
        runner.wait_ready()
        assert run(runner).bound == pytest.approx(OPTIMUM)
        assert run(runner, programs.odd_sum_of_evens()).stopped == "infeasible"
        program = start_until_solution(runner)
        assert not runner.wait(0)
        outcome = runner.finish()
    assert (outcome.stopped, len(children)) == ("limit", 1)
    assert program.admits(outcome.solution)


@posix_only
def test_solver_that_overruns_is_killed_and_replaced(children):
    with Runner(find_backend("highs")) as runner:
        runner.wait_ready()
        children[0].send_signal(signal.SIGSTOP)
        assert run(runner, time_limit=0.01) == Outcome("limit")
        assert children[0].returncode == -signal.SIGKILL
        assert run(runner).stopped == "optimal"


@posix_only
def test_solver_that_ignores_a_stop_leaves_its_solution(children):
    with Runner(find_backend("highs")) as runner:
        program = start_until_solution(runner)
        children[0].send_signal(signal.SIGSTOP)
        assert program.admits(runner.finish().solution)
        assert runner.failure is None


def test_crash_leaves_the_solution_and_the_cause(children):
    with Runner(find_backend("highs")) as runner:
        program = start_until_solution(runner)
        children[0].kill()
        assert runner.wait(NEVER)
        assert program.admits(runner.finish().solution)
        assert "highs crashed with" in str(runner.failure)
        assert run(runner).stopped == "optimal"


def test_crash_without_a_solution_is_raised(children):
    with Runner(find_backend("highs")) as runner:
        children[0].kill()
        with pytest.raises(SolverError, match="highs crashed with"):
            run(runner, programs.market_split()[0])


def test_bad_options_are_raised():
    with Runner(find_backend("highs")) as runner:
        with pytest.raises(InputError, match="did you mean 'mip_rel_gap'"):
            run(runner, options={"mip_gap": 1})
        with pytest.raises(SolverError, match="cannot be sent its options"):
            run(runner, options={"mip_rel_gap": lambda: 1})


def test_log_of_the_child_goes_to_standard_error(capfd):
    with Runner(find_backend("scip")) as runner:
        run(runner, verbose=True)
    out, err = capfd.readouterr()
    assert out == ""
    assert "Dual Bound" in err


def test_ctrl_c_in_the_block_ends_the_child_and_keeps_the_solution(children):
    runner = Runner(find_backend("highs"))

    def interrupted():
        with runner:
            start_until_solution(runner)
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert children[0].returncode is not None
    assert runner.finish().solution is not None


def test_child_ends_when_its_parents_pipe_closes(children):
    """As it does when the parent is killed."""
    with Runner(find_backend("scip")) as runner:
        start_until_solution(runner)
        children[0].stdin.close()
        assert children[0].wait(NEVER) == 1


def test_runners_work_side_by_side_off_the_main_thread():
    def bound(name):
        with Runner(find_backend(name)) as runner:
            return run(runner).bound

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(bound, ["highs", "scip"])) == pytest.approx([OPTIMUM] * 2)


def test_own_back_end_runs_in_this_process(children):
    def solve(program, settings):
        return Outcome("optimal", [settings.options["value"]] * len(program.cost))

    with Runner(find_backend(Own(solve))) as runner:
        outcome = run(runner, options={"value": 0})
    assert (outcome.stopped, outcome.solution.tolist(), outcome.bound) == ("optimal", [0] * 12, 0)
    assert not children


def test_own_back_end_that_overruns_is_left_behind_and_told_to_stop():
    reported, release, answered, told = threading.Event(), threading.Event(), threading.Event(), []

    def solve(program, settings):
        settings.on_progress(Outcome("limit", NOTHING_TAKEN, -1000))
        reported.set()
        release.wait(NEVER)
        told.append(settings.should_stop())
        settings.on_progress(Outcome("limit", NOTHING_TAKEN, -1))
        answered.set()
        return Outcome("infeasible")

    with Runner(Own(solve)) as runner:
        runner.start(KNAPSACK, Settings(time_limit=0))
        assert reported.wait(NEVER)
        assert runner.wait(NEVER)
        release.set()
        assert answered.wait(NEVER)
        outcome = runner.finish()
    assert (outcome.stopped, outcome.bound, told) == ("limit", -1000, [True])
    assert outcome.solution == pytest.approx(NOTHING_TAKEN)


def test_optimal_with_an_open_gap_is_only_a_limit():
    with Runner(Own(lambda *_: Outcome("optimal", NOTHING_TAKEN, -5))) as runner:
        assert run(runner).stopped == "limit"


@pytest.mark.parametrize(
    ("solve", "cause"),
    [
        (lambda *_: 1 / 0, "own failed: ZeroDivisionError"),
        (lambda *_: sys.exit("no licence"), "own failed: SystemExit: no licence"),
        (lambda *_: None, "NoneType, not an Outcome"),
        (lambda *_: Outcome("done"), "stopped as 'done'"),
        (lambda *_: Outcome("optimal"), "no solution"),
        (lambda *_: Outcome("limit", np.zeros(3)), "for 12 variables"),
        (lambda *_: Outcome("limit", NOTHING_TAKEN + np.nan), "not finite"),
        (lambda *_: Outcome("limit", None, np.nan), "bound of NaN"),
    ],
)
def test_fault_of_an_own_back_end_is_named(solve, cause):
    with Runner(Own(solve)) as runner, pytest.raises(SolverError, match=cause):
        run(runner)


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere the child has to notice by itself")
def test_child_that_cannot_read_its_pipe_dies_with_a_killed_parent():
    """A stopped child stands for one whose solver holds the GIL."""
    script = """
import os, signal
from committee_dsl.mip.runner import SolverProcess
from committee_dsl.mip.registry import find_backend
child = SolverProcess(find_backend("highs"))
child.ready.wait()
child.process.send_signal(signal.SIGSTOP)
print(child.process.pid, flush=True)
input()
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as parent:
        child = os.pidfd_open(int(parent.stdout.readline()))
        parent.kill()
    has_ended = select.select([child], [], [], NEVER)[0]
    if not has_ended:
        signal.pidfd_send_signal(child, signal.SIGKILL)
    os.close(child)
    assert has_ended


def test_child_outlives_the_thread_that_opened_the_runner(children):
    with ExitStack() as stack:
        with ThreadPoolExecutor(1) as pool:
            runner = pool.submit(stack.enter_context, Runner(find_backend("highs"))).result()
            runner.wait_ready()
        assert run(runner).stopped == "optimal"
    assert len(children) == 1
