"""Files and token lists become the sentences that are counted."""

# ruff: noqa: RUF001
import bz2
import gzip
import lzma
import sys
import unicodedata
import zipfile

import numpy as np
import pytest

from parlearn.text import _corpus
from parlearn.text._corpus import corpus_pieces

TEXT = "The café's well-known.\n\nΟΔΟΣ, नमस्ते!\nlast line"
WORDS = [["the", "café's", "well-known"], ["οδος", "नमस्ते"], ["last", "line"]]


def sentences(corpus, tokenize=True, encoding="utf-8", **share):
    """What C++ makes of the pieces."""
    found, text = [], b""
    for piece in [*corpus_pieces(corpus, tokenize=tokenize, encoding=encoding, **share), []]:
        if isinstance(piece, bytes):
            text += piece
        else:
            found += [[word.decode() for word in line.split()] for line in text.split(b"\n")] + [list(piece)]
            text = b""
    return [words for words in found if words]


@pytest.fixture
def saved(tmp_path):
    def save(data, name="corpus.txt"):
        (tmp_path / name).write_bytes(data.encode() if isinstance(data, str) else data)
        return tmp_path / name

    return save


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Don't--stop 'now', e-mail A_B 3.14 x- -y", "don't stop now e-mail a_b 3 14 x y"),
        ("Don\u2019t \u2018quote\u2019 non\u2011stop a\u2014b", "don't quote non-stop a b"),
        ("Cafe\u0301 CAFÉ Straße", "café café straße"),
        (unicodedata.normalize("NFD", "한국어 Tiếng Việt"), "한국어 tiếng việt"),
        ("हिन्दी भाषा। น้ำ ที่\u200bนี่", "हिन्दी भाषा น้ำ ที่ นี่"),
        ("می\u200cخواهم അവന്\u200d", "می\u200cخواهم അവന്\u200d"),
        ("中文\u3000分词\uff0c𠮷野家。Привет\xa0МИР", "中文 分词 𠮷野家 привет мир"),
        ("hy\xadphen \u200fשלום\u200f col·lecció", "hyphen שלום col·lecció"),
        ("I \u2764\ufe0f it \U0001f468\u200d\U0001f469 \u0301\u0301a", "i it a"),
    ],
)
def test_words_of_any_script(saved, text, words):
    assert sentences(saved(text)) == [words.split(" ")]


def test_without_tokenizing_only_white_space_separates(saved):
    spaces = [chr(code) for code in range(sys.maxunicode) if chr(code).isspace() and chr(code) not in "\r\n"]
    text = "".join(f"Cafe\u0301,{at}{space}" for at, space in enumerate(spaces))
    assert sentences(saved(text), tokenize=False) == [text.split()]


@pytest.mark.parametrize("tokenize", [True, False])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("written", "read"), [("utf-8", "utf-8"), ("utf-8-sig", "utf-8"), ("utf-16", "utf-16")]
)
def test_saved_otherwise_reads_like_the_clean_file(saved, tokenize, line_end, written, read):
    expected = WORDS if tokenize else [line.split() for line in TEXT.splitlines() if line]
    assert sentences(saved(TEXT.replace("\n", line_end).encode(written)), tokenize, read) == expected


def test_compressed(saved, tmp_path):
    for suffix, module in {"gz": gzip, "BZ2": bz2, "xz": lzma}.items():
        data = module.compress(TEXT.encode())
        assert sentences(str(saved(data, f"a.txt.{suffix}"))) == WORDS
        with pytest.raises(ValueError, match=f"cut.{suffix} is truncated"):
            sentences(saved(data[:-12], f"cut.{suffix}"))
    with zipfile.ZipFile(tmp_path / "text8.zip", "w") as archive:
        archive.writestr("text8", TEXT)
    assert sentences(tmp_path / "text8.zip") == WORDS


@pytest.mark.parametrize("size", [16, 17, 41, 200])
def test_neither_blocks_nor_ranks_divide_a_word_or_a_line(saved, monkeypatch, size):
    monkeypatch.setattr(_corpus, "PIECE_CHARS", size)
    lines = [[f"é{line}-{word}" for word in range(1 + line * 7 % 23)] for line in range(60)]
    path = saved(unicodedata.normalize("NFD", "\r\n".join(map(" ".join, lines))))
    assert sentences(path) == lines
    shares = [sentences(path, rank=rank, n_ranks=3) for rank in range(3)]
    assert all(shares)
    assert sorted(line for share in shares for line in share) == sorted(lines)


def test_one_long_line_is_streamed(saved):
    pieces = list(corpus_pieces(saved("one two " * 100_000), tokenize=True, encoding="utf-8"))
    assert b"".join(pieces) == b"one two " * 100_000
    assert max(map(len, pieces)) < 2 * _corpus.PIECE_CHARS


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_a_wrong_encoding_names_the_line(saved, monkeypatch, line_end):
    monkeypatch.setattr(_corpus, "PIECE_CHARS", 7)
    path = saved(line_end.join(["ab"] * 99 + ["café"]).encode("cp1252"))
    with pytest.raises(ValueError, match=r"corpus\.txt, line 100: .*encoding option"):
        sentences(path)
    assert sentences(path, encoding="cp1252")[-1] == ["café"]


def test_what_is_no_text_file_is_named(saved, tmp_path):
    with pytest.raises(FileNotFoundError, match="missing"):
        sentences(tmp_path / "missing.txt")
    for path, cause in [
        (tmp_path, "is a directory"),
        (saved(b"ab\0\0\1", "a.bin"), "line 1: this is not text"),
        (saved(TEXT.encode("utf-16"), "wide.txt"), "encoding option"),
        (saved(TEXT, "a.tar.gz"), r"\.tar files are not supported; a corpus is text"),
        (saved(TEXT, "a.parquet"), "a corpus is text"),
    ]:
        with pytest.raises(ValueError, match=cause):
            sentences(path)
    with pytest.raises(ValueError, match="no text encoding 'utf-9'"):
        sentences(saved(TEXT), encoding="utf-9")


def test_token_lists_are_kept_exactly(monkeypatch):
    monkeypatch.setattr(_corpus, "PIECE_CHARS", 10)
    lists = [
        ["New York", "A"],
        ["a\tb"],
        ["\n"],
        [" "],
        ["Cafe\u0301", "!", "\0"],
        ["A", "é,"],
        ["b"] * 9,
    ] * 3

    def one_reused_list():
        tokens = []
        for tokens[:] in lists:
            yield tokens

    for corpus in (lists, [[], *map(tuple, lists)], map(iter, lists), one_reused_list()):
        assert sorted(sentences(corpus)) == sorted(lists)
    assert sentences(np.array([["a", "b"], ["c d", "e"]])) == [["c d", "e"], ["a", "b"]]


@pytest.mark.parametrize(
    ("corpus", "error", "cause"),
    [
        (["a sentence", "another"], TypeError, "Sentence 0 is the string 'a sentence'"),
        ([["a"], b"b c"], TypeError, "Sentence 1 is the string"),
        ([["a"], None], TypeError, "Sentence 1 is None"),
        ([{"a", "b"}], TypeError, "token lists"),
        ([["a"], ["b", 7]], TypeError, "Token 1 of sentence 1 is 7"),
        ([[b"a"]], TypeError, "must be str"),
        ([["a", "", "b"]], ValueError, "Token 1 of sentence 0 is empty"),
        ([[""]], ValueError, "is empty"),
        ([["caf\udce9"]], ValueError, "lone surrogate"),
        (b"corpus.txt", TypeError, "not bytes"),
        (None, TypeError, "not NoneType"),
    ],
)
def test_what_is_no_token_list_is_named(corpus, error, cause):
    with pytest.raises(error, match=cause):
        sentences(corpus)


def test_the_dotted_capital_is_a_plain_i(saved):
    assert sentences(saved("İyi I\u0307yi iyi İYİ")) == [["iyi"] * 4]


@pytest.mark.parametrize("n_plain_lines", [0, 50_000])
def test_one_bad_byte_is_damage_and_can_be_replaced(saved, n_plain_lines):
    path = saved("thé vert\n".encode() + b"plain\n" * n_plain_lines + b"caf\xc3s\n")
    with pytest.raises(ValueError, match=f"line {n_plain_lines + 2}: .*0xc3.*errors='replace'") as refusal:
        sentences(path)
    assert "encoding" not in str(refusal.value)
    assert sentences(path, errors="replace")[-1] == ["caf", "s"]
    assert sentences(path, tokenize=False, errors="replace")[-1] == ["caf\ufffds"]
    assert sentences(path, errors="ignore")[-1] == ["cafs"]
    with pytest.raises(ValueError, match="errors must be"):
        sentences(path, errors="skip")
