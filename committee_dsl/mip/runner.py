"""Runs a back end where it can be stopped, and keeps its time limit whatever it does.

A built-in one runs in a child process, which can be killed. A user's own runs on a thread, since another
process may be unable to import or unpickle it.
"""

import math
import os
import pickle
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import IO, Self, cast

from committee_dsl.errors import CommitteeError, InputError, SolverError
from committee_dsl.mip.backend import Backend, Outcome, Settings, best_of, checked, solve_checked
from committee_dsl.mip.program import Program
from committee_dsl.mip.worker import STOP, send

GRACE_AFTER_LIMIT = 0.4
GRACE_AFTER_ASKING = 0.25
_LONGEST_WAIT = 0.1  # on Windows, Ctrl-C does not break a wait


class Job:
    """One solve as its caller sees it. It keeps the best outcome, which so outlives a crash or a kill."""

    def __init__(self, program: Program, settings: Settings) -> None:
        self.program = program
        self.settings = replace(settings, on_progress=None, should_stop=None)  # these can be pickled
        self.deadline = time.monotonic() + settings.time_limit
        self.latest = Outcome("limit")
        self.failure: CommitteeError | None = None
        self.ended = threading.Event()
        self.stop = threading.Event()
        self._on_progress = settings.on_progress
        self._lock = threading.Lock()

    def solve_here(self, backend: Backend) -> None:
        settings = replace(self.settings, on_progress=self.report, should_stop=self.stop.is_set)
        self.end(solve_checked(backend, self.program, settings))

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


class SolverProcess:
    """A built-in back end in a child process. A thread serves each pipe, so no call here waits for the child."""

    def __init__(self, backend: Backend) -> None:
        self.ready = threading.Event()  # also set once the child is gone, and `failure` then says why
        self.failure: SolverError | None = None
        # Linux kills the child when the thread that started it ends, and the caller's may end early.
        self._writer = ThreadPoolExecutor(1)
        self.process = self._writer.submit(_spawn_worker).result()
        self._name, self._requests = backend.name, cast(IO[bytes], self.process.stdin)
        self._job: Job | None = None
        self._log_tail: deque[str] = deque(maxlen=3)
        self._writer.submit(self._write, backend)
        self._log_reader = _in_background(self._read_log, self.process.stderr)
        _in_background(self._read_replies, self.process.stdout)

    def start(self, job: Job) -> None:
        self._job = job
        self._writer.submit(self._write, (job.program, job.settings, job.deadline))
        if self.failure:
            job.end(self.failure)

    def ask_to_stop(self) -> None:
        self._writer.submit(self._write, STOP)

    def close(self) -> None:
        self.process.kill()
        self.process.wait()
        self._writer.shutdown()
        with suppress(OSError):
            self._requests.close()
        self._log_reader.join(timeout=1)

    def _write(self, request: object) -> None:
        try:
            with suppress(OSError):  # a dead child is reported by the reader of its replies
                send(self._requests, request)
        except Exception as error:
            self._fail(f"cannot be sent its options: {error}")

    def _read_replies(self, pipe: IO[bytes]) -> None:
        try:
            with pipe:
                while True:
                    kind, value = pickle.load(pipe)
                    if kind == "ready":
                        self.ready.set()
                    elif self._job:
                        (self._job.report if kind == "progress" else self._job.end)(value)
        except (EOFError, pickle.UnpicklingError):
            status = self.process.wait()
            self._log_reader.join(timeout=1)
            ending = f"signal {-status}" if status < 0 else f"exit status {status}"
            self._fail("\n".join([f"crashed with {ending}", *self._log_tail]))
        except Exception as error:
            self._fail(f"was stopped by an error in on_progress: {error!r}")

    def _read_log(self, pipe: IO[bytes]) -> None:
        with pipe:
            for raw in pipe:
                line = raw.decode(errors="replace").rstrip()
                self._log_tail.append(line)
                if self._job and self._job.settings.verbose:
                    print(line, file=sys.stderr)

    def _fail(self, what: str) -> None:
        self.failure = self.failure or SolverError(f"{self._name} {what}")
        self.ready.set()
        if self._job:
            self._job.end(self.failure)


def _spawn_worker() -> subprocess.Popen[bytes]:
    # The child imports from where this process does. `-P` keeps the working folder off its path.
    folders = [*filter(os.path.isabs, sys.path), str(Path(__file__).parents[2])]
    try:
        return subprocess.Popen(
            [sys.executable, "-P", "-u", "-c", "from committee_dsl.mip.worker import serve; serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env={**os.environ, "PYTHONPATH": os.pathsep.join(folders)},
            # Out of reach of the terminal's Ctrl-C: the first does that on POSIX, the second on Windows.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
    except OSError as error:
        raise SolverError(f"cannot start a process for the solver: {error}") from error


def _in_background(work: Callable[..., None], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=work, args=arguments, daemon=True)
    thread.start()
    return thread


class Runner:
    """A context manager that runs one program at a time, for any number of programs.

    with Runner(backend) as runner:
        runner.start(program, settings)
        while not runner.wait(0.1):
            show(runner.latest)
        outcome = runner.finish()
    """

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._child: SolverProcess | None = None
        self._job: Job | None = None

    def __enter__(self) -> Self:
        self._open_child()
        return self

    def __exit__(self, *_: object) -> None:
        self._abandon()

    @property
    def latest(self) -> Outcome:
        """The best so far. It says "limit" until the solver has finished."""
        return self._job.latest if self._job else Outcome("limit")

    @property
    def failure(self) -> Exception | None:
        """Why the solver broke off, which `finish` does not raise if there is a solution to return."""
        return self._job.failure if self._job else None

    def wait_ready(self) -> None:
        """Wait until the solver is imported."""
        child = self._open_child()
        while child and not child.ready.wait(_LONGEST_WAIT):
            pass
        if child and child.failure:
            raise child.failure

    def start(self, program: Program, settings: Settings) -> None:
        """Return at once. The time limit counts from here, and `on_progress` is called on another thread.

        `should_stop` is not used: call `finish` to stop the solver.
        """
        if self._job and (self._job.failure or not self._job.ended.is_set()):
            self._abandon()
        self._job = Job(program, settings)
        if child := self._open_child():
            child.start(self._job)
        else:
            _in_background(self._job.solve_here, self._backend)

    def wait(self, timeout: float | None = None) -> bool:
        """Whether the solver has finished. One that overruns its limit is finished by force."""
        job = self._started_job()
        cutoff = job.deadline + GRACE_AFTER_LIMIT
        until = min(cutoff, math.inf if timeout is None else time.monotonic() + timeout)
        while not job.ended.is_set() and (left := until - time.monotonic()) > 0:
            job.ended.wait(min(left, _LONGEST_WAIT))
        if not job.ended.is_set() and time.monotonic() >= cutoff:
            self._abandon()
        return job.ended.is_set()

    def finish(self) -> Outcome:
        """Stop the solver if it still runs, and return the best that is known."""
        job = self._started_job()
        if not job.ended.is_set():
            job.stop.set()
            if self._child:
                self._child.ask_to_stop()
            if not self.wait(GRACE_AFTER_ASKING):
                self._abandon()
        if job.failure and (job.latest.solution is None or isinstance(job.failure, InputError)):
            raise job.failure
        return job.latest

    def _started_job(self) -> Job:
        if self._job is None:
            raise RuntimeError("the runner has not been started")
        return self._job

    def _open_child(self) -> SolverProcess | None:
        # By module, since a user's subclass of a built-in back end is the user's own.
        if self._child is None and type(self._backend).__module__.startswith(f"{__package__}."):
            self._child = SolverProcess(self._backend)
        return self._child

    def _abandon(self) -> None:
        if self._job:
            self._job.end(Outcome("limit"))
            self._job.stop.set()
        if self._child:
            self._child.close()
            self._child = None
