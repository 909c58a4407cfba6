"""Generated graphs, for the tests of the spectral estimators."""

import numpy as np
import scipy.sparse as sp


def from_pairs(u, v, n, weights=1.0):
    weights = np.broadcast_to(weights, len(u))[u != v]
    matrix = sp.csr_array((weights, (u[u != v], v[u != v])), shape=(n, n))
    return (matrix + matrix.T).sign()


def path(n):
    return from_pairs(np.arange(n - 1), np.arange(1, n), n)


def cycle(n):
    return from_pairs(np.arange(n), (np.arange(n) + 1) % n, n)


def clique(n):
    return sp.csr_array(1 - np.eye(n))


def apart(*graphs):
    return sp.csr_array(sp.block_diag(graphs))


def joined(graph, u, v, weight=1.0):
    return graph + weight * from_pairs(np.atleast_1d(u), np.atleast_1d(v), graph.shape[0])


def communities(n, k, degree=12, mixing=0.2, spread=0.0, seed=0):
    """Node i is in community i mod k. An edge ends anywhere with the chance ``mixing``."""
    rng = np.random.default_rng(seed)
    activity = rng.lognormal(0, spread, n // k)
    u, v = k * rng.choice(n // k, (2, n * degree // 2), p=activity / activity.sum())
    home, away = rng.integers(k, size=(2, len(u)))
    return from_pairs(u + home, v + np.where(rng.random(len(u)) < mixing, away, home), n), np.arange(n) % k


def with_chains(graph, lengths):
    """Hang chain i from node i."""
    starts = graph.shape[0] + np.cumsum([0, *lengths[:-1]])
    return joined(apart(graph, *map(path, lengths)), np.arange(len(lengths)), starts)


def camps(n, shares, degree, noise, seed=0):
    rng = np.random.default_rng(seed)
    truth = rng.choice(len(shares), n, p=np.divide(shares, sum(shares)))
    u, v = rng.integers(n, size=(2, n * degree // 2))
    friendly = (truth[u] == truth[v]) != (rng.random(len(u)) < noise)
    return from_pairs(u, v, n, np.where(friendly, 1.0, -1.0)), truth
