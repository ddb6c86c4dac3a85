"""Tiny random problems, and their optima by enumeration. It shares no code with the package."""

from dataclasses import dataclass, field
from fractions import Fraction
from functools import reduce
from itertools import product

import numpy as np

BITS = (False, True)
# Each logic's text, its number of members, and the truth tables open to it, as functions of the votes.
LOGICS = {
    "m[1]": (1, [lambda a: a]),
    "unanimity": (2, [lambda a, b: a & b]),
    "not unanimity": (2, [lambda a, b: ~(a & b)]),
    "m[1] and not m[2]": (2, [lambda a, b: a & ~b]),
    "xor": (2, [lambda a, b: a ^ b]),
    "seniority": (2, [lambda a, b, c=c: np.where(a, c[0], np.where(b, c[1], c[2])) for c in product(BITS, repeat=3)]),
    "learned": (2, [lambda a, b, t=t: np.array(t)[a + 2 * b] for t in product(BITS, repeat=4)]),
    "majority": (3, [lambda a, b, c: a & b | a & c | b & c]),
    "not xor": (3, [lambda a, b, c: (a == b) & (b == c)]),
    "parity": (3, [lambda a, b, c: a ^ b ^ c]),
    "if m[1] then m[2] else m[3]": (3, [np.where]),
}  # fmt: skip
OBJECTIVES = {
    "maximize accuracy": lambda p, n: (1, 1),
    "maximize auc": lambda p, n: (p, n),
    "minimize cost(fp = 0.5, fn = 1.5)": lambda p, n: (0.5, 1.5),
    "maximize recall": lambda p, n: (0, 1),
    "maximize specificity": lambda p, n: (1, 0),
}
RATES = {
    "recall": lambda tp, fp, fn, tn: (tp, tp + fn),
    "specificity": lambda tp, fp, fn, tn: (tn, tn + fp),
    "precision": lambda tp, fp, fn, tn: (tp, tp + fp),
    "npv": lambda tp, fp, fn, tn: (tn, tn + fn),
    "accuracy": lambda tp, fp, fn, tn: (tp + tn, tp + fp + fn + tn),
    "auc": lambda tp, fp, fn, tn: (tp * (tn + fp) + tn * (tp + fn), 2 * (tp + fn) * (tn + fp)),
    "positive_rate": lambda tp, fp, fn, tn: (tp + fp, tp + fp + fn + tn),
}
COMPARE = {">=": np.greater_equal, ">": np.greater, "<=": np.less_equal, "<": np.less}
REACH = {1: 1, 2: 7, 3: 14}  # by columns: whole weights this large cut the small grids below in every way


@dataclass
class Case:
    x: np.ndarray
    y: np.ndarray
    logic: str
    objective: str = "maximize accuracy"
    weights: np.ndarray | None = None
    bounds: list = field(default_factory=list)  # (rate, relation, value)
    budget: int | None = None
    first_budget: int | None = None
    first_sign: int = 0  # of m[1].x1
    trend: int = 0  # of x2
    whole: tuple | None = None
    fewest_features: bool = False

    @property
    def table(self):
        columns = {f"x{j + 1}": column for j, column in enumerate(self.x.T)}
        return columns | ({} if self.weights is None else {"w": self.weights}) | {"y": self.y.astype(int)}

    @property
    def spec(self):
        lines = {
            f"target y = 1\nmembers {LOGICS[self.logic][0]}\nlogic {self.logic}": True,
            f"minimize features then {self.objective}" if self.fewest_features else self.objective: True,
            "weigh rows by w": self.weights is not None,
            f"require features <= {self.budget}": self.budget,
            f"require features(m[1]) <= {self.first_budget}": self.first_budget,
            f"require m[1].x1 {'>=' if self.first_sign > 0 else '<='} 0": self.first_sign,
            f"require {'increasing' if self.trend > 0 else 'decreasing'} x2": self.trend,
            "weights integer {}..{}".format(*self.whole or (0, 0)): self.whole,
        }
        required = [f"require {rate} {relation} {value}" for rate, relation, value in self.bounds]
        return "\n".join([*(line for line, wanted in lines.items() if wanted), *required])


def random_case(seed, requirements=False):
    """Rows on a small grid, so that ties, duplicates and collinear rows are the rule."""
    random = np.random.default_rng(seed)
    logic = random.choice([name for name, (members, _) in LOGICS.items() if members < 3 or not requirements])
    members = LOGICS[logic][0]
    columns = 2 if requirements else random.integers(1, {1: 4, 2: 4, 3: 3}[members])
    rows, side = {1: (14, 10), 2: (12 if members < 3 else 10, 4), 3: (11, 3)}[columns]
    while True:
        x, y = random.integers(side, size=(rows, columns)), random.random(rows) < 0.5
        if 2 < y.sum() < rows - 2 and x.std(axis=0).all():
            break
    case = Case(x, y, str(logic), str(random.choice(list(OBJECTIVES)[: 5 if requirements else 3])))
    if requirements:
        _add_requirements(case, random)
    return case


def _add_requirements(case, random):
    def sometimes(value):
        return value if random.random() < 0.3 else None

    for rate in random.choice(list(RATES), random.integers(3), replace=False):
        relation = random.choice(
            ["<=", "<", ">="] if rate == "positive_rate" else [">=", ">=", ">=", ">", "<="]
        )
        case.bounds.append(
            (str(rate), str(relation), str(random.choice(["0.4", "0.5", "0.6", "0.75", "0.8"])))
        )
    case.weights = sometimes(random.integers(1, 4, len(case.y)))
    case.budget, case.first_budget = sometimes(1), sometimes(1)
    case.first_sign, case.trend = (sometimes(random.choice([-1, 1])) or 0 for _ in range(2))
    case.whole = sometimes([(-1, 1), (0, 2), (-2, 1)][random.integers(3)])
    case.fewest_features = bool(case.bounds and sometimes(True))


def _cuts(case):
    """Every (signs of the weights, votes on the rows) that a member can have."""
    columns = case.x.shape[1]
    low, high = case.whole or (-REACH[columns], REACH[columns])
    weights = np.array(list(product(range(low, high + 1), repeat=columns)))
    scores = weights @ case.x.T
    thresholds = np.column_stack([scores, scores.min(axis=1) - 1])
    votes = (scores[:, None, :] > thresholds[:, :, None]).reshape(-1, len(case.x))
    signs = np.repeat(np.sign(weights), thresholds.shape[1], axis=0)
    restricted = case.budget or case.first_budget or case.first_sign or case.trend or case.fewest_features
    cuts = np.column_stack([signs * bool(restricted), votes])
    cuts = cuts[np.unique(cuts @ 3 ** np.arange(cuts.shape[1]), return_index=True)[1]]
    return cuts[:, :columns], cuts[:, columns:].astype(bool)


def optimum(case):
    """The least loss, or None if the requirements cannot be met."""
    members, tables = LOGICS[case.logic]
    all_signs, all_votes = _cuts(case)
    seats = np.ix_(*[range(len(all_votes))] * members)
    signs, votes = [all_signs[seat] for seat in seats], [all_votes[seat] for seat in seats]
    weights = np.ones(len(case.y), dtype=int) if case.weights is None else case.weights
    positives, negatives = weights @ case.y, weights @ ~case.y
    features = reduce(np.logical_or, (own != 0 for own in signs)).sum(axis=-1)
    best = np.inf
    for decide in tables:
        said = decide(*votes)
        tp, fp = said @ (weights * case.y), said @ (weights * ~case.y)
        kept = (features <= (case.budget or 9)) & ((signs[0] != 0).sum(axis=-1) <= (case.first_budget or 9))
        kept &= signs[0][..., 0] * case.first_sign >= 0
        for rate, relation, value in case.bounds:
            part, whole = RATES[rate](tp, fp, positives - tp, negatives - fp)
            kept &= (whole > 0) & COMPARE[relation](
                part * Fraction(value).denominator, whole * Fraction(value).numerator
            )
        for member in range(members if case.trend else 0):
            effects = _effects(decide, members, member)
            push = signs[member][..., 1] * case.trend
            kept &= (push * effects.min() >= 0) & (push * effects.max() >= 0)
        costs = OBJECTIVES[case.objective](positives, negatives)
        losses = features if case.fewest_features else costs[0] * fp + costs[1] * (positives - tp)
        best = min(best, np.where(kept, losses, np.inf).min())
    return None if best == np.inf else best


def _effects(decide, members, member):
    """What the member's yes does to the decision, on each pattern of votes."""
    patterns = np.array(list(product(BITS, repeat=members))).T
    if_no, if_yes = patterns.copy(), patterns.copy()
    if_no[member], if_yes[member] = False, True
    return decide(*if_yes).astype(int) - decide(*if_no)
