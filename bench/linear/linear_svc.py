"""LinearSVC on the words and word pairs of 20 newsgroups, beside scikit-learn's."""

from common.measure import Row, Settings
from common.newsgroups import bigrams
from linear.svc_fits import compare


def run(settings: Settings) -> list[Row]:
    """Time whole fits of twenty classes, each against the rest."""
    X, y, _, _ = bigrams(settings)
    return compare(f"20 newsgroups, {X.shape[0]:,} x {X.shape[1]:,}", X, y, least=3, rounds=settings.rounds)
