"""The members and logics in the field of `compare`, from the smallest up."""

from collections.abc import Iterator
from string import ascii_lowercase
from typing import NamedTuple

from committee_dsl.encoding.labels import Labels
from committee_dsl.language.limits import MAX_LEARNED_MEMBERS, MAX_MEMBERS
from committee_dsl.logic.named import TREE_SIZES


class Shape(NamedTuple):
    members: int
    family: str
    name: str
    text: str


ONE_MEMBER = Shape(1, "one member", "one member", "members 1")
ONE_CARD = Shape(1, "one card", "one card", "members 1")


def linear_shapes(labels: Labels) -> list[Shape]:
    if not labels.several:
        return sorted(_of_two_classes())
    shapes = [ONE_MEMBER] if labels.ordered else []
    for logic, count in _sizes_with_room(len(labels.names)):
        shapes.append(Shape(count, logic, f"{logic} of {count}", f"members {count}\nlogic {logic}"))
    return sorted(shapes)


def card_shapes(labels: Labels) -> list[Shape]:
    if labels.several:
        return [ONE_CARD] if labels.ordered else []
    sizes = [
        ("any", 3),
        ("unanimity", 3),
        ("majority", 3),
        ("any", 2),
        ("unanimity", 2),
        ("any", 4),
        ("unanimity", 4),
    ]
    return [
        ONE_CARD,
        *(
            Shape(count, f"{logic} of cards", f"{logic} of {count} cards", f"members {count}\nlogic {logic}")
            for logic, count in sizes
        ),
    ]


def condition_shapes(labels: Labels) -> list[Shape]:
    shapes = []
    for logic, count in _sizes_with_room(len(labels.names)):
        if logic != "learned":
            kind = "rule list" if logic == "seniority" else "decision tree"
            shapes.append(Shape(count, kind, f"{kind} of {count}", f"conditions {count}\nlogic {logic}"))
    if not labels.several:
        shapes.append(Shape(1, "checklist", "one condition", "conditions 1"))
        for least, count in ((2, 3), (2, 5), (3, 5), (4, 5), (4, 7)):
            text = f"conditions {count}\nlogic at_least({least})"
            shapes.append(Shape(count, "checklist", f"checklist, {least} of {count}", text))
        for rules, size in ((2, 2), (3, 2), (3, 3)):
            text = _groups("conditions", "any", "unanimity", rules, size)
            shapes.append(Shape(rules * size, "rule set", f"rule set, {rules} rules of {size}", text))
    return sorted(shapes)


def _sizes_with_room(classes: int) -> Iterator[tuple[str, int]]:
    """The logics whose classes the fit chooses, at sizes that can name every class."""
    fewest = max(classes - 1, 2)
    for count in dict.fromkeys((fewest, fewest + (classes + 1) // 2, 2 * classes + 1)):
        if count <= MAX_MEMBERS:
            yield "seniority", count
    yield from (("tree", count) for count in TREE_SIZES if count >= fewest)
    yield from (("learned", count) for count in range(2, MAX_LEARNED_MEMBERS + 1) if 2**count >= classes)


def _of_two_classes() -> Iterator[Shape]:
    """`any` is unanimity with the classes swapped. The other logics of two members repeat these."""
    yield ONE_MEMBER
    sizes = {
        "unanimity": (2, 3, 5, 8),
        "any": (2, 3, 5, 8),
        "majority": (3, 5),
        "xor": (2, 3),
        "not xor": (3,),
        "seniority": (3, 5),
    }
    for logic, counts in sizes.items():
        for count in counts:
            yield Shape(count, logic, f"{logic} of {count}", f"members {count}\nlogic {logic}")
    for count in TREE_SIZES[1:]:
        yield Shape(count, "tree", f"tree of {count}", f"members {count}\nlogic {_tree(1, count, 0)}")
    for outer, inner in (("any", "unanimity"), ("unanimity", "any")):
        for groups, size in ((2, 2), (3, 3), (4, 4), (8, 4)):
            text = _groups("members", outer, inner, groups, size)
            yield Shape(groups * size, f"{outer} of groups", f"{outer} of {groups} groups of {size}", text)


def _groups(keyword: str, outer: str, inner: str, groups: int, size: int) -> str:
    names = ascii_lowercase[:groups]
    logic = f"logic {outer}({', '.join(f'{inner}({name})' for name in names)})"
    return "\n".join([*(f"{keyword} {name}[{size}]" for name in names), logic])


def _tree(node: int, count: int, depth: int) -> str:
    """With its leaves written out, since a linear member can turn round to suit them."""
    if 2 * node > count:
        return f"m[{node}]"
    then, otherwise = (_tree(child, count, depth + 1) for child in (2 * node, 2 * node + 1))
    gap = " " if 4 * node > count else "\n" + "    " * (depth + 1)
    text = f"if m[{node}]{gap}then {then}{gap}else {otherwise}"
    return text if count == 3 else f"({text})"
