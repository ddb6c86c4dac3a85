"""How large a spec may be, and what to say of one that is larger."""

MAX_BYTES = 1_000_000
MAX_MEMBERS = 32
MAX_TERMS = 2_000  # of a written member
MAX_POINTS = 1e100  # of one of its terms
MAX_DEPTH = 100
MAX_NODES = 10_000
# A solver takes a vote within 1e-6 of 0 or 1 as whole. At this total, that moves a tally by 0.1 at most.
MAX_WEIGHT = 100_000
MIN_COST, MAX_COST = 1e-12, 1e12
MAX_LEARNED_MEMBERS = 5
MAX_WHOLE_WEIGHT = 1000
MAX_REGULARIZE = 1_000_000
MAX_DIGITS = 30  # of a number that is kept exactly

NUMBER_TOO_LARGE = "this number is too large; keep it under 1e308"
TOO_LONG = "a spec may be 1 MB at most; check that this file is the spec and not the data"
TOO_DEEP = f"this is nested more than {MAX_DEPTH} levels deep; flatten it, as in any(a, b, c)"
TOO_LARGE = (
    f"this has more than {MAX_NODES:,} nodes once its defines are expanded; "
    "shorten it with groups and counting logics such as at_least"
)
FORMULA_TOO_LARGE = (
    f"written out in full, this has more than {MAX_NODES:,} nodes or {MAX_DEPTH} operations in a row; "
    "compute it in the table instead"
)
TOO_HEAVY = f"the numbers of a vote may add up to {MAX_WEIGHT:,} at most; use smaller ones in the same ratio"
TOO_INTRICATE = (
    "this logic is too intricate to analyse; "
    "use fewer members, smaller weights, or fewer patterns in its tables"
)
