"""Seeded families of graphs and point sets with known clusters. Run it to print each family's scores.

A family maps a generator to the data and the true labels, which are -1 where any label will do.
"""

import sys
import time
import warnings
from functools import partial

import numpy as np
import scipy.sparse as sp
from sklearn.datasets import make_blobs, make_circles, make_moons
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.pairwise import rbf_kernel
from spectral_graphs import apart, clique, from_pairs, joined, path

from parlearn.cluster import SpectralClustering


def planted(rng, shares=None, mixing=(0.1, 0.25)):
    """Communities of a random size, degree and spread of degrees."""
    shares = np.ones(rng.integers(2, 7)) if shares is None else np.array(shares)
    n, degree = rng.choice([1500, 4000]), rng.choice([12, 20, 40])
    truth = np.sort(rng.choice(len(shares), n, p=shares / shares.sum()))
    activity = np.cumsum(rng.lognormal(0, rng.choice([0, 0.6]), n))
    bounds = np.append(0, activity)[np.searchsorted(truth, np.arange(len(shares) + 1))]
    u = np.searchsorted(activity, rng.uniform(0, activity[-1], n * degree // 2))
    home = rng.uniform(bounds[truth[u]], bounds[truth[u] + 1])
    leaves = rng.random(len(u)) < rng.uniform(*mixing)
    v = np.searchsorted(activity, np.where(leaves, rng.uniform(0, activity[-1], len(u)), home))
    return from_pairs(u, v, n), truth


def strays(rng, base=planted, count=(1, 6), size=(8, 30), edges=1, shapes=(clique,), is_cluster=False):
    """Hang small graphs from a graph, by some edges each."""
    W, truth = base(rng)
    n = len(truth)
    for _ in range(rng.integers(*count)):
        stray = shapes[rng.integers(len(shapes))](rng.integers(*size))
        ends = len(truth) + np.arange(edges) % stray.shape[0]
        W = joined(apart(W, stray), rng.integers(n, size=edges), ends)
        truth = np.append(truth, np.full(stray.shape[0], truth.max() + 1 if is_cluster else -1))
    return W, truth


def lollipop(n):
    return joined(apart(path(n), clique(n)), n - 1, n)


def weighted(rng, base=planted, sigma=2.0, inner=1.0):
    """Give log-normal weights at any scale, which are ``inner`` times as large within a cluster."""
    W, truth = base(rng)
    W = sp.triu(W, format="coo")
    W.data = rng.lognormal(rng.uniform(-9, 9), sigma, W.nnz) * np.where(
        truth[W.row] == truth[W.col], inner, 1
    )
    return sp.csr_array(W + W.T), truth


def heavy_minority(rng):
    """Only their weights tell a tenth of the nodes from the rest."""
    W, truth = planted(rng, (9, 1), (1, 1))
    inner = sp.diags_array(truth * 1.0)
    extra = sp.triu(rng.random((truth.sum(),) * 2) < 0.1, 1) * 100.0
    return sp.csr_array(W + inner @ apart(sp.csr_array(((truth == 0).sum(),) * 2), extra + extra.T)), truth


def rings(rng, n=10_000, noise=0.07):
    return make_circles(n, noise=noise, factor=0.5, random_state=rng.integers(2**31))


def three_rings(rng):
    truth = rng.integers(3, size=9000)
    angles = rng.uniform(0, 2 * np.pi, 9000)
    X = (1 + truth[:, None]) * np.c_[np.cos(angles), np.sin(angles)]
    return X + rng.normal(0, 0.13, X.shape), truth


def moons(rng, n=5000, noise=0.1):
    return make_moons(n, noise=noise, random_state=rng.integers(2**31))


def blobs(rng, sizes, spreads, distance=7):
    centers = distance * np.array([[0, 0], [1, 0], [0, 1], [1, 1]])[: len(sizes)]
    return make_blobs(sizes, centers=centers, cluster_std=spreads, random_state=rng.integers(2**31))


def long_tails(rng, dimensions=2):
    truth = rng.integers(4, size=3000)
    X = rng.standard_t(3, (3000, dimensions))
    X[:, :2] += 6 * np.c_[truth % 2, truth // 2]
    return X, truth


def rings_and_blob(rng, size, spread):
    X, truth = rings(rng, 6000)
    return np.vstack([X, rng.normal([2 + 3 * spread, 0], spread, (size, 2))]), np.append(truth, [2] * size)


def moons_and_blob(rng):
    X, truth = moons(rng, 3000)
    return np.vstack([X, rng.normal([4, 0], 0.7, (200, 2))]), np.append(truth, [2] * 200)


def cluttered(rng, base):
    X, truth = base(rng)
    clutter = rng.uniform(X.min(0), X.max(0), (len(X) // 20, 2))
    return np.vstack([X, clutter]), np.append(truth, [-1] * len(clutter))


def kernel(rng, base, gamma):
    X, truth = base(rng)
    return rbf_kernel(X, gamma=gamma), truth


unbalanced = partial(planted, shares=(10, 5, 2, 1))
faint = partial(planted, shares=(1, 1, 1, 1), mixing=(0.4, 0.45))
formless = partial(planted, shares=(1, 1, 1), mixing=(1, 1))
FAMILIES = {
    "communities": planted,
    "unbalanced communities": unbalanced,
    "faint communities": faint,
    "a small community": partial(planted, shares=(20, 20, 1), mixing=(0.05, 0.1)),
    "cliques": strays,
    "many cliques": partial(strays, count=(15, 40), size=(8, 16)),
    "large cliques": partial(strays, count=(1, 4), size=(40, 100)),
    "cliques on five edges": partial(strays, size=(12, 30), edges=5),
    "cliques on unbalanced communities": partial(strays, base=unbalanced),
    "cliques on faint communities": partial(strays, base=faint),
    "chains": partial(strays, size=(5, 100), shapes=(path,)),
    "chains, cliques and lollipops": partial(strays, count=(4, 10), shapes=(path, clique, lollipop)),
    "cliques, some disconnected": partial(strays, base=partial(strays, size=(2, 90), edges=0)),
    "cliques that are clusters": partial(strays, count=(1, 3), size=(15, 60), is_cluster=True),
    "weights, sigma 1": partial(weighted, sigma=1),
    "weights, sigma 1.5": partial(weighted, sigma=1.5),
    "weights, sigma 2": weighted,
    "weights, sigma 3": partial(weighted, sigma=3),
    "weights on unbalanced communities": partial(weighted, base=unbalanced),
    "weights and cliques": partial(weighted, base=strays),
    "weights alone tell": partial(weighted, base=formless, sigma=1, inner=30),
    "wild weights alone tell": partial(weighted, base=formless, inner=100),
    "a heavy minority": heavy_minority,
    "kernel of moons": partial(kernel, base=partial(moons, n=500, noise=0.06), gamma=80),
    "kernel of blobs": partial(
        kernel, base=partial(blobs, sizes=[300, 150, 40], spreads=[1.3, 1, 0.2]), gamma=2
    ),
    "rings": rings,
    "rings, 2,000 points": partial(rings, n=2000),
    "rings, 30,000 points": partial(rings, n=30_000),
    "rings, noise 0.08": partial(rings, noise=0.08),
    "rings, noise 0.09": partial(rings, noise=0.09),
    "three rings": three_rings,
    "rings and a small blob": partial(rings_and_blob, size=40, spread=0.05),
    "rings and a sparse blob": partial(rings_and_blob, size=400, spread=0.5),
    "rings in clutter": partial(cluttered, base=partial(rings, n=4000, noise=0.05)),
    "moons": moons,
    "moons, noise 0.13": partial(moons, noise=0.13),
    "moons in clutter": partial(cluttered, base=partial(moons, noise=0.07)),
    "blobs of unequal size": partial(blobs, sizes=[3000, 600, 100, 40], spreads=1),
    "blobs of unequal density": partial(blobs, sizes=[1500, 1500, 300], spreads=[0.3, 1, 2]),
    "blobs that touch, of unequal size": partial(blobs, sizes=[2000, 1000, 300], spreads=1, distance=5),
    "a sparse blob beside dense ones": partial(blobs, sizes=[1500, 150, 1500], spreads=[0.4, 2, 0.8]),
    "a sparse blob beside moons": moons_and_blob,
    "blobs with long tails": long_tails,
    "blobs in ten dimensions": partial(long_tails, dimensions=10),
    "blobs that overlap": partial(blobs, sizes=[1000] * 4, spreads=1, distance=3.5),
}


def draw(name, seed):
    """Give a family's data, its true labels, and the estimator to fit."""
    X, truth = FAMILIES[name](np.random.default_rng(seed))
    affinity = "precomputed" if X.shape[0] == X.shape[1] else "rbf"
    return X, truth, SpectralClustering(int(truth.max()) + 1, affinity=affinity, random_state=seed)


def score(truth, labels):
    """The adjusted Rand index, or the least share of a true cluster that is kept apart, if that is lower."""
    truth, labels = truth[truth >= 0], labels[truth >= 0]
    table = sp.coo_array((np.ones(len(truth)), (truth, labels + 1))).toarray()
    owned = table * (table == table.max(0))
    return min(adjusted_rand_score(truth, labels), (owned.sum(1) / table.sum(1)).min())


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for name in FAMILIES:
        if sys.argv[2:] and not any(word in name for word in sys.argv[2:]):
            continue
        scores, seconds = [], 0.0
        for seed in range(int(sys.argv[1]) if sys.argv[1:] else 10):
            X, truth, model = draw(name, seed)
            start = time.process_time()
            scores.append(score(truth, model.set_params(n_jobs=1).fit_predict(X)))
            seconds += time.process_time() - start
        print(f"{name:36} mean {np.mean(scores):.2f}  least {min(scores):.2f}  {seconds:5.2f} s", flush=True)
