"""Quoting, compression, JSON lines, Parquet and folders."""

import bz2
import csv
import decimal
import io
import json
import lzma
import os
import threading
import uuid

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from parlearn._events.reader import read_interactions, read_pairs
from parlearn._tables import blocks
from parlearn._tables.text_table import TextTable
from parlearn.graph import read_edges

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

CLEAN = "user,item,rating\nu1,10,4.5\nu2,20,3\nu1,20,1\n"
ROWS = [("u1", 10, 4.5), ("u2", 20, 3.0), ("u1", 20, 1.0)]
FRAME = pd.DataFrame(ROWS, columns=["user", "item", "rating"])


@pytest.fixture
def save(tmp_path):
    def save(content, name="data.csv"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


def parquet(table, **options):
    pq.write_table(pa.table(table), sink := io.BytesIO(), **options)
    return sink.getvalue()


@pytest.mark.parametrize("seed", range(12))
def test_whatever_the_csv_module_writes_reads_back(save, monkeypatch, seed):
    random = np.random.default_rng(seed)
    monkeypatch.setattr(blocks, "BLOCK_BYTES", int(random.integers(8, 300)))
    letters = [*"ab\xe9,;\t\"\\|#'", "\n", "\r\n", "\r", '""', " "]
    ids = [
        f"a{''.join(random.choice(letters, random.integers(6)))}{random.choice([*'b,', chr(10)])}"
        for _ in range(150)
    ]
    text = io.StringIO()
    sep, quoting = ",;\t"[seed % 3], [csv.QUOTE_MINIMAL, csv.QUOTE_ALL][seed % 2]
    csv.writer(text, delimiter=sep, quoting=quoting).writerows(
        [("user", "item"), *zip(ids, range(150), strict=True)]
    )
    for n_jobs in (1, 3):
        assert read_pairs(save(text.getvalue()), n_jobs=n_jobs)[0].tolist() == ids


@pytest.mark.parametrize("titles", [['"a', 'b"'], ['"a', '"b'], ['a"', 'b"']])
def test_lone_quotes_do_not_merge_rows(save, titles):
    titles = ["x", titles[0], "y", titles[1]]
    path = save("user\titem\trating\n" + "".join(f"1\t{title}\t3\n" for title in titles))
    assert read_pairs(path, quoting="none")[1].tolist() == titles
    if titles[1].startswith('"'):
        with pytest.raises(ValueError, match=r"line 3: a quote opens .* quoting='none'"):
            read_interactions(path)
    else:
        assert read_pairs(path)[1].tolist() == titles


@pytest.mark.parametrize("title", ['say "hi"', '12" disc', 'a "b", c\\d', '7"'])
def test_quotes_escaped_as_spark_does(save, title):
    row = '1,"' + title.replace("\\", "\\\\").replace('"', '\\"') + '"\n'
    assert read_pairs(save(f"user,item\n{row}2,c:\\x\n"))[1].tolist() == [title, "c:\\x"]
    late = save("user,item\n" + "2,x\n" * 400 + row)
    with pytest.raises(ValueError, match=r"line 402: .* quoting='backslash'"):
        read_pairs(late)
    assert read_pairs(late, quoting="backslash")[1][-1] == title


@pytest.mark.parametrize(
    ("suffix", "pack"),
    [
        ("bz2", bz2.compress),
        ("xz", lzma.compress),
        ("zst", lambda data: pa.compress(data, "zstd", asbytes=True)),
    ],
)
def test_a_damaged_later_stream_is_an_error(save, suffix, pack):
    first, *rest = (pack(line.encode()) for line in CLEAN.splitlines(True))
    assert list(read_interactions(save(first + b"".join(rest), f"a.{suffix}"))) == ROWS
    for damaged in (b"?" + rest[1][1:] + rest[2], rest[1][:-3]):
        with pytest.raises(ValueError, match="truncated, corrupt"):
            read_interactions(save(first + rest[0] + damaged, f"a.{suffix}"))


def test_a_pipe_is_read_and_its_lines_are_named(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_text, args=[CLEAN + "u3,1,x\n"], daemon=True).start()
    with pytest.raises(ValueError, match="pipe, line 5: the value 'x'"):
        read_interactions(pipe)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_the_number_of_threads_is_obeyed(save, monkeypatch, n_jobs):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 100)
    threads, read = set(), TextTable._read
    monkeypatch.setattr(TextTable, "_read", lambda *given: threads.add(threading.get_ident()) or read(*given))
    assert len(read_interactions(save("".join(f"{row},1\n" for row in range(3000))), n_jobs=n_jobs)) == 3000
    assert len(threads) <= n_jobs


@pytest.mark.parametrize("name", ["a.jsonl", "a.json", "part-0000"])
def test_json_lines(save, name):
    text = "\n\n".join(json.dumps(row | {"tags": [{"a": 1}]}) for row in FRAME.to_dict("records"))
    assert list(read_interactions(save(text, name))) == ROWS
    with pytest.raises(ValueError, match="line 6: this is not JSON lines"):
        read_interactions(save(text + '\n{"user": ', name))
    with pytest.raises(ValueError, match="line 6: the value is missing"):
        read_interactions(save(text + '\n{"user": "u3", "item": 1}', name))


def test_json_types_may_change_and_text_stays_text(save):
    rows = [{"user": "7", "item": 2**60 + row, "rating": 4} for row in range(400)]
    data = read_interactions(
        save("\n".join(map(json.dumps, [*rows, rows[0] | {"user": "8", "rating": 4.5}])))
    )
    assert (data[1], data[-1]) == (("7", 2**60 + 1, 4), ("8", 2**60, 4.5))
    with pytest.raises(ValueError, match="line 1: this is not JSON lines"):
        read_interactions(save(json.dumps(rows), "a.json"))


ID = uuid.UUID(int=2**100 + 5)


@pytest.mark.parametrize(
    ("users", "expected"),
    [
        (pa.array([decimal.Decimal(7)], pa.decimal128(38, 0)), 7),
        (pa.array([decimal.Decimal(10**30)], pa.decimal128(38, 0)), str(10**30)),
        (pa.array([2**63], pa.uint64()), str(2**63)),
        (pa.array([7.0]), 7),
        (pa.array(["7"]), "7"),
        (pa.array([b"ann"]), "ann"),
        (pa.array([b"\xff\x00"]), "ff00"),
        (pa.array([ID.bytes], pa.binary(16)), str(ID)),
        (pa.array([ID.bytes], pa.uuid()), str(ID)),
    ],
)
def test_parquet_ids(save, users, expected):
    assert list(read_interactions(save(parquet({"user": users, "item": [1]}), "no-suffix"))) == [
        (expected, 1, 1)
    ]


def test_parquet_nulls_times_and_indexes(save):
    users = pa.array(["a", None, "b"]).dictionary_encode()
    times = pa.array(np.array(["9999-12-31"] * 3, "datetime64[us]"))
    path = save(
        parquet({"user": users, "item": [1, 2, 3], "time": times}, use_deprecated_int96_timestamps=True)
    )
    with pytest.warns(UserWarning, match=r"1 row with no user.*row 2"):
        data = read_interactions(path)
    assert list(data) == [("a", 1, 1), ("b", 3, 1)]
    assert data.to_frame()["time"].dt.year.tolist() == [9999, 9999]
    indexed = FRAME.drop(columns="user").set_index(pd.RangeIndex(5, 11, 2, name="user_id"))
    assert read_pairs(save(indexed.to_parquet(row_group_size=2)))[0].tolist() == [5, 7, 9]


def test_a_failed_page_checksum_is_an_error(save):
    table = {"user": [1], "item": [2], "rating": [4.5]}
    data = parquet(table, compression="none", write_page_checksum=True, write_statistics=False)
    with pytest.raises(ValueError, match=r"not a whole Parquet file.*checksum"):
        read_interactions(save(data.replace(np.float64(4.5).tobytes(), np.float64(1).tobytes())))


def test_folders_as_spark_writes_them(save, tmp_path):
    save(parquet(FRAME[:1][["item", "rating"]]), "date=2024-01-01/user=u1/part-0.snappy.parquet")
    save(parquet(FRAME[1:2][["item", "rating"]]), "date=2024-01-02/user=u2/part-0.snappy.parquet")
    save("rating,item\n1,20\n", "date=2024-01-03 10%3A00/user=u1/part-0.csv")
    save("", "_SUCCESS")
    data = read_interactions(tmp_path)
    assert list(data) == ROWS
    assert data.to_frame()["time"].iloc[-1] == pd.Timestamp("2024-01-03 10:00")
    save("{}", "_delta_log/0.json")
    with pytest.raises(ValueError, match="Delta Lake"):
        read_interactions(tmp_path)


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("who,what\n1,2\n", "what,who\n4,3\n", [(1, 2, 1), (3, 4, 1)]),
        ("user,item,plays\n1,2,9\n", "customer,item,rating,plays\n3,4,5,7\n", [(1, 2, 9), (3, 4, 7)]),
        ("who,what\n1,2\n", "buyer,thing\n3,4\n", "a.csv has the user in column 'who', but .*b.csv has"),
        ("user,item,plays\n1,2,9\n", "user,item,rating\n3,4,5\n", "b.csv has the value in column 'rating'"),
        ("user,item\n1,2\n", "user,item,rating\n3,4,5\n", "a.csv has no values"),
        ("user,item,rating\n1,2,3\n", "user,item,rating\n\n3,4,x\n", "b.csv, line 3: the value 'x'"),
    ],
)
def test_a_folders_columns_go_by_name(save, tmp_path, first, second, expected):
    save(first, "a.csv")
    save(second, "b.csv")
    if isinstance(expected, str):
        with pytest.raises(ValueError, match=expected):
            read_interactions(tmp_path)
    else:
        assert list(read_interactions(tmp_path)) == expected


@pytest.mark.parametrize(
    "banner", ["%MatrixMarket matrix coordinate real", "%%MatrixMarket matrix coordinate unsigned-integer"]
)
def test_matrix_market_banners(save, banner):
    assert list(read_interactions(save(f"{banner} general\n3 3 1\n2 3 7\n"))) == [(1, 2, 7)]


@pytest.mark.parametrize(("pack", "suffix"), [(bz2.compress, ".bz2"), (lzma.compress, ".xz")])
def test_compressed_data_without_its_suffix_is_named(tmp_path, pack, suffix):
    (tmp_path / "log").write_bytes(pack(b"1,2\n"))
    with pytest.raises(ValueError, match=f"compressed.* {suffix}"):
        read_interactions(tmp_path / "log")


def test_a_bipartite_graph_is_refused_in_a_folder_too(tmp_path):
    (tmp_path / "out.edges").write_text("% bip unweighted\n1 1\n1 2\n2 1\n")
    with pytest.raises(ValueError, match="bipartite"):
        read_edges(tmp_path)
