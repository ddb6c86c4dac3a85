"""Random cards and committees of conditions, and a clerk who follows their printed text."""

import json
import operator
import re
from fractions import Fraction

import numpy as np

from committee_dsl.language import parse
from tests.rule.committees import applicants, build

DATA = applicants()
ROWS = [dict(zip(DATA, row, strict=True)) for row in zip(*DATA.values(), strict=True)]
# Each is a value in the data, so that rows sit on the thresholds.
EDGES = {name: sorted({c for c in DATA[name][:4] if c is not None}) for name in ("age", "debt", "rate")}
THRESHOLDS = [f"{name}{sign}{edge}" for name in EDGES for edge in EDGES[name] for sign in (">=", "<")]
OTHERS = ["town=Oslo", "town=New York", "town=(missing)", "age=(missing)"]
_COMPARISONS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}


def with_terms(spec, planes, choices=None, data=DATA):
    """A committee with these planes, whose terms may be such as `age>=52` and `age=(missing)`."""
    return build(spec, data, planes, choices=choices)


def random_condition(random):
    """A saved condition, its negation, a constant, or one weight on a raw column."""
    name, kind = str(random.choice([*THRESHOLDS, *OTHERS])), random.integers(8)
    if kind == 0:
        return {}, int(random.integers(2))
    if kind == 1:
        sign = int(random.choice([-2, 2]))
        return {"debt": sign}, -sign * int(random.choice(EDGES["debt"]))
    return ({name: -1}, 1) if kind < 4 else ({name: 1}, 0)


def random_card(random, unit=1, slopes=()):
    names = [*random.choice(THRESHOLDS, 5, replace=False), *random.choice(OTHERS, 2, replace=False)]
    weights = {str(name): unit * int(random.choice([-5, -3, -1, 1, 2, 4])) for name in names}
    weights |= dict.fromkeys(slopes, 0.25)
    scores = with_terms("members 1", [(weights, 0)]).scores(DATA)
    return weights, -float(np.sort(np.ravel(scores))[len(ROWS) // 2])  # some totals equal the cut


def random_committee(spec, seed, member=random_condition):
    random, logic = np.random.default_rng(seed), parse(spec).logic
    planes = [member(random) for _ in range(logic.members)]
    return with_terms(spec, planes, random.integers(2, size=logic.choices).tolist())


class Clerk:
    """Knows the printed rule, and nothing else of the model."""

    def __init__(self, text):
        rule, _, where = text.removeprefix("Rule\n").partition("\n\nWhere\n")
        decision, *cards = rule.split("\n\n")
        self.lines = [line[2:] for line in decision.splitlines()]
        self.cards = [card.splitlines() for card in cards]
        self.fills = {name: float(fill) for fill, name in re.findall(r"(-?[\d.]+) for (\w+)", where)}

    def predict(self, row):
        first = self.lines[0]
        labels = [json.loads(label) for label in re.findall(r'(?:redict|otherwise) ("\w+")', str(self.lines))]
        if first.startswith("Always"):
            return labels[0]
        if first.startswith("If"):
            return self._walk(row)
        asked = re.search(r"when (.*)(:|; otherwise.*)$", first)[1]
        if asked.startswith("the total"):
            return labels[not _reaches(total(self.cards[0], row), asked)]
        items = [line.removeprefix("  - ") for line in self.lines[1:-1]]
        return labels[not (self._count(asked, items, row) if items else self.holds(asked, row))]

    def _walk(self, row):
        depth = 0
        for line in self.lines:
            if len(line) - len(line.lstrip()) == depth:
                asked = re.search(r"[Ii]f (.*?)(:|, predict .*)$", line)
                if not asked or self.holds(asked[1], row):
                    if not line.endswith(":"):
                        return re.search(r'predict "(\w+)"', line)[1]
                    depth += 4
        raise AssertionError("no branch takes the row")

    def _count(self, asked, items, row):
        parts = [re.fullmatch(r"(.*?)(?: \((\d+) points?\))?", item).groups() for item in items]
        count = sum(int(points or 1) for item, points in parts if self.holds(item, row))
        words = {"any": count > 0, "all": count == len(items), "none": count == 0, "an": count % 2 == 1}
        return words[word] if (word := asked.split()[0]) in words else _reaches(count, asked)

    def holds(self, text, row):
        for word, join in ((" or ", any), (" and ", all)):
            if word in text:
                return join(self.holds(part, row) for part in text.split(word))
        name, sign, value = text.split(" ", 2)
        if sign == "votes":
            [card] = [card for card in self.cards if card[0].split()[0] == name]
            return _reaches(total(card[1:], row), card[0].partition("total")[2]) == (value == "yes")
        if sign == "is":
            return (row[name] is None) == (value == "missing")
        if sign in ("=", "!="):
            return (row[name] == json.loads(value)) == (sign == "=")
        return _COMPARISONS[sign](self.fills[name] if row[name] is None else row[name], float(value))


def _reaches(amount, text):
    low, *high = map(Fraction, re.findall(r"-?\d+(?:\.\d+)?", text))
    tests = {"at least": amount >= low, "at most": amount <= low, "above": amount > low}
    tests |= {"exactly": amount == low, "between": low <= amount <= max([low, *high])}
    return next(holds for words, holds in tests.items() if words in text)


def total(table, row):
    """Also checks that each cell is in exactly one band."""
    columns = {}
    for line in table[1:]:
        *name, band, points = re.split(r"  +", line.strip())
        bands = columns.setdefault(name[0], {}) if name else columns[next(reversed(columns))]
        bands[band] = Fraction(points)
    return sum(_points(bands, row[name]) for name, bands in columns.items())


def _points(bands, cell):
    if cell is None:
        return bands["missing"]
    if f"code {cell}" in bands:
        return bands[f"code {cell}"]
    if isinstance(cell, str):
        return bands.get(f'"{cell}"', bands.get("any other value", bands.get("any value")))
    slope = sum(points for band, points in bands.items() if band.endswith("for each unit"))
    found = [0] if "for each unit" in bands else []
    for band, points in bands.items():
        low, high = re.match(r"(-?[\d.]+) (to|or)", band), re.search(r"under (.*)", band)
        is_band = low or high or band == "any value"
        if is_band and (not low or cell >= float(low[1])) and (not high or cell < float(high[1])):
            found.append(points)
    [points] = found
    return points + slope * Fraction(str(cell))
