from types import SimpleNamespace

import numpy as np
import pytest

import committee_dsl as cmt
from committee_dsl.assess.compare import baselines
from committee_dsl.encoding.dataset import prepare
from committee_dsl.errors import NoModelError


@pytest.fixture
def slow_boosting(monkeypatch):
    """By its clock an iteration takes a second, so the whole fit would take 100."""
    monkeypatch.setattr(baselines, "PROBED_CELLS", 0)
    monkeypatch.setattr(baselines, "time", SimpleNamespace(perf_counter=iter([0, 1, 1, 6]).__next__))
    x = np.arange(100) / 4
    rows = prepare(cmt.parse("members 1").schema, cmt.read_table({"x": x, "y": x > 12}))
    return lambda seconds: baselines.try_baseline(
        "gradient boosting", rows, np.ones(100), np.array([[1.0], [24.0]]), 0, seconds
    )


def test_a_baseline_that_would_overrun_the_limit_is_skipped(slow_boosting):
    with pytest.raises(NoModelError, match="no room"):
        slow_boosting(99)


def test_a_baseline_that_fits_within_the_limit_is_run(slow_boosting):
    predicted, *_ = slow_boosting(101)
    assert predicted.tolist() == [False, True]
