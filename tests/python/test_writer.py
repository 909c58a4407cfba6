"""What is written reads back, and a failure loses nothing."""

import io
import os

import numpy as np
import pandas as pd
import pytest

from parlearn._events.reader import read_interactions, read_pairs
from parlearn._tables.writer import write_frames

IDS = [
    "=1+1",
    "'=x",
    "#tag",
    "# x",
    "007",
    "7",
    "NA",
    'Zoë, "Z"',
    "  lead",
    "end ",
    "-5",
    "a\r\nb",
    "'",
    "\tt",
]


def lists(users):
    return pd.DataFrame({"user": users, "item": -5, "score": np.float32(4.2), "rank": 1, "cold": False})


@pytest.mark.parametrize("suffix", ["csv", "csv.gz", "csv.bz2", "csv.xz", "csv.zst", "csv.zip", "parquet"])
def test_round_trip(tmp_path, suffix):
    path = tmp_path / f"out.{suffix}"
    write_frames(map(lists, ([], IDS[:3], IDS[3:])), path)
    assert list(read_interactions(path)) == [(user, -5, pytest.approx(4.2)) for user in IDS]


def test_random_ids_survive(tmp_path):
    rng = np.random.default_rng(0)
    for _ in range(150):
        users = ["".join(rng.choice(list("a1 '\"=#,;:|\t\r\né%"), rng.integers(1, 5))) for _ in range(3)]
        write_frames([pd.DataFrame({"user": users, "item": users, "prediction": 0.1})], tmp_path / "a.csv")
        assert [ids.tolist() for ids in read_pairs(tmp_path / "a.csv", id_type=str)] == [users, users]


def test_formulas_stay_text_and_numbers_stay_numbers():
    stream = io.StringIO()
    write_frames([lists(["=1+1"])], stream)
    assert stream.getvalue() == "user,item,score,rank,cold\n'=1+1,-5,4.2,1,False\n"


def test_failure_leaves_the_old_file(tmp_path):
    path = tmp_path / "out.csv"
    path.write_text("old")
    with pytest.raises(ValueError, match="columns"):
        write_frames([lists(["a"]), pd.DataFrame({"other": [1]})], path)
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.skipif(not os.path.exists("/dev/stdout"), reason="needs /dev/stdout")
def test_standard_output_is_written_directly(capfd):
    write_frames([lists(["a"])], "/dev/stdout")
    assert capfd.readouterr().out.endswith("a,-5,4.2,1,False\n")
