"""One solve that runs elsewhere, as its caller sees it."""

import threading
import time
from dataclasses import replace

from committee_dsl.errors import CommitteeError
from committee_dsl.mip.backend import Outcome, Settings
from committee_dsl.mip.outcomes import best_of, checked
from committee_dsl.mip.program import Program


class Job:
    """Keeps the best outcome outside the solver, so that it outlives a crash or a kill."""

    def __init__(self, program: Program, settings: Settings) -> None:
        self.program = program
        self.settings = replace(settings, on_progress=None, should_stop=None)  # these can be pickled
        self.deadline = time.monotonic() + settings.time_limit
        self.latest = Outcome("limit")
        self.failure: CommitteeError | None = None
        self.ended = threading.Event()
        self._on_progress = settings.on_progress
        self._lock = threading.Lock()

    def report(self, outcome: Outcome) -> None:
        outcome = replace(checked(self.program, outcome), stopped="limit")
        with self._lock:
            if self.ended.is_set():
                return
            self.latest = latest = best_of(self.program, self.latest, outcome)
        if self._on_progress:
            self._on_progress(latest)

    def end(self, result: Outcome | CommitteeError) -> None:
        """The first call decides: an abandoned solver may still answer later."""
        with self._lock:
            if self.ended.is_set():
                return
            if isinstance(result, Outcome):
                self.latest = best_of(self.program, self.latest, result)
            else:
                self.failure = result
            self.ended.set()
