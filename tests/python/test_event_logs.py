"""Shop and click logs as they come: which column takes which role, and what the cells mean."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from parlearn._events.reader import read_pairs
from parlearn._tables import blocks
from parlearn.recommend import ImplicitALS, Interactions, MatrixFactorization, read_interactions

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

PAIRS = [(user, 100 + (user + step) % 6) for user in (11, 12, 13, 17) for step in range(3)]
ONES = [(user, item, 1) for user, item in PAIRS]
RATED = [(user, item, 1 + row % 5) for row, (user, item) in enumerate(PAIRS)]


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "log.csv").write_text(text, newline="")
        return read_interactions(tmp_path / "log.csv", **options)

    return read


def log(header, row):
    rows = [row.format(u=u, i=i, v=v, n=n, t=1_600_000_000 + n) for n, (u, i, v) in enumerate(RATED)]
    return "".join(f"{line}\n" for line in [header, *rows] if line)


@pytest.mark.parametrize("name", ["price", "position", "age"])
def test_an_unknown_number_is_no_value(read, name):
    text = log(f"user_id,item_id,{name}", "{u},{i},{v}")
    with pytest.warns(UserWarning, match=f"column '{name}' for values.* value='{name}'"):
        data = read(text)
    assert list(data) == ONES
    with pytest.raises(ValueError, match="values"):
        MatrixFactorization().fit(data)
    assert list(read(text, value=name)) == RATED
    assert list(read(text, value=False)) == ONES


@pytest.mark.parametrize(
    ("header", "row", "expected"),
    [
        *((f"user,item,{name}", "{u},{i},{v}", RATED) for name in ("listens", "clicks", "hours", "stars")),
        ("order_id,account,product", "9{n},{u},{i}", ONES),
        ("Bestellung,Kunde,Artikel", "9{n},{u},{i}", ONES),
        ("user_id,item_id,day", "{u},{i},2024010{v}", ONES),
        ("timestamp,visitorid,event,itemid,transactionid", "{t}000,{u},view,{i},", ONES),
        ("review_id:token\tuser_id:token\tbusiness_id:token\tstars:float", "r{n}\t{u}\t{i}\t{v}", RATED),
        ("user,item,note", "{u},{i},fine", ONES),
        ("a,b,c", "{u},{i},{v}", RATED),
        ("who,what,value,", "{u},{i},{v},{n}", RATED),
        ("", "{u},2021-03-05T09:0{v}:11.250Z,{i},0", ONES),
        ("", "{u},{i},{v},{t},0", RATED),
        ("", '{u},{i},"the item, I rate it well, as a user",{v},{t}', RATED),
        ("", "{u},{i},view", ONES),
        ("", '{u},{i},"a; 1; 2; 3; b; c",{v}', RATED),
        ("session_id,user_pseudo_id,item_id", "{n},{u},{i}", ONES),
        ("session,aid,ts,type", "{u},{i},{t},clicks", ONES),
        ("app_id,helpful,funny,hours,user_id", "{i},0,0,{v},{u}", RATED),
        ("user,item,event,quantity", "{u},{i},view,0", ONES),
    ],
)
def test_roles_that_have_evidence(read, header, row, expected):
    assert list(read(log(header, row))) == expected


@pytest.mark.parametrize(
    ("header", "row", "message"),
    [
        (
            "tilaus,asiakas,tuote",
            "9{n},{u},{i}",
            "'tilaus' .* 'tuote' .* the user option and the item option",
        ),
        ("order_id,product_id", "9{n},{i}", "'order_id' .* is the user"),
        ("invoice,sku,remark,quantity", "9{n},{i},fine,{v}", "is the user"),
        ("", "{u},{i},88000{v},pv,{t}", r"column 2 \('880001'\) is the value.* value=False"),
        ("", "{u},{i},88000{v}", "is the value"),
        ("", '{u},"Game {i}",play,{v}.5,0', "is the value"),
        ("", "{u},{t},{i}", "is the user and which is the item"),
        ("Basket,Soap,Comb,Towel,Razor", "{n},1,0,{v},1", "wide form"),
        ("user_id,1,2,3,4", "{n},,{v},,1", "wide form"),
        ("", "0,{v},0,0,1,0", "wide form"),
        ("", "{u},2010-10-19T23:55:27Z,30.2{v},-97.7{v},{i}", "is the user and which is the item"),
        ("", "{u},{i},88000{v},pv,{t}", "kinds of event, pass event=3"),
        ("user_id,session_id,timestamp", "{u},{n},{t}", "'session_id' .* is the item"),
        ("product_id,category_id", "{i},{v}", "'category_id' .* is the user"),
        ("user_id,shop_id,a,b,c", "{u},{i},1,{v},0", "is the item"),
        ("user,item,quantity,weight", "{u},{i},{v},0.5", "'quantity' .* 'weight' .* is the value"),
        ("user,item,event,value", "{u},{i},remove_from_cart,{v}", "would be a like.* value=False"),
        ("userId,10,20", "{n},{v},1", "wide form"),
        ("user,item,activity", "{u},{i},view\n{u},{i},cart\n{u},{i},zoom", "no weight is known .* 'zoom'"),
        ("", "{{'user': {u}, 'item': {i}}}", "not JSON lines"),
        ("1:", "{u},{v},2021-09-16", "line 1: .* Netflix"),
    ],
)
def test_roles_without_evidence_are_asked_for(read, header, row, message):
    with pytest.raises(ValueError, match=message):
        read(log(header, row))


def test_an_unnamed_column_of_text_does_not_number_the_rows(read):
    with pytest.raises(ValueError, match=r"0 \('u0'\), 'apple' .* is the user"):
        read(log(",apple,pear", "u{n},{v},1"), header=True)


def test_a_date_outside_epoch_times_is_answered_with_dates(read):
    with pytest.raises(ValueError, match="from 2020-09-13 12:26:40 to 2020-09-13 12:26:51"):
        read(log("user,item,ts", "{u},{i},{t}000")).split(by="time", at="2021-01-01")


def test_a_column_that_was_left_out_as_constant_must_stay_so(read):
    text = "".join(f"{row % 7},2021-03-05,{row},1\n" for row in range(400)) + "1,2021-03-05,1,5\n"
    with pytest.raises(ValueError, match=r"line 401: '5' follows rows that all have '1', in column 3"):
        read(text)


@pytest.mark.parametrize(
    ("yes", "no"), [("True", "False"), ("yes", "no"), ("TRUE", "FALSE"), ("t", "f"), ("Y", "N")]
)
def test_truth_values(read, yes, no):
    assert list(read(f"user,item,clicked\n1,2,{yes}\n1,3,{no}\n")) == [(1, 2, 1), (1, 3, 0)]


def test_a_letter_among_numbers_is_no_truth_value(read):
    with pytest.raises(ValueError, match="line 3: the value 'N'"):
        read("user,item,rating\n1,2,4\n1,3,N\n")


def test_words_under_a_usual_name_are_not_passed_over_in_silence(read):
    with pytest.warns(UserWarning, match="column 'clicked' for values"):
        read("user,item,clicked\n1,2,ja\n1,3,nein\n")


@pytest.mark.parametrize(
    ("names", "cells", "time"),
    [
        ("birth_date", "1980-01-02", None),
        ("signup_date,seen", "2020-01-02,2024-01-02", "seen"),
        ("time,seen", "37,2024-01-02", "seen"),
        ("day,time", "2024-01-02,10:30:00", "day"),
        ("time", "37", "time"),
        ("event_date,event_timestamp", "20210131,1612069510766593", "event_timestamp"),
    ],
)
def test_the_time_is_that_of_the_event(read, names, cells, time):
    assert read(f"user,item,rating,{names}\n1,2,3,{cells}\n").columns.get("time") == time


def test_a_warning_says_when_several_columns_could_be_the_time(read):
    with pytest.warns(UserWarning, match="Read no times.* 'added' .* 'updated' .* time=False"):
        assert "time" not in read("user,item,added,updated\n1,2,2024-01-02,2024-01-03\n").columns


@pytest.mark.parametrize(("orient", "message"), [("columns", "several values"), ("records", "JSON lines")])
def test_a_whole_table_in_one_json_value_is_refused(read, orient, message):
    with pytest.raises(ValueError, match=f"line 1: .*{message}"):
        read(pd.DataFrame(PAIRS, columns=["user", "item"]).to_json(orient=orient))


@pytest.mark.parametrize("row", [" {u} ,\t{i},  {v} ", "  {u}  {i}   {v} \r", "{u} :: {i} :: {v}"])
@pytest.mark.parametrize("indent", ["", "  ", " " * 9])
def test_padding_hides_no_comment(read, row, indent):
    comment = indent + "# " + row.format(u=1, i=2, v=3).strip()
    assert list(read(log("", row))) == list(read(log("", row) + comment + "\n")) == RATED


def test_kinds_of_event_add_up_and_a_removal_is_no_like(read):
    kinds = {
        1: "view cart purchase",
        2: "view cart remove_from_cart",
        3: "remove_from_cart",
        4: "Add-To-Cart",
    }
    text = "user,item,event_type,price\n" + "".join(
        f"7,{item},{kind},9.5\n" for item in kinds for kind in kinds[item].split()
    )
    assert list(read(text)) == [(7, 1, 9), (7, 2, 1), (7, 3, 0), (7, 4, 3)]
    assert read(text, event_weights={"purchase": 10})[0] == (7, 1, 14)
    assert read(text, event=False, value=False)[0] == (7, 1, 3)
    with pytest.raises(
        ValueError, match=r"line 10: .* 'zoom', in the column 'event_type'.* event_weights=\{'zoom'"
    ):
        read(text + "7,5,zoom,1\n")
    assert list(read("user,item,behavior\n1,2,4\n", event_weights={4: 2.5})) == [(1, 2, 2.5)]
    with pytest.raises(ValueError, match="No column of kinds of event"):
        read("user,item\n1,2\n", event_weights={"view": 1})


def test_a_count_multiplies_its_kind_and_a_rating_overrides_it(read):
    text = "user,item,event,quantity\n1,2,view,\n1,2,purchase,3\n1,2,return,-1\n"
    assert list(read(text)) == [(1, 2, 1 + 15 - 5)]
    assert list(read("user,item,event,rating\n1,2,rate,4\n")) == [(1, 2, 4)]


def test_counts_add_up_and_ratings_keep_the_latest(read):
    assert list(read("user,item,quantity\n1,2,10\n1,2,5\n1,2,-1\n1,3,2\n1,3,-4\n")) == [(1, 2, 14), (1, 3, 0)]
    with pytest.warns(UserWarning, match="duplicate"):
        assert list(read("user,item,rating,date\n1,2,1,2024-01-01\n1,2,5,2020-01-01\n")) == [(1, 2, 1)]


@pytest.mark.parametrize("guest", ["", "NA", "NULL", r"\N", "undefined", "Guest", "-"])
def test_guests_are_skipped_and_counted(read, tmp_path, guest):
    text = "user,item,rating,date\n" + f"{guest},POST,,\n" * 5 + "1,2,3,2024-01-01\n"
    with pytest.warns(UserWarning, match=r"5 rows with no user.*line 2"):
        assert list(read(text)) == [(1, 2, 3)]
    with pytest.raises(
        ValueError, match=r"line 2: the user id is missing, in the column 'user'.* missing='skip'"
    ):
        read(text, missing="error")
    with pytest.raises(ValueError, match="line 2: the user id is missing"):
        read_pairs(tmp_path / "log.csv")
    with (
        pytest.raises(ValueError, match="line 8: user 1 and item 2"),
        pytest.warns(UserWarning, match="5 rows"),
    ):
        read(text + "1,2,3,2024-01-01\n", duplicates="error")


def test_integers_that_pandas_saved_as_floats_because_of_guests(read):
    frame = pd.DataFrame({"user": [17850, None, 9], "item": 1})
    with pytest.warns(UserWarning, match="1 row with no user"):
        assert list(read(frame.to_csv(index=False))) == [(17850, 1, 1), (9, 1, 1)]
    assert read(frame.dropna().to_csv(index=False), id_type=int).user_ids.tolist() == [9, 17850]


def test_among_text_ids_na_is_a_name(read):
    assert read("user,item\nNA,1\nann,1\n").user_ids.tolist() == ["NA", "ann"]


@pytest.mark.parametrize(
    "convert",
    [
        lambda frame: frame,
        lambda frame: frame.astype({"customer": "category", "sku": object}),
        pl.from_pandas,
        lambda frame: pa.Table.from_pandas(frame.astype({"customer": "category"})),
    ],
)
def test_a_frame_reads_as_its_file_does(read, convert):
    frame = pd.DataFrame(
        {
            "customer": ["ann", None, "bob", "ann"],
            "sku": ["a", "b", "b", "a"],
            "quantity": [2, 1, 1, 3],
            "date": ["13/01/2024", "14/01/2024", "01/02/2024", "02/02/2024"],
        }
    )
    with pytest.warns(UserWarning, match="1 row with no user"):
        from_file, from_frame = read(frame.to_csv(index=False)), Interactions.from_frame(convert(frame))
    pd.testing.assert_frame_equal(from_frame.to_frame(merged=False), from_file.to_frame(merged=False))
    assert list(from_frame) == [("bob", "b", 1), ("ann", "a", 5)]
    assert from_frame.columns == {"user": "customer", "item": "sku", "value": "quantity", "time": "date"}


def test_y_follows_the_rows_of_a_frame_that_are_kept():
    frame = pd.DataFrame({"user": [1, None, 2, 2], "item": [1, 1, 1, 2]})
    options = {"n_factors": 2, "regularization": 1, "max_iter": 2, "random_state": 0}
    with pytest.warns(UserWarning, match="1 row with no user"):
        skipping = ImplicitALS(**options).fit(frame, [1, 50, 2, 3])
    clean = ImplicitALS(**options).fit(frame.dropna(), [1, 2, 3])
    np.testing.assert_array_equal(skipping.predict([(1, 2), (2, 1)]), clean.predict([(1, 2), (2, 1)]))


def test_verbose_says_what_was_taken(read, capsys):
    read("order,user,item,rating\n5,ann,2,-1\n5,bob,2,8\n", verbose=True)
    said = capsys.readouterr().err
    assert "user 'user' (such as 'ann')" in said
    assert "Left out: 'order'" in said
    assert "1 value is below 0. A ranking model takes them for dislikes" in said


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (
            ["2017-07-14 14:40:00 UTC", "2017-07-14T16:40+02:00", "2017/7/14 14:40:00.000Z"],
            "2017-07-14 14:40",
        ),
        (["2024-01-13 10:00 GMT+0200", "2024-01-13 03:00 -05"], "2024-01-13 08:00"),
        (["07/14/2017 02:40 PM", "7/14/17 2:40:00pm", "July 14th, 2017 at 14:40"], "2017-07-14 14:40"),
        (["07/14/2017 12:05 AM", "Fri Jul 14 00:05:00 +0000 2017"], "2017-07-14 00:05"),
        (
            ["14-Jul-17 14:40", "Fri, 14 Jul 2017 14:40:00 GMT", "14/Jul/2017:14:40:00 +0000"],
            "2017-07-14 14:40",
        ),
        (["01.02.2024", "1.2.24"], "2024-02-01"),
        (["20240229"], "2024-02-29"),
        (["9999-12-31 23:59:59,25"], "9999-12-31 23:59:59.25"),
    ],
)
def test_dates(read, cells, expected):
    data = read("user,item,date\n" + "".join(f'{row},1,"{cell}"\n' for row, cell in enumerate(cells)))
    assert (data.to_frame()["time"].to_numpy() == np.datetime64(expected)).all()


@pytest.mark.parametrize(
    "form", ["%Y-%m-%dT%H:%M:%S.%f", "%d/%m/%Y %H:%M:%S,%f", "%a %B %d %Y %I:%M:%S.%f %p"]
)
def test_random_dates_agree_with_the_standard_library(read, form):
    start, random = datetime.datetime(1600, 1, 1), np.random.default_rng(0)
    dates = [start + datetime.timedelta(days) for days in random.uniform(0, 400_000, 2000)]
    data = read("user,item,date\n" + "".join(f'{row},1,"{date:{form}}"\n' for row, date in enumerate(dates)))
    assert data.to_frame()["time"].to_numpy().tolist() == dates


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1700000000", "1700000001000"], "line 3: the time 1700000001000 is in another unit"),
        (["24-01-13"], "line 2: .* whether the day or the year .* date_order='dmy' or date_order='ymd'"),
        (["2024/02/03", "13/01/2024"], "line 3: the time '13/01/2024' is not a date with the year first"),
        (["13/01/2024", "01/13/2024"], "line 3: .* in the column 'date'.* time=False"),
        *(
            (["2023-01-01", cell], "line 3: the time")
            for cell in ("2023-02-29", "2023-04-31", "2023-01-01 25:00", "2023-01-01 10:00 EST", "", "17")
        ),
    ],
)
def test_a_column_has_one_unambiguous_format(read, cells, message):
    with pytest.raises(ValueError, match=message):
        read("user,item,date\n" + "".join(f"{row},1,{cell}\n" for row, cell in enumerate(cells)))


def test_a_late_row_or_an_option_settles_the_order(read, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 500)
    text = "user,item,date\n" + "".join(f"{row},1,01/02/2024\n" for row in range(400))
    for data in (read(text + "0,2,01/13/2024\n"), read(text, date_order="mdy")):
        assert data.to_frame()["time"][0] == pd.Timestamp("2024-01-02")


def test_online_retail(data_dir):
    path = data_dir / "online-retail" / "online-retail.csv.xz"
    with pytest.warns(UserWarning, match="135,080 rows with no user"):
        data = read_interactions(path)
    frame = pd.read_csv(path, dtype={"StockCode": str}).dropna(subset="CustomerID")
    totals = frame.groupby(["CustomerID", "StockCode"])["Quantity"].sum().clip(lower=0)
    assert sorted(data) == [(user, item, total) for (user, item), total in totals.items()]
