"""A file or an iterable of token lists, as the pieces that C++ counts."""

import codecs
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Set
from pathlib import Path
from typing import IO, Any

from .._support.messages import LineError, Message, Option, show
from .._tables.compression import (
    COMPRESSED_SUFFIXES,
    JSON_SUFFIXES,
    PARQUET_SUFFIXES,
    UNSUPPORTED_SUFFIXES,
    content_suffix,
    through_compression,
)
from .._tables.records import ENCODING_REMEDY, count_line_ends, to_utf8
from .._tables.sources import Dialect, decoded, errors_in_file, local_file
from ._tokenize import only_words, with_ascii_spaces

PIECE_CHARS = 1 << 17  # small enough for the tokenizer's arrays to stay in cache

_ERROR_HANDLERS = {"strict": "surrogateescape", "replace": "replace", "ignore": "ignore"}
_BAD_BYTE = re.compile("[\udc80-\udcff]")  # as surrogateescape keeps it
_CORPUS_FORMS = "the path of a text file, or an iterable of token lists such as [['a', 'b'], ['c', 'd']]"


def corpus_pieces(
    corpus: Any, *, tokenize: bool, encoding: str, errors: str = "strict", rank: int = 0, n_ranks: int = 1
) -> Iterator[bytes | list[str]]:
    """Go through a corpus once. Nothing is read or checked until the first piece is asked for.

    Parameters
    ----------
    corpus : path, or iterable of lists of str
        Token lists are kept exactly: the other parameters are for a file.
    tokenize : bool
        Find lower-case words among punctuation. Otherwise split at white space.
    encoding : str
        That of the file.
    errors : {"strict", "replace", "ignore"}
        How to treat bytes that are not of that encoding.
    rank, n_ranks : int
        Keep only this rank's share of the lines of a file that all ranks name.

    Yields
    ------
    bytes or list of str
        UTF-8 text, with a sentence on each line and ASCII white space between words; or one sentence.
    """
    if not isinstance(corpus, str | os.PathLike):
        yield from _sentence_pieces(corpus)
        return
    blocks = (block.replace("\r", "\n") for block in _file_blocks(corpus, encoding, errors))
    for text in _own_lines(blocks, rank, n_ranks):
        yield _spaced_words(text, tokenize).encode()


def document_batches(
    path: str, *, tokenize: bool, encoding: str, errors: str = "strict", rank: int = 0, n_ranks: int = 1
) -> Iterator[list[str]]:
    """Give every ``n_ranks``-th line of a file, from line ``rank`` on, as words with spaces between them.

    Empty lines are kept. The arguments are those of ``corpus_pieces``.
    """
    n_lines = 0
    for lines in _whole_lines(_file_blocks(path, encoding, errors)):
        if own := lines[(rank - n_lines) % n_ranks :: n_ranks]:
            yield _spaced_words("\n".join(own), tokenize).split("\n")
        n_lines += len(lines)


def _spaced_words(text: str, tokenize: bool) -> str:
    return only_words(text) if tokenize else with_ascii_spaces(text)


def _whole_lines(blocks: Iterable[str]) -> Iterator[list[str]]:
    unfinished: list[str] = []
    follows_return = False
    for block in blocks:
        text = block.removeprefix("\n") if follows_return else block
        follows_return = block.endswith("\r")
        *lines, rest = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
        if lines:
            yield ["".join([*unfinished, lines[0]]), *lines[1:]]
            unfinished = []
        unfinished.append(rest)
    if last := "".join(unfinished):
        yield [last]


def _file_blocks(corpus: str | os.PathLike[str], encoding: str, errors: str) -> Iterator[str]:
    _check_format(corpus)
    Dialect(encoding=encoding).checked()
    if errors not in _ERROR_HANDLERS:
        raise ValueError(f"errors must be 'strict', 'replace' or 'ignore', not {show(errors)}.")
    path = local_file(corpus)
    with (
        path.open("rb") as file,
        errors_in_file(corpus, encoding),
        through_compression(file, path, "r") as binary,
        decoded(binary, encoding, _ERROR_HANDLERS[errors]) as stream,
    ):
        yield from _blocks(stream, encoding)


def _check_format(path: str | os.PathLike[str]) -> None:
    suffix = content_suffix(Path(path))
    if suffix in (*UNSUPPORTED_SUFFIXES, *JSON_SUFFIXES, *PARQUET_SUFFIXES):
        forms = ", ".join(COMPRESSED_SUFFIXES)
        raise ValueError(f"{path}: {suffix} files are not supported; a corpus is text (plain, {forms}).")


def _blocks(stream: IO[str], encoding: str) -> Iterator[str]:
    """Cut text between words, since one line may be the whole file."""
    line, rest = 1, stream.read(1).lstrip("\ufeff")
    was_ascii = True
    while block := rest + (fresh := stream.read(PIECE_CHARS)):
        cut = max(map(block.rfind, " \t\n")) + 1 if fresh else 0
        block, rest = (block[:cut], block[cut:]) if cut else (block, "")
        try:
            to_utf8(block, line)
        except LineError as error:
            if "\0" in block or not _BAD_BYTE.search(block):
                raise
            raise LineError(_bad_byte_message(block, encoding, was_ascii), error.line) from None
        was_ascii &= block.isascii()
        line += count_line_ends(block)
        yield block


def _bad_byte_message(block: str, encoding: str, was_ascii: bool) -> Message:
    """Tell damage from another encoding, whose accents would seldom happen to be valid UTF-8."""
    bad = _BAD_BYTE.findall(block)
    n_valid = sum(not character.isascii() for character in block) - len(bad)
    fact = f"the byte {ord(bad[0]) & 0xFF:#x} is not valid {encoding}"
    remedy = Message("pass ", Option("errors", "replace"), " to replace bad bytes")
    if codecs.lookup(encoding).name.startswith("utf-8") and (n_valid >= len(bad) or not was_ascii):
        return Message(f"{fact}, though the text around it is; ", remedy, ".")
    return Message(f"{fact}; ", remedy, ", or ", ENCODING_REMEDY)


def _own_lines(blocks: Iterable[str], rank: int, n_ranks: int) -> Iterator[str]:
    """Pass the turn to the next rank at each block's first line end, so that no line is divided."""
    turn = 0
    for block in blocks:
        head, line_end, tail = block.partition("\n")
        own = head + line_end if turn == rank else ""
        turn = (turn + len(line_end)) % n_ranks
        if own := own + (tail if turn == rank else ""):
            yield own


def _sentence_pieces(corpus: Any) -> Iterator[bytes | list[str]]:
    """Join sentences into text, but for those whose tokens would not split back as they are."""
    if isinstance(corpus, bytes | bytearray | Mapping) or not _is_iterable(corpus):
        raise TypeError(f"The corpus must be {_CORPUS_FORMS}, not {type(corpus).__name__}.")
    lines: list[str] = []
    size = 0
    for number, sentence in enumerate(corpus):
        tokens = sentence if type(sentence) is list else _as_list(sentence, number)
        try:
            line = " ".join(tokens)
        except TypeError:
            line = ""
        if line and line.isprintable() and line.count(" ") == len(tokens) - 1 and all(tokens):
            lines.append(line)
            size += len(line)
        elif tokens:
            _check_tokens(tokens, number)
            yield tokens.copy()  # the caller may fill one list again and again
        if size >= PIECE_CHARS:
            yield "\n".join([*lines, ""]).encode()
            lines, size = [], 0
    if lines:
        yield "\n".join([*lines, ""]).encode()


def _is_iterable(value: object) -> bool:
    return isinstance(value, Iterable) or hasattr(value, "__getitem__")


def _as_list(sentence: Any, number: int) -> list[str]:
    if isinstance(sentence, str | bytes | bytearray):
        raise TypeError(
            f"Sentence {number} is the string {show(sentence)}, not a list of tokens. Split each sentence, "
            "as in (line.split() for line in lines), or pass the path of one text file."
        )
    if isinstance(sentence, Set | Mapping) or not isinstance(sentence, Iterable):
        raise TypeError(f"Sentence {number} is {show(sentence)}; the corpus must be {_CORPUS_FORMS}.")
    return list(sentence)


def _check_tokens(tokens: list[Any], number: int) -> None:
    for position, token in enumerate(tokens):
        if not isinstance(token, str):
            raise TypeError(f"Token {position} of sentence {number} is {show(token)}; tokens must be str.")
        if not token:
            raise ValueError(f"Token {position} of sentence {number} is empty; use split(), not split(' ').")
        try:
            token.encode()
        except UnicodeEncodeError:
            raise ValueError(
                f"Token {position} of sentence {number}, {show(token)}, holds a lone surrogate; "
                "was the text decoded with the wrong encoding?"
            ) from None
