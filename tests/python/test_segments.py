"""``parlearn cluster`` scales the tables that need it, and ``parlearn predict`` labels new rows alike."""

import copy
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn import datasets
from sklearn.metrics import adjusted_rand_score
from test_cluster_command import cli, summary_rows, table  # noqa: F401

import parlearn
from parlearn import _core
from parlearn.cluster import KMeans, MiniBatchKMeans

# ruff: noqa: F811  (the fixture is imported)

BLOBS, TRUTH = datasets.make_blobs(2000, 6, centers=4, random_state=1)
NOISE = np.random.default_rng(0).normal(size=(2000, 5))


def cluster(cli, points, k, flags=""):
    pd.DataFrame(points).add_prefix("x").to_csv("points.csv", index=False)
    out, err = cli(f"cluster points.csv -k {k} {flags}")
    return table(out)["cluster"], err


def customers(n=1500):
    random = np.random.default_rng(0)
    orders = np.ceil(random.lognormal(0.7, 1.1, n))
    columns = {"recency": np.rint(random.exponential(90, n)), "orders": orders}
    columns["spend"] = (orders * random.lognormal(5, 1.2, n) - 40).round(2)
    return pd.DataFrame(columns, pd.Index([f"c{at}" for at in range(n)], name="who"))


@pytest.mark.parametrize(
    ("points", "truth", "least"),
    [
        (*datasets.load_wine(return_X_y=True), 0.8),
        (*datasets.load_breast_cancer(return_X_y=True), 0.6),
        (BLOBS * [1, 1e3, 0.01, 30, 1, 5], TRUTH, 0.99),
        (np.column_stack([NOISE * 1e3, BLOBS]), TRUTH, 0.99),
        (np.exp(BLOBS / 1.5), TRUTH, 0.8),
        (1e6 - np.exp(BLOBS / 1.5), TRUTH, 0.8),
        (BLOBS + np.eye(2000, 6) * 3000, TRUTH, 0.99),
    ],
    ids=["wine", "cancer", "units", "many-wide", "right-tails", "left-tails", "outliers"],
)
def test_a_table_that_needs_scaling_gets_it(cli, points, truth, least):
    labels, err = cluster(cli, points, len(set(truth)))
    assert adjusted_rand_score(truth, labels) > least
    assert "pass --no-standardize" in err
    labels, err = cluster(cli, points, len(set(truth)), "--no-standardize")
    assert adjusted_rand_score(truth, labels) < least
    assert "Scaling" not in err


@pytest.mark.parametrize(
    ("points", "k"),
    [
        (datasets.load_iris().data, 3),
        (datasets.load_digits().data, 10),
        (NOISE[:, :3] + np.outer(np.arange(2000) % 5, [12, 0, 0]), 5),
        (np.concatenate([BLOBS, BLOBS[:15] / 10 + 150]), 5),
        (np.column_stack([BLOBS, NOISE > 2.3]), 4),
    ],
    ids=["iris", "digits", "clusters-in-a-line", "small-far-cluster", "rare-flags"],
)
def test_other_tables_are_left_alone(cli, points, k):
    np.testing.assert_array_equal(cluster(cli, points, k)[0], KMeans(k, random_state=0).fit(points).labels_)


@pytest.mark.parametrize("name", ["s1", "s3", "a3", "unbalance", "spiral", "jain"])
def test_the_sipu_sets_are_left_alone(cli, data_dir, name):
    assert "Scaling" not in cli(f"cluster {data_dir}/sipu/{name}.data.gz -k 8").err


def test_an_angle_is_scaled_only_on_request(cli):
    err = cluster(cli, datasets.load_wine().data, 3, "--metric cosine -q")[1]
    assert "The scale of 'x12' swamps" in err


@pytest.mark.parametrize("flags", ["", "--standardize"])
def test_heavy_tails_get_no_segment_of_their_own(cli, flags):
    frame = customers()
    frame.to_csv("customers.csv")
    out, err = cli(f"cluster customers.csv -k 5 -o labels.csv {flags}")
    segments = frame.groupby(pd.read_csv("labels.csv")["cluster"].to_numpy())
    assert segments.size().min() > 100
    assert "'orders', 'spend' on a log-like scale" in err
    assert summary_rows(out)[0][4] == f"{segments['spend'].mean()[segments.size().idxmax()]:,.0f}"


def test_a_tail_among_zeros_is_compressed_too(cli):
    refunds = np.where(np.arange(2000) % 40, 0, np.exp(5 + 2 * NOISE[:, 0]))
    assert cluster(cli, np.column_stack([BLOBS, refunds]), 5)[0].value_counts().min() > 20


def test_online_retails_customers(cli, data_dir):
    columns = ["InvoiceNo", "Quantity", "InvoiceDate", "UnitPrice", "CustomerID"]
    log = pd.read_csv(
        data_dir / "online-retail/online-retail.csv.xz", usecols=columns, dtype={"InvoiceNo": str}
    )
    log["recency"] = (pd.Timestamp("2011-12-10") - pd.to_datetime(log["InvoiceDate"])).dt.days
    log["spend"] = log["Quantity"] * log["UnitPrice"]
    rfm = log.groupby("CustomerID").agg({"recency": "min", "InvoiceNo": "nunique", "spend": "sum"})
    assert cluster(cli, rfm.to_numpy(), 5)[0].value_counts().min() > 200


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("remarks", ["ok", "", "late", "ok"]),
        ("Customer Notes", [""] * 4),
        ("said", ["please call me back", "", "ok", "moved to a new flat"]),
    ],
)
@pytest.mark.parametrize("place", [0, 2])
def test_free_text_is_left_out(cli, name, cells, place):
    frame = pd.DataFrame({"a": [1, 2, 8, 9] * 2, "b": [1, 1, 5, 5] * 2})
    frame.insert(place, name, cells * 2)
    frame.to_csv("t.csv", index=False)
    out, err = cli("cluster t.csv -k 2")
    assert adjusted_rand_score(frame["b"], table(out)["cluster"]) == 1
    assert f"Left out as free text: '{name}'" in err


@pytest.mark.parametrize("flags", ["", "--metric manhattan", "--method spectral", "--no-standardize"])
def test_a_saved_model_labels_new_rows_by_name(cli, flags):
    frame = customers()
    frame.assign(age=1).iloc[:, [3, 0, 1, 2]].reset_index().iloc[:, ::-1].to_csv("customers.csv", index=False)
    labels = table(cli(f"cluster customers.csv -k 4 --id who --drop age --save-model m {flags}").out)
    rich = frame.nlargest(300, "spend")  # whose own means and spreads are far from the table's
    rich.assign(town="Ely", visits=7).to_csv("new.csv")
    expected = labels.set_index("who").loc[rich.index]
    pd.testing.assert_frame_equal(table(cli("predict m new.csv").out).set_index("who"), expected)

    model = parlearn.load("m")
    model.save("again")
    for each in (model, parlearn.load("again"), pickle.loads(pickle.dumps(model)), copy.deepcopy(model)):
        np.testing.assert_array_equal(each.predict(rich[model.feature_names_in_]), expected["cluster"])
    # By which C++ refuses the file.
    assert ("python.scaling" in _core.ModelFile("again").annotations) == (flags != "--no-standardize")
    rich.to_csv("anonymous.csv", index=False)
    assert table(cli("predict m anonymous.csv").out)["cluster"].tolist() == expected["cluster"].tolist()
    rich.drop(columns="spend").to_csv("short.csv")
    assert "column 'spend'" in cli("predict m short.csv", status=2).err


def test_a_scaled_model_of_version_2_gives_its_stored_labels():
    folder = Path(__file__).resolve().parents[1] / "golden" / "v2" / "segments"
    rows = pd.read_csv(folder / "rows.csv")
    model = parlearn.load(folder / "python.scaled")  # not named .model, since C++ refuses it
    np.testing.assert_array_equal(model.predict(rows.drop(columns="cluster")), rows["cluster"])


def test_centres_are_in_the_tables_units(cli):
    wine = datasets.load_wine().data
    labels = cluster(cli, wine, 3, "--save-model m")[0]
    model = parlearn.load("m")
    np.testing.assert_allclose(model.cluster_centers_, pd.DataFrame(wine).groupby(labels).mean())
    model.cluster_centers_ = model.cluster_centers_[::-1]
    np.testing.assert_array_equal(model.predict(wine), 2 - labels)
    np.testing.assert_array_equal(model.fit(wine).predict(wine), KMeans(3, random_state=0).fit(wine).labels_)


def test_columns_without_names_go_by_position(cli):
    np.savetxt("bare.txt", BLOBS * [1, 1e3, 1, 1, 1, 1])
    out = cli("cluster bare.txt -k 4 --drop 2 --save-model m").out
    assert cli("predict m bare.txt").out == out
    np.savetxt("wider.txt", np.column_stack([TRUTH, BLOBS]))
    assert "table of 6 columns, but wider.txt has 7" in cli("predict m wider.txt", status=2).err
    model = MiniBatchKMeans(4, random_state=0).fit(BLOBS)
    model.save("python.model")
    np.savetxt("bare.txt", BLOBS)
    np.testing.assert_array_equal(table(cli("predict python.model bare.txt").out)["cluster"], model.labels_)
    assert "trained on 6 columns" in cli("predict python.model wider.txt", status=2).err


def test_predict_refuses_what_has_no_meaning(cli):
    cli("cluster friends.csv --graph -k 2 --save-model graph")
    assert "clusters of a graph" in cli("predict graph shops.csv", status=2).err
    cli("cluster shops.csv -k 2 --save-model m")
    assert "--user-column is for a recommender" in cli("predict m shops.csv --user-column 0", status=2).err


@pytest.mark.parametrize("flags", ["", "--no-standardize", "--columns recency,spend", "--metric cosine"])
def test_the_picture_has_profiles_and_room_for_the_bulk(cli, monkeypatch, flags):
    figures, frame = [], customers()
    frame.iloc[:3] = [[9e4, 1, 1], [1, 9e3, 1], [1, 1, 9e6]]
    frame.to_csv("customers.csv")
    save = Figure.savefig
    monkeypatch.setattr(Figure, "savefig", lambda self, *a, **k: (figures.append(self), save(self, *a, **k)))
    labels = table(cli(f"cluster customers.csv -k 4 --plot p.png {flags}").out)["cluster"].to_numpy()
    assert Path("p.png").stat().st_size
    (main, _), profiles = (part.axes for part in figures[0].subfigs)
    dots = (main.transData + main.transAxes.inverted()).transform(main.collections[0].get_offsets().data)
    assert np.ptp(np.quantile(dots, [0.05, 0.95], axis=0), axis=0).min() > 0.1
    assert profiles[-1].get_title() == "spend"
    medians = frame["spend"].groupby(labels).median()
    np.testing.assert_allclose(sorted(profiles[-1].collections[-1].get_offsets()[:, 0]), sorted(medians))
