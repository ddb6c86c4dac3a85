"""A spec with every kind of statement, in canonical layout, and ways to compare and to damage specs."""

import re
from dataclasses import replace
from random import Random

from committee_dsl.spec import Spec

EVERYTHING = """\
# Loans
target approved in ("yes", "да", -1)
features income, age, region, "debt ratio", debt  # and the derived ones
ignore id
categorical region
missing values "н/д", 0 in income
missing drop in age
weigh rows by exposure

feature dti = -log(debt / income) * 2 + 1
feature band = bins(income, -5, 3e4)
member minor = age < 18 and region != "north" or missing(age)
member risk uses "debt ratio", income
members analyst[2..3]

define veto(boss, board) = boss and any(board)
logic any(
    # the usual way
    veto(risk, analyst),
    table(minor, risk) { 10, 01 },  # by exception
    if not minor then 2*risk - analyst >= -1 else false,
)

maximize recall then minimize members
require precision >= 80%
require features(analyst[1]) <= 2
require risk."debt ratio" <= 0
require increasing income, age
weights integer -5..5
regularize 0
"""

PIECES = re.compile(r'#.*|"[^"]*"|\w+|[<>=!]=|\.\.|\S|\n')
_JUNK = [*"()[]{},.;:=<>+-*/%#\"'\\\n\t ^&é²−“\u0301", "..", "1e999", "0", "0.5", "9" * 5000, "ıf", "learned"]


def meaning(spec: Spec) -> Spec:
    return replace(spec, text="", smaller=tuple(map(meaning, spec.smaller)))


def damaged(random: Random) -> str:
    """`EVERYTHING` after a few of its pieces are dropped, replaced or joined by others."""
    pieces = PIECES.findall(EVERYTHING)
    for _ in range(random.choice([1, 1, 2, 8])):
        start, source = random.randrange(len(pieces)), random.choice([pieces, _JUNK])
        pieces[start : start + random.randrange(3)] = random.choices(source, k=random.randrange(3))
    return " ".join(pieces)
