"""Spectral clustering of real networks and of planted camps, with default settings."""

import warnings
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp
import sklearn.cluster
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score

from common.measure import THREADS, Comparison, Row, Settings, alternate, timed
from parlearn.cluster import SpectralClustering
from parlearn.graph import Graph, read_edges

LEAST_NMI = 0.69
LEAST_ARI = 0.95
_SEEDS = 10
# Read's (1954) three alliances, as Hage and Harary (1983) group them.
_ALLIANCES = (0, 0, 1, 1, 2, 1, 1, 1, 2, 2, 1, 1, 2, 2, 0, 0)


def run(settings: Settings) -> list[Row]:
    """Score every node, those set aside included."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        planted = [_planted(settings, shares) for shares in ((1, 1), (1,) * 5, (10, 5, 3, 2))]
        return [_email(settings), _tribes(settings), *planted, _epinions(settings)]


def _labels(graph: Graph, k: int, seed: int = 0, laplacian: str = "signed") -> Any:
    return SpectralClustering(k, laplacian=laplacian, n_jobs=THREADS, random_state=seed).fit(graph).labels_


def _email(settings: Settings) -> Row:
    graph = read_edges(settings.find("email-eu-core/email-Eu-core.txt*"))
    ids, departments = np.loadtxt(settings.find("email-eu-core/*labels.txt*"), dtype=int).T
    score = partial(normalized_mutual_info_score, departments[np.argsort(ids)])
    scores = [score(_labels(graph, 42, seed, "normalized")) for seed in range(_SEEDS)]
    peer = sklearn.cluster.spectral_clustering(graph.adjacency.toarray(), n_clusters=42, random_state=0)
    detail = Comparison(
        peer=f"scikit-learn {score(peer):.3f}",
        note=f"the lowest of {_SEEDS} seeds, whose highest is {max(scores):.3f}",
    )
    work = "email-Eu-core, 42 clusters: NMI"
    return Row(work, f"{min(scores):.3f}", detail, f"at least {LEAST_NMI}", min(scores) >= LEAST_NMI)


def _tribes(settings: Settings) -> Row:
    graph = read_edges(settings.find("small-signed/highlandtribes.txt*"))
    score = min(adjusted_rand_score(_ALLIANCES, _labels(graph, 3, seed)) for seed in range(_SEEDS))
    return Row(
        "Highland tribes, 3 camps: ARI",
        f"{score:.3f}",
        Comparison(note=f"the lowest of {_SEEDS} seeds"),
        "1",
        score == 1,
    )


def _planted(settings: Settings, shares: tuple[int, ...]) -> Row:
    """Join random pairs, by a positive edge within a camp and a negative one across, and flip a tenth."""
    k, n_nodes = len(shares), max(1000, round(20_000 * settings.scale))
    rng = np.random.default_rng(0)
    camps = rng.choice(k, n_nodes, p=np.divide(shares, sum(shares)))
    u, v = rng.integers(n_nodes, size=(2, 5 * k * n_nodes))
    signs = np.where((camps[u] == camps[v]) != (rng.random(len(u)) < 0.1), 1.0, -1.0)
    edges = sp.csr_array((signs, (u, v)), shape=(n_nodes, n_nodes))
    fit = timed(partial(_labels, Graph(edges + edges.T), k))
    score = adjusted_rand_score(camps, fit.result)
    work = f"Planted camps in the ratio {':'.join(map(str, shares))}: ARI"
    detail = f"{fit}; {n_nodes:,} nodes, {10 * k} edges each, a tenth of the signs flipped"
    return Row(work, f"{score:.3f}", Comparison(note=detail), f"at least {LEAST_ARI}", score >= LEAST_ARI)


def _epinions(settings: Settings) -> Row:
    graph = read_edges(settings.find("epinions-signed/soc-sign-epinions.txt*"))
    fit = alternate({"ours": partial(_labels, graph, 2)}, settings.rounds)["ours"]
    labels, edges = fit.result, graph.adjacency.tocoo()
    within, hostile = labels[edges.row] == labels[edges.col], edges.data < 0
    frustrated = float(np.mean(within == hostile))
    sizes = " and ".join(f"{size:,}" for size in np.bincount(labels[labels >= 0]))
    detail = Comparison(peer=f"one camp for all {hostile.mean():.1%}", note=f"{fit}; camps of {sizes} nodes")
    work = "Epinions, 2 camps: edges that go against them"
    return Row(
        work, f"{frustrated:.1%}", detail, f"below {hostile.mean():.1%}", bool(frustrated < hostile.mean())
    )
