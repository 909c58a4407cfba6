"""Finding the words of running text, a block at a time."""

import sys
import unicodedata
from functools import partial

import numpy as np
from numpy.typing import NDArray

# What a character is to a word. A mark belongs to the letter before it; a link needs one on each side.
_UNSEEN, _GAP, _LINE_END, _INVISIBLE, _LINK, _MARK, _LETTER = range(7)
# Each link's spelling in a word: apostrophes, hyphens, Catalan's dot, Hebrew's geresh and gershayim.
_LINKS = {"\u2019": "'", "\u2010": "-", "\u2011": "-"} | {link: link for link in "'-\u00b7\u05f3\u05f4"}
_JOINERS = "\u200c\u200d"
_ZERO_WIDTH_SPACE = "\u200b"
# What str.split takes for white space, and C++ does not.
_OTHER_SPACES = "\x1c\x1d\x1e\x1f\x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(
    map(chr, range(0x2000, 0x200B))
)

_kinds = np.zeros(sys.maxunicode + 1, np.uint8)  # by code point, filled in as they are met


def with_ascii_spaces(text: str) -> str:
    """Turn Unicode's spaces into plain ones."""
    for space in _OTHER_SPACES:
        text = text.replace(space, " ")
    return text


def lower_case(text: str) -> str:
    """Lower text. Turkish's dotted capital becomes a plain i, where Unicode would give it a second dot."""
    return text.lower().replace("i\u0307", "i")


def only_words(text: str) -> str:
    """Put text in lower case and NFC, and turn what is neither in a word nor a line feed into spaces."""
    if text.isascii():
        text, codec, code_type = text.lower(), "ascii", "u1"
    else:
        # Both calls are far quicker on the lines that are ASCII, or already composed.
        text = "\n".join(map(partial(unicodedata.normalize, "NFC"), map(lower_case, text.split("\n"))))
        codec, code_type = "utf-32-le", "<u4"
    codes = np.frombuffer(f" {text} ".encode(codec), code_type)
    kinds = _kinds_of(codes)
    if (invisible := kinds == _INVISIBLE).any():
        codes, kinds = codes[~invisible], kinds[~invisible]

    marks = np.flatnonzero(kinds == _MARK)
    bases = np.maximum.accumulate(np.where(kinds[marks - 1] == _MARK, 0, marks - 1))
    kinds[marks] = np.where(kinds[bases] == _LETTER, _LETTER, _GAP)
    links = np.flatnonzero(kinds == _LINK)
    kinds[links[(kinds[links - 1] != _LETTER) | (kinds[links + 1] != _LETTER)]] = _GAP

    # Arithmetic, since a mask that changes at every word would be mispredicted.
    space = codes.dtype.type(ord(" "))
    words: str = (
        ((codes - space) * (kinds != _GAP) + space)[1:-1]
        .astype(code_type, copy=False)
        .tobytes()
        .decode(codec)
    )
    for link, spelling in _LINKS.items():
        if link != spelling:
            words = words.replace(link, spelling)
    return words


def _kinds_of(codes: NDArray[np.unsignedinteger]) -> NDArray[np.uint8]:
    kinds = _kinds.take(codes)
    if kinds.min() != _UNSEEN:
        return kinds
    for code in np.unique(codes[kinds == _UNSEEN]).tolist():
        _kinds[code] = _kind(chr(code))
    return _kinds.take(codes)


def _kind(character: str) -> int:
    category = unicodedata.category(character)
    if character == "\n":
        return _LINE_END
    if character in _LINKS:
        return _LINK
    if category[0] == "M" or character in _JOINERS:
        return _MARK
    if category == "Cf" and character != _ZERO_WIDTH_SPACE:
        return _INVISIBLE
    # Private and unassigned characters may be of a script that is newer than this Python.
    return _LETTER if category[0] in "LN" or category in ("Pc", "Co", "Cn") else _GAP
