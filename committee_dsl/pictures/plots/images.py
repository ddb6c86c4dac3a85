"""A figure as the bytes of an image file."""

import io
from pathlib import Path
from typing import TYPE_CHECKING

from committee_dsl.common.files import StrPath, replacing
from committee_dsl.errors import InputError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_ERROR = 1  # of 255, for an average pixel
_UNDATED = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}


def format_of(path: StrPath) -> str:
    name = Path(path).suffix.lower().removeprefix(".")
    if name not in ("png", *_UNDATED):
        raise InputError(f"cannot write {path}: the name of a plot must end in .png, .svg or .pdf")
    return name


def save(figure: "Figure", path: StrPath) -> None:
    name = format_of(path)
    image = io.BytesIO()  # drawn in memory, since Matplotlib leaves its file open when a write fails
    if name == "png":
        image.write(png(figure))
    else:
        figure.savefig(image, format=name, metadata=_UNDATED[name])
    with replacing(path) as draft:
        draft.write_bytes(image.getvalue())


def png(figure: "Figure", dpi: int = 150) -> bytes:
    """With a palette, which takes a third of the bytes, unless that would blur the tints of many classes."""
    from PIL import Image, ImageChops, ImageStat

    full, small = io.BytesIO(), io.BytesIO()
    figure.savefig(full, format="png", dpi=dpi, facecolor="white", pil_kwargs={"compress_level": 0})
    with Image.open(full) as image:
        exact = image.convert("RGB")
    reduced = exact.quantize(256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)
    error = max(ImageStat.Stat(ImageChops.difference(exact, reduced.convert("RGB"))).mean)
    (reduced if error < _MOST_ERROR else exact).save(small, "png", dpi=(dpi, dpi))
    return small.getvalue()
