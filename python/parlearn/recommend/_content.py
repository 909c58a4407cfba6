"""Turning a catalogue's titles, tags and categories into TF-IDF features."""

import re
from itertools import pairwise
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from sklearn.feature_extraction.text import TfidfVectorizer

from .. import _core
from .._estimators.features import view
from ._catalog_codec import ColumnType, decode_column

# Thai, Lao, Myanmar, Khmer, kana and Chinese have no spaces between words, and Korean joins endings on.
_UNSPACED = re.compile(
    "([\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003ffff]+)"
)
# Pairs of words gained 3% on a validation cut of Online Retail's titles. Long texts have too many.
_MAX_WORDS_FOR_BIGRAMS = 16
_STATE_NAME = re.compile(r"stock(?!ing)|availab|inventory|price|status", re.IGNORECASE)
# An address, a file, a truth value, a date, an amount with perhaps its currency, or a hexadecimal code.
_NO_DESCRIPTION = (
    r"(?i)^\s*(\S*://.*|(www\.|/)\S*|\S*\.(jpe?g|png|gif|webp|html?)|true|false|yes|no"
    r"|([a-z]{3} ?)?[^\pL]*\d[^\pL]*( ?[a-z]{3})?|[0-9a-f-]{16,})\s*$"
)


def content_features(catalog: _core.Catalog) -> _core.Features | None:
    """Return a row for each of a catalogue's, or None if no column has a word that describes an item."""
    columns = [
        cells
        for name, kind in catalog.types.items()
        if kind == ColumnType.TEXT and not _STATE_NAME.search(name)
        if _describes_items(cells := _as_text(decode_column(catalog, name)))
    ]
    if not columns:
        return None
    texts = pc.binary_join_element_wise(*columns, pa.scalar(" ", pa.large_string()), null_handling="replace")
    texts = pc.replace_substring_regex(pc.utf8_lower(pc.utf8_normalize(texts, "NFKC")), r"[^\pL\pM\pN]+", " ")
    if not pc.any(pc.match_substring_regex(texts, r"[^ ]")).as_py():
        return None
    return view(TfidfVectorizer(analyzer=_terms, sublinear_tf=True).fit_transform(texts.to_pylist()))


def _as_text(cells: Any) -> Any:
    if not pa.types.is_large_list(cells.type):
        return cells
    return pc.binary_join(cells, pa.scalar(" ", pa.large_string()))


def _describes_items(cells: Any) -> bool:
    share = pc.mean(pc.match_substring_regex(cells, _NO_DESCRIPTION).cast(pa.int8())).as_py()
    return share is not None and share < 0.5


def _terms(text: str) -> list[str]:
    """Return words and a short text's pairs of them; in a script without spaces, characters and pairs."""
    parts = [text] if text.isascii() else _UNSPACED.split(text)
    words = " ".join(parts[::2]).split()
    terms = [*words, *map(" ".join, pairwise(words))] if len(words) <= _MAX_WORDS_FOR_BIGRAMS else words
    for run in parts[1::2]:
        terms += [*run, *(run[at : at + 2] for at in range(len(run) - 1))]
    return terms
