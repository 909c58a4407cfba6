"""Files as people save them read like the clean one, or the message names the line and the cause."""

import bz2
import gzip
import lzma

import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse as sp

from parlearn._events.reader import read_interactions, read_pairs
from parlearn._tables import blocks

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

CLEAN = "user,item,rating\nu1,10,4.5\nu2,20,3\nu1,20,1\n"
BODY = CLEAN.partition("\n")[2]
ROWS = [("u1", 10, 4.5), ("u2", 20, 3.0), ("u1", 20, 1.0)]


@pytest.fixture
def save(tmp_path):
    def save(content, name="data.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        BODY,
        CLEAN.rstrip(),
        *(text.replace(",", sep) for text in (CLEAN, BODY) for sep in ("\t", "   ", "::", "|", " , ", ", ")),
        *(text.replace(",", sep).replace(".", ",") for text in (CLEAN, BODY) for sep in ";\t "),
        *(
            CLEAN.replace("\n", end)
            for end in ("\r\n", "\r", "\n\n", "\n,,\n", ",\n", ",,\n", "\n# a, b, c\n")
        ),
        BODY.replace("\n", ",\n"),
        "\ufeff" + CLEAN,
        "#note\n# more\n" + BODY,
        "Ratings export\nMade on,2024-01-05\n\n" + CLEAN,
        "Our ratings,,\nwho,what,liking\n" + BODY,
        "sep=;\n" + CLEAN.replace(",", ";"),
        "customer_id,product_id,quantity\n" + BODY,
        "user,thing,liking\n" + BODY,
        "who,what,rating\n" + BODY,
        "RATING,Item ID,UserId\n4.5,10,u1\n3,20,u2\n1,20,u1\n",
        "# item user rating\n10 u1 4.5\n20 u2 3\n20 u1 1\n",
        ',user,note,item,rating\n0,u1,"a,\nb",10,4.5\n1,u2,,20,3\n2,u1,5" disc,20,1\n',
        '"user","item","rating"\n"u1","10","4,5"\n"u2","20","3"\n"u1","20","1"\n',
    ],
)
def test_reads_like_the_clean_file(save, text):
    assert list(read_interactions(save(text))) == ROWS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + "\n# note\nu3,10,good\n", "line 7: the value 'good' is not a finite number"),
        (CLEAN + "u3,10,inf\n", "line 5: the value 'inf'"),
        (CLEAN + "u3,10,\n", "line 5: the value is missing"),
        ("u3,10,good\n" + BODY, "line 1: the value 'good'"),
        ("ann,x,good\nbob,x,3\n", "line 1: the value 'good'"),
        ("ann,x,N/A\nbob,y,3\n", "line 1: the value 'N/A'"),
        (CLEAN + ",10,3\n", "line 5: the user id is missing"),
        (CLEAN + '"a\nb",10,3\nu3,,3\n', "line 7: the item id is missing"),
        (CLEAN + "u3,10,3,5\n", "line 5: too many fields"),
        ("user,item,rating\nu3,10,3,5\n" + BODY, "line 2: too many fields"),
        (CLEAN + "u3,10\n", "line 5: too few fields"),
        ("u3,10\n" + BODY, "line 1: too few fields"),
        ("user,item,rating,year\n1,2,3,\n1,4,2005\n", "line 3: too few fields"),
        (CLEAN + '"u3,10,3\nu4,10,3\n', "line 5: a quote opens"),
        ("user,item\na,b\nuser,item\n", "line 3: the header occurs again"),
        ((CLEAN + "Zoë,10,3\n").encode("cp1252"), "line 5: .* encoding option"),
        (CLEAN.encode("utf-16"), "line 1: .* encoding option"),
        ("user,user,item\n1,2,3\n", "line 1: cannot tell .* the user"),
        ("user,country,thing,rating\n1,fr,2,3\n", "line 1: cannot tell .* the item"),
        ("user,item,clicks,views\n1,2,3,4\n", "line 1: cannot tell .* the value"),
        ("1;2;5\n1;3;1.234\n", "line 2: .* decimal option"),
        ("1\t2\t5\n1\t3\t1,234\n", "line 2: .* decimal option"),
        ("user,item,date\n1,2,01/02/2024\n", "line 2: .* day or the month"),
        ("user,item,date\n1,2,2024-01-02\n1,3,soon\n", "line 3: the time 'soon'"),
        ("a\nb\n", "line 1: .* only one column"),
        ("", "no rows"),
        ("user,item\n", "no rows"),
        ("%%MatrixMarket matrix coordinate real general\n2 2 2\n1 1 1\n", "promises 2 entries"),
        ("%%MatrixMarket matrix coordinate real general\n2 2 1\n3 1 1\n", "line 3: the row number 3"),
    ],
)
def test_names_the_line_and_the_cause(save, content, message):
    with pytest.raises(ValueError, match=message) as caught:
        read_interactions(save(content), missing="error")
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize(
    "ids",
    [[10**12, -5, 0], ["007", "7"], ["7", "NA", "=1+1"], ["a", "#tag", "c#"], ["1", str(2**63)], ["1", "1.0"],
     ["a", '"Heroes" live'], ["x" * 8, "x" * 9, "x" * 16 + "é"], ["x" * 200, "x" * 201], ["'=x", "=x"]],
)  # fmt: skip
@pytest.mark.parametrize("sep", [",", "::"])
def test_ids_are_kept_exactly(save, ids, sep):
    users, _ = read_pairs(save("".join(f"{user}{sep}1\n" for user in ids)))
    assert users.tolist() == ids


@pytest.mark.parametrize(
    "text",
    [
        "user,item,timestamp\n1,2,1700000900\n1,3,1700000000\n",
        "1,2,1700000900\n1,3,1700000000\n",
        "1,2,2024-03-01\n1,3,2024-02-01 10:00\n",
        "user,item,when\n1,2,01/03/2024\n1,3,13/02/2024\n",
        "user;item;date\n1;2;01.03.2024\n1;3;02.02.2024\n",
        "user,item,date\n1,2,1 Mar 2024\n1,3,2 Feb 2024\n",
        "user,item,time\n1,2,2024-01-01T10:00Z\n1,3,2024-01-01T11:00+02:00\n",
    ],
)
def test_a_time_is_not_a_value(save, text):
    train, test = read_interactions(save(text)).split(1, by="time")
    assert (list(train), list(test)) == ([(1, 3, 1.0)], [(1, 2, 1.0)])


@pytest.mark.parametrize("text", ['1,2,"1,234.5"\n', "1;2;1.234,5\n", "1;2;1 234,5\n"])
def test_thousands_separators(save, text):
    assert read_interactions(save(text))[0] == (1, 2, 1234.5)


def test_text_rows_without_a_header_are_all_kept(save):
    assert list(read_interactions(save("ann,tea\nbob,jam\n"))) == [("ann", "tea", 1), ("bob", "jam", 1)]


@pytest.mark.parametrize(
    ("text", "message", "n_rows"),
    [
        ("who,what\nu1,i1\n", "line 1 .* header", 1),
        (CLEAN + "#tag,10\n", "line 5 .* comment", 3),
        ("1,2,3\n#1,3,3\n", "Line 2 was read as a row", 2),
        (CLEAN + "u1,10,2\n", "1 duplicate row", 3),
    ],
)
def test_doubts_are_voiced_at_the_call(save, text, message, n_rows):
    with pytest.warns(UserWarning, match=message) as caught:
        assert len(read_interactions(save(text))) == n_rows
    assert caught[0].filename == __file__


def test_options(save):
    path = save("a;b;c\n1;2;1.234\n".encode("utf-16"))
    data = read_interactions(path, user="b", item=0, id_type=(str, "int"), decimal=",", encoding="utf-16")
    assert list(data) == [("2", 1, 1234)]
    assert list(read_interactions(save("1~2~x\n"), sep="~", value=False)) == [(1, 2, 1)]
    with pytest.raises(ValueError, match="line 2: the user id '007' is not a plain integer"):
        read_pairs(save("7,1\n007,1\n"), id_type=int)
    with pytest.raises(ValueError, match="line 5: user 'u1' and item 10"):
        read_interactions(save(CLEAN + "u1,10,2\n"), duplicates="error")


def test_pairs_keep_order_and_repeats(save):
    users, items = read_pairs(save("item,user,rating\n1,b,\n2,a,?\n1,b,\n"))
    assert (users.tolist(), items.tolist()) == (["b", "a", "b"], [1, 2, 1])
    assert len(read_pairs(save("user,item\n"))[0]) == 0


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_compressed_files(save, suffix, module):
    packed = module.compress(CLEAN.encode())
    assert list(read_interactions(save(packed, f"a.{suffix}"))) == ROWS
    for damaged in (packed[:-9], CLEAN):
        with pytest.raises(ValueError, match="truncated, corrupt"):
            read_interactions(save(damaged, f"a.{suffix}"))


def test_paths_that_are_no_table(tmp_path):
    with pytest.raises(ValueError, match=r"directory .* has no files"):
        read_interactions(tmp_path)
    with pytest.raises(FileNotFoundError):
        read_interactions(tmp_path / "absent.csv")


@pytest.mark.parametrize("symmetry", ["general", "symmetric"])
def test_matrix_market_agrees_with_scipy(tmp_path, symmetry):
    matrix = sp.coo_array([[1.5, 2], [2, 0]])
    scipy.io.mmwrite(tmp_path / "a.mtx", matrix, symmetry=symmetry)
    assert sorted(read_interactions(tmp_path / "a.mtx")) == [(0, 0, 1.5), (0, 1, 2), (1, 0, 2)]


@pytest.mark.parametrize("seed", range(5))
def test_blocks_change_neither_rows_nor_line_numbers(save, monkeypatch, seed):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 100)
    rng = np.random.default_rng(seed)
    rows = [("u" * rng.integers(1, 12) ** 2 + "\nx" * (rng.random() < 0.1), i, i / 3) for i in range(80)]
    fillers = rng.choice(["", "\n", "# note\n"], len(rows), p=[0.9, 0.05, 0.05])
    text = "user,item,value\n" + "".join(
        f'"{u}",{i},{v}\n{f}' for (u, i, v), f in zip(rows, fillers, strict=True)
    )
    assert list(read_interactions(save(text))) == rows
    with pytest.raises(ValueError, match=f"line {len(text.splitlines()) + 1}: the value 'x'"):
        read_interactions(save(text + "u,1,x\n"))


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("ml-100k/u.data.xz", (100_000, 943, 1682)),
        ("ml-1m/ratings-notime.dat.xz", (1_000_209, 6040, 3706)),
        ("ml-latest-small/ratings.csv.xz", (100_836, 610, 9724)),
        ("lastfm-2k/user_artists.dat.xz", (92_834, 1892, 17_632)),
        ("libmf-demo/real_matrix.tr.txt", (5000, 1525, 177)),
        ("bitcoin-signed/soc-sign-bitcoinotc.csv.gz", (35_592, 4814, 5858)),
    ],
)
def test_published_files(data_dir, name, counts):
    data = read_interactions(data_dir / name)
    assert (len(data), data.n_users, data.n_items) == counts
    assert pd.api.types.is_integer_dtype(data.user_ids)
    assert 1 < data.to_frame()["value"].max() <= 352_698


def test_lists_of_items_are_refused(data_dir):
    with pytest.raises(ValueError, match="line 1: too many fields"):
        read_interactions(data_dir / "gowalla/test.txt.xz")


@pytest.mark.parametrize(
    ("ids", "message"),
    [
        ([*map(str, range(60)), "Total"], "Line 62 .* 'Total'.* others are integers"),
        ([*map(str, range(60)), "7\xa0"], "Line 62 .* others are integers"),
        (["1.0", "2.0"], "Line 2 .* without '.0'"),
        (["034545104X", "9.78E+12"], "Line 3 .* rounded"),
    ],
)
def test_damaged_integer_ids_are_kept_with_a_warning(save, ids, message):
    path = save("user,item\n" + "".join(f"{user},1\n" for user in ids))
    with pytest.warns(UserWarning, match=message):
        assert read_pairs(path)[0].tolist() == ids
    assert read_pairs(path, id_type=str)[0].tolist() == ids


@pytest.mark.parametrize("header", ["", "id,a,b,c\n"])
@pytest.mark.parametrize("first", [0, 1])
def test_row_numbers_are_not_taken_for_users(save, header, first):
    path = save(header + "".join(f"{first + row},7,{row + 10},4\n" for row in range(5)))
    with pytest.raises(ValueError, match=r"cannot tell .* is the user"):
        read_interactions(path)
    assert read_interactions(path, user=1, item=2, value=3)[0] == (7, 10, 4)


def test_one_rating_for_each_user_is_no_row_number(save):
    assert read_interactions(save("".join(f"{user},7,4,978824351\n" for user in range(5)))).n_users == 5


def test_pandas_numbered_header_is_not_read_as_a_row_in_silence(save):
    with pytest.warns(UserWarning, match="Line 1 .* pandas"):
        assert len(read_interactions(save(pd.DataFrame([[5, 6, 4]]).to_csv(index=False)))) == 2


@pytest.mark.parametrize("other", ["3", "3.1234567891"])
def test_an_underscore_is_no_digit_separator(tmp_path, other):
    path = tmp_path / "ratings.csv"
    path.write_text(f"user,item,rating\n1,1,{other}\n1,2,4_5\n")
    with pytest.raises(ValueError, match=r"line 3: .*4_5"):
        read_interactions(path)
