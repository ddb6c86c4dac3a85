"""One time limit and one line of progress for a run of several fits."""

import time
from collections.abc import Callable
from dataclasses import replace

from committee_dsl.data.dataset import Dataset
from committee_dsl.fit.options import Options
from committee_dsl.fit.solve import fit
from committee_dsl.mip.backend import Backend
from committee_dsl.model.committee import Committee
from committee_dsl.result import Progress, Result
from committee_dsl.spec import Spec

_SHORTEST_FIT = 1e-3  # seconds; a time limit must be above 0


class Run:
    def __init__(
        self, spec: Spec, options: Options, backend: Backend, listener: Callable[[Progress], None] | None
    ) -> None:
        self.spec, self.options, self._backend, self._listener = spec, options, backend, listener
        self._began: float | None = None

    @property
    def elapsed(self) -> float:
        """Since the first fit began."""
        return 0.0 if self._began is None else time.perf_counter() - self._began

    @property
    def seconds_left(self) -> float:
        return self.options.seconds - self.elapsed

    def fit(
        self, dataset: Dataset, fits_left: int, start: Committee | None = None, title: str = ""
    ) -> Result:
        """One fit, in an equal share of the time that is left. Each fit gets the whole effort."""
        before, loads_code = self.elapsed, self._began is None

        def tell(progress: Progress) -> None:
            nonlocal loads_code
            if progress.stage == "compiling":
                loads_code = True
            elif title:
                progress = replace(progress, stage=f"{title}, {progress.stage}")
            if self._listener:
                self._listener(replace(progress, seconds=before + progress.seconds))

        options = replace(self.options, time_limit=max(self.seconds_left / fits_left, _SHORTEST_FIT))
        result = fit(self.spec, dataset, options, self._backend, start, tell)
        if loads_code:  # as in a single fit, the limit leaves out loading and compiling
            self._began = time.perf_counter() - before - result.seconds
        return result
