"""The checks that test_word_vectors.py runs on three ranks, in a folder that holds corpus.txt."""

import contextlib
import io
import pickle
from pathlib import Path

import pytest
from mpi4py import MPI
from numpy.testing import assert_array_equal
from topics import purity, topic_sentences, write_sentences

import parlearn
from parlearn._cli.main import main
from parlearn.text import WordRank

COMM = MPI.COMM_WORLD
SENTENCES = topic_sentences()
OWN = SENTENCES[slice(*[0, 0, 250, 600][COMM.rank : COMM.rank + 2])]  # rank 0 has none
ALONE = WordRank(4, max_iter=1).fit(SENTENCES)

model = WordRank(16)
own_file = write_sentences(Path(f"part{COMM.rank}.txt"), OWN)
for part in (
    OWN or None,
    own_file,
    "corpus.txt",
    ["corpus.txt", None, Path("corpus.txt").resolve()][COMM.rank],
):
    model.fit(part, comm=COMM)
    assert model.vocabulary_ == ALONE.vocabulary_
    assert_array_equal(model.counts_, ALONE.counts_)
    assert_array_equal(model.vectors_, COMM.bcast(model.vectors_))
    assert purity(model) > 0.99

model.save("model")
model.save_word2vec("vectors.txt")
assert Path("vectors.txt").read_text(encoding="utf-8").count("\n") == 61
assert_array_equal(parlearn.load("model").vectors_, pickle.loads(pickle.dumps(model)).vectors_)

with pytest.raises(TypeError, match="not a list of tokens"):
    model.fit(["a b"] if COMM.rank == 2 else OWN, comm=COMM)
with pytest.raises(ValueError, match="window must be the same"):
    WordRank(window=1 + COMM.rank).fit(OWN, comm=COMM)
assert purity(model) > 0.99


def command(flags):
    with contextlib.redirect_stderr(io.StringIO()) as notes:
        status = main(["embed-words", "--mpi", "--factors", "4", "--max-iter", "2", *flags.split()])
    return status, "".join(COMM.allgather(notes.getvalue()))


status, notes = command("corpus.txt -o out.bin --save-model out.model")
assert (status, notes.count("on 3 ranks. They make up 100.0% of 7,200 tokens")) == (0, 1), notes
assert parlearn.load("out.model").vocabulary_ == ALONE.vocabulary_
status, notes = command("corpus.txt -o absent/out.txt")
assert (status, notes.count("\n"), "Cannot write" in notes) == (2, 1, True), notes

if COMM.rank == 0:
    print(f"passed on {COMM.size} ranks")
