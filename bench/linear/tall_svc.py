"""LinearSVC on a9a, the digits and a slice of Fashion-MNIST, beside scikit-learn's."""

from sklearn.datasets import load_digits

from common.measure import Row, Settings
from common.points import fashion_mnist
from linear.adult import a9a
from linear.svc_fits import compare

IMAGES = 5000


def run(settings: Settings) -> list[Row]:
    """Time whole fits at default arguments."""
    images, labels = fashion_mnist()
    count = max(round(IMAGES * settings.scale), 300)
    problems = {
        "a9a": a9a(settings),
        "The digits": load_digits(return_X_y=True),
        f"Fashion-MNIST, {count:,} images": (images[:count].astype("float64"), labels[:count]),
    }
    return [
        row
        for work, (X, y) in problems.items()
        for row in compare(work, X, y, least=1, rounds=settings.rounds)
    ]
