"""``parlearn cluster``, as a user meets it: labels by id, a summary, a picture, or one line on a mistake."""

import io
import re
import runpy
import shlex
import sys
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread
from sklearn.datasets import load_digits, make_circles
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score

import parlearn
from parlearn._cli.main import main
from parlearn.cluster import KMeans, MiniBatchKMeans, SpectralClustering
from parlearn.manifold import SpectralEmbedding
from parlearn.neighbors import KNeighborsClassifier, KNeighborsRegressor, NearestNeighbors

SHOPS = "shop_id,staff,sales\n007,1,10\n=1+1,30,21\n7,2,12\nZoë,32,23\nNA,6,14\n"
CAMPS = [[f"{letter}{number}" for number in range(size)] for letter, size in (("a", 12), ("b", 10))]


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Run a line in a folder with shops.csv, and two cliques: joined in friends.csv, at odds in foes.csv."""
    monkeypatch.chdir(tmp_path)
    Path("shops.csv").write_text(SHOPS, encoding="utf-8")
    cliques = "from,to,weight\n" + "".join(f"{u},{v},1\n" for camp in CAMPS for u, v in combinations(camp, 2))
    Path("friends.csv").write_text(cliques.replace("a3,a5,1", "a3,a5,2") + "a0,b0,1\na1,a1,1\n")
    Path("foes.csv").write_text(cliques + "".join(f"{u},{v},-1\n" for u in CAMPS[0] for v in CAMPS[1]))

    def run(line, status=0):
        code = main(shlex.split(line))
        captured = capsys.readouterr()
        assert code == status, captured.err
        return captured

    return run


def table(text):
    return pd.read_csv(io.StringIO(text), keep_default_na=False)


def groups(text):
    labels = table(text)
    return sorted(sorted(part.iloc[:, 0]) for _, part in labels.groupby("cluster"))


def summary_rows(text):
    """The summary's rows, less the cluster's number."""
    return [re.split(r"\s{2,}", line.strip())[1:] for line in text.splitlines() if re.match(r" +\d+  ", line)]


def test_labels_go_to_standard_output_by_id(cli):
    out, err = cli("cluster shops.csv -k 2")
    assert table(out)["shop_id"].tolist() == ["007", "'=1+1", "7", "Zoë", "NA"]
    assert groups(out) == [["'=1+1", "Zoë"], ["007", "7", "NA"]]
    assert "5 rows on 2 columns: 'staff', 'sales'" in err
    assert "what sets it apart" in err
    assert cli("cluster shops.csv -k 2 -q") == (out, "")
    assert cli("cluster shops.csv -k 2 -o /dev/stdout") == (out, err)


@pytest.mark.parametrize(
    ("flags", "staff"), [("", "3.0"), ("--standardize", "3.0"), ("--metric manhattan --standardize", "2.0")]
)
def test_the_summary_gives_centres_in_the_tables_own_units(cli, flags, staff):
    out = cli(f"cluster shops.csv -k 2 -o labels.csv {flags}").out
    assert summary_rows(out)[0][:4] == ["3", "60.0%", staff, "12.00"]
    assert "low staff" in summary_rows(out)[0][-1]
    assert "high sales" in summary_rows(out)[1][-1]
    assert len(groups(Path("labels.csv").read_text(encoding="utf-8"))) == 2


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan", "kl", "itakura_saito"])
def test_the_command_is_the_estimator(cli, metric):
    frame = pd.DataFrame(np.random.default_rng(0).integers(1, 99, (200, 10)).astype(float)).add_prefix("x")
    frame.to_csv("wide.csv", index=False)
    out = cli(f"cluster wide.csv -k 4 --metric {metric} --seed 5 --threads 3 -o l.parquet --save-model m").out
    expected = KMeans(4, metric=metric, random_state=5).fit(frame).labels_
    assert pd.read_parquet("l.parquet").to_dict("list") == {
        "row": list(range(200)),
        "cluster": list(expected),
    }
    np.testing.assert_array_equal(parlearn.load("m").predict(frame), expected)
    assert parlearn.load("m").feature_names_in_.tolist() == list(frame)
    if metric != "manhattan":
        name, center, overall = re.search(r"(x\d) \((\S+) vs (\S+)\)", summary_rows(out)[0][-1]).groups()
        largest = frame[expected == np.bincount(expected).argmax()]
        assert (center, overall) == (f"{largest[name].mean():.1f}", f"{frame[name].mean():.1f}")


def test_pixels_swamp_nothing_but_known_classes_are_questioned(cli):
    load_digits(as_frame=True).frame[:200].to_csv("digits.csv")
    assert "Clustering on 'target' too" in cli("cluster digits.csv -k 3 -q").err
    assert cli("cluster digits.csv -k 3 -q --drop target").err == ""


@pytest.mark.parametrize(
    "flags", ["-k 2 --method spectral", "-k 2 --neighbors 12", "-k 2 --laplacian unnormalized", "-k auto"]
)
def test_the_spectral_method_finds_rings(cli, flags):
    points, truth = make_circles(400, factor=0.3, noise=0.04, random_state=0)
    np.savetxt("rings.txt", points)
    out, err = cli(f"cluster rings.txt {flags}")
    assert adjusted_rand_score(truth, table(out)["cluster"]) == 1
    assert "eigengap suggests 2 clusters" in err


def test_a_graph_is_summed_up_by_its_edges(cli):
    out, err = cli("cluster friends.csv --graph -k 2 -o labels.csv")
    assert groups(Path("labels.csv").read_text()) == list(map(sorted, CAMPS))
    assert summary_rows(out) == [
        ["12", "54.5%", "66", "1", "a3, a5, a0, a1"],
        ["10", "45.5%", "45", "1", "b0, b1, b2, b3"],
    ]
    assert "22 nodes with 112 edges, of weights 1 to 2; ignoring 1 self-loop" in err
    assert "eigengap suggests 2 clusters" in out


def test_negative_weights_take_the_signed_laplacian(cli):
    out, err = cli("cluster foes.csv --graph -k 2")
    assert groups(out) == list(map(sorted, CAMPS))
    assert "Using the signed Laplacian, since the graph has 120 negative edges" in err
    assert summary_rows(err)[0][:6] == ["12", "54.5%", "66", "0", "0", "120"]


def test_stray_nodes_are_labelled_and_counted(cli):
    Path("stray.csv").write_text(Path("friends.csv").read_text() + "alone,alone,1\n")
    out, err = cli("cluster stray.csv --graph -k 2 --plot stray.png")
    assert table(out).set_index("node")["cluster"]["alone"] == -1
    assert "Labelled -1: 1 node" in err
    assert [row[:4] for row in summary_rows(err)] == [["12", "54.5%", "66", "1"], ["10", "45.5%", "45", "1"]]


def test_a_small_component_can_be_kept(cli):
    Path("stray.csv").write_text(Path("foes.csv").read_text() + "x,y,1\n")
    assert ["x", "y"] in groups(cli("cluster stray.csv --graph -k 2 --no-weight --min-component-size 2").out)
    assert "--min-component-size" in cli("cluster stray.csv --graph -k 2 --min-component-size 3 -q").err


def test_max_iter_reaches_the_estimator(cli):
    cli("cluster shops.csv -k 2 --max-iter 1 --save-model m")
    assert parlearn.load("m").max_iter == 1


def test_real_departments(cli, data_dir):
    folder = data_dir / "email-eu-core"
    assert "pass --graph" in cli(f"cluster {folder}/email-Eu-core.txt -k 2").err
    labels = table(cli(f"cluster {folder}/email-Eu-core.txt --graph -k 42").out)
    truth = np.loadtxt(folder / "email-Eu-core-department-labels.txt", int)
    np.testing.assert_array_equal(labels["node"], truth[:, 0])
    assert normalized_mutual_info_score(truth[:, 1], labels["cluster"]) >= 0.69


@pytest.mark.parametrize(
    "line", ["shops.csv", "shops.csv --columns staff", "foes.csv --graph", "solid.csv --metric cosine"]
)
def test_a_picture_shows_both_clusters(cli, line):
    Path("solid.csv").write_text("1,0,0\n9,1,0\n0,1,5\n0,1,7\n")
    assert cli(f"cluster {line} -k 2 -q --plot p.png").err == ""
    image = imread("p.png")[..., :3]
    left = image[: int(0.7 * len(image)), : int(0.74 * image.shape[1])]  # without the bars and the profiles
    for color in ([0.12, 0.47, 0.71], [1, 0.5, 0.05]):
        assert (np.abs(left - color).max(axis=2) < 0.2).sum() > 30


def test_names_stay_text(cli):
    Path("$^$.csv").write_text('id,$\\frac$ 价格,"a\x1b[2Jb"\n1,1,1\n2,2,2\n3,9,9\n', encoding="utf-8")
    out, err = cli("cluster $^$.csv -k 2 -o labels.csv -q --plot p.svg")
    assert ("\x1b" not in out, "$\\frac$ 价格" in out, err) == (True, True, "")
    assert "$\\frac$ 价格" in Path("p.svg").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("shops.csv", "required: -k"),
        ("shops.csv -k 0", "expected an integer from 1"),
        ("shops.csv -k 6", "only 5 rows"),
        ("absent.csv -k 2", "absent.csv: No such file"),
        ("shops.csv -k 2 --no-id --columns shop_id,staff", "line 3: .*'shop_id'.*'=1\\+1'"),
        ("shops.csv -k 2 --drop cost", "no dropped column 'cost'"),
        ("shops.csv -k 2 --columns staff,", "commas between"),
        ("shops.csv -k 2 --id staff --columns staff", "both give the column 'staff'"),
        ("shops.csv -k 2 --encoding ascii", "line 5: .* --encoding"),
        ("shops.csv -k 2 --reciprocal sum", "--reciprocal .* pass --graph"),
        ("shops.csv -k 2 --method kmeans --laplacian signed", "--laplacian needs --method spectral"),
        ("shops.csv -k auto --metric cosine", "for k-means"),
        ("shops.csv -k 2 --standardize --metric kl", "negative numbers"),
        ("foes.csv -k 2 --columns weight --no-id --metric kl", "'weight' is -1 in row 111"),
        ("friends.csv -k 2", "'to' holds text.* pass --graph"),
        ("foes.csv -k 2 --graph --laplacian normalized", "120 negative weights.* --laplacian signed"),
        ("friends.csv -k 2 --graph --standardize", "only on a table"),
        ("friends.csv -k 2 --graph --method kmeans", "needs a table"),
        (
            "friends.csv -k 2 --graph --weight-column from --source-column from",
            "--source-column and --weight-column",
        ),
        # Outputs are checked first: the data is not even opened.
        ("absent.csv -k 2 -o nowhere/labels.csv", "Cannot write nowhere/labels.csv"),
        ("absent.csv -k 2 --plot nowhere/p.png", "Cannot write nowhere/p.png"),
        ("absent.csv -k 2 --save-model .", "is a directory"),
        ("absent.csv -k 2 -o labels.xlsx", ".xlsx files are not supported"),
        ("absent.csv -k 2 --plot p.txt", "must end in .png"),
        ("absent.csv -k 2 -o same --save-model ./same", "different files"),
        ("shops.csv -k 2 -o shops.csv", "would overwrite the input"),
    ],
)
def test_a_mistake_is_one_line(cli, line, cause):
    before = sorted(Path().iterdir())
    out, err = cli(f"cluster {line}", status=2)
    assert re.fullmatch(f"parlearn: error: .*{cause}.*\n", err)
    assert (out, sorted(Path().iterdir())) == ("", before)


@pytest.mark.parametrize(
    ("text", "flags", "status", "words"),
    [
        ("a,b\n1,2\n", "-k auto", 2, "the data has 1 sample"),
        ("a,b\n1,1\n1,1\n", "-k 2", 0, "the data has too few distinct rows."),
        ("id,a,b\n7,1,1\n8,2,-1e40\n", "-k 2 --no-standardize", 2, "'b' is -1e+40 in the row 8"),
        ("id,a,b\n7,1,1\n8,2,-1e40\n", "-k 2 --standardize", 0, "2 clusters"),
        ("a b 1e40\nb c 1\n", "-k 2 --graph", 2, "Weights are at most 1e+30"),
    ],
)
def test_messages_never_speak_of_x(cli, text, flags, status, words):
    Path("odd.csv").write_text(text)
    err = cli(f"cluster odd.csv {flags}", status).err
    assert words in err
    assert "X" not in err


def test_matplotlib_is_asked_for_before_the_work(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)
    assert "pip install 'parlearn[plot]'" in cli("cluster absent.csv -k 2 --plot p.png", status=2).err
    assert cli("cluster shops.csv -k 2").out


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        (KMeans(2, init=np.array([[0.0, 0], [9, 9]])), {"cluster sizes": "20, 10", "init": "2 rows"}),
        (MiniBatchKMeans(2, random_state=0), {"clusters": "2"}),
        (SpectralClustering(2, random_state=0), {"cluster sizes": "20, 10", "laplacian": "normalized"}),
        (SpectralEmbedding(2, n_neighbors=15, random_state=0), {"n_components": "2"}),
        (NearestNeighbors(), {"n_neighbors": "5"}),
        (KNeighborsClassifier(), {"classes": "0, 1"}),
        (KNeighborsRegressor(), {"weights": "uniform"}),
    ],
    ids=lambda value: type(value).__name__,
)
def test_info_describes_each_model_and_recommenders_refuse_it(cli, model, expected):
    classes = np.arange(30) // 20
    points = pd.DataFrame(
        np.random.default_rng(0).normal(size=(30, 2)) + 9 * classes[:, np.newaxis], columns=["x", "y"]
    )
    model.fit(points, classes).save("m")
    facts = dict(re.split(r"\s{2,}", line, maxsplit=1) for line in cli("info m").out.splitlines())
    common = {"model": type(model).__name__, "trained": "True", "rows": "30", "feature names": "'x', 'y'"}
    assert facts.items() >= (common | expected).items()
    others = [] if hasattr(model, "labels_") else ["predict m shops.csv"]
    for line in ("recommend m", "evaluate m shops.csv", *others):
        assert f"{type(model).__name__}, which is not a recommender" in cli(line, status=2).err


def test_the_worked_example_and_its_command(cli, capsys):
    example = runpy.run_path(str(Path(__file__).resolve().parents[2] / "examples" / "clustering.py"))
    kmeans, *spectral = map(float, re.findall(r": (\d\.\d\d)", capsys.readouterr().out))
    assert kmeans > 0.55
    assert len(spectral) == 3
    assert min(spectral) > 0.65
    cli(example["__doc__"].split("parlearn ")[-1])
    assert len(pd.read_csv("labels.csv")) == 1797
