"""The model file: its layout, what it refuses, and that old files still load."""

import json
import os
import pickle
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from safetensors import safe_open
from safetensors.numpy import save as safetensors_bytes

import parlearn
from parlearn.datasets import make_ratings
from parlearn.recommend import MatrixFactorization

GOLDEN = Path(__file__).parents[1] / "golden" / "v1"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model"


@pytest.fixture(scope="module")
def model():
    return parlearn.load(GOLDEN / "python.model")


@pytest.mark.parametrize(
    "name", ["python.model", "cpp.model", "implicit_als/python.model", "robirank/python.model"]
)
@pytest.mark.parametrize("version", ["v1", "v2"])
def test_files_of_each_version_give_their_stored_answers(name, version):
    path = GOLDEN.with_name(version) / name
    model, folder = parlearn.load(path), path.parent
    predictions = pd.read_csv(folder / "predictions.tsv", sep="\t")
    assert_allclose(model.predict(predictions[["user", "item"]]), predictions["score"], atol=1e-5)
    lists = pd.read_csv(folder / "lists.tsv", sep="\t")
    assert_frame_equal(model.recommend(lists["user"].unique(), 3), lists, atol=1e-5)


@pytest.mark.parametrize(
    "kind", ["popularity", "item_knn", "ease", "auto_recommender", "half_life", "new_items", "bayesian_mf"]
)
def test_kinds_that_began_in_version_2_give_their_stored_answers(kind):
    test_files_of_each_version_give_their_stored_answers(f"{kind}/python.model", "v2")


def test_a_file_from_cpp_takes_its_parameters_from_its_settings(model):
    from_cpp = parlearn.load(GOLDEN / "cpp.model")
    expected = {"n_factors": 5, "solver": model.solver_, "random_state": 0, **model.best_params_}
    assert expected.items() <= from_cpp.get_params().items()


def test_safetensors_and_zlib_agree_with_the_file(path):
    # Large enough for many chunks, with rows that are padded in memory.
    data = make_ratings(3000, 500, 100_000)
    model = MatrixFactorization(37, regularization=0.1, max_iter=1).fit(data)
    model.save(path)
    with safe_open(path, "numpy") as file:
        assert {"parlearn_format": "2", "kind": "matrix_factorization"}.items() <= file.metadata().items()
        assert_array_equal(file.get_tensor("users.factors"), model.user_factors_)
        assert_array_equal(file.get_tensor("items.ids"), model.item_ids_)
        assert_array_equal(file.get_tensor("events.items"), data.to_csr().sorted_indices().indices)
        assert file.get_tensor("global_bias") == model.global_bias_
    raw = path.read_bytes()
    assert zlib.crc32(raw[:-4]) == int.from_bytes(raw[-4:], "little")
    assert_array_equal(parlearn.load(path).user_factors_, model.user_factors_)


def test_events_can_be_left_out(model, path):
    model.save(path, events=False)
    light = pickle.loads(pickle.dumps(parlearn.load(path)))
    assert path.stat().st_size < (GOLDEN / "python.model").stat().st_size - 8 * 200
    assert_frame_equal(light.recommend(exclude_seen=False), model.recommend(exclude_seen=False))
    assert_frame_equal(light.recommend_for(model.item_ids_[:2]), model.recommend_for(model.item_ids_[:2]))
    with pytest.raises(ValueError, match="saved without them"):
        light.recommend()


def test_numpy_parameters_and_generators_are_saved(path):
    data = make_ratings(20, 10, 100)
    estimator = MatrixFactorization(
        np.int64(3), regularization=np.float32(0.1), biases=np.True_, random_state=np.random.default_rng(1)
    )
    estimator.save(path)
    assert_array_equal(parlearn.load(path).fit(data).user_factors_, estimator.fit(data).user_factors_)


@pytest.mark.parametrize(
    "content",
    [
        b"user,item,rating\n1,2,3\n" * 9,
        pickle.dumps([0] * 99),
        safetensors_bytes({"w": np.ones(9)}),
        b"\xff" * 99,
    ],
    ids=["csv", "pickle", "safetensors", "huge length"],
)
def test_foreign_files_are_refused(path, content):
    path.write_bytes(content)
    with pytest.raises(parlearn.ModelFileError, match=f"{path} is not a parlearn model file"):
        parlearn.load(path)


@pytest.mark.parametrize(
    ("name", "position", "value"),
    [
        ("events.items", 0, -1),
        ("events.items", -1, 10**6),
        ("events.items", 1, 0),
        ("events.offsets", 0, 1),
        ("events.offsets", 1, 10**12),
        ("events.offsets", -1, 10**12),
        ("events.values", 0, np.nan),
        ("users.ids.offsets", 1, -5),
        ("users.ids.offsets", -1, 10**12),
        ("users.counts", 0, -1),
        ("items.counts", 0, 10**6),
        ("items.ids", slice(None), 7),
        ("items.factors", (-1, -1), np.inf),
        ("users.biases", 0, np.nan),
        ("history.stage.offsets", 1, 10**12),
        ("lowest", (), 99),
        ("mean", (), np.nan),
        ("n_events", (), 10**15),
    ],
)
def test_wrong_contents_under_a_right_checksum_are_refused(model_parts, path, name, position, value):
    parts = model_parts(GOLDEN / "python.model")
    parts.tensors[name][position] = value
    with pytest.raises(parlearn.ModelFileError, match=r"is damaged: (?!its checksum)"):
        parlearn.load(parts.write(path))


def test_every_tensor_is_needed_at_its_size(model_parts, path):
    names = model_parts(GOLDEN / "python.model").tensors.keys() - {"trailer"}
    for name in names:
        for change in ("shorter", "missing"):
            parts = model_parts(GOLDEN / "python.model")
            parts.tensors[name] = np.atleast_1d(parts.tensors[name])[:-1]
            if change == "missing":
                del parts.tensors[name]
            with pytest.raises(parlearn.ModelFileError, match="is damaged"):
                parlearn.load(parts.write(path))


@pytest.mark.parametrize(
    "edit",
    [
        {"shape": [10**9, 10**9]},
        {"shape": [2**62, 4]},
        {"shape": [-30, -5]},
        {"shape": [1e300, 5]},
        {"shape": [5, 30]},
        {"shape": "30"},
        {"dtype": "I32"},
        {"dtype": ""},
        {"data_offsets": [0, 600]},
        {"data_offsets": [0]},
        {"shape": [10**9, 5], "data_offsets": [0, 20 * 10**9]},
    ],
    ids=str,
)
def test_sizes_are_checked_before_allocating(model_parts, path, edit):
    model_parts(GOLDEN / "python.model").write(path, {"users.factors": edit})
    with pytest.raises(parlearn.ModelFileError, match=r"is damaged: (?!its checksum)"):
        parlearn.load(path)


@pytest.mark.parametrize(
    "edit",
    [
        {"n_factors": 10**12},
        {"regularization": None},
        {"regularization": -1},
        {"max_iter": 1e30},
        {"biases": "no"},
    ],
    ids=str,
)
def test_wrong_settings_are_refused(model_parts, path, edit):
    parts = model_parts(GOLDEN / "python.model")
    parts.metadata["settings"] = json.dumps(json.loads(parts.metadata["settings"]) | edit)
    with pytest.raises(parlearn.ModelFileError, match=r"is damaged: (?!its checksum)"):
        parlearn.load(parts.write(path))


@pytest.mark.parametrize(
    ("key", "value", "cause"),
    [
        ("kind", "forest", "newer release.*forest"),
        ("annotation.python.parameters", '{"depth": 3}', "newer release.*depth"),
        ("annotation.python.parameters", "[1]", "damaged"),
        ("settings", "{", "damaged"),
    ],
)
def test_unknown_metadata_is_refused(model_parts, path, key, value, cause):
    parts = model_parts(GOLDEN / "python.model")
    parts.metadata[key] = value
    with pytest.raises(parlearn.ModelFileError, match=cause):
        parlearn.load(parts.write(path))


def test_system_errors_name_the_file(model, tmp_path):
    for action in (model.save, parlearn.load):
        for target, error in (
            (tmp_path / "none" / "model", FileNotFoundError),
            (tmp_path, IsADirectoryError),
        ):
            with pytest.raises(error) as caught:
                action(target)
            assert caught.value.filename == str(target)
    assert os.listdir(tmp_path) == []


def test_a_pipe_is_neither_read_nor_replaced(model, path):
    os.mkfifo(path)
    for action in (model.save, parlearn.load):
        with pytest.raises(ValueError, match="regular file"):
            action(path)
    assert path.is_fifo()


def test_saving_keeps_links_and_permissions(model, path, tmp_path):
    path.touch()
    path.chmod(0o660)
    link = tmp_path / "link"
    link.symlink_to(path.name)
    model.save(link)
    assert link.is_symlink()
    assert path.stat().st_mode & 0o777 == 0o660
    assert parlearn.load(path).history_ == model.history_
    assert sorted(os.listdir(tmp_path)) == ["link", "model"]
