"""Cards, checklists, rule lists and trees: what is printed, drawn or exported agrees with `predict`."""

import re
from functools import partial

import pytest

from committee_dsl.output.export.latex import to_latex
from committee_dsl.output.printed.forms import printed_rule
from committee_dsl.pictures.plots.rows import decided
from committee_dsl.pictures.plots.scene import scene_of
from committee_dsl.pictures.plots.views import group_chart
from committee_dsl.pictures.report import html_report
from tests.export.test_exports import AWKWARD, duck, python, sqlite
from tests.output.forms import DATA, ROWS, Clerk, random_card, random_committee, with_terms
from tests.output.pages import Page
from tests.output.plots import marks, texts
from tests.rule.committees import build

LOGICS = [
    "members 1",
    "members 5\nlogic at_least(3)",
    "members 4\nlogic any",
    "members 3\nlogic unanimity",
    "members 4\nlogic at_most(1)",
    "members 3\nlogic not xor",
    "members 3\nlogic parity",
    "members 4\nlogic 2*m[1] + m[2] - m[3] + m[4] >= 2",
    "members 5\nlogic m[1] and not m[2] or m[3] and m[4] or m[5]",
    "members 3\nlogic if m[1] then m[2] else not m[3]",
    "members 5\nlogic seniority",
    "members 15\nlogic tree",
    "members 3\nlogic learned",
]
OLD, YOUNG, OWES, OSLO = (({name: 1}, 0) for name in ("age>=52", "age<30", "debt>=20", "town=Oslo"))
CARD = {"age>=30": -2, "age>=52": 5, "age=(missing)": 4, "debt<20": 3, "town=Oslo": -1}, -3


def card():
    return with_terms("members 1", [CARD])


def checklist():
    return with_terms("members 5\nlogic at_least(3)", [OLD, ({}, 1), ({"debt>=20": -1}, 1), OSLO, ({}, 0)])


def tree():
    planes = [OLD, YOUNG, OWES, ({}, 0), OSLO, ({"rate<0": 1}, 0), YOUNG]
    return with_terms("members 7\nlogic tree", planes, [1, 0, 1, 0, 1, 1, 1, 0])


def rule_lines(committee):
    return [line[2:] for line in str(committee).partition("\n\nWhere")[0].splitlines()[1:]]


def assert_clerk_agrees(committee):
    clerk = Clerk(str(committee))
    assert [clerk.predict(row) for row in ROWS] == committee.predict(DATA).tolist(), str(committee)


@pytest.mark.parametrize("logic", LOGICS)
def test_printed_conditions_agree_with_predict(logic):
    for seed in range(8):
        committee = random_committee(logic, seed)
        if any(member.weights for member in committee.members):
            assert "m[" not in str(committee)
            assert_clerk_agrees(committee)


@pytest.mark.parametrize(("unit", "slopes"), [(1, ()), (0.125, ()), (1, ("age", "income"))])
@pytest.mark.parametrize("logic", ["members 1", "members 1\nlogic not m[1]", "members 3\nlogic tree"])
def test_printed_cards_add_up_to_predict(logic, unit, slopes):
    for seed in range(3):
        assert_clerk_agrees(random_committee(logic, seed, partial(random_card, unit=unit, slopes=slopes)))


@pytest.mark.parametrize("run", [sqlite, duck, python])
def test_exports_agree_with_predict(run):
    cards = partial(random_card, unit=0.1, slopes=["age"])
    for committee in (
        random_committee("members 15\nlogic tree", 1),
        random_committee("members 5\nlogic at_least(3)", 1),
        random_committee("members 1", 0, random_card),
        random_committee("members 2\nlogic any", 0, cards),
    ):
        predicted = committee.predict(DATA).tolist()
        assert set(predicted) == {"yes", "no"}
        assert run(committee, DATA) == predicted


def test_a_card_starts_each_column_at_zero_and_states_missing_cells():
    assert rule_lines(card()) == [
        'Add up the points. Predict "yes" when the total is at least 7; otherwise "no".',
        "",
        "column  band             points",
        'town    "Oslo"                0',
        "        any other value       1",
        "        missing               1",
        "age     under 30              2",
        "        30 to under 52        0",
        "        52 or more            5",
        "        missing               4",
        "debt    under 20              3",
        "        20 or more            0",
        "        missing               0",
    ]
    assert "counts as" not in str(card())


def test_a_derived_feature_goes_by_its_name_and_its_columns_keep_their_fills():
    spec = "members 1\nfeature dti = debt / income\nmissing drop in age"
    for weights in ({"dti>=0.5": 1}, {"dti>=0.5": 1, "age<30": 2}):
        text = str(with_terms(spec, [(weights, 0)]))
        assert re.search(r"dti (>=| +under) 0.5", text)
        assert "dti = debt / income\n  A missing cell counts as" in text
        assert not re.search(r"missing +\d", text)


def test_a_boolean_column_has_a_row_for_each_value():
    data = {"flag": [True, False, None, True], "age": [20, 30, 40, 50], "y": [0, 1, 0, 1]}
    committee = with_terms("members 1", [({"flag": 2, "flag=(missing)": 1, "age>=30": 1}, -1)], data=data)
    rows = [line.split() for line in rule_lines(committee)[3:6]]
    assert rows == [["flag", "true", "2"], ["false", "0"], ["missing", "1"]]


def test_a_checklist_leaves_out_constants_and_adjusts_its_count():
    assert rule_lines(checklist()) == [
        'Predict "yes" when at least 2 of these hold:',
        "  - age >= 52",
        "  - debt < 20",
        '  - town = "Oslo"',
        'Otherwise predict "no".',
    ]


def test_a_rule_set_drops_a_condition_that_another_covers():
    spec = "members 5\nlogic m[1] and m[2] and not m[3] or m[4] and not m[5]"
    lines = rule_lines(with_terms(spec, [OLD, ({"age>=60": 1}, 0), OSLO, YOUNG, OWES]))
    assert lines[1:3] == ['  - age >= 60 and town != "Oslo"', "  - age < 30 and debt < 20"]


def test_a_rule_list_ends_where_the_rest_agree():
    assert rule_lines(with_terms("members 3\nlogic seniority", [OLD, OWES, OSLO], [1, 0, 1, 1])) == [
        'If age >= 52, predict "yes".',
        'Otherwise, if debt >= 20, predict "no".',
        'Otherwise predict "yes".',
    ]


def test_a_tree_leaves_out_branches_that_decide_nothing():
    assert rule_lines(tree()) == [
        "If age >= 52:",
        '    If town = "Oslo", predict "yes".',
        '    If town != "Oslo", predict "no".',
        "If age < 52:",
        '    If debt >= 20, predict "yes".',
        "    If debt < 20:",
        '        If age < 30, predict "yes".',
        '        If age >= 30, predict "no".',
    ]


def test_a_tree_of_ordinary_members_names_them():
    lines = rule_lines(build("members 3\nlogic if m[1] then m[2] else m[3]", DATA))
    assert lines[:2] == ["If m[1] votes yes:", '    If m[2] votes yes, predict "yes".']
    assert "m[3] votes yes when" in lines


@pytest.mark.parametrize("form", [card, checklist, tree])
def test_html_and_latex_have_the_lines_of_the_text(form):
    committee = form()
    words = " ".join(rule_lines(committee)).replace("- ", "").split()
    html = re.sub(r"</t[hd]>", " ", committee._repr_html_())
    assert " ".join(words) in " ".join(Page(html).text.split())
    latex = re.sub(r"%.*|\\hangindent.*?em\}|\\begin\{tabular.*|\\char34", "", to_latex(committee))
    kept = re.findall(r"\w+", re.sub(r"\\(begin|end)\{\w+\}|\\[a-z]+", "", latex))
    expected = re.findall(r"\w+", " ".join(words))
    assert kept[: len(expected)] == expected


@pytest.mark.parametrize("text", [text for text in AWKWARD if "\n" not in text])
def test_users_text_stays_text(text):
    data = {text: [1, 2, 3, 4], "kind": [text, "b"] * 2, "y": [text, "b", "b", text]}
    terms = [f"{text}>=2", f"kind={text}"]
    for committee in (
        with_terms("members 1", [(dict.fromkeys(terms, 1), -1)], data=data),
        with_terms("members 2\nlogic any", [({name: -1}, 1) for name in terms], data=data),
    ):
        assert "\x1b" not in str(committee) + committee._repr_html_()
        assert "script" not in Page(committee._repr_html_()).tags
        assert not set(re.sub(r"\\.", "", to_latex(committee).split("\n", 1)[1])) & set('$%#_^~"\x1b')


def test_a_card_is_drawn_as_its_totals_and_its_steps():
    totals, town, age, debt = card().plot(DATA).axes
    assert [ax.get_xlabel() for ax in (totals, town, age, debt)] == ["total points", "town", "age", "debt"]
    assert marks(age, "steps")[1:-1].tolist() == [[30, 2], [30, 0], [52, 0], [52, 5]]
    assert age.get_ylim() == town.get_ylim()
    assert "missing: 4" in texts(age.figure)
    rows = decided(card(), DATA)
    [panel] = scene_of(rows).panels
    assert ((panel.x.values > 6.5) == rows.decisions.predicted).all()
    assert (panel.cut, panel.quadrants[True, True], panel.quadrants[False, True]) == (6.5, True, False)


@pytest.mark.parametrize("logic", LOGICS[1:])
def test_the_bars_of_a_checklist_or_a_tree_hold_every_row_and_error(logic):
    rows = decided(random_committee(logic, 1), DATA)
    groups = group_chart(rows, printed_rule(rows.committee).outline).groups
    assert sum(sum(group.counts) for group in groups) == len(ROWS)
    assert sum(g.counts[1 - g.prediction] for g in groups) == rows.wrong.sum()


def test_the_report_of_a_tree_draws_its_paths_and_says_who_the_members_are():
    assert 'age >= 52 and town = "Oslo"' in texts(tree().plot(DATA))
    page = Page(html_report(tree(), DATA))
    assert ("alt", "The rows by path") in page.attributes
    assert "m[3] votes yes when debt >= 20." in page.sections["table"]
