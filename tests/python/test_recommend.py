"""Predictions and lists: the right answer on awkward input, and agreement with plain NumPy."""

import io

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from sklearn.base import clone
from sklearn.model_selection import KFold, cross_val_score

import parlearn
from parlearn.datasets import make_ratings
from parlearn.recommend import (
    ImplicitALS,
    Interactions,
    MatrixFactorization,
    RoBiRank,
    _lists,
    _results,
    evaluate,
    read_interactions,
)

S = sp.csr_array([[1, 1, 1, 0], [0, 1, 0, 1], [1, 0, 0, 1]])
SOLVERS = ["sgd", "hogwild", "nomad", "als", "ccd", "ccd++"]
every_solver = pytest.mark.parametrize("solver", SOLVERS)
every_kind = pytest.mark.parametrize("kind", [MatrixFactorization, ImplicitALS, RoBiRank])


def fit(X, y=None, n_factors=8, kind=MatrixFactorization, **parameters):
    return kind(n_factors, random_state=0, **parameters).fit(X, y)


def as_text(data):
    frame = data.to_frame()
    return Interactions("u" + frame["user"].astype(str), "i" + frame["item"].astype(str), frame["value"])


@pytest.fixture(scope="module")
def data():
    return make_ratings(120, 60, 2500)


@pytest.fixture(scope="module")
def model(data):
    return fit(data, regularization=0.05, max_iter=10)


@pytest.fixture(scope="module", params=[MatrixFactorization, ImplicitALS, RoBiRank])
def text_model(data, request):
    return fit(as_text(data), kind=request.param, regularization=0.05, max_iter=10)


def all_scores(model):
    products = model.user_factors_.astype(float) @ model.item_factors_.T
    return model.global_bias_ + model.user_biases_[:, None] + model.item_biases_ + products


def test_predictions_are_the_clipped_scores(model):
    pairs = [(user, item) for user in model.user_ids_ for item in model.item_ids_]
    assert_allclose(model.predict(pairs), all_scores(model).clip(1, 5).ravel(), atol=1e-5)
    assert model.predict([]).shape == (0,)


def test_every_form_of_pairs_predicts_alike(model, data):
    frame, expected = data.to_frame(), model.predict(data)
    matrix = sp.coo_array((frame["value"], (frame["user"], frame["item"])))
    for X in (frame, frame[["item", "user"]], frame[["user", "item"]].to_numpy(), matrix):
        assert_array_equal(model.predict(X), expected)
    assert model.score(data) == pytest.approx(-np.sqrt(np.mean((expected - frame["value"]) ** 2)))


@pytest.mark.parametrize("exclude_seen", [True, False])
def test_lists_hold_the_best_allowed_items(text_model, data, exclude_seen):
    ids = text_model.item_ids_
    scores = all_scores(text_model)
    if exclude_seen:
        scores[as_text(data).to_csr().toarray() > 0] = -np.inf
    scores[:, :10] = scores[:, 50:] = -np.inf
    expected = [
        (user, ids[item], row[item], rank, False)
        for user, row in zip(text_model.user_ids_, scores, strict=True)
        for rank, item in enumerate(np.argsort(-row)[:7], 1)
        if np.isfinite(row[item])
    ]
    lists = text_model.recommend(n=7, exclude_seen=exclude_seen, among={*ids[:50], "new"}, exclude=ids[:10])
    assert_frame_equal(
        lists, pd.DataFrame(expected, columns=["user", "item", "score", "rank", "cold"]), atol=1e-6
    )


def test_one_user_several_or_none(model, text_model):
    everybody = model.recommend(n=3)
    for one in (5, np.int32(5), np.array(5), [5], {5}, pd.Series([5]), iter([5])):
        assert_frame_equal(model.recommend(one, 3), everybody.query("user == 5").reset_index(drop=True))
    assert model.recommend([9, 5, 9], 1)["user"].tolist() == [9, 5, 9]
    assert_frame_equal(model.recommend([]), everybody[:0])
    assert_frame_equal(text_model.recommend([]), text_model.recommend("u5")[:0])
    assert text_model.recommend(["new", "u5"], 1)[["user", "cold"]].to_numpy().tolist() == [
        ["new", True],
        ["u5", False],
    ]


def test_lists_are_ordinary_frames_of_their_own(model, text_model, monkeypatch):
    for fitted in (model, text_model):
        spoiled = fitted.recommend()
        spoiled.loc[0] = spoiled.loc[20]
        spoiled.columns.name = "spoiled"
        lists = fitted.recommend()
        with monkeypatch.context() as patch:
            patch.setattr(_results, "_from_blocks", None)
            assert_frame_equal(lists, fitted.recommend(), check_exact=True)
        assert lists["user"][0] == fitted.user_ids_[0] != spoiled["user"][0]


@every_kind
def test_lists_are_short_rather_than_padded(kind):
    model = fit(S, kind=kind)
    assert model.recommend(0, n=5, among=[2, 3])["item"].tolist() == [3]
    assert model.recommend(0, n=10**12)["item"].tolist() == [3]
    assert model.recommend(0, among=[]).empty
    assert model.recommend(0, exclude=3).empty


@pytest.mark.parametrize("user", [99, -1])
@every_kind
def test_an_unknown_user_gets_popular_items(kind, user):
    model = fit([(0, 2), (0, 0), (1, 2), (1, 1), (2, 2), (2, 3)], [1] * 6, kind=kind)
    lists = model.recommend(user)
    assert lists["item"][0] == 2
    assert lists["user"].tolist() == [user] * 4
    assert lists["cold"].all()


ID_TAKERS = {
    "predict user": lambda model, good, bad: model.predict([(bad, good)]),
    "predict item": lambda model, good, bad: model.predict(Interactions([good], [bad])),
    "score": lambda model, good, bad: model.score([(bad, good)], [3]),
    "recommend": lambda model, good, bad: model.recommend(bad),
    "among": lambda model, good, bad: model.recommend(good, among=[bad]),
    "exclude": lambda model, good, bad: model.recommend(good, exclude=[bad]),
    "write": lambda model, good, bad: model.write_recommendations(io.StringIO(), [bad]),
    "recommend_for": lambda model, good, bad: model.recommend_for([bad]),
    "similar_items": lambda model, good, bad: model.similar_items(bad),
    "evaluate": lambda model, good, bad: evaluate(model, Interactions([good], [bad], [3])),
    "validation": lambda model, good, bad: model.fit([(good, good)], [3], validation=([(bad, good)], [3])),
    "partial_fit": lambda model, good, bad: model.partial_fit([(good, bad)], [3]),
    "warm_start": lambda model, good, bad: model.set_params(warm_start=True).fit([(bad, good)], [3]),
}


@pytest.mark.parametrize("call", ID_TAKERS.values(), ids=ID_TAKERS)
@pytest.mark.parametrize(
    ("good", "bad", "message"), [(1, "1", "integers, but '1' is text"), ("1", 1, "text, but 1 is an integer")]
)
@every_kind
def test_an_id_of_the_wrong_type_is_an_error(kind, call, good, bad, message):
    with pytest.raises(TypeError, match=f"type mismatch.* ids are {message}") as caught:
        call(fit([(good, good)], [3], kind=kind), good, bad)
    assert isinstance(caught.value, ValueError)


@pytest.mark.parametrize(
    "ids", [[10**12, -5, 7, 2**63 - 1, -(2**63)], ["007", "7", "NA", "=1+1", 'Zoë, "Z"']], ids=["int", "text"]
)
@pytest.mark.parametrize("name", ["lists.csv", "lists.parquet"])
@every_kind
def test_ids_are_kept_exactly(kind, ids, name, tmp_path):
    fit(Interactions(ids, ids, [1, 2, 3, 4, 5]), kind=kind).save(tmp_path / "model")
    model = parlearn.load(tmp_path / "model")
    assert model.user_ids_.tolist() == model.item_ids_.tolist() == sorted(ids)
    for user in ids:
        assert set(model.recommend(user)["item"]) == set(ids) - {user}
    model.write_recommendations(tmp_path / name)
    back = read_interactions(tmp_path / name, value="score").to_frame()
    assert_frame_equal(back[["user", "item"]], model.recommend()[["user", "item"]])
    if name.endswith(".csv"):
        assert not any(
            cell.startswith("=") for cell in pd.read_csv(tmp_path / name, dtype=str, na_filter=False)["user"]
        )


def test_ids_that_are_not_utf8_are_kept():
    ids = ["a\0b", b"caf\xe9".decode(errors="surrogateescape")]
    model = fit(Interactions(ids, ids, [1, 2]))
    assert model.recommend(ids)[["user", "item"]].to_numpy().tolist() == [ids, ids[::-1]]


@every_solver
def test_unknown_ids_fall_back_on_the_biases(solver):
    model = fit([("a", "x"), ("a", "y"), ("b", "x")], [5, 3, 4], solver=solver)
    expected = [4 + model.item_biases_[0], 4 + model.user_biases_[0], 4]
    assert_allclose(model.predict([("c", "x"), ("a", "z"), ("c", "z")]), expected, rtol=1e-6)
    assert model.item_biases_[0] > 0


@pytest.fixture(scope="module")
def spiky():
    users, items = np.divmod(np.arange(900), 30)
    return Interactions(users, items, np.where((7 * users + items) % 20 == 0, 660.0, 1.0))


@every_solver
def test_rare_huge_ratings_do_not_blow_up(spiky, solver):
    assert -fit(spiky, n_factors=64, solver=solver).score(spiky) < spiky.to_csr().data.std()


@pytest.mark.parametrize("kind", [ImplicitALS, RoBiRank])
@pytest.mark.parametrize("scale", [1, 1e6, 1e-6])
def test_rare_huge_counts_do_not_blow_up(spiky, kind, scale):
    assert np.isfinite(all_scores(fit(spiky.to_csr() * scale, n_factors=64, kind=kind))).all()


@pytest.mark.parametrize("scale", [1e6, 1e-6])
@pytest.mark.parametrize("solver", ["auto", "als", "ccd", "ccd++"])
def test_scaled_ratings_give_scaled_predictions(data, solver, scale):
    frame = data.to_frame()
    scaled = frame.assign(value=frame["value"].astype(float) * scale)
    expected = fit(frame, solver=solver).predict(data)
    assert_allclose(fit(scaled, solver=solver).predict(data) / scale, expected, atol=1e-3)


@pytest.mark.parametrize("solver", ["sgd", "hogwild", "nomad"])
@pytest.mark.parametrize("regularization", ["auto", 0.05])
def test_divergence_says_what_to_change(data, solver, regularization):
    with pytest.raises(parlearn.DivergenceError, match=r"diverged.*learning_rate"):
        fit(data, solver=solver, learning_rate=1e6, regularization=regularization)


def test_a_stored_zero_is_a_rating():
    model = fit(sp.csr_array(([0.0, 4.0], ([0, 1], [0, 1]))))
    assert model.global_bias_ == 2
    assert model.recommend(0)[["item", "cold"]].to_numpy().tolist() == [[1, False]]


@pytest.mark.parametrize(
    "parameters",
    [*({"solver": name} for name in SOLVERS), {"kind": ImplicitALS}, {"kind": RoBiRank}],
    ids=str,
)
@pytest.mark.parametrize(
    "matrix", [np.eye(10), [[3]], [[1, 2, 3], [0, 5, 0]]], ids=["identity", "one entry", "a user with all"]
)
def test_degenerate_matrices_finish(parameters, matrix):
    matrix = sp.csr_array(matrix)
    model = fit(matrix, n_factors=15, **parameters)
    assert np.isfinite(all_scores(model)).all()
    assert len(model.recommend()) == np.prod(matrix.shape) - matrix.nnz


def test_a_new_user_is_folded_in(data):
    model = fit(data, solver="als", regularization=0.1, max_iter=200)
    history = data.to_frame().query("user == 5")
    folded = model.recommend_for(history["item"], history["value"])
    assert_frame_equal(folded, model.recommend(5).drop(columns="user"), atol=0.01)


def test_unknown_items_in_a_history_are_left_out_with_a_warning(model):
    with pytest.warns(UserWarning, match="1 of 3 items.*999"):
        assert_frame_equal(model.recommend_for([1, 999, 2], [5, 1, 4]), model.recommend_for([1, 2], [5, 4]))
    with pytest.warns(UserWarning, match="1 of 1 items"):
        assert_frame_equal(model.recommend_for(999), model.recommend(-1).drop(columns="user"))
    assert_frame_equal(model.recommend_for([1, 2]), model.recommend_for([1, 2], [5, 5]))


def test_similar_items_are_by_cosine(text_model):
    factors = text_model.item_factors_.astype(float)
    cosines = factors @ factors[4] / np.linalg.norm(factors, axis=1) / np.linalg.norm(factors[4])
    best = np.argsort(-cosines)[1:]
    expected = {"item": text_model.item_ids_[best], "score": cosines[best], "rank": range(1, len(best) + 1)}
    similar = text_model.similar_items(text_model.item_ids_[4], n=1000)
    assert_frame_equal(similar, pd.DataFrame(expected), atol=1e-5)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda model: model.similar_items(999), ValueError, "item 999 is unknown"),
        (lambda model: model.similar_items([1, 999]), ValueError, "item 999 is unknown"),
        (lambda model: model.recommend(1, n=0), ValueError, "n must be at least 1"),
        (lambda model: model.recommend(1, n=2.5), TypeError, "n must be an integer"),
        (lambda model: model.recommend(1.5), ValueError, "not a whole number"),
        (lambda model: model.recommend_for([1, 2], [5]), ValueError, "2 items but 1 values"),
        (lambda model: model.recommend_for([1, 2], []), ValueError, "2 items but 0 values"),
        (lambda model: model.recommend_for([1], [np.nan]), ValueError, "NaN"),
        (lambda model: model.recommend_for({1: 5}), TypeError, "mapping"),
    ],
)
def test_bad_requests_are_refused(model, call, error, message):
    with pytest.raises(error, match=message):
        call(model)


@pytest.mark.parametrize("users", [None, ["u3", "new", "u1"] * 9, []])
def test_written_lists_equal_returned_ones_across_chunks(text_model, users, tmp_path, monkeypatch):
    monkeypatch.setattr(_lists, "_ROWS_IN_A_CHUNK", 20)
    text_model.write_recommendations(tmp_path / "lists.csv", users, 3, exclude=["i1"])
    expected = text_model.recommend(users, 3, exclude=["i1"])
    written = pd.read_csv(tmp_path / "lists.csv", dtype=expected.dtypes.to_dict())
    assert_frame_equal(written, expected)


@every_kind
@pytest.mark.filterwarnings("ignore:.*training pairs too")
def test_score_refuses_row_slices(kind, tmp_path):
    fit(S, kind=kind).save(tmp_path / "model")
    model = parlearn.load(tmp_path / "model")
    assert model.score(S) == 0
    with pytest.raises(ValueError, match=r"shape \(2, 4\).*\(3, 4\)"):
        model.score(S[1:])


def test_data_without_values_is_refused():
    with pytest.raises(ValueError, match="MatrixFactorization is for ratings"):
        fit([(1, 1), (2, 2)])


@pytest.mark.parametrize("biases", [True, False])
@pytest.mark.parametrize("solver", ["auto", "als", "ccd", "ccd++"])
def test_best_params_give_the_same_model_with_no_search(data, solver, biases):
    searched = fit(data, solver=solver, biases=biases)
    again = clone(searched).set_params(**searched.best_params_).fit(data)
    assert {record["stage"] for record in searched.history_} == {"search", "fit"}
    assert [record["stage"] for record in again.history_] == ["fit"] * searched.n_iter_
    assert ("learning_rate" in searched.best_params_) == (searched.solver_ == "sgd")
    assert_array_equal(all_scores(again), all_scores(searched))


def test_validation_data_is_scored_and_not_trained_on(data):
    train, test = data.split(random_state=0)
    plain = fit(train, regularization=0.1, max_iter=4)
    watched = clone(plain).fit(train, validation=test)
    assert_array_equal(all_scores(watched), all_scores(plain))
    assert list(watched.history_[-1]) == ["stage", "iteration", "seconds", "loss", "validation"]
    assert watched.history_[-1]["validation"] == pytest.approx(-watched.score(test), rel=1e-4)
    assert plain.history_[-1]["validation"] is None


def test_a_warm_start_carries_on(data):
    model = fit(data, solver="als", regularization=0.05, max_iter=1, warm_start=True)
    first = model.score(data)
    assert model.fit(data).score(data) > first + 0.01


def test_open_parameters_may_be_none_or_auto(data):
    names = ["regularization", "max_iter", "bias_regularization", "learning_rate", "early_stopping"]
    by_none, by_auto = (fit(data, **dict.fromkeys(names, word)) for word in (None, "auto"))
    assert_array_equal(all_scores(by_none), all_scores(by_auto))


@pytest.mark.filterwarnings("ignore:.*training pairs too")
def test_a_renumbered_matrix_is_not_scored_in_silence():
    from_one = Interactions([1, 1, 2, 3], [1, 2, 2, 1], [5, 3, 4, 1])
    for training, renumbered in ((S, S[1:]), (S, S[:, 1:]), (from_one, from_one.to_csr())):
        model = fit(training)
        with pytest.warns(UserWarning, match="renumbers"):
            model.predict(renumbered)
        with pytest.warns(UserWarning, match="renumbers"):
            evaluate(model, renumbered)
        with pytest.warns(UserWarning, match="renumbers"):
            model.fit(training, validation=renumbered)


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("column", ["user", "item"])
def test_folds_of_sorted_rows_give_a_warning(column):
    frame = make_ratings(60, 40, 1200).to_frame().sort_values(column)
    model = MatrixFactorization(2, regularization=0.1, max_iter=2)
    with pytest.warns(UserWarning, match=f"unknown {column}.*shuffle"):
        cross_val_score(model, frame, cv=3)
    cross_val_score(model, frame, cv=KFold(3, shuffle=True, random_state=0), error_score="raise")


def test_evaluate_takes_pairs_and_values_as_validation_does():
    train, test = make_ratings(60, 40, 1200).split(random_state=0)
    model, frame = fit(train), test.to_frame()
    assert evaluate(model, (frame[["user", "item"]].to_numpy(), frame["value"])) == evaluate(model, test)
