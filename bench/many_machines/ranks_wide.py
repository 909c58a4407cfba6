"""The 10M problem with as many items as Yahoo! Music, so that there is much to send and little to compute."""

import statistics

from common.measure import Comparison, Row, Settings, ratio_row
from common.problems import TEN_MILLION, scaled
from many_machines.jobs import PASSES, SOLVER_NAMES, take_turns, timing_of

ITEMS = 625_000


def run(settings: Settings) -> list[Row]:
    """Compare two ranks of one thread with one process of one thread."""
    users, _, ratings = scaled(TEN_MILLION, settings.scale)
    shape = (users, max(round(ITEMS * settings.scale), 1000), ratings)
    rows = []
    fits = take_turns(settings, [(1, 1), (2, 1)], shape, ["sgd", "nomad"], PASSES)
    for solver, (alone, spread) in fits.items():
        one, two = timing_of(alone), timing_of(spread)
        detail = Comparison(
            two,
            one,
            f"{PASSES} passes; "
            f"a rank waits for {statistics.median(fit.waiting for fit in spread):.0%} of the time, "
            f"and sends {statistics.median(fit.bytes_sent for fit in spread) / 1e9:.2f} GB; "
            f"held-out RMSE {spread[-1].test_rmse:.4f} against {alone[-1].test_rmse:.4f}",
        )
        rows.append(ratio_row(f"{SOLVER_NAMES[solver]}: 2 ranks", one, two, detail))
    return rows
