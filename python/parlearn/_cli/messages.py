"""Notes, warnings and errors: one line each on standard error, in the command line's own terms."""

import re
import sys

from .._tables.messages import Message, message_of
from .option_flags import in_flags

# Quoted text comes first so that an id or a cell is never reworded.
_QUOTED = r"""(?<!\w)(?:'[^']*'|"[^"]*")"""
_ROLE = "(user|item|value|time|source|target|weight)"
_AS_FLAGS = (
    (
        rf"set the {_ROLE} option to a name or position, or to False for none",
        r"set --\1-column, or pass --no-\1",
    ),
    (rf"set the {_ROLE} option to False", r"pass --no-\1"),
    (rf"[Tt]he {_ROLE} and {_ROLE} options", r"--\1-column and --\2-column"),
    (rf"[Tt]he {_ROLE} option", r"--\1-column"),
    (r"[Tt]he (sep|decimal|encoding) option", r"--\1"),
    (r"set header to True", "pass --header"),
    (r"set header to False", "pass --no-header"),
    (r"set id_type to str", "pass --id-type str"),
    (r"Set duplicates", "Set --duplicates"),
    (r"(?<=: )sep(?= must)|^sep(?= must)", "--sep"),
    (r"test_size=(\S+) and by='(?:random|time)'", r"--test-size \1"),
)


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
    text = message_of(message) if isinstance(message, Warning) else Message(message)
    note(f"parlearn: warning: {_one_line(text, command)}")


def describe(error: Exception, command: str | None) -> str:
    """Name the cause of an error on one line."""
    if isinstance(error, OSError) and error.strerror:
        return error.strerror if error.filename is None else f"{error.filename}: {error.strerror}"
    if isinstance(error, MemoryError) and str(error) in ("", "std::bad_alloc"):
        return "Out of memory."
    return _one_line(message_of(error), command)


def _one_line(message: Message, command: str | None) -> str:
    text = in_flags(message, command)
    if all(isinstance(part, str) for part in message.parts):
        text = _reword(text)
    return " ".join(text.splitlines())


def _reword(text: str) -> str:
    """Name flags where the library names Python options."""
    for pattern, flags in _AS_FLAGS:

        def replace(match: re.Match[str], flags: str = flags) -> str:
            return match[0] if match[0][0] in "'\"" else match.expand(flags)

        text = re.sub(f"{_QUOTED}|{pattern}", replace, text)
    return text
