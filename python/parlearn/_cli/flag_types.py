"""Reading the value of a flag, for argparse."""

import argparse
import contextlib
import csv
import math
from collections.abc import Callable

_INT32_MAX = 2**31 - 1


def nonempty_id(text: str) -> str:
    """Read an id."""
    if not text:
        raise argparse.ArgumentTypeError("the id is empty")
    return text


def column(text: str) -> int | str:
    """Read a name or a position."""
    return int(text) if text.removeprefix("-").isdecimal() else text


def names(text: str) -> list[str]:
    """Read names with commas between. One that holds a comma is in double quotes."""
    parts = next(csv.reader([" ".join(text.splitlines())], skipinitialspace=True))
    if not parts or not all(parts):
        raise argparse.ArgumentTypeError(f"expected a list with commas between, not {text!r}")
    return parts


def columns(text: str) -> list[int | str]:
    """Read names or positions, with commas between."""
    return [column(name) for name in names(text)]


def condition(text: str) -> tuple[str, str]:
    """Read COL=VALUE."""
    name, sign, value = text.partition("=")
    if not name or not sign:
        raise argparse.ArgumentTypeError(f"expected a column and a value, as in brand=Acme, not {text!r}")
    return name, value


def limit(text: str) -> tuple[str, int]:
    """Read COL=N."""
    name, _, most = text.rpartition("=")
    if not name:
        raise argparse.ArgumentTypeError(f"expected a column and a count, as in brand=2, not {text!r}")
    return name, integer(1)(most)


def integer(least: int, most: int = _INT32_MAX) -> Callable[[str], int]:
    """Make a reader of integers in a range."""

    def convert(text: str) -> int:
        if not text.isdecimal() or not least <= int(text) <= most:
            raise argparse.ArgumentTypeError(f"expected an integer from {least} to {most}, not {text!r}")
        return int(text)

    return convert


def _number(expected: str, allowed: Callable[[float], bool]) -> Callable[[str], float]:
    def convert(text: str) -> float:
        try:
            number = float(text)
        except ValueError:
            number = math.nan
        if not allowed(number):
            raise argparse.ArgumentTypeError(f"expected {expected}, not {text!r}")
        return number

    return convert


finite = _number("a number", math.isfinite)
positive = _number("a number above 0", lambda number: 0 < number < math.inf)
share = _number("a share between 0 and 1", lambda number: 0 < number < 1)
seconds = _number("a number of seconds from 0", lambda number: 0 <= number < math.inf)
_penalty = _number("auto or a number from 0", lambda number: 0 <= number < math.inf)


def clusters(text: str) -> int | str:
    """Read a count, or ``auto``."""
    return text if text == "auto" else integer(1)(text)


def regularization(text: str) -> float | str:
    """Read a penalty, or ``auto``."""
    return text if text == "auto" else _penalty(text)


def weighted_kind(text: str) -> tuple[str, float]:
    """Read KIND=VALUE."""
    kind, _, weight = text.rpartition("=")
    with contextlib.suppress(ValueError):
        if kind and math.isfinite(float(weight)):
            return kind, float(weight)
    raise argparse.ArgumentTypeError(f"expected a kind of event and a number, as in purchase=5, not {text!r}")
