from functools import cache
from itertools import combinations, product
from random import Random

from committee_dsl.logic.circuit import Logic
from committee_dsl.logic.diagram import Diagram
from committee_dsl.output.printed.logic import formula, truth_table
from committee_dsl.output.printed.logic_words import sentences
from tests.logic.random_logics import decisions, logic_of, names, random_expression, table_of


@cache
def cases() -> list[tuple[str, Logic, list[bool]]]:
    random, found = Random(1), []
    for _ in range(400):
        members = random.randint(1, 5)
        text, meaning = random_expression(random, members, random.randint(1, 3))
        found.append((text, logic_of(text, members), table_of(meaning, members)))
    return found


def test_a_circuit_decides_as_its_expression_says() -> None:
    for text, logic, table in cases():
        assert decisions(logic) == table, text


def test_a_formula_parses_to_the_same_truth_table() -> None:
    for text, logic, table in cases():
        assert decisions(logic_of(formula(logic, names(logic.members)), logic.members)) == table, text


def test_the_printed_truth_table_counts_up_from_all_no() -> None:
    for text, logic, table in cases():
        patterns = product((False, True), repeat=logic.members)
        expected = [(votes, table[sum(vote << k for k, vote in enumerate(votes))]) for votes in patterns]
        assert truth_table(logic) == expected, text


def test_every_logic_has_sentences_that_name_a_class() -> None:
    for text, logic, _ in cases():
        for line in sentences(logic, names(logic.members), ("bad", "good")):
            assert '"good"' in line or '"bad"' in line, text


def test_walking_the_diagram_gives_the_decision() -> None:
    for text, logic, table in cases():
        diagram = Diagram(logic)
        nodes = diagram.nodes()
        assert diagram.constant == (table[0] if len(set(table)) == 1 else None), text
        for pattern, decision in enumerate(table if nodes else []):
            node = len(nodes) + 1
            while node > 1:
                member, no, yes = nodes[node - 2]
                node = yes if pattern >> member & 1 else no
            assert node == decision, text


def test_the_diagram_knows_who_matters_and_who_can_swap() -> None:
    for text, logic, table in cases():
        diagram, members, patterns = Diagram(logic), range(logic.members), range(len(table))
        deciding = {k for k in members if any(table[p] != table[p ^ 1 << k] for p in patterns)}
        assert diagram.deciding_members() == deciding, text
        for j, k in combinations(members, 2):
            differing = (p for p in patterns if (p >> j ^ p >> k) & 1)
            assert diagram.can_swap(j, k) == all(table[p] == table[p ^ 1 << j ^ 1 << k] for p in differing), (
                text
            )


def test_seniority_lets_the_first_yes_decide() -> None:
    logic = logic_of("seniority", 3)
    for choices in product((False, True), repeat=4):
        expected = table_of(lambda votes, choices=choices: choices[[*votes, True].index(True)], 3)
        assert decisions(logic, choices) == expected
        assert decisions(logic_of(formula(logic.resolved(choices), names(3)), 3)) == expected


def test_a_learned_logic_has_one_choice_for_each_pattern() -> None:
    random = Random(2)
    for members in range(1, 6):
        logic = logic_of("learned", members)
        assert logic.choices == 2**members
        for _ in range(10):
            choices = [random.random() < 0.5 for _ in range(logic.choices)]
            assert decisions(logic, choices) == choices
