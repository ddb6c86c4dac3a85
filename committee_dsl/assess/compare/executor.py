"""Runs jobs through joblib: on this machine's cores, or on a Dask cluster."""

import multiprocessing
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, suppress
from itertools import chain
from typing import Any, Self

from joblib import Parallel, delayed, parallel_config
from threadpoolctl import threadpool_limits

from committee_dsl.assess.compare.trials import FoldJob, Trial, run_job
from committee_dsl.common import __version__
from committee_dsl.errors import InputError

CONNECTING_SECONDS = 5
SILENT_SECONDS = 10.0
GRACE_SECONDS = 2.0  # for a fit that began just before its deadline, and for the way back


class JobExecutor:
    """Local jobs run on threads, because the kernels release the GIL and a fit may take a millisecond."""

    def __init__(self, threads: int, scheduler: str | None) -> None:
        self._threads, self._scheduler = threads, scheduler
        self._resources = ExitStack()
        self._client: Any = None
        self.workers = threads
        self.warnings: list[str] = []

    def __enter__(self) -> Self:
        if self._scheduler is not None:
            self._client = _connect(self._scheduler, self._resources)
            self.workers = sum(self._client.nthreads().values())
        self._resources.enter_context(threadpool_limits(1, user_api="blas"))
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(OSError):  # the scheduler may be gone
            self._resources.close()

    def prepare(self, load: Callable[[], str]) -> None:
        """Have every machine load its code, which returns its version."""
        load()
        if self._client is None:
            return
        for worker, version in self._client.run(load, on_error="return").items():
            if version != __version__ and not isinstance(version, OSError):  # Dask replaces a dead worker
                raise InputError(
                    f"the Dask worker {worker} needs committee_dsl {__version__}, but it answered: {version}"
                )

    def run(self, jobs: Sequence[FoldJob]) -> Iterator[Trial]:
        """Trials as they finish. Each is brought here at once, so a worker's death takes none with it."""
        if self._client is not None and jobs:
            finished = set()
            try:
                for trial in self._on_cluster(jobs):
                    finished.add(trial.name)
                    yield trial
                return
            except (OSError, CancelledError, multiprocessing.TimeoutError):
                self.warnings.append("the Dask cluster stopped answering, so the rest ran on this machine")
                self._client, self.workers = None, self._threads
                jobs = [job for job in jobs if job.candidates[0].name not in finished]
        parallel = Parallel(self._threads, backend="threading", batch_size=1, return_as="generator_unordered")
        yield from chain.from_iterable(parallel(map(delayed(run_job), jobs)))

    def _on_cluster(self, jobs: Sequence[FoldJob]) -> Iterator[Trial]:
        """A job carries its own rows. Rows scattered beforehand would die with their worker."""
        patience = _patience(max(0, *(job.deadline.left for job in jobs)))
        if not self._client.nthreads():
            raise ConnectionError
        with parallel_config("dask", client=self._client):
            parallel = Parallel(-1, batch_size=1, return_as="generator_unordered", timeout=patience)
        yield from chain.from_iterable(parallel(map(delayed(run_job), jobs)))


def _patience(seconds_left: float) -> float:
    """How long to wait for the next result before the cluster is given up."""
    return min(seconds_left + GRACE_SECONDS, max(seconds_left / 4, SILENT_SECONDS))


def _connect(address: str, resources: ExitStack) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError("a scheduler needs Dask; install this package as committee_dsl[dask]") from None
    if not address.strip():  # Dask would start a cluster of its own
        raise InputError("the scheduler's address is empty; it looks like tcp://127.0.0.1:8786")
    try:
        client = Client(address, timeout=CONNECTING_SECONDS, set_as_default=False)
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    try:
        client.wait_for_workers(1, timeout=CONNECTING_SECONDS)
    except OSError:
        client.close()
        raise InputError(
            f"the Dask scheduler at {address} has no workers; start one with `dask worker`"
        ) from None
    resources.callback(client.close)
    return client
