"""A fitted committee: all that is needed to predict, with no solver and no training data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from committee_dsl.arrays import Bools, Floats
from committee_dsl.data.encoding import Encoding
from committee_dsl.data.labels import Labels
from committee_dsl.logic.circuit import Logic
from committee_dsl.model.training import Training


@dataclass(frozen=True)
class Member:
    """Votes yes when `weights · x + bias > 0`. A feature that is not listed has no weight."""

    name: str
    weights: Mapping[str, float]
    bias: float


def score(members: Sequence[Member], names: Sequence[str], x: Floats) -> Floats:
    """Members by rows. Terms are added as the rule writes them, bias last, so an export gives the same bits."""
    place = {name: index for index, name in enumerate(names)}
    scores = np.zeros((len(members), len(x)))
    for total, member in zip(scores, members, strict=True):
        for name, weight in member.weights.items():
            total += weight * x[:, place[name]]
        total += member.bias
    return scores


@dataclass(frozen=True)
class Committee:
    members: tuple[Member, ...]
    logic: Logic = field(repr=False)  # resolved: it has no choices left
    labels: Labels = field(repr=False)
    encoding: Encoding = field(repr=False)
    spec_text: str = field(repr=False)
    training: Training = field(repr=False)

    def _scores(self, x: Floats) -> Floats:
        return score(self.members, [feature.name for feature in self.encoding.features], x)

    def _decide(self, x: Floats) -> Bools:
        return self.logic.decide(self._scores(x) > 0)
