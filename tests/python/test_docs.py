"""The Python examples in the manual run, in order, as a reader would paste them."""

import re
import runpy
import sys
from pathlib import Path

import pytest

from parlearn._cli.demo_data import chosen_ratings

ROOT = Path(__file__).resolve().parents[2]


def run_examples(page):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)
    assert blocks
    exec(compile("\n".join(blocks), page, "exec"), {})


@pytest.mark.parametrize("page", ["README.md", "docs/recommending.md"])
def test_examples_run(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    chosen_ratings(200, 80, 20).to_frame().to_csv("ratings.csv", index=False)
    run_examples(page)
    assert "popularity" in capsys.readouterr().out


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize(
    "name",
    [
        "kmeans",
        "neighbors",
        "spectral",
        "eigensolver",
        "pca",
        "nmf",
        "linear-models",
        "lasso",
        "logistic-regression",
        "svm",
    ],
)
def test_the_estimators_guides_run_without_a_warning(name):
    run_examples(f"docs/{name}.md")


@pytest.mark.filterwarnings("error::UserWarning")
def test_the_guide_to_word_vectors_runs_without_a_warning(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    run_examples("docs/word-vectors.md")
    assert "on 3 of 4 pairs" in capsys.readouterr().out


def test_links_lead_to_files_and_headings():
    def anchors(page):
        headings = re.findall(r"^#+ (.+)", page.read_text(encoding="utf-8"), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}

    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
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
