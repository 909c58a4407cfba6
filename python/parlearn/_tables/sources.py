"""Opening a user's file as text or Parquet, and putting its name and line on any complaint."""

import io
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import IO, Any, Literal, NamedTuple

from .._group import Gather, alone
from .blocks import Selection, TextColumns, read_blocks
from .compression import COMPRESSED_SUFFIXES, DAMAGE, is_parquet, through_compression
from .layout import Layout
from .messages import RowError, show
from .records import ENCODING_REMEDY, WHITESPACE, EmptyFileError, LineError, to_utf8

OneIdType = type[int] | type[str] | Literal["int", "str"] | None

_SEPARATOR_SPELLINGS = {r"\t": "\t", "tab": "\t", r"\s+": WHITESPACE, "space": WHITESPACE}


class Dialect(NamedTuple):
    """What the caller said about how a text file is written."""

    sep: str | None = None
    decimal: str | None = None
    encoding: str = "utf-8-sig"
    header: bool | None = None

    def checked(self) -> "Dialect":
        """Refuse a bad option, and spell the separator as it is in the file."""
        sep, decimal, encoding, header = self
        if sep is not None and (not isinstance(sep, str) or not sep or set(sep) & set('"\r\n')):
            raise ValueError(f"sep must be text without quotes or line ends, not {sep!r}.")
        if decimal not in (None, ".", ","):
            raise ValueError(f"decimal must be '.' or ',', not {decimal!r}.")
        try:
            "".encode(encoding)
        except LookupError:
            raise ValueError(f"There is no text encoding {encoding!r}; {ENCODING_REMEDY}") from None
        if not isinstance(header, bool | None):
            raise ValueError(f"header must be True, False or None, not {show(header)}.")
        return self._replace(sep=sep and _SEPARATOR_SPELLINGS.get(sep, sep))


class Text(NamedTuple):
    """A file's text, or a rank's portion of it, in blocks that end where a record does."""

    head: str
    rest: Iterator[str]
    first_line: int | None = None  # of `rest`, in a portion that leaves the head's rows to another rank
    gather: Gather = alone  # from the ranks that share the file

    @classmethod
    def read(cls, stream: IO[str]) -> "Text":
        """Start on a file."""
        blocks = read_blocks(stream)
        head = next(blocks, "").lstrip("\ufeff")
        to_utf8(head, 1)
        return cls(head, blocks)

    def columns(self, layout: Layout, selection: Selection, row: str) -> TextColumns:
        """Read the rows to the end of the file."""
        start, line = (layout.rows[0].start, layout.rows[0].line) if layout.rows else (len(self.head), 1)
        if self.first_line is not None:
            start, line = len(self.head), self.first_line
        return TextColumns(chain([self.head[start:]], self.rest), line, layout, selection, row, self.gather)


class Source(NamedTuple):
    """An open file."""

    file: IO[bytes]
    path: Path
    dialect: Dialect
    is_parquet: bool

    @contextmanager
    def text(self) -> Iterator[Text]:
        """Decompress and decode."""
        with (
            through_compression(self.file, self.path, "r") as binary,
            decoded(binary, self.dialect.encoding) as stream,
        ):
            yield Text.read(stream)

    @contextmanager
    def parquet(self) -> Iterator[Any]:
        """Give pyarrow's ``ParquetFile``. A `RowError` raised inside the context is given its row."""
        import pyarrow as pa  # type: ignore[import-untyped, unused-ignore]
        import pyarrow.parquet as pq  # type: ignore[import-untyped, unused-ignore]

        try:
            yield pq.ParquetFile(self.file)
        except (pa.ArrowException, OSError) as error:
            raise ValueError(f"This is not a whole Parquet file ({' '.join(str(error).split())})") from None
        except RowError as error:
            raise ValueError(f"In row {error.row + 1}, {error.cause}") from None


def decoded(binary: Any, encoding: str) -> IO[str]:
    """Read bytes as text. Line ends are kept, and so are bad bytes, until their line is known."""
    return io.TextIOWrapper(binary, encoding, errors="surrogateescape", newline="")


@contextmanager
def open_source(path: str | os.PathLike[str], dialect: Dialect) -> Iterator[Source]:
    """Check the options, open the file, and put its name on any complaint raised inside the context."""
    dialect = dialect.checked()
    local = Path(path).expanduser()
    if local.is_dir():
        raise ValueError(f"{path} is a directory; name a file in it.")
    with local.open("rb") as file:
        try:
            yield Source(file, local, dialect, is_parquet(local))
        except LineError as error:
            raise ValueError(f"{path}, line {error.line}: {error.cause}") from None
        except UnicodeError:
            raise ValueError(f"{path} is not {dialect.encoding} text; {ENCODING_REMEDY}") from None
        except EmptyFileError as error:
            raise EmptyFileError(f"{path}: {error}") from None
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from None
        except DAMAGE as error:
            if local.suffix.lower() not in COMPRESSED_SUFFIXES:
                raise
            raise ValueError(f"{path} is truncated, corrupt or not a {local.suffix} file: {error}") from None


@contextmanager
def blaming_lines(line_of: Callable[[int], int]) -> Iterator[None]:
    """Give a `RowError` its line."""
    try:
        yield
    except RowError as error:
        raise LineError(error.cause, line_of(error.row)) from None


def as_id_type(id_type: object) -> type | None:
    """Check an ``id_type`` argument."""
    if id_type not in (None, int, str, "int", "str"):
        raise ValueError(f"id_type must be int or str, not {show(id_type)}.")
    return None if id_type is None else int if id_type in (int, "int") else str
