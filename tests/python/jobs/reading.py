"""Run on five ranks by test_many_ranks.py: parts of awkward files, against what one process reads."""

import gzip
import re
import sys
import warnings
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
from common import gather
from mpi4py import MPI

from parlearn._events.reader import read_interactions  # spares each rank the import of scikit-learn
from parlearn._tables import blocks
from parlearn._tables.text_table import TextTable

WORLD = MPI.COMM_WORLD
FOLDER = Path(sys.argv[1])
blocks.BLOCK_BYTES = 200

ROWS = [(7 * at % 23, 5 * at % 31, 1 + at % 4) for at in range(150)]
LINES = [f"{user},{item},{value}\n" for user, item, value in ROWS]
HEADER = "user,item,rating\n"
CLEAN = HEADER + "".join(LINES)
REPEATS = CLEAN + "7,5,9\n" + LINES[100] + "7,5,0.1\n"
QUOTED = HEADER + "".join(f'"a\n1,2,3\n""{user}""\r\nb",{item},{value}\n' for user, item, value in ROWS)
DATED = "user,item,date\n" + "".join(f"{u},{i},0{v}/0{1 + u % 9}/2024\n" for u, i, v in ROWS)
MATRIX = "%%MatrixMarket matrix coordinate real symmetric\n% note\n31 31 {}\n" + "".join(
    f"{user + 1} {item + 1} {at}\n" for at, (user, item, _) in enumerate(ROWS)
)
KINDS = [None, "view", "cart", "remove_from_cart", "purchase"]
FRAME = pd.DataFrame(ROWS, columns=["user", "item", "rating"])

# By name: what is in it, what one process must say of it, and the reader's options.
CASES = {
    "clean.csv": (CLEAN, None, {}),
    "tiny.csv": (HEADER + LINES[0], None, {}),
    "excel.csv": ("\ufeffRatings\r\n\r\n" + CLEAN.replace("\n", "\r\n") + "1,x", "line 154: too few", {}),
    "marked.csv": ("\ufeffRatings\r\n\r\n" + CLEAN.replace("\n", "\r\n") + "99,1,2", None, {}),
    "mac.csv": (CLEAN.replace("\n", "\r") + "1,2,x\r", "line 152: the value 'x'", {}),
    "wide.csv": (CLEAN.encode("utf-16"), None, {"encoding": "utf-16"}),
    "western.csv": ((CLEAN + "Zoë,1,2\n").encode("cp1252"), None, {"encoding": "cp1252"}),
    "undecodable.csv": ((CLEAN + "Zoë,1,2\n").encode("cp1252"), "line 152: this is not text", {}),
    "quoted.csv": (QUOTED, None, {}),
    "quoted-fault.csv": (QUOTED + ",1,2\n", "line 602: the user id is missing", {"missing": "error"}),
    "guests.csv": (CLEAN + "NA,1,\n" + ",2,3\n" * 40, "41 rows with no user", {}),
    "kinds.jsonl": (
        "".join(f'{{"user": {u}, "item": {i % 3}, "event": "{KINDS[v]}"}}\n' for u, i, v in ROWS),
        None,
        {},
    ),
    "two-orders.csv": (DATED + "99,1,13/01/2024\n" * 9 + "99,1,01/13/2024\n" * 60, "line 161: the time", {}),
    "inches.csv": (HEADER + "".join(LINES[:40]) + '1,12" disc,3\n' + "".join(LINES[40:]), None, {}),
    "comments.csv": (CLEAN + "".join(f"#a,b\n\n# c\n{at},99,1\n" for at in range(60)), "60 such in all", {}),
    "bond.csv": (CLEAN + "007,N,3\n", None, {}),
    "bond-as-int.csv": (CLEAN + "007,1,3\n", "line 152: the user id '007'", {"id_type": int}),
    "guarded.csv": (HEADER + "-5,1,1\n" + "".join(LINES) + "'-5,1,1\n", None, {}),
    "commas.csv": (CLEAN.replace(",", "\t").replace("\t1\n", "\t1.234\n", 1) + "99\t1\t2,5\n", None, {}),
    "settled.csv": (CLEAN.replace(",", ";").replace(";1\n", ";1,234\n", 1) + "99;1;2,5\n", None, {}),
    "unsettled.csv": (CLEAN.replace(",", ";") + "99;1;1,234\n", "line 152: the value '1,234' could be", {}),
    "dated.csv": (DATED + "99,1,13/01/2024\n", None, {}),
    "undated.csv": (DATED, "line 3: the dates", {}),
    "joined.csv": (CLEAN + "\ufeff" + CLEAN, "line 152: the header occurs again", {}),
    "repeats.csv": (REPEATS, "3 duplicate rows, the first for user 7 and item 5", {}),
    "repeats-mean.csv": (REPEATS, None, {"duplicates": "mean"}),
    "repeats-error.csv": (REPEATS, "line 152: user 7 and item 5", {"duplicates": "error"}),
    "clicks.txt": ("".join(f"{user} {item % 5}\n" for user, item, _ in ROWS), None, {}),
    "headed.csv": (HEADER, "no rows of data", {}),
    "packed.csv.gz": (gzip.compress(REPEATS.encode()), "3 duplicate rows", {}),
    "symmetric.mtx": (MATRIX.format(150), "duplicate rows", {}),
    "short.mtx": (MATRIX.format(151), "but there are 150", {}),
    "groups.parquet": (FRAME, None, {}),
    "holed.parquet": (FRAME.assign(rating=FRAME.rating.where(FRAME.index != 140)), "In row 141", {}),
    "few.parquet": (FRAME[:2].astype({"user": str}), None, {}),
    "folder": (
        {
            "part-2.csv": CLEAN,
            "part-10.tsv.gz": gzip.compress(b"item\tuser\trating\n5\t7\t8\n1\t007\t2\n"),
            "part-11.csv": "",
            "part-12.csv": HEADER,
            "part-13.parquet": FRAME[20:30].astype({"rating": np.float32}),
            "_SUCCESS": "done",
            ".part-2.csv.crc": b"\0\xff",
        },
        "11 duplicate rows, the first for user '7'",
        {},
    ),
    "again": (
        {"a.csv": CLEAN, "b.csv": HEADER + LINES[9]},
        "b.csv, line 2: user 17",
        {"duplicates": "error"},
    ),
    "unlike": ({"a.csv": CLEAN, "b.csv": "user,item\n1,2\n"}, "b.csv has no values", {}),
    "cut": ({"xaa": "item,user,rating\n1,2,3\n", "xab": "".join(LINES)}, "xab has no header", {}),
}


def write(path, content):
    if isinstance(content, dict):
        path.mkdir()
        for name, part in content.items():
            write(path / name, part)
    elif isinstance(content, pd.DataFrame):
        content.to_parquet(path, row_group_size=40)
    else:
        path.write_bytes(content.encode() if isinstance(content, str) else content)


def outcome(path, **options):
    """The events or None, and the warnings or the error."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            data = read_interactions(path, **options)
        except ValueError as error:
            return None, [re.sub(r"^rank \d+: ", "", str(error))]
    return data, [str(warning.message) for warning in caught]


def rows_of(frames):
    return sorted(row for frame in frames for row in frame.itertuples(index=False, name=None))


def check_case(comm, name, expected, options):
    part, said = outcome(FOLDER / name, comm=comm, **options)
    found = gather(comm, (part, said))
    if comm.rank > 0:
        return
    whole, messages = outcome(FOLDER / name, **options)
    context = f"{name} on {comm.size} ranks: {messages} and {found}"
    assert any(expected in message for message in messages) if expected else not messages, context
    if whole is None:
        assert all(part is None for part, _ in found), context
        assert said == messages, context
        return
    assert [message for _, said in found for message in said] == messages, context
    parts = [part for part, _ in found]
    assert rows_of(part.to_frame() for part in parts) == rows_of([whole.to_frame()]), context
    assert sum(part.n_users for part in parts) == whole.n_users, context
    assert {(part.user_ids.dtype, part.item_ids.dtype, part._has_values) for part in parts} == {
        (whole.user_ids.dtype, whole.item_ids.dtype, whole._has_values)
    }, context


def check_each_reads_a_portion(comm):
    n_parsed, read = [], TextTable._read

    def counting(self, block, positions):
        n_parsed.append(len(block.data))
        return read(self, block, positions)

    TextTable._read = counting
    for name in ("long.csv", "long.csv.gz", "long.zip"):
        n_parsed.clear()
        part = read_interactions(FOLDER / name, comm=comm)
        assert sum(gather(comm, len(part))) == 20_000
        assert sum(n_parsed) < 0.6 * (FOLDER / "long.csv").stat().st_size, name
    TextTable._read = read


def check_splits(comm):
    whole = read_interactions(FOLDER / "timed.csv")
    part = read_interactions(FOLDER / "timed.csv", comm=comm)
    for by, size in (("random", 0.25), ("random", 1), ("user", 0.3), ("time", 0.25), ("time", 3)):
        sides = part.split(size, by=by, random_state=0)
        train, test = (rows_of(gather(comm, side.to_frame())) for side in sides)
        assert sorted(train + test) == rows_of([whole.to_frame()])
        assert len(test) == len(whole.split(size, by=by)[1]), (by, size)
        if by == "time":
            assert max(row[3] for row in train) <= min(row[3] for row in test)


def check_different_files_are_refused(comm):
    part, said = outcome(FOLDER / ("bond.csv" if comm.rank else "clean.csv"), comm=comm)
    assert part is None
    assert "see different data" in said[0]


if WORLD.rank == 0:
    for name, (content, _, _) in CASES.items():
        write(FOLDER / name, content)
    FRAME.assign(time=FRAME.item % 7).to_csv(FOLDER / "timed.csv", index=False)
    long = pd.DataFrame({"user": np.random.default_rng(0).integers(10**15, size=20_000), "item": 1})
    long.to_csv(FOLDER / "long.csv", index=False)
    long.to_csv(FOLDER / "long.csv.gz", index=False)
    with zipfile.ZipFile(FOLDER / "long.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(FOLDER / "long.csv", "long.csv")
gather(WORLD, None)
ONE_OR_FOUR, TWO_OR_THREE = WORLD.Split(WORLD.rank < 1), WORLD.Split(WORLD.rank < 2)
for comm, step in ((TWO_OR_THREE, 1), (ONE_OR_FOUR, 4), (WORLD, 5)):
    for name, (_, expected, options) in list(CASES.items())[1::step] + list(CASES.items())[:1]:
        check_case(comm, name, expected, options)
check_splits(TWO_OR_THREE)
check_different_files_are_refused(WORLD)
blocks.BLOCK_BYTES = 10_000
check_each_reads_a_portion(WORLD)
if WORLD.rank == 0:
    print("all read alike")
