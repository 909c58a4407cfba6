"""The Python examples in the manual run, in order, as a reader would paste them."""

import re
from pathlib import Path

import pytest

from parlearn.datasets import make_ratings

ROOT = Path(__file__).resolve().parents[2]


@pytest.mark.parametrize("page", ["README.md", "docs/recommending.md"])
def test_examples_run(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    make_ratings(200, 80, 4000).to_frame().to_csv("ratings.csv", index=False)
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)
    exec(compile("\n".join(blocks), page, "exec"), {})
    assert "rmse" in capsys.readouterr().out.lower()
