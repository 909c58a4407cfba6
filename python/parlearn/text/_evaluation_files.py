"""Reading files of rated word pairs, and of analogy questions."""

import math
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from .._support.messages import LineError, show
from .._tables.records import WHITESPACE, Record, Syntax, split_records
from .._tables.sources import Dialect, Source, as_text, errors_in_file

_SEPARATORS = ("\t", ";", ",", "|", WHITESPACE)
_SCORE_TITLE = re.compile("score|sim|mean|average|human|rating|gold", re.IGNORECASE)
_MISSING = re.compile(r"|-+|\?|#?n/?a|[+-]?(nan|inf)|null|none", re.IGNORECASE)
_QUESTION_TITLES = re.compile(
    r"a b c (d|answer|expected|target)|((w|word)[ _]?[1-4a-d] ?){3}.+", re.IGNORECASE
)


class WordPair(NamedTuple):
    """Two words, and how alike people found them."""

    first: str
    second: str
    rating: float


class Question(NamedTuple):
    """The first word is to the second as the third is to the fourth."""

    section: str
    words: list[str]


def read_word_pairs(path: str | os.PathLike[str], encoding: str) -> list[WordPair]:
    """Read the first two columns of text, and a column of numbers."""
    with _records(path, encoding, _is_rated) as records:
        rated = [record for record in records if _is_rated(record)]
        if not rated:
            raise ValueError("No line holds two words and a rating.")
        start = records.index(rated[0])
        headers = [place for place in range(start) if _names_a_score(records[place])]
        start = headers[-1] + 1 if headers else start  # a bad first row is not a second header
        first, second, rating = _pair_columns(rated, records[start - 1].fields if start else [])
        width = 1 + max(first, second, rating)
        pairs = []
        for place, record in enumerate(records):
            cells = record.fields + [""] * width
            if place < start and (record.filled == 1 or not _MISSING.fullmatch(cells[rating])):
                continue  # a title or a header
            value = _number(cells[rating])
            if value is None or not cells[first] or not cells[second]:
                raise LineError(f"expected two words and a rating, not {show(record.fields)}.", record.line)
            pairs.append(WordPair(cells[first], cells[second], value))
        return pairs


def read_questions(path: str | os.PathLike[str], encoding: str) -> list[Question]:
    """Read lines of four words, under any headings such as ``: capitals``."""
    with _records(path, encoding, lambda record: record.filled == 4) as records:
        questions: list[Question] = []
        section = ""
        for record in records:
            cells = record.fields[: record.filled]
            if cells[0] == ":" or (cells[0].startswith(":") and len(cells) != 4):
                section = " ".join(cells).lstrip(": ")
            elif not questions and not section and _is_title(cells):
                continue
            elif len(cells) == 4 and all(cells):
                questions.append(Question(section, cells))
            else:
                raise LineError(f"expected four words or ': section', not {show(cells)}.", record.line)
        if not questions:
            raise ValueError("No line holds the four words of a question.")
        return questions


@contextmanager
def _records(
    path: str | os.PathLike[str], encoding: str, is_row: Callable[[Record], bool]
) -> Iterator[list[Record]]:
    """Split with the separator that gives the most rows. An error in the context gets the file's name."""
    source = Source(path, Dialect(encoding=encoding))
    with errors_in_file(path, encoding), source.open() as stream:
        text = as_text(stream.read(-1)).lstrip("\ufeff")
        syntax = max(
            map(Syntax, _SEPARATORS), key=lambda each: sum(map(is_row, split_records(source.head, each)))
        )
        yield [record for record in split_records(text, syntax) if not record.is_commented]


def _is_title(cells: list[str]) -> bool:
    return len(cells) == 1 or _QUESTION_TITLES.fullmatch(" ".join(cells)) is not None


def _names_a_score(record: Record) -> bool:
    return record.filled >= 3 and any(_SCORE_TITLE.search(cell) for cell in record.fields[2:])


def _is_rated(record: Record) -> bool:
    if record.fields[1:4:2] == ["1", "2"] and record.fields[0] == record.fields[2]:
        return False  # the titles "Word 1" and "Word 2", split at their spaces
    return record.filled >= 3 and any(_number(cell) is not None for cell in record.fields)


def _pair_columns(rated: list[Record], header: list[str]) -> tuple[int, int, int]:
    """Find the words and the rating. Among columns of numbers, a title decides, else the first after them."""
    words, numbers = [], []
    for column in range(max(record.filled for record in rated)):
        values = [_number(cell) for record in rated for cell in record.fields[column : column + 1] if cell]
        if 2 * values.count(None) > len(rated):
            words.append(column)
        elif 2 * (len(values) - values.count(None)) >= len(rated):
            numbers.append(column)
    if len(words) < 2 or not numbers:
        raise ValueError("The file needs two columns of words and one of ratings.")
    titled = [column for column in numbers if column < len(header) and _SCORE_TITLE.search(header[column])]
    later = [column for column in numbers if column > words[1]]
    return words[0], words[1], (titled or later or numbers[-1:])[0]


def _number(cell: str) -> float | None:
    try:
        value = float(cell.replace(",", "."))
    except ValueError:
        return None
    return value if math.isfinite(value) else None
