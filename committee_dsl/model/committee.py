"""A fitted committee: all that is needed to predict, with no solver and no training data."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from committee_dsl.arrays import Floats
from committee_dsl.data.encoding import Encoding
from committee_dsl.data.labels import Labels
from committee_dsl.data.read import read_table, true_classes
from committee_dsl.errors import DataError
from committee_dsl.files import StrPath
from committee_dsl.logic.circuit import Logic
from committee_dsl.model.decisions import Decisions
from committee_dsl.model.metrics import Metrics
from committee_dsl.model.training import Training

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Member:
    """Votes yes when `weights · x + bias > 0`. A feature that is not listed has no weight."""

    name: str
    weights: Mapping[str, float]
    bias: float


def rule_size(members: Iterable[Member]) -> int:
    """The weights and biases. A member with no weights is a fixed vote, and counts for nothing."""
    return sum(len(member.weights) + 1 for member in members if member.weights)


def score(members: Sequence[Member], names: Sequence[str], x: Floats) -> Floats:
    """Members by rows. Terms are added as the rule writes them, bias last, so exports give the same bits."""
    place = {name: index for index, name in enumerate(names)}
    scores = np.zeros((len(members), len(x)))
    for total, member in zip(scores, members, strict=True):
        for name, weight in member.weights.items():
            total += weight * x[:, place[name]]
        total += member.bias
    return scores


@dataclass(frozen=True)
class Committee:
    """Methods take as `data` a path, a pandas or Polars frame, a mapping of columns or a 2-D array."""

    members: tuple[Member, ...]
    logic: Logic = field(repr=False)  # resolved: it has no choices left
    labels: Labels = field(repr=False)
    encoding: Encoding = field(repr=False)
    spec_text: str = field(repr=False)
    training: Training = field(repr=False)
    typical: Mapping[str, float] = field(default_factory=dict, repr=False)  # by feature, for `explain`

    @cached_property
    def inputs(self) -> Encoding:
        """The part of the encoding that a prediction rests on. A table may lack the other columns."""
        weighed = {name for member in self.members for name, weight in member.weights.items() if weight}
        groups = {f.group for f in self.encoding.features if f.indicator and f.name in weighed}
        features = tuple(
            f for f in self.encoding.features if f.name in weighed or (f.indicator and f.group in groups)
        )
        needed = {name for feature in features for name in feature.columns}
        return Encoding(
            features, tuple(c for c in self.encoding.columns if c.name in needed or c.policy == "drop")
        )

    @property
    def formula(self) -> str:
        """The logic as a `.cmt` expression, with the fit's choices made."""
        from committee_dsl.render.logic import formula

        return formula(self.logic, [member.name for member in self.members])

    def predict(self, data: object) -> NDArray[Any]:
        """A label for each row, or None where `missing drop` leaves the row out."""
        return self.decide(data, stacklevel=3).labelled(self.labels.values)

    def scores(self, data: object) -> Floats:
        """Rows by members. A member votes yes where its score is above 0; a row left out has NaN."""
        decisions = self.decide(data, stacklevel=3)
        return decisions.spread(decisions.scores.T)

    def explain(self, data: object) -> dict[str, NDArray[Any]]:
        """Columns for a frame: `prediction`, each member's vote and score, `settled_by` and `reasons`."""
        from committee_dsl.model.reasons import explanation

        decisions = self.decide(data, stacklevel=3)
        return {"prediction": decisions.labelled(self.labels.values)} | explanation(self, decisions)

    def evaluate(self, data: object, y: object = None) -> Metrics:
        """The metrics on rows whose labels are `y`, or else in the column that the fit took them from."""
        table = read_table(data)
        actual = true_classes(self.labels, table, y)
        return self.decide(table, stacklevel=3).against(actual)

    def decide(self, data: object, stacklevel: int = 2) -> Decisions:
        """Scores, decisions and the count of cells filled, at once. `stacklevel` places its warnings."""
        table = read_table(data)
        encoded = self.inputs.apply(table)
        for message in (*table.warnings, *encoded.warnings):
            warnings.warn(message, stacklevel=stacklevel)
        scores = input_scores(self, encoded.x)
        if (overflows := ~np.isfinite(scores).all(axis=0)).any():
            row = int(np.flatnonzero(encoded.kept)[overflows.argmax()])
            raise DataError(f"{table.place(row)}: a number is too large to score; correct the row")
        return Decisions(encoded, scores, self.logic.decide(scores > 0))

    def plot(
        self,
        data: object,
        y: object = None,
        *,
        ax: "Axes | None" = None,
        members: Sequence[str] = (),
        path: StrPath | None = None,
    ) -> "Figure":
        """Draw the rows as the committee divides them, on `ax` or a new figure, and save it to `path`."""
        from committee_dsl.pictures.figure import plot

        return plot(self, data, y, ax=ax, members=members, path=path)

    def save(self, path: StrPath) -> None:
        """Write the model file, whole or not at all."""
        from committee_dsl.model.file import save

        save(self, path)

    @staticmethod
    def load(path: StrPath) -> "Committee":
        """Read a model file, or raise an `InputError` that says what is wrong with it."""
        from committee_dsl.model.file import load

        return load(path)

    def _repr_html_(self) -> str:
        from committee_dsl.pictures.html import committee_html

        return committee_html(self)

    def __str__(self) -> str:
        from committee_dsl.render.console import laid_out
        from committee_dsl.render.text import rule_report

        return laid_out(rule_report(self))


def input_scores(committee: Committee, x: Floats) -> Floats:
    """Members by rows, for `x` under `committee.inputs`. A score that overflows is left to the caller."""
    members = [replace(m, weights={n: w for n, w in m.weights.items() if w}) for m in committee.members]
    with np.errstate(over="ignore", invalid="ignore"):
        return score(members, [feature.name for feature in committee.inputs.features], x)
