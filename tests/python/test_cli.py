"""The command line, as a user meets it: results on standard output, one line for a mistake."""

import io
import json
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from shop_log import shop_log

import parlearn
from parlearn._cli.demo_data import chosen_ratings
from parlearn._cli.main import main
from parlearn.datasets import make_ratings
from parlearn.recommend import (
    EASE,
    AutoRecommender,
    ImplicitALS,
    ItemKNN,
    MatrixFactorization,
    Popularity,
    RoBiRank,
    evaluate,
    read_interactions,
)

COMMAND = [sys.executable, "-m", "parlearn"]
QUICK = "--factors 4 --regularization 0.05 --max-iter 3 --quiet"


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Run a line in a folder with ratings.csv and its model, and words.csv (text ids) and its."""
    monkeypatch.chdir(tmp_path)
    make_ratings(200, 80, 4000).to_frame().to_csv("ratings.csv", index=False)
    Path("words.csv").write_text("user,item,rating\nZoë,7,5\nZoë,é,3\n007,7,4\n7,=1+1,2\n", encoding="utf-8")

    def run(line, status=0):
        code = main(line.split())
        captured = capsys.readouterr()
        assert code == status, captured.err
        return captured

    run(f"train ratings.csv -o model {QUICK}")
    run(f"train words.csv -o words {QUICK}")
    return run


def table(text):
    return pd.read_csv(io.StringIO(text))


@pytest.mark.parametrize(
    ("name", "kind", "noun"),
    [
        ("mf", MatrixFactorization, "ratings"),
        ("ials", ImplicitALS, "events"),
        ("robirank", RoBiRank, "events"),
    ],
)
def test_train_reports_held_out_figures_then_saves_a_model_of_every_row(cli, name, kind, noun):
    out, err = cli(f"train ratings.csv -o full --model {name} --test-size 0.2 --factors 8 --seed 3")
    data = read_interactions("ratings.csv")
    train, test = data.split(0.2, random_state=3)
    trial = kind(8, random_state=3).fit(train)
    assert out == f"{evaluate(trial, test)}\n"
    assert "popularity" in out
    assert f"4,000 {noun}" in err
    assert "pass --model mf" not in err

    saved = parlearn.load("full")
    assert {row["stage"] for row in saved.history_} == {"fit"}
    np.testing.assert_array_equal(
        saved.item_factors_, trial.set_params(**trial.best_params_).fit(data).item_factors_
    )


def test_the_default_model_ranks_and_says_so(cli):
    err = cli("train ratings.csv -o model --factors 4").err
    assert all(part in err for part in ("AutoRecommender", "counts as a like", "--model mf"))
    model = parlearn.load("model")
    assert type(model) is AutoRecommender
    for text in err, cli("info model").out:
        rows = {line.split()[0]: line.split()[1:] for line in text.splitlines() if line.strip()}
        signal = model.signals_.loc["factors"]
        assert rows["factors"] == [f"{signal['ndcg']:.4f}", f"{signal['part']:.0%}"]


@pytest.mark.parametrize(
    "flags", ["--regularization 0.1", "--max-iter 1", "--checkpoint work", "--half-life 9"]
)
def test_a_flag_for_factor_models_implies_robirank_and_says_so(cli, flags):
    err = cli(f"train words.csv -o model --factors 2 --ordered {flags}").err
    assert f"RoBiRank, since {flags.split()[0]} " in err
    assert type(parlearn.load("model")) is RoBiRank


@pytest.mark.parametrize(("name", "kind"), [("ease", EASE), ("knn", ItemKNN), ("popular", Popularity)])
def test_the_models_without_factors_train_and_serve(cli, name, kind):
    shop_log(size=1500).to_csv("log.csv", index=False)
    assert "recent_popularity" in cli(f"train log.csv -o m --model {name} --half-life 2w --test-size 0.2").out
    model = parlearn.load("m")
    facts = dict(line.split(maxsplit=1) for line in cli("info m").out.splitlines())
    assert (type(model), facts["model"], facts["half_life"]) == (kind, kind.__name__, "14d")
    assert table(cli("recommend m --user 1").out)["item"].tolist() == model.recommend(1)["item"].tolist()


@pytest.mark.parametrize(
    ("flags", "kind", "solver"),
    [
        ("--solver auto", MatrixFactorization, "sgd"),
        ("--nonnegative", MatrixFactorization, "sgd"),
        ("--model ials --solver cholesky", ImplicitALS, "cholesky"),
    ],
)
def test_flags_choose_the_model(cli, flags, kind, solver):
    cli(f"train ratings.csv -o model {flags} {QUICK}")
    assert cli("info model").out.split()[:2] == ["model", kind.__name__]
    assert parlearn.load("model").solver_ == solver


def test_train_is_repeatable_and_quiet(cli):
    assert tuple(cli(f"train ratings.csv -o again --threads 3 {QUICK}")) == ("", "")
    cli(f"train ratings.csv -o other --seed 1 {QUICK}")
    first, again, other = (parlearn.load(name).user_factors_ for name in ("model", "again", "other"))
    np.testing.assert_array_equal(first, again)
    assert not np.array_equal(first, other)


def test_train_passes_its_flags_on(cli):
    cli(f"train ratings.csv -o model --solver ccd++ --nonnegative {QUICK}")
    model = parlearn.load("model")
    assert (model.solver_, model.n_iter_, model.regularization) == ("ccd++", 3, 0.05)
    assert model.item_factors_.shape[1] == 4
    assert model.item_factors_.min() >= 0


def test_reader_flags(cli):
    Path("odd.txt").write_text("a!b!c!time\n1,5!é!1!x\n2,5!é!1!y\n4,0!z!2!z\n", encoding="cp1252")
    cli(
        "train odd.txt -o odd --sep ! --encoding cp1252 --decimal , --user-column c --item-column 1 "
        f"--model mf --value-column a --no-time --duplicates mean --id-type str {QUICK}"
    )
    model = parlearn.load("odd")
    assert (list(model.user_ids_), set(model.item_ids_)) == (["1", "2"], {"é", "z"})
    assert model.predict(pd.DataFrame({"user": ["new"], "item": ["new"]})) == pytest.approx([3])


def test_recommend_gives_the_librarys_lists(cli):
    model = parlearn.load("model")
    out, err = cli("recommend model --user 5 --user 2 -n 3")
    pd.testing.assert_frame_equal(table(out), model.recommend([5, 2], n=3), check_dtype=False)
    assert not err

    everybody = cli("recommend model").out
    pd.testing.assert_frame_equal(table(everybody), model.recommend(), check_dtype=False)
    assert not cli("recommend model -o lists.csv").out
    assert Path("lists.csv").read_text() == everybody
    assert len(table(cli("recommend model --user 5 -n 999 --include-seen").out)) == len(model.item_ids_)


def test_a_cold_user_gets_popular_items_and_a_note(cli):
    out, err = cli("recommend model --user -1 --user 5")
    assert table(out).groupby("user")["cold"].all().to_dict() == {-1: True, 5: False}
    assert "user -1" in err


def test_ids_take_the_models_type(cli):
    out, err = cli("recommend words --user 007")
    assert {tuple(line.split(",")[:2]) for line in out.splitlines()[1:]} == {("007", "é"), ("007", "'=1+1")}
    assert not err

    Path("digits.csv").write_text("user,item,rating\n7,7,3\n")
    assert "unknown" not in cli("predict words digits.csv").err
    assert json.loads(cli("evaluate words digits.csv --json").out)["unknown_users"] == 0


@pytest.mark.parametrize("name", ["mf", "ials", "robirank"])
def test_predict_keeps_the_rows_order_and_repeats(cli, name):
    cli(f"train ratings.csv -o model --model {name} {QUICK}")
    pairs = pd.DataFrame({"user": [5, 9999, 2, 5], "item": [1, 1, 3, 1]})
    pairs.to_csv("pairs.csv", index=False)
    out, err = cli("predict model pairs.csv")
    pd.testing.assert_frame_equal(table(out), pairs.assign(prediction=parlearn.load("model").predict(pairs)))
    assert "1 pair " in err
    assert ("--model mf" in err) == (name != "mf")

    Path("none.csv").write_text("user,item\n")
    assert cli("predict model none.csv").out == "user,item,prediction\n"


def test_evaluate_as_a_table_and_as_json(cli):
    Path("test.csv").write_text("user,item,rating\n5,9999,4\n9999,1,2\n")
    report = evaluate(parlearn.load("model"), read_interactions("test.csv"), k=3)
    assert cli("evaluate model test.csv -k 3").out == f"{report}\n"
    as_json = json.dumps(dict(report)).replace("NaN", "null")  # one user has no standard error
    assert json.loads(cli("evaluate model test.csv -k 3 --json").out) == json.loads(as_json)

    undefined = json.loads(
        cli("evaluate model test.csv --min-value 9 --json").out, parse_constant=pytest.fail
    )
    assert undefined["ndcg"] is None


def write_tastes(popular_rating):
    """Every user rates the popular items 0 to 4, and two of the 40 others at the far end of the scale."""
    rows = [(user, item, popular_rating) for user in range(100) for item in range(5)]
    rows += [(user, 5 + (user + step) % 40, 6 - popular_rating) for user in range(100) for step in (0, 7)]
    pd.DataFrame(rows, columns=["user", "item", "rating"]).to_csv("tastes.csv", index=False)
    return read_interactions("tastes.csv").split(0.2, random_state=0)


def test_a_warning_says_when_popularity_ranks_better(cli):
    train, test = write_tastes(popular_rating=1)
    model = ImplicitALS(16, regularization=0.001, max_iter=2, random_state=0).fit(train)
    model.save("trial")
    test.to_frame().to_csv("test.csv", index=False)
    report = evaluate(model, test)
    expected = (
        f"({report['ndcg']:.4f}) is below popularity's ({report['baselines']['popularity']['ndcg']:.4f})"
    )
    for line in ("evaluate trial test.csv", "evaluate trial test.csv --json"):
        out, err = cli(line)
        assert (err.count("\n"), expected in err, "below" in out) == (1, True, False)
    line = "train tastes.csv -o m --model ials --factors 16 --regularization 0.001 --max-iter 2 -q"
    line += " --test-size 0.2"
    assert cli(line).err.startswith(f"parlearn: warning: The model's NDCG@10 {expected}")
    assert "undefined" in cli("evaluate trial test.csv --min-value 9").err


def test_a_ranking_model_that_loses_to_popularity_gets_a_warning(cli):
    chosen_ratings(200, 80, 10).to_frame().to_csv("chosen.csv", index=False)
    assert not cli("train chosen.csv -o m --factors 8 --test-size 0.2 -q").err
    line = "train ratings.csv -o m --model ials --regularization 0.001 --max-iter 2 --test-size 0.2 -q"
    assert "worse than listing the most popular" in cli(line).err


def test_no_warning_when_the_model_ranks_as_well_as_popularity(cli):
    train, test = write_tastes(popular_rating=5)
    MatrixFactorization(4, random_state=0).fit(train).save("trial")
    test.to_frame().to_csv("test.csv", index=False)
    out, err = cli("evaluate trial test.csv --min-value 5 --json")
    assert (json.loads(out)["ndcg"], err) == (1, "")


@pytest.mark.parametrize("name", ["lists.tsv", "lists.TSV.gz"])
def test_a_tsv_file_gets_tabs(cli, name):
    cli(f"recommend model -o {name}")
    pd.testing.assert_frame_equal(pd.read_csv(name, sep="\t"), table(cli("recommend model").out))


def test_a_model_without_events_names_the_flag(cli):
    parlearn.load("model").save("bare", events=False)
    assert cli("recommend bare --user 1", status=2).err.endswith("ask again with --include-seen\n")


def test_info(cli):
    assert parlearn.__version__ in cli("info").out
    facts = dict(line.split(None, 1) for line in cli("info words").out.splitlines())
    assert (facts["users"], facts["n_factors"], facts["regularization"]) == ("3 (text ids)", "4", "0.05")
    MatrixFactorization().save("untrained")
    assert ["trained", "False"] in [line.split() for line in cli("info untrained").out.splitlines()]


def test_demo_says_its_data_is_generated_and_leaves_nothing(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    before = set(tmp_path.iterdir())
    out, err = cli("demo")
    assert "generated" in err
    assert "AutoRecommender" in err
    ndcg = {line.split()[0]: float(line.split()[3]) for line in out.splitlines()[1:3]}
    assert ndcg["model"] > 1.5 * ndcg["popularity"]
    assert list(table(out[out.index("user,item") :])["rank"]) == list(range(1, 11))
    assert set(tmp_path.iterdir()) == before


def test_a_warning_is_one_line_that_names_the_flag(cli):
    Path("twice.csv").write_text("1,1,5\n1,1,4\n2,1,3\n")
    done = subprocess.run(
        [*COMMAND, *f"train twice.csv -o m {QUICK}".split()], capture_output=True, text=True
    )
    (line,) = done.stderr.splitlines()
    assert line.startswith("parlearn: warning: Found 1 duplicate row")
    assert "--duplicates" in line
    assert done.returncode == 0


@pytest.mark.parametrize(
    ("line", "content", "cause"),
    [
        ("", b"", "COMMAND"),
        ("cook", b"", "invalid choice"),
        ("train ratings.csv", b"", "--output"),
        ("train ratings.csv -o m --solver magic", b"", "'magic'"),
        ("train ratings.csv -o m --model svd", b"", "'svd'"),
        ("train ratings.csv -o m --model robirank --solver als", b"", "--solver als needs --model mf"),
        ("train ratings.csv -o m --solver cg", b"", "--solver cg needs --model ials"),
        ("train ratings.csv -o m --model ials --nonnegative", b"", "--nonnegative needs --model mf"),
        ("train ratings.csv -o m --model auto --max-iter 3", b"", "--model robirank, ials, mf or bayes"),
        ("train ratings.csv -o m --model knn --factors 3", b"", "--factors needs --model auto, robirank"),
        ("train ratings.csv -o m --half-life 3m", b"", "--half-life must be a number, or a duration"),
        ("train ratings.csv -o m -q --half-life 3d", b"", "--half-life needs events with times"),
        ("train bad.csv -o m -q", b"1,1,0\n2,2,-1\n", "no value is above 0"),
        ("train ratings.csv -o m --factors 0", b"", "--factors"),
        ("train ratings.csv -o m --threads x", b"", "--threads"),
        ("train ratings.csv -o m --test-size 20", b"", "between 0 and 1"),
        ("train ratings.csv -o m --regularization nan", b"", "--regularization"),
        ("train ratings.csv -o m -q --solver als --nonnegative", b"", "nonnegative"),
        ("train ratings.csv -o m -q --factors 2000000000", b"", "memory"),
        ("train absent.csv -o m", b"", "absent.csv: No such file"),
        ("train ratings.csv -o absent/m", b"", "Cannot write absent/m"),
        ("train ratings.csv -o .", b"", "directory"),
        ("train bad.csv -o m", b"", "bad.csv"),
        ("train bad.csv -o m", b"1,1,5\n1,2,4\n2,1,max_iter\n", "line 3: the value 'max_iter'"),
        ("train bad.csv -o m", b"1,1,5\n\xe9,2,4\n", "set --encoding"),
        (
            "train bad.csv -o m",
            b"1,1,5,2\n1,2,4,3\n",
            "set --value-column to a name or a position from 0, or pass --no-value",
        ),
        ("train bad.csv -o m", b"user,item,rating,time\n1,1,5,soon\n", "pass --no-time"),
        ("train bad.csv -o m", b"a!b\nc!d\n", "set --sep"),
        ("train bad.csv -o m -q --test-size 0.5", b"1,1,5\n", "--test-size 0.5"),
        ("train ratings.csv -o m --user-column 0 --item-column 0", b"", "--user-column and --item-column"),
        ("train ratings.csv -o m --encoding hex", b"", "no text encoding 'hex'"),
        ("recommend model --user=", b"", "--user: the id is empty"),
        ("recommend model --user 1 --threads 100000", b"", "--threads must be at most"),
        ("recommend absent", b"", "absent: No such file"),
        ("recommend ratings.csv", b"", "model file"),
        ("recommend model --user bob", b"", "user ids are integers"),
        ("recommend model --user 007", b"", "'007'"),
        ("predict model bad.csv", b"user,item\nbob,1\n", "line 2"),
    ],
)
def test_a_mistake_is_one_line_and_status_2(cli, line, content, cause):
    Path("bad.csv").write_bytes(content)
    out, err = cli(line, status=2)
    assert not out
    assert err.startswith("parlearn: error: ")
    assert err.count("\n") == 1
    assert cause in err
    assert not Path("m").exists()


def test_an_untrained_model_is_refused(cli):
    MatrixFactorization().save("untrained")
    assert "not been trained" in cli("recommend untrained", status=2).err


def test_a_pipe_is_refused_as_a_model_before_training(cli):
    os.mkfifo("pipe")
    (line,) = cli("train ratings.csv -o pipe", status=2).err.splitlines()
    assert "regular file" in line


@pytest.mark.parametrize(
    "line",
    [
        "train ratings.csv -o ./ratings.csv",
        "train ratings.csv -o link",
        "recommend model -o model",
        "predict model ratings.csv -o link",
    ],
)
def test_an_input_is_never_overwritten(cli, line):
    Path("link").symlink_to("ratings.csv")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert "overwrite" in cli(line, status=2).err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_output_is_utf8_whatever_the_locale(cli):
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONIOENCODING": "ascii"}
    assert "Zoë".encode() in subprocess.check_output([*COMMAND, "recommend", "words"], env=ascii_only)


def test_a_closed_pipe_is_quiet(cli):
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run([*COMMAND, "recommend", "model"], stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (done.returncode, done.stderr) == (141, b"")


def test_ctrl_c_exits_with_130_and_keeps_the_old_model(cli):
    before = Path("model").read_bytes()
    line = "train ratings.csv -o model --regularization 0.05 --max-iter 1000000"
    with subprocess.Popen(
        [*COMMAND, *line.split()],
        stderr=subprocess.PIPE,
        text=True,
        # A test run in the background inherits an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert process.stderr.readline().startswith("Columns")
        assert any(line.startswith("Read") for line in process.stderr)
        assert "RoBiRank" in process.stderr.readline()
        process.stderr.readline()  # the progress bar: training has begun
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.stderr.read()
    assert process.returncode == 130
    assert Path("model").read_bytes() == before


def test_help_imports_nothing_heavy():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "parlearn", "train", "--help"],
        capture_output=True,
        text=True,
    )
    assert "--test-size" in done.stdout
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "argparse" in imported
    assert not imported & {"numpy", "pandas", "scipy", "sklearn"}
