"""LogisticRegression on Fashion-MNIST and a9a, beside scikit-learn's."""

from common.measure import Row, Settings
from common.points import fashion_mnist
from linear.adult import a9a
from linear.logistic_fits import compare


def run(settings: Settings) -> list[Row]:
    """Time whole fits at default arguments."""
    rows = compare("a9a", *a9a(settings), C=1, least=1, rounds=settings.rounds)
    images, labels = fashion_mnist()
    count = max(round(len(images) * settings.scale), 500)
    for dtype in ("float32", "float64"):
        X = images[:count].astype(dtype, copy=False)
        rows += compare(f"Fashion-MNIST, {dtype}", X, labels[:count], C=1, least=1, rounds=settings.rounds)
    return rows
