"""What the search, the prover and the back end have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable

from committee_dsl.engines.context import FitContext
from committee_dsl.engines.ledger import Ledger

LIKELY, OUT_OF_REACH = 0.9, 0.04  # a prover's share of the time


class Stage(ABC):
    """Works on the ledger's problem in turns, and offers the ledger committees and bounds.

    Making a stage must cost nothing, since a fit may end before its first turn.
    """

    name: str

    def __init__(self, ledger: Ledger, context: FitContext) -> None:
        self.problem, self.ledger, self.context, self.clock = ledger.problem, ledger, context, context.clock
        self.spent = 0.0  # by the clock's `now`

    @property
    def exhausted(self) -> bool:
        """Whether more turns would add nothing."""
        return False

    @property
    def promising(self) -> bool:
        """Whether it expects to settle the problem in the time that is left."""
        return False

    def wants_turn(self, stages: list["Stage"]) -> bool:
        """Of the stages that want the next turn, the last in order gets it."""
        return True

    @abstractmethod
    def run(self, turn_ends: float, work_ends: float, goes_on: Callable[[], bool]) -> None:
        """Work while `goes_on()`, until about `turn_ends`. Work in the background may last until `work_ends`."""

    def pause(self) -> None:  # noqa: B027
        """End any work in the background, and offer what it has found."""


class ProvingStage(Stage):
    """`wants_turn` sets its share of the time, from a forecast of the proof's work."""

    name = "prover"
    _share = 0.0

    @property
    def promising(self) -> bool:
        return self._share > OUT_OF_REACH

    @property
    def _workers(self) -> int:
        return 1 if self.clock.repeatable else self.context.options.cores
