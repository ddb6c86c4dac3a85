"""Compiles all kernels on a first run, so that the wait comes once and not again with each new kind of spec."""

import subprocess
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from committee_dsl.costs import Costs
from committee_dsl.kernels import before_compiling
from committee_dsl.logic.circuit import Logic, Vote
from committee_dsl.problem import Problem, pose
from committee_dsl.proof.driver import Prover
from committee_dsl.restrictions import Restrictions
from committee_dsl.search.driver import Search


class _NotCachedError(Exception):
    pass


def load_if_cached(load: Callable[[], None]) -> bool:
    """Call `load`, and give up at the first kernel that would have to be compiled."""

    def refuse() -> None:
        raise _NotCachedError

    try:
        with before_compiling(refuse):
            load()
    except _NotCachedError:
        return False
    return True


def compile_kernels() -> None:
    """Numba compiles on one core, so a second process takes the prover. Whatever it leaves undone compiles on use."""
    root = Path(__file__).parents[2]
    quiet = subprocess.DEVNULL
    with subprocess.Popen(
        [sys.executable, "-m", __name__], cwd=root, stdin=quiet, stdout=quiet, stderr=quiet
    ) as child:
        try:
            plain = _sample_problem()
            whole = replace(plain, restrictions=replace(plain.restrictions, whole=(-1, 1)))
            for problem in (plain, whole):
                Search(problem, 0).load_kernels()
            child.wait()
        finally:
            child.kill()


def _sample_problem() -> Problem:
    x, y = np.array([[0.0], [1.0]]), np.array([False, True])
    return pose(Logic(1, 0, (Vote(0),)), x, y, Costs(1, 1), Restrictions.none(1, 1))


if __name__ == "__main__":
    if prover := Prover.of(_sample_problem()):
        prover.load_kernels()
    Search(replace(_sample_problem(), regularize=1.0), 0).load_kernels()
