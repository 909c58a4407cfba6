"""Catalogues, filters, limits, explanations and batches of every recommender, against pandas and NumPy."""

import pickle
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from shop_log import shop_log

import parlearn
from parlearn import recommend
from parlearn.ranking import BilinearRanker
from parlearn.recommend import (
    EASE,
    AutoRecommender,
    ImplicitALS,
    Interactions,
    ItemKNN,
    MatrixFactorization,
    Popularity,
    evaluate,
)

KINDS = [kind for kind in map(recommend.__dict__.get, recommend.__all__) if hasattr(kind, "recommend")]
LOG = shop_log()
NEW = [900, 901, 902]
USERS = [*np.unique(LOG["user"])[:6], 10**6]


def make_catalog():
    rng = np.random.default_rng(1)
    ids = rng.permutation([*np.unique(LOG["item"])[3:], *NEW])
    size = len(ids)
    columns = {
        "title": [f"Item {item} é" for item in ids],
        "brand": rng.choice(["acme", "bolt", "core", "dyn"], size, p=[0.85, 0.05, 0.05, 0.05]),
        "genres": ["|".join(rng.choice(list("abcdef"), 2, replace=False)) for _ in ids],
        "sizes": [rng.choice(5, rng.integers(3), replace=False).tolist() for _ in ids],
        "price": np.where(rng.random(size) < 0.1, np.nan, rng.integers(1, 30, size)),
        "in_stock": rng.random(size) < 0.6,
        "launched": pd.to_datetime("2020-01-01") + pd.to_timedelta(rng.integers(0, 99, size), "D"),
    }
    return pd.DataFrame(columns, index=pd.Index(ids, name="item")).astype({"launched": "datetime64[us]"})


CATALOG = make_catalog()
GOLDEN = Path(__file__).parents[1] / "golden" / "v2" / "catalog"
GOLDEN_CATALOG = pd.DataFrame(
    {
        "title": ["Tasse à café", None],
        "tags": [["a", "b"], ["b"]],
        "stock": pd.array([3, None], "Int64"),
        "on_sale": [True, False],
        "price": [4.5, None],
        "launched": pd.to_datetime(["2020-01-02 03:04:05.678", None]).as_unit("us"),
    },
    pd.Index(["mug", "new"], name="item"),
)


def fit(kind, **options):
    log = LOG
    if kind is BilinearRanker:
        features = np.random.default_rng(0).normal(size=(150, 6))
        return kind(regularization=0.1, random_state=0).fit(log, item_features=features, **options)
    if kind._predicts_ratings:
        log = Interactions(log["user"], log["item"], 1 + log["item"] % 5, log["time"], duplicates="last")
    estimator = kind()
    small = {"n_factors": 8, "random_state": 0}
    estimator.set_params(**{name: small[name] for name in small.keys() & estimator.get_params().keys()})
    return estimator.fit(log, **options)


@pytest.fixture(scope="module", params=[*KINDS, BilinearRanker], ids=lambda kind: kind.__name__)
def model(request):
    return fit(request.param, catalog=CATALOG)


@pytest.fixture(scope="module")
def als():
    return fit(ImplicitALS, catalog=CATALOG)


def values_of(item, column):
    cell = CATALOG[column].get(item)
    if isinstance(cell, str | list):
        return cell.split("|") if isinstance(cell, str) else cell
    return [] if pd.isna(cell) else [cell]


def pick(full, key, passing=None, max_per=None, n=10):
    """Walk down each whole list, taking what the filter and the limits allow."""
    kept = []
    for _, rows in full.groupby(key, sort=False):
        counts, own = Counter(), []
        for row, item in rows["item"].items():
            groups = [(column, value) for column in max_per or {} for value in values_of(item, column)]
            if (passing is None or item in passing) and all(counts[g] < max_per[g[0]] for g in groups):
                counts.update(groups)
                own.append(row)
        kept += own[:n]
    lists = full.loc[kept].reset_index(drop=True)
    return lists.assign(rank=lists.groupby(key).cumcount() + 1)


def assert_as_picked(model, lists, full, key, **how):
    expected = pick(full, key, **how)
    if isinstance(model, AutoRecommender) and key == "user":  # whose candidates depend on n
        assert_array_equal(lists["item"], pick(lists, key, **how)["item"])
        scores = lists.merge(full, on=[key, "item"])
        assert len(scores) == len(lists)
        assert_array_equal(scores["score_x"], scores["score_y"])
        if len(how.get("max_per") or {}) < 2 and "genres" not in (how.get("max_per") or {}):
            assert_array_equal(lists[key], expected[key])
    else:
        assert_frame_equal(lists, expected, check_exact=True)


FILTERS = [
    ({"in_stock": True}, CATALOG["in_stock"]),
    ({"brand": ["bolt", "core"]}, CATALOG["brand"].isin(["bolt", "core"])),
    (
        {"genres": "a", "price": slice(5, 20)},
        CATALOG["genres"].str.contains("a") & CATALOG["price"].between(5, 20),
    ),
    ({"sizes": {1, 4}}, CATALOG["sizes"].map(lambda sizes: 1 in sizes or 4 in sizes)),
    ({"launched": slice("2020-03-01", None)}, CATALOG["launched"] >= "2020-03-01"),
    ({"genres": CATALOG["genres"].iloc[0]}, CATALOG["genres"] == CATALOG["genres"].iloc[0]),
    ({"brand": "nobody's"}, CATALOG["brand"] == "nobody's"),
]


@pytest.mark.parametrize(("where", "passes"), FILTERS)
def test_a_filter_leaves_the_best_items_that_pass_with_their_scores(model, where, passes):
    lists = model.recommend(USERS, where=where)
    assert_as_picked(model, lists, model.recommend(USERS, 999), "user", passing=set(CATALOG.index[passes]))
    prepared = model.item_filter(where=where)
    assert len(prepared) == passes.sum()
    assert_frame_equal(model.recommend(USERS, among=prepared), lists, check_exact=True)


@pytest.mark.parametrize("max_per", [{"brand": 1}, {"brand": 3}, {"genres": 2}, {"in_stock": 4, "sizes": 1}])
@pytest.mark.parametrize("n", [2, 10])
def test_limits_take_the_best_item_that_they_allow(model, max_per, n):
    passing = set(CATALOG.index[CATALOG["price"] >= 3]) - {10, NEW[0]}
    options = {"where": {"price": slice(3, None)}, "exclude": [10, NEW[0]], "max_per": max_per}
    lists = model.set_params(n_jobs=3).recommend(USERS, n, **options)
    assert_as_picked(model, lists, model.recommend(USERS, 999), "user", passing=passing, max_per=max_per, n=n)
    alone = [model.set_params(n_jobs=1).recommend(user, n, **options) for user in USERS]
    assert_frame_equal(pd.concat(alone, ignore_index=True), lists, check_exact=True)


def test_histories_take_filters_and_never_get_their_own_new_items(model):
    histories = [[3, 9, NEW[0]], [], [60, 7]]
    full = model.recommend_for_each(histories, 999)
    assert full.groupby("user").size().tolist() == [len(model.item_ids_) - len(each) for each in histories]
    lists = model.recommend_for_each(histories, where={"in_stock": True}, max_per={"brand": 3})
    passing = set(CATALOG.index[CATALOG["in_stock"]])
    assert_as_picked(model, lists, full, "user", passing=passing, max_per={"brand": 3})
    events = Interactions([0, 0, 0], histories[0], ordered=True)
    assert set(model.recommend_for_each(events, among=NEW)["item"]) == set(NEW[1:])
    assert set(model.recommend_for(histories[0], among=NEW, exclude_seen=False)["item"]) == set(NEW)


def test_show_joins_the_catalogue(model):
    lists = model.recommend(USERS, 999, show=CATALOG.columns)
    expected = model.recommend(USERS, 999).join(CATALOG, on="item")
    assert lists["title"].isna().any()
    assert_frame_equal(lists.astype(object).fillna(-1), expected.astype(object).fillna(-1))


def test_files_pickles_and_copies_keep_the_catalogue(model, tmp_path):
    options = {"where": {"genres": "b"}, "max_per": {"brand": 4}, "show": "title", "n": 99}
    model.save(tmp_path / "model")
    for other in (parlearn.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert_frame_equal(other.catalog_, CATALOG)
        assert_array_equal(other.item_ids_, model.item_ids_)
        assert_frame_equal(other.recommend(USERS, **options), model.recommend(USERS, **options))
    model.save(tmp_path / "model", events=False)
    assert_frame_equal(parlearn.load(tmp_path / "model").catalog_, CATALOG)


def test_a_new_catalogue_replaces_the_old_in_a_copy(model):
    in_stock = model.item_filter(where={"in_stock": True})
    before = model.recommend(USERS, among=in_stock)
    today = pd.concat([CATALOG.assign(in_stock=~CATALOG["in_stock"]), CATALOG.iloc[:1].set_axis([999])])
    copy = model.with_catalog(today)
    assert set(copy.item_ids_) == {*model.item_ids_, 999}
    assert_frame_equal(copy.recommend(USERS, among=in_stock), copy.recommend(USERS, where={"in_stock": True}))
    assert today.loc[copy.recommend(USERS, among=in_stock)["item"], "in_stock"].all()
    assert_frame_equal(model.recommend(USERS, among=pickle.loads(pickle.dumps(in_stock))), before)
    if hasattr(copy, "item_factors_"):
        assert len(copy.item_factors_) == len(copy.item_ids_)


@pytest.mark.parametrize("kind", [ImplicitALS, MatrixFactorization, ItemKNN, Popularity])
def test_new_items_come_last_until_they_have_events(kind):
    plain = fit(kind)
    model = plain.with_catalog(CATALOG)
    assert plain.catalog_ is None
    lists = model.recommend(USERS, 999)
    assert set(lists.groupby("user").tail(3)["item"]) == set(NEW)
    assert_frame_equal(lists[~lists["item"].isin(NEW)].reset_index(drop=True), plain.recommend(USERS, 999))
    pairs = [[USERS[0], NEW[0]], [USERS[0], 5]]
    assert_array_equal(model.predict(pairs), plain.predict(pairs))
    later = Interactions(USERS[:3], [NEW[2]] * 3, [5] * 3, [LOG["time"].max()] * 3)
    assert repr(evaluate(model, later)) == repr(evaluate(plain, later))
    model.partial_fit(later)
    plain.partial_fit(later)
    assert_frame_equal(model.catalog_, CATALOG)
    title = CATALOG.loc[NEW[2], "title"]
    assert_frame_equal(
        model.recommend(USERS, where={"title": title}), plain.recommend(USERS, among=[NEW[2]]), rtol=1e-5
    )


def test_a_ranker_scores_a_new_item_once_it_has_features():
    model = fit(BilinearRanker, catalog=CATALOG)
    with pytest.raises(ValueError, match="features"):
        model.predict([[USERS[0], NEW[1]]])
    best = model.recommend(USERS[0], 1, exclude_seen=False)["item"].item()
    features = np.random.default_rng(0).normal(size=(150, 6))[[best]]
    extended = model.with_features(item_features=([NEW[1]], features))
    lists = extended.recommend(USERS[0], 2, exclude_seen=False, show="title")
    assert lists["item"].tolist() == [best, NEW[1]]
    assert lists["title"].iloc[1] == CATALOG.loc[NEW[1], "title"]


def test_filters_combine(als):
    cheap = als.item_filter(among=range(100), exclude=[20, 21], where={"price": slice(None, 15)})
    passing = set(CATALOG.query("price <= 15 and in_stock and item < 100").index) - {20, 21, 30}
    for among, where in ((cheap, {"in_stock": 1}), (als.item_filter(cheap, where={"in_stock": True}), {})):
        lists = als.recommend(USERS, among=among, exclude=[30], where=where)
        assert_frame_equal(lists, pick(als.recommend(USERS, 999), "user", passing))
    unpriced = als.recommend(USERS[-1], 999, where={"price": None})["item"]
    assert set(unpriced) == set(als.item_ids_) - set(CATALOG["price"].dropna().index)


def test_threads_share_filters(als):
    def serve(limit):
        return als.recommend(USERS, where={"price": slice(limit % 40, None)}, max_per={"brand": 5})

    with ThreadPoolExecutor(4) as pool:
        for limit, lists in enumerate(pool.map(serve, range(80))):
            assert_frame_equal(lists, serve(limit))


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"where": {"colour": "red"}}, ValueError, "where names 'colour', but the catalogue has 'title'"),
        ({"max_per": {"colour": 1}}, ValueError, "max_per names 'colour'"),
        ({"show": ["colour"]}, ValueError, "show names 'colour'"),
        ({"where": {"in_stock": "yes"}}, TypeError, "'in_stock' holds truth values"),
        ({"where": {"in_stock": 2}}, TypeError, "holds truth values"),
        ({"where": {"price": "5"}}, TypeError, "'price' holds numbers"),
        ({"where": {"price": True}}, TypeError, "'price' holds numbers"),
        ({"where": {"brand": ["acme", 3]}}, TypeError, "asks for 3, but .* holds text"),
        ({"where": {"brand": slice("a", "b")}}, TypeError, "A slice is for numbers"),
        ({"where": {"price": slice(np.nan, 5)}}, TypeError, "For an open end"),
        ({"where": {"price": {"min": 5}}}, TypeError, "holds numbers"),
        ({"where": {"launched": "soon"}}, TypeError, "holds dates"),
        ({"where": "in_stock"}, TypeError, "where must be a mapping"),
        ({"max_per": 2}, TypeError, "max_per must be a mapping"),
        ({"max_per": {"brand": 0}}, ValueError, "at least 1"),
    ],
)
def test_bad_options_are_named(als, options, error, message):
    with pytest.raises(error, match=message):
        als.recommend(USERS, **options)


@pytest.mark.parametrize("options", [{"where": {"a": 1}}, {"max_per": {"a": 1}}, {"show": "a"}])
def test_options_ask_for_a_catalogue(options):
    with pytest.raises(ValueError, match=r"needs a catalogue.*with_catalog"):
        fit(Popularity).recommend(USERS, **options)


def test_frames_are_matched_with_the_models_ids():
    texts = Popularity().fit([["u", "7"], ["u", "A1"], ["v", "7"]])
    frame = pd.DataFrame({"product_id": [7, 8], "score": [1, 2], "mixed": ["a", 5], "huge": [2**60, 1]})
    lists = texts.with_catalog(frame).recommend("w", show=["score", "mixed", "huge"], explain=True)
    assert lists["item"].tolist() == ["7", "A1", "8"]
    assert lists["catalog_score"].tolist() == [1, pd.NA, 2]
    assert lists["mixed"].dropna().tolist() == ["a", "5"]
    assert lists["huge"][0] == str(2**60)
    assert lists["reason"].fillna("").tolist() == ["trending", "trending", ""]
    numbers = Popularity().fit([[1, 7]])
    with pytest.warns(UserWarning, match="Left out 1 rows .* such as 'A1'"):
        assert numbers.with_catalog(pd.DataFrame(index=["7", "A1"])).item_ids_.tolist() == [7]
    with pytest.warns(UserWarning, match="Kept the last row"):
        assert numbers.with_catalog(pd.DataFrame({"a": [1, 2]}, index=[7, 7])).catalog_["a"].tolist() == [2]
    with pytest.raises(ValueError, match="none of the model's items"):
        numbers.with_catalog(pd.DataFrame({"a": [1, 2]}))
    films, table = Popularity().fit([[1, 1], [1, 2]]), pd.DataFrame({"ref": [1, 2, 3], "title": list("abc")})
    with pytest.raises(ValueError, match=r"set_index\('ref'\)"):
        films.with_catalog(table)
    assert films.with_catalog(table.rename_axis("item")).recommend(9, 1, show="title")["title"].item() == "b"
    with pytest.raises(TypeError, match="read_catalog"):
        Popularity().fit([[1, 7]], catalog="items.csv")


@pytest.mark.parametrize("length", [1, 6, 70])
def test_removing_the_because_item_lowers_the_score(model, length):
    history = np.random.default_rng(length).choice(np.unique(LOG["item"]), length, replace=False).tolist()
    lists = model.recommend_for(history, n=4, explain=True)
    assert_frame_equal(lists.drop(columns=["reason", "because"]), model.recommend_for(history, n=4))
    if isinstance(model, Popularity):
        assert (lists["reason"] == "trending").all()
        assert lists["because"].isna().all()
        return
    reasons = {"similar", "trending"} if isinstance(model, EASE | ItemKNN) else {"taste"}
    if isinstance(model, AutoRecommender):
        reasons |= {"similar", "next", "trending", "content"}
    assert set(lists["reason"]) <= reasons
    assert lists["because"].notna().sum() >= 3
    if length == 1:
        assert set(lists["because"].dropna()) == set(history)
        return
    rests = [[other for other in history if other != item] for item in history]
    without = model.recommend_for_each(rests, among=lists["item"]).pivot_table("score", "user", "item")
    for row in lists.dropna().itertuples():
        drops = row.score - without[row.item].set_axis(history)
        assert drops[row.because] > 0
        if length < 10 and not isinstance(model, EASE | ItemKNN):
            assert drops[row.because] == pytest.approx(drops.max(), abs=1e-5)


@pytest.mark.parametrize("kind", [ItemKNN, EASE])
def test_a_cause_holds_although_its_removal_makes_earlier_items_younger(kind):
    ordered = Interactions(LOG["user"], LOG["item"], ordered=True)
    model = kind(half_life=1, random_state=0).fit(ordered)
    histories = np.random.default_rng(0).choice(model.item_ids_, (100, 6)).tolist()
    lists = model.recommend_for_each(histories, 5, explain=True).dropna()
    assert len(lists) > 400
    for row in lists.itertuples():
        rest = [item for item in histories[row.user] if item != row.because]
        assert model.recommend_for(rest, among=[row.item])["score"].item() < row.score


@pytest.mark.parametrize("name", ["lists.csv", "lists.parquet"])
def test_written_lists_hold_every_column(als, tmp_path, name):
    options = {"show": ["sizes", "price", "in_stock", "launched"], "explain": True, "n": 999}
    als.write_recommendations(tmp_path / name, USERS, **options)
    lists = als.recommend(USERS, **options)
    if name.endswith("csv"):
        written = pd.read_csv(tmp_path / name, keep_default_na=False, na_values="", dtype={"sizes": str})
        sizes = written["sizes"].fillna("").map(lambda cell: [int(part) for part in cell.split("|") if part])
    else:
        written = pd.read_parquet(tmp_path / name)
        sizes = written["sizes"].map(lambda cell: [] if cell is None else list(cell))
    assert sizes.tolist() == [cell or [] for cell in lists["sizes"]]
    for column in ("item", "price", "because"):
        assert_array_equal(written[column].astype(float), lists[column].astype(float))


def test_a_file_of_version_2_opens_with_its_catalogue():
    model = parlearn.load(GOLDEN / "python.model")
    assert_frame_equal(model.catalog_, GOLDEN_CATALOG)
    assert model.recommend("cy", where={"tags": "b"})["item"].tolist() == ["mug", "new"]


@pytest.mark.parametrize(
    "name", ["catalog.types", "catalog.1.offsets", "catalog.2.numbers", "catalog.3.numbers"]
)
def test_a_damaged_catalogue_is_refused(model_parts, tmp_path, name):
    parts = model_parts(GOLDEN / "python.model")
    parts.tensors[name][0] = 9.5
    with pytest.raises(parlearn.ModelFileError, match="is damaged: the catalogue's column"):
        parlearn.load(parts.write(tmp_path / "model"))


def test_known_users_are_explained_by_their_own_items(model):
    lists = model.recommend(USERS, 3, explain=True)
    assert (lists.query("cold")["reason"] == "trending").all()
    assert lists.query("cold")["because"].isna().all()
    causes = set(lists.dropna()[["user", "because"]].itertuples(index=False, name=None))
    assert causes <= set(zip(LOG["user"], LOG["item"], strict=True))
    assert causes or isinstance(model, Popularity)


def test_similar_items_come_in_batches_under_filters(model):
    if isinstance(model, Popularity):
        with pytest.raises(ValueError, match="no measure"):
            model.similar_items()
        return
    sources = [5, 60, 7]
    full = model.similar_items(sources, 999)
    for source in sources:
        own = full[full["source"] == source].drop(columns="source").reset_index(drop=True)
        assert_frame_equal(model.similar_items(source, 999), own, check_exact=True)
    lists = model.similar_items(sources, where={"in_stock": True}, exclude=[8], max_per={"brand": 2})
    passing = set(CATALOG.index[CATALOG["in_stock"]]) - {8}
    assert_as_picked(model, lists, full, "source", passing=passing, max_per={"brand": 2})
    everything = model.similar_items(n=3)
    assert set(everything["source"]) >= set(model.item_ids_) - set(NEW)
    assert (everything["source"] != everything["item"]).all()
    with pytest.raises(ValueError, match="The item 5000 is unknown"):
        model.similar_items([5, 5000])


@pytest.mark.parametrize("step", [1, 3])
def test_similar_items_are_exact_where_directions_crowd_together(model_parts, tmp_path, step):
    ImplicitALS(16, regularization=1.0, max_iter=1).fit(sp.eye_array(1203)).save(tmp_path / "model")
    parts, rng = model_parts(tmp_path / "model"), np.random.default_rng(0)
    sizes = rng.choice([-1, 0, 1, 5], (1203, 1), p=[0.05, 0.05, 0.6, 0.3])
    sizes[-1] = 0
    parts.tensors["items.factors"][:] = sizes * (1 + 0.05 * rng.normal(size=(1203, 16)))
    model = parlearn.load(parts.write(tmp_path / "crowded"))
    norms = np.linalg.norm(model.item_factors_.astype(float), axis=1, keepdims=True)
    rows = model.item_factors_ / np.where(norms > 0, norms, 1)
    cosines = rows @ rows.T - 9 * np.eye(len(rows))
    allowed = np.arange(0, len(rows), step)
    lists = model.similar_items(n=5, among=allowed, exclude=[0])
    assert_allclose(lists["score"], -np.sort(-cosines[:, allowed[1:]], axis=1)[:, :5].ravel(), atol=2e-6)
    assert_allclose(lists["score"], cosines[lists["source"], lists["item"]], atol=2e-6)
    assert_array_equal(lists["item"][-5:], allowed[1:6])
    few = model.similar_items(range(20), 5, among=allowed, exclude=[0])
    assert_frame_equal(few, lists[:100], check_exact=True)


def test_similar_users_have_the_largest_cosines(model):
    if not hasattr(model, "user_factors_"):
        with pytest.raises(ValueError, match="no measure of how alike users"):
            model.similar_users()
        return
    norms = np.linalg.norm(model.user_factors_.astype(float), axis=1, keepdims=True)
    rows = model.user_factors_ / np.where(norms > 0, norms, 1)
    cosines = pd.DataFrame(rows @ rows.T - 9 * np.eye(len(rows)), model.user_ids_, model.user_ids_)
    lists = model.similar_users(n=3)
    assert_allclose(lists["score"], -np.sort(-cosines, axis=1)[:, :3].ravel(), atol=1e-5)
    assert_allclose(
        lists["score"], cosines.stack()[zip(lists["source"], lists["user"], strict=True)], atol=1e-5
    )
    assert list(model.similar_users(USERS[0])) == ["user", "score", "rank"]


def test_rerank_orders_each_users_own_candidates(model):
    rng = np.random.default_rng(2)
    pairs = pd.DataFrame({"user": rng.choice(USERS, 60), "item": rng.choice([*range(40), 5000, 5001], 60)})
    pairs = pd.concat([pd.DataFrame({"user": [USERS[1]], "item": [5000]}), pairs])
    lists = model.rerank(pairs, show="title")
    assert lists["user"].unique().tolist() == pairs["user"].unique().tolist()
    for user, given in pairs.drop_duplicates().groupby("user")["item"]:
        own, known = lists[lists["user"] == user], given[given.isin(model.item_ids_)]
        expected = model.recommend(user, 999, among=known, exclude_seen=False)
        assert_allclose(own["score"][: len(known)], expected["score"], rtol=1e-4, atol=1e-5)
        scores = expected.set_index("item")["score"]
        assert_allclose(scores[own["item"][: len(known)]], expected["score"], rtol=1e-4, atol=1e-5)
        assert own["item"][len(known) :].tolist() == given[~given.isin(known)].tolist()
        assert own["rank"].tolist() == list(range(1, len(given) + 1))
        assert set(own["cold"]) == set(expected["cold"])
    assert_frame_equal(model.rerank(pairs, 2, show="title"), lists.query("rank <= 2").reset_index(drop=True))
    assert model.rerank(pairs[:0]).empty


def test_popularity_orders_ratings_under_filters_but_not_among_own_candidates():
    rng = np.random.default_rng(0)
    items = rng.zipf(1.3, 8000) % 100
    ratings = Interactions(rng.integers(0, 300, 8000), items, rng.integers(1, 6, 8000), duplicates="last")
    model = MatrixFactorization(4, random_state=0).fit(ratings, catalog=pd.DataFrame({"a": [1] * 100}))
    lists = model.recommend(0, 100, exclude_seen=False)
    assert not lists["score"].is_monotonic_decreasing
    for options in ({"where": {"a": 1}}, {"among": model.item_filter(range(100))}):
        assert_frame_equal(model.recommend(0, 100, exclude_seen=False, **options), lists)
    by_rating = lists.sort_values("score", ascending=False)["item"]
    assert_array_equal(model.recommend(0, 100, exclude_seen=False, among=range(100))["item"], by_rating)
    assert_array_equal(model.rerank(lists[["user", "item"]])["item"], by_rating)
