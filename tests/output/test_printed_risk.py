"""A reader who has only the printed rule must arrive at the model's risk and class."""

import re
from dataclasses import replace

import numpy as np
import pytest

from committee_dsl.common.words import percent
from committee_dsl.output.export.latex import to_latex
from committee_dsl.output.printed.forms import printed_rule
from committee_dsl.output.printed.words import decision_sentences
from committee_dsl.rule.scoring import Shares
from tests.rule.committees import build, in_three_levels
from tests.rule.scored import CARD, DATA, LEVELS, levelled, scored

AGE, DOSE = DATA["age"], DATA["dose"]
TOTALS = 2 * (AGE >= 40) + 3 * (AGE >= 60) + 2 * (DOSE >= 0) + (DOSE >= -1)
TALLIES = 1 * (AGE >= 50) + (DOSE >= 0) + (AGE >= 65)


@pytest.mark.parametrize(("kind", "keys"), [("card", TOTALS), ("checklist", TALLIES), ("padded", TALLIES)])
@pytest.mark.parametrize("statement", [None, "require recall >= 0.85"])
def test_the_table_gives_each_rows_risk(kind, keys, statement):
    committee = scored(kind).move_cut(statement, DATA) if statement else scored(kind)
    risks = dict(printed_rule(committee).risk.rows)
    assert [risks[str(key)] for key in keys] == list(map(percent, committee.predict_risk(DATA)))
    assert "age >= 65" in str(committee) or kind == "card"  # though `age >= 50` covers it under `any`
    assert risks["1"] in committee._repr_html_()
    assert risks["1"].replace("%", r"\%") in to_latex(committee)


def test_a_tree_keeps_leaves_that_differ_only_in_risk():
    committee = scored("tree")
    assert {*re.findall(r"risk (\S+%)", str(committee))} == {*map(percent, committee.predict_risk(DATA))}
    assert "age >= 65" in str(committee)


def test_any_other_model_states_its_formula():
    assert "The committee's score is the greatest of these." in str(scored("any"))
    assert "The risk is 1 / (1 + exp(-(1 * score + 0)))." in str(scored("slopes"))


def test_ordered_levels_print_as_one_score():
    text = str(levelled({"age": 0.1, "dose": 1}))
    assert "The score is 0.1*age + dose." in text
    assert 'Predict "mid" when the score is above 4 and at most 6.' in text
    assert 'The risk of "high" is 1 / (1 + exp(-(1.5 * score - 9))).' in text
    assert "m[" not in text


def test_ordered_levels_print_as_one_card():
    committee = levelled(CARD[0][0], (-2, -5))
    assert 'Predict "mid" when the total is at least 4 and at most 6.' in str(committee)
    assert ((committee.predict(LEVELS) == "mid") == ((TOTALS >= 4) & (TOTALS <= 6))).all()
    risks = {total: own for total, *own in printed_rule(committee).risk.rows}
    assert [risks[str(t)] for t in TOTALS] == np.vectorize(percent)(committee.predict_risk(LEVELS)).tolist()


def test_a_logic_of_classes_as_formula_and_words():
    planes = [({"age": 0.1, "dose": 1}, -4), ({"age": 0.1, "dose": 2}, -6)]
    committee = in_three_levels(build("members 2; logic any", DATA, planes))
    assert committee.formula == 'if m[1] then (if m[2] then "high" else "mid") else "low"'
    assert decision_sentences(committee) == [
        'If m[1] votes yes, predict "high" when m[2] votes yes, and "mid" when not.',
        'Otherwise predict "low".',
    ]
    leaves = Shares(((0.1, 0.2, 0.7), (0.2, 0.6, 0.2), (0.8, 0.1, 0.1)))
    text = str(replace(committee, risk=leaves))
    assert 'If m[1] votes no, predict "low" ("low" 80.0%, "mid" 10.0%, "high" 10.0%).' in text
