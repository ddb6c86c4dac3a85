"""Colours and text, set on each artist so that Matplotlib's global settings are left alone."""

from dataclasses import dataclass
from functools import cache
from typing import Any

from committee_dsl.common.words import visible
from committee_dsl.encoding.labels import Labels

# Of two classes the negative is first. Okabe and Ito's colours, then some of Paul Tol's.
COLOURS = (
    *("#0072b2", "#d55e00", "#009e73", "#aa4499", "#e69f00"),
    *("#332288", "#56b4e9", "#882255", "#999933", "#555555"),
)
TINTS = ("#deedf7", "#fde6d2")
# Each class has a shape of its own, which tells it apart in grey too, and a size that evens out the shapes' areas.
# The second ten are not filled. None of them is round, since a ring marks a wrong row.
_SHAPES = "o^sDvPX*<>s+Dx^1v2<>"
_SIZES = {"o": 0.92, "s": 0.85, "D": 0.8, "*": 1.45, "1": 1.4, "2": 1.4}
INK = "#1f2328"
FAINT = "#59636e"
RING: dict[str, Any] = {"linestyle": "none", "marker": "o", "markerfacecolor": "none", "color": INK}

# For scripts that Matplotlib's own font lacks.
_FALLBACK_FONTS = (
    "Noto Sans CJK JP",
    "Microsoft YaHei",
    "Malgun Gothic",
    "Nirmala UI",
    "Arial Unicode MS",
    "Droid Sans Fallback",
)


@dataclass(frozen=True)
class ClassStyle:
    colour: str
    tint: str
    shape: str
    filled: bool

    def marks(self, width: float) -> dict[str, Any]:
        """The properties of a line that is only this class's marks."""
        return {
            "linestyle": "none",
            "marker": self.shape,
            "markersize": width * _SIZES.get(self.shape, 1.1),
            "color": self.colour,
            "markerfacecolor": self.colour if self.filled else "none",
            "markeredgewidth": 0 if self.filled else width / 5,
        }


def class_styles(labels: Labels) -> list[ClassStyle]:
    """Ordered levels run from dark to light."""
    from matplotlib import colormaps
    from matplotlib.colors import to_hex, to_rgb

    count, styles = len(labels.names), []
    for k in range(count):
        colour = COLOURS[k % len(COLOURS)]
        if labels.several and labels.ordered:
            colour = to_hex(colormaps["plasma"](0.82 * k / (count - 1)))
        red, green, blue = (0.84 + 0.16 * part for part in to_rgb(colour))
        tint = to_hex((red, green, blue)) if labels.several else TINTS[k]
        styles.append(ClassStyle(colour, tint, _SHAPES[k % len(_SHAPES)], k % len(_SHAPES) < len(COLOURS)))
    return styles


def shortened(text: str, length: int) -> str:
    """On one line. The middle is what goes, since names often differ only at their end."""
    text = visible(text)
    tail = length // 3
    return text if len(text) <= length else f"{text[: length - tail - 1]}…{text[-tail:]}"


def as_text(size: float, colour: str = INK) -> dict[str, Any]:
    """The properties of a label that is shown as written: a `$` in it starts no formula."""
    return {"fontsize": size, "color": colour, "fontfamily": _fonts(), "parse_math": False, "usetex": False}


@cache
def _fonts() -> list[str]:
    from matplotlib.font_manager import fontManager

    installed = {font.name for font in fontManager.ttflist}
    return ["DejaVu Sans", *(name for name in _FALLBACK_FONTS if name in installed)]
