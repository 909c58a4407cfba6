"""Every reader, on valid files that are mutated at random: it gives a sound result or a documented error.

PARLEARN_FUZZ_CASES and PARLEARN_FUZZ_SEED make a longer or another run.
"""

import bz2
import gzip
import io
import lzma
import os
import random
import re
import warnings
import zipfile

import numpy as np
import pyarrow as pa
import pytest

from parlearn._events.reader import read_pairs
from parlearn._tables.point_columns import ColumnChoice
from parlearn._tables.points import read_points
from parlearn._tables.sources import Dialect
from parlearn.graph import read_edges
from parlearn.ranking import read_letor
from parlearn.recommend import read_interactions
from parlearn.text._corpus import corpus_pieces
from parlearn.text._evaluation_files import read_questions, read_word_pairs

N_CASES = int(os.environ.get("PARLEARN_FUZZ_CASES", "90"))
SEED = os.environ.get("PARLEARN_FUZZ_SEED", "0")

TABLES = [
    b"user,item,rating,timestamp\n1,10,4.5,978300760\n2,10,3,978302109\n2,11,1,978301968\n",
    b"1::10::5::978300760\n2::10::3::978302109\n3::12::4::978301968\n",
    b'user;item;value;date\r\n"a;b";x;0,5;2020-01-02\r\nzo\xc3\xab;"y ""z""";1,25;2021-03-04 05:06\r\n',
    b"# source target weight\n1\t2\t-1\n2\t3\t1e-3\n3\t1\t2\n",
    b"a b\nb c\nc a\n",
    b"%%MatrixMarket matrix coordinate real symmetric\n% note\n3 3 3\n1 1 2.5\n2 1 -1\n3 2 4\n",
    b"%%MatrixMarket matrix coordinate pattern general\n2 2 2\n1 2\n2 1\n",
]
JSON_LINES = [b'{"user": 1, "item": "a", "event": "view", "ts": "2020-01-02 03:04"}\n' * 3]
METIS = [b"% note\n4 4\n2 3\n1 3\n1 2 4\n3\n", b"3 2 011 1\n5 2 7\n6 1 7 3 8\n4 2 8\n"]
POINTS = [b"id,x,y\na,1.5,2\nb,-3,4e2\nc,0,1\n", b"1 2 3\n4 5 6\n7 8 9\n", b"x;y\n1,5;2\n3;4,25\n"]
LETOR = [b"2 qid:1 1:0.5 3:1 # one\n0 qid:1 2:-1e-3\n1 qid:7 1:1 2:2 3:3\n"]
WORD_PAIRS = [b"# note\nWord 1\tWord 2\tScore\ncat\tdog\t7.5\nsun\tmoon\t4\n", b"1,cat,dog,3\n2,a,b,0.5\n"]
QUESTIONS = [b": capitals\nathens greece oslo norway\n: plurals\ncat cats dog dogs\n", b"a,b,c,d\nw,x,y,z\n"]
CORPORA = ["\ufeffThe cat's hat, naïve.\r\nOne\u00a0two\u2028three 漢字 4.5\n".encode()]

FRAGMENTS = [
    *(bytes([byte]) for byte in b",;:|\t \n\r\"'#%-+.e_0\\\0\x0b\x0c\x1c\x1a\xff\xc3"),
    *(text.encode() for text in ("\ufeff", "\u2028", "\u0085", "\u00a0", "²", "٣", "İ", "😀")),
    *b"nan inf -inf NA null True 1e400 1e-400 1e308 -1 0x1F 007 1,000.5 qid: :: user item time".split(),
    *b"2147483648 9223372036854775807 9223372036854775808 -9223372036854775808".split(),
    *b"0000-00-00 9999-12-31 2020-01-02T03:04:05+01:00 1/2/2020".split(),
    b"",
    b"9" * 5000,
]


def mutated(data, rng):
    for _ in range(rng.choice([1, 1, 2, 3, 6])):
        unit = rng.choice([rb"(?s).", rb"[\w.+-]+|\W", rb"[\w.+-]+|\W", rb"[^\n]*\n|[^\n]+"])
        parts = re.findall(unit, data) or [b""]
        at = rng.randrange(len(parts))
        fragment, other = rng.choice(FRAGMENTS), rng.choice(parts)
        way = rng.randrange(10)
        if way == 0:
            del parts[at:]
        elif way == 1 and len(data) < 1000:
            parts = [fragment if part == other else part for part in parts]
        else:
            parts[at] = rng.choice([fragment, fragment, parts[at] + fragment, other, parts[at] * 2, b""])
        data = b"".join(parts)
    return data


def zipped(data):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as files:
        files.writestr(zipfile.ZipInfo("table.csv"), data, zipfile.ZIP_DEFLATED)
    return archive.getvalue()


def check_interactions(path):
    events = read_interactions(path).to_frame()
    assert len(events)
    assert not events.duplicated(["user", "item"]).any()
    assert "value" not in events or np.isfinite(events["value"]).all()


def check_pairs(path):
    users, items = read_pairs(path)
    assert len(users) == len(items)


def check_graph(path):
    graph = read_edges(path)
    graph.adjacency.check_format()
    assert graph.adjacency.shape == (len(set(graph.node_ids)),) * 2
    assert np.isfinite(graph.adjacency.data).all()
    assert (graph.adjacency != graph.adjacency.T).nnz == 0


def check_points(path):
    points = read_points(path, ColumnChoice(), None, Dialect())
    assert points.values.size
    assert np.isfinite(points.values).all()
    assert points.ids is None or len(points.ids) == len(points.values)


def check_letor(path):
    X, grades, queries = read_letor(path)
    X.check_format()
    assert X.shape[0] == len(grades) == len(queries) > 0


def check_word_pairs(path):
    pairs = read_word_pairs(path, "utf-8-sig")
    assert pairs
    assert all(pair.first and pair.second and np.isfinite(pair.rating) for pair in pairs)


def check_questions(path):
    assert {sum(map(bool, question.words)) for question in read_questions(path, "utf-8-sig")} == {4}


def check_corpus(path):
    for tokenize in (False, True):
        text = b"".join(corpus_pieces(path, tokenize=tokenize, encoding="utf-8-sig"))
        assert [word.decode() for word in text.split()] == text.decode().split()


READERS = {
    "events.csv": (check_interactions, TABLES),
    "events.jsonl": (check_interactions, JSON_LINES),
    "pairs.csv": (check_pairs, TABLES),
    "edges.txt": (check_graph, TABLES + METIS),
    "mesh.graph": (check_graph, METIS),
    "points.csv": (check_points, POINTS),
    "letor.txt": (check_letor, LETOR),
    "rated.tsv": (check_word_pairs, WORD_PAIRS),
    "questions.txt": (check_questions, QUESTIONS),
    "corpus.txt": (check_corpus, CORPORA),
}
PACKERS = {
    ".gz": lambda data: gzip.compress(data, mtime=0),
    ".bz2": bz2.compress,
    ".xz": lzma.compress,
    ".zst": lambda data: pa.compress(data, "zstd", asbytes=True),
    ".zip": zipped,
}


def is_read(check, path, data):
    """Tell a sound result from a refusal that names the file. Anything else fails, with the input."""
    path.write_bytes(data)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            warnings.simplefilter("ignore", UserWarning)
            check(path)
    except Exception as error:
        if isinstance(error, ValueError) and path.name in str(error):
            return False
        raise AssertionError(f"{error!r} from {path.name} holding {data!r}") from error
    return True


@pytest.mark.parametrize("name", READERS)
def test_a_mutated_file_is_read_or_refused(tmp_path, name):
    check, seeds = READERS[name]
    rng, path = random.Random(SEED + name), tmp_path / name
    assert all(is_read(check, path, seed) for seed in seeds)
    assert {is_read(check, path, mutated(rng.choice(seeds), rng)) for _ in range(N_CASES)} == {False, True}


@pytest.mark.parametrize("suffix", PACKERS)
@pytest.mark.parametrize("name", ["events.csv", "letor.txt", "corpus.txt"])
def test_a_damaged_archive_is_read_or_refused(tmp_path, name, suffix):
    check, seeds = READERS[name]
    rng, path = random.Random(SEED + name), tmp_path / (name + suffix)
    whole = PACKERS[suffix](seeds[0])
    assert is_read(check, path, whole)
    outcomes = set()
    for _ in range(N_CASES // 3):
        data = bytearray(whole)
        data[rng.randrange(len(data))] ^= 1 << rng.randrange(8)
        outcomes.add(is_read(check, path, bytes(data)))
    assert False in outcomes


# Offsets in a zip file's directory entry: the version that it needs, its flags, and its method.
@pytest.mark.parametrize(
    ("offset", "byte", "cause"), [(6, 148, "version"), (8, 1, "encrypted"), (10, 9, "compression method")]
)
@pytest.mark.parametrize("read", [read_interactions, read_letor])
def test_a_zip_file_that_python_cannot_open_is_refused(tmp_path, read, offset, byte, cause):
    data = bytearray(zipped(TABLES[0]))
    data[data.index(b"PK\1\2") + offset] = byte
    (tmp_path / "table.zip").write_bytes(data)
    with pytest.raises(ValueError, match=rf"table\.zip: The archive cannot be opened .*{cause}.*unpack it"):
        read(tmp_path / "table.zip")


def test_a_size_line_of_thousands_of_digits_is_refused_by_its_line(tmp_path):
    (tmp_path / "a.mtx").write_text(
        f"%%MatrixMarket matrix coordinate real general\n{'9' * 5000} 1 1\n1 1 1\n"
    )
    with pytest.raises(ValueError, match="line 2: expected the numbers of rows"):
        read_edges(tmp_path / "a.mtx")
