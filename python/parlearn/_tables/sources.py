"""A user's file as a stream of UTF-8, and errors that name the file."""

import codecs
import io
import os
import shutil
import tempfile
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import IO, Any, Literal, NamedTuple

from .._support.messages import EmptyFileError, LineError, Message, Option, message_of, show
from .compression import COMPRESSED_SUFFIXES, DECOMPRESSION_ERRORS, refuse_compressed, through_compression
from .records import ENCODING_REMEDY, WHITESPACE, to_utf8

Quoting = Literal["double", "backslash", "none"]
DateOrder = Literal["ymd", "dmy", "mdy"]

MAX_ROW_BYTES = 1 << 26  # bounds the memory that an unclosed quote can take
_HEAD_BYTES = 1 << 18
_HEAD_LINES = 300  # besides comments; of long lines, an eighth will do
_SEPARATOR_SPELLINGS = {r"\t": "\t", "tab": "\t", r"\s+": WHITESPACE, "space": WHITESPACE}
_CHOICES = {
    "decimal": (".", ","),
    "header": (True, False),
    "quoting": ("double", "backslash", "none"),
    "date_order": ("ymd", "dmy", "mdy"),
}


class Dialect(NamedTuple):
    """The caller's options for parsing a text file."""

    sep: str | None = None
    decimal: str | None = None
    encoding: str = "utf-8-sig"
    header: bool | None = None
    quoting: Quoting | None = None
    date_order: DateOrder | None = None

    def checked(self) -> "Dialect":
        """Refuse a bad option, and spell the separator as it is in the file."""
        sep = self.sep
        if sep is not None and (not isinstance(sep, str) or not sep or set(sep) & set('"\r\n\0')):
            raise ValueError(
                Message(Option.bare("sep"), f" must be text without quotes or line ends, not {sep!r}.")
            )
        for name, choices in _CHOICES.items():
            if (value := getattr(self, name)) is not None and (value not in choices or type(value) is int):
                raise ValueError(
                    f"{name} must be {', '.join(map(repr, choices))} or None, not {show(value)}."
                )
        try:
            "".encode(self.encoding)
        except LookupError:
            raise ValueError(
                Message(f"There is no text encoding {self.encoding!r}; ", ENCODING_REMEDY)
            ) from None
        return self._replace(sep=sep and _SEPARATOR_SPELLINGS.get(sep, sep))


class Stream(NamedTuple):
    """An open file."""

    read: Callable[[int], bytes]  # gives UTF-8
    file: IO[bytes]  # as it is stored

    def position(self) -> int:
        """Count the stored bytes that have been read."""
        return os.lseek(self.file.fileno(), 0, os.SEEK_CUR)


class Source:
    """A file that can be read more than once. A pipe is copied to a temporary file for that."""

    def __init__(self, path: str | os.PathLike[str], dialect: Dialect) -> None:
        self.name, self.path, self.dialect = str(path), local_file(path), dialect.checked()
        self.stored = self.path
        if self.path.is_fifo() or self.path.is_socket() or self.path == Path("/dev/stdin"):
            copy = tempfile.TemporaryFile()  # noqa: SIM115
            weakref.finalize(self, copy.close)
            with self.path.open("rb") as pipe:
                shutil.copyfileobj(pipe, copy)
            copy.flush()
            self.stored = Path("/dev/fd", str(copy.fileno()))
        self.size = self.stored.stat().st_size
        self._is_utf8 = codecs.lookup(dialect.encoding).name in ("utf-8", "utf-8-sig")
        self.is_seekable = self._is_utf8 and self.path.suffix.lower() not in COMPRESSED_SUFFIXES

    @contextmanager
    def open(self, start: int = 0) -> Iterator[Stream]:
        """Decompress and transcode, from byte ``start`` of the result."""
        with self.stored.open("rb") as file, through_compression(file, self.path, "r") as binary:
            text = None if self._is_utf8 else decoded(binary, self.dialect.encoding)

            def read(size: int) -> bytes:
                return text.read(size).encode(errors="surrogatepass") if text else binary.read(size)

            if self.is_seekable:
                file.seek(start)
            else:  # transcoded text comes in whole characters, of up to four bytes
                while start > 0 and (passed := read(max(min(start // 4, _HEAD_BYTES), 1))):
                    start -= len(passed)
            yield Stream(read, file)

    @cached_property
    def head_lines(self) -> list[bytes]:
        """The first whole lines, with their ends."""
        with self.open() as stream:
            data, n_data_lines = b"", 0
            while more := stream.read(max(len(data), _HEAD_BYTES)):
                data += more
                n_data_lines = sum(line[:1] not in b"#%\r\n" for line in data.splitlines(True))
                if 8 * n_data_lines > _HEAD_LINES or len(data) > MAX_ROW_BYTES or b"\0" in data:
                    break
            refuse_compressed(data)
            lines = data.splitlines(True)
            if len(lines) > 1 and stream.read(1):
                lines.pop()
        return lines[: len(lines) - n_data_lines + _HEAD_LINES] if n_data_lines > _HEAD_LINES else lines

    @cached_property
    def head(self) -> str:
        """The text of `head_lines`."""
        return as_text(b"".join(self.head_lines)).lstrip("\ufeff")

    def offset_of(self, line: int) -> int:
        """Find where a line of the head starts."""
        first = b"".join(self.head_lines[:1])
        n_marks = len(first) - len(as_text(first).lstrip("\ufeff").encode())
        return max(sum(map(len, self.head_lines[: line - 1])), n_marks)

    def line_at(self, offset: int) -> int:
        """Find the line that starts at a byte, by reading all before it."""
        line, last = 1, b""
        with self.open() as stream:
            while offset > 0 and (data := stream.read(_HEAD_BYTES)[:offset]):
                line += data.count(b"\n") + data.count(b"\r") - (last + data).count(b"\r\n")
                offset, last = offset - len(data), data[-1:]
        return line


def local_file(path: str | os.PathLike[str]) -> Path:
    """Expand ``~``, and refuse a directory."""
    if (local := Path(path).expanduser()).is_dir():
        raise ValueError(f"{path} is a directory; name a file in it.")
    return local


def decoded(binary: Any, encoding: str, errors: str = "surrogateescape") -> IO[str]:
    """Read bytes as text. Line ends are kept, and by default so are bad bytes, until their line is known."""
    return io.TextIOWrapper(binary, encoding, errors=errors, newline="")


def as_text(data: bytes) -> str:
    """Decode whole lines, or raise a `LineError`."""
    text = data.decode(errors="surrogateescape")
    to_utf8(text, 1)
    return text


@contextmanager
def errors_in_file(path: str | os.PathLike[str], encoding: str) -> Iterator[None]:
    """Add a file's name to any error raised inside the context."""
    try:
        yield
    except LineError as error:
        raise ValueError(Message(f"{path}, line {error.line}: ", error.cause)) from None
    except UnicodeError:
        raise ValueError(Message(f"{path} is not {encoding} text; ", ENCODING_REMEDY)) from None
    except ValueError as error:
        if str(error).startswith((f"{path}:", f"{path},", f"{path} ")):
            raise
        kind = EmptyFileError if isinstance(error, EmptyFileError) else ValueError
        raise kind(Message(f"{path}: ", message_of(error))) from None
    except DECOMPRESSION_ERRORS as error:
        suffix = Path(path).suffix
        if suffix.lower() not in COMPRESSED_SUFFIXES or isinstance(
            error, FileNotFoundError | PermissionError
        ):
            raise
        raise ValueError(f"{path} is truncated, corrupt or not a {suffix} file: {error}") from None
