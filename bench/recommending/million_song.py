"""RoBiRank at the size of the Million Song data: time a pair, and peak memory."""

from functools import partial

from common.measure import THREADS, Comparison, Row, Settings, Timing, alternate, ratio_row
from common.memory import in_fresh_process, peak_bytes, reset_peak
from common.problems import generate
from parlearn.recommend import Interactions, RoBiRank

MILLION_SONG = (1_129_318, 386_133, 49_824_519)
MOST_TIME = 1.5
MOST_GIGABYTES = 6


def run(settings: Settings) -> list[Row]:
    """Compare a pass at full size with one on a tenth of the users, items and pairs."""
    return in_fresh_process(_measure, settings)


def _measure(settings: Settings) -> list[Row]:
    users, items, pairs = MILLION_SONG
    large = generate(MILLION_SONG, settings.scale)
    small = generate((users // 10, items // 10, pairs // 10), settings.scale)
    model = partial(RoBiRank, regularization=0.05, max_iter=1, n_jobs=THREADS, random_state=0)
    reset_peak()
    contenders = {"large": lambda: model().fit(large), "small": lambda: model().fit(small)}
    full, tenth = alternate(contenders, settings.rounds).values()
    peak = peak_bytes() / 1e9
    slow, fast = _per_pair(full, large), _per_pair(tenth, small)
    detail = Comparison(
        f"{slow.median:.0f} ns", f"{fast.median:.0f} ns", f"for a pair; {full} for a fit of one pass"
    )
    return [
        ratio_row("Time a pair, over that at a tenth of the size", slow, fast, detail, most=MOST_TIME),
        Row(
            "Peak memory of the whole process",
            f"{peak:.2f} GB",
            "the input included",
            f"under {MOST_GIGABYTES} GB",
            peak < MOST_GIGABYTES,
        ),
    ]


def _per_pair(timing: Timing, data: Interactions) -> Timing:
    return Timing([1e9 * seconds / len(data) for seconds in timing.seconds])
