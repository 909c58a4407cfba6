"""Holding out the future: `compare`, its command, and the trial of ``parlearn train``."""

import json

import numpy as np
import pandas as pd
import pytest
from shop_log import shop_log
from sklearn.base import clone

import parlearn
from parlearn._cli.main import main
from parlearn.datasets import make_ratings
from parlearn.recommend import (
    ImplicitALS,
    Interactions,
    MatrixFactorization,
    RoBiRank,
    compare,
    evaluate,
    read_interactions,
)

QUICK = {"regularization": 0.5, "max_iter": 3, "random_state": 0}
TRAIN = "train log.csv -o model --model ials --factors 4 --regularization 0.5 --max-iter 3"
LOG = shop_log(size=3000)
SESSIONS = LOG.assign(user=np.arange(len(LOG)) // 4)


def als():
    return ImplicitALS(4, **QUICK)


@pytest.fixture
def seen(monkeypatch):
    """The training and test rows of each measurement that compare makes."""
    trained, tested = [], []
    fit, check = ImplicitALS.fit, ImplicitALS._check_values

    def note_test(model, data, role):
        tested.extend([data] if role == "test" else [])
        check(model, data, role)

    monkeypatch.setattr(ImplicitALS, "fit", lambda model, X: trained.append(X) or fit(model, X))
    monkeypatch.setattr(ImplicitALS, "_check_values", note_test)
    return trained, tested


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    LOG.to_csv("log.csv", index=False)

    def run(line, status=0):
        code, captured = main(line.split()), capsys.readouterr()
        assert code == status, captured.err
        return captured

    return run


def test_windows_follow_each_other_and_train_on_their_past(seen):
    table = compare({"als": als()}, LOG)
    end = len(LOG)
    for train, test, cut in zip(*seen, reversed(table.attrs["cuts"]), strict=True):
        past, window = (side.to_frame(merged=False)["time"].tolist() for side in (train, test))
        assert past + window == LOG["time"][:end].tolist()
        assert past[-1] < cut == window[0]
        assert len(window) == pytest.approx(300, abs=1)
        end = len(past)
    assert (table.attrs["by"], len(seen[0])) == ("time", 3)
    assert list(table.index) == ["als", "popularity", "recent_popularity"]
    assert (table["fit_seconds"] > 0).tolist() == [True, False, False]


@pytest.mark.parametrize("users", ["known", "all"])
def test_figures_are_pooled_and_errors_clustered_by_user(seen, users):
    row = compare({"als": als()}, LOG, k=5, n_splits=2, users=users, exclude_seen=False).loc["als"]
    hits = []
    for train, test in list(zip(*seen, strict=True)):
        ids = test.user_ids if users == "all" else np.intersect1d(test.user_ids, train.user_ids)
        lists = als().fit(train).recommend(ids, n=5, exclude_seen=False)
        found = lists.merge(test.to_frame(), on=["user", "item"])["user"]
        hits.append(found.value_counts().reindex(ids, fill_value=0) / 5)
    hits = pd.concat(hits)
    residuals = (hits - hits.mean()).groupby(level=0).sum()
    assert row["n_users"] == len(residuals) < len(hits)
    assert row["precision"] == pytest.approx(hits.mean())
    assert row["precision_se"] == pytest.approx(residuals.std() * np.sqrt(len(residuals)) / len(hits))


def test_one_split_gives_the_figures_of_evaluate():
    data = Interactions.from_frame(LOG.assign(rating=LOG["item"] % 5 + 1.0), duplicates="last")
    models = {"popularity": RoBiRank(4, **QUICK), "mf": MatrixFactorization(4, **QUICK)}
    table = compare(models, data, n_splits=1, test_size=0.25, min_value=3)
    assert not hasattr(models["mf"], "user_ids_")
    train, test = data.split(0.25, by="time")
    for name, model in models.items():
        known = evaluate(clone(model).fit(train), test, min_value=3)["known"]
        expected = {metric: known[metric] for metric in ("coverage", *known["standard_errors"])}
        expected |= {f"{metric}_se": error for metric, error in known["standard_errors"].items()}
        assert table.loc[name].dropna().drop(["fit_seconds", "n_users"]).to_dict() == pytest.approx(expected)
    assert table.loc["biases", "rmse"] == pytest.approx(known["baselines"]["biases"]["rmse"])
    assert table.loc["popularity (baseline)", "mrr"] == pytest.approx(known["baselines"]["popularity"]["mrr"])


def test_without_times_no_event_is_held_out_twice(seen):
    data = make_ratings(60, 40, 1000)
    table = compare({"als": als()}, data, n_splits=4)
    assert table.attrs["by"] == "random"
    held_out = pd.concat(test.to_frame() for test in seen[1])
    assert len(held_out.drop_duplicates(["user", "item"])) == 400
    for train, test in zip(*seen, strict=True):
        assert len(pd.concat([train.to_frame(), test.to_frame()]).drop_duplicates(["user", "item"])) == 1000
    assert compare({"als": als()}, data, n_splits=4)["ndcg"].equals(table["ndcg"])


@pytest.mark.parametrize("ordered", [False, True])
def test_short_sessions_give_up_their_last_events_in_turn(seen, ordered):
    data = Interactions(SESSIONS["user"], SESSIONS["item"], ordered=True) if ordered else SESSIONS
    assert compare({"als": als()}, data, n_splits=2).attrs["by"] == "last"
    assert len(seen[1]) == 2
    for back, test in enumerate(seen[1]):
        assert test.to_frame()["item"].tolist() == SESSIONS["item"][3 - back :: 4].tolist()


@pytest.mark.parametrize(
    ("arguments", "error", "cause"),
    [
        ({"models": [als()]}, TypeError, "must map names"),
        ({"models": {"a": ImplicitALS}}, TypeError, r"models\['a'\] must be one of"),
        ({"n_splits": 0}, ValueError, "at least 1"),
        ({"test_size": 0.4}, ValueError, "below 1/3"),
        ({"by": "user"}, ValueError, "by must be"),
        ({"users": "new"}, ValueError, "users must be"),
        ({"data": SESSIONS, "n_splits": 5}, ValueError, "pass n_splits=3"),
        ({"data": LOG[["user", "item"]], "by": "time"}, ValueError, "needs times"),
        ({"data": LOG[["user", "item"]][:3]}, ValueError, "too few for 3 splits"),
    ],
)
def test_bad_arguments_are_refused(arguments, error, cause):
    with pytest.raises(error, match=cause):
        compare(**{"models": {"als": als()}, "data": LOG} | arguments)


def test_the_command_prints_the_librarys_figures(cli):
    line = "compare log.csv --model ials --factors 4 --splits 2 -k 5 --include-seen"
    models = {"ials": ImplicitALS(4, random_state=0)}
    expected = compare(models, read_interactions("log.csv"), k=5, n_splits=2, exclude_seen=False)
    out, err = cli(line)
    header, *rows, footer = out.splitlines()
    assert header.split()[2] == "ndcg@5"
    assert [(row.split()[0], row.split()[3]) for row in rows[::2]] == [
        (name, f"{ndcg:.4f}") for name, ndcg in expected["ndcg"].sort_values(ascending=False).items()
    ]
    assert str(expected.attrs["cuts"][0]) in footer
    assert "Split 2 of 2: training ials" in err
    figures = json.loads(cli(f"{line} --json -q").out)
    assert figures["models"]["ials"]["ndcg_se"] == expected.loc["ials", "ndcg_se"]
    assert figures["models"]["popularity"]["fit_seconds"] is None


@pytest.mark.parametrize(
    ("log", "flags", "split", "said"),
    [
        (LOG, "--test-size 0.1", {"test_size": 0.1, "by": "time"}, "300 held out: the rows from 2024-03"),
        (LOG, "--split-at 2024-03-25", {"by": "time", "at": "2024-03-25"}, "from 2024-03-25 on"),
        (LOG, "--split time --include-seen", {"by": "time"}, "600 held out"),
        (LOG, "--split last", {"by": "last"}, "each user's last"),
        (LOG, "--split random --test-size 0.3", {"test_size": 0.3}, "at random"),
        (SESSIONS, "--test-size 0.2", {"by": "last"}, "pass --split time"),
        (SESSIONS[:2000], "--split time", {"by": "time"}, "No ranked user has a history"),
        (LOG.assign(time=LOG["time"][0]), "--test-size 0.2", {}, "at random"),
    ],
)
def test_train_holds_out_the_future_and_saves_a_model_of_every_row(cli, log, flags, split, said):
    log.to_csv("log.csv", index=False)
    out, err = cli(f"{TRAIN} {flags}")
    data = read_interactions("log.csv")
    train, test = data.split(random_state=0, **split)
    trial = als().fit(train)
    assert out == f"{evaluate(trial, test, exclude_seen='--include-seen' not in flags)}\n"
    assert "recent_popularity" in out
    assert said in err
    final = als().set_params(**trial.best_params_).fit(data)
    np.testing.assert_array_equal(parlearn.load("model").item_factors_, final.item_factors_)


def test_a_model_of_ratings_keeps_the_random_split(cli):
    LOG.assign(rating=LOG["item"] % 5 + 1).to_csv("log.csv", index=False)
    assert "drawn at random" in cli(f"{TRAIN} --model mf --test-size 0.2").err
    assert "from 2024-03-25 on" in cli(f"{TRAIN} --model mf --split-at 2024-03-25").err


def test_a_model_that_loses_to_recent_popularity_is_pointed_out(cli):
    out, err = cli(f"{TRAIN} --split-at 2024-03-25 -q")
    assert out.startswith("known users")
    assert "is below recent popularity's" in err


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--split-at 2024-03-25 --test-size 0.2", "not allowed with"),
        ("--split-at 2024-03-25 --split last", "cannot go with --split last"),
        ("--split-at 25/3", "Set --split-at to a date"),
        ("--split-at 2030-01-01", "The times run from 2024-01-01"),
        ("--split-at 2024-03-25 --no-time", "needs times"),
        ("--include-seen", "it needs --test-size"),
    ],
)
def test_a_bad_trial_is_refused(cli, flags, cause):
    assert cause in cli(f"{TRAIN} {flags}", status=2).err
