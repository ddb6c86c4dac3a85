"""Tables to draw, and ways to read a drawn figure back."""

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_hex
from matplotlib.text import Text

from committee_dsl.pictures.plots.style import TINTS
from tests.rule.committees import build

WEDGE_PLANES = [({"a": 1, "b": -1}, 0.2), ({"a": 1, "b": 2}, -0.3)]


def wedges(rows=60, flipped=3):
    """Labelled by the XOR of `WEDGE_PLANES`, but for the first few rows."""
    a, b = np.random.default_rng(0).uniform(-5, 5, (2, rows))
    positive = (a - b + 0.2 > 0) ^ (a + 2 * b - 0.3 > 0) ^ (np.arange(rows) < flipped)
    return {"a": a, "b": b, "label": np.where(positive, "yes", "no")}


def wedge_committee(statements=""):
    return build(f'target label = "yes"\nmembers 2\nlogic xor\n{statements}', wedges(), WEDGE_PLANES)


def wide(rows=60):
    columns = np.random.default_rng(1).normal(size=(4, rows))
    return dict(zip("abcd", columns, strict=True)) | {"label": np.where(columns[0] > 0, "yes", "no")}


def marks(ax, kind):
    [line] = [line for line in ax.lines if line.get_gid() == kind]
    return line.get_xydata()


def texts(figure):
    return " ".join(" ".join(text.get_text().split()) for text in figure.findobj(Text))


def tints_at(ax, points, tints=TINTS):
    """The prediction that the background shows at each point: a class's number, or None for no tint."""
    for artist in (*ax.lines, *ax.texts):
        artist.set_visible(False)
    canvas = FigureCanvasAgg(ax.figure)
    canvas.draw()
    pixels = np.asarray(canvas.buffer_rgba())[::-1]
    meanings = {tint: k for k, tint in enumerate(tints)}
    return [meanings.get(to_hex(pixels[int(y), int(x)] / 255)) for x, y in ax.transData.transform(points)]
