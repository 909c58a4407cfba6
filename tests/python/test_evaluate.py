"""Metrics, against their definitions in plain NumPy."""

import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy
from shop_log import shop_log
from sklearn.metrics import ndcg_score

import parlearn
from parlearn import _core
from parlearn.datasets import make_ratings
from parlearn.recommend import (
    ImplicitALS,
    Interactions,
    MatrixFactorization,
    RoBiRank,
    evaluate,
    ranking_scorer,
)

RANKING = ("precision", "recall", "ndcg", "map", "hit_rate", "mrr")
every_kind = pytest.mark.parametrize("kind", [MatrixFactorization, ImplicitALS, RoBiRank])


def fit(data, kind=MatrixFactorization):
    return kind(8, regularization=0.05, max_iter=10, random_state=0).fit(data)


def ones(*pairs):
    return Interactions(*zip(*pairs, strict=True), [1] * len(pairs))


@pytest.fixture(scope="module")
def split():
    """Users 0 to 4 and items 0 to 2 are only in the test data."""
    data = make_ratings(150, 70, 4000)
    frame = data.to_frame()
    held_out = (np.arange(len(data)) % 5 == 0) | (frame["user"] < 5) | (frame["item"] < 3)
    return data[~held_out.to_numpy()], data[held_out.to_numpy()]


@pytest.fixture(scope="module")
def model(split):
    return fit(split[0])


def sets_of(frame):
    return frame.groupby("user")["item"].agg(set).to_dict()


def reference(train, test, k, list_for, threshold=1e-9, exclude_seen=True):
    """A row for each ranked user. list_for(user, relevant) gives items, best first, seen ones included."""
    seen, rows = sets_of(train.to_frame()), {}
    for user, relevant in sets_of(test.to_frame().query(f"value >= {threshold}")).items():
        masked = seen.get(user, set()) if exclude_seen else set()
        if not (relevant := relevant - masked):
            continue
        top = [item for item in list_for(user, relevant) if item not in masked][:k]
        hits = np.array([item in relevant and item not in top[:at] for at, item in enumerate(top)], float)
        ranks, best = np.arange(1, len(top) + 1), min(k, len(relevant))
        rows[user] = {
            "precision": hits.sum() / k,
            "recall": hits.sum() / len(relevant),
            "ndcg": (hits / np.log2(ranks + 1)).sum() / (1 / np.log2(np.arange(best) + 2)).sum(),
            "map": (hits * hits.cumsum() / ranks).sum() / best,
            "hit_rate": float(hits.any()),
            "mrr": (hits / ranks).max(initial=0),
            "listed": set(top) & set(train.item_ids),
            "is_cold": user not in seen,
        }
    return pd.DataFrame.from_dict(rows, "index")


def by_scores(train, scores_for):
    def list_for(user, relevant):
        scores = dict(zip(train.item_ids, scores_for(user), strict=True))
        return sorted(sorted(scores, key=relevant.__contains__), key=scores.get, reverse=True)

    return list_for


def by_popularity(train):
    counts = train.to_csr().getnnz(axis=0)
    return by_scores(train, lambda user: counts)


def saved_parts(model):
    """The popularity term of a model of ratings, and the trend, are only in its file."""
    return safetensors.numpy.load(_core.recommender_to_bytes(model._fitted.model))


def item_offsets(model):
    return model.item_biases_ + saved_parts(model).get("items.prior", 0)


def by_model(train, model):
    parts, offsets = saved_parts(model), item_offsets(model)

    def scores_for(user):
        if user not in model.user_ids_:
            return parts.get("items.trend", train.to_csr().getnnz(axis=0))
        return offsets + model.item_factors_ @ model.user_factors_[model.user_ids_ == user][0]

    return by_scores(train, scores_for)


def check_figures(result, users, train, baseline=None):
    for group, rows in (
        (result, users),
        (result["known"], users[~users["is_cold"]]),
        (result["cold"], users[users["is_cold"]]),
    ):
        assert group["n_ranked_users"] == len(rows) > 1
        means = group["baselines"][baseline] if baseline else group
        errors = group["baseline_standard_errors"][baseline] if baseline else group["standard_errors"]
        for name in RANKING:
            assert (means[name], errors[name]) == pytest.approx((rows[name].mean(), rows[name].sem())), name
        assert means["coverage"] == len(set().union(*rows["listed"])) / train.n_items


@pytest.fixture(scope="module")
def future():
    return Interactions.from_frame(shop_log()).split(by="time", at="2024-03-25")


@pytest.mark.parametrize("k", [1, 10, 500])
@pytest.mark.parametrize("min_value", [None, 4])
def test_ranking_metrics_match_their_definitions(model, split, k, min_value):
    train, test = split
    result = evaluate(model, test, k, min_value=min_value)
    check_figures(result, reference(train, test, k, by_model(train, model), min_value or 1), train)
    check_figures(
        result, reference(train, test, k, by_popularity(train), min_value or 1), train, "popularity"
    )
    assert result["recent_window"] is None


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("exclude_seen", [True, False])
def test_repeats_count_only_if_seen_items_are_ranked(future, exclude_seen):
    train, test = future
    model = fit(train, ImplicitALS)
    result = evaluate(model, test, exclude_seen=exclude_seen)
    assert result["seen_pairs"] == len(train.to_frame().merge(test.to_frame(), on=["user", "item"])) > 50
    check_figures(
        result, reference(train, test, 10, by_model(train, model), exclude_seen=exclude_seen), train
    )
    assert ranking_scorer("mrr", exclude_seen=exclude_seen)(model, test) == result["mrr"]
    assert evaluate(model.set_params(n_jobs=1), test, exclude_seen=exclude_seen) == result

    pairs, window = train.to_frame(), result["recent_window"]
    assert window["end"] == pairs["time"].max()
    recent, overall = (
        rows["item"].value_counts().reindex(train.item_ids, fill_value=0)
        for rows in (pairs[pairs["time"] >= window["start"]], pairs)
    )
    lists = by_scores(train, lambda user: zip(recent, overall, strict=True))
    check_figures(
        result, reference(train, test, 10, lists, exclude_seen=exclude_seen), train, "recent_popularity"
    )


def test_the_recent_window_follows_the_training_data_alone(future):
    train, test = future
    model = fit(train, ImplicitALS)
    result = evaluate(model, test)
    assert result["recent_window"] == evaluate(model, ones((0, 149), (1, 148)), k=10)["recent_window"]
    assert result["baselines"]["recent_popularity"]["ndcg"] > 3 * result["baselines"]["popularity"]["ndcg"]

    def days_counted(drift):
        model = fit(Interactions.from_frame(shop_log(drift=drift)), ImplicitALS)
        window = evaluate(model, ones((-1, 0)))["recent_window"]
        return (window["end"] - window["start"]).days

    assert days_counted(1) < 10 < days_counted(0)


def test_recent_popularity_counts_only_likes():
    """Item 1 is the latest, but its raters dislike it."""
    items = np.repeat([0, 2, 1], [60, 30, 30])
    train = Interactions(np.arange(120), items, np.where(items == 1, -1, 1), np.arange(120) // 15)
    lists = pd.DataFrame({"user": [500], "item": [0], "rank": [1]})
    recent = evaluate(lists, ones((500, 1)), train=train)["baselines"]["recent_popularity"]
    assert recent["mrr"] == 1 / 3


def test_ndcg_is_scikit_learns(model, split):
    train, test = split
    test = test[np.isin(test.to_frame()["item"], train.item_ids)]
    relevant = {user: items for user, items in sets_of(test.to_frame()).items() if user in train.user_ids}
    rows = np.searchsorted(train.user_ids, list(relevant))
    scores = model.user_factors_[rows] @ model.item_factors_.T + item_offsets(model)
    scores[train.to_csr()[rows].nonzero()] = -1e9
    expected = ndcg_score([np.isin(train.item_ids, list(items)) for items in relevant.values()], scores, k=10)
    assert evaluate(model, test)["known"]["ndcg"] == pytest.approx(expected)


@pytest.mark.parametrize("exclude_seen", [True, False])
@pytest.mark.parametrize("as_id", [int, str])
def test_anybodys_lists_match_the_definitions(exclude_seen, as_id):
    """They have gaps, ties and repeats, seen, new and made-up items, strangers, and users left out."""
    log = shop_log().astype({"user": as_id, "item": as_id})
    train, test = Interactions.from_frame(log).split(by="time", at="2024-03-25")
    random = np.random.default_rng(1)
    columns = {"user": (5, 220), "item": (70, 160), "rank": (0, 40)}
    lists = pd.DataFrame({name: random.integers(*ends, 4000) for name, ends in columns.items()})
    lists = lists.astype({"user": as_id, "item": as_id})

    # Other ties are arbitrary: they go by the order in which the library numbers the items.
    indices = {item: at for at, item in enumerate(dict.fromkeys([*train.item_ids, *test.item_ids]))}

    def list_for(user, relevant):
        own = lists[lists["user"] == user]
        keys = {"hit": own["item"].isin(relevant), "index": own["item"].map(indices).fillna(-1)}
        return own.assign(**keys).sort_values(["rank", *keys])["item"].tolist()

    result = evaluate(lists, test, 7, train=train, exclude_seen=exclude_seen)
    expected = reference(train, test, 7, list_for, exclude_seen=exclude_seen)
    check_figures(result, expected, train)
    assert result["unlisted_users"] == len(set(expected.index) - set(lists["user"])) > 0


def test_a_models_own_lists_score_as_the_model(future):
    train, test = future
    model = fit(train, ImplicitALS)
    lists, expected = model.recommend(test.user_ids), evaluate(model, test)
    for events in train, train.to_frame(merged=False).drop(columns="value"):
        result = evaluate(lists, test, train=events)
        assert (result["known"], result["baselines"]) == (expected["known"], expected["baselines"])


def test_bad_lists_are_refused(model, split):
    train, test = split
    lists = model.recommend([7, 8])
    for arguments, error, cause in (
        ((lists, None), ValueError, "needs train"),
        ((model, train), ValueError, "train is only for a frame of lists"),
        ((lists.drop(columns="rank"), train), ValueError, "'rank', but this one has 'user', 'item', 'score'"),
        (
            (lists.astype({"item": str}), train),
            TypeError,
            "item ids are text in the lists, integers in train",
        ),
        ((lists.assign(rank=np.nan), train), ValueError, "position 0"),
        ((lists[:0], train), ValueError, "in the lists, .*no events"),
    ):
        with pytest.raises(error, match=cause):
            evaluate(arguments[0], test, train=arguments[1])


def test_only_overlap_that_flatters_is_warned_of(model, split):
    train, test = split
    both = pd.concat([train.to_frame(), test.to_frame()])
    with pytest.warns(UserWarning, match="may have been trained on. They flatter every figure"):
        evaluate(model, both, exclude_seen=False)
    with pytest.warns(UserWarning, match="^5 of .* They flatter the rating errors"):
        evaluate(model, both[len(train) - 5 :])
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert evaluate(model, both[len(train) - 5 :].assign(time=1))["seen_pairs"] == 5


def test_standard_errors_of_ratings_are_clustered_by_user(model, split):
    test, result = split[1], evaluate(model, split[1])
    frame = test.to_frame()
    errors = (frame["value"] - model.predict(test)).abs()
    for name, terms, slope in (("mae", errors, 1), ("rmse", errors**2, 0.5 / result["rmse"])):
        residuals = (terms - terms.mean()).groupby(frame["user"]).sum()
        expected = slope * residuals.std() * np.sqrt(len(residuals)) / len(frame)
        assert result["standard_errors"][name] == pytest.approx(expected)
    assert result["cold"]["mae"] == pytest.approx(errors[~frame["user"].isin(model.user_ids_)].mean())


def test_rating_errors_and_counts(model, split):
    train, test = split
    result, truth = evaluate(model, test), test.to_frame()["value"].to_numpy(float)
    mean = train.to_frame()["value"].to_numpy(float).mean()
    for metrics, errors in (
        (result, model.predict(test) - truth),
        (result["baselines"]["mean"], mean - truth),
    ):
        assert metrics["rmse"] == pytest.approx(np.sqrt(np.mean(errors**2)))
        assert metrics["mae"] == pytest.approx(np.mean(np.abs(errors)))
    assert result["baselines"]["biases"]["rmse"] < result["baselines"]["mean"]["rmse"]
    assert (result["k"], result["n_events"], result["seen_pairs"]) == (10, len(test), 0)
    assert result["unknown_users"] == len(set(test.user_ids) - set(train.user_ids)) >= 5
    assert result["unknown_items"] == len(set(test.item_ids) - set(train.item_ids)) >= 3
    assert evaluate(model, test.to_frame()) == result


@every_kind
def test_precision_divides_by_k(kind):
    result = evaluate(fit(ones((0, 0), *((1, item) for item in range(1, 6))), kind), ones((0, 1)), k=5)
    assert (result["precision"], result["recall"]) == (pytest.approx(0.2), 1)


@every_kind
def test_an_empty_slot_is_not_item_0(kind):
    model = fit(ones((0, 0), (1, 1)), kind)
    result = evaluate(model, ones((0, 2)), k=5)
    assert [result[name] for name in (*RANKING, "coverage")] == [0] * len(RANKING) + [0.5]
    with pytest.warns(UserWarning, match="1 of 1 test pairs are training pairs"):
        result = evaluate(model, ones((0, 0)), k=5)
    assert (result["seen_pairs"], result["n_ranked_users"]) == (1, 0)


@every_kind
def test_ties_never_favour_the_test_item(kind, tmp_path, model_parts):
    fit(ones(*((user, user) for user in range(50))), kind).save(tmp_path / "model")
    parts = model_parts(tmp_path / "model")
    for name in parts.tensors.keys() & {"users.factors", "items.factors", "items.biases"}:
        parts.tensors[name][:] = 0
    tied = parlearn.load(parts.write(tmp_path / "model"))
    for test_item in (lambda user: (user + 1) % 50, lambda user: 0 if user else 1):
        result = evaluate(tied, ones(*((user, test_item(user)) for user in range(50))), k=1)
        assert [result[name] for name in RANKING] == [0] * len(RANKING)
        assert result["baselines"]["popularity"]["precision"] == 0


def test_no_relevant_item_gives_nan(model, split):
    result = evaluate(model, split[1], min_value=6)
    assert result["n_ranked_users"] == 0
    assert np.isnan([result[name] for name in RANKING]).all()


def test_the_result_is_a_read_only_mapping_that_prints_as_a_table(model, split):
    result = evaluate(model, split[1], 5)
    of_group = {"rmse", "mae", *RANKING, "coverage", "n_ranked_users", "unlisted_users", "baselines"}
    assert (
        set(result["known"])
        == set(result["cold"])
        == of_group | {"standard_errors", "baseline_standard_errors"}
    )
    assert set(result) - set(result["known"]) == {
        *("known", "cold", "k", "exclude_seen", "recent_window"),
        *("n_events", "unknown_users", "unknown_items", "seen_pairs"),
    }
    with pytest.raises(TypeError):
        result["rmse"] = 0
    result["baselines"]["mean"].clear()
    assert pickle.loads(pickle.dumps(result)) == evaluate(model, split[1], 5)

    *tables, counts = str(result).split("\n\n")
    groups = {"known": result["known"], "cold": result["cold"], "all": result}
    for table, (users, group) in zip(tables, groups.items(), strict=True):
        header, *rows = table.splitlines()
        titles = ["precision@5", "recall@5", "ndcg@5", "map@5", "coverage@5", "hit_rate@5", "mrr@5"]
        assert header.split() == [users, "users:", str(group["n_ranked_users"]), "rmse", "mae", *titles]
        assert [row.split()[0] for row in rows] == ["model", "mean", "biases", "popularity", "model's"]
        assert {len(row) for row in rows} == {len(header)}
        assert rows[0].split()[1] == f"{group['rmse']:.4f}"
        assert rows[-1].split()[3] == f"{group['standard_errors']['rmse']:.4f}"
    assert f"unknown users: {result['unknown_users']}" in counts


def test_bad_arguments_are_refused(model, split):
    with pytest.raises(ValueError, match="k must be at least 1"):
        evaluate(model, split[1], 0)
    with pytest.raises(ValueError, match="min_value must be finite"):
        evaluate(model, split[1], min_value=np.nan)
    with pytest.raises(ValueError, match="not fitted"):
        evaluate(MatrixFactorization(), split[1])
    with pytest.raises(TypeError, match="recommenders, not Interactions"):
        evaluate(split[1], model)
