"""The Python examples in the manual run, in order, as a reader would paste them."""

import re
import runpy
import sys
from pathlib import Path

import pytest

from parlearn._cli.demo_data import chosen_ratings

ROOT = Path(__file__).resolve().parents[2]


@pytest.mark.parametrize("page", ["README.md", "docs/recommending.md"])
def test_examples_run(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    chosen_ratings(200, 80, 20).to_frame().to_csv("ratings.csv", index=False)
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)
    exec(compile("\n".join(blocks), page, "exec"), {})
    assert "popularity" in capsys.readouterr().out


@pytest.mark.filterwarnings("error::UserWarning")
def test_the_worked_example_beats_popularity(data_dir, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["movielens.py", str(data_dir / "ml-latest-small" / "ratings.csv.xz")])
    runpy.run_path(str(ROOT / "examples" / "movielens.py"))
    out = capsys.readouterr().out
    model, popularity = (float(line.split()[3]) for line in out.splitlines()[2:4])
    assert model > 1.2 * popularity
    assert "1196" in out  # The Empire Strikes Back, for whoever liked Star Wars
