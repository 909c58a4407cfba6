"""SGD at ten times the size: time a rating, and peak memory."""

from functools import partial

from common.measure import Comparison, Row, Settings, Timing, alternate, ratio_row
from common.memory import in_fresh_process, peak_bytes, reset_peak
from common.problems import NETFLIX, TEN_MILLION, generate, plain_fit
from parlearn.recommend import Interactions, MatrixFactorization

MOST_TIME = 1.5
MOST_BYTES = 24
_PASSES = 6


def run(settings: Settings) -> list[Row]:
    """Compare the Netflix shape with the 10M problem."""
    return in_fresh_process(_measure, settings)


def _measure(settings: Settings) -> list[Row]:
    large, small = generate(NETFLIX, settings.scale), generate(TEN_MILLION, settings.scale)
    peaks: list[float] = []

    def fit_large() -> MatrixFactorization:
        before = reset_peak()
        model = plain_fit(large, "sgd", _PASSES)
        rise = peak_bytes() - before
        peaks.append((rise - model.user_factors_.nbytes - model.item_factors_.nbytes) / len(large))
        return model

    fit_small = partial(plain_fit, small, "sgd", _PASSES)
    netflix, base = alternate({"large": fit_large, "small": fit_small}, settings.rounds).values()
    slow, fast = _per_update(netflix, large), _per_update(base, small)
    losses = " and ".join(f"{timing.result.history_[-1]['loss']:.4f}" for timing in (netflix, base))
    detail = Comparison(
        f"{slow.median:.1f} ns",
        f"{fast.median:.1f} ns",
        f"for a rating and pass; {netflix} for {_PASSES} passes; training RMSE {losses}",
    )
    peak = max(peaks)
    return [
        ratio_row("Time a rating, over the 10M problem's", slow, fast, detail, most=MOST_TIME),
        Row(
            "Peak memory beyond the input and the factors",
            f"{peak:.1f} bytes a rating",
            f"{peak * len(large) / 1e9:.2f} GB, the highest of the rounds",
            f"at most {MOST_BYTES}",
            peak <= MOST_BYTES,
        ),
    ]


def _per_update(timing: Timing, data: Interactions) -> Timing:
    return Timing([1e9 * seconds / (len(data) * _PASSES) for seconds in timing.seconds])
