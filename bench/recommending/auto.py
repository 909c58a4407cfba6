"""What the search for settings costs on large data."""

from typing import Any

from common.measure import THREADS, Comparison, Row, Settings, alternate, ratio_row, rmse
from common.problems import ten_million
from parlearn.recommend import MatrixFactorization

MOST_PLAIN_RUNS = 4


def run(settings: Settings) -> list[Row]:
    """Time a default fit against a plain one at the settings that it chose."""
    train, _, test = ten_million(settings.scale)
    chosen: dict[str, Any] = {}

    def search() -> MatrixFactorization:
        model = MatrixFactorization(n_jobs=THREADS, random_state=0).fit(train)
        chosen.update(model.best_params_)
        return model

    def replay() -> MatrixFactorization:
        return MatrixFactorization(n_jobs=THREADS, random_state=0, **chosen).fit(train)

    auto, plain = alternate({"auto": search, "plain": replay}, settings.rounds).values()
    detail = Comparison(
        auto,
        plain,
        f"{plain.result.n_iter_} passes of `{plain.result.solver_}`; "
        f"test RMSE {rmse(auto.result, test):.4f} and {rmse(plain.result, test):.4f}",
    )
    return [ratio_row("Default fit: time over a plain run's", auto, plain, detail, most=MOST_PLAIN_RUNS)]
