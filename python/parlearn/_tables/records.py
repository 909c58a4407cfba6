"""The syntax of delimited text, and its translation into the plain CSV that Arrow parses."""

import functools
import re
from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

from .._support.messages import LineError, Message, Option, either

WHITESPACE = " "  # as a separator: any run of spaces and tabs
ENCODING_REMEDY = Message("set ", Option("encoding"), " to the file's own, such as 'cp1252' or 'utf-16'.")

_MASK = "\0"  # around the number of a quoted field; `to_utf8` refuses it in text
_QUOTED_TEXT = {"double": r'[^"]*(?:""[^"]*)*', "backslash": r'[^"\\]*(?:\\[\s\S][^"\\]*)*'}


class Syntax(NamedTuple):
    """How fields are told apart."""

    sep: str
    quoting: str | None = None  # None is "double", unless the text speaks against it
    comments: str = "#"  # the characters that start one

    @property
    def delimiter(self) -> str:
        """The separator as Arrow is given it, which is one byte."""
        return self.sep if len(self.sep.encode()) == 1 else "\x1f"

    @property
    def padding(self) -> str:
        """What may stand around a field."""
        return "".join(blank for blank in " \t" if blank not in self.sep and self.sep != WHITESPACE)


class Record(NamedTuple):
    """One row of a file. It spans several lines if a quoted field does."""

    line: int
    end_line: int
    fields: list[str]
    is_commented: bool  # starts with an unquoted comment mark: a comment, or an id such as #tag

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
            Message("this is not text in the expected encoding; ", ENCODING_REMEDY),
            line + count_line_ends(text[:position]),
        )
    return data


def split_records(text: str, syntax: Syntax) -> Iterator[Record]:
    """Yield the records of a file's head, less blank rows, and lines of a comment mark and a space."""
    rows = MaskedRows(text, syntax)
    return (record for record in map(rows.record, range(len(rows.rows))) if record.filled)


class MaskedRows:
    """Rows with no padding or comments, whose quoted fields are set aside, so that each is one line."""

    def __init__(self, text: str, syntax: Syntax) -> None:
        self._syntax = syntax
        self._quoted: list[str] = []
        self.doubtful_comments: list[int] = []  # the rows that `keep_data` passed over
        self.empty_rows: list[int] = []
        text = "\n" + text
        if any(mark in text for mark in '"' + syntax.comments):
            text = _quoted_fields(syntax).sub(self._mask, text)
        text = text.replace("\r\n", "\n").replace("\r", "\n") + "\n" * (text[-1] not in "\r\n")
        text = re.sub(r"[ \t]{2,}|\t", " ", text) if syntax.sep == WHITESPACE else text
        text, blanks = text.replace(syntax.sep, syntax.delimiter), syntax.padding or " "
        for edge in ("\n", syntax.delimiter) if syntax.padding else ("\n",):
            if any(blank + edge in text or edge + blank in text for blank in blanks):
                pad, mark = f"[{blanks}]", re.escape(edge)
                text = re.sub(
                    f"{pad}(?<!{pad}{pad}){pad}*{mark}{pad}*|{mark}{pad}+", edge.replace("\\", mark), text
                )
        self.rows = text.split("\n")[1:-1]

    @functools.cached_property
    def lines(self) -> list[int]:
        """The line on which each row starts, and the one after the last."""
        return list(accumulate((1 + count_line_ends(self._unmask(row)) for row in self.rows), initial=1))

    def record(self, at: int) -> Record:
        """Split one row."""
        row, lines = self.rows[at], self.lines
        fields = row.split(self._syntax.delimiter)
        if _MASK in row:
            fields = list(map(self._unmask, fields))
        return Record(lines[at], lines[at + 1] - 1, fields, row.startswith(tuple(self._syntax.comments)))

    def keep_data(self, width: int, advice: str) -> list[int]:
        """List the rows of data, and trim their trailing separators. Refuse a malformed one."""
        delimiter, rows, is_data = self._syntax.delimiter, self.rows, [True] * len(self.rows)
        self._refuse_merged_lines(width)
        for at, row in enumerate(rows):
            if row.count(delimiter) == width - 1 and row.strip(delimiter) and '"' not in row:
                continue
            fields = row.split(delimiter)
            fits = len(fields) >= width and not any(fields[width:])
            if not any(fields):
                is_data[at] = False
                self.empty_rows += [at] * (len(fields) == width)
            elif not fits and row[0] in self._syntax.comments:
                is_data[at] = False
                self.doubtful_comments += [at] * any(fields[1:])
            elif self._syntax.quoting != "none" and any(field[:1] == '"' for field in fields):
                raise LineError(_quote_error(row), self.lines[at])
            elif fits:
                rows[at] = delimiter.join(fields[:width])
            else:
                amount = "many" if len(fields) > width else "few"
                raise LineError(f"too {amount} fields: {len(fields)}, where {advice}", self.lines[at])
        return [at for at, kept in enumerate(is_data) if kept]

    def as_csv(self, kept: list[int]) -> bytes:
        """Write some rows, quoted as RFC 4180 says."""
        parts = "".join([self.rows[at] + "\n" for at in kept]).split(_MASK)
        parts[1::2] = ['"' + self._quoted[int(at)].replace('"', '""') + '"' for at in parts[1::2]]
        return "".join(parts).encode()

    def _mask(self, match: re.Match[str]) -> str:
        if match.lastgroup == "comment":
            return match[0][0] + " "
        if match.lastgroup == "bare":  # as in: "Heroes" live
            cell = match["bare"].rstrip(self._syntax.padding)
            if cell.count('"') % 2 or '\\"' in cell:
                return match[0]
        elif self._syntax.quoting == "backslash":
            cell = re.sub(r'\\([\\"])', r"\1", match["text"])
        else:
            cell = match["text"].replace('""', '"')
        if not cell and self._syntax.sep != WHITESPACE:
            return match["start"]
        self._quoted.append(cell)
        return f"{match['start']}{_MASK}{len(self._quoted) - 1}{_MASK}"

    def _unmask(self, text: str) -> str:
        if _MASK not in text:
            return text
        parts = text.split(_MASK)
        parts[1::2] = [self._quoted[int(at)] for at in parts[1::2]]
        return "".join(parts)

    def _refuse_merged_lines(self, width: int) -> None:
        """Two stray quotes pass for one quoted field. The sign is that each of its lines is a whole row."""
        if (
            self._syntax.quoting
            or width < 2
            or not any("\n" in cell or "\r" in cell for cell in self._quoted)
        ):
            return
        syntax, lines = self._syntax, self.lines
        merged = [at for at in range(len(self.rows)) if lines[at + 1] > lines[at] + 1]
        texts = (self._unmask(self.rows[at].replace(syntax.delimiter, syntax.sep)) for at in merged)
        if merged and all(
            line.count(syntax.sep) == width - 1 for text in texts for line in text.splitlines()
        ):
            first, last = lines[merged[0]], lines[merged[0] + 1] - 1
            fault = f"a quote opens here and closes on line {last}, but each line looks like a whole row."
            cure = either("quoting", "none", "not", "double")
            raise LineError(Message(fault, " If the quotes are part of the text", cure), first)


@functools.cache
def _quoted_fields(syntax: Syntax) -> re.Pattern[str]:
    """Match a comment line, or a field that starts with a quote, from the character before it."""
    comment = rf"(?P<comment>[\r\n][ \t]*[{syntax.comments}]+(?: [^\r\n]*)?(?![^\r\n]))"
    if syntax.quoting == "none":
        return re.compile(comment)
    sep = "[ \t]" if syntax.sep == WHITESPACE else re.escape(syntax.sep)
    pad = f"[{syntax.padding}]*" if syntax.padding else ""
    end, text = rf"(?={sep}|[\r\n]|\Z)", _QUOTED_TEXT[syntax.quoting or "double"]
    field = rf'"(?P<text>{text})"{pad}{end}|(?P<bare>"[^\r\n]*?){end}'
    return re.compile(rf"{comment}|(?P<start>[\r\n]|{sep}){pad}(?:{field})")


def _quote_error(row: str) -> Message:
    if '\\"' in row:
        return Message("a quote is escaped with a backslash; pass ", Option("quoting", "backslash"), ".")
    cure = "If quotes are part of the text, pass ", Option("quoting", "none"), "."
    return Message("a quote opens here and is not closed. ", *cure)
