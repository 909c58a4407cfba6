"""Compression, chosen by a file's suffix."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any, Literal

import pyarrow as pa

# What is raised on a truncated or corrupt file; bz2, gzip and zstd use OSError.
DECOMPRESSION_ERRORS = (EOFError, OSError, lzma.LZMAError, zlib.error, zipfile.BadZipFile)
COMPRESSED_SUFFIXES = (".gz", ".bz2", ".xz", ".zst", ".zip")
PARQUET_SUFFIXES = (".parquet", ".pq")
JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")  # read, but not written
UNSUPPORTED_SUFFIXES = (
    *(".lz4", ".7z", ".rar", ".tar", ".tgz"),
    *(".xls", ".xlsx", ".ods", ".npy", ".npz", ".gml", ".graphml", ".gexf"),
)
_COMPRESSED_CHUNK_BYTES = 1 << 16
_MAGIC_NUMBERS = (b"\x1f\x8b", b"BZh91AY", b"\xfd7zXZ", b"(\xb5/\xfd", b"PK\3\4")  # as COMPRESSED_SUFFIXES


def content_suffix(path: Path) -> str:
    """Return the suffix under any compression: ``.tsv`` for ``a.TSV.gz``."""
    return Path(path.stem if path.suffix.lower() in COMPRESSED_SUFFIXES else path).suffix.lower()


def check_suffix(path: Path, mode: Literal["r", "w"] = "w") -> None:
    """Refuse a format that cannot be read, or written."""
    if (inner := content_suffix(path)) in UNSUPPORTED_SUFFIXES + JSON_SUFFIXES * (mode == "w"):
        forms = ", ".join(COMPRESSED_SUFFIXES)
        raise ValueError(f"{inner} files are not supported; use CSV (plain, {forms}) or Parquet.")


def refuse_compressed(head: bytes) -> None:
    """Refuse compressed bytes where the name promised text."""
    for start, suffix in zip(_MAGIC_NUMBERS, COMPRESSED_SUFFIXES, strict=True):
        if head.startswith(start):
            raise ValueError(f"The data is compressed; unpack it, or end the file's name in {suffix}.")


@contextmanager
def through_compression(file: IO[bytes], path: Path, mode: Literal["r", "w"]) -> Iterator[Any]:
    """Wrap an open file in the compression that the suffix of ``path`` names."""
    check_suffix(path, mode)
    suffix = path.suffix.lower()
    if suffix == ".zip":
        with ExitStack() as stack:
            try:
                archive = stack.enter_context(zipfile.ZipFile(file, mode, zipfile.ZIP_DEFLATED))
                name = _only_member(archive) if mode == "r" else path.stem
                member = stack.enter_context(archive.open(name, mode, force_zip64=True))
            except RuntimeError as error:  # a password, or a method or version that Python lacks
                raise ValueError(f"The archive cannot be opened ({error}); unpack it first.") from None
            yield member
    elif suffix == ".gz":
        with gzip.GzipFile(path.name, mode, compresslevel=4, fileobj=file, mtime=0) as stream:
            yield stream
    elif suffix == ".zst":
        codec = pa.CompressedInputStream if mode == "r" else pa.CompressedOutputStream
        with open(file.fileno(), mode + "b", 0, closefd=False) as borrowed, codec(borrowed, "zstd") as stream:
            yield stream
    elif suffix in (".bz2", ".xz") and mode == "r":
        start = bz2.BZ2Decompressor if suffix == ".bz2" else lzma.LZMADecompressor
        yield io.BufferedReader(_ConcatenatedStreams(file, start))
    elif suffix in (".bz2", ".xz"):
        with bz2.BZ2File(file, mode) if suffix == ".bz2" else lzma.LZMAFile(file, mode) as packed:
            yield packed
    else:
        yield file


class _ConcatenatedStreams(io.RawIOBase):
    """``BZ2File`` and ``LZMAFile`` take a damaged second stream for the end of the file; this raises."""

    def __init__(self, file: IO[bytes], start: Callable[[], Any]) -> None:
        self._file, self._start, self._stream = file, start, start()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = b""
        while not data:
            packed = b""
            if self._stream.eof:
                packed = self._stream.unused_data.lstrip(b"\0")  # padding
                while not packed and (more := self._file.read(_COMPRESSED_CHUNK_BYTES)):
                    packed = more.lstrip(b"\0")
                if not packed:
                    return 0
                self._stream = self._start()
            elif self._stream.needs_input and not (packed := self._file.read(_COMPRESSED_CHUNK_BYTES)):
                raise EOFError("it ends inside a stream")
            data = self._stream.decompress(packed, len(buffer))
        buffer[: len(data)] = data
        return len(data)


def _only_member(archive: zipfile.ZipFile) -> str:
    names = [name for name in archive.namelist() if not name.endswith("/") and "__MACOSX" not in name]
    if len(names) != 1:
        raise ValueError(f"The archive holds {len(names)} files; unpack it and name the one to read.")
    return names[0]
