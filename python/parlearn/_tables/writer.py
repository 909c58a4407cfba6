"""Streaming frames of results to CSV or Parquet."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from .._core import FileReplacement
from .compression import PARQUET_SUFFIXES, content_suffix, through_compression
from .formulas import guard

_CHUNK_ROWS = 100_000  # bounds the text that is held in memory; not tuned
# Beyond CSV's own needs: what a reader could take for padding, a comment or another separator.
_NEEDS_QUOTES = re.compile(r'[,;"\t\r\n]|^[ #]| $')
_OPEN_DESCRIPTOR = re.compile(r"/dev/(?:std(?:out|err)|fd/\d+)|/proc/\w+/fd/\d+")


def write_frames(frames: Iterable[pd.DataFrame], target: str | os.PathLike[str] | IO[str]) -> None:
    """Write frames one after another as a single table.

    Parameters
    ----------
    frames : iterable of pandas.DataFrame
        Chunks with the same columns. The first, which may be empty, gives the header.
    target : path or text stream
        A path ending in ``.parquet`` or ``.pq`` gets Parquet. Any other gets UTF-8 CSV, compressed if it
        ends in ``.gz``, ``.bz2``, ``.xz``, ``.zst`` or ``.zip``, and with tabs if it is a ``.tsv``. A file is
        replaced only once the new one is whole. A stream gets CSV, and stays open.
    """
    if not isinstance(target, str | os.PathLike):
        for text in _csv_chunks(frames, ","):
            target.write(text)
        return
    path = Path(target).expanduser()
    with replacing(path) as file:
        if path.suffix.lower() in PARQUET_SUFFIXES:
            _write_parquet(frames, file)
        else:
            sep = "\t" if content_suffix(path) == ".tsv" else ","
            with through_compression(file, path, "w") as stream:
                for text in _csv_chunks(frames, sep):
                    stream.write(text.encode())


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """Open a file that takes the place of ``path`` on success. Devices and pipes are opened as they are."""
    if _OPEN_DESCRIPTOR.fullmatch(os.path.abspath(path)) or (path.exists() and not path.is_file()):
        with path.open("ab") as file:
            yield file
        return
    replacement = FileReplacement(path)
    try:
        with open(replacement.descriptor, "wb", closefd=False) as file:
            yield file
        replacement.commit()
    finally:
        replacement.discard()


def _same_columns(frames: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    columns = None
    for frame in frames:
        columns = list(frame.columns) if columns is None else columns
        if list(frame.columns) != columns:
            raise ValueError(f"A chunk has the columns {list(frame.columns)}, but the first had {columns}.")
        yield frame


def _csv_chunks(frames: Iterable[pd.DataFrame], sep: str) -> Iterator[str]:
    for number, frame in enumerate(_same_columns(frames)):
        if number == 0:
            yield sep.join(map(_csv_cell, frame.columns)) + "\n"
        for start in range(0, len(frame), _CHUNK_ROWS):
            columns = [_csv_column(column) for _, column in frame.iloc[start : start + _CHUNK_ROWS].items()]
            yield "\n".join(map(sep.join, zip(*columns, strict=True))) + "\n"


def _csv_column(column: "pd.Series[Any]") -> Any:
    if column.dtype.kind == "f" and (is_missing := column.isna().to_numpy()).any():
        return np.where(is_missing, "", list(_csv_column(column.fillna(0)))).tolist()
    if column.dtype == np.float64:
        return map(repr, column.tolist())
    if column.dtype == np.float32:  # its own shortest form: 4.2, not 4.199999809265137
        return map(str, column.to_numpy())
    if column.dtype == object and list in set(map(type, column)):
        column = column.map(lambda cell: "|".join(map(str, cell)) if type(cell) is list else cell)
    codes, distinct = pd.factorize(column)
    return np.array([*map(_csv_cell, distinct.tolist()), ""], object)[codes].tolist()  # code -1 is missing


def _csv_cell(cell: object) -> str:
    if not isinstance(cell, str):
        return str(cell)
    text = guard(cell)
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def _write_parquet(frames: Iterable[pd.DataFrame], file: IO[bytes]) -> None:
    tables = (pa.Table.from_pandas(frame, preserve_index=False) for frame in _same_columns(frames))
    first = pa.table({})
    for first in tables:
        if len(first):  # an empty chunk may not show its columns' types
            break
    with pq.ParquetWriter(file, first.schema) as writer:
        writer.write_table(first)
        for table in tables:
            if len(table):
                writer.write_table(table.cast(first.schema))
