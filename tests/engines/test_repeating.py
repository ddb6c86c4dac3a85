"""A fit by effort does not depend on timing."""

from concurrent.futures import wait

import pytest

from committee_dsl.engines.context import FitContext
from committee_dsl.engines.ledger import Ledger
from committee_dsl.engines.options import Options
from committee_dsl.engines.search.stage import REPEATABLE_WINDOW, SearchStage
from committee_dsl.mip.registry import find_backend
from tests.problems import DATA, problem_of


@pytest.mark.parametrize("interrupted", [False, True])
def test_tasks_that_end_after_the_last_turn_count_only_in_a_fit_cut_short(interrupted):
    ledger = Ledger(problem_of("members 3\nlogic majority", DATA / "pima.csv"))
    with FitContext(Options(effort=1, threads=2), find_backend("highs"), None) as context:
        stage = SearchStage(ledger, context)
        stage.run(0, 0, lambda: True)
        wait(stage._running)
        context.interrupted = interrupted
        stage.pause()
    assert len(stage._population._individuals) == (REPEATABLE_WINDOW if interrupted else 1)
