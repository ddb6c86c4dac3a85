"""The child process that runs a built-in back end.

Pickles arrive on standard input: the back end, then any number of `(program, settings, deadline)` and `STOP`.
Pickles leave on standard output as `(kind, value)`: "ready" once, then "progress" and "end" for each solve.
"""

import ctypes
import os
import pickle
import queue
import signal
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import replace
from typing import IO, Any

from committee_dsl.mip.backend import Backend, solve_checked

STOP = "stop"
_PR_SET_PDEATHSIG = 1


def send(pipe: IO[bytes], message: object) -> None:
    pickle.dump(message, pipe, pickle.HIGHEST_PROTOCOL)
    pipe.flush()


def serve() -> None:
    if sys.platform == "linux":
        # `_listen` cannot end this process while a solver holds the GIL, but the kernel can.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a solver prints must stay out of the replies
    backend: Backend = pickle.load(sys.stdin.buffer)  # this imports the solver
    requests: queue.SimpleQueue[tuple[Any, ...]] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests.put,), daemon=True).start()
    send(replies, ("ready", None))
    while True:
        program, settings, deadline, stop = requests.get()
        settings = replace(
            settings,
            time_limit=max(0.0, deadline - time.monotonic()),  # the clock is the same in every process
            on_progress=lambda outcome: send(replies, ("progress", outcome)),
            should_stop=stop.is_set,
        )
        send(replies, ("end", solve_checked(backend, program, settings)))


def _listen(on_request: Callable[[tuple[Any, ...]], None]) -> None:
    stop = threading.Event()
    try:
        while True:
            message = pickle.load(sys.stdin.buffer)
            if message == STOP:
                stop.set()
            else:
                stop = threading.Event()
                on_request((*message, stop))
    finally:
        os._exit(1)  # the pipe closes when the parent dies, however it dies
