"""Files that earlier releases saved under scikit-learn's names keep opening, whole."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import parlearn
from parlearn._loading import _ESTIMATORS

GOLDEN = Path(__file__).resolve().parents[1] / "golden"


@pytest.mark.parametrize(
    "path", sorted(GOLDEN.glob("v*/estimators/*.model")), ids=lambda path: f"{path.parts[-3]}-{path.stem}"
)
def test_a_golden_file_keeps_its_answers(path):
    record = json.loads(path.with_suffix(".json").read_text(encoding="utf-8"))
    model = parlearn.load(path)
    assert type(model).__name__ == record["class"]
    answer = np.asarray(getattr(model, record["method"])(record["rows"]))
    if answer.dtype.kind == "f":
        assert_allclose(answer, record["answer"], rtol=1e-9)
    else:
        assert_array_equal(answer, record["answer"])
    for name, value in record["attributes"].items():
        assert np.asarray(getattr(model, name)).tolist() == value


def test_a_golden_stream_learns_on():
    model = parlearn.load(GOLDEN / "v1" / "estimators" / "mini_batch_kmeans.model")
    before, count = model.cluster_centers_.copy(), np.sum(model.labels_ == 0)
    model.partial_fit(before[:1] + 0.1)
    before[0] += 0.1 / (count + 1)
    assert_allclose(model.cluster_centers_, before)


def test_every_kind_has_a_golden_file():
    saved = {type(parlearn.load(path)).__name__ for path in GOLDEN.rglob("*.model")}
    assert saved == {name for _, name in _ESTIMATORS.values()}
