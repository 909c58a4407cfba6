"""Messages that hold the options that they name, and warnings that point at the user's call."""

import contextlib
import inspect
import os
import warnings
from collections.abc import Iterator, Sequence
from contextvars import ContextVar
from typing import Any, NamedTuple

# contextlib stands between our own frames wherever a generator is a context manager.
_OWN_CODE = (os.path.dirname(os.path.dirname(__file__)) + os.sep, contextlib.__file__)
_held: ContextVar[list[str] | None] = ContextVar("held warnings", default=None)


class Option(NamedTuple):
    """An argument that a message names. The command line shows its flag instead."""

    name: str
    value: object = None  # to pass for it, if the message suggests one
    text: str | None = None  # what Python shows, in place of "the sep option" or "sep=';'"

    @classmethod
    def bare(cls, name: str) -> "Option":
        """Return an option that Python shows by its name alone."""
        return cls(name, text=name)

    def __str__(self) -> str:
        if self.text is not None:
            return self.text
        return f"the {self.name} option" if self.value is None else f"{self.name}={self.value!r}"


class Hint(NamedTuple):
    """A clause that ends in an option. A command with no flag for the option leaves the clause out."""

    lead: str
    option: Option

    def __str__(self) -> str:
        return f"{self.lead}{self.option}"


class Message(str):
    """The text of an error or a warning, in Python's terms, which keeps its ``parts``: text and options."""

    parts: tuple[str | Option | Hint, ...]

    def __new__(cls, *parts: str | Option | Hint) -> "Message":
        flat = tuple(
            each for part in parts for each in (part.parts if isinstance(part, Message) else (part,))
        )
        message = super().__new__(cls, "".join(map(str, flat)))
        message.parts = flat
        return message

    def __reduce__(self) -> tuple[Any, ...]:
        return Message, self.parts


def message_of(error: BaseException) -> Message:
    """Return what an error or a warning says, with any options that it names."""
    if isinstance(error, RowError):
        return Message(f"At position {error.row}: ", error.cause)
    first = error.args[0] if error.args else None
    return first if isinstance(first, Message) else Message(str(error))


class RowError(ValueError):
    """A fault in one row of a column. A file reader turns ``row`` into a line number."""

    def __init__(self, cause: str, row: int) -> None:
        super().__init__(cause, row)
        self.cause = cause
        self.row = row

    def __str__(self) -> str:
        return message_of(self)


class LineError(ValueError):
    """A fault on one line of a file."""

    def __init__(self, cause: str, line: int) -> None:
        super().__init__(cause, line)
        self.cause = cause
        self.line = line


class EmptyFileError(ValueError):
    """A file without even a header."""


def show(value: object) -> str:
    """Quote a cell on one short line."""
    text = repr(value)
    return text if len(text) <= 60 else text[:57] + "..."


def capitalized(text: str) -> str:
    """Start a sentence, and leave the case of a file's name in it."""
    return text[0].upper() + text[1:]


def either(name: str, value: object, otherwise: str, other: object) -> Message:
    """End a sentence such as "If it is a header" with what to pass then, and what to pass otherwise."""
    return Message(", pass ", Option(name, value), f"; if {otherwise}, pass ", Option(name, other), ".")


def show_some(values: Sequence[object]) -> str:
    """Quote the first cells of a list."""
    return ", ".join(map(show, values[:12])) + (f" and {len(values) - 12:,} more" if values[12:] else "")


@contextlib.contextmanager
def deferred_warnings() -> Iterator[list[str]]:
    """Collect what this thread gives to `warn`, in place of showing it."""
    messages: list[str] = []
    token = _held.set(messages)
    try:
        yield messages
    finally:
        _held.reset(token)


def warn(message: str) -> None:
    """Warn, pointing at the nearest caller outside this library."""
    if (held := _held.get()) is not None:
        held.append(message)
    else:
        warn_now(message)


def warn_now(message: str) -> None:
    """Warn even while warnings are held, of what cannot wait for the end of a fit."""
    frame, level = inspect.currentframe(), 1
    while frame is not None and frame.f_code.co_filename.startswith(_OWN_CODE):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, UserWarning, stacklevel=level)
