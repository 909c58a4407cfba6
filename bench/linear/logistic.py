"""LogisticRegression on the words and word pairs of 20 newsgroups, beside scikit-learn's."""

from common.measure import Row, Settings
from common.newsgroups import bigrams
from linear.logistic_fits import compare

LEAST_SPEED = 5


def run(settings: Settings) -> list[Row]:
    """Time whole fits of a softmax with millions of weights."""
    X, y, _, _ = bigrams(settings)
    work = f"20 newsgroups, {X.shape[0]:,} x {X.shape[1]:,}, C = 100"
    return compare(work, X, y, C=100, least=LEAST_SPEED, rounds=settings.rounds)
