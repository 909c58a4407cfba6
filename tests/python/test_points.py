"""Tables of points, as people save them, read like the clean one; or the message names the cause."""

import gzip

import numpy as np
import pandas as pd
import pytest

from parlearn._tables import blocks
from parlearn._tables.point_columns import ColumnChoice
from parlearn._tables.points import read_points
from parlearn._tables.sources import Dialect

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

CLEAN = "id,x,y\nb,1.5,-2\na,3.25,4.5\nc,0.5,1000\n"
BODY = CLEAN.partition("\n")[2]
BARE = "1.5,-2\n3.25,4.5\n0.5,1000\n"
VALUES = [[1.5, -2], [3.25, 4.5], [0.5, 1000]]


@pytest.fixture
def read(tmp_path):
    def read(content, name="table.csv", dialect=None, **choice):
        if content is not None:
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_points(tmp_path / name, ColumnChoice(**choice), None, Dialect(**dialect or {}))

    return read


def spellings(text):
    return [
        text,
        text.rstrip(),
        "\ufeff" + text,
        "# made by hand, today, too\n# .\n" + text,
        *(text.replace(",", sep) for sep in ("\t", "   ", "::", "|", " , ")),
        *(text.replace(",", sep).replace(".", ",") for sep in ";\t "),
        *(text.replace("\n", end) for end in ("\r\n", "\r", "\n\n", "\n,,\n", ",\n", "\n# 1, 2\n")),
        text.replace("1000", '"1,000"'),
        text.replace(",", ";").replace(".", ",").replace("1000", "1.000"),
    ]


@pytest.mark.parametrize(
    "text",
    [
        *spellings(CLEAN),
        *spellings(BODY),
        "Export\nMade on,2024-01-05\n\n" + CLEAN,
        "Our shops,,\n" + CLEAN,
        "Our three shops\n\n" + CLEAN.replace(",", " "),
        "sep=;\n" + CLEAN.replace(",", ";").replace(".", ","),
        "x,Customer ID,y\n1.5,b,-2\n3.25,a,4.5\n0.5,c,1000\n",
        "shop,x,y\n" + BODY,
        "country,2019,2020\n" + BODY,
        "id,400.5,410.5\n" + BODY,
        ",0,1\n" + BODY,
        "sample,400,410\n" + BODY,
        "x\ty\n" + BODY.replace(",", "\t"),
        '"x" "y"\n"b" 1.5 -2\n"a" 3.25 4.5\n"c" 0.5 1000\n',
        ',name,x,y\n0,"b",1.5,-2\n1,"a",3.25,4.5\n2,"c",0.5,1000\n',
    ],
)
def test_a_table_with_ids_reads_like_the_clean_one(read, text):
    points = read(text)
    assert (points.values.tolist(), points.ids.tolist()) == (VALUES, ["b", "a", "c"])


@pytest.mark.parametrize(
    "text", [*spellings(BARE), *spellings("x,y\n" + BARE), "# x,y\n" + BARE, "#x,y\n" + BARE]
)
def test_a_table_without_ids_reads_like_the_clean_one(read, text):
    points = read(text)
    assert (points.values.tolist(), points.ids) == (VALUES, None)
    assert points.names == (["x", "y"] if "x" in text else ["column 0", "column 1"])


@pytest.mark.parametrize("index", [True, False])
@pytest.mark.parametrize("width", [1, 2, 5])
def test_what_pandas_and_numpy_write(read, tmp_path, index, width):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(9, width)), index=range(20, 2, -2))
    frame.to_parquet(tmp_path / "a.parquet", index=index)
    np.savetxt(tmp_path / "a.txt", frame)
    np.testing.assert_allclose(read(None, "a.txt").values, frame, rtol=1e-12)
    csv = read(
        gzip.compress(frame.to_csv(index=index).encode()),
        "a.csv.gz",
        {"header": True} if width == 1 else None,
    )
    for points in (csv, read(None, "a.parquet")):
        np.testing.assert_allclose(points.values, frame, rtol=1e-12)
        assert (points.ids.tolist() == list(frame.index)) if index else (points.ids is None)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            "x,kind,y,town\n1,cat,2,Oslo\n",
            "line 2: the column 'kind' holds text, such as 'cat', and so does 'town'.* --drop kind,town",
        ),
        ("1,2,cat\n3,4,dog\n", r"line 1: column 2 \(counting from 0\) holds text.* --drop 2"),
        ("x,day\n1,2024-01-05\n", "line 2: the column 'day' holds text"),
        (
            "kind,x\ncat,1\ndog,2\ncat,3\n",
            "line 4: the column 'kind' holds text, and 'cat' repeats.* --drop kind",
        ),
        (CLEAN + "\nd,1,\n", "line 6: in the column 'y', the value is missing.* --drop y"),
        (CLEAN + "d,1,NA\ne,?,2\n", "line 5: in the column 'y', the value 'NA' .* also .* in 'x'"),
        (CLEAN + "d,inf,1\n", "line 5: in the column 'x', the value 'inf'"),
        ("name,age\nann,unknown\nbob,3\ncy,4\n", "line 2: in the column 'age', the value 'unknown'"),
        (",2.5\n" + BARE, "line 1: in column 0 .* missing"),
        ("NA,NA\n" + BARE, "line 1: in column 0 .* 'NA'"),
        ("x,y,z\n1,,2\n3,,4\n", "line 2: in the column 'y', the value is missing"),
        (CLEAN + ",1,2\n", "line 5: the row id is missing"),
        (CLEAN + "d,1,2,3\n", "line 5: too many fields"),
        (CLEAN + "d,1\n", "line 5: too few fields"),
        ("x,y\n1,2,3\n4,5,6\n", "line 1: too few fields"),
        (CLEAN + CLEAN, "line 5: in the column 'x', the value 'x'"),
        ((CLEAN + "Zoë,1,2\n").encode("cp1252"), "line 5: .* encoding option"),
        ("x;y\n1;1.234\n2;5\n", "line 2: in the column 'y', .* decimal option"),
        ("id,user_id\n1,2\n", "No column is left"),
        ("Wert\n1,5\n3,25\n", "line 1: .* --sep ';'"),
        (",x,y\n,1,2\n,3,4\n", "line 2: in column 0 .* --drop 0"),
        ('x,y\n1,"1,234"\n2,5\n', r"line 2: in the column 'y', .* decimal option to '.' or ','\.$"),
        ("x,y\n", "no rows"),
        ("", "no rows"),
        ("4 4\n2 4\n1 3\n2 4\n1 3\n", "METIS .* pass --graph"),
        ("%%MatrixMarket matrix coordinate real general\n2 2 1\n1 1 1\n", "pass --graph"),
    ],
)
def test_names_the_line_and_the_cause(read, content, message):
    with pytest.raises(ValueError, match=message) as caught:
        read(content)
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize("header", [None, True])
def test_rs_header_names_the_columns_after_the_row_numbers(read, header):
    points = read(
        '"x" "y"\n' + "".join(f'"{n}" 0.5 {n * n}\n' for n in range(1, 6)), dialect={"header": header}
    )
    assert (points.names, points.ids.tolist()) == (["x", "y"], [1, 2, 3, 4, 5])


def test_a_lone_columns_name_may_hold_spaces(read):
    points = read("Annual income\n1.5\n2\n7\n")
    assert (points.names, points.values.tolist()) == (["Annual income"], [[1.5], [2], [7]])


@pytest.mark.parametrize("width", [1, 3])
@pytest.mark.parametrize("row", [0, 2])
def test_a_row_of_missing_values_does_not_vanish_in_silence(read, width, row):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(5, width))).add_prefix("x")
    frame.iloc[[row, 4]] = np.nan
    with pytest.warns(UserWarning, match=rf"empty on line {row + 2} \(1 such"):
        assert len(read(frame.to_csv(index=False)).values) == 3


def test_evenly_rising_numbers_may_be_a_header(read):
    text = "gene,0,0.1,0.2,0.3\na,5,1,4,2\nb,3,3,9,1\n"
    with pytest.warns(UserWarning, match="Line 1 .* header=True"):
        read(text)
    assert [len(read(text, dialect={"header": header}).values) for header in (True, False)] == [2, 3]


def test_parquet_faults_name_the_row_and_the_column(read, tmp_path):
    pd.DataFrame({"x": [1, 2], "y": [3, None], "kind": ["a", "b"]}).to_parquet(tmp_path / "a.parquet")
    with pytest.raises(ValueError, match="In row 1, the column 'kind' holds text"):
        read(None, "a.parquet")
    with pytest.raises(ValueError, match="In row 2, in the column 'y', the value is missing"):
        read(None, "a.parquet", drop=["kind"])


def test_which_columns_are_used(read):
    text = "Unnamed: 0,store_id,CUSTOMERID,key,humid,2020,on\n0,5,007,3,0.5,1,true\n1,5,7,3,0.25,2,false\n"
    points = read(text)
    assert (points.id_name, points.ids.tolist()) == ("CUSTOMERID", ["007", "7"])
    assert (points.names, points.other_ids) == (["key", "humid", "2020", "on"], ["Unnamed: 0", "store_id"])
    assert points.values.tolist() == [[3, 0.5, 1, 1], [3, 0.25, 2, 0]]
    assert read(text, columns=[2020, "Store ID", 4]).names == ["2020", "store_id", "humid"]
    assert read(text, id="humid", drop=[-1, "key"]).names == ["2020"]
    assert read(text, id=False).ids is None
    with pytest.raises(ValueError, match="no dropped column 'z'; the columns are"):
        read(text, drop=["z"])


def test_small_numbers_are_the_nearest_doubles(read):
    assert read("x,y\n0.00000000000000001953,1\n0.1,2\n").values[:, 0].tolist() == [1.953e-17, 0.1]


def test_json_lines(read):
    points = read('{"id": "b", "x": 1.5, "y": -2}\n{"id": "a", "x": 3.25, "y": 4.5}\n', "a.jsonl")
    assert (points.values.tolist(), points.ids.tolist()) == (VALUES[:2], ["b", "a"])


def test_the_header_can_be_stated(read):
    assert read("10,20\n" + BARE, dialect={"header": True}).names == ["10", "20"]
    assert len(read("0,1\n0.5,1.5\n", dialect={"header": False}).values) == 2


def test_a_first_column_that_numbers_the_rows_is_the_id(read):
    text = "".join(f"{row},{row % 3}.5\n" for row in range(1, 30))
    assert read(text).ids.tolist() == list(range(1, 30))
    assert read(text).values.shape == (29, 1)
    assert read(text, columns=[0, 1]).values.shape == (29, 2)


def test_a_row_of_totals_is_skipped_and_a_point_of_that_name_is_kept(read):
    rows = "firm,x,y\na,1,10\nb,2,30\nc,4,21\n"
    for last in ("Total,7,61", "Average,2.33,20.3", "Total,7,20.3"):
        with pytest.warns(UserWarning, match="Skipped the last row"):
            points = read(f"{rows}{last}\n")
        assert (points.ids.tolist(), len(points.values)) == (["a", "b", "c"], 3)
    assert len(read(f"{rows}Total,3,12\n").values) == 4


def test_a_repeated_id_is_pointed_out(read):
    text = CLEAN + "a,1,2\n"
    with pytest.warns(UserWarning, match="id 'a' repeats"):
        read(text)


@pytest.mark.parametrize(("sep", "mark"), [(",", "."), (";", ",")])
def test_blocks_change_neither_rows_nor_line_numbers(read, monkeypatch, sep, mark):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 120)
    random = np.random.default_rng(0)
    values = random.integers(-4000, 4000, (80, 2)) / 16
    fillers = random.choice(["", "\n", "# note\n"], len(values), p=[0.9, 0.05, 0.05])
    rows = (f"{x},r{row},{y}\n{fillers[row]}" for row, (x, y) in enumerate(values))
    text = ("x,id,y\n" + "".join(rows)).replace(",", sep).replace(".", mark)
    points = read(text)
    assert (points.values.tolist(), points.ids.tolist()) == (
        values.tolist(),
        [f"r{row}" for row in range(80)],
    )
    with pytest.raises(ValueError, match=f"line {len(text.splitlines()) + 1}: in the column 'y'"):
        read(text + sep.join(["1", "r", "\n"]))


@pytest.mark.parametrize(("name", "n_rows"), [("s1", 5000), ("birch1", 100_000), ("jain", 373)])
def test_published_files(data_dir, name, n_rows):
    path = data_dir / "sipu" / f"{name}.data.gz"
    points = read_points(path, ColumnChoice(), None, Dialect())
    assert points.values.shape == (n_rows, 2)
    np.testing.assert_allclose(points.values, np.loadtxt(path), rtol=1e-15)
