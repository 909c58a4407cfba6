"""LinearRanker, BilinearRanker and the LETOR reader."""

import bz2
import gzip
import lzma
import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
import sklearn
from awkward import check_ctrl_c_stops, check_spoiled_files_are_refused, exit_code_in_fork
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from references import SKLEARN
from scipy.optimize import minimize
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.linear_model import Ridge
from sklearn.metrics import ndcg_score as reference_ndcg
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

import parlearn
from parlearn.ranking import BilinearRanker, LinearRanker, ndcg_score, read_letor
from parlearn.recommend import Interactions, evaluate, read_interactions

ROOT = Path(__file__).resolve().parents[2]
GOLDEN = ROOT / "tests" / "golden" / "v1"
PLANTED = np.array([2, -1, 0.5, 0, 0, 1])

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")


@pytest.fixture(scope="module", autouse=True)
def one_thread_unless_asked():
    """On a busy machine, these tiny fits would spend their time waiting for a second thread."""
    with threadpool_limits(1):
        yield


def documents(n_queries=60, length=15, seed=0):
    """Grades from -1 to 2 that follow PLANTED. A third of the features are 0."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(n_queries * length, 6)).astype(np.float32).astype(float)
    X[random.random(X.shape) < 1 / 3] = 0
    y = np.digitize(X @ PLANTED + random.normal(size=len(X)), [-3.5, 1, 3]) - 1
    return X, y, np.repeat(np.arange(n_queries), length)


def clicks(n_users=60, n_items=50, user_width=3, item_width=4, likes=6, seed=0):
    """Each user likes the items that a planted matrix, with noise, scores highest."""
    random = np.random.default_rng(seed)
    users, items = random.normal(size=(n_users, user_width)), random.normal(size=(n_items, item_width))
    planted = random.normal(size=(user_width, item_width))
    best = np.argsort(-(users @ planted @ items.T + random.gumbel(size=(n_users, n_items))))[:, :likes]
    return np.column_stack([np.repeat(np.arange(n_users), likes), best.ravel()]), users, items, planted


def cosine(left, right):
    return np.vdot(left, right) / np.linalg.norm(left) / np.linalg.norm(right)


def plain_loss(scores, gains):
    """One list's loss, as the manual writes it."""
    ideal = np.sort(np.abs(gains))[::-1] @ (1 / np.log2(2 + np.arange(len(gains))))
    leads = np.sign(gains)[:, None] * (scores - scores[:, None])
    return np.abs(gains) / ideal @ np.log2(np.logaddexp2(0, leads).sum(axis=1))  # its own term is the 1


def spread(deviations):
    return np.square(deviations).mean(axis=0) / np.abs(deviations).mean(axis=0)


class Linear:
    """With `Bilinear`, lets one test feed either ranker its features in some form."""

    make = LinearRanker

    def __init__(self, size=1):
        self.features, self.y, self.qid = documents(60 * size)

    def fit(self, model, features=None):
        return model.fit(self.features if features is None else features, self.y, qid=self.qid)

    def scores(self, model, features=None):
        scores = model.predict(self.features if features is None else features).reshape(-1, 15)
        return scores - scores[:, :1]


class Bilinear:
    """The features under test are the items'. The wider side is multiplied in another way than the other."""

    make = BilinearRanker
    user_width = 3

    def __init__(self, size=1):
        self.events, self.users, items, _ = clicks(60 * size, 50, self.user_width, 6)
        self.features = np.where(items > -0.5, items, 0).astype(np.float32).astype(float)

    def fit(self, model, features=None):
        items = self.features if features is None else features
        return model.fit(self.events, user_features=self.users, item_features=items)

    def scores(self, model, features=None):
        model = model if features is None else model.with_features(item_features=features)
        scores = model.predict(np.indices((20, 50)).reshape(2, -1).T).reshape(20, 50)
        return scores - scores[:, :1]


class WideUsers(Bilinear):
    user_width = 8


@pytest.fixture(params=[Linear, Bilinear, WideUsers])
def case(request):
    return request.param()


def plain(case, **parameters):
    return case.make(**{"regularization": 3.0, "tol": 1e-5, "random_state": 0, **parameters})


def test_linear_reaches_the_minimum_of_the_documented_objective():
    X, y, qid = documents(12)
    lists, grades = X.reshape(12, 15, 6), y.reshape(12, 15)
    spreads = spread((lists - lists.mean(axis=1, keepdims=True)).reshape(-1, 6))

    def objective(w):
        gains = np.sign(grades) * (2.0 ** np.abs(grades) - 1)
        return sum(map(plain_loss, lists @ w, gains)) + 0.7 / 2 * np.square(spreads * w).sum()

    model = LinearRanker(regularization=0.7, tol=1e-6).fit(X, y, qid=qid)
    assert (y < 0).any()
    assert_allclose(model.coef_, minimize(objective, np.zeros(6)).x, atol=1e-4)
    assert_allclose(model.predict(X), X @ model.coef_, atol=1e-12)


@pytest.mark.parametrize(
    ("confidence", "gain", "user_width"),
    [("log", np.log1p, 1), ("linear", np.abs, 3), ("binary", np.sign, 1), ("graded", lambda v: 2**v - 1, 3)],
)
def test_bilinear_reaches_the_minimum_of_the_documented_objective(confidence, gain, user_width):
    _, users, items, _ = clicks(8, 9, user_width, 2)
    values = np.random.default_rng(1).choice([-1.0, 0, 0, 1, 3], (8, 9))
    left, right = ((side - side.mean(axis=0)) / spread(side - side.mean(axis=0)) for side in (users, items))

    def scores(weights):
        return np.column_stack([np.ones(8), left]) @ weights.reshape(-1, 2) @ right.T

    def objective(weights):
        return (
            sum(map(plain_loss, scores(weights), np.sign(values) * gain(np.abs(values)))) + weights @ weights
        )

    pairs = np.indices((8, 9)).reshape(2, -1).T
    model = BilinearRanker(regularization=2, confidence=confidence, tol=1e-5)
    found = model.fit(pairs, values.ravel(), user_features=users, item_features=items).predict(pairs)
    assert_allclose(found, scores(minimize(objective, np.zeros(2 + 2 * user_width)).x).ravel(), atol=2e-4)
    rest = found.reshape(8, 9) - (users @ model.coef_ + model.item_coef_) @ items.T
    assert_allclose(np.ptp(rest, axis=1), 0, atol=1e-6)


def test_planted_models_are_recovered():
    X, y, qid = documents(200)
    assert cosine(LinearRanker(random_state=0).fit(X, y, qid=qid).coef_, PLANTED) > 0.99
    events, users, items, planted = clicks(300, 400)
    model = BilinearRanker(n_rivals=32, random_state=0).fit(events, user_features=users, item_features=items)
    assert cosine(model.coef_, planted) > 0.98


def test_the_search_penalises_noise_more_and_can_be_replayed():
    X, y, qid = documents()
    noisy = np.hstack([X, np.random.default_rng(1).normal(size=(len(X), 300))])
    clean, wide = (LinearRanker(random_state=0).fit(features, y, qid=qid) for features in (X, noisy))
    assert wide.best_params_["regularization"] > 5 * clean.best_params_["regularization"]


def test_the_search_does_not_reward_fitting_the_sample_of_rivals():
    random = np.random.default_rng(0)
    events = [[user, item] for user in range(160) for item in random.choice(200, 10, replace=False)]
    model = BilinearRanker(n_rivals=4, random_state=0).fit(events, item_features=random.normal(size=(200, 8)))
    assert model.best_params_["regularization"] >= 10  # There is nothing to learn.


def test_best_params_replay_the_fit(case):
    searched = case.fit(case.make(random_state=0))
    replayed = case.fit(case.make(random_state=0, **searched.best_params_))
    assert_array_equal(searched.coef_, replayed.coef_)
    assert {step["stage"] for step in searched.history_} == {"search", "fit"}
    assert len(replayed.history_) == replayed.n_iter_ == searched.n_iter_


def test_validation_data_chooses_the_penalty_and_is_not_trained_on():
    (X, y, qid), (X2, y2, qid2) = documents(), documents(seed=1)
    agreeing, opposed = (LinearRanker().fit(X, y, qid=qid, validation=(s * X2, y2, qid2)) for s in (1, -1))
    assert opposed.best_params_["regularization"] > 1000 * agreeing.best_params_["regularization"]
    assert cosine(opposed.coef_, PLANTED) > 0.9
    assert_array_equal(agreeing.coef_, LinearRanker(**agreeing.best_params_).fit(X, y, qid=qid).coef_)
    with pytest.raises(ValueError, match="validation data, X has 5 features"):
        LinearRanker().fit(X, y, qid=qid, validation=(X2[:, 1:], y2, qid2))

    events, users, items, _ = clicks()
    old, sides = events[:, 1] < 40, {"user_features": users, "item_features": items}
    model = BilinearRanker(random_state=0).fit(events[old], validation=events[~old], **sides)
    assert model.history_[-1]["validation"] < 0.9 * model.history_[0]["validation"]
    replayed = BilinearRanker(random_state=0, **model.best_params_).fit(events[old], **sides)
    assert_array_equal(model.coef_, replayed.coef_)


def test_query_ids_may_be_text_and_in_any_order():
    X, y, qid = documents()
    order = np.random.default_rng(0).permutation(len(y))
    expected = LinearRanker(random_state=0).fit(X, y, qid=qid).coef_
    for ids in (qid * 10**12 - 5, pd.Series(qid).map("q{:03}".format).to_numpy()):
        found = LinearRanker(random_state=0).fit(X[order], y[order], qid=ids[order]).coef_
        assert_allclose(found, expected, atol=1e-3)


def test_queries_without_an_order_change_nothing():
    X, y, qid = documents()
    more = np.vstack([X, 1e6 * X[:7]]), [*y, 0, 0, 0, 2, 1, 1, 1]
    model = LinearRanker(random_state=0).fit(*more, qid=[*qid, -1, -1, -1, -2, -3, -3, -3])
    assert_array_equal(model.coef_, LinearRanker(random_state=0).fit(X, y, qid=qid).coef_)
    with pytest.raises(ValueError, match="no query has two documents with different grades"):
        model.fit(X[:1], [1], qid=[0])
    assert model.fit([[0], [1]], [0, 5000], qid=[0, 0]).coef_[0] > 0


def test_a_feature_of_the_query_alone_gets_no_weight():
    X, y, qid = documents()
    assert LinearRanker().fit(np.column_stack([X, 0.1 * qid]), y, qid=qid).coef_[-1] == 0
    with pytest.raises(ValueError, match="no feature differs"):
        LinearRanker().fit(0.1 * qid[:, None], y, qid=qid)


def test_bad_grades_and_queries_are_refused():
    X, y, qid = documents()
    for arguments, message in [
        ((y[1:], qid), "rows and the grades differ in length: 900 and 899"),
        ((y, qid[1:]), "rows and the query ids differ in length"),
        ((np.where(np.arange(900) == 17, np.nan, y), qid), r"In y.*\b17\b"),
        ((y, np.where(np.arange(900) == 17, np.nan, qid)), "17: the query id is missing"),
        ((y, None), "qid is needed"),
        ((None, qid), "y is needed"),
    ]:
        with pytest.raises(ValueError, match=message):
            LinearRanker().fit(X, arguments[0], qid=arguments[1])


def test_ndcg_matches_scikit_learn_and_ties_do_not_flatter():
    X, y, qid = documents()
    scores, gains = np.random.default_rng(0).normal(size=len(y)), 2.0 ** y.clip(0).reshape(60, 15) - 1
    gains[0], y[:15] = 0, 0
    judged = gains.any(axis=1)
    expected = reference_ndcg(gains[judged], scores.reshape(60, 15)[judged], k=5)
    assert ndcg_score(y, scores, qid=qid, k=5) == pytest.approx(expected)
    assert ndcg_score([1, 0, 0], [7, 7, 7], qid=[0, 0, 0]) == 0.5
    with pytest.raises(ValueError, match="no grade is above 0"):
        ndcg_score(0 * y, X[:, 0], qid=qid)


@pytest.mark.parametrize("table", [pd.DataFrame, pl.DataFrame])
def test_a_qid_column_serves_a_search(table):
    X, y, qid = documents()
    frame = table({**dict(zip("abcdef", X.T, strict=True)), "qid": qid.astype(str)})
    search = GridSearchCV(LinearRanker(), {"regularization": [1, 10]}, cv=GroupKFold(3), error_score="raise")
    model = search.fit(frame, y, groups=qid).best_estimator_
    assert search.best_score_ > 0.85
    assert list(pickle.loads(pickle.dumps(model)).feature_names_in_) == list("abcdef")
    with pytest.raises(ValueError, match="Column 0 of X is 'b'"):
        model.predict(frame[list("bacdef")])


@pytest.mark.xfail(
    SKLEARN < (1, 9),
    reason="some older searches route nothing to a pipeline",
    raises=ValueError,
    strict=False,
)
def test_qid_is_routed_through_a_pipeline_and_a_search():
    X, y, qid = documents()
    pipeline = make_pipeline(StandardScaler(), LinearRanker())
    search = GridSearchCV(
        pipeline, {"linearranker__regularization": [1]}, cv=GroupKFold(3), error_score="raise"
    )
    with sklearn.config_context(enable_metadata_routing=True):
        assert search.fit(X, y, qid=qid, groups=qid).best_score_ > 0.85


def test_bilinear_in_a_search():
    events, users, items, _ = clicks()
    folds = KFold(3, shuffle=True, random_state=0)
    search = GridSearchCV(BilinearRanker(), {"regularization": [1, 10]}, cv=folds, error_score="raise")
    assert search.fit(Interactions(*events.T), user_features=users, item_features=items).best_score_ > 0.5


@pytest.fixture(scope="module")
def shop():
    """Users and items with ids of their own. The last 10 of each have no events."""
    events, users, items, planted = clicks(110, 60)
    events = events[(events[:, 0] < 100) & (events[:, 1] < 50)]
    frame = pd.DataFrame({"user": [f"u{user}" for user in events[:, 0]], "item": 1000 - events[:, 1]})
    people = pd.DataFrame(users, [f"u{user}" for user in range(110)], list("abc"))
    return frame, people, pd.DataFrame(items, 1000 - np.arange(60), list("wxyz")), users @ planted @ items.T


def test_brand_new_users_and_items_are_ranked_sensibly(shop):
    events, users, items, truth = shop
    trained = BilinearRanker(random_state=0).fit(events, user_features=users[:100], item_features=items[:50])
    model = trained.with_features(user_features=users[100:], item_features=items[50:])
    lists = model.recommend(users.index[100:], among=items.index[50:])
    found = lists.pivot(index="user", columns="item", values="score").loc[users.index[100:], items.index[50:]]
    assert cosine(*(s - s.mean(axis=1, keepdims=True) for s in (found.to_numpy(), truth[100:, 50:]))) > 0.95
    assert not lists["cold"].any()
    assert_allclose(model.predict(lists[["user", "item"]]), lists["score"], atol=1e-4)
    assert len(trained.item_ids_) == 50

    from_the_start = clone(trained).fit(events, user_features=users, item_features=items)
    assert_frame_equal(model.recommend(), from_the_start.recommend())
    assert model.recommend(n=60).merge(events).empty
    newcomers = pd.DataFrame({"user": users.index[100:], "item": items.index[truth[100:].argmax(axis=1)]})
    report = evaluate(model, newcomers, k=3)
    assert report["recall"] > 0.8 > report["baselines"]["popularity"]["recall"]
    changed = model.with_features(item_features=items.iloc[[55]].set_axis([1000]))
    assert_array_equal(changed.predict([["u0", 1000]]), model.predict([["u0", 945]]))


def test_a_side_without_features_goes_by_id(shop, tmp_path):
    events, users, items, truth = shop
    model = BilinearRanker(random_state=0).fit(events, item_features=items)
    firsts = model.recommend(users.index[:100], n=1, among=items.index[50:]).dropna()
    known = ~firsts["cold"].to_numpy()
    assert (1000 - firsts["item"] - 50 == truth[:100, 50:].argmax(axis=1))[known].mean() > 0.4
    assert model.recommend("stranger")["cold"].all()
    assert np.ptp(model.predict([["stranger", 1000], ["stranger", 945]])) > 0
    model.write_recommendations(tmp_path / "lists.csv", "u3", n=2)
    assert list(pd.read_csv(tmp_path / "lists.csv")["item"]) == list(model.recommend("u3", n=2)["item"])
    with pytest.raises(ValueError, match="trained without user_features"):
        model.with_features(user_features=users)

    model.fit(events, user_features=(users.index, sp.csr_array(users.to_numpy())))
    firsts = model.recommend(users.index[100:], n=1)
    assert (truth[np.arange(100, 110), 1000 - firsts["item"]] > np.quantile(truth[100:], 0.7, axis=1)).all()


def test_dislikes_rank_below_unseen_items():
    events = [[user, item] for user in range(10) for item in (0, 1, 2)]
    model = BilinearRanker().fit(events, [1, 0, -1] * 10, item_features=np.eye(3))
    assert list(model.recommend(0, exclude_seen=False)["item"]) == [0, 1, 2]


def test_missing_and_mistaken_features_are_refused(shop):
    events, users, items, _ = shop
    model = BilinearRanker(regularization=1).fit(events, user_features=users, item_features=items)
    for action, message in [
        (lambda: model.fit(events), "user_features or item_features"),
        (lambda: model.fit(events, user_features=users[1:]), "the user 'u0' has no row in user_features"),
        (lambda: model.fit(events, user_features=users.to_numpy()), "user ids are text, but those of"),
        (lambda: model.fit(events, item_features=items.reset_index(names="item_id")), "set_index"),
        (lambda: model.fit(events, item_features=items.assign(title="x")), "column 'title'"),
        (lambda: model.fit(events, item_features=pd.concat([items, items])), "ids of item_features"),
        (lambda: model.fit(events, item_features=(items.index[1:], items)), "differ in length"),
        (lambda: model.fit(events, item_features=0 * items), "no feature differs"),
        (lambda: model.fit(events, -np.ones(len(events)), item_features=items), "no value is above 0"),
        (lambda: model.predict([["u0", 5]]), "item 5 has no features"),
        (lambda: model.score([["u0", 5]]), "item 5 has no features"),
        (lambda: model.recommend("nobody"), "user 'nobody' has no features"),
        (lambda: model.recommend("u0", among=[5]), "item 5 has no features"),
        (lambda: model.with_features(item_features=items[list("xwyz")]), "Column 0 of item_features"),
        (lambda: model.with_features(item_features=items[list("wxy")]), "has 3 features"),
        (lambda: model.with_features(item_features=items.to_numpy()[:2]), "has no ids"),
        (lambda: model.with_features(item_features=items[:2].reset_index(drop=True)), "has no ids"),
        (lambda: model.fit(events, item_features=pl.DataFrame({"movie": items.index})), "hold the ids"),
        (lambda: model.with_features(item_features=1e25 * items), "too far from the training data"),
    ]:
        with pytest.raises(ValueError, match=message):
            action()


def test_a_sparse_matrix_of_events_keeps_its_shape():
    events, users, items, _ = clicks()
    matrix = sp.csr_array((np.ones(len(events)), events.T), shape=(60, 50))
    model = BilinearRanker(regularization=1).fit(matrix, user_features=users, item_features=items)
    assert_array_equal(model.coef_, clone(model).fit(events, user_features=users, item_features=items).coef_)
    with pytest.raises(ValueError, match="renumbers"):
        pickle.loads(pickle.dumps(model)).score(matrix[30:])


def test_too_many_pairs_of_features_are_refused_at_once():
    wide = sp.eye_array(2, 10**6, format="csr")
    with pytest.raises(parlearn.MemoryLimitError, match=r"1000000 user_features .* needs"):
        BilinearRanker().fit([[0, 0], [1, 1]], user_features=wide, item_features=wide)


def test_sparse_features_are_never_made_dense():
    X, y, qid = documents(1000, 100)
    wide = sp.csr_array(X)
    wide.resize(len(y), 200_000)  # 160 GB if dense
    assert cosine(LinearRanker(regularization=1, tol=1e-2).fit(wide, y, qid=qid).coef_[:6], PLANTED) > 0.99


@pytest.mark.parametrize("bad", [np.nan, np.inf, 1e300])
@pytest.mark.parametrize("form", [np.array, sp.csr_array])
def test_the_first_bad_feature_is_named(case, bad, form):
    model, features = case.fit(plain(case)), case.features.copy()
    features[[17, 40], 2] = bad
    for action in (case.fit, case.scores):
        with pytest.raises(ValueError, match="row 17, column 2"):
            action(model, form(features))
    with pytest.raises(ValueError, match="has 0 rows"):
        case.fit(model, form(features[:0]))


def split_and_reversed(features):
    """CSR in which every entry is two halves, and columns fall."""
    flipped = sp.csr_array(features[:, ::-1])
    columns = np.repeat(features.shape[1] - 1 - flipped.indices.astype(np.int64), 2)
    parts = np.repeat(flipped.data / 2, 2), columns, 2 * flipped.indptr.astype(np.int64)
    return sp.csr_array(parts, shape=features.shape)


def with_stored_zeros(features):
    return sp.csr_array((features.ravel(), np.indices(features.shape).reshape(2, -1)))


def test_every_storage_gives_the_same_model(case, tmp_path):
    features = case.features
    expected = case.scores(case.fit(plain(case)))
    np.save(tmp_path / "features.npy", features)
    dense = [
        np.asfortranarray(features),
        np.repeat(features, 2, axis=1)[:, ::2],
        features.astype(np.float32),
        features.tolist(),
        pd.DataFrame(features).astype("Float64"),
        np.load(tmp_path / "features.npy", mmap_mode="r"),
    ]
    for form in dense:
        assert_array_equal(case.scores(case.fit(plain(case), form), form), expected)
    for make in (sp.csr_matrix, sp.csc_array, sp.coo_array, split_and_reversed, with_stored_zeros):
        form = make(features)
        before = form.data.copy()
        assert_allclose(case.scores(case.fit(plain(case), form), form), expected, atol=5e-3)
        assert_array_equal(form.data, before)


@pytest.mark.parametrize("form", [sp.csr_array, sp.csc_array])
def test_damaged_sparse_structure_is_refused(case, form):
    for part, value, message in [
        ("indices", 10**6, "out of range"),
        ("indices", -1, "out of range"),
        ("indptr", 10**6, "fall"),
    ]:
        matrix = form(case.features)
        getattr(matrix, part)[3] = value
        with pytest.raises(ValueError, match=message):
            case.fit(plain(case), matrix)


@pytest.mark.parametrize("form", [np.array, sp.csr_array])
def test_units_offsets_and_constant_columns_do_not_matter(case, form):
    expected = case.scores(case.fit(plain(case)))
    moved = case.features * [1e-20, 1e20, 1, 1e3, 1, -7] + [0, 0, 1e6, 1.7e12, 0, 0]
    noise = 0.1 + 0.2 * case.features[:, :1] - 0.2 * case.features[:, :1]
    moved = form(np.hstack([moved, 0 * noise, noise]))
    assert_allclose(case.scores(case.fit(plain(case), moved), moved), expected, atol=5e-3)
    rounded = (case.features + 1e4).astype(np.float32)
    found, centred = (case.scores(case.fit(plain(case), form(x)), form(x)) for x in (rounded, rounded - 1e4))
    assert_allclose(found, centred, atol=5e-3)


def test_zero_rows_give_a_finite_fit(case):
    case.features[:20] = 0
    assert np.isfinite(case.scores(case.fit(plain(case)))).all()


def test_one_document_has_no_order_to_learn():
    with pytest.raises(ValueError, match="differ"):
        LinearRanker().fit([[1, 2]], [1], qid=[0])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_python_makes_no_copy_of_the_features(case, dtype):
    wide = np.tile(case.features, 200).astype(dtype)
    tracemalloc.start()
    try:
        case.fit(plain(case, tol=0.3), wide)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < wide.nbytes / 2


def by_own_features(events):
    """A bilinear model as a recommender: each item is its own feature, and users go by id."""
    features = events.item_ids, np.eye(events.n_items)
    return BilinearRanker(regularization=1, tol=0.03, random_state=0).fit(events, item_features=features)


def test_bilinear_lists_are_a_recommenders():
    model = by_own_features(
        Interactions.from_sparse(sp.csr_array([[1, 1, 1, 0], [0, 1, 0, 1], [1, 0, 0, 1]]))
    )
    assert model.recommend(0, n=5, among=[2, 3])["item"].tolist() == [3]
    with pytest.raises(TypeError, match="integers, but '1' is text"):
        model.recommend("1")
    model = by_own_features(Interactions([0, 0, 1, 1, 2, 2], [2, 0, 2, 1, 2, 3]))
    for stranger in (99, -1):
        assert model.recommend(stranger, n=1)[["item", "cold"]].to_numpy().tolist() == [[2, True]]
    model = by_own_features(Interactions([0, 1, 1, 1, 1, 1], range(6)))
    result = evaluate(model, Interactions([0], [1]), k=5)
    assert (result["precision"], result["recall"]) == (pytest.approx(0.2), 1)


@pytest.mark.parametrize(
    "ids", [[10**12, -5, 7], ["007", "7", "NA", "=1+1", 'Zoë, "Z"']], ids=["int", "text"]
)
def test_bilinear_ids_are_kept_exactly(ids, tmp_path):
    by_own_features(Interactions(ids, ids)).save(tmp_path / "model")
    parlearn.load(tmp_path / "model").write_recommendations(tmp_path / "lists.csv")
    back = read_interactions(tmp_path / "lists.csv", value="score").to_frame()
    assert set(zip(back["user"], back["item"], strict=True)) == {(u, i) for u in ids for i in ids if u != i}


@pytest.mark.parametrize("matrix", [np.eye(10), [[1, 2, 3], [0, 5, 0]]], ids=["identity", "a user with all"])
def test_bilinear_finishes_on_degenerate_matrices(matrix):
    lists = by_own_features(Interactions.from_sparse(sp.csr_array(matrix))).recommend(exclude_seen=False)
    assert len(lists) == np.size(matrix)
    assert np.isfinite(lists["score"]).all()


def test_a_stored_zero_is_no_like_for_bilinear():
    with pytest.raises(ValueError, match="above 0"):
        by_own_features(Interactions([0, 1], [0, 1], [0, 0]))


def test_the_same_bits_on_any_number_of_threads(case):
    case = type(case)(8)
    sampled = {} if isinstance(case, Linear) else {"n_rivals": 20}
    for parameters, counts in [
        ({"tol": 0.03}, (2, 3, 16, 64)),
        ({"regularization": "auto", "tol": 0.3}, (2,)),
    ]:
        first, *others = (case.fit(plain(case, n_jobs=n, **sampled, **parameters)) for n in (1, *counts))
        for other in others:
            assert_array_equal(other.coef_, first.coef_)
            assert [step["loss"] for step in other.history_] == [step["loss"] for step in first.history_]


@pytest.mark.parametrize("one_list", [True, False])
def test_ctrl_c_stops_a_pass_and_keeps_the_earlier_model(one_list):
    case = Linear() if one_list else Bilinear()
    model = case.fit(plain(case))
    before = case.scores(model)
    case.features = np.random.default_rng(0).normal(size=(200_000, 6))
    case.y, case.qid = np.arange(200_000) % 2, np.zeros(200_000, int)
    case.events = np.column_stack([case.y, np.arange(200_000)])
    model.set_params(**({} if one_list else {"n_rivals": 200_000}))
    check_ctrl_c_stops(lambda: case.fit(model), after=0.4)
    assert_array_equal(type(case)().scores(model), before)


def test_forks_threads_and_second_fits(case):
    large = type(case)(8)
    model = large.fit(plain(case, n_jobs=2, tol=0.03))
    assert exit_code_in_fork(lambda: large.fit(model)) == 0
    expected = case.scores(case.fit(clone(model)))
    with ThreadPoolExecutor(4) as pool:
        for scores in pool.map(case.scores, [case.fit(model)] * 8):
            assert_array_equal(scores, expected)


def test_bad_parameters_and_stopping_short_are_voiced(case, capsys):
    with pytest.raises(NotFittedError):
        case.scores(case.make())
    for name, value in [("regularization", -1), ("regularization", "best"), ("max_iter", 0), ("tol", 0)]:
        with pytest.raises(ValueError, match=name):
            case.fit(case.make(**{name: value}))
    with pytest.warns(ConvergenceWarning, match="in 2 iterations; raise max_iter"):
        assert case.fit(plain(case, max_iter=2, verbose=True)).n_iter_ == 2
    assert "loss" in capsys.readouterr().err


def test_files_and_pickles_round_trip(case, tmp_path, model_parts):
    path, model = tmp_path / "ranker.model", plain(case, random_state=2**64 - 1)
    model.save(path)
    assert parlearn.load(path).get_params() == model.get_params()
    assert not hasattr(parlearn.load(path), "coef_")
    case.fit(model).save(path)
    for copy in (parlearn.load(path), pickle.loads(pickle.dumps(model))):
        assert (copy.get_params(), copy.history_) == (model.get_params(), model.history_)
        assert_array_equal(case.scores(copy, case.features), case.scores(model))
    whole = path.read_bytes()
    for damaged, message in [(whole[:-9], "truncated"), (whole[:-99] + b"?" + whole[-98:], "damaged")]:
        path.write_bytes(damaged)
        with pytest.raises(parlearn.ModelFileError, match=message):
            parlearn.load(path)
    check_spoiled_files_are_refused(model, path, model_parts)


def test_golden_files_keep_their_answers(tmp_path):
    linear, bilinear = (parlearn.load(GOLDEN / f"{kind}_ranker.model") for kind in ("linear", "bilinear"))
    assert_allclose(linear.predict([[1, 2, 3]]), [-0.20961360823569297])
    assert list(linear.feature_names_in_) == ["a", "b", "c"]
    assert_allclose(bilinear.predict([["zoë", -5]]), [-0.60040839], rtol=1e-6)
    bilinear = bilinear.with_features(item_features=([7], [[2, 1]]))
    assert_allclose(bilinear.predict([["zoë", 7]]), [1.00068066], rtol=1e-6)
    assert list(bilinear.recommend("zoë")["item"]) == [7, 6, -5, 4]
    bilinear.save(tmp_path / "bare.model", events=False)
    with pytest.raises(ValueError, match="exclude_seen"):
        parlearn.load(tmp_path / "bare.model").recommend("zoë")


@pytest.mark.parametrize("kind", ["linear", "bilinear"])
def test_contradictory_files_are_refused(kind, model_parts, tmp_path):
    source = GOLDEN / f"{kind}_ranker.model"
    for name, tensor in model_parts(source).tensors.items():
        if name.startswith(("history", "trailer")) or name.endswith(
            ("converged", "by_id", "state", "ids", "utf8")
        ):
            continue
        parts = model_parts(source)
        parts.tensors[name] = np.full_like(tensor, np.nan if tensor.dtype.kind == "f" else -1)
        with pytest.raises(parlearn.ModelFileError, match="damaged"):
            parlearn.load(parts.write(tmp_path / "edited.model"))


LETOR = "2 qid:10 1:0.5 3:-1e3 # doc_1\n\n# a comment\n0 qid:7 2:4\n1 qid:10\n"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", LETOR.encode()),
        ("a.txt", LETOR.replace("\n", "\r\n").replace(" ", "\t").encode("utf-8-sig")),
        ("a.txt", LETOR.replace("\n", "\r").replace("doc", "é").encode("latin-1")),
        ("a.gz", gzip.compress(LETOR.encode())),
        ("a.bz2", bz2.compress(LETOR.encode())),
        ("a.txt.xz", lzma.compress(LETOR.encode())),
    ],
    ids=["plain", "windows", "mac", "gz", "bz2", "xz"],
)
def test_letor_files(name, content, tmp_path):
    (tmp_path / name).write_bytes(content)
    X, y, qid = read_letor(tmp_path / name, n_features=4)
    assert X.toarray().tolist() == [[0.5, 0, -1000, 0], [0, 4, 0, 0], [0, 0, 0, 0]]
    assert (y.tolist(), qid.tolist()) == ([2, 0, 1], [10, 7, 10])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", LETOR + "1 1:2\n", "line 6: the second field is not a query id"),
        ("a.txt", LETOR + "1 qid:1 0:2\n", "line 6: .*zero_based=True"),
        ("a.txt", LETOR + "1 qid:1 1:2,5\n", "line 6: .*2,5"),
        ("a.txt", LETOR + "1 qid:x 1:2\n", "line 6: .*qid:INTEGER"),
        ("a.txt", "# nothing\n", "no rows"),
        ("a.xz", LETOR, "not a .xz file"),
    ],
)
def test_bad_letor_files(name, content, message, tmp_path):
    (tmp_path / name).write_text(content)
    with pytest.raises(ValueError, match=message):
        read_letor(tmp_path / name)


def test_mq2008_is_ranked_better_than_by_regression(data_dir):
    X, y, qid = read_letor(data_dir / "mq2008-fold1" / "train.txt.xz")
    X_test, y_test, qid_test = read_letor(data_dir / "mq2008-fold1" / "test.txt.xz")
    ridge = ndcg_score(y_test, Ridge().fit(X.toarray(), y).predict(X_test), qid=qid_test)
    assert LinearRanker(random_state=0).fit(X, y, qid=qid).score(X_test, y_test, qid=qid_test) > ridge > 0.69


def test_films_that_nobody_has_seen_are_ranked_by_genre(data_dir):
    films = pd.read_csv(
        data_dir / "ml-100k" / "u.item", sep="|", header=None, index_col=0, encoding="latin-1"
    )
    events = (
        read_interactions(data_dir / "ml-100k" / "u.data.xz").to_frame().query("value >= 4 and user <= 300")
    )
    events, new = events[["user", "item"]], films.index[::5]
    is_new = events["item"].isin(new)
    model = BilinearRanker(random_state=0).fit(events[~is_new], item_features=films.iloc[:, 4:])
    hits = len(model.recommend(among=new).merge(events[is_new]))
    assert hits > 2 * is_new.sum() * 10 / len(new)  # twice chance
