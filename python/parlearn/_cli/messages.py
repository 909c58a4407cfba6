"""Notes, warnings and errors: one line each on standard error, in the command line's own terms."""

import sys

from .._support.messages import Message, message_of
from .option_flags import in_flags


def note(text: str) -> None:
    """Print to standard error, which leaves standard output to the results."""
    print(text, file=sys.stderr, flush=True)


def count(number: int, noun: str) -> str:
    """Spell out a count, as in "1 user" and "6,040 users"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def printable(text: str) -> str:
    """Fit a user's name or id on one short line, with control characters spelled out."""
    text = "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text[:41])
    return text if len(text) <= 40 else text[:37] + "..."


def show_warning(message: Warning | str, *_source: object, command: str | None = None) -> None:
    """Stand in for `warnings.showwarning`, without the file name and source line."""
    note(f"parlearn: warning: {warning_text(message, command)}")


def warning_text(message: Warning | str, command: str | None) -> str:
    """Put a warning on one line."""
    return _one_line(message_of(message) if isinstance(message, Warning) else Message(message), command)


def describe(error: Exception, command: str | None) -> str:
    """Name the cause of an error on one line."""
    if isinstance(error, OSError) and error.strerror:
        return error.strerror if error.filename is None else f"{error.filename}: {error.strerror}"
    if isinstance(error, MemoryError) and str(error) in ("", "std::bad_alloc"):
        return "Out of memory."
    return _one_line(message_of(error), command)


def _one_line(message: Message, command: str | None) -> str:
    return " ".join(in_flags(message, command).splitlines())
