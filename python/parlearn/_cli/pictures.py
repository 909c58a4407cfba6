"""The file of ``--plot``. matplotlib is optional, so it is imported only when it is used."""

import importlib
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .._tables.writer import replacing

_FORMATS = (".png", ".svg", ".pdf", ".jpg", ".jpeg")
# Names come from the user's file, so "$" in one must not start a formula.
_STYLE = {"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False, "font.size": 9}


def check_picture(path: str) -> None:
    """Refuse a picture that could not be drawn."""
    if Path(path).suffix.lower() not in _FORMATS:
        raise ValueError(f"--plot {path} must end in .png, .svg, .pdf or .jpg.")
    try:
        importlib.import_module("matplotlib.figure")
    except ImportError as error:
        raise ImportError("--plot needs matplotlib: pip install 'parlearn[plot]'.") from error


@contextmanager
def new_figure(path: str, title: str) -> Iterator[Any]:
    """Give a figure to draw on, and then save it."""
    from matplotlib import style
    from matplotlib.figure import Figure

    target = Path(path).expanduser()
    with style.context(["default", _STYLE]), warnings.catch_warnings(), replacing(target) as file:
        warnings.filterwarnings("ignore", "Glyph .* missing from")  # it would come once for each letter
        figure = Figure((11, 7), dpi=130, layout="constrained")
        figure.suptitle(title, fontsize=12)
        yield figure
        figure.savefig(file, format=target.suffix[1:].lower())
