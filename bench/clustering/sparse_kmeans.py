"""An iteration of k-means on the TF-IDF of 20 newsgroups, beside scikit-learn."""

from functools import partial

import sklearn.cluster
from sklearn.feature_extraction.text import TfidfVectorizer

from clustering.kmeans_problems import inertia, random_rows
from common.measure import THREADS, Comparison, Row, Settings, Timing, alternate, ratio_row
from common.newsgroups import documents
from common.peers import require
from parlearn.cluster import KMeans

LEAST_SPEED = 2
_CLUSTERS = 20


def run(settings: Settings) -> list[Row]:
    """Divide the time of a whole fit, of at most 20 iterations from the same centres, by its iterations."""
    X = TfidfVectorizer().fit_transform(documents(settings, "train")[0] + documents(settings, "test")[0])
    shared = {"init": random_rows(X, _CLUSTERS), "n_init": 1, "max_iter": 20, "tol": 0}
    models = {
        "peer": sklearn.cluster.KMeans(_CLUSTERS, **shared),
        "ours": KMeans(_CLUSTERS, n_jobs=THREADS).set_params(**shared),
    }
    with require("threadpoolctl").threadpool_limits(THREADS):
        fits = alternate({name: partial(model.fit, X) for name, model in models.items()}, settings.rounds)
    peer, ours = (
        Timing([1e3 * seconds / fit.result.n_iter_ for seconds in fit.seconds]) for fit in fits.values()
    )
    expected, found = (inertia(X, model.cluster_centers_) for model in models.values())
    detail = Comparison(
        f"{ours.median:.1f} ms",
        f"{peer.median:.1f} ms",
        f"{X.shape[0]:,} x {X.shape[1]:,}; inertia {found:,.1f} against {expected:,.1f}",
    )
    return [
        ratio_row(
            "20 newsgroups, k = 20: an iteration's speed over scikit-learn's",
            peer,
            ours,
            detail,
            least=LEAST_SPEED,
        )
    ]
