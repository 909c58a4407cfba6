"""Saving and loading that end early, for every kind of model."""

import os
import resource
import signal
from pathlib import Path

import numpy as np
import pytest
from awkward import check_ctrl_c_stops, exit_code_in_fork
from sklearn.base import clone

import parlearn
from parlearn.neighbors import NearestNeighbors

GOLDEN = Path(__file__).resolve().parents[1] / "golden"


@pytest.mark.parametrize("killed", [True, False], ids=["killed", "disk full"])
@pytest.mark.parametrize(
    "source", sorted(GOLDEN.rglob("*.model")), ids=lambda path: str(path.relative_to(GOLDEN))
)
def test_a_save_cut_short_leaves_the_old_file_whole(source, tmp_path, killed):
    model, path = parlearn.load(source), tmp_path / "model"
    model.save(path)
    limit = path.stat().st_size // 2
    clone(model).save(path)
    old = path.read_bytes()

    def save_past_a_size_limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL if killed else signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))
        with pytest.raises(OSError, match="too large") as caught:
            model.save(path)
        assert caught.value.filename == str(path)

    assert exit_code_in_fork(save_past_a_size_limit) == (-signal.SIGXFSZ if killed else 0)
    assert path.read_bytes() == old
    assert killed or os.listdir(tmp_path) == ["model"]


def test_ctrl_c_stops_a_save_and_leaves_the_old_file(tmp_path):
    path = tmp_path / "model"
    path.write_bytes(b"old")
    model = NearestNeighbors(metric="manhattan").fit(np.zeros((1000, 50_000)))
    check_ctrl_c_stops(lambda: model.save(path), after=0.02)
    assert path.read_bytes() == b"old"
    assert os.listdir(tmp_path) == ["model"]


def test_ctrl_c_stops_a_load(tmp_path):
    """The file is a model's two ends, with a hole between them that takes no disk but is long to check."""
    whole = (GOLDEN / "v1" / "python.model").read_bytes()
    with open(tmp_path / "model", "wb") as file:
        file.write(whole[:-100])
        file.seek(20_000_000_000)
        file.write(whole[-100:])
    check_ctrl_c_stops(lambda: parlearn.load(tmp_path / "model"), after=0.02)
