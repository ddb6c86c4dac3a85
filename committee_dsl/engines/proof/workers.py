"""One thread's share of a pass: it takes boxes from the common queue, and gives some back when the queue runs low."""

import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from committee_dsl.common.arrays import Floats
from committee_dsl.engines.proof.explore import FOUND, NO_ROOM, UNFRAMED, explore
from committee_dsl.engines.proof.geometry import BoxGeometry, Subproblem
from committee_dsl.engines.proof.state import CENTRE, new_state
from committee_dsl.problem.problem import Candidate

SECONDS_PER_UNIT = 1.4e-9  # roughly, for the kernel's units of work
SLICE = 2e-3
CALL = 4e-5


@dataclass
class WorkQueue:
    """The boxes of a pass that no worker has taken."""

    roots: Iterator[tuple[Subproblem, Floats]]
    spare: list[tuple[Subproblem, Floats]] = field(default_factory=list)
    busy: int = 0  # workers that hold a box
    has_idle_worker: bool = False
    turn_over: bool = False  # one worker has ended its turn, so the others should too
    changed: threading.Condition = field(default_factory=threading.Condition)

    def take(self, patience: float) -> tuple[Subproblem, Floats] | None:
        with self.changed:
            job = self.spare.pop() if self.spare else next(self.roots, None)
            if job is None and self.busy:
                self.has_idle_worker = True
                self.changed.wait(patience)
                job = self.spare.pop() if self.spare else None
            self.busy += job is not None
            return job

    def give(self, job: tuple[Subproblem, Floats] | None, *, done: bool = False) -> None:
        with self.changed:
            if job:
                self.spare.append(job)
                self.has_idle_worker = False
            self.busy -= done
            self.changed.notify_all()

    @property
    def empty(self) -> bool:
        with self.changed:
            if not self.spare and (job := next(self.roots, None)):
                self.spare.append(job)
            return not self.spare and not self.busy


@dataclass(frozen=True)
class Solution:
    candidate: Candidate
    cost: float  # the least that its box may cost, in the prover's units


class Worker:
    def __init__(self, geometry: BoxGeometry) -> None:
        self._state = new_state(geometry.problem.members, geometry.width, *geometry.costs.shape)
        self._path, _, self._memory, _ = self._state
        self._subproblem: Subproblem | None = None

    def run(
        self, queue: WorkQueue, caps: Floats, seconds: float, by_work: bool
    ) -> tuple[list[Solution], float]:
        """Work for about that long, or until the pass is over. Returns what was found, and the work done."""
        solutions: list[Solution] = []
        work, began = 0.0, time.perf_counter()
        while (
            (work if by_work else time.perf_counter() - began) < seconds
            and not solutions
            and not queue.turn_over
        ):
            if self._subproblem is None and not self._begin(queue.take(SLICE)):
                if queue.empty:
                    break
                continue
            assert self._subproblem
            why, units = explore(self._subproblem.goals, *self._state, caps, SLICE / SECONDS_PER_UNIT)
            work += CALL + units * SECONDS_PER_UNIT
            depth = self._path.depth[0]
            if why == FOUND:
                candidate = self._subproblem.candidate(self._path.boxes[depth])
                solutions.append(Solution(candidate, float(self._memory.totals[0])))
            elif why == NO_ROOM:
                queue.give((self._subproblem, self._path.boxes[depth + 1].copy()))
            if depth < 0:
                self._subproblem = None
                queue.give(None, done=True)
            elif queue.has_idle_worker:
                queue.give(self._largest_waiting(self._subproblem))
        queue.turn_over = True
        queue.give(None)
        return solutions, work

    def _begin(self, job: tuple[Subproblem, Floats] | None) -> bool:
        if job:
            path = self._path
            self._subproblem, path.boxes[0] = job
            path.depth[0], path.top[0], path.waiting[0] = 0, 0, (UNFRAMED, 0)
            path.boundary_of[0] = -1
        return job is not None

    def _largest_waiting(self, subproblem: Subproblem) -> tuple[Subproblem, Floats] | None:
        """The half nearest the root that has yet to be visited. Above the deepest box, its sibling is on the path."""
        path = self._path
        waiting = np.flatnonzero(path.waiting[: path.depth[0], 0])
        if not len(waiting):
            return None
        depth = waiting[0]
        path.waiting[depth, 0] = 0
        box = path.boxes[depth + 1].copy()
        box[CENTRE] = 2 * path.boxes[depth, CENTRE] - box[CENTRE]
        return subproblem, box
