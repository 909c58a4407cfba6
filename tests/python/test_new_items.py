"""AutoRecommender's content signal and its reasons, on a shop whose users each keep to one topic."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal

import parlearn
from parlearn.recommend import AutoRecommender, Interactions

N_TOPICS, N_KNOWN, N_ITEMS, N_USERS = 6, 240, 300, 400
NEW = np.arange(N_KNOWN, N_ITEMS)
USERS = np.arange(60)
TOPICS = {
    "english": ["Tea cup", "garden SPADE", "wool scarf", "desk lamp", "dog lead", "bike bell"],
    "chinese": ["陶瓷茶杯", "花园铁铲", "羊毛围巾", "书桌台灯", "宠物牵绳", "单车铃铛"],
    "japanese": ["ゆのみ", "スコップ", "マフラー", "でんきだい", "くびわ", "ベル"],
    "hindi": ["प्याला", "फावड़ा", "दुपट्टा", "दीपक", "पट्टा", "घंटी"],
}


def make_catalog(language="english"):
    # With no spaces, every title is a word of its own.
    gap = "" if language in ("chinese", "japanese") else " "
    titles = [TOPICS[language][item % N_TOPICS] + gap + chr(0x5000 + item) for item in range(N_ITEMS)]
    return pd.DataFrame({"title": titles}).rename_axis("item")


def make_log():
    rng = np.random.default_rng(0)
    users = np.repeat(np.arange(N_USERS), 10)
    items = N_TOPICS * (N_KNOWN // N_TOPICS * rng.random(len(users)) ** 2).astype(int) + users % N_TOPICS
    return Interactions(users, items, times=rng.random(len(users)))


def share_on_topic(lists, key="user"):
    return (lists["item"] % N_TOPICS == lists[key] % N_TOPICS).mean()


@pytest.fixture(scope="module")
def plain():
    return AutoRecommender(8, random_state=0).fit(make_log())


@pytest.fixture(scope="module")
def model(plain):
    return plain.with_catalog(make_catalog())


@pytest.mark.parametrize("language", TOPICS)
def test_new_items_follow_their_titles_in_any_script(plain, language):
    model = plain.with_catalog(make_catalog(language))
    lists = model.recommend(USERS, 5, among=NEW)
    assert len(lists) == 5 * len(USERS)
    assert share_on_topic(lists) == 1
    similar = model.similar_items(NEW, 5)
    assert len(similar) == 5 * len(NEW)
    assert share_on_topic(similar, "source") == 1
    assert share_on_topic(model.similar_items(USERS, 5, among=NEW), "source") == 1


def test_tags_and_categories_count_as_titles_do(plain):
    topics = [TOPICS["english"][item % N_TOPICS] for item in range(N_ITEMS)]
    for cells in (pd.Categorical(topics), [topic.split() for topic in topics]):
        model = plain.with_catalog(pd.DataFrame({"kind": cells}).rename_axis("item"))
        assert share_on_topic(model.recommend(USERS, 5, among=NEW)) == 1


def test_columns_that_describe_nothing_change_nothing(plain, model):
    rng = np.random.default_rng(0)
    numbers = rng.integers(1, 20, N_ITEMS)
    others = {
        "weight": numbers,
        "cost": [f"EUR {number}.99" for number in numbers],
        "link": [f"https://shop.example/{number}/item" for number in numbers],
        "photo": [f"img/{number}.jpg" for number in numbers],
        "availability": rng.choice(["in stock", "sold out"], N_ITEMS),
        "on_sale": rng.choice(["yes", "no"], N_ITEMS),
        "note": None,
    }
    catalog = make_catalog().assign(**others)
    assert_frame_equal(plain.with_catalog(catalog).recommend(USERS, 50), model.recommend(USERS, 50))
    lists = plain.with_catalog(catalog.drop(columns="title")).recommend(0, N_ITEMS)
    assert set(lists["item"].tail(len(NEW))) == set(NEW)


def test_known_items_keep_their_scores_and_new_ones_take_some_places(plain, model):
    assert_frame_equal(model.recommend(USERS, exclude=NEW), plain.recommend(USERS), check_exact=True)
    assert_frame_equal(model.similar_items(USERS, exclude=NEW), plain.similar_items(USERS), check_exact=True)
    lists = model.recommend(USERS, 40)  # a user has about 32 known items of the topic left
    listed = lists[lists["item"].isin(NEW)]
    assert share_on_topic(listed) == 1
    assert 0.05 < len(listed) / len(lists) < 0.5


def test_a_crowd_of_new_items_does_not_flood_lists(plain):
    crowd = pd.concat([make_catalog()] * 20, ignore_index=True).rename_axis("item")
    assert (plain.with_catalog(crowd).recommend(USERS)["item"] >= N_KNOWN).mean() < 0.2


def test_an_item_has_one_score_under_any_filter_and_lists_are_full(model):
    everything = model.recommend(USERS, N_ITEMS)
    assert_array_equal(model.predict(everything[["user", "item"]]), everything["score"])
    for size in (3, 12, 100):
        among = np.random.default_rng(size).choice(model.item_ids_, size, replace=False)
        lists = model.recommend(USERS, among=among)
        passing = everything[everything["item"].isin(among)].groupby("user").head(10)
        assert_array_equal(lists["user"], passing["user"])
        assert_array_equal(model.predict(lists[["user", "item"]]), lists["score"])
    pairs = everything[everything["item"].isin(NEW)].reset_index(drop=True)
    assert_array_equal(
        model.rerank(pairs[["user", "item"]][::-1]).sort_values(["user", "rank"])["score"], pairs["score"]
    )


def test_a_history_of_new_items_is_not_cold(model):
    lists = model.recommend_for([NEW[1]], n=5)
    assert (lists["item"] % N_TOPICS == NEW[1] % N_TOPICS).mean() > 0.5
    assert NEW[1] not in model.recommend_for([NEW[1]], n=N_ITEMS)["item"].tolist()
    assert model.recommend_for([NEW[1]], n=N_ITEMS, exclude_seen=False)["item"].tolist().count(NEW[1]) == 1


def test_new_items_survive_saving_and_any_number_of_threads(model, tmp_path):
    model.save(tmp_path / "model")
    loaded = parlearn.load(tmp_path / "model")
    alone = AutoRecommender(8, n_jobs=1, random_state=0).fit(make_log(), catalog=make_catalog())
    for other in (loaded, alone):
        assert_frame_equal(other.recommend(USERS, 50), model.recommend(USERS, 50), check_exact=True)
        assert_frame_equal(other.similar_items(NEW), model.similar_items(NEW), check_exact=True)
    model.save(tmp_path / "model", events=False)
    served = parlearn.load(tmp_path / "model")
    for other in (served, served.with_catalog(make_catalog("chinese"))):
        assert share_on_topic(other.recommend(USERS, 5, among=NEW, exclude_seen=False)) > 0.9
        assert (other.recommend_for([1, 7], n=5, among=NEW)["item"] % N_TOPICS == 1).all()


def test_a_withdrawn_item_comes_last(model):
    lists = model.with_catalog(make_catalog().drop(NEW[0])).recommend(0, N_ITEMS, explain=True)
    assert lists["item"].iloc[-1] == NEW[0]
    assert pd.isna(lists["reason"].iloc[-1])


@pytest.mark.parametrize("size", [12, 800, 6000], ids=["folded in", "signals refitted", "trained afresh"])
def test_updates_keep_the_items_that_are_still_new(size):
    model = AutoRecommender(8, random_state=0).fit(make_log(), catalog=make_catalog())
    users = N_USERS + np.arange(size) // 4
    items = N_TOPICS * np.random.default_rng(0).integers(40, size=size) + users % N_TOPICS
    items[:2] = NEW[users[0] % N_TOPICS], 1000
    model.partial_fit(Interactions(users, items, times=np.ones(size)))
    lists = model.recommend(USERS, 5, among=np.setdiff1d(NEW, items), explain=True)
    assert share_on_topic(lists) == 1
    assert set(lists["reason"]) == {"content"}
    assert model.recommend(0, among=items[:1], explain=True)["reason"].item() != "content"
    assert len(model.similar_items([1000, NEW[-1]], 5)) == 10


def test_a_new_item_is_explained_by_the_like_that_it_resembles(model):
    history = [0, 1, 2]
    lists = model.recommend_for(history, n=12, among=NEW, explain=True)
    assert set(lists["reason"]) == {"content"}
    assert (lists["because"] == lists["item"] % N_TOPICS).mean() > 0.8
    for row in lists.dropna().itertuples():
        rest = [item for item in history if item != row.because]
        assert model.recommend_for(rest, among=[row.item])["score"].item() < row.score


def test_reasons_tell_repeats_and_sequels_apart(model):
    lists = model.recommend_for([0, 6, 12], n=30, exclude_seen=False, explain=True)
    assert set(lists["item"][lists["reason"] == "again"]) == {0, 6, 12}
    starts = np.random.default_rng(0).integers(100, size=600)
    walks = Interactions(
        np.repeat(np.arange(600), 6), (starts[:, None] + np.arange(6)).ravel() % 100, ordered=True
    )
    first = AutoRecommender(8, random_state=0).fit(walks).recommend_for([20, 21, 22], n=1, explain=True)
    assert first[["item", "reason", "because"]].values.tolist() == [[23, "next", 22]]
