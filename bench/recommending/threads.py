"""Two threads against one, on whole calls."""

import copy
import statistics
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from common.measure import THREADS, Comparison, Row, Settings, alternate, ratio_row, rmse
from common.problems import list_model, plain_fit, ten_million

LEAST_SPEED = 1.8


def run(settings: Settings) -> list[Row]:
    """Time two fits and the top 10, and show that the answers do not change."""
    train, _, test = ten_million(settings.scale)
    model = copy.copy(list_model(settings.scale))

    def compare(work: str, call: Callable[[int], object], quality: Callable[..., str]) -> Row:
        contenders: dict[str, Callable[[], object]] = {
            "one": partial(call, 1),
            "two": partial(call, THREADS),
            "apart": partial(_side_by_side, call),
        }
        one, two, apart = alternate(contenders, settings.rounds).values()
        ceiling = statistics.median(THREADS * a / b for a, b in zip(one.seconds, apart.seconds, strict=True))
        detail = Comparison(two, one, f"{quality(two.result, one.result)}; the machine gives {ceiling:.2f}x")
        return ratio_row(f"{work}: speed over one thread's", one, two, detail, least=LEAST_SPEED)

    fits = [
        compare(
            f"`{solver}`, {passes} passes",
            partial(plain_fit, train, solver, passes),
            lambda two, one: f"test RMSE {rmse(two, test):.4f} and {rmse(one, test):.4f}",
        )
        for solver, passes in (("sgd", 6), ("als", 2))
    ]
    lists = compare(
        "Top 10",
        lambda threads: model.set_params(n_jobs=threads).recommend(),
        lambda two, one: "the same lists" if two.equals(one) else "**different lists**",
    )
    return [*fits, lists]


def _side_by_side(call: Callable[[int], object]) -> None:
    """Run independent one-thread calls at once, to see how well the cores themselves scale."""
    with ThreadPoolExecutor(THREADS) as pool:
        list(pool.map(call, [1] * THREADS))
