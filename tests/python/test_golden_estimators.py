"""Files that earlier releases saved under scikit-learn's names keep opening, whole."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import parlearn
from parlearn._loading import estimator_classes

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


@pytest.mark.parametrize("path", sorted(GOLDEN.glob("v1/estimators/*.model")), ids=lambda path: path.stem)
def test_separate_settings_are_saved_again_as_json(path, tmp_path, model_parts):
    parlearn.load(path).save(tmp_path / "model")
    old, settings = model_parts(path), json.loads(model_parts(tmp_path / "model").metadata["settings"])
    for name, value in settings.items():
        key = f"settings.{name}"
        if key in old.tensors:
            assert value == old.tensors[key].item()
        elif name != "beta_loss":
            assert value == old.metadata.get(key)
    assert parlearn.load(tmp_path / "model").get_params() == parlearn.load(path).get_params()


def test_a_setting_out_of_range_is_refused_in_both_encodings(tmp_path, model_parts):
    path = GOLDEN / "v1" / "estimators" / "word_rank.model"
    parlearn.load(path).save(tmp_path / "model")
    old, new = model_parts(path), model_parts(tmp_path / "model")
    old.tensors["settings.window"] = np.zeros_like(old.tensors["settings.window"])
    new.metadata["settings"] = json.dumps(json.loads(new.metadata["settings"]) | {"window": 0})
    for parts in (old, new):
        with pytest.raises(parlearn.ModelFileError, match=r"is damaged: its settings .*out of range"):
            parlearn.load(parts.write(tmp_path / "spoiled"))


def test_an_infinite_setting_survives_json(tmp_path, model_parts):
    model = parlearn.linear_model.LogisticRegression(C=np.inf).fit([[0], [1], [2], [3]], [0, 1, 0, 1])
    model.save(tmp_path / "model")
    parlearn.load(tmp_path / "model").save(tmp_path / "copy")
    assert json.loads(model_parts(tmp_path / "copy").metadata["settings"])["C"] == "inf"


def test_a_golden_stream_learns_on():
    model = parlearn.load(GOLDEN / "v1" / "estimators" / "mini_batch_kmeans.model")
    before, count = model.cluster_centers_.copy(), np.sum(model.labels_ == 0)
    model.partial_fit(before[:1] + 0.1)
    before[0] += 0.1 / (count + 1)
    assert_allclose(model.cluster_centers_, before)


def test_every_kind_has_a_golden_file():
    saved = {type(parlearn.load(path)) for path in GOLDEN.rglob("*.model")}
    assert saved == set(estimator_classes().values()), "run tests/golden/make_estimators.py"
