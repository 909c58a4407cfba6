import pickle

import numpy as np
import pytest
import scipy.sparse as sp
import scipy.sparse.linalg as sla
from awkward import check_ctrl_c_stops
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse.csgraph import laplacian

import parlearn
from parlearn.linalg import eigsh

WHICH = ["LM", "SM", "LA", "SA", "BE"]


def path(n):
    return sp.diags_array([np.ones(n - 1)] * 2, offsets=[1, -1], format="csr")


def cycle(n):
    return sp.diags_array([1.0] * 4, offsets=[1, -1, n - 1, 1 - n], shape=(n, n), format="csr")


def network(n, degree, skew=0.0, seed=0):
    rng = np.random.default_rng(seed)
    odds = np.arange(1, n + 1) ** -skew
    ends = rng.integers(0, n, degree * n), rng.choice(n, degree * n, p=odds / odds.sum())
    half = sp.csr_array((rng.random(degree * n), ends), shape=(n, n))
    return half + half.T


def star(n):
    half = sp.csr_array((np.ones(n - 1), (np.zeros(n - 1, int), np.arange(1, n))), shape=(n, n))
    return half + half.T


GRAPHS = {
    "cycle": cycle(200),
    "grid": sp.kronsum(path(15), path(15)),
    "three equal components": sp.block_diag([network(70, 3)] * 3),
    "fifty equal components": sp.block_diag([network(6, 2)] * 50),
    "isolated nodes": sp.block_diag([network(150, 1), sp.csr_array((60, 60))]),
    "complete": sp.csr_array(1 - np.eye(120)),
    "star": star(200),
    "hubs": network(250, 2, skew=1.3),
}
MATRICES = {
    **GRAPHS,
    **{f"Laplacian, {name}": laplacian(graph) for name, graph in GRAPHS.items()},
    "identity": sp.eye_array(150),
    "zero": sp.csr_array((150, 150)),
    "negative": -laplacian(network(200, 3)),
    "offset": 1e6 * sp.eye_array(200) + network(200, 3),
    "outliers": network(200, 3) + sp.diags_array(np.r_[1e7, -1e4, np.zeros(198)]),
    "tiny": 1e-40 * network(200, 3),
    "huge": 1e28 * network(200, 3),
}


def check(matrix, found, which, tol=1e-12, spectrum=None):
    values, vectors = found
    if spectrum is None:
        spectrum = np.linalg.eigvalsh(sp.csr_array(matrix, dtype=float).toarray())
    k, sizes = len(values), np.sort(abs(spectrum))
    ends = np.r_[spectrum[: k // 2], spectrum[k // 2 - k :]]
    expected = {"SA": spectrum[:k], "LA": spectrum[-k:], "BE": ends, "SM": sizes[:k], "LM": sizes[-k:]}[which]
    assert_allclose(np.sort(abs(values)) if "M" in which else values, expected, rtol=0, atol=tol * sizes[-1])
    assert (np.diff(values) >= 0).all()
    assert np.linalg.norm(matrix @ vectors - vectors * values, axis=0).max() <= tol * sizes[-1]
    assert_allclose(vectors.T @ vectors, np.eye(k), atol=1e-5 if values.dtype == np.float32 else 1e-11)


@pytest.mark.parametrize("name", MATRICES)
def test_agrees_with_a_dense_solver_on_repeated_and_awkward_spectra(name):
    matrix = sp.csr_array(MATRICES[name])
    spectrum = np.linalg.eigvalsh(matrix.toarray())
    # Giving maxiter rules out the dense rescue, which would hide a failure to converge.
    for which, k, tol in zip(WHICH, [6, 4, 1, 12, 7], [0, 0, 1e-6, 0, 1e-9], strict=True):
        check(matrix, eigsh(matrix, k, which=which, tol=tol, maxiter=40), which, tol or 1e-12, spectrum)
    operator = sla.aslinearoperator(matrix)
    check(matrix, eigsh(operator, 6, tol=1e-10, maxiter=500), "LM", 1e-10, spectrum)


@pytest.mark.parametrize("which", WHICH)
def test_tiny_matrices_up_to_every_eigenpair(which):
    for n, k in [(1, 1), (2, 1), (5, 4), (5, 5), (40, 6), (90, 60)]:
        matrix = network(n, 3, seed=n).toarray() - np.eye(n)
        check(matrix, eigsh(matrix, k, which=which), which)


@pytest.mark.parametrize("which", WHICH)
@pytest.mark.parametrize("vectors", [True, False])
def test_values_come_in_scipys_order(which, vectors):
    matrix = sp.diags_array([-9.0, -7, -4, -1.5, -0.2, 0.5, 1, 3, 5, 8, 10, 11])
    arguments = (matrix, 5, None, None, which, None, None, None, 0, vectors)
    ours, theirs = eigsh(*arguments), sla.eigsh(*arguments)
    assert_allclose(ours[0] if vectors else ours, theirs[0] if vectors else theirs)


def test_values_nearest_zero_inside_a_symmetric_spectrum():
    sizes = np.r_[1, 1, 1, np.linspace(2, 5, 400)]
    matrix = sp.block_diag([[[0, size], [size, 0]] for size in sizes], format="csr")
    check(matrix, eigsh(matrix, 3, which="SM", maxiter=500), "SM", 1e-9, np.sort(np.r_[sizes, -sizes]))


def test_a_slow_end_of_the_spectrum_is_not_overlooked():
    spectrum = np.r_[-np.linspace(10.02, 0, 900), np.linspace(9.9, 10, 20)]
    found = eigsh(sla.aslinearoperator(sp.diags_array(spectrum)), 2, tol=1e-8, maxiter=500)
    assert_allclose(found[0], spectrum[:2])


@pytest.mark.parametrize("store", [sp.csr_array, sla.aslinearoperator])
def test_one_end_of_the_spectrum_does_not_crowd_out_the_other(store):
    for seed in range(4):
        bulk = np.random.default_rng(seed).random(1000)
        for spectrum in [np.r_[[-0.999] * 40, bulk, 1, 1.2, 1.5], np.r_[[-1.004] * 3, bulk]]:
            matrix = store(sp.diags_array(spectrum))
            check(matrix, eigsh(matrix, 12, tol=1e-4, maxiter=2000), "LM", 1e-4, np.sort(spectrum))


def test_a_lone_value_just_beyond_many_copies_of_another_is_found():
    spectrum = np.r_[np.linspace(0, 0.5, 5000), np.ones(5000), 1.001]
    matrix = sla.aslinearoperator(sp.diags_array(spectrum))
    check(matrix, eigsh(matrix, 2, which="LA", tol=1e-4), "LA", 1e-4, spectrum)


@pytest.mark.parametrize("which", ["SA", "LM"])
def test_a_long_path_is_resolved(which):
    n = 20_000
    spectrum = 2 * np.cos(np.pi * np.arange(n, 0, -1) / (n + 1))
    check(path(n), eigsh(path(n), 4, which=which, maxiter=30), which, spectrum=spectrum)
    singular, spectrum = laplacian(path(n)), 2 - 2 * np.cos(np.pi * np.arange(n) / n)
    check(singular, eigsh(singular, 4, which=which, maxiter=12), which, spectrum=spectrum)


def test_a_small_problem_that_defeats_iteration_is_solved_densely():
    matrix = sp.diags_array(np.logspace(-9, 0, 300))
    check(matrix, eigsh(sla.aslinearoperator(matrix), 3, which="SA"), "SA")


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_every_storage_gives_the_same_pairs(dtype):
    points = np.random.default_rng(0).normal(size=(300, 3))
    dense = np.exp(-((points[:, None] - points) ** 2).sum(axis=2)).astype(dtype)
    wide = sp.csr_array(dense)
    wide.indices, wide.indptr = wide.indices.astype(np.int64), wide.indptr.astype(np.int64)
    frozen = dense.copy()
    frozen.flags.writeable = False
    operator = sla.LinearOperator(dense.shape, lambda x: (dense * x).sum(axis=1), dtype=dtype)
    spectrum = np.linalg.eigvalsh(dense.astype(float))
    for matrix in [
        frozen,
        np.asfortranarray(dense),
        wide,
        sp.csc_matrix(dense),
        sp.coo_array(dense),
        operator,
    ]:
        values, vectors = eigsh(matrix, maxiter=100)
        assert values.dtype == vectors.dtype == dtype
        check(dense, (values, vectors), "LM", 5e-6 if dtype == np.float32 else 1e-12, spectrum)
        assert (vectors.max(axis=0) > -vectors.min(axis=0)).all()
    assert_allclose(eigsh([[2, 1], [1, 2]], 2, return_eigenvectors=False), [1, 3])


def test_residuals_are_true_and_follow_the_values():
    matrix = network(2000, 4)
    values, vectors, residuals = eigsh(matrix, tol=1e-4, return_residuals=True)
    assert_allclose(residuals, np.linalg.norm(matrix @ vectors - vectors * values, axis=0), atol=1e-13)
    alone = eigsh(matrix, tol=1e-4, return_eigenvectors=False, return_residuals=True)
    assert dict(zip(*alone, strict=True)) == dict(zip(values, residuals, strict=True))


def test_failure_carries_what_converged():
    matrix = network(2000, 4) + sp.diags_array(np.r_[1e3, np.zeros(1999)])
    with pytest.raises(sla.ArpackNoConvergence, match="after 2 iterations: 1 of 6") as caught:
        eigsh(matrix, which="LA", maxiter=2, tol=1e-8)
    error = pickle.loads(pickle.dumps(caught.value))
    assert str(error) == str(caught.value)
    assert_allclose(matrix @ error.eigenvectors, error.eigenvectors * error.eigenvalues, atol=1e-5)
    assert error.eigenvalues.shape == (1,)
    assert (error.residuals[:-1] > 1e-5).all()


def test_the_start_is_repeatable_and_cannot_mislead():
    matrix = laplacian(cycle(300))
    first = eigsh(matrix, which="SA")[1]
    assert_array_equal(eigsh(matrix, which="SA", n_jobs=3)[1], first)
    seeded = eigsh(matrix, which="SA", random_state=5)[1]
    assert_array_equal(eigsh(matrix, which="SA", rng=5)[1], seeded)
    assert not np.allclose(seeded, first)
    assert not np.allclose(eigsh(matrix, which="SA", v0=np.arange(300))[1], first)
    for v0 in [np.cos(2 * np.pi * np.arange(300) / 300), np.zeros(300), np.full((300, 1), 1e300)]:
        check(matrix, eigsh(matrix, 1, which="SA", v0=v0, ncv=2), "SA")


@pytest.mark.parametrize("store", [np.asarray, sp.csr_array])
def test_asymmetry_is_refused_unless_it_is_rounding(store):
    dense = network(400, 60).toarray()
    rounded = dense * (1 + 1e-7 * np.random.default_rng(0).random(dense.shape))
    check(dense, eigsh(store(rounded), maxiter=100), "LM", 1e-6)
    dense[17, 390], dense[390, 17] = 0.5, 0
    with pytest.raises(ValueError, match=r"A\[17, 390\] is 0.5, but A\[390, 17\] is 0"):
        eigsh(store(dense))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"M": np.eye(9)}, "M is not supported"),
        ({"sigma": 0}, "sigma is not supported"),
        ({"mode": "cayley"}, "mode is not supported"),
        ({"k": 0}, "k must be at least 1"),
        ({"k": 10}, "k must be from 1 to A's size, 9"),
        ({"which": "LR"}, "which must be one of"),
        ({"tol": -1}, "tol must"),
        ({"ncv": 6}, "ncv must be above k"),
        ({"v0": np.ones(8)}, "v0 has 8 entries"),
        ({"v0": np.ones((3, 3))}, "v0 must be a vector"),
        ({"v0": np.r_[np.ones(8), np.nan]}, "v0 is not finite at position 8"),
        ({"A": np.ones((9, 8))}, "must be square"),
        ({"A": np.zeros((0, 0))}, "0 rows"),
        ({"A": 1j * np.eye(9)}, "complex"),
        ({"A": sla.aslinearoperator(1j * np.eye(9))}, "complex"),
        ({"A": np.diag(np.r_[np.ones(8), np.nan])}, "NaN in row 8, column 8"),
        ({"A": 1e-200 * np.eye(9)}, "norm is below 1e-60"),
        ({"A": sla.aslinearoperator(np.tri(9))}, "not symmetric"),
        ({"A": sla.aslinearoperator(np.full((9, 9), np.nan))}, "not finite"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        eigsh(**{"A": np.eye(9), **arguments})


def test_a_basis_too_large_for_memory_is_refused():
    with pytest.raises(parlearn.MemoryLimitError, match="basis needs"):
        eigsh(sp.eye_array(10**6, format="csr"), 10**5)


def test_ctrl_c_stops_a_long_solve():
    matrix = laplacian(sp.kronsum(path(500), path(500))).tocsr()
    check_ctrl_c_stops(lambda: eigsh(matrix, which="SA", n_jobs=1))
