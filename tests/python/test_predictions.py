"""Linear maps and nearest centres, for every way in which rows are stored, against NumPy in float64."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from scipy.special import log_softmax, softmax

from parlearn.cluster import KMeans
from parlearn.decomposition import PCA
from parlearn.linear_model import LogisticRegression, Ridge

dtypes = pytest.mark.parametrize("dtype", [np.float64, np.float32])
# Rows, features and outputs: tiles and vectors with remainders, several chunks of columns, several strips.
SHAPES = [
    (17000, 3, 1),
    (801, 11, 1),
    (803, 1070, 1),
    (700, 10, 3),
    (301, 37, 6),
    (900, 1100, 18),
    (50, 2100, 64),
    (3, 9, 5000),
]
shapes = pytest.mark.parametrize(("rows", "cols", "outputs"), SHAPES)


def normal(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape)


def assigned(model, **arrays):
    vars(model).update(arrays)
    return model


def as_columns(X):
    yield np.asfortranarray(X)
    yield pd.DataFrame(X)
    yield pd.DataFrame({at: column.copy() for at, column in enumerate(X.T)}, copy=False)


@dtypes
@shapes
def test_scores_have_the_same_bits_for_any_layout_batch_and_threads(rows, cols, outputs, dtype):
    X, coef, intercept = normal(rows, cols).astype(dtype), normal(outputs, cols, seed=1), normal(outputs)
    model = assigned(Ridge(), coef_=coef, intercept_=intercept)
    scores = model.predict(X)
    assert_allclose(scores, X @ coef.T + intercept, atol=1e-11)
    for table in as_columns(X):
        assert_array_equal(model.predict(table), scores)
    assert_array_equal(model.predict(X[-1:]), scores[-1:])
    assert_array_equal(model.set_params(n_jobs=1).predict(X), scores)


@dtypes
@shapes
def test_sparse_rows_score_alike_alone_and_in_a_batch(rows, cols, outputs, dtype):
    X = sp.csr_array(normal(rows, cols).astype(dtype) * (normal(rows, cols, seed=2) > 1.5))
    model = assigned(Ridge(), coef_=normal(outputs, cols, seed=1), intercept_=normal(outputs))
    scores = model.predict(X)
    assert_allclose(scores, X @ model.coef_.T + model.intercept_, atol=1e-11)
    for row in range(3):
        assert_array_equal(model.predict(X[[row]]), scores[[row]])
    assert_array_equal(model.predict(sp.csr_array((1, cols)))[0], model.intercept_)


@dtypes
@shapes
def test_coordinates_match_a_plain_product(rows, cols, outputs, dtype):
    X, mean = (normal(rows, cols) + 1000).astype(dtype), (normal(cols) + 1000).astype(dtype)
    components, variances = normal(outputs, cols, seed=1).astype(dtype), 1 + normal(outputs) ** 2
    model = assigned(PCA(whiten=True), components_=components, mean_=mean, explained_variance_=variances)
    found = model.transform(X)
    expected = (X.astype(float) - mean) @ components.T / np.sqrt(variances)
    assert found.dtype == dtype
    assert_allclose(found, expected, atol=20 * np.sqrt(cols) * np.finfo(dtype).eps)
    points = (found.astype(float) * np.sqrt(variances)) @ components + mean
    for count in (1, rows):
        tolerance = 20 * np.finfo(dtype).eps * np.abs(points).max()
        assert_allclose(model.inverse_transform(found[:count]), points[:count], atol=tolerance)
    assert_allclose(model.transform(sp.csr_array(X[:3])), expected[:3], atol=1e-4)
    for table in as_columns(X):
        assert_array_equal(model.transform(table), found)


@pytest.mark.parametrize("classes", [2, 3, 9, 37, 1500])
@pytest.mark.parametrize("scale", [1, 300])
def test_classes_and_probabilities_match_scipy(classes, scale):
    X, coef = normal(400, 5), scale * normal(1 if classes == 2 else classes, 5, seed=1)
    coef[-1] = coef[len(coef) // 3]  # the first wins a tie
    model = assigned(LogisticRegression(), coef_=coef, classes_=np.arange(classes))
    scores = model.decision_function(X)
    logits = np.column_stack([0 * scores, scores]) if classes == 2 else scores
    assert_array_equal(model.predict(X), logits.argmax(axis=1))
    assert_allclose(model.predict_proba(X), softmax(logits, axis=1), rtol=1e-13, atol=1e-300)
    assert_allclose(model.predict_log_proba(X), log_softmax(logits, axis=1), rtol=1e-13, atol=1e-15)


@dtypes
@pytest.mark.parametrize("value", [np.nan, -np.inf, 2e30])
@pytest.mark.parametrize("outputs", [1, 20])
def test_the_first_bad_value_is_named_in_any_layout(value, outputs, dtype):
    X = normal(17001, 7).astype(dtype)
    model = assigned(Ridge(), coef_=np.zeros((outputs, 7)))
    for row, col in [(17000, 6), (9000, 4), (0, 1)]:
        X[row, col] = value
        for table in (X, *as_columns(X)):
            with pytest.raises(ValueError, match=f"in row {row}, column {col}"):
                model.predict(table)


def test_a_frame_of_mixed_columns_is_fitted_and_scored_as_its_values():
    X = np.round(10 * normal(17000, 3))
    frame = pd.DataFrame({"a": X[:, 0], "b": X[:, 1].astype(int), "c": pd.array(X[:, 2], "Int32")})
    y = X @ [1, 2, 3] + normal(17000, seed=1)
    assert_array_equal(Ridge().fit(frame, y).predict(frame), Ridge().fit(X, y).predict(X))


@dtypes
@pytest.mark.parametrize("hold", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("rows", [1, 300])
def test_edits_through_a_view_are_followed_from_call_to_call(rows, hold, dtype):
    X = (normal(300, 40) * (normal(300, 40, seed=1) > 1.5)).astype(dtype)
    X[:, 3] = 1 + normal(300)
    ridge, pca = Ridge().fit(X, normal(300, 5)), PCA(5).fit(X)
    kmeans = KMeans(5, random_state=0).fit(X)
    cases = [
        (ridge.predict, ridge.coef_, lambda x: x @ ridge.coef_.T + ridge.intercept_),
        (pca.transform, pca.components_, lambda x: (x - pca.mean_) @ pca.components_.T),
        (kmeans.transform, kmeans.cluster_centers_, lambda x: cdist(x, kmeans.cluster_centers_)),
    ]
    for method, array, reference in cases:
        column, before = array[:, 3], method(hold(X[:rows]))
        kept = column.copy()
        column += 2
        assert_allclose(method(hold(X[:rows])), reference(X[:rows]), atol=1e-5)
        column[:] = np.nan
        with pytest.raises(ValueError, match=r"coef has|components_|cluster_centers_"):
            method(hold(X[:rows]))
        column[:] = kept
        assert_array_equal(method(hold(X[:rows])), before)


def test_one_float32_row_is_scored_in_full_precision():
    X = (normal(500, 30) + 1e6).astype(np.float32)
    y = (X.astype(float) - 1e6) @ normal(30)
    model = Ridge(1e-6).fit(X, y)
    assert_allclose(model.predict(X[:1]), y[:1], atol=1e-4)
    assert_allclose(model.predict(sp.csr_array(X[:1])), y[:1], atol=1e-4)


@dtypes
def test_a_few_rows_get_the_centres_of_a_batch(dtype):
    X = np.round(normal(400, 6)).astype(dtype)  # with many ties
    model = KMeans(30, random_state=0).fit(X)
    for centers in (model.cluster_centers_, X[:30]):
        model.cluster_centers_ = centers
        assert_array_equal([model.predict(row[None])[0] for row in X], model.predict(X))
        assert_allclose(model.transform(X[:9]), model.transform(X)[:9], rtol=1e-6)
