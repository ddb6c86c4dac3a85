"""Pictures of rules for several classes."""

from dataclasses import replace

import numpy as np
import pytest
from matplotlib.figure import Figure

from committee_dsl.logic.circuit import Leaf, Logic, Select, Vote
from committee_dsl.pictures.plots.panel import BandPanel
from committee_dsl.pictures.plots.rows import decided
from committee_dsl.pictures.plots.scene import scene_of
from committee_dsl.pictures.plots.style import class_styles
from committee_dsl.rule.score import Score
from committee_dsl.terms.term import Quantity, Slope
from tests.output.plots import marks, texts, tints_at, wide
from tests.rule.committees import as_levels, build


def rule_list(count, data):
    """The first member that votes yes gives its class, and the last class is for the rest."""
    two, last = build(f"members {count - 1}\nlogic any", data), count - 1
    gates = [*map(Vote, range(last)), *map(Leaf, range(count))]
    for k in reversed(range(last)):
        gates.append(Select(k, last + k, len(gates) - 1))
    names = tuple(f"${k}$" for k in range(count))
    labels = replace(two.labels, values=names, several=names, negatives=(), positives=())
    return replace(two, logic=Logic(last, 0, tuple(gates), count), labels=labels)


def labelled(committee, data):
    """By the rule, but for the first row."""
    names, predicted = np.array(committee.labels.names), committee.decide(data).predicted.copy()
    predicted[0] = (predicted[0] + 1) % len(names)
    return data | {"label": names[predicted]}


@pytest.mark.parametrize("ordered", [False, True])
def test_each_of_twenty_classes_has_its_own_shape(ordered):
    styles = class_styles(replace(rule_list(20, wide()).labels, ordered=ordered))
    assert len({(style.shape, style.filled) for style in styles}) == 20
    assert len({style.colour for style in styles}) == (20 if ordered else 10)


def test_regions_of_the_plane_are_tinted_and_named_as_predicted():
    plane = {name: cells for name, cells in wide(200).items() if name not in "cd"}
    committee = rule_list(3, plane)
    data = labelled(committee, plane)
    [ax] = committee.plot(data).axes
    ax.figure.draw_without_rendering()
    points = np.column_stack([data["a"], data["b"]])
    for k, name in enumerate(committee.labels.names):
        assert np.array_equal(marks(ax, f"class-{k}"), points[data["label"] == name])
    assert np.array_equal(marks(ax, "wrong"), points[:1])
    named = [text for text in ax.texts if text.get_gid() == "region"]
    a, b = ax.transLimits.inverted().transform([text.get_position() for text in named]).T
    assert committee.predict({"a": a, "b": b}).tolist() == [text.get_text() for text in named]
    assert len(named) == 3
    clear = (np.abs(committee.scores(data)) > 0.15).all(axis=1)
    tints = [style.tint for style in class_styles(committee.labels)]
    assert tints_at(ax, points[clear], tints) == committee.decide(data).predicted[clear].tolist()


@pytest.mark.parametrize("count", [3, 5, 20])
def test_a_tinted_part_holds_only_rows_of_that_prediction(count):
    committee = rule_list(count, wide(300))
    rows = decided(committee, labelled(committee, wide(300)))
    panels = scene_of(rows).panels
    assert isinstance(panels[0], BandPanel) == (count > 3)
    for panel in panels:
        if isinstance(panel, BandPanel):
            assert (np.searchsorted(panel.cuts, panel.x.values) == rows.decisions.predicted).all()
        else:
            sides = zip(panel.x.values > 0, panel.y.values > 0, rows.decisions.predicted, strict=True)
            assert all(panel.quadrants[right, top] in (None, predicted) for right, top, predicted in sides)
    assert panels[count > 3].quadrants[True, False] == 0


@pytest.mark.parametrize("weights", [{"a": 1.5, "b": -0.7, "c": 0.2}, {"a>=0": 2, "b>=0.5": -1, "c>=0": 1}])
def test_an_ordered_score_is_drawn_once_with_its_cuts(weights):
    committee = as_levels(build("members 1", wide(), [(weights, 0)]), (0, -1))
    data = labelled(committee, wide())
    rows = decided(committee, data)
    [panel] = scene_of(rows).panels
    assert (np.searchsorted(panel.cuts, panel.x.values) == rows.decisions.predicted).all()
    ax = Figure().add_subplot()
    committee.plot(data, ax=ax)
    assert [text.get_text() for text in ax.texts if text.get_gid() == "region"] == ["low", "mid", "high"]


def test_conditions_are_drawn_as_counts_by_path():
    base = rule_list(4, wide())
    sums = tuple(Score(f"c[{k + 1}]", {Slope(Quantity.of(name)): 1}, (0.3,)) for k, name in enumerate("abc"))
    committee = replace(base, sums=sums)
    data = labelled(committee, wide())
    [chart] = scene_of(decided(committee, data)).charts
    counts = np.array([group.counts for group in chart.groups])
    assert [group.prediction for group in chart.groups] == [0, 1, 2, 3]
    assert counts.T.tolist() == [list(line) for line in committee.evaluate(data).confusion]
    assert "Wrong: 1 row." in texts(committee.plot(data))
