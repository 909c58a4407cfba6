"""``--report``: a page whose figures are true, and in which a user's text stays text."""

import json
import os
import re
import shutil
import subprocess
from html.parser import HTMLParser
from pathlib import Path
from xml.etree.ElementTree import TreeBuilder

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread

from parlearn._cli.main import main
from parlearn.recommend import ItemKNN, evaluate, read_interactions

MARKUP = "<script>document.title='ran'</script><img src=x>\"'&amp;{{7*7}}</svg><!--"
CUT = "2024-03-10"


class _Parser(HTMLParser):
    def __init__(self):
        super().__init__()
        self.tree = TreeBuilder()

    def handle_starttag(self, tag, attrs):
        self.tree.start(tag, dict(attrs))
        if tag == "meta":
            self.tree.end(tag)

    def handle_endtag(self, tag):
        self.tree.end(tag)

    def handle_data(self, data):
        self.tree.data(data)


def parse(html=None):
    parser = _Parser()
    parser.feed(Path("r.html").read_text(encoding="utf-8") if html is None else html)
    return parser.tree.close()


def text(element):
    return " ".join("".join(element.itertext()).split())


def section(page, name):
    return page.find(f".//section[@id='{name}']")


def rows(table):
    found = (row for row in table.iter("tr") if row.find("th[@scope='row']") is not None)
    return {text(row[0]): list(row)[1:] for row in found}


def percent(element, attribute):
    return float(element.get(attribute).removesuffix("%"))


def make_log():
    """Users keep to one of four genres. The last twenty come only at the end."""
    random = np.random.default_rng(0)
    users = random.integers(220, size=3500)
    items = users % 4 + 4 * (30 * random.random(3500) ** 2).astype(int)
    hours = np.where(users < 200, random.integers(90 * 24, size=3500), random.integers(2000, 2160, 3500))
    times = np.datetime64("2024-01-01T00:00:00") + hours.astype("m8[h]")
    return pd.DataFrame({"user": users, "item": items, "time": times})


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    make_log().to_csv("log.csv", index=False)

    def run(line, *more, status=0):
        code = main([*line.split(), *more])
        captured = capsys.readouterr()
        assert code == status, captured.err
        return captured

    return run


def test_the_figures_are_those_of_the_trial(cli):
    Path("log.csv").write_text(Path("log.csv").read_text() + ",3,2024-01-05 00:00:00\n" * 2)
    err = cli(f"train log.csv -o m --model knn --split-at {CUT} --report r.html -q").err
    page = parse()
    assert "Skipped 2 rows with no user" in err
    assert re.search("3,500events.*user 'user'.*Skipped 2 rows with no user", text(section(page, "data")))
    assert "shows a few users' ids and histories" in text(page)

    with pytest.warns(UserWarning, match="Skipped"):
        train, test = read_interactions("log.csv").split(by="time", at=CUT)
    model = ItemKNN(random_state=0).fit(train)
    expected = evaluate(model, test)
    tables = [section(page, "models").find(".//table"), *section(page, "users").iter("table")]
    for table, users in zip(tables, ("known", "known", "cold"), strict=True):
        group, shown = expected[users], rows(table)
        margin = 1.96 * group["standard_errors"]["ndcg"]
        assert text(shown["ItemKNN"][1]) == f"{group['ndcg']:.4f} ± {margin:.4f}"
        assert (
            text(shown["most popular baseline"][1])[:6] == f"{group['baselines']['popularity']['ndcg']:.4f}"
        )
        bar, line = (shown["ItemKNN"][0].find(f".//{tag}") for tag in ("rect", "line"))
        assert percent(line, "x2") / percent(bar, "width") == pytest.approx(1 + margin / group["ndcg"], 0.01)
    assert re.search(f"{expected['known']['hit_rate']:.0%} of ItemKNN's .*clearly better", text(page))

    log = make_log()
    late = log["time"] >= CUT
    bars = [re.findall(r"\d+", text(bar).split(": ")[1]) for bar in section(page, "time").iter("g")]
    days = late.groupby(log["time"].dt.date)
    assert [list(map(int, bar)) for bar in bars] == np.column_stack([days.size(), days.sum()]).tolist()
    assert percent(page.find(".//line[@class='cut']"), "x1") == pytest.approx(100 * 69 / 90, abs=0.1)

    past = log[~late].groupby("user")["item"].agg(set)
    future = (log[late].groupby("user")["item"].agg(set).reindex(past.index).dropna() - past).dropna()
    future = future[future.map(len) > 0]
    coverage, bias = map(rows, section(page, "coverage").iter("table"))
    assert text(coverage["ItemKNN"][1]) == f"{expected['known']['coverage']:.0%}"
    top = past.explode().value_counts().index[:2]  # a hundredth of 120 items, rounded up
    listed = model.recommend(future.index)["item"]
    for name, items in (("ItemKNN", listed), ("held-out events", future.explode())):
        assert percent(bias[name][0].find(".//rect"), "width") == pytest.approx(
            100 * items.isin(top).mean(), abs=0.01
        )

    articles = list(page.iter("article"))
    assert len(articles) == 4
    for article in articles:
        user = int(text(article.find("h3/bdi")))
        history, listed, held_out = (
            [int(text(item)) for item in column.findall(".//li/bdi")] for column in article.find("div")
        )
        lists = model.recommend(user, explain=True)
        assert listed == lists["item"].tolist()
        reasons = [text(reason) for reason in article.findall(".//small[@class='reason']")]
        assert reasons == [
            f"goes with {because}" if reason == "similar" else reason
            for reason, because in zip(lists["reason"], lists["because"], strict=True)
        ]
        assert set(history) <= past[user]
        assert history[0] == log[~late & (log["user"] == user)].sort_values("time")["item"].iloc[-1]
        assert set(held_out) == future[user]
        assert {int(text(item)) for item in article.findall(".//li[@class='hit']/bdi")} == future[user] & {
            *listed
        }


def test_a_comparison_shows_its_table_and_every_cut(cli):
    line = "compare log.csv --model popular --model knn --splits 2 --json"
    out, err = cli(f"{line} --report r.html")
    figures, page = json.loads(out)["models"], parse()
    assert figures["knn"]["ndcg"] == json.loads(cli(line).out)["models"]["knn"]["ndcg"]
    shown = rows(section(page, "models"))
    assert (len(shown), next(iter(shown))) == (4, "knn")
    for name in ("knn", "popular"):
        assert text(shown[name][1]) == f"{figures[name]['ndcg']:.4f} ± {1.96 * figures[name]['ndcg_se']:.4f}"
    assert len(page.findall(".//line[@class='cut']")) == 2
    assert "lists from knn" in text(section(page, "examples"))
    assert "users' ids and histories" in err


@pytest.mark.parametrize("column", ["Product Name", "Bezeichnung"])
def test_items_go_by_title(cli, column):
    titles = {"item": range(1, 120), "brand_name": "Acme", column: [f"Mug {at}" for at in range(1, 120)]}
    pd.DataFrame(titles).to_csv("items.csv", index=False)
    line = "compare log.csv --model knn --splits 1 --report r.html"
    cli(line)
    ids = [text(each) for each in parse().findall(".//li//bdi")]
    cli(f"{line} --catalog items.csv")
    assert "0" in ids
    assert [text(each) for each in parse().findall(".//li//bdi")] == [
        at if at == "0" else f"Mug {at}" for at in ids
    ]


def test_a_model_below_its_baseline_is_called_worse(cli):
    log = make_log()
    log.assign(rating=1 + log["item"] // 25).to_csv("ratings.csv", index=False)  # the rare items rate best
    cli("compare ratings.csv --model popular --splits 1 --report r.html")
    assert "no clear difference" in text(parse())
    days = (log["time"] - log["time"].min()).dt.days
    log.assign(item=log["item"] + 120 * (days // 30)).to_csv("seasons.csv", index=False)
    cli("train seasons.csv -o m --model popular --half-life 100000d --report r.html")
    assert "clearly worse" in text(parse())


@pytest.mark.parametrize(
    ("change", "flags", "words"),
    [
        (lambda log: log.drop(columns="time"), "--model knn", "no times.*a random draw"),
        (lambda log: log.drop(columns="time"), "--model knn --ordered", "no times.*last event"),
        (lambda log: log.assign(time=np.arange(len(log)) / 7), "--model knn", "from 0 to 499.857"),
        (
            lambda log: log.assign(time=log["time"].astype("M8[ms]").astype(int)),
            "--model knn",
            "01-01.*per day",
        ),
        (lambda log: log.assign(time=5), "--model knn", "from 5 to 5"),
        (lambda log: log.assign(rating=1 + log["item"] % 5), "--model mf --factors 2", "RMSE.*mean rating"),
        (lambda log: log, "--model knn --include-seen", "may repeat"),
        (
            lambda log: log.assign(user=log["time"].dt.day_of_year),
            f"--model knn --split-at {CUT}",
            "0 known users",
        ),
        (lambda log: log.assign(item=log["user"]), "--model knn --split last", "no list could be measured"),
    ],
)
def test_any_log_gets_a_page(cli, change, flags, words):
    change(make_log()).to_csv("log.csv", index=False)
    cli(f"train log.csv -o m --report r.html -q {flags}")
    assert re.search(words, text(parse()))
    assert not re.search(r"\b(nan|None|inf)\b", Path("r.html").read_text(encoding="utf-8"))


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("train absent.csv -o m --report r.pdf", "must end in .html"),
        ("compare absent.csv --report nowhere/r.html", "Cannot write nowhere/r.html"),
        ("compare absent.csv --catalog items.csv", "needs --report"),
        ("train absent.csv -o r.html --report ./r.html", "different files"),
    ],
)
def test_a_bad_name_is_refused_before_the_work(cli, line, cause):
    assert cause in cli(line, status=2).err


def test_bytes_and_control_characters_are_spelled_out(cli):
    name = os.fsdecode(b"caf\xe9.csv")
    log = make_log()
    log.assign(user="\x1b[2J" + log["user"].astype(str)).to_csv(name, index=False)
    cli("train -o m --model popular --report r.html -q", name)
    assert re.search(r"caf\\udce9\.csv.*User \\x1b\[2J", text(parse()))


def test_markup_stays_text_in_chromium(cli, tmp_path):
    if shutil.which("chromium") is None:
        assert not os.environ.get("CI"), "CI must have chromium"
        pytest.skip("chromium is not installed")
    name, log = "<img src=x>&lt;.csv", make_log()
    log = log.assign(user=MARKUP + log["user"].astype(str), item=MARKUP + log["item"].astype(str))
    log.assign(**{"<iframe>": 0}).rename(columns={"user": "<u>who"}).to_csv(name, index=False)
    titled = log["item"].unique()[::2]
    pd.DataFrame({"item": titled, "title": titled + "00", "<u>kind": 1}).to_csv("items.csv", index=False)
    flags = "--model auto --factors 8 --splits 1 --catalog items.csv --user-column <u>who"
    cli(f"compare --report r.html -q {flags}", name)
    # Without its policy, so that only the escaping protects the page.
    html, n_policies = re.subn("<meta http-equiv=.*", "", Path("r.html").read_text(encoding="utf-8"))
    Path("bare.html").write_text(html, encoding="utf-8")
    assert n_policies == 1

    def chromium(action, file):
        offline = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
        flags = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage", *offline]
        flags += [f"--user-data-dir={tmp_path / 'profile'}", "--window-size=1100,2400", action]
        command = ["chromium", *flags, (tmp_path / file).as_uri()]
        return subprocess.run(command, check=True, capture_output=True, encoding="utf-8", timeout=180).stdout

    page = parse(chromium("--dump-dom", "bare.html"))
    assert not {each.tag for each in page.iter()} & {"script", "img", "iframe", "u", "link", "a", "object"}
    assert not {key for each in page.iter() for key in each.attrib} & {"src", "href", "style", "onerror"}
    assert text(page.find("head/title")) == text(page.find(".//h1")) == f"Recommendations from {name}"
    assert re.search("user '<u>who'.*Left out: '<iframe>'", text(section(page, "data")))
    shown = [text(each) for each in section(page, "examples").iter("bdi")]
    assert set(shown) & set(titled + "00")
    assert set(shown) & set(log["item"])
    assert all(re.fullmatch(re.escape(MARKUP) + r"\d+", each) for each in shown)
    reasons = {text(each) for each in page.findall(".//small[@class='reason']")}
    assert reasons
    assert not reasons & {"goes with", "often follows", "described like"}  # each needs an object
    parts = [text(cells[1]) for cells in rows(section(page, "signals")).values()]
    assert sum(float(part[:-1]) for part in parts if part.endswith("%")) == pytest.approx(100, abs=3)

    chromium(f"--screenshot={tmp_path / 'page.png'}", "r.html")
    pixels = np.rint(255 * imread("page.png")[..., :3])
    for color in ("5b9bd9", "e8933f", "c3cad3"):  # of the models, the held-out events and the baselines
        assert (pixels == list(bytes.fromhex(color))).all(axis=2).sum() > 2000
