"""What `solve` returns, and what it tells a listener on the way."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from typing import Any, Literal

from committee_dsl.held_out import HeldOut
from committee_dsl.model.committee import Committee
from committee_dsl.model.plain import plain
from committee_dsl.model.training import Training

# "solver" means that the back end ended without a proof that the recount bears out.
Stopped = Literal["proven", "time_limit", "effort", "interrupted", "solver"]


@dataclass(frozen=True)
class Progress:
    """`stage` is "compiling" while the kernels compile on a first run, which the time limit leaves out."""

    stage: str
    seconds: float
    loss: float | None
    bound: float | None


@dataclass(frozen=True, kw_only=True)
class Result(Training):
    committee: Committee | None
    stopped: Stopped
    found_by: str | None  # "search", "prover", "start", "constant" or a back end's name
    proved_by: str | None  # "prover", "counting" (a loss that equal rows force, 0 too) or a back end's name
    centred_by: str | None
    backend: str
    seconds: float
    stage_seconds: Mapping[str, float] = field(default_factory=dict)
    solver_claim: float | None = None  # the solver's objective, where the recount is worse
    shortfall: str | None = None  # why there is no model, and how near the best attempt came
    filled: Mapping[str, int] = field(default_factory=dict)  # missing cells, by column
    dropped: int = 0  # rows
    held_out: HeldOut | None = None  # under `holdout`, `test` or `cv`, if there is a model

    def to_json(self) -> dict[str, Any]:
        """The report that `cmtc solve --json` prints."""
        report = {f.name: getattr(self, f.name) for f in fields(self) if f.name != "committee"}
        for name in ("metrics", "weighted_metrics", "held_out"):
            report[name] = report[name] and report[name].to_json()
        report["requirements"] = [asdict(check) for check in self.requirements]
        report["baseline"] = self.metrics and self.metrics.of_larger_class().to_json()
        report["members"] = self.committee and [asdict(member) for member in self.committee.members]
        report["logic"] = self.committee and self.committee.formula
        return {key: plain(value) for key, value in report.items()}

    def _repr_html_(self) -> str:
        from committee_dsl.pictures.html import result_html

        return result_html(self)

    def __str__(self) -> str:
        from committee_dsl.render.console import laid_out
        from committee_dsl.render.text import result_report

        return laid_out(result_report(self))
