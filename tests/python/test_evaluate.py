"""Metrics, against their definitions in plain NumPy."""

import pickle

import numpy as np
import pytest

import parlearn
from parlearn.datasets import make_ratings
from parlearn.recommend import ImplicitALS, Interactions, MatrixFactorization, RoBiRank, evaluate

RANKING = ("precision", "recall", "ndcg", "map")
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


def reference_ranking(train, test, k, threshold, scores_for):
    seen = train.to_frame().groupby("user")["item"].agg(set)
    rows, listed = [], set()
    for user, relevant in (
        test.to_frame().query(f"value >= {threshold}").groupby("user")["item"].agg(set).items()
    ):
        scores = dict(zip(train.item_ids, scores_for(user), strict=True))
        candidates = [item for item in scores if item not in seen.get(user, ())]
        top = sorted(candidates, key=lambda item: (-scores[item], item in relevant))[:k]
        hits = np.array([item in relevant for item in top], float)
        ranks, best = np.arange(1, len(top) + 1), min(k, len(relevant))
        ndcg = (hits / np.log2(ranks + 1)).sum() / (1 / np.log2(np.arange(best) + 2)).sum()
        rows.append(
            (hits.sum() / k, hits.sum() / len(relevant), ndcg, (hits * hits.cumsum() / ranks).sum() / best)
        )
        listed.update(top)
    return dict(zip(RANKING, np.mean(rows, axis=0), strict=True)) | {"coverage": len(listed) / train.n_items}


@pytest.mark.parametrize("k", [1, 10, 500])
@pytest.mark.parametrize("min_value", [None, 4])
def test_ranking_metrics_match_their_definitions(model, split, k, min_value):
    train, test = split
    popularity = train.to_csr().getnnz(axis=0)

    def model_scores(user):
        if user not in model.user_ids_:
            return popularity
        return model.item_biases_ + model.item_factors_ @ model.user_factors_[model.user_ids_ == user][0]

    result = evaluate(model, test, k, min_value=min_value)
    expected = reference_ranking(train, test, k, min_value or 1, model_scores)
    assert {name: result[name] for name in expected} == pytest.approx(expected)
    expected = reference_ranking(train, test, k, min_value or 1, lambda user: popularity)
    assert result["baselines"]["popularity"] == pytest.approx(expected)
    assert result["n_ranked_users"] == test.to_frame().query(f"value >= {min_value or 1}")["user"].nunique()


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
    with pytest.warns(UserWarning, match="1 of 1 test pairs are training pairs"):
        result = evaluate(fit(ones((0, 0), (1, 1)), kind), ones((0, 0)), k=5)
    assert [result[name] for name in RANKING] == [0, 0, 0, 0]
    assert result["seen_pairs"] == 1


@every_kind
def test_ties_never_favour_the_test_item(kind, tmp_path, model_parts):
    fit(ones(*((user, user) for user in range(50))), kind).save(tmp_path / "model")
    parts = model_parts(tmp_path / "model")
    for name in parts.tensors.keys() & {"users.factors", "items.factors", "items.biases"}:
        parts.tensors[name][:] = 0
    tied = parlearn.load(parts.write(tmp_path / "model"))
    for test_item in (lambda user: (user + 1) % 50, lambda user: 0 if user else 1):
        result = evaluate(tied, ones(*((user, test_item(user)) for user in range(50))), k=1)
        assert [result[name] for name in RANKING] == [0, 0, 0, 0]
        assert result["baselines"]["popularity"]["precision"] == 0


def test_no_relevant_item_gives_nan(model, split):
    result = evaluate(model, split[1], min_value=6)
    assert result["n_ranked_users"] == 0
    assert np.isnan([result[name] for name in RANKING]).all()


def test_the_result_is_a_read_only_mapping_that_prints_as_a_table(model, split):
    result = evaluate(model, split[1], 5)
    assert list(result) == [
        *("rmse", "mae", *RANKING, "coverage"),
        *("k", "n_events", "n_ranked_users", "unknown_users", "unknown_items", "seen_pairs", "baselines"),
    ]
    with pytest.raises(TypeError):
        result["rmse"] = 0
    result["baselines"]["mean"].clear()
    assert pickle.loads(pickle.dumps(result)) == evaluate(model, split[1], 5)

    header, *rows, counts = str(result).splitlines()
    assert header.split() == ["rmse", "mae", "precision@5", "recall@5", "ndcg@5", "map@5", "coverage@5"]
    assert [row.split()[0] for row in rows] == ["model", "mean", "biases", "popularity"]
    assert {len(row) for row in rows} == {len(header)}
    assert rows[0].split()[1] == f"{result['rmse']:.4f}"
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
