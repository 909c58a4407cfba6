"""Compression, chosen by a file's suffix."""

import bz2
import gzip
import importlib
import lzma
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any, Literal

# What the standard library raises on a truncated or corrupt file; bz2 and gzip use OSError.
DAMAGE = (EOFError, OSError, lzma.LZMAError, zlib.error, zipfile.BadZipFile)
COMPRESSED_SUFFIXES = (".gz", ".bz2", ".xz", ".zip")
UNSUPPORTED_SUFFIXES = (
    *(".zst", ".lz4", ".7z", ".rar", ".tar", ".tgz"),
    *(".xls", ".xlsx", ".ods", ".json", ".jsonl", ".npy", ".npz", ".gml", ".graphml", ".gexf"),
)


def is_parquet(path: Path) -> bool:
    """Tell whether the suffix asks for Parquet, and if so that it can be had."""
    if path.suffix.lower() not in (".parquet", ".pq"):
        return False
    try:
        importlib.import_module("pyarrow.parquet")
    except ImportError as error:
        raise ImportError("Parquet files need pyarrow: pip install 'parlearn[parquet]'.") from error
    return True


def content_suffix(path: Path) -> str:
    """Give the suffix under any compression: ``.tsv`` for ``a.TSV.gz``."""
    return Path(path.stem if path.suffix.lower() in COMPRESSED_SUFFIXES else path).suffix.lower()


def check_suffix(path: Path) -> None:
    """Refuse a format that is neither read nor written."""
    if (inner := content_suffix(path)) in UNSUPPORTED_SUFFIXES:
        raise ValueError(
            f"{inner} files are not supported; use CSV (plain, .gz, .bz2, .xz, .zip) or Parquet."
        )


@contextmanager
def through_compression(file: IO[bytes], path: Path, mode: Literal["r", "w"]) -> Iterator[Any]:
    """Wrap an open file in the compression that the suffix of ``path`` names."""
    check_suffix(path)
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
    elif suffix in (".bz2", ".xz"):
        with bz2.BZ2File(file, mode) if suffix == ".bz2" else lzma.LZMAFile(file, mode) as packed:
            yield packed
    else:
        yield file


def _only_member(archive: zipfile.ZipFile) -> str:
    names = [name for name in archive.namelist() if not name.endswith("/") and "__MACOSX" not in name]
    if len(names) != 1:
        raise ValueError(f"The archive holds {len(names)} files; unpack it and name the one to read.")
    return names[0]
