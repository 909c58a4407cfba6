"""Scoring word vectors on files of pairs and of analogies."""

import gzip

import numpy as np
import pytest
from gensim.models import KeyedVectors
from topics import topic_sentences

from parlearn.text import WordRank

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
PAIRS = "a1\ta2\t9.5\nb1\tc2\t1.25\né1\té3\t8\na1\tzz\t5\nd4\tb7\t2\n"
QUESTIONS = ": one\na1 a2 b1 b2\nc1 c2 c3 c4\n: two words\né1 é2 a1 zz\nd1 d2 d3 d4\n"


@pytest.fixture(scope="module")
def model():
    """Some words come in two cases, with near vectors."""
    sentences = topic_sentences()
    mixed = [
        [word.upper() if at % 2 and word < "c" else word for at, word in enumerate(s)] for s in sentences
    ]
    return WordRank(12, random_state=0).fit(mixed)


@pytest.fixture
def write(tmp_path):
    def write(text, name="test.txt", encoding="utf-8"):
        data = text.encode(encoding)
        (tmp_path / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
        return tmp_path / name

    return write


@pytest.mark.parametrize(("ignore_case", "max_words"), [(True, 300_000), (False, 300_000), (True, 70)])
@pytest.mark.filterwarnings("ignore:The model has every word")
def test_scores_are_gensims(model, write, ignore_case, max_words):
    theirs = KeyedVectors(12)
    theirs.add_vectors(list(model.vocabulary_), model.vectors_)
    random, words = np.random.default_rng(0), list(model.vocabulary_)
    lines = []
    for number in range(400):
        a, b, c = random.choice(words, 3)
        answer = random.choice(["zz", *(word for word, _ in model.most_similar([b, c], a, n=3))])
        heading = "" if number % 100 else f": part {number}\n"
        lines.append(f"{heading}{a} {b} {c.upper() if number % 5 == 0 else c} {answer}\n")
    our_options = {"ignore_case": ignore_case, "max_words": max_words}
    their_options = {"case_insensitive": ignore_case, "restrict_vocab": max_words}

    path = write("".join(lines))
    found = model.evaluate_analogies(path, **our_options)
    accuracy, sections = theirs.evaluate_word_analogies(str(path), **their_options)
    assert 0.1 < found.accuracy == accuracy < 0.9
    assert {name: (row.n_correct, row.n_questions) for name, row in found.sections.items()} == {
        row["section"]: (len(row["correct"]), len(row["correct"] + row["incorrect"])) for row in sections[:-1]
    }

    pairs = random.choice([*words, "zz", "É1"], (200, 2))
    path = write("".join(f"{a}\t{b}\t{random.integers(9)}\n" for a, b in pairs if a.upper() != b.upper()))
    found = model.evaluate_word_pairs(path, **our_options)
    pearson, spearman, skipped = theirs.evaluate_word_pairs(str(path), **their_options)
    assert (found.pearson, found.spearman) == pytest.approx((pearson[0], spearman[0]), abs=1e-4)
    assert found.coverage == pytest.approx(1 - skipped / 100)


def test_skips_are_reported(model, write):
    pairs, analogies = model.evaluate_word_pairs(write(PAIRS)), model.evaluate_analogies(write(QUESTIONS))
    assert (pairs.n_pairs, pairs.n_skipped, pairs.coverage, pairs.unknown_words) == (4, 1, 0.8, ("zz",))
    assert "on 4 of 5 pairs" in repr(pairs)
    assert (analogies.coverage, analogies.sections["two words"].coverage) == (0.75, 0.5)
    assert repr(analogies).splitlines()[-1].split()[2:] == ["3", "1"]
    with pytest.warns(UserWarning, match="4 of the 10 pairs.* lacks 'zz', 'x', 'y'"):
        model.evaluate_word_pairs(write(PAIRS + "x\ty\t1\n" * 5))
    with pytest.raises(ValueError, match="0 of the 1 questions, which is too few"):
        model.evaluate_analogies(write("w x y z\n"))


def test_pairs_as_people_save_them(model, write):
    expected = model.evaluate_word_pairs(write(PAIRS))
    rows = [line.split("\t") for line in PAIRS.splitlines()]
    for text in [
        "\ufeff# Word 1\tWord 2\tHuman (mean)\r\n\r\n" + PAIRS.replace("\n", "\r\n"),
        "Word 1\tWord 2\tHuman (mean)\n" + PAIRS,
        "Word 1 Word 2 Score\n" + PAIRS.replace("\t", " "),
        "Ratings\nWord 1,Word 2,Human (mean)\n" + PAIRS.replace("\t", ","),
        PAIRS.replace("\t", ";").replace(".", ","),
        PAIRS.replace("\t", "  "),
        "".join(f'"{a}","{b}","{rating}",,\n' for a, b, rating in rows),
        ",w1,w2,value\n" + "".join(f"{at},{','.join(row)}\n" for at, row in enumerate(rows)),
        "word1 word2 POS conc SimLex999 SD\n" + "".join(f"{a} {b} N 3 {rating} 1\n" for a, b, rating in rows),
        "".join(f"{rating}\t{a}\t{b}\n" for a, b, rating in rows),
    ]:
        assert model.evaluate_word_pairs(write(text)) == expected, text
    assert model.evaluate_word_pairs(write(PAIRS, "pairs.tsv.gz")) == expected
    assert model.evaluate_word_pairs(write(PAIRS, encoding="utf-16"), encoding="utf-16") == expected


def test_questions_as_people_save_them(model, write):
    expected = model.evaluate_analogies(write(QUESTIONS))
    for text in [
        "\ufeff# A comment\r\n\r\n" + QUESTIONS.replace("\n", "\r\n"),
        QUESTIONS.replace(" ", "\t"),
        "word1,word2,word3,word4\n" + QUESTIONS.replace(" ", ","),
        QUESTIONS.replace(" ", "; "),
    ]:
        assert model.evaluate_analogies(write(text, "questions.gz")) == expected, text
    bare = "".join(line for line in QUESTIONS.splitlines(keepends=True) if line[0] != ":")
    assert list(model.evaluate_analogies(write(bare)).sections) == [""]


@pytest.mark.parametrize(
    ("method", "text", "cause"),
    [
        ("word_pairs", PAIRS + "a1\ta2\thigh\n", "line 6: expected two words and a rating"),
        ("word_pairs", "a1\ta2\tNaN\n" + PAIRS, "line 1: expected two words and a rating"),
        ("word_pairs", "w1\tw2\tscore\na1\ta2\t#DIV/0!\n" + PAIRS, "line 2: expected two words and a"),
        ("word_pairs", "a1\ta2\n" + PAIRS, "line 1: expected two words and a rating"),
        ("word_pairs", QUESTIONS, "No line holds two words and a rating"),
        ("word_pairs", "", "No line holds"),
        ("analogies", QUESTIONS + "a1 a2 a3\n", "line 7: expected four words"),
        ("analogies", PAIRS, "line 1: expected four words"),
        ("analogies", ": one\n", "No line holds"),
    ],
)
def test_a_faulty_file_gets_its_cause(model, write, method, text, cause):
    with pytest.raises(ValueError, match=f"test.txt.* {cause}"):
        getattr(model, f"evaluate_{method}")(write(text))


def test_another_encoding_is_named(model, write):
    with pytest.raises(ValueError, match=r"line 3: .*encoding option"):
        model.evaluate_word_pairs(write(PAIRS, encoding="cp1252"))


def test_words_that_are_alike_only_in_capitals_stay_apart(write):
    names = {"a1": "maße", "b1": "masse", "c1": "iyi", "d1": "straße"}
    model = WordRank(12, random_state=0).fit(
        [[names.get(word, word) for word in s] for s in topic_sentences()]
    )
    asked = {"Maße": "maße", "maße": "maße", "MASSE": "masse", "İyi": "iyi", "STRASSE": "straße"}
    lines = [f"{given}\ta2\t{model.similarity(meant, 'a2')}\n" for given, meant in asked.items()]
    scores = model.evaluate_word_pairs(write("".join(lines)))
    assert (scores.n_skipped, scores.pearson) == (0, pytest.approx(1))
