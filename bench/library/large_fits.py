"""One fit of each estimator, on data large enough for many cores."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from common.measure import THREADS, Settings
from common.newsgroups import bigrams, documents, words
from common.points import blobs, fashion_mnist
from common.problems import plain_fit, ten_million
from parlearn import cluster, decomposition, linear_model, neighbors, recommend, svm
from parlearn.ranking import LinearRanker
from parlearn.text import WordRank


def large_fits(settings: Settings) -> Iterator[tuple[str, Callable[[], object]]]:
    """Give each fit's name and call. Some are cut to a few passes, so their set-up counts for more."""
    seeded: dict[str, Any] = {"n_jobs": THREADS, "random_state": 0}
    ratings = ten_million(settings.scale).train
    for solver, passes in (("sgd", 10), ("als", 2), ("ccd++", 1)):
        name = f"`MatrixFactorization`, `{solver}`, `max_iter={passes}`"
        yield name, partial(plain_fit, ratings, solver, passes)
    fixed: dict[str, Any] = {"regularization": 10.0, "alpha": 2.0, "max_iter": 15}
    yield "`ImplicitALS`, 15 passes", partial(recommend.ImplicitALS(64, **fixed, **seeded).fit, ratings)
    ranker = recommend.RoBiRank(64, regularization=0.05, max_iter=2, **seeded)
    yield "`RoBiRank`, 2 passes", partial(ranker.fit, ratings)

    images, classes = fashion_mnist()
    points = blobs(500_000)
    yield "`KMeans`, images", partial(cluster.KMeans(100, **seeded).fit, images)
    yield "`KMeans`, blobs", partial(cluster.KMeans(256, **seeded).fit, points)
    yield "`MiniBatchKMeans`, images", partial(cluster.MiniBatchKMeans(100, **seeded).fit, images)
    yield (
        "`SpectralClustering`, images",
        partial(cluster.SpectralClustering(10, **seeded).fit, images[:20_000]),
    )
    yield "`NearestNeighbors`, images", partial(neighbors.NearestNeighbors(n_jobs=THREADS).fit, images)
    yield "`PCA`, images", partial(decomposition.PCA(50, **seeded).fit, images)
    yield "`Ridge`, images", partial(linear_model.Ridge(n_jobs=THREADS).fit, images, classes)
    logistic = linear_model.LogisticRegression(n_jobs=THREADS)
    yield "`LogisticRegression`, images", partial(logistic.fit, images, classes)
    grades, queries = classes // 3, np.arange(len(images)) // 50
    yield (
        "`LinearRanker`, blobs",
        partial(LinearRanker(**seeded).fit, points[: len(grades)], grades, qid=queries),
    )

    text, groups = bigrams(settings)[:2]
    yield "`TruncatedSVD`, text", partial(decomposition.TruncatedSVD(100, **seeded).fit, words(settings))
    yield "`NMF`, text", partial(decomposition.NMF(50, **seeded).fit, words(settings))
    yield "`LogisticRegression`, text", partial(logistic.fit, text, groups)
    yield "`LinearSVC`, text", partial(svm.LinearSVC(**seeded).fit, text, groups)
    with TemporaryDirectory() as folder:
        corpus = Path(folder, "corpus.txt")
        corpus.write_text("\n".join(documents(settings, "train")[0]), encoding="utf-8")
        yield "`WordRank`, text, 10 passes", partial(WordRank(max_iter=10, **seeded).fit, corpus)
