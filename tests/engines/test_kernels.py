"""Each kernel against plain NumPy, and the cache that holds them."""

import importlib.util
import sys
from itertools import product

import numpy as np
import pytest

import committee_dsl as cmt
from committee_dsl.engines.search import context, hinge_descent, lattice, smooth
from committee_dsl.engines.search.anneal import Cooling
from committee_dsl.engines.search.hinge_moves import HingeObjective
from committee_dsl.engines.search.penalty import STRICT
from committee_dsl.engines.search.population import Population
from committee_dsl.engines.search.rows import BLOCK
from committee_dsl.problem.costs import Costs, goals_of
from committee_dsl.problem.losses import CAP
from committee_dsl.problem.problem import Candidate
from tests.problems import DATA, problem_of

LOGICS = ["members 1", "members 2\nlogic xor", "members 3\nlogic majority", "members 3\nlogic seniority"]
PIMA = cmt.read_table(DATA / "pima.csv").take(np.arange(BLOCK))
REQUIRED = 'target diabetes = "yes"\nrequire recall >= 0.9\nrequire precision >= 0.6\n'


def random_individual(problem, random):
    planes = random.normal(size=problem.free.shape).astype(np.float32)
    choices = tuple(bool(index % 2) for index in range(problem.logic.choices))
    return context.Individual(planes, choices, problem.restrictions.allowed, np.ones(len(problem.limits)))


def differences(function, at, step=1e-5):
    nudges = step * np.eye(at.size).reshape(-1, *at.shape)
    return np.reshape([function(at + nudge) - function(at - nudge) for nudge in nudges], at.shape) / (
        2 * step
    )


def interpreted(kernel, **changed):
    """The kernel and its steps as plain Python, so that a test can see inside."""
    names = {name: getattr(value, "py_func", value) for name, value in kernel.py_func.__globals__.items()}
    return type(kernel.py_func)(kernel.py_func.__code__, names | changed)


@pytest.mark.parametrize("logic", LOGICS)
def test_the_smooth_step_follows_the_gradient_of_its_loss(logic):
    problem, random = problem_of(logic, PIMA), np.random.default_rng(0)
    rows, start = context.SearchContext(problem).rows, random_individual(problem, random)
    members, width = start.planes.shape
    sharpness, tolerance = 2.0, 0.3

    def likelihood(planes):
        scaled = sharpness * planes @ rows.x[0]
        yes, positive = 0.5 + 0.5 * scaled / np.hypot(1, scaled), 0
        for votes in map(np.array, product((False, True), repeat=members)):
            chance = np.where(votes[:, None], yes, 1 - yes).prod(axis=0)
            positive += chance * problem.logic.decide(votes[:, None], start.choices)
        right = np.where(rows.gains[0] > 0, positive, 1 - positive)
        return (np.abs(rows.gains[0]) * (1 + tolerance) * np.log(right + tolerance)).sum()

    planes = start.planes / np.linalg.norm(start.planes, axis=1, keepdims=True)
    bases = smooth.Bases(np.eye(width, dtype=np.float32)[None], *np.zeros((2, members), dtype=int))
    plan = smooth.Descent(1, (1.0, 1.0), (sharpness,) * 2, (0.01, 0.01), (tolerance,) * 2)
    arguments = np.array(start.choices, dtype=np.int64), plan, 0, np.zeros(1, dtype=bool)
    moved = smooth.descend(rows, bases, planes.copy(), *arguments) - planes
    slope = differences(likelihood, planes.astype(float))
    slope -= planes * (slope * planes).sum(axis=1, keepdims=True)  # a plane keeps its length
    for step, own in zip(moved, slope, strict=True):
        assert step / np.linalg.norm(step) == pytest.approx(own / np.linalg.norm(own), abs=3e-3)


@pytest.mark.parametrize("logic", LOGICS)
def test_the_hinge_descent_takes_the_gradient_of_the_written_loss(logic):
    problem, random = problem_of(f"{logic}\nregularize 1e-9", PIMA), np.random.default_rng(0)
    objective, start = HingeObjective(context.SearchContext(problem)), random_individual(problem, random)
    planes, gradients = start.planes / 3, []

    def record(x, by_vote, slope, gradient):
        smooth.accumulate.py_func(x, by_vote, slope, gradient)
        gradients.append(gradient.copy())

    nodes, root = problem.diagram.resolved(start.choices)
    rows = hinge_descent.HingeRows(
        objective._x,
        objective._stakes([]),
        objective._accepted,
        np.array(nodes),
        root,
        *objective.bounds(start),
    )
    plan = hinge_descent.HingeDescent(1, (1.0, 1.0), (1e-4, 1e-4), (0.1, 0.1), (CAP, CAP), (1e-9, 1e-9))
    steps = {name: interpreted(getattr(hinge_descent, name)) for name in ("margin_slopes", "_weigh")}
    interpreted(hinge_descent.descend_hinge, accumulate=record, **steps)(
        rows, np.array([planes, *np.zeros((3, *planes.shape), np.float32)]), plan, 0, [False]
    )
    slope = differences(
        lambda at: problem.loss.value(problem, Candidate(at, start.choices)), planes.astype(float)
    )
    assert np.array(gradients) == pytest.approx(-slope, abs=0.02 * np.abs(slope).max())


def strict_energy(problem, candidate):
    excess = sum(max(limit.costs.total(problem.decide(candidate)) - limit.cap, 0) for limit in problem.limits)
    loss = problem.quality(candidate).loss - problem.costs.least
    return loss / problem.costs.typical + STRICT * excess / problem.row_weight


@pytest.mark.parametrize("sweeps", [0, 5])
@pytest.mark.parametrize("logic", LOGICS)
def test_annealing_keeps_true_totals(logic, sweeps):
    problem, random = problem_of(REQUIRED + logic, PIMA), np.random.default_rng(0)
    plan = Cooling(sweeps, (1.0, 0.1), 100, 300, 0.1, 1.0)
    annealed = context.SearchContext(problem).annealed(random_individual(problem, random), plan, random)
    assert annealed.energy == pytest.approx(strict_energy(problem, annealed.candidate), rel=1e-4)


@pytest.mark.parametrize("logic", LOGICS)
def test_the_lattice_walk_keeps_true_totals(logic):
    problem, random = problem_of(f"{REQUIRED}weights integer -5..5\n{logic}", PIMA), np.random.default_rng(0)
    whole = lattice.on_lattice(context.SearchContext(problem), random_individual(problem, random), 50, random)
    assert problem.quality(whole.candidate).excess < np.inf
    assert whole.energy == pytest.approx(strict_energy(problem, whole.candidate), abs=1e-3)


def test_annealing_earns_its_place(monkeypatch):
    problem = problem_of("members 1", DATA / "credit.csv")

    def errors():
        population = Population(problem, 0)
        found = [population.admit(population.next_task()()) for _ in range(16)]
        return min(problem.quality(candidate).loss for candidate in found if candidate)

    with_annealing, annealed = errors(), context.SearchContext.annealed
    monkeypatch.setattr(
        context.SearchContext,
        "annealed",
        lambda self, one, plan, *more: annealed(self, one, plan._replace(sweeps=0), *more),
    )
    assert with_annealing <= 224
    assert errors() > 224


def test_goals_add_up_to_tables_of_any_number_of_decisions():
    random = np.random.default_rng(0)
    totals = [Costs(random.integers(-2, 3, (4, 30)) * 1.0) for _ in range(3)]
    goals = goals_of(totals)
    for decisions in random.integers(4, size=(20, 30)):
        missed = sum(goal.costs @ ~goal.accepted[decisions[goal.rows]] for goal in goals)
        assert missed.tolist() == [costs.total(decisions) - costs.least for costs in totals]


KERNEL = """
from committee_dsl.engines.kernels import kernel
from frozen_steps import capped

@kernel
def run(number):
    return capped(number)
"""


def test_a_cached_kernel_is_compiled_again_when_a_constant_in_another_file_changes(tmp_path, monkeypatch):
    def imported(name, text):
        if not (path := tmp_path / f"{name}.py").exists() or path.read_text() != text:
            path.write_text(text)
        module = importlib.util.module_from_spec(importlib.util.spec_from_file_location(name, path))
        monkeypatch.setitem(sys.modules, name, module)
        exec(compile(text, path, "exec"), vars(module))
        return module

    def run(most):
        imported("frozen_constants", f"MOST = {most}")
        imported(
            "frozen_steps",
            "from committee_dsl.engines.kernels import step\nfrom frozen_constants import MOST\n"
            "@step\ndef capped(number): return min(number, MOST)",
        )
        kernel = imported("frozen_kernel", KERNEL).run
        return kernel(100), bool(kernel.stats.cache_hits)

    assert [run(20), run(20), run(30)] == [(20, False), (20, True), (30, False)]
