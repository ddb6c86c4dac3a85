"""Fits a spec's logic to the table's classes, and turns one score for ordered levels into a problem of two.

For that, each row is repeated for each cut, and asks whether its level is above the cut. A feature for each cut
but the first lowers the score from there on. Its weight cannot be positive, so the answers never contradict.
"""

from dataclasses import replace
from decimal import Decimal
from itertools import accumulate

import numpy as np

from committee_dsl.common.arrays import Floats, Ints
from committee_dsl.common.words import column_name, quoted, some_of
from committee_dsl.encoding.dataset import Dataset
from committee_dsl.encoding.labelled import LabelledRows
from committee_dsl.errors import DataError
from committee_dsl.logic.circuit import CircuitBuilder, Constant, Leaf, Logic, Vote, ends_in_classes
from committee_dsl.problem.costs import Costs
from committee_dsl.rule.model import Member, Model
from committee_dsl.spec import Spec
from committee_dsl.spec.requirements import Monotone
from committee_dsl.terms.encoding import Feature
from committee_dsl.terms.formulas import Number, Operation


def is_one_score(spec: Spec, rows: LabelledRows) -> bool:
    is_alone = spec.logic.gates == (Vote(0),) and len(spec.members) == 1 and not spec.members[0].is_condition
    return is_alone and rows.ordered and len(rows.classes) > 2


def logic_for(spec: Spec, rows: LabelledRows) -> Logic:
    """The logic that the stages fit. Its leaves are the table's classes, and no longer the spec's names."""
    count, logic = len(rows.classes), spec.logic
    if is_one_score(spec, rows):
        return logic
    if count > 2 and not ends_in_classes(logic):
        target = column_name(spec.schema.target.text) if spec.schema.target else "COLUMN"
        raise DataError(
            f"the target has {count} classes, {some_of(rows.classes)}, but the logic says only yes or no; "
            f"write `logic seniority` or `logic tree` with {count - 1} members or more, "
            f"or `target {target} ordered ...` with one member, "
            f"or name the positive class, as in `target {target} = {quoted(rows.classes[0])}`"
        )
    if count > 2 and not rows.ordered:
        for rule in (each for each in spec.requirements if isinstance(each, Monotone)):
            raise DataError(
                f"`{rule.text}` needs the order of the classes; list them after `ordered` in `target`"
            )

    def leaf(gate: Leaf) -> Leaf | Constant:
        number = rows.class_number(spec.schema.classes[gate.decision].text)
        return Leaf(number) if count > 2 else Constant(bool(number))

    gates = tuple(leaf(gate) if isinstance(gate, Leaf) else gate for gate in logic.gates)
    return replace(logic, gates=gates, classes=count)


def is_step(feature: Feature) -> bool:
    return feature.group == ""


def _step_name(cut: int) -> str:
    return f"(step to cut {cut:02})"


def with_steps(dataset: Dataset) -> Dataset:
    """With a feature for each step between two cuts. It is 0 until the rows are repeated."""
    steps = [
        Feature(_step_name(cut), "", Operation(">=", (Number(0), Number(cut))))
        for cut in range(2, len(dataset.rows.classes))
    ]
    if any(map(is_step, dataset.encoding.features)):
        return dataset
    encoding = replace(dataset.encoding, features=(*dataset.encoding.features, *steps))
    return replace(dataset, x=np.pad(dataset.x, ((0, 0), (0, len(steps)))), encoding=encoding)


def without_steps(dataset: Dataset) -> Dataset:
    kept = [at for at, feature in enumerate(dataset.encoding.features) if not is_step(feature)]
    encoding = replace(dataset.encoding, features=tuple(dataset.encoding.features[at] for at in kept))
    return replace(dataset, x=dataset.x[:, kept], encoding=encoding)


def rows_by_cut(x: Floats, steps: Ints) -> Floats:
    """`steps` are the columns of the steps, in order."""
    cuts = len(steps) + 1
    repeated = x.repeat(cuts, axis=0)
    repeated[:, steps] = np.tile(np.tri(cuts, cuts - 1, -1), (len(x), 1))
    return repeated


def classes_by_cut(class_weights: Floats) -> Floats:
    below, above = class_weights.cumsum(axis=0)[:-1], class_weights[::-1].cumsum(axis=0)[-2::-1]
    return np.array([below.T.ravel(), above.T.ravel()])


def costs_by_cut(costs: Costs) -> Costs:
    """A row's cuts together cost what its level does: passing one costs the difference between two levels."""
    rises = np.diff(costs.table, axis=0)
    table = np.array([np.maximum(-rises, 0), np.maximum(rises, 0)])
    table[:, 0] += costs.table[0] - table[0].sum(axis=0)
    return Costs(table.transpose(0, 2, 1).reshape(2, -1), costs.grid)


def one_member_for_each_cut(member: Member, dataset: Dataset) -> tuple[tuple[Member, ...], Logic]:
    steps = [feature.name for feature in dataset.encoding.features if is_step(feature)]
    weights = {name: weight for name, weight in member.weights.items() if name not in steps}
    drops = (min(member.weights.get(name, 0), 0) for name in steps)
    # As they are written.
    biases = accumulate(Decimal(repr(float(number))) for number in (member.bias, *drops))
    members = tuple(
        Member(f"{member.name.removesuffix('[1]')}[{cut}]", weights, float(bias))
        for cut, bias in enumerate(biases, start=1)
    )
    circuit = CircuitBuilder()
    decision = circuit.leaf(len(members))
    for cut in reversed(range(len(members))):
        decision = circuit.select(circuit.negation(circuit.vote(cut)), circuit.leaf(cut), decision)
    return members, replace(circuit.finish(decision, len(members)), classes=len(members) + 1)


def as_one_score(saved: Model) -> Model:
    """The reverse, for a start. Any other committee is left as it is."""
    first, *others = saved.members
    if any(other.weights != first.weights for other in others):
        return saved
    drops = np.diff([member.bias for member in saved.members]).tolist()
    steps = {_step_name(cut): drop for cut, drop in enumerate(drops, start=2)}
    return replace(saved, members=(replace(first, weights={**first.weights, **steps}),))
