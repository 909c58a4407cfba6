"""Splitting text into records one at a time: for a file's head, and for blocks that are not plain rows."""

import functools
import re
from collections.abc import Iterator
from typing import NamedTuple

WHITESPACE = " "  # as a separator: any run of spaces and tabs
ENCODING_REMEDY = "set the encoding option to the file's own, such as 'cp1252' or 'utf-16'."

_LINE = re.compile(r"([^\r\n]*)(?:\r\n|\r|\n|\Z)")
_SPACED_COMMENT = re.compile(r"[ \t]*[#%]+(?: |$)")
_WORD = re.compile(r"[^ \t]+")


class LineError(ValueError):
    """A fault on one line of a file."""

    def __init__(self, cause: str, line: int) -> None:
        super().__init__(cause, line)
        self.cause = cause
        self.line = line


class EmptyFileError(ValueError):
    """A file without even a header."""


class Record(NamedTuple):
    """One row of a file. It spans several lines if a quoted field does."""

    line: int
    start: int  # the offset in the text
    fields: list[str]
    hashed: bool  # starts with an unquoted comment mark: a comment, or an id such as #tag
    unclosed: bool  # a field opens a quote that does not close

    @property
    def filled(self) -> int:
        """The number of fields, less empty ones at the end."""
        count = len(self.fields)
        while count and not self.fields[count - 1]:
            count -= 1
        return count


def count_line_ends(text: str) -> int:
    """Count LF, CRLF and CR."""
    count = text.count("\n")
    return count + text.count("\r") - text.count("\r\n") if "\r" in text else count


def to_utf8(text: str, line: int) -> bytes:
    """Encode a block that starts at ``line``, refusing the marks of a wrong decoding."""
    try:
        data = text.encode()
        position = text.find("\0")
    except UnicodeEncodeError as error:  # undecodable bytes were let through as surrogates
        position = error.start
    if position >= 0:
        raise LineError(
            f"this is not text in the expected encoding; {ENCODING_REMEDY}",
            line + count_line_ends(text[:position]),
        )
    return data


def split_records(text: str, sep: str, line: int = 1, comments: str = "#") -> Iterator[Record]:
    """Yield the records of ``text``, passing over blank rows, and lines of a comment mark and a space."""
    position, marks = 0, tuple(comments)
    while position < len(text):
        match = _LINE.match(text, position)
        assert match is not None
        content, end, n_lines = match[1], match.end(), 1
        hashed, unclosed = content.lstrip(" \t").startswith(marks), False
        if hashed and _SPACED_COMMENT.match(content):
            fields: list[str] = []
        elif '"' in content:
            fields, end, unclosed = _split_quoted(text, position, sep)
            n_lines = count_line_ends(text[position:end])
        elif sep == WHITESPACE:
            fields = _WORD.findall(content)
        else:
            fields = [field.strip(" \t") for field in content.split(sep)]
        if any(fields):
            yield Record(line, position, fields, hashed and fields[0].startswith(marks), unclosed)
        position, line = end, line + n_lines


def empty_rows(text: str, sep: str, width: int, line: int = 1) -> Iterator[int]:
    """Yield the lines of exactly ``width`` empty cells, which is how a row of missing values is written."""
    spellings = {sep.join([cell] * width) for cell in ("", '""')}
    return (at for at, match in enumerate(_LINE.finditer(text), line) if match[0] and match[1] in spellings)


@functools.cache
def _field_pattern(sep: str) -> re.Pattern[str]:
    padding = " *" if "\t" in sep else "[ \t]*"
    separator = "[ \t]" if sep == WHITESPACE else re.escape(sep)
    quoted, bare = r'"([^"]*(?:""[^"]*)*)"', r"([^\r\n]*?)"
    return re.compile(rf"{padding}(?:{quoted}|{bare}){padding}(?:(\r\n|\r|\n|\Z)|{separator})")


def _split_quoted(text: str, position: int, sep: str) -> tuple[list[str], int, bool]:
    """Split one record. Quotes that do not enclose a whole field, as in ``"Heroes" live``, are text."""
    fields, unclosed = [], False
    while True:
        match = _field_pattern(sep).match(text, position)
        assert match is not None
        quoted, bare, line_end = match.groups()
        fields.append(bare if quoted is None else quoted.replace('""', '"'))
        unclosed |= quoted is None and bare.startswith('"') and bare.count('"') % 2 == 1
        position = match.end()
        if line_end is not None:
            return fields, position, unclosed
