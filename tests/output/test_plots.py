import subprocess
import sys
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure

from committee_dsl import DataError, InputError
from committee_dsl.pictures.plots.rows import decided
from committee_dsl.pictures.plots.scene import scene_of
from tests.output.plots import marks, texts, tints_at, wedge_committee, wedges, wide
from tests.rule.committees import LOGICS, build

ROOT = Path(__file__).parents[2]
CORNERS = list(product((False, True), repeat=2))


def as_table(points):
    return dict(zip("ab", np.transpose(points), strict=True))


def test_the_plane_has_every_row_and_rings_the_wrong_ones():
    data = wedges()
    [ax] = wedge_committee().plot(data).axes
    points = np.column_stack([data["a"], data["b"]])
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("a", "b")
    assert np.array_equal(marks(ax, "positive"), points[data["label"] == "yes"])
    assert np.array_equal(marks(ax, "negative"), points[data["label"] == "no"])
    assert np.array_equal(marks(ax, "wrong"), points[:3])


@pytest.mark.parametrize(
    ("statements", "planes", "names"),
    [
        ("members 2\nlogic xor", [({"a": 1, "b": -1}, 0.2), ({"a": 1, "b": 2}, -0.3)], ["m[1]", "m[2]"]),
        ("feature both = a * b\nmembers 1", [({"both": 1}, -2)], ["both > 2"]),
        (
            "member high = a > 1\nmember low\nlogic high or low",
            [({"high": 1}, -0.5), ({"b": -1}, -1)],
            ["a > 1", "b < -1"],
        ),
    ],
)
def test_regions_and_arrows_agree_with_predict(statements, planes, names):
    committee = build(f'target label = "yes"\n{statements}', wedges(), planes)
    [ax] = committee.plot(wedges()).axes
    ax.figure.draw_without_rendering()
    arrows = [text for text in ax.texts if text.arrow_patch]
    assert [text.get_text() for text in ax.texts if text.get_text()] == names
    for k, arrow in enumerate(arrows):
        foot = ax.transData.transform(arrow.xy)
        tip, behind = ax.transData.inverted().transform([foot + arrow.xyann, foot - arrow.xyann])
        assert (committee.scores(as_table([tip, behind]))[:, k] > 0).tolist() == [True, False]
    probes = np.random.default_rng(3).uniform(-4.5, 4.5, (200, 2))
    probes = probes[
        (np.abs(committee.scores(as_table(probes))) > 0.45).all(axis=1) & (np.abs(probes[:, 0] - 1) > 0.1)
    ]
    assert tints_at(ax, probes) == (committee.predict(as_table(probes)) == "yes").tolist()


def test_a_feature_without_a_value_leaves_the_plane_white():
    data = wedges() | {"a": np.linspace(0.01, 5, 60)}
    committee = build("feature size = log(a)\nmembers 1", data, [({"size": 1, "b": 1}, 0)])
    figure = committee.plot(data)
    assert "white area" in texts(figure)
    assert tints_at(figure.axes[0], [(-0.15, 3), (3, 3)]) == [None, True]


def test_two_members_of_many_columns_make_four_quadrants():
    committee = build("members 2\nlogic m[1] and not m[2]", wide())
    [ax] = committee.plot(wide()).axes
    assert np.array_equal(marks(ax, "positive"), committee.scores(wide())[wide()["label"] == "yes"])
    assert tints_at(ax, [(x - 0.5, y - 0.5) for x, y in CORNERS]) == [False, False, True, False]


@pytest.mark.parametrize(
    "spec",
    [*LOGICS, "members 7\nlogic at_most(2)", "members 5\nlogic 3*m[1] + m[2] + m[3] + m[4] + m[5] >= 4"],
)
def test_a_tinted_quadrant_holds_only_rows_of_that_prediction(spec):
    rows = decided(build(spec, wide(300)), wide(300))
    for panel in scene_of(rows).panels:
        sides = zip(panel.x.values > panel.cut, panel.y.values > 0, rows.decisions.predicted, strict=True)
        assert all(panel.quadrants[right, top] in (None, predicted) for right, top, predicted in sides)


def test_a_quadrant_is_open_only_where_other_members_have_a_say():
    scene = scene_of(decided(build("members 3\nlogic majority", wide()), wide()))
    assert [[panel.quadrants[c] for c in CORNERS] for panel in scene.panels] == [
        [False, None, None, True]
    ] * 3


@pytest.mark.parametrize(("members", "panels"), [(4, 6), (15, 9), (32, 17)])
def test_a_grid_shows_every_member_in_few_panels(members, panels):
    scene = scene_of(decided(build(f"members {members}\nlogic at_least(3)", wide()), wide()))
    labels = {scale.label for panel in scene.panels for scale in (panel.x, panel.y)}
    assert len(scene.panels) == panels
    assert labels >= {f"score of m[{k + 1}]" for k in range(members)}


def test_one_column_or_one_member_is_a_strip():
    data = {"a": wedges()["a"], "label": wedges()["label"]}
    [by_column] = build("members 1", data).plot(data).axes
    [by_score] = build("members 1", wide()).plot(wide()).axes
    assert (by_column.get_xlabel(), by_column.get_ylabel()) == ("a", "actual")
    assert (by_score.get_xlabel(), by_score.get_ylabel()) == ("score of m[1]", "actual")


def test_a_rule_of_one_column_is_drawn_against_the_classes():
    committee = build("members 1", wedges(), [({"a": 1}, 0)])
    assert committee.plot(wedges()).axes[0].get_ylabel() == "actual"
    assert committee.plot({"a": [1, 2]}).axes[0].get_ylabel() == "predicted"


def test_constant_members_are_named_and_fixed_ones_get_lanes():
    spec = "member policy = a > 0\nmember idle\nmember fitted\nlogic majority"
    planes = [({"policy": 1}, -0.5), ({}, 1), ({"b": 1, "c": 1}, 0)]
    figure = build(spec, wide(), planes).plot(wide())
    [ax] = figure.axes
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("vote of policy", "score of fitted")
    assert "idle always votes yes" in texts(figure)
    assert tints_at(ax, [(x - 0.5, y - 0.5) for x, y in CORNERS]) == [False, True, True, True]


@pytest.mark.parametrize("data", [wedges(), wide()])
def test_a_wholly_constant_rule_is_drawn(data):
    figure = build("members 1", data, [({}, -1)]).plot(data)
    assert len(marks(figure.axes[0], "wrong")) == (data["label"] == "yes").sum()
    assert "m[1] always votes no" in texts(figure)


@pytest.mark.parametrize("labels", [{}, {"label": [None] * 60}, {"label": [" "] * 60}])
def test_rows_without_labels_are_marked_by_prediction(labels):
    committee, data = wedge_committee(), {"a": wedges()["a"], "b": wedges()["b"]}
    figure = committee.plot(data | labels)
    assert len(marks(figure.axes[0], "positive")) == (committee.predict(data) == "yes").sum()
    assert "wrong" not in texts(figure)
    assert len(marks(committee.plot(data, wedges()["label"]).axes[0], "wrong")) == 3


@pytest.mark.parametrize("members", [(), ("m[1]", "m[2]")])
@pytest.mark.parametrize("outlier", [1e12, -1e300])
def test_a_huge_outlier_is_drawn_on_the_frame(members, outlier):
    data = wedges()
    data["a"][10] = outlier
    figure = wedge_committee().plot(data, members=members)
    assert np.abs(figure.axes[0].get_xlim()).max() < 15
    assert "1 row far beyond the axes" in texts(figure)


def test_piles_of_equal_scores_spread_out_on_their_own_side():
    data = {"kind": ["x", "y", "z"] * 20, "label": wedges()["label"]}
    committee = build("members 1", data, [({"kind=y": 100, "kind=z": 0.001}, 0)])
    [panel] = scene_of(decided(committee, data)).panels
    assert len(np.unique(panel.x.values)) == 60
    assert (panel.x.values > 0).tolist() == [False, True, True] * 20


def test_many_rows_are_sampled_and_rare_errors_kept(tmp_path):
    figure = wedge_committee().plot(wedges(100_000, flipped=7), path=tmp_path / "many.svg")
    assert len(marks(figure.axes[0], "wrong")) == 7
    assert "of 100,000 rows" in texts(figure)
    assert (tmp_path / "many.svg").stat().st_size < 600_000


def test_dropped_rows_are_counted_and_not_drawn():
    committee, data = wedge_committee("missing drop"), wedges()
    data["a"][0] = np.nan
    figure = committee.plot(data)
    assert len(marks(figure.axes[0], "wrong")) == 2
    assert "Left out for a missing cell: 1 row" in texts(figure)
    with pytest.raises(DataError, match="leaves none to show"):
        committee.plot({"a": [np.nan], "b": [1]})


def test_a_given_axes_gets_one_panel():
    committee, figure = build("members 3\nlogic majority", wide()), Figure()
    left, right = figure.subplots(1, 2)
    assert committee.plot(wide(), ax=right, members=["m[3]", "m[1]"]) is figure
    assert (right.get_xlabel(), right.get_ylabel(), len(left.lines)) == ("score of m[3]", "score of m[1]", 0)
    with pytest.raises(InputError, match="one panel"):
        committee.plot(wide(), ax=left, members=["m[1]", "m[2]", "m[3]"])
    with pytest.raises(InputError, match="one Matplotlib Axes"):
        committee.plot(wide(), ax=figure.axes)


def test_a_panel_of_a_grid_can_do_without_its_legend_and_notes():
    committee, (full, bare) = build("members 3\nlogic majority", wide()), Figure().subplots(1, 2)
    committee.plot(wide(), ax=full), committee.plot(wide(), ax=bare, legend=False, notes=False)
    assert (bool(full.get_legend()), bool(full.texts[-1].get_text())) == (True, True)
    assert (bare.get_legend(), bare.texts[-1].get_text()) == (None, "")
    assert not committee.plot(wide(), legend=False).legends


def test_matplotlib_is_loaded_late_and_its_global_state_left_alone():
    script = """
import sys
import committee_dsl.cli
from tests.rule.committees import LOANS, loan_committee
committee = loan_committee()
committee._repr_html_()
assert "matplotlib" not in sys.modules
import matplotlib
before = dict(dict.items(matplotlib.rcParams))
assert committee.plot(LOANS)._repr_png_().startswith(b"\\x89PNG")
assert "matplotlib.pyplot" not in sys.modules and dict(dict.items(matplotlib.rcParams)) == before
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, cwd=ROOT)
    assert done.returncode == 0, done.stderr
