"""Old events count less for the factor models, in every way that they are fitted or asked."""

import pickle
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import parlearn
from parlearn.recommend import ImplicitALS, Interactions, RoBiRank

both_models = pytest.mark.parametrize("estimator", [ImplicitALS, RoBiRank])
START, DAY = 1_700_000_000, 86_400


def drifting_log():
    """300 users take 12 of one camp's 30 items in the first 20 days, and 6 of another's in days 80 to 100."""
    rng = np.random.default_rng(0)
    rows = [
        (user, 30 * camp + item, START + int(DAY * (first_day + 20 * rng.random())))
        for user in range(300)
        for camp, size, first_day in ((user % 5, 12, 0), (5 + user // 60, 6, 80))
        for item in rng.choice(30, size, replace=False)
    ]
    return pd.DataFrame(rows, columns=["user", "item", "time"]).sort_values("time")


LOG = drifting_log()


def share_of_new_camp(lists):
    return np.mean(lists["item"] // 30 == 5 + lists["user"] // 60)


def plain(estimator, half_life):
    settings = {"regularization": 0.1} if estimator is RoBiRank else {"regularization": 10, "alpha": 20}
    return estimator(12, half_life=half_life, max_iter=15, random_state=0, **settings)


@both_models
def test_a_planted_drift_is_followed_only_with_a_half_life(estimator):
    timeless, timely = (estimator(12, half_life=h, random_state=0).fit(LOG) for h in (None, "14d"))
    assert share_of_new_camp(timely.recommend(n=5)) > 0.9
    assert share_of_new_camp(timeless.recommend(n=5)) < 0.5
    again = clone(timely).set_params(**timely.best_params_, n_jobs=1).fit(LOG)
    assert again.recommend().equals(timely.recommend())


@both_models
def test_every_spelling_and_unit_gives_the_same_model(estimator):
    dated = LOG.assign(time=pd.to_datetime(LOG["time"], unit="s"))
    expected = plain(estimator, "14d").fit(dated).predict(LOG)
    for half_life, log in (
        (timedelta(weeks=2), LOG),
        (np.timedelta64(14, "D"), LOG.assign(time=LOG["time"] * 1000)),
        (14 * DAY, dated),
        (14, LOG.assign(time=(LOG["time"] - START) / DAY)),
    ):
        np.testing.assert_allclose(plain(estimator, half_life).fit(log).predict(LOG), expected, atol=0.02)


@both_models
def test_an_order_counts_age_in_events_also_for_a_new_history(estimator, tmp_path):
    ordered = Interactions(LOG["user"], LOG["item"], ordered=True)
    model = plain(estimator, 3).fit(ordered)
    assert share_of_new_camp(model.recommend(n=5)) > 0.9
    model.save(tmp_path / "model", events=False)
    model = parlearn.load(tmp_path / "model")
    one, other = list(range(150, 158)), list(range(180, 188))
    assert set(model.recommend_for(one + other, n=5)["item"] // 30) == {6}
    assert set(model.recommend_for(other + one, n=5)["item"] // 30) == {5}


@both_models
def test_a_history_with_times_is_aged(estimator):
    model = plain(estimator, "14d").fit(LOG)
    assert share_of_new_camp(model.recommend_for_each(Interactions.from_frame(LOG), n=5)) > 0.9


@both_models
def test_a_checkpoint_is_of_its_times_and_holds_the_whole_model(estimator, tmp_path):
    model = plain(estimator, "14d").set_params(checkpoint=tmp_path / "work", popularity_weight=1).fit(LOG)
    histories = Interactions.from_frame(LOG)
    saved = parlearn.load(tmp_path / "work")
    assert saved.recommend_for_each(histories).equals(model.recommend_for_each(histories))
    with pytest.raises(ValueError, match="with other times"):
        model.set_params(resume=True).fit(LOG.assign(time=LOG["time"] + (LOG["item"] == 3)))


@both_models
def test_an_update_ages_the_earlier_events_after_saving(estimator, tmp_path):
    is_late = LOG["time"] > START + 50 * DAY
    plain(estimator, timedelta(days=14)).fit(LOG[~is_late]).save(tmp_path / "model")
    model = pickle.loads(pickle.dumps(parlearn.load(tmp_path / "model")))
    assert model.half_life == "14d"
    assert share_of_new_camp(model.partial_fit(LOG[is_late]).recommend(n=5)) > 0.9
    model.set_params(half_life="2w").partial_fit(LOG.tail(1))
    with pytest.raises(ValueError, match="half_life is '7d', but the model was trained with '14d'"):
        model.set_params(half_life="7d").partial_fit(LOG.tail(1))


@both_models
def test_users_who_have_left_keep_their_own_lists(estimator):
    left = LOG[LOG["item"] >= 150].assign(user=LOG["user"] + 1000, time=LOG["time"] - 60 * DAY)
    lists = plain(estimator, "14d").fit(pd.concat([LOG, left])).recommend(range(1000, 1300), n=5)
    assert share_of_new_camp(lists.assign(user=lists["user"] - 1000)) > 0.9


@both_models
@pytest.mark.parametrize(
    ("half_life", "data", "message"),
    [
        ("14d", LOG[["user", "item"]], "needs events with times, or with an order"),
        ("14d", Interactions(LOG["user"], LOG["item"], ordered=True), "give a number of events"),
        ("14d", LOG.assign(time=np.arange(len(LOG))), "give a number in their own unit"),
        ("auto", LOG, "does not choose its own half_life"),
        ("3m", LOG, "such as '14d'"),
        (timedelta(0), LOG, "above 0"),
        (float("nan"), LOG, "above 0"),
        (True, LOG, "must be a timedelta"),
    ],
)
def test_a_half_life_that_means_nothing_is_refused(estimator, half_life, data, message):
    with pytest.raises((ValueError, TypeError), match=message):
        plain(estimator, half_life).fit(data)
