"""Input past a limit of docs/limits.md is refused by name, in a child with little memory and time."""

import contextlib
import os
import resource
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
from awkward import exit_code_in_fork
from sklearn.base import clone
from threadpoolctl import threadpool_limits

import parlearn
from parlearn._loading import estimator_classes
from parlearn.cluster import KMeans, MiniBatchKMeans, SpectralClustering, kmeans_plusplus
from parlearn.datasets import make_ratings
from parlearn.decomposition import NMF, PCA, TruncatedSVD
from parlearn.graph import Graph, read_edges
from parlearn.linalg import eigsh
from parlearn.linear_model import LassoCV, LogisticRegression, Ridge, lasso_path
from parlearn.manifold import SpectralEmbedding, spectral_embedding
from parlearn.neighbors import KNeighborsClassifier, NearestNeighbors, kneighbors_graph
from parlearn.ranking import BilinearRanker, LinearRanker
from parlearn.recommend import (
    EASE,
    AutoRecommender,
    BayesianMF,
    ImplicitALS,
    ItemKNN,
    MatrixFactorization,
    Popularity,
    RoBiRank,
)
from parlearn.svm import LinearSVC
from parlearn.text import WordRank

STATM = Path("/proc/self/statm")
pytestmark = pytest.mark.skipif(not STATM.exists(), reason="the cap on memory needs Linux")

GOLDEN = Path(__file__).resolve().parents[1] / "golden"
MOST = 2**31 - 2
NEEDS = r".* needs [\d.e+]+ GB"
RECOMMENDERS = [MatrixFactorization, ImplicitALS, RoBiRank]
OTHER_RECOMMENDERS = [AutoRecommender, BayesianMF, EASE, ItemKNN, Popularity]
EVERY_KIND = list(estimator_classes().values())
OF_FEATURES = [kind for kind in EVERY_KIND if kind not in (*RECOMMENDERS, *OTHER_RECOMMENDERS, WordRank)]
# These keep sparse rows as they are, so empty columns cost them nothing.
OF_ANY_WIDTH = [kind for kind in OF_FEATURES if "n_neighbors" in kind().get_params()]

X = np.random.default_rng(0).random((200, 6))
MANY = np.random.default_rng(0).random((100_000, 2))
IDENTITY = sp.eye_array(100_000, format="csr")
WORDS = [["a", "b", "c"]] * 5


def run_capped(action, spare_bytes=500_000_000):
    def capped():
        limit = int(STATM.read_text().split()[0]) * os.sysconf("SC_PAGESIZE") + spare_bytes
        for kind, value in {
            resource.RLIMIT_AS: limit,
            resource.RLIMIT_CPU: 10,
            resource.RLIMIT_CORE: 0,
        }.items():
            resource.setrlimit(kind, (value, value))
        with threadpool_limits(1):  # Each thread's stack and heap would count against the cap.
            action()

    assert exit_code_in_fork(capped) == 0


def check_refused(action, message, **cap):
    def refuse():
        with pytest.raises(MemoryError if "GB" in message else ValueError, match=message):
            action()

    run_capped(refuse, **cap)


def widened(n_columns):
    rows = sp.csr_array(X)
    parts = rows.data, rows.indices.astype(np.int64), rows.indptr.astype(np.int64)
    return sp.csr_array(parts, shape=(len(X), n_columns))


def nearly_empty(*shape):
    return sp.coo_array(([1.0, 1.0], ([0, 1], [1, 0])), shape=shape)


def fit(model, rows):
    y = np.arange(min(rows.shape[0], len(MANY))) % 2
    if isinstance(model, BilinearRanker):
        return model.fit([[0, 0], [1, 1]], user_features=X, item_features=rows)
    return model.fit(rows, y, **({"qid": np.zeros_like(y)} if isinstance(model, LinearRanker) else {}))


@pytest.mark.parametrize("kind", OF_FEATURES)
def test_a_huge_sparse_shape(kind):
    model = kind(2) if kind is NMF else kind()
    check_refused(lambda: fit(model, nearly_empty(MOST, 6)), f"{MOST} rows{NEEDS}")
    check_refused(lambda: fit(model, nearly_empty(200, 2**31)), "at most 2,147,483,647")
    if kind in OF_ANY_WIDTH:
        run_capped(lambda: fit(model, widened(MOST)))
        check_refused(lambda: fit(model, widened(MOST + 1)), f"from 1 to {MOST} of each")
    else:
        for n_columns in (50_000_000, MOST):
            check_refused(lambda: fit(model, widened(n_columns)), f"(features|n_components){NEEDS}")  # noqa: B023


@pytest.mark.parametrize("kind", RECOMMENDERS + OTHER_RECOMMENDERS)
def test_a_recommenders_sizes(kind):
    model = kind(2, regularization=0.1, max_iter=1) if kind in RECOMMENDERS else kind()
    if kind is BayesianMF:
        model.set_params(max_iter=1)
    check_refused(lambda: model.fit(nearly_empty(2**31, 5)), "at most 2,147,483,647")
    check_refused(lambda: model.fit(nearly_empty(MOST, 5)), f"users and items{NEEDS}")
    check_refused(lambda: model.fit(nearly_empty(5, 50_000_000)), f"users and items{NEEDS}")
    if "n_factors" in model.get_params():
        check_refused(lambda: clone(model).set_params(n_factors=10**8).fit(IDENTITY), f"n_factors{NEEDS}")
    few = sp.eye_array(20_000)
    check_refused(lambda: model.fit(few).recommend(n=10**9), f"recommendations{NEEDS}")


TOO_LARGE_TO_FIT = [
    (KMeans(50_000), IDENTITY, f"n_clusters{NEEDS}"),
    (KMeans(201), X, "n_clusters=201"),
    (MiniBatchKMeans(50_000), IDENTITY, f"n_clusters{NEEDS}"),
    (SpectralClustering(50_000), MANY, f"n_clusters{NEEDS}"),
    (SpectralClustering(gamma=1), MANY, f"Gaussian kernel{NEEDS}"),
    (SpectralClustering(affinity="cosine"), MANY, f"100000 x 100000{NEEDS}"),
    (SpectralClustering(n_neighbors=50_000), MANY, f"neighbour graph{NEEDS}"),
    (SpectralClustering(regularization=1001), X, "at most 1000"),
    (SpectralEmbedding(50_000, n_neighbors=10), MANY, f"n_components{NEEDS}"),
    (SpectralEmbedding(affinity="rbf", gamma=1), MANY, f"Gaussian kernel{NEEDS}"),
    (SpectralEmbedding(n_neighbors=50_000), MANY, f"neighbour graph{NEEDS}"),
    (PCA(), IDENTITY, f"n_components{NEEDS}"),
    (TruncatedSVD(50_000), IDENTITY, f"n_components{NEEDS}"),
    (NMF(), IDENTITY, f"n_components{NEEDS}"),
    (Ridge(solver="cholesky"), IDENTITY, f"Gram matrix{NEEDS}"),
    (Ridge(solver="svd"), IDENTITY, f"QR{NEEDS}"),
    (LassoCV(alphas=MOST), X, f"n_alphas{NEEDS}"),
    (LassoCV(cv=MOST), X, "cv=.*n_samples=200"),
    (LinearSVC(C=1e31), X, "C must be from 1e-30 to 1e30"),
]


@pytest.mark.parametrize(
    ("model", "rows", "message"), TOO_LARGE_TO_FIT, ids=[str(c[0]) for c in TOO_LARGE_TO_FIT]
)
def test_a_huge_setting(model, rows, message):
    check_refused(lambda: fit(model, rows), message)


CLASSES = np.arange(len(MANY)) // 3
CALLS = {
    "kneighbors": (lambda: NearestNeighbors().fit(MANY).kneighbors(MANY, 50_000), f"neighbours{NEEDS}"),
    "kneighbors_graph": (lambda: kneighbors_graph(MANY, 50_000), f"neighbours{NEEDS}"),
    "votes": (
        lambda: KNeighborsClassifier(1).fit(MANY, CLASSES).predict_proba(MANY),
        f"probabilities{NEEDS}",
    ),
    "classes": (lambda: LogisticRegression().fit(MANY, CLASSES), f"class{NEEDS}"),
    "distances": (lambda: KMeans(1000, init=MANY[:1000]).fit(MANY[:1000]).transform(MANY), f"result{NEEDS}"),
    "predictions": (lambda: Ridge().fit(MANY[:3], MANY.T[[0, 1, 0]]).predict(MANY), f"result{NEEDS}"),
    "PCA's points": (lambda: PCA(2).fit(widened(10**4)).inverse_transform(MANY), f"result{NEEDS}"),
    "NMF's points": (lambda: NMF(2, tol=1).fit(widened(10**4)).inverse_transform(MANY), f"result{NEEDS}"),
    "covariance": (lambda: PCA(2).fit(widened(10**4)).get_covariance(), f"result{NEEDS}"),
    "lasso_path": (lambda: lasso_path(widened(10**6), X[:, 0], alphas=10**4), r"\d GiB|\d GB"),
    "kmeans_plusplus": (lambda: kmeans_plusplus(widened(MOST), 4), f"centers{NEEDS}"),
    "eigsh's k": (lambda: eigsh(IDENTITY, 50_000), f"basis{NEEDS}"),
    "eigsh's shape": (lambda: eigsh(nearly_empty(MOST, MOST)), f"rows{NEEDS}"),
    "spectral_embedding": (lambda: spectral_embedding(nearly_empty(MOST, MOST)), f"rows{NEEDS}"),
    "Graph": (lambda: Graph(nearly_empty(MOST, MOST)), f"nodes{NEEDS}"),
    "make_ratings": (lambda: make_ratings(10**6, 10**6, 10**11), f"ratings{NEEDS}"),
    "n_factors": (lambda: WordRank(10**8).fit(WORDS), f"n_factors{NEEDS}"),
    "window": (lambda: WordRank(window=10_001).fit(WORDS), "window must be from 1 to 10000"),
    "word": (lambda: WordRank().fit([["a" * 1_000_001]]), "more than 1000000 bytes"),
    "memory_budget": (lambda: WordRank(memory_budget=1e5).fit(WORDS), "memory_budget .* at least 1e6"),
}


@pytest.mark.parametrize(("call", "message"), CALLS.values(), ids=CALLS)
def test_a_huge_request(call, message):
    check_refused(call, message)


def test_a_radius_that_takes_in_everything():
    search = NearestNeighbors(radius=9).fit(MANY)
    check_refused(lambda: search.radius_neighbors(MANY), f"radius{NEEDS}", spare_bytes=200_000_000)


def test_a_huge_shape_in_a_file_of_edges(tmp_path):
    path = tmp_path / "edges.mtx"
    path.write_text(f"%%MatrixMarket matrix coordinate real general\n{MOST} {MOST} 1\n2 1 1\n")
    check_refused(lambda: read_edges(path), f"nodes{NEEDS}")


def test_an_allocation_too_small_to_be_checked_fails_with_a_reason():
    ids = np.arange(6_000_000)

    def refuse():
        with pytest.raises(parlearn.MemoryLimitError, match="more memory than the process may have"):
            parlearn._core.IdMap(ids[::-1])

    run_capped(refuse, spare_bytes=ids.nbytes + 10_000_000)


@pytest.mark.parametrize("kind", EVERY_KIND)
def test_threads_and_passes(kind):
    is_spectral = kind in (SpectralClustering, SpectralEmbedding)
    for name, most in {"n_jobs": 4096, "max_iter": 2**63 - 1 if is_spectral else 2**31 - 1}.items():
        if name in kind().get_params():
            model = kind(**{name: most + 1})
            data = WORDS if kind is WordRank else sp.eye_array(9)
            with pytest.raises(ValueError, match=f"{name} must be at most {most}"):
                fit(model, X) if kind in OF_FEATURES else model.fit(data)


def test_a_header_past_its_limit_is_not_written(tmp_path):
    with pytest.raises(ValueError, match="16 MB"):
        WordRank(encoding="x" * 16_000_000).save(tmp_path / "model")
    assert not os.listdir(tmp_path)


@pytest.mark.parametrize(
    "path", sorted(GOLDEN.rglob("*.model")), ids=lambda path: str(path.relative_to(GOLDEN))
)
def test_huge_sizes_in_a_model_file(path, tmp_path, model_parts):
    def load_edited():
        for name, tensor in model_parts(path).tensors.items():
            shape = [MOST, *tensor.shape[1:]]
            with pytest.raises(parlearn.ModelFileError, match="is damaged"):
                parlearn.load(model_parts(path).write(tmp_path / "model", {name: {"shape": shape}}))
            if tensor.dtype.kind != "i" or tensor.ndim > 0:
                continue
            parts = model_parts(path)
            parts.tensors[name] = np.array(MOST, tensor.dtype)
            # A number such as max_iter may be this large, but none may be trusted with memory.
            with contextlib.suppress(parlearn.ModelFileError):
                parlearn.load(parts.write(tmp_path / "model"))

    run_capped(load_edited)
