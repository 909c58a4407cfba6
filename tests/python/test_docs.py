"""The manual's Python examples and commands run, in order, as a reader would paste them."""

import gzip
import lzma
import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import dump_svmlight_file, make_blobs

import parlearn
from parlearn._cli.demo_data import chosen_ratings
from parlearn._cli.main import main

ROOT = Path(__file__).resolve().parents[2]
PAGES = ["README.md", *sorted(f"docs/{page.name}" for page in ROOT.glob("docs/*.md"))]
PRINTED = {
    "README.md": "popularity",
    "docs/choosing.md": r"(?s)AutoRecommender.*EASE.*RoBiRank.*recent_popularity",
    "docs/evaluation.md": "recent_popularity counts from",
    "docs/ranking-with-features.md": "ann +airplane",
    "docs/recommending.md": "popularity",
    "docs/shop.md": r"(?s)title +price +reason +because(.*?PRODUCT \d+){5}",
    "docs/word-vectors.md": "on 3 of 4 pairs",
}


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)


def script(page, with_mpi=False):
    return "\n".join(block for block in blocks(page, "python") if ("mpi4py" in block) == with_mpi)


def commands(page):
    lines = "".join(blocks(page, "sh")).splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("parlearn ")]


def write_events():
    data = chosen_ratings(200, 80, 20)
    train, test = (part.to_frame() for part in data.split(test_size=0.2, random_state=0))
    for name in "ratings.csv", "plays.csv":
        data.to_frame().to_csv(name, index=False)
    hours = np.random.default_rng(0).integers(90 * 24, size=len(data)).astype("m8[h]")
    data.to_frame().assign(time=np.datetime64("2024-01-01T00:00:00") + hours).to_csv(
        "events.csv", index=False
    )
    train.set_axis(["buyer", "sku", "price"], axis=1).to_csv("orders.csv.gz", index=False)
    train.to_csv("ratings.tr", sep=" ", header=False, index=False)
    test.to_csv("ratings.te", sep=" ", header=False, index=False)
    test[["user", "item"]].to_csv("pairs.csv", index=False)
    test.assign(user=test["user"] + 1000).to_csv("test.csv", index=False)


def write_shop():
    events = pd.read_csv("events.csv", parse_dates=["time"])
    events[::40].assign(user=events["user"] + 500, time=np.datetime64("2024-04-01")).to_csv(
        "today.csv", index=False
    )
    items = np.unique(events["item"])
    products = {"item": items, "title": "Mug", "brand": items % 7, "in_stock": items % 4 > 0}
    pd.DataFrame(products).to_csv("products.csv", index=False)
    retail = {
        "InvoiceNo": events.index,
        "StockCode": events["item"].astype(str).replace({"1": "85123A", "2": "71053"}),
        "Description": "PRODUCT " + events["item"].astype(str),
        "Quantity": np.where(events.index % 50, 6, -6),
        "InvoiceDate": events["time"],
        "UnitPrice": events["item"] % 12,
        "CustomerID": (events["user"] + 17800).where(events.index % 9 > 0),
    }
    pd.DataFrame(retail).to_csv("online-retail.csv", index=False)


def write_points_and_graphs():
    X, _ = make_blobs(200, 3, centers=5, random_state=0)
    for name in "table.csv", "customers.csv":
        pd.DataFrame(X, columns=["a", "b", "c"]).to_csv(name, index=False)
    for rank in range(2):
        np.save(f"rows-{rank}.npy", X[rank::2])
    cliques = [(a, b) for a in range(120) for b in range(a) if a // 10 == b // 10 or a == b + 1]
    for name in "edges.txt", "friends.txt":
        np.savetxt(name, cliques, fmt="%d")
    pd.DataFrame(cliques, columns=["sender", "recipient"]).to_csv("mail.csv.gz", index=False)


def write_texts():
    random = np.random.default_rng(0)
    for name in "train.txt", "test.txt":
        X = random.normal(size=(300, 4))
        grades = np.digitize(X[:, 0] + random.normal(size=300), [0, 1])
        dump_svmlight_file(X, grades, name, query_id=np.arange(300) // 10, zero_based=False)
    lines = (" ".join(f"w{line % 3}{word}" for word in random.integers(5, size=10)) for line in range(300))
    Path("corpus.txt.gz").write_bytes(gzip.compress("\n".join(lines).encode()))


@pytest.fixture
def readers_files(tmp_path, monkeypatch):
    """A working folder with the files that the manual supposes its reader to have."""
    monkeypatch.chdir(tmp_path)
    write_events()
    write_shop()
    write_points_and_graphs()
    write_texts()


@pytest.mark.filterwarnings("error::UserWarning", "ignore:There is no checkpoint at work.ckpt yet")
@pytest.mark.usefixtures("readers_files")
@pytest.mark.parametrize("page", [page for page in PAGES if script(page) or page in PRINTED])
def test_the_python_runs_without_a_warning(page, capsys):
    exec(compile(script(page), page, "exec"), {})
    if page in PRINTED:
        assert re.search(PRINTED[page], capsys.readouterr().out)


@pytest.mark.usefixtures("readers_files")
@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)])
def test_the_commands_succeed(page, capsys):
    for arguments in commands(page):
        if "--plot" in arguments:
            pytest.importorskip("matplotlib")
        assert main(arguments) == 0, capsys.readouterr().err


@pytest.mark.usefixtures("readers_files")
@pytest.mark.parametrize(
    "page", [*(page for page in PAGES if script(page, True)), "examples/many_machines.py"]
)
def test_the_python_for_many_machines_saves_a_model(page, launch):
    source = script(page, True) if page in PAGES else (ROOT / page).read_text(encoding="utf-8")
    Path("script.py").write_text(source, encoding="utf-8")
    subprocess.run([*launch(2), sys.executable, "-m", "mpi4py", "script.py"], check=True, timeout=300)
    (saved,) = Path().glob("*.model")
    assert parlearn.load(saved).n_iter_ > 0


def test_the_readme_links_every_page():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    assert [page for page in PAGES[1:] if f"]({page})" not in readme] == []


def test_links_lead_to_files_and_headings():
    def anchors(page):
        headings = re.findall(r"^#+ (.+)", page.read_text(encoding="utf-8"), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}

    for page in (ROOT / name for name in PAGES):
        for path, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text(encoding="utf-8")):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name}: {path}"
            assert not anchor or anchor in anchors(target), f"{page.name}: {path}#{anchor}"


@pytest.mark.filterwarnings("error::UserWarning")
def test_the_worked_example_beats_popularity(data_dir, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["movielens.py", str(data_dir / "ml-latest-small" / "ratings.csv.xz")])
    runpy.run_path(str(ROOT / "examples" / "movielens.py"))
    out = capsys.readouterr().out
    model, popularity = (float(line.split()[3]) for line in out.splitlines()[2:4])
    assert model > 1.2 * popularity
    assert "1196" in out  # The Empire Strikes Back, for whoever liked Star Wars


@pytest.mark.filterwarnings("error::UserWarning")
def test_the_shop_example_runs_on_the_real_file(data_dir, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with lzma.open(data_dir / "online-retail" / "online-retail.csv.xz") as file:
        Path("online-retail.csv").write_bytes(b"".join(file.readlines(5_000_000)))  # the first weeks
    assert len(blocks("docs/shop.md", "python")[0].splitlines()) < 15
    names = {}
    exec(script("docs/shop.md"), names)
    lists = names["lists"]
    assert (len(lists), lists["cold"].any()) == (5, False)
    assert lists["price"].between(2, 10).all()
    assert lists[["title", "reason"]].notna().all(axis=None)
