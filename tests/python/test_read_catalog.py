"""Reading catalogues."""

import gzip

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from parlearn.recommend import Popularity, read_catalog

SHOP = """title,sku,price,stock,on_sale,zip,launched,tags
"Mug, red",85123A,4.5,3,true,01234,2020-01-02,kitchen|gift
NA,71053,NA,,FALSE,98765,2021-03-04,
"""


@pytest.fixture
def read(tmp_path):
    def read(content, name="items.csv", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_catalog(tmp_path / name, **options)

    return read


def test_columns_get_their_types(read):
    columns = {
        "title": ["Mug, red", "NA"],
        "price": [4.5, None],
        "stock": pd.array([3, None], "Int64"),
        "on_sale": [True, False],
        "zip": ["01234", "98765"],
        "launched": pd.to_datetime(["2020-01-02", "2021-03-04"]).as_unit("us"),
        "tags": ["kitchen|gift", None],
    }
    assert_frame_equal(read(SHOP), pd.DataFrame(columns, pd.Index(["85123A", "71053"], name="sku")))


def test_every_format_gives_the_same(read, tmp_path):
    expected = read(SHOP)
    assert_frame_equal(read(gzip.compress(SHOP.encode()), "items.csv.gz"), expected)
    assert_frame_equal(read(expected.to_parquet(), "items.parquet"), expected)
    assert_frame_equal(
        read(expected.to_csv(sep=";", decimal=",").encode("utf-16"), encoding="utf-16"), expected
    )
    (tmp_path / "parts").mkdir()
    for row in range(2):
        expected.iloc[[row]].to_csv(tmp_path / "parts" / f"{row}.csv")
    assert_frame_equal(read_catalog(tmp_path / "parts"), expected)
    model = Popularity().fit([["ann", "71053"]], catalog=expected)
    assert_frame_equal(model.catalog_, expected.rename_axis("item"))


def test_lists_are_cells_with_several_values(read):
    lines = '{"id": 1, "tags": ["a", "b"], "new": true}\n{"id": 2, "tags": [], "new": false}\n'
    lists = pd.DataFrame({"id": [1, 2], "tags": [["a", "b"], []], "new": [True, False]})
    for catalog in (read(lines, "items.jsonl"), read(lists.to_parquet(), "items.parquet")):
        model = Popularity().fit([[1, 1], [1, 2]], catalog=catalog)
        assert model.recommend(9, where={"tags": "b", "new": True})["item"].tolist() == [1]


@pytest.mark.parametrize(
    ("content", "ids", "columns"),
    [
        (
            "movieId,title,genres\n1,Toy Story (1995),Adventure|Comedy|Kids|Fun\n2,Heat,Crime|Action\n",
            [1, 2],
            ["title", "genres"],
        ),
        ("1::Toy Story (1995)::Animation|Comedy\n2::Heat (1995)::Action|Crime\n", [1, 2], ["1", "2"]),
        ("1|Toy Story, The|01-Jan-1995||0|1\n2|Heat|01-Jan-1995||1|0\n", [1, 2], ["1", "2", "3", "4", "5"]),
        ("85123A,Heart holder\n71053,Lantern\n22752,Boxes\n", ["85123A", "71053", "22752"], ["1"]),
        ("ref,colour\n007,red\n7,blue\n", ["007", "7"], ["colour"]),
        ("id,product_id\n1,5\n2,6\n", [5, 6], ["id"]),
    ],
)
def test_the_header_and_the_ids_are_found(read, content, ids, columns):
    catalog = read(content)
    assert (catalog.index.tolist(), list(catalog)) == (ids, columns)


def test_columns_can_be_chosen_and_named(read):
    assert read(SHOP, id="zip").index.tolist() == read(SHOP, id=5).index.tolist() == ["01234", "98765"]
    assert read("1,a,b\n2,c,d\n", names=["film", "title"], id_type=str).to_dict() == {
        "title": {"1": "a", "2": "c"},
        "2": {"1": "b", "2": "d"},
    }


def test_another_encoding_is_asked_for(read):
    content = "1|Misérables, Les|0\n2|Heat|1\n".encode("latin-1")
    assert read(content, encoding="latin-1")["1"][1] == "Misérables, Les"
    with pytest.raises(ValueError, match=r"line 1: .* encoding option"):
        read(content)


def test_repeated_and_missing_ids(read):
    assert read("id,a\n1,x\n2,y\n1,x\n")["a"].to_dict() == {2: "y", 1: "x"}
    with pytest.warns(UserWarning, match="1 of the catalogue's 2 ids are on several rows, such as 1"):
        assert read("id,a\n1,x\n2,y\n1,z\n")["a"].to_dict() == {2: "y", 1: "z"}
    with pytest.warns(UserWarning, match="Skipped line 3 .* no item id"):
        assert read("id,a\n1,x\n,y\n2,z\n")["a"].to_dict() == {1: "x", 2: "z"}


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "no rows"),
        ("id,a\n", {}, "no rows"),
        ("id,a\n1,x\n", {"id": "sku"}, "no column 'sku'; the columns are 'id', 'a'"),
        ("id,a,a\n1,x,y\n", {}, "Several columns are named 'a'"),
        ("id,a\n1,x\n2,y\n3,z,w\n", {}, "line 4"),
        ("id,a\n1,x\nb,y\n", {"id_type": int}, "line 3"),
    ],
)
def test_bad_files_are_refused(read, content, options, message):
    with pytest.raises(ValueError, match=message):
        read(content, **options)
