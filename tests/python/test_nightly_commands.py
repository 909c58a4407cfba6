"""The commands of a nightly job, and the flags that serve a catalogue."""

import io
import pickle
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from shop_log import shop_log
from sklearn.base import clone

import parlearn
from parlearn._cli.demo_data import chosen_ratings
from parlearn._cli.main import main
from parlearn.recommend import ImplicitALS, MatrixFactorization, RoBiRank, read_interactions

QUICK = "--model ials --factors 4 --regularization 5 --max-iter 3"
LOG = shop_log(size=1500)


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Run a line in a folder with old.csv, new.csv, items.csv, and a model of the first and the last."""
    monkeypatch.chdir(tmp_path)
    LOG[:1400].to_csv("old.csv", index=False)
    LOG[1400:].to_csv("new.csv", index=False)
    items = np.arange(150)
    facts = {"title": "=1+1", "brand": np.char.add("b=", (items % 5).astype(str)), "price": items / 2}
    pd.DataFrame({"item": items, **facts, "in_stock": items % 2 == 0}).to_csv("items.csv", index=False)

    def run(line, status=0):
        code = main(shlex.split(line))
        captured = capsys.readouterr()
        assert code == status, captured.err
        return captured

    assert "holds each user's history" in run(f"train old.csv -o model --catalog items.csv {QUICK}").err
    return run


def table(text):
    return pd.read_csv(io.StringIO(text))


def n_rows(path):
    return len(parlearn.load(path)._fitted.model.timeline()[1])


def test_update_is_partial_fit_and_keeps_the_catalogue(cli):
    expected = parlearn.load("model").partial_fit(read_interactions("new.csv"))
    assert "Added 100 rows" in cli("update model new.csv -o other").err
    assert n_rows("model") == 1400
    assert not cli("update model new.csv -q").err
    for name in "model", "other":
        np.testing.assert_array_equal(parlearn.load(name).item_factors_, expected.item_factors_)
        assert len(parlearn.load(name).catalog_) == 150


def test_rows_that_come_twice_count_once(cli):
    LOG[1300:1450].to_csv("overlap.csv", index=False)
    assert "Skipped 100 rows" in cli("update model overlap.csv").err
    assert "Skipped 50 rows" in cli("update model new.csv").err
    saved = Path("model").read_bytes()
    LOG[700:].to_csv("late.csv", index=False)
    for name in "new.csv", "old.csv", "late.csv":
        assert "already has the events" in cli(f"update model {name}").err
    assert (n_rows("model"), Path("model").read_bytes()) == (1500, saved)
    cli("update model new.csv --add-known")
    assert n_rows("model") == 1600


def test_update_reads_as_train_did_and_knows_a_file_without_times(cli):
    Path("a.csv").write_text("who,what,x,y\n007,a,1,1\nann,7,1,1\nann,b,1,1\n")
    Path("b.csv").write_text("what,who,x,y\n7,7,1,1\n")
    cli("train a.csv -o m --model popular --user-column who --item-column what --no-value --ordered")
    cli("update m b.csv")
    assert "already has the events" in cli("update m b.csv").err
    model = parlearn.load("m")
    assert (model.user_ids_.tolist(), model.item_ids_.tolist()) == (["007", "ann", "7"], ["7", "a", "b"])
    assert n_rows("m") == 4


def test_a_failed_update_leaves_the_model(cli, monkeypatch):
    saved = Path("model").read_bytes()
    Path("bad.csv").write_text("user,item,time\nann,1,2024-05-01\n")
    Path("foreign.csv").write_text("item,title\n9999,x\n")
    for line in "bad.csv", "new.csv --catalog foreign.csv", "new.csv -o new.csv", "":
        assert cli(f"update model {line}", 2).err.splitlines()[-1].startswith("parlearn: error")
        assert Path("model").read_bytes() == saved

    def replace_meanwhile(model, *_, **__):
        model.save("model")

    monkeypatch.setattr(ImplicitALS, "partial_fit", replace_meanwhile)
    assert "Another program replaced" in cli("update model new.csv", 2).err


def test_no_events_leaves_histories_out_and_still_takes_a_catalogue(cli):
    assert "holds each user's items" in cli("info model").out
    assert "history" not in cli("train old.csv -o bare --like model --no-events").err
    assert "--no-events" in cli("update bare new.csv", 2).err
    assert "--catalog" in cli("similar bare --show title", 2).err
    cli("update bare --catalog items.csv")
    assert "left out" in cli("info bare").out
    assert len(table(cli("recommend bare --history 1,2 --show title").out)) == 10


def test_the_encoding_covers_the_catalogue(cli):
    Path("latin.csv").write_text("item,title\n3,Café\n", encoding="cp1252")
    assert "--encoding" in cli("update model --catalog latin.csv", 2).err
    cli("update model --catalog latin.csv --encoding cp1252")
    assert parlearn.load("model").catalog_["title"].tolist() == ["Café"]


def test_lists_take_filters_limits_titles_and_reasons(cli):
    model = parlearn.load("model")
    flags = "--where in_stock=true --where price=2..30 --where brand=b=1 --where brand=b=2 --max-per brand=2"
    where = {"in_stock": True, "price": slice(2, 30), "brand": ["b=1", "b=2"]}
    options = {"where": where, "max_per": {"brand": 2}, "show": ["title", "price"]}
    for line, expected in {
        "recommend model --history 3,9 --explain": model.recommend_for([3, 9], explain=True, **options),
        "recommend model --user 5": model.recommend(5, **options),
        "recommend model": model.recommend(**options),
        "similar model --item 3": model.similar_items([3], **options),
        "similar model": model.similar_items(**options),
    }.items():
        found = table(cli(f"{line} {flags} --show title,price").out)
        assert (list(found), found["item"].tolist()) == (list(expected), expected["item"].tolist())
        assert set(found["title"]) == {"'=1+1"}  # a spreadsheet must not run it


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("recommend model --where colour=red", "--where names 'colour'"),
        ("recommend model --where price=cheap", "holds numbers"),
        ("recommend model --where price", "brand=Acme"),
        ("recommend model --history 1,x", "--history 'x'"),
        ("similar model --item 999", "999 is unknown"),
        ("train old.csv -o m --like model --model ease", "kind ials"),
    ],
)
def test_a_mistake_is_named(cli, line, cause):
    assert cause in cli(line, 2).err


def test_exported_vectors_give_the_models_scores(cli):
    model = RoBiRank(4, regularization=0.1, max_iter=2, popularity_weight=1).fit(read_interactions("old.csv"))
    model.with_catalog(pd.read_csv("items.csv", index_col=0)).save("m")
    cli("export m -o items.parquet")
    items, users = pd.read_parquet("items.parquet"), table(cli("export m --users").out)
    scores = np.stack(items["vector"]) @ users.filter(like="factor_").iloc[7].to_numpy() + items["bias"]
    pairs = pd.DataFrame({"user": users["user"][7], "item": items["item"]})
    np.testing.assert_allclose(scores, model.predict(pairs), atol=1e-5)
    cli("train old.csv -o m --model popular")
    assert "no factors" in cli("export m", 2).err


@pytest.mark.parametrize("name", ["auto", "robirank", "ials", "ease", "knn", "popular", "mf", "bayes"])
def test_like_reuses_every_setting(cli, name):
    chosen_ratings(120, 60, 12).to_frame().to_csv("r.csv", index=False)
    factors = "" if name in ("ease", "knn", "popular") else "--factors 4"
    cli(f"train r.csv -o first --model {name} {factors} --seed 3")
    cli("train r.csv -o second --like first")
    first, second = parlearn.load("first"), parlearn.load("second")
    assert (second.best_params_, second.get_params().get("random_state", 3)) == (first.best_params_, 3)
    if name not in ("robirank", "ials", "mf"):
        return
    assert {record["stage"] for record in second.history_} == {"fit"}
    cli("train r.csv -o third --like first --factors 64 --regularization 0.25")
    third = parlearn.load("third")
    assert (third.n_factors, third.best_params_) == (64, first.best_params_ | {"regularization": 0.25})

    shown = dict(line.split(maxsplit=1) for line in cli("info first").out.splitlines())
    back = f"--regularization {shown['regularization']} --max-iter {shown['max_iter']}"
    cli(f"train r.csv -o fourth --model {name} {factors} --seed 3 {back}")
    assert companions(parlearn.load("fourth")) == companions(first)


def companions(model):
    chosen = model.best_params_
    return {name: chosen[name] for name in chosen.keys() - {"regularization", "learning_rate", "max_iter"}}


@pytest.mark.parametrize("kind", [RoBiRank, ImplicitALS, MatrixFactorization])
def test_a_tuned_regularization_brings_its_exponent_in_python(kind, tmp_path):
    data = chosen_ratings(120, 60, 12)
    first = kind(4, random_state=0).fit(data)
    again = kind(4, regularization=first.best_params_["regularization"], max_iter=2)
    again.save(tmp_path / "model")
    for model in clone(again), pickle.loads(pickle.dumps(again)), parlearn.load(tmp_path / "model"):
        assert companions(model.fit(data)) == companions(first)
    assert (
        again.set_params(regularization_exponent=0.1).fit(data).best_params_["regularization_exponent"] == 0.1
    )
    plain = kind(4, regularization=float(again.regularization), max_iter=2).fit(data)
    assert companions(plain) != companions(first)
