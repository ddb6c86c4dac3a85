"""The budget of a fit. It runs on time or, for a repeatable fit, on counted work."""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from math import inf

WORK_PER_EFFORT = 0.25  # in the stages' rough seconds of one core


class Clock:
    def __init__(self, seconds: float, effort: float | None) -> None:
        self.repeatable = effort is not None
        self._seconds, self._work_limit = seconds, inf if effort is None else effort * WORK_PER_EFFORT
        self._began = time.perf_counter()
        self._work = self._kept_back = 0.0
        self.stage_seconds: dict[str, float] = defaultdict(float)

    @property
    def elapsed(self) -> float:
        return time.perf_counter() - self._began

    @property
    def seconds_left(self) -> float:
        return self._seconds - self.elapsed

    @property
    def out_of_time(self) -> bool:
        return self.seconds_left <= self._kept_back

    @property
    def now(self) -> float:
        """How much of the budget is spent. Stages plan by this and by `left`, never by the time itself."""
        return self._work if self.repeatable else self.elapsed

    @property
    def left(self) -> float:
        return self._work_limit - self._work if self.repeatable else self.seconds_left - self._kept_back

    def before(self, moment: float) -> bool:
        return self.now < moment and self.left > 0 and not self.out_of_time

    def after_share(self, share: float) -> float:
        """The moment at which this share of what is left is spent."""
        return self.now + share * self.left

    def charge(self, work: float) -> None:
        self._work += work

    def keep_back(self, seconds: float) -> None:
        """Leave time to finish the answer."""
        self._kept_back = min(seconds, self._seconds / 4)

    @contextmanager
    def paused(self) -> Iterator[None]:
        """For loading and compiling code, which is no part of the fit."""
        elapsed = self.elapsed
        try:
            yield
        finally:
            self._began = time.perf_counter() - elapsed

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        began = self.elapsed
        try:
            yield
        finally:
            self.stage_seconds[name] += self.elapsed - began
